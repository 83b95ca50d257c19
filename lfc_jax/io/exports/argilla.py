"""Argilla's records, each of which holds all its responses: flat or nested, of 1.x or 2.x."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import NamedTuple, cast

import pandas as pd

from lfc_jax.errors import count
from lfc_jax.io.exports.export import (
    Export,
    Question,
    as_dict,
    as_list,
    decoded,
    in_record,
    is_null,
    one_class,
    records,
    regions,
)
from lfc_jax.io.labels.orders import Ranking
from lfc_jax.io.labels.sets import LISTS, Record, object_column
from lfc_jax.io.table import Table

_TITLE = "an Argilla export"
_VOTES = ("submitted", "validated", "")
_SAMPLE = 1000


class Response(NamedTuple):
    """One user's answer to one question of a record."""

    question: str
    value: object
    user: Hashable
    status: object


Shape = Callable[[Record, list[str]], Iterator[Response]]


def parse(table: Table) -> Export:
    """The table becomes a row for each user who submitted a record. Suggestions are no votes."""
    shape, columns = response_shape(table)
    places, rows, given = [], [], []
    ids, has_status, suggestions = _ids(table), False, 0
    for position, (record, name) in enumerate(zip(records(table), ids.tolist(), strict=True)):
        with in_record(table, position, "a record as Argilla exports it"):
            responses = list(shape(record, columns))
            has_status |= any(response.status for response in responses)
            table.left_out["a record with no response"] += not responses
            suggestions += _suggestions(record)
            data = _data(record, columns) | {ids.name: name}
            for (user, status, _), answers in _by_user(responses).items():
                if status not in _VOTES:
                    table.left_out["a draft" if status == "draft" else status] += 1
                    continue
                places.append(position)
                rows.append(data | {"user_id": user})
                given.append(answers)
    if suggestions:
        table.remarks.append(f"Not counted as votes: {count(suggestions, 'suggestion')}.")
    table.frame = pd.DataFrame(rows, table.frame.index[places], dtype=object)
    if not rows:
        return Export(_TITLE, None, None, {})
    if not has_status:
        table.remarks.append(
            "Warning: this form of export does not tell drafts from submitted responses, so all "
            "count; records.to_datasets() does."
        )
    names = dict.fromkeys(name for answers in given for name in answers)
    questions = {name: Question(object_column(x.get(name) for x in given)) for name in names}
    users, worker = table.frame.pop("user_id"), None
    if users.notna().any():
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


def _flat(record: Record, columns: list[str]) -> Iterator[Response]:
    """2.x: lists side by side in ``q.responses``, ``q.responses.users`` and ``.status``."""
    for name in columns:
        values, users = as_list(record[name]), cast(list[str], as_list(record[f"{name}.users"]))
        statuses: Sequence[object] = as_list(record.get(f"{name}.status")) or [None] * len(users)
        for response in zip(values, users, statuses, strict=True):
            yield Response(name.removesuffix(".responses"), *response)


def _nested(record: Record, _: list[str]) -> Iterator[Response]:
    """2.x has a list of responses for each question, and 1.x the values of each user."""
    if isinstance(responses := decoded(record["responses"]), dict):
        yield from _listed(responses, list(responses))
    else:
        for response in as_list(responses):
            for name, answer in (response.get("values") or {"": {"value": None}}).items():
                if answer is not None:
                    yield Response(
                        name, answer["value"], response.get("user_id"), response.get("status")
                    )


def _listed(record: Record, columns: list[str]) -> Iterator[Response]:
    """1.x on the hub: a column for each question, with a list of responses."""
    for name in columns:
        for response in as_list(record[name]):
            yield Response(name, response["value"], response.get("user_id"), response.get("status"))


def _single(record: Record, _: list[str]) -> Iterator[Response]:
    """The older records of 1.x have one annotation each."""
    if isinstance(value := record["annotation"], LISTS) or not (is_null(value) or value == ""):
        yield Response("annotation", value, record["annotation_agent"], record.get("status"))


def _by_user(responses: list[Response]) -> dict[tuple[Hashable, str, int], dict[str, object]]:
    """The answers under each user and status. Responses with no user are told apart by order."""
    found: dict[tuple[Hashable, str, int], dict[str, object]] = {}
    seen: Counter[Hashable] = Counter()
    for question, value, user, status in responses:
        who = None if is_null(user) or user in ("", "None") else user
        state = "" if is_null(status) else _plain(status).rpartition(".")[2]
        seen[who, state, question] += 1
        found.setdefault((who, state, seen[who, state, question]), {})[question] = _answer(value)
    return found


def _plain(status: object) -> str:
    return unicodedata.normalize("NFKC", str(status)).strip().lower()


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
        if name in table.frame and not any(is_null(x) or x == "" for x in table.column(name)):
            return table.column(name)
    table.remarks.append("The records have no ids, and are numbered from 0.")
    return pd.Series(range(len(table.frame)), name="record")


def _data(record: Record, columns: list[str]) -> Record:
    """The fields and the metadata, which ``--item-col`` may name and which spans mark."""
    own = (*(f"{name}{mark}" for name in columns for mark in ".-"), "_server_id")
    inner = {f"metadata.{key}": x for key, x in _object(record.get("metadata")).items()}
    outer = {
        name: x
        for name, x in record.items()
        if name not in (*columns, "status", "metadata") and not str(name).startswith(own)
    }
    return outer | inner | _object(record.get("fields"))


def _object(cell: object) -> Record:
    return as_dict(cell) if isinstance(cell, dict) or str(cell).startswith("{") else {}


def _suggestions(record: Record) -> int:
    flat = [x for name, x in record.items() if str(name).endswith((".suggestion", "-suggestion"))]
    nested = decoded(record.get("suggestions"))
    inner = list(nested.values()) if isinstance(nested, dict) else nested
    every = [*flat, *(inner if isinstance(inner, LISTS) else [])]
    return sum(not is_null(x) and not (isinstance(x, str) and not x) for x in every)
