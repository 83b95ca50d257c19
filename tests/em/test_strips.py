"""The host's strips, whose float32 results must equal plain float64 EM."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from lfc_jax import Gold, em
from lfc_jax._kernels import strips
from lfc_jax._numerics import on_host, xp
from lfc_jax.annotators import CandidateSet, ConfusionMatrix, OneCoin, TwoCoin
from tests import oracle

GOLD = Gold(np.arange(90) % 3, np.arange(90) % 7 == 0)
KNOWN = {item: item % 3 for item in range(0, 90, 7)}


def crowd(sets, size=420):
    """Its items are in no order, and it ends in padding."""
    return oracle.random_crowd(1, sets, n_items=90, size=400).pad(size)


def fit(a, model, **options):
    return on_host(lambda a, gold: em.fit(xp.key(0), a, model, gold=gold, **options), a, GOLD)


@pytest.mark.parametrize("model", [ConfusionMatrix(), CandidateSet()], ids=["classes", "sets"])
def test_several_strips_equal_algorithm_1(model, monkeypatch):
    monkeypatch.setitem(strips.BLOCK, "cpu", 60)
    a = crowd(isinstance(model, CandidateSet))
    posterior, params, _ = oracle.em(crowd(a.has_sets, 400), 0.1, 6, gold=KNOWN)
    found = fit(a, model, max_iter=6, tol=0.0)
    assert found.posterior.dtype == np.float32
    assert_allclose(found.posterior, posterior, atol=2e-5)
    assert_allclose(found.params, params, atol=2e-5)


@pytest.mark.parametrize("model", [ConfusionMatrix(), OneCoin(), TwoCoin()], ids=repr)
def test_restarts_in_strips_equal_those_in_one_whatever_the_threads(model, monkeypatch):
    a, options = crowd(isinstance(model, TwoCoin)), {"restarts": 3, "max_iter": 6, "tol": 0.0}
    whole = fit(a, model, **options)
    monkeypatch.setitem(strips.BLOCK, "cpu", 180)
    found = fit(a, model, **options)
    assert (whole.posterior.dtype, found.posterior.dtype) == (np.float64, np.float32)
    assert_allclose(found.restarts.log_likelihood, whole.restarts.log_likelihood, rtol=1e-5)
    assert_allclose(found.posterior, whole.posterior, atol=2e-5)
    monkeypatch.setattr(strips, "_MOST_THREADS", 1)
    assert_array_equal(fit(a, model, **options).posterior, found.posterior)
