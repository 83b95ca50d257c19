import numpy as np
import pytest
from numpy.testing import assert_allclose

from lfc_jax import Annotations
from lfc_jax.aggregation import gaussian


def simulated(seed, n=600, m=12):
    rng = np.random.default_rng(seed)
    truth, bias, noise = rng.normal(5, 2, n), rng.normal(0, 1, m), np.geomspace(0.3, 3, m)
    item, worker = np.repeat(np.arange(n), 4), rng.random((n, m)).argsort(1)[:, :4].ravel()
    rating = truth[item] + rng.normal(bias[worker], noise[worker])
    return Annotations.create(item, worker, rating), truth, bias, noise


def test_it_recovers_the_workers_and_beats_the_mean():
    a, truth, bias, noise = simulated(0)
    fit = gaussian(a)
    assert_allclose(fit.bias, bias - bias.mean(), atol=0.4)
    assert_allclose(fit.noise[5:], noise[5:], rtol=0.2)
    assert_allclose(fit.scale, 1, atol=0.25)
    assert (fit.mean - truth).std() < 0.7 * (a.label.reshape(-1, 4).mean(1) - truth).std()


def test_an_item_is_the_precision_weighted_mean():
    a = simulated(1)[0]
    fit = gaussian(a, tol=1e-6, max_iter=500)
    bias, scale, noise = (np.asarray(x, float)[a.worker] for x in (fit.bias, fit.scale, fit.noise))
    said = (np.asarray(a.label, float) - bias - fit.centre) / scale + fit.centre
    precision = ((scale / noise) ** 2).reshape(-1, 4)
    prior = 1 / np.var(fit.mean)
    expected = ((said.reshape(-1, 4) * precision).sum(1) + prior * np.mean(fit.mean)) / (
        precision.sum(1) + prior
    )
    assert_allclose(fit.mean, expected, atol=0.15)


def test_ninety_percent_intervals_cover_simulated_truths():
    covered = []
    for seed in range(20):
        a, truth, *_ = simulated(seed)
        fit = gaussian(a)
        covered.append(np.abs(fit.mean - truth) < 1.645 * fit.deviation)
    assert 0.85 < np.mean(covered) < 0.96


def test_padding_and_units_change_nothing():
    a = simulated(2)[0]
    moved = Annotations.create(a.item, a.worker, 100 * a.label - 7).pad(
        2500, n_items=610, n_workers=16
    )
    plain, found = gaussian(a), gaussian(moved)
    assert_allclose((found.mean[:600] + 7) / 100, plain.mean, atol=2e-3)
    assert_allclose(found.deviation[:600] / 100, plain.deviation, atol=2e-3)


def test_classes_are_refused():
    with pytest.raises(ValueError, match="floats"):
        gaussian(Annotations.create([0], [0], [1]))
