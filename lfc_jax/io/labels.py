"""Turn a column of labels into classes, candidate sets or numbers."""

import json
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lfc_jax.errors import InputError, first_few
from lfc_jax.io.names import encode, plain_spelling
from lfc_jax.io.numbers import read_numbers
from lfc_jax.io.tables import Table

MAX_CLASSES = 1000

_COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)


class Labels(NamedTuple):
    """``values`` is a class for each row, or booleans ``[rows, classes]`` if any row has a set."""

    values: np.ndarray
    blank: np.ndarray
    classes: pd.Index


def read_classes(table: Table) -> Labels:
    """Read the label column. Each distinct cell is parsed once."""
    column = table.columns["label"]
    if column.dtype == object or isinstance(column.dtype, pd.ArrowDtype):
        column = pd.Series([tuple(x) if isinstance(x, _COLLECTIONS) else x for x in column])
    cell_of_row, cells = _distinct_cells(table.name, column)
    if pd.api.types.is_numeric_dtype(cells):
        owner, ticked = np.arange(len(cells)), pd.Series(cells)
    else:
        ticks = [_ticks(cell) for cell in cells]
        owner = np.repeat(np.arange(len(cells)), [len(t) for t in ticks])
        ticked = pd.Series([tick for t in ticks for tick in t])
    tick_class, classes = _merge_spellings(*encode(ticked))
    if len(classes) > MAX_CLASSES:
        raise InputError(
            f"{table.name}: column {column.name!r} has {len(classes):,} different labels, such as "
            f"{first_few(classes, 3)}, and the most is {MAX_CLASSES:,}; choose a column of classes "
            "with --label-col, or train on measurements with --task regression"
        )
    if broken := [name for name in classes if isinstance(name, str) and "\n" in name]:
        position = int(column.astype(str).str.contains("\n").to_numpy().argmax())
        raise InputError(
            f"{table.place(position)}: the label {first_few(broken[:1])} spans several lines; "
            "look for a stray quotation mark, and write a candidate set as cat|fox"
        )
    # The extra last row is the one that a missing cell's code, -1, reads.
    sets = np.zeros((len(cells) + 1, len(classes)), bool)
    sets[owner[tick_class >= 0], tick_class[tick_class >= 0]] = True
    size = sets.sum(1)
    if not size.any():
        raise InputError(f"{table.name}: every label is blank")
    if isinstance(column.dtype, pd.CategoricalDtype) and classes.isin(cells).all():
        classes = classes.astype(column.dtype)
    values = sets if size.max() > 1 else sets.argmax(1).astype(np.int32)
    return Labels(values[cell_of_row], (size == 0)[cell_of_row], classes)


def read_ratings(table: Table) -> Labels:
    """Read the label column as numbers. There are no classes."""
    column = table.columns["label"]
    values, blank = (x[:, 0] for x in read_numbers(table, column.to_frame()))
    if (bad := np.isnan(values) & ~blank).any():
        raise InputError(
            f"{table.place(int(bad.argmax()))}: the label {first_few(column[bad][:1])} is not a "
            "finite number; leave a missing rating blank"
        )
    if blank.all():
        raise InputError(f"{table.name}: every label is blank")
    return Labels(values, blank, pd.Index([]))


def _distinct_cells(name: str, column: pd.Series) -> tuple[np.ndarray, pd.Index]:
    """A category that is declared and never used is among them, so it keeps its column."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.cat.codes.to_numpy(), column.cat.categories
    try:
        return pd.factorize(column)
    except TypeError as error:
        raise InputError(f"{name}: a label must be a class or a list of classes") from error


def _ticks(cell: Any) -> list[Any]:
    """The classes that one cell names: ``cat``, ``cat|fox``, a JSON list or a collection."""
    if isinstance(cell, tuple):
        return list(cell)
    if not isinstance(cell, str):
        return [cell]
    if cell.startswith("["):
        # pandas writes a list with single quotes.
        for spelling in (cell, cell.replace("'", '"')):
            try:
                return [str(tick) for tick in json.loads(spelling) if tick is not None]
            except (ValueError, RecursionError):
                continue
    return list(cell.split("|"))


def _merge_spellings(codes: np.ndarray, classes: pd.Index) -> tuple[np.ndarray, pd.Index]:
    """``1`` and ``1.0`` are one class: pandas writes the second wherever a column has a blank."""
    merged, distinct = pd.factorize(plain_spelling(classes))
    if len(distinct) == len(classes):
        return codes, classes
    return np.append(merged, -1)[codes], classes[np.unique(merged, return_index=True)[1]]
