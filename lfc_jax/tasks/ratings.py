"""``--task regression``: each item has a true number, and an answer is a number or a step."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from lfc_jax.analysis.gain import rating_gain
from lfc_jax.analysis.matching import match_trusted
from lfc_jax.analysis.raters import assess_raters, error_columns
from lfc_jax.auto.content import Opinion
from lfc_jax.auto.outliers import far_ratings
from lfc_jax.auto.screening import uninformative
from lfc_jax.data.crowd import Crowd
from lfc_jax.io.content.features import Inputs
from lfc_jax.io.rated import read_gold_ratings, read_rated, with_gold_ratings
from lfc_jax.io.reading import Reading
from lfc_jax.models.head import Head, check_outputs
from lfc_jax.models.inputs import Scaler
from lfc_jax.objectives.losses import Loss, squared_error
from lfc_jax.registry import METHODS, Method, is_auto
from lfc_jax.ridge import Learner
from lfc_jax.storage.saved_fit import SavedFit
from lfc_jax.tasks import findings, history, pooling
from lfc_jax.tasks.aggregators import aggregator_of
from lfc_jax.tasks.base import Task, View, gold_table
from lfc_jax.tasks.marking import RatingMarking
from lfc_jax.tasks.rating_content import ratings_with_content
from lfc_jax.tasks.rating_estimates import RatingEstimate, estimate_ratings
from lfc_jax.tasks.result import Aggregation, convergence_table, known_workers, restarts_table

_CONFIDENCE = 0.9
_Z_90 = 1.6448536
# A scale with more points than this is shown as ranges.
_MOST_POINTS = 12


class Ratings(Task):
    name = "regression"
    marking = RatingMarking
    default_aggregator = "robust"
    label_type = float

    def read(self, source: Any, gold: Any, reading: Reading) -> Crowd:
        crowd = read_rated(source, reading)
        return crowd if gold is None else with_gold_ratings(crowd, gold_table(gold, reading))

    def read_labels(
        self, crowd: Crowd, source: Any, reading: Reading
    ) -> tuple[Crowd, pd.Series, list[str]]:
        gold, notes = read_gold_ratings(crowd, table := gold_table(source, reading))
        return crowd, gold.rename(table.name), notes

    def anonymous_method(self, name: str, crowd: Crowd) -> Method:
        if is_auto(name) and far_ratings(crowd.answers)[1].any():
            return METHODS["median"]
        return super().anonymous_method(name, crowd)

    def estimate(
        self, crowd: Crowd, method: Method, earlier: SavedFit | None, **options: Any
    ) -> RatingEstimate:
        return estimate_ratings(crowd, method, earlier, **options)

    def to_learn(self, found: RatingEstimate) -> np.ndarray:
        return found.mean[:, None]

    def with_content(
        self,
        crowd: Crowd,
        plain: RatingEstimate,
        earlier: SavedFit | None,
        learner: Learner,
        options: dict[str, Any],
    ) -> tuple[RatingEstimate, Opinion]:
        return ratings_with_content(crowd, plain, learner)

    def tabulate(
        self, crowd: Crowd, found: RatingEstimate, earlier: SavedFit | None
    ) -> Aggregation:
        items = _intervals(found.mean, found.deviation) | {"annotations": crowd.answers_per_item()}
        flag = uninformative(crowd.answers)
        workers = pd.DataFrame(found.workers, crowd.workers)
        workers[flag != ""] = np.nan
        workers.insert(0, "annotations", np.bincount(crowd.worker))
        before = history.record_of(crowd, earlier)
        # Without gold, the raters' common bias is unknown, and no fault of any one of them.
        deviation = found.own[:, 1] if crowd.gold is None else found.deviation
        errors, record = assess_raters(crowd.answers, found.mean, deviation, before)
        workers = workers.assign(flag=flag, **errors)
        lines = crowd.describe() + found.notes + findings.against_the_mean(crowd, found.mean)
        lines += findings.outliers(crowd, aggregator_of(METHODS[found.method]).resists_outliers)
        lines += findings.copies(crowd, found.blocs)
        if crowd.trusted is not None:
            workers = workers.assign(**match_trusted(crowd.answers, crowd.trusted))
            lines += findings.matches(crowd, workers["matches"].to_numpy())
        return Aggregation(
            task=self.name,
            method=found.method,
            items=pd.DataFrame(items, crowd.items),
            probabilities=pd.DataFrame(index=crowd.items),
            workers=known_workers(crowd, workers),
            class_prior=pd.Series([], dtype=float, name="prior"),
            restarts=restarts_table(None),
            convergence=convergence_table(found.changes),
            summary="\n".join(lines + crowd.warnings()),
            _crowd=crowd,
            _truth=found.own,
            _record=record,
            _earlier=earlier,
        )

    def by_content(
        self, crowd: Crowd, inputs: Inputs, outputs: np.ndarray, opinion: Opinion
    ) -> pd.DataFrame:
        check_outputs(outputs, inputs.items, inputs.name)
        return pd.DataFrame({"item": inputs.items, **_intervals(outputs[:, 0], opinion.deviation)})

    def pooled_workers(self, results: Sequence[Aggregation]) -> pd.DataFrame:
        return pooling.pool(results, error_columns)

    def targets(self, crowd: Crowd, found: RatingEstimate) -> np.ndarray:
        return found.mean

    def view(self, result: Aggregation) -> View:
        return RatingView(result)

    def default_trainers(self, crowd: Crowd) -> tuple[str, ...]:
        return "robust", "crowd-layer-b", "select-simple+s+b"

    def head(self, crowd: Crowd) -> Head:
        return RatingHead(crowd.classes, Scaler.fit(crowd.label))

    def load_head(self, stored: dict[str, Any]) -> Head:
        return RatingHead(pd.Index(stored["classes"]), Scaler.from_json(stored["ratings"]))


class RatingView(View):
    numeric = True

    def as_classes(self) -> tuple[Crowd, np.ndarray]:
        """The classes are a scale's points, or ranges."""
        crowd = self.result._crowd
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

    def doubt(self) -> pd.Series:
        return self.result.items["deviation"]

    def worker_risk(self) -> pd.Series:
        return self.result.workers["error_lower"]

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


@dataclass(frozen=True)
class RatingHead(Head):
    """The network predicts standardised ratings."""

    scaler: Scaler

    @property
    def outputs(self) -> int:
        return 1

    @property
    def loss(self) -> Loss:
        return squared_error

    @property
    def measure(self) -> str:
        return "RMSE"

    def score(self, monitored: Any) -> Any:
        return np.sqrt(-monitored) * float(self.scaler.scale)

    def encode(self, label: np.ndarray) -> np.ndarray:
        return self.scaler.apply(label)

    def decode(self, inputs: Inputs, outputs: np.ndarray) -> pd.DataFrame:
        check_outputs(outputs, inputs.items, inputs.name)
        label = outputs[:, 0] * self.scaler.scale + self.scaler.mean
        return pd.DataFrame({"item": inputs.items, "label": label})

    def to_json(self) -> dict[str, Any]:
        return {"ratings": self.scaler.to_json()}


def _intervals(mean: np.ndarray, deviation: Any) -> dict[str, Any]:
    return {
        "label": mean,
        "confidence": _CONFIDENCE,
        "lower": mean - _Z_90 * deviation,
        "upper": mean + _Z_90 * deviation,
        "deviation": deviation,
    }
