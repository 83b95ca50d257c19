"""Toloka's results: a row for each task in each assignment."""

import pandas as pd

from lfc_jax.codes import trimmed
from lfc_jax.errors import InputError
from lfc_jax.io.exports.export import Export, drop_where, headers, prefixed
from lfc_jax.io.table import Table

_PREFIX = "output:"


def read(table: Table) -> Export | None:
    """An assignment is a page of tasks, so its id never names an item."""
    names = headers(table)
    if "assignment:worker_id" not in names or not prefixed(table, _PREFIX):
        return None
    for status in ("rejected", "skipped", "expired"):
        drop_where(table, "assignment:status", (status,), status)
    worker = table.column(names["assignment:worker_id"])
    questions, gold = prefixed(table, _PREFIX), prefixed(table, "golden:")
    return Export("a Toloka export", _item(table), worker, questions, gold, prefix=_PREFIX)


def _item(table: Table) -> pd.Series:
    """The task's id, or else its inputs."""
    if task := headers(table).get("assignment:task_id"):
        ids = table.column(task)
        if (trimmed(ids) != "").any() or not len(ids):
            return ids
    inputs = [column for _, column in sorted(prefixed(table, "input:").items())]
    inputs = [column for column in inputs if (trimmed(column) != "").any() or not len(column)]
    if not inputs:
        raise InputError(f"{table.name}: neither ASSIGNMENT:task_id nor an INPUT names the items")
    if len(inputs) == 1:
        return inputs[0]
    parts = zip(*(trimmed(column).tolist() for column in inputs), strict=True)
    return pd.Series([" | ".join(values) for values in parts])
