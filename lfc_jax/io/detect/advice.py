"""What to try when a role has no column: the flags for the layouts that the table resembles."""

from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import cast

import pandas as pd

from lfc_jax.data.codes import trimmed
from lfc_jax.errors import InputError, first_few
from lfc_jax.io.columns import (
    Roles,
    candidates,
    is_plural_label,
    is_unnamed,
    likeness,
    mentions,
    role_hints,
    says_when,
    words,
)
from lfc_jax.io.detect.checks import possible_workers
from lfc_jax.io.detect.detector import Detector, Search, coded, groups, kappa, n_groups, varies
from lfc_jax.io.detect.rows import counts_hint, slots_hints
from lfc_jax.io.detect.shapes import shape_hints
from lfc_jax.io.detect.wide import answer_columns, lost_workers, names_are_data
from lfc_jax.io.exports.export import Question, what_it_holds
from lfc_jax.io.labels.sets import first_values
from lfc_jax.io.layouts.nested import BETWEEN, fields, holds_objects, shape_of
from lfc_jax.io.layouts.wide import Wide
from lfc_jax.io.reading import Hint, columns_flag, flag
from lfc_jax.io.table import Table


def header_hints(search: Search, roles: Roles) -> list[Hint]:
    """``--no-header``, if the names of the columns look like a row of data."""
    table = search.table
    could_lack = table.is_file and table.unit == "row" and not search.reading.get("no_header")
    if could_lack and likeness(list(map(str, table.frame)), roles) < 2 and names_are_data(search):
        return [flag("no-header").when("the first row is data, as it seems")]
    return []


def advise(search: Search, roles: Roles) -> list[Hint]:
    """The hints for a table that lacks a role, the likeliest first."""
    table, names = search.table, list(search.table.frame)
    frame = table.frame.iloc[: search.detector.sample_rows]
    sample = Table(table.name, frame, unit=table.unit, is_file=table.is_file)
    head = Search(sample, search.kind, search.reading, search.detector)
    found = []
    lacks = [r for r, x in roles.items() if not candidates(names, r, x)]
    if "worker" in lacks and table.origins and table.origins.names[1:]:
        found.append(flag("file-is-worker").when("each file holds one worker's answers"))
    with suppress(InputError):  # Columns that share a name cannot be told apart.
        found += (shapes := shape_hints(head))
        found += [] if shapes else slots_hints(search.detector, frame)
        if "worker" in lacks:
            found += _with_no_worker(head, roles)
        elif "item" in lacks:
            found += _with_no_item(head, roles) if "worker" in roles else []
        else:
            found += _with_no_label(head, roles)
        # Each row of boxes or ranks is a part of an answer, and so no vote.
        found = [hint for hint in found if not (shapes and "anonymous" in hint.options)]
    return found


def _with_no_worker(search: Search, roles: Roles) -> list[Hint]:
    table, detector, names = search.table, search.detector, list(search.table.frame)
    item = candidates(names, "item", roles["item"])
    rest = [name for name in names if name not in item and not is_unnamed(name)]
    found = []
    columns = answer_columns(search, [n for n in rest if not candidates([n], "label")], True)
    if counts := counts_hint(search, columns, rest):
        found.append(counts.when("the columns give each class's votes"))
    for name, column in _with_fields(search, rest).items():
        if option := _in_one_cell(detector, column):
            found.append(flag(option, name).when(f"{name!r} holds each row's votes"))
    if found:
        return found
    workers = [name for name in rest if mentions(name, "worker")][:5]
    if len(likely := [name for name in workers if detector.has_repeats(table.column(name))]) == 1:
        return role_hints("worker", likely)
    if len(item) == 1 and detector.has_repeats(table.column(item[0])):
        if tally := [n for n in rest if str(n).lower() in ("count", "n", "votes", "freq")]:
            return [flag("count-cols", tally[0]).when(f"{tally[0]!r} counts the votes")]
        hints = role_hints("worker", possible_workers(detector, table, table.column(item[0])))
        return [*hints, flag("anonymous").when("each row is one vote, and nobody knows whose")]
    if not columns:
        return []
    more = lost_workers(search, Wide(item[0] if item else None, tuple(columns)))
    columns = [name for name in names if name in columns or name in more]
    return [
        columns_flag("worker-cols", columns, names).when("each column is a worker"),
        columns_flag("item-cols", columns, names).when("each row is a worker"),
    ]


def _with_fields(search: Search, names: list[Hashable]) -> dict[Hashable, pd.Series]:
    """These columns, with the fields of objects that hold lists in place of those objects."""
    table, detector = search.table, search.detector
    found = {name: table.column(name) for name in names[: detector.most_searched_columns]}
    for _ in range(detector.deepest_nesting):
        for name, column in list(found.items()):
            cells = [cell for cell in first_values(column) if isinstance(cell, dict)]
            is_record = 0 < len({key for cell in cells for key in cell}) <= detector.most_fields
            if is_record and any(isinstance(x, dict | list) for x in cells[0].values()):
                del found[name]
                found.update(fields(table.name, name, list(cells), pd.RangeIndex(len(cells))))
    return {name: column.rename(str(name)) for name, column in found.items()}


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


def _with_no_item(search: Search, roles: Roles) -> list[Hint]:
    table, names = search.table, list(search.table.frame)
    worker = candidates(names, "worker", roles["worker"])[0]
    rest = [name for name in names if name != worker and not is_unnamed(name)]
    is_once = not search.detector.has_repeats(table.column(worker))
    if is_once and (items := answer_columns(search, rest, True)):
        return [columns_flag("item-cols", items, names).when("each column is an item")]
    likely = [
        name
        for name in rest
        if mentions(name, "item") and not holds_objects(column := table.column(name))
        if 1 < trimmed(column).nunique() < len(column)
    ]
    return role_hints("item", likely) if len(likely) == 1 else []


def _with_no_label(search: Search, roles: Roles) -> list[Hint]:
    """Several columns of answers are several questions. One alone must show that it is one."""
    frame, detector = search.table.frame, search.detector
    ids = {r: candidates(frame, r, roles[r]) for r in ("item", "worker") if r in roles}
    taken = [name for names in ids.values() for name in names]
    rest = [n for n in frame if n not in [*taken, *search.used] and not is_unnamed(n)]
    found = [n for n in rest[: detector.sample_columns] if not not_answers(detector, frame, n, ids)]
    if len(found) > 1:
        each = replace(flag("question", "all"), stand_in=flag("label-col", found[0]))
        return [each.when(f"each of {first_few(found)} is a question")]
    items = coded(search.table.column(ids["item"][0]))
    likely = [n for n in found if mentions(n, "label") or kappa(coded(frame[n]), items) > 0.3]
    return role_hints("label", likely)


def not_answers(
    detector: Detector, frame: pd.DataFrame, name: Hashable, ids: Mapping[str, Sequence[Hashable]]
) -> str:
    """What a column holds, if that is no worker's answer about an item."""
    column = frame[name]
    if says_when(name):
        return "times or confidences"
    if words(name) & {"id", "uuid"}:
        return "ids"
    if (what := what_it_holds(str(name), Question(column))) or holds_objects(column):
        return what
    cells = coded(column)
    if not (filled := cells >= 0).any():
        return "nothing"
    for role, columns in ids.items():
        if columns:
            owner = groups(*(coded(frame[x]) for x in columns))
            repeats = filled.sum() - n_groups(owner[filled])
            if repeats >= detector.enough_rows and not varies(cells, owner):
                return f"one value for each {role}"
    return ""
