"""Tables of boxes: with a row for each box, or with an answer's boxes in a cell."""

from collections.abc import Hashable
from contextlib import suppress

import numpy as np
import pandas as pd

from lfc_jax.data.codes import trimmed
from lfc_jax.errors import InputError, count, first_few
from lfc_jax.io.boxes.cells import CLASS_NAMES, OtherShape, boxes_in
from lfc_jax.io.boxes.drawn import NOTHING, UNNAMED, Box, Drawn, from_boxes, named_sides, to_corners
from lfc_jax.io.columns import called, candidates, find_column, is_unnamed
from lfc_jax.io.detect.detector import Search
from lfc_jax.io.detect.exports import find_export
from lfc_jax.io.exports.export import as_dict, as_list, headers, in_record, records
from lfc_jax.io.labels.kinds import CLASSES
from lfc_jax.io.labels.numbers import read_numbers
from lfc_jax.io.labels.sets import LISTS, Record, object_column
from lfc_jax.io.reading import AmbiguityError, Reading, flag, listed
from lfc_jax.io.table import JoinItem, Table, filled

SKIPPED = "blank, though later rows are filled in"

_IMAGE_NAMES = "item itemid image imageid imagename img imgid filename file imagepath imageurl"
_IMAGE_SIZES = ("imagewidth imageheight", "imgwidth imgheight", "width height")
_NO_NUMBER = ("na", "nan", "n/a", "null", "none")
_STUDIO_BOXES = "_boxes"
_TRACK = "sequence"
_CELLS_LOOKED_AT = 20


def read_table(table: Table, reading: Reading, has_workers: bool) -> Drawn:
    """True boxes have no workers, and a blank cell among them is an image that nobody checked."""
    is_studio = _gather_studio_results(table, reading.get("question"))
    if reading.get("question") is not None and not is_studio:
        raise InputError(
            f"{table.name}: choose the column of boxes with --box-cols, not --question"
        )
    search = Search(table, CLASSES, reading)
    export, table = find_export(search), search.table
    if export is not None:
        table.layout = export.title
        ids = {"item": export.item, "worker": export.worker}
        table.columns = {role: column for role, column in ids.items() if column is not None}
        if export.caveat and has_workers and not any(map(reading.get, export.caveat.settled_by)):
            raise InputError(f"{table.name}: {export.caveat[0]}")
    _assign_ids(table, reading, has_workers)
    if is_studio and export is not None:
        cells = [answer["boxes"] for answer in export.questions[_STUDIO_BOXES].answers]
        column = object_column(cells).set_axis(table.frame.index)
        drawn = _from_cells(table, column, reading, has_workers)
    else:
        sides, convention = _box_columns(table, reading)
        _assign_classes(table, reading.get("label_col"), sides, export is None)
        if len(sides) == 1:
            drawn = _from_cells(table, table.column(sides[0]), reading, has_workers)
        else:
            drawn = _from_columns(table, sides, convention, reading.get("box_format"))
            drawn.columns = tuple(sides)
    drawn.revises = export is not None
    return drawn


def _assign_ids(table: Table, reading: Reading, has_workers: bool) -> None:
    given = reading.get("item_col")
    if joining := JoinItem.listed_in(table, given):
        joining.apply(table)
    if given is not None or "item" not in table.columns:
        # Among boxes, a column such as object_id or id names the box, and not the image.
        given = given or _first_called(table, _IMAGE_NAMES)
        table.columns["item"] = table.column(find_column(table.name, table.frame, "item", given))
    given = reading.get("worker_col")
    if not has_workers:
        table.columns.pop("worker", None)
    elif given is not None or "worker" not in table.columns:
        if given is None and not candidates(table.frame, "worker"):
            raise InputError(
                f"{table.name}: there is no worker column; the columns are "
                f"{first_few(table.frame, 12)}; name it with --worker-col, or give "
                "--file-is-worker if each file is one worker's"
            )
        name = find_column(table.name, table.frame, "worker", given)
        table.columns["worker"] = table.column(name)


def _first_called(table: Table, names: str) -> str | None:
    return next((str(x) for name in names.split() for x in called(table.frame, name)), None)


def _box_columns(table: Table, reading: Reading) -> tuple[list[Hashable], str]:
    """Four columns and their convention, or one column of cells."""
    if wanted := listed(reading.get("box_cols")):
        if len(wanted) not in (1, 4):
            raise InputError("--box-cols names one column of boxes, or the four that place a box")
        names = [find_column(table.name, table.frame, "box", name) for name in wanted]
        named = named_sides(names)
        return names, named[1] if named and named[0] == names else UNNAMED
    if named := named_sides(table.frame):
        return named
    found = [name for name, column in table.frame.items() if _holds_boxes(column)]
    for name in called(found, reading.get("label_col")) if reading.get("label_col") else ():
        return [name], UNNAMED
    if len(found) > 1:
        hints = [flag("box-cols", name) for name in found]
        message = f"{table.name}: {first_few(found)} each hold boxes; choose with --box-cols"
        raise AmbiguityError(message, *hints)
    # Failing that, the cells' own reader says what is wrong with a column of lists or objects.
    texts = () if found else ((name, trimmed(column)) for name, column in table.frame.items())
    found += [name for name, text in texts if text.str.match(r"[\[{(]").mean() > 0.5]
    if len(found) == 1:
        return found, UNNAMED
    if any(not filled(table.column(name)).any() for name in called(table.frame, "label")):
        raise InputError(f"{table.name}: every label is blank; fill in the boxes, or [] for none")
    raise InputError(
        f"{table.name}: no columns place a box, as x1, y1, x2 and y2 do; the columns are "
        f"{first_few(table.frame, 12)}; name four, or one that holds whole boxes, with --box-cols"
    )


def _holds_boxes(column: pd.Series) -> bool:
    if column.dtype.kind in "biuf":
        return False
    column = column[column.notna()]
    for cell in column[~trimmed(column).isin(["", "[]"])].head(_CELLS_LOOKED_AT):
        with suppress(ValueError):
            if any(isinstance(shape, Box) for shape in boxes_in(cell)[0]):
                return True
    return False


def _assign_classes(table: Table, given: str | None, sides: list[Hashable], is_plain: bool) -> None:
    taken = [*sides, *(column.name for column in table.columns.values())]
    if given is not None and not called(sides, given):
        table.columns["label"] = table.column(find_column(table.name, table.frame, "label", given))
        return
    others = [name for name in table.frame if name not in taken and not is_unnamed(name)]
    if is_plain and (found := [x for n in CLASS_NAMES.split() for x in called(others, n)]):
        table.columns["label"] = table.column(found[0])
    elif is_plain and others:
        table.remarks.append(
            f"Did not read {first_few(others)} in {table.name}; --label-col names the classes."
        )


def _from_columns(table: Table, sides: list[Hashable], convention: str, given: str | None) -> Drawn:
    cells = pd.DataFrame({k: table.column(name).array for k, name in enumerate(sides)})
    numbers, blank = read_numbers(table, cells.set_axis(table.frame.index))
    markers = [*_NO_NUMBER, *(str(marker).lower() for marker in table.spelling.missing)]
    if (np.isnan(numbers) & ~blank).any():
        blank |= np.stack([trimmed(cells[k]).str.lower().isin(markers) for k in cells], 1)
    blank |= np.isin(numbers, pd.to_numeric(markers, errors="coerce")).all(1, keepdims=True)
    if (bad := (np.isnan(numbers) | blank) & ~blank.all(1, keepdims=True)).any():
        row, side = np.argwhere(bad)[0]
        fault = "blank" if blank[row, side] else f"{first_few([cells.iloc[row, side]])}, no number"
        raise InputError(
            f"{table.place(int(row))}: {sides[side]!r} is {fault}; a box needs all four numbers, "
            "and an answer with no box has none"
        )
    numbers[blank] = np.nan
    for name in called(table.frame, "rotation") + called(table.frame, "angle"):
        turn = read_numbers(table, table.frame[[name]])[0][:, 0] % 360
        if (turned := (turn > 1) & (turn < 359)).any():
            place = table.place(int(turned.argmax()))
            raise InputError(f"{place}: the box is rotated, and only upright ones are read")
    table.layout = f"{table.layout or 'a table'} with a row for each box, in {first_few(sides)}"
    size = np.full((len(numbers), 2), np.nan)
    for names in reversed(_IMAGE_SIZES):
        found = [x for name in names.split() for x in called(table.frame, name) if x not in sides]
        # A plain width and height are the box's own, unless all of an image's rows have the same.
        item = trimmed(table.columns["item"]).to_numpy() if len(found) == 2 else None
        if item is not None and table.frame[found].groupby(item).nunique().max(axis=None) == 1:
            size = read_numbers(table, table.frame[found])[0]
    if "label" not in table.columns:
        table.columns["label"] = pd.Series("", table.frame.index, "category")
        table.described["label"] = "none"
    return Drawn(table, to_corners(table, numbers, convention, given), size, _files(table))


def _from_cells(table: Table, cells: pd.Series, reading: Reading, has_workers: bool) -> Drawn:
    boxes: list[Box] = []
    rows: list[int] = []
    answer, others, n_files = _files(table), 0, len(table.origins.names) if table.origins else 1
    markers, is_filled = {str(marker) for marker in table.spelling.missing}, filled(cells)
    last_filled = int(np.flatnonzero(is_filled).max(initial=0))
    for row, cell in enumerate(cells.tolist()):
        if isinstance(cell, str) and cell.strip() in markers:
            table.left_out["marked as missing"] += 1
            continue
        if not has_workers and not is_filled[row]:
            table.left_out[SKIPPED if row < last_filled else "blank label"] += 1
            continue
        try:
            shapes, is_one = boxes_in(cell)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{table.place(row)}: {error}") from None
        found = [shape for shape in shapes if not isinstance(shape, OtherShape)]
        others += len(shapes) - len(found)
        if shapes and not found:
            table.left_out["only shapes that are no boxes"] += 1
            continue
        # A cell with a list is a whole answer, and one with a lone box is a part of one.
        answer[row] = answer[row] if is_one else n_files + row
        boxes += found or [NOTHING]
        rows += [row] * max(len(found), 1)
    if others:
        table.remarks.append(
            f"Warning: left out {count(others, 'shape')} in {table.name}, such as polygons or key "
            "points; only boxes are read."
        )
    where = f"with boxes in {cells.name!r}" if cells.name is not None else "of boxes"
    columns = {role: column.iloc[rows] for role, column in table.columns.items()}
    table.lengthen(np.array(rows, int), f"{table.layout or 'a table'} {where}", **columns)
    table.check_not_empty()
    return from_boxes(table, boxes, answer[rows], reading.get("box_format"))


def _files(table: Table) -> np.ndarray:
    """The number of each row's file."""
    if table.origins is None:
        return np.zeros(len(table.frame), int)
    return table.origins.file_of(table.frame.index)


def _gather_studio_results(table: Table, question: object) -> bool:
    """If these are Label Studio's tasks, give each annotation one result, with all its shapes.

    The usual parser then knows which annotations are votes, and takes that result as it is.
    """
    name = headers(table).get("annotations") or headers(table).get("completions")
    if name is None or not any(_are_annotations(cell) for cell in table.column(name)):
        return False
    cells, asked = [], set[str]()
    for position, task in enumerate(records(table)):
        with in_record(table, position, "a task as Label Studio exports it"):
            cells.append([_gathered(one, question, asked) for one in as_list(task[name])])
    if not asked or (question is not None and question not in asked):
        found = f"; {first_few(sorted(asked))} have" if asked else ""
        which = "no question" if question is None else f"no question {question!r}"
        raise InputError(f"{table.name}: {which} of this Label Studio export has boxes{found}")
    if question is None and len(asked) > 1:
        table.remarks.append(
            f"Read the boxes of {first_few(sorted(asked))} together; --question chooses one."
        )
    table.frame = table.frame.assign(**{name: object_column(cells).array})
    return True


def _are_annotations(cell: object) -> bool:
    return isinstance(cell, LISTS) and any(isinstance(x, dict) and "result" in x for x in cell)


def _gathered(annotation: Record, question: object, asked: set[str]) -> Record:
    """A region's box and its class may be two results, which share an id."""
    regions: dict[object, Record] = {}
    for number, result in enumerate(as_list(annotation.get("result"))):
        value = {k: x for k, x in as_dict(result.get("value")).items() if x is not None}
        is_box = "rectanglelabels" in value or {"x", "y", "width", "height"} <= value.keys()
        is_box &= _TRACK not in value
        if is_box and result.get("item_index"):
            raise ValueError("its boxes are on several images, which is not read")
        asked.update([str(result["from_name"])] * is_box)
        is_shape = is_box or bool(value.keys() & {"x", "points", "rle", _TRACK})
        if is_shape and question in (None, result["from_name"]):
            size = {key: result.get(key) for key in ("original_width", "original_height")}
            shape = value | size if is_box else {"points": []}
            regions.setdefault(result.get("id") or number, {}).update(shape)
    gathered = {"from_name": _STUDIO_BOXES, "value": {"boxes": list(regions.values())}}
    return annotation | {"result": [gathered]}
