"""A layout is a choice of columns and roles. Reading a table with one never guesses.

A layout comes from `lfc_jax.io.detect`, or is written by hand:

>>> from lfc_jax.io.layouts.wide import Wide
>>> table = Table("pets", pd.DataFrame({"photo": ["a"], "ann": ["cat"], "bo": ["dog"]}))
>>> read(table, Wide(item="photo", workers=("ann", "bo"))).columns["worker"].tolist()
['ann', 'bo']
"""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass, field

import pandas as pd

from lfc_jax.data.kind import LabelKind
from lfc_jax.io.columns import no_column
from lfc_jax.io.labels.kinds import CLASSES
from lfc_jax.io.table import Step, Table


@dataclass(frozen=True)
class Layout(ABC):
    """Which columns play which roles, once the ``steps`` have unpacked the table."""

    steps: tuple[Step, ...] = field(default=(), kw_only=True)

    @abstractmethod
    def assign(self, table: Table, kind: LabelKind) -> None:
        """Give the table a row for each answer, and a column for each role."""


def read(table: Table, layout: Layout, kind: LabelKind = CLASSES) -> Table:
    """A new table with a row for each answer, whose ``columns`` hold the roles.

    Each row keeps the index of the row that it came from. ``table`` is left as it was. If it has
    had the layout's first steps already, as a candidate's table has, they are not repeated.
    """
    done = len(table.steps)
    if layout.steps[:done] != table.steps:
        raise ValueError(f"{table.name} has had steps that are not this layout's: {table.steps}")
    for step in layout.steps[done:]:
        table = table.after(step)
    layout.assign(long := table.copy(), kind)
    long.export, long.reopen, long.cache = None, None, {}
    return long


def row_ids(table: Table, name: Hashable, role: str = "item") -> pd.Series:
    """The first column of this name. For None, a frame's index, or a file's row numbers from 0."""
    if name is not None:
        if name not in table.frame:
            raise no_column(table.name, table.frame, name)
        return table.frame.iloc[:, list(table.frame).index(name)]
    index = table.frame.index
    table.described[role] = "the row's number from 0" if table.is_file else "the index"
    return pd.Series(range(len(index)) if table.is_file else index.to_flat_index(), index)
