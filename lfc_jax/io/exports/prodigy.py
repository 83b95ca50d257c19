"""What Prodigy's ``db-out`` writes: a record for each answer to a task."""

from dataclasses import replace

import numpy as np
import pandas as pd

from lfc_jax.data.codes import as_text, trimmed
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
    lowered,
    regions,
)
from lfc_jax.io.exports.nested import ITSELF, Members, is_blank, overlaid
from lfc_jax.io.labels.sets import LISTS, object_column
from lfc_jax.io.labels.spans import Regions, Unsupported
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
    tasks = _before_review(_own_keys(Members.of(table, _A_TASK)))
    button = trimmed(object_column(tasks["answer"])).str.lower().to_numpy(object)
    given = tasks.with_columns(**_answers_of(tasks, button))
    kept = (button == "accept") | ((button == "reject") & pd.notna(given["answer"]))
    table.left_out.update(np.where(button[~kept] == "reject", "rejected", "ignored").tolist())
    tasks, given = tasks.where(kept), given.where(kept)
    meta = {f"meta.{key}": x for key, x in tasks.unpacked(as_dict, "meta").items()}
    columns = overlaid(meta, _filled(tasks)) | {"_shown": _what_is_asked(tasks, given)}
    table.frame = tasks.with_columns(**columns).frame()
    if not kept.any():
        return Export(_TITLE, None, None, {})
    item, shown = _item(table), table.frame.pop("_shown")
    questions = {name: _question(table, item, shown, name, x) for name, x in _filled(given).items()}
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
    table: Table, item: pd.Series, shown: pd.Series, name: str, answers: np.ndarray
) -> Question:
    """An input that was shown with several labels, spans or sets of options is several items."""
    rows = np.flatnonzero(pd.notna(answers))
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


def _own_keys(tasks: Members) -> Members:
    """With the tool's keys in lower case, and None for a key that only other rows have."""
    layers = (
        {key.lower() if key.lower() in _KEYS else key: np.where(is_blank(x), np.array(None), x)}
        for key, x in tasks.columns.items()
    )
    return tasks.with_columns(**overlaid(*layers))


def _filled(objects: Members) -> dict[str, np.ndarray]:
    """The columns that have any cell, in the order of their first ones."""
    given = {name: pd.notna(cells) for name, cells in objects.columns.items()}
    names = sorted((name for name in given if given[name].any()), key=lambda x: given[x].argmax())
    return {name: objects[name] for name in names}


def _before_review(tasks: Members) -> Members:
    """A review holds each distinct version of a task, with the sessions that gave it."""
    if not (is_review := pd.notna(tasks["versions"])).any():
        return tasks
    reviews = tasks.where(is_review)
    tasks.table.remarks.append(
        f"Read the annotators' versions in {count(len(reviews.row), 'review')}, and not the "
        "decision."
    )
    versions = reviews.spread(reviews.each(as_list, reviews["versions"]))
    sessions = versions.spread(versions.each(lambda x: as_list(x["sessions"]), versions[ITSELF]))
    each = _own_keys(versions.opened()).where(sessions.owner)
    each = each.with_columns(**each.columns | {"_annotator_id": sessions[ITSELF]})
    return tasks.joined([tasks.where(~is_review), each])


def _answers_of(tasks: Members, button: np.ndarray) -> dict[str, np.ndarray]:
    """By the key that holds each, or else None. An interface that collects nothing is binary."""
    view = trimmed(object_column(tasks["_view_id"]))
    answers = {
        name: np.where(view == name, object_column([Unsupported(what)]), np.array(None))
        for name, what in _UNSUPPORTED.items()
    }
    is_read = ~view.isin(_UNSUPPORTED).to_numpy()
    accept, spans = (np.full(len(view), None) for _ in range(2))
    cells = zip(tasks["accept"][is_read], tasks["options"][is_read], strict=True)
    accept[is_read] = object_column(tasks.where(is_read).each(_chosen, cells))
    may_mark = view.isin([*_SPAN_VIEWS, "blocks", ""]).to_numpy()
    marks = zip(*(tasks[key][may_mark] for key in ("_view_id", "spans", "tokens")), strict=True)
    spans[may_mark] = object_column(tasks.where(may_mark).each(_marked, marks))
    typed = np.where(is_read, tasks["user_input"], np.array(None))
    answers |= {"accept": accept, "spans": spans, "user_input": typed}
    is_binary = np.all([pd.isna(x) for x in answers.values()], 0)
    return answers | {"answer": np.where(is_binary, button, np.array(None))}


def _chosen(cells: tuple[object, object]) -> tuple[object, ...] | None:
    accept, options = cells
    is_choice = options is not None or isinstance(decoded(accept), LISTS)
    return tuple(as_list(accept)) if is_choice else None


def _marked(cells: tuple[object, ...]) -> Regions | Unsupported | None:
    view, spans, tokens = cells[0], as_list(cells[1]), cells[2]
    is_manual = view == "blocks" or len(spans) != 1 or "token_start" in spans[0]
    if view in _SPAN_VIEWS or (is_manual and tokens is not None):
        return regions(spans)
    if view == "blocks" and any("points" in span for span in spans):
        return Unsupported(_UNSUPPORTED["image_manual"])
    return None


def _what_is_asked(tasks: Members, given: Members) -> np.ndarray:
    """What was asked about the input. The task's hash changes with the order of the options."""

    def suggested(cell: object) -> str:
        return "".join(f" {s.get('start')}-{s.get('end')} {s.get('label')}" for s in as_list(cell))

    def offered(cell: object) -> str:
        return f"\n{sorted(map(repr, as_list(cell)))}"

    asked = np.full(len(tasks.row), "", object)
    label = np.asarray(as_text(object_column(tasks["label"])), object)
    is_binary, is_choice = pd.notna(given["answer"]), pd.notna(given["accept"])
    for own, read, key in (is_binary, suggested, "spans"), (is_choice, offered, "options"):
        asked[own] = label[own] + tasks.where(own).read(read, key)
    hashes = tasks["_task_hash"][is_binary]
    asked[is_binary] = [x.strip() or str(y) for x, y in zip(asked[is_binary], hashes, strict=True)]
    return asked
