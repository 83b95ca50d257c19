"""What a random sample of checked items shows about all the items, with 90% confidence."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

RISK = 0.1
"""The chance that an interval misses, or that accepted items have more errors than was allowed."""

_SHARE_STEP = 0.05


class Acceptance(NamedTuple):
    """The lowest confidence that passed, or None; and the last set that was tested."""

    threshold: float | None
    share: float
    checked: int
    errors: int


def proportion_interval(hits: int, n: int) -> tuple[float, float]:
    """Clopper and Pearson's exact interval.

    >>> [round(x, 3) for x in proportion_interval(180, 200)]
    [0.858, 0.933]
    """
    lower = special.betaincinv(hits, n - hits + 1, RISK / 2) if hits else 0
    upper = special.betaincinv(hits + 1, n - hits, 1 - RISK / 2) if hits < n else 1
    return float(lower), float(upper)


def mean_loss_interval(loss: np.ndarray, size: np.ndarray) -> tuple[float, float, float]:
    """``Σ loss / Σ size`` over independent clusters, and an approximate interval.

    Losses are skewed, so the interval is Student's for the ratio's logarithm, by the delta method.
    """
    n, total = len(loss), loss.sum()
    mean = float(total / size.sum())
    if n < 2 or not total:
        return mean, 0.0, math.inf if n < 2 else 0.0
    error = np.sqrt((((loss - mean * size) / total) ** 2).sum() * n / (n - 1))
    reach = math.exp(special.stdtrit(n - 1, 1 - RISK / 2) * error)
    return mean, mean / reach, mean * reach


def least_checked(max_error: float) -> int:
    """The fewest checked items that can show an error of at most ``max_error``, if all are right.

    >>> least_checked(0.1), least_checked(0.01)
    (22, 230)
    """
    return math.ceil(math.log(RISK) / math.log1p(-max_error) - 1e-9)


def accept(
    confidence: np.ndarray, checked: np.ndarray, wrong: np.ndarray, max_error: float
) -> Acceptance:
    """The lowest threshold above which at most ``max_error`` of all the items are wrong.

    ``checked`` indexes a random sample of the items, and ``wrong`` says which of those are errors.
    Ever larger sets of the most confident items are tested in turn, each by an exact binomial test,
    up to the first that fails. A set with too many errors is thus accepted only if the first such
    set passes, whose chance is at most `RISK` whatever the confidences are worth.

    The sets depend on the confidences and on the sample's size alone. The first is expected to hold
    the geometric mean of that size and `least_checked`: a smaller one would fail by bad luck, and a
    larger one by reaching down to the doubtful items. Tied items are never parted.

    References:
        Geifman and El-Yaniv 2017, "Selective classification for deep neural networks"; Angelopoulos
        et al. 2021, "Learn then test", for fixed-sequence testing.
    """
    ranked = np.sort(confidence)
    first = min(math.sqrt(least_checked(max_error) / len(checked)), 1)
    passed = None
    for share in (*np.arange(first, 1, _SHARE_STEP), 1):
        threshold = float(ranked[-min(math.ceil(share * len(ranked)), len(ranked))])
        inside = confidence[checked] >= threshold
        n, errors = int(inside.sum()), int(wrong[inside].sum())
        if special.bdtr(errors, n, max_error) > RISK:
            break
        passed = threshold
    return Acceptance(passed, 1 - np.searchsorted(ranked, threshold) / len(ranked), n, errors)
