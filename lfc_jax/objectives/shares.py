"""Weighted means that stay right however small the weights or the gates are.

`lfc_jax._numerics.probability.ratio` takes a tiny count for none, which suits EM. A loss that did
so would fall to 0 as its weights shrank, and reward shrinking them.
"""

import jax
import jax.numpy as jnp
from jax.lax import stop_gradient
from jaxtyping import Array, ArrayLike


@jax.jit
def quotient(part: ArrayLike, whole: ArrayLike) -> Array:
    """``part / whole``, or 0 where the whole is exactly 0. Its gradient is finite too."""
    whole = _floats(whole)
    none = whole == 0
    whole = jnp.where(none, 1, whole)
    # The gradient of a division squares the divisor, so both sides are first brought near 1.
    return jnp.where(none, 0, _in_units(jnp.asarray(part), whole) / _in_units(whole, whole))


@jax.jit
def relative(weights: ArrayLike) -> Array:
    """Weights divided by the largest, for a mean that does not depend on their scale."""
    weights = _floats(weights)
    largest = jnp.max(weights, initial=0)
    return _in_units(weights, jnp.where((largest > 0) & (largest < 1), largest, 1))


def _in_units(x: Array, unit: Array) -> Array:
    """``x / unit`` for a constant unit. It has no gradient where one could overflow."""
    unit = stop_gradient(unit)
    usable = jnp.abs(unit) > float(jnp.finfo(unit.dtype).tiny) ** 0.75
    return jnp.where(usable, x / jnp.where(usable, unit, 1), stop_gradient(x) / unit)


def _floats(x: ArrayLike) -> Array:
    x = jnp.asarray(x)
    return x if jnp.issubdtype(x.dtype, jnp.floating) else x.astype(float)
