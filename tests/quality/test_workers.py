from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from lfc_jax import Gold
from lfc_jax.io.crowd import read_crowd
from lfc_jax.quality import answers
from lfc_jax.quality.screening import CONSTANT
from lfc_jax.quality.workers import GUESSING, assess_workers

INTERVAL = ["accuracy_lower", "accuracy_upper"]


def simulated(rng, accuracy, n_items, per_item, prior=(0.25,) * 4):
    k = len(prior)
    worker = rng.random((n_items, len(accuracy))).argsort(1)[:, :per_item].ravel()
    item = np.repeat(np.arange(n_items), per_item)
    truth = rng.choice(k, n_items, p=prior)
    wrong = (truth[item] + rng.integers(1, k, len(item))) % k
    label = np.where(rng.random(len(item)) < np.asarray(accuracy)[worker], truth[item], wrong)
    return pd.DataFrame({"item": item, "worker": worker, "label": label}), truth


def shares(crowd, power=1):
    ticks = crowd.label if crowd.has_sets else np.eye(len(crowd.classes))[crowd.label]
    votes = np.zeros((len(crowd.items), len(crowd.classes)))
    np.add.at(votes, crowd.item, ticks)
    return votes**power / (votes**power).sum(1, keepdims=True)


def workers_table(crowd, probabilities):
    return pd.DataFrame(assess_workers(crowd.answers, probabilities), crowd.workers)


def table(frame, **reading):
    crowd = read_crowd(frame, **reading)
    return workers_table(crowd, shares(crowd))


@pytest.mark.parametrize(("power", "per_item"), [(1, 5), (3, 5), (20, 5), (1, 2)])
def test_intervals_cover_however_sure_the_probabilities_are(power, per_item):
    covered = []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        accuracy = rng.uniform(0.4, 0.95, 100)
        crowd = read_crowd(simulated(rng, accuracy, 2000, per_item)[0])
        lower, upper = workers_table(crowd, shares(crowd, power))[INTERVAL].to_numpy().T
        covered.append((lower <= accuracy) & (accuracy <= upper))
    assert 0.85 <= np.mean(covered) <= 0.95


def test_with_gold_for_every_item_it_is_counting():
    frame, truth = simulated(np.random.default_rng(0), [0.5, 0.7, 0.9], 90, 1)
    crowd = replace(read_crowd(frame), gold=Gold(truth, np.ones(90, bool)))
    hits = (frame["label"] == truth).groupby(frame["worker"]).agg(["sum", "size"])
    found = workers_table(crowd, np.eye(4)[truth])
    assert_allclose(found["accuracy"], (hits["sum"] + 1) / (hits["size"] + 2))


def test_answers_that_nothing_checks_are_no_evidence():
    frame, _ = simulated(np.random.default_rng(0), [0.9] * 3, 100, 3)
    alone = pd.DataFrame({"item": np.arange(100, 200), "worker": 3, "label": np.arange(100) % 4})
    once = frame[:1].assign(worker=4)
    found = table(pd.concat([frame, alone, alone, once]), repeats="keep")
    assert found["annotations"].tolist() == [100, 100, 100, 200, 1]
    assert found.loc[3, "accuracy"] == 0.5
    assert (found.loc[[3, 4], INTERVAL].diff(axis=1)["accuracy_upper"] > 0.7).all()
    assert (found["flag"] == "").all()


def test_flags():
    frame, _ = simulated(np.random.default_rng(0), [0.85] * 4 + [0.5, 0.25, 0.05, 0.5], 600, 6)
    frame.loc[frame["worker"] == 7, "label"] = 2
    unlucky = frame[frame["worker"] == 6][:3].assign(worker=8)
    flags = table(pd.concat([frame, unlucky]))["flag"].tolist()
    assert flags == [""] * 5 + [GUESSING, GUESSING, CONSTANT, ""]


def test_a_fair_worker_on_rare_positives_is_not_a_guesser():
    frame, _ = simulated(np.random.default_rng(0), [0.99] * 4 + [0.85], 3000, 5, (0.97, 0.03))
    assert (table(frame)["flag"] == "").all()


@pytest.mark.parametrize("sets", [False, True])
def test_blocks_and_memory_order_change_nothing(sets, monkeypatch):
    crowd = read_crowd(simulated(np.random.default_rng(0), np.linspace(0.3, 0.9, 9), 80, 4)[0])
    if sets:
        crowd = replace(crowd, label=np.tri(4, dtype=bool)[crowd.label])
    whole = workers_table(crowd, shares(crowd))
    monkeypatch.setattr(answers, "BLOCK", 10)
    found = workers_table(crowd, np.asfortranarray(shares(crowd)))
    pd.testing.assert_frame_equal(found, whole, atol=1e-5)


def test_what_only_the_method_can_read_from_sets_is_kept():
    """All three tick the true class or the next one, and always the one after that."""
    rng = np.random.default_rng(0)
    item, worker = np.divmod(np.arange(900), 3)
    right = rng.random(900) < 0.6
    label = [f"{(i + 1 - hit) % 5}|{(i + 2) % 5}" for i, hit in zip(item, right, strict=True)]
    crowd = read_crowd(pd.DataFrame({"item": item, "worker": worker, "label": label}))
    found = workers_table(crowd, np.eye(5)[np.arange(300) % 5])
    assert_allclose(found["accuracy"], np.bincount(worker, right) / 300, atol=0.01)


def test_a_set_is_right_when_it_holds_the_true_class():
    frame, truth = simulated(np.random.default_rng(0), [0.9] * 5, 200, 5)
    broad = [f"{t}|{(t + 1 + i % 3) % 4}" for i, t in enumerate(truth)]
    extra = pd.DataFrame({"item": range(200), "worker": 5, "label": broad})
    found = table(pd.concat([frame.astype({"label": str}), extra]))
    assert found["mean_set_size"].tolist() == [1] * 5 + [2]
    assert found.loc[5, "accuracy"] > 0.97


def test_one_class():
    found = table(
        pd.DataFrame({"item": list(range(20)) * 2, "worker": [0] * 20 + [1] * 20, "label": "x"})
    )
    assert np.isfinite(found[INTERVAL]).all(axis=None)
    assert (found["flag"] == "").all()
