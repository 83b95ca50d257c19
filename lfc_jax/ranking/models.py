"""Bradley-Terry, plain and with a model of the workers: one EM, over one type of worker or many."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from lfc_jax import em
from lfc_jax._numerics import xp
from lfc_jax.ranking.comparisons import Comparisons
from lfc_jax.ranking.newton import newton_step

# Each value, with its prior probability. A type of worker is a slope with a side.
SLOPES = {-1.0: 0.02, 0.0: 0.1, 0.5: 0.04, 1.0: 0.8, 2.0: 0.04}
SIDES = {0.0: 0.72} | {
    sign * side: share
    for side, share in {0.4: 0.06, 1.0: 0.03, 2.0: 0.02, 4.0: 0.03}.items()
    for sign in (-1, 1)
}
TYPE_PRIOR_COUNT = 10
"""The prior shares of the types are worth this many workers."""
SPREAD_PRIOR_COUNT = 4
"""That the scores have a deviation of 1 is worth this many well-known items."""
LEAST_SPREAD, MOST_SPREAD = 1.0, 4.0
"""A few votes for each item would otherwise pass for proof that all are alike, and votes that never
contradict each other would drive the scores apart without end."""
_SHARE_UPDATES = 10


class RankingFit(NamedTuple):
    """A worker of type t prefers the left with probability ``σ(slopes[t] × gap + sides[t])``."""

    scores: Float[Array, " items"]
    """Their mean is 0. A gap is the log-odds of a win, as a typical attentive worker judges."""
    spread: Float[Array, ""]
    """The deviation of the scores' normal prior."""
    slopes: Float[Array, " types"]
    sides: Float[Array, " types"]
    types: Float[Array, "workers types"]
    """Each worker's probability of each type."""
    converged: Bool[Array, ""]
    iterations: Int[Array, ""]
    changes: Float[Array, " 200"]


@jax.jit
def win_shares(comparisons: Comparisons) -> Float[Array, " items"]:
    """Each item's share of wins, whoever its opponents were. A tie is half a win.

    >>> win_shares(Comparisons.create([0, 0], [1, 2], [1, 0.5])).tolist()
    [0.75, 0.0, 0.5]
    """
    c = comparisons
    votes, lead = c.by_item(c.weight), c.by_item(c.weight * (c.outcome - 0.5), -1)
    return 0.5 + lead / xp.where(votes > 0, votes, 1)


@jax.jit
def bradley_terry(
    comparisons: Comparisons,
    *,
    spread: ArrayLike | None = None,
    max_iter: ArrayLike = 100,
    tol: ArrayLike = 1e-4,
) -> RankingFit:
    """The most probable scores under ``P(left wins) = σ(s_left − s_right)``, ``s ~ N(0, spread²)``.

    A tie is half a win for each. Unless it is given, ``spread`` is learned, by MacKay's update.

    References:
        Bradley and Terry, "Rank analysis of incomplete block designs", Biometrika, 1952.

    >>> fit = bradley_terry(Comparisons.create([0, 1], [1, 2], [1, 1]), spread=1.0)
    >>> [round(x, 2) + 0 for x in fit.scores.tolist()]
    [0.4, 0.0, -0.4]
    """
    return _Ranking({1.0: 1.0}, {0.0: 1.0}, spread, None).run(comparisons, max_iter, tol)


@jax.jit(static_argnames="sided")
def crowd_bradley_terry(
    comparisons: Comparisons,
    *,
    known: Int[Array, " rows"] | None = None,
    sided: bool = True,
    design_effect: Float[ArrayLike, " workers"] = 1.0,
    spread: ArrayLike | None = None,
    max_iter: ArrayLike = 100,
    tol: ArrayLike = 1e-4,
) -> RankingFit:
    """`bradley_terry` with ``P(left wins) = σ(slope_w (s_left − s_right) + side_w)``.

    A slope of 0 is guessing, and a negative one is voting for the worse. Each worker's slope and
    side are summed out over a grid of types, whose shares are learned from the whole crowd, so a
    worker with three votes is taken for a usual one.

    Args:
        comparisons: The votes.
        known: For each row, 1 if the left is known to be better, -1 if the right is, or else 0.
            The workers are judged by that order, and at first by nothing else.
        sided: False if left and right are not the places in which the items were shown.
        design_effect: How many of each worker's votes say as much about that worker as one
            independent vote would. It is above 1 where the votes share prompts.
        spread: The deviation of the scores' prior, if it is not to be learned.
        max_iter: The most iterations.
        tol: Stop once no score moves by this much.

    References:
        Jin, Xu, Gu and Farnoud, "Rank aggregation via heterogeneous Thurstone preference models",
        AAAI 2020, has the slope. The side and the grid are ours.
    """
    sides = SIDES if sided else {0.0: 1.0}
    return _Ranking(SLOPES, sides, spread, known, design_effect).run(comparisons, max_iter, tol)


def typical_slope(squares: Array, sizes: Array, votes: Array) -> Array:
    """The mean slope of the votes, each weighed by its slope, so that guesses do not count.

    ``squares`` and ``sizes`` are each worker's squared and absolute slope, on the last axis.
    """
    return (1 + (votes * squares).sum(-1)) / (1 + (votes * sizes).sum(-1))


class _State(NamedTuple):
    scores: Array
    variance: Array
    shares: Array
    types: Array
    unit: Array


@dataclass(frozen=True)
class _Ranking:
    """An `lfc_jax.em.Algorithm`. A step is Newton's for the scores, and then an E-step."""

    slopes: dict[float, float]
    sides: dict[float, float]
    spread: ArrayLike | None
    known: Array | None
    design_effect: ArrayLike = 1.0

    def run(self, comparisons: Any, max_iter: ArrayLike, tol: ArrayLike) -> RankingFit:
        no_key: Any = None
        return em.run(self, no_key, comparisons, max_iter=max_iter, tol=tol)

    @property
    def grid(self) -> tuple[np.ndarray, ...]:
        """Each type's slope, side and prior share."""
        rows = [(a, b, p * q) for a, p in self.slopes.items() for b, q in self.sides.items()]
        return tuple(np.array(rows, np.float32).T)

    def init(self, key: Any, c: Any, gold: Any, restarts: int) -> _State:
        prior = xp.asarray(self.grid[2])
        types = xp.broadcast_to(prior, (c.n_workers, len(prior)))
        if self.known is not None:
            evidence = self._log_likelihood(c, self.known, 0 * c.weight, c.weight * abs(self.known))
            types = xp.softmax(evidence + xp.log(prior))
        variance = xp.asarray(1.0 if self.spread is None else self.spread, float) ** 2
        return _State(xp.zeros(c.n_items), variance, prior, types, xp.ones(()))

    def step(self, state: _State, c: Any, gold: Any) -> tuple[_State, Array]:
        slope, side, _ = self.grid
        # The prior is on the scale of the result, which is `unit` times the grid's.
        scores, precision = state.scores, state.unit**2 / state.variance
        p = xp.sigmoid(slope * c.gaps(scores)[:, None] + side)
        weight = state.types[c.worker] * slope
        pull = (weight * (c.outcome[:, None] - p)).sum(1)
        curvature = (weight * slope * p * (1 - p)).sum(1)
        diagonal = c.by_item(c.weight * curvature) + precision
        gradient = c.by_item(c.weight * pull, -1) - precision * scores
        scores = scores + newton_step(c, gradient, c.weight * curvature, diagonal, precision)
        seen = c.by_item(c.weight) > 0
        scores = xp.where(seen, scores - scores.sum() / seen.sum(), 0)
        moved = state._replace(scores=scores)
        if len(slope) > 1:
            # A vote is judged by the scores without it, or a guess would bear itself out.
            left, right = (
                xp.maximum(diagonal[i] - curvature, precision) for i in (c.left, c.right)
            )
            doubt = 1 / left + 1 / right
            # The step has spent some of the pull. All of it would turn a lone vote round.
            pull = pull - curvature * c.gaps(scores - state.scores)
            moved = self._e_step(moved, c, c.gaps(scores) - pull * doubt, doubt)
        if self.spread is None:
            squares = ((moved.unit * scores) ** 2).sum() + SPREAD_PRIOR_COUNT
            determined = (1 - precision / diagonal).sum() + SPREAD_PRIOR_COUNT
            variance = (squares / determined).clip(LEAST_SPREAD**2, MOST_SPREAD**2)
            moved = moved._replace(variance=variance)
        return moved, abs(moved.unit * scores - state.unit * state.scores).max()

    def finish(self, state: _State, c: Any, gold: Any, convergence: em.Convergence) -> RankingFit:
        slope, side, _ = self.grid
        scores, spread = state.unit * state.scores, xp.sqrt(state.variance)
        types = slope / state.unit, xp.asarray(side), state.types
        return RankingFit(scores, spread, *types, *convergence.of(0))

    def _e_step(self, state: _State, c: Comparisons, gap: Array, doubt: Array) -> _State:
        slope, side, prior = self.grid
        if self.known is not None:
            gap = xp.where(self.known == 0, gap, self.known * abs(gap))
        evidence = self._log_likelihood(c, gap, doubt, c.weight)
        likelihood = xp.exp(evidence - evidence.max(1, keepdims=True))
        votes = xp.segment_sum(c.weight, c.worker, c.n_workers)
        mirror = ((slope[:, None] == slope) & (side[:, None] == -side)).argmax(1)

        def posterior(shares: Array) -> Array:
            return likelihood * shares / (likelihood * shares).sum(1, keepdims=True)

        def update(_: int, shares: Array) -> Array:
            counts = (posterior(shares) * (votes > 0)[:, None]).sum(0) + TYPE_PRIOR_COUNT * prior
            # Left is as likely as right. If one item is always on the left, its score and a
            # preference of the whole crowd could otherwise stand in for each other.
            return (counts + counts[mirror]) / (2 * counts.sum())

        shares = xp.fori_loop(0, _SHARE_UPDATES, update, state.shares)
        types = posterior(shares)
        unit = typical_slope((types * slope**2).sum(1), (types * abs(slope)).sum(1), votes)
        return state._replace(shares=shares, types=types, unit=unit)

    def _log_likelihood(self, c: Comparisons, gap: Array, doubt: Array, weight: Array) -> Array:
        """Of each worker's votes under each type, where each gap has the variance ``doubt``."""
        slope, side, _ = self.grid
        logit = (slope * gap[:, None] + side) / xp.sqrt(1 + np.pi / 8 * slope**2 * doubt[:, None])
        rows = weight[:, None] * (c.outcome[:, None] * logit - xp.softplus(logit))
        return (xp.segment_sum(rows, c.worker, c.n_workers).T / self.design_effect).T
