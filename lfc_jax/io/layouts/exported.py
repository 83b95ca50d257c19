"""The layout of a labelling tool's export: which of its questions is read, and under which ids."""

from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from lfc_jax.data.kind import LabelKind
from lfc_jax.errors import InputError, first_few
from lfc_jax.io.exports.export import Export, Question, joined_names, what_it_holds, with_quotes
from lfc_jax.io.labels.kinds import CLASSES, TAGS
from lfc_jax.io.labels.sets import from_ticks, object_column, read_ticks
from lfc_jax.io.labels.spans import SPANS
from lfc_jax.io.layouts import Layout
from lfc_jax.io.layouts.long import Ticks
from lfc_jax.io.reading import AmbiguityError, flag
from lfc_jax.io.table import Table, cached


@dataclass(frozen=True)
class OtherColumn:
    """A column of an export that is read as the label, though it is none of the questions."""

    name: Hashable


@dataclass(frozen=True)
class QuestionsAsItems:
    """Several questions of an export, each of which is an item that the rows answer."""

    names: tuple[str, ...]


ExportLabel = str | OtherColumn | Ticks | QuestionsAsItems


@dataclass(frozen=True)
class Exported(Layout):
    """One of the steps is a `Parse`. ``label`` is a question's name, or says what else to read.

    With no ``item`` or ``worker``, the tool's own ids are used.
    """

    label: ExportLabel
    item: Hashable = None
    worker: Hashable = None
    anonymous: bool = False

    def apply(self, table: Table) -> None:
        """As a step, it gives a table of pairs its labels, which are words, and its workers."""
        self.assign(table, CLASSES)

    def assign(self, table: Table, kind: LabelKind) -> None:
        if (export := table.export) is None:
            raise ValueError("the layout of an export needs a Parse among its steps")
        name, what, question = chosen_question(table, self.label)
        if isinstance(self.label, QuestionsAsItems):
            export, table.blank_is_answer = replace(export, item=None), False
        self._assign_ids(table, export, question)
        _assign_answers(table, name, question, kind)
        table.layout = export.title
        table.remarks.insert(0, f"Read {what} of {export.title}.")

    def _assign_ids(self, table: Table, export: Export, question: Question) -> None:
        """The table gets a row for each of the question's answers."""
        item = export.item if self.item is None else table.column(self.item)
        worker = export.worker if self.worker is None else table.column(self.worker)
        if worker is None and table.origins and table.origins.workers:
            worker = pd.Series("", table.frame.index)
        own = {"item": item, "worker": None if self.anonymous else worker}
        ids = {role: column for role, column in own.items() if column is not None}
        if (rows := question.rows) is not None:
            table.left_out["no answer to this question"] += len(table.frame) - len(np.unique(rows))
            table.frame = table.frame.iloc[rows]
            ids = {role: column.iloc[rows] for role, column in ids.items()}
        if (part := question.part) is not None:
            if "item" not in ids:
                ids["item"] = part
                table.described["item"] = f"each of {first_few(part.unique())}"
            elif export.item is not None or part.nunique() > 1:
                ids["item"] = joined_names([ids["item"], part])
        table.columns |= {role: column.set_axis(table.frame.index) for role, column in ids.items()}


@cached
def chosen_question(table: Table, label: ExportLabel) -> tuple[str, str, Question]:
    """The label of a parsed export: its name, how the summary describes it, and its answers."""
    export = table.export
    assert export is not None
    if isinstance(label, OtherColumn):
        name = str(label.name)
        return name, f"column {name!r}", Question(table.column(label.name), holds="")
    if isinstance(label, Ticks):
        ticks = {export.bare(str(n)): x for n, x in read_ticks(table, label.columns).items()}
        answers = from_ticks(ticks, table.frame.index)
        return "label", f"the ticks in {first_few(ticks)}", Question(answers, holds="")
    names = (label,) if isinstance(label, str) else label.names
    if absent := [name for name in names if name not in export.questions]:
        raise InputError(f"{table.name}: there is no question {absent[0]!r}")
    if isinstance(label, str):
        return label, f"question {label!r}", export.questions[label]
    chosen, every = [export.questions[name] for name in names], np.arange(len(table.frame))
    rows = [every if question.rows is None else question.rows for question in chosen]
    stacked = Question(
        pd.concat([question.answers.astype(object) for question in chosen]),
        rows=np.concatenate(rows),
        part=object_column(np.repeat(np.array(names, object), list(map(len, rows)))),
        holds="",
        commas=all(question.commas for question in chosen),
    )
    return "answers", "the chosen questions as the items", stacked


def _assign_answers(table: Table, name: str, question: Question, kind: LabelKind) -> None:
    columns = {"label": kind.from_export(question.answers)}
    if question.gold is not None:
        columns["gold"] = question.gold
    table.remarks += question.notes
    if question.commas:
        split = {role: kind.split_commas(column) for role, column in columns.items()}
        columns = {role: column for role, (column, _) in split.items()}
        table.remarks += split["label"][1]
    if what_it_holds(name, question) == SPANS:
        columns["label"] = with_quotes(table, name, question.answers)
        if kind.question_type != SPANS:
            raise AmbiguityError(
                f"{table.name}: question {name!r} marks regions, and not whole items",
                replace(flag("task", "sequence"), kind=TAGS).when("they are spans of text"),
            )
    table.columns |= {
        role: x.set_axis(table.frame.index).rename(name) for role, x in columns.items()
    }
