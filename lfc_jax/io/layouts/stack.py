"""From a grid of items and workers to a row for each cell that holds an answer."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from lfc_jax.data.codes import trimmed
from lfc_jax.data.names import look_up
from lfc_jax.errors import InputError, first_few
from lfc_jax.io.table import Table

_NO_ANSWER = {"na", "n/a", "nan", "null", "?", "-", "--", ".", "-1", "-99", "-999", "999"}


def filled(column: pd.Series) -> np.ndarray:
    """Which cells are not blank."""
    return np.asarray(column.notna() if column.dtype.kind in "biuf" else trimmed(column) != "")


def stack(table: Table, ids: pd.Series, names: list[Hashable], down: str, across: str) -> None:
    """``ids`` play the role ``down``, and the columns ``names`` the role ``across``.

    An item with no answer keeps a blank row.
    """
    markers = pd.Index(table.spelling.missing, dtype=object)
    rows, cells = [], []
    for name in names:
        column = table.column(name)
        given = filled(column)
        if len(markers):
            given = given & (look_up(markers, trimmed(column)) < 0)
        rows.append(np.flatnonzero(given))
        cells.append(column.iloc[rows[-1]])
    row, place = np.concatenate(rows), np.repeat(range(len(rows)), list(map(len, rows)))
    if not row.size:
        raise InputError(f"{table.name}: every label is blank")
    label = pd.concat([x for x in cells if len(x)], ignore_index=True).rename("label")
    if not len(markers):
        _warn_of_markers(table, label)
    by_row = down == "item"
    unanswered = np.setdiff1d(np.arange(len(ids if by_row else names)), row if by_row else place)
    if unanswered.size:
        row, place = (
            np.append(row, unanswered * by_row),
            np.append(place, unanswered * (not by_row)),
        )
        label = label.astype(object) if label.dtype.kind in "biu" else label
        label = label.reindex(range(len(row)))
    headers = pd.Series(pd.Categorical.from_codes(place, pd.Index(names)))
    layout = "a wide table" if by_row else "a table with a row for each worker"
    table.lengthen(row, layout, **{down: ids.iloc[row], across: headers, "label": label})
    table.described |= {across: f"each of {first_few(names)}", "label": "their cells"}


def _warn_of_markers(table: Table, label: pd.Series) -> None:
    seen = {cell.removesuffix(".0") for cell in trimmed(label).unique()}
    if found := sorted(cell for cell in seen if cell.casefold() in _NO_ANSWER):
        table.remarks.append(
            f"Warning: read as an answer: {first_few(found)}; if that marks a missing one, give "
            f"--missing={found[0]}."
        )
