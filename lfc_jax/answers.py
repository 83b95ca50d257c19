"""Annotations on the host, as the default plans from them and the statistics read them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from lfc_jax.annotations import Gold

Distance = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""Compares two arrays of labels, row by row."""

BLOCK = 2**16
SAMPLE = 2**18
_MOST_CELLS = 2**23


@dataclass(frozen=True)
class Answers:
    """`Annotations` on the host, sorted by item and worker, with no weights and no padding."""

    item: np.ndarray
    worker: np.ndarray
    label: np.ndarray
    n_items: int
    n_workers: int
    n_classes: int
    gold: Gold | None = None
    anonymous: bool = False
    """``worker`` only numbers each item's votes, so nothing can be said of any worker."""
    content_checks: bool = False
    """The items' content is evidence, so even an item's only answer can be checked."""

    @property
    def has_sets(self) -> bool:
        """Whether the labels are candidate sets."""
        return self.label.dtype == bool

    @property
    def checked(self) -> np.ndarray:
        """Which items have a gold label, or some part of one."""
        if self.gold is None:
            return np.zeros(self.n_items, bool)
        return np.asarray(np.reshape(self.gold.known, (self.n_items, -1)).any(1))

    def where(self, keep: np.ndarray) -> Self:
        """The answers for which ``keep`` is true. The sizes stay as they are."""
        return replace(self, item=self.item[keep], worker=self.worker[keep], label=self.label[keep])

    def blocks(self) -> Iterator[slice]:
        """The answers to whole items, in pieces small enough for temporary arrays not to matter."""
        size = min(max(BLOCK, self.n_workers), _MOST_CELLS // max(self.n_classes, 1))
        start, n = 0, len(self.item)
        while start < n:
            stop = int(np.searchsorted(self.item, self.item[min(start + size, n) - 1], "right"))
            yield slice(start, stop)
            start = stop

    def sample(self, pairs: float = np.inf) -> Self:
        """The answers to some items drawn at random, or to all if they are few. It has no gold.

        There are about `SAMPLE` answers at most, and ``pairs`` pairs of them on the same item.
        """
        n = len(self.item)
        share = min(SAMPLE / n, pairs * self.n_items / n**2)
        if share >= 1:
            return replace(self, gold=None)
        size = max(int(share * self.n_items), 1)
        items = np.sort(np.random.default_rng(0).choice(self.n_items, size, replace=False))
        return replace(self.of_items(items), gold=None)

    def sample_with_gold(self) -> Self:
        """The answered items that have gold, and evenly spaced others up to `SAMPLE` answers."""
        step = -(-len(self.item) * max(self.n_classes // 16, 1) // SAMPLE)
        chosen = self.checked | (np.arange(self.n_items) % step == 0)
        return self.of_items(
            np.flatnonzero(chosen & (np.bincount(self.item, None, self.n_items) > 0))
        )

    def of_items(self, items: np.ndarray) -> Self:
        """The answers and the gold of these items, which are numbered anew."""
        place, rows = self.rows_of(items.astype(self.item.dtype))
        gold = self.gold and Gold(*(np.asarray(x)[items] for x in self.gold))
        columns = {"item": place, "worker": self.worker[rows], "label": self.label[rows]}
        return replace(self, **columns, n_items=len(items), gold=gold)

    def rows_of(self, items: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each answer to these items, its item's place among them, and its own row."""
        begin = np.searchsorted(self.item, items)
        sizes = np.searchsorted(self.item, items, "right") - begin
        place = np.repeat(np.arange(len(sizes)), sizes)
        return place, np.arange(len(place)) + (begin - np.cumsum(sizes) + sizes)[place]

    def shares(self) -> sparse.csr_array:
        """``[answers, classes]``: each answer's one vote, which a set shares among its ticks."""
        if self.has_sets:
            return sparse.csr_array(self.label / self.label.sum(1, keepdims=True, dtype=np.float32))
        return tally(self.label, self.n_classes).T.tocsr()


def tally(group: np.ndarray, n: int) -> sparse.csc_array:
    """The matrix that sums rows by their ``group``, of ``n``."""
    size = len(group)
    return sparse.csc_array((np.ones(size), group, np.arange(size + 1)), (n, size))
