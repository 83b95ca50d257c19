"""Argilla's records, each of which holds all its responses: flat or nested, of 1.x or 2.x."""

import re
import unicodedata
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from functools import lru_cache
from operator import itemgetter

import numpy as np
import pandas as pd

from lfc_jax.errors import count
from lfc_jax.io.exports.export import (
    Export,
    Question,
    as_dict,
    as_list,
    decoded,
    is_null,
    one_class,
    regions,
)
from lfc_jax.io.exports.nested import ITSELF, Members, is_blank, overlaid
from lfc_jax.io.labels.orders import Ranking
from lfc_jax.io.labels.sets import LISTS, Record, object_column
from lfc_jax.io.table import Table

_TITLE = "an Argilla export"
_VOTES = ("submitted", "validated", "")
_SAMPLE = 1000

Shape = Callable[[Members, list[str]], Iterator[Members]]
"""From the records to their responses, each with a ``question``, ``value``, ``user_id`` and
``status``."""


def parse(table: Table) -> Export:
    """The table becomes a row for each user who submitted a record. Suggestions are no votes."""
    shape, columns = response_shape(table)
    ids, records = _ids(table), Members.of(table, "a record as Argilla exports it")
    responses = records.joined(list(shape(records, columns)))
    table.left_out["a record with no response"] += len(ids) - len(np.unique(responses.row))
    if suggestions := _suggestions(records):
        table.remarks.append(f"Not counted as votes: {count(suggestions, 'suggestion')}.")
    answer, user = responses.read(_answer, "value"), responses.read(_user, "user_id")
    state = responses.read(lambda x: "" if is_null(x) else _state(str(x)), "status")
    form = _forms(responses, user, state)
    first = np.unique(form, return_index=True)[1]
    is_vote = np.isin(state, _VOTES)
    why = state[first[~is_vote[first]]]
    table.left_out.update(np.where(why == "draft", "a draft", why).tolist())
    kept = first[is_vote[first]]
    used, place = np.unique(responses.row[kept], return_inverse=True)
    answered = records.where(used)
    data = _data(answered, columns) | {str(ids.name): ids.to_numpy(object)[used]}
    table.frame = answered.with_columns(**data).where(place).frame()
    if not len(kept):
        return Export(_TITLE, None, None, {})
    if (state == "").all():
        table.remarks.append(
            "Warning: this form of export does not tell drafts from submitted responses, so all "
            "count; records.to_datasets() does."
        )
    questions, row = {}, np.searchsorted(form[kept], form)
    votes = np.flatnonzero(is_vote)[row[is_vote].argsort(kind="stable")]
    for name, own in pd.Series(votes).groupby(responses["question"][votes], sort=False):
        cells = np.full(len(kept), None)
        cells[row[own]] = answer[own]
        questions[str(name)] = Question(object_column(cells))
    table.frame, worker = table.frame.drop(columns="user_id", errors="ignore"), None
    if (users := pd.Series(user[kept], table.frame.index, object, "user_id")).notna().any():
        worker = table.frame["user_id"] = users.where(users.notna(), "unnamed user")
    return Export(_TITLE, table.frame[ids.name], worker, questions, suffix=".responses")


def response_shape(table: Table) -> tuple[Shape, list[str]]:
    """How a record holds its responses, and in which columns. There are none in another table."""
    names = [name for name in table.frame if isinstance(name, str)]
    if flat := [n for n in names if n.endswith(".responses") and f"{n}.users" in names]:
        return _flat, flat
    if {"responses", "fields"} <= set(names):
        return _nested, ["responses"]
    if {"annotation", "annotation_agent", "prediction_agent"} <= set(names):
        return _single, ["annotation"]
    if "external_id" in names or any(name.endswith("-suggestion") for name in names):
        return _listed, [n for n in names if f"{n}-suggestion" in names or _has_responses(table, n)]
    return _listed, []


def _has_responses(table: Table, name: str) -> bool:
    for cell in table.column(name).dropna().iloc[:_SAMPLE]:
        if isinstance(cell, str) and re.match(r"""\[\{["'](user_id|value|status)["']""", cell):
            return True
        first = cell[0] if isinstance(cell, LISTS) and len(cell) else cell
        if isinstance(first, dict):
            return {"user_id", "value"} <= first.keys()
    return False


def _flat(records: Members, columns: list[str]) -> Iterator[Members]:
    """2.x: lists side by side in ``q.responses``, ``q.responses.users`` and ``.status``."""

    def side_by_side(cells: tuple[object, ...]) -> list[tuple[object, ...]]:
        values, users = map(as_list, cells[:2])
        statuses: Sequence[object] = as_list(cells[2]) or [None] * len(users)
        return list(zip(values, users, statuses, strict=True))

    for name in columns:
        cells = zip(*(records[name + end] for end in ("", ".users", ".status")), strict=True)
        found = records.spread(records.each(side_by_side, cells))
        value, user, status = (found.read(itemgetter(i), ITSELF) for i in range(3))
        question = np.full(len(value), name.removesuffix(".responses"), object)
        yield found.with_columns(question=question, value=value, user_id=user, status=status)


def _nested(records: Members, _: list[str]) -> Iterator[Members]:
    """2.x has a list of responses for each question, and 1.x the values of each user."""
    records = records.with_columns(responses=records.read(decoded, "responses"))
    is_newer = np.array([isinstance(x, dict) for x in records["responses"]], bool)
    by_question = records.where(is_newer).unpacked(as_dict, "responses")
    yield from _listed(records.where(is_newer).with_columns(**by_question), list(by_question))

    def answered(values: Record | None) -> list[tuple[str, object]]:
        given = (values or {"": {"value": None}}).items()
        return [(name, answer["value"]) for name, answer in given if answer is not None]

    users = records.where(~is_newer).inside("responses", ["values", "user_id", "status"])
    found = users.spread(users.each(answered, users["values"]))
    question, value = (found.read(itemgetter(i), ITSELF) for i in range(2))
    yield found.with_columns(question=question, value=value, **users.where(found.owner).columns)


def _listed(records: Members, columns: list[str]) -> Iterator[Members]:
    """1.x on the hub: a column for each question, with a list of responses."""
    for name in columns:
        found = records.spread(records.each(as_list, records[name]))
        yield found.with_columns(
            question=np.full(len(found.row), name, object),
            value=found.read(itemgetter("value"), ITSELF),
            **found.opened(["user_id", "status"]).columns,
        )


def _single(records: Members, _: list[str]) -> Iterator[Members]:
    """The older records of 1.x have one annotation each."""
    found = records.where(~is_blank(records["annotation"]))
    yield found.with_columns(
        question=np.full(len(found.row), "annotation", object),
        value=found["annotation"],
        user_id=found["annotation_agent"],
        status=found["status"],
    )


def _forms(responses: Members, user: np.ndarray, state: np.ndarray) -> np.ndarray:
    """Number the forms: a user's responses to a record that have one status, in order.

    Responses with no user are told apart by their order.
    """
    keys = [responses.row, pd.factorize(user)[0], pd.factorize(state)[0]]
    rows = pd.Series(responses.row)
    turn = rows.groupby([*keys, pd.factorize(responses["question"])[0]]).cumcount()
    return rows.groupby([*keys, turn], sort=False).ngroup().to_numpy()


def _user(cell: Hashable) -> Hashable:
    return None if is_null(cell) or cell in {"", "None"} else cell


@lru_cache
def _state(status: str) -> str:
    return unicodedata.normalize("NFKC", status).strip().lower().rpartition(".")[2]


def _answer(value: object) -> object:
    if not isinstance(value, (*LISTS, dict)):
        return None if is_null(value) else one_class(value)
    parts = as_list(value)
    if parts and isinstance(parts[0], LISTS):
        parts = [dict(zip(("label", "start", "end"), part, strict=False)) for part in parts]
    if parts and isinstance(parts[0], dict):
        return regions(parts) if "start" in parts[0] else Ranking(parts)
    return tuple(parts)


def _ids(table: Table) -> pd.Series:
    """The first id that every record has, or else the records' numbers from 0."""
    for name in ("external_id", "id", "_server_id"):
        if name in table.frame and not is_blank(table.column(name).to_numpy(object)).any():
            return table.column(name)
    table.remarks.append("The records have no ids, and are numbered from 0.")
    return pd.Series(range(len(table.frame)), name="record")


def _data(records: Members, columns: list[str]) -> dict[str, np.ndarray]:
    """The fields and the metadata, which ``--item-col`` may name and which spans mark."""
    own = (*(f"{name}{mark}" for name in columns for mark in ".-"), "_server_id")
    inner = {f"metadata.{key}": x for key, x in records.unpacked(_object, "metadata").items()}
    outer = {
        name: x
        for name, x in records.columns.items()
        if name not in (*columns, "status", "metadata") and not name.startswith(own)
    }
    return overlaid(outer, inner, records.unpacked(_object, "fields"))


def _object(cell: object) -> Record:
    return as_dict(cell) if isinstance(cell, dict) or str(cell).startswith("{") else {}


def _suggestions(records: Members) -> int:
    def listed(cell: object) -> Collection[object]:
        cell = decoded(cell)
        return cell.values() if isinstance(cell, dict) else cell if isinstance(cell, LISTS) else []

    flat = [records[x] for x in records.columns if x.endswith((".suggestion", "-suggestion"))]
    nested = records.spread(records.each(listed, records["suggestions"]))
    return sum(int((~is_blank(cells)).sum()) for cells in (*flat, nested[ITSELF]))
