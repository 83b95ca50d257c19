"""Several files' tables as one. Columns are matched by name, in whatever order they come."""

import re
from collections import Counter
from collections.abc import Hashable
from itertools import takewhile
from pathlib import PurePath

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from lfc_jax.data.codes import is_text, trimmed
from lfc_jax.errors import InputError, count, first_few
from lfc_jax.io.columns import Roles, candidates, is_of_an_export, is_unnamed, simplify
from lfc_jax.io.limits import MAX_OBJECT_CELLS, check_limit
from lfc_jax.io.reading import AmbiguityError, flag
from lfc_jax.io.sources.archives import plain_name
from lfc_jax.io.table import Origins, Table

_MOST_REMARKS = 6
_SHEET = re.compile(r"\[([^][]+)\]$")
_REMEDY = "give only files of one kind, by their names"

Columns = dict[tuple[Hashable, int], pd.Series]


def join(name: str, tables: list[Table], roles: Roles, file_is_worker: bool) -> Table:
    """The rows of all the tables, in order. A column that a file lacks is blank in its rows."""
    names = [table.name for table in tables]
    columns = _matched(tables, roles, file_is_worker)
    rows = [table.frame.index for table in tables]
    having = Counter(key for own in columns for key in own)
    absent = sum(len(r) * (len(having) - len(own)) for r, own in zip(rows, columns, strict=True))
    check_limit(name, absent, MAX_OBJECT_CELLS, "cells of columns that their files lack", _REMEDY)
    joined = [_stacked([own.get(key) for own in columns], rows) for key in having]
    frame = pd.DataFrame(dict(enumerate(joined)), copy=False)
    frame.columns = pd.Index([title for title, _ in having], dtype=object)
    workers = worker_names(names) if file_is_worker else None
    if workers and not any(candidates(frame, "worker", x) for x in (None, roles.get("worker"))):
        frame["worker"] = pd.Categorical(workers).repeat([len(own) for own in rows])

    numbered = bool(workers) and _are_aligned(tables, frame, roles)
    if numbered:
        tops = [table.left_out["above the header"] + 2 for table in tables]
        frame["item"] = np.concatenate([own - top for own, top in zip(rows, tops, strict=True)])

    remarks = [f"Joined {count(len(names), 'table')}: {listing(names)}."] if names[1:] else []
    if some := [title for (title, n), files in having.items() if files < len(tables) and not n]:
        remarks.append(f"Only some of them have {first_few(some, 8)}; it is blank in the others.")
    if numbered:
        remarks.append(
            "Warning: no column names the items, so they are the rows, numbered from 0; every "
            "worker's must be in the same order."
        )
    units = [table.unit for table in tables]
    return Table(
        name,
        frame,
        left_out=sum((table.left_out for table in tables), Counter()),
        remarks=remarks + shortened([line for table in tables for line in table.remarks]),
        unit=units[0],
        is_file=any(table.is_file for table in tables),
        origins=Origins(names, units, rows, workers),
    )


def _are_aligned(tables: list[Table], joined: pd.DataFrame, roles: Roles) -> bool:
    """Whether the workers' sheets are equally long, and have only their order to name the items."""
    if "item" not in roles or roles["item"] is not None or candidates(joined, "item"):
        return False
    if len(tables) < 2 or not all(table.is_file and table.unit == "row" for table in tables):
        return False
    if len({table.frame.index[-1] - table.left_out["above the header"] for table in tables}) > 1:
        return False

    def could_be_ids(place: int) -> bool:
        own = [trimmed(table.frame.iloc[:, place]) for table in tables]
        is_alike = all(set(column) == set(own[0]) for column in own)
        return all(column.is_unique for column in own) and (is_alike or len(own[0]) > 10)

    return not any(map(could_be_ids, range(min(table.frame.shape[1] for table in tables))))


def worker_names(files: list[str]) -> list[str]:
    """As much of each path as tells it from the others.

    >>> worker_names(["in/ann.csv", "bo.csv.gz"]), worker_names(["in/ann/x.csv", "in/bo/x.csv"])
    (['ann', 'bo'], ['ann', 'bo'])
    """
    sheets = [found[1] for file in files if (found := _SHEET.search(file))]
    if len(set(sheets)) == len(files):
        return sheets
    paths = [plain_name(file.removeprefix("annotations frame ")) for file in files]
    steps = zip(*(path.parent.parts for path in paths), strict=False)
    shared = len(list(takewhile(lambda step: len(set(step)) == 1, steps)))
    for names in (
        [path.stem for path in paths],
        [path.parent.name for path in paths],
        [PurePath(*path.parent.parts[shared:], path.stem).as_posix() for path in paths],
    ):
        if all(names) and len(set(names)) == len(names):
            return names
    return files


def listing(names: list[str]) -> str:
    """The first few files, with their paths whole."""
    return ", ".join(names if len(names) <= 8 else [*names[:7], "...", names[-1]])


def shortened(remarks: list[str]) -> list[str]:
    """The notes on many files, without repeats, and with every warning."""
    remarks = list(dict.fromkeys(remarks))
    more = set([line for line in remarks if not line.startswith("Warning")][_MOST_REMARKS:])
    last = [f"There are {len(more):,} more such notes on the other files."] if more else []
    return [line for line in remarks if line not in more] + last


def _matched(tables: list[Table], roles: Roles, file_is_worker: bool) -> list[Columns]:
    """Each table's columns, under the names that they have where they first occur."""
    first, spelt, found = tables[0], dict[Hashable, Hashable](), list[Columns]()
    own_label = _named_for_the_worker(tables, roles) if file_is_worker else None
    for number, table in enumerate(tables):
        titles = list(table.frame)
        renamed: dict[Hashable, Hashable] = {own_label[number]: "label"} if own_label else {}
        if number and not own_label and titles != list(first.frame):
            renamed = _same_roles(first, table, roles, file_is_worker)
        simple, seen = Counter(map(simplify, titles)), Counter[Hashable]()
        found.append({})
        for title, column in table.frame.items():
            title = renamed.get(title, title)
            if str(title).isprintable() and simplify(title) and simple[simplify(title)] < 2:
                title = spelt.setdefault(_loosely(title), title)
            found[-1][title, seen[title]] = column
            seen[title] += 1
        if not any(key in found[0] and not is_unnamed(key[0]) for key in found[-1]):
            raise InputError(
                f"{table.name}: its columns ({first_few(titles)}) are not those of {first.name} "
                f"({first_few(first.frame)}); {_REMEDY}, or --no-header if they have no header"
            )
    return found


def _loosely(title: Hashable) -> str:
    """Classes such as ``C`` and ``C++`` differ only in their punctuation, so that counts."""
    return "".join(str(title).casefold().replace("_", " ").split())


def _same_roles(
    first: Table, table: Table, roles: Roles, file_is_worker: bool
) -> dict[Hashable, Hashable]:
    """The first table's name for each role's column. Both must have one, or neither."""
    pair = first, table
    is_export = [any(map(is_of_an_export, one.frame)) for one in pair]
    if is_export[0] != is_export[1]:
        export, other = pair if is_export[0] else pair[::-1]
        raise InputError(f"{other.name}: is not an export like {export.name}; {_REMEDY}")
    renamed = {}
    for role, given in roles.items():
        ours, theirs = (candidates(one.frame, role, given) for one in pair)
        if bool(ours) != bool(theirs) and not (role == "worker" and file_is_worker):
            has, lacks = pair if ours else pair[::-1]
            raise InputError(
                f"{lacks.name}: has no {role} column, as {has.name} has in "
                f"{(ours or theirs)[0]!r}; its columns are {first_few(lacks.frame, 30)}; "
                f"rename one, or {_REMEDY}"
            )
        if len(ours) == len(theirs) == 1 and ours[0] not in table.frame:
            renamed[theirs[0]] = ours[0]
    return renamed


def _named_for_the_worker(tables: list[Table], roles: Roles) -> list[Hashable] | None:
    """The one column that each file alone has, as in ``item,ann`` and ``item,bo``."""
    having = Counter(simplify(title) for table in tables for title in table.frame)
    own = [[x for x in table.frame if having[simplify(x)] < len(tables)] for table in tables]
    is_known = any(
        candidates(titles, "label", roles.get("label")) or candidates(extra, "item")
        for titles, extra in zip((table.frame for table in tables), own, strict=True)
    )
    return None if is_known or any(len(x) != 1 for x in own) else [x[0] for x in own]


def _stacked(columns: list[pd.Series | None], rows: list[pd.Index]) -> pd.Series:
    """Where types differ the values keep their own, so that no id is rounded as a float."""
    present = [column for column in columns if column is not None]
    is_whole = len(present) == len(columns)
    if is_whole and all(isinstance(column.dtype, pd.CategoricalDtype) for column in present):
        if len({column.cat.categories.dtype for column in present}) == 1:
            return pd.Series(union_categoricals(present, ignore_order=True))
    elif is_whole and len({column.dtype for column in present}) == 1:
        return pd.concat(present, ignore_index=True)
    kind, blank = (present[0].dtype, "") if all(map(is_text, present)) else (object, None)
    parts = [
        pd.Series([blank] * len(own), dtype=kind) if column is None else column.astype(kind)
        for column, own in zip(columns, rows, strict=True)
    ]
    return pd.concat(parts, ignore_index=True)


def check_copies(tables: list[Table]) -> None:
    """Refuse two files with the same rows, whose votes would count twice or replace each other."""
    seen: dict[object, list[Table]] = {}
    for table in tables:
        frame = table.frame
        alike = seen.setdefault((frame.shape, repr(frame.iloc[[0, -1]].to_numpy().tolist())), [])
        for other in alike:
            if frame.equals(other.frame):
                raise AmbiguityError(
                    f"{table.name}: has the same rows as {other.name}; leave out the copy",
                    flag("file-is-worker").when("two people gave the same answers"),
                )
        alike.append(table)
