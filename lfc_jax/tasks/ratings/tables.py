"""An estimate of numbers as tables, and as the report reads it."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise

import numpy as np
import pandas as pd

from lfc_jax.agreement.coefficients import Disagreement
from lfc_jax.agreement.distances import Nominal, ordinal_distances
from lfc_jax.agreement.intervals import Interval
from lfc_jax.agreement.intraclass import intraclass
from lfc_jax.agreement.overlap import Overlap
from lfc_jax.analysis.gain import rating_gain
from lfc_jax.analysis.raters import assess_raters
from lfc_jax.auto.outliers import far_ratings
from lfc_jax.auto.screening import uninformative
from lfc_jax.data.crowd import Crowd
from lfc_jax.data.estimate import Caution, Finding, notes
from lfc_jax.errors import count, first_few
from lfc_jax.registry import METHODS
from lfc_jax.storage.saved_fit import SavedFit
from lfc_jax.tasks import findings, history
from lfc_jax.tasks.ratings.estimate import RatingEstimate
from lfc_jax.tasks.result import Tables, later
from lfc_jax.tasks.running import aggregator_of
from lfc_jax.tasks.view import IntervalView, Order

_CONFIDENCE = 0.9
_Z_90 = 1.6448536
# A scale with more points than this is shown as ranges.
_MOST_POINTS = 12
# A number differs from the mean past this share of the labels' median absolute deviation.
_NOTICEABLE = 0.25


@dataclass(frozen=True)
class Moved(Finding):
    """How many labels are further than ``noticeable`` from the mean. Gold is not counted."""

    differing: int
    items: int
    noticeable: float
    median_gap: float
    has_gold: bool

    def sentence(self) -> str:
        verb, but = "differs" if self.differing == 1 else "differ", ", gold aside" * self.has_gold
        line = f"{self.differing:,} of {count(self.items, 'label')} {verb} from the vote"
        line += ", which is the mean"
        if not self.differing:
            return f"{line}{but}."
        gap = f"the median gap is {self.median_gap:.2g}"
        return f"{line}, by more than {self.noticeable:.2g}{but}; {gap}."


@dataclass(frozen=True)
class Outliers(Caution):
    """``rating``, ``item`` and ``worker`` are those of the first. ``fate`` says what they did."""

    ratings: int
    rating: float
    item: Hashable
    worker: Hashable | None
    fate: str

    def sentence(self) -> str:
        by = "" if self.worker is None else f" by {first_few([self.worker])}"
        return (
            f"{count(self.ratings, 'far outlier')} among the ratings, such as "
            f"{self.rating:.10g}{by} for item {first_few([self.item])}. "
            f"{self.fate}. If a number stands for no answer, give it to --missing."
        )


def tabulate_ratings(crowd: Crowd, found: RatingEstimate, earlier: SavedFit | None) -> Tables:
    """As `Task.tabulate`."""
    mean, deviation, _, own_deviation = found.belief
    items = intervals(mean, deviation) | {"annotations": crowd.answers_per_item()}
    items |= _within(crowd, found.ends, items)
    mean = np.asarray(items["label"])
    matched, matches = findings.beside_the_trusted(crowd)

    @cache
    def assessed() -> tuple[pd.DataFrame, np.ndarray]:
        flag = uninformative(crowd.answers)
        workers = pd.DataFrame(found.workers, crowd.workers)
        workers[flag != ""] = np.nan
        workers.insert(0, "annotations", np.bincount(crowd.worker))
        # Without gold, the raters' common bias is unknown, and no fault of any one of them.
        doubt = own_deviation if crowd.gold is None else deviation
        before = history.record_of(crowd, earlier)
        errors, record = assess_raters(crowd.answers, mean, doubt, before)
        return workers.assign(flag=flag, **errors, **matched), record

    def said() -> list[Finding]:
        said = [*notes(crowd.describe()), *found.findings, _moved(crowd, mean)]
        said += _outliers(crowd, aggregator_of(METHODS[found.method]).resists_outliers)
        return said + findings.copies(crowd, found.blocs) + matches + notes(crowd.warnings())

    return Tables(
        items=pd.DataFrame(items, crowd.items),
        probabilities=pd.DataFrame(index=crowd.items),
        workers=later(lambda: assessed()[0]),
        crowd=crowd,
        findings=later(said),
        record=later(lambda: assessed()[1]),
    )


def intervals(mean: np.ndarray, deviation: np.ndarray | float) -> dict[str, np.ndarray | float]:
    return {
        "label": mean,
        "confidence": _CONFIDENCE,
        "lower": mean - _Z_90 * deviation,
        "upper": mean + _Z_90 * deviation,
        "deviation": deviation,
    }


def _within(
    crowd: Crowd, ends: tuple[float, float], items: Mapping[str, np.ndarray | float]
) -> dict[str, np.ndarray]:
    """The labels between the scale's ends, and the intervals too where an end is a real limit.

    An end that only one item reached may be where a continuous scale happened to stop.
    """
    label = np.where(crowd.known, items["label"], np.clip(items["label"], *ends))
    low, high = (x if len(np.unique(crowd.item[crowd.label == x])) > 1 else np.nan for x in ends)
    low = np.fmax(low, 0 if ends[0] >= 0 else np.nan)
    lower, upper = np.fmax(items["lower"], low), np.fmin(items["upper"], high)
    return {"label": label, "lower": np.minimum(lower, label), "upper": np.maximum(upper, label)}


class RatingView(IntervalView):
    @property
    def wording(self) -> tuple[str, ...]:
        return ("tasks/ratings/numbers.html",)

    def agreement(self, answers: Overlap, order: Order) -> dict[str, Interval]:
        points, code = np.unique(answers.label, return_inverse=True)
        found = {}
        # On a finer scale, two equal ratings are an accident.
        if len(points) <= _MOST_POINTS:
            found["raw"] = Disagreement(answers, Nominal(code)).raw()
        ranks = Disagreement(answers, ordinal_distances(code, answers.weight))
        found |= super().agreement(answers, order) | {"ordinal_alpha": ranks.alpha()}
        return found | intraclass(answers, named=not self.result.crowd.anonymous)

    def as_classes(self) -> tuple[Crowd, np.ndarray]:
        """The classes are a scale's points, or ranges."""
        crowd = self.result.crowd
        points = np.unique(crowd.label)
        if len(points) <= _MOST_POINTS:
            edges, names = (points[1:] + points[:-1]) / 2, [f"{x:.10g}" for x in points]
        else:
            from matplotlib.ticker import MaxNLocator

            # A few wild ratings must not squeeze the rest into one range.
            low, high = np.quantile(crowd.label, [0.005, 0.995])
            edges = np.asarray(MaxNLocator(10).tick_values(low, high))[1:-1]
            text = [f"{x:.15g}" for x in edges.round(12 - int(np.log10(np.abs(edges).max() or 1)))]
            ranges = [f"{a} to {b}" for a, b in pairwise(text)]
            names = [f"below {text[0]}", *ranges, f"{text[-1]} or more"]
        given, true = (
            np.searchsorted(edges, x, "right") for x in (crowd.label, self.result.labels)
        )
        binned = replace(crowd, label=given, classes=pd.Index(names))
        return binned, np.eye(len(names), dtype=np.float32)[true]

    def gains(self) -> pd.DataFrame:
        table = self.result.items[["label", "deviation", "annotations"]]
        workers = self.result.workers
        if workers.empty:
            # Each vote is as noisy as the others, so one more is an item's n-th part.
            return table.assign(gain=table["deviation"] ** 2 / (table["annotations"] + 1))
        gain = rating_gain(
            deviation=table["deviation"].to_numpy(float),
            # Once the model has allowed for it, half the scale means twice the noise.
            worker_error=(workers["deviation"] / workers["scale"].abs()).to_numpy(float),
            worker_answers=workers["annotations"].to_numpy(),
        )
        return table.assign(gain=gain)


def _moved(crowd: Crowd, labels: np.ndarray) -> Moved:
    gap = np.abs(labels - np.bincount(crowd.item, crowd.label) / crowd.answers_per_item())[
        ~crowd.known
    ]
    noticeable = _NOTICEABLE * float(np.median(np.abs(labels - np.median(labels))) or labels.std())
    differing, median = int((gap > noticeable).sum()), float(np.median(gap)) if len(gap) else 0.0
    return Moved(differing, len(gap), noticeable, median, crowd.gold is not None)


def _outliers(crowd: Crowd, resisted: bool) -> Iterator[Outliers]:
    """``resisted`` says that the method is not moved by those that other ratings contradict."""
    far, wild = far_ratings(crowd.answers)
    lone = far & (crowd.answers_per_item() == 1)[crowd.item]
    fate = (
        "Left out of the labels" if resisted else "They pull the labels, unlike with --method auto"
    )
    for rows, what in (wild, fate), (lone, "Each is its item's only rating, and so its label"):
        if rows.any():
            row = rows.argmax()
            worker = None if crowd.anonymous else crowd.workers[crowd.worker[row]]
            yield Outliers(
                int(rows.sum()), crowd.label[row], crowd.items[crowd.item[row]], worker, what
            )
