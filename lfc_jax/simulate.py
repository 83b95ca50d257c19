"""Simulated crowds. Pure JAX: ``vmap`` over the key gives trials.

The plain crowd is the candidate-set paper's. Hard items, mistakes that depend on the input and
workers who err together can each be added to it.
"""

import math
from dataclasses import replace
from functools import partial
from typing import NamedTuple, cast

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, Int, PRNGKeyArray

from lfc_jax._kernels.compiling import fused, unfused
from lfc_jax._kernels.votes import pick
from lfc_jax.annotations import Annotations

__all__ = [
    "InputEffects",
    "SimulatedCrowd",
    "Sources",
    "annotate",
    "one_coin_workers",
    "sample_input_effects",
    "sample_workers",
    "simulate_crowd",
]

# 0.7 × 10 must give 7 draws in any precision.
_ROUNDING = 1e-4
_MOST_NUMBERS = 2**22


class SimulatedCrowd(NamedTuple):
    """Simulated annotations, and the distributions that they were drawn from."""

    annotations: Annotations
    confusion: Float[Array, "workers true given"]


class InputEffects(NamedTuple):
    """How each worker's mistakes depend on the input x.

    ``x · lure[worker]`` is added to the logarithms of the worker's row, and ``x · skill[worker]``
    to that of its right answer. An answer of probability 0 stays impossible.
    """

    inputs: Float[ArrayLike, "items features"]
    skill: Float[ArrayLike, "workers features"]
    lure: Float[ArrayLike, "workers features classes"]


class Sources(NamedTuple):
    """Answers that several workers copy, such as a model's suggestion or a shared script.

    Each source answers each item once. A worker who copies takes that answer for the truth, and
    then answers by their own confusion matrix, so the workers of one source err together.
    """

    source: Int[ArrayLike, " workers"]
    """Each worker's source, or -1 for none."""
    confusion: Float[ArrayLike, "sources true given"]
    copying: ArrayLike = 1.0
    """The chance that a worker copies on an item: one for all workers, or one for each."""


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
    difficulty: ArrayLike | None = None,
    effects: InputEffects | None = None,
    sources: Sources | None = None,
) -> SimulatedCrowd:
    """Draw workers with `sample_workers`, and let them `annotate`.

    The same key gives the same workers whatever the other options are.

    >>> truth = jnp.array([0, 1, 2, 3])
    >>> crowd = simulate_crowd(jax.random.key(0), truth, n_classes=4, n_workers=5, prop=0.5)
    >>> crowd.annotations.label.shape
    (20, 4)
    """
    worker_key, answer_key = map(unfused, jax.random.split(fused(key)))
    confusion = sample_workers(worker_key, n_workers, n_classes, beta)
    annotations = annotate(
        answer_key,
        truth,
        confusion,
        prop=prop,
        workers_per_item=workers_per_item,
        separate_draws=separate_draws,
        difficulty=difficulty,
        effects=effects,
        sources=sources,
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
    return jax.random.dirichlet(fused(key), 1 + (beta - 1) * jnp.eye(n_classes))


def one_coin_workers(accuracy: ArrayLike, n_classes: int) -> Float[Array, "workers true given"]:
    """Workers who are each right with their own chance, and otherwise give any other class.

    >>> one_coin_workers([0.5], 3)[0, 0].tolist()
    [0.5, 0.25, 0.25]
    """
    if n_classes < 2:
        raise ValueError(f"n_classes must be at least 2; got {n_classes}")
    _check_range("accuracy", accuracy, 0, 1)
    return _one_coin(jnp.asarray(accuracy, float), n_classes)


@partial(jax.jit, static_argnums=1)
def _one_coin(accuracy: Array, n_classes: int) -> Array:
    right = accuracy.reshape(-1, 1, 1)
    return jnp.where(jnp.eye(n_classes, dtype=bool), right, (1 - right) / (n_classes - 1))


def sample_input_effects(
    key: PRNGKeyArray,
    inputs: ArrayLike,
    n_workers: int,
    n_classes: int,
    *,
    strength: ArrayLike = 1.0,
    shared: ArrayLike = 0.0,
) -> InputEffects:
    """Give each worker random directions of the input in which they do well, or favour a class.

    Args:
        key: The source of randomness.
        inputs: A row for each item. Its numbers are flattened and standardised.
        n_workers: The size of the crowd.
        n_classes: The number of classes.
        strength: The root mean square of each effect on the log odds.
        shared: The correlation of two workers' directions, from 0 to 1. At 1, the same items
            mislead everyone in the same way.
    """
    _check_range("strength", strength, 0, np.inf)
    _check_range("shared", shared, 0, 1)
    _check_range("inputs", inputs, -np.inf, np.inf)
    return _input_effects(key, jnp.asarray(inputs, float), n_workers, n_classes, strength, shared)


@partial(jax.jit, static_argnums=(2, 3))
def _input_effects(
    key: PRNGKeyArray, x: Array, n_workers: int, n_classes: int, strength: Array, shared: Array
) -> InputEffects:
    # Subtracting a row first makes a constant feature exactly 0, whatever its mean rounds to.
    x = (x - x[0]).reshape(len(x), -1)
    varies = x.std(0) > 0
    x = (x - x.mean(0)) / jnp.where(varies, x.std(0), 1)
    normal = jax.random.normal(key, (1 + n_workers, x.shape[1], 1 + n_classes))
    weights = jnp.sqrt(shared) * normal[0] + jnp.sqrt(1 - shared) * normal[1:]
    weights *= strength / jnp.sqrt(jnp.maximum(varies.sum(), 1))
    return InputEffects(x, weights[..., 0], weights[..., 1:])


def annotate(
    key: PRNGKeyArray,
    truth: ArrayLike,
    confusion: Float[Array, "workers true given"],
    *,
    prop: ArrayLike | None = None,
    workers_per_item: int | None = None,
    separate_draws: bool = False,
    assignment: ArrayLike | None = None,
    difficulty: ArrayLike | None = None,
    effects: InputEffects | None = None,
    sources: Sources | None = None,
) -> Annotations:
    """Draw answers from the workers' rows for each item's true class.

    `lfc_jax.training.examples` takes the result under ``jax.jit`` and ``jax.vmap`` too.

    Args:
        key: The source of randomness.
        truth: Classes ``[items]``, or partial labels as booleans ``[items, classes]``. For a
            partial label, a worker draws from the mean of the rows of its classes.
        confusion: Each worker's distribution of answers.
        prop: ``None`` gives single labels. Otherwise an answer is the set of
            ``ceil(prop × classes)`` draws with replacement. It may be traced, in (0, 1].
        workers_per_item: Give each item to this many workers at random, and not to all.
        separate_draws: Give each draw as a single label of its own, and not as part of a set.
        assignment: Each item's workers, ``[items, answers]``, in place of ``workers_per_item``.
        difficulty: The chance that a draw is a uniform guess: one number, ``[items]`` or
            ``[items, workers]``.
        effects: Mistakes that depend on the input. See `sample_input_effects`.
        sources: Answers that workers copy. The effects and the difficulty act after them.
    """
    n_workers, n_classes, _ = confusion.shape
    _check_range("truth", truth, 0, n_classes - 1)
    truth = jnp.asarray(truth)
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
    if assignment is not None:
        if workers_per_item is not None:
            raise ValueError("give either assignment or workers_per_item")
        _check_range("assignment", assignment, 0, n_workers - 1)
        assignment = jnp.asarray(assignment)
        if assignment.ndim != 2 or len(assignment) != len(truth):
            raise ValueError(f"assignment must be [{len(truth)}, answers]; got {assignment.shape}")
    causes = _checked(_Causes(difficulty, effects, sources), len(truth), n_workers, n_classes)
    a = _annotate(key, truth, confusion, draws, assignment, causes, most, workers_per_item, as_sets)
    if not isinstance(a.item, jax.core.Tracer):
        return a
    # The items do not depend on the key. Known at compile time, they size a batch exactly.
    copies = 1 if as_sets else most
    item = np.arange(len(truth), dtype=a.item.dtype).repeat(len(a.item) // copies // len(truth))
    return replace(a, item=cast(Array, np.tile(item, copies)))


class _Causes(NamedTuple):
    difficulty: ArrayLike | None
    effects: InputEffects | None
    sources: Sources | None


def _checked(causes: _Causes, n_items: int, n_workers: int, n_classes: int) -> _Causes:
    """The causes as arrays. Indexing would clamp one that is too short, and give no error."""

    def shaped(name: str, values: ArrayLike, *shapes: tuple[int, ...]) -> Array:
        array = jnp.asarray(values)
        if array.shape not in shapes:
            wanted = " or ".join(str(list(shape)) for shape in shapes)
            raise ValueError(f"{name} must have shape {wanted}; got {list(array.shape)}")
        return array

    difficulty, effects, sources = causes
    if difficulty is not None:
        _check_range("difficulty", difficulty, 0, 1)
        difficulty = shaped("difficulty", difficulty, (), (n_items,), (n_items, n_workers))
    if effects is not None:
        for name, values in effects._asdict().items():
            _check_range(f"effects.{name}", values, -np.inf, np.inf)
        width = jnp.asarray(effects.inputs).shape[-1]
        effects = InputEffects(
            shaped("effects.inputs", effects.inputs, (n_items, width)),
            shaped("effects.skill", effects.skill, (n_workers, width)),
            shaped("effects.lure", effects.lure, (n_workers, width, n_classes)),
        )
    if sources is not None:
        n_sources = len(jnp.asarray(sources.confusion))
        _check_range("sources.source", sources.source, -1, n_sources - 1)
        _check_range("sources.copying", sources.copying, 0, 1)
        sources = Sources(
            shaped("sources.source", sources.source, (n_workers,)),
            shaped("sources.confusion", sources.confusion, (n_sources, n_classes, n_classes)),
            shaped("sources.copying", sources.copying, (), (n_workers,)),
        )
    return _Causes(difficulty, effects, sources)


def _check_range(name: str, values: ArrayLike, least: float, most: float) -> None:
    """Traced values cannot be checked."""
    try:
        array = np.asarray(values)
    except jax.errors.TracerArrayConversionError:
        return
    if (wrong := ~(np.isfinite(array) & (least <= array) & (array <= most))).any():
        wanted = "finite" if least == -np.inf else f"from {least} to {most}"
        raise ValueError(f"{name} must be {wanted}; got {array[wrong][0]}")


@partial(jax.jit, static_argnames=("most", "per_item", "as_sets"))
def _annotate(
    key: PRNGKeyArray,
    truth: Array,
    confusion: Array,
    draws: ArrayLike,
    assignment: Array | None,
    causes: _Causes,
    most: int,
    per_item: int | None,
    as_sets: bool,
) -> Annotations:
    n_items, (n_workers, n_classes, _) = truth.shape[0], confusion.shape
    assign_key, draw_key = jax.random.split(key := fused(key))
    if assignment is not None:
        worker, per_item = assignment.ravel(), assignment.shape[1]
    elif per_item is None:
        worker = jnp.tile(jnp.arange(n_workers), n_items)
    else:
        worker = _assign(assign_key, n_items, n_workers, per_item).ravel()
    item = jnp.repeat(jnp.arange(n_items), per_item or n_workers)

    def draw(index: Array) -> Array:
        uniform = jax.random.uniform(jax.random.fold_in(draw_key, index), (2, item.size))
        seen = truth[item] if truth.ndim == 1 else pick(truth[item].astype(float), uniform[0])
        if causes.sources is not None:
            # The key is the same for every draw, so a whole set is copied or none of it is.
            copied = _copied(jax.random.fold_in(key, 2), causes.sources, truth, item, worker)
            seen = jnp.where(copied >= 0, copied, seen)
        rows = confusion[worker, seen]
        if causes.effects is not None:
            rows = _with_effects(rows, causes.effects, item, worker, seen)
        if causes.difficulty is not None:
            guess = jnp.asarray(causes.difficulty)
            guess = guess[(item, worker)[: guess.ndim]][..., None]
            rows = (1 - guess) * rows + guess * rows.mean(-1, keepdims=True)
        return pick(rows, uniform[1])

    labels = jax.lax.map(draw, jnp.arange(most))
    used = jnp.arange(most) < draws
    sizes = n_items, n_workers, n_classes
    if as_sets:
        sets = ((labels[..., None] == jnp.arange(n_classes)) & used[:, None, None]).any(0)
        return Annotations(item, worker, sets, jnp.ones(item.size), *sizes)
    weight = jnp.repeat(used.astype(float), item.size)
    return Annotations(jnp.tile(item, most), jnp.tile(worker, most), labels.ravel(), weight, *sizes)


def _copied(
    key: PRNGKeyArray, sources: Sources, truth: Array, item: Array, worker: Array
) -> Int[Array, " annotations"]:
    """The source's answer that each annotation copies, or -1."""
    source, confusion, copying = map(jnp.asarray, sources)
    answer_key, copy_key = jax.random.split(key)
    uniform = jax.random.uniform(answer_key, (2, len(confusion), len(truth)))
    seen = truth[None] if truth.ndim == 1 else pick(truth.astype(float), uniform[0])
    answers = pick(confusion[jnp.arange(len(confusion))[:, None], seen], uniform[1])
    chance = jnp.where(source >= 0, copying, 0)[worker]
    copies = jax.random.uniform(copy_key, item.shape) < chance
    return jnp.where(copies, answers[source[worker], item], -1)


def _with_effects(
    rows: Array, effects: InputEffects, item: Array, worker: Array, seen: Array
) -> Float[Array, "annotations given"]:
    inputs, skill, lure = map(jnp.asarray, effects)

    def shift(i: Array, w: Array, right: Array) -> Array:
        weights = lure[w] + skill[w][:, None] * (jnp.arange(rows.shape[1]) == right)
        return (inputs[i][:, None] * weights).sum(0)

    # In parts, since every answer's weights together are annotations × features × classes.
    part = max(_MOST_NUMBERS // lure[0].size, 1)
    shifts = jax.lax.map(lambda x: shift(*x), (item, worker, seen), batch_size=part)
    return jax.nn.softmax(jnp.log(rows) + shifts)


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
