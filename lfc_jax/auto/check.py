"""The default's check of a fit against the answers.

The model says that two answers to an item are independent, once the item's class and hardness are
known. So their residuals should not go together. Where they do, two things can be wrong:

- Items differ in ways that the model lacks. It gains on the vote only by telling workers apart, so
  it keeps the share of its weight that the workers' differences have in the two variances.
- It followed the wrong camp. A few workers who copy one script agree better than many honest ones,
  who then look like guessers. But the typical worker's agreement with the others is unexplained.
"""

from functools import partial
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Array, ArrayLike, Float, Int, Shaped

from lfc_jax._numerics import xp
from lfc_jax._numerics.probability import ratio
from lfc_jax.aggregation.gaussian import RatingsFit, by_item
from lfc_jax.annotations import Annotations
from lfc_jax.auto.hard_items import States
from lfc_jax.auto.settings import Settings, ramp

# Workers are ranked by accuracy, to this many steps.
_RANKS = 200


class Pairs(NamedTuple):
    """Pairs of answers by two workers to one item. Padding has weight 0."""

    item: Int[Array, " pairs"]
    worker: Int[Array, "2 pairs"]
    label: Shaped[Array, "2 pairs ..."]
    weight: Float[Array, " pairs"]


class PairRows(NamedTuple):
    """`Pairs` as rows of the annotations, so that they follow traced labels and weights."""

    rows: Int[np.ndarray, "2 pairs"]
    weight: Float[np.ndarray, " pairs"]

    def of(self, a: Annotations) -> Pairs:
        one, other = self.rows
        weight = self.weight * a.weight[one] * a.weight[other]
        return Pairs(a.item[one], a.worker[self.rows], a.label[self.rows], weight)


class Check(NamedTuple):
    """What the check found."""

    worker_variance: Float[Array, ""]
    """Of the workers' accuracies."""
    item_variance: Float[Array, ""]
    """The unexplained covariance of being right on one item, less what chance could give."""
    unexplained: Float[Array, ""]
    """The share of the typical worker's agreement beyond chance that the model does not explain."""
    camp_trust: Float[Array, ""]
    """From 1 down to 0 as ``unexplained`` shows that the model followed the wrong camp."""
    trust: Float[Array, ""]
    """The share of its weight that the model keeps."""


class RatingsCheck(NamedTuple):
    """What the check of a model of ratings found."""

    supported: Float[Array, ""]
    """How much of the way from the mean to the model's number the held-out ratings go."""
    trust: Float[Array, ""]


def pair_rows(item: np.ndarray, worker: np.ndarray, most: int) -> np.ndarray:
    """``[2, pairs]``: each answer with the next few to its item, in a ring. ``item`` is sorted.

    Of more than ``most`` answers, evenly spaced ones are taken. Nothing is drawn at random, so one
    more item changes few pairs.
    """
    rows = np.arange(0, len(item), -(-len(item) // most))
    begin = np.searchsorted(item, item[rows])
    size = np.searchsorted(item, item[rows], "right") - begin
    each = np.minimum(size - 1, max(most // len(rows), 1))
    one, begin, size = (np.repeat(x, each) for x in (rows, begin, size))
    turn = np.arange(len(one)) - np.repeat(np.cumsum(each) - each, each)
    # The partners start at another place for each item, or they would be the same few workers.
    other = begin + (one - begin + 1 + (turn + item[one]) % (size - 1)) % size
    return np.stack([one, other])[:, worker[one] != worker[other]]


@partial(jax.jit, static_argnames="settings")
def check(pairs: Pairs, fit: States, settings: Settings) -> Check:
    """How far a fit can be trusted."""
    belief, weight = fit.posterior[pairs.item], pairs.weight
    k, total = belief.shape[-1], weight.sum()
    usual = ratio(xp.tensordot(weight, belief, 1), total)

    def expected(x: Array) -> Array:
        """Over each pair's states and classes; ``x`` is ``[states, pairs, classes]``."""
        return (belief * x.swapaxes(0, 1)).sum((1, 2))

    def beyond_chance(excess: Array, weight: Array) -> Array:
        """A weighted mean, less its sampling error. The pairs of one item are not independent."""
        error = xp.sqrt(
            (xp.segment_sum(weight * excess, pairs.item, len(fit.posterior)) ** 2).sum()
        )
        return ratio(
            xp.maximum((weight * excess).sum() - settings.check_z * error, 0), weight.sum()
        )

    hit = _hits(fit.params, k)
    ticks = pairs.label if pairs.label.ndim == 3 else xp.one_hot(pairs.label, k)
    # Only easy items count, since the model assumes some hard ones where there may be none.
    one, other = ticks - hit[pairs.worker]
    item_variance = beyond_chance((belief[:, 0] * one * other).sum(1), weight)
    accuracy = xp.matmul(hit, usual.sum(0))[pairs.worker[0]]
    centred = accuracy - ratio((weight * accuracy).sum(), total)
    worker_variance = ratio((weight * centred**2).sum(), total)

    # Does the second worker give what the first gave, as often as the model says?
    given = ratio(ticks[0], ticks[0].sum(-1, keepdims=True))
    chance = _chances(fit.params, pairs.worker[1], pairs.label[0], given)
    chance = fit.by_state(chance, pairs.worker[1], settings)
    agreed, by_chance = (given * ticks[1]).sum(-1), (usual[:, None] * chance).sum((0, 2))
    typical = weight * _near_the_median(accuracy, weight, settings)
    excess = beyond_chance(agreed - expected(chance), typical)
    explained = xp.abs(ratio((typical * (expected(chance) - by_chance)).sum(), typical.sum()))
    unexplained = ratio(excess, excess + explained)

    camp_trust = 1 - ramp(unexplained, *settings.wrong_camp)
    gain = worker_variance + settings.least_worker_variance
    trust = camp_trust * gain / (gain + settings.item_variance_cost * item_variance)
    return Check(worker_variance, item_variance, unexplained, camp_trust, trust)


def check_ratings(
    a: Annotations, fit: RatingsFit, unit: Float[ArrayLike, " items"], settings: Settings
) -> RatingsCheck:
    """Predict each rating from its item's other ratings, by their mean and by the model.

    If the model holds, the ratings go all the way from the one to the other. An item counts by its
    ``unit``, as it does in the error of the result.
    """
    y, n = xp.where(a.weight > 0, a.label - fit.centre, 0), by_item(a, 1.0)[a.item] - a.weight
    bias, scale, noise = (x[a.worker] for x in (fit.bias, fit.scale, fit.noise))
    plain, model = ratio(by_item(a, y)[a.item] - a.weight * y, n), (fit.mean - fit.centre)[a.item]
    spread = ratio((a.weight * (model**2 + fit.own_deviation[a.item] ** 2)).sum(), a.weight.sum())
    precision = ratio(scale, noise**2)
    others = by_item(a, scale * precision)[a.item] - a.weight * scale * precision + ratio(1, spread)
    held_out = model - ratio(a.weight * precision * (y - bias - scale * model), others)
    step, weight = scale * (held_out - plain), a.weight * (n > 0) * xp.asarray(unit)[a.item] ** 2
    beyond = xp.segment_sum(weight * step * (y - bias - scale * held_out), a.item, a.n_items)
    room = (weight * step**2).sum()
    supported, error = 1 + ratio(beyond.sum(), room), ratio(xp.sqrt((beyond**2).sum()), room)
    return RatingsCheck(supported, xp.clip(supported + settings.check_z * error, 0, 1))


def _hits(params: Array, k: int) -> Float[Array, "workers classes"]:
    """The chance that an answer is, or holds, the true class."""
    if params.ndim == 3:
        return xp.diagonal(params, axis1=1, axis2=2).copy()
    hit = params if params.ndim == 1 else params[..., 0]
    return xp.broadcast_to(hit[..., None], (*hit.shape, k))


def _chances(params: Array, worker: Array, label: Array, given: Array) -> Array:
    """``[pairs, true]``: the chance that the worker gives a class drawn from ``given``."""
    if params.ndim == 3 and label.ndim == 1:
        return params.swapaxes(1, 2)[worker, label]
    if params.ndim == 3:
        return xp.einsum("ptg,pg->pt", params[worker], given)
    hit = (params if params.ndim == 1 else params[..., 0])[worker, None]
    false = (1 - hit) / max(given.shape[1] - 1, 1) if params.ndim == 1 else params[worker, 1:]
    return hit * given + false * (1 - given)


def _near_the_median(accuracy: Array, weight: Array, settings: Settings) -> Array:
    """For each answer, how much of its worker's rank by accuracy lies among the typical ranks."""
    step = xp.clip(accuracy * _RANKS, 0, _RANKS - 1).astype(xp.int32)
    share = ratio(xp.segment_sum(weight, step, _RANKS), weight.sum())
    upper = xp.cumsum(share)
    low, high = settings.typical_ranks
    return ratio(xp.clip(upper, low, high) - xp.clip(upper - share, low, high), share)[step]
