"""Several votes in a cell: a list of labels or of objects, or a map from worker to label."""

import re
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from lfc_jax.errors import InputError, count, first_few
from lfc_jax.io.columns import (
    KEY,
    Roles,
    all_names,
    called,
    candidates,
    find_column,
    leaf,
    mentions,
)
from lfc_jax.io.layouts.objects import cell_values, fields, first_values, shape_of
from lfc_jax.io.layouts.rows import item_of_each_row
from lfc_jax.io.reading import flag
from lfc_jax.io.table import Table

BETWEEN = re.compile(r"\s*[,;|]\s*")


def read_votes(
    table: Table, names: list[Hashable], roles: Roles, workers: Hashable = None
) -> dict[str, str | None]:
    """Make a row of each vote in the columns ``names``, and return the roles' new columns.

    ``workers`` is a column that lists who gave each vote. With no worker, that role is left out.
    """
    table.layout = f"a table with each row's votes in {all_names(names)}"
    cells = [_votes(table, table.column(name)) for name in names]
    votes = [[vote for cell in row for vote in cell] for row in zip(*cells, strict=True)]
    if workers is not None:
        _add_workers(table, votes, workers, names)
    sizes = np.array([max(len(row), 1) for row in votes])
    row = np.repeat(np.arange(len(votes)), sizes)
    prefix = names[0] if len(names) == 1 else "votes"
    flat = [vote for cell in votes for vote in cell or [{}]]
    inner = fields(table.name, prefix, flat, pd.RangeIndex(len(flat)))
    for _ in range(3):
        for name in [n for n, x in inner.items() if _holds_fields(x)]:
            column = inner.pop(name)
            inner |= fields(table.name, name, cell_values(table, column), column.index)
    if not inner:
        raise InputError(f"{table.name}: every label is blank")
    outer = [name for name in table.frame if name not in (*names, workers)]
    found = _find_roles(table, list(inner), outer, roles, str(prefix))
    if found["item"] is None:
        taken = [*names, workers, found.get("worker")]
        ids = item_of_each_row(table, roles["item"], taken, [inner[str(found["label"])]])
        found["item"] = str(ids.name) if ids.name in outer else "item"
        if ids.name not in outer:
            outer, table.frame = [*outer, "item"], table.frame.assign(item=ids.array)
    for role, field in found.items():
        if field in (f"{prefix}.", f"{prefix}.{KEY}"):
            keys = f"the keys of {prefix!r}" if workers is None else repr(workers)
            table.described[role] = all_names(names) if field == f"{prefix}." else keys
    frame = table.frame.loc[:, table.frame.columns.isin(outer)].iloc[row]
    added = pd.DataFrame({name: x.array for name, x in inner.items()}, frame.index, dtype=object)
    table.frame = pd.concat([frame, added], axis=1)
    # An item with no votes has one row, which names no worker and so can be no answer.
    if (empty := np.repeat([not cell for cell in votes], sizes)).any() and not empty.all():
        table.remarks.append(f"No votes in {count(int(empty.sum()), table.unit)}.")
        table.frame = table.frame[~empty]
    return found


def _holds_fields(column: pd.Series) -> bool:
    """Objects, unless they spell ticks, as ``{"cat": true}`` does."""
    values = [x for cell in first_values(column) if isinstance(cell, dict) for x in cell.values()]
    return shape_of(column) is dict and not all(isinstance(x, bool) for x in values)


def _votes(table: Table, column: pd.Series) -> list[list[dict[str, Any]]]:
    """Each cell's votes as objects. A bare label is under ``""``, and a map's key under `KEY`."""

    def as_object(vote: Any) -> dict[str, Any]:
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


def are_parallel(cell: dict[str, Any]) -> bool:
    """Whether this is a list of objects turned inside out, as Hugging Face's data sets have it."""
    is_list = [isinstance(x, list | np.ndarray) for x in cell.values() if x is not None]
    named = any(mentions(key, "label") and not re.search(r"\d", str(key)) for key in cell)
    return all(is_list) and named


def _members(cell: Any) -> list[Any]:
    if isinstance(cell, str):
        return BETWEEN.split(cell.strip().removeprefix("[").removesuffix("]"))
    return cell if isinstance(cell, list) else [] if cell is None else [cell]


def _add_workers(
    table: Table, votes: list[list[dict[str, Any]]], name: Hashable, names: list[Hashable]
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


def _find_roles(
    table: Table, inner: list[str], outer: list[Hashable], roles: Roles, prefix: str
) -> dict[str, str | None]:
    """The label is in the vote. One of the item and the worker is too, and the other in the row."""
    bare, key = f"{prefix}.", f"{prefix}.{KEY}"
    own = [name for name in inner if name not in (bare, key)]

    def within(role: str) -> list[str]:
        if (given := roles.get(role)) is not None:
            return [n for n in own if called([n, n.removeprefix(bare), leaf(n)], given)]
        usual = candidates([leaf(name) for name in own], role)
        loose = [n for n in own if role == "worker" and mentions(n.removeprefix(bare), role)]
        whole = candidates([name.removeprefix(bare) for name in own], role)
        found = [n for n in own if n.removeprefix(bare) in whole]
        return found or [name for name in own if leaf(name) in usual] or loose[: len(loose) == 1]

    def one(role: str, found: list[str]) -> str:
        if len(found) == 1:
            return found[0]
        fault = "could each be" if found else "are in each vote, and none is plainly"
        raise InputError(
            f"{table.name}: {all_names(found or own)} {fault} the {role}; choose with --{role}-col"
        )

    label = one("label", within("label")) if own else bare
    own = [name for name in own if name != label]
    if "worker" not in roles:
        return {"item": None, "label": label}
    given = roles["worker"]
    in_row = candidates(outer, "worker", given)
    inside = [] if given is not None and in_row else within("worker")
    if key in inner and given is None and not in_row and not inside:
        inside = [key]
    if inside or (key in inner and not in_row):
        worker = one("worker", inside or [key])
        is_inside = not candidates(outer, "item", roles["item"]) and roles["item"] is not None
        in_vote = within("item") if is_inside or not outer or len(table.frame) == 1 else []
        keep_row = not in_vote or (roles["item"] is None and candidates(outer, "item"))
        return {
            "item": None if keep_row else one("item", in_vote),
            "worker": worker,
            "label": label,
        }
    if not in_row and given is None and not own:
        return {"item": None, "label": label}
    if not in_row:
        keyed = f", which is {flag('worker-col', KEY)} if the JSON's keys name them" * (
            KEY in outer
        )
        raise InputError(
            f"{table.name}: the votes in {first_few([prefix])} have no worker among "
            f"{all_names([*own, *outer])}; name it with --worker-col{keyed}, or give --anonymous"
        )
    worker = str(find_column(table.name, outer, "worker", given))
    items = within("item") or [key] * (key in inner)
    if not items and not own:
        raise InputError(
            f"{table.name}: {worker!r} names one worker for all the votes in {prefix!r}; give "
            "--anonymous if several gave them, or --label-col if they are one answer's ticks"
        )
    return {"item": one("item", items), "worker": worker, "label": label}
