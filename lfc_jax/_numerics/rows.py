"""Arrays that stay on disk: rows are chosen and transformed now, and read when they are needed."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import jax
import numpy as np

_BLOCK_NUMBERS = 2**22


@jax.tree_util.register_static
@dataclass(frozen=True, eq=False)
class Rows:
    """``transform(source[index])``. Indexing gives more `Rows`, and ``np.asarray`` reads them.

    To JAX it is a pytree with no leaves, so nothing moves it to a device.

    >>> rows = Rows(np.arange(6).reshape(3, 2), np.arange(3))[[2, 0]].map(np.negative)
    >>> rows.shape, np.asarray(rows[:1]).tolist()
    ((2, 2), [[-4, -5]])
    """

    source: np.ndarray
    index: np.ndarray
    transform: Callable[[np.ndarray], np.ndarray] = np.asarray

    def map(self, function: Callable[[np.ndarray], np.ndarray]) -> "Rows":
        """Apply a function that treats each row on its own."""
        return Rows(self.source, self.index, lambda x: function(self.transform(x)))

    def __getitem__(self, key: Any) -> "Rows":
        first, *rest = key if isinstance(key, tuple) else (key,)
        chosen = Rows(self.source, self.index[first], self.transform)
        if chosen.index.ndim != 1:
            raise IndexError("choose rows with a slice or a vector")
        return chosen.map(lambda x: x[:, *rest]) if rest else chosen

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        found = np.empty(self.shape, dtype or self.dtype)
        for part in _parts(self.shape):
            found[part] = self.read(part)
        return found

    def __len__(self) -> int:
        return len(self.index)

    def read(self, rows: Any) -> np.ndarray:
        """``np.asarray(self[rows])``, in one piece."""
        return self.transform(self.source[self.index[rows]])

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self), *self._empty.shape[1:]

    @property
    def dtype(self) -> np.dtype:
        return self._empty.dtype

    @cached_property
    def _empty(self) -> np.ndarray:
        return self.read(slice(0))


def lazy(values: Any) -> Any:
    """A memory-mapped array as `Rows`, and any other as a NumPy array."""
    if isinstance(values, np.memmap):
        return Rows(values, np.arange(len(values)))
    return values if isinstance(values, Rows) else np.asarray(values)


def blocks(values: Any) -> Iterator[np.ndarray]:
    """An array in consecutive pieces that fit the memory; one piece if it is there already."""
    values = lazy(values)
    return map(values.read, _parts(values.shape)) if isinstance(values, Rows) else iter([values])


def _parts(shape: tuple[int, ...]) -> Iterator[slice]:
    step = max(_BLOCK_NUMBERS // max(math.prod(shape[1:]), 1), 1)
    return (slice(start, start + step) for start in range(0, shape[0], step))
