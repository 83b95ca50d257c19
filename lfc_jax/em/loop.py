"""The EM loop (Algorithms 1 and 2): start, iterate until the workers settle, keep a restart."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PRNGKeyArray

from lfc_jax.annotations import Annotations, Gold
from lfc_jax.annotators.base import AnnotatorModel, Params
from lfc_jax.em.alignment import match_classes
from lfc_jax.em.priors import ClassFrequencies, ClassPrior
from lfc_jax.em.steps import Posteriors, Problem
from lfc_jax.errors import check_choice
from lfc_jax.probability import normalise, ratio
from lfc_jax.votes import count_votes, sample_votes

STARTS = ("votes", "sample")
CRITERIA = ("marginal", "expected")

# Scores this close, relatively, differ only by rounding. The earlier restart then wins.
_SAME_SCORE = 1e-6
_RECORDED = 200


class Restarts(NamedTuple):
    """How each restart ended."""

    converged: Bool[Array, " restarts"]
    iterations: Int[Array, " restarts"]
    log_likelihood: Float[Array, " restarts"]
    expected_log_likelihood: Float[Array, " restarts"]


class Fit(NamedTuple):
    """The chosen restart, and a record of all of them."""

    posterior: Float[Array, "items classes"]
    params: Params
    prior: Float[Array, "*items classes"]
    best: Int[Array, ""]
    restarts: Restarts
    changes: Float[Array, " 200"]
    """The largest change of a parameter in each of the first iterations; NaN after the last."""

    @property
    def labels(self) -> Int[Array, " items"]:
        """The most probable class of each item."""
        return self.posterior.argmax(-1)


class State(NamedTuple):
    """All restarts between two iterations."""

    params: Float[Array, "restarts workers *rest"]
    prior: Any
    converged: Bool[Array, " restarts"]
    iterations: Int[Array, " restarts"]
    changes: Float[Array, "restarts 200"]


@partial(jax.jit, static_argnames=("restarts", "start", "criterion", "align"))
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
    """
    prior = ClassFrequencies(model.smoothing) if prior is None else prior
    problem, state, counts, keys = begin(key, annotations, model, gold, restarts, start)
    state = state._replace(prior=jax.vmap(prior.init, (0, 1))(keys, counts))
    probabilities = jax.vmap(prior.probabilities)

    def unfinished(state: State) -> Array:
        return (~state.converged & (state.iterations < max_iter)).any()

    def iterate(state: State) -> State:
        posteriors = problem.expect(state.params, probabilities(state.prior)).posterior
        next_prior = jax.vmap(prior.update, (0, 1))(state.prior, problem.counts(posteriors))
        return advance(problem, state, posteriors, next_prior, tol)

    state = jax.lax.while_loop(unfinished, iterate, state)
    align = aligns(align, restarts, start)
    return choose(problem, state, probabilities(state.prior), gold, criterion, align)


def aligns(align: bool | None, restarts: int, start: str) -> bool:
    """Whether to align the classes: as asked, or else whenever a start is sampled."""
    return (restarts > 1 or start == "sample") if align is None else align


def begin(
    key: PRNGKeyArray,
    annotations: Annotations,
    model: AnnotatorModel,
    gold: Gold | None,
    restarts: int,
    start: str,
) -> tuple[Problem, State, Posteriors, PRNGKeyArray]:
    """The state after the workers' first M-step, and the counts and keys for the prior's."""
    problem = Problem.create(model, annotations, gold)
    start_key, prior_key = jax.random.split(key)
    posteriors = first_posteriors(start_key, annotations, gold, restarts, start)
    params = problem.maximise(posteriors)
    changes = jnp.full((restarts, _RECORDED), jnp.nan, params.dtype)
    state = State(params, None, jnp.zeros(restarts, bool), jnp.zeros(restarts, jnp.int32), changes)
    return problem, state, problem.counts(posteriors), _restart_keys(prior_key, restarts)


def first_posteriors(
    key: PRNGKeyArray, annotations: Annotations, gold: Gold | None, restarts: int, start: str
) -> Posteriors:
    """The labels that each restart begins with."""
    check_choice("start", start, STARTS)
    if restarts < 1:
        raise ValueError(f"restarts must be at least 1; got {restarts}")
    shares = normalise(count_votes(annotations))
    if gold is not None:
        shares = gold.clamp(shares)
    if start == "votes" and restarts == 1:
        return shares[:, None]
    drawn = jax.vmap(sample_votes, (0, None), 1)(_restart_keys(key, restarts), shares)
    posteriors = jax.nn.one_hot(drawn, annotations.n_classes, dtype=shares.dtype)
    return posteriors.at[:, 0].set(shares) if start == "votes" else posteriors


def advance(
    problem: Problem, state: State, posteriors: Posteriors, prior: Any, tol: ArrayLike
) -> State:
    """Finish an iteration. A restart that has converged stays as it is."""
    params = problem.maximise(posteriors)
    change = jnp.abs(params - state.params).reshape(len(params), -1).max(1)
    now = jnp.arange(_RECORDED) == state.iterations[:, None]
    changes = jnp.where(now, change[:, None], state.changes)
    moved = State(params, prior, change < tol, state.iterations + 1, changes)
    return jax.tree.map(partial(jax.vmap(jnp.where), state.converged), state, moved)


def choose(
    problem: Problem, state: State, prior: Array, gold: Gold | None, criterion: str, align: bool
) -> Fit:
    """Score the restarts at their last parameters, and return the best."""
    check_choice("criterion", criterion, CRITERIA)
    posteriors, marginal, expected = problem.expect(state.params, prior)
    score = marginal if criterion == "marginal" else expected
    top = jnp.nanmax(score)
    best = jnp.argmax(score >= top - _SAME_SCORE * jnp.abs(top))
    posterior, params, prior = posteriors[:, best], state.params[best], prior[best]
    if align and params.ndim == 3:
        # No score depends on the classes' order, so only the chosen restart needs aligning.
        votes = count_votes(problem.annotations)
        pinned = jnp.zeros(votes.shape[1], bool)
        if gold is not None:
            pinned = gold.clamp(jnp.zeros_like(votes)).any(0)
        order = match_classes(posterior, ratio(votes, votes.sum(-1, keepdims=True)), pinned)
        posterior, params, prior = posterior[:, order], params[:, order], prior[..., order]
    record = Restarts(state.converged, state.iterations, marginal, expected)
    return Fit(posterior, params, prior, best, record, state.changes[best])


def _restart_keys(key: PRNGKeyArray, restarts: int) -> PRNGKeyArray:
    return jax.vmap(partial(jax.random.fold_in, key))(jnp.arange(restarts))
