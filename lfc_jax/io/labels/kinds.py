"""The kinds of label that the built-in tasks read."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from lfc_jax.agreement.distances import Distances, Jaccard, Nominal, Squared
from lfc_jax.data.kind import LabelKind, Labels
from lfc_jax.io.labels.cells import read_classes, read_multilabel, read_ratings
from lfc_jax.io.labels.spans import read_spans
from lfc_jax.io.table import Table


class OneClass(LabelKind):
    """An answer is the code of a class. A table in which some cell has several is `SETS`."""

    def parse(self, table: Table) -> Labels:
        return read_classes(table)

    def distance(self, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        return (one != other).astype(float)

    def distances(self, label: np.ndarray) -> Distances:
        return Nominal(label)

    def write(self, label: np.ndarray, classes: pd.Index) -> list[Hashable]:
        return classes[label].tolist()


class CandidateSet(LabelKind):
    """An answer has a boolean for each class, and says that one of its ticks is true."""

    meaning = 'mean "one of these"'

    def parse(self, table: Table) -> Labels:
        return read_classes(table)

    def distance(self, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        """Jaccard's distance."""
        return (one ^ other).sum(1) / np.maximum((one | other).sum(1), 1)

    def distances(self, label: np.ndarray) -> Distances:
        return Jaccard(label)

    def write(self, label: np.ndarray, classes: pd.Index) -> list[Hashable]:
        names = np.array([str(name) for name in classes], object)
        return ["|".join(names[ticks]) for ticks in label]

    def describe(self, label: np.ndarray) -> list[str]:
        size = np.count_nonzero(label) / len(label)
        return [f"Several ticks {self.meaning}; a set has {size:.2f} on average."]


class TrueSet(CandidateSet):
    """An answer has a boolean for each class, and says that all of its ticks are true."""

    meaning = "are all true"

    def parse(self, table: Table) -> Labels:
        return read_multilabel(table)


class Number(LabelKind):
    """An answer is a float."""

    def parse(self, table: Table) -> Labels:
        return read_ratings(table)

    def distance(self, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        """The squared difference."""
        return (one - other) ** 2

    def distances(self, label: np.ndarray) -> Distances:
        return Squared(label)

    def show(self, written: Hashable) -> str:
        return f"{written:.10g}"


class TagSequence(LabelKind):
    """An answer is an array with the code of a tag for each token of a sentence."""

    def parse(self, table: Table) -> Labels:
        return read_spans(table)[0]

    def distance(self, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        """The share of the tokens whose tags differ."""
        return np.array([np.mean(x != y) for x, y in zip(one, other, strict=True)])


class Outcome(Number):
    """An answer is 1 if the left of two items won, 0 if it lost, and 0.5 for a tie."""


CLASSES, SETS, TICKS = OneClass(), CandidateSet(), TrueSet()
NUMBERS, TAGS, OUTCOMES = Number(), TagSequence(), Outcome()
