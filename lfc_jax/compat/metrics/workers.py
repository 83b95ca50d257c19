"""In place of ``crowdkit.metrics.workers``."""

import pandas as pd

from lfc_jax.compat.aggregation import MajorityVote
from lfc_jax.compat.rows import Aggregator, accuracy
from lfc_jax.errors import InputError

__all__ = ["accuracy_on_aggregates"]


def accuracy_on_aggregates(
    answers: pd.DataFrame,
    aggregator: Aggregator | None = None,
    aggregates: pd.Series | None = None,
    by: str | list[str] | None = None,
) -> float | pd.Series:
    """The share of the answers that match the aggregated labels. A repeated row counts once.

    Args:
        answers: ``task``, ``worker``, ``label`` and, if the answers count unequally, ``weight``.
        aggregator: It finds the labels; by default `MajorityVote`.
        aggregates: The labels by task, if they are already known. Other tasks are left out.
        by: Give a share for each ``"worker"``, ``"task"``, ``"label"`` or ``"true_label"``.

    >>> frame = pd.DataFrame({"task": 1, "worker": list("abcd"), "label": list("xyyy")})
    >>> accuracy_on_aggregates(frame)
    0.75
    """
    if aggregates is None:
        aggregates = (aggregator or MajorityVote()).fit_predict(answers)
    if by is not None:
        return accuracy(answers, aggregates, by)
    overall = accuracy(answers, aggregates, [])
    if overall.empty:
        raise InputError("no task with an aggregated label has an answer")
    return float(overall.iloc[0])
