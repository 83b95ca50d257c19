"""A result as the report and the suggestions read it."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from lfc_jax.agreement.by_class import ByClass
from lfc_jax.agreement.coefficients import Disagreement
from lfc_jax.agreement.intervals import Interval
from lfc_jax.agreement.overlap import Overlap
from lfc_jax.data.crowd import Crowd
from lfc_jax.errors import InputError
from lfc_jax.options import whole
from lfc_jax.registry import Aggregator
from lfc_jax.tasks.result import Aggregation

Order = str | Iterable[Hashable] | None


@dataclass(frozen=True)
class View(ABC):
    """``aggregator`` is the method that ran."""

    result: Aggregation
    aggregator: Aggregator

    @abstractmethod
    def worker_risk(self) -> pd.Series:
        """For each worker, a number that is higher for the less reliable."""

    def worker_fault(self) -> pd.Series:
        """Likewise by the estimate alone. It orders the workers whose intervals end alike."""
        return self.worker_risk()

    @abstractmethod
    def gains(self) -> pd.DataFrame:
        """What can be sent out again, with its ``annotations`` and the ``gain`` from one more."""

    def suggest(self, n: int | None = None) -> pd.DataFrame:
        """The ``n`` rows of `gains`, or all, best first."""
        self.result.crowd.check_has_counts("choosing what to send out again")
        n, table = None if n is None else whole("n", n, 0), self.gains()
        # Gains that differ only by rounding are tied, and the item with fewer answers goes first.
        rank = (table["gain"] / (table["gain"].max() or 1)).round(7)
        return table.iloc[np.lexsort((table["annotations"], -rank))[:n]]


class LabelView(View):
    """For a result in which each item, or each part of one, gets a label.

    The defaults suit any kind of label that has a confidence, and workers who have an accuracy.
    """

    unit: ClassVar[str] = "item"
    """What has a label."""
    truth_title: ClassVar[str] = "True class (estimated)"
    """What the rows of a picture of confusions are."""

    @property
    def wording(self) -> tuple[str, ...]:
        """Templates whose words and macros replace those of ``report/templates/labels.html``."""
        return ()

    @property
    def confidence_is_share(self) -> bool:
        """Whether confidence is, wholly or mostly, a share of the votes and no chance."""
        return True

    @property
    def confidence_counts_labels(self) -> bool:
        """Whether low confidence can say how many labels are in doubt."""
        return True

    @property
    def answer_size(self) -> float:
        """The room that an answer takes in a page, where a class takes 1."""
        return 1

    def doubt(self) -> pd.Series:
        """For each row of the items' table, a number that is higher where it is less certain."""
        return -self.result.items["confidence"]

    @property
    def worker_measure(self) -> str:
        """The column that ranks the workers."""
        return "accuracy"

    def worker_risk(self) -> pd.Series:
        return -self.result.workers[f"{self.worker_measure}_upper"]

    def worker_fault(self) -> pd.Series:
        return -self.result.workers[self.worker_measure]

    def chance_scores(self) -> np.ndarray | None:
        """What each worker's answers would score if they were dealt to the items at random."""
        return None

    @property
    def ticks_are_all_true(self) -> bool:
        """Whether each tick of a set is an answer of its own, and not one of its candidates."""
        return False

    def class_counts(self) -> pd.DataFrame:
        """By class, if there are any: the ``labels`` and the ``answers`` that name it."""
        return pd.DataFrame({"labels": [], "answers": []})

    def label_counts(self) -> pd.Series:
        """How many items have each label, the commonest first."""
        return self.result.labels.value_counts()

    def agreement(self, answers: Overlap, order: Order) -> dict[str, Interval]:
        """The measures of agreement that suit these answers, by name."""
        return {
            "alpha": Disagreement(answers, self.result.crowd.kind.distances(answers.label)).alpha()
        }

    def agreement_by_class(self, answers: Overlap) -> ByClass | None:
        """Agreement on each class against the rest, if the labels are classes."""
        return None

    def answer_counts(self, answers: Overlap) -> tuple[list[Hashable], np.ndarray]:
        """The distinct answers or classes, as they are shown, and how many votes each has."""
        crowd = self.result.crowd
        if (each := self.agreement_by_class(answers)) is not None:
            return crowd.classes[each.classes].tolist(), each.votes
        distinct, code = np.unique(answers.label, return_inverse=True)
        shown = map(crowd.kind.show, crowd.kind.write(distinct, crowd.classes))
        return list(shown), np.bincount(code, answers.weight)

    def class_order(self) -> list[Hashable]:
        """The classes from lowest to highest, if their names or ``--classes`` give an order."""
        return []

    def check_order(self, order: Order) -> None:
        """Refuse an order for labels that are not single classes."""
        if order is not None:
            raise InputError(
                "order is for single classes; ratings have their own, and sets have none"
            )

    def disagreement(self, rows: np.ndarray) -> np.ndarray:
        """How strongly the content disagrees with the crowd on these rows."""
        return self.result.items["content_confidence"].to_numpy(float)[rows]

    def part_names(self, rows: pd.DataFrame) -> pd.Series | None:
        """If the rows of the items' table are parts of items, what these are called."""
        return None

    @property
    def by_entities(self) -> bool:
        """Whether the labels of an item's parts are tags that mark spans."""
        return False

    def context(self, key: Hashable) -> dict[str, Hashable]:
        """What the report shows of the item with this id: at least its ``name``."""
        return {"name": key}


class ConfusionView(LabelView):
    """The answers fall into classes or ranges, so their confusions can be counted."""

    @abstractmethod
    def as_classes(self) -> tuple[Crowd, np.ndarray]:
        """The answers as classes, and each item's probability of each."""

    def mistakes(self) -> pd.DataFrame | None:
        """``true``, ``given``, ``answers`` and ``share``, if `as_classes` does not name them."""
        return None


class IntervalView(ConfusionView):
    """Labels are numbers with intervals, and workers have an error in place of an accuracy."""

    truth_title = "Estimate"

    @property
    def confidence_is_share(self) -> bool:
        return False

    def doubt(self) -> pd.Series:
        return self.result.items["deviation"]

    def worker_risk(self) -> pd.Series:
        return self.result.workers["error_lower"]

    def worker_fault(self) -> pd.Series:
        return self.result.workers["error"]

    def disagreement(self, rows: np.ndarray) -> np.ndarray:
        """The distance from the mean answer."""
        crowd = self.result.crowd
        mean = np.bincount(crowd.item, crowd.label)[rows] / crowd.answers_per_item()[rows]
        return np.abs(self.result.items["content_label"].to_numpy(float)[rows] - mean)
