"""Sort annotations by item and worker, in little more memory than one key for each."""

import numpy as np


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
    keys = item.astype(np.int64)
    for part, bits in ((worker, worker_bits), (cell, cell_bits)):
        keys <<= bits
        keys |= part
    keys.sort()
    sorted_cell, sorted_worker = _take_low(keys, cell_bits), _take_low(keys, worker_bits)
    sorted_item = keys.astype(np.int32)
    del keys
    followed = _followed(sorted_item, sorted_worker)
    if followed.any():
        has_repeats = np.zeros(int(sorted_item[-1]) + 1, bool)
        has_repeats[sorted_item[followed]] = True
        rows = np.flatnonzero(has_repeats[item])
        rows = rows[np.lexsort((worker[rows], item[rows]))]
        sorted_cell[has_repeats[sorted_item]] = cell[rows]
    return sorted_item, sorted_worker, sorted_cell, followed


def _take_low(keys: np.ndarray, bits: int) -> np.ndarray:
    low = np.empty(len(keys), np.int32)
    np.bitwise_and(keys, (1 << bits) - 1, out=low, casting="unsafe")
    keys >>= bits
    return low


def _followed(item: np.ndarray, worker: np.ndarray) -> np.ndarray:
    return np.append((item[1:] == item[:-1]) & (worker[1:] == worker[:-1]), False)
