"""The intervals must hold for somebody who stops the moment that one excludes the truth."""

import numpy as np
import pytest
from scipy import stats

from lfc_jax.analysis.sequential import mean_bounds, share_bounds

STEPS = 150


def ever_missed(bounds, hits, share):
    """``bounds(n)`` has the interval for each number of hits in n draws."""
    missed = np.zeros(len(hits), bool)
    for n in range(1, STEPS + 1):
        lower, upper = bounds(n)
        missed |= (share < lower[hits[:, n - 1]]) | (share > upper[hits[:, n - 1]])
    return missed.mean()


def draws(share, population, runs):
    items = np.tile(np.arange(population) < round(share * population), (runs, 1))
    return np.random.default_rng(0).permuted(items, axis=1)[:, :STEPS].cumsum(1)


@pytest.mark.parametrize(("share", "population"), [(0.5, 2000), (0.9, 200), (0.02, 2000)])
def test_a_share_holds_under_optional_stopping(share, population):
    hits = draws(share, population, 2000)
    missed = ever_missed(lambda n: share_bounds(np.arange(n + 1), n, population), hits, share)
    assert 0.02 < missed <= 0.1


def test_an_ordinary_interval_does_not():
    def exact(n):
        hits = np.arange(n + 1)
        lower = np.nan_to_num(stats.beta.ppf(0.05, hits, n - hits + 1))
        return lower, 1 - lower[::-1]

    assert ever_missed(exact, draws(0.5, 2000, 500), 0.5) > 0.3


@pytest.mark.parametrize(("hits", "n"), [(0, 1), (0, 30), (7, 30), (30, 30), (50, 79)])
def test_the_bounds_are_those_of_the_likelihood_ratio(hits, n):
    total = np.arange(81)
    kept = total[
        stats.hypergeom.pmf(hits, 80, total, n) > 0.1 * stats.betabinom.pmf(hits, n, 0.5, 0.5)
    ]
    assert share_bounds(hits, n, 80) == (kept.min() / 80, kept.max() / 80)


def test_skips_allow_for_any_answers():
    for hits in range(31):
        lower, upper = share_bounds(np.arange(hits, hits + 7), 36, 500)
        assert share_bounds(hits, 30, 500, skipped=6) == (lower.min(), upper.max())
    rng = np.random.default_rng(0)
    values = rng.random(40)
    lower, upper = mean_bounds(np.where(np.arange(40) % 8, values, np.nan), 500)
    for fill in 0, 1, rng.random(5):
        values[::8] = fill
        least, most = mean_bounds(values, 500)
        assert lower <= least < most <= upper < lower + 0.45


def test_the_bounds_close_once_every_item_is_checked():
    assert share_bounds(30, 40, 40) == (0.75, 0.75)
    assert mean_bounds(np.linspace(0.2, 0.6, 40), 40) == pytest.approx((0.4, 0.4))


@pytest.mark.parametrize("shape", [(0.2, 0.2), (0.1, 2)])
def test_a_mean_holds_under_optional_stopping(shape):
    rng = np.random.default_rng(0)
    ratings, missed, widths = rng.beta(*shape, 300), 0, []
    for _ in range(100):
        drawn = rng.permutation(ratings)
        lower, upper = np.array([mean_bounds(drawn[:n], 300) for n in (3, 6, 12, 25, 50, 100)]).T
        missed += (ratings.mean() < lower).any() or (ratings.mean() > upper).any()
        widths.append(upper[-1] - lower[-1])
    assert missed <= 10
    assert np.mean(widths) < 2.5 * 2 * 1.645 * ratings.std() / 10
