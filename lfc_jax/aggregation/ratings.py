"""Numeric ratings: each worker has a bias, a scale and a precision."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from lfc_jax.aggregation.iteration import settle
from lfc_jax.annotations import Annotations, Gold
from lfc_jax.probability import ratio

# A worker is taken for a typical one with the weight of this many ratings; the bias, being the
# easiest to learn, with fewer.
_TYPICAL, _UNBIASED = 20.0, 2.0
# Likewise an item is taken to be as contentious as the others.
_USUAL = 4.0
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

    >>> crowd = Annotations.create([0, 0, 1, 1, 2], [0, 1, 0, 1, 1], [1.0, 2.0, 7.0, 8.0, 5.0])
    >>> fit = gaussian(crowd)
    >>> bool(fit.bias[0] < 0 < fit.bias[1] and fit.deviation[2] > fit.deviation[0])
    True
    """
    a = annotations
    if a.label.ndim != 1 or not jnp.issubdtype(a.label.dtype, jnp.floating):
        raise ValueError(f"ratings must be a vector of floats; got {a.label.dtype} {a.label.shape}")
    by_item = partial(_total, a.item, a.weight, a.n_items)
    by_worker = partial(_total, a.worker, a.weight, a.n_workers)
    y = jnp.where(a.weight > 0, a.label, 0)
    centre = ratio((y * a.weight).sum(), a.weight.sum())
    spread = jnp.sqrt(ratio(((y - centre) ** 2 * a.weight).sum(), a.weight.sum()))
    unit = jnp.where(spread > 0, spread, 1)
    y = (y - centre) / unit
    ratings, n = by_item(1.0), by_worker(1.0)
    known = jnp.zeros(a.n_items, bool) if gold is None else jnp.asarray(gold.known)
    fixed = 0.0 if gold is None else jnp.where(known, (gold.label - centre) / unit, 0)

    def over_items(x: Array) -> Array:
        return ratio(jnp.where(ratings > 0, x, 0).sum(), (ratings > 0).sum())

    def workers(mean: Array, variance: Array) -> tuple[Array, Array, Array]:
        """A ridge regression of each worker's ratings on the truth."""
        t, v = mean[a.item], variance[a.item]
        s_1, s_t, s_tt = n + _UNBIASED, by_worker(t), by_worker(t**2 + v) + _TYPICAL
        s_y, s_ty = by_worker(y), by_worker(t * y) + _TYPICAL
        scale = (s_1 * s_ty - s_t * s_y) / (s_1 * s_tt - s_t**2)
        bias = (s_y - scale * s_t) / s_1
        scale = ratio(scale, ratio((n * scale).sum(), n.sum()), empty=1)
        bias -= scale * ratio((n * bias).sum(), n.sum())
        errors = by_worker(
            (y - bias[a.worker] - scale[a.worker] * t) ** 2 + scale[a.worker] ** 2 * v
        )
        noise = (errors + _TYPICAL * ratio(errors.sum(), n.sum())) / (n + _TYPICAL)
        return bias, scale, noise + _LEAST_VARIANCE

    def step(state: tuple[Array, Array]) -> tuple[tuple[Array, Array], Array]:
        bias, scale, noise = (x[a.worker] for x in workers(*state))
        middle = over_items(state[0])
        width = over_items((state[0] - middle) ** 2 + state[1]) + _LEAST_VARIANCE
        variance = 1 / (by_item(scale**2 / noise) + 1 / width)
        mean = variance * (by_item(scale * (y - bias) / noise) + middle / width)
        mean, variance = jnp.where(known, fixed, mean), jnp.where(known, 0, variance)
        return (mean, variance), jnp.abs(mean - state[0]).max()

    plain = jnp.where(known, fixed, ratio(by_item(y), ratings))
    within = ratio(by_item((y - plain[a.item]) ** 2).sum(), jnp.maximum(ratings - 1, 0).sum())
    start = plain, jnp.where(known, 0, within / jnp.maximum(ratings, 1))
    (mean, variance), *record = settle(step, start, max_iter, tol)
    bias, scale, noise = workers(mean, variance)
    # The interval is wider where the workers disagree more than their noise explains.
    misfit = by_item((y - bias[a.worker] - scale[a.worker] * mean[a.item]) ** 2 / noise[a.worker])
    variance *= (_USUAL + misfit) / (_USUAL + jnp.maximum(ratings - 1, 0))
    # These workers are a sample, so their mean bias and scale are only near 0 and 1.
    share = ratio(n, n.sum())
    shared = (share * bias**2).sum() + (share * (scale - 1) ** 2).sum() * mean**2
    whole = variance + jnp.where(known, 0, shared * (share**2).sum())
    item = mean * unit + centre, whole**0.5 * unit, variance**0.5 * unit
    return RatingsFit(*item, bias * unit, scale, noise**0.5 * unit, centre, *record)


def _total(index: Array, weight: Array, size: int, values: ArrayLike) -> Array:
    return jax.ops.segment_sum(weight * values, index, size)
