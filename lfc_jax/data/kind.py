"""A kind of label: how one answer is parsed, compared, written and shown."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from lfc_jax.agreement.distances import Distances, Pairwise

if TYPE_CHECKING:
    from lfc_jax.io.table import Table


class Labels(NamedTuple):
    """Row i has the label ``values[cell[i]]``, or none where ``cell[i]`` is -1.

    ``values`` has a row for each distinct cell. If there are ``classes``, it holds their codes, or
    booleans ``[cells, classes]`` if any cell has a set.
    """

    cell: np.ndarray
    values: np.ndarray
    classes: pd.Index


class LabelKind(ABC):
    """A new kind needs only `parse` and `distance`.

    Agreement, a score for each worker and a weighted medoid all follow from the distance, so a kind
    can be aggregated before it has a model: see `lfc_jax.tasks.by_distance`. An array of labels
    has a row for each answer, as `parse` made them.
    """

    @abstractmethod
    def parse(self, table: "Table") -> Labels:
        """Read the table's column of labels, or raise an `InputError` that names a bad cell."""

    @abstractmethod
    def distance(self, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        """The distance between each row of ``one`` and the same row of ``other``; 0 if equal."""

    def distances(self, label: np.ndarray) -> Distances:
        """Sums of `distance` over pairs of these labels. A kind may have a closed form for them."""
        return Pairwise.of(label, self.distance)

    def write(self, label: np.ndarray, classes: pd.Index) -> list[Hashable]:
        """The labels as a result's table holds them."""
        return label.tolist()

    def show(self, written: Hashable) -> str:
        """One label from `write`, as the report shows it."""
        return str(written)

    def describe(self, label: np.ndarray) -> list[str]:
        """What the summary says about how these labels were understood."""
        return []
