"""The ways to write a candidate set: in one cell, or as a column of ticks for each class."""

import ast
import csv
import json
import re
import warnings
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from lfc_jax.data.codes import distinct, is_text, trimmed
from lfc_jax.errors import InputError, first_few
from lfc_jax.io.columns import Name
from lfc_jax.io.table import Table, cached

# An object in a tool's JSON. Its shape is checked by using it: see `exports.export.in_record`.
Record = dict[str, Any]

LISTS = (list, tuple, np.ndarray)
COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)

FIRST_CELLS = 200

_TICKED = r"1([.,]0*)?(e\+0+)?|true|yes|x|on|✓|✔"
_NOT_TICKED = r"0([.,]0*)?(e\+0+)?|false|no|off|"
_STRUCTURED = re.compile(r"""\[\s*[{"']|\{\s*["']""")
# Tools join ticks with a bare comma. People put a space after theirs, or three digits.
JOINING_COMMA = re.compile(r"(?<!\\),(?! )(?!(?<=\d,)\d{3}(?!\d))")
# Toloka writes an array as a row of CSV, in which an element that holds a comma is quoted.
_ELEMENT = r"""(?:"(?:[^"]|"")*"|[^",][^,]*)"""
_QUOTED_ARRAY = re.compile(rf'(?=(?:.*,)?"){_ELEMENT}(?:,{_ELEMENT})*', re.S)


def ticks_of(cell: object, between: Sequence[str] = ("|",)) -> list[object]:
    """The classes that one cell names, or ValueError. Lines and the marks ``between`` part them.

    >>> ticks_of("cat|fox") == ticks_of("['cat' 'fox']") == ticks_of('{"choices": ["cat", "fox"]}')
    True
    """
    if isinstance(cell, str):
        value = structure(cell)
        if isinstance(value, str):
            return re.split("|".join([*map(re.escape, between), r"\r?\n"]), cell)
        return [str(tick) for tick in ticks_of(value) if tick is not None]
    if isinstance(cell, dict):
        if all(isinstance(ticked, bool) for ticked in cell.values()):
            return [name for name, ticked in cell.items() if ticked]
        if len(cell) != 1 or not cell.keys() & {"choices", "labels", "label"}:
            raise ValueError("an object names no classes")
        (cell,) = cell.values()
    ticks = list(cell) if isinstance(cell, COLLECTIONS) else [cell]
    if any(isinstance(tick, (*COLLECTIONS, dict)) for tick in ticks):
        raise ValueError("a class is no list or object")
    return ticks


def structure(cell: str) -> object:
    """The list or object that a cell spells in JSON, or as pandas writes one; or else the cell."""
    text = cell.strip()
    if not text.startswith(("[", "{", "('", '("')):
        return cell
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        pass
    try:
        with warnings.catch_warnings(action="ignore"):
            # NumPy writes no commas between the members of an array.
            value = ast.literal_eval(re.sub(r"""(?<=['"])\s+(?=['"])""", ",", text))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        if re.fullmatch(r"\[[\d\s]+\]", text):
            return text[1:-1].split()
        if _STRUCTURED.match(text):
            raise ValueError("a list or an object is cut short") from None
        return cell
    return sorted(value, key=str) if isinstance(value, set) else value


def value_of(cell: object) -> object:
    """A list, an object, a plain value, or None for a blank. ValueError if JSON is cut short."""
    if isinstance(cell, str):
        cell = structure(cell) if cell.strip() else None
    if isinstance(cell, COLLECTIONS):
        return cell.tolist() if isinstance(cell, np.ndarray) else list(cell)
    return cell if isinstance(cell, dict) or not pd.isna(cell) else None


def first_values(column: pd.Series) -> list[object]:
    """The first cells that are filled and can be read."""
    if column.dtype.kind != "O":
        return []
    values = []
    for cell in column.iloc[:FIRST_CELLS].tolist():
        try:
            value = value_of(cell)
        except ValueError:
            continue
        if value is not None and not (isinstance(value, list | dict) and not value):
            values.append(value)
    return values


def read_ticks(
    table: Table, names: Sequence[Hashable], *, skip_others: bool = False
) -> dict[Hashable, np.ndarray]:
    """Read columns of 0 and 1, true and false, or x and blank.

    With ``skip_others``, a column that mostly holds something else is left out, and is no error.
    """
    found = {}
    for name in names:
        ticked, share, position = _tick_column(table, name)
        if share == 1:
            found[name] = ticked
        elif not skip_others or (ticked.any() and share > 0.7):
            raise InputError(
                f"{table.place(position)}: column {name!r} holds "
                f"{first_few(table.column(name).iloc[[position]])} among ticks; mend it, or name "
                "the other columns with --class-cols, or the label with --label-col"
            )
    return found


@cached
def _tick_column(table: Table, name: Hashable) -> tuple[np.ndarray, float, int]:
    """The ticked rows, the share of cells that say yes or no, and the first that says neither."""
    column = table.column(name)
    is_mixed = column.dtype.kind == "O" and not is_text(column)
    codes, cells = distinct(trimmed(column) if is_mixed else column)
    words = trimmed(pd.Series(cells)).str.lower()
    ticked = np.append(words.str.fullmatch(_TICKED), False)[codes]
    fine = ticked | np.append(words.str.fullmatch(_NOT_TICKED), True)[codes]
    return (ticked, 1.0, 0) if fine.all() else (ticked, float(fine.mean()), int(fine.argmin()))


def from_ticks(ticks: Mapping[Name, np.ndarray], index: pd.Index) -> pd.Series:
    """A label column from each class's ticks. A class that nobody ticked is still a category."""
    names = np.array([str(name).strip() for name in ticks], object)
    rows = np.concatenate([np.eye(len(names), dtype=bool), np.stack(list(ticks.values()), 1)])
    packed = np.ascontiguousarray(np.packbits(rows, axis=1))
    _, first, codes = np.unique(
        packed.view(f"V{packed.shape[1]}").ravel(), return_index=True, return_inverse=True
    )
    merged, cells = pd.factorize(pd.Index([json.dumps(list(names[row])) for row in rows[first]]))
    return pd.Series(pd.Categorical.from_codes(merged[codes[len(names) :]], cells), index)


def split_commas(answers: pd.Series) -> tuple[pd.Series, list[str]]:
    """Read ``cat,fox`` as two ticks, and say so."""
    codes, texts = pd.factorize(trimmed(answers))
    sets = {code: parts for code, text in enumerate(texts) if (parts := _elements(text))}
    if not sets:
        return answers, []
    split = object_column(
        sets.get(code, cell) for code, cell in zip(codes.tolist(), answers, strict=True)
    )
    return split, [f"Read commas as several ticks, as in {first_few(texts[list(sets)], 2)}."]


def _elements(text: str) -> tuple[str, ...]:
    """The elements of an array, or nothing for a cell that is one plain class.

    >>> _elements('red,"dark, dull"'), _elements('"dark, dull"'), _elements("dark, dull")
    (('red', 'dark, dull'), ('dark, dull',), ())
    """
    if text.startswith(("[", "{", "(")):
        return ()
    if _QUOTED_ARRAY.fullmatch(text):
        return tuple(next(csv.reader([text])))
    parts = JOINING_COMMA.split(text)
    return tuple(part.replace("\\,", ",") for part in parts) if parts[1:] else ()


def object_column(values: Iterable[object]) -> pd.Series:
    """A column that keeps each value as it is, be it a number, a tuple or None."""
    return pd.Series(np.fromiter(values, object), dtype=object)


def distinct_ticks(cells: pd.Series) -> set[str]:
    """Every class that these cells name, spelt loosely so that columns can be compared."""
    found: set[str] = set()
    for cell in cells.tolist():
        try:
            found.update(str(t).strip().casefold().removesuffix(".0") for t in ticks_of(cell))
        except ValueError:
            found.add(str(cell))
    return found
