"""Folders written in each format version must keep opening. Never write them again."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from safetensors.numpy import load_file

from lfc_jax import Model, aggregate


def test_a_version_1_model_predicts_what_its_weights_say():
    folder = Path(__file__).with_name("model-v1")
    stored = json.loads((folder / "model.json").read_text())
    w, x = load_file(folder / stored["weights"]), np.array([[3.0, 0.5], [-1.0, 2.0]])
    scaled = (x - stored["inputs"]["mean"]) / stored["inputs"]["scale"]
    hidden = np.maximum(scaled @ w["params/hidden_0/kernel"] + w["params/hidden_0/bias"], 0)
    odds = np.exp(hidden @ w["params/output/kernel"] + w["params/output/bias"])
    model = Model.load(folder)
    found = model.predict(x)[["p_cat", "p_dog", "p_fox"]]
    assert_allclose(found, odds / odds.sum(1, keepdims=True), atol=1e-5)
    assert list(model.workers) == ["annotations", "mean_gate"]
    assert model.runs["method"].tolist() == ["select-simple", "vote"]


def test_a_version_1_fit_tells_which_worker_to_follow():
    batch = pd.DataFrame({"item": "t", "worker": ["good", "poor"], "label": ["dog", "cat"]})
    result = aggregate(batch, "ds", prior=Path(__file__).with_name("fit-v1.json"))
    assert result.probabilities.loc["t", "dog"] > 0.99
    assert_allclose(result.workers["accuracy"], [102 / 103, 51 / 103], atol=1e-3)


def test_a_version_1_fit_is_saved_again_whole(tmp_path):
    batch = pd.DataFrame({"item": "t", "worker": ["good", "poor"], "label": ["dog", "cat"]})
    aggregate(batch, "ds", prior=Path(__file__).with_name("fit-v1.json")).save_fit(tmp_path / "f")
    stored = json.loads((tmp_path / "f").read_text())
    assert (stored["version"], stored["items"], stored["record"][0]) == (3, 101, [101, 101])
    assert_allclose(sum(stored["weight"]), 202, atol=0.01)


@pytest.mark.parametrize(
    "name",
    [
        *(f"{kind}-v1" for kind in ("text", "tagger", "regression")),
        *(
            f"{kind}-v2"
            for kind in ("ridge", "ngrams", "encoder", "multilabel", "average", "regression")
        ),
    ],
)
def test_a_stored_model_predicts_as_it_did_and_can_be_saved_again(name, tmp_path):
    folder = Path(__file__).with_name(name)
    encoder = folder.with_name("tiny-encoder") if name.startswith("encoder") else None
    model = Model.load(folder, encoder=encoder)
    model.save(tmp_path)
    for opened in (model, Model.load(tmp_path, encoder=encoder)):
        found = opened.predict(next(folder.glob("new.*")))
        expected = pd.read_csv(folder / "predicted.csv", keep_default_na=False)
        found = found.astype({"item": expected["item"].dtype})
        assert_frame_equal(found, expected, check_dtype=False, atol=1e-5)
        assert opened.summary == json.loads((folder / "model.json").read_text())["summary"]
        workers = pd.read_csv(folder / "workers.csv", index_col="worker")
        assert_frame_equal(opened.workers, workers, atol=1e-6)


def test_version_1_fits_of_sets_and_ratings_give_what_they_gave():
    def next_batch(kind, label, **options):
        batch = pd.DataFrame({"item": "t", "worker": [1, 3], "label": label})
        return aggregate(batch, prior=Path(__file__).with_name(f"fit-{kind}-v1.json"), **options)

    sets = next_batch("sets", ["cat|dog", "fox"], method="slc", restarts=1)
    assert_allclose(sets.probabilities.loc["t"], [0.288498, 0.703199, 0.008302], atol=1e-4)
    ratings = next_batch("ratings", [60, 20], method="gaussian", task="regression").items
    assert_allclose(ratings[["label", "deviation"]], [[53.860271, 5.051971]], atol=1e-3)


@pytest.mark.parametrize(
    ("name", "method", "task", "label", "expected"),
    [
        ("fit", "ds", "classification", ["cat", "dog"], {"p_dog": 0.957203, "accuracy": 0.858161}),
        ("fit-sets", "shrunk", "classification", ["cat|dog", "fox"], {"p_fox": 0.832224}),
        ("fit-ratings", "gaussian", "regression", [60, 20], {"label": 29.3373, "error": 4.484863}),
    ],
)
def test_a_version_2_fit_gives_what_it_gave(name, method, task, label, expected):
    batch = pd.DataFrame({"item": "t", "worker": ["w1", "w6"], "label": label})
    result = aggregate(batch, method, task=task, prior=Path(__file__).with_name(f"{name}-v2.json"))
    found = {**result.to_frame().iloc[0], **result.workers.loc["w6"]}
    assert {column: found[column] for column in expected} == pytest.approx(expected, abs=1e-4)
