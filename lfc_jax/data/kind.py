"""A kind of label: how one answer is parsed, compared, written and shown."""

import math
from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from lfc_jax.agreement.distances import Distances, Pairwise
from lfc_jax.errors import InputError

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

    The attributes, and the methods from `narrowed` on, tell the reading what such answers look
    like in a table. Their defaults suit a kind that has no classes.
    """

    items_per_answer: int = 1
    """How many items one answer is about. A comparison is about two."""
    usual_values: float = math.inf
    """The most different values that a column of answers usually has."""
    fewest_tick_columns: int = 2
    """How many columns of 0 and 1 it takes for them to be read, unasked, as one answer."""
    default_repeats: str | None = "last"
    """The default of ``--repeats``. For sets of classes, None asks if each row may be one tick."""
    question_type: str = ""
    """What a question of an export must hold, such as "spans of text". Blank for plain values."""
    unused_gold_note: str = "The export's own gold answers are not used; give them with --gold."
    """What the summary says of an export's gold answers. Blank if they are used."""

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

    def narrowed(self, values: np.ndarray, cell: np.ndarray) -> tuple["LabelKind", np.ndarray]:
        """The kind that the answers ``values[cell]`` turn out to be, and the values in its form."""
        return self, values

    def could_be_workers(self, columns: Sequence["Table"]) -> list[bool]:
        """Whether each column of a wide table could hold a worker's answers.

        Each comes as a table whose labels are the column's first filled cells.
        """

        def parses(column: "Table") -> bool:
            try:
                return len(column.frame) > 0 and self.parse(column).cell.max() >= 0
            except InputError:
                return False

        return [bool(parses(column)) for column in columns]

    def lists_votes(self, members: Sequence[object]) -> bool:
        """Whether a list in one cell must be several workers' votes, and not one answer."""
        return False

    def from_export(self, answers: pd.Series) -> pd.Series:
        """The answers to a question of an export, in the form that `parse` takes."""
        return answers

    def split_commas(self, answers: pd.Series) -> tuple[pd.Series, list[str]]:
        """The answers from a tool that joins several ticks with commas, and notes on any change."""
        return answers, []

    def unanswered(
        self, table: "Table", columns: Sequence[Hashable], missing: np.ndarray
    ) -> np.ndarray:
        """Which rows give no answer, if ``missing[rows, columns]`` marks their missing ticks."""
        return np.asarray(missing.all(1))

    def check_countable(self) -> None:
        """Raise an `InputError` if a count of votes for each class cannot stand for the answers."""
        return
