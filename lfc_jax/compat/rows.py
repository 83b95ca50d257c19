"""A frame as crowd-kit takes it: no case is folded, no label is split, and every row counts."""

from functools import cached_property
from typing import Protocol, Self

import numpy as np
import pandas as pd

from lfc_jax.annotations import Annotations
from lfc_jax.errors import InputError, check_choice, first_few

PANDAS_SORTS = pd.__version__.startswith("2.")
"""crowd-kit's order is that of ``value_counts``: sorted, or from pandas 3 by first appearance."""


class Aggregator(Protocol):
    """Any aggregator of single labels with crowd-kit's interface."""

    labels_: pd.Series

    def fit(self, data: pd.DataFrame) -> Self: ...

    def fit_predict(self, data: pd.DataFrame) -> pd.Series: ...


class Rows:
    """A frame as codes. The order of the labels breaks a tie.

    Tasks and labels are sorted, or in order of first appearance; with None, as pandas counts them.
    """

    def __init__(
        self, data: pd.DataFrame, *, sort_tasks: bool | None, sort_labels: bool | None
    ) -> None:
        data = with_columns(data, "task", "worker", "label")
        self.task, self.tasks = encode(data["task"], sort_tasks)
        self.worker, self.workers = encode(data["worker"], False)
        self.label, self.labels = encode(data["label"], sort_labels)

    def annotations(self) -> Annotations:
        sizes = len(self.tasks), len(self.workers), len(self.labels)
        return Annotations(self.task, self.worker, self.label, np.ones(len(self.task)), *sizes)  # type: ignore[arg-type]

    def shares(self, weight: np.ndarray | None = None) -> np.ndarray:
        shape = len(self.tasks), len(self.labels)
        cell = self.task * shape[1] + self.label
        votes = np.bincount(cell, weight, shape[0] * shape[1]).reshape(shape)
        if (void := votes.sum(1) == 0).any():
            raise InputError(f"no worker with a skill answered {first_few(self.tasks[void])}")
        return votes / votes.sum(1, keepdims=True)

    def agreement(self, shares: np.ndarray) -> np.ndarray:
        """The share of each worker's distinct answers that give their task's leading label."""
        right = shares.argmax(1)[self.task] == self.label if shares.size else np.zeros(0)
        return np.bincount(self.worker, right * self._first) / np.bincount(self.worker, self._first)

    def by_worker(self, skills: np.ndarray) -> pd.Series:
        """In the workers' sorted order."""
        order = np.argsort(encode(self.workers.to_series(), True)[0])
        return pd.Series(skills, self.workers, float, "skill").iloc[order]

    @cached_property
    def _first(self) -> np.ndarray:
        """Whether no earlier row is the same."""
        codes = pd.DataFrame(dict(enumerate([self.task, self.worker, self.label])))
        return ~codes.duplicated().to_numpy()

    def results(self, probabilities: np.ndarray) -> tuple[pd.Series, pd.DataFrame]:
        best = self.labels[probabilities.argmax(1)] if probabilities.size else self.labels
        labels = pd.Series(best, self.tasks, name="agg_label")
        return labels, pd.DataFrame(probabilities, self.tasks, self.labels)


def accuracy(data: pd.DataFrame, truth: pd.Series, by: str | list[str]) -> pd.Series:
    """The share of each group's distinct answers that match ``truth``, by any ``weight``.

    With no columns in ``by``, all the answers are one group.
    """
    answer, weighted = ["task", "worker", "label"], "weight" in data.columns
    data = with_columns(data, *answer, *["weight"] * weighted).reset_index(drop=True)
    if (truth := pd.Series(truth)).index.has_duplicates:
        twice = truth.index[truth.index.duplicated()].unique()
        raise InputError(f"there is more than one true label for {first_few(twice)}")
    data["true_label"] = truth.reindex(data["task"]).array
    data = data[data["true_label"].notna()]
    for name in (names := [by] if isinstance(by, str) else by):
        check_choice("by", name, (*answer, "true_label"))
    weight = data["weight"] if weighted else 1
    right = data["label"].astype(object) == data["true_label"].astype(object)
    data = data.assign(weight=weight, score=weight * right, everyone=0)
    data = data.sort_values("score", kind="stable").drop_duplicates(answer, keep="last")
    sums = data.groupby(names or "everyone", observed=True)[["score", "weight"]].sum()
    return sums["score"] / sums["weight"]


def with_columns(data: pd.DataFrame, *names: str) -> pd.DataFrame:
    """These columns, in the rows that have them all."""
    if missing := [name for name in names if name not in data.columns]:
        needed = f"{', '.join(names[:-1])} and {names[-1]}"
        raise InputError(f"the frame needs {needed}; no {first_few(missing)}")
    return data[list(names)].dropna()


def encode(column: pd.Series, sort: bool | None) -> tuple[np.ndarray, pd.Index]:
    codes, names = pd.factorize(column, sort=PANDAS_SORTS if sort is None else sort)
    return codes, pd.Index(names, name=column.name, tupleize_cols=False)
