"""Pretrained encoders, from texts and images to features. Their libraries load on first use."""

from lfc_jax.models.pretrained.encoder import Encoder
from lfc_jax.models.pretrained.loading import (
    DEFAULT_IMAGE_ENCODER,
    Prefixed,
    load_encoder,
    loaded,
    with_prefix,
)

__all__ = ["DEFAULT_IMAGE_ENCODER", "Encoder", "Prefixed", "load_encoder", "loaded", "with_prefix"]
