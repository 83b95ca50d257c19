"""Pack windows side by side in rows, so that next to nothing is padding and shapes are few."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

_SHORTEST_ROW = 64


class Packed(NamedTuple):
    """One batch. ``slots`` has each window's number, its row and its columns."""

    ids: np.ndarray
    places: np.ndarray
    segments: np.ndarray
    slots: list[tuple[int, int, slice]]


def pack(windows: Sequence[np.ndarray], tokens: int) -> Iterator[Packed]:
    """Batches of about ``tokens``, longest windows first. A row's length is a power of two.

    The last few batches are a quarter of that size, as a whole one would be mostly padding.

    >>> [batch.ids.shape for batch in pack([np.ones(n) for n in (200, 100, 50, 40, 20)], 256)]
    [(1, 256), (1, 128), (1, 64)]
    """
    waiting = defaultdict(list)
    for number, window in enumerate(windows):
        waiting[len(window)].append(number)
    lengths, left = sorted(waiting), sum(map(len, windows))
    while lengths:
        width = max(_SHORTEST_ROW, 1 << (lengths[-1] - 1).bit_length())
        size = tokens if left > 0.7 * tokens else tokens // 4
        ids, places, segments = np.zeros((3, max(size // width, 1), width), np.int32)
        slots: list[tuple[int, int, slice]] = []
        for row in range(len(ids)):
            at = 0
            while fitting := bisect_right(lengths, width - at):
                length = lengths[fitting - 1]
                number, columns = waiting[length].pop(), slice(at, at := at + length)
                if not waiting[length]:
                    del lengths[fitting - 1]
                left -= length
                slots.append((number, row, columns))
                ids[row, columns], places[row, columns] = windows[number], np.arange(length)
                segments[row, columns] = len(slots)
        yield Packed(ids, places, segments, slots)
