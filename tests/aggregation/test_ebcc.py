import jax
import numpy as np
from numpy.testing import assert_allclose
from scipy.special import digamma, entr, gammaln, softmax

from lfc_jax import Gold
from lfc_jax.aggregation import ebcc
from tests import oracle

KEY = jax.random.key(3)


def reference(a, shares, iterations):
    """The paper's updates and bound for one restart. ``shares`` is [items, classes, subtypes]."""
    k, m = shares.shape[1:]
    priors = oracle.vote_shares(a).sum(0), np.full((k, m), 0.1 / m)
    priors += (np.broadcast_to((1 + 3 * np.eye(k))[:, None], (a.n_workers, k, m, k)),)

    def dirichlets():
        answers = priors[2].copy()
        for item, worker, label, weight in oracle.entries(a):
            answers[worker, :, :, label] += weight * shares[item]
        return priors[0] + shares.sum((0, 2)), priors[1] + shares.sum(0), answers

    for _ in range(iterations):
        classes, kinds, answers = (digamma(x) - digamma(x.sum(-1))[..., None] for x in dirichlets())
        joint = np.zeros_like(shares) + classes[:, None] + kinds
        for item, worker, label, weight in oracle.entries(a):
            joint[item] += weight * answers[worker, :, :, label]
        shares = softmax(joint, (1, 2))

    def log_beta(x):
        return gammaln(x).sum() - gammaln(x.sum(-1)).sum()

    bound = sum(map(log_beta, dirichlets())) - sum(map(log_beta, priors)) + entr(shares).sum()
    return shares.sum(-1), bound


def test_every_restart_equals_the_papers_updates():
    a = oracle.random_crowd(0, sets=False)
    draws = [jax.random.exponential(jax.random.fold_in(KEY, i), (2, 3, 4)) for i in range(30)]
    draws = np.array(draws, float)
    starts = oracle.vote_shares(a)[:, None, :, None] * draws / draws.sum(-1, keepdims=True)
    posteriors, bounds = zip(*(reference(a, starts[:, r], 6) for r in range(2)), strict=True)
    options = {"restarts": 2, "subtypes": 4, "max_iter": 6, "tol": 0.0}
    fit = ebcc(KEY, a, **options)
    assert_allclose(fit.restarts.log_likelihood, bounds, rtol=1e-4)
    assert_allclose(fit.posterior, posteriors[np.argmax(bounds)], atol=3e-4)
    assert_allclose(fit.params.sum(-1), 1, atol=1e-5)
    mean = ebcc(KEY, a.pad(200, n_items=40, n_workers=6), average=True, **options).posterior
    assert_allclose(mean[:30], np.mean(posteriors, 0), atol=3e-4)


def test_gold_is_held():
    a = oracle.random_crowd(0, sets=False)
    wrong = (oracle.vote_shares(a).argmax(1) + 1) % 3
    fit = ebcc(KEY, a, gold=Gold(wrong, np.arange(30) < 3), restarts=1, subtypes=2)
    assert_allclose(fit.posterior[np.arange(3), wrong[:3]], 1, atol=1e-6)
