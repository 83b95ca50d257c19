"""The simulated crowd of the candidate-set paper. Pure JAX: ``vmap`` over the key gives trials."""

import math
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float, Int, PRNGKeyArray

from lfc_jax._kernels.votes import pick
from lfc_jax.annotations import Annotations

__all__ = ["SimulatedCrowd", "annotate", "sample_workers", "simulate_crowd"]

# 0.7 × 10 must give 7 draws in any precision.
_ROUNDING = 1e-4


class SimulatedCrowd(NamedTuple):
    """Simulated annotations, and the distributions that they were drawn from."""

    annotations: Annotations
    confusion: Float[Array, "workers true given"]


def simulate_crowd(
    key: PRNGKeyArray,
    truth: ArrayLike,
    *,
    n_classes: int,
    n_workers: int,
    beta: ArrayLike = 3.0,
    prop: ArrayLike | None = None,
    workers_per_item: int | None = None,
    separate_draws: bool = False,
) -> SimulatedCrowd:
    """Draw workers with `sample_workers`, and let them `annotate`.

    The same key gives the same workers whatever the other options are.

    >>> truth = jnp.array([0, 1, 2, 3])
    >>> crowd = simulate_crowd(jax.random.key(0), truth, n_classes=4, n_workers=5, prop=0.5)
    >>> crowd.annotations.label.shape
    (20, 4)
    """
    worker_key, answer_key = jax.random.split(key)
    confusion = sample_workers(worker_key, n_workers, n_classes, beta)
    annotations = annotate(
        answer_key,
        truth,
        confusion,
        prop=prop,
        workers_per_item=workers_per_item,
        separate_draws=separate_draws,
    )
    return SimulatedCrowd(annotations, confusion)


@partial(jax.jit, static_argnames=("n_workers", "n_classes"))
def sample_workers(
    key: PRNGKeyArray, n_workers: int, n_classes: int, beta: ArrayLike = 3.0
) -> Float[Array, "workers true given"]:
    """Each row is Dirichlet, with ``beta`` on the true class and 1 on the others.

    ``beta`` is the expertise, one for all workers or one for each. At 1 they guess, on average.
    """
    beta = jnp.broadcast_to(beta, (n_workers,))[:, None, None]
    return jax.random.dirichlet(key, 1 + (beta - 1) * jnp.eye(n_classes))


def annotate(
    key: PRNGKeyArray,
    truth: ArrayLike,
    confusion: Float[Array, "workers true given"],
    *,
    prop: ArrayLike | None = None,
    workers_per_item: int | None = None,
    separate_draws: bool = False,
) -> Annotations:
    """Draw answers from the workers' rows for each item's true class.

    Args:
        key: The source of randomness.
        truth: Classes ``[items]``, or partial labels as booleans ``[items, classes]``. For a
            partial label, a worker draws from the mean of the rows of its classes.
        confusion: Each worker's distribution of answers.
        prop: ``None`` gives single labels. Otherwise an answer is the set of
            ``ceil(prop × classes)`` draws with replacement. It may be traced, in (0, 1].
        workers_per_item: Give each item to this many workers at random, and not to all.
        separate_draws: Give each draw as a single label of its own, and not as part of a set.
    """
    truth = jnp.asarray(truth)
    n_workers, n_classes, _ = confusion.shape
    if truth.shape[1:] not in ((), (n_classes,)) or truth.ndim == 0:
        raise ValueError(f"truth must be [items] or [items, {n_classes}]; got {truth.shape}")
    if workers_per_item is not None and not 1 <= workers_per_item <= n_workers:
        raise ValueError(f"workers_per_item must be from 1 to {n_workers}; got {workers_per_item}")
    draws: ArrayLike
    if prop is None:
        most = draws = 1
    elif isinstance(prop, int | float):
        if not 0 < prop <= 1:
            raise ValueError(f"prop must be in (0, 1]; got {prop}")
        most = draws = max(math.ceil(prop * n_classes - _ROUNDING), 1)
    else:
        most, draws = n_classes, jnp.maximum(jnp.ceil(prop * n_classes - _ROUNDING), 1)
    as_sets = prop is not None and not separate_draws
    return _annotate(key, truth, confusion, draws, most, workers_per_item, as_sets)


@partial(jax.jit, static_argnames=("most", "per_item", "as_sets"))
def _annotate(
    key: PRNGKeyArray,
    truth: Array,
    confusion: Array,
    draws: ArrayLike,
    most: int,
    per_item: int | None,
    as_sets: bool,
) -> Annotations:
    n_items, (n_workers, n_classes, _) = truth.shape[0], confusion.shape
    assign_key, draw_key = jax.random.split(key)
    if per_item is None:
        worker = jnp.tile(jnp.arange(n_workers), n_items)
    else:
        worker = _assign(assign_key, n_items, n_workers, per_item).ravel()
    item = jnp.repeat(jnp.arange(n_items), per_item or n_workers)

    def draw(index: Array) -> Array:
        uniform = jax.random.uniform(jax.random.fold_in(draw_key, index), (2, item.size))
        seen = truth[item] if truth.ndim == 1 else pick(truth[item].astype(float), uniform[0])
        return pick(confusion[worker, seen], uniform[1])

    labels = jax.lax.map(draw, jnp.arange(most))
    used = jnp.arange(most) < draws
    sizes = n_items, n_workers, n_classes
    if as_sets:
        sets = ((labels[..., None] == jnp.arange(n_classes)) & used[:, None, None]).any(0)
        return Annotations(item, worker, sets, jnp.ones(item.size), *sizes)
    weight = jnp.repeat(used.astype(float), item.size)
    return Annotations(jnp.tile(item, most), jnp.tile(worker, most), labels.ravel(), weight, *sizes)


def _assign(
    key: PRNGKeyArray, n_items: int, n_workers: int, per_item: int
) -> Int[Array, "items per_item"]:
    """Distinct workers for each item by Floyd's sampling, which needs no items × workers array."""

    def add_one(step: Array, chosen: Array) -> Array:
        last = n_workers - per_item + step
        drawn = jax.random.randint(jax.random.fold_in(key, step), (n_items,), 0, last + 1)
        taken = ((chosen == drawn[:, None]) & (jnp.arange(per_item) < step)).any(1)
        return chosen.at[:, step].set(jnp.where(taken, last, drawn))

    return jax.lax.fori_loop(0, per_item, add_one, jnp.zeros((n_items, per_item), int))
