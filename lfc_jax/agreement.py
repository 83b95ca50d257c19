"""Krippendorff's alpha: how much more the workers agree than chance would have them.

It runs on the host in float64, on concrete arrays, in memory that follows the annotations.
"""

import numpy as np

from lfc_jax.annotations import Annotations

__all__ = ["krippendorff_alpha"]

_MOST_SETS = 2**12
_SAMPLED_PAIRS = 2**22
_BLOCK = 2**17


def krippendorff_alpha(annotations: Annotations) -> float:
    """``1 − observed disagreement / expected disagreement``: 1 is perfect, and 0 is chance.

    The distance between two classes is 0 or 1, between two numbers their squared difference, and
    between two sets Jaccard's ``1 − |A ∩ B| / |A ∪ B|``. Items with one worker are left out. A
    worker's answers to one item share one vote, by weight, and are not compared with each other.
    The result is NaN if no item has two workers, or if all their answers are the same.

    Past 4,096 different sets, the expected disagreement is taken from a fixed sample of four
    million pairs, which gives about three decimals.

    >>> krippendorff_alpha(Annotations.create([0, 0, 1, 1], [0, 1, 0, 2], [0, 0, 1, 1]))
    1.0
    """
    a = annotations
    label = np.asarray(a.label)
    if not a.has_sets and label.ndim != 1:
        raise ValueError("agreement needs classes, sets or numbers; make each token an item")
    weight = np.asarray(a.weight, float)
    rows = np.flatnonzero(weight > 0)
    key = np.asarray(a.item, np.int64)[rows] * a.n_workers + np.asarray(a.worker)[rows]
    # A voice is one worker on one item.
    voices, voice = np.unique(key, return_inverse=True)
    item = voices // a.n_workers
    workers = np.bincount(item)
    shared = workers[item] > 1
    rows, voice = rows[shared[voice]], voice[shared[voice]]
    label, weight = label[rows], weight[rows]
    if not len(rows) or (label == label[0]).all():
        return float("nan")
    weight /= np.bincount(voice, weight)[voice]

    distances = _Sets(label) if a.has_sets else _Values(label)
    own: np.ndarray = np.zeros(len(workers))
    if len(rows) > (n := int(shared.sum())):
        own = np.bincount(item, distances.within(voice, weight, len(voices)))
    by_item = distances.within(item[voice], weight, len(workers))
    observed = ((by_item - own) / np.maximum(workers - 1, 1)).sum()
    expected = (distances.overall(weight) - own.sum()) / (n - 1)
    return float(1 - observed / expected)


class _Values:
    """Sums of ``weight × weight × distance`` over ordered pairs of classes or of numbers."""

    def __init__(self, label: np.ndarray) -> None:
        self.label = label

    def within(self, group: np.ndarray, weight: np.ndarray, n: int) -> np.ndarray:
        total = np.bincount(group, weight, n)
        if np.issubdtype(self.label.dtype, np.integer):
            group, _, weight = _merged(group, self.label, weight)
            return total**2 - np.bincount(group, weight**2, n)
        mean = np.bincount(group, weight * self.label, n)[group] / total[group]
        return 2 * total * np.bincount(group, weight * (self.label - mean) ** 2, n)

    def overall(self, weight: np.ndarray) -> float:
        return float(self.within(np.zeros(len(weight), np.intp), weight, 1)[0])


class _Sets:
    """The same sums for sets, which have no closed form: distinct sets are compared as bits."""

    def __init__(self, label: np.ndarray) -> None:
        packed = np.packbits(label, axis=1)
        words = np.ascontiguousarray(np.pad(packed, [(0, 0), (0, -packed.shape[1] % 8)]))
        whole = words.view(np.uint64 if words.shape[1] == 8 else f"V{words.shape[1]}").ravel()
        distinct, self.code = np.unique(whole, return_inverse=True)
        self.bits = distinct.view(np.uint64).reshape(len(distinct), -1)
        self.size = np.bitwise_count(self.bits).sum(1)

    def within(self, group: np.ndarray, weight: np.ndarray, n: int) -> np.ndarray:
        group, code, weight = _merged(group, self.code, weight)
        later = np.searchsorted(group, group, "right") - np.arange(len(group)) - 1
        sums = np.zeros(len(group))
        rows, step = np.flatnonzero(later), 1
        while len(rows):
            sums[rows] += weight[rows + step] * self._distance(code[rows], code[rows + step])
            rows, step = rows[later[rows] > step], step + 1
        return 2 * np.bincount(group, weight * sums, n)

    def overall(self, weight: np.ndarray) -> float:
        if len(self.bits) <= _MOST_SETS:
            return float(self.within(np.zeros(len(weight), np.intp), weight, 1)[0])
        # Each side has every set in proportion to its weight; only their pairing is random.
        edges = np.bincount(self.code, weight).cumsum()
        one = np.searchsorted(edges, (np.arange(_SAMPLED_PAIRS) + 0.5) / _SAMPLED_PAIRS * edges[-1])
        other = np.random.default_rng(0).permutation(one)
        return float(self._distance(one, other).mean() * edges[-1] ** 2)

    def _distance(self, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        both = np.empty(len(one))
        for start in range(0, len(one), _BLOCK):
            part = slice(start, start + _BLOCK)
            both[part] = np.bitwise_count(self.bits[one[part]] & self.bits[other[part]]).sum(1)
        either = self.size[one] + self.size[other] - both
        return (either - both) / np.maximum(either, 1)


def _merged(
    group: np.ndarray, code: np.ndarray, weight: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One entry, with the total weight, for each code in each group, sorted by group."""
    n_codes = int(code.max()) + 1
    keys, entry = np.unique(group.astype(np.int64) * n_codes + code, return_inverse=True)
    return keys // n_codes, keys % n_codes, np.bincount(entry, weight)
