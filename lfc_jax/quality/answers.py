"""Annotations as the measures of quality read them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from lfc_jax.annotations import Gold

BLOCK = 2**16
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

    @property
    def has_sets(self) -> bool:
        """Whether the labels are candidate sets."""
        return self.label.dtype == bool

    def blocks(self) -> Iterator[slice]:
        """The answers to whole items, in pieces small enough for temporary arrays not to matter."""
        size = min(max(BLOCK, self.n_workers), _MOST_CELLS // max(self.n_classes, 1))
        start, n = 0, len(self.item)
        while start < n:
            stop = int(np.searchsorted(self.item, self.item[min(start + size, n) - 1], "right"))
            yield slice(start, stop)
            start = stop
