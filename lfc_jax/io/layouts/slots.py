"""Several answers in a row, in columns that are numbered alike: ``doc_1``, ``quality_1``, ..."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from lfc_jax.data.codes import trimmed
from lfc_jax.errors import InputError
from lfc_jax.io.columns import (
    Roles,
    all_names,
    bare_name,
    find_column,
    is_of_an_export,
    mentions,
    no_column,
)
from lfc_jax.io.exports import find_export
from lfc_jax.io.exports.answers import split_commas
from lfc_jax.io.layouts.rows import item_of_each_row
from lfc_jax.io.layouts.sample import ROWS
from lfc_jax.io.reading import flag, listed
from lfc_jax.io.table import Table, join_parts

_NUMBER = re.compile(r"\d+(?=\D*$)")


def is_pattern(names: Iterable[Hashable], given: object) -> bool:
    """Whether a role's option has a ``*``, and is no column's own name."""
    return "*" in str(given) and str(given) not in map(str, names)


def read_slots(table: Table, roles: Roles, numeric: bool = False) -> None:
    """Pair the columns in which each role's ``*`` stands for the same text.

    A role with no ``*`` is the row's. If only the label has one, each place is an item of its own.
    """
    export = find_export(table)
    columns = {name: table.column(name) for name in table.frame.columns.drop_duplicates(keep=False)}
    label = str(roles["label"])
    if not is_pattern(columns, label):
        raise InputError("with * in --item-col or --worker-col, --label-col needs one too: 'q_*'")
    if export and export.item is None and roles["item"] is None:
        raise InputError(f"{table.name}: if the columns are items, give {flag('item-cols', label)}")
    questions = {n: q for n, q in export.questions.items() if q.rows is None} if export else {}
    bare = export.bare(label) if export else label
    answers = _matches({name: q.answers for name, q in questions.items()}, bare)
    answers = answers or _matches(columns, label)
    if not answers:
        raise no_column(table.name, columns, label)
    size, index = len(table.frame), table.frame.index

    def stacked(given: Any, role: str) -> pd.Series:
        if given is None and getattr(export, role, None) is not None:
            parts = [getattr(export, role)] * len(answers)
        elif given is None and role == "item":
            taken = [x.name for x in answers.values()]
            parts = [item_of_each_row(table, None, taken, answers.values())] * len(answers)
        elif not is_pattern(columns, given):
            parts = [columns[str(find_column(table.name, columns, role, given))]] * len(answers)
        else:
            found = _matches(columns, given)
            if lacking := [str(given).replace("*", slot) for slot in answers if slot not in found]:
                raise InputError(
                    f"{table.name}: {label!r} has answers with no {role}: there is no column "
                    f"{all_names(lacking)}; the columns are {all_names(columns)}"
                )
            return pd.concat([found[slot] for slot in answers], ignore_index=True).rename(given)
        return pd.concat(parts, ignore_index=True)

    given = roles["item"]
    wanted = listed(given) if given is not None and given not in columns else [given]
    parts = [stacked(part, "item") for part in wanted]
    found = {"label": pd.concat(answers.values(), ignore_index=True).rename(label)}
    if export and not numeric and any(q.commas for q in export.questions.values()):
        split, notes = split_commas(found["label"])
        found["label"], table.remarks = split.rename(label), table.remarks + notes
    if "worker" in roles:
        found["worker"] = stacked(roles["worker"], "worker")
    item = table.described.get("item") or " and ".join(repr(part.name) for part in parts)
    if not any(is_pattern(columns, roles.get(role)) for role in ("item", "worker")):
        parts.append(pd.Series(np.repeat(list(answers), size)))
        item += " and the place in the row"
    is_own_item = is_pattern(columns, given) or not is_pattern(columns, roles.get("worker"))
    if is_own_item and is_pattern(columns, table.content):
        inputs = {bare_name(name): x for name, x in columns.items() if not is_of_an_export(name)}
        content = _matches(columns, table.content) or _matches(inputs, table.content)
        if content.keys() == answers.keys():
            each = [content[slot] for slot in answers]
            found["content"] = pd.concat(each, ignore_index=True).rename(table.content)
    found["item"] = parts[0] if len(parts) == 1 else join_parts(table, parts)
    if gold := _matches({n: q.gold for n, q in questions.items() if q.gold is not None}, bare):
        blank = pd.Series(None, index, object)
        found["gold"] = pd.concat([gold.get(slot, blank) for slot in answers], ignore_index=True)
    # The last row of a batch is often short of items.
    unused = np.logical_or.reduce(
        [trimmed(found[r]) == "" for r in ("item", "worker") if r in found]
    )
    keep = np.flatnonzero(~(unused & trimmed(found["label"]).isin(["", "[]"]).to_numpy()))
    if not len(keep):
        raise InputError(f"{table.name}: every label is blank")
    keep = keep[np.argsort(keep % size, kind="stable")]
    layout = f"{export.title if export else 'a table'} with {len(answers)} answers in a row"
    table.described["item"] = item
    table.lengthen(keep % size, layout, **{role: x.iloc[keep] for role, x in found.items()})
    table.blank_is_answer = export is None or export.item is not None


def _matches(columns: Mapping[Any, pd.Series], pattern: object) -> dict[str, pd.Series]:
    """The columns that fit a pattern, by what its ``*`` stands for."""
    before, _, after = str(pattern).partition("*")
    fits = re.compile(f"{re.escape(before)}(.+){re.escape(after)}", re.I)
    return {m[1]: column for name, column in columns.items() if (m := fits.fullmatch(str(name)))}


def slots_flags(table: Table) -> str:
    """The flags for numbered columns that pair up, if the table has such."""
    families: dict[str, list[Hashable]] = defaultdict(list)
    for name in table.frame.columns.drop_duplicates(keep=False):
        if _NUMBER.search(str(name)):
            families[_NUMBER.sub("*", str(name))].append(name)
    slots = {p: _matches(table.frame[names], p).keys() for p, names in families.items()}  # type: ignore[arg-type]
    slots = {pattern: found for pattern, found in slots.items() if len(found) > 1}
    head = table.frame.iloc[:ROWS]

    def variety(pattern: str) -> int:
        return pd.concat([trimmed(head[name]) for name in families[pattern]]).nunique()

    of_a_tool = [p for p in slots if re.match(r"answer\.|output:", p, re.I)]
    labels = (
        of_a_tool or [p for p in slots if mentions(p, "label")] or sorted(slots, key=variety)[:1]
    )
    for label in labels:
        others = [p for p in slots if p not in labels and slots[p] == slots[label]]
        if workers := [p for p in others if mentions(p, "worker")]:
            return f"{flag('worker-col', workers[0])} {flag('label-col', label)}"
        if others:
            item = max(others, key=lambda p: (variety(p), mentions(p, "item")))
            return f"{flag('item-col', item)} {flag('label-col', label)}"
    return ""
