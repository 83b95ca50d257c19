"""The kinds of label that the built-in tasks read."""

from collections import Counter
from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from lfc_jax.agreement.distances import Distances, Jaccard, Nominal, Squared
from lfc_jax.data.codes import drop_unused
from lfc_jax.data.kind import LabelKind, Labels
from lfc_jax.errors import InputError
from lfc_jax.io.labels.cells import read_classes, read_multilabel, read_ratings
from lfc_jax.io.labels.numbers import looks_numeric
from lfc_jax.io.labels.sets import LISTS, distinct_ticks, object_column, split_commas
from lfc_jax.io.labels.spans import SPANS, read_spans
from lfc_jax.io.table import Table


class Categorical(LabelKind):
    """What the kinds with classes share: their answers come from a small vocabulary."""

    usual_values = 20
    unused_gold_note = ""

    def parse(self, table: Table) -> Labels:
        return read_classes(table)

    def could_be_workers(self, columns: Sequence[Table]) -> list[bool]:
        """Workers use the same classes, and few that nobody else does."""
        ticks = [distinct_ticks(column.columns["label"]) for column in columns]
        uses = Counter(tick for own in ticks for tick in own)
        shared = {tick for tick, n in uses.items() if n > 1}
        return [bool(own & shared) and len(own - shared) <= len(shared) for own in ticks]

    def lists_votes(self, members: Sequence[object]) -> bool:
        return _has_repeats(members)

    def split_commas(self, answers: pd.Series) -> tuple[pd.Series, list[str]]:
        return split_commas(answers)


class OneClass(Categorical):
    """An answer is the code of a class. A table in which some cell has several is `SETS`."""

    def narrowed(self, values: np.ndarray, cell: np.ndarray) -> tuple[LabelKind, np.ndarray]:
        """The only sets may have been replaced by their workers' later answers."""
        if values.ndim == 1:
            return self, values
        if values[drop_unused(cell, len(values))[1]].sum(1).max() > 1:
            return SETS, values
        return self, values.argmax(1).astype(np.int32)

    def distance(self, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        return (one != other).astype(float)

    def distances(self, label: np.ndarray) -> Distances:
        return Nominal(label)

    def write(self, label: np.ndarray, classes: pd.Index) -> list[Hashable]:
        return classes[label].tolist()


class CandidateSet(Categorical):
    """An answer has a boolean for each class, and says that one of its ticks is true."""

    meaning = 'mean "one of these"'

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
    fewest_tick_columns = 1
    default_repeats = None  # Several true labels are often written a row for each.
    unused_gold_note = LabelKind.unused_gold_note

    def parse(self, table: Table) -> Labels:
        return read_multilabel(table)

    def unanswered(
        self, table: Table, columns: Sequence[Hashable], missing: np.ndarray
    ) -> np.ndarray:
        if (partly := missing.any(1) & ~missing.all(1)).any():
            position = int(partly.argmax())
            raise InputError(
                f"{table.place(position)}: {columns[missing[position].argmax()]!r} is marked as "
                "missing, and other classes are not; an answer is for all the classes, so read "
                "each as a question of its own, with --label-col"
            )
        return super().unanswered(table, columns, missing)

    def check_countable(self) -> None:
        raise InputError("counts do not say how many workers left a class unticked")


class Number(LabelKind):
    """An answer is a float. A comma in it may be a decimal one, so it never joins ticks."""

    unused_gold_note = ""

    def parse(self, table: Table) -> Labels:
        return read_ratings(table)

    def distance(self, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        """The squared difference."""
        return (one - other) ** 2

    def distances(self, label: np.ndarray) -> Distances:
        return Squared(label)

    def show(self, written: Hashable) -> str:
        return f"{written:.10g}"

    def could_be_workers(self, columns: Sequence[Table]) -> list[bool]:
        """At least half of a worker's different answers are numbers."""
        ticks = [pd.Series(list(distinct_ticks(column.columns["label"]))) for column in columns]
        return [len(own) > 0 and bool(looks_numeric(own).mean() >= 0.5) for own in ticks]

    def lists_votes(self, members: Sequence[object]) -> bool:
        return _has_repeats(members)

    def from_export(self, answers: pd.Series) -> pd.Series:
        """A tool writes a chosen rating as a list of one tick, and no rating as an empty list."""

        def only(cell: object) -> object:
            return next(iter(cell), None) if isinstance(cell, LISTS) and len(cell) < 2 else cell

        return object_column(map(only, answers)) if answers.dtype == object else answers


class TagSequence(Categorical):
    """An answer is an array with the code of a tag for each token of a sentence."""

    question_type = SPANS
    unused_gold_note = (
        "The export's own gold spans are not used; give them as a CoNLL file with --gold."
    )

    def parse(self, table: Table) -> Labels:
        return read_spans(table)[0]

    def distance(self, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        """The share of the tokens whose tags differ."""
        return np.array([np.mean(x != y) for x, y in zip(one, other, strict=True)])


class Outcome(Number):
    """An answer is 1 if the left of two items won, 0 if it lost, and 0.5 for a tie."""

    items_per_answer = 2


def _has_repeats(members: Sequence[object]) -> bool:
    """Nobody ticks a class twice in one answer."""
    return len(set(map(str, members))) < len(members)


CLASSES, SETS, TICKS = OneClass(), CandidateSet(), TrueSet()
NUMBERS, TAGS, OUTCOMES = Number(), TagSequence(), Outcome()
