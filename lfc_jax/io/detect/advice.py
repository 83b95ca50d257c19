"""What to try when a role has no column: the flags for the layouts that the table resembles."""

from contextlib import suppress
from typing import NamedTuple, cast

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
from lfc_jax.io.detect.detector import Detector, Search
from lfc_jax.io.detect.rows import counts_hint, slots_hint
from lfc_jax.io.detect.wide import answer_columns, names_are_data
from lfc_jax.io.layouts.nested import BETWEEN, first_values, holds_objects, shape_of
from lfc_jax.io.reading import Hint, columns_flag, flag
from lfc_jax.io.table import Table


class Advice(NamedTuple):
    """A sentence for the end of the error, and the flags that it names."""

    sentence: str
    hints: tuple[Hint, ...]


def advise(search: Search, roles: Roles) -> list[Advice]:
    """The advice for a table that lacks a role, the likeliest first."""
    table, names = search.table, list(search.table.frame)
    frame = table.frame.iloc[: search.detector.sample_rows]
    sample = Table(table.name, frame, unit=table.unit, is_file=table.is_file)
    head = Search(sample, search.kind, search.reading, search.detector)
    could_lack_header = table.is_file and table.unit == "row" and not head.reading.get("no_header")
    if could_lack_header and likeness(list(map(str, names)), roles) < 2 and names_are_data(head):
        sentence = "The first row looks like data; if the file has no header, give --no-header."
        return [Advice(sentence, (flag("no-header"),))]
    found = []
    lacks_worker = "worker" in roles and not candidates(names, "worker", roles["worker"])
    if lacks_worker and table.origins and table.origins.names[1:]:
        found.append(_if("each file holds one worker's answers", flag("file-is-worker")))
    with suppress(InputError):  # Columns that share a name cannot be told apart.
        if slots := slots_hint(search.detector, frame):
            found.append(_if("each row holds several answers", slots))
        if lacks_worker:
            found += _with_no_worker(head, roles)
        elif "worker" in roles and not candidates(names, "item", roles["item"]):
            found += _with_no_item(head, roles)
    return found


def _if(condition: str, hint: Hint) -> Advice:
    return Advice(f"If {condition}, give {hint}.", (hint,))


def _with_no_worker(search: Search, roles: Roles) -> list[Advice]:
    table, detector, names = search.table, search.detector, list(search.table.frame)
    item = candidates(names, "item", roles["item"])
    rest = [name for name in names if name not in item and not is_unnamed(name)]
    found = []
    columns = answer_columns(search, [n for n in rest if not candidates([n], "label")], True)
    if counts := counts_hint(search, columns, rest):
        found.append(_if("the columns give each class's votes", counts))
    for name in rest[: detector.most_searched_columns]:
        if option := _in_one_cell(detector, table.column(name)):
            found.append(_if(f"{name!r} holds each row's votes", flag(option, name)))
    if found:
        return found
    workers = [name for name in rest if mentions(name, "worker")][:5]
    if len(likely := [name for name in workers if detector.has_repeats(table.column(name))]) == 1:
        return [_if(f"{likely[0]!r} names the workers", flag("worker-col", likely[0]))]
    if len(item) == 1 and detector.has_repeats(table.column(item[0])):
        if tally := [n for n in rest if str(n).lower() in ("count", "n", "votes", "freq")]:
            return [_if(f"{tally[0]!r} counts the votes", flag("count-cols", tally[0]))]
        return [_if("each row is one vote, and nobody knows whose", flag("anonymous"))]
    if not columns:
        return []
    hints = tuple(columns_flag(option, columns, names) for option in ("worker-cols", "item-cols"))
    return [
        Advice("If each column is a worker, give {}; if each row is, {}.".format(*hints), hints)
    ]


def _in_one_cell(detector: Detector, column: pd.Series) -> str:
    """The option that reads a column of lists or maps: of labels, or of a number for each class."""
    shape = shape_of(column)
    cells = [cell for cell in first_values(column) if shape and isinstance(cell, shape)]
    lists = [list(x.values() if isinstance(x, dict) else cast(list, x)) for x in cells]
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
        if any(x % 1 for x in members) and (totals - 1).abs().max() < detector.share_tolerance:
            return "share-cols"
        is_steady = len(totals) > 2 and totals.std() < 0.1 * totals.mean() and max(members) > 1
        if shape is dict or is_steady or "count" in str(column.name).lower():
            return "count-cols"
    return "votes-col" if len(set(map(str, members))) <= max(len(members) / 2, 5) else ""


def _with_no_item(search: Search, roles: Roles) -> list[Advice]:
    table, names = search.table, list(search.table.frame)
    worker = candidates(names, "worker", roles["worker"])[0]
    rest = [name for name in names if name != worker and not is_unnamed(name)]
    is_once = not search.detector.has_repeats(table.column(worker))
    if is_once and (items := answer_columns(search, rest, True)):
        return [_if("each column is an item", columns_flag("item-cols", items, names))]
    likely = [
        name
        for name in rest
        if mentions(name, "item") and not holds_objects(column := table.column(name))
        if 1 < trimmed(column).nunique() < len(column)
    ]
    if len(likely) == 1:
        return [_if(f"{likely[0]!r} names the items", flag("item-col", likely[0]))]
    return []
