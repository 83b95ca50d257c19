import itertools

import jax
import numpy as np
from scipy.special import gammaln

from lfc_jax import Annotations, Gold
from lfc_jax.aggregation import gibbs


def test_the_posterior_is_that_of_brute_force():
    """With the parameters integrated out, each labelling has a Dirichlet-multinomial weight."""
    item, worker = np.divmod(np.arange(8), 2)
    label, gold = np.array([0, 0, 0, 1, 1, 1, 1, 0]), Gold(np.ones(5, int), np.arange(5) == 3)

    def evidence(counts):
        return gammaln(counts).sum() - gammaln(counts.sum(-1)).sum()

    labellings, weights = np.array([(*x, 1) for x in itertools.product((0, 1), repeat=3)]), []
    for truth in labellings:
        counts = np.tile(1 + 2 * np.eye(2), (2, 1, 1))
        np.add.at(counts, (worker, truth[item], label), 1)
        weights.append(np.exp(evidence(counts) + evidence(1 + np.bincount(truth, minlength=2))))
    a = Annotations.create(item, worker, label, n_items=5)
    fit = gibbs(jax.random.key(0), a, gold=gold, draws=2000)
    exact = np.average(labellings, 0, weights)
    np.testing.assert_allclose(fit.posterior[:4, 1], exact, atol=0.02)
    np.testing.assert_allclose(fit.classes[..., :4].mean((0, 1)), exact, atol=0.03)
    assert fit.r_hat.max() < 1.05


def test_intervals_cover_simulated_workers():
    rng, (item, worker) = np.random.default_rng(0), np.divmod(np.arange(200 * 60), 60)
    confusion = np.array([[rng.dirichlet(1 + 4 * row) for row in np.eye(3)] for _ in range(60)])
    cumulative = confusion[worker, rng.integers(3, size=200)[item]].cumsum(1)
    label, asked = (rng.random((len(item), 1)) > cumulative).sum(1), rng.random(len(item)) < 0.15
    fit = gibbs(jax.random.key(0), Annotations.create(item[asked], worker[asked], label[asked]))
    lower, upper = np.quantile(fit.confusion, [0.05, 0.95], (0, 1))
    assert 0.85 < ((lower <= confusion) & (confusion <= upper)).mean() < 0.95
