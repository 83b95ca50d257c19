"""crowd-kit's `DawidSkene`, with its results.

It has crowd-kit's floor on probabilities and its stopping rule, which need float64 and decide some
labels, so it runs on SciPy's sparse matrices and not on `lfc_jax.em`.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from lfc_jax.compat.rows import Rows
from lfc_jax.errors import InputError, check_choice

_FLOOR = 1e-10


@dataclass(eq=False)
class DawidSkene:
    """Dawid and Skene (1979), started from the vote shares.

    Args:
        n_iter: The most iterations.
        tol: Stop once an iteration adds less than this to ``loss_history_``.
        initial_error_strategy: Whether ``initial_error`` replaces the first error matrices
            (``"assign"``), or holds counts to add to them (``"addition"``).

    After `fit` it has ``labels_``, ``probas_``, ``priors_``, ``loss_history_`` and ``errors_``,
    whose rows are (worker, given label) and whose columns are the true class.
    """

    n_iter: int = 100
    tol: float = 1e-5
    initial_error_strategy: str | None = None

    def fit(
        self,
        data: pd.DataFrame,
        true_labels: pd.Series | None = None,
        initial_error: pd.DataFrame | None = None,
    ) -> Self:
        """Run EM on ``task``, ``worker`` and ``label``, holding ``true_labels`` (by task) fixed."""
        rows = Rows(data, sort_tasks=False, sort_labels=None)
        known, truth = _gold(rows, true_labels)
        n, k = len(rows.task), len(rows.labels)
        # A response is one worker giving one label; only those that occur have parameters.
        response, responses = pd.factorize(rows.worker * k + rows.label)
        worker, given = np.divmod(responses, max(k, 1))
        index = pd.MultiIndex.from_arrays([rows.workers[worker], rows.labels[given]])
        seen = csr_array((np.ones(n), (rows.task, response)), (len(rows.tasks), len(index)))
        answers = np.bincount(rows.task)

        probabilities = rows.shares()
        probabilities[known] = truth
        counts = pd.DataFrame(seen.T @ probabilities, index, rows.labels.rename(None))
        errors = self._first_errors(counts, initial_error)
        priors = probabilities.sum(0) / max(len(answers), 1)
        self.loss_history_: list[float] = []
        for _ in range(self.n_iter if n else 0):
            joint = seen @ np.log(errors) + np.log(priors.clip(_FLOOR))
            probabilities = np.exp(joint - joint.max(1, keepdims=True))
            probabilities /= np.einsum("nk->n", probabilities)[:, None]
            probabilities[known] = truth
            priors = probabilities.mean(0)
            expected = seen.T @ probabilities
            errors = _by_worker(expected, worker)
            # As in crowd-kit, the prior counts once for each answer, so this bound can fall.
            bound = (expected * np.log(errors)).sum()
            bound += answers @ probabilities @ np.log(priors.clip(_FLOOR))
            bound -= (probabilities * np.log(probabilities.clip(_FLOOR))).sum()
            self.loss_history_.append(float(bound / n))
            if (np.diff(self.loss_history_[-2:]) < self.tol).any():
                break
        self.labels_, self.probas_ = rows.results(probabilities)
        self.priors_ = pd.Series(priors, rows.labels, name="prior")
        self.errors_ = pd.DataFrame(errors, counts.index, counts.columns)
        return self

    def fit_predict(
        self,
        data: pd.DataFrame,
        true_labels: pd.Series | None = None,
        initial_error: pd.DataFrame | None = None,
    ) -> pd.Series:
        """`fit`, and give each task's most probable label."""
        return self.fit(data, true_labels, initial_error).labels_

    def fit_predict_proba(
        self,
        data: pd.DataFrame,
        true_labels: pd.Series | None = None,
        initial_error: pd.DataFrame | None = None,
    ) -> pd.DataFrame:
        """`fit`, and give each label's probability for each task."""
        return self.fit(data, true_labels, initial_error).probas_

    def _first_errors(self, counts: pd.DataFrame, initial: pd.DataFrame | None) -> np.ndarray:
        strategy, start = self.initial_error_strategy, counts
        if strategy is not None and initial is not None:
            check_choice("initial_error_strategy", strategy, ("assign", "addition"))
            if initial.index.names != counts.index.names:
                raise InputError("initial_error must be indexed by worker and label")
            if strategy == "addition":
                initial = counts.add(initial, fill_value=0)
            elif not counts.index.isin(initial.index).all():
                raise InputError("initial_error needs a row for each label that each worker gave")
            start = initial.reindex(columns=counts.columns).fillna(0)
        worker = pd.factorize(start.index.get_level_values("worker"))[0]
        errors = _by_worker(start.to_numpy(float), worker)
        return errors if start is counts else errors[start.index.get_indexer(counts.index)]


def _by_worker(counts: np.ndarray, worker: np.ndarray) -> np.ndarray:
    """Scale ``[responses, true]`` so that each worker's responses to a class sum to 1."""
    counts = counts.clip(_FLOOR)
    totals = np.zeros((worker.max(initial=0) + 1, counts.shape[1]))
    np.add.at(totals, worker, counts)
    return counts / totals[worker]


def _gold(rows: Rows, true_labels: pd.Series | None) -> tuple[np.ndarray, Any]:
    """The tasks whose label is known, and their probabilities. A new label joins ``rows``."""
    if true_labels is None:
        return np.zeros(0, int), 0
    gold = true_labels[true_labels.index.isin(rows.tasks)].dropna()
    if len(new := pd.Index(gold[~gold.isin(rows.labels)].unique(), name="label")):
        rows.labels = rows.labels.append(new)
    truth = rows.labels.get_indexer(pd.Index(gold))[:, None] == np.arange(len(rows.labels))
    return rows.tasks.get_indexer(gold.index), truth
