"""The ways to write a candidate set: in one cell, or as a column of ticks for each class."""

import ast
import json
import re
import warnings
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from lfc_jax.errors import InputError, first_few
from lfc_jax.io.codes import distinct, trimmed
from lfc_jax.io.columns import find_columns
from lfc_jax.io.table import Table

COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)

_TICKED = ("1", "1.0", "true", "yes", "x", "on", "✓", "✔")
_NOT_TICKED = ("0", "0.0", "false", "no", "off", "")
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


def as_ticks(column: pd.Series) -> np.ndarray | None:
    """A column of 0 and 1, true and false, or x and blank, as booleans. None for any other."""
    try:
        codes, cells = distinct(column)
    except (TypeError, NotImplementedError):
        return None
    words = trimmed(pd.Series(cells)).str.lower()
    if not words.isin(_TICKED + _NOT_TICKED).all():
        return None
    return np.append(words.isin(_TICKED), False)[codes]


def named_ticks(
    table: Table, among: Sequence[Hashable], wanted: Sequence[Any]
) -> dict[Hashable, np.ndarray]:
    """The ticks of the columns that ``--class-cols`` picks."""
    found = {}
    for name in find_columns(table.name, among, wanted):
        column = table.column(name)
        if (ticks := as_ticks(column)) is None:
            position = int((~trimmed(column).str.lower().isin(_TICKED + _NOT_TICKED)).argmax())
            raise InputError(
                f"{table.place(position)}: column {name!r} holds "
                f"{first_few(column.iloc[[position]])}, and not 0 or 1; take it from --class-cols"
            )
        found[name] = ticks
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
