"""The exports of labelling tools. Each tool's module finds the ids and the questions."""

from dataclasses import replace
from typing import Any

from lfc_jax.errors import InputError, first_few
from lfc_jax.io.columns import Roles, candidates, find_column
from lfc_jax.io.content_names import content_columns
from lfc_jax.io.exports import (
    argilla,
    label_studio,
    marketplaces,
    prodigy,
    qualtrics,
    zooniverse,
)
from lfc_jax.io.exports.assignment import assign_answers, assign_ids
from lfc_jax.io.exports.choice import choose, questions_as_items, questions_called
from lfc_jax.io.exports.export import Export, Question, headers, prefixed
from lfc_jax.io.labels.sets import from_ticks, read_ticks
from lfc_jax.io.reading import Reading, listed
from lfc_jax.io.table import Table

_TOOLS = (
    qualtrics.read,
    marketplaces.read_mturk,
    marketplaces.read_toloka,
    marketplaces.read_figure_eight,
    zooniverse.read,
    prodigy.read,
    label_studio.read,
    argilla.read,
)


def find_export(table: Table) -> Export | None:
    """Read the table as the tool that wrote it meant, if one did."""
    export = next(filter(None, (read(table) for read in _TOOLS)), None)
    if not len(table.frame):
        raise InputError(" ".join([f"{table.name}: no answer is left.", *table.notes()]))
    return export and _without_content(table, export)


def _without_content(table: Table, export: Export) -> Export:
    """Some tools do not mark which columns are inputs, and the content's are."""
    found = content_columns(table, table.frame, {})
    inputs = {name for names in found.values() for name in names}
    others = {name: x for name, x in export.questions.items() if name not in inputs}
    if not any(question.listed for question in others.values()):
        return export
    questions = {name: replace(x, listed=False) for name, x in export.questions.items()}
    return replace(export, questions=questions | others)


def read_export(
    table: Table,
    roles: Roles,
    question: str | None = None,
    class_cols: tuple[Any, ...] = (),
    numeric: bool = False,
    spans: bool = False,
    reading: Reading | None = None,
) -> bool:
    """Assign the roles, if a tool wrote this table. A column that the user names comes first.

    ``numeric`` says that labels measure, and ``spans`` that they mark text. The ``reading``
    options may make questions the items, and settle doubts.
    """
    if (export := find_export(table)) is None:
        if reading is not None and not any(roles.values()) and not reading.get("anonymous"):
            _refuse_aggregates(table)
        return False
    given = roles["label"]
    if item_cols := listed((reading or {}).get("item_cols")):
        chosen = questions_as_items(table, export, item_cols)
        name, read = "answers", "the chosen questions as the items"
        export, table.blank_is_answer = replace(export, item=None), False
    elif class_cols:
        ticks = read_ticks(table, list(table.frame), class_cols)
        ticks = {export.bare(str(name)): column for name, column in ticks.items()}
        name, read = "label", f"the ticks in {first_few(ticks)}"
        chosen = Question(from_ticks(ticks, table.frame.index), holds="")
    elif (
        given is not None
        and not questions_called(export, given)
        and candidates(table.frame, "label", given)
    ):
        name = str(column := find_column(table.name, table.frame, "label", given))
        chosen, read = Question(table.column(column), holds=""), f"column {name!r}"
    else:
        name = choose(table, export, given if question is None else question, spans)
        chosen, read = export.questions[name], f"question {name!r}"
    for doubt in filter(None, (export.doubt, chosen.doubt) if reading is not None else ()):
        if all((reading or {}).get(x) in (None, False, "last") for x in doubt.settled_by):
            raise InputError(f"{table.name}: {doubt.message}")
    assign_ids(table, export, roles, chosen)
    assign_answers(table, name, chosen, numeric, spans)
    table.layout = export.title
    table.remarks.insert(0, f"Read {read} of {export.title}.")
    return True


def _refuse_aggregates(table: Table) -> None:
    """Both tools also offer a file of their own results, which is easily taken for the votes."""
    names = headers(table)
    if "_trusted_judgments" in names and not candidates(table.frame, "worker"):
        found = "Figure Eight's aggregated report", "its full report"
    elif prefixed(table, "confidence:") and prefixed(table, "output:"):
        found = "Toloka's aggregated result", "the pool's results"
    else:
        return
    raise InputError(f"{table.name}: this is {found[0]}, with no worker's votes; give {found[1]}")
