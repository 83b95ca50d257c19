"""Test whether each worker still answers as in an earlier batch. It runs on the host."""

from typing import NamedTuple

import numpy as np

from lfc_jax.auto.settings import Settings, ramp

_TINY = 1e-12


class Rows(NamedTuple):
    """``weight`` times, ``worker`` said ``label`` of an item whose truth was ``true``."""

    worker: np.ndarray
    true: np.ndarray
    label: np.ndarray
    weight: np.ndarray


def changed(before: Rows, now: Rows, n_workers: int, settings: Settings) -> np.ndarray:
    """For each worker, from 0 where the two batches agree to 1 where they clearly differ."""
    both = Rows(*(np.concatenate(pair) for pair in zip(before, now, strict=True)))
    is_new = np.arange(len(both.worker)) >= len(before.worker)
    test = _of_ratings if both.label.dtype.kind == "f" else _of_classes
    return ramp(np.abs(test(both, is_new, n_workers, settings)).max(0), *settings.change_z)


def _of_classes(rows: Rows, is_new: np.ndarray, n_workers: int, settings: Settings) -> np.ndarray:
    """The z of being right, and that of giving the class that the worker now gives most.

    Both are compared within each true class, as by Mantel and Haenszel, so that another mix of the
    classes is no change.
    """
    sets = rows.label.ndim == 2
    row, given = np.nonzero(rows.label) if sets else (np.arange(len(is_new)), rows.label)
    k = int(max(given.max(), rows.true.max())) + 1
    times = np.bincount(rows.worker[row] * k + given, (rows.weight * is_new)[row], n_workers * k)
    favourite = times.reshape(n_workers, k).argmax(1)[rows.worker]
    cells, cell = np.unique(rows.worker * k + rows.true, return_inverse=True)
    found = []
    for wanted in rows.true, favourite:
        x = np.bincount(row, given == wanted[row], len(is_new))
        size, gap, rate = _compared(cell, len(cells), rows.weight, is_new, x)
        size, gap, variance = (
            np.bincount(cells // k, size * y, n_workers) for y in (1, gap, rate * (1 - rate))
        )
        found.append(
            gap / np.sqrt(variance + (settings.rate_drift * size) ** 2 + (size > 0) + _TINY)
        )
    return np.array(found)


def _of_ratings(rows: Rows, is_new: np.ndarray, n_workers: int, settings: Settings) -> np.ndarray:
    """The z of the bias, and that of the noise's logarithm."""
    miss = rows.label - rows.true
    side = rows.worker + n_workers * is_new
    n = np.bincount(side, rows.weight, 2 * n_workers) + _TINY
    bias = np.bincount(side, rows.weight * miss, len(n)) / n
    squares = np.bincount(side, rows.weight * (miss - bias[side]) ** 2, len(n))
    usual = squares.sum() / n.sum() + _TINY
    variance, n, bias = (x.reshape(2, -1) for x in ((squares + usual) / (n + 1), n, bias))
    # Ratings cannot show a shift that all raters share.
    shift = bias[1] - bias[0]
    shift -= np.median(shift[present]) if (present := n.min(0) >= 1).any() else 0
    drift = settings.rating_drift**2
    of_bias = shift / np.sqrt((variance / n).sum(0) + drift * variance.mean(0))
    return np.array(
        [of_bias, np.log(variance[1] / variance[0]) / 2 / np.sqrt((1 / n).sum(0) + drift)]
    )


def _compared(
    cell: np.ndarray, cells: int, weight: np.ndarray, is_new: np.ndarray, x: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each cell: the comparison's weight, the new mean less the old, and the mean of both."""
    n, total = (
        np.bincount(cell + cells * is_new, weight * y, 2 * cells).reshape(2, -1) for y in (1, x)
    )
    mean, together = total / (n + _TINY), n.sum(0) + _TINY
    return n.prod(0) / together, mean[1] - mean[0], total.sum(0) / together
