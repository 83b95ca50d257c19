"""Folders written in each format version must keep opening. Never write them again."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose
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
