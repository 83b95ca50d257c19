"""What the methods for ratings share: the mean, the median, their units, and the use of gold."""

from collections.abc import Callable
from dataclasses import replace
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float

from lfc_jax._numerics import part_by_size, xp
from lfc_jax._numerics.probability import ratio
from lfc_jax.aggregation import work
from lfc_jax.aggregation.gaussian import RatingsFit, by_item
from lfc_jax.annotations import Annotations, Gold
from lfc_jax.answers import Answers

Vector = TypeVar("Vector", Array, np.ndarray)

# The prior that the crowd has no shift or stretch is worth this many gold items.
_CORRECTION_PRIOR_COUNT = 10


class Normal(NamedTuple, Generic[Vector]):
    """A normal belief about each item's true number."""

    mean: Vector
    deviation: Vector
    own_mean: Vector
    """The mean on the crowd's own scale, before any gold moved it. Workers are judged by it."""
    own_deviation: Vector

    @staticmethod
    def of(fit: RatingsFit) -> "Normal":
        return Normal(fit.mean, fit.deviation, fit.mean, fit.own_deviation)


class Correction(NamedTuple):
    """What gold labels showed about the whole crowd."""

    shift: Float[Array, ""]
    stretch: Float[Array, ""]
    shared_error: Float[Array, ""]


def means(annotations: Annotations) -> Normal:
    """Each item's mean rating, with the spread that one item's ratings have in the whole crowd."""
    a = annotations
    y, n = xp.where(a.weight > 0, a.label, 0), by_item(a, 1.0)
    centre = ratio((a.weight * y).sum(), n.sum())
    spread = xp.sqrt(ratio((a.weight * (y - centre) ** 2).sum(), n.sum()))
    mean = xp.where(n > 0, ratio(by_item(a, y), n), centre)
    squares, freedom = (a.weight * (y - mean[a.item]) ** 2).sum(), xp.maximum(n - 1, 0).sum()
    noise = xp.where(freedom > 0, xp.sqrt(ratio(squares, freedom)), spread)
    deviation = xp.where(n > 0, noise / xp.sqrt(xp.maximum(n, 1)), spread)
    return Normal(mean, deviation, mean, deviation)


def medians(crowd: Answers) -> np.ndarray:
    """Each item's median rating, or NaN without one. It runs on the host, in float64.

    References:
        Galton, "Vox populi", Nature 75, 1907.

    >>> item, ratings = np.array([0, 0, 0, 1, 1]), np.array([1, 9, 2.0, 4, 5])
    >>> medians(Answers(item, np.arange(5), ratings, 2, 5, 0))
    array([2. , 4.5])
    """
    lower, upper = middle_values(crowd, crowd.label)
    return lower + (upper - lower) / 2


def middle_values(crowd: Answers, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each item's two middle values, which are the same one if it has an odd number."""
    ordered = np.append(values[np.lexsort((values, crowd.item))], np.nan)
    n = np.bincount(crowd.item, minlength=crowd.n_items)
    start = np.cumsum(n) - n
    lower, upper = (ordered[np.where(n > 0, start + x // 2, -1)] for x in (n - 1, n))
    return lower, upper


def fit_in_own_units(
    model: Callable[..., RatingsFit],
    annotations: Annotations,
    gold: Gold | None,
    max_iter: ArrayLike,
    tol: ArrayLike,
) -> RatingsFit:
    """Centre the ratings for a model, so that years or timestamps keep their digits in float32."""
    a, counted = annotations, annotations.weight > 0
    centre = ratio(xp.where(counted, a.label, 0).sum(), counted.sum())
    centred = xp.where(counted, a.label - centre, 0)
    unit = xp.where(xp.any(centred != 0), xp.abs(centred).max(), 1)
    if gold is not None:
        gold = Gold(xp.where(gold.known, (gold.label - centre) / unit, 0), gold.known)
    # NumPy would widen its indices again at every use.
    a = replace(a, item=a.item.astype(int), worker=a.worker.astype(int), label=centred / unit)
    fit = part_by_size(work.of_ratings(a), model, a, gold=gold, max_iter=max_iter, tol=tol)
    return fit._replace(
        mean=centre + unit * fit.mean,
        deviation=unit * fit.deviation,
        own_deviation=unit * fit.own_deviation,
        bias=unit * fit.bias,
        noise=unit * fit.noise,
        centre=centre + unit * fit.centre,
    )


def correct(belief: Normal, gold: Gold, items: Bool[Array, " items"]) -> tuple[Normal, Correction]:
    """Shift and stretch the numbers to suit the gold, and widen the intervals by what is left.

    ``items`` marks those that are no padding.
    """
    known, mean = xp.asarray(gold.known), belief.mean
    n = known.sum()

    def total(x: Array, over: Array = known) -> Array:
        return xp.where(over, x, 0).sum()

    x, miss = mean - total(mean) / n, gold.label - mean
    variance = total((mean - total(mean, items) / items.sum()) ** 2, items) / items.sum()
    room = total(x * x) + _CORRECTION_PRIOR_COUNT * variance
    shift = total(miss) / (n + _CORRECTION_PRIOR_COUNT)
    stretch = total(x * miss) / xp.where(room > 0, room, 1)
    mean = mean + shift + stretch * x
    shared = total((gold.label - mean) ** 2) / (n - 2) - total(belief.deviation**2) / n
    shared = xp.maximum(shared, 0)
    corrected = belief._replace(mean=mean, deviation=xp.sqrt(belief.deviation**2 + shared))
    return corrected, Correction(shift, stretch, xp.sqrt(shared))


def fixed_at(belief: Normal, gold: Gold) -> Normal:
    """Give the known items their true numbers, with no doubt."""
    mean = xp.where(gold.known, gold.label, belief.mean)
    return belief._replace(mean=mean, deviation=xp.where(gold.known, 0, belief.deviation))
