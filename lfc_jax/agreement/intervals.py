"""90% intervals from the jackknife, for a coefficient or for one of each class."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

_UPPER_TAIL = 0.95
_Z = 1.6448536
_ROUNDING = 1e-9


class Interval(NamedTuple):
    """Scalars, or one value for each class. What is undefined is NaN."""

    value: np.ndarray
    lower: np.ndarray
    upper: np.ndarray


def ratio(above: np.ndarray, below: np.ndarray, whole: np.ndarray | float = 0.0) -> np.ndarray:
    """NaN where ``below`` is 0, or is only what rounding has left of ``whole``."""
    return above / np.where(below > _ROUNDING * whole, below, np.nan)


def jackknife_variance(
    left_out: np.ndarray, group: np.ndarray | None = None, times: np.ndarray | None = None
) -> np.ndarray:
    """From a figure's values with each cluster left out, of which the undefined are skipped.

    With ``group`` there are several figures, and a value stands for ``times`` clusters.
    """
    if group is None or times is None:
        return jackknife_variance(left_out, np.zeros(len(left_out), int), np.ones(len(left_out)))[0]
    times, left_out = times * np.isfinite(left_out), np.nan_to_num(left_out)
    n = np.bincount(group, times)
    mean = ratio(np.bincount(group, times * left_out), n)
    return ratio(n - 1, n) * np.bincount(group, times * (left_out - mean[group]) ** 2)


def share_interval(share: np.ndarray, variance: np.ndarray, clusters: np.ndarray) -> Interval:
    """Wilson's interval, at the sample size at which a proportion has this variance.

    Where the clusters do not differ, as when everyone agrees, that size is their number.
    """
    share = np.clip(share, 0, 1)
    size = ratio(share * (1 - share), variance, _ROUNDING)
    size = np.where(size > 0, size * (_Z / _student(clusters)) ** 2, clusters)
    return Interval(share, *_wilson(share, size))


def coefficient_interval(
    value: np.ndarray, variance: np.ndarray, clusters: np.ndarray, trials: np.ndarray | None
) -> Interval:
    """Student's interval on Fisher's z scale, which keeps it within −1 and 1.

    The jackknife sees no doubt where no pair disagrees, or where a rare class is never confirmed.
    So the interval is at least as wide as Wilson's for ``trials``, the disagreements that chance
    would bring. Numbers have no such count, and then no interval.
    """
    inside = np.where(np.abs(value) < 1 - _ROUNDING, value, np.nan)
    reach = _student(clusters) * np.sqrt(variance) / (1 - inside**2)
    reach = np.where(reach > _ROUNDING, reach, np.nan)
    lower, upper = np.tanh(np.arctanh(inside) - reach), np.tanh(np.arctanh(inside) + reach)
    if trials is not None:
        share = np.clip(value, 0, 1)
        least, most = _wilson(share, trials)
        lower, upper = np.fmin(lower, least + value - share), np.fmax(upper, most + value - share)
    return Interval(value, *(np.where(clusters > 1, end, np.nan) for end in (lower, upper)))


def _student(clusters: np.ndarray) -> np.ndarray:
    return stdtrit(np.maximum(clusters - 1, 1), _UPPER_TAIL)


def _wilson(share: np.ndarray, size: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    size = np.maximum(size, 0)
    centre = (size * share + _Z**2 / 2) / (size + _Z**2)
    reach = _Z * np.sqrt(size * share * (1 - share) + _Z**2 / 4) / (size + _Z**2)
    return np.clip(centre - reach, 0, share), np.clip(centre + reach, share, 1)
