"""How an audit marks merged texts, and how the report reads them."""

from collections.abc import Hashable
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cpdist

from lfc_jax._numerics import ragged
from lfc_jax.errors import count
from lfc_jax.io.gold.audit import Checked, open_audit, read_checked
from lfc_jax.io.gold.classes import GoldSource
from lfc_jax.io.reading import Reading
from lfc_jax.io.transcripts import read_gold_texts, words_of_each
from lfc_jax.tasks.by_distance import MedoidView, PartlyRight
from lfc_jax.tasks.marking import Marks
from lfc_jax.tasks.text.disputes import Run, disputes
from lfc_jax.tasks.text.estimate import TextEstimate

_MOST_ITEMS, _MOST_ANSWERS = 30, 15
_LENGTHS = [1, 2, 6, 11, 21, 51, 101]


class TextMarking(PartlyRight):
    measure = "accuracy in words"
    right_means = "have every word right"
    fill_in = "true texts"

    def read(self, source: GoldSource, reading: Reading) -> Checked:
        table = replace(open_audit(source, reading), spelling=self.crowd.spelling)
        return read_checked(self.crowd, table, read_gold_texts)

    def mark(self, items: pd.DataFrame, item: np.ndarray, truth: np.ndarray) -> Marks:
        ours, true = words_of_each(items["label"].iloc[item]), words_of_each(truth)
        errors = cpdist(ours.tolist(), true.tolist(), scorer=Levenshtein.distance).astype(int)
        lengths = ragged.lengths_of(true)
        fields = self.scored(errors, lengths)
        rate, most, least = (1 - score for score in fields.values())
        line = (
            f"On their {count(int(lengths.sum()), 'word')}, the word error rate is {rate:.1%} "
            f"(about {least:.1%} to {max(most, rate):.1%})."
        )
        return Marks(errors == 0, fields, [line] if rate else [])

    def labels(self, items: pd.DataFrame) -> np.ndarray:
        """The length of each text."""
        return items["label"].str.len().to_numpy(float)


class CloseUp(NamedTuple):
    """One item, with ``more`` answers than those that are shown."""

    name: Hashable
    confidence: float
    label: list[Run]
    answers: list[tuple[Hashable, list[Run]]]
    more: int


class TextView(MedoidView):
    @property
    def wording(self) -> tuple[str, ...]:
        return ("tasks/text/words.html",)

    @property
    def confidence_is_share(self) -> bool:
        found = self.result.inference
        return isinstance(found, TextEstimate) and found.is_share

    @property
    def answer_size(self) -> float:
        return 1 + float(ragged.lengths_of(self.result.crowd.label).mean()) / 10

    def label_counts(self) -> pd.Series:
        """How many labels have each number of words, the shortest first."""
        names = ["1 word", *(f"{a} to {b - 1}" for a, b in pairwise(_LENGTHS[1:])), "over 100"]
        lengths = ragged.lengths_of(words_of_each(self.result.labels))
        counts = np.bincount(np.digitize(lengths, _LENGTHS) - 1, minlength=len(names))
        return pd.Series(counts, names)[counts > 0]

    def close_ups(self) -> list[CloseUp]:
        """The least certain items whose answers differ, with the disputed words marked."""
        crowd, labels = self.result.crowd, self.result.labels.to_numpy(object)
        differs = np.bincount(crowd.item, crowd.label != labels[crowd.item]) > 0
        shown = []
        for item in self.least_certain(differs, _MOST_ITEMS):
            rows = crowd.answers.rows_of(np.array([item]))[1]
            label, answers = disputes(labels[item], crowd.label[rows].tolist())
            names = [""] * len(rows) if crowd.anonymous else crowd.workers[crowd.worker[rows]]
            said = list(zip(names, answers, strict=True))[:_MOST_ANSWERS]
            about = crowd.items[item], self.result.confidence.iloc[item]
            shown.append(CloseUp(*about, label, said, len(rows) - len(said)))
        return shown
