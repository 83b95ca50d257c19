"""How a task's labels are marked against the truth, for audits and for the curve of answers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from lfc_jax.analysis.audit import mean_loss_interval
from lfc_jax.data.crowd import Crowd
from lfc_jax.data.names import look_up
from lfc_jax.errors import first_few
from lfc_jax.io.gold.audit import Checked, open_audit, read_checked
from lfc_jax.io.gold.classes import GoldSource, read_gold
from lfc_jax.io.rated import read_gold_ratings
from lfc_jax.io.reading import Reading
from lfc_jax.io.table import Table

# Two points of a curve count as level within this much accuracy, or for the RMSE within this share
# of the ratings' standard deviation.
_LEVEL_ACCURACY = 0.01
_LEVEL_RMSE = 0.02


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

    @abstractmethod
    def score(self, targets: np.ndarray, item: np.ndarray, truth: np.ndarray) -> float:
        """How good the targets of these items are."""

    @abstractmethod
    def expected_score(
        self, targets: np.ndarray, item: np.ndarray, judged: np.ndarray, judge: Any
    ) -> float:
        """`score`, if the truth is distributed as the estimate ``judge`` of ``judged`` has it."""

    def shortfall(self, score: np.ndarray, best: float) -> np.ndarray:
        """How much worse scores are than ``best``, where 1 is the least that matters."""
        return (best - score) / _LEVEL_ACCURACY

    def say(self, score: float) -> str:
        """A score, for a sentence."""
        return f"{score:.1%}"


class ClassMarking(Marking):
    def read(self, source: GoldSource, reading: Reading) -> Checked:
        return read_checked(self.crowd, open_audit(source, reading), self._read_codes)

    def mark(self, items: pd.DataFrame, item: np.ndarray, truth: np.ndarray) -> Marks:
        return Marks(self._codes(items["label"].iloc[item]) == truth, {}, [])

    def labels(self, items: pd.DataFrame) -> np.ndarray:
        return self._codes(items["label"])

    def score(self, targets: np.ndarray, item: np.ndarray, truth: np.ndarray) -> float:
        return float((targets[item].argmax(-1) == truth).mean())

    def expected_score(
        self, targets: np.ndarray, item: np.ndarray, judged: np.ndarray, judge: Any
    ) -> float:
        return float(judged[item, targets[item].argmax(-1)].mean(dtype=float))

    def _codes(self, labels: pd.Series) -> np.ndarray:
        codes, names = pd.factorize(labels)
        return look_up(self.crowd.classes, names)[codes]

    def _read_codes(self, table: Table) -> tuple[pd.Series, list[str]]:
        labels, notes = read_gold(replace(table, spelling=self.crowd.spelling))
        codes = self.crowd.find_classes(labels)
        if (codes < 0).any():
            notes.append(
                f"Warning: {table.name} has labels that are no class in {self.crowd.name}, so they "
                f"count as mistakes: {first_few(labels[codes < 0].unique())}. Check their spelling "
                f"against {first_few(self.crowd.classes)}."
            )
        return pd.Series(codes, labels.index), notes


class RatingMarking(Marking):
    right_means = "have the true number inside their interval"
    can_accept = False
    measure = "RMSE"
    enough_checked = 100

    def read(self, source: GoldSource, reading: Reading) -> Checked:
        table = open_audit(source, reading)
        return read_checked(self.crowd, table, lambda t: read_gold_ratings(self.crowd, t))

    def mark(self, items: pd.DataFrame, item: np.ndarray, truth: np.ndarray) -> Marks:
        label, lower, upper = items[["label", "lower", "upper"]].iloc[item].to_numpy(float).T
        rmse, least, most = np.sqrt(
            mean_loss_interval((label - truth) ** 2, np.ones(len(item)))
        ).tolist()
        line = (
            f"The labels' RMSE is {rmse:.3g} (about {least:.3g} to {most:.3g}), and on average "
            f"they are off by {(label - truth).mean():+.3g}."
        )
        fields = {"rmse": rmse, "rmse_lower": least, "rmse_upper": most}
        return Marks((lower <= truth) & (truth <= upper), fields, [line])

    def confidence(self, items: pd.DataFrame) -> np.ndarray:
        return -items["deviation"].to_numpy(float)

    def score(self, targets: np.ndarray, item: np.ndarray, truth: np.ndarray) -> float:
        return float(np.sqrt(((targets[item] - truth) ** 2).mean()))

    def expected_score(
        self, targets: np.ndarray, item: np.ndarray, judged: np.ndarray, judge: Any
    ) -> float:
        return float(np.sqrt(((targets - judged)[item] ** 2 + judge.deviation[item] ** 2).mean()))

    def shortfall(self, score: np.ndarray, best: float) -> np.ndarray:
        return (score - best) / (_LEVEL_RMSE * self.crowd.label.std() or 1)

    def say(self, score: float) -> str:
        return f"{score:.3g}"
