"""Confidence sequences: 90% intervals that hold at every step of an audit at once.

Somebody who watches an ordinary interval, and stops when it looks good, is misled far more often
than one time in ten. These intervals allow any rule for stopping. The items are drawn at random
without replacement from a ``population`` of known size, so an interval closes on the truth as the
last items are checked.
"""

from collections.abc import Callable

import numpy as np
from scipy import special

from lfc_jax.analysis.audit import RISK

# The shares of its wealth that each of the mixed strategies stakes: quantiles of the arcsine law.
_STAKES = np.sin(np.pi * (np.arange(16)[:, None] + 0.5) / 32) ** 2
_HALVINGS = 24


def share_bounds(
    hits: np.ndarray | int, checked: int, population: int, skipped: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Bounds on the share of the population that are hits, for each count in ``hits``.

    A share is ruled out if the draws are ten times likelier under Jeffreys' mixture of all shares
    than under that one. That ratio is a supermartingale at the true share, so by Ville's inequality
    it ever reaches ten with a chance of at most `RISK`.

    ``skipped`` more items were drawn and not checked. They count against each bound, so the bounds
    hold whatever the reason for skipping was.

    >>> [round(float(x), 3) for x in share_bounds(180, 200, 100_000)]
    [0.818, 0.955]

    References:
        Robbins 1970, "Statistical methods related to the law of the iterated logarithm";
        Waudby-Smith and Ramdas 2020, "Confidence sequences for sampling without replacement".
    """
    hits, drawn = np.asarray(hits, np.int64), checked + skipped
    fewest = _fewest_hits(hits, drawn, population)
    most = population - _fewest_hits(checked - hits, drawn, population)
    return fewest / population, most / population


def _fewest_hits(hits: np.ndarray, drawn: int, population: int) -> np.ndarray:
    misses = drawn - hits
    mixture = special.betaln(hits + 0.5, misses + 0.5) - special.betaln(0.5, 0.5)
    least = np.log(RISK) + mixture + _log_falling(np.asarray(population), drawn)
    # The likelihood rises up to its peak, which is never ruled out.
    low = hits
    high = np.minimum((population + 1) * hits // max(drawn, 1), population - misses)
    while (low < high).any():
        middle = (low + high) // 2
        fits = _log_falling(middle, hits) + _log_falling(population - middle, misses) > least
        low, high = np.where(fits, low, middle + 1), np.where(fits, middle, high)
    return high


def _log_falling(n: np.ndarray, k: np.ndarray | int) -> np.ndarray:
    """The logarithm of ``n (n - 1) ... (n - k + 1)``."""
    return special.gammaln(n + 1) - special.gammaln(n - k + 1)


def mean_bounds(values: np.ndarray, population: int) -> tuple[float, float]:
    """Bounds on the mean of a population of numbers between 0 and 1.

    ``values`` are in the order in which they were drawn. NaN is a skipped item, which counts
    against each bound. A mean is ruled out once a gambler who bets that the next value lies above
    it, or one who bets on below, has multiplied their wealth by ``2 / RISK``.

    >>> [round(x, 2) for x in mean_bounds(np.tile([0.5, 0.75], 100), 100_000)]
    [0.6, 0.65]

    References:
        Waudby-Smith and Ramdas 2024, "Estimating means of bounded random variables by betting".
    """
    lower = _least_mean(np.nan_to_num(values), population)
    return lower, 1 - _least_mean(np.nan_to_num(1 - values), population)


def _least_mean(values: np.ndarray, population: int) -> float:
    before, left = np.cumsum(values) - values, population - np.arange(len(values))

    def is_too_low(mean: float) -> bool:
        expected = np.maximum((population * mean - before) / left, 1e-12)
        log_wealth = np.log1p(_STAKES * (values / expected - 1)).sum(1)
        return bool(np.logaddexp.reduce(log_wealth) >= np.log(2 / RISK * len(_STAKES)))

    seen = float(values.sum())
    return _last(is_too_low, seen / population, (seen + population - len(values)) / population)


def _last(holds: Callable[[float], bool], low: float, high: float) -> float:
    """Where a condition stops holding between two numbers, rounded down."""
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        low, high = (middle, high) if holds(middle) else (low, middle)
    return low
