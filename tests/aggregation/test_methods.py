import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

from lfc_jax import Annotations, Gold
from lfc_jax.aggregation import dawid_skene, majority_vote, slc, vote_shares
from lfc_jax.simulate import simulate_crowd
from tests import oracle


@pytest.mark.parametrize("sets", [False, True])
def test_vote_shares_equal_eq_1(sets):
    a = oracle.random_crowd(0, sets)
    assert_allclose(vote_shares(a), oracle.vote_shares(a), atol=1e-6)


def test_ties_gold_and_items_without_votes():
    a = Annotations.create([0, 0, 1], [0, 1, 0], [2, 1, 2], n_items=3)
    assert_allclose(vote_shares(a)[2], 1 / 3)
    assert majority_vote(a).tolist() == [1, 2, 0]
    gold = Gold(np.array([0, 0, 0]), np.array([False, True, False]))
    assert majority_vote(a, gold).tolist() == [1, 0, 0]


def test_dawid_skene_refuses_sets():
    with pytest.raises(ValueError, match="single labels"):
        dawid_skene(jax.random.key(0), oracle.random_crowd(0, sets=True))


def test_slc_recovers_the_papers_simulated_crowd():
    truth = jnp.arange(990) % 11

    def trial(key):
        crowd_key, key = jax.random.split(key)
        sets = simulate_crowd(crowd_key, truth, n_classes=11, n_workers=5, prop=0.5).annotations
        return (slc(key, sets, restarts=2).labels == truth).mean(), (
            majority_vote(sets) == truth
        ).mean()

    ours, votes = jax.jit(jax.vmap(trial))(jax.random.split(jax.random.key(1), 3))
    assert ours.mean() >= 0.9
    assert 0.5 < votes.mean() < 0.7
