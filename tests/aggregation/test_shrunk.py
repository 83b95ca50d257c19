import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

from lfc_jax import aggregation
from lfc_jax.annotators.shrunk import shrink
from lfc_jax.simulate import simulate_crowd
from tests import oracle

KEY = jax.random.key(0)


def test_shrink_by_hand():
    # Each row scatters by 2 × 3² / 10 = 1.8 against 0.5, so 1 / (1 + s) = 1.3 / (9 × 0.5).
    s = 4.5 / 1.3 - 1
    found = shrink(jnp.array([[8.0, 2], [2, 8], [0, 0]]), jnp.array([0.5, 0.5]))
    assert_allclose(found[:, 0], [(8 + s / 2) / (10 + s), (2 + s / 2) / (10 + s), 0.5], rtol=1e-5)


@pytest.mark.parametrize("strength", [2, 20])
def test_shrink_finds_the_strength_that_drew_the_rows(strength):
    rng, expected = np.random.default_rng(0), np.array([0.6, 0.3, 0.1])
    counts = rng.multinomial(rng.integers(1, 40, 3000), rng.dirichlet(strength * expected, 3000))
    best = (counts + strength * expected) / (counts.sum(1, keepdims=True) + strength)
    assert_allclose(shrink(counts.astype(float), expected), best, atol=0.02)


@pytest.mark.parametrize("sets", [False, True])
def test_padding_changes_nothing(sets):
    a = oracle.random_crowd(2, sets)
    plain, padded = (
        aggregation.shrunk(KEY, x, max_iter=8, tol=0.0)
        for x in (a, a.pad(400, n_items=37, n_workers=9))
    )
    assert_allclose(padded.posterior[:30], plain.posterior, atol=1e-4)


def test_it_beats_dawid_skene_where_workers_give_few_answers():
    truth = np.arange(400) % 8
    crowd = simulate_crowd(KEY, truth, n_classes=8, n_workers=100, beta=10.0, workers_per_item=4)
    shrunk, plain = (
        np.log(method(KEY, crowd.annotations).posterior[np.arange(400), truth] + 1e-6).mean()
        for method in (aggregation.shrunk, aggregation.dawid_skene)
    )
    assert shrunk > plain + 0.5
