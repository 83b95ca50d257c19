"""From a user's inputs to a network's, in the same way for training and for prediction."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any, Self

import numpy as np
import pandas as pd

from lfc_jax._numerics.rows import Rows, blocks, lazy
from lfc_jax.errors import InputError, count, first_few
from lfc_jax.io.content.features import Inputs
from lfc_jax.text import Vocabulary

Manifest = Mapping[str, Any]
"""A model folder's JSON."""

Numbers = np.ndarray | Rows
"""Features in memory, or on the disk."""

_FAR_DEVIATIONS = 100

_IGNORED = "Ignored {some}, constant in training and different here: {names}."
_PERHAPS_CONSTANT = (
    "Warning: the labels may be wrong if {some} never varied in training: {names}. A folder of "
    "format 1 does not record that; train again, and any such feature is ignored."
)
_FAR = "Warning: the labels may be wrong, with {some} far outside the training range: {names}."


@dataclass(frozen=True)
class Scaler:
    """Standardises numbers. The columns of a table are matched by name.

    A feature that was ``constant`` in training has weights that were never trained, so it is given
    its training value whatever it holds later. Model folders of format 1 do not record which were.
    """

    mean: np.ndarray
    scale: np.ndarray
    columns: tuple[str, ...] | None = None
    constant: tuple[int, ...] | None = None
    rows: int = 0

    @classmethod
    def fit(cls, values: Numbers, columns: tuple[str, ...] | None = None) -> Self:
        """Values that are on disk are read in blocks."""
        least, most = _ranges(values)
        mean = sum(x.sum(0, float) for x in blocks(values)) / len(values)
        variance = sum(np.square(x - mean).sum(0) for x in blocks(values)) / len(values)
        constant = is_constant(least, most)
        scale = np.where(constant, 1, np.sqrt(variance))
        return cls(
            np.asarray(mean), scale, columns, tuple(np.flatnonzero(constant).tolist()), len(values)
        )

    @classmethod
    def from_json(cls, stored: Manifest) -> Self:
        """The inverse of `to_json`."""
        columns, constant = (stored.get(name) for name in ("columns", "constant"))
        return cls(
            np.array(stored["mean"], float),
            np.array(stored["scale"], float),
            None if columns is None else tuple(columns),
            None
            if constant is None
            else tuple(np.arange(np.size(stored["mean"]))[constant].tolist()),
            int(stored.get("rows", 0)),
        )

    @property
    def title(self) -> str:
        """The features, for a sentence."""
        return count(self.width, "feature")

    @property
    def width(self) -> int:
        """How many features there are."""
        return len(self.mean)

    def apply(self, values: np.ndarray) -> np.ndarray:
        """In float32."""
        centred = values - self.mean
        return np.divide(centred, self.scale, out=np.empty(centred.shape, np.float32))

    def encode(self, inputs: Inputs) -> Numbers:
        """The standardised features, with 0 for the constant ones."""

        def standardise(values: np.ndarray) -> np.ndarray:
            scaled = self.apply(values)
            scaled[:, list(self.constant or ())] = 0
            return scaled

        values = self._matched(inputs)
        return values.map(standardise) if isinstance(values, Rows) else standardise(values)

    def notes(self, inputs: Inputs) -> list[str]:
        """Which features hold values unlike any in training, and what comes of that."""
        least, most = _ranges(self._matched(inputs))
        furthest = np.maximum(most - self.mean, self.mean - least)
        differs = furthest > 1e-6 * np.abs(self.mean)
        # Of n training values, none was further than √n deviations from their mean.
        far = furthest > max(_FAR_DEVIATIONS, self.rows**0.5) * self.scale
        ignored = np.isin(np.arange(len(self.mean)), self.constant or ())
        doubtful = (self.scale == 1) & (self.constant is None)
        names = np.array(self.columns or range(len(self.mean)), object)
        notes = []
        for which, message in (
            (ignored & differs, _IGNORED),
            (doubtful & differs, _PERHAPS_CONSTANT),
            (far & ~ignored & ~doubtful, _FAR),
        ):
            if which.any():
                some = f"{count(int(which.sum()), 'feature')} of {inputs.name}"
                notes.append(message.format(some=some, names=first_few(names[which])))
        return notes

    def example(self) -> np.ndarray:
        """An encoded input, for its shape."""
        return np.zeros((1, len(self.mean)), np.float32)

    def _matched(self, inputs: Inputs) -> Numbers:
        if inputs.kind != "numbers":
            raise InputError(
                f"{inputs.name}: holds {inputs.kind}, but the model is trained on numbers"
            )
        values = lazy(inputs.values)
        if self.columns is not None and inputs.columns is not None:
            ours, theirs = pd.Index(self.columns), pd.Index(inputs.columns)
            if len(missing := ours.difference(theirs, sort=False)):
                raise InputError(f"{inputs.name}: lacks the feature columns {first_few(missing)}")
            if len(extra := theirs.difference(ours, sort=False)):
                raise InputError(f"{inputs.name}: the model has no features {first_few(extra)}")
            values = values[:, theirs.get_indexer(ours)]
        if values.shape[1] != len(self.mean):
            raise InputError(
                f"{inputs.name}: has {values.shape[1]} features; the model takes {len(self.mean)}"
            )
        return values

    def to_json(self) -> Manifest:
        return {
            "mean": self.mean.tolist(),
            "scale": self.scale.tolist(),
            "columns": self.columns,
            "constant": self.constant,
            "rows": self.rows,
        }


@dataclass(frozen=True)
class Words:
    """Looks tokens up. Texts are cut or padded to ``length``; sentences to tag are never cut."""

    vocabulary: Vocabulary
    length: int | None

    def encode(self, inputs: Inputs) -> np.ndarray:
        if not inputs.is_text:
            raise InputError(
                f"{inputs.name}: holds {inputs.kind}, but the model is trained on texts"
            )
        return self.vocabulary.encode(inputs.values, self.length)[0]

    def notes(self, inputs: Inputs) -> list[str]:
        return []

    def example(self) -> np.ndarray:
        return np.zeros((1, self.length or 1), np.int32)

    def to_json(self) -> Manifest:
        return {"words": self.vocabulary.words, "length": self.length}


def is_constant(least: np.ndarray, most: np.ndarray) -> np.ndarray:
    """Whether a range is no more than the rounding of its type."""
    rounding = np.finfo(least.dtype).eps if least.dtype.kind == "f" else 0
    least, most = np.asarray(least, float), np.asarray(most, float)
    return most - least <= 2 * rounding * np.maximum(-least, most)


def _ranges(values: Numbers) -> tuple[np.ndarray, np.ndarray]:
    each = ((x.min(0), x.max(0)) for x in blocks(values))
    return reduce(lambda a, b: (np.minimum(a[0], b[0]), np.maximum(a[1], b[1])), each)
