"""Results of `lfc_jax.train` that would be wrong without a word."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from lfc_jax import InputError, Model, aggregate, train
from tests import toy

X, TRUTH, CROWD = toy.blobs()
NAMES = np.array(["cat", "dog", "fox"])
QUICK = {"epochs": 15, "learning_rate": 0.01, "holdout": 0, "progress": False}
ITEM, WORKER = np.asarray(CROWD.item), np.asarray(CROWD.worker)
FRAME = pd.DataFrame({"item": ITEM, "worker": WORKER, "label": NAMES[CROWD.label]})


def export(label, gold):
    """As Figure Eight writes it. ``gold`` has an answer, or a blank, for each item."""
    columns = {"_unit_id": ITEM, "_worker_id": WORKER, "_tainted": False}
    return pd.DataFrame(columns | {"q": label, "q_gold": np.asarray(gold)[ITEM]})


# Everyone takes a fox for a cat, and the foxes are the control tasks.
MISTAKEN = np.where(TRUTH[ITEM] == 2, "cat", FRAME["label"])
FOXES = np.where(TRUTH == 2, "fox", "")


@pytest.mark.parametrize("method", ["vote", "glad", "raykar", "select-simple"])
def test_an_exports_gold_is_trained_on(method):
    model = train(export(MISTAKEN, FOXES), X, method, **QUICK)
    assert f"Fixed {(TRUTH == 2).sum()} items at the export's own gold" in model.summary
    assert (model.predict(X)["label"] == NAMES[TRUTH]).mean() > 0.9


def test_the_commands_gold_is_trained_on_and_validated_against(lfc, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FRAME.assign(label=MISTAKEN).to_csv("crowd.csv")
    pd.Series(FOXES, name="label").rename_axis("item").to_csv("gold.csv")
    np.save("x.npy", X)
    options = "--features x.npy --gold gold.csv --method vote --epochs 15 --learning-rate 0.01"
    assert lfc("train", "crowd.csv", "--out", "model", *options.split())[0] == 0
    model = Model.load("model")
    assert (model.predict(X)["label"] == NAMES[TRUTH]).mean() > 0.9
    assert model.runs["score"].item() > 0.75


@pytest.mark.parametrize("scale", [None, "low,mid,high"], ids=["numbers", "words"])
def test_an_exports_gold_ratings_are_used(scale):
    steps = np.array((scale or "1,2,3").split(","))
    gold = np.where(TRUTH == 2, steps[2], "").astype(object)
    gold[np.flatnonzero(TRUTH == 0)[0]] = "|".join(steps[:2])
    source = export(steps[TRUTH[ITEM] % 2], gold)
    options = {"task": "regression", "classes": scale}
    result = aggregate(source, "vote", gold={np.flatnonzero(TRUTH == 1)[0]: steps[1]}, **options)
    assert_allclose(result.labels, TRUTH[result.labels.index] + 1)
    assert "Not fixed: 1 item with several gold answers" in result.summary
    found = train(source, X, "vote", **options, **QUICK).predict(X)["label"]
    assert_allclose(found.groupby(TRUTH).mean(), [1, 2, 3], atol=0.25)


def test_gold_tags_are_trained_on(write):
    crowd = write("in O O\nRome O O\n\nin O O\nbed O B-X\n\n" * 2, "crowd.conll")
    gold = write("in O\nRome B-LOC\n", "gold.conll")
    model = train(crowd, method="vote", task="sequence", gold=gold, **QUICK)
    assert model.predict(gold)["label"].tolist() == ["O", "B-LOC"]


def test_a_feature_that_was_constant_is_ignored_and_a_wild_one_is_named(tmp_path):
    x = X.copy()
    x[:, 4], x[:, 5] = 7, np.where(TRUTH, np.float32(0.3), np.nextafter(np.float32(0.3), 1))
    train(FRAME, x, "vote", **QUICK).save(tmp_path)
    model, later = Model.load(tmp_path), x + np.array([0, 0, 0, 0, 500, 1])
    found = model.predict(later)
    assert found.equals(model.predict(x))
    assert "Ignored 2 features of the features array, constant" in found.attrs["summary"]
    assert "Ignored" not in model.predict(x).attrs["summary"]
    with pytest.warns(UserWarning, match="1 feature .* far outside the training range: '3'"):
        model.predict(x + np.array([0, 0, 0, 500, 0, 0]))


def test_a_version_1_model_warns_of_a_feature_that_may_have_been_constant(lfc, write):
    folder = Path(__file__).parents[1] / "stored" / "regression-v1"
    status, _, summary = lfc("predict", folder, write("item,a,b,c,d,fixed\np,0,0,0,1,4\n"))
    assert (status, summary.count("never varied in training: 'fixed'")) == (0, 1)


@pytest.mark.parametrize("seed", [0, 4])
def test_the_epoch_that_is_kept_is_about_as_sure_as_it_is_right(seed):
    """Held-out accuracy peaks by chance within a few epochs, at a confidence near .5."""
    rng, truth = np.random.default_rng(seed), np.arange(1200) % 3
    x = 3.2 * np.eye(6)[truth] + rng.normal(size=(1200, 6))
    item, worker = np.divmod(np.arange(600), 3)
    label = np.where(rng.random(600) < 0.85, item % 3, (item + rng.integers(1, 3, 600)) % 3)
    frame = pd.DataFrame({"item": item, "worker": worker, "label": label})
    found = train(frame, x[:200], "vote", progress=False).predict(x[200:])
    assert (found["label"] == truth[200:]).mean() > 0.93
    assert found["confidence"].mean() > 0.75


def test_annot_mix_finds_the_spammer_and_its_curve_is_kept(tmp_path):
    heard = []
    train(FRAME, X, "annot-mix", callback=heard.append, **QUICK).save(tmp_path)
    model = Model.load(tmp_path)
    assert (model.predict(X)["label"] == NAMES[TRUTH]).mean() > 0.95
    assert model.workers["accuracy"][3] < model.workers["accuracy"][:3].min() - 0.2
    assert model.curves["epoch"].tolist() == list(range(1, 16))
    assert pd.DataFrame(heard)[["method", "loss"]].equals(model.curves[["method", "loss"]])
    with pytest.raises(InputError, match="needs features that are numbers"):
        train(FRAME, ["a text"] * 150, "annot-mix")


def test_tags_too_many_to_pad_are_refused_at_once(write, monkeypatch):
    monkeypatch.setattr("lfc_jax.tasks.tags.MAX_LABEL_CELLS", 11)
    path = write("a O O\nb B-X O\nc O O\n\nd B-X B-X\n", "tags.conll")
    with pytest.raises(InputError, match="12 annotations × tokens, and the most is 11"):
        train(path, task="sequence")
