"""Recognise a labelling tool's export, and choose the question and the ids to read from it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NoReturn

import numpy as np

from lfc_jax.data.codes import trimmed
from lfc_jax.data.kind import LabelKind
from lfc_jax.errors import InputError, first_few
from lfc_jax.io.columns import Roles, called, candidates, find_column, find_columns, simplify
from lfc_jax.io.detect.content import content_columns
from lfc_jax.io.detect.detector import Search
from lfc_jax.io.detect.rows import slots_hints
from lfc_jax.io.detect.shapes import task_for
from lfc_jax.io.exports import Parse, doccano, sagemaker
from lfc_jax.io.exports.argilla import response_shape
from lfc_jax.io.exports.export import (
    COMMENT,
    FREE_TEXT,
    INPUTS,
    Export,
    headers,
    is_answered,
    lowered,
    prefixed,
    what_it_holds,
)
from lfc_jax.io.exports.marketplaces import DropRejected
from lfc_jax.io.exports.qualtrics import IMPORT_ID, JSON_FIELDS, OWN_COLUMNS
from lfc_jax.io.labels.sets import LISTS
from lfc_jax.io.labels.spans import SPANS
from lfc_jax.io.layouts.exported import (
    Exported,
    ExportLabel,
    OtherColumn,
    QuestionsAsItems,
    chosen_question,
)
from lfc_jax.io.layouts.long import Ticks
from lfc_jax.io.reading import AmbiguityError, Hint, flag, listed
from lfc_jax.io.table import Table

_MOST_SHOWN = 60
_WIDEST_HEADER = 30
_ARGILLA_COLUMN = re.compile(r"responses$|-suggestion$|^annotation_agent$|^external_id$")
_STUDIO_RESULT = re.compile(r"""\[\s*\{.*["']from_name["']\s*:""", re.S)


def find_export(search: Search) -> Export | None:
    """Parse the table as the tool that wrote it meant, if one did."""
    tool = "qualtrics" if _is_qualtrics(search.table) else None
    if tool is None:
        # A batch loses its rejected rows even if it has been renamed into a long table.
        names = headers(search.table)
        if (
            "workerid" in names or prefixed(search.table, "answer.")
        ) and "assignmentstatus" in names:
            search.take(DropRejected())
        tool = _other_tool(search.table)
    if tool is None:
        search.table.check_not_empty()
        return None
    search.take(Parse(tool))
    assert search.table.export is not None
    return _without_content(search.table, search.table.export)


def _other_tool(table: Table) -> str | None:
    names = headers(table).keys()
    if prefixed(table, "answer.") and (
        "hitid" in names or (prefixed(table, "input.") and not candidates(table.frame, "item"))
    ):
        return "mturk"
    if "assignment:worker_id" in names and prefixed(table, "output:"):
        return "toloka"
    if {"_unit_id", "_worker_id"} <= names:
        return "figure_eight"
    has_subjects = names & {"subject_ids", "subject_id"}
    if has_subjects and "annotations" in names and names & {"user_name", "workflow_id"}:
        return "zooniverse"
    if _is_prodigy(table):
        return "prodigy"
    if sagemaker.is_export(table):
        return "sagemaker"
    if _has_studio_tasks(table):
        return "label_studio"
    # Beside a column called "item", one of these could be a long table's own.
    signs = len(names & {"annotation_id", "lead_time"}) - ("item" in names)
    if {"id", "annotator"} <= names and signs > 0:
        return "label_studio_flat"
    has_sign = any(_ARGILLA_COLUMN.search(name) for name in names)
    if has_sign and response_shape(table)[1]:
        return "argilla"
    return "doccano" if doccano.is_export(table) else None


def _is_qualtrics(table: Table) -> bool:
    """The sign is its import ids, or its own columns, which old exports name in the second row."""
    top = [
        [cell.strip() for cell in row if isinstance(cell, str)]
        for row in table.frame.iloc[:2, :_WIDEST_HEADER].to_numpy(object)
    ]
    if JSON_FIELDS.issubset(table.frame) or any(IMPORT_ID.match(x) for row in top for x in row):
        return True
    if "v1" in (names := headers(table)):
        return {"responseid", "startdate"} <= {simplify(cell) for row in top[:1] for cell in row}
    own = set(map(simplify, names)) & OWN_COLUMNS - {"name", "status"}
    if "responseid" not in names or len(own) < 3:
        return False
    # Somebody may have made a long table of it.
    return lowered(table, "responseid").is_unique and not candidates(table.frame, "item")


def _is_prodigy(table: Table) -> bool:
    """The sign is its hashes, or else its buttons beside a task's own keys."""
    names = headers(table).keys()
    if "answer" not in names:
        return False
    if names & {"_input_hash", "_task_hash"}:
        return True
    is_marked = (
        names & {"_view_id", "_session_id", "_annotator_id"} or {"accept", "options"} <= names
    )
    is_bare = names & {"label", "spans"} and not candidates(table.frame, "worker")
    is_named = names & set(INPUTS) or candidates(table.frame, "item")
    if not ((is_marked or is_bare) and is_named):
        return False
    return bool(lowered(table, "answer").isin(["accept", "reject", "ignore"]).all())


def _has_studio_tasks(table: Table) -> bool:
    names = headers(table)
    nested = names.get("annotations") or names.get("completions")
    if not nested or not names.keys() & {"id", "data"}:
        return False
    column = table.column(nested)
    lists = [cell for cell in column if isinstance(cell, LISTS)]
    results = (isinstance(one, dict) and "result" in one for cell in lists for one in cell)
    as_text = (isinstance(x, str) and _STUDIO_RESULT.match(x) for x in column.iloc[:1000])
    is_unanswered = lists and "data" in names and not any(map(len, lists))
    return bool(any(results) or is_unanswered or any(as_text))


def _without_content(table: Table, export: Export) -> Export:
    """Some tools do not mark their inputs, so the content's columns may pass for questions."""
    found = content_columns(table, {})
    inputs = {name for names in found.values() for name in names}
    others = {name: x for name, x in export.questions.items() if name not in inputs}
    if not any(question.listed for question in others.values()):
        return export
    questions = {name: replace(x, listed=False) for name, x in export.questions.items()}
    return replace(export, questions=questions | others)


def refuse_aggregates(table: Table) -> None:
    """Some tools also offer a file of their own results, which is easily taken for the votes."""
    names = headers(table)
    if "_trusted_judgments" in names and not candidates(table.frame, "worker"):
        found = "Figure Eight's aggregated report", "its full report"
    elif prefixed(table, "confidence:") and prefixed(table, "output:"):
        found = "Toloka's aggregated result", "the pool's results"
    elif names.keys() & {"source", "source-ref"} and any(x.endswith("-metadata") for x in names):
        found = "SageMaker Ground Truth's consolidated manifest", "its consolidation-request folder"
    else:
        return
    raise InputError(f"{table.name}: this is {found[0]}, with no worker's votes; give {found[1]}")


def choose_answers(search: Search, export: Export, roles: Roles) -> Exported:
    """The layout of an export of annotations. A column that the user names comes first."""
    table, reading = search.table, search.reading
    label: ExportLabel
    unread: dict[str, str] = {}
    if item_cols := listed(reading.get("item_cols")):
        label, unread = _questions_as_items(search, export, item_cols)
    elif class_cols := listed(reading.get("class_cols")):
        label = Ticks(tuple(find_columns(table.name, list(table.frame), class_cols)))
    else:
        label = find_label(search, export, roles["label"])
    for caveat in filter(None, (export.caveat, chosen_question(table, label)[2].caveat)):
        if all(reading.get(option) in (None, False, "last") for option in caveat.settled_by):
            search.doubt(caveat.fault, *caveat.hints)
    layout = with_ids(search, export, label, roles)
    if unread:
        search.note(f"Not read: {_held(unread)}.")
    return layout


def find_label(search: Search, export: Export, given: str | None) -> str | OtherColumn:
    """The column or question that the options name, or else the only question that can be read."""
    table = search.table
    if given is not None and not _called(export, given) and called(table.frame, given):
        return OtherColumn(find_column(table.name, table.frame, "label", given))
    wanted = given if (question := search.reading.get("question")) is None else str(question)
    if wanted is None:
        name = _only_question(search, export)
    elif len(found := _called(export, wanted)) == 1:
        name = found[0]
    else:
        offered = [name for name, one in export.questions.items() if one.listed]
        names = _shown(export, sort_questions(export, search.kind)[0] or offered)
        raise InputError(
            f"{table.name}: there is no question {wanted!r}; the questions are {names}"
        )
    what = what_it_holds(name, export.questions[name])
    if what not in ("", SPANS, FREE_TEXT, search.kind.question_type):
        _refuse(search, export, {name: what})
    if what == FREE_TEXT != search.kind.question_type:
        search.warn(f"question {name!r} seems to hold free text, which {task_for(what)} reads.")
    return name


def with_ids(search: Search, export: Export, label: ExportLabel, roles: Roles) -> Exported:
    """The layout for this label, with the columns that the user named or that the tool lacks."""
    has_parts = chosen_question(search.table, label)[2].part is not None
    usual = candidates(search.table.frame, "worker") if export.worker is None else []
    ids = {"item": None, "worker": usual[0] if len(usual) == 1 else None}
    if not search.item_parts and roles["item"] not in search.table.frame:
        search.join_item(roles["item"], needed=True)
    table = search.table
    for role in ids:
        if (given := roles.get(role)) is not None:
            ids[role] = find_column(table.name, table.frame, role, given)
    if ids["item"] is None and export.item is None and not has_parts:
        ids["item"] = find_column(table.name, table.frame, "item")
    by_file = table.origins and table.origins.workers
    if "worker" in roles and ids["worker"] is None and export.worker is None and not by_file:
        search.note("The export names no workers; --worker-col names a column that does.")
    return Exported(label, ids["item"], ids["worker"], anonymous="worker" not in roles)


def sort_questions(export: Export, kind: LabelKind) -> tuple[list[str], dict[str, str]]:
    """The answered questions that hold this kind of label, and what each of the others holds."""
    holds = {
        name: what_it_holds(name, question)
        for name, question in export.questions.items()
        if question.listed and is_answered(question.answers)
    }
    usable = [name for name, what in holds.items() if what == kind.question_type]
    return usable, {name: what or "no spans" for name, what in holds.items() if name not in usable}


def _called(export: Export, wanted: str) -> list[str]:
    """The questions with this name, with or without what the tool puts before it."""
    return called(export.questions, wanted) or called(export.questions, export.bare(wanted))


def _questions_as_items(
    search: Search, export: Export, patterns: Sequence[object]
) -> tuple[QuestionsAsItems, dict[str, str]]:
    """The questions that these names or patterns pick, and what those that are left out hold."""
    single = {n: q for n, q in export.questions.items() if q.part is None or (q.part == n).all()}
    picked = find_columns(search.table.name, list(single), [export.bare(str(x)) for x in patterns])
    holds = {name: what_it_holds(name, single[name]) for name in picked}
    others = {name: what for name, what in holds.items() if what and name not in patterns}
    if not (chosen := tuple(name for name in holds if name not in others)):
        _refuse(search, export, others)
    return QuestionsAsItems(chosen), others


def _only_question(search: Search, export: Export) -> str:
    table, (usable, skipped) = search.table, sort_questions(export, search.kind)
    remarks = [name for name in usable if COMMENT.search(name) and _has_words(export, name)]
    if len(usable) - len(remarks) == 1:
        usable = [name for name in usable if name not in remarks]
        skipped |= dict.fromkeys(remarks, "comments")
    if len(usable) > 1:
        message = (
            f"{table.name}: this is {export.title} with {len(usable)} questions: "
            f"{_shown(export, usable)}; choose one with --question, or read each with "
            f"--question all{export.hint}"
        )
        choices = [flag("question", name) for name in usable]
        raise AmbiguityError(message, *_slots(search, export, usable), *export.hints, *choices)
    if not usable and not skipped:
        fault = f"{table.name}: this is {export.title} with no answers{export.hint}"
        raise InputError(" ".join([f"{fault}.", *export.notes]) if export.notes else fault)
    if not usable:
        # Spans under another task get their own advice, and short texts can be voted on.
        usable = [name for name, what in skipped.items() if what == SPANS][:1]
        if not usable and (search.kind.question_type or list(skipped.values()) != [FREE_TEXT]):
            _refuse(search, export, skipped)
    name = (usable or list(skipped))[0]
    if others := {other: what for other, what in skipped.items() if other != name}:
        search.note(f"Not read: {_held(others)}.")
    table.remarks += export.notes
    return name


def _has_words(export: Export, name: str) -> bool:
    return bool(trimmed(export.questions[name].answers.iloc[:200]).str.contains(" ").any())


def _slots(search: Search, export: Export, names: list[str]) -> list[Hint]:
    """The hints for rows in which these questions are the same one, asked of several items."""
    if not export.prefix:
        return []
    frame = search.table.frame
    is_answer = [str(name).lower().startswith(export.prefix.lower()) for name in frame]
    answers = {export.prefix + name: export.questions[name].answers.array for name in names}
    return slots_hints(search.detector, frame.loc[:, ~np.array(is_answer)].assign(**answers))


def _refuse(search: Search, export: Export, holds: dict[str, str]) -> NoReturn:
    table, kinds = search.table, dict.fromkeys(x for x in holds.values() if x != "no spans")
    if not kinds:
        raise InputError(
            f"{table.name}: {export.title} that holds no spans of text; leave out --task sequence"
        )
    fault = f"{table.name}: this is {export.title} with {_held(holds)}"
    tasks = {what: hint for what in kinds if (hint := task_for(what))}
    if unread := [what for what in kinds if what not in tasks]:
        fault += f"; {' and '.join(unread)} are not supported"
    if list(kinds) == [FREE_TEXT]:
        fault += "; --question reads one as classes all the same"
    hints = [hint.when(f"you want the {what} aggregated") for what, hint in tasks.items()]
    texts = [name for name, what in holds.items() if what == FREE_TEXT]
    raise AmbiguityError(fault, *_slots(search, export, texts), *hints)


def _held(holds: dict[str, str]) -> str:
    by_kind = {what: [n for n in holds if holds[n] == what] for what in holds.values()}
    return "; ".join(f"{what} in {first_few(names)}" for what, names in by_kind.items())


def _shown(export: Export, names: list[str]) -> str:
    """Each name in full, since it is to be typed, with the start of its wording."""
    wordings = (" ".join(export.questions[name].wording.split())[:50] for name in names)
    shown = [f"{n!r} ({w})" if w else repr(n) for n, w in zip(names, wordings, strict=True)]
    return ", ".join(shown[:_MOST_SHOWN] + ["..."] * (len(shown) > _MOST_SHOWN))
