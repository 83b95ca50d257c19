"""``xp`` in JAX: `jax.numpy`, and these. Every product asks for full precision."""

from collections.abc import Callable
from functools import partial
from operator import attrgetter
from typing import Any

import jax
import jax.numpy as jnp
from jax.scipy import special
from jaxtyping import Array, Float, Int, PRNGKeyArray

from lfc_jax._numerics.batches import Axes, batch_size, one_by_one

at = attrgetter("at")
map, scan = jax.lax.map, jax.lax.scan
cond, fori_loop, while_loop = jax.lax.cond, jax.lax.fori_loop, jax.lax.while_loop
stop_gradient, segment_sum = jax.lax.stop_gradient, jax.ops.segment_sum
one_hot, sigmoid, softmax, softplus = (
    jax.nn.one_hot,
    jax.nn.sigmoid,
    jax.nn.softmax,
    jax.nn.softplus,
)
digamma, entr, gammaln = special.digamma, special.entr, special.gammaln
einsum, matmul, tensordot = (
    partial(product, precision="highest") for product in (jnp.einsum, jnp.matmul, jnp.tensordot)
)
key, split_key = jax.random.key, jax.random.split


def __getattr__(name: str) -> Any:
    return getattr(jnp, name)


def vmap(function: Callable[..., Any], in_axes: Axes = 0, out_axes: int = 0) -> Callable[..., Any]:
    """A batch of one, such as a lone restart, is traced sooner and runs faster as a plain call."""
    return lambda *arguments: (one_by_one if batch_size(in_axes, arguments) == 1 else jax.vmap)(
        function, in_axes, out_axes
    )(*arguments)


def fold_in(key: PRNGKeyArray, numbers: Int[Array, " n"]) -> PRNGKeyArray:
    """A key for each number."""
    return jax.vmap(partial(jax.random.fold_in, key))(numbers)


def uniform(keys: PRNGKeyArray, shape: tuple[int, ...] = ()) -> Float[Array, "keys *shape"]:
    """Each key's draws from [0, 1)."""
    return jax.vmap(partial(jax.random.uniform, shape=shape))(keys)


def random_bytes(key: PRNGKeyArray, words: int) -> Array:
    """Four for each random word."""
    bits = jax.random.bits(key, (words,), jnp.uint32)
    return jax.lax.bitcast_convert_type(bits, jnp.uint8).ravel()


def first_true(mask: Array, size: int) -> Int[Array, " size"]:
    """The first places that are true, and then ``len(mask)``."""
    return jnp.nonzero(mask, size=size, fill_value=len(mask))[0]


def assignment(cost: Float[Array, "n n"]) -> tuple[Array, Array]:
    """The rows and the columns of the cheapest matching."""
    # Importing optax would be a fifth of the run time of a command that does not align.
    from optax.assignment import hungarian_algorithm

    return hungarian_algorithm(cost)
