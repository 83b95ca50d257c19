"""Signs that a column was given the wrong role. Each stops the reading, and names the flag."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from lfc_jax.errors import InputError
from lfc_jax.io.columns import all_names, is_unnamed, mentions, says_when, simplify
from lfc_jax.io.layouts.label_doubts import check_label
from lfc_jax.io.layouts.sample import coded, coded_columns, groups, n_groups, varies, whole_items
from lfc_jax.io.reading import Reading, flag
from lfc_jax.io.table import Table

MANY_REPEATS = 0.4
_SOME_REPEATS = 0.1
_MOST_PARTS = 3

Codes = Mapping[Any, np.ndarray]


def check_long(table: Table, reading: Reading, numeric: bool) -> None:
    """Refuse a long table whose other columns say that the item or the label is another."""
    item, worker, label = (table.columns[role] for role in ("item", "worker", "label"))
    taken = [item.name, worker.name, label.name, *table.used]
    if not (rest := [n for n in table.frame if n not in taken and not is_unnamed(n)]):
        return
    rows = whole_items(item)
    frame = table.frame.iloc[rows].loc[:, table.frame.columns.isin(rest)]
    others = coded_columns(frame)
    items, workers, labels = (coded(column.iloc[rows]) for column in (item, worker, label))
    if table.origins and table.origins.workers:
        workers = groups(workers, table.origins.file_of(frame.index))
    if reading.get("item_col") is None:
        _check_item(table, items, workers, others)
    if "repeats" not in reading:
        given = labels >= 0
        answered = {name: codes[given] for name, codes in others.items()}
        _check_repeats(table, reading, items[given], workers[given], labels[given], answered)
    if reading.get("label_col") is None and label.name in table.frame:
        check_label(table, items, workers, labels, others, label.iloc[rows], frame, numeric)


def _shared(items: np.ndarray, workers: np.ndarray) -> float:
    """The share of the rows whose item has several workers."""
    items = groups(items)
    first = np.unique(groups(items, workers), return_index=True)[1]
    return float((np.bincount(items[first]) > 1)[items].mean())


def _check_item(table: Table, items: np.ndarray, workers: np.ndarray, others: Codes) -> None:
    """The guessed column numbers the rows or has one value, and another recurs as items do."""
    name, size = table.columns["item"].name, len(items)
    if simplify(name) == "item" or size < 4 or 1 < n_groups(items) < size:
        return
    fewest = 2 if n_groups(items) == size else 1
    found = [
        other
        for other, codes in others.items()
        if codes.min() >= 0
        and n_groups(codes) > 1
        and not says_when(other)
        and (mentions(other, "item") or (size >= 20 and fewest == 2))
        and n_groups(codes, workers) >= 0.95 * size
        and _shared(codes, workers) >= 0.8
    ]
    if found:
        fault = "differs in every row" if fewest == 2 else "is the same in every row"
        choices = " or ".join(flag("item-col", other) for other in found)
        raise InputError(
            f"{table.name}: {name!r} {fault}, so it may not name the items; give {choices}, or "
            f"{flag('item-col', name)} if it does"
        )


def _check_repeats(
    table: Table,
    reading: Reading,
    items: np.ndarray,
    workers: np.ndarray,
    labels: np.ndarray,
    others: Codes,
) -> None:
    """A worker often answers an item twice, and other columns tell those rows apart."""
    if not len(items) or not varies(labels, items, workers):
        return
    share = 1 - n_groups(items, workers) / len(items)
    if share < _SOME_REPEATS:
        return
    apart = {n: c for n, c in others.items() if not says_when(n) and varies(c, items, workers)}
    parts = _missing_parts(items, workers, labels, apart)
    item, worker = table.origin("item"), table.origin("worker")
    fault = f"{share:.0%} of the rows repeat the item ({item}) and worker ({worker}) of another"
    if parts:
        if len(parts) == 1 and mentions(parts[0], "worker") and reading.get("worker_col") is None:
            remedy = flag("worker-col", parts[0])
        else:
            own = table.item_parts or [table.columns["item"].name]
            needs_own = reading.get("item_col") or varies(items, *(apart[part] for part in parts))
            names = [*own, *parts] if needs_own else parts
            remedy = flag("item-col", *(name for name in table.frame if name in names))
        advice = f"they differ in {all_names(parts)}; to keep them apart, give {remedy}"
    elif apart and share > 0.5:
        advice = f"they differ in {all_names(apart)}; name the item's columns with --item-col"
    else:
        return
    if share < MANY_REPEATS:
        table.remarks.append(f"Warning: {fault}; {advice}.")
        return
    raise InputError(
        f"{table.name}: {fault}; {advice}. If the workers did answer again, --repeats last counts "
        "each one's last answer, --repeats keep counts all, and --repeats join makes them the "
        "ticks of one answer"
    )


def _missing_parts(
    items: np.ndarray, workers: np.ndarray, labels: np.ndarray, others: Codes
) -> list[Hashable]:
    """The fewest columns that tell most repeats apart, and leave items that workers share."""
    parts: list[Hashable] = []
    shared, before = _shared(items, workers), len(items) - n_groups(items, workers)
    left = before
    # A column that only spells the label in other words names no item.
    others = {n: c for n, c in others.items() if c.min() >= 0}
    others = {n: c for n, c in others.items() if not mentions(n, "label") or varies(c, labels)}
    while left > 0.05 * before and len(parts) < _MOST_PARTS:
        found = [
            (len(items) - n_groups(items, codes, workers), not mentions(name, "item"), place, name)
            for place, (name, codes) in enumerate(others.items())
            if _shared(groups(items, codes), workers) >= 0.85 * shared
            or (mentions(name, "worker") and not parts)
        ]
        if not found or (best := min(found))[0] > (0.4 if parts else 0.9) * left:
            break
        left, items = best[0], groups(items, others[best[3]])
        parts.append(best[3])
    return parts if left <= 0.6 * before else []
