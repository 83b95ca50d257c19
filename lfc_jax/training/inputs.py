"""A network's inputs: a pytree of arrays, or of `Rows` that stay on disk until a batch is read."""

import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PyTree

from lfc_jax._numerics.rows import Rows, lazy
from lfc_jax.devices import default_devices, memory_limit

# A CPU reports no limit, and reads the file's pages from the same memory that a copy would take.
_CPU_BYTES = 2**28


def as_inputs(inputs: Any, tuple_is_rows: Callable[[tuple[Any, ...]], bool]) -> Any:
    """A user's inputs as a pytree of NumPy arrays, tracers and `Rows`. A list is one array.

    A plain tuple of equal shapes may be the rows of one array too, which ``tuple_is_rows`` decides.
    """
    if type(inputs) is tuple and len(set(map(np.shape, inputs))) <= 1 and tuple_is_rows(inputs):
        return as_array(inputs)
    return jax.tree.map(as_array, inputs, is_leaf=lambda x: isinstance(x, list | Rows))


def as_array(values: Any) -> Any:
    """A NumPy array or `Rows`, unless the values are traced."""
    return jnp.asarray(values) if is_traced(values) else lazy(values)


def is_traced(tree: object) -> bool:
    """Whether any array of a pytree is unknown until a compiled program runs."""
    return any(isinstance(x, jax.core.Tracer) for x in leaves(tree))


def leaves(inputs: Any) -> list[Any]:
    """The arrays and `Rows` of a pytree."""
    return jax.tree.leaves(inputs, is_leaf=lambda x: isinstance(x, Rows))


def map_inputs(function: Callable[[Any], Any], inputs: Any) -> Any:
    """``jax.tree.map`` over those."""
    return jax.tree.map(function, inputs, is_leaf=lambda x: isinstance(x, Rows))


def epoch_work(inputs: PyTree) -> int:
    """About what an epoch costs a small network: the inputs' numbers, and 128 more for a row."""
    return sum(math.prod(x.shape) for x in leaves(inputs)) + 128 * count_rows(inputs)


def count_rows(inputs: Any) -> int:
    """The number of items, on which all the arrays must agree."""
    sizes = {x.shape[:1] for x in leaves(inputs)}
    if len(sizes) != 1 or () in sizes:
        shapes = [x.shape for x in leaves(inputs)]
        raise ValueError(f"each array of the inputs needs a row for each item; got shapes {shapes}")
    return sizes.pop()[0]


def load_if_small(inputs: np.ndarray | Rows) -> Any:
    """Read `Rows` into an array, unless they would take over a quarter of the device."""
    if not isinstance(inputs, Rows):
        return inputs
    limit = memory_limit(default_devices())
    small = math.prod(inputs.shape) * inputs.dtype.itemsize <= (limit // 4 if limit else _CPU_BYTES)
    return np.asarray(inputs) if small else inputs


def fetch(inputs: Any, items: Any) -> Any:
    """These rows of each array, for indices that may be traced."""
    return map_inputs(lambda x: _fetch(x, items), inputs)


def _fetch(inputs: Any, items: Any) -> Array:
    if not isinstance(inputs, Rows):
        return jnp.asarray(inputs)[items]
    row, dtype = inputs.shape[1:], jax.dtypes.canonicalize_dtype(inputs.dtype)

    def read(items: Any) -> np.ndarray:
        found = inputs.read(np.asarray(items).ravel())
        return found.astype(dtype, copy=False).reshape(*items.shape, *row)

    like = jax.ShapeDtypeStruct((*items.shape, *row), dtype)
    return jax.pure_callback(read, like, items, vmap_method="expand_dims")
