"""The results of crowd marketplaces, which have a row for each judgment.

These are Mechanical Turk, Toloka, and Figure Eight, which was CrowdFlower and is now Appen.
"""

import json
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from lfc_jax.data.codes import trimmed
from lfc_jax.errors import InputError, first_few
from lfc_jax.io.columns import is_unnamed
from lfc_jax.io.exports.export import (
    Export,
    Question,
    as_list,
    drop_where,
    headers,
    in_record,
    joined_names,
    one_class,
    prefixed,
    regions,
    tell_from_data,
)
from lfc_jax.io.labels.sets import Record, from_ticks, object_column
from lfc_jax.io.reading import flag
from lfc_jax.io.table import Table

_ANSWER = "Answer."
_OUTPUT = "OUTPUT:"
_SAMPLE = 2000


@dataclass(frozen=True)
class DropRejected:
    """A step that leaves out the assignments of a Mechanical Turk batch that were rejected."""

    def apply(self, table: Table) -> None:
        drop_where(table, "assignmentstatus", ("rejected",), "rejected")


def parse_mturk(table: Table) -> Export:
    """Only rejected assignments are left out: a whole batch may still await review."""
    names = headers(table)
    DropRejected().apply(table)
    # A batch that was published without its ids is left with its inputs.
    hit = names.get("hitid")
    item = table.column(hit) if hit else joined_names(prefixed(table, "input.").values())
    fields: dict[str, pd.Series] = {}
    for name, column in prefixed(table, _ANSWER).items():
        if name.lower() == "taskanswers":
            fields |= form_fields(table, column)
        else:
            # The site writes {} for a field that was left empty.
            fields[name] = column.mask(trimmed(column) == "{}")
    if "answer.taskanswers" in names:  # So that options can name what it holds.
        table.frame = table.frame.assign(**{f"Answer.{name}": x for name, x in fields.items()})
    worker = table.column(names["workerid"]) if "workerid" in names else None
    questions, boxes = form_questions(table, fields)
    questions, notes = _without_echoes(table, questions)
    hints = (flag("class-cols", *boxes).when("each box is one class"),) if boxes[1:] else ()
    return Export(
        "a Mechanical Turk batch", item, worker, questions, _ANSWER, notes=notes, hints=hints
    )


def _without_echoes(
    table: Table, questions: dict[str, Question]
) -> tuple[dict[str, Question], list[str]]:
    """A form's hidden fields send the inputs back as if they were answers."""
    head = {
        name: trimmed(x.iloc[:_SAMPLE]).tolist() for name, x in prefixed(table, "input.").items()
    }
    echoes = [
        name
        for name, question in questions.items()
        if any(cells := trimmed(question.answers.iloc[:_SAMPLE]).tolist())
        and (cells == head.get(name) or (cells in head.values() and len(set(cells)) > 20))
    ]
    if not echoes or len(echoes) == len(questions):
        return questions, []
    unlisted = {name: replace(questions[name], listed=False) for name in echoes}
    return questions | unlisted, [f"Not read, as they repeat the inputs: {first_few(echoes)}."]


def form_fields(table: Table, column: pd.Series) -> dict[str, pd.Series]:
    """The JSON of ``Answer.taskAnswers`` as the columns that other batches have in its place."""
    rows = []
    for position, cell in enumerate(column.where(column.notna(), "")):
        try:
            forms = json.loads(cell or "[]") if isinstance(cell, str) else cell
            row: Record = {}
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


def form_questions(
    table: Table, fields: dict[str, pd.Series]
) -> tuple[dict[str, Question], list[str]]:
    """Columns ``q.oak`` and ``q.elm`` of true and false are one question, ``q``.

    Also the columns of the lone boxes, each of which asks yes or no.
    """
    options: dict[str, dict[str, np.ndarray]] = {}
    for name, column in fields.items():
        question, _, option = name.partition(".")
        text = trimmed(column).str.lower()
        is_box = option and text.isin(["true", "false", ""]).all()
        if is_box and ((text != "").any() or option.lower() not in ("label", "labels")):
            options.setdefault(question, {})[option] = (text == "true").to_numpy()
    questions: dict[str, Question] = {}
    for name, column in fields.items():
        question, _, option = name.partition(".")
        if option in (ticks := options.get(question, {})):
            if option == next(iter(ticks)):
                answers = _chosen(ticks, column.index) if len(ticks) > 1 else column
                questions[question] = Question(answers)
        elif option == "entities":
            questions[question] = Question(_entities(table, column))
        else:
            is_own = option.lower() in ("label", "labels") and question not in {
                *questions,
                *options,
            }
            listed = not option.startswith("inputImageProperties")
            questions[question if is_own else name] = Question(column, listed=listed)
    lone = {name: ticks for name, ticks in options.items() if len(ticks) == 1}
    if group := _radio_group(lone, table.frame.index):
        unlisted = {name: Question(questions[name].answers, listed=False) for name in lone}
        return questions | unlisted | {"+".join(lone): group}, []
    return questions, [f"Answer.{name}.{option}" for name in lone for option in lone[name]]


def _chosen(ticks: dict[str, np.ndarray], index: pd.Index) -> pd.Series:
    """Where no row has two ticks, the option itself, which may be a rating."""
    ticked = np.stack(list(ticks.values()), 1)
    if ticked.sum(1).max(initial=0) > 1 or any(one_class(name) != name for name in ticks):
        return from_ticks(ticks, index)
    codes = np.where(ticked.any(1), ticked.argmax(1), -1)
    return pd.Series(pd.Categorical.from_codes(codes, pd.Index(list(ticks))), index)


def _radio_group(lone: dict[str, dict[str, np.ndarray]], index: pd.Index) -> Question | None:
    """In a ``crowd-radio-group`` each button has its own name and value, and one is chosen."""
    ticks = {option: ticked for one in lone.values() for option, ticked in one.items()}
    if len(ticks) < max(len(lone), 2):
        return None
    chosen = np.sum(list(ticks.values()), 0)
    if chosen.max() > 1 or chosen.mean() < 0.9:
        return None
    note = f"Read {first_few(lone)} as one group of radio buttons; --question reads one alone."
    return Question(_chosen(ticks, index), notes=(note,))


def _entities(table: Table, column: pd.Series) -> pd.Series:
    answers = []
    for position, cell in enumerate(column):
        with in_record(table, position, "a list of entities"):
            answers.append(regions(as_list(cell), "startOffset", "endOffset"))
    return object_column(answers)


def parse_toloka(table: Table) -> Export:
    """An assignment is a page of tasks, so its id never names an item. Commas join an array."""
    names = headers(table)
    for status in ("rejected", "skipped", "expired"):
        drop_where(table, "assignment:status", (status,), status)
    worker = table.column(names["assignment:worker_id"])
    outputs, gold = prefixed(table, _OUTPUT), prefixed(table, "golden:")
    questions = {name: Question(x, gold.get(name), commas=True) for name, x in outputs.items()}
    are_boxes = all(
        trimmed(x).str.lower().isin(["true", "false", ""]).all() for x in outputs.values()
    )
    hints = (flag("class-cols", "OUTPUT:*").when("each is the box of one class"),) * are_boxes
    return Export("a Toloka export", _toloka_task(table), worker, questions, _OUTPUT, hints=hints)


def _toloka_task(table: Table) -> pd.Series:
    """The task's id, or else its inputs."""
    if task := headers(table).get("assignment:task_id"):
        ids = table.column(task)
        if (trimmed(ids) != "").any() or not len(ids):
            return ids
    inputs = [column for _, column in sorted(prefixed(table, "input:").items())]
    inputs = [column for column in inputs if (trimmed(column) != "").any() or not len(column)]
    if not inputs:
        raise InputError(f"{table.name}: neither ASSIGNMENT:task_id nor an INPUT names the items")
    return joined_names(inputs)


def parse_figure_eight(table: Table) -> Export:
    """The platform's own columns start with ``_``. ``q_gold`` answers ``q`` for a test unit.

    An input that was called ``q`` too is renamed to ``orig_q``.
    """
    names = headers(table)
    drop_where(table, "_tainted", ("true", "1"), "tainted")
    item, worker = table.column(names["_unit_id"]), table.column(names["_worker_id"])
    keys = {
        name: key
        for key, name in names.items()
        if not (key.startswith(("_", "orig_")) or key.endswith(("_gold", "_gold_reason")))
        and not is_unnamed(name)
    }
    columns = {name: table.column(name) for name in keys}
    twins = {name: names.get(f"{key}_gold") for name, key in keys.items()}
    gold = {name: table.column(twin) for name, twin in twins.items() if twin}
    sure = [name for name, key in keys.items() if name in gold or f"orig_{key}" in names]
    answers, notes = tell_from_data(columns, item, sure)
    questions = {n: Question(x, gold.get(n), listed=n in answers) for n, x in columns.items()}
    return Export("a Figure Eight report", item, worker, questions, notes=notes)
