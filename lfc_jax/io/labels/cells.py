"""Turn a column of labels into classes, sets of classes or numbers."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np
import pandas as pd

from lfc_jax.data.codes import as_text, distinct, recode, trimmed
from lfc_jax.data.kind import Labels
from lfc_jax.data.names import encode, folded, look_up, spoilt
from lfc_jax.errors import InputError, count, first_few
from lfc_jax.io.labels.numbers import read_numbers
from lfc_jax.io.labels.sets import COLLECTIONS, ticks_of
from lfc_jax.io.labels.spans import Regions
from lfc_jax.io.limits import MAX_CLASSES, MAX_DECLARED_CLASSES, MAX_LABEL_CELLS, check_limit
from lfc_jax.io.reading import Hint
from lfc_jax.io.table import Table

NO_SEPARATOR = "none"

_FIRST_LOOK = 20_000


class Parsed(NamedTuple):
    """Row i holds ``cells[cell[i]]``, and distinct cell ``owner[j]`` ticks class ``tick[j]``."""

    cell: np.ndarray
    cells: pd.Index
    owner: np.ndarray
    tick: np.ndarray
    classes: pd.Index
    marked: np.ndarray
    """Which distinct cells hold a marker of no answer."""


def read_classes(table: Table) -> Labels:
    """Read the label column as classes or candidate sets."""
    parsed = parse_cells(table)
    size = np.bincount(parsed.owner, minlength=len(parsed.cells))
    cell = recode(parsed.cell, np.where(size > 0, np.arange(len(size)), -1))
    if cell.max() < 0:
        raise InputError(f"{table.name}: every label is blank")
    if size.max() > 1:
        return Labels(cell, tick_matrix(table, parsed), parsed.classes)
    values = np.zeros(len(size), np.int32)
    values[parsed.owner] = parsed.tick
    return Labels(cell, values, parsed.classes)


def parse_cells(table: Table) -> Parsed:
    """Find the classes that the label column names. Each distinct cell is parsed once."""
    column = _label_column(table)
    if len(column) > 10 * _FIRST_LOOK:
        # Free text is refused before all of it is hashed.
        _ticks(table, *_distinct_cells(table, column.iloc[:_FIRST_LOOK]), _separators(table))
    cell, cells = _distinct_cells(table, column)
    between = _separators(table)
    owner, name, names = _ticks(table, cell, cells, between)
    if table.tick_sep is None and (marks := _joining_marks(table, names)):
        owner, name, names = _ticks(table, cell, cells, [*between, *marks])
    code, classes = _classes(table, names, cell, owner, name)
    tick = recode(name, code)
    marked = np.bincount(owner[(name >= 0) & (tick < 0)], minlength=len(cells)) > 0
    owner, tick = owner[tick >= 0], tick[tick >= 0]
    owner, tick = np.divmod(np.unique(owner * len(classes) + tick), max(len(classes), 1))
    is_categorical = isinstance(column.dtype, pd.CategoricalDtype) and not table.is_file
    if is_categorical and classes.isin(cells).all():
        classes = classes.astype(column.dtype)
    if not table.spelling.classes:
        table.remarks += _doubts(classes, table.tick_sep is None)
    return Parsed(cell, cells, owner, tick, classes, marked)


def tick_matrix(table: Table, parsed: Parsed) -> np.ndarray:
    """Booleans ``[cells, classes]``, if all the rows' ticks would fit in memory."""
    ticks = len(parsed.cell) * len(parsed.classes)
    check_limit(table.name, ticks, MAX_LABEL_CELLS, "candidate sets × classes", "split it by item")
    values = np.zeros((len(parsed.cells), len(parsed.classes)), bool)
    values[parsed.owner, parsed.tick] = True
    return values


def read_ratings(table: Table) -> Labels:
    """Read the label column as numbers. There are no classes."""
    if table.spelling.classes:
        raise InputError("--classes is for classes, and these labels are read as numbers")
    column = _label_column(table)
    if column.dtype == object:
        column = column.map(lambda x: x[0] if isinstance(x, list | tuple) and len(x) == 1 else x)
    markers = pd.Series(table.spelling.missing, dtype=object)
    if len(markers):
        text = as_text(column).to_pandas().str.strip()
        column = column.where(look_up(pd.Index(markers), text) < 0)
    values, blank = (x[:, 0] for x in read_numbers(table, column.to_frame()))
    blank |= np.isin(values, pd.to_numeric(markers, errors="coerce"))
    if (bad := np.isnan(values) & ~blank).any():
        raise InputError(
            f"{table.place(int(bad.argmax()))}: the label {first_few(column[bad][:1])} is not a "
            "finite number; leave a missing rating blank, or name its marker with --missing"
        )
    if blank.all():
        raise InputError(f"{table.name}: every label is blank")
    return Labels(np.where(blank, -1, np.arange(len(blank), dtype=np.int32)), values, pd.Index([]))


def _label_column(table: Table) -> pd.Series:
    column = table.columns["label"]
    if column.dtype == object and Regions in set(map(type, column.to_numpy())):
        raise InputError(
            f"{table.name}: question {column.name!r} marks regions, and not whole items; "
            "spans of text are read with --task sequence"
        )
    return column


def _distinct_cells(table: Table, column: pd.Series) -> tuple[np.ndarray, pd.Index]:
    """A category that is declared and never used is among them, so it keeps its column."""
    try:
        return distinct(column)
    except (TypeError, NotImplementedError):  # Lists and objects cannot be hashed.
        cells = column.tolist()
    for position, cell in enumerate(cells):
        if isinstance(cell, (*COLLECTIONS, dict)):
            try:
                cells[position] = tuple(ticks_of(cell))
            except (ValueError, TypeError) as error:
                raise _no_label(table, position, cell) from error
    return distinct(pd.Series(cells, dtype=object))


def _no_label(table: Table, position: int, cell: object) -> InputError:
    return InputError(
        f"{table.place(position)}: the label {first_few([cell])} is no class or list of classes"
    )


def _separators(table: Table) -> list[str]:
    if table.tick_sep == "":
        raise InputError(f"--tick-sep needs a mark such as ';', or {NO_SEPARATOR}")
    return [] if table.tick_sep == NO_SEPARATOR else [table.tick_sep or "|"]


def _joining_marks(table: Table, names: pd.Index) -> list[str]:
    """Commas or semicolons part ticks if every label that has one lists classes that occur alone.

    Between digits a comma may be a decimal one, so numbers are never parted unasked.
    """
    texts = {name.casefold(): name for name in names if isinstance(name, str)}
    whole = {str(name).casefold() for name in (*table.spelling.classes, *table.spelling.missing)}
    alone = {text for text in texts if not re.search("[,;]", text)} | whole
    marks = []
    for mark in ",;":
        joined = [text for text in texts if mark in text]
        parts = {part.strip() for text in joined for part in text.split(mark)}
        is_decimal = mark == "," and all(re.fullmatch(r"-?\d+,\d+", text) for text in joined)
        if joined and parts <= alone and not is_decimal and not whole & set(joined):
            marks.append(mark)
            table.remarks.append(
                f"Read {mark!r} as parting ticks, as in {first_few([texts[joined[0]]])}; "
                f"--tick-sep {NO_SEPARATOR} keeps each such label whole."
            )
    return marks


def _ticks(
    table: Table, cell: np.ndarray, cells: pd.Index, between: list[str]
) -> tuple[np.ndarray, np.ndarray, pd.Index]:
    """For each tick in the distinct cells, its cell and its name's code; and the names."""
    if cells.dtype.kind in "biuf":
        owner, ticked = np.arange(len(cells)), pd.Series(cells)
    else:
        ticks = []
        for code, one in enumerate(cells):
            try:
                ticks.append(ticks_of(one, between))
            except ValueError as error:
                raise _no_label(table, int((cell == code).argmax()), one) from error
        owner = np.repeat(np.arange(len(cells)), [len(t) for t in ticks])
        ticked = pd.Series([tick for t in ticks for tick in t], dtype=object)
    try:
        tick, names = encode(ticked)
    except ValueError as error:
        raise InputError(f"{table.name}: a label holds half of a character") from error
    # The spellings of one class are counted again, more exactly, once they are merged.
    _check_count(
        table, names, 4 * MAX_DECLARED_CLASSES if table.spelling.classes else 4 * MAX_CLASSES
    )
    return owner, tick, names


def _check_count(table: Table, names: pd.Index, most: int) -> None:
    if len(names) > most:
        raise InputError(
            f"{table.name}: column {table.columns['label'].name!r} has at least {len(names):,} "
            f"different labels, such as {first_few(names, 3)}, and the most is {MAX_CLASSES:,}; "
            "choose a column of classes with --label-col, read measurements with --task "
            f"regression and free text with --task text, or declare up to "
            f"{MAX_DECLARED_CLASSES:,} with --classes"
        )


def _classes(
    table: Table, names: pd.Index, cell: np.ndarray, owner: np.ndarray, tick: np.ndarray
) -> tuple[np.ndarray, pd.Index]:
    """The class of each name, or -1 for a marker of no answer; and the classes."""
    keep_case, missing, declared = table.spelling
    real = look_up(pd.Index(missing, dtype=object), names) < 0
    if declared:
        classes = encode(pd.Series(declared, dtype=object))[1]
        remedy = "merge some"
        check_limit("--classes", len(classes), MAX_DECLARED_CLASSES, "classes", remedy)
        code = look_up(classes, names, keep_case)
        if (
            strange := np.isin(cell, owner[np.isin(tick, np.flatnonzero(real & (code < 0)))])
        ).any():
            position = int(strange.argmax())
            raise InputError(
                f"{table.place(position)}: the label "
                f"{first_few(table.columns['label'].iloc[[position]])} is not among the --classes "
                f"({first_few(classes)}); add it there, or to --missing"
            )
    else:
        classes = names[real]
        if not keep_case and len(set(keys := folded(as_text(classes)).to_pylist())) < len(keys):
            rows = np.bincount(cell + 1, minlength=owner.max() + 2)[1:]
            uses = np.bincount(tick + 1, rows[owner], len(names) + 1)[1:][real]
            # The commonest spelling stands for a class; of equals the last, which is lower case.
            order = np.argsort(uses, kind="stable")
            classes = classes[np.sort(order[~pd.Index(keys)[order].duplicated(keep="last")])]
        classes = encode(classes)[1] if len(classes) < len(names) else classes
        _check_count(table, classes, MAX_CLASSES)
        code = look_up(classes, names, keep_case)
    code = np.where(real, code, -1)
    if (other := (code >= 0) & (look_up(classes, names) < 0)).any():
        pairs = zip(names[other][:3], classes[code[other]], strict=False)
        shown = ", ".join(f"{first_few([a])} as {first_few([b])}" for a, b in pairs)
        table.remarks.append(
            f"Ignored letter case in {count(int(other.sum()), 'spelling')}, and read {shown}"
            f"{', ...' if other.sum() > 3 else ''}; --keep-case keeps them apart."
        )
    return code, classes


def _doubts(classes: pd.Index, may_be_joined: bool) -> list[str]:
    """Warnings about classes that were probably not meant as classes."""
    names = {name for name in classes if isinstance(name, str)}
    lines = []
    if len(errors := spoilt(classes)):
        lines.append(
            f"Warning: a spreadsheet's error is read as a class: {first_few(errors)}; "
            "if it means no answer, name it with --missing."
        )
    for mark in ",;+#" * may_be_joined:
        parts = {name: [x.strip() for x in name.split(mark)] for name in sorted(names)}
        uses = Counter(part for each in parts.values() for part in set(each))
        joined = [
            name for name, each in parts.items() if each[1:] and all(uses[x] > 1 for x in each)
        ]
        if joined := [name for name in joined if all(parts[name])]:
            lines.append(
                f"Warning: each of these is read as one class: {first_few(joined)}; if they are "
                f"several ticks, give {Hint({'tick_sep': mark})}."
            )
    return lines


def read_multilabel(table: Table) -> Labels:
    """``values`` is always booleans ``[cells, classes]``.

    ``[]`` and a row with no tick say that no class is true, and so does a blank in a long table.
    A marker of ``--missing`` is no answer, and neither is a blank in a wide table, or in a row
    that names no worker.
    """
    parsed = parse_cells(table)
    if not len(parsed.classes):
        raise InputError(f"{table.name}: no class is ever ticked; name them with --classes")
    # A null has the code -1, and so takes the last row, which has no tick.
    values = np.pad(tick_matrix(table, parsed), [(0, 1), (0, 0)])
    is_blank = [isinstance(x, str) and not x.strip() for x in parsed.cells]
    unanswered = np.append(parsed.marked, False) & ~values.any(1)
    blank = np.append(is_blank, True).astype(bool)
    if not table.blank_is_answer:
        unanswered |= blank
    cell = np.where(unanswered, -1, np.arange(len(values))).astype(np.int32)[parsed.cell]
    if "worker" in table.columns and not (table.origins and table.origins.workers):
        rows = np.flatnonzero(blank[parsed.cell])
        cell[rows[trimmed(table.columns["worker"].iloc[rows]) == ""]] = -1
    if cell.max() < 0:
        raise InputError(f"{table.name}: every label is blank")
    return Labels(cell, values, pd.Index(parsed.classes))
