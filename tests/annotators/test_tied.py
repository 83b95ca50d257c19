import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose

from lfc_jax import Annotations, em
from lfc_jax.annotators import OneCoin, TwoCoin
from tests import oracle


@pytest.mark.parametrize(("kind", "sets"), [(OneCoin, False), (TwoCoin, True), (TwoCoin, False)])
def test_the_m_step_pools_the_classes(kind, sets):
    a = oracle.random_crowd(0, sets, n_classes=5)
    posterior = np.random.default_rng(1).dirichlet(np.ones(5), a.n_items)
    seen, hits, false = np.zeros((3, a.n_workers))
    for item, worker, label, weight in oracle.entries(a):
        ticks = label if sets else np.arange(5) == label
        for true, chance in enumerate(posterior[item]):
            seen[worker] += weight * chance
            hits[worker] += weight * chance * ticks[true]
            false[worker] += weight * chance * np.delete(ticks, true).sum()
    expected = np.stack([(hits + 0.7) / (seen + 1.4), (false + 0.7) / (4 * seen + 1.4)], -1)
    params = jax.jit(em.m_step)(kind(0.7), posterior, a)[0]
    assert_allclose(params, expected[:, 0] if kind is OneCoin else expected, atol=2e-6)


@pytest.mark.parametrize("kind", [OneCoin, TwoCoin])
def test_nothing_grows_with_workers_times_classes(kind):
    a = Annotations.create([0, 1], [0, 1], [0, 1], n_workers=10**6, n_classes=1000)
    program = em.fit.lower(jax.random.key(0), a, kind(), restarts=2).compile()
    assert program.memory_analysis().temp_size_in_bytes < 10**6 * 1000
