"""How an audit marks merged texts, and how the report reads them."""

from dataclasses import replace

import numpy as np
import pandas as pd
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cpdist

from lfc_jax._numerics import ragged
from lfc_jax.analysis.audit import mean_loss_interval
from lfc_jax.errors import count
from lfc_jax.io.gold.audit import Checked, open_audit, read_checked
from lfc_jax.io.gold.classes import GoldSource
from lfc_jax.io.reading import Reading
from lfc_jax.io.transcripts import read_gold_texts, words_of_each
from lfc_jax.tasks.by_distance import MedoidView
from lfc_jax.tasks.marking import Marking, Marks
from lfc_jax.tasks.text.estimate import TextEstimate


class TextMarking(Marking):
    right_means = "have every word right"
    fill_in = "true texts"

    def read(self, source: GoldSource, reading: Reading) -> Checked:
        table = replace(open_audit(source, reading), spelling=self.crowd.spelling)
        return read_checked(self.crowd, table, read_gold_texts)

    def mark(self, items: pd.DataFrame, item: np.ndarray, truth: np.ndarray) -> Marks:
        ours, true = words_of_each(items["label"].iloc[item]), words_of_each(truth)
        errors = cpdist(ours.tolist(), true.tolist(), scorer=Levenshtein.distance).astype(int)
        lengths = ragged.lengths_of(true)
        rate, least, most = mean_loss_interval(errors, lengths)
        interval = f" (about {least:.1%} to {most:.1%})" if np.isfinite(most) else ""
        line = f"On their {count(int(lengths.sum()), 'word')}, the word error rate is {rate:.1%}"
        return Marks(errors == 0, {}, [f"{line}{interval}."] if rate else [])

    def labels(self, items: pd.DataFrame) -> np.ndarray:
        """The length of each text."""
        return items["label"].str.len().to_numpy(float)


class TextView(MedoidView):
    @property
    def wording(self) -> tuple[str, ...]:
        return ("tasks/by_distance.html",)

    @property
    def confidence_is_share(self) -> bool:
        found = self.result.inference
        return isinstance(found, TextEstimate) and found.is_share
