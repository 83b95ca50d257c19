"""The next batch: a saved fit as a lasting prior."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from lfc_jax import InputError, aggregate
from lfc_jax.storage.saved_fit import read_fit
from tests.toy import crowd_table

# Workers 0 and 1 guess, and worker 7 is nearly always right. Worker 50 is new.
DISPUTED = pd.DataFrame({"item": ["x"] * 3 + ["y"], "worker": [0, 1, 7, 50], "label": [0, 0, 1, 1]})


@pytest.fixture(scope="module")
def first():
    return aggregate(crowd_table()[0])


@pytest.mark.parametrize("method", ["auto", "ds", "slc", "one-coin"])
def test_a_known_expert_outweighs_two_known_guessers(first, method, tmp_path):
    first.save_fit(tmp_path / "fit.json")
    result = aggregate(DISPUTED, method, prior=tmp_path / "fit.json", restarts=1)
    assert result.labels.tolist() == [1, 1]
    assert list(result.probabilities) == [0, 1, 2]
    assert result.workers.index.tolist() == [0, 1, 7, 50]
    assert "knows 3 of these 4 workers" in result.summary
    assert aggregate(DISPUTED, "vote").labels["x"] == 0


def test_the_saved_counts_are_the_posteriors_sums_and_they_last(tmp_path):
    frame, path = crowd_table()[0], tmp_path / "fit.json"
    result = aggregate(frame, "vote")
    result.save_fit(path)
    expected = np.zeros((8, 3, 3))
    for item, worker, label in frame.to_numpy():
        expected[worker, :, label] += result.probabilities.loc[item]

    def counts():
        fit, total = read_fit(path)[0], np.zeros((51, 3, 3))
        np.add.at(total, (fit.workers.to_numpy()[fit.worker], fit.true, fit.label), fit.weight)
        return total

    assert_allclose(counts()[:8], expected, atol=1e-3)
    aggregate(DISPUTED, "ds", prior=path).save_fit(path)
    assert_allclose(counts()[2:7], expected[2:7], atol=1e-3)
    assert_allclose(counts().sum(), len(frame) + 4, atol=0.02)
    assert read_fit(path)[0].items == 202


def test_sets_after_single_labels_and_a_new_class(first):
    batch = DISPUTED.assign(label=["0|2", "0", "1|3", "3"])
    result = aggregate(batch, prior=first)
    assert list(result.probabilities) == ["0", "1", "2", "3"]
    assert result.labels["x"] in ("1", "3")


def test_a_raters_bias_is_remembered(tmp_path):
    rng, bias = np.random.default_rng(0), np.array([-2, 0, 2])
    frame = pd.DataFrame({"item": np.repeat(range(200), 3), "worker": np.tile(range(3), 200)})
    frame["label"] = rng.normal(5, 2, 200)[frame["item"]] + rng.normal(bias[frame["worker"]], 0.3)
    aggregate(frame, task="regression").save_fit(tmp_path / "fit.json")
    batch = pd.DataFrame({"item": ["x", "y"], "worker": [0, 2], "label": [5.0, 5.0]})
    assert_allclose(
        aggregate(batch, task="regression", prior=tmp_path / "fit.json").labels, [7, 3], atol=0.2
    )
    error = aggregate(batch, task="regression", prior=tmp_path / "fit.json").workers["error"]
    assert_allclose(error, 2, atol=0.15)
    with pytest.raises(InputError, match="--task regression"):
        aggregate(DISPUTED, prior=tmp_path / "fit.json")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 4}, "upgrade"),
        ({"batches": []}, "damaged"),
        ({"batches": [{}]}, "damaged"),
        ({"format": "other"}, "not an lfc-jax fit"),
        ({"worker": [99]}, "damaged"),
        ({"weight": None}, "damaged"),
        ({"record": [[1, 2]]}, "damaged"),
        ({"label": []}, "damaged"),
        ({"classes": ["a", "b", "c"]}, "none of its classes"),
    ],
)
def test_a_wrong_file_is_refused(first, change, message, tmp_path):
    path = tmp_path / "fit.json"
    first.save_fit(path)
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(InputError, match=message):
        aggregate(DISPUTED, prior=path)


def test_the_workers_table_uses_the_history(first, tmp_path):
    first.save_fit(tmp_path / "fit.json")
    workers = aggregate(DISPUTED, prior=tmp_path / "fit.json").workers
    columns = ["accuracy", "accuracy_lower", "accuracy_upper"]
    assert_allclose(
        workers.loc[[0, 1, 7], columns], first.workers.loc[[0, 1, 7], columns], atol=0.02
    )
    assert workers["flag"].tolist() == [*first.workers["flag"][[0, 1, 7]], ""]
    assert workers["flag"].any() and workers["annotations"].tolist() == [1] * 4


def test_an_earlier_batch_that_nothing_checked_vouches_for_nobody(tmp_path):
    alone = pd.DataFrame({"item": range(200), "worker": 0, "label": np.arange(200) % 2})
    aggregate(alone).save_fit(tmp_path / "fit.json")
    later = alone.assign(item=range(200, 400))
    assert aggregate(later, prior=tmp_path / "fit.json").workers.loc[0, "accuracy"] == 0.5
