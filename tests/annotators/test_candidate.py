import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

from lfc_jax import candidate_log_likelihood
from tests import oracle


@pytest.mark.parametrize(("n", "k"), [(5, 3), (700, 2), (700, 11), (2000, 23)])
def test_equals_the_product_over_all_classes(n, k):
    rng = np.random.default_rng(0)
    alpha, workers = rng.uniform(0.02, 0.98, (2, k, k)), rng.integers(2, size=n)
    sets = rng.random((n, k)) < 0.3
    sets[0], sets[1] = False, True
    expected = [
        [np.log(oracle.chance(row, ticks)) for row in alpha[w]]
        for w, ticks in zip(workers, sets, strict=True)
    ]
    assert_allclose(jax.jit(candidate_log_likelihood)(alpha, workers, sets), expected, atol=3e-5)


def test_gradient_and_vmap():
    alpha = jnp.array([[[0.8, 0.25], [0.5, 0.5]]])

    def first(alpha):
        return candidate_log_likelihood(alpha, [0], [[True, False]])[0, 0]

    assert_allclose(jax.grad(first)(alpha), [[[1 / 0.8, -1 / 0.75], [0, 0]]], atol=1e-6)
    assert_allclose(jnp.exp(jax.vmap(first)(jnp.stack([alpha, 1 - alpha]))), [0.6, 0.05], atol=1e-6)


def test_a_perfect_worker_is_finite():
    value, gradient = jax.value_and_grad(
        lambda alpha: candidate_log_likelihood(alpha, [0], [[True, False]]).sum()
    )(jnp.eye(2)[None])
    assert np.isfinite(gradient).all()
    assert_allclose(value, 2 * np.log(1e-12), rtol=1e-5)


def test_wrong_shapes_are_refused():
    with pytest.raises(AssertionError):
        candidate_log_likelihood(jnp.ones((1, 3, 3)), [0], [[True, False]])
