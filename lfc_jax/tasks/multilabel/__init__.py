"""``--task multilabel``: any number of an item's classes are true, and a tick says that one is."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from lfc_jax.aggregation.multilabel import yes_or_no
from lfc_jax.analysis.workers import accuracy_columns
from lfc_jax.auto.content import Opinion
from lfc_jax.data.crowd import Crowd
from lfc_jax.errors import InputError, first_few
from lfc_jax.io.crowd import read_crowd
from lfc_jax.io.formats.tables import Source
from lfc_jax.io.gold.classes import GOLD, GoldSource
from lfc_jax.io.gold.ticks import UNKNOWN, open_true_ticks, read_true_ticks, with_true_ticks
from lfc_jax.io.labels.kinds import TICKS
from lfc_jax.io.limits import MAX_DECISIONS, check_limit
from lfc_jax.io.reading import Reading
from lfc_jax.models.head import Head
from lfc_jax.models.inputs import Manifest
from lfc_jax.options import FitOptions
from lfc_jax.registry import Method
from lfc_jax.ridge import Learner
from lfc_jax.storage.saved_fit import SavedFit
from lfc_jax.tasks import pooling
from lfc_jax.tasks.classes.content import opinion_alone
from lfc_jax.tasks.classes.estimate import ClassEstimate
from lfc_jax.tasks.classes.labels import CERTAIN_LOGIT
from lfc_jax.tasks.multilabel.estimate import estimate_ticks, ticks_with_content
from lfc_jax.tasks.multilabel.labels import MultilabelHead, MultilabelMarking
from lfc_jax.tasks.multilabel.tables import MultilabelView, tabulate_ticks
from lfc_jax.tasks.result import Aggregation, Tables
from lfc_jax.tasks.task import (
    PoolsQuestions,
    TakesCorrections,
    TakesTrusted,
    TrainsOnTables,
)


class Multilabel(
    TrainsOnTables[ClassEstimate],
    TakesCorrections[ClassEstimate],
    TakesTrusted[ClassEstimate],
    PoolsQuestions[ClassEstimate],
):
    name = "multilabel"
    kind = TICKS
    default_method = "guarded"
    view_type = MultilabelView
    marking = MultilabelMarking

    def read(self, source: Source, gold: GoldSource | None, reading: Reading) -> Crowd:
        crowd = read_crowd(source, TICKS, **reading)
        size, remedy = crowd.label.size, "split it by class"
        check_limit(crowd.name, size, MAX_DECISIONS, "annotations × classes", remedy)
        return crowd if gold is None else self.with_gold(crowd, gold, reading, GOLD)

    def with_gold(self, crowd: Crowd, source: GoldSource, reading: Reading, what: str) -> Crowd:
        return with_true_ticks(crowd, open_true_ticks(crowd, source, reading, what), what)

    def fixed(self, crowd: Crowd, found: ClassEstimate) -> ClassEstimate:
        truth = np.asarray(crowd.gold.label) if crowd.gold else UNKNOWN
        p = found.probabilities
        return replace(found, probabilities=np.where(truth == UNKNOWN, p, truth).astype(p.dtype))

    def read_labels(
        self, crowd: Crowd, source: GoldSource, reading: Reading
    ) -> tuple[Crowd, pd.Series, list[str]]:
        table = open_true_ticks(crowd, source, reading, "gold")
        truth, notes = read_true_ticks(crowd, table, blank_is_none=True)
        if (unknown := (np.stack(truth.tolist()) == UNKNOWN).any(0)).any():
            raise InputError(
                f"{table.name}: validation needs every class of every item, and some of "
                f"{first_few(crowd.classes[unknown])} are not given"
            )
        return crowd, truth.rename(table.name), notes

    def estimate(
        self, crowd: Crowd, method: Method, earlier: SavedFit | None, options: FitOptions
    ) -> ClassEstimate:
        return estimate_ticks(crowd, method, options)

    def tabulate(self, crowd: Crowd, found: ClassEstimate, earlier: SavedFit | None) -> Tables:
        return tabulate_ticks(crowd, found)

    def to_learn(self, found: ClassEstimate) -> np.ndarray:
        return found.probabilities

    def with_content(
        self,
        crowd: Crowd,
        plain: ClassEstimate,
        earlier: SavedFit | None,
        learner: Learner,
        options: FitOptions,
    ) -> tuple[ClassEstimate, Opinion]:
        found, opinion = ticks_with_content(crowd, plain, learner, options)
        return found, _log_odds(opinion)

    def opinion(self, crowd: Crowd, plain: ClassEstimate, learner: Learner) -> Opinion:
        return _log_odds(opinion_alone(learner, yes_or_no(plain.probabilities)))

    def at_gold(
        self, crowd: Crowd, gold: pd.Series, rows: np.ndarray, outputs: np.ndarray, opinion: Opinion
    ) -> tuple[np.ndarray, Opinion]:
        ticks, logits = np.stack(gold.tolist()), outputs.astype(float)
        logits[rows] = np.select(
            [ticks == 1, ticks == 0], [CERTAIN_LOGIT, -CERTAIN_LOGIT], logits[rows]
        )
        return logits, opinion

    def pooled_workers(self, results: Sequence[Aggregation]) -> pd.DataFrame:
        return pooling.pool(results, accuracy_columns)

    def targets(self, crowd: Crowd, found: ClassEstimate) -> np.ndarray:
        return yes_or_no(found.probabilities)

    def default_trainers(self, crowd: Crowd) -> tuple[str, ...]:
        return "likelihood", "select-feature"

    def head(self, crowd: Crowd) -> Head:
        return MultilabelHead(crowd.classes)

    def load_head(self, stored: Manifest) -> Head:
        return MultilabelHead(pd.Index(stored["classes"]))


def _log_odds(opinion: Opinion) -> Opinion:
    """From logits for no and for yes to one for each class."""
    k = opinion.held_out.shape[1] // 2
    matrix = np.kron(np.eye(k), [[-1], [1]])
    predictor = opinion.predictor.then(matrix, np.zeros(k))
    return opinion._replace(held_out=opinion.held_out @ matrix, predictor=predictor)
