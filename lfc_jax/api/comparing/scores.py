"""Score what a method gives against gold labels, item by item."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from lfc_jax.api.model import Model
from lfc_jax.api.result import AggregateResult
from lfc_jax.data.names import look_up
from lfc_jax.errors import InputError, count, first_few, warn
from lfc_jax.io.gold.classes import read_gold, read_gold_table
from lfc_jax.io.labels.cells import read_classes, read_ratings
from lfc_jax.tasks import find_task
from lfc_jax.tasks.task import Scored
from lfc_jax.training import Run, Trainer, predict

Scores = dict[str, np.ndarray]
"""For each measure, a number for each gold item; NaN where the method gave no label."""

_OWN_SCORES = "score it with evaluate="


@dataclass(eq=False)
class Scorer:
    """The ``test`` or the ``valid`` of a comparison: gold labels, or ``(inputs, labels)``."""

    what: str
    given: Any
    task: str

    def __post_init__(self) -> None:
        self.inputs: Any = self.given[0] if self.has_inputs else None
        self.labels: Any = self.given[1] if self.has_inputs else self.given
        self.gold, self._warn = cache(self._read), cache(warn)

    @property
    def has_inputs(self) -> bool:
        return isinstance(self.given, tuple) and len(self.given) == 2

    def scores(self, name: str, method: Any, result: Any) -> Scores:
        """``accuracy`` for classes, and for numbers ``mse`` and ``mae``."""
        if isinstance(result, Run | Model) != self.has_inputs:
            form = "gold labels by item" if self.has_inputs else "(inputs, labels)"
            raise InputError(f"{name} gives {type(result).__name__}, so {self.what} must be {form}")
        if isinstance(result, Run):
            return self._of_network(name, method, result)
        if not isinstance(result, Model | AggregateResult | pd.Series):
            raise InputError(
                f"{name} gives {type(result).__name__}, and not labels by item as a Series, an "
                f"AggregateResult or a Model; {_OWN_SCORES}"
            )
        task = find_task(self.task if isinstance(result, pd.Series) else result.task)
        if not isinstance(task, Scored):
            raise InputError(f"{name}: --task {task.name} has no default measure; {_OWN_SCORES}")
        if isinstance(result, Model):
            labels = result.predict(self.inputs).set_index("item")["label"]
        else:
            labels = result if isinstance(result, pd.Series) else result.labels
        return self._of_labels(name, labels, task.label_type is float)

    def _of_network(self, name: str, trainer: Trainer, run: Run) -> Scores:
        outputs, truth = (
            predict(trainer.module, run.variables, self.inputs),
            np.asarray(self.labels),
        )
        if outputs.ndim != 2 or truth.shape != outputs.shape[:1]:
            raise InputError(
                f"{name} gives outputs of shape {outputs.shape}, and the {self.what} labels have "
                f"{truth.shape}; give a label for each input, or {_OWN_SCORES}"
            )
        if (k := outputs.shape[1]) == 1:
            return _errors(outputs[:, 0] - truth)
        if truth.dtype.kind not in "iub" or truth.min() < 0 or truth.max() >= k:
            raise InputError(f"the {self.what} labels must be {name}'s classes, from 0 to {k - 1}")
        return {"accuracy": (outputs.argmax(1) == truth).astype(float)}

    def _of_labels(self, name: str, labels: pd.Series, numeric: bool) -> Scores:
        gold = self.gold(numeric)
        if self.has_inputs and isinstance(self.labels, np.ndarray | list):
            if len(labels) != len(gold):
                raise InputError(f"{self.what} has {len(labels)} inputs and {len(gold)} labels")
            labels = labels.reset_index(drop=True)
        if labels.index.has_duplicates or labels.index.nlevels > 1:
            raise InputError(f"{name} gives an item several labels; {_OWN_SCORES}")
        labels = labels.dropna()
        row = look_up(labels.index, gold.index)
        if (absent := row < 0).all():
            raise InputError(f"{name} labels none of {self.what}'s items: {first_few(gold.index)}")
        if absent.any():
            self._warn(
                f"{name} has no label for {count(int(absent.sum()), f'{self.what} item')}, which "
                f"its score leaves out: {first_few(gold.index[absent])}"
            )
        if numeric:
            found = _errors(labels.to_numpy(float)[row] - gold.to_numpy(float))
        else:
            code, classes = pd.factorize(labels)
            if ((true := look_up(pd.Index(classes), gold, keep_case=False)) < 0).all():
                raise InputError(
                    f"none of {name}'s labels ({first_few(classes, 3)}) is a class in {self.what} "
                    f"({first_few(gold.unique(), 3)})"
                )
            found = {"accuracy": code[row] == true}
        return {measure: np.where(absent, np.nan, x) for measure, x in found.items()}

    def _read(self, numeric: bool) -> pd.Series:
        by_place = isinstance(self.labels, np.ndarray) or (
            self.has_inputs and isinstance(self.labels, list)
        )
        table = read_gold_table(pd.Series(self.labels) if by_place else self.labels, what=self.what)
        gold, notes = read_gold(table, read_ratings if numeric else read_classes)
        for note in notes:
            warn(note)
        return gold


def validation_score(scores: Scores) -> float:
    """Higher is better: the accuracy, or minus the mean squared error."""
    return float(np.nanmean(scores["accuracy"] if "accuracy" in scores else -scores["mse"]))


def check_apart(valid: Scorer, test: Scorer) -> None:
    """Refuse to choose settings on the items that they are then tested on."""
    if valid.has_inputs or test.has_inputs:
        if valid.inputs is test.inputs:
            raise InputError(
                "valid and test are the same inputs; the choice would flatter the test"
            )
        return
    items = [
        one.gold(getattr(find_task(one.task), "label_type", None) is float).index
        for one in (test, valid)
    ]
    if (shared := look_up(items[0], items[1]) >= 0).any():
        raise InputError(
            f"valid and test share {count(int(shared.sum()), 'item')}, so the choice would flatter "
            f"the test: {first_few(items[1][shared])}"
        )


def _errors(error: np.ndarray) -> Scores:
    return {"mse": error.astype(float) ** 2, "mae": np.abs(error.astype(float))}
