"""The EM loop (Algorithms 1 and 2) as one compiled program."""

import inspect
from functools import partial
from typing import Any, Literal

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, PRNGKeyArray

from lfc_jax.annotations import Annotations, Gold
from lfc_jax.annotators.base import AnnotatorModel
from lfc_jax.devices import default_devices, on_shards
from lfc_jax.em.layout import Whole
from lfc_jax.em.priors import ClassFrequencies, ClassPrior
from lfc_jax.em.restarts import Fit, Options, State, advance, begin, choose, prepare
from lfc_jax.em.steps import Problem
from lfc_jax.errors import check_choice
from lfc_jax.sparse import block_size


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
    devices: Literal["all"] | tuple[Any, ...] | None = None,
) -> Fit:
    """Run EM from several starts as one compiled program, and keep the best.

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
            With 0 it makes exactly ``max_iter`` iterations.
        devices: ``"all"``, or a tuple of them. They share the items of a large problem, or the
            restarts of a small one. Every process must make the same call, and each gets the whole
            result.
    """
    options = with_defaults(
        gold=gold,
        restarts=restarts,
        start=start,
        criterion=criterion,
        align=align,
        max_iter=max_iter,
        tol=tol,
        devices=devices,
    )
    prior = ClassFrequencies(model.smoothing) if prior is None else prior
    problem = prepare(annotations, model, options, pooled=type(prior) is ClassFrequencies)
    n = options.restarts
    devices = options.devices if n > 1 and isinstance(problem.layout, Whole) else None
    numbers = jnp.arange(n + -n % len(devices or [None])) % n
    ends = on_shards(_run, devices, numbers, key, problem, prior, options)[1]
    state, priors = jax.tree.map(lambda x: x[:n], ends)
    return choose(problem, state, priors, options)


def with_defaults(**given: Any) -> Options:
    """The keyword arguments of `fit`, filled up with its defaults."""
    parameters = inspect.signature(fit).parameters.values()
    options = {p.name: p.default for p in parameters if p.kind is p.KEYWORD_ONLY} | given
    devices, default = options.pop("devices") or (), default_devices()
    if isinstance(devices, str):
        check_choice("devices", devices, ["all"])
        devices = default
    # The default device alone needs no mesh.
    shared = None if list(devices) in ([], default[:1]) else tuple(devices)
    return Options(**options, devices=shared, block=block_size(*devices[:1]))


def _run(
    numbers: Array, key: PRNGKeyArray, problem: Problem, prior: ClassPrior, options: Options
) -> tuple[tuple[()], tuple[State, Array]]:
    """Take these restarts to their ends."""
    state, counts, keys = begin(key, problem, numbers, options)
    state = state._replace(prior=jax.vmap(prior.init, (0, 1))(keys, counts))
    probabilities = jax.vmap(prior.probabilities)

    def unfinished(carry: tuple[State, Array]) -> Array:
        return (~carry[0].converged & (carry[0].iterations < options.max_iter)).any()

    def iterate(carry: tuple[State, Array]) -> tuple[State, Array]:
        state, priors = carry
        params, counts = problem.step(state.params, priors)
        next_prior = jax.vmap(prior.update, (0, 1))(state.prior, counts)
        state = advance(state, params, next_prior, options.tol)
        # Carried over, the prior is not fused with its logarithm, which then vectorises.
        return state, probabilities(state.prior)

    state, priors = jax.lax.while_loop(unfinished, iterate, (state, probabilities(state.prior)))
    return (), (state._replace(prior=None), priors)
