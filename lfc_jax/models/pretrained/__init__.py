"""Pretrained encoders, from texts and images to features. Their libraries load on first use."""

from lfc_jax.models.pretrained.encoder import Encoder
from lfc_jax.models.pretrained.loading import DEFAULT_IMAGE_ENCODER, load_encoder

__all__ = ["DEFAULT_IMAGE_ENCODER", "Encoder", "load_encoder"]
