"""Steps that unpack lists and objects, whether those are JSON, Parquet's own types or text."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from lfc_jax.data.codes import is_text
from lfc_jax.errors import InputError, count, first_few
from lfc_jax.io.columns import KEY, all_names, mentions
from lfc_jax.io.labels.sets import (
    COLLECTIONS,
    FIRST_CELLS,
    Record,
    first_values,
    value_of,
)
from lfc_jax.io.layouts import row_ids
from lfc_jax.io.limits import MAX_OBJECT_CELLS, check_limit
from lfc_jax.io.table import Table, cached

BETWEEN = re.compile(r"\s*[,;|]\s*")

_VOTE_DEPTH = 3


@dataclass(frozen=True)
class Drop:
    """A step that takes columns out of the table, such as those of the items' content."""

    columns: tuple[Hashable, ...]

    def apply(self, table: Table) -> None:
        table.frame = table.frame.drop(columns=list(self.columns))


@dataclass(frozen=True)
class Flatten:
    """A step that replaces columns of objects with a column ``name.key`` for each of their keys."""

    columns: tuple[Hashable, ...]

    def apply(self, table: Table) -> None:
        added: dict[str, pd.Series] = {}
        for name in self.columns:
            cells = cell_values(table, table.column(name))
            added |= fields(table.name, name, cells, table.frame.index)
        new = pd.DataFrame({n: x.array for n, x in added.items()}, table.frame.index, dtype=object)
        table.frame = pd.concat([table.frame.drop(columns=list(self.columns)), new], axis=1)


@dataclass(frozen=True)
class SpreadVotes:
    """A step that makes a row of each vote in ``columns``, whose cells are lists or maps.

    A vote's field becomes the column ``prefix.field``. A bare label is in ``prefix.``, and a map's
    key in ``prefix.json_key``. So is the worker, if the column ``workers`` lists one for each vote.
    With ``numbered``, the rows that held the votes are numbered in a new column ``item``.
    """

    columns: tuple[Hashable, ...]
    workers: Hashable = None
    numbered: bool = False

    @property
    def prefix(self) -> Hashable:
        """The only column's name, or ``votes`` if there are several."""
        return self.columns[0] if len(self.columns) == 1 else "votes"

    def apply(self, table: Table) -> None:
        sizes, inner = vote_fields(table, replace(self, numbered=False))
        outer = [name for name in table.frame if name not in (*self.columns, self.workers)]
        frame = table.frame
        if self.numbered:
            outer, frame = [*outer, "item"], frame.assign(item=row_ids(table, None).array)
        row = np.repeat(np.arange(len(sizes)), np.maximum(sizes, 1))
        frame = frame.loc[:, frame.columns.isin(outer)].iloc[row]
        added = pd.DataFrame({n: x.array for n, x in inner.items()}, frame.index, dtype=object)
        table.frame = pd.concat([frame, added], axis=1)
        table.layout = f"a table with each row's votes in {all_names(self.columns)}"
        keys = f"the keys of {self.prefix!r}" if self.workers is None else repr(self.workers)
        table.made_from[f"{self.prefix}."] = all_names(self.columns)
        table.made_from[f"{self.prefix}.{KEY}"] = keys
        # An item with no votes has one row, which names no worker and so can be no answer.
        if (empty := sizes[row] == 0).any() and not empty.all():
            table.remarks.append(f"No votes in {count(int(empty.sum()), table.unit)}.")
            table.frame = table.frame[~empty]


@cached
def vote_fields(table: Table, step: SpreadVotes) -> tuple[np.ndarray, dict[str, pd.Series]]:
    """The number of votes in each row, and the votes' fields. A row with none has one blank."""
    cells = [_votes(table, table.column(name)) for name in step.columns]
    votes = [[vote for cell in row for vote in cell] for row in zip(*cells, strict=True)]
    if step.workers is not None:
        _add_workers(table, votes, step.workers, step.columns)
    flat = [vote for cell in votes for vote in cell or [{}]]
    inner = fields(table.name, step.prefix, flat, pd.RangeIndex(len(flat)))
    for _ in range(_VOTE_DEPTH):
        for name in [n for n, x in inner.items() if _holds_fields(x)]:
            column = inner.pop(name)
            inner |= fields(table.name, name, cell_values(table, column), column.index)
    if not inner:
        raise InputError(f"{table.name}: every label is blank")
    return np.array([len(row) for row in votes]), inner


def cell_values(table: Table, column: pd.Series) -> list[object]:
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


def shape_of(column: pd.Series) -> type | None:
    """``list`` or ``dict``, if that is what most of the column's first cells hold."""
    if is_text(column) and not column.iloc[:FIRST_CELLS].str.contains(r"^\s*[\[{(]").any():
        return None
    values = first_values(column)
    for shape in (list, dict):
        if 2 * sum(isinstance(value, shape) for value in values) > len(values):
            return shape
    return None


def fields(
    name: str, prefix: Hashable, cells: list[object], index: pd.Index
) -> dict[str, pd.Series]:
    """A column ``prefix.key`` for each key of these objects."""
    objects = [cell if isinstance(cell, dict) else {} for cell in cells]
    keys = dict.fromkeys(key for cell in objects for key in cell)
    check_limit(name, len(objects) * len(keys), MAX_OBJECT_CELLS, "cells", "make it a long table")
    return {f"{prefix}.{k}": pd.Series([x.get(k) for x in objects], index, object) for k in keys}


def holds_objects(column: pd.Series) -> bool:
    """Whether some of the first cells are lists, objects or bytes."""
    kinds = (*COLLECTIONS, dict, bytes)
    return column.dtype == object and any(isinstance(x, kinds) for x in column.iloc[:100])


def _holds_fields(column: pd.Series) -> bool:
    """Objects, unless they spell ticks, as ``{"cat": true}`` does."""
    values = [x for cell in first_values(column) if isinstance(cell, dict) for x in cell.values()]
    return shape_of(column) is dict and not all(isinstance(x, bool) for x in values)


def _votes(table: Table, column: pd.Series) -> list[list[Record]]:
    """Each cell's votes as objects. A bare label is under ``""``, and a map's key under `KEY`."""

    def as_object(vote: object) -> Record:
        return dict(vote) if isinstance(vote, dict) else {"": vote}

    found = []
    for position, cell in enumerate(cell_values(table, column)):
        if not isinstance(cell, dict):
            found.append(list(map(as_object, _members(cell))))
        elif not are_parallel(cell):
            found.append([as_object(x) | {KEY: key} for key, x in cell.items() if x is not None])
        elif len({len(x) for x in cell.values() if x is not None}) > 1:
            raise InputError(f"{table.place(position)}: {column.name!r} has lists of unlike length")
        else:
            lists = {key: x for key, x in cell.items() if x is not None}
            found.append(
                [dict(zip(lists, x, strict=True)) for x in zip(*lists.values(), strict=True)]
            )
    return found


def are_parallel(cell: Record) -> bool:
    """Whether this is a list of objects turned inside out, as Hugging Face's data sets have it."""
    is_list = [isinstance(x, list | np.ndarray) for x in cell.values() if x is not None]
    named = any(mentions(key, "label") and not re.search(r"\d", str(key)) for key in cell)
    return all(is_list) and named


def _members(cell: object) -> list[object]:
    if isinstance(cell, str):
        return BETWEEN.split(cell.strip().removeprefix("[").removesuffix("]"))
    return cell if isinstance(cell, list) else [] if cell is None else [cell]


def _add_workers(
    table: Table, votes: list[list[Record]], name: Hashable, names: Sequence[Hashable]
) -> None:
    for position, cell in enumerate(cell_values(table, table.column(name))):
        workers = _members(cell)
        if len(workers) != len(votes[position]):
            raise InputError(
                f"{table.place(position)}: {name!r} lists {count(len(workers), 'worker')}, and "
                f"{all_names(names)} {count(len(votes[position]), 'label')}; write both as JSON "
                "lists of one length"
            )
        for vote, worker in zip(votes[position], workers, strict=True):
            vote[KEY] = worker
