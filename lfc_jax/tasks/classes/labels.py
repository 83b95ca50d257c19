"""Labels of one class: as they are marked against the truth, and predicted."""

from collections.abc import Hashable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from lfc_jax.analysis.workers import winners
from lfc_jax.data.crowd import Crowd
from lfc_jax.data.estimate import Estimate
from lfc_jax.data.names import look_up
from lfc_jax.errors import InputError, first_few
from lfc_jax.io.content.features import Inputs
from lfc_jax.io.gold.audit import Checked, open_audit, read_checked
from lfc_jax.io.gold.classes import GoldSource, read_gold
from lfc_jax.io.reading import Reading
from lfc_jax.io.table import Table
from lfc_jax.models.head import Head, check_outputs
from lfc_jax.models.matrix_scaling import fit_factor
from lfc_jax.objectives.losses import Loss, cross_entropy
from lfc_jax.tasks.marking import ByClass, Marks
from lfc_jax.tasks.result import Tables

CERTAIN_LOGIT = 100.0


class ClassMarking(ByClass):
    def read(self, source: GoldSource, reading: Reading) -> Checked:
        new: list[Hashable] = []
        read = partial(self._read_codes, new=new)
        return read_checked(self.crowd, open_audit(source, reading), read)._replace(new_classes=new)

    def mark(self, items: pd.DataFrame, item: np.ndarray, truth: np.ndarray) -> Marks:
        return Marks(self._codes(items["label"].iloc[item]) == truth, {}, [])

    def labels(self, items: pd.DataFrame) -> np.ndarray:
        return self._codes(items["label"])

    def labelled(self, tables: Tables, rows: np.ndarray) -> np.ndarray:
        return self._one_hot(self._codes(tables.items["label"].iloc[rows]))

    def observed(self, truth: np.ndarray) -> np.ndarray:
        return self._one_hot(truth)

    def constant(self, truth: np.ndarray, weight: np.ndarray) -> tuple[Hashable, np.ndarray]:
        commonest = int((weight @ self.observed(truth)).argmax())
        return self.crowd.classes[commonest], truth == commonest

    def score(self, targets: np.ndarray, item: np.ndarray, truth: np.ndarray) -> float:
        return float((targets[item].argmax(-1) == truth).mean())

    def expected_score(
        self, targets: np.ndarray, item: np.ndarray, judged: np.ndarray, judge: Estimate
    ) -> float:
        return float(judged[item, targets[item].argmax(-1)].mean(dtype=float))

    def _one_hot(self, codes: np.ndarray) -> np.ndarray:
        return codes[:, None] == np.arange(len(self.crowd.classes))

    def _codes(self, labels: pd.Series) -> np.ndarray:
        codes, names = pd.factorize(labels)
        return look_up(self.crowd.classes, names)[codes]

    def _read_codes(self, table: Table, new: list[Hashable]) -> tuple[pd.Series, list[str]]:
        """``new`` gains the classes that the crowd lacks."""
        labels, notes = read_gold(replace(table, spelling=self.crowd.spelling))
        codes = self.crowd.find_classes(labels)
        if (strange := codes < 0).any():
            number, names = pd.factorize(labels[strange])
            codes[strange] = len(self.crowd.classes) + number
            new.extend(names)
            notes.append(
                f"Warning: {table.name} has labels that are no class in {self.crowd.name}, so they "
                f"count as mistakes: {first_few(names)}. Check their spelling "
                f"against {first_few(self.crowd.classes)}."
            )
        return pd.Series(codes, labels.index), notes


class ClassHead(Head):
    tolerance = 1.0

    @property
    def loss(self) -> Loss:
        return cross_entropy

    @property
    def measure(self) -> str:
        return "Accuracy"

    def sharpness(self, outputs: np.ndarray, targets: np.ndarray) -> float:
        """An estimate allows for mistakes that the content may not share, and its labels for none.

        On real gold the truth lay between those two, so the factor is fitted to their mean.
        """
        return fit_factor(outputs, (targets + winners(targets)) / 2)

    def decode(self, inputs: Inputs, outputs: np.ndarray) -> pd.DataFrame:
        p = self.probabilities(outputs, inputs.items, inputs.name)
        return self.table(inputs.items, p, p.argmax(1))

    def probabilities(self, outputs: np.ndarray, items: pd.Index, source: str) -> np.ndarray:
        """The softmax, in float64."""
        check_outputs(outputs, items, source)
        odds = np.exp(outputs - outputs.max(-1, keepdims=True), dtype=float)
        return odds / odds.sum(-1, keepdims=True)

    def table(
        self, items: pd.Index, p: np.ndarray, best: np.ndarray, **more: np.ndarray | list[str]
    ) -> pd.DataFrame:
        """``more`` is columns that go before the probabilities."""
        first = {"item": items, "label": self.classes[best], "confidence": p[range(len(p)), best]}
        each = {f"p_{name}": p[:, k] for k, name in enumerate(self.classes)}
        return pd.DataFrame(first | more | each)


def class_head(crowd: Crowd) -> ClassHead:
    if len(crowd.classes) == 1:
        raise InputError(
            f"{crowd.name}: every label is {crowd.classes[0]!r}; there is nothing to learn"
        )
    return ClassHead(crowd.classes)


def certain_of(crowd: Crowd, gold: pd.Series, rows: np.ndarray, logits: np.ndarray) -> np.ndarray:
    """The logits, with these rows certain of their gold classes."""
    label = crowd.find_classes(gold)
    if (label < 0).any():
        raise InputError(
            f"{crowd.name}: has no class {first_few(gold[label < 0].unique())}, which is the "
            f"gold label of {first_few(gold.index[label < 0])}; list every class with --classes"
        )
    logits = logits.astype(float)
    logits[rows] = CERTAIN_LOGIT * np.eye(logits.shape[1])[label]
    return logits
