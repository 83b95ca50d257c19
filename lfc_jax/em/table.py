"""EM for any annotator model that is a table, and any class prior (Algorithms 1 and 2)."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal, NamedTuple, Self, TypedDict

import jax
from jax.tree_util import Partial
from jaxtyping import Array, ArrayLike, Float, Int, PRNGKeyArray

from lfc_jax._kernels.blocks import Blocks, Whole, is_small
from lfc_jax._kernels.dense import DenseIncidence
from lfc_jax._kernels.sharding import BY_ITEM, WHOLE, total
from lfc_jax._kernels.sparse import block_size, compiles_for_cpu
from lfc_jax._kernels.strips import Strips
from lfc_jax._kernels.votes import count_votes
from lfc_jax._numerics import is_on_host, xp
from lfc_jax._numerics.probability import ratio
from lfc_jax.annotations import Annotations, Gold
from lfc_jax.annotators.base import AnnotatorModel
from lfc_jax.devices import AXIS, default_devices
from lfc_jax.em.alignment import align_with_votes
from lfc_jax.em.loop import Convergence
from lfc_jax.em.momentum import Momentum, at_rest, is_safe, look_ahead
from lfc_jax.em.priors import ClassFrequencies, Given, base_type
from lfc_jax.em.results import Fit, Restarts
from lfc_jax.em.starts import first_posteriors
from lfc_jax.em.steps import Posteriors, Priors, Problem
from lfc_jax.errors import check_choice

STARTS = ("votes", "sample")
CRITERIA = ("marginal", "expected")

Devices = Literal["all"] | tuple[Any, ...] | None

# Scores this close, relatively, differ only by rounding. The earlier restart then wins.
_SCORE_TOLERANCE = 1e-6
_MOST_BLOCKS_IN_ONE = 4
_STATIC = {"static": True}


class Options(TypedDict, total=False):
    """The keyword arguments that `fit` shares with the methods that are built on it."""

    restarts: int
    start: str
    criterion: str
    align: bool | None
    max_iter: ArrayLike
    tol: ArrayLike
    devices: Devices


class State(NamedTuple):
    """All restarts between two iterations."""

    problem: Problem
    params: Float[Array, "restarts workers *rest"]
    prior_state: Any
    priors: Priors
    """The prior's probabilities. Computed a step early, they do not fuse with their logarithm,
    which then vectorises."""
    momentum: Momentum | None = None
    watched: Float[Array, "restarts items"] | None = None
    """What `TableEM.watch` made of the last posteriors."""


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class TableEM:
    """The `Algorithm` behind `fit`, which describes its fields."""

    model: AnnotatorModel
    prior: Any
    start: str = field(metadata=_STATIC)
    criterion: str = field(metadata=_STATIC)
    align: bool | None = field(metadata=_STATIC)
    devices: tuple[Any, ...] | None = field(metadata=_STATIC)
    samples: bool = field(metadata=_STATIC)
    """Whether any restart's first labels are sampled."""
    accelerates: ArrayLike | None
    """None if the model or the prior cannot take momentum."""
    sharded: bool = field(default=False, kw_only=True, metadata=_STATIC)
    """As `Problem.sharded`."""
    in_blocks: bool = field(default=True, kw_only=True, metadata=_STATIC)
    """Whether a large problem may be cut into blocks, which cannot be differentiated."""

    @property
    def has_fixed_point(self) -> bool:
        """A classifier may still be learning when the workers have settled."""
        return base_type(self.prior) in (ClassFrequencies, Given)

    @classmethod
    def create(
        cls,
        model: AnnotatorModel,
        prior: Any,
        restarts: int,
        start: str,
        criterion: str,
        align: bool | None,
        devices: Devices,
        tol: ArrayLike,
    ) -> Self:
        """From the arguments of `fit`, which are checked."""
        check_choice("start", start, STARTS)
        check_choice("criterion", criterion, CRITERIA)
        samples = restarts > 1 or start == "sample"
        suits = getattr(model, "has_probabilities", False) and base_type(prior) in (
            ClassFrequencies,
            Given,
        )
        accelerates = xp.logical_and(tol > 0, model.smoothing > 0) if suits else None  # type: ignore[operator]
        among = _shared_among(devices)
        return cls(model, prior, start, criterion, align, among, samples, accelerates)

    def init(
        self, key: PRNGKeyArray, annotations: Annotations, gold: Gold | None, restarts: int
    ) -> State:
        return self.begin(key, self.prepare(annotations, gold, restarts), xp.arange(restarts))

    def step(
        self, state: State, annotations: Annotations, gold: Gold | None
    ) -> tuple[State, Array]:
        params, priors, momentum = state.params, state.priors, state.momentum
        if momentum is not None:
            params, priors = (*momentum.ahead, priors)[:2]
        found = state.problem.step(params, priors, self.adjustment(), self.watch())
        prior_state = xp.vmap(self.prior.update, (0, 1))(state.prior_state, found.counts)
        moved = self._state(state.problem, found.params, prior_state)
        if momentum is not None:
            before, after = _moving(state), _moving(moved)
            momentum = xp.cond(
                state.problem.takes_momentum,
                lambda: look_ahead(momentum, before, after),
                lambda: at_rest(after),
            )
        if state.watched is None or found.watched is None:
            return moved._replace(momentum=momentum), self.change(params, priors, moved)
        moved = moved._replace(momentum=momentum, watched=found.watched.T)
        return moved, _mean_move(state.problem, state.watched, found.watched.T)

    def adjustment(self) -> Partial | None:
        """For `Problem.step`."""
        return None

    def watch(self) -> Partial | None:
        """For `Problem.step`. With it, a run stops by these numbers, and not by `change`."""
        return None

    def change(self, params: Array, priors: Priors, moved: State) -> Float[Array, " restarts"]:
        """How far a step from these went."""
        return change(params, moved.params)

    def finish(
        self, state: State, annotations: Annotations, gold: Gold | None, convergence: Convergence
    ) -> Fit:
        """Score the restarts at their last parameters, and return the best."""
        problem, restarts = state.problem, len(state.params)
        # A large problem never holds the posteriors of all its restarts.
        keep = restarts == 1 or isinstance(problem.layout, Whole)
        posteriors, marginal, expected = problem.expect(state.params, state.priors, keep=keep)
        score = marginal if self.criterion == "marginal" else expected
        top = xp.nanmax(score)
        best = xp.argmax(score >= top - _SCORE_TOLERANCE * xp.abs(top))
        params, prior = state.params[best], state.priors[best]
        if keep:
            posterior = posteriors[:, best if restarts > 1 else 0]
        else:
            posterior = problem.expect(params[None], prior[None]).posterior[:, 0]
        if params.ndim == 3 and (self.samples if self.align is None else self.align):
            # No score depends on the classes' order, so only the chosen restart needs aligning.
            order = align_with_votes(posterior, annotations, gold, self.sharded)
            posterior, params, prior = posterior[:, order], params[:, order], prior[..., order]
        record = Restarts(convergence.converged, convergence.iterations, marginal, expected)
        return Fit(posterior, params, prior, best, record, convergence.changes[best])

    def prepare(self, annotations: Annotations, gold: Gold | None, restarts: int) -> Problem:
        """The problem, in blocks if it is large."""
        problem = Problem.create(self.model, annotations, gold)
        problem = replace(
            problem, pooled=base_type(self.prior) is ClassFrequencies, sharded=self.sharded
        )
        if self.accelerates is not None:
            sizes = total((annotations.weight.sum(), problem.labelled.sum()), self.sharded)
            problem = replace(problem, takes_momentum=is_safe(*sizes) & self.accelerates)
        whole: Any = problem.layout
        if is_on_host():
            strips = Strips.create(whole.incidence, restarts, annotations.n_classes)
            return replace(problem, layout=strips)
        dense = DenseIncidence.if_faster(whole.incidence)
        width, block = restarts * annotations.n_classes, block_size(*(self.devices or ())[:1])
        entries = 0 if isinstance(dense, DenseIncidence) else len(whole.incidence.item)
        if not self.in_blocks or is_small(max(entries, annotations.n_items), width, block):
            return replace(problem, layout=Whole(dense))
        # Each block passes over the tables, which the restarts widen.
        block *= min(restarts, _MOST_BLOCKS_IN_ONE) if compiles_for_cpu() else 1
        return replace(problem, layout=Blocks.create(whole.incidence, width, block, self.devices))

    def by_item(self) -> Self:
        """Which of the fields' arrays have a row for each item, as `on_own_items` takes that."""
        whole = jax.tree.map(lambda _: WHOLE, self)
        return replace(whole, prior=BY_ITEM) if base_type(self.prior) is Given else whole

    def begin(self, key: PRNGKeyArray, problem: Problem, numbers: Int[Array, " restarts"]) -> State:
        """These restarts, after the first M-step."""
        params, counts, keys = self.first_m_step(key, problem, numbers)
        prior_state = xp.vmap(self.prior.init, (0, 1))(keys, counts)
        state = self._state(problem, params, prior_state)
        if self.watch() is not None:
            state = state._replace(watched=xp.zeros((len(numbers), len(problem.labelled)), float))
        return (
            state if self.accelerates is None else state._replace(momentum=at_rest(_moving(state)))
        )

    def _state(self, problem: Problem, params: Array, prior_state: Any) -> State:
        return State(problem, params, prior_state, xp.vmap(self.prior.probabilities)(prior_state))

    def first_power(self) -> ArrayLike | None:
        """The runs start from the vote's shares, raised to this power if there is one."""
        return None

    def first_m_step(
        self, key: PRNGKeyArray, problem: Problem, numbers: Int[Array, " restarts"]
    ) -> tuple[Array, Posteriors, PRNGKeyArray]:
        """The workers' first parameters, and the counts and keys that the prior starts from."""
        start_key, prior_key = xp.split_key(key)
        votes = count_votes(problem.annotations)
        start = partial(first_posteriors, self.start if self.samples else None)
        first = jax.lax.axis_index(AXIS) * len(votes) if self.sharded else 0
        start = Partial(start, start_key, votes, self.first_power(), first, problem.gold, numbers)
        params, counts, _ = problem.maximise(start)
        return params, counts, xp.fold_in(prior_key, numbers)


def _shared_among(devices: Devices) -> tuple[Any, ...] | None:
    """The devices that share a fit, or None for the default device alone, which needs no mesh."""
    if is_on_host():
        return None
    default: Any = default_devices()
    if isinstance(devices, str):
        check_choice("devices", devices, ["all"])
    chosen = list(default if devices == "all" else devices or ())
    return None if chosen in ([], default[:1]) else tuple(chosen)


def _moving(state: State) -> tuple[Array, ...]:
    """What momentum acts on."""
    return (state.params, state.priors) if state.problem.pooled else (state.params,)


def _mean_move(problem: Problem, before: Array, after: Array) -> Float[Array, " restarts"]:
    """The root mean square over the labelled items, in each restart."""
    moves = xp.stop_gradient(xp.where(problem.labelled, after - before, 0))
    squares, items = total(((moves**2).sum(1), problem.labelled.sum()), problem.sharded)
    return xp.sqrt(ratio(squares, items))


def change(before: Array, after: Array) -> Float[Array, " restarts"]:
    """The largest move of a parameter in each restart."""
    return xp.abs(after - before).reshape(len(after), -1).max(1)
