import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose

from lfc_jax import Annotations, em
from lfc_jax.annotators import CandidateSet, ConfusionMatrix
from tests import oracle


# The sizes give groups of 1, 2, 4 and 6 ticks, and softmaxes both unrolled and not.
@pytest.mark.parametrize(
    ("k", "workers", "size"), [(3, 12, 150), (7, 4, 150), (7, 2, 300), (26, 1, 600)]
)
@pytest.mark.parametrize("smoothing", [0.0, 0.7])
@pytest.mark.parametrize("kind", [ConfusionMatrix, CandidateSet])
def test_steps_equal_the_equations(kind, smoothing, k, workers, size):
    a = oracle.random_crowd(0, kind is CandidateSet, size // 5, workers, k, size)
    rng = np.random.default_rng(1)
    posterior = rng.dirichlet(np.ones(k), a.n_items)
    found = jax.jit(em.m_step)(kind(smoothing), posterior, a)
    for ours, theirs in zip(found, oracle.m_step(a, posterior, smoothing), strict=True):
        assert_allclose(ours, theirs, atol=2e-6)

    params, prior = rng.dirichlet(np.ones(k), (workers, k)), rng.dirichlet(np.ones(k))
    found = jax.jit(em.e_step)(kind(smoothing), params, prior, a)
    for ours, theirs in zip(found, oracle.e_step(a, params, prior), strict=True):
        assert_allclose(ours, theirs, rtol=1e-5, atol=2e-5)


def test_a_prior_for_each_item_gives_eqs_11_and_13():
    a, rng = oracle.random_crowd(0, sets=True), np.random.default_rng(0)
    alpha, prior = rng.uniform(0.1, 0.9, (4, 3, 3)), rng.dirichlet(np.ones(3), 30)
    posterior, marginal, eq_12 = oracle.e_step(a, alpha, prior)
    found = em.e_step(CandidateSet(), alpha, prior, a)
    assert_allclose(found.posterior, posterior, atol=1e-5)
    assert_allclose(found[1:], [marginal, eq_12 + (posterior * np.log(prior)).sum()], rtol=1e-5)


def test_1500_annotations_of_one_item_do_not_underflow():
    labels = (np.arange(1500) < 751).astype(int)
    a = Annotations.create(0 * labels, 0 * labels, labels)
    params = np.array([[[0.6, 0.4], [0.4, 0.6]]])
    posterior = em.e_step(ConfusionMatrix(), params, np.array([0.5, 0.5]), a).posterior
    assert_allclose(posterior[0, 1], 0.36 / (0.36 + 0.16), atol=0.01)
