"""What `auto` promises for classes, sets and numbers."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from lfc_jax import Gold, aggregate
from lfc_jax.aggregation.calibration import calibrate, mix
from tests.toy import crowd_table


def one_item(*labels, workers=None):
    return pd.DataFrame(
        {"item": "t", "worker": list(workers or "abcde"[: len(labels)]), "label": labels}
    )


@pytest.mark.parametrize("labels", [("dog", "cat"), ("cat", "dog"), ("cat|fox", "fox|cat")])
def test_a_tie_stays_a_tie(labels):
    result = aggregate(one_item(*labels))
    assert result.items.loc["t", ["label", "tie"]].tolist() == ["cat", True]
    assert_allclose(result.confidence, 0.5, atol=1e-6)


def test_a_repeat_counts_once():
    assert (
        aggregate(one_item("dog", "dog", "dog", "cat", "cat", workers="aaabc")).labels["t"] == "cat"
    )


def test_the_blend_is_the_stated_average():
    frame = crowd_table()[0]
    result = aggregate(frame, "blend", restarts=1)
    assert "Shrunk EM 33%, EBCC 33%, the votes 33%" in result.summary
    p = {m: aggregate(frame, m).probabilities.to_numpy() for m in ("shrunk", "vote")}
    rest = 3 * result.probabilities.to_numpy() - p["shrunk"] - p["vote"]
    assert rest.min() > -0.05
    assert (rest.argmax(1) == p["shrunk"].argmax(1)).mean() > 0.9
    assert set(result.convergence["model"]) == {"shrunk", "ebcc"}


def test_renamed_workers_and_shuffled_rows_change_nothing():
    frame = crowd_table()[0]
    other = frame.assign(worker=-frame["worker"]).sample(frac=1, random_state=0)
    assert_allclose(aggregate(other).probabilities, aggregate(frame).probabilities, atol=2e-5)


@pytest.mark.parametrize("answer", ["0", "0|1|2"])
def test_a_worker_who_never_varies_gets_no_weight(answer):
    frame = crowd_table()[0].astype({"label": str})
    frame.loc[0, "label"] = answer
    spam = pd.DataFrame({"item": range(200), "worker": 99, "label": answer})
    result = aggregate(pd.concat([frame, spam]))
    assert "no weight to 1 worker" in result.summary
    assert result.workers.loc[99, "flag"]
    assert_allclose(result.probabilities, aggregate(frame).probabilities, atol=1e-4)


def test_gold_moves_the_weight_to_the_method_that_is_right():
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=200)
    members = np.stack([0.94 * np.eye(3)[x] + 0.02 for x in (truth, rng.integers(3, size=200))])
    even = np.array([0.5, 0.5])
    many, few, too_few = (
        calibrate(list(members), Gold(truth, np.arange(200) < n), even) for n in (200, 10, 9)
    )
    assert many[0][0] > 0.85
    assert many[0][0] > few[0][0] > 0.5
    assert_allclose([*too_few[0], too_few[1]], [0.5, 0.5, 1], atol=1e-6)
    assert many[1] > 1
    assert_allclose(
        mix([np.array([[0.8, 0.2]]), np.array([[0.4, 0.6]])], even, 2), [[9 / 13, 4 / 13]], 1e-6
    )


@pytest.mark.parametrize(
    ("method", "said"), [("auto", "its 100 items"), ("blend", "100 gold items")]
)
def test_gold_sharpens_a_result_that_was_too_modest(method, said):
    frame, truth = crowd_table()
    plain, told = aggregate(frame, method), aggregate(frame, method, gold=truth[:100])
    assert said in told.summary
    assert (told.labels[:100] == truth[:100]).all()
    assert told.confidence[100:].mean() > plain.confidence[100:].mean() + 0.02


def test_the_mean_by_hand():
    frame = pd.DataFrame({"item": list("ttuu"), "worker": list("abab"), "label": [1, 3, 5, 7]})
    result = aggregate(frame, "vote", task="regression")
    assert_allclose(result.items[["label", "deviation"]], [[2, 1], [6, 1]])
    assert_allclose(result.items["upper"] - result.labels, 1.645, atol=1e-3)
    assert_allclose(result.workers["bias"], [-2, 2])


def test_gold_corrects_a_shift_that_all_raters_share():
    rng = np.random.default_rng(0)
    truth = pd.Series(rng.normal(2e9, 10, 200))
    frame = pd.DataFrame({"item": np.repeat(range(200), 3), "worker": np.tile(range(3), 200)})
    frame["label"] = truth[frame["item"]].to_numpy() + rng.normal(5, 1, 600)
    plain, told = (aggregate(frame, task="regression", gold=g) for g in (None, truth[:100]))
    assert_allclose((plain.labels - truth).mean(), 5, atol=0.3)
    assert abs((told.labels - truth)[100:].mean()) < 0.8
    assert truth.between(told.items["lower"], told.items["upper"]).mean() > 0.85


@pytest.mark.parametrize("ratings", [[4.0], [4.0, 4.0]])
def test_ratings_without_any_spread(ratings):
    items = aggregate(one_item(*ratings), task="regression").items
    assert_allclose(items.loc["t", ["label", "lower", "upper"]].astype(float), 4, atol=0.01)


def test_ordered_words():
    frame = one_item("High", "low", "high")
    result = aggregate(frame, "vote", task="regression", classes="low,mid,high")
    assert_allclose(result.labels, 7 / 3)
    assert (
        aggregate(
            frame, "vote", task="regression", classes="low,mid,high", gold={"t": "mid"}
        ).labels["t"]
        == 2
    )


@pytest.mark.parametrize("name", ["animals", "languages"])
def test_small_real_sets_keep_up_with_voting(real_data, name):
    folder = real_data("candidate_sets") / name
    gold = pd.read_csv(folder / "gold.csv", dtype=str).set_index("item")["label"]
    auto, vote = (
        aggregate(folder / "annotations.csv", m).labels[gold.index] for m in ("auto", "vote")
    )
    assert (auto == gold).mean() >= (vote == gold).mean() - 0.03
