"""What Prodigy's ``db-out`` writes: a record for each answer to a task."""

from dataclasses import replace

import numpy as np
import pandas as pd

from lfc_jax.data.codes import trimmed
from lfc_jax.errors import count
from lfc_jax.io.columns import candidates
from lfc_jax.io.exports.export import (
    FREE_TEXT,
    INPUTS,
    Export,
    Question,
    as_dict,
    as_list,
    decoded,
    in_record,
    is_null,
    lowered,
    records,
    regions,
)
from lfc_jax.io.labels.sets import LISTS, Record, object_column
from lfc_jax.io.labels.spans import Unsupported
from lfc_jax.io.table import Table

_TITLE = "a Prodigy export"
_A_TASK = "a task as Prodigy exports it"
_TIME = r"\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d"
_SPAN_VIEWS = ("ner_manual", "spans_manual", "pos_manual")
_UNSUPPORTED = {
    "image_manual": "boxes and polygons",
    "audio_manual": "segments of audio",
    "relations": "relations",
    "compare": "A/B comparisons",
    "pages": "tasks of several pages",
}
_KEYS = {"answer", "accept", "options", "spans", "tokens", "label", "text", "id", "versions"}
_KEYS |= {"user_input"}
_KEYS |= {"_input_hash", "_task_hash", "_view_id", "_annotator_id", "_session_id"}


def parse(table: Table) -> Export:
    """``answer`` is the button that was pressed: the vote of a binary task, and else a gate."""
    places, tasks, given = [], [], []
    reviews = 0
    for position, record in enumerate(records(table)):
        with in_record(table, position, _A_TASK):
            whole = _own_keys(record)
            reviews += "versions" in whole
            for task in _before_review(whole):
                answers, button = _answers_of(task), str(task.get("answer", "")).lower()
                if button == "accept" or (button == "reject" and "answer" in answers):
                    places.append(position)
                    meta = {f"meta.{key}": x for key, x in as_dict(task.get("meta")).items()}
                    tasks.append(meta | task | {"_shown": _what_is_asked(task, answers)})
                    given.append(answers)
                else:
                    table.left_out["rejected" if button == "reject" else "ignored"] += 1
    if reviews:
        table.remarks.append(
            f"Read the annotators' versions in {count(reviews, 'review')}, and not the decision."
        )
    table.frame = pd.DataFrame(tasks, table.frame.index[places], dtype=object)
    if not tasks:
        return Export(_TITLE, None, None, {})
    item, shown = _item(table), table.frame.pop("_shown")
    questions = {
        name: _question(table, item, shown, name, [answers.get(name) for answers in given])
        for name in dict.fromkeys(name for answers in given for name in answers)
    }
    own = _own_fields(table, item)
    if "answer" in questions and any(question.listed for question in own.values()):
        gate = questions["answer"]
        questions["answer"] = replace(gate, listed=gate.answers.nunique() > 1)
    return Export(_TITLE, item, _worker(table), own | questions)


def _item(table: Table) -> pd.Series:
    """The input's hash, or an id of the user's that tells the same inputs apart."""
    keys = "_input_hash", "_task_hash", *candidates(table.frame, "item"), *INPUTS
    hashes = table.column(next((key for key in keys if key in table.frame), "_shown"))
    for name in table.frame.columns.intersection(["id", "meta.id"]).sort_values():
        ids = trimmed(table.column(name))
        if (ids != "").all() and (pd.factorize(ids)[0] == pd.factorize(trimmed(hashes))[0]).all():
            return table.column(name)
    return hashes


def _worker(table: Table) -> pd.Series | None:
    """A session with no name is known by the time at which the server started, or by nothing."""
    names = [name for name in ("_annotator_id", "_session_id") if name in table.frame]
    if not names:
        return None
    worker = table.frame[names[0]].where(
        table.frame[names[0]].notna(), table.frame[names[-1]].array
    )
    if unnamed := trimmed(worker)[trimmed(worker).str.fullmatch(f"{_TIME}|")].nunique():
        table.remarks.append(f"Took {count(unnamed, 'session')} with no name for a worker each.")
    return worker.where(worker.notna(), "unnamed session")


def _own_fields(table: Table, item: pd.Series) -> dict[str, Question]:
    """A recipe may collect answers under any key. Unlike inputs, they differ between workers."""
    rows = np.flatnonzero(lowered(table, "answer") == "accept")
    questions = {}
    if lowered(table, "_view_id").isin(["blocks", "html", "text_input"]).any():
        for name, column in table.frame.iloc[rows].items():
            if name not in _KEYS and not str(name).startswith(("_", "meta", "config", "flagged")):
                differs = trimmed(column).groupby(trimmed(item).to_numpy()[rows]).nunique() > 1
                questions[str(name)] = Question(column, rows=rows, listed=bool(differs.any()))
    return questions


def _question(
    table: Table, item: pd.Series, shown: pd.Series, name: str, answers: list[object]
) -> Question:
    """An input that was shown with several labels, spans or sets of options is several items."""
    rows = np.flatnonzero([answer is not None for answer in answers])
    column, asked = object_column(answers).iloc[rows], shown.iloc[rows]
    part = None
    if (
        name in ("answer", "accept")
        and asked.groupby(trimmed(item).to_numpy()[rows]).nunique().max() > 1
    ):
        is_listing = asked.str.contains("\n").to_numpy(bool)
        hashes = table.frame.get("_task_hash", shown).iloc[rows]
        first = hashes.groupby([trimmed(item).to_numpy()[rows], asked.to_numpy()]).transform("min")
        part = asked.where(~is_listing, first.array).rename("task")
    return Question(column, rows=rows, part=part, holds=FREE_TEXT if name == "user_input" else None)


def _own_keys(record: Record) -> Record:
    """Without the keys that only a table's other rows have."""
    return {
        str(key).lower() if str(key).lower() in _KEYS else key: value
        for key, value in record.items()
        if not is_null(value) and not (isinstance(value, str) and not value)
    }


def _before_review(task: Record) -> list[Record]:
    """A review holds each distinct version of a task, with the sessions that gave it."""
    if "versions" not in task:
        return [task]
    return [
        _own_keys(version) | {"_annotator_id": session}
        for version in as_list(task["versions"])
        for session in as_list(version["sessions"])
    ]


def _answers_of(task: Record) -> dict[str, object]:
    """By the key that holds each. An interface that collects nothing else is binary."""
    view, answers = task.get("_view_id"), dict[str, object]()
    if view in _UNSUPPORTED:
        return {str(view): Unsupported(_UNSUPPORTED[view])}
    if "options" in task or isinstance(decoded(task.get("accept")), LISTS):
        answers["accept"] = tuple(as_list(task.get("accept")))
    spans = as_list(task.get("spans")) if view in (*_SPAN_VIEWS, "blocks", None) else []
    is_manual = view == "blocks" or (
        view is None and (len(spans) != 1 or "token_start" in spans[0])
    )
    if view in _SPAN_VIEWS or (is_manual and "tokens" in task):
        answers["spans"] = regions(spans)
    elif view == "blocks" and any("points" in span for span in spans):
        answers["spans"] = Unsupported(_UNSUPPORTED["image_manual"])
    if "user_input" in task:
        answers["user_input"] = task["user_input"]
    return answers or {"answer": str(task.get("answer", "")).lower()}


def _what_is_asked(task: Record, answers: dict[str, object]) -> str:
    """What was asked about the input. The task's hash changes with the order of the options."""
    if "answer" in answers:
        spans = [
            f"{s.get('start')}-{s.get('end')} {s.get('label')}" for s in as_list(task.get("spans"))
        ]
        return " ".join([str(task.get("label", "")), *spans]).strip() or str(task.get("_task_hash"))
    if "accept" in answers:
        options = sorted(map(repr, as_list(task.get("options"))))
        return f"{task.get('label', '')}\n{options}"
    return ""
