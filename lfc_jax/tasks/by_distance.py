"""A task for any kind of label, from nothing but the distance between two answers."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np
import pandas as pd

from lfc_jax.aggregation.medoid import Medoids, medoids, weighted_medoids
from lfc_jax.agreement.distances import Distances
from lfc_jax.agreement.sampled import Sampled
from lfc_jax.analysis.audit import RISK, mean_loss_interval
from lfc_jax.analysis.closeness import closeness_columns, closeness_record
from lfc_jax.data.crowd import Crowd
from lfc_jax.data.estimate import Estimate, Finding, Note, notes
from lfc_jax.data.kind import LabelKind, Labels
from lfc_jax.errors import InputError, first_few
from lfc_jax.io.crowd import read_crowd, to_crowd
from lfc_jax.io.formats.tables import Source, open_annotations
from lfc_jax.io.gold.classes import GoldSource
from lfc_jax.io.reading import Reading, chosen_layout, roles_of
from lfc_jax.io.table import Table
from lfc_jax.options import FitOptions
from lfc_jax.registry import Aggregator, Method
from lfc_jax.storage.saved_fit import SavedFit
from lfc_jax.tasks.marking import Marking
from lfc_jax.tasks.result import Aggregation, Audit, Tables
from lfc_jax.tasks.running import aggregator_of
from lfc_jax.tasks.task import Task
from lfc_jax.tasks.view import LabelView, View

AnswerDistance = Callable[..., float]
"""Takes two answers, as the table holds them, and gives a number that is 0 if they are equal."""

_ROWS = {
    "vote": Aggregator(medoids, "the medoid", takes_prior=False, counts_votes=True),
    "weighted-medoid": Aggregator(weighted_medoids, "the weighted medoid", takes_prior=False),
}
_CHANCE_PAIRS = 2**16
_MOST_PAIRS = 50_000_000


@dataclass(frozen=True, kw_only=True, eq=False)
class MedoidEstimate(Estimate):
    medoids: Medoids


class MedoidView(LabelView):
    @property
    def wording(self) -> tuple[str, ...]:
        return ("tasks/by_distance.html",)

    def least_certain(self, among: np.ndarray, n: int) -> np.ndarray:
        """The codes of up to ``n`` items that are not gold, of those where ``among`` is true."""
        items = np.flatnonzero(among & ~self.result.crowd.known)
        return items[np.argsort(-self.doubt().to_numpy()[items], kind="stable")[:n]]

    def gains(self) -> pd.DataFrame:
        """One more answer is a part of an item's answers, and can settle that part of its doubt."""
        table = self.result.items[["label", "confidence", "annotations"]]
        return table.assign(gain=(1 - table["confidence"]) / (table["annotations"] + 1))


class PartlyRight(Marking):
    """Labels that can be partly right, whose audit has a ``score`` beside its accuracy."""

    def audited(self, audit: Audit) -> tuple[float, float]:
        assert audit.score is not None and audit.score_lower is not None
        return audit.score, audit.score_lower

    def scored(self, errors: np.ndarray, size: np.ndarray) -> dict[str, float]:
        """The audit's fields for ``1 − Σ errors / Σ size``, where each item is one sample."""
        if errors.any():
            loss, least, most = mean_loss_interval(errors, size)
        else:
            loss, least, most = 0, 0, 1 - (RISK / 2) ** (1 / len(errors))
        return {"score": 1 - loss, "score_lower": max(1 - most, 0), "score_upper": 1 - least}


class ByDistance(Task[MedoidEstimate]):
    """Each item's label is the answer that is nearest to the others. Give it a name and a kind."""

    default_method = "weighted-medoid"
    view_type = MedoidView

    @property
    def methods(self) -> Mapping[str, Method]:
        return methods_of(self, _ROWS)

    def read(self, source: Source, gold: GoldSource | None, reading: Reading) -> Crowd:
        if gold is not None:
            raise InputError(f"{self.chosen_by} cannot take --gold")
        return self.read_answers(source, reading)

    def read_answers(self, source: Source, reading: Reading) -> Crowd:
        return read_crowd(source, self.kind, **reading)

    def estimate(
        self, crowd: Crowd, method: Method, earlier: SavedFit | None, options: FitOptions
    ) -> MedoidEstimate:
        if (pairs := int((crowd.answers_per_item() ** 2).sum())) > _MOST_PAIRS:
            raise InputError(
                f"{crowd.name}: has {pairs:,} pairs of answers to the same item, and the most is "
                f"{_MOST_PAIRS:,}; split it by item"
            )
        aggregator = aggregator_of(method)
        found = aggregator.fit(crowd.answers, crowd.kind.distance)
        assert isinstance(found, Medoids)
        note = Note(f"Each label is {aggregator.title} of its item's answers.")
        return MedoidEstimate(method=method.name, medoids=found, findings=[note])

    def tabulate(self, crowd: Crowd, found: MedoidEstimate, earlier: SavedFit | None) -> Tables:
        row, support, similarity = found.medoids
        labels = pd.Series(self.written(crowd, crowd.label[row]), crowd.items)
        by_gold = np.zeros(len(similarity), bool)
        return closeness_tables(crowd, labels, support, similarity, by_gold, found.findings)

    def written(self, crowd: Crowd, label: np.ndarray) -> list[Hashable] | np.ndarray:
        """The labels as the result holds them."""
        return crowd.kind.write(label, crowd.classes)


class Objects(LabelKind):
    """Answers that are any Python objects. A label is the number of its answer in ``objects``."""

    def __init__(self, between: AnswerDistance, objects: np.ndarray) -> None:
        self.between, self.objects = between, objects

    def parse(self, table: Table) -> Labels:
        """Every row has its own number, since objects cannot in general be hashed or compared."""
        markers = {str(marker) for marker in table.spelling.missing} | {""}
        blank = table.columns["label"].isna().to_numpy() | [
            isinstance(x, str | Real) and str(x).strip() in markers for x in self.objects
        ]
        if blank.all():
            raise InputError(f"{table.name}: every label is blank")
        rows = np.arange(len(blank), dtype=np.int32)
        return Labels(np.where(blank, -1, rows), rows, pd.Index([]))

    def distance(self, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        """The function is asked about each pair of different rows once, in one order."""
        n = len(self.objects)
        keys = np.minimum(one, other).astype(np.int64) * n + np.maximum(one, other)
        pairs, pair = np.unique(keys, return_inverse=True)
        return np.array([self._checked(*divmod(key, n)) for key in pairs.tolist()])[pair]

    def distances(self, label: np.ndarray) -> Distances:
        def between(one: np.ndarray, other: np.ndarray) -> np.ndarray:
            return self.distance(label[one], label[other])

        return Sampled(np.arange(len(label)), between, _CHANCE_PAIRS)

    def write(self, label: np.ndarray, classes: pd.Index) -> list[Hashable]:
        return [str(answer) for answer in self.objects[label]]

    def _checked(self, one: int, other: int) -> float:
        if one == other:
            return 0.0
        answers = self.objects[one], self.objects[other]
        found: object = self.between(*answers)
        if not isinstance(found, Real | np.bool_) or not 0 <= float(found) < np.inf:
            raise InputError(
                f"distance must give a finite number, 0 or more; got {found!r} for "
                f"{first_few(answers)}"
            )
        return float(found)


class OwnDistance(ByDistance):
    """The task of ``aggregate(distance=...)``. Its kind is made with its crowd, which holds it."""

    name = "distance"

    def __init__(self, between: AnswerDistance | None = None) -> None:
        self.between = between

    @property
    def chosen_by(self) -> str:
        return "a job with its own distance"

    def read_answers(self, source: Source, reading: Reading) -> Crowd:
        """A cell may be a list or a dict, so nothing is guessed from the cells."""
        if not callable(self.between):
            raise InputError(
                "distance must be a function of two answers, which only Python can give: "
                "aggregate(annotations, distance=function)"
            )
        if option := chosen_layout(reading):
            raise InputError(f"distance needs a row for each answer, and so goes without {option}")
        table = open_annotations(source, reading)
        table.assign(roles_of(reading))
        table.layout = "a long table"
        kind = Objects(self.between, np.fromiter(table.columns["label"].tolist(), object))
        return to_crowd(table, kind.parse(table), kind, reading)

    def written(self, crowd: Crowd, label: np.ndarray) -> np.ndarray:
        assert isinstance(crowd.kind, Objects)
        return np.asarray(crowd.kind.objects[label])

    def view(self, result: Aggregation) -> View:
        """The report shows each object as its text."""
        items = result.items.assign(label=result.labels.map(str))
        return super().view(replace(result, items=items))


def methods_of(task: Task, rows: Mapping[str, Aggregator]) -> dict[str, Method]:
    """The methods of a task that keeps its own aggregators."""
    return {name: Method(name, (task.name,), aggregator=row) for name, row in rows.items()}


def closeness_tables(
    crowd: Crowd,
    labels: pd.Series,
    confidence: np.ndarray,
    closeness: np.ndarray,
    by_gold: np.ndarray,
    findings: list[Finding],
) -> Tables:
    """The tables of a task in which each answer has a ``closeness`` to the truth, from 0 to 1."""
    items = {"label": labels, "confidence": confidence, "annotations": crowd.answers_per_item()}
    record = closeness_record(crowd.worker, closeness, by_gold, len(crowd.workers))
    workers = {"annotations": np.bincount(crowd.worker), **closeness_columns(record)}
    return Tables(
        items=pd.DataFrame(items, crowd.items),
        probabilities=pd.DataFrame(index=crowd.items),
        workers=pd.DataFrame(workers, crowd.workers),
        crowd=crowd,
        findings=notes(crowd.describe()) + findings + notes(crowd.warnings()),
        record=record,
    )
