"""The scores' uncertainty: many refits at once, with the draws as a trailing axis."""

from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Array, Bool, Float, PRNGKeyArray
from scipy.special import ndtri

from lfc_jax._numerics import xp
from lfc_jax.ranking.comparisons import Comparisons
from lfc_jax.ranking.models import RankingFit, typical_slope
from lfc_jax.ranking.newton import newton_step

# Rows × draws that are refitted together.
_BATCH_CELLS = 2**23
_LEAST_BATCH = 8
_MOST_STEPS = 50
# Newton's method converges quadratically, so little is left after a step of this many deviations.
_SETTLED = 0.3
_NORMAL_QUANTILES = ndtri((np.arange(256) + 0.5) / 256).astype(np.float32)


class Draws(NamedTuple):
    """Their quantiles are the scores' intervals."""

    scores: Float[Array, "items draws"]
    converged: Bool[Array, " draws"]


@jax.jit(static_argnames="draws")
def bootstrap(
    key: PRNGKeyArray, comparisons: Comparisons, fit: RankingFit, draws: int = 200
) -> Draws:
    """Refit the scores, each time with random weights on the votes and random types of worker.

    Reweighing alone would be sure of an item that never wins, or that has one vote, since it loses
    in every draw. So each draw also takes the prior's centre from the prior, and an item whose
    votes scatter less than the model expects gets the missing variance as noise.

    References:
        Newton and Raftery, "Approximate Bayesian inference with the weighted likelihood
        bootstrap", JRSS B, 1994.
    """
    c = comparisons
    most = max(_BATCH_CELLS // max(len(c.left), fit.types.size), _LEAST_BATCH)
    batch = max(size for size in range(1, min(most, draws) + 1) if draws % size == 0)
    diagonal, missing = _information(c, fit)
    seen = (c.by_item(c.weight) > 0)[:, None]

    def refit(key: PRNGKeyArray) -> Draws:
        # One call for all the noise, which compiles much sooner than one for each use.
        sizes = np.cumsum([len(c.left), c.n_items, c.n_items, c.n_workers])
        bits = _random_bytes(key, int(sizes[-1]), batch)
        by_row, by_prior, by_item, by_worker = xp.split(bits, sizes[:-1])
        normal = xp.asarray(_NORMAL_QUANTILES)
        weight = _gamma(c.weight[:, None], normal[by_row])
        centre = fit.spread * normal[by_prior] * seen
        centre = centre - seen * centre.sum(0) / seen.sum()
        slope, side = _draw_workers(c, fit, (by_worker + 0.5) / 256)
        scores, converged = _refit(c, fit, weight, centre, slope, side, diagonal[:, None])
        scores = scores + (xp.sqrt(missing) / diagonal)[:, None] * normal[by_item]
        return Draws(scores - (seen * scores).sum(0) / seen.sum(), converged)

    found = xp.map(refit, xp.split_key(key, draws // batch))
    return Draws(found.scores.swapaxes(0, 1).reshape(-1, draws), found.converged.ravel())


def _refit(
    c: Comparisons,
    fit: RankingFit,
    weight: Array,
    centre: Array,
    slope: Array,
    side: Array,
    diagonal: Array,
) -> tuple[Array, Array]:
    """Each column's most probable scores, and whether they were reached."""
    precision = fit.spread**-2

    def unsettled(carry: tuple[Array, Array, Array]) -> Array:
        return ~carry[1].all() & (carry[2] < _MOST_STEPS)

    def advance(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        scores, _, steps = carry
        p = xp.sigmoid(slope * c.gaps(scores) + side)
        gradient = c.by_item(weight * slope * (c.outcome[:, None] - p), -1)
        gradient = gradient - precision * (scores - centre)
        step = newton_step(c, gradient, weight * slope**2 * p * (1 - p), diagonal, precision)
        size = abs(step) * xp.maximum(xp.sqrt(diagonal), 1)
        return scores + step, size.max(0) < _SETTLED, steps + 1

    start = xp.broadcast_to(fit.scores[:, None], centre.shape)
    unfinished = xp.zeros(centre.shape[1], bool)
    return xp.while_loop(unsettled, advance, (start, unfinished, xp.int32(0)))[:2]


def _information(c: Comparisons, fit: RankingFit) -> tuple[Array, Array]:
    """The diagonal of the Hessian, and how far each item's squared residuals fall short of it."""
    p = xp.sigmoid(fit.slopes * c.gaps(fit.scores)[:, None] + fit.sides)
    weight = c.weight[:, None] * fit.types[c.worker] * fit.slopes**2
    scatter = xp.minimum(c.weight, 1)[:, None] * (c.outcome[:, None] - p) ** 2
    rows = [(weight * x).sum(1) for x in (p * (1 - p), scatter)]
    expected, observed = c.by_item(xp.stack(rows, 1)).T
    # Ties scatter less than wins and losses do.
    decisive = (c.weight * (2 * c.outcome - 1) ** 2).sum() / c.weight.sum()
    return expected + fit.spread**-2, xp.maximum(decisive * expected - observed, 0)


def _draw_workers(c: Comparisons, fit: RankingFit, uniform: Array) -> tuple[Array, Array]:
    """Each row's slope and side in each draw."""
    if len(fit.slopes) == 1:
        return fit.slopes, fit.sides
    drawn = (fit.types.cumsum(1)[:, None, :-1] < uniform[..., None]).sum(-1)
    slope, votes = fit.slopes[drawn].T, xp.segment_sum(c.weight, c.worker, c.n_workers)
    slope = slope.T / typical_slope(slope**2, abs(slope), votes)
    return slope[c.worker], fit.sides[drawn][c.worker]


def _random_bytes(key: PRNGKeyArray, rows: int, columns: int) -> Array:
    """Four from each random word: a byte is fine enough for a weight, and the words are slow."""
    flat = xp.random_bytes(key, -(-rows * columns // 4))
    return flat[: rows * columns].reshape(rows, columns)


def _gamma(shape: Array, normal: Array) -> Array:
    """The sum of ``shape`` exponential weights, by Wilson and Hilferty's cube of a normal."""
    whole = xp.maximum(shape, 1)
    return shape * xp.maximum(1 - 1 / (9 * whole) + normal / (3 * xp.sqrt(whole)), 0) ** 3
