"""Derivatives of a loop that stops when it has converged, in forward and in reverse mode.

A loop that converged is differentiated at its fixed point, by the implicit function theorem. That
takes no memory for the iterations. Any other is unrolled. Neither is traced unless a derivative is
asked for, so a plain fit costs what it did.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Self, TypeVar, TypeVarTuple

import jax
import jax.numpy as jnp
from jax import lax
from jax.custom_derivatives import SymbolicZero
from jax.flatten_util import ravel_pytree
from jaxtyping import Array, ArrayLike

if TYPE_CHECKING:
    from jax.extend.core import Jaxpr

T = TypeVar("T")
Args = TypeVarTuple("Args")
Leaves = list[Array]

# An unrolled loop keeps this many states at each of these levels, and computes the rest again.
_KEPT, _LEVELS = 64, 2
MOST_UNROLLED = _KEPT**_LEVELS
"""A longer run that has not converged has a derivative of NaN."""
# A series has settled if, after this many terms at most, the last is this small beside the sum.
_MOST_TERMS, _SETTLED = 10_000, 1e-5


def differentiated_as(
    plain: Callable[[*Args], T], quick: Callable[[*Args], T], *arguments: *Args
) -> T:
    """``quick(*arguments)``, with the derivative of ``plain``, which computes the same.

    The arguments are pytrees, and neither function may close over a traced array.
    """
    leaves, structure = jax.tree.flatten(arguments)

    @jax.custom_jvp
    def call(*leaves: ArrayLike) -> T:
        return quick(*jax.tree.unflatten(structure, leaves))

    def derivative(primals: Leaves, tangents: Leaves) -> tuple[T, T]:
        varied = [i for i, x in enumerate(tangents) if not isinstance(x, SymbolicZero)]
        varied = [i for i in varied if _is_real(primals[i])]

        def of_varied(values: Leaves) -> T:
            return plain(*jax.tree.unflatten(structure, _replaced(primals, varied, values)))

        return jax.jvp(of_varied, [[primals[i] for i in varied]], [[tangents[i] for i in varied]])

    call.defjvp(derivative, symbolic_zeros=True)
    return call(*leaves)


@dataclass(frozen=True)
class Step:
    """A function from a state to the next and its change, apart from the arrays that it reads.

    ``moving`` has the places, among a state's leaves, of the real numbers that it replaces.
    """

    program: "Jaxpr"
    results: jax.tree_util.PyTreeDef
    moving: list[int]

    @classmethod
    def traced(cls, step: Callable[[T], tuple[T, Array]], state: T) -> tuple[Self, Leaves]:
        """The step, and the arrays that it closed over."""
        closed, shapes = jax.make_jaxpr(step, return_shape=True)(state)
        pairs = enumerate(zip(closed.jaxpr.invars, closed.jaxpr.outvars, strict=False))
        moving = [i for i, (old, new) in pairs if new is not old and _is_real(new.aval)]
        return cls(closed.jaxpr, jax.tree.structure(shapes), moving), list(closed.consts)

    def __call__(self, arrays: Leaves, state: T) -> tuple[T, Array]:
        results = jax.core.eval_jaxpr(self.program, arrays, *jax.tree.leaves(state))
        return jax.tree.unflatten(self.results, results)


def at_fixed_point(step: Step, arrays: Leaves, first: T, last: T) -> T:
    """``last``, as a function of the arrays and of whatever the steps kept from ``first``."""
    (start, structure), end = jax.tree.flatten(first), jax.tree.leaves(last)
    kept = [
        old if _is_real(new) and i not in step.moving else new
        for i, (old, new) in enumerate(zip(start, end, strict=True))
    ]

    point, unravel = ravel_pytree([end[i] for i in step.moving])

    def state_of(point: Array) -> T:
        return jax.tree.unflatten(structure, _replaced(kept, step.moving, unravel(point)))

    def change(point: Array) -> Array:
        moved = jax.tree.leaves(step(arrays, state_of(point))[0])
        return ravel_pytree([moved[i] for i in step.moving])[0] - point

    solve = partial(lax.custom_linear_solve, solve=_by_series, transpose_solve=_by_series)
    return state_of(lax.custom_root(change, point, lambda _, x: x, solve))


def unrolled(advance: Callable[[T], T], carry: T, steps: ArrayLike) -> T:
    """``advance``, so many times. The number may be traced, and is at most `MOST_UNROLLED`."""

    def block(level: int, carry: T, done: Array) -> T:
        if not level:
            return advance(carry)
        inner, length = partial(block, level - 1), _KEPT ** (level - 1)

        def part(carry: T, done: Array) -> tuple[T, None]:
            return lax.cond(done < steps, inner, lambda carry, _: carry, carry, done), None

        return lax.scan(jax.checkpoint(part), carry, done + length * jnp.arange(_KEPT))[0]

    return block(_LEVELS, carry, jnp.zeros((), int))


def nan_unless(condition: Array, tree: T) -> T:
    """The tree, whose real numbers and their derivatives are NaN unless the condition holds."""
    factor = jnp.where(condition, 1, jnp.nan)
    return jax.tree.map(lambda x: x * factor.astype(x.dtype) if _is_real(x) else x, tree)


def _by_series(change: Callable[[Array], Array], target: Array) -> Array:
    """Solve ``(J − I) x = target`` as ``−Σ Jⁿ target``. It is NaN where the point repels."""

    def is_small(term: Array, total: Array, share: ArrayLike) -> Array:
        return jnp.abs(term).max() <= share * jnp.abs(total).max()

    def unfinished(carry: tuple[Array, Array, Array]) -> Array:
        term, total, n = carry
        return ~is_small(term, total, jnp.finfo(total.dtype).eps) & (n < _MOST_TERMS)

    def add(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        term = change(carry[0]) + carry[0]
        return term, carry[1] + term, carry[2] + 1

    term, total, _ = lax.while_loop(unfinished, add, (target, target, jnp.zeros((), int)))
    return jnp.where(is_small(term, total, _SETTLED), -total, jnp.nan)


def _replaced(leaves: Leaves, places: list[int], values: Leaves) -> Leaves:
    new = dict(zip(places, values, strict=True))
    return [new.get(i, leaf) for i, leaf in enumerate(leaves)]


def _is_real(x: object) -> bool:
    return jnp.issubdtype(getattr(x, "dtype", type(x)), jnp.floating)
