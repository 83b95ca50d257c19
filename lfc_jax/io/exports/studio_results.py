"""The results of one Label Studio annotation as answers, from the JSON or from a flat export."""

from typing import cast

from lfc_jax.io.exports.export import as_list, one_class
from lfc_jax.io.labels.orders import Ranking
from lfc_jax.io.labels.sets import LISTS, Record, structure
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


def answers_of(annotation: Record) -> dict[str, dict[int | None, object]]:
    """By question, then by the index of the task's item, which is None for the whole task.

    A relation between two regions belongs to no question.
    """
    values: dict[str, dict[int | None, list[Record]]] = {}
    for result in as_list(annotation.get("result")):
        if result.get("type") != "relation":
            index = result.get("item_index")
            by_index = values.setdefault(str(result["from_name"]), {})
            by_index.setdefault(index if index is None else int(index), []).append(result["value"])
    return {name: {i: _answer(x) for i, x in parts.items()} for name, parts in values.items()}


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
