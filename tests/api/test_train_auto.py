import io
import json
import shutil

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from PIL import Image

import lfc_jax
from lfc_jax import InputError, Model
from lfc_jax.models import representations
from tests import contents
from tests.contents import ITEMS, NAMES
from tests.pretrained import tiny


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def reopened(model, new):
    model.save("model")
    table = Model.load("model").predict(new)
    assert_frame_equal(table, model.predict(new), check_exact=True)
    return table


def test_texts_get_a_linear_model_and_no_network(capsys):
    frame, _, truth = contents.classes()
    model = lfc_jax.train(frame.assign(text=np.array(contents.texts(truth))[frame["item"]]), "text")
    assert "Expect about" in capsys.readouterr().err
    assert model.runs["method"].tolist() == [model.method] == ["ridge"]
    assert reopened(model, ["The FOX is here", "one dog"])["label"].tolist() == ["fox", "dog"]
    with pytest.warns(UserWarning, match="no word was seen in training in 1 text"):
        assert model.predict(["zebra"])["confidence"].item() < 0.6


def test_numbers_get_a_calibrated_mean_of_the_best():
    frame, x, truth = contents.classes(extra=60)
    model = lfc_jax.train(frame, x, epochs=12, learning_rate=0.01, coverage=0.7, progress=False)
    assert {"ridge", "likelihood"} <= set(model.members)
    assert "vote" not in model.members[1:]
    assert "Calibrated the confidence on 48 held-out items" in model.summary
    table = reopened(model, x)
    assert (table["label"] == truth).mean() > 0.88
    assert table["confidence"].mean() == pytest.approx((table["label"] == truth).mean(), abs=0.1)
    assert Model.load("model").members == model.members


def test_a_time_budget_leaves_out_the_networks_and_says_so():
    frame, x, _ = contents.classes()
    model = lfc_jax.train(frame, x, time_budget=0.01, progress=False)
    assert model.members == ("ridge",)
    assert "no room for select-feature, likelihood, annot-mix, vote" in model.summary
    assert model.curves.empty
    with pytest.raises(InputError, match="time-budget chooses among auto's"):
        lfc_jax.train(frame, x, "vote", time_budget=5)


def test_features_too_large_for_memory_get_only_networks(monkeypatch):
    monkeypatch.setattr(representations, "MAX_NUMBERS", 100)
    frame, x, _ = contents.classes()
    model = lfc_jax.train(frame, x, epochs=1, holdout=0, progress=False)
    assert model.members == ("select-feature",)
    with pytest.raises(InputError, match="too many numbers for ridge"):
        lfc_jax.train(frame, x, "ridge")


def test_noise_gets_a_warning():
    frame, x, _ = contents.classes(apart=0)
    assert "no better than chance" in lfc_jax.train(frame, x, "ridge", progress=False).summary


def test_ridge_on_ratings_several_labels_and_tags(tmp_path):
    frame, x, truth = contents.ratings(extra=60)
    valid = {"valid_features": x, "valid_labels": pd.Series(truth + 20)[ITEMS:]}
    model = lfc_jax.train(frame, x, "ridge", task="regression", **valid)
    assert np.abs(reopened(model, x)["label"] - truth - 20).mean() < 4

    frame, x, truth = contents.ticks(extra=60)
    model = lfc_jax.train(frame, x, "ridge", task="multilabel")
    assert ((reopened(model, x).filter(like="p_") > 0.5) == truth).mean(axis=None) > 0.88
    assert model.runs["score"].item() > 0.6

    truth = contents.conll(path := tmp_path / "crowd.conll")
    model = lfc_jax.train(path, task="sequence")
    assert (reopened(model, path)["label"] == truth).all()
    assert model.runs["score"].item() > 0.8


def test_a_folder_records_its_encoder_and_refuses_another(lfc, tmp_path):
    frame, _, truth = contents.classes()
    frame.to_csv("crowd.csv", index=False)
    encoder = tiny.text_encoder(tmp_path / "encoder", words=list(NAMES))
    (tmp_path / "texts.txt").write_text("\n".join(truth))
    train = "train", "crowd.csv", "--features", "texts.txt", "--encoder", encoder, "--out", "model"
    assert lfc(*train, "--method", "ridge")[0] == 0
    stored = json.loads((tmp_path / "model" / "model.json").read_text())["inputs"]
    assert stored["weights_hash"] == lfc_jax.load_encoder(encoder).weights_hash
    predicted = lfc("predict", "model", "texts.txt")[1]
    assert (pd.read_csv(io.StringIO(predicted))["label"] == truth).all()

    shutil.move(encoder, "moved")
    assert lfc("predict", "model", "texts.txt", "--encoder", "moved")[1] == predicted
    tiny.text_encoder(encoder, seed=1, words=list(NAMES))
    status, _, error = lfc("predict", "model", "texts.txt")
    assert (status, error.count("\n")) == (2, 1)
    assert "not those that the model was trained with" in error


def test_a_named_method_trains_on_a_folder_of_images(tmp_path):
    frame, _, truth = contents.classes()
    (folder := tmp_path / "images").mkdir()
    for item, name in enumerate(truth):
        Image.new("RGB", (8, 8), tuple(255 * (name == NAMES))).save(folder / f"{item}.png")
    encoder = tiny.image_encoder(tmp_path / "encoder")
    model = lfc_jax.train(frame, folder, "vote", encoder=encoder, epochs=20, holdout=0)
    table = reopened(model, folder)
    assert (table["label"] == truth[table["item"].astype(int)]).all()
    with pytest.raises(InputError, match="holds texts"):
        model.predict(["a dog"])
    (folder / "7.png").unlink()
    with pytest.raises(InputError, match="no image for 1 item"):
        lfc_jax.aggregate(frame, features=folder, encoder=encoder)
