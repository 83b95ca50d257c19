"""Label Studio's exports: JSON with tasks and their annotations, and the flat CSV and JSON-MIN."""

from typing import Any

import numpy as np
import pandas as pd

from lfc_jax.codes import trimmed
from lfc_jax.errors import InputError, count, first_few
from lfc_jax.io.columns import is_unnamed
from lfc_jax.io.exports.export import Export, data_columns, drop_where, headers
from lfc_jax.io.labels.regions import Regions
from lfc_jax.io.labels.sets import structure
from lfc_jax.io.table import Table

_TITLE = "a Label Studio export"
_TWICE = "the same annotation again"
_OWN = {"id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time", "agreement"}
_OWN |= {"was_cancelled", "ground_truth"}
_LISTS = (list, np.ndarray)


def read(table: Table) -> Export | None:
    """Cancelled annotations, drafts and predictions are no votes."""
    names = headers(table)
    nested = names.get("annotations") or names.get("completions")
    if nested and names.keys() & {"id", "data"}:
        lists = [cell for cell in table.column(nested) if isinstance(cell, _LISTS)]
        results = (isinstance(one, dict) and "result" in one for cell in lists for one in cell)
        if (lists and "data" in names) or any(results):
            return _read_tasks(table, nested)
    flat = {"id", "annotator"} <= names.keys() and names.keys() & {"annotation_id", "lead_time"}
    return _read_flat(table) if flat and "item" not in names else None


def _read_tasks(table: Table, nested: str) -> Export:
    """The table becomes a row for each annotation, with the task's data in its columns."""
    places, rows, answers, is_truth = [], [], [], []
    seen: set[str] = set()
    others = {"draft": 0, "prediction": 0}
    for position, task in enumerate(table.frame.to_dict("records")):
        try:
            data = task["data"] if isinstance(task.get("data"), dict) else {}
            name = task.get("id", position)
            annotations = _list(task[nested])
            table.left_out["a task with no annotation"] += not annotations
            for kind in others:
                others[kind] += len(_list(task.get(f"{kind}s")))
            for annotation in annotations:
                worker, answer = _worker(annotation.get("completed_by")), _answers(annotation)
                key = repr((str(name), annotation.get("id"), worker, sorted(answer.items())))
                if annotation.get("was_cancelled") or annotation.get("skipped"):
                    table.left_out["cancelled"] += 1
                elif key in seen and annotation.get("id") is not None:
                    table.left_out[_TWICE] += 1
                else:
                    seen.add(key)
                    places.append(table.frame.index[position])
                    rows.append(data | {"id": name, "completed_by": worker})
                    answers.append(answer)
                    is_truth.append(annotation.get("ground_truth") is True)
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise InputError(
                f"{table.place(position)}: not a task as Label Studio exports it: {error!r}"
            ) from error
    if found := [count(n, kind) for kind, n in others.items() if n]:
        table.remarks.append(f"Not counted as votes: {' and '.join(found)}.")
    table.frame = pd.DataFrame(rows, places, None if rows else ["id", "completed_by"], object)
    names = dict.fromkeys(name for answer in answers for name in answer)
    questions = {n: pd.Series([answer.get(n) for answer in answers], places, object) for n in names}
    gold = {name: column.where(np.array(is_truth)) for name, column in questions.items()}
    return Export(_TITLE, table.frame["id"], table.frame["completed_by"], questions, gold)


def _read_flat(table: Table) -> Export:
    """A row for each annotation, where the tasks' data and the answers are columns alike."""
    names = headers(table)
    drop_where(table, "was_cancelled", ("true",), "cancelled")
    columns = [n for lower, n in names.items() if lower not in _OWN and not is_unnamed(n)]
    if "annotation_id" in names:
        known = [names["id"], names["annotation_id"], names["annotator"], *columns]
        text = pd.DataFrame({name: trimmed(table.column(name)).array for name in known})
        table.drop(text.duplicated() & (text[names["annotation_id"]] != ""), _TWICE)
    item = table.column(names["id"])
    worker = table.column(names["annotator"]).astype(object).map(_worker)
    questions, sure = {}, []
    for name in columns:
        cells = table.column(name).tolist()
        answers = list(map(_flat_answer, cells))
        if any(a is not c for a, c in zip(answers, cells, strict=True)):
            sure.append(name)
        questions[name] = pd.Series(answers, item.index, object)
    return Export(_TITLE, item, worker, questions, {}, data_columns(questions, item, sure))


def _list(cell: Any) -> list[Any]:
    if isinstance(cell, _LISTS):
        return list(cell)
    if pd.isna(cell):
        return []
    raise TypeError(f"{first_few([cell])} is not a list")


def _worker(who: Any) -> Any:
    return who.get("id", who.get("email")) if isinstance(who, dict) else who


def _answers(annotation: dict[str, Any]) -> dict[str, Any]:
    """By question. A relation between two regions belongs to none."""
    values: dict[str, list[Any]] = {}
    for result in _list(annotation.get("result")):
        if result.get("type") != "relation":
            values.setdefault(str(result["from_name"]), []).append(result["value"])
    return {name: _answer(parts) for name, parts in values.items()}


def _flat_answer(cell: Any) -> Any:
    """A cell is the one choice, ``{"choices": [...]}``, or a list of values as in the JSON."""
    try:
        value = structure(cell) if isinstance(cell, str) else cell
        parts = value if isinstance(value, list) else [value]
        keys = {"choices", "rating", "number", "taxonomy", "labels", "start", "x", "points"}
        if parts and all(isinstance(part, dict) and part.keys() & keys for part in parts):
            return _answer(parts)
    except (ValueError, TypeError):
        pass  # Tasks' data can be anything; a label is checked when it is read.
    return cell


def _answer(parts: list[dict[str, Any]]) -> Any:
    parts = [{key: x for key, x in part.items() if x is not None} for part in parts]
    if len(parts) > 1 or parts[0].keys() & {"start", "x", "points"}:
        return Regions(parts)
    (value,) = parts
    if "taxonomy" in value:
        return tuple(" / ".join(path) for path in value["taxonomy"])
    for key in ("choices", "rating", "number", "text"):
        if key in value:
            return tuple(value[key]) if isinstance(value[key], _LISTS) else value[key]
    return value
