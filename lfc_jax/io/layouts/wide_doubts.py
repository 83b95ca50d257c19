"""Signs that the columns of a table are not its workers, or that its rows are not its items."""

import re
from collections.abc import Hashable

import pandas as pd

from lfc_jax.data.codes import trimmed
from lfc_jax.errors import InputError, first_few
from lfc_jax.io.columns import all_names, is_unnamed, mentions, numbered
from lfc_jax.io.layouts.count_signs import counts_flag
from lfc_jax.io.layouts.doubts import MANY_REPEATS
from lfc_jax.io.layouts.label_doubts import check_ticks
from lfc_jax.io.layouts.sample import coded, coded_columns, n_groups, varies, whole_items
from lfc_jax.io.layouts.slots import slots_flags
from lfc_jax.io.reading import columns_flag, flag
from lfc_jax.io.table import Table

_MOST_LOOKED_AT = 200
_NUMBERED_WORKER = re.compile(
    r"(?<![a-z])(worker|annotator|rater|labell?er|coder|judge|ann|[arw])[ _.]?\d+", re.I
)


def check_workers(
    table: Table, ids: pd.Series, workers: list[Hashable], rest: list[Hashable], numeric: bool
) -> None:
    """Refuse columns taken for workers that may be classes, items or several questions."""
    names = list(table.frame)
    for name in workers[:_MOST_LOOKED_AT]:
        check_ticks(table, table.column(name), columns_flag("worker-cols", workers, names))
    if numbered(workers, "worker") == workers:
        return
    people = list(trimmed(ids.iloc[:20]))
    if counts := counts_flag(table, workers, not numeric) or counts_flag(table, rest):
        fault, remedy = "the cells look like each class's votes", counts
    elif numbered(people, "worker") == people or _are_items(ids.name, workers):
        fault = f"the rows, {first_few(people, 3)}, look like workers"
        remedy = columns_flag("item-cols", workers, names)
        if ids.name in names and not is_unnamed(ids.name):
            remedy += f" {flag('worker-col', ids.name)}"
    elif len(kinds := _kinds(table, workers)) > 1:
        fault = f"the columns seem to be of {len(kinds)} kinds"
        each = " or ".join(flag("worker-cols", *kind) for kind in kinds[:10])
        slots = slots_flags(table)
        remedy = slots if slots.startswith("--worker-col") else f"one kind's, with {each}"
    else:
        return
    raise InputError(
        f"{table.name}: {fault}; if so, give {remedy}. If each column is a worker, give "
        f"{columns_flag('worker-cols', workers, names)}"
    )


def _kinds(table: Table, workers: list[Hashable]) -> list[list[Hashable]]:
    """Groups such as ``r1_fluency, r2_fluency``; or else groups with no answer in common."""
    by_name: dict[str, list[Hashable]] = {}
    for name in workers:
        by_name.setdefault(_NUMBERED_WORKER.sub("", str(name)), []).append(name)
    if len(by_name) > 1 and all(len(kind) > 1 for kind in by_name.values()):
        return list(by_name.values())
    kinds: list[tuple[set[str], list[Hashable]]] = []
    for name in workers[:_MOST_LOOKED_AT]:
        cells = trimmed(table.column(name).iloc[:2000]).str.lower().unique()
        # Numbers are of one kind, though two raters' measurements need never be equal.
        own = {
            re.sub(r"^-?[\d.,]+$", "0", x) for cell in cells for x in re.findall(r"[\w.,-]+", cell)
        }
        met, kinds = [k for k in kinds if k[0] & own], [k for k in kinds if not k[0] & own]
        kinds.append((own.union(*(k[0] for k in met)), [*(n for k in met for n in k[1]), name]))
    return [names for _, names in kinds if len(names) > 1] if len(table.frame) >= 10 else []


def _are_items(name: Hashable, columns: list[Hashable]) -> bool:
    is_worker = mentions(name, "worker") and not mentions(name, "item")
    return is_worker or numbered(columns, "item") == columns


def check_rows(table: Table, ids: pd.Series, workers: list[Hashable]) -> None:
    """Refuse a wide table in which many rows repeat an item, and differ in another column."""
    rest = [n for n in table.frame if n not in [ids.name, *workers, *table.used]]
    if not (rest := [name for name in rest if not is_unnamed(name)]):
        return
    rows = whole_items(ids)
    items = coded(ids.iloc[rows])
    if (share := 1 - n_groups(items) / len(items)) < MANY_REPEATS:
        return
    frame = table.frame.iloc[rows]
    others = coded_columns(frame.loc[:, frame.columns.isin(rest)])
    if apart := {name: codes for name, codes in others.items() if varies(codes, items)}:
        best = max(apart, key=lambda name: n_groups(items, apart[name]))
        own = table.item_parts or [ids.name]
        raise InputError(
            f"{table.name}: {share:.0%} of the rows repeat the item of another, and they differ in "
            f"{all_names(apart)}; to keep them apart, give "
            f"{flag('item-col', *(n for n in table.frame if n in [*own, best]))}. If the workers "
            "did answer again, give --repeats last or --repeats keep"
        )
