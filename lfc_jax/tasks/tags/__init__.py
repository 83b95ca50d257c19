"""``--task sequence``: each token of a sentence has a true tag, and a row in the tables."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from lfc_jax._numerics import ragged
from lfc_jax.auto.content import Opinion
from lfc_jax.data.crowd import Crowd
from lfc_jax.errors import InputError
from lfc_jax.io.content.features import FeatureSource, Inputs
from lfc_jax.io.formats.tables import Source
from lfc_jax.io.gold.classes import GOLD, GoldSource, with_classes
from lfc_jax.io.labels.kinds import TAGS
from lfc_jax.io.limits import MAX_LABEL_CELLS, check_limit
from lfc_jax.io.reading import Reading
from lfc_jax.io.sources.decoding import Encoding
from lfc_jax.io.tags.conll import read_conll, read_tagged
from lfc_jax.io.tags.sequences import holds_spans, read_sequences, recoded, with_gold_tags
from lfc_jax.io.tags.words import read_words
from lfc_jax.models.head import Head
from lfc_jax.models.inputs import Manifest
from lfc_jax.options import FitOptions
from lfc_jax.registry import Method
from lfc_jax.ridge import Learner
from lfc_jax.storage.saved_fit import SavedFit
from lfc_jax.tasks.classes.content import opinion_alone
from lfc_jax.tasks.classes.estimate import ClassEstimate
from lfc_jax.tasks.classes.labels import certain_of, class_head
from lfc_jax.tasks.result import Aggregation, Tables
from lfc_jax.tasks.tags.estimate import HMM, by_token, estimate_tags, tags_with_content, transitions
from lfc_jax.tasks.tags.head import TagHead
from lfc_jax.tasks.tags.marking import TagMarking
from lfc_jax.tasks.tags.tables import TagView, pool_taggers, tabulate_tags
from lfc_jax.tasks.task import (
    Labelled,
    PoolsQuestions,
    TakesCorrections,
    TakesTrusted,
    TrainingFiles,
    Trains,
    ValidationFiles,
)


class Tags(
    Trains[ClassEstimate],
    TakesCorrections[ClassEstimate],
    TakesTrusted[ClassEstimate],
    PoolsQuestions[ClassEstimate],
):
    name = "sequence"
    kind = TAGS
    default_method = HMM
    view_type = TagView
    marking = TagMarking
    by_word = True

    def read(self, source: Source, gold: GoldSource | None, reading: Reading) -> Crowd:
        crowd = read_sequences(source, **reading)[0]
        return crowd if gold is None else self.with_gold(crowd, gold, reading, GOLD)

    def with_gold(self, crowd: Crowd, source: GoldSource, reading: Reading, what: str) -> Crowd:
        return with_gold_tags(crowd, source, reading.get("encoding"), what)

    def fixed(self, crowd: Crowd, found: ClassEstimate) -> ClassEstimate:
        return found.fixed(by_token(crowd))

    def read_inputs(self, source: FeatureSource, item_col: str | None) -> Inputs:
        return read_conll(source).inputs()

    def read_content(
        self, source: Source, features: FeatureSource | None, reading: Reading, crowd: Crowd
    ) -> Inputs:
        return read_words(source, features, reading, crowd)

    def read_training(
        self,
        source: Source,
        gold: GoldSource | None,
        reading: Reading,
        features: FeatureSource | None,
        valid: ValidationFiles,
    ) -> TrainingFiles:
        """The files hold their own tokens, so separate features are only checked against them."""
        valid_features, valid_labels = valid
        crowd, inputs = read_sequences(source, **reading)
        # A network's labels are padded to the longest sentence.
        cells, what = len(crowd.item) * max(map(len, crowd.sentences)), "annotations × tokens"
        check_limit(crowd.name, cells, MAX_LABEL_CELLS, what, "split the longest sentences")
        crowd = crowd if gold is None else with_gold_tags(crowd, gold, reading.get("encoding"))
        if features is not None:
            if holds_spans(source):
                raise InputError(f"{crowd.name}: holds its own texts; leave out --features")
            read_tagged(source, reading).check_same_tokens(self.read_inputs(features, None))
        if valid_labels is None and valid_features is None:
            return TrainingFiles(crowd, inputs, None)
        encoding = Encoding(reading.get("encoding"), shared=True)
        checked = read_conll(valid_features if valid_labels is None else valid_labels, encoding)
        checked = checked.in_scheme_of(crowd)
        if valid_features is not None:
            checked.check_same_tokens(self.read_inputs(valid_features, None))
        truth = checked.crowd(slice(-1, None))
        crowd = with_classes(crowd, truth.classes, truth.name)
        held = checked.inputs().select(truth.items, truth.name)
        held = replace(held, notes=held.notes + checked.notes)
        label = recoded(truth, crowd)
        return TrainingFiles(crowd, inputs, Labelled(held, label))

    def estimate(
        self, crowd: Crowd, method: Method, earlier: SavedFit | None, options: FitOptions
    ) -> ClassEstimate:
        return estimate_tags(crowd, method, options)

    def tabulate(self, crowd: Crowd, found: ClassEstimate, earlier: SavedFit | None) -> Tables:
        return tabulate_tags(crowd, found)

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
        return tags_with_content(crowd, plain, learner, options)

    def opinion(self, crowd: Crowd, plain: ClassEstimate, learner: Learner) -> Opinion:
        return opinion_alone(learner, plain.probabilities[:, None])

    def at_gold(
        self, crowd: Crowd, gold: pd.Series, rows: np.ndarray, outputs: np.ndarray, opinion: Opinion
    ) -> tuple[np.ndarray, Opinion]:
        return certain_of(crowd, gold, rows, outputs), opinion

    def pooled_workers(self, results: Sequence[Aggregation]) -> pd.DataFrame:
        return pool_taggers(results)

    def targets(self, crowd: Crowd, found: ClassEstimate) -> np.ndarray:
        return ragged.split(found.probabilities, ragged.lengths_of(crowd.sentences))

    def default_trainers(self, crowd: Crowd) -> tuple[str, ...]:
        return "hmm", "crowd-layer-mw"

    def head(self, crowd: Crowd) -> Head:
        valid, _ = transitions(crowd)
        return TagHead(class_head(crowd).classes, valid is not None and not valid.all())

    def load_head(self, stored: Manifest) -> Head:
        return TagHead(pd.Index(stored["classes"]), bool(stored.get("valid_spans")))
