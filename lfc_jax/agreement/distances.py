"""Sums of ``weight × weight × distance`` over ordered pairs of answers, without listing them."""

from collections.abc import Hashable
from typing import Protocol

import numpy as np

from lfc_jax.answers import Distance

_MOST_DISTINCT = 2**12
_SAMPLED_PAIRS = 2**22
_BLOCK = 2**17


class Distances(Protocol):
    """A distance between the answers that it was made from."""

    bounded: bool
    """It is at most 1, so its mean is a share."""

    def within(self, group: np.ndarray, weight: np.ndarray, n: int) -> np.ndarray:
        """For each of ``n`` groups, the sum over the pairs of its own answers."""

    def to_all(self, weight: np.ndarray) -> np.ndarray:
        """For each answer, the weighted sum of its distances to all answers."""


class Nominal:
    """0 between equal codes, and otherwise 1."""

    bounded = True

    def __init__(self, code: np.ndarray) -> None:
        self.code = code

    def within(self, group: np.ndarray, weight: np.ndarray, n: int) -> np.ndarray:
        total = np.bincount(group, weight, n)
        group, _, weight = merged(group, self.code, weight)
        return total**2 - np.bincount(group, weight**2, n)

    def to_all(self, weight: np.ndarray) -> np.ndarray:
        return weight.sum() - np.bincount(self.code, weight)[self.code]


class Squared:
    """The squared difference of two numbers."""

    bounded = False

    def __init__(self, value: np.ndarray) -> None:
        self.value = value.astype(float) - value[0]

    def within(self, group: np.ndarray, weight: np.ndarray, n: int) -> np.ndarray:
        total = np.bincount(group, weight, n)
        mean = np.bincount(group, weight * self.value, n)[group] / total[group]
        return 2 * total * np.bincount(group, weight * (self.value - mean) ** 2, n)

    def to_all(self, weight: np.ndarray) -> np.ndarray:
        squares = (self.value - np.average(self.value, weights=weight)) ** 2
        return weight.sum() * squares + weight @ squares


class Pairwise:
    """Any distance, which has no closed form: the distinct answers are compared pair by pair."""

    bounded = False

    def __init__(self, code: np.ndarray, between: Distance) -> None:
        """``code`` numbers the distinct answers from 0, and ``between`` compares two such codes."""
        self.code, self.between = code, between

    @staticmethod
    def of(label: np.ndarray, distance: Distance) -> "Pairwise":
        """For labels with a row for each answer, which ``distance`` compares row by row."""
        codes: dict[Hashable, int] = {}
        keys = (x.tobytes() if isinstance(x, np.ndarray) else x for x in label)
        code = np.array([codes.setdefault(key, len(codes)) for key in keys], int)
        distinct = label[np.unique(code, return_index=True)[1]]
        return Pairwise(code, lambda one, other: distance(distinct[one], distinct[other]))

    def within(self, group: np.ndarray, weight: np.ndarray, n: int) -> np.ndarray:
        group, code, weight = merged(group, self.code, weight)
        later = np.searchsorted(group, group, "right") - np.arange(len(group)) - 1
        sums = np.zeros(len(group))
        rows, step = np.flatnonzero(later), 1
        while len(rows):
            sums[rows] += weight[rows + step] * self.between(code[rows], code[rows + step])
            rows, step = rows[later[rows] > step], step + 1
        return 2 * np.bincount(group, weight * sums, n)

    def to_all(self, weight: np.ndarray) -> np.ndarray:
        mass, n = np.bincount(self.code, weight), int(self.code.max()) + 1
        if n <= _MOST_DISTINCT:
            codes = np.arange(n)
            sums = [mass @ self.between(np.full(n, code), codes) for code in codes]
            return np.array(sums)[self.code]
        # Each side has every answer in proportion to its weight; only their pairing is random.
        edges = mass.cumsum()
        one = np.searchsorted(edges, (np.arange(_SAMPLED_PAIRS) + 0.5) / _SAMPLED_PAIRS * edges[-1])
        apart = self.between(one, np.random.default_rng(0).permutation(one))
        drawn = np.bincount(one, minlength=n)
        mean = np.where(drawn > 0, np.bincount(one, apart, n) / np.maximum(drawn, 1), apart.mean())
        return mean[self.code] * edges[-1]


class Jaccard(Pairwise):
    """``1 − |A ∩ B| / |A ∪ B|``. The sets are compared as bits."""

    bounded = True

    def __init__(self, label: np.ndarray) -> None:
        packed = np.packbits(label, axis=1)
        words = np.ascontiguousarray(np.pad(packed, [(0, 0), (0, -packed.shape[1] % 8)]))
        whole = words.view(np.uint64 if words.shape[1] == 8 else f"V{words.shape[1]}").ravel()
        distinct, code = np.unique(whole, return_inverse=True)
        self.bits = distinct.view(np.uint64).reshape(len(distinct), -1)
        self.size = np.bitwise_count(self.bits).sum(1)
        super().__init__(code, self._distance)

    def _distance(self, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        both = np.empty(len(one))
        for start in range(0, len(one), _BLOCK):
            part = slice(start, start + _BLOCK)
            both[part] = np.bitwise_count(self.bits[one[part]] & self.bits[other[part]]).sum(1)
        either = self.size[one] + self.size[other] - both
        return (either - both) / np.maximum(either, 1)


def usual_distances(label: np.ndarray) -> Distances:
    """Jaccard's for booleans, the squared difference for floats, and nominal for integers."""
    if label.dtype == bool:
        return Jaccard(label)
    return Nominal(label) if np.issubdtype(label.dtype, np.integer) else Squared(label)


def ordinal_distances(value: np.ndarray, weight: np.ndarray) -> Distances:
    """Krippendorff's ordinal distance, which is the squared difference of the mid-ranks."""
    code = np.unique(value, return_inverse=True)[1]
    mass = np.bincount(code, weight)
    return Squared((mass.cumsum() - mass / 2)[code])


def merged(
    group: np.ndarray, code: np.ndarray, weight: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One entry, with the total weight, for each code in each group, sorted by group."""
    group, code, entry = cells(group, code)
    return group, code, np.bincount(entry, weight)


def cells(group: np.ndarray, code: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct pairs of a group and a code, in order, and which of them each entry is."""
    n_codes = int(code.max(initial=0)) + 1
    keys, entry = np.unique(group.astype(np.int64) * n_codes + code, return_inverse=True)
    return keys // n_codes, keys % n_codes, entry
