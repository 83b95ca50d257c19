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


def weighted_proportion(
    hits: np.ndarray, misses: np.ndarray, next_hit: float = 1, next_miss: float = 1
) -> tuple[float, float, float]:
    """The hits' share of hits and misses, and its interval, from weighted or clustered draws.

    Each draw gives the weight that it adds to either total. A total is taken for a gamma variable
    with its mean and variance. The lower bound allows for one more miss of weight ``next_miss``,
    and the upper bound for one more hit. Weights of 1 give Clopper and Pearson's exact interval.

    References:
        Fay and Feuer 1997, "Confidence intervals for directly standardized rates".

    >>> np.round(weighted_proportion(np.ones(180), np.ones(20)), 3)
    array([0.9  , 0.858, 0.933])
    """
    if not (total := hits.sum() + misses.sum()):
        return math.nan, math.nan, math.nan
    lower = _quantile(hits, np.append(misses, next_miss), RISK / 2)
    upper = _quantile(np.append(hits, next_hit), misses, 1 - RISK / 2)
    return float(hits.sum() / total), lower, upper


def _quantile(hits: np.ndarray, misses: np.ndarray, level: float) -> float:
    if not hits.any() or not misses.any():
        return float(hits.any())
    (a, hit_scale), (b, miss_scale) = (
        (x.sum() ** 2 / (x @ x), (x @ x) / x.sum()) for x in (hits, misses)
    )
    part = special.betaincinv(a, b, level)
    return float(hit_scale * part / (hit_scale * part + miss_scale * (1 - part)))


def precision_and_recall(
    given: np.ndarray, true: np.ndarray, draw: np.ndarray, weight: np.ndarray
) -> tuple[list[float], bool]:
    """One class's precision and recall, each followed by its interval; and if it is mostly missed.

    ``given`` and ``true`` say which checked labels have the class, and which should. Label i was
    drawn with ``draw[i]``, such as its sentence, and stands for ``weight[i]`` labels.
    """
    found, false, missed = (
        np.bincount(draw, weight * x) for x in (given & true, given & ~true, ~given & true)
    )
    labelled, other = (float(weight[x].max() if x.any() else weight.max()) for x in (given, ~given))
    figures = [
        *weighted_proportion(found, false, labelled, labelled),
        *weighted_proportion(found, missed, labelled, other),
    ]
    return figures, shown_to_win(missed, found, labelled)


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


def shown_to_win(wins: np.ndarray, losses: np.ndarray, next_loss: float = 1) -> bool:
    """Whether weighted wins outweigh losses, by a one-sided sign test at the level `RISK`.

    >>> shown_to_win(np.ones(4), np.ones(0)), shown_to_win(np.ones(3), np.ones(0))
    (True, False)
    """
    return _quantile(wins, np.append(losses, next_loss), RISK) > 0.5


def favouring(
    chance: np.ndarray, size: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Draw from the likeliest items and from the rest, by turns. The items are in a random order.

    The first stratum has twice as many items as should have the class, so that it holds most of
    those that the labels miss. Returns each draw's item, its stratum and the size of that.
    """
    n = len(chance)
    likely = int(min(max(2 * chance.sum(), 2 * (chance > 0.5).sum(), size), n / 2))
    stratum = np.full(n, 2)
    stratum[np.argsort(-chance, kind="stable")[:likely]] = 1
    turn = np.empty(n)
    # Ties were broken by the items' order, so that cannot also be the order within a stratum.
    for own in stratum == 1, stratum == 2:
        turn[own] = rng.permutation(own.sum())
    drawn = np.argsort(turn + rng.random(n))[:size]
    return drawn, stratum[drawn], np.bincount(stratum)[stratum[drawn]]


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
