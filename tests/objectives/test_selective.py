import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

from lfc_jax import Annotations, coverage, coverage_penalty, selective_risk
from lfc_jax.objectives import Batch, Hyper, Sizes
from lfc_jax.registry import METHODS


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


LOSSES, GATES = np.array([0.25, 4.0, 9.0]), np.array([1.0, 0.5, 0.25])
RISK = jax.jit(jax.value_and_grad(selective_risk, (0, 1)))


@pytest.mark.parametrize("scale", [1.0, 1e-6, 1e-13, 1e-25, 1e-37])
def test_the_risk_does_not_depend_on_the_scale_of_the_gates_or_the_mask(scale):
    for gates, mask in ((scale * GATES, np.ones(3)), (GATES, np.full(3, scale))):
        risk, (by_loss, by_gate) = RISK(LOSSES, gates, mask)
        assert_allclose(risk, 4.5 / 1.75, rtol=1e-5)
        assert_allclose(by_loss, GATES / 1.75, rtol=1e-5)
        if gates[0] > 1e-30:
            assert_allclose(by_gate, (LOSSES - 4.5 / 1.75) / gates.sum(), rtol=1e-4)
        assert np.isfinite(by_gate).all()


def test_closing_every_gate_gains_nothing_and_a_nan_gate_shows():
    assert_allclose(RISK(LOSSES, np.zeros(3), np.array([1.0, 1, 0]))[0], 2.125)
    assert_allclose(RISK(LOSSES, np.array([0, 0, 1.0]), np.array([1.0, 1, 0]))[0], 2.125)
    assert RISK(LOSSES, GATES, np.zeros(3))[0] == 0
    assert np.isnan(RISK(LOSSES, np.array([np.nan, 1, 1]), np.ones(3))[0])


@pytest.mark.parametrize("name", ["vote", "annot-mix", "crowd-layer-mw", "select-simple"])
def test_an_objective_does_not_depend_on_the_scale_of_the_weights(name):
    objective, rng = METHODS[name].objective, np.random.default_rng(0)
    outputs, features = rng.normal(size=(2, 2, 3))

    @jax.jit
    def loss(weight):
        a = Annotations(*map(jnp.array, ([0, 0, 1], [0, 1, 1], [2, 0, 1])), weight, 2, 2, 3)
        params = objective.init(jax.random.key(0), Sizes(2, 3, 3))
        return objective.loss(params, Batch(jnp.array(outputs), features, a), Hyper())

    assert_allclose(loss(1e-20 * GATES), loss(GATES), rtol=1e-5)
