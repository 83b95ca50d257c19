"""Shorter compilations on a CPU, where each kernel of a program takes XLA about 25 ms.

JAX's random numbers take eight kernels for each key that is split or drawn from, which is a third
of a training program. `fused` keys draw the same bits in one.
"""

import math
from contextlib import AbstractContextManager
from contextvars import ContextVar
from dataclasses import fields, is_dataclass
from functools import cache, partial
from typing import cast

import jax
import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray

from lfc_jax._kernels.sparse import compiles_for_cpu
from lfc_jax._numerics import setting, threefry

_THREEFRY = "threefry2x32"

_OLDER_EMITTERS = {"xla_cpu_use_fusion_emitters": False}

Options = tuple[tuple[str, int], ...]
"""A compiler's, in a form that can be hashed."""

_plainly, _briefly = ContextVar("plainly", default=False), ContextVar("briefly", default=False)


def plain_arithmetic() -> AbstractContextManager[None]:
    """Trace and compile with no shortcut that rounds differently, as format 2's runs were."""
    return setting(_plainly, True)


def brief_runs(are_brief: bool) -> AbstractContextManager[None]:
    """If they are, compile in half the time, for programs that are about a third slower."""
    return setting(_briefly, are_brief)


def takes_shortcuts() -> bool:
    """Whether the program is for a CPU, and outside `plain_arithmetic`."""
    return compiles_for_cpu() and not _plainly.get()


def quick_options(is_slight: bool = False) -> Options:
    """``compiler_options`` for an outermost ``jit``. There are none but for `brief_runs`.

    A program whose work ``is_slight`` is not optimised at all. That makes its compilation, and its
    speed, about a third of what they were.
    """
    is_lower_already = jax.config.values.get("jax_disable_most_optimizations")
    if is_lower_already or not (_briefly.get() and takes_shortcuts()):
        return ()
    older = _OLDER_EMITTERS if _has_older_emitters() else {}
    return ("xla_backend_optimization_level", 0 if is_slight else 1), *older.items()


@cache
def _has_older_emitters() -> bool:
    """An XLA that has dropped them refuses the option."""
    try:
        jax.jit(lambda: ()).lower().compile(dict(_OLDER_EMITTERS))
    except jax.errors.JaxRuntimeError:
        return False
    return True


def fused(key: PRNGKeyArray) -> PRNGKeyArray:
    """A key with the same draws. Give users' code `unfused` ones, which ``poisson`` needs."""
    is_usual = jax.random.key_impl(key) == _THREEFRY and jax.threefry_partitionable.value
    if not (is_usual and takes_shortcuts()):
        return key
    return jax.random.wrap_key_data(jax.random.key_data(key), impl=_fused_threefry())


def drawn_once(mask: Array) -> Array:
    """XLA would draw a mask again in each kernel that reads it, but it takes no root twice."""
    return jnp.sqrt(mask.astype(float)) > 0


def for_part(part: object, key: PRNGKeyArray) -> PRNGKeyArray:
    """The key for a network or an objective: `fused` only if all of it is the package's own."""
    return fused(key) if _is_ours(part) else unfused(key)


def _is_ours(part: object) -> bool:
    members = (getattr(part, x.name) for x in fields(part)) if is_dataclass(part) else ()
    return type(part).__module__.startswith("lfc_jax.") and all(
        _is_ours(x) for x in members if hasattr(x, "init")
    )


def unfused(key: PRNGKeyArray) -> PRNGKeyArray:
    """The key that `fused` stands for."""
    if jax.random.key_impl(key) != _fused_threefry():
        return key
    return jax.random.wrap_key_data(jax.random.key_data(key), impl=_THREEFRY)


@cache
def _fused_threefry() -> str:
    """It serves wherever a generator's name does."""
    from jax.extend.random import define_prng_impl

    generator = define_prng_impl(
        key_shape=(2,),
        seed=lambda seed: jax.random.key_data(jax.random.key(seed, impl=_THREEFRY)),
        split=lambda key, shape: _keys(key, _counters(shape)),
        random_bits=lambda key, width, shape: _bits(key, _counters(shape), width),
        fold_in=lambda key, number: _keys(key, jnp.asarray(number, jnp.uint32)),
        name="fused_threefry",
        tag="fused",
    )
    return cast(str, generator)


def _counters(shape: tuple[int, ...]) -> Array:
    return jnp.arange(math.prod(shape), dtype=jnp.uint32).reshape(shape)


@jax.jit
def _keys(key: Array, counters: Array) -> Array:
    words = threefry.hashed(key[0], key[1], counters[..., None, None])
    # XLA copies plain arithmetic into each kernel that reads a word, but it copies no reduction.
    own = jnp.where(jnp.arange(2) == 0, *words)
    return jnp.where(jnp.eye(2, dtype=bool), own, 0).max(-1)


@partial(jax.jit, static_argnums=2)
def _bits(key: Array, counters: Array, width: int) -> Array:
    high, low = threefry.hashed(key[0], key[1], counters)
    if width == 64:
        return high.astype(jnp.uint64) << 32 | low
    return (high ^ low).astype(f"uint{width}")
