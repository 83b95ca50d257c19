from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import beta

from lfc_jax import Gold, aggregate, answers, report
from lfc_jax.analysis.workers import GUESSING, assess_workers
from lfc_jax.auto.screening import CONSTANT
from lfc_jax.io.crowd import read_crowd
from tests.toy import simulated

INTERVAL = ["accuracy_lower", "accuracy_upper"]


def shares(crowd):
    ticks = crowd.label if crowd.has_sets else np.eye(len(crowd.classes))[crowd.label]
    votes = np.zeros((len(crowd.items), len(crowd.classes)))
    np.add.at(votes, crowd.item, ticks)
    return votes / votes.sum(1, keepdims=True)


def workers_table(crowd, probabilities):
    return pd.DataFrame(assess_workers(crowd.answers, probabilities)[0], crowd.workers)


def table(frame, **reading):
    crowd = read_crowd(frame, **reading)
    return workers_table(crowd, shares(crowd))


@pytest.mark.parametrize(("per_item", "width"), [(2, 0.4), (5, 0.25)])
def test_intervals_cover(per_item, width):
    rng = np.random.default_rng(0)
    accuracy = rng.uniform(0.4, 0.95, 100)
    workers = aggregate(simulated(rng, accuracy, 2000, per_item)[0]).workers
    lower, upper = workers[INTERVAL].to_numpy().T
    assert ((lower <= accuracy) & (accuracy <= upper)).mean() >= 0.85
    assert (upper - lower).mean() < width


@pytest.mark.parametrize("method", ["auto", "vote", "ds"])
def test_a_worker_who_hardly_varies_ranks_last_and_accuracy_is_the_pictures_diagonal(method):
    frame, _ = simulated(np.random.default_rng(0), [0.8] * 8, 2000, 3, (0.5, 0.5))
    lazy = frame["worker"] == 0
    frame.loc[lazy, "label"] = (np.arange(lazy.sum()) % 100 > 0).astype(int)
    result = aggregate(frame, method)
    assert result.workers["accuracy"].idxmin() == 0
    assert result.workers["flag"].tolist() == [GUESSING] + [""] * 7
    for worker, accuracy in result.workers["accuracy"].items():
        counts = report.confusion_table(result, worker).to_numpy()
        assert_allclose(accuracy, (np.trace(counts) + 1) / (counts.sum() + 2), atol=1e-5)


def test_a_raters_error_is_the_root_mean_square_that_gold_would_show():
    rng, bias, noise = np.random.default_rng(0), np.array([0, 1.5, -1.5, 0]), [0.5, 0.5, 1, 3]
    ratings = rng.normal(5, 2, (500, 1)) + rng.normal(bias, noise, (500, 4))
    frame = pd.DataFrame(ratings).reset_index(names="item").melt("item", var_name="worker")
    alone = pd.DataFrame({"item": [500], "worker": 4, "value": 5.0})
    workers = aggregate(pd.concat([frame, alone]), task="regression", label_col="value").workers
    assert_allclose(workers["error"], [*np.hypot(bias, noise), np.nan], rtol=0.2)
    assert (workers["error_lower"] < workers["error"])[:4].all()
    assert (workers["error"] < workers["error_upper"])[:4].all()


def test_with_gold_for_every_item_it_is_counting():
    frame, truth = simulated(np.random.default_rng(0), [0.5, 0.7, 0.9], 90, 1)
    crowd = replace(read_crowd(frame), gold=Gold(truth, np.ones(90, bool)))
    hits = (frame["label"] == truth).groupby(frame["worker"]).agg(["sum", "size"])
    found = workers_table(crowd, np.eye(4)[truth])
    assert_allclose(found["accuracy"], (hits["sum"] + 1) / (hits["size"] + 2))
    ends = beta.ppf([[0.05], [0.95]], hits["sum"] + 1, hits["size"] - hits["sum"] + 1)
    assert_allclose(found[INTERVAL].T, ends)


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
