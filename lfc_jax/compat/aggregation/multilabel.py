"""In place of ``crowdkit.aggregation.multilabel``: each label is decided on its own."""

from collections.abc import Hashable
from copy import copy
from dataclasses import dataclass, field
from typing import Self

import pandas as pd

from lfc_jax.compat.aggregation.classification import MajorityVote
from lfc_jax.compat.rows import Aggregator, with_columns
from lfc_jax.errors import InputError


@dataclass(eq=False)
class BinaryRelevance:
    """Run a copy of ``base_aggregator`` on each label, as the answers 0 and 1.

    A ``label`` is a list. After `fit` it has ``labels_``, a sorted list for each task, and
    ``aggregators_``, each label's fitted copy.

    >>> rows = {"task": [1] * 3, "worker": list("abc"), "label": [["x", "y"], ["y"], ["y", "z"]]}
    >>> BinaryRelevance().fit_predict(pd.DataFrame(rows)).to_dict()
    {1: ['y']}
    """

    base_aggregator: Aggregator = field(default_factory=MajorityVote)

    def fit(self, data: pd.DataFrame) -> Self:
        """Aggregate ``task``, ``worker`` and ``label``."""
        data = with_columns(data, "task", "worker", "label")
        for label in data["label"]:
            if not pd.api.types.is_list_like(label):
                raise InputError(f"each label must be a list of classes; got {label!r}")
        ticks = [set(label) for label in data["label"]]
        self.aggregators_ = {
            name: copy(self.base_aggregator).fit(data.assign(label=[int(name in x) for x in ticks]))
            for name in sorted(set().union(*ticks))
        }
        first = next(iter(self.aggregators_.values()), None)
        tasks = data["task"].unique() if first is None else first.labels_.index
        found: dict[Hashable, list[Hashable]] = {task: [] for task in tasks}
        for name, fitted in self.aggregators_.items():
            for task in fitted.labels_.index[fitted.labels_ == 1]:
                found[task].append(name)
        index = pd.Index(tasks, name="task", tupleize_cols=False)
        self.labels_ = pd.Series(list(found.values()), index, object, "agg_label")
        return self

    def fit_predict(self, data: pd.DataFrame) -> pd.Series:
        """`fit`, and give each task's labels."""
        return self.fit(data).labels_
