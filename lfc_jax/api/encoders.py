"""From a user's inputs to a network's, in the same way for training and for prediction."""

from dataclasses import dataclass
from functools import reduce
from typing import Any, Self

import numpy as np
import pandas as pd

from lfc_jax.errors import InputError, first_few
from lfc_jax.io.features import Inputs
from lfc_jax.rows import Rows, blocks, lazy
from lfc_jax.text import Vocabulary


@dataclass(frozen=True)
class Scaler:
    """Standardises numbers. The columns of a table are matched by name."""

    mean: np.ndarray
    scale: np.ndarray
    columns: tuple[str, ...] | None = None

    @classmethod
    def fit(cls, values: Any, columns: tuple[str, ...] | None = None) -> Self:
        """Values that are on disk are read in blocks."""
        each = ((x.min(0), x.max(0), x.sum(0, float)) for x in blocks(values))
        least, most, total = reduce(_merge, each)
        mean = total / len(values)
        variance = sum(np.square(x - mean).sum(0) for x in blocks(values)) / len(values)
        return cls(mean, np.where(least == most, 1, np.sqrt(variance)), columns)

    def apply(self, values: Any) -> Any:
        """Values that are on disk stay there, and are scaled as they are read."""
        values = lazy(values)
        if isinstance(values, Rows):
            return values.map(self.apply)
        centred = values - self.mean
        return np.divide(centred, self.scale, out=np.empty(centred.shape, np.float32))

    def encode(self, inputs: Inputs) -> Any:
        if inputs.is_text:
            raise InputError(f"{inputs.name}: holds texts, but the model is trained on numbers")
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
        return self.apply(values)

    def to_json(self) -> dict[str, Any]:
        return {"mean": self.mean.tolist(), "scale": self.scale.tolist(), "columns": self.columns}


@dataclass(frozen=True)
class Words:
    """Looks tokens up. Texts are cut or padded to ``length``; sentences to tag are never cut."""

    vocabulary: Vocabulary
    length: int | None

    def encode(self, inputs: Inputs) -> np.ndarray:
        if not inputs.is_text:
            raise InputError(f"{inputs.name}: holds numbers, but the model is trained on texts")
        return self.vocabulary.encode(inputs.values, self.length)[0]

    def to_json(self) -> dict[str, Any]:
        return {"words": self.vocabulary.words, "length": self.length}


def _merge(a: tuple[Any, Any, Any], b: tuple[Any, Any, Any]) -> tuple[Any, Any, Any]:
    return np.minimum(a[0], b[0]), np.maximum(a[1], b[1]), a[2] + b[2]


def encoder_from_json(stored: dict[str, Any]) -> Scaler | Words:
    """The inverse of either ``to_json``."""
    if "words" in stored:
        return Words(Vocabulary(tuple(stored["words"])), stored["length"])
    columns = stored["columns"] and tuple(stored["columns"])
    return Scaler(np.array(stored["mean"], float), np.array(stored["scale"], float), columns)
