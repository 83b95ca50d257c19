"""Score what a method gives against gold labels, item by item."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import softmax

from lfc_jax.annotations import Gold
from lfc_jax.api.arrays import as_labels
from lfc_jax.api.model import Model
from lfc_jax.api.result import AggregateResult
from lfc_jax.data.names import look_up
from lfc_jax.errors import InputError, check_choice, count, first_few, warn
from lfc_jax.io.gold.classes import read_gold, read_gold_table
from lfc_jax.io.labels.cells import read_classes, read_ratings
from lfc_jax.metrics import calibration_error
from lfc_jax.tasks import find_task
from lfc_jax.tasks.task import Scored
from lfc_jax.training import Run, Trainer, predict

ACCURACY, MSE = "accuracy", "mse"
OF_PROBABILITIES = "log_loss", "brier", "calibration_error"
LOWER_IS_BETTER = MSE, "mae", *OF_PROBABILITIES

_OWN_SCORES = "score it with evaluate="
# Probabilities this close are tied. Under the logarithm, none is less than the floor.
_TIE, _FLOOR = 1e-5, 1e-6


class Answered(NamedTuple):
    """What a method says of each gold item. Rows that it has not ``labelled`` hold no answer.

    Attributes:
        truth: Numbers, or places among the method's classes, where -1 is a class that it lacks.
        label: Likewise.
        probabilities: ``[items, classes]``, if the method gives them.
    """

    labelled: np.ndarray
    truth: np.ndarray
    label: np.ndarray
    probabilities: np.ndarray | None = None

    @property
    def is_numeric(self) -> bool:
        return self.truth.dtype.kind == "f"

    def measures(self, names: Sequence[str] | None, scored: np.ndarray) -> dict[str, np.ndarray]:
        """A number for each item, or NaN if it is not ``scored``; or one for all of them.

        An item with no label is wrong, or for numbers gets the mean of the gold.
        """
        if self.is_numeric:
            error = np.where(self.labelled, self.label, self.truth[scored].mean()) - self.truth
            found = {MSE: error**2, "mae": np.abs(error)}
        else:
            found = {ACCURACY: self._credit()}
        if names is None:
            names = list(found)
        elif not self.is_numeric:
            found |= self._of_probabilities(found[ACCURACY], scored)
        for name in names:
            check_choice("measure", name, found)
        return {x: np.where(scored, found[x], np.nan) if found[x].ndim else found[x] for x in names}

    def score(self, scored: np.ndarray) -> float:
        """Higher is better: the accuracy, or minus the mean squared error."""
        found = self.measures(None, scored)
        return float(np.nanmean(-found[MSE] if self.is_numeric else found[ACCURACY]))

    def _credit(self) -> np.ndarray:
        """Classes that tie with the label share its credit, so their names decide nothing."""
        right, p = (self.label == self.truth) & self.labelled, self.probabilities
        if p is None:
            return right.astype(float)
        rows = np.arange(len(p))
        tied = np.abs(p - p[rows, self.label, None]) <= _TIE
        tied &= (p[rows, self.label] >= p.max(1) - _TIE)[:, None]
        shared = tied[rows, self.truth] * (self.truth >= 0) / np.maximum(tied.sum(1), 1)
        return np.where(tied.any(1), shared * self.labelled, right)

    def _of_probabilities(self, credit: np.ndarray, scored: np.ndarray) -> dict[str, np.ndarray]:
        """An item with no label has all the classes as equally likely."""
        if self.probabilities is None:
            return dict.fromkeys(OF_PROBABILITIES, np.array(np.nan))
        p = np.where(self.labelled[:, None], self.probabilities, 1 / self.probabilities.shape[1])
        true = p[np.arange(len(p)), self.truth] * (self.truth >= 0)
        confidence = p[np.arange(len(p)), self.label]
        figures = (
            -np.log(np.maximum(true, _FLOOR)),
            (p**2).sum(1) - 2 * true + 1,
            np.array(calibration_error(confidence[scored], credit[scored]), float),
        )
        return dict(zip(OF_PROBABILITIES, figures, strict=True))


@dataclass(eq=False)
class Scorer:
    """The ``test`` or the ``valid`` of a comparison: gold labels, or ``(inputs, labels)``."""

    what: str
    given: object
    task: str

    def __post_init__(self) -> None:
        self.inputs, self.labels = None, self.given
        if isinstance(self.given, Gold):
            self.labels = as_labels(self.given)
        elif isinstance(self.given, tuple) and len(self.given) == 2:
            self.inputs, self.labels = self.given
        self.gold = cache(self._read)

    @property
    def has_inputs(self) -> bool:
        return self.inputs is not None

    def answered(self, name: str, method: object, result: object) -> Answered:
        """What a method's result says of the gold items."""
        if isinstance(result, Run | Model) != self.has_inputs:
            form = "gold labels by item" if self.has_inputs else "(inputs, labels)"
            raise InputError(f"{name} gives {type(result).__name__}, so {self.what} must be {form}")
        if isinstance(result, Run) and isinstance(method, Trainer):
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
            table = result.predict(self.inputs).set_index("item")  # type: ignore[arg-type]
            labels, p = table["label"], table[[f"p_{x}" for x in result.classes]]
            p = p.set_axis(result.classes, axis=1)
        elif isinstance(result, AggregateResult):
            labels, p = result.labels, result.probabilities
        else:
            labels, p = result, None
        return self._of_labels(name, labels, p, task.label_type is float)

    def _of_network(self, name: str, trainer: Trainer, run: Run) -> Answered:
        outputs = np.asarray(predict(trainer.module, run.variables, self.inputs), float)
        truth = np.asarray(self.labels)
        if outputs.ndim != 2 or truth.shape != outputs.shape[:1]:
            raise InputError(
                f"{name} gives outputs of shape {outputs.shape}, and the {self.what} labels have "
                f"{truth.shape}; give a label for each input, or {_OWN_SCORES}"
            )
        labelled = np.ones(len(truth), bool)
        if (k := outputs.shape[1]) == 1:
            return Answered(labelled, truth.astype(float), outputs[:, 0])
        if truth.dtype.kind not in "iub" or truth.min() < 0 or truth.max() >= k:
            raise InputError(f"the {self.what} labels must be {name}'s classes, from 0 to {k - 1}")
        return Answered(labelled, truth.astype(int), outputs.argmax(1), softmax(outputs, 1))

    def _of_labels(
        self, name: str, labels: pd.Series, probabilities: pd.DataFrame | None, numeric: bool
    ) -> Answered:
        gold = self.gold(numeric)
        if self.has_inputs and isinstance(self.labels, np.ndarray | list):
            if len(labels) != len(gold):
                raise InputError(f"{self.what} has {len(labels)} inputs and {len(gold)} labels")
            labels = labels.reset_index(drop=True)
        if labels.index.has_duplicates or labels.index.nlevels > 1:
            raise InputError(f"{name} gives an item several labels; {_OWN_SCORES}")
        row = look_up(labels.index, gold.index)
        labelled = (row >= 0) & np.append(labels.notna(), False)[row]
        if not labelled.any():
            raise InputError(f"{name} labels none of {self.what}'s items: {first_few(gold.index)}")
        if numeric:
            given = labels.to_numpy(float, na_value=np.nan)[row]
            return Answered(labelled, gold.to_numpy(float), given)
        if probabilities is None:
            (code, classes), p = pd.factorize(labels), None
        else:
            classes, p = probabilities.columns, probabilities.to_numpy(float)[row]
            code = classes.get_indexer(pd.Index(labels))
        if ((true := look_up(pd.Index(classes), gold, keep_case=False)) < 0).all():
            raise InputError(
                f"none of {name}'s labels ({first_few(classes, 3)}) is a class in {self.what} "
                f"({first_few(gold.unique(), 3)})"
            )
        return Answered(labelled, true, code[row], p)

    def scored(self, runs: Sequence[tuple[str, Answered]]) -> np.ndarray:
        """The gold items that any run labels. Every run is scored on all of those."""
        scored = np.logical_or.reduce([one.labelled for _, one in runs])
        if not scored.all():
            items = self.gold(runs[0][1].is_numeric).index[~scored]
            warn(
                f"no method has a label for {count(len(items), f'{self.what} item')}, which the "
                f"scores leave out: {first_few(items)}"
            )
        # A method is named once, with the run that labels the fewest.
        for name, one in dict(sorted(runs, key=lambda run: -run[1].labelled.sum())).items():
            if (lacking := scored & ~one.labelled).any():
                items = self.gold(one.is_numeric).index[lacking]
                warn(
                    f"{name} has no label for {count(len(items), f'{self.what} item')}, which "
                    f"count against it: {first_few(items)}"
                )
        return scored

    def _read(self, numeric: bool) -> pd.Series:
        by_place = getattr(self.labels, "ndim", None) == 1 or (
            self.has_inputs and isinstance(self.labels, list)
        )
        source = self.labels
        if by_place and not isinstance(source, pd.Series):
            source = pd.Series(source if isinstance(source, list) else np.asarray(source))
        table = read_gold_table(source, what=self.what)  # type: ignore[arg-type]
        gold, notes = read_gold(table, read_ratings if numeric else read_classes)
        for note in notes:
            warn(note)
        return gold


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
