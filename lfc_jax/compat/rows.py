"""A frame as crowd-kit takes it: no case is folded, no label is split, and every row counts."""

import numpy as np
import pandas as pd

from lfc_jax.annotations import Annotations
from lfc_jax.errors import InputError, first_few

PANDAS_SORTS = pd.__version__.startswith("2.")
"""crowd-kit's order is that of ``value_counts``: sorted, or from pandas 3 by first appearance."""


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

    def results(self, probabilities: np.ndarray) -> tuple[pd.Series, pd.DataFrame]:
        best = self.labels[probabilities.argmax(1)] if probabilities.size else self.labels
        labels = pd.Series(best, self.tasks, name="agg_label")
        return labels, pd.DataFrame(probabilities, self.tasks, self.labels)


def with_columns(data: pd.DataFrame, *names: str) -> pd.DataFrame:
    """These columns, in the rows that have them all."""
    if missing := [name for name in names if name not in data.columns]:
        needed = f"{', '.join(names[:-1])} and {names[-1]}"
        raise InputError(f"the frame needs {needed}; no {first_few(missing)}")
    return data[list(names)].dropna()


def encode(column: pd.Series, sort: bool | None) -> tuple[np.ndarray, pd.Index]:
    codes, names = pd.factorize(column, sort=PANDAS_SORTS if sort is None else sort)
    return codes, pd.Index(names, name=column.name, tupleize_cols=False)
