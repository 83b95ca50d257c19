"""The items' inputs: a table of numbers, an ``.npy`` array, or texts."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from lfc_jax.errors import InputError, count, first_few
from lfc_jax.io.columns import simplify
from lfc_jax.io.crowd import read_ids
from lfc_jax.io.names import look_up
from lfc_jax.io.numbers import read_numbers
from lfc_jax.io.tables import Source, Table, read_table
from lfc_jax.io.text import read_text
from lfc_jax.text import tokenize

FeatureSource = Source | np.ndarray | list[str]


@dataclass(frozen=True)
class Inputs:
    """``values`` is a matrix of numbers, or a list of tokens for each item."""

    name: str
    items: pd.Index
    values: Any
    columns: tuple[str, ...] | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def is_text(self) -> bool:
        """Whether the values are tokens."""
        return isinstance(self.values, list)

    def rows_of(self, items: pd.Index, source: str) -> np.ndarray:
        """The row of each of these items, which ``source`` labels."""
        rows = look_up(self.items, items)
        if (rows < 0).any():
            raise InputError(
                f"{self.name}: no features for {count(int((rows < 0).sum()), 'item')} of {source}: "
                f"{first_few(items[rows < 0])}; its own items are {first_few(self.items, 3)}"
            )
        return rows

    def select(self, items: pd.Index, source: str) -> Self:
        """The inputs of these items, in their order."""
        rows = self.rows_of(items, source)
        values = [self.values[row] for row in rows] if self.is_text else self.values[rows]
        notes = list(self.notes)
        if (unused := len(self.items) - len(rows)) > 0:
            notes.append(f"Left out {count(unused, 'item')} of {self.name}: no label.")
        return replace(self, items=items, values=values, notes=notes)


def read_features(source: FeatureSource, item_col: str | None = None) -> Inputs:
    """Row i of an array, and line i of a ``.txt`` file, is item i, counting from 0."""
    if isinstance(source, str | os.PathLike):
        suffix = Path(source).suffix.lower()
        if suffix == ".npy":
            return _from_array(str(source), _load_npy(source))
        if suffix == ".txt":
            return _from_texts(str(source), read_text(source).rstrip("\n").split("\n"))
    elif not isinstance(source, pd.DataFrame):
        if isinstance(source, list) and source and all(isinstance(x, str) for x in source):
            return _from_texts("the texts", source)
        return _from_array("the features array", np.asarray(source))
    return _from_table(read_table(source, {"item": item_col}, "features", or_usual=True))


def _load_npy(path: Any) -> np.ndarray:
    try:
        with Path(path).expanduser().open("rb") as file:
            return np.lib.format.read_array(file, allow_pickle=False)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error
    except (ValueError, EOFError, MemoryError) as error:
        raise InputError(f"{path}: not a whole .npy array of numbers: {error}") from error


def _from_array(name: str, array: np.ndarray) -> Inputs:
    if array.dtype.kind not in "biuf" or not array.ndim or not array.size:
        raise InputError(
            f"{name}: needs a row of numbers for each item; got {array.dtype} {array.shape}"
        )
    with np.errstate(over="ignore"):
        values = array.reshape(len(array), -1).astype(np.float32, copy=False)
    if (bad := np.flatnonzero(~np.isfinite(values).all(1))).size:
        raise InputError(f"{name}: NaN or infinity in {count(len(bad), 'item')}: {first_few(bad)}")
    return Inputs(name, pd.RangeIndex(len(values), name="item"), values)


def _from_texts(name: str, texts: list[str], items: pd.Index | None = None) -> Inputs:
    documents = [tokenize(text) for text in texts]
    empty = sum(not document for document in documents)
    notes = [f"Warning: {name} has {count(empty, 'empty text')}."] if empty else []
    items = pd.RangeIndex(len(texts), name="item") if items is None else items
    return Inputs(name, items, documents, notes=notes)


def _from_table(table: Table) -> Inputs:
    codes, names = read_ids(table, "item")
    items = names[codes]
    if (again := items.duplicated()).any():
        place = table.place(int(again.argmax()))
        raise InputError(f"{place}: item {first_few(items[again][:1])} has features twice")
    cells = table.frame.drop(columns=table.columns["item"].name)
    notes = table.notes()
    # pandas leaves its index behind as a column without a name; a label would leak the answer.
    unnamed = cells.columns.astype(str).str.fullmatch(r"|Unnamed: \d+(\.\d+)?|index")
    unused = unnamed | cells.columns.isin([c for c in cells if simplify(c) in ("label", "gold")])
    if unused.any():
        notes.append(f"Not used as features in {table.name}: {first_few(cells.columns[unused])}.")
        cells = cells.loc[:, ~unused]
    if text := [column for column in cells if simplify(column) == "text"]:
        if others := [column for column in cells if column != text[0]]:
            notes.append(f"Beside the text, not used in {table.name}: {first_few(others)}.")
        inputs = _from_texts(
            table.name, cells[text].iloc[:, 0].fillna("").astype(str).tolist(), items
        )
        return replace(inputs, notes=notes + inputs.notes)
    columns = cells.columns.astype(str)
    if columns.empty:
        raise InputError(f"{table.name}: there are no feature columns beside the item")
    if columns.has_duplicates:
        raise InputError(
            f"{table.name}: repeated columns: {first_few(columns[columns.duplicated()])}"
        )
    values, _ = read_numbers(table, cells)
    if (bad := np.isnan(values)).any():
        row, column = map(int, np.argwhere(bad)[0])
        raise InputError(
            f"{table.place(row)}: column {columns[column]!r} holds "
            f"{first_few([cells.iloc[row, column]])}, not a finite number "
            f"(items affected: {first_few(items[bad.any(1)])}); "
            "mend or remove it, or call a column of texts 'text'"
        )
    return Inputs(table.name, items, values, tuple(columns), notes)
