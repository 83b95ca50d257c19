"""Run the table EM: its restarts, its trials and its devices."""

from dataclasses import replace
from functools import partial
from operator import itemgetter
from typing import Any

import jax
from jaxtyping import Array, ArrayLike, PRNGKeyArray

from lfc_jax._kernels.blocks import Whole
from lfc_jax._kernels.sharding import BY_ITEM, WHOLE, Sharded, on_own_items
from lfc_jax._kernels.sparse import compiles_for_cpu
from lfc_jax._numerics import is_on_host, xp
from lfc_jax.annotations import Annotations, Gold
from lfc_jax.annotators.base import AnnotatorModel
from lfc_jax.devices import on_shards
from lfc_jax.em.gradients import differentiated_as
from lfc_jax.em.loop import Convergence, check_run, iterate, run, unstarted
from lfc_jax.em.priors import ClassFrequencies, ClassPrior, Given, base_type
from lfc_jax.em.results import Fit
from lfc_jax.em.steps import Problem
from lfc_jax.em.table import Devices, State, TableEM

_LEAST_WORK_TO_SPLIT, _LEAST_WORK_IN_TURN = 2**22, 2**13


@partial(jax.jit, static_argnames=("restarts", "start", "criterion", "align", "devices"))
def fit(
    key: PRNGKeyArray,
    annotations: Annotations,
    model: AnnotatorModel,
    prior: ClassPrior | None = None,
    *,
    gold: Gold | None = None,
    restarts: int = 1,
    start: str = "votes",
    criterion: str = "marginal",
    align: bool | None = None,
    max_iter: ArrayLike = 100,
    tol: ArrayLike = 1e-4,
    devices: Devices = None,
) -> Fit:
    """Run EM from several starts as one compiled program, and keep the best.

    It can be differentiated, as `lfc_jax.em.run` describes.

    Args:
        key: Draws the sampled starts. Restart r does not depend on how many others there are.
        annotations: The crowd's answers.
        model: How answers depend on the true class.
        prior: The class prior; by default the class frequencies, smoothed like the model.
        gold: True classes, clamped in every iteration.
        restarts: How many runs to make.
        start: ``"sample"`` starts each run from labels drawn from the votes, as published.
            ``"votes"`` starts the first run from the vote shares themselves.
        criterion: Keep the run with the highest ``"marginal"`` log-likelihood, or the highest
            ``"expected"`` one (Eqs. 12 and 13), as published.
        align: Permute the result's classes to agree best with the votes. By default, do so
            whenever a start is sampled. Tied parameters fix the classes' order themselves.
        max_iter: The most iterations of a run.
        tol: A run has converged, and stops, once no worker's parameter moves by this much.
            With 0 it makes exactly ``max_iter`` iterations. With 0, or with no smoothing, or with a
            classifier as the prior, they are plain EM, as they are for a small or thin crowd.
            Otherwise they have momentum.
        devices: ``"all"``, or a tuple of them. They share the items of a large problem, or the
            restarts of a small one. Every process must make the same call, and each gets the whole
            result. Annotations from `lfc_jax.shard` name their own devices, and the posterior stays
            on them.

    References:
        Beñaran-Muñoz, Hernández-González and Pérez, "Machine learning from crowds using candidate
        set-based labelling", Algorithms 1 and 2. Equations are numbered as they are there.
    """
    prior = ClassFrequencies(model.smoothing) if prior is None else prior
    algorithm = TableEM.create(model, prior, restarts, start, criterion, align, devices, tol)
    return run_table(algorithm, key, annotations, gold, restarts, max_iter, tol)


def run_table(
    algorithm: TableEM,
    key: PRNGKeyArray,
    annotations: Annotations,
    gold: Gold | None,
    restarts: int,
    max_iter: ArrayLike,
    tol: ArrayLike,
) -> Fit:
    """`run`, on the algorithm's devices."""
    check_run(annotations, gold, restarts)
    if isinstance(annotations, Sharded) and base_type(algorithm.prior) in (ClassFrequencies, Given):
        return _run_sharded(algorithm, key, annotations, gold, restarts, max_iter, tol)
    quick, plain = partial(_run_quickly, restarts), partial(_run_plainly, restarts)
    arguments = algorithm, key, annotations, gold, max_iter, tol
    return quick(*arguments) if is_on_host() else differentiated_as(plain, quick, *arguments)


def _run_plainly(
    restarts: int,
    algorithm: TableEM,
    key: Array,
    a: Annotations,
    gold: Gold | None,
    *stop: ArrayLike,
) -> Fit:
    """With all the items at once, and all the restarts in one loop, which can be differentiated."""
    algorithm = replace(algorithm, devices=None, in_blocks=False)
    return run(algorithm, key, a, gold=gold, restarts=restarts, max_iter=stop[0], tol=stop[1])


def _run_quickly(
    restarts: int,
    algorithm: TableEM,
    key: Array,
    annotations: Annotations,
    gold: Gold | None,
    max_iter: ArrayLike,
    tol: ArrayLike,
) -> Fit:
    problem = algorithm.prepare(annotations, gold, restarts)
    # The blocks of a large problem are shared out already.
    devices = algorithm.devices if isinstance(problem.layout, Whole) and restarts > 1 else None
    numbers = xp.arange(restarts + -restarts % len(devices or [None])) % restarts
    in_turn = _runs_in_turn(algorithm, annotations, restarts)
    converge = jax.custom_batching.sequential_vmap(_converge) if in_turn else _converge
    ends = on_shards(converge, devices, numbers, algorithm, key, problem, max_iter, tol)[1]
    params, priors, record = jax.tree.map(lambda x: x[:restarts], ends)
    return algorithm.finish(State(problem, params, None, priors), annotations, gold, record)


def _run_sharded(
    algorithm: TableEM, key: Array, a: Sharded, gold: Gold | None, restarts: int, *stop: ArrayLike
) -> Fit:
    """Each device runs the whole fit on its own items, and only the sums are exchanged."""

    def own(a: Annotations, given: tuple[Any, ...]) -> Fit:
        algorithm, key, gold, stop = given
        return run_table(algorithm, key, a, gold, restarts, *stop)

    algorithm = replace(algorithm, devices=None, sharded=True)
    specs = algorithm.by_item(), WHOLE, BY_ITEM, WHOLE
    prior = BY_ITEM if base_type(algorithm.prior) is Given else WHOLE
    result: Any = BY_ITEM, WHOLE, prior, WHOLE, WHOLE, WHOLE
    return on_own_items(own, a, (algorithm, key, gold, stop), specs, Fit(*result))


def _runs_in_turn(algorithm: TableEM, a: Annotations, restarts: int) -> bool:
    """Whether trials under ``vmap`` are better run one after another.

    On a CPU each then stays in the cache, and stops when it has converged. Tiny trials, and priors
    that multiply matrices, gain more from being batched.
    """
    large = len(a.item) * a.n_classes * restarts >= _LEAST_WORK_IN_TURN
    return large and getattr(algorithm.prior, "is_light", False) and compiles_for_cpu()


def _converge(
    numbers: Array, algorithm: TableEM, key: Array, problem: Problem, max_iter: Any, tol: Any
) -> Any:
    """The last parameters, priors and records of these restarts, as `on_shards` takes them.

    Where it pays for a second loop, the slower restarts end one at a time.
    """
    a, restarts = problem.annotations, len(numbers)
    large = len(a.item) * a.n_classes * restarts > _LEAST_WORK_TO_SPLIT
    slow = restarts // 2 if is_on_host() or (large and compiles_for_cpu()) else 0
    state = algorithm.begin(key, problem, numbers)
    state, record = iterate(
        algorithm, state, a, None, unstarted(restarts), max_iter, tol, leave=slow
    )

    def alone(own: tuple[State, Convergence]) -> tuple[State, Convergence]:
        state, record = jax.tree.map(itemgetter(None), own)
        state, record = iterate(
            algorithm, state._replace(problem=problem), a, None, record, max_iter, tol
        )
        return jax.tree.map(itemgetter(0), (state._replace(problem=None), record))

    if slow:
        state, record = xp.map(alone, (state._replace(problem=None), record))
    return (), (state.params, state.priors, record)
