from itertools import combinations
from math import comb

import numpy as np
import pytest
from scipy import stats

from lfc_jax.analysis.audit import (
    accept,
    least_checked,
    mean_loss_interval,
    weighted_proportion,
)
from lfc_jax.analysis.subsamples import random_turns, sample_items
from lfc_jax.metrics import chance_if_random


def binomial(k, n, p):
    return comb(n, k) * p**k * (1 - p) ** (n - k)


def proportion_interval(hits, n):
    return weighted_proportion(np.ones(hits), np.ones(n - hits))[1:]


def test_each_end_of_the_interval_leaves_five_per_cent():
    lower, upper = proportion_interval(17, 20)
    assert sum(binomial(k, 20, lower) for k in range(17, 21)) == pytest.approx(0.05)
    assert sum(binomial(k, 20, upper) for k in range(18)) == pytest.approx(0.05)
    assert proportion_interval(0, 20) == pytest.approx((0, 1 - 0.05 ** (1 / 20)))
    assert proportion_interval(20, 20) == pytest.approx((0.05 ** (1 / 20), 1))


@pytest.mark.parametrize("max_error", [0.01, 0.05, 0.1, 0.5, 0.95])
def test_the_least_audit_passes_if_all_right_and_a_smaller_one_cannot(max_error):
    n, confidence = least_checked(max_error), np.linspace(0, 1, 1000)
    assert (1 - max_error) ** n <= 0.1 < (1 - max_error) ** (n - 1)
    assert accept(confidence, np.arange(n), np.zeros(n, bool), max_error).threshold == 0
    if n > 1:
        assert accept(confidence, np.arange(n - 1), np.zeros(n - 1, bool), max_error)[0] is None


def test_a_hand_worked_sequence():
    # P(at most 2 of 60) = .053 passes, and P(at most 7 of 100) = .206 stops the sequence, though
    # the last set, with 7 of 200, would pass.
    confidence = np.repeat([0.9, 0.8, 0.7], [400, 200, 400])
    checked = np.r_[:60, 400:440, 600:700]
    wrong = np.isin(checked, [0, 1, 400, 401, 402, 403, 404])
    assert accept(confidence, checked, wrong, 0.1) == pytest.approx((0.9, 0.6, 100, 7))


@pytest.mark.parametrize(
    "errors", [[0, 1, 2, 3, 4, 5], [1, 3, 6, 8, 10, 13], [4, 5, 9, 11, 12, 13]]
)
def test_the_promise_over_every_possible_sample(errors):
    confidence, wrong = -np.arange(14.0), np.isin(np.arange(14), errors)
    thresholds = [
        accept(confidence, np.array(sample), wrong[list(sample)], 0.4).threshold
        for sample in combinations(range(14), 6)
    ]
    assert any(t is not None for t in thresholds)
    assert (
        np.mean([t is not None and wrong[confidence >= t].mean() > 0.4 for t in thresholds]) < 0.1
    )


@pytest.mark.parametrize("levels", [3, 10_000])
def test_the_promise_holds_where_every_set_is_just_too_wrong(levels):
    rng, wrong = np.random.default_rng(0), np.arange(10_000) * 0.102 % 1 < 0.102
    confidence = -(np.arange(10_000) * levels // 10_000)
    samples = (rng.choice(10_000, 200, replace=False) for _ in range(1500))
    passed = [accept(confidence, x, wrong[x], 0.1).threshold is not None for x in samples]
    assert 0.01 < np.mean(passed) < 0.1


def test_a_larger_audit_accepts_more_of_what_could_be_accepted():
    rng, confidence = np.random.default_rng(0), np.linspace(1, 0, 20_000)
    wrong = rng.random(20_000) < np.where(confidence > 0.3, 0.05, 0.6)

    def share(n):
        samples = (rng.choice(20_000, n, replace=False) for _ in range(100))
        return np.mean([1 - (accept(confidence, x, wrong[x], 0.1)[0] or 1) for x in samples])

    assert 0.15 < share(200) < share(600) < share(4000) < 0.77


def test_the_interval_of_a_mean_loss_covers_skewed_and_clustered_losses():
    rng, covered = np.random.default_rng(0), []
    for _ in range(1000):
        size = rng.integers(1, 30, 200)
        _, least, most = mean_loss_interval(rng.binomial(size, rng.beta(0.2, 3.8, 200)), size)
        _, low, high = mean_loss_interval(rng.normal(0, 2, 200) ** 2, np.ones(200))
        covered.append((least <= 0.05 <= most, low <= 4 <= high))
    assert np.mean(covered, 0) == pytest.approx([0.9, 0.9], abs=0.03)
    assert mean_loss_interval(np.array([2.0]), np.ones(1)) == (2, 0, np.inf)


def test_the_test_of_randomness():
    rng = np.random.default_rng(0)
    values, sample = rng.random(200_000), np.arange(100)
    expected = stats.kstest(values[sample], "uniform", method="asymp").pvalue
    assert chance_if_random(values, sample) == pytest.approx(expected, abs=0.03)
    for few in (values[:300], values[:300].round()):
        chances = [chance_if_random(few, rng.permutation(300)[:200]) for _ in range(500)]
        assert np.mean(np.array(chances) < 0.05) < 0.07
        assert chance_if_random(few, few.argsort()[:200]) < 1e-6


def test_turns_order_each_items_answers_evenly():
    rng, item = np.random.default_rng(0), np.array([0, 0, 0, 2, 3, 3])
    turns = np.array([random_turns(rng, item) for _ in range(900)])
    assert all([*sorted(t[:3]), t[3], *sorted(t[4:])] == [0, 1, 2, 0, 0, 1] for t in turns)
    assert (turns == 0).mean(0) == pytest.approx([1 / 3] * 3 + [1, 0.5, 0.5], abs=0.05)


def test_a_sample_of_items_stops_at_the_bound():
    rng = np.random.default_rng(0)
    assert len(sample_items(rng, np.full(100, 5), 50)) == 10
    assert sample_items(rng, np.full(4, 5), 50).tolist() == [0, 1, 2, 3]
