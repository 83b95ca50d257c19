"""How a task's labels are marked against the truth, for audits and for the curve of answers."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd

from lfc_jax.data.crowd import Crowd
from lfc_jax.data.estimate import Estimate
from lfc_jax.io.gold.audit import Checked
from lfc_jax.io.gold.classes import GoldSource
from lfc_jax.io.reading import Reading
from lfc_jax.tasks.result import Audit, Tables

# Two points of a curve count as level within this much accuracy.
_LEVEL_ACCURACY = 0.01


class Marks(NamedTuple):
    """Whether each checked item is right; any further fields of the `Audit`, and lines on them."""

    right: np.ndarray
    fields: dict[str, float]
    lines: list[str]


@dataclass(frozen=True)
class Marking(ABC):
    """``items`` is a result's table, and ``targets`` is from `Task.targets`."""

    crowd: Crowd

    unit: ClassVar[str] = "item"
    """What is drawn and checked."""
    right_means: ClassVar[str] = "have the right label"
    fill_in: ClassVar[str] = "true labels"
    """What the checker is asked to write."""
    can_accept: ClassVar[bool] = True
    measure: ClassVar[str] = "accuracy"
    """The name of `score`."""
    enough_checked: ClassVar[int] = 1000
    """On so many checked items, `score` is steady enough to show where a curve flattens."""

    def knowing(self, checked: Checked) -> Self:
        """This marking, with the classes that only the checker used."""
        if not checked.new_classes:
            return self
        classes = pd.Index([*self.crowd.classes, *checked.new_classes], dtype=object)
        return replace(self, crowd=replace(self.crowd, classes=classes))

    def sheet(self, item: np.ndarray) -> pd.DataFrame:
        """What the checker is shown of these items."""
        return pd.DataFrame({"item": self.crowd.items[item]})

    @abstractmethod
    def read(self, source: GoldSource, reading: Reading) -> Checked:
        """The labels that the checker filled in."""

    @abstractmethod
    def mark(self, items: pd.DataFrame, item: np.ndarray, truth: np.ndarray) -> Marks:
        """Compare the labels of the items with these codes with their truth."""

    def confidence(self, items: pd.DataFrame) -> np.ndarray:
        """For each of the crowd's items, a number that is higher where it is more certain."""
        return items["confidence"].to_numpy(float)

    def labels(self, items: pd.DataFrame) -> np.ndarray:
        """For each of the crowd's items, a number that stands for its label."""
        return items["label"].to_numpy(float)

    def by_row(self, by_item: np.ndarray) -> np.ndarray:
        """Each item's value, for each of its rows in a result's table."""
        return by_item

    def prospects(self, result: Tables, gain: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each item's expected loss, and how much of it one more answer should take away.

        ``gain`` is from `View.gains`. A Brier score is twice the error of a confident label.
        """
        loss = 1 - self.confidence(result.items)
        return loss, np.minimum(gain / 2, loss)

    def loss_of(self, score: float) -> float:
        """The mean loss for an accuracy, or for whatever else `measure` names."""
        return 1 - score

    def score_of(self, loss: float) -> float:
        """The inverse of `loss_of`."""
        return 1 - loss

    def audited(self, audit: Audit) -> tuple[float, float]:
        """The score that an audit found, and the worse end of its interval."""
        return audit.accuracy, audit.lower

    @property
    def worth_an_answer(self) -> float:
        """The least fall in loss that is worth asking for: a label mended in a hundred answers."""
        return 0.01

    def shortfall(self, score: np.ndarray, best: float) -> np.ndarray:
        """How much worse scores are than ``best``, where 1 is the least that matters."""
        return (best - score) / _LEVEL_ACCURACY

    def say(self, score: float) -> str:
        """A score, for a sentence."""
        return f"{score:.1%}"


class Scoring(Marking):
    """Labels with a score by which the curve of answers needed can be drawn."""

    @abstractmethod
    def score(self, targets: np.ndarray, item: np.ndarray, truth: np.ndarray) -> float:
        """How good the targets of these items are."""

    @abstractmethod
    def expected_score(
        self, targets: np.ndarray, item: np.ndarray, judged: np.ndarray, judge: Estimate
    ) -> float:
        """`score`, if the truth is distributed as the estimate ``judge`` of ``judged`` has it."""


class Averaged(Scoring):
    """Labels whose mean over items means something: a share of each class, or a mean rating."""

    @abstractmethod
    def expected(self, tables: Tables) -> np.ndarray:
        """``[rows, columns]``: what the crowd expects of each row of the items' table."""

    @abstractmethod
    def labelled(self, tables: Tables, rows: np.ndarray) -> np.ndarray:
        """Likewise, if the labels of these rows are true."""

    @abstractmethod
    def observed(self, truth: np.ndarray) -> np.ndarray:
        """Likewise, for the rows of items with this truth."""

    def rows_of(self, item: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """These items' rows, in their order, and for each row its item's place among them."""
        return item, np.arange(len(item))


class ByClass(Averaged):
    """The columns are the classes. A label or a truth has 1 for each of its own, and else 0."""

    exclusive: ClassVar[bool] = True
    """Whether each row has one class, so that the shares add up to 1."""

    def expected(self, tables: Tables) -> np.ndarray:
        p = tables.probabilities.to_numpy()
        return np.pad(p, [(0, 0), (0, new)]) if (new := len(self.crowd.classes) - p.shape[1]) else p

    @abstractmethod
    def constant(self, truth: np.ndarray, weight: np.ndarray) -> tuple[Hashable, np.ndarray]:
        """The one label that is right for the most items of this truth, and which those are."""
