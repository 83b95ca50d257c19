"""The Gaussian model of ratings, with a prior for each item from who rated it.

Under one prior for all items, a team whose batch is really high looks generous, and one whose batch
is really varied seems to exaggerate. Here only shared items tell a worker's bias and scale.
"""

import jax
from jaxtyping import Array, ArrayLike, PRNGKeyArray

from lfc_jax import em
from lfc_jax._numerics import xp
from lfc_jax._numerics.probability import ratio
from lfc_jax.aggregation.gaussian import Gaussian, RatingsFit, State, by_item, by_worker
from lfc_jax.annotations import Annotations, Gold

# In ratings: the mean and the variance of a worker's items are pulled towards those of all items.
_MEAN_PRIOR_COUNT = 3.0
_VARIANCE_PRIOR_COUNT = 10.0
_LEAST_WEIGHT = 1e-9
# At least this share of the plain means' variance is taken to be the truths' own.
_LEAST_SIGNAL = 0.1


class _WhoRated(Gaussian):
    def init(self, key: PRNGKeyArray, a: Annotations, gold: Gold | None, restarts: int) -> State:
        state = super().init(key, a, gold, restarts)
        # An earlier batch says nothing of who has which items now.
        own, new = ~state.known[a.item], (state.per_item > 0) & ~state.known
        n = by_worker(a, own)

        def over_new(x: Array) -> Array:
            return ratio((x * new).sum(), new.sum())

        # All from the plain means, which stay put: the estimates would drift with the workers.
        plain = ratio(by_item(a, state.ratings), state.per_item)
        squares = by_item(a, (state.ratings - plain[a.item]) ** 2)
        noise = ratio(over_new(squares), over_new(xp.maximum(state.per_item - 1, 0)))
        plain = plain - over_new(plain)
        level = (by_worker(a, own * plain[a.item]) / (n + _MEAN_PRIOR_COUNT))[a.worker]
        # The further a worker's items are from the rest, the more the worker says of an item.
        weight = level**2 + _LEAST_WEIGHT
        offset = ratio(by_item(a, weight * level), by_item(a, weight))
        offset = new * (offset - over_new(offset))

        # Spreads differ by factors, so they are shrunk and averaged as logarithms.
        blur, spread = ratio(noise, state.per_item), (plain - offset) ** 2
        usual = xp.maximum(over_new(spread), _LEAST_WEIGHT)
        theirs = xp.log(ratio(by_worker(a, own * spread[a.item]), n) / usual + _LEAST_WEIGHT)
        freedom = xp.maximum(n - 1, 0)
        theirs = theirs * (freedom / (freedom + _VARIANCE_PRIOR_COUNT))
        spread = usual * xp.exp(ratio(by_item(a, theirs[a.worker]), state.per_item))
        spread = xp.maximum(spread - blur, _LEAST_SIGNAL * spread)
        # A handful of new items say less of the spread than an earlier batch does.
        share = new * (new.sum() - 1) / xp.maximum((state.per_item > 0).sum() - 1, 1)
        return state._replace(own_priors=(offset, spread, share))

    def prior(self, state: State) -> tuple[Array, Array]:
        (mean, variance), (offset, spread, share) = super().prior(state), state.own_priors
        return mean + offset, variance + share * (spread - variance)


@jax.jit
def who_rated(
    annotations: Annotations,
    *,
    gold: Gold | None = None,
    max_iter: ArrayLike = 100,
    tol: ArrayLike = 1e-4,
) -> RatingsFit:
    """The default's model of ratings.

    References:
        The method is this library's own, and docs/aggregation.md describes it. See
        `lfc_jax.aggregation.gaussian` for the workers' part.
    """
    key = xp.key(0)
    return em.run(_WhoRated(), key, annotations, gold=gold, max_iter=max_iter, tol=tol)
