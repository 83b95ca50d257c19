"""The one loop, and what it needs of an algorithm."""

from collections.abc import Callable
from functools import partial
from types import ModuleType
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PRNGKeyArray

from lfc_jax._numerics import is_on_host
from lfc_jax.annotations import Annotations, Gold
from lfc_jax.em.gradients import (
    MOST_UNROLLED,
    Leaves,
    Step,
    at_fixed_point,
    differentiated_as,
    nan_unless,
    unrolled,
)

RECORDED_ITERATIONS = 200


class Convergence(NamedTuple):
    """How far each restart got."""

    converged: Bool[Array, " restarts"]
    iterations: Int[Array, " restarts"]
    changes: Float[Array, "restarts 200"]
    """The change in each of the first iterations; NaN after the last."""

    def of(self, restart: Any) -> "Convergence":
        """The record of one restart."""
        return Convergence(*(x[restart] for x in self))


_Carry = tuple[Any, Convergence]


class Algorithm(Protocol):
    """An iterative method of aggregation. Its state is any pytree, with all restarts inside.

    If a part of the state keeps moving when the change is small, as a network's weights do, set
    ``has_fixed_point = False``. Derivatives then always go through the iterations.
    """

    def init(
        self, key: PRNGKeyArray, annotations: Annotations, gold: Gold | None, restarts: int
    ) -> Any:
        """The first state. It may also hold whatever is worth computing only once."""

    def step(self, state: Any, annotations: Annotations, gold: Gold | None) -> tuple[Any, Array]:
        """The next state, and how much it changed.

        With one number for the change, all restarts stop together. With one for each restart, each
        stops on its own, and every array that a step replaces has the restarts as its first axis.
        """

    def finish(
        self, state: Any, annotations: Annotations, gold: Gold | None, convergence: Convergence
    ) -> Any:
        """The fit."""


def run(
    algorithm: Algorithm,
    key: PRNGKeyArray,
    annotations: Annotations,
    *,
    gold: Gold | None = None,
    restarts: int = 1,
    max_iter: ArrayLike = 100,
    tol: ArrayLike = 1e-4,
    on_host: bool = False,
) -> Any:
    """Start an algorithm, step until it converges, and return its fit.

    It is pure: put it under ``jax.jit`` to compile it once, and under ``jax.vmap`` for trials.
    ``jax.grad`` and ``jax.jacfwd`` go through the fixed point if every restart has converged, and
    otherwise through the iterations, of which there may be 4,096.

    Args:
        algorithm: What to run.
        key: Draws the starts.
        annotations: The crowd's answers.
        gold: Known labels.
        restarts: How many runs to make.
        max_iter: The most iterations of a run.
        tol: A run has converged, and stops, once its change is less than this.
        on_host: Loop in Python, for an algorithm that cannot be traced.
    """
    check_run(annotations, gold, restarts)
    state = algorithm.init(key, annotations, gold, restarts)
    record = unstarted(restarts)
    state, record = iterate(algorithm, state, annotations, gold, record, max_iter, tol, on_host)
    return algorithm.finish(state, annotations, gold, record)


def check_run(annotations: Annotations, gold: Gold | None, restarts: int) -> None:
    """Refuse arguments that no algorithm can take."""
    if restarts < 1:
        raise ValueError(f"restarts must be at least 1; got {restarts}")
    if gold is not None:
        gold.check(annotations.n_items)


def unstarted(restarts: int) -> Convergence:
    """The record before any iteration."""
    changes = np.full((restarts, RECORDED_ITERATIONS), np.nan, jax.dtypes.canonicalize_dtype(float))
    return Convergence(np.zeros(restarts, bool), np.zeros(restarts, np.int32), changes)  # type: ignore[arg-type]


def iterate(
    algorithm: Algorithm,
    state: Any,
    annotations: Annotations,
    gold: Gold | None,
    record: Convergence,
    max_iter: ArrayLike,
    tol: ArrayLike,
    on_host: bool = False,
    leave: int = 0,
) -> tuple[Any, Convergence]:
    """The middle of `run`. It stops once no more than ``leave`` restarts are still running."""
    carry = state, record

    def step(state: Any) -> tuple[Any, Array]:
        return algorithm.step(state, annotations, gold)

    if on_host or is_on_host():
        while _unfinished(carry, max_iter, leave):
            carry = _advance(np, step, tol, carry)
        return carry
    traced, arrays = Step.traced(step, state)
    quick = partial(_compiled, traced, leave)
    plain = partial(_differentiable, traced, leave, getattr(algorithm, "has_fixed_point", True))
    return differentiated_as(plain, quick, arrays, carry, max_iter, tol)


def _compiled(
    step: Step, leave: int, arrays: Leaves, carry: _Carry, max_iter: ArrayLike, tol: ArrayLike
) -> _Carry:
    unfinished = partial(_unfinished, max_iter=max_iter, leave=leave)
    return jax.lax.while_loop(unfinished, partial(_advance, jnp, partial(step, arrays), tol), carry)


def _differentiable(
    step: Step,
    leave: int,
    has_fixed_point: bool,
    arrays: Leaves,
    carry: _Carry,
    max_iter: ArrayLike,
    tol: ArrayLike,
) -> _Carry:
    """`_compiled`, in a form that can be differentiated in either mode."""
    last, record = _compiled(step, leave, *jax.lax.stop_gradient((arrays, carry, max_iter, tol)))

    def advance(carry: _Carry) -> _Carry:
        moved = partial(_advance, jnp, partial(step, arrays), tol)
        return jax.lax.cond(_unfinished(carry, max_iter, leave), moved, lambda x: x, carry)

    def by_unrolling() -> Any:
        # Under vmap each trial has its own count, and then no step could be skipped.
        steps = jnp.minimum(max_iter, MOST_UNROLLED)
        state = unrolled(advance, jax.tree.map(jnp.asarray, carry), steps)[0]
        return nan_unless(record.iterations.max() <= MOST_UNROLLED, state)

    def by_fixed_point() -> Any:
        return at_fixed_point(step, arrays, carry[0], last)

    if not has_fixed_point:
        return by_unrolling(), record
    return jax.lax.cond(record.converged.all(), by_fixed_point, by_unrolling), record


def _unfinished(carry: _Carry, max_iter: ArrayLike, leave: int) -> Array:
    return (~carry[1].converged & (carry[1].iterations < max_iter)).sum() > leave


def _advance(
    xp: ModuleType, step: Callable[[Any], tuple[Any, Array]], tol: ArrayLike, carry: _Carry
) -> _Carry:
    (state, record), restarts = carry, len(carry[1].converged)
    moved, change = step(state)
    if xp.ndim(change) and restarts > 1:
        moved = _keep_converged(xp, record.converged, state, moved)
    change, running = xp.broadcast_to(change, (restarts,)), ~record.converged
    now = running[:, None] & (xp.arange(RECORDED_ITERATIONS) == record.iterations[:, None])
    return moved, Convergence(
        converged=record.converged | (change < tol),
        iterations=record.iterations + running,
        changes=xp.where(now, change[:, None], record.changes),
    )


def _keep_converged(xp: ModuleType, converged: Array, state: Any, moved: Any) -> Any:
    """The next state, in which a restart that has converged stays as it was."""

    def choose(old: Any, new: Any) -> Any:
        if old is new:
            return old
        if new.shape[:1] != converged.shape:
            raise ValueError(
                f"a step gives a change for each of {len(converged)} restarts, so those must be "
                f"the first axis of each array that it replaces; one has shape {new.shape}"
            )
        return xp.where(converged.reshape(-1, *[1] * (new.ndim - 1)), old, new)

    # A field that a step leaves alone is not rebuilt, so on the host it keeps what it has cached.
    same = set(map(id, moved)) if isinstance(moved, tuple) else set()
    return jax.tree.map(choose, state, moved, is_leaf=lambda x: id(x) in same)
