"""Sort the annotations, and settle several rows of one worker for one item.

Ids are only sure to mean one thing within a file, so joined files are checked for clashes too.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from lfc_jax._numerics import ragged
from lfc_jax.data.codes import trimmed
from lfc_jax.errors import InputError, count, first_few
from lfc_jax.io.limits import MAX_LABEL_CELLS, check_limit
from lfc_jax.io.table import Table

LAST_FILE = "last-file"
REPEATS = ("last", "keep", "join", LAST_FILE)
_BLOCK = 1 << 13  # Rows whose temporary arrays stay in the processor's cache.
_CONTENT = ("text", "sentence", "image", "audio", "video", "html", "url")
_SAMPLE = 20_000


class Rows(NamedTuple):
    """Row i has the label ``values[cell[i]]``."""

    item: np.ndarray
    worker: np.ndarray
    cell: np.ndarray
    values: np.ndarray


def settle(name: str, rows: Rows, n_classes: int, repeats: str | None) -> Rows:
    """Sort by item and worker. Without ``repeats``, rows that may be ticks are refused."""
    item, worker, cell, followed = sort_annotations(rows.item, rows.worker, rows.cell)
    values = rows.values
    if repeats == "keep" or not followed.any():
        return Rows(item, worker, cell, values)
    if repeats is None and values.sum(1).max() == 1:
        again = np.flatnonzero(followed)
        earlier, later = values[cell[again]], values[cell[again + 1]]
        if differ := int((earlier != later).any(1).sum()):
            raise InputError(
                f"{name}: in {count(differ, 'row')} a worker gives an item another class, and no "
                "row has several; give --repeats join if each row is one tick of an answer, or "
                "--repeats last if the later row replaces the earlier"
            )
    if repeats != "join":
        return Rows(item[~followed], worker[~followed], cell[~followed], values)
    if not n_classes or ragged.is_ragged(values):
        raise InputError("--repeats join is for classes, and not for ratings or tags")
    check_limit(name, len(cell) * n_classes, MAX_LABEL_CELLS, "rows × classes", "split it by item")
    ticks = values if values.ndim == 2 else values[:, None] == np.arange(n_classes)
    joined = np.logical_or.reduceat(ticks[cell], np.flatnonzero(np.append(True, ~followed[:-1])))
    return Rows(item[~followed], worker[~followed], np.arange(len(joined), dtype=np.int32), joined)


def number_votes(
    item: np.ndarray, cell: np.ndarray, values: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For votes with no worker: an order by item and label, and each one's number in its item."""
    values = _comparable(values)
    rank = np.unique(values, return_inverse=True, axis=0 if values.ndim > 1 else None)[1].ravel()
    order = np.argsort(item.astype(np.int64) * len(values) + rank[cell], kind="stable")
    sizes = np.bincount(item)
    return order, (np.arange(len(item)) - np.repeat(sizes.cumsum() - sizes, sizes)).astype(np.int32)


def sort_annotations(
    item: np.ndarray, worker: np.ndarray, cell: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The three int32 arrays in order, and which rows a later one of the same pair follows.

    A worker's answers to one item stay in the order in which they were given.

    >>> rows = np.array([[1, 0, 7], [0, 1, 9], [0, 1, 8]], np.int32)
    >>> [x.tolist() for x in sort_annotations(*rows.T)]
    [[0, 0, 1], [1, 1, 0], [9, 8, 7], [True, False, False]]
    """
    item_bits, worker_bits, cell_bits = (int(x.max()).bit_length() for x in (item, worker, cell))
    if item_bits + worker_bits + cell_bits > 63:
        order = np.lexsort((worker, item))
        item, worker, cell = item[order], worker[order], cell[order]
        return item, worker, cell, _followed(item, worker)

    # Sorting whole rows as integers is several times as quick as sorting positions.
    blocks = [slice(at, at + _BLOCK) for at in range(0, len(item), _BLOCK)]
    keys = np.empty(len(item), np.int64)
    for rows in blocks:
        keys[rows] = (item[rows].astype(np.int64) << worker_bits | worker[rows]) << cell_bits
        keys[rows] |= cell[rows]
    keys.sort()
    sorted_item, sorted_worker, sorted_cell = (np.empty_like(item) for _ in range(3))
    for rows in blocks:
        sorted_item[rows] = keys[rows] >> (worker_bits + cell_bits)
        sorted_worker[rows] = keys[rows] >> cell_bits & (1 << worker_bits) - 1
        sorted_cell[rows] = keys[rows] & (1 << cell_bits) - 1
    del keys
    followed = _followed(sorted_item, sorted_worker)
    if followed.any():
        has_repeats = np.zeros(int(sorted_item[-1]) + 1, bool)
        has_repeats[sorted_item[followed]] = True
        again = np.flatnonzero(has_repeats[item])
        again = again[np.lexsort((worker[again], item[again]))]
        sorted_cell[has_repeats[sorted_item]] = cell[again]
    return sorted_item, sorted_worker, sorted_cell, followed


def _followed(item: np.ndarray, worker: np.ndarray) -> np.ndarray:
    return np.append((item[1:] == item[:-1]) & (worker[1:] == worker[:-1]), False)


def check_repeats(
    table: Table,
    item: np.ndarray,
    worker: np.ndarray,
    given: np.ndarray,
    cell: np.ndarray,
    values: np.ndarray,
) -> list[str]:
    """Refuse to let one file's answer replace another's. Row i's is ``values[cell[i]]``."""
    if table.origins is None or len(table.origins.names) < 2 or table.origins.workers:
        return []
    key = item.astype(np.int64) * (int(worker.max()) + 2) + worker
    ordered = np.sort(key[given])
    if not (again := ordered[1:][ordered[1:] == ordered[:-1]]).size:
        return []
    rows = np.flatnonzero(pd.Series(key).isin(again).to_numpy() & given)
    file = table.origins.file_of(table.frame.index[rows])
    # Within a file, the last answer counts as ever.
    last = ~pd.DataFrame({"key": key[rows], "file": file}).duplicated(keep="last").to_numpy()
    rows = rows[last][np.argsort(key[rows[last]], kind="stable")]
    same = key[rows[1:]] == key[rows[:-1]]
    earlier, later = rows[:-1][same], rows[1:][same]
    if not later.size:
        return []
    values = _comparable(values)
    differ = (values[cell[earlier]] != values[cell[later]]).reshape(len(later), -1).any(1)
    if differ.any():
        one, other = (table.place(int(x[differ.argmax()])) for x in (earlier, later))
        raise InputError(
            f"{other}: the same worker's id gave this item another answer in {one} "
            f"({count(len(later), 'answer')} in all recur); give --file-is-worker if the files are "
            f"different people's, --repeats {LAST_FILE} if the later file corrects the earlier, or "
            "--repeats keep to count both"
        )
    return [
        f"Warning: {count(len(later), 'answer')} of one file recur in another under the same "
        f"worker's id, and count once, as in {table.place(int(later[0]))}; give --file-is-worker "
        "if the files are different people's."
    ]


def check_items(table: Table, is_chosen: bool) -> None:
    """Whether the files name their items alike. ``is_chosen`` says that the user named the ids."""
    origins = table.origins
    if origins is None or len(origins.names) < 2 or "item" not in table.columns:
        return
    content = [name for name in table.frame if str(name).lower() in _CONTENT]
    content = [x for x in content if all(x != role.name for role in table.columns.values())]
    if not content and not origins.workers:
        return
    file = origins.file_of(table.frame.index)
    rows = np.flatnonzero(pd.Series(file).groupby(file).cumcount() < _SAMPLE)

    def sampled(column: pd.Series) -> pd.Series:
        return trimmed(column.iloc[rows]).set_axis(rows)

    item, files = sampled(table.columns["item"]), pd.Series(file[rows], rows)
    is_shared = files.groupby(item).transform("nunique") > 1
    for name in [] if is_chosen else content[:1]:
        text = sampled(table.column(name))
        text = text[text != ""]
        differs = text.groupby(item).transform("nunique") > 1
        differs &= text.groupby([item, files]).transform("nunique") == 1
        if differs.any():
            row = int(differs.index[differs][-1])
            fault = (
                f"{table.place(row)}: item {first_few([item[row]])} has another {name!r} in an "
                f"earlier file; name the items with --item-col {name} if the files number them "
                "differently"
            )
            if str(name).lower() in ("text", "sentence") and 2 * differs.sum() > is_shared.sum():
                raise InputError(f"{fault}, or else give --item-col {table.columns['item'].name}")
            table.remarks.append(f"Warning: {fault}.")
        elif origins.workers and not is_shared.any() and (files.groupby(text).nunique() > 1).any():
            raise InputError(
                f"{table.name}: the files have the same {name!r} under different ids; name the "
                f"items with --item-col {name}"
            )
    if origins.workers and not is_shared.any() and len(rows) == len(file):
        table.remarks.append(
            "Warning: no item is in two of the files; if they name the same items differently, "
            "choose a column that they share with --item-col."
        )


def _comparable(values: np.ndarray) -> np.ndarray:
    """Labels that are arrays, as a sentence's tags are, become tuples that compare whole."""
    if values.dtype != object:
        return values
    whole = (tuple(x) if isinstance(x, np.ndarray) else x for x in values)
    return np.fromiter(whole, object, len(values))
