"""What every reader of boxes gives, and the conventions in which four numbers place a box."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd

from lfc_jax.errors import InputError, check_choice, count
from lfc_jax.io.columns import simplify
from lfc_jax.io.reading import AmbiguityError, flag
from lfc_jax.io.table import Table

Name = TypeVar("Name", bound=Hashable)

PIXELS, PER_CENT, FRACTIONS = "pixels", "per cent of the image", "fractions of the image"
WHOLE_IMAGE = {PER_CENT: 100, FRACTIONS: 1}
"""The width and the height of an image, in the units that are not pixels."""
CORNERS, CORNER_AND_SIZE, CENTRE_AND_SIZE = "xyxy", "xywh", "cxcywh"
FORMATS = {
    CORNERS: "two corners",
    CORNER_AND_SIZE: "the top left corner, a width and a height",
    CENTRE_AND_SIZE: "the centre, a width and a height",
    "yxyx": "two corners with y first",
}
POINT_AND_SIZE, UNNAMED = "a point and a size", "four numbers"
"""The two ways to write a box that do not say which convention they follow."""

_SIZES = ("width height", "w h")
_NAMED = [
    *(
        (CORNERS, names)
        for names in (
            "x0 y0 x1 y1",
            "x1 y1 x2 y2",
            "xmin ymin xmax ymax",
            "minx miny maxx maxy",
            "left top right bottom",
            "xtl ytl xbr ybr",
        )
    ),
    *(
        (convention, f"{point} {size}")
        for convention, points in (
            (CORNER_AND_SIZE, ("left top", "xmin ymin", "minx miny", "x0 y0", "x1 y1")),
            (CENTRE_AND_SIZE, ("cx cy", "xc yc", "xcenter ycenter", "centerx centery")),
            (CENTRE_AND_SIZE, ("xcentre ycentre", "centrex centrey")),
            (POINT_AND_SIZE, ("x y",)),
        )
        for point in points
        for size in _SIZES
    ),
]
# So many boxes, and this share of them, must contradict a convention for that to count.
_FEWEST_AGAINST, _SHARE_OFF_THE_IMAGE, _SHARE_REVERSED = 3, 0.02, 0.3


@dataclass
class Drawn:
    """A row for each box, and one for each answer that has none, whose corners are NaN.

    Attributes:
        table: Its roles are ``item``, ``label`` and, unless these are true boxes, ``worker``.
        corners: ``[rows, 4]``
        image_size: ``[rows, 2]``, in pixels, or NaN.
        answer: Rows of one image and worker are one answer if this is the same.
        units: Blank if the file does not say.
        revises: Whether a worker's second answer to an image is known to replace the first.
        columns: The four that placed each box, if the source has such.
    """

    table: Table
    corners: np.ndarray
    image_size: np.ndarray
    answer: np.ndarray
    units: str = ""
    revises: bool = False
    columns: tuple[Hashable, ...] = ()


class Box(NamedTuple):
    """One box as a file has it."""

    numbers: tuple[float, ...]
    convention: str
    label: object = None
    image_size: tuple[float, ...] = (np.nan, np.nan)
    units: str = ""


NOTHING = Box((np.nan,) * 4, CORNERS)


def named_sides(names: Iterable[Name]) -> tuple[list[Name], str] | None:
    """The four of these names that place a box, and their convention.

    >>> named_sides(["id", "bbox_left", "bbox_top", "bbox_w", "bbox_h"])
    (['bbox_left', 'bbox_top', 'bbox_w', 'bbox_h'], 'xywh')
    """
    names = list(names)
    # A box's own width has the prefix of its other sides, where a plain one may be the image's.
    for prefix in ("bbox", "box", "boundingbox", ""):
        plain = {
            simplify(x).removeprefix(prefix): x for x in names if simplify(x).startswith(prefix)
        }
        for convention, sides in _NAMED:
            if all(side in plain for side in sides.split()):
                return [plain[side] for side in sides.split()], convention
    return None


def to_corners(table: Table, numbers: np.ndarray, convention: str, given: str | None) -> np.ndarray:
    """``x1, y1, x2, y2``. ``given`` is the user's convention, which is asked for if need be."""
    if given is not None:
        check_choice("box_format", given, FORMATS)
    chosen, drawn = given or convention, numbers[~np.isnan(numbers[:, 0])]
    if not len(drawn):
        return numbers
    if chosen == POINT_AND_SIZE:
        off = int((drawn[:, :2] < 0.4 * drawn[:, 2:]).any(1).sum())
        if (
            off < max(_FEWEST_AGAINST, _SHARE_OFF_THE_IMAGE * len(drawn))
            or (drawn < 0).mean() > 0.01
        ):
            raise _which(table, drawn[0], CORNER_AND_SIZE, CENTRE_AND_SIZE)
        table.remarks.append(
            f"Took x and y for the top left corner, since as the centre they would put "
            f"{count(off, 'box')} off the image; --box-format {CENTRE_AND_SIZE} says otherwise."
        )
        chosen = CORNER_AND_SIZE
    if chosen == UNNAMED:
        raise _which(table, drawn[0], *FORMATS)
    first, second = numbers[:, :2], numbers[:, 2:]
    if chosen == CORNER_AND_SIZE:
        second = first + second
    elif chosen == CENTRE_AND_SIZE:
        first, second = first - second / 2, first + second / 2
    elif chosen != CORNERS:
        first, second = first[:, ::-1], second[:, ::-1]
    if backwards := int((second < first).any(1).sum()):
        if given is None and chosen == CORNERS and backwards > _SHARE_REVERSED * len(drawn):
            example = numbers[(second < first).any(1)][0]
            raise _which(table, example, CORNERS, CORNER_AND_SIZE, CENTRE_AND_SIZE)
        table.remarks.append(
            f"{'Warning: ' * (backwards > _SHARE_REVERSED * len(drawn))}{backwards:,} of "
            f"{count(len(drawn), 'box')} in {table.name} run from the right or from the bottom, "
            "and were turned round."
        )
    return np.hstack([np.minimum(first, second), np.maximum(first, second)])


def from_boxes(table: Table, boxes: list[Box], answer: np.ndarray, given: str | None) -> Drawn:
    """``table`` has a row for each of the boxes. One with no class of its own keeps the row's."""
    numbers = np.array([box.numbers for box in boxes], float).reshape(-1, 4)
    is_box = np.array([box is not NOTHING for box in boxes], bool)
    if (bad := is_box & ~np.isfinite(numbers).all(1)).any():
        raise InputError(f"{table.place(int(bad.argmax()))}: a box has a side that is not finite")
    convention, conventions = pd.factorize(np.array([box.convention for box in boxes], object))
    for code, name in enumerate(conventions):
        rows = convention == code
        numbers[rows] = to_corners(table, numbers[rows], name, given)
    units = {box.units for box in boxes if box is not NOTHING}
    if len(units) > 1:
        found = " and some in ".join(sorted(x or "units that are not stated" for x in units))
        raise InputError(f"{table.name}: some boxes are in {found}; export them all in one way")
    label = pd.Series([box.label for box in boxes], table.frame.index, object)
    if label.notna().any() or "label" not in table.columns:
        if "label" in table.columns:
            label = label.where(label.notna(), table.columns["label"].astype(object))
        table.columns["label"] = label
        table.described["label"] = "each box's own" if label.notna().any() else "none"
    size = np.array([box.image_size for box in boxes], float).reshape(-1, 2)
    return Drawn(table, numbers, size, answer, next(iter(units), ""))


def _which(table: Table, example: np.ndarray, *formats: str) -> AmbiguityError:
    hints = [flag("box-format", name) for name in formats]
    choices = "; ".join(f"{hint} for {FORMATS[x]}" for hint, x in zip(hints, formats, strict=True))
    numbers = ", ".join(f"{x:g}" for x in example)
    message = f"{table.name}: it is not clear how {numbers} places a box; give {choices}"
    return AmbiguityError(message, *hints)
