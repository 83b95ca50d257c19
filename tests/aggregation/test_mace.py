import itertools

import jax
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import digamma

from lfc_jax import Gold, InputError, aggregate
from lfc_jax._numerics import by_size, xp
from lfc_jax.aggregation import mace
from tests import oracle

CROWD = jax.device_get(oracle.random_crowd(0, sets=False, n_items=20, n_workers=4, size=70))
KEY = jax.random.key(0)


def by_enumeration(rows, sizes, variational, iterations, gold):
    """Sum over each item's true class, and over which of its answers are spam."""
    n, w, k = sizes
    knows, strategy = np.full((w, 2), 0.5), np.full((w, k), 1 / k)
    for _ in range(iterations + 1):
        posterior, counts, spam = np.zeros((n, k)), np.zeros((w, 2)), np.zeros((w, k))
        for item in range(n):
            own, worlds = [(j, label) for i, j, label in rows if i == item], []
            for true, *knew in itertools.product(range(k), *[(0, 1)] * len(own)):
                chances = [
                    knows[j, s] * (label == true if s else strategy[j, label])
                    for (j, label), s in zip(own, knew, strict=True)
                ]
                worlds.append((true, knew, np.prod(chances) * (gold.get(item, true) == true)))
            total = sum(chance for *_, chance in worlds)
            for true, knew, chance in worlds:
                posterior[item, true] += chance / total
                for (j, label), s in zip(own, knew, strict=True):
                    counts[j, s] += chance / total
                    spam[j, label] += (1 - s) * chance / total
        found = posterior, knows[:, 1] / knows.sum(1), strategy / strategy.sum(1, keepdims=True)
        if variational:
            pair = counts + np.array([0.5, 2.0]), spam + 10
            knows, strategy = (np.exp(digamma(x) - digamma(x.sum(1, keepdims=True))) for x in pair)
        else:
            pair = counts + 0.01 / k, spam + 0.01 / k
            knows, strategy = (x / x.sum(1, keepdims=True) for x in pair)
    return found


@pytest.mark.parametrize(("variational", "known"), [(True, 0), (False, 4)])
def test_it_is_em_over_every_truth_and_every_choice_of_spam(variational, known):
    rng = np.random.default_rng(0)
    rows = [(i, j, rng.integers(3)) for i in range(12) for j in rng.permutation(4)[:3]]
    a = type(CROWD).create(*np.transpose(rows))
    gold = Gold(np.arange(12) % 3, np.arange(12) < known)
    fit = mace(KEY, a, gold=gold, beta=2.0, variational=variational, max_iter=4, tol=0.0)
    expected = by_enumeration(rows, (12, 4, 3), variational, 4, {i: i % 3 for i in range(known)})
    for found, right in zip(fit, expected, strict=False):
        assert_allclose(found, right, atol=1e-5)


def test_restarts_and_padding_are_the_same_on_the_host():
    compiled = mace(KEY, CROWD.pad(90, n_items=24, n_workers=6), restarts=3, max_iter=3)
    on_host = by_size(0, lambda a: mace(xp.key(0), a, restarts=3, max_iter=3), CROWD)
    assert_allclose(compiled.posterior[:20], on_host.posterior, atol=1e-4)
    assert_allclose(compiled.competence[:4], on_host.competence, atol=1e-4)


def test_it_finds_simulated_spammers():
    rng, competence = np.random.default_rng(0), np.array([0.9, 0.8, 0.7, 0.05, 0.05, 0.05, 0.05])
    item, worker = np.divmod(np.arange(600 * 7), 7)
    spam = rng.choice(4, len(item), p=[0.7, 0.1, 0.1, 0.1])
    label = np.where(rng.random(len(item)) < competence[worker], item % 4, spam)
    frame = pd.DataFrame({"item": item, "worker": worker, "label": label})
    found, voted = (aggregate(frame, method) for method in ("mace", "vote"))
    assert_allclose(found.workers["competence"], competence, atol=0.08)
    truth = np.arange(600) % 4
    assert (found.labels == truth).mean() > 0.93 > 0.85 > (voted.labels == truth).mean()
    with pytest.raises(InputError, match="single labels"):
        aggregate(frame.assign(label="a|b"), "mace")
