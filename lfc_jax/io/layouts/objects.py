"""Cells that hold lists and objects, whether as JSON, as Parquet's own types or as text."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from lfc_jax.data.codes import is_text
from lfc_jax.errors import InputError, first_few
from lfc_jax.io.labels.sets import COLLECTIONS, structure
from lfc_jax.io.limits import MAX_OBJECT_CELLS, check_limit
from lfc_jax.io.table import Table

_LOOK = 200


def value_of(cell: Any) -> Any:
    """A list, an object, a plain value, or None for a blank. ValueError if JSON is cut short."""
    if isinstance(cell, str):
        cell = structure(cell) if cell.strip() else None
    if isinstance(cell, COLLECTIONS):
        return cell.tolist() if isinstance(cell, np.ndarray) else list(cell)
    return cell if isinstance(cell, dict) or not pd.isna(cell) else None


def cell_values(table: Table, column: pd.Series) -> list[Any]:
    """`value_of` each cell."""
    cells = column.tolist()
    for position, cell in enumerate(cells):
        try:
            cells[position] = value_of(cell)
        except ValueError as error:
            raise InputError(
                f"{table.place(position)}: {column.name!r} holds {first_few([cell])}: {error}"
            ) from error
    return cells


def first_values(column: pd.Series) -> list[Any]:
    """The first cells that are filled and can be read."""
    if column.dtype.kind != "O":
        return []
    values = []
    for cell in column.iloc[:_LOOK].tolist():
        try:
            value = value_of(cell)
        except ValueError:
            continue
        if value is not None and not (isinstance(value, list | dict) and not value):
            values.append(value)
    return values


def shape_of(column: pd.Series) -> type | None:
    """``list`` or ``dict``, if that is what most of the column's first cells hold."""
    if is_text(column) and not column.iloc[:_LOOK].str.contains(r"^\s*[\[{(]").any():
        return None
    values = first_values(column)
    for shape in (list, dict):
        if 2 * sum(isinstance(value, shape) for value in values) > len(values):
            return shape
    return None


def fields(name: str, prefix: Hashable, cells: list[Any], index: pd.Index) -> dict[str, pd.Series]:
    """A column ``prefix.key`` for each key of these objects."""
    objects = [cell if isinstance(cell, dict) else {} for cell in cells]
    keys = dict.fromkeys(key for cell in objects for key in cell)
    check_limit(name, len(objects) * len(keys), MAX_OBJECT_CELLS, "cells", "make it a long table")
    return {f"{prefix}.{k}": pd.Series([x.get(k) for x in objects], index, object) for k in keys}


def flatten(table: Table, names: list[Hashable]) -> None:
    """Put the fields of these columns' objects in their place."""
    added: dict[str, pd.Series] = {}
    for name in names:
        added |= fields(table.name, name, cell_values(table, table.column(name)), table.frame.index)
    new = pd.DataFrame(
        {name: x.array for name, x in added.items()}, table.frame.index, dtype=object
    )
    table.frame = pd.concat([table.frame.drop(columns=names), new], axis=1)
