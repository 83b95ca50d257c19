"""Inputs that are too large for the device, which the compiled loop fetches a batch at a time."""

import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from lfc_jax.devices import default_devices, memory_limit
from lfc_jax.rows import Rows

# A CPU reports no limit, and reads the file's pages from the same memory that a copy would take.
_CPU_BYTES = 2**28


def load_if_small(inputs: np.ndarray | Rows) -> Any:
    """Read `Rows` into an array, unless they would take over a quarter of the device."""
    limit = memory_limit(default_devices())
    small = math.prod(inputs.shape) * inputs.dtype.itemsize <= (limit // 4 if limit else _CPU_BYTES)
    return np.asarray(inputs) if small else inputs


def fetch(inputs: Any, items: Any) -> Array:
    """``inputs[items]`` for traced indices, of an array or of `Rows`."""
    if not isinstance(inputs, Rows):
        return jnp.asarray(inputs)[items]
    row, dtype = inputs.shape[1:], jax.dtypes.canonicalize_dtype(inputs.dtype)

    def read(items: Any) -> np.ndarray:
        found = inputs.read(np.asarray(items).ravel())
        return found.astype(dtype, copy=False).reshape(*items.shape, *row)

    like = jax.ShapeDtypeStruct((*items.shape, *row), dtype)
    return jax.pure_callback(read, like, items, vmap_method="expand_dims")
