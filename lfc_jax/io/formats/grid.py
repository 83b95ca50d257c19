"""Turn a sheet of text cells into a table: find the header, and leave out what is no data.

With no header, the columns are numbered from 1, and the plainest shapes get the usual names.
"""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from lfc_jax.data.codes import trimmed
from lfc_jax.errors import InputError, count, first_few
from lfc_jax.io.columns import Roles, candidates, is_unnamed, likeness, usual_roles
from lfc_jax.io.reading import AmbiguityError, Hint, Reading, flag
from lfc_jax.io.table import Table

HEADER_SEARCH = 30

_IN_BRACKETS = re.compile(r"\([^()]*\)|\[[^\[\]'\",]*\]")
_TOTAL = re.compile(r"((grand )?totals?|sum):?", re.I)
_SAMPLE = 2000


class Header(NamedTuple):
    """A row that may be the header. Of two, the greater is the likelier."""

    likeness: int
    width: int
    minus_row: int

    @property
    def row(self) -> int:
        """The number of rows above it."""
        return -self.minus_row


def find_header(rows: Sequence[Sequence[str]], roles: Roles) -> Header | None:
    """The row that names most roles, or else the first that is as wide as the data."""
    widths = [max((i + 1 for i, cell in enumerate(row) if cell), default=0) for row in rows]
    of_data = max([width for width in widths if width][-3:], default=0)
    found, fullest = [], 0
    for number, (row, width) in enumerate(zip(rows, widths, strict=True)):
        filled = sum(map(bool, row[1:]))
        if filled and (sum(map(bool, row)) > 1 or not number):
            score = likeness(row, roles)
            # Under a row as full as this, one usual name is a class that is called "question".
            if score == 1 and filled <= fullest and not likeness(row[:1], roles):
                score -= _all_names(rows[:number])
            found.append(Header(score, min(width, of_data), -number))
        fullest = max(fullest, filled)
    return max(found, default=None)


def _all_names(rows: Sequence[Sequence[str]]) -> bool:
    """Whether these could be the top of a table, and not a title with an empty row under it."""
    return any(rows[-1]) and len(rows[0]) == len(rows[-1])


def to_table(
    name: str, cells: pd.DataFrame, above: int, roles: Roles, columns: int, advice: str = ""
) -> Table:
    """``cells`` is stripped text from the header on.

    The header has ``columns`` cells, blank ones included. ``advice`` is for a row with more.
    """
    header = cells.iloc[0].tolist()
    frame = cells.iloc[1:].set_axis(pd.RangeIndex(above + 2, above + 1 + len(cells)))
    table = Table(name, frame)
    if above:
        table.left_out["above the header"] = above
    named = [i for i, cell in enumerate(header) if not is_unnamed(cell)] or [0]
    item = candidates(header, "item", roles.get("item")) or candidates(header, "item")
    key = header.index(item[0]) if item else named[0]
    _drop_empty_and_headers(table, header, key, usual_roles() if "worker" in roles else {})
    if len(table.frame) > 1 and _are_units(table.frame, key):
        table.drop(np.arange(len(table.frame)) == 0, "units under the header")
    if len(table.frame) > 2 and _are_totals(table.frame):
        table.drop(np.arange(len(table.frame))[::-1] == 0, "totals under the data")
    width = max((i + 1 for i, cell in enumerate(header) if cell), default=0)
    extra = (table.frame.iloc[:, columns:] != "").any(axis=1).to_numpy()
    if (extra := extra | _spilled(table.frame, width)).any():
        place = table.place(int(extra.argmax()))
        raise AmbiguityError(
            f"{place}: more cells than the header's {count(width, 'column')}{advice}",
            *_no_header(header),
        )
    kept = [i for i, cell in enumerate(header) if cell or (table.frame.iloc[:, i] != "").any()]
    names = [header[i] or f"Unnamed: {i}" * (i > 0) for i in kept]
    if beyond := [name for i, name in zip(kept, names, strict=True) if i >= width]:
        table.remarks.append(
            f"Warning: {name} has cells under no header, which are read only if a flag names "
            f"their column: {first_few(beyond)}."
        )
    table.frame = table.frame.iloc[:, kept].set_axis(names, axis=1)
    return table


def _spilled(frame: pd.DataFrame, width: int) -> np.ndarray:
    """The rows in which an unquoted delimiter seems to have pushed a cell past the last name."""
    if not 0 < width < frame.shape[1]:
        return np.zeros(len(frame), bool)
    last, beyond = frame.iloc[:, width - 1], frame.iloc[:, width]
    return np.asarray((beyond != "") & beyond.isin(last.unique()))


def _drop_empty_and_headers(
    table: Table, header: list[str], key: int, synonyms: dict[str, str]
) -> None:
    """Joining files repeats their headers. One column tells which rows are worth a look."""

    def meaning(row: Iterable[str]) -> list[str]:
        return [synonyms.get(cell.casefold(), cell.casefold()) for cell in row]

    # In a header of numbers, which ids resemble, only a repeat in the same order is looked for.
    words = ["", header[key], *(name for name in header if not name.isdecimal()), *synonyms]
    spellings = {form for n in words for form in (n, n.lower(), n.upper(), n.title())}
    suspects = np.flatnonzero(table.frame.iloc[:, key].isin(spellings))
    if not suspects.size:
        return
    empty, repeated = np.zeros((2, len(table.frame)), bool)
    empty[suspects] = (table.frame.iloc[suspects] == "").all(axis=1)
    suspects = suspects[~empty[suspects]]
    cells = table.frame.iloc[suspects].to_numpy(object)
    names = meaning(header)
    for position, row in zip(suspects, map(meaning, cells), strict=True):
        repeated[position] = row == names
        if row != names and sorted(row) == sorted(names):
            raise AmbiguityError(
                f"{table.place(int(position))}: a second header, in another column order",
                *_no_header(header),
            )
    table.drop(empty, "empty")
    table.drop(repeated[~empty], "repeating the header")


def _no_header(header: list[str]) -> list[Hint]:
    is_header = likeness(header, dict.fromkeys(["item", "worker", "label"]))
    return [] if is_header else [flag("no-header").when("the file has no header")]


def _numbers(cells: pd.Series) -> pd.Series:
    return pd.to_numeric(cells.str.replace(",", ".").astype(object), errors="coerce")


def _are_units(frame: pd.DataFrame, key: int) -> bool:
    """The first row names no item, and has only brackets, or words above columns of numbers."""
    first = frame.iloc[0]
    if first.iloc[key].strip("-") and not _IN_BRACKETS.fullmatch(first.iloc[key]):
        return False
    for column, cell in enumerate(first):
        if not cell.strip("-"):
            continue
        cells = frame.iloc[:20, column]
        if _IN_BRACKETS.fullmatch(cell) and not _IN_BRACKETS.fullmatch(cells.iloc[1]):
            continue
        numbers = _numbers(cells[cells != ""]).notna()
        if numbers.iloc[0] or not numbers.iloc[1:].all():
            return False
    return True


def _are_totals(frame: pd.DataFrame) -> bool:
    """The last row says so, and its other cells are the sums of their columns."""
    last = [(column, cell) for column, cell in enumerate(frame.iloc[-1]) if cell]
    words = [column for column, cell in last if _TOTAL.fullmatch(cell)]
    if len(words) != 1:
        return False
    numbers = (_numbers(frame.iloc[:, column]) for column, _ in last if column != words[0])
    return all(np.isclose(x.iloc[:-1].sum(), x.iloc[-1], rtol=1e-3, atol=0.01) for x in numbers)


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
            in_order = flag("item-col", 1) + flag("worker-col", 2) + flag("label-col", 3)
            raise AmbiguityError(
                f"{table.name}: its three columns look like three workers' answers",
                flag("worker-cols", "*").when("they are"),
                in_order.when("they are the item, the worker and the label"),
            )
        _check_ends(table)
        table.frame = frame.set_axis([f"worker{column}" for column in frame], axis=1)
        note += ", and each is a worker"
    elif free and len(free) == len(open_roles):
        names: dict[Hashable, str] = dict(zip(free, open_roles, strict=True))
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
    agree = len(top) > 5 and (pairs.iloc[:, 0] == pairs.iloc[:, 1]).mean() > 0.4 + 1 / len(top)
    return bool(agree or (pairs == "").any(axis=None) or 2 * pairs.duplicated().sum() >= len(top))
