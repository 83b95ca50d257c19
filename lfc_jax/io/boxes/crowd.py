"""From any source of boxes to a `Crowd`, or to the true boxes of some of a crowd's images."""

from dataclasses import replace
from pathlib import PurePath
from typing import NamedTuple, cast

import numpy as np
import pandas as pd

from lfc_jax.aggregation.box_matching import SAME_CLUSTER, Boxes, match
from lfc_jax.annotations import Gold
from lfc_jax.data.crowd import Crowd
from lfc_jax.data.names import look_up
from lfc_jax.errors import InputError, check_choice, count, first_few
from lfc_jax.io.boxes.drawn import PIXELS, WHOLE_IMAGE, Drawn
from lfc_jax.io.boxes.folders import ALSO_READ, read_exports
from lfc_jax.io.boxes.kind import BoxSets, sets_of
from lfc_jax.io.boxes.tables import SKIPPED, read_table
from lfc_jax.io.columns import called
from lfc_jax.io.formats.tables import open_table
from lfc_jax.io.gold.classes import GoldSource, match_gold, with_classes
from lfc_jax.io.labels.cells import read_classes
from lfc_jax.io.limits import MAX_FLOAT, MAX_WORKERS, check_limit
from lfc_jax.io.reading import AmbiguityError, Reading, chosen_layout, flag, spelling_of
from lfc_jax.io.repeats import REPEATS
from lfc_jax.io.sources.files import File
from lfc_jax.io.sources.parts import Part, Parts, Source, gather
from lfc_jax.io.table import Table, filled

MAX_IMAGE_BOXES = 20_000
"""Of all workers on one image. The time to match them grows with the square of their number."""

# Gold is in other units if it and the workers have so many boxes, and under this share match.
_FEWEST_TO_JUDGE, _LEAST_MATCHED = 5, 0.05


class Truth(NamedTuple):
    """The true boxes of some images, whose labels are codes of ``classes``."""

    table: Table
    items: pd.Index
    boxes: Boxes
    classes: pd.Index


def read_boxes(source: Source, reading: Reading) -> Crowd:
    """Each answer is what one worker drew on one image. See docs/boxes.md."""
    if option := chosen_layout(reading) or ("anonymous" if reading.get("anonymous") else None):
        raise InputError(f"--{option.replace('_', '-')} does not suit boxes; see docs/boxes.md")
    drawn = _open(source, reading, "annotations")
    table, how_read = drawn.table, drawn.table.how_read()
    (item, items), (worker, workers) = table.ids("item"), table.ids("worker")
    remedy = "choose the column of workers with --worker-col"
    check_limit(table.name, len(workers), MAX_WORKERS, "workers", remedy)
    size = np.full((len(items), 2), np.nan)
    np.fmax.at(size, item, drawn.image_size)
    answer, first = _answers(drawn, item.astype(np.int64) * len(workers) + worker, reading)
    boxes, classes = _boxes(drawn, answer)
    if not len(boxes.owner):
        raise InputError(" ".join([f"{table.name}: nobody drew a box.", *table.notes()]))
    item, worker = item[first], worker[first]
    _check_crowded(table.name, item[boxes.owner], items)
    _check_scales(table.name, boxes, worker, workers)
    notes = list(table.remarks)
    if len(workers) > 1 and np.bincount(item).max() == 1:
        notes.append("Warning: no image has two answers; check that the workers name them alike.")
    kind, label = BoxSets(boxes, len(item), size, drawn.units, drawn.columns), np.arange(len(item))
    crowd = Crowd(
        table.name, item, worker, label, items, workers, classes, table.left_out, kind=kind
    )
    return replace(crowd, notes=notes, spelling=table.spelling, how_read=how_read)


def read_truth(crowd: Crowd, source: GoldSource, reading: Reading, what: str) -> Truth:
    """True boxes, in any form that annotations may have, under the crowd's names and units."""
    if isinstance(source, pd.Series | dict):
        series = pd.Series(source, dtype=object)
        source = pd.DataFrame({"item": series.index.to_flat_index(), "label": series.array})
    kept = "item_col", "label_col", "box_cols", "box_format", "encoding", "question"
    options = cast(Reading, {key: value for key, value in reading.items() if key in kept})
    drawn = _open(cast(Source, source), options, what, crowd)
    item, items = drawn.table.ids("item")
    if len(pd.DataFrame({"item": item, "answer": drawn.answer}).drop_duplicates()) > len(items):
        twice = pd.Series(drawn.answer).groupby(item).nunique().to_numpy() > 1
        raise InputError(f"{drawn.table.name}: image {first_few(items[twice], 1)} is in it twice")
    items = _as_named(crowd, items)
    _convert_units(drawn, crowd, look_up(crowd.items, items)[item])
    boxes, classes = _boxes(drawn, item)
    _check_crowded(drawn.table.name, boxes.owner, items)
    if len(boxes.owner) and not len(classes) and len(crowd.classes) > 1:
        raise InputError(f"{drawn.table.name}: its boxes have no classes, and {crowd.name}'s do")
    if len(classes) and not len(crowd.classes):
        drawn.table.remarks.append(f"The workers gave no classes, so the {what} ones are not used.")
        boxes, classes = boxes._replace(label=0 * boxes.label), classes[:0]
    return Truth(drawn.table, items, boxes, classes if len(classes) else crowd.classes[:1])


def with_gold_boxes(crowd: Crowd, source: GoldSource, reading: Reading, what: str) -> Crowd:
    """The crowd with these true boxes, in place of any that the same images had."""
    table, items, boxes, classes = read_truth(crowd, source, reading, what)
    if table.left_out["blank label"] or table.left_out[SKIPPED]:
        table.remarks.append("Write [] for an image that has no object.")
    crowd, numbers = replace(crowd, notes=crowd.notes + table.notes()), np.arange(len(items))
    crowd, item, matched = match_gold(crowd, pd.Series(numbers, items), table.name, what)
    boxes = boxes.of_each(matched.to_numpy())
    check_overlaps(table.name, crowd, item, boxes)
    if len(classes) and len(boxes.owner):
        crowd = with_classes(crowd, classes[np.unique(boxes.label)], table.name, what)
        boxes = boxes._replace(label=crowd.find_classes(classes)[boxes.label])
    kind, label, known = sets_of(crowd), np.zeros(len(crowd.items), int), crowd.known.copy()
    if crowd.gold is not None:
        label[:] = crowd.gold.label
    label[item], known[item] = kind.n_sets + np.arange(len(item)), True
    empty = len(item) - len(np.unique(boxes.owner))
    notes = [f"Of those, {count(empty, 'image')} had no {what} box."] * bool(empty)
    kind = kind.with_sets(boxes, len(item))
    return replace(crowd, kind=kind, gold=Gold(label, known), notes=crowd.notes + notes)


def _open(source: Source, reading: Reading, what: str, crowd: Crowd | None = None) -> Drawn:
    """``crowd`` is given for true boxes, to which its options apply only where they fit."""
    parts = _unpacked(gather(source, what, ALSO_READ), what)
    spelling = spelling_of(reading) if crowd is None else crowd.spelling
    options = reading if crowd is None else reading | {"box_format": None}
    if (drawn := read_exports(parts, options, crowd is None)) is not None:
        drawn.table.spelling = spelling
        return drawn
    roles = {"item": reading.get("item_col")}
    roles |= {"worker": reading.get("worker_col")} if crowd is None else {}
    table = open_table(parts, roles, what, reading=reading)
    table.spelling = spelling
    if crowd is None:
        return read_table(table, reading, True)
    if called(table.frame, "confidence") and what == "audit":
        table.remarks.append(
            f"Warning: {table.name} looks like this program's own output. Its boxes are no check "
            "unless somebody has verified each of them."
        )
    return _read_true_table(table, reading, sets_of(crowd))


def _read_true_table(table: Table, reading: Reading, kind: BoxSets) -> Drawn:
    """The annotations' options hold for columns like theirs. Others first go by their own names."""
    usual: Reading = {
        "item_col": reading.get("item_col") if _has(table, reading.get("item_col")) else None,
        "label_col": reading.get("label_col") if _has(table, reading.get("label_col")) else None,
    }
    is_alike = kind.columns and all(called(table.frame, name) for name in kind.columns)
    if not is_alike or called(table.frame, "confidence"):
        try:
            return read_table(table.copy(), usual, False)
        except InputError:
            if not any(map(reading.get, ("box_cols", "box_format", "question"))):
                raise
    return read_table(table, reading | usual, False)


def _has(table: Table, names: str | None) -> bool:
    return names is not None and any(called(table.frame, x) for x in (names, *names.split(",")))


def _unpacked(parts: Parts, what: str) -> Parts:
    """A folder may hold an archive for each worker."""
    found: list[Part] = []
    for part in parts.parts:
        if part.inside is not None and part.inside.suffix.lower() == ".zip":
            inner = gather(cast(File, part.content), what, ALSO_READ)
            found, parts.notes = found + inner.parts, parts.notes + inner.notes
        else:
            found.append(part)
    return replace(parts, parts=found)


def _answers(drawn: Drawn, pair: np.ndarray, reading: Reading) -> tuple[np.ndarray, np.ndarray]:
    """Each row's answer, or -1 if a later one replaces it; and a row of each answer.

    ``pair`` stands for a row's image and worker, by which the answers are sorted.
    """
    table, repeats = drawn.table, reading.get("repeats")
    if repeats is not None:
        check_choice("repeats", repeats, REPEATS)
    version = 0 * drawn.answer if repeats == "join" else drawn.answer
    order = np.lexsort((version, pair))
    starts = (np.diff(pair[order], prepend=-1) != 0) | (np.diff(version[order], prepend=-1) != 0)
    answer, first = np.empty(len(pair), int), order[starts]
    answer[order] = starts.cumsum() - 1
    replaced = np.diff(pair[first], append=-1) == 0
    if repeats == "keep" or not replaced.any():
        return answer, first
    one, other = (int(first[replaced.argmax() + step]) for step in (0, 1))
    files = table.origins.file_of(table.frame.index[[one, other]]) if table.origins else [0, 0]
    if repeats is None and not (drawn.revises and files[0] == files[1]):
        hints = [flag("repeats", name) for name in ("join", "last", "keep")]
        raise AmbiguityError(
            f"{table.place(other)}: the same worker also answered this image in "
            f"{table.place(one)}; give --repeats join if the two are parts of one answer, "
            "--repeats last if the later replaces the earlier, or --repeats keep to count both"
            + "; or --file-is-worker if the files are different people's"
            * (files[0] != files[1]),
            *hints,
        )
    why = "replaced by the worker's later answer (--repeats keep counts them)"
    table.left_out[why] += int(replaced[answer].sum())
    return np.where(replaced, -1, (~replaced).cumsum() - 1)[answer], first[~replaced]


def _boxes(drawn: Drawn, owner: np.ndarray) -> tuple[Boxes, pd.Index]:
    """The boxes of the rows that have an owner, sorted so that the rows' order changes nothing."""
    table, corners = drawn.table, drawn.corners
    is_box = (owner >= 0) & ~np.isnan(corners[:, 0])
    if (huge := is_box & (np.abs(corners) > MAX_FLOAT).any(1)).any():
        raise InputError(f"{table.place(int(huge.argmax()))}: a side of the box is too large")
    has_area = (corners[:, 2:] > corners[:, :2]).all(1) & (_area(corners) > 1 / MAX_FLOAT)
    table.left_out["a box with no area"] += int((is_box & ~has_area).sum())
    rows = np.flatnonzero(is_box & has_area)
    column, label, classes = (
        table.columns["label"].iloc[rows],
        np.zeros(len(rows), int),
        pd.Index([]),
    )
    if column.dtype == object:
        column = column.map(lambda x: None if isinstance(x, list) and not x else x)
    if filled(column).any():
        named = replace(table, frame=table.frame.iloc[rows, :0], columns={"label": column})
        cell, values, classes = read_classes(named)
        if (cell < 0).any():
            raise InputError(
                f"{named.place(int(cell.argmin()))}: the box has no class, though others have"
            )
        if values.ndim > 1:
            place = named.place(int(values.sum(1)[cell].argmax()))
            raise InputError(f"{place}: the box has several classes, and can have only one")
        label = values[cell]
    order = np.lexsort((label, *corners[rows].T[::-1], owner[rows]))
    boxes = Boxes(owner[rows[order]], corners[rows[order]], label[order].astype(np.int32))
    again = np.zeros(len(order), bool)
    again[1:] = (np.diff(boxes.owner) == 0) & (np.diff(boxes.label) == 0)
    again[1:] &= (boxes.corners[1:] == boxes.corners[:-1]).all(1)
    table.left_out["the same box again"] += int(again.sum())
    return boxes.where(~again), classes


def _area(corners: np.ndarray) -> np.ndarray:
    return np.asarray((corners[:, 2] - corners[:, 0]) * (corners[:, 3] - corners[:, 1]))


def _check_crowded(name: str, image: np.ndarray, items: pd.Index) -> None:
    sizes = np.bincount(image, minlength=1)
    where = f"{name}, image {first_few(items[[int(sizes.argmax())]])}"
    check_limit(where, int(sizes.max()), MAX_IMAGE_BOXES, "boxes", "cut the image into tiles")


def _check_scales(name: str, boxes: Boxes, worker: np.ndarray, workers: pd.Index) -> None:
    """Refuse a table in which some workers have fractions of the image, and others pixels."""
    furthest = pd.Series(boxes.corners[:, 2:].max(1)).groupby(worker[boxes.owner]).max()
    small, large = (workers[furthest.index[x]] for x in (furthest <= 1.01, furthest > 10))
    if len(small) and len(large):
        raise InputError(
            f"{name}: the boxes of worker {first_few(small[:1])} seem to be fractions of the "
            f"image, and those of {first_few(large[:1])} pixels; give them all in the same units"
        )


def _as_named(crowd: Crowd, items: pd.Index) -> pd.Index:
    """One tool names an image ``a/7.jpg``, and another ``7``."""
    if (look_up(crowd.items, items) >= 0).any():
        return items
    ours, theirs = (
        pd.Index([PurePath(str(x)).stem for x in names]) for names in (crowd.items, items)
    )
    if ours.has_duplicates or theirs.has_duplicates:
        return items
    found = look_up(ours, theirs)
    return pd.Index(np.where(found >= 0, crowd.items.astype(object)[found], items.astype(object)))


def _convert_units(drawn: Drawn, crowd: Crowd, item: np.ndarray) -> None:
    """``item`` has each row's code in the crowd, or -1."""
    kind = sets_of(crowd)
    ours, theirs = kind.likely_units, drawn.units
    if not theirs or theirs == ours:
        return
    size = np.where(np.isnan(drawn.image_size), kind.image_size[item], drawn.image_size)
    whole = [np.tile(size, 2) if x == PIXELS else WHOLE_IMAGE[x] for x in (ours, theirs)]
    corners = np.where(item[:, None] >= 0, drawn.corners * whole[0] / whole[1], np.nan)
    if (np.isnan(corners[:, 0]) & ~np.isnan(drawn.corners[:, 0]) & (item >= 0)).any():
        raise InputError(
            f"{drawn.table.name}: its boxes are in {theirs} and those of {crowd.name} are not, and "
            "neither gives the images' sizes"
        )
    drawn.corners = corners
    drawn.table.remarks.append(f"Turned {drawn.table.name} from {theirs} into {ours}.")


def check_overlaps(name: str, crowd: Crowd, item: np.ndarray, truth: Boxes) -> None:
    """Refuse true boxes that hardly touch the workers', as they do in other units.

    ``item`` has the crowd's code for each of their owners.
    """
    place, rows = crowd.answers.rows_of(item)
    kind = sets_of(crowd)
    theirs, true = kind.boxes.of_each(crowd.label[rows]), truth.of_each(place)
    fewer = min(len(theirs.owner), len(true.owner))
    if min(fewer, len(truth.owner)) < _FEWEST_TO_JUDGE:
        return
    theirs, true = (x._replace(label=0 * x.label) for x in (theirs, true))
    if (match(theirs, true, SAME_CLUSTER, by_class=False) >= 0).sum() < _LEAST_MATCHED * fewer:
        raise InputError(
            f"{name}: hardly any of its boxes overlaps a worker's on the same image; give them in "
            f"the units of {crowd.name}{f', which are {kind.units}' * bool(kind.units)}"
        )
