"""What to try when a table has no plain layout: the flags for the shapes that it resembles."""

from contextlib import suppress
from typing import Any

import pandas as pd

from lfc_jax.data.codes import trimmed
from lfc_jax.errors import InputError
from lfc_jax.io.columns import (
    Roles,
    candidates,
    is_plural_label,
    is_unnamed,
    likeness,
    mentions,
    words,
)
from lfc_jax.io.layouts.count_signs import counts_flag
from lfc_jax.io.layouts.objects import first_values, shape_of
from lfc_jax.io.layouts.rows import has_repeats
from lfc_jax.io.layouts.sample import ROWS, holds_objects
from lfc_jax.io.layouts.slots import slots_flags
from lfc_jax.io.layouts.votes import BETWEEN
from lfc_jax.io.layouts.wide import alike, names_are_data
from lfc_jax.io.reading import columns_flag, flag
from lfc_jax.io.table import Table

_MOST_COLUMNS = 1000


def advice(table: Table, roles: Roles, numeric: bool, no_header: bool) -> str:
    """Sentences to put after an error about a missing role, the likeliest first."""
    head = Table(table.name, table.frame.iloc[:ROWS], unit=table.unit, is_file=table.is_file)
    names = list(head.frame)
    could_lack_header = table.is_file and table.unit == "row" and not no_header
    if could_lack_header and likeness(list(map(str, names)), roles) < 2 and names_are_data(head):
        return " The first row looks like data; if the file has no header, give --no-header."
    found = []
    is_joined = table.origins and table.origins.names[1:]
    if is_joined and "worker" in roles and not candidates(names, "worker", roles["worker"]):
        found.append("If each file holds one worker's answers, give --file-is-worker.")
    with suppress(InputError):  # Columns that share a name cannot be told apart.
        if slots := slots_flags(head):
            found.append(f"If each row holds several answers, give {slots}.")
        if "worker" in roles and not candidates(names, "worker", roles["worker"]):
            found += _with_no_worker(head, roles, numeric)
        elif "worker" in roles and not candidates(names, "item", roles["item"]):
            found += _with_no_item(head, roles, numeric)
    return "".join(f" {sentence}" for sentence in found)


def _with_no_worker(table: Table, roles: Roles, numeric: bool) -> list[str]:
    names = list(table.frame)
    item = candidates(names, "item", roles["item"])
    rest = [name for name in names if name not in item and not is_unnamed(name)]
    found = []
    columns = alike(table, [n for n in rest if not candidates([n], "label")], numeric, True)
    if counts := counts_flag(table, columns, not numeric) or counts_flag(table, rest):
        found.append(f"If the columns give each class's votes, give {counts}.")
    for name in rest[:_MOST_COLUMNS]:
        if option := _in_one_cell(table.column(name)):
            found.append(f"If {name!r} holds each row's votes, give {flag(option, name)}.")
    if found:
        return found
    if workers := [name for name in rest if mentions(name, "worker")][:5]:
        likely = [name for name in workers if has_repeats(table.column(name))]
        if len(likely) == 1:
            return [f"If {likely[0]!r} names the workers, give {flag('worker-col', likely[0])}."]
    if len(item) == 1 and has_repeats(table.column(item[0])):
        tally = [name for name in rest if str(name).lower() in ("count", "n", "votes", "freq")]
        if tally:
            return [f"If {tally[0]!r} counts the votes, give {flag('count-cols', tally[0])}."]
        return ["If each row is one vote, and nobody knows whose, give --anonymous."]
    if not columns:
        return []
    advised = f"If each column is a worker, give {columns_flag('worker-cols', columns, names)}"
    return [f"{advised}; if each row is, {columns_flag('item-cols', columns, names)}."]


def _in_one_cell(column: pd.Series) -> str:
    """The option that reads a column of lists or maps: of labels, or of a number for each class."""
    shape = shape_of(column)
    cells = [cell for cell in first_values(column) if shape and isinstance(cell, shape)]
    lists: list[Any] = [list(cell.values()) if isinstance(cell, dict) else cell for cell in cells]
    members = [x for cell in lists for x in cell if x is not None]
    if not members:
        has_several = any(BETWEEN.search(str(cell)) for cell in first_values(column))
        return "votes-col" * (has_several and is_plural_label(column.name))
    if len(cells) > 2 and len(set(map(str, cells))) == 1:
        return ""
    if all(isinstance(x, dict) for x in members):
        return "votes-col" * any(is_plural_label(word) for word in words(column.name))
    if all(isinstance(x, int | float) for x in members):
        totals = pd.Series([sum(filter(None, cell)) for cell in lists])
        if any(x % 1 for x in members) and (totals - 1).abs().max() < 0.021:
            return "share-cols"
        is_steady = len(totals) > 2 and totals.std() < 0.1 * totals.mean() and max(members) > 1
        if shape is dict or is_steady or "count" in str(column.name).lower():
            return "count-cols"
    return "votes-col" if len(set(map(str, members))) <= max(len(members) / 2, 5) else ""


def _with_no_item(table: Table, roles: Roles, numeric: bool) -> list[str]:
    names = list(table.frame)
    worker = candidates(names, "worker", roles["worker"])[0]
    rest = [name for name in names if name != worker and not is_unnamed(name)]
    if not has_repeats(table.column(worker)) and (items := alike(table, rest, numeric, True)):
        return [f"If each column is an item, give {columns_flag('item-cols', items, names)}."]
    likely = [
        name
        for name in rest
        if mentions(name, "item") and not holds_objects(column := table.column(name))
        if 1 < trimmed(column).nunique() < len(column)
    ]
    if len(likely) == 1:
        return [f"If {likely[0]!r} names the items, give {flag('item-col', likely[0])}."]
    return []
