"""The ways to write a candidate set: in one cell, or as a column of ticks for each class."""

import ast
import json
import re
import warnings
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from lfc_jax.data.codes import distinct, trimmed
from lfc_jax.errors import InputError, first_few
from lfc_jax.io.columns import find_columns
from lfc_jax.io.table import Table

COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)

_TICKED = r"1([.,]0*)?(e\+0+)?|true|yes|x|on|✓|✔"
_NOT_TICKED = r"0([.,]0*)?(e\+0+)?|false|no|off|"
_STRUCTURED = re.compile(r"""\[\s*[{"']|\{\s*["']""")


def ticks_of(cell: Any) -> list[Any]:
    """The classes that one cell names, or ValueError.

    >>> ticks_of("cat|fox") == ticks_of("['cat' 'fox']") == ticks_of('{"choices": ["cat", "fox"]}')
    True
    """
    if isinstance(cell, str):
        value = structure(cell)
        if isinstance(value, str):
            return re.split(r"\||\r?\n", cell)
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


def structure(cell: str) -> Any:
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


def read_ticks(
    table: Table, among: Sequence[Hashable], wanted: Sequence[Any] = ()
) -> dict[Hashable, np.ndarray]:
    """Columns of 0 and 1, true and false, or x and blank: the ``wanted`` ones, or all there are."""
    found = {}
    for name in find_columns(table.name, among, wanted) or among:
        column = table.column(name)
        codes, cells = distinct(trimmed(column) if column.dtype.kind == "O" else column)
        words = trimmed(pd.Series(cells)).str.lower()
        ticked = np.append(words.str.fullmatch(_TICKED), False)[codes]
        fine = ticked | np.append(words.str.fullmatch(_NOT_TICKED), True)[codes]
        if fine.all():
            found[name] = ticked
        elif wanted or (ticked.any() and fine.mean() > 0.7):
            position = int(fine.argmin())
            raise InputError(
                f"{table.place(position)}: column {name!r} holds "
                f"{first_few(column.iloc[[position]])} among ticks; mend it, or name the other "
                "columns with --class-cols, or the label with --label-col"
            )
    return found


def from_ticks(ticks: Mapping[Any, np.ndarray], index: pd.Index) -> pd.Series:
    """A label column from each class's ticks. A class that nobody ticked is still a category."""
    names = np.array([str(name).strip() for name in ticks], object)
    rows = np.concatenate([np.eye(len(names), dtype=bool), np.stack(list(ticks.values()), 1)])
    packed = np.ascontiguousarray(np.packbits(rows, axis=1))
    _, first, codes = np.unique(
        packed.view(f"V{packed.shape[1]}").ravel(), return_index=True, return_inverse=True
    )
    merged, cells = pd.factorize(pd.Index([json.dumps(list(names[row])) for row in rows[first]]))
    return pd.Series(pd.Categorical.from_codes(merged[codes[len(names) :]], cells), index)
