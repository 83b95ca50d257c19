"""The results of one Label Studio annotation as answers, from the JSON or from a flat export."""

from typing import NamedTuple, cast

import numpy as np
import pandas as pd

from lfc_jax.io.exports.export import one_class
from lfc_jax.io.exports.nested import Members
from lfc_jax.io.labels.orders import Ranking
from lfc_jax.io.labels.sets import LISTS, Record, object_column, structure
from lfc_jax.io.labels.spans import Regions, Unsupported

# A key of a result's value, and what it shows the result to be. The first that is present counts.
_UNSUPPORTED = {
    "points": "polygons",
    "radiusX": "ellipses",
    "height": "boxes",
    "sequence": "boxes",
    "x": "key points",
    "rle": "masks",
    "ranges": "segments of video",
    "startOffset": "spans of HTML or of paragraphs",
    "channel": "segments of audio",
    "instant": "segments of time series",
}
_SIMPLE = ("rating", "number", "selected", "datetime")
_KEYS = {"ranker", "choices", "taxonomy", "labels", "start", *_SIMPLE, *_UNSUPPORTED}


class Answers(NamedTuple):
    """An entry for each annotation, question and item of the task, in the order of the results."""

    annotation: np.ndarray
    question: np.ndarray
    part: np.ndarray
    """The index of the task's item, or None for the whole task."""
    value: np.ndarray


def answers_of(annotations: Members) -> Answers:
    """A relation between two regions belongs to no question."""
    results = annotations.inside("result", ["type", "from_name", "item_index", "value"])
    results = results.where(results["type"] != "relation")
    question = object_column(results.each(_name, results["from_name"])).to_numpy()
    part = results["item_index"]
    if pd.notna(part).any():
        part = object_column(results.each(lambda x: x if x is None else int(x), part)).to_numpy()
    keys = pd.DataFrame({"annotation": results.owner, "question": question, "part": part})
    group = keys.groupby(list(keys), sort=False, dropna=False).ngroup().to_numpy()
    order, sizes = np.argsort(group, kind="stable"), np.bincount(group)
    values, ends = results["value"][order].tolist(), sizes.cumsum()
    first = order[ends - sizes]
    known: dict[str, object] = {}

    def read(span: slice) -> object:
        # Most exports hold only a few distinct answers, many times over.
        if (text := repr(parts := values[span])) not in known:
            known[text] = _answer(parts)
        return known[text]

    found = results.where(first).each(read, map(slice, (ends - sizes).tolist(), ends.tolist()))
    return Answers(
        results.owner[first], question[first], part[first], object_column(found).to_numpy()
    )


def _name(question: object) -> str:
    if question is None:
        raise KeyError("from_name")
    return str(question)


def flat_answer(cell: object) -> tuple[object, bool]:
    """A cell's answer, and whether only an answer would be written so.

    It is the one choice, ``{"choices": [...]}``, or a list of values as in the JSON.
    """
    try:
        value = structure(cell) if isinstance(cell, str) else cell
        if isinstance(value, str):
            return one_class(value), False
        parts = list(value) if isinstance(value, LISTS) else [value]
        if parts and all(isinstance(part, dict) and part.keys() & _KEYS for part in parts):
            return _answer(cast(list[Record], parts)), True
        if len(parts) > 1:
            # A nested choice and the choices for several pictures both become a bare list.
            return Unsupported("bare lists, which the full JSON export explains,"), False
    except (ValueError, TypeError, AttributeError):
        pass  # Tasks' data can be anything; a label is checked when it is read.
    return cell, False


def _answer(parts: list[Record]) -> object:
    parts = [{key: x for key, x in part.items() if x is not None} for part in parts]
    if kind := next((what for key, what in _UNSUPPORTED.items() if key in parts[0]), None):
        return Unsupported(kind)
    if "start" in parts[0]:
        return _spans(parts)
    if any(repr(part) != repr(parts[0]) for part in parts):
        return Unsupported("answers about regions")
    value = parts[0]
    if "ranker" in value:
        lists = value["ranker"]
        return Ranking(lists["rank"]) if lists.keys() == {"rank"} else Unsupported("sorted buckets")
    if "taxonomy" in value:
        return tuple(" / ".join(path) for path in value["taxonomy"])
    if "choices" in value:
        choices = value["choices"] if isinstance(value["choices"], LISTS) else [value["choices"]]
        return tuple("/".join(x) if isinstance(x, LISTS) else x for x in choices)
    if "text" in value:
        lines = value["text"] if isinstance(value["text"], LISTS) else [value["text"]]
        return one_class(lines[0]) if len(lines) == 1 else tuple(lines)
    return next((value[key] for key in _SIMPLE if key in value), value)


def _spans(parts: list[Record]) -> Regions | Unsupported:
    if any(float(part[edge]) % 1 for part in parts for edge in ("start", "end")):
        return Unsupported("segments of audio")
    if not all("labels" in part for part in parts):
        return Unsupported("answers about regions")
    return Regions([x | {"start": int(x["start"]), "end": int(x["end"])} for x in parts])
