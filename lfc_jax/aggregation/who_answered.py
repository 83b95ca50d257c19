"""A class prior for each item, from who answered it.

Under one prior for all items, a worker who was sent mostly one class looks biased towards it, and
is discounted on just the items that the worker got right.
"""

from dataclasses import dataclass
from typing import NamedTuple

import jax
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from lfc_jax._kernels.sparse import Incidence
from lfc_jax._numerics import xp
from lfc_jax._numerics.probability import normalise, ratio, safe_log
from lfc_jax.annotators.shrunk import shrink
from lfc_jax.em.priors import Counts

# Added to the estimated strength, so that a worker's few items cannot vouch for themselves.
_MIX_PRIOR_COUNT = 3.0
_SMOOTHING = 0.1
_HIGHEST_RATE = 0.999
_LEAST_DIVERGENCE = 1e-9


class _State(NamedTuple):
    intercept: Float[Array, " classes"]
    prior: Float[Array, "items classes"]


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class WhoAnswered:
    """A `lfc_jax.em.ClassPrior`. The rows of ``presence`` are the workers.

    A worker in ``own_mix`` has class shares of their own. An item's workers mostly say the same of
    it, as a team does, so their log shares are averaged and not added. The further a worker's
    shares are from the crowd's, the more they count, so that ordinary workers dilute no specialist.

    A worker in ``one_sided`` gives one answer or none. That is a test with two outcomes, and has a
    chance of firing under each class.
    """

    presence: Incidence
    own_mix: Bool[Array, " workers"]
    one_sided: Bool[Array, " workers"]

    def init(self, key: PRNGKeyArray, counts: Counts) -> _State:
        return self.update(_State(xp.zeros_like(counts[0]), counts), counts)

    def update(self, state: _State, counts: Counts) -> _State:
        total, met = counts.sum(0) + _SMOOTHING, self.presence.to_rows(counts)
        usual = normalise(met.sum(0) + _SMOOTHING)
        mix = shrink(met * self.own_mix[:, None], usual, _MIX_PRIOR_COUNT)
        lift = safe_log(mix) - safe_log(usual)
        divergence = xp.maximum((mix * lift).sum(1, keepdims=True), _LEAST_DIVERGENCE)
        divergence = divergence * self.own_mix[:, None]

        # The rate's prior is one answer, at the worker's overall rate.
        shares, answers = normalise(total), met.sum(1, keepdims=True)
        rate = (met + shares) / (total * (1 + ratio(1.0, answers, empty=1)))
        rate = xp.minimum(rate, _HIGHEST_RATE)
        silent = xp.log1p(-rate) * self.one_sided[:, None]
        fired = safe_log(rate) * self.one_sided[:, None] - silent

        k, table = len(total), xp.concatenate([lift * divergence, fired, divergence], 1)
        lifts, tests, weight = xp.split(self.presence.to_items(table), [k, 2 * k], axis=1)
        offset = ratio(lifts, weight)
        # One step of iterative scaling, towards the intercept that gives the classes their totals.
        expected = (xp.softmax(offset + state.intercept) * counts.sum(1, keepdims=True)).sum(0)
        intercept = state.intercept + xp.log(total / (expected + _SMOOTHING))
        return _State(intercept, xp.softmax(offset + intercept + tests + silent.sum(0)))

    def probabilities(self, state: _State) -> Float[Array, "items classes"]:
        return state.prior
