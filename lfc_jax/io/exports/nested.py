"""The lists of objects inside an export's records, read as columns."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import chain
from typing import Self, TypeVar

import numpy as np
import pandas as pd

from lfc_jax.io.exports.export import as_list, malformed
from lfc_jax.io.table import Table

T = TypeVar("T")
Cell = TypeVar("Cell")


@dataclass(frozen=True)
class Members:
    """Objects from the rows of a table, with a column for each key that was asked for.

    Attributes:
        table: The export.
        what: What one of its records should be, for the error if one is not.
        row: For each object, the position of its record in the table.
        owner: For each object, the position of the one whose list held it.
        columns: Arrays of objects, with None for a key that is absent.
    """

    table: Table
    what: str
    row: np.ndarray
    owner: np.ndarray
    columns: dict[str, np.ndarray]

    @classmethod
    def of(cls, table: Table, what: str) -> Self:
        """The records themselves."""
        rows = np.arange(len(table.frame))
        columns = {str(name): x.to_numpy(object) for name, x in table.frame.items()}
        return cls(table, what, rows, rows, columns)

    def __getitem__(self, key: str) -> np.ndarray:
        return self.columns[key] if key in self.columns else np.full(len(self.row), None)

    def where(self, kept: np.ndarray) -> Self:
        columns = {key: x[kept] for key, x in self.columns.items()}
        return replace(self, row=self.row[kept], owner=self.owner[kept], columns=columns)

    def inside(self, key: str, keys: Iterable[str]) -> Self:
        """The members of the lists under ``key``, one list after another."""
        lists = self.each(as_list, self[key])
        owner = np.repeat(np.arange(len(lists)), np.fromiter(map(len, lists), int, len(lists)))
        found = replace(self, row=self.row[owner], owner=owner, columns={})
        objects, keys = list(chain.from_iterable(lists)), list(keys)
        # This fails on a member that is no object, and names its record.
        found.each(dict.keys, objects if set(map(type, objects)) != {dict} else [])
        cells = pd.DataFrame(objects, columns=keys, dtype=object).to_numpy()
        cells = np.where(pd.isna(cells), np.array(None), cells)
        return replace(found, columns=dict(zip(keys, cells.T, strict=True)))

    def each(self, read: Callable[[Cell], T], cells: Iterable[Cell]) -> list[T]:
        """``read`` of a cell for each object. If it fails, the error names that one's record."""
        done: list[T] = []
        with malformed(lambda: self.table.place(self.row[len(done)]), self.what):
            done.extend(map(read, cells))
        return done
