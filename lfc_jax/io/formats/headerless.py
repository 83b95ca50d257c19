"""Tables with no header. Columns are numbered from 1, and the plainest shapes are recognised."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from lfc_jax.data.codes import trimmed
from lfc_jax.errors import InputError, first_few
from lfc_jax.io.columns import Roles, likeness
from lfc_jax.io.reading import Reading
from lfc_jax.io.table import Table

_SAMPLE = 2000


def to_numbered(name: str, cells: pd.DataFrame, roles: Roles) -> Table:
    """``cells`` is stripped text, from the file's first row on."""
    table = Table(name, cells.set_axis(pd.RangeIndex(1, len(cells) + 1)))
    suspects = np.flatnonzero(cells.iloc[:, 0] == "")
    empty = np.zeros(len(cells), bool)
    empty[suspects] = (cells.iloc[suspects] == "").all(axis=1)
    table.drop(empty, "empty")
    width = cells.shape[1]
    while width > 1 and (cells.iloc[:, width - 1] == "").all():
        width -= 1
    table.frame = table.frame.iloc[:, :width].set_axis(list(map(str, range(1, width + 1))), axis=1)
    if len(table.frame) and likeness(top := table.frame.iloc[0].tolist(), dict.fromkeys(roles)) > 1:
        raise InputError(
            f"{table.place(0)}: {first_few(top)} looks like a header; leave out --no-header"
        )
    return table


def name_columns(table: Table, roles: Roles, reading: Reading) -> None:
    """Give the usual names to the columns whose roles follow from their number, and say which."""
    frame = table.frame
    note = f"With no header, the columns are numbered from {frame.columns[0]}"
    open_roles = [role for role in roles if roles[role] is None]
    if reading.get("file_is_worker") and "worker" in open_roles:
        open_roles.remove("worker")
    named = {part.strip() for given in roles.values() for part in str(given).split(",")}
    free = [column for column in frame if str(column) not in named]
    is_free = len(free) == frame.shape[1] and "worker" in open_roles and "item" in roles
    if any(value for option, value in reading.items() if option.endswith("_cols")):
        pass
    elif is_free and _is_matrix(frame):
        if len(free) == len(open_roles):
            raise InputError(
                f"{table.name}: its three columns look like three workers' answers; give "
                "--worker-cols '*' if they are, or else --item-col 1 --worker-col 2 --label-col 3"
            )
        _check_ends(table)
        table.frame = frame.set_axis([f"worker{column}" for column in frame], axis=1)
        note += ", and each is a worker"
    elif free and len(free) == len(open_roles):
        names: dict[Any, str] = dict(zip(free, open_roles, strict=True))
        table.frame = frame.rename(columns=names)
        note += ": " + ", ".join(f"{column} is the {role}" for column, role in names.items())
    table.remarks.insert(0, f"{note}.")


def _check_ends(table: Table) -> None:
    """With no header, a title or a footer would pass for the first worker's answer."""
    frame = table.frame
    for position in (0, len(frame) - 1):
        first, *rest = trimmed(frame.iloc[position])
        if not any(rest) and not first.isdecimal() and frame.eq(first).to_numpy().sum() == 1:
            raise InputError(
                f"{table.place(position)}: {first!r} stands alone, and no other cell has it; "
                "delete the row if it is a title or a footer, or else give --worker-cols '*'"
            )


def _is_matrix(frame: pd.DataFrame) -> bool:
    """All columns take their values from one stock, and the first two are no item and worker."""
    if frame.shape[1] < 2:
        return False
    top = pd.DataFrame({n: trimmed(column) for n, column in frame.iloc[:_SAMPLE].items()})
    values = [set(column) - {""} for _, column in top.items()]
    having = Counter(value for own in values for value in own)
    if any(2 * sum(having[value] > 1 for value in own) < len(own) for own in values):
        return False
    pairs = top.iloc[:, :2]
    if len(values[0]) == len(top):
        return False
    return bool((pairs == "").any(axis=None) or 2 * pairs.duplicated().sum() >= len(top))
