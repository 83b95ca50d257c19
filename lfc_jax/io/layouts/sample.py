"""A few rows of a table as codes, so that a doubt costs the same however long the table is."""

import numpy as np
import pandas as pd

from lfc_jax.data.codes import trimmed
from lfc_jax.io.labels.sets import COLLECTIONS

ROWS = 20_000
_ITEMS = 1_000
_COLUMNS = 300


def whole_items(items: pd.Series) -> np.ndarray:
    """The positions of all the rows of some items, wherever in the table those rows lie."""
    if len(items) <= ROWS or holds_objects(items):
        return np.arange(min(len(items), ROWS))
    rows = np.flatnonzero(items.isin(items.iloc[:_ITEMS].unique()))
    if len(rows) > ROWS:
        codes = pd.factorize(items.iloc[rows], use_na_sentinel=False)[0]
        rows = rows[codes < max(int(np.searchsorted(np.bincount(codes).cumsum(), ROWS)), 1)]
    return rows[:ROWS]


def coded(column: pd.Series) -> np.ndarray:
    """Equal cells have equal codes, apart from case and spaces. A blank is -1."""
    text = trimmed(column).str.lower()
    return np.asarray(pd.factorize(text.where(text != ""))[0])


def coded_columns(frame: pd.DataFrame) -> dict[object, np.ndarray]:
    """`coded`, for the columns of plain cells that have a name of their own."""
    frame = frame.loc[:, ~frame.columns.duplicated(keep=False)].iloc[:, :_COLUMNS]
    return {name: coded(column) for name, column in frame.items() if not holds_objects(column)}


def groups(*codes: np.ndarray) -> np.ndarray:
    """A code for each combination, from 0."""
    found = np.zeros(len(codes[0]), np.int64)
    for column in codes:
        found = pd.factorize(found * (column.max(initial=0) + 2) + column + 1)[0]
    return found


def n_groups(*codes: np.ndarray) -> int:
    """How many combinations there are."""
    return int(groups(*codes).max(initial=-1)) + 1


def varies(column: np.ndarray, *within: np.ndarray) -> bool:
    """Whether the filled cells differ among rows that are equal in ``within``."""
    keys = [key[column >= 0] for key in within]
    return n_groups(*keys, column[column >= 0]) > n_groups(*keys)


def holds_objects(column: pd.Series) -> bool:
    """Whether some of the first cells are lists, objects or bytes."""
    kinds = (*COLLECTIONS, dict, bytes)
    return column.dtype == object and any(isinstance(x, kinds) for x in column.iloc[:100])
