"""The one loop, and what it needs of an algorithm."""

from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PRNGKeyArray

from lfc_jax.annotations import Annotations, Gold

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


class Algorithm(Protocol):
    """An iterative method of aggregation. Its state is any pytree, with all restarts inside."""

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
    if restarts < 1:
        raise ValueError(f"restarts must be at least 1; got {restarts}")
    if gold is not None and jnp.shape(gold.known) != (annotations.n_items,):
        raise ValueError(f"gold needs an entry for each of {annotations.n_items} items")
    state = algorithm.init(key, annotations, gold, restarts)
    state, record = iterate(algorithm, state, annotations, gold, restarts, max_iter, tol, on_host)
    return algorithm.finish(state, annotations, gold, record)


def iterate(
    algorithm: Algorithm,
    state: Any,
    annotations: Annotations,
    gold: Gold | None,
    restarts: int,
    max_iter: ArrayLike,
    tol: ArrayLike,
    on_host: bool = False,
) -> tuple[Any, Convergence]:
    """The middle of `run`."""
    xp: Any = np if on_host else jnp

    def unfinished(carry: tuple[Any, Convergence]) -> Array:
        return (~carry[1].converged & (carry[1].iterations < max_iter)).any()

    def advance(carry: tuple[Any, Convergence]) -> tuple[Any, Convergence]:
        state, record = carry
        moved, change = algorithm.step(state, annotations, gold)
        if xp.ndim(change) and restarts > 1:
            moved = _keep_converged(xp, record.converged, state, moved)
        change, running = xp.broadcast_to(change, (restarts,)), ~record.converged
        now = running[:, None] & (xp.arange(RECORDED_ITERATIONS) == record.iterations[:, None])
        return moved, Convergence(
            converged=record.converged | (change < tol),
            iterations=record.iterations + running,
            changes=xp.where(now, change[:, None], record.changes),
        )

    changes = xp.full((restarts, RECORDED_ITERATIONS), np.nan, jax.dtypes.canonicalize_dtype(float))
    carry = state, Convergence(xp.zeros(restarts, bool), xp.zeros(restarts, np.int32), changes)
    if not on_host:
        return jax.lax.while_loop(unfinished, advance, carry)
    while unfinished(carry):
        carry = advance(carry)
    return carry


def _keep_converged(xp: Any, converged: Array, state: Any, moved: Any) -> Any:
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

    return jax.tree.map(choose, state, moved)
