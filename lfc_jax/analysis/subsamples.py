"""Which answers a job would have had with fewer for each item."""

import math

import numpy as np

# Past this many answers an item, one more changes too little to be worth a fit.
_EVERY_COUNT_TO = 20
_GROWTH = 1.25


def answer_counts(sizes: np.ndarray) -> list[int]:
    """The numbers of answers to try: up to the median of the items that have several.

    >>> answer_counts(np.array([1, 1, 1, 3, 4, 40])), answer_counts(np.array([39]))[-5:]
    ([1, 2, 3, 4], [19, 20, 25, 32, 39])
    """
    several = np.sort(sizes[sizes > 1])
    most = int(several[len(several) // 2]) if len(several) else 1
    counts = list(range(1, min(most, _EVERY_COUNT_TO) + 1))
    while counts[-1] < most:
        counts.append(min(math.ceil(counts[-1] * _GROWTH), most))
    return counts


def random_turns(rng: np.random.Generator, item: np.ndarray) -> np.ndarray:
    """Each answer's place, from 0, in a random order of its item's answers. ``item`` is sorted.

    The answers with a place below k are a subsample, which holds that of every smaller k.
    """
    turn = np.empty(len(item), np.int32)
    turn[np.lexsort((rng.random(len(item)), item))] = np.arange(len(item))
    return turn - np.searchsorted(item, item)


def sample_items(rng: np.random.Generator, sizes: np.ndarray, most: int) -> np.ndarray:
    """The sorted codes of random items that have ``most`` answers together, or of all the items."""
    order = rng.permutation(len(sizes))
    return np.sort(order[: np.searchsorted(np.cumsum(sizes[order]), most) + 1])
