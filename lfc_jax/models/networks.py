"""The network that suits a kind of input, with the paper's schedule for it."""

import math
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import flax.linen as nn

from lfc_jax.backbones import MLP, Tagger, TextCNN, pretrained_embedding
from lfc_jax.backbones.adapters import Variables
from lfc_jax.errors import count
from lfc_jax.io.content.features import Inputs
from lfc_jax.io.formats.glove import read_glove
from lfc_jax.io.sources.files import PathLike
from lfc_jax.models.inputs import Scaler, Words
from lfc_jax.models.representations import Pretrained
from lfc_jax.text import Vocabulary

_LONGEST_TEXT = 1000
# The paper's 50 epochs on LabelMe. A smaller table gets more epochs, to make as many steps.
_LEAST_STEPS = 800


@dataclass(frozen=True)
class Network:
    """A backbone, the encoder of its inputs, and how it is trained unless the user says."""

    module: nn.Module
    encoder: Scaler | Pretrained | Words
    _: KW_ONLY
    batch_size: int
    epochs: int
    patience: int | None = None
    pretrain_epochs: int = 0
    coverages: tuple[float, ...] = (0.3, 0.5, 0.7)
    pretrained: Variables | None = None
    notes: list[str] = field(default_factory=list)


def feature_network(encoder: Scaler | Pretrained, items: int, outputs: int) -> Network:
    """For rows of numbers, which ``encoder`` makes: an MLP."""
    return Network(
        MLP(outputs),
        encoder,
        batch_size=64,
        epochs=max(50, math.ceil(_LEAST_STEPS / math.ceil(items / 64))),
        coverages=tuple(c / 10 for c in range(1, 10)),
    )


def text_network(
    inputs: Inputs, outputs: int, embeddings: PathLike | None, train_embeddings: bool | None
) -> Network:
    """For a label for each text: a CNN."""
    trainable = embeddings is None if train_embeddings is None else train_embeddings
    vocabulary, sizes, pretrained, notes = _words(inputs, embeddings, trainable)
    lengths = [len(text) for text in inputs.values]
    # The convolutions and pools drop up to 24 tokens at the end, so those are padding.
    length = min(max(lengths) + 24, _LONGEST_TEXT)
    if cut := sum(n > length for n in lengths):
        notes.append(f"Only the first {length:,} tokens count in {count(cut, 'text')}.")
    return Network(
        TextCNN(outputs=outputs, **sizes),
        Words(vocabulary, length),
        batch_size=128,
        epochs=100,
        patience=20,
        pretrained=pretrained,
        notes=notes,
    )


def token_network(
    inputs: Inputs, outputs: int, embeddings: PathLike | None, train_embeddings: bool | None
) -> Network:
    """For a label for each token: the tagger."""
    trainable = True if train_embeddings is None else train_embeddings
    vocabulary, sizes, pretrained, notes = _words(inputs, embeddings, trainable)
    return Network(
        Tagger(outputs=outputs, **sizes),
        Words(vocabulary, None),
        batch_size=64,
        epochs=30,
        patience=5,
        pretrain_epochs=5,
        pretrained=pretrained,
        notes=notes,
    )


def _words(
    inputs: Inputs, embeddings: PathLike | None, trainable: bool
) -> tuple[Vocabulary, dict[str, Any], Variables | None, list[str]]:
    """The vocabulary, the backbone's sizes that depend on it, any given vectors, and notes."""
    # A word seen once is worth its own vector only if that vector is given and stays fixed.
    vocabulary = Vocabulary.fit(inputs.values, min_count=2 if trainable else 1)
    sizes = {"words": len(vocabulary), "trainable": trainable}
    if embeddings is None:
        return vocabulary, sizes, None, []
    vectors, found = read_glove(embeddings, vocabulary)
    note = f"{embeddings} has {found.sum():,} of {count(len(vocabulary.words), 'word')}."
    pretrained = pretrained_embedding(vectors, trainable=trainable)
    return vocabulary, sizes | {"embedding": vectors.shape[1]}, pretrained, [note]
