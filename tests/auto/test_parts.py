"""The default's pieces, against plain float64 NumPy and SciPy."""

from itertools import product

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import log_softmax

from experiments.designs import crowds
from lfc_jax import Annotations, auto
from lfc_jax._numerics import on_host, xp
from lfc_jax.answers import Answers
from lfc_jax.auto.check import Pairs, check, pair_rows
from lfc_jax.auto.classes import towards
from lfc_jax.auto.drift import Rows, changed
from lfc_jax.auto.gold import chance_of_no_small_error, recalibration
from lfc_jax.auto.hard_items import States
from lfc_jax.auto.scale import find_scale
from lfc_jax.auto.settings import DEFAULTS


def test_the_model_is_bayes_rule_over_easy_and_hard_items():
    frame = crowds.hard_items(np.random.default_rng(0)).frame
    a = jax.device_get(Annotations.create(frame["item"], frame["worker"], frame["label"]))
    fit = on_host(lambda: auto.fit(xp.key(0), a, auto.plan(a))).fits["shrunk"]
    easy = np.asarray(fit.params, float)
    hard = (1 - DEFAULTS.hard_noise) * easy + DEFAULTS.hard_noise / 4
    each = [x[a.worker, :, a.label].reshape(-1, 5, 4).prod(1) * fit.prior for x in (easy, hard)]

    def joint(share):
        return (1 - share) * each[0] + share * each[1]

    shares = np.linspace(0.1, 0.4, 601)
    share = max(shares, key=lambda x: np.log(joint(x).sum(1)).sum())
    assert share == pytest.approx(0.2, abs=0.06)
    assert_allclose(fit.posterior, joint(share) / joint(share).sum(1, keepdims=True), atol=5e-3)


def test_the_check_measures_workers_and_items_by_their_variances():
    rng = np.random.default_rng(0)
    truth, skill = rng.integers(2, size=40_000), np.array([0.7, 0.8])
    ease = rng.choice([-0.15, 0.15], len(truth))
    given = np.where(rng.random((2, len(truth))) < skill[:, None] + ease, truth, 1 - truth)
    worker, flip = np.indices(given.shape)[0], rng.random(len(truth)) < 0.5
    worker, given = (np.where(flip, x[::-1], x) for x in (worker, given))
    pairs = Pairs(np.arange(len(truth)), worker, given, np.ones(len(truth)))
    found = on_host(check, pairs, States(np.eye(2)[truth][:, None], skill), DEFAULTS)
    assert found.worker_variance == pytest.approx(0.05**2, rel=0.01)
    assert found.item_variance == pytest.approx(0.15**2, abs=0.003)
    assert found.trust == pytest.approx(0.0045 / (0.0045 + 3 * 0.0225), abs=0.01)


def test_pairs_join_two_workers_on_one_item():
    item, worker = np.array([0, 0, 0, 1, 2, 2]), np.array([0, 1, 2, 0, 1, 1])
    found = set(map(tuple, pair_rows(item, worker, 100).T.tolist()))
    assert found == {pair for pair in product(range(3), repeat=2) if pair[0] != pair[1]}


def test_the_recalibration_is_the_most_probable_one():
    rng = np.random.default_rng(0)
    p, shares = rng.dirichlet(np.ones(3), (2, 80))
    truth, known = np.where(rng.random(80) < 0.5, p.argmax(1), 0), np.arange(80) % 4 > 0
    deviations = np.repeat(DEFAULTS.gold_deviations, [1, 1, 3])

    def loss(w):
        logs = log_softmax(w[0] * np.log(p + 0.01 / 3) + w[1] * shares + w[2:], 1)
        return (((w - np.eye(5)[0]) / deviations) ** 2).sum() / 2 - logs[range(80), truth] @ known

    found = on_host(recalibration, p, shares, truth, known, DEFAULTS)
    assert_allclose(np.hstack(found), minimize(loss, np.zeros(5)).x, atol=1e-3)


def test_moving_towards_the_vote_keeps_the_label():
    p, votes = np.array([[0.9, 0.1], [0.9, 0.1]]), np.array([[0.6, 0.4], [0.2, 0.8]])
    assert_allclose(on_host(towards, p, votes, 0.7), [[0.69, 0.31], [0.54, 0.46]], atol=1e-6)


def test_random_errors_are_seldom_taken_for_chosen_ones():
    errors = np.random.default_rng(0).normal(0.5, 1, (1000, 30))
    assert np.mean([chance_of_no_small_error(x, 1) < 0.005 for x in errors]) < 0.01
    assert chance_of_no_small_error(errors[np.abs(errors) > 2][:15], 1) < 0.005


def test_offsets_are_the_ridge_solution_at_hendersons_variances():
    rng = np.random.default_rng(0)
    item, worker = np.repeat(np.arange(12), 2), np.sort(crowds.drawn(rng, 4, 2, 12)).ravel()
    y = rng.normal(size=12)[item] + np.array([-2, 0, 1, 1])[worker] + rng.normal(0, 0.3, 24)
    design = np.hstack([np.eye(12)[item], np.eye(4)[worker]])
    left = ((y - design @ np.linalg.lstsq(design, y, rcond=None)[0]) ** 2).sum()
    within = y.reshape(12, 2).var(1, ddof=1).mean()
    noise = (left + 0.5 * within) / (24 - 15 + 0.5)
    ridge = np.diag([0] * 12 + [noise / (within - noise)] * 4)
    offset = np.linalg.solve(design.T @ design + ridge, design.T @ y)[12:]
    found = find_scale(Answers(item, worker, y, 12, 4, 0), np.ones(24), DEFAULTS, units=False)
    assert_allclose(found.offset, offset - 0.5 * offset[worker].mean(), atol=2e-3)


@pytest.mark.parametrize("power", [0, 0.5, 1])
def test_the_power_of_the_noise_is_found(power):
    rng = np.random.default_rng(0)
    truth, item = rng.lognormal(4, 1.2, 1000), np.repeat(np.arange(1000), 3)
    y = truth[item] + rng.normal(0, 0.15 * truth[item] ** power)
    crowd = Answers(item, np.arange(3000) % 3, y, 1000, 3, 0)
    assert find_scale(crowd, np.ones(3000), DEFAULTS, True).power == pytest.approx(power, abs=0.11)


def test_another_mix_of_classes_is_no_change_but_another_bias_is():
    def rows(*counts):
        """For each worker: true 0 said 0, true 0 said 1, true 1 said 0 and true 1 said 1."""
        worker, true, label = np.array(list(product(range(len(counts)), [0, 1], [0, 1]))).T
        return Rows(worker, true, label, np.ravel(counts).astype(float))

    before = rows(*[[950, 50, 300, 700]] * 3)
    now = rows([19, 1, 150, 350], [175, 75, 12, 238], [3, 1, 1, 2])
    assert changed(before, now, 3, DEFAULTS).tolist() == [0, 1, 0]
