"""Sort annotations by item and worker, in little more memory than one key for each."""

import numpy as np

_BLOCK = 1 << 13  # Rows whose temporary arrays stay in the processor's cache.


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
