"""Labels of several classes: as they are written, marked against the truth, and predicted."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import expit

from lfc_jax.data.estimate import Estimate
from lfc_jax.errors import InputError, first_few
from lfc_jax.io.content.features import Inputs
from lfc_jax.io.gold.audit import Checked, read_checked
from lfc_jax.io.gold.classes import GoldSource
from lfc_jax.io.gold.ticks import UNKNOWN, open_true_ticks, read_true_ticks
from lfc_jax.io.reading import Reading
from lfc_jax.models.head import check_outputs
from lfc_jax.models.matrix_scaling import fit_correction
from lfc_jax.tasks.classes.labels import ClassHead
from lfc_jax.tasks.marking import ByClass, Marks
from lfc_jax.tasks.result import Tables

if TYPE_CHECKING:
    from lfc_jax.training.monitors import Monitor

TIE = 1e-5
"""A probability this close to a half differs from it only by rounding."""


def joined(classes: pd.Index, ticked: np.ndarray) -> np.ndarray:
    """Each row's classes with ``|`` between them.

    >>> joined(pd.Index(["joy", "love"]), np.array([[True, True], [False, False]])).tolist()
    ['joy|love', '']
    """
    packed = np.ascontiguousarray(np.packbits(ticked, axis=1))
    _, first, code = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), True, True)
    names = np.array([str(name) for name in classes], object)
    return np.array(["|".join(names[row]) for row in ticked[first]], object)[code]


class MultilabelMarking(ByClass):
    exclusive = False
    right_means = "have every class right"
    fill_in = "true classes, as joy|love or as [] for none,"

    def read(self, source: GoldSource, reading: Reading) -> Checked:
        table = open_true_ticks(self.crowd, source, reading, "audit")
        read = partial(read_true_ticks, self.crowd, blank_is_none=False)
        checked = read_checked(self.crowd, table, read)
        if (unknown := (checked.truth == UNKNOWN).any(0)).any():
            raise InputError(
                f"{table.name}: an audit needs every class of each item that it checks, and some "
                f"of {first_few(self.crowd.classes[unknown])} are not given"
            )
        if checked.skipped:
            checked.notes.append("A blank label was not checked. For no class, write [].")
        return checked

    def mark(self, items: pd.DataFrame, item: np.ndarray, truth: np.ndarray) -> Marks:
        labels = items["label"].iloc[item].to_numpy(object)
        return Marks(labels == joined(self.crowd.classes, truth == 1), {}, [])

    def labels(self, items: pd.DataFrame) -> np.ndarray:
        return pd.factorize(items["label"], sort=True)[0]

    def labelled(self, tables: Tables, rows: np.ndarray) -> np.ndarray:
        return self.expected(tables)[rows] > 0.5 + TIE

    def observed(self, truth: np.ndarray) -> np.ndarray:
        return truth == 1

    def constant(self, truth: np.ndarray, weight: np.ndarray) -> tuple[Hashable, np.ndarray]:
        code, labels = pd.factorize(joined(self.crowd.classes, truth == 1))
        commonest = np.bincount(code, weight).argmax()
        return labels[commonest] or "[]", code == commonest

    def score(self, targets: np.ndarray, item: np.ndarray, truth: np.ndarray) -> float:
        return float((targets[item].argmax(-1) == truth).all(1).mean())

    def expected_score(
        self, targets: np.ndarray, item: np.ndarray, judged: np.ndarray, judge: Estimate
    ) -> float:
        chance = np.take_along_axis(judged[item], targets[item].argmax(-1)[..., None], -1)
        return float(chance.prod((1, 2), dtype=float).mean())


@dataclass(frozen=True)
class MultilabelHead(ClassHead):
    """One logit for each class."""

    @property
    def monitor(self) -> "Monitor":
        from lfc_jax.training import micro_f1

        return micro_f1

    @property
    def measure(self) -> str:
        return "Micro F1"

    def to_validate_on(self, targets: np.ndarray) -> np.ndarray:
        return targets[..., 1] > 0.5

    def correction(self, outputs: np.ndarray, label: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        each = [
            fit_correction(np.column_stack([0 * logit, logit]), truth.astype(int))
            for logit, truth in zip(outputs.T, label.T, strict=True)
        ]
        factor, bias = np.array([[m[1, 1] - m[1, 0], b[1] - b[0]] for m, b in each]).T
        return np.diag(factor), bias

    def sharpness(self, outputs: np.ndarray, targets: np.ndarray) -> float:
        logit, p = outputs.ravel(), targets.ravel()
        return super().sharpness(np.column_stack([0 * logit, logit]), np.column_stack([1 - p, p]))

    def decode(self, inputs: Inputs, outputs: np.ndarray) -> pd.DataFrame:
        check_outputs(outputs, inputs.items, inputs.name)
        p = expit(outputs.astype(float))
        label, confidence = joined(self.classes, p > 0.5), np.maximum(p, 1 - p).prod(1)
        each = {f"p_{name}": p[:, k] for k, name in enumerate(self.classes)}
        return pd.DataFrame({"item": inputs.items, "label": label, "confidence": confidence} | each)
