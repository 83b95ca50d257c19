"""``xp`` in NumPy: whatever `lfc_jax._numerics.device` has, for concrete arrays, in float64."""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any, NamedTuple

import jax
import numpy as np
from scipy.special import digamma, entr, gammaln
from scipy.special import expit as sigmoid

from lfc_jax._numerics import batches
from lfc_jax._numerics.threefry import fold_in, key, random_bytes, split_key, uniform

__all__ = [
    "digamma",
    "entr",
    "fold_in",
    "gammaln",
    "key",
    "random_bytes",
    "sigmoid",
    "split_key",
    "uniform",
]

einsum, vmap = partial(np.einsum, optimize=True), batches.one_by_one
softplus, stop_gradient = partial(np.logaddexp, 0), np.asarray


def __getattr__(name: str) -> Any:
    return getattr(np, name)


class _Place(NamedTuple):
    """JAX's hints on bounds are ignored, so every index must be within them."""

    array: np.ndarray
    where: Any

    def get(self, **_: Any) -> np.ndarray:
        return self.array[self.where]

    def set(self, values: Any) -> np.ndarray:
        changed = self.array.copy()
        changed[self.where] = values
        return changed

    def add(self, values: Any, **_: Any) -> np.ndarray:
        """A tall result has each column contiguous, so that sums over its rows are quick."""
        x = self.array
        order: Any = "F" if x.ndim > 1 and len(x) > x.shape[-1] else "C"
        total = np.array(x, x.dtype if x.dtype.kind == "f" else float, order=order)
        where = self.where if isinstance(self.where, tuple) else (self.where,)
        if len(where) < x.ndim or not all(np.asarray(i).dtype.kind == "i" for i in where):
            axes: tuple[np.ndarray, ...] = np.indices(x.shape, sparse=True)
            where = tuple(np.broadcast_to(i, x.shape)[self.where] for i in axes)
        steps = (np.intp(step // total.itemsize) for step in total.strides)
        cells = reduce(np.add, (i * n if n > 1 else i for i, n in zip(where, steps, strict=True)))
        values = np.broadcast_to(np.asarray(values, total.dtype), cells.shape)
        np.add.at(total.ravel(order), cells.ravel(), values.ravel())
        return total


class at:
    """As a JAX array's ``at``."""

    def __init__(self, array: np.ndarray) -> None:
        self._array = array

    def __getitem__(self, where: Any) -> _Place:
        return _Place(self._array, where)


def segment_sum(values: np.ndarray, segment: np.ndarray, size: int) -> np.ndarray:
    return at(np.zeros((size, *values.shape[1:])))[segment].add(values)


def softmax(x: np.ndarray, axis: Any = -1) -> np.ndarray:
    """SciPy's makes three arrays of this size, and takes half as long again."""
    odds = x - x.max(axis, keepdims=True)
    np.exp(odds, out=odds)
    odds /= odds.sum(axis, keepdims=True)
    return odds


def moveaxis(x: np.ndarray, source: int, destination: int) -> np.ndarray:
    """In memory too, since that is why the axis is moved."""
    return np.ascontiguousarray(np.moveaxis(x, source, destination))


def one_hot(x: np.ndarray, classes: int, dtype: Any = float) -> np.ndarray:
    return (np.asarray(x)[..., None] == np.arange(classes)).astype(dtype)


def first_true(mask: np.ndarray, size: int) -> np.ndarray:
    return np.append(np.flatnonzero(mask), np.full(size, len(mask)))[:size]


def assignment(cost: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    from scipy.optimize import linear_sum_assignment

    return linear_sum_assignment(cost)


def map(function: Callable[[Any], Any], batch: Any) -> Any:
    return vmap(function)(batch)


def scan(
    step: Callable[..., Any], carry: Any, batch: Any, reverse: bool = False
) -> tuple[Any, Any]:
    leaves, structure = jax.tree.flatten(batch)
    results, order = [], -1 if reverse else 1
    for slices in zip(*(x[::order] for x in leaves), strict=True):
        carry, result = step(carry, jax.tree.unflatten(structure, slices))
        results.append(result)
    return carry, batches.stack(results[::order], 0)


def cond(which: Any, if_true: Callable[..., Any], if_false: Callable[..., Any], *args: Any) -> Any:
    return (if_true if which else if_false)(*args)


def fori_loop(first: int, past: int, step: Callable[[int, Any], Any], carry: Any) -> Any:
    for i in range(first, past):
        carry = step(i, carry)
    return carry


def while_loop(unfinished: Callable[[Any], Any], step: Callable[[Any], Any], carry: Any) -> Any:
    while unfinished(carry):
        carry = step(carry)
    return carry
