"""Quicker forms of some library functions, where each would be most of an iteration."""

from functools import reduce
from typing import Any

import jax
from jaxtyping import Array, Bool, Float

from lfc_jax._numerics import is_on_host, xp

_MOST_UNROLLED_CLASSES = 24


def reduce_classes(combine: Any, x: Float[Array, "items restarts classes"]) -> Array:
    """``combine.reduce(x, -1, keepdims=True)``. For one restart, a CPU is faster unrolled."""
    if (x.shape[1] > 1 and not is_on_host()) or x.shape[-1] > _MOST_UNROLLED_CLASSES:
        return combine.reduce(x, axis=-1, keepdims=True)
    while x.shape[-1] % 2 == 0:
        half = x.shape[-1] // 2
        x = combine(x[..., :half], x[..., half:])
    return reduce(combine, (x[..., c : c + 1] for c in range(x.shape[-1])))


def sum_where(marks: Bool[Array, " items"], x: Float[Array, "items *rest"]) -> Array:
    """The sum of the marked rows. On the host a product would wake threads that then spin."""
    if is_on_host():
        return x.sum(0) if marks.all() else (x.T * marks).sum(-1).T
    return xp.tensordot(marks, x, 1)


def unfused(x: Array) -> Array:
    """A CPU takes a logarithm or a quotient one number at a time if it fuses with a transpose."""
    return x if is_on_host() else jax.lax.optimization_barrier(x)


def digamma_from_one(x: Array) -> Array:
    """The digamma function for x ≥ 1, within 2e-5, from its asymptotic series."""
    z = x + 1.5
    return xp.log(z) + (1 / 24 - 7 / 960 / z**2) / z**2 - 1 / x - 1 / (x + 1)
