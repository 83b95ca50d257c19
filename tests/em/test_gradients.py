"""Derivatives of fits, against central differences in float64."""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest

from lfc_jax import Annotations, aggregation, em

KEY = jax.random.key(0)
UNROLLED, CONVERGED = (5, 0.0), (3000, 1e-11)


@pytest.fixture(autouse=True)
def doubles():
    with jax.enable_x64():
        yield


def check(method, a, transform):
    """Along a random change of the answers' weights and of the smoothing."""
    rng = np.random.default_rng(0)
    along, scores = rng.normal(size=len(a.item)), rng.normal(size=(a.n_items, a.n_classes))

    def loss(t, max_iter, tol):
        weighted = replace(a, weight=a.weight * jnp.exp(0.3 * t * along))
        fit = method(KEY, weighted, smoothing=0.5 + t, restarts=1, max_iter=max_iter, tol=tol)
        return (fit.posterior * scores).sum()

    both = jax.jit(transform(loss))
    for stop in UNROLLED, CONVERGED:
        (below, _), (_, slope), (above, _) = (both(0.2 + h, *stop) for h in (-1e-4, 0, 1e-4))
        assert float(slope) == pytest.approx(float(above - below) / 2e-4, rel=1e-3)


def forward(loss):
    return lambda t, *stop: jax.jacfwd(lambda t: (loss(t, *stop),) * 2, has_aux=True)(t)[::-1]


@pytest.mark.parametrize(
    ("method", "transform"),
    [(aggregation.dawid_skene, jax.value_and_grad), (aggregation.shrunk, forward)],
)
def test_on_rte(real_data, method, transform):
    frame = pd.read_csv(real_data("truth_inference") / "rte/annotations.csv")
    check(method, Annotations.create(*(pd.factorize(frame[x])[0] for x in frame)), transform)


def test_with_sets():
    rng, (item, worker) = np.random.default_rng(0), np.divmod(np.arange(240), 4)
    sets = rng.random((240, 3)) < np.where(np.eye(3)[item % 3], 0.85, 0.25)
    sets[~sets.any(1), 0] = True
    check(aggregation.slc, Annotations.create(item, worker, sets), jax.value_and_grad)


class Halving:
    """x ← x / 2 + w, with w kept in the state. The fixed point is 2 w."""

    def init(self, key, a, gold, restarts):
        return jnp.zeros(()), a.weight.sum()

    def step(self, state, a, gold):
        x, w = state
        return (x / 2 + w, w), jnp.abs(w - x / 2)

    def finish(self, state, a, gold, convergence):
        return state[0]


def test_an_own_algorithm_in_both_regimes_and_under_vmap():
    a = Annotations.create([0], [0], [0])

    def fitted(w, max_iter, tol):
        return em.run(Halving(), KEY, replace(a, weight=w[None]), max_iter=max_iter, tol=tol)

    slope = jax.jit(jax.vmap(jax.grad(fitted), (0, None, 0)))
    # It stops after 3 steps at tol=0.3, where the iterations' own slope would be 1.75.
    assert slope(jnp.ones(2), 4, jnp.array([0.0, 0.3])).tolist() == pytest.approx([1.875, 2])
    assert np.isnan(slope(jnp.ones(2), 5000, jnp.zeros(2))).all()
