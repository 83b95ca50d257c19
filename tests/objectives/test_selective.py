import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

from lfc_jax import coverage, coverage_penalty, selective_risk


def test_hand_worked():
    losses, gates = jnp.array([[1.0, 2.0], [4.0, 9.0]]), jnp.array([[1.0, 0.5], [0.25, 0.75]])
    mask = jnp.array([[True, True], [True, False]])
    assert_allclose([coverage(gates), coverage(gates, mask)], [0.625, 1.75 / 3], rtol=1e-6)
    assert_allclose(selective_risk(losses, gates, mask), 3 / 1.75, rtol=1e-6)
    assert_allclose(jax.vmap(selective_risk)(losses, gates), [2 / 1.5, 7.75], rtol=1e-6)
    assert_allclose(jax.grad(coverage_penalty)(0.2, 0.5), -0.6, rtol=1e-6)
    assert jax.grad(coverage_penalty)(0.7, 0.5) == 0


@pytest.mark.parametrize(
    ("losses", "gates", "mask"),
    [
        ([], [], None),
        ([1.0, 2.0], [0.5, 0.5], [False, False]),
        ([1.0, 2.0], [0.0, 0.0], None),
        ([1.0, 2.0], [1e-30, 1e-38], None),
        ([1.0, 2.0], [1e-11, 1e-11], None),
        ([1.0, np.nan], [0.5, np.inf], [True, False]),
    ],
)
def test_finite_with_finite_gradients(losses, gates, mask):
    def total(losses, gates):
        return selective_risk(losses, gates, mask) + coverage_penalty(coverage(gates, mask), 0.5)

    found = jax.value_and_grad(total, (0, 1))(jnp.array(losses), jnp.array(gates))
    assert all(np.isfinite(x).all() for x in jax.tree.leaves(found))
