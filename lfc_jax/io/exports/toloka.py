"""Toloka's results: a row for each task in each assignment."""

import pandas as pd

from lfc_jax.data.codes import trimmed
from lfc_jax.errors import InputError
from lfc_jax.io.exports.export import Export, Question, drop_where, headers, joined, prefixed
from lfc_jax.io.table import Table

_PREFIX = "OUTPUT:"


def read(table: Table) -> Export | None:
    """An assignment is a page of tasks, so its id never names an item. Commas join an array."""
    names = headers(table)
    if "assignment:worker_id" not in names or not prefixed(table, _PREFIX):
        return None
    for status in ("rejected", "skipped", "expired"):
        drop_where(table, "assignment:status", (status,), status)
    worker = table.column(names["assignment:worker_id"])
    outputs, gold = prefixed(table, _PREFIX), prefixed(table, "golden:")
    questions = {name: Question(x, gold.get(name), commas=True) for name, x in outputs.items()}
    are_boxes = all(
        trimmed(x).str.lower().isin(["true", "false", ""]).all() for x in outputs.values()
    )
    hint = "; if each is the box of one class, give --class-cols 'OUTPUT:*'" if are_boxes else ""
    return Export("a Toloka export", _item(table), worker, questions, _PREFIX, hint=hint)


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
    return joined(inputs)
