"""``--task classification``: each item has one true class, and an answer is a class or a set."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from lfc_jax.analysis.workers import accuracy_columns
from lfc_jax.auto.content import Opinion
from lfc_jax.data.crowd import Crowd
from lfc_jax.io.content.features import Inputs
from lfc_jax.io.crowd import read_crowd
from lfc_jax.io.formats.tables import Source
from lfc_jax.io.gold.classes import GOLD, GoldSource, read_gold, with_classes, with_gold
from lfc_jax.io.labels.kinds import CLASSES, SETS
from lfc_jax.io.reading import Reading
from lfc_jax.models.head import Head
from lfc_jax.models.inputs import Manifest
from lfc_jax.options import FitOptions
from lfc_jax.registry import Method
from lfc_jax.ridge import Learner
from lfc_jax.storage.saved_fit import SavedFit
from lfc_jax.tasks import history, pooling
from lfc_jax.tasks.classes.content import classes_with_content, opinion_alone
from lfc_jax.tasks.classes.estimate import ClassEstimate, estimate_classes
from lfc_jax.tasks.classes.labels import ClassHead, ClassMarking, certain_of, class_head
from lfc_jax.tasks.classes.tables import ClassView, tabulate_classes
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


class Classes(
    TrainsOnTables[ClassEstimate],
    TakesCorrections[ClassEstimate],
    TakesTrusted[ClassEstimate],
    SavesFits[ClassEstimate],
    PoolsQuestions[ClassEstimate],
    Scored[ClassEstimate],
):
    name = "classification"
    kind = CLASSES
    default_method = "guarded"
    view_type = ClassView
    marking = ClassMarking
    label_type = object

    def read(self, source: Source, gold: GoldSource | None, reading: Reading) -> Crowd:
        crowd = read_crowd(source, **reading)
        return crowd if gold is None else self.with_gold(crowd, gold, reading, GOLD)

    def with_gold(self, crowd: Crowd, source: GoldSource, reading: Reading, what: str) -> Crowd:
        return with_gold(crowd, gold_table(source, reading, what), what)

    def fixed(self, crowd: Crowd, found: ClassEstimate) -> ClassEstimate:
        return found.fixed(crowd)

    def read_labels(
        self, crowd: Crowd, source: GoldSource, reading: Reading
    ) -> tuple[Crowd, pd.Series, list[str]]:
        table = gold_table(source, reading)
        gold, notes = read_gold(replace(table, spelling=crowd.spelling))
        crowd = with_classes(crowd, gold, table.name)
        return crowd, pd.Series(crowd.find_classes(gold), gold.index, name=table.name), notes

    def estimate(
        self, crowd: Crowd, method: Method, earlier: SavedFit | None, options: FitOptions
    ) -> ClassEstimate:
        return estimate_classes(crowd, method, earlier, options)

    def tabulate(self, crowd: Crowd, found: ClassEstimate, earlier: SavedFit | None) -> Tables:
        return tabulate_classes(crowd, found, earlier)

    def learned(self, crowd: Crowd, found: ClassEstimate) -> history.Rows:
        return history.class_rows(crowd, found.judged_by(crowd))

    def can_start_from(self, earlier: SavedFit) -> bool:
        return len(earlier.classes) > 0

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
        return classes_with_content(crowd, plain, earlier, learner, options)

    def opinion(self, crowd: Crowd, plain: ClassEstimate, learner: Learner) -> Opinion:
        return opinion_alone(learner, plain.probabilities[:, None])

    def by_content(
        self, crowd: Crowd, inputs: Inputs, outputs: np.ndarray, opinion: Opinion
    ) -> pd.DataFrame:
        return ClassHead(crowd.classes).decode(inputs, outputs)

    def at_gold(
        self, crowd: Crowd, gold: pd.Series, rows: np.ndarray, outputs: np.ndarray, opinion: Opinion
    ) -> tuple[np.ndarray, Opinion]:
        return certain_of(crowd, gold, rows, outputs), opinion

    def pooled_workers(self, results: Sequence[Aggregation]) -> pd.DataFrame:
        return pooling.pool(results, accuracy_columns)

    def targets(self, crowd: Crowd, found: ClassEstimate) -> np.ndarray:
        return found.probabilities

    def default_trainers(self, crowd: Crowd) -> tuple[str, ...]:
        if crowd.kind is SETS:
            return "likelihood", "select-feature"
        return "select-feature", "likelihood", "annot-mix"

    def head(self, crowd: Crowd) -> Head:
        return class_head(crowd)

    def load_head(self, stored: Manifest) -> Head:
        return ClassHead(pd.Index(stored["classes"]))
