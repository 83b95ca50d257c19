"""Numeric ratings: each worker has a bias, a scale and a precision."""

from functools import partial
from typing import NamedTuple

import jax
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PRNGKeyArray

from lfc_jax import em
from lfc_jax._numerics import xp
from lfc_jax._numerics.probability import ratio
from lfc_jax.annotations import Annotations, Gold

# Priors, in ratings. A worker's scale is pulled towards 1, the noise towards the crowd's and the
# bias towards 0. An item's misfit is pulled towards what the workers' noise explains.
SCALE_PRIOR_COUNT = 20.0
NOISE_PRIOR_COUNT = 20.0
BIAS_PRIOR_COUNT = 2.0
MISFIT_PRIOR_COUNT = 4.0
_LEAST_VARIANCE = 1e-6


class RatingsFit(NamedTuple):
    """A worker says ``truth + bias + (scale - 1)(truth - centre)``, give or take ``noise``."""

    mean: Float[Array, " items"]
    deviation: Float[Array, " items"]
    own_deviation: Float[Array, " items"]
    """The part of it that would remain if these workers' mean bias and scale were known."""
    bias: Float[Array, " workers"]
    scale: Float[Array, " workers"]
    noise: Float[Array, " workers"]
    centre: Float[Array, ""]
    converged: Bool[Array, ""]
    iterations: Int[Array, ""]
    changes: Float[Array, " recorded"]


class _Workers(NamedTuple):
    bias: Array
    scale: Array
    noise_variance: Array


class State(NamedTuple):
    """In the units of the standardised ratings. Only each truth's mean and variance change."""

    mean: Float[Array, " items"]
    variance: Float[Array, " items"]
    known: Bool[Array, " items"]
    ratings: Float[Array, " annotations"]
    centre: Array
    unit: Array
    per_item: Float[Array, " items"]
    per_worker: Float[Array, " workers"]
    own_priors: tuple[Float[Array, " items"], ...] = ()
    """For a model in which each item has a prior of its own."""


class Gaussian:
    """The `lfc_jax.em.Algorithm` of `gaussian`."""

    def init(self, key: PRNGKeyArray, a: Annotations, gold: Gold | None, restarts: int) -> State:
        y = xp.where(a.weight > 0, a.label, 0)
        centre = ratio((y * a.weight).sum(), a.weight.sum())
        spread = xp.sqrt(ratio(((y - centre) ** 2 * a.weight).sum(), a.weight.sum()))
        unit = xp.where(spread > 0, spread, 1)
        y, n = (y - centre) / unit, by_item(a, 1.0)
        mean, known = ratio(by_item(a, y), n), xp.zeros(a.n_items, bool)
        if gold is not None:
            known = xp.asarray(gold.known)
            mean = xp.where(known, (gold.label - centre) / unit, mean)
        within = ratio(by_item(a, (y - mean[a.item]) ** 2).sum(), xp.maximum(n - 1, 0).sum())
        variance = xp.where(known, 0, within / xp.maximum(n, 1))
        return State(mean, variance, known, y, centre, unit, n, by_worker(a, 1.0))

    def step(self, state: State, a: Annotations, gold: Gold | None) -> tuple[State, Array]:
        mean, variance = _e_step(state, _m_step(state, a), a, *self.prior(state))
        return state._replace(mean=mean, variance=variance), xp.abs(mean - state.mean).max()

    def prior(self, state: State) -> tuple[Array, Array]:
        """The mean and the variance of a truth before its ratings are read: those of all truths."""
        rated = state.per_item > 0

        def over_items(x: Array) -> Array:
            return ratio(xp.where(rated, x, 0).sum(), rated.sum())

        mean = over_items(state.mean)
        return mean, over_items((state.mean - mean) ** 2 + state.variance)

    def finish(
        self, state: State, a: Annotations, gold: Gold | None, convergence: em.Convergence
    ) -> RatingsFit:
        bias, scale, noise = _m_step(state, a)
        # The interval is wider where the workers disagree more than their noise explains.
        residual = state.ratings - bias[a.worker] - scale[a.worker] * state.mean[a.item]
        misfit = MISFIT_PRIOR_COUNT + by_item(a, residual**2 / noise[a.worker])
        own = state.variance * misfit / (MISFIT_PRIOR_COUNT + xp.maximum(state.per_item - 1, 0))
        # These workers are a sample, so their mean bias and scale are only near 0 and 1.
        share = ratio(state.per_worker, state.per_worker.sum())
        shared = (share * bias**2).sum() + (share * (scale - 1) ** 2).sum() * state.mean**2
        whole = own + xp.where(state.known, 0, shared * (share**2).sum())
        return RatingsFit(
            mean=state.mean * state.unit + state.centre,
            deviation=whole**0.5 * state.unit,
            own_deviation=own**0.5 * state.unit,
            bias=bias * state.unit,
            scale=scale,
            noise=noise**0.5 * state.unit,
            centre=state.centre,
            **convergence.of(0)._asdict(),
        )


@jax.jit
def gaussian(
    annotations: Annotations,
    *,
    gold: Gold | None = None,
    max_iter: ArrayLike = 100,
    tol: ArrayLike = 1e-4,
) -> RatingsFit:
    """EM for normal truths and normal errors, with priors that make rare workers typical.

    Ratings cannot show a shift or a stretch that all workers share, so the mean annotation has
    bias 0 and scale 1, and ``deviation`` leaves out the errors of all such workers. ``gold.label``
    is numbers.

    References:
        Piech et al., "Tuned models of peer assessment in MOOCs", EDM 2013, has a bias and a
        precision for each worker. The scale and the priors are this library's own.

    >>> crowd = Annotations.create([0, 0, 1, 1, 2], [0, 1, 0, 1, 1], [1.0, 2.0, 7.0, 8.0, 5.0])
    >>> fit = gaussian(crowd)
    >>> bool(fit.bias[0] < 0 < fit.bias[1] and fit.deviation[2] > fit.deviation[0])
    True
    """
    a = annotations
    if a.label.ndim != 1 or not xp.issubdtype(a.label.dtype, xp.floating):
        raise ValueError(f"ratings must be a vector of floats; got {a.label.dtype} {a.label.shape}")
    return em.run(Gaussian(), xp.key(0), a, gold=gold, max_iter=max_iter, tol=tol)


def _m_step(state: State, a: Annotations) -> _Workers:
    """A ridge regression of each worker's ratings on the truth."""
    total = partial(by_worker, a)
    y, n, t, v = state.ratings, state.per_worker, state.mean[a.item], state.variance[a.item]
    s_1, s_t, s_tt = n + BIAS_PRIOR_COUNT, total(t), total(t**2 + v) + SCALE_PRIOR_COUNT
    s_y, s_ty = total(y), total(t * y) + SCALE_PRIOR_COUNT
    scale = (s_1 * s_ty - s_t * s_y) / (s_1 * s_tt - s_t**2)
    bias = (s_y - scale * s_t) / s_1
    scale = ratio(scale, ratio((n * scale).sum(), n.sum()), empty=1)
    bias = bias - scale * ratio((n * bias).sum(), n.sum())
    errors = total((y - bias[a.worker] - scale[a.worker] * t) ** 2 + scale[a.worker] ** 2 * v)
    noise = (errors + NOISE_PRIOR_COUNT * ratio(errors.sum(), n.sum())) / (n + NOISE_PRIOR_COUNT)
    return _Workers(bias, scale, noise + _LEAST_VARIANCE)


def _e_step(
    state: State, workers: _Workers, a: Annotations, prior_mean: Array, prior_variance: Array
) -> tuple[Array, Array]:
    """Each truth's mean and variance, under a normal prior."""
    bias, scale, noise = (x[a.worker] for x in workers)
    prior_variance = prior_variance + _LEAST_VARIANCE
    variance = 1 / (by_item(a, scale**2 / noise) + 1 / prior_variance)
    evidence = by_item(a, scale * (state.ratings - bias) / noise)
    mean = variance * (evidence + prior_mean / prior_variance)
    return xp.where(state.known, state.mean, mean), xp.where(state.known, 0, variance)


def by_item(a: Annotations, values: ArrayLike) -> Array:
    """The weighted sum over each item's annotations."""
    return xp.segment_sum(a.weight * values, a.item, a.n_items)


def by_worker(a: Annotations, values: ArrayLike) -> Array:
    """The weighted sum over each worker's annotations."""
    return xp.segment_sum(a.weight * values, a.worker, a.n_workers)
