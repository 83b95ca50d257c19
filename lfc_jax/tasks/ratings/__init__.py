"""``--task regression``: each item has a true number, and an answer is a number or a step."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from lfc_jax.analysis.raters import error_columns
from lfc_jax.auto.content import Opinion
from lfc_jax.auto.outliers import far_ratings
from lfc_jax.data.crowd import Crowd
from lfc_jax.io.content.features import Inputs
from lfc_jax.io.formats.tables import Source
from lfc_jax.io.gold.classes import GOLD, GoldSource
from lfc_jax.io.labels.kinds import NUMBERS
from lfc_jax.io.rated import read_gold_ratings, read_rated, with_gold_ratings
from lfc_jax.io.reading import Reading
from lfc_jax.models.head import Head, check_outputs
from lfc_jax.models.inputs import Manifest, Scaler
from lfc_jax.options import FitOptions
from lfc_jax.registry import METHODS, Method, is_auto
from lfc_jax.ridge import Learner
from lfc_jax.storage.saved_fit import SavedFit
from lfc_jax.tasks import history, pooling
from lfc_jax.tasks.ratings.content import ratings_with_content
from lfc_jax.tasks.ratings.estimate import RatingEstimate, at_known_numbers, estimate_ratings
from lfc_jax.tasks.ratings.labels import RatingHead, RatingMarking
from lfc_jax.tasks.ratings.tables import RatingView, intervals, tabulate_ratings
from lfc_jax.tasks.result import Aggregation, Tables
from lfc_jax.tasks.task import (
    PoolsQuestions,
    SavesFits,
    Scored,
    TakesCorrections,
    TakesTrusted,
    TrainsOnTables,
    gold_table,
)


class Ratings(
    TrainsOnTables[RatingEstimate],
    TakesCorrections[RatingEstimate],
    TakesTrusted[RatingEstimate],
    SavesFits[RatingEstimate],
    PoolsQuestions[RatingEstimate],
    Scored[RatingEstimate],
):
    name = "regression"
    kind = NUMBERS
    default_method = "robust"
    view_type = RatingView
    marking = RatingMarking
    label_type = float

    def read(self, source: Source, gold: GoldSource | None, reading: Reading) -> Crowd:
        crowd = read_rated(source, reading)
        return crowd if gold is None else self.with_gold(crowd, gold, reading, GOLD)

    def with_gold(self, crowd: Crowd, source: GoldSource, reading: Reading, what: str) -> Crowd:
        return with_gold_ratings(crowd, gold_table(source, reading, what), what)

    def fixed(self, crowd: Crowd, found: RatingEstimate) -> RatingEstimate:
        return at_known_numbers(found, crowd.gold, corrects=False)

    def read_labels(
        self, crowd: Crowd, source: GoldSource, reading: Reading
    ) -> tuple[Crowd, pd.Series, list[str]]:
        gold, notes = read_gold_ratings(crowd, table := gold_table(source, reading))
        return crowd, gold.rename(table.name), notes

    def anonymous_method(self, name: str, crowd: Crowd) -> Method:
        if is_auto(name) and far_ratings(crowd.answers)[1].any():
            return METHODS["median"]
        return super().anonymous_method(name, crowd)

    def estimate(
        self, crowd: Crowd, method: Method, earlier: SavedFit | None, options: FitOptions
    ) -> RatingEstimate:
        return estimate_ratings(crowd, method, earlier, options)

    def tabulate(self, crowd: Crowd, found: RatingEstimate, earlier: SavedFit | None) -> Tables:
        return tabulate_ratings(crowd, found, earlier)

    def learned(self, crowd: Crowd, found: RatingEstimate) -> history.Rows:
        return history.number_rows(crowd, found.belief.own_mean, found.belief.own_deviation)

    def can_start_from(self, earlier: SavedFit) -> bool:
        return len(earlier.classes) == 0

    def to_learn(self, found: RatingEstimate) -> np.ndarray:
        return found.belief.mean[:, None]

    def with_content(
        self,
        crowd: Crowd,
        plain: RatingEstimate,
        earlier: SavedFit | None,
        learner: Learner,
        options: FitOptions,
    ) -> tuple[RatingEstimate, Opinion]:
        return ratings_with_content(crowd, plain, learner)

    def by_content(
        self, crowd: Crowd, inputs: Inputs, outputs: np.ndarray, opinion: Opinion
    ) -> pd.DataFrame:
        assert opinion.deviation is not None
        check_outputs(outputs, inputs.items, inputs.name)
        return pd.DataFrame({"item": inputs.items, **intervals(outputs[:, 0], opinion.deviation)})

    def at_gold(
        self, crowd: Crowd, gold: pd.Series, rows: np.ndarray, outputs: np.ndarray, opinion: Opinion
    ) -> tuple[np.ndarray, Opinion]:
        outputs, deviation = outputs.astype(float), np.full(len(outputs), opinion.deviation)
        outputs[rows, 0], deviation[rows] = gold, 0
        return outputs, opinion._replace(deviation=deviation)

    def pooled_workers(self, results: Sequence[Aggregation]) -> pd.DataFrame:
        return pooling.pool(results, error_columns)

    def targets(self, crowd: Crowd, found: RatingEstimate) -> np.ndarray:
        return found.belief.mean

    def default_trainers(self, crowd: Crowd) -> tuple[str, ...]:
        return "robust", "crowd-layer-b", "select-simple+s+b"

    def head(self, crowd: Crowd) -> Head:
        return RatingHead(crowd.classes, Scaler.fit(crowd.label))

    def load_head(self, stored: Manifest) -> Head:
        return RatingHead(pd.Index(stored["classes"]), Scaler.from_json(stored["ratings"]))
