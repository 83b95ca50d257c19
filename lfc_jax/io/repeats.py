"""Put the annotations in order, and settle a worker's several rows for one item."""

from typing import NamedTuple

import numpy as np

from lfc_jax._numerics import ragged
from lfc_jax.errors import InputError, count
from lfc_jax.io.limits import MAX_LABEL_CELLS, check_limit
from lfc_jax.io.order import sort_annotations
from lfc_jax.io.overlap import LAST_FILE

REPEATS = ("last", "keep", "join", LAST_FILE)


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
    values = ragged.comparable(values)
    rank = np.unique(values, return_inverse=True, axis=0 if values.ndim > 1 else None)[1].ravel()
    order = np.argsort(item.astype(np.int64) * len(values) + rank[cell], kind="stable")
    sizes = np.bincount(item)
    return order, (np.arange(len(item)) - np.repeat(sizes.cumsum() - sizes, sizes)).astype(np.int32)
