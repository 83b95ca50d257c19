"""The lists of objects inside an export's records, read as columns."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Self, TypeVar

import numpy as np
import pandas as pd

from lfc_jax.io.exports.export import as_list, malformed
from lfc_jax.io.labels.sets import Record
from lfc_jax.io.table import Table

T = TypeVar("T")
Cell = TypeVar("Cell")

ITSELF = ""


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
        return self.spread(self.each(as_list, self[key])).opened(keys)

    def spread(self, lists: Sequence[Collection[object]]) -> Self:
        """The members of a list for each object, in the one column `ITSELF`."""
        owner = np.repeat(np.arange(len(lists)), np.fromiter(map(len, lists), int, len(lists)))
        members = np.fromiter(chain.from_iterable(lists), object, len(owner))
        return replace(self, row=self.row[owner], owner=owner, columns={ITSELF: members})

    def opened(self, keys: Iterable[str] | None = None) -> Self:
        """With a column for each of these keys of `ITSELF`, or for all that it has."""
        objects = self[ITSELF].tolist()
        # This fails on a member that is no object, and names its record.
        self.each(dict.keys, objects if set(map(type, objects)) != {dict} else [])
        keys = list(dict.fromkeys(chain.from_iterable(objects)) if keys is None else keys)
        cells = pd.DataFrame(objects, columns=keys, dtype=object).to_numpy()
        cells = np.where(pd.isna(cells), np.array(None), cells)
        return replace(self, columns=dict(zip(keys, cells.T, strict=True)))

    def unpacked(self, read: Callable[[object], Record], key: str) -> dict[str, np.ndarray]:
        """The columns of the objects that ``read`` finds under ``key``."""
        found = self.read(read, key) if key in self.columns else np.full(len(self.row), {})
        return self.with_columns(**{ITSELF: found}).opened().columns

    def read(self, read: Callable[[Cell], object], key: str) -> np.ndarray:
        """`each`, from a column to a column."""
        return np.fromiter(self.each(read, self[key]), object, len(self.row))

    def with_columns(self, /, **columns: np.ndarray) -> Self:
        """The same objects with only these."""
        return replace(self, columns=columns)

    def joined(self, parts: Sequence[Self]) -> Self:
        """The objects of all the parts, in the order of their records."""
        parts = [self.with_columns().where(self.row[:0]), *parts]
        row = np.concatenate([part.row for part in parts])
        keys = dict.fromkeys(key for part in parts for key in part.columns)
        columns = {key: np.concatenate([part[key] for part in parts]) for key in keys}
        return replace(self, row=row, owner=row, columns=columns).where(row.argsort(kind="stable"))

    def frame(self) -> pd.DataFrame:
        """The columns, with each object's place in the file."""
        return pd.DataFrame(self.columns, self.table.frame.index[self.row], dtype=object)

    def each(self, read: Callable[[Cell], T], cells: Iterable[Cell]) -> list[T]:
        """``read`` of a cell for each object. If it fails, the error names that one's record."""
        done: list[T] = []
        with malformed(lambda: self.table.place(self.row[len(done)]), self.what):
            done.extend(map(read, cells))
        return done


def is_blank(cells: np.ndarray) -> np.ndarray:
    """Which are missing or an empty text. A cell may be an array, which ``==`` cannot compare."""
    return pd.isna(cells) | np.fromiter((type(x) is str and not x for x in cells), bool, len(cells))


def overlaid(*layers: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """All the layers' columns. Where two have one name, the later's filled cells win."""
    columns: dict[str, np.ndarray] = {}
    for name, cells in (pair for layer in layers for pair in layer.items()):
        columns[name] = np.where(pd.isna(cells), columns[name], cells) if name in columns else cells
    return columns
