"""The parts of a fit that every loop shares: start the restarts, advance them, and keep one."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax.tree_util import Partial
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PRNGKeyArray

from lfc_jax.annotations import Annotations, Gold
from lfc_jax.annotators.base import AnnotatorModel, Params
from lfc_jax.em.alignment import match_classes
from lfc_jax.em.layout import Blocks, Take, Whole, is_small
from lfc_jax.em.steps import Posteriors, Priors, Problem
from lfc_jax.errors import check_choice
from lfc_jax.probability import normalise, ratio
from lfc_jax.votes import count_votes, sample_votes

STARTS = ("votes", "sample")
CRITERIA = ("marginal", "expected")

# Scores this close, relatively, differ only by rounding. The earlier restart then wins.
_SAME_SCORE = 1e-6
RECORDED = 200
_STATIC = {"static": True}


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


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Options:
    """The options of `lfc_jax.em.fit`, and the numbers in a block."""

    gold: Gold | None
    max_iter: ArrayLike
    tol: ArrayLike
    restarts: int = field(metadata=_STATIC)
    start: str = field(metadata=_STATIC)
    criterion: str = field(metadata=_STATIC)
    align: bool | None = field(metadata=_STATIC)
    devices: tuple[Any, ...] | None = field(metadata=_STATIC)
    block: int = field(metadata=_STATIC)

    def __post_init__(self) -> None:
        check_choice("start", self.start, STARTS)
        check_choice("criterion", self.criterion, CRITERIA)
        if self.restarts < 1:
            raise ValueError(f"restarts must be at least 1; got {self.restarts}")

    @property
    def samples(self) -> bool:
        """Whether any start is sampled."""
        return self.restarts > 1 or self.start == "sample"


class State(NamedTuple):
    """All restarts between two iterations."""

    params: Float[Array, "restarts workers *rest"]
    prior: Any
    converged: Bool[Array, " restarts"]
    iterations: Int[Array, " restarts"]
    changes: Float[Array, "restarts 200"]


def prepare(
    annotations: Annotations, model: AnnotatorModel, options: Options, pooled: bool
) -> Problem:
    """The problem, in blocks if it is large."""
    problem = Problem.create(model, annotations, options.gold)
    whole: Any = problem.layout
    width = options.restarts * annotations.n_classes
    if is_small(whole.incidence, width, options.block):
        return replace(problem, pooled=pooled)
    blocks = Blocks.create(whole.incidence, width, options.block, options.devices)
    return replace(problem, layout=blocks, pooled=pooled)


def begin(
    key: PRNGKeyArray, problem: Problem, numbers: Int[Array, " restarts"], options: Options
) -> tuple[State, Posteriors, PRNGKeyArray]:
    """These restarts after the workers' first M-step, and the counts and keys for the prior's."""
    start_key, prior_key = jax.random.split(key)
    votes = count_votes(problem.annotations)
    params, counts = problem.maximise(Partial(first_posteriors, start_key, votes, numbers, options))
    n = len(numbers)
    changes = jnp.full((n, RECORDED), jnp.nan, params.dtype)
    state = State(params, None, jnp.zeros(n, bool), jnp.zeros(n, jnp.int32), changes)
    return state, counts, _restart_keys(prior_key, numbers)


def first_posteriors(
    key: PRNGKeyArray, votes: Array, numbers: Int[Array, " restarts"], options: Options, take: Take
) -> Posteriors:
    """The labels that each restart begins with."""
    shares = normalise(take(votes))
    if options.gold is not None:
        shares = take(options.gold).clamp(shares)
    if not options.samples:
        return shares[:, None]
    items = take(jnp.arange(len(votes)))
    drawn = jax.vmap(sample_votes, (0, None, None), 1)(_restart_keys(key, numbers), shares, items)
    posteriors = jax.nn.one_hot(drawn, shares.shape[1], dtype=shares.dtype)
    if options.start == "sample":
        return posteriors
    return jnp.where((numbers == 0)[:, None], shares[:, None], posteriors)


def advance(state: State, params: Array, prior: Any, tol: ArrayLike) -> State:
    """Finish an iteration. A restart that has converged stays as it is."""
    change = jnp.abs(params - state.params).reshape(len(params), -1).max(1)
    now = jnp.arange(RECORDED) == state.iterations[:, None]
    changes = jnp.where(now, change[:, None], state.changes)
    moved = State(params, prior, change < tol, state.iterations + 1, changes)
    return jax.tree.map(partial(jax.vmap(jnp.where), state.converged), state, moved)


def choose(problem: Problem, state: State, priors: Priors, options: Options) -> Fit:
    """Score the restarts at their last parameters, and return the best."""
    keep = options.restarts == 1 or isinstance(problem.layout, Whole)
    posteriors, marginal, expected = problem.expect(state.params, priors, keep=keep)
    score = marginal if options.criterion == "marginal" else expected
    top = jnp.nanmax(score)
    best = jnp.argmax(score >= top - _SAME_SCORE * jnp.abs(top))
    params, prior = state.params[best], priors[best]
    if keep:
        posterior = posteriors[:, best if options.restarts > 1 else 0]
    else:
        posterior = problem.expect(params[None], prior[None]).posterior[:, 0]
    if params.ndim == 3 and (options.samples if options.align is None else options.align):
        # No score depends on the classes' order, so only the chosen restart needs aligning.
        votes = count_votes(problem.annotations)
        pinned = jnp.zeros(votes.shape[1], bool)
        if options.gold is not None:
            pinned = options.gold.clamp(jnp.zeros_like(votes)).any(0)
        order = match_classes(posterior, ratio(votes, votes.sum(-1, keepdims=True)), pinned)
        posterior, params, prior = posterior[:, order], params[:, order], prior[..., order]
    record = Restarts(state.converged, state.iterations, marginal, expected)
    return Fit(posterior, params, prior, best, record, state.changes[best])


def _restart_keys(key: PRNGKeyArray, numbers: Int[Array, " restarts"]) -> PRNGKeyArray:
    return jax.vmap(partial(jax.random.fold_in, key))(numbers)
