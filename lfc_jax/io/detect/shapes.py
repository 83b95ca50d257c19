"""Recognise answers that are no classes or numbers, and name the task that reads them."""

import re
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from lfc_jax.data.codes import trimmed
from lfc_jax.data.kind import LabelKind
from lfc_jax.io.columns import all_names, leaf, simplify, words
from lfc_jax.io.detect.detector import Search, coded, groups, n_groups
from lfc_jax.io.exports.export import FREE_TEXT
from lfc_jax.io.labels.kinds import OUTCOMES, TAGS, CandidateSet, Number, OneClass
from lfc_jax.io.labels.orders import RANKINGS, are_rankings, says_rank
from lfc_jax.io.labels.sets import first_values
from lfc_jax.io.labels.spans import SPANS
from lfc_jax.io.reading import Hint, flag

BOXES, POLYGONS = "boxes", "polygons"
RANKED = replace(flag("task", "pairwise"), kind=OUTCOMES)

_TASKS = (
    (r"boxes\b.*", flag("task", "boxes")),
    (FREE_TEXT, flag("task", "text")),
    (RANKINGS, RANKED),
    (SPANS, replace(flag("task", "sequence"), kind=TAGS)),
)
_CORNERS = (
    "xmin ymin xmax ymax",
    "minx miny maxx maxy",
    "x1 y1 x2 y2",
    "x0 y0 x1 y1",
    "xtl ytl xbr ybr",
    "left top right bottom",
    "left top width height",
    "x y width height",
    "x y w h",
    "cx cy w h",
    "xcenter ycenter width height",
)
_OUTLINE = re.compile(
    r"\s*(MULTI)?POLYGON\s*\(|(-?[\d.]+,-?[\d.]+[; ]){2,}-?[\d.]+,-?[\d.]+$", re.I
)
_UNSPACED = re.compile(r"[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]{6}")


def task_for(what: str) -> Hint | None:
    """The flag of the task that reads such answers, if one does."""
    return next((hint for pattern, hint in _TASKS if re.fullmatch(pattern, what)), None)


def reads_plain_values(kind: LabelKind) -> bool:
    """Whether an answer is a class, some classes or a number. Other kinds know their own shapes."""
    return isinstance(kind, OneClass | CandidateSet | Number)


def coordinate_columns(names: Iterable[Hashable]) -> list[Hashable]:
    """The four columns that place a box, or the one that is named for boxes.

    >>> coordinate_columns(["image", "bbox_x", "bbox_y", "bbox_w", "bbox_h"])
    ['bbox_x', 'bbox_y', 'bbox_w', 'bbox_h']
    """
    plain = {re.sub("^(bb|b|boundingb)ox(?=.)", "", simplify(leaf(name))): name for name in names}
    for corners in map(str.split, _CORNERS):
        if plain.keys() >= set(corners):
            return [plain[corner] for corner in corners]
    return [plain[word] for word in ("bbox", "boundingbox") if word in plain]


def shape_hints(search: Search) -> list[Hint]:
    """For a table that lacks a role: the other tasks for which its columns are named."""
    names = list(search.table.frame)
    if not reads_plain_values(search.kind):
        return []
    if (corners := coordinate_columns(names)) and (boxes := task_for(BOXES)):
        return [boxes.when(f"the workers drew the boxes in {all_names(corners)}")]
    ranks = list(filter(says_rank, names))
    return [RANKED.when(f"{all_names(ranks)} puts items in order")] if ranks else []


def shape_in(labels: pd.Series) -> str:
    """What the cells hold, if that is boxes, polygons or rankings."""
    cells = first_values(labels)
    drawn = [_drawing(cell, bool(words(labels.name) & {"box", "boxes", "bbox"})) for cell in cells]
    for what in (BOXES, POLYGONS):
        if 2 * drawn.count(what) > len(drawn):
            return what
    return RANKINGS if are_rankings(cells, labels.name) else ""


def _drawing(cell: object, is_named: bool) -> str:
    if isinstance(cell, str):
        return POLYGONS * bool(_OUTLINE.match(cell))
    if isinstance(cell, dict):
        if coordinate_columns(cell):
            return BOXES
        return POLYGONS * bool(cell.keys() & {"points", "polygon", "vertices", "segmentation"})
    if not isinstance(cell, list | tuple) or not cell:
        return ""
    if isinstance(cell[0], dict):
        return _drawing(cell[0], is_named)
    numbers, first = list(_numbers(cell)), list(_numbers(cell[0]))
    if not isinstance(cell[0], list | tuple):  # A flat list may be a set of numbered classes.
        is_measured = is_named or any(x % 1 for x in numbers)
        return BOXES * (len(numbers) == 4 and is_measured)
    size = len(numbers) if len(first) == 2 == len(cell[0]) else len(first)
    return BOXES if size in (4, 5) else POLYGONS if size > 5 else ""


def _numbers(value: object) -> Iterator[float]:
    if isinstance(value, list | tuple):
        for member in value:
            yield from _numbers(member)
    elif isinstance(value, int | float):
        yield value


def free_text_share(labels: pd.Series, items: pd.Series) -> float:
    """The share of the answers that no earlier one equals, if they are free text, and else 0.

    Free text is phrases that belong to one item each, while classes recur from item to item.
    """
    if labels.dtype.kind != "O":
        return 0.0
    text = trimmed(labels)
    given = (text != "").to_numpy()
    spellings, phrases = pd.factorize(text[given])
    is_phrase = np.array([_is_phrase(phrase) for phrase in phrases], bool)
    if len(spellings) < 4 or is_phrase[spellings].mean() < 0.6:
        return 0.0
    label, item = coded(text[given]), coded(items[given])
    first = np.unique(groups(label, item), return_index=True)[1]
    is_own = (np.bincount(label[first]) == 1)[label]
    is_free = is_own.mean() >= 0.8 and n_groups(label) >= n_groups(item) > 1
    return n_groups(label) / len(label) if is_free else 0.0


def _is_phrase(text: str) -> bool:
    is_set = "|" in text or text.startswith(("[", "{", "("))
    return not is_set and (len(text.split()) > 2 or bool(_UNSPACED.search(text)))
