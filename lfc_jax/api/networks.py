"""The network that suits a kind of input, with the paper's schedule for it."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

from lfc_jax.api.encoders import Scaler, Words
from lfc_jax.backbones import MLP, Tagger, TextCNN, pretrained_embedding
from lfc_jax.errors import InputError, count
from lfc_jax.io.features import Inputs
from lfc_jax.io.glove import read_glove
from lfc_jax.io.text import PathLike
from lfc_jax.text import Vocabulary

_LONGEST_TEXT = 1000
# The paper's 50 epochs on LabelMe. A smaller table gets more epochs, to make as many steps.
_LEAST_STEPS = 800


@dataclass(frozen=True)
class Network:
    """A backbone, the encoder of its inputs, and how it is trained unless the user says."""

    module: Any
    encoder: Scaler | Words
    batch_size: int
    epochs: int
    patience: int | None = None
    pretrain_epochs: int = 0
    coverages: tuple[float, ...] = (0.3, 0.5, 0.7)
    pretrained: dict[str, Any] | None = None
    notes: list[str] = field(default_factory=list)


def network_for(
    task: str,
    inputs: Inputs,
    outputs: int,
    embeddings: PathLike | None,
    train_embeddings: bool | None,
) -> Network:
    """An MLP for numbers, a CNN for texts and a tagger for sequences."""
    if not inputs.is_text:
        if embeddings is not None or train_embeddings is not None:
            raise InputError(f"{inputs.name}: holds numbers, and embeddings are for texts")
        epochs = max(50, math.ceil(_LEAST_STEPS / math.ceil(len(inputs.items) / 64)))
        coverages = tuple(c / 10 for c in range(1, 10))
        scaler = Scaler.fit(inputs.values, inputs.columns)
        return Network(MLP(outputs), scaler, 64, epochs, coverages=coverages)

    if train_embeddings is None:
        train_embeddings = task == "sequence" or embeddings is None
    # A word seen once is worth its own vector only if that vector is given and stays fixed.
    vocabulary = Vocabulary.fit(inputs.values, min_count=2 if train_embeddings else 1)
    sizes: dict[str, Any] = {
        "words": len(vocabulary),
        "outputs": outputs,
        "trainable": train_embeddings,
    }
    notes, pretrained = [], None
    if embeddings is not None:
        vectors, found = read_glove(embeddings, vocabulary)
        sizes["embedding"] = vectors.shape[1]
        pretrained = pretrained_embedding(vectors, trainable=train_embeddings)
        notes.append(f"{embeddings} has {found.sum():,} of {count(len(vocabulary.words), 'word')}.")
    if task == "sequence":
        network = Network(Tagger(**sizes), Words(vocabulary, None), 64, 30, 5, pretrain_epochs=5)
    else:
        lengths = [len(text) for text in inputs.values]
        # The convolutions and pools drop up to 24 tokens at the end, so those are padding.
        length = min(max(lengths) + 24, _LONGEST_TEXT)
        if cut := sum(n > length for n in lengths):
            notes.append(f"Only the first {length:,} tokens count in {count(cut, 'text')}.")
        network = Network(TextCNN(**sizes), Words(vocabulary, length), 128, 100, patience=20)
    return replace(network, pretrained=pretrained, notes=notes)
