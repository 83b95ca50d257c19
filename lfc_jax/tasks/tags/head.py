"""The end of a tagger."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import jax
import numpy as np
import pandas as pd

from lfc_jax._numerics import by_size, ragged
from lfc_jax.aggregation import valid_transitions
from lfc_jax.aggregation.chain import best_path
from lfc_jax.io.content.features import Inputs
from lfc_jax.io.sources.files import PathLike
from lfc_jax.metrics import has_spans
from lfc_jax.models.head import Variables
from lfc_jax.models.inputs import Manifest
from lfc_jax.tasks.classes.labels import ClassHead

if TYPE_CHECKING:
    import flax.linen as nn

    from lfc_jax.models.networks import Network
    from lfc_jax.training.monitors import Monitor


@dataclass(frozen=True)
class TagHead(ClassHead):
    """With ``valid_spans``, the labels are the best sequence that keeps to BIO or BIOES."""

    valid_spans: bool

    @property
    def monitor(self) -> "Monitor":
        from lfc_jax.training import SpanF1

        return SpanF1(self._tags) if has_spans(self._tags) else super().monitor

    @property
    def measure(self) -> str:
        return "Span F1" if has_spans(self._tags) else super().measure

    def to_validate_on(self, targets: np.ndarray) -> np.ndarray:
        """Spans need whole tags."""
        tags = ragged.joined(targets).argmax(-1).astype(np.int32)
        return ragged.split(tags, ragged.lengths_of(targets))

    def network(
        self, inputs: Inputs, embeddings: PathLike | None, train_embeddings: bool | None
    ) -> "Network":
        from lfc_jax.models.networks import token_network

        return token_network(inputs, self.outputs, embeddings, train_embeddings)

    def lengths(self, inputs: Inputs) -> np.ndarray:
        return ragged.lengths_of(inputs.values)

    def run(self, module: "nn.Module", variables: Variables, x: np.ndarray) -> np.ndarray:
        """Sentences run at the next power of two of their length."""
        widths = np.maximum(2 ** np.ceil(np.log2((x > 0).sum(1))).astype(int), 16)
        outputs = np.zeros((*x.shape, self.outputs), np.float32)
        for width in np.unique(widths):
            rows = widths == width
            outputs[rows, :width] = super().run(module, variables, x[rows, :width])
        return outputs[x > 0]

    def by_row(self, label: np.ndarray, inputs: Inputs) -> np.ndarray:
        return ragged.joined(label)

    def decode(self, inputs: Inputs, outputs: np.ndarray) -> pd.DataFrame:
        lengths = self.lengths(inputs)
        sentence, position = ragged.places(lengths)
        items = inputs.items[sentence]
        p = self.probabilities(outputs, items, inputs.name)
        best = p.argmax(1)
        if self.valid_spans:
            packing, valid = ragged.Packing.create(lengths), valid_transitions(self._tags)
            size = p.size // 4 + 1000 * int(lengths.max())
            best = by_size(size, jax.jit(best_path), packing.grid(p), valid, *packing)[packing.real]
        tokens = [token for words in inputs.values for token in words]
        return self.table(items, p, best, position=position, token=tokens)

    def to_json(self) -> Manifest:
        return {"valid_spans": self.valid_spans}

    @property
    def _tags(self) -> tuple[str, ...]:
        return tuple(map(str, self.classes))
