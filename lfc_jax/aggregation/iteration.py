"""The loop of the methods that are not `lfc_jax.em.fit`."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from lfc_jax.em.restarts import RECORDED


class Settled(NamedTuple):
    """``changes`` holds the first 200 iterations' largest changes, and NaN after the last."""

    state: Any
    converged: Bool[Array, ""]
    iterations: Int[Array, ""]
    changes: Float[Array, " recorded"]


def settle(
    step: Callable[[Any], tuple[Any, Array]], state: Any, max_iter: ArrayLike, tol: ArrayLike
) -> Settled:
    """Repeat ``step``, which gives the next state and its change, until that is under ``tol``."""

    def iterate(now: Settled) -> Settled:
        state, change = step(now.state)
        changes = now.changes.at[now.iterations].set(change, mode="drop")
        return Settled(state, change < tol, now.iterations + 1, changes)

    first = Settled(state, jnp.array(False), jnp.int32(0), jnp.full(RECORDED, jnp.nan, float))
    return jax.lax.while_loop(lambda x: ~x.converged & (x.iterations < max_iter), iterate, first)
