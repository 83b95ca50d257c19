"""The one loop, and what it needs of an algorithm."""

from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PRNGKeyArray

from lfc_jax._numerics import is_on_host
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
    on_host, restarts = on_host or is_on_host(), len(record.converged)
    xp: Any = np if on_host else jnp

    def unfinished(carry: tuple[Any, Convergence]) -> Array:
        return (~carry[1].converged & (carry[1].iterations < max_iter)).sum() > leave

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

    carry = state, record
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

    # A field that a step leaves alone is not rebuilt, so on the host it keeps what it has cached.
    same = set(map(id, moved)) if isinstance(moved, tuple) else set()
    return jax.tree.map(choose, state, moved, is_leaf=lambda x: id(x) in same)
