from dataclasses import replace

import jax
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special

from lfc_jax import Annotations, Gold, InputError, aggregate
from lfc_jax.aggregation import glad
from tests import oracle, toy

CROWD = oracle.random_crowd(0, sets=False)


def log_joint(alpha, log_beta, a):
    """``[items, true]``, straight from the model."""
    found = np.zeros((a.n_items, a.n_classes))
    for item, worker, label, weight in oracle.entries(a):
        right = special.expit(alpha[worker] * np.exp(log_beta[item]))
        each = np.where(np.arange(a.n_classes) == label, right, (1 - right) / (a.n_classes - 1))
        found[item] += float(weight) * np.log(each)
    return found


@pytest.mark.parametrize("known", [0, 8])
def test_it_reaches_the_mode_that_a_general_optimiser_finds(known):
    a, n = jax.device_get(CROWD), CROWD.n_workers
    gold = Gold(oracle.vote_shares(a).argmin(1), np.arange(a.n_items) < known)
    allowed = ~gold.known[:, None] | (gold.label[:, None] == np.arange(a.n_classes))

    def joint(x):
        return np.where(allowed, log_joint(x[:n], x[n:], a), -np.inf)

    fit = glad(CROWD, gold=gold, tol=1e-6, max_iter=1000)
    ours = np.concatenate([fit.ability, -np.log(fit.difficulty)]).astype(float)
    mode = optimize.minimize(
        lambda x: ((x - 1) ** 2).sum() / 2 - special.logsumexp(joint(x), 1).sum(), ours + 0.1
    ).x
    assert_allclose(ours, mode, atol=1e-3)
    assert_allclose(fit.posterior, special.softmax(joint(ours), 1), atol=1e-5)


def test_padding_changes_nothing_and_trials_map():
    other = replace(CROWD, label=(CROWD.label + 1) % 3)
    padded = [a.pad(200, n_items=33, n_workers=6) for a in (CROWD, other)]
    both, alone = jax.vmap(glad)(jax.tree.map(lambda *x: np.stack(x), *padded)), glad(CROWD)
    assert_allclose(both.posterior[0, :30], alone.posterior, atol=1e-5)
    assert_allclose(both.posterior[1, :30], np.roll(alone.posterior, 1, 1), atol=1e-5)


def test_it_finds_the_hard_items_and_the_contrary_worker():
    rng = np.random.default_rng(0)
    alpha, beta = np.append(rng.uniform(0.5, 2, 29), -1), np.where(np.arange(200) % 2, 0.3, 3)
    item, worker = np.divmod(np.arange(6000), 30)
    right = rng.random(6000) < special.expit(alpha[worker] * beta[item])
    fit = glad(Annotations.create(item, worker, np.where(right, item // 100, 1 - item // 100)))
    assert np.mean((fit.difficulty > np.median(fit.difficulty)) == (beta < 1)) > 0.95
    assert np.flatnonzero(fit.ability < 0).tolist() == [29]


def test_the_command_gives_each_difficulty_and_ability(lfc, write, tmp_path):
    frame = toy.crowd_table()[0]
    outputs = ["--out", tmp_path / "o.csv", "--workers-out", tmp_path / "w.csv"]
    assert (
        "GLAD converged" in lfc("aggregate", write(frame.to_csv()), "--method", "glad", *outputs)[2]
    )
    fit = glad(Annotations.create(*frame.to_numpy().T))
    assert_allclose(pd.read_csv(tmp_path / "o.csv")["difficulty"], fit.difficulty, atol=1e-3)
    assert_allclose(pd.read_csv(tmp_path / "w.csv")["ability"], fit.ability, atol=1e-3)
    assert "glad" in lfc("aggregate", "--help")[1]
    with pytest.raises(InputError, match="candidate sets"):
        aggregate(frame.assign(label="a|b"), "glad")


def test_the_real_sentiment_crowd(real_data):
    folder = real_data("sentiment")
    gold = pd.read_csv(folder / "gold.csv", dtype=str).set_index("item")["label"]
    assert (aggregate(folder / "annotations.csv", "glad").labels[gold.index] == gold).mean() >= 0.91
