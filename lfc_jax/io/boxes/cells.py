"""The boxes in one cell: as lists or objects in JSON or Python, or as Label Studio's results."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from numbers import Real

import numpy as np
import pandas as pd

from lfc_jax.errors import first_few
from lfc_jax.io.boxes.drawn import CORNER_AND_SIZE, CORNERS, PER_CENT, UNNAMED, Box, named_sides
from lfc_jax.io.columns import simplify
from lfc_jax.io.labels.sets import LISTS, structure

CLASS_NAMES = "label labelname class classname category categoryname tag labelid classid categoryid"

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_PLAIN = re.compile(rf"[(\[]?\s*{_NUMBER}(?:(?:\s*[,;]\s*|\s+){_NUMBER}){{3}}\s*[)\]]?")
_INSIDE = ("bbox", "box", "boundingbox", "boxes", "bboxes", "boundingboxes", "objects")
_OTHER_SHAPES = ("points", "radiusX", "rle", "sequence", "keypointlabels")


class OtherShape:
    """A polygon, an ellipse, a mask, a key point or a track, which is not read."""


def boxes_in(cell: object) -> tuple[list[Box | OtherShape], bool]:
    """A cell's shapes, and whether it is one box and not a list of them; or a ValueError.

    >>> boxes_in("[([1, 2], [3, 4])]")[0][0][:2], boxes_in("1 2 3 4")[1], boxes_in("[]")
    (((1.0, 2.0, 3.0, 4.0), 'xyxy'), True, ([], False))
    """
    if isinstance(cell, str):
        text = cell.strip()
        if _PLAIN.fullmatch(text):
            cell = re.findall(_NUMBER, text)
        else:
            cell = structure(f"[{text[1:-1]}]" if text.startswith("(") else text) if text else None
    if not isinstance(cell, (*LISTS, Mapping)) and pd.isna(np.array(cell, object)):
        return [], True
    box = _one_box(cell)
    return ([box], True) if box is not None else (list(_shapes(cell)), False)


def box_texts(corners: np.ndarray, names: Sequence[object] | None) -> list[str]:
    """Each box as JSON that `boxes_in` reads back, with its class if there are ``names``.

    >>> print(*box_texts(np.array([[1, 2, 3.5, 4]]), ["owl"]))
    {"label": "owl", "x1": 1, "y1": 2, "x2": 3.5, "y2": 4}
    """
    form = '{%s"x1": %.8g, "y1": %.8g, "x2": %.8g, "y2": %.8g}'
    labels = [""] * len(corners) if names is None else map(_label_text, map(str, names))
    return [form % (name, *sides) for name, sides in zip(labels, corners.tolist(), strict=True)]


@lru_cache(maxsize=2**12)
def _label_text(name: str) -> str:
    return f'"label": {json.dumps(name, ensure_ascii=False)}, '


def _shapes(value: object) -> Iterator[Box | OtherShape]:
    if (box := _one_box(value)) is not None:
        yield box
    elif isinstance(value, LISTS):
        for member in value:
            yield from _shapes(member)
    elif isinstance(value, Mapping) and any(key in value for key in _OTHER_SHAPES):
        yield OtherShape()
    elif isinstance(value, Mapping) and (key := _keys(tuple(value))[2]) is not None:
        yield from _shapes(value[key])
    else:
        raise ValueError(f"{first_few([value])} is no box")


def _one_box(value: object) -> Box | None:
    if isinstance(value, Mapping):
        return _from_object(value)
    if not isinstance(value, LISTS):
        return None
    members = list(value)
    if len(members) == 2 and all(isinstance(x, LISTS) and len(x) == 2 for x in members):
        numbers = _numbers([*members[0], *members[1]])
        return None if numbers is None else Box(numbers, CORNERS)
    label = None
    if len(members) == 5 and (isinstance(members[0], str) or isinstance(members[4], str)):
        label = members.pop(0 if isinstance(members[0], str) else 4)
    numbers = _numbers(members) if len(members) == 4 else None
    return None if numbers is None else Box(numbers, UNNAMED, label)


def _from_object(value: Mapping[str, object]) -> Box | None:
    sides, label_key, inside = _keys(tuple(value))
    label = None if label_key is None else value[label_key]
    if any(key in value for key in _OTHER_SHAPES):
        return None
    if sides is None:
        box = None if inside is None else _one_box(value[inside])
        return box if box is None or label is None else box._replace(label=label)
    if (numbers := _numbers([value[side] for side in sides[0]])) is None:
        raise ValueError(f"a side of {first_few([value])} is no number")
    for key in ("rotation", "angle"):
        if (turn := _numbers([value.get(key) or 0])) is None or 1 < turn[0] % 360 < 359:
            raise ValueError("a box is rotated, and only upright ones are read")
    if "rectanglelabels" not in value and "original_width" not in value:
        return Box(numbers, sides[1], label)
    label = value.get("rectanglelabels", value.get("labels", label))
    size = _numbers([value.get("original_width"), value.get("original_height")])
    return Box(numbers, CORNER_AND_SIZE, label, size or (np.nan, np.nan), PER_CENT)


@lru_cache(maxsize=2**8)
def _keys(keys: tuple[str, ...]) -> tuple[tuple[list[str], str] | None, str | None, str | None]:
    """Of an object's keys: those of its sides, that of its class, and that of boxes inside it."""
    plain = {simplify(key): key for key in keys}
    label, inside = (
        next((plain[name] for name in names if name in plain), None)
        for names in ((*CLASS_NAMES.split(), "name"), _INSIDE)
    )
    return named_sides(keys), label, inside


def _numbers(values: Sequence[object]) -> tuple[float, ...] | None:
    numbers = []
    for value in values:
        is_text = isinstance(value, str) and re.fullmatch(_NUMBER, value.strip())
        if isinstance(value, bool) or not (is_text or isinstance(value, Real)):
            return None
        numbers.append(float(str(value)))
    return tuple(numbers)
