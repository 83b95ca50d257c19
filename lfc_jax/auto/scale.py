"""Put ratings on one scale before a model reads them. It is found on the host.

Counts and prices are noisier the larger they are, and one rater may always say two points more than
another. Here each item has its own unit, and each rater an offset in those units.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from jaxtyping import Array, ArrayLike, Float
from scipy import sparse

from lfc_jax._numerics import xp
from lfc_jax.aggregation.ratings import Normal
from lfc_jax.annotations import Annotations, Gold
from lfc_jax.answers import Answers
from lfc_jax.auto.settings import Settings, ramp

_POWERS = np.linspace(0, 1, 21)
_MOST_STEPS = 100


class Scale(NamedTuple):
    """On the common scale, ``x`` is ``(x - origin[item]) / unit[item] - offset[worker]``."""

    low: float
    high: float
    """The ends of the scale that was used."""
    power: float
    """The noise grows as an item's size to this power."""
    origin: Float[np.ndarray, " items"]
    unit: Float[np.ndarray, " items"]
    offset: Float[np.ndarray, " workers"]

    def ratings(self, a: Annotations, levelled: bool = True) -> Annotations:
        """The annotations on the common scale. Unless ``levelled``, they keep the offsets."""
        origin, unit, offset = map(xp.asarray, (self.origin, self.unit, self.offset))
        label = (a.label - origin[a.item]) / unit[a.item] - levelled * offset[a.worker]
        return replace(a, label=label)

    def gold(self, gold: Gold) -> Gold:
        return Gold(self.common(gold.label), gold.known)

    def common(self, x: ArrayLike) -> Array:
        """A number for each item, on the common scale."""
        return (xp.asarray(x) - self.origin) / self.unit

    def restored(self, belief: Normal) -> Normal:
        """A belief on the common scale, in the ratings' own units."""
        mean, own_mean = (self.origin + self.unit * x for x in (belief.mean, belief.own_mean))
        return Normal(
            mean, self.unit * belief.deviation, own_mean, self.unit * belief.own_deviation
        )


def find_scale(crowd: Answers, weight: np.ndarray, settings: Settings, units: bool) -> Scale:
    """``weight`` is each rating's. Without ``units``, all items keep the ratings' own unit."""
    n = np.bincount(crowd.item, weight, crowd.n_items)
    mean = np.bincount(crowd.item, weight * crowd.label, len(n)) / np.maximum(n, 1e-9)
    miss = crowd.label - mean[crowd.item]
    power, origin, unit = 0.0, np.zeros(len(n)), np.ones(len(n))
    if units and mean.any():
        size = np.abs(mean) + (floor := _floor(mean[n > 0], settings))
        power = _power(size, np.bincount(crowd.item, weight * miss**2, len(n)), n - 1, settings)
    if power:
        unit = size**power / (size[n > 0] ** power).mean()
        # An item's level is the integral of 1 / unit from 0 to its mean, as in a Box-Cox transform.
        rise = np.log(size / floor)
        level = rise if power == 1 else np.expm1((1 - power) * rise) / (1 - power)
        origin = mean - np.sign(mean) * level * floor * (size / floor) ** power
    offset = _offsets(crowd, weight, miss / unit[crowd.item], settings)
    return Scale(float(crowd.label.min()), float(crowd.label.max()), power, origin, unit, offset)


def _floor(mean: np.ndarray, settings: Settings) -> float:
    """Added to each item's size, so that an item that is rated 0 still has some noise."""
    return float(np.quantile(np.abs(mean[mean != 0]), settings.smallest_sizes))


def _power(size: np.ndarray, squares: np.ndarray, freedom: np.ndarray, settings: Settings) -> float:
    """The likeliest, if each item's deviation is exponential, which a few wild items move little.

    It fades out where it explains little, where the sizes are alike, as on a scale of stars, and
    where the ratings are too noisy to show an item's size.
    """
    size, squares, freedom = (x[freedom > 0.5] for x in (size, squares, freedom))
    if not squares.any():
        return 0.0
    deviation, log_size = np.sqrt(squares / freedom), np.log(size)
    log_size -= np.average(log_size, weights=freedom)
    loss = np.array([np.log(freedom * deviation @ np.exp(-p * log_size)) for p in _POWERS])
    z = float(np.sqrt(2 * freedom.sum() * (loss[0] - loss.min())))
    width = float(np.exp(np.ptp(np.quantile(log_size, [0.02, 0.98]))))
    clear = 1 - ramp(float(np.median(deviation / size)), *settings.relative_noise)
    shown = ramp(z, *settings.power_z) * ramp(width, *settings.widths) * clear
    return float(_POWERS[loss.argmin()]) * shown


def _offsets(
    crowd: Answers, weight: np.ndarray, miss: np.ndarray, settings: Settings
) -> np.ndarray:
    """The best linear predictor of each rater's offset, from the items that raters share.

    ``miss`` is a rating less its item's mean. The offsets' variance is what a fit with free offsets
    takes out of the noise (Henderson's third method), so raters who do not differ get none.
    """
    # These load scipy.linalg, which would add a tenth to every small job of classes.
    from scipy.sparse.csgraph import connected_components
    from scipy.sparse.linalg import LinearOperator, cg

    rated = sparse.csr_array((weight, (crowd.item, crowd.worker)), (crowd.n_items, crowd.n_workers))
    n, given = rated.sum(1), rated.sum(0)
    total, squares = np.bincount(crowd.worker, weight * miss, len(given)), weight @ miss**2
    within, share = n.sum() - np.count_nonzero(n), 1 / np.maximum(n, 1e-9)
    if crowd.anonymous or within < 1 or not squares:
        return np.zeros(len(given))

    def solve(ridge: float) -> np.ndarray:
        def product(x: np.ndarray) -> np.ndarray:
            return (given + ridge) * x - (share * (rated @ x)) @ rated

        system, scaling = (
            LinearOperator((len(given),) * 2, product),
            sparse.diags(1 / (given + ridge)),
        )
        return cg(system, total, rtol=1e-4, maxiter=_MOST_STEPS, M=scaling)[0]

    # Each rater is linked to the one before on the same item. A team has one offset fewer to fit.
    same = crowd.item[1:] == crowd.item[:-1]
    links = np.ones(same.sum(), bool), (crowd.worker[1:][same], crowd.worker[:-1][same])
    teams = connected_components(sparse.coo_array(links, (len(given),) * 2), directed=False)[0]
    freedom, variance = max(within - (len(given) - teams), 0), squares / within
    left = max(squares - solve(1e-6) @ total, 0)
    noise = (left + settings.offset_doubt * variance) / (freedom + settings.offset_doubt)
    if noise > 0.999 * variance:
        return np.zeros(len(given))
    offset = solve(noise / (variance - noise))
    # The scale is that of the mean rating, unless so few items leave it to chance who rated most.
    return offset - ramp(float(len(n)), *settings.model_items) * (given @ offset) / given.sum()
