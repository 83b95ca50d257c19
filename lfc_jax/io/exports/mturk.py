"""Mechanical Turk's batch results: a row for each assignment."""

import json
from typing import Any

import pandas as pd

from lfc_jax.codes import trimmed
from lfc_jax.errors import InputError, first_few
from lfc_jax.io.exports.export import Export, drop_where, headers, prefixed
from lfc_jax.io.labels.sets import from_ticks
from lfc_jax.io.table import Table

_PREFIX = "answer."


def read(table: Table) -> Export | None:
    """Only rejected assignments are left out: a whole batch may still await review."""
    names = headers(table)
    if "workerid" not in names:
        return None
    drop_where(table, "assignmentstatus", ("rejected",), "rejected")
    if not ("hitid" in names and prefixed(table, _PREFIX)):
        return None  # Somebody has renamed its columns, and it is now a long table.
    fields: dict[str, pd.Series] = {}
    for name, column in prefixed(table, _PREFIX).items():
        if name.lower() == "taskanswers":
            fields |= _unpack(table, column)
        else:
            # The site writes {} for a field that was left empty.
            fields[name] = column.mask(trimmed(column) == "{}")
    ids = table.column(names["hitid"]), table.column(names["workerid"])
    return Export("a Mechanical Turk batch", *ids, _questions(fields), prefix=_PREFIX)


def _unpack(table: Table, column: pd.Series) -> dict[str, pd.Series]:
    """The JSON of ``Answer.taskAnswers`` as the columns that other batches have in its place."""
    rows = []
    for position, cell in enumerate(column.where(column.notna(), "")):
        try:
            forms = json.loads(cell or "[]") if isinstance(cell, str) else cell
            row: dict[str, Any] = {}
            for form in [forms] if isinstance(forms, dict) else forms:
                for name, answer in form.items():
                    parts = answer if isinstance(answer, dict) else {None: answer}
                    row |= {name if k is None else f"{name}.{k}": x for k, x in parts.items()}
        except (ValueError, AttributeError, TypeError, RecursionError) as error:
            raise InputError(
                f"{table.place(position)}: {column.name} holds {first_few([cell])}, "
                "and not a JSON list of answers"
            ) from error
        rows.append(row)
    return {str(name): x for name, x in pd.DataFrame(rows, column.index, dtype=object).items()}


def _questions(fields: dict[str, pd.Series]) -> dict[str, pd.Series]:
    """Columns ``q.oak`` and ``q.elm`` of true and false are one question, ``q``."""
    questions, options = {}, {}  # type: ignore[var-annotated]
    for name, column in fields.items():
        question, _, option = name.partition(".")
        words = trimmed(column).str.lower()
        if option and option.lower() not in ("label", "labels"):
            if words.isin(["true", "false", ""]).all():
                options.setdefault(question, {})[option] = (words == "true").to_numpy()
            else:
                questions[name] = column
        else:
            questions[name if question in questions else question] = column
    for question, ticks in options.items():
        column = fields[f"{question}.{next(iter(ticks))}"]
        # A lone box asks yes or no.
        questions[question] = from_ticks(ticks, column.index) if len(ticks) > 1 else column
    return questions
