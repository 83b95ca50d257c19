"""The label-selection paper's three networks (Table 1). Any other Flax module serves as well."""

from lfc_jax.backbones.layers import pretrained_embedding
from lfc_jax.backbones.mlp import MLP
from lfc_jax.backbones.tagger import Tagger
from lfc_jax.backbones.text_cnn import TextCNN

__all__ = ["MLP", "Tagger", "TextCNN", "pretrained_embedding"]
