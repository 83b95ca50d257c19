"""A task for any kind of label, from nothing but the distance between two answers."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from lfc_jax.aggregation.medoid import Medoids, medoids, weighted_medoids
from lfc_jax.analysis.workers import Record, accuracy_columns
from lfc_jax.data.crowd import Crowd
from lfc_jax.data.estimate import Estimate, Note, notes
from lfc_jax.errors import InputError
from lfc_jax.io.crowd import read_crowd
from lfc_jax.io.formats.tables import Source
from lfc_jax.io.gold.classes import GoldSource
from lfc_jax.io.reading import Reading
from lfc_jax.options import FitOptions
from lfc_jax.registry import Aggregator, Method
from lfc_jax.storage.saved_fit import SavedFit
from lfc_jax.tasks.result import Tables
from lfc_jax.tasks.running import aggregator_of
from lfc_jax.tasks.task import Task
from lfc_jax.tasks.view import LabelView

_ROWS = {
    "vote": Aggregator(medoids, "the medoid", takes_prior=False, counts_votes=True),
    "weighted-medoid": Aggregator(weighted_medoids, "the weighted medoid", takes_prior=False),
}


@dataclass(frozen=True, kw_only=True, eq=False)
class MedoidEstimate(Estimate):
    medoids: Medoids


class MedoidView(LabelView):
    @property
    def wording(self) -> tuple[str, ...]:
        return ("tasks/by_distance.html",)

    def gains(self) -> pd.DataFrame:
        """One more answer is a part of an item's answers, and can settle that part of its doubt."""
        table = self.result.items[["label", "confidence", "annotations"]]
        return table.assign(gain=(1 - table["confidence"]) / (table["annotations"] + 1))


class ByDistance(Task[MedoidEstimate]):
    """Each item's label is the answer that is nearest to the others. Give it a name and a kind."""

    default_method = "weighted-medoid"
    view_type = MedoidView

    @property
    def methods(self) -> Mapping[str, Method]:
        return {name: Method(name, (self.name,), aggregator=row) for name, row in _ROWS.items()}

    def read(self, source: Source, gold: GoldSource | None, reading: Reading) -> Crowd:
        if gold is not None:
            raise InputError(f"--task {self.name} cannot take --gold")
        return read_crowd(source, self.kind, **reading)

    def estimate(
        self, crowd: Crowd, method: Method, earlier: SavedFit | None, options: FitOptions
    ) -> MedoidEstimate:
        aggregator = aggregator_of(method)
        found = aggregator.fit(crowd.answers, self.kind.distance)
        assert isinstance(found, Medoids)
        note = Note(f"Each label is {aggregator.title} of its item's answers.")
        return MedoidEstimate(method=method.name, medoids=found, findings=[note])

    def tabulate(self, crowd: Crowd, found: MedoidEstimate, earlier: SavedFit | None) -> Tables:
        row, support, similarity = found.medoids
        items = {
            "label": pd.Series(self.kind.write(crowd.label[row], crowd.classes), crowd.items),
            "confidence": support,
            "annotations": crowd.answers_per_item(),
        }
        checked, n_workers = ~np.isnan(similarity), len(crowd.workers)
        n, hits = (
            np.bincount(crowd.worker[checked], x, n_workers) for x in (None, similarity[checked])
        )
        # Nothing says what a guesser would score, so there is no room for skill, and no flag.
        record = np.array(Record(n, hits, 0 * n, 0 * n, 0 * n, n), float)
        workers = {"annotations": np.bincount(crowd.worker), **accuracy_columns(record)}
        return Tables(
            items=pd.DataFrame(items, crowd.items),
            probabilities=pd.DataFrame(index=crowd.items),
            workers=pd.DataFrame(workers, crowd.workers),
            crowd=crowd,
            findings=notes(crowd.describe()) + found.findings + notes(crowd.warnings()),
            record=record,
        )
