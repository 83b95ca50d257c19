import io
import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import lfc_jax
from tests import toy

NAMES = np.array(["cat", "dog", "fox"])
TRAIN = ["train", "crowd.csv", "--features", "x.csv", "--out", "model"]
VALID = ["--valid-features", "x.npy", "--valid-labels", "gold.csv"]


def long(a, label):
    return pd.DataFrame(
        {"item": np.asarray(a.item), "worker": np.asarray(a.worker, int), "label": label}
    )


def table(out):
    return pd.read_csv(io.StringIO(out))


@pytest.fixture(autouse=True)
def truth(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    x, truth, a = toy.blobs()
    x = 1000 + 50 * x
    long(a, NAMES[a.label]).to_csv("crowd.csv", index=False)
    pd.DataFrame(x).add_prefix("f").rename_axis("item").to_csv("x.csv")
    pd.Series(NAMES[truth], name="label").rename_axis("item").to_csv("gold.csv")
    np.save("x.npy", x)
    return NAMES[truth]


def test_coverage_is_searched_and_the_score_stands_beside_votes(lfc, truth):
    status, out, summary = lfc(*TRAIN, *VALID, "--method", "select-feature", "--epochs", 15)
    assert (status, out) == (0, "")
    score = float(re.search(r"select-feature +([\d.]+) .*\n +vote +[\d.]+", summary)[1])
    predicted = table(lfc("predict", "model", "x.csv")[1])
    assert list(predicted) == ["item", "label", "confidence", "p_cat", "p_dog", "p_fox"]
    assert (predicted["label"] == truth).mean() == pytest.approx(score, abs=1e-3)
    assert score > 0.9
    runs = pd.read_csv("model/runs.csv").query("method == 'select-feature'")
    assert len(runs) == 9
    assert runs["score"][runs["chosen"]].item() == runs["score"].max()
    assert {p.suffix for p in Path("model").iterdir()} == {".json", ".safetensors", ".csv", ".lock"}


@pytest.mark.parametrize("method", ["ds", "raykar", "jlc", "select-class"])
def test_without_gold_the_crowds_own_annotations_choose(lfc, truth, method):
    given = ["--coverage", 0.7] * method.startswith("select")
    summary = lfc(*TRAIN, "--method", method, "--epochs", 15, "--learning-rate", 0.01, *given)[2]
    assert "annotations of 30 held-out items" in summary
    assert "again with those settings, on all items" in summary
    assert (table(lfc("predict", "model", "x.npy")[1])["label"] == truth).mean() > 0.9


def test_a_saved_model_predicts_the_same_in_a_new_process():
    x, _, a = toy.blobs()
    model = lfc_jax.train(long(a, np.asarray(a.label, int) * 10), x, "vote", epochs=2, holdout=0)
    model.save("model")
    np.save("new.npy", x[:9] + 1)
    command = [sys.executable, "-m", "lfc_jax", "predict", "model", "new.npy"]
    out = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert_frame_equal(table(out), model.predict("new.npy"), atol=1e-6)
    loaded = lfc_jax.Model.load("model")
    assert_frame_equal(loaded.predict("new.npy"), model.predict("new.npy"), check_exact=True)
    assert_frame_equal(loaded.workers, model.workers)


def test_regression_is_in_the_users_units(lfc):
    x, truth, a = toy.ratings()
    long(a, 50 + 10 * np.asarray(a.label)).to_csv("crowd.csv", sep=";", decimal=",")
    pd.Series(50 + 10 * truth, name="label").rename_axis("item").to_csv("gold.csv")
    np.save("x.npy", x)
    summary = lfc(*TRAIN, "--features", "x.npy", *VALID, "--task", "regression", "--epochs", 40)[2]
    error = table(lfc("predict", "model", "x.npy")[1])["label"] - 50 - 10 * truth
    best = pd.read_csv("model/runs.csv").sort_values("score").iloc[0]
    assert f"Chose {best['method']}." in summary
    # The crowd rates 1.5 high, and the validation labels correct that.
    assert abs(error.mean()) < 0.1
    assert 0.3 * best["score"] < np.sqrt((error**2).mean()) < best["score"] < 4


def test_auto_on_candidate_sets_without_gold(truth):
    x, _, a = toy.blobs()
    extra = np.random.default_rng(0).choice(NAMES, len(a.item))
    frame = long(
        a, [f"{first}|{second}" for first, second in zip(NAMES[a.label], extra, strict=True)]
    )
    model = lfc_jax.train(frame, x, epochs=15, learning_rate=0.01, coverage=0.7, progress=False)
    assert "aggregated labels of 30 held-out items" in model.summary
    assert model.runs["method"].tolist() == ["ridge", "likelihood", "select-feature", "vote"]
    assert model.runs["score"].min() > 0.7
    assert model.method == model.runs["method"][model.runs["score"].idxmax()]
    assert (model.predict(x)["label"] == truth).mean() > 0.9


def test_texts_with_glove(lfc, truth):
    noise = np.random.default_rng(0).choice(["a", "the", "one"], len(truth))
    Path("x.txt").write_text(
        "".join(f"{w} {name.upper()} is here\n" for w, name in zip(noise, truth, strict=True))
    )
    Path("glove.txt").write_text("cat 1 0 0\ndog 0 1 0\nfox 0 0 1\nthe 0 0 0\n")
    options = [
        "--features",
        "x.txt",
        "--embeddings",
        "glove.txt",
        "--method",
        "vote",
        "--holdout",
        0,
    ]
    assert "has 4 of 8 words" in lfc(*TRAIN, *options, "--epochs", 25)[2]
    Path("glove.txt").unlink()
    Path("new.csv").write_text("item,text\nq,the fox is here\nr,a dog is here\n")
    assert table(lfc("predict", "model", "new.csv")[1])["label"].tolist() == ["fox", "dog"]
    assert "holds numbers" in lfc("predict", "model", "x.npy")[2]


@pytest.mark.parametrize("method", ["auto", "ds"])
def test_conll_columns(lfc, method):
    tags = {"in": "O", "New": "B-LOC", "York": "I-LOC"}
    lines = [
        [f"{w} {tags[w]} {tags[w]} {'?' if i % 2 else 'O'}\n" for w in list(tags)[i % 2 :]]
        for i in range(16)
    ]
    Path("crowd.conll").write_text("\n".join(map("".join, lines)))
    Path("gold.conll").write_text("in O\nNew B-LOC\nYork I-LOC\n")
    options = [
        "--task",
        "sequence",
        "--method",
        method,
        "--epochs",
        20,
        "--valid-labels",
        "gold.conll",
    ]
    assert "Span F1" in lfc("train", "crowd.conll", "--out", "model", *options)[2]
    predicted = table(lfc("predict", "model", "gold.conll")[1])
    assert dict(zip(predicted["token"], predicted["label"], strict=True)) == tags


def test_a_diverged_run_is_an_error_and_never_a_model(lfc):
    quick = ["--method", "vote", "--epochs", 2, "--holdout", 0]
    status, _, error = lfc(*TRAIN, *quick, "--learning-rate", 1e20)
    assert (status, "diverged" in error, Path("model").exists()) == (2, True, False)
    lfc(*TRAIN, *quick)
    earlier = lfc("predict", "model", "x.csv")
    assert lfc(*TRAIN, *quick, "--learning-rate", 1e20)[0] == 2
    assert lfc("predict", "model", "x.csv") == earlier


def test_prediction_checks_its_columns_and_its_folder(lfc):
    lfc(*TRAIN, "--method", "vote", "--epochs", 2, "--holdout", 0)
    x = pd.read_csv("x.csv")
    x.iloc[:, ::-1].to_csv("reversed.csv", index=False)
    x.drop(columns="f2").to_csv("fewer.csv", index=False)
    assert lfc("predict", "model", "reversed.csv") == lfc("predict", "model", "x.csv")
    assert "lacks the feature columns 'f2'" in lfc("predict", "model", "fewer.csv")[2]
    manifest = json.loads(Path("model/model.json").read_text())
    for change, message in [
        ({"version": 99}, "upgrade"),
        ({"backbone": {}}, "damaged"),
        ({"task": "none"}, "damaged"),
        ({"weights": "../x.csv"}, "damaged"),
    ]:
        Path("model/model.json").write_text(json.dumps(manifest | change))
        assert message in lfc("predict", "model", "x.csv")[2]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--method select-target", "does not suit --task classification"),
        ("--method best", "method must be one of"),
        ("--task regression", "row 2: the label '...' is not a finite number"),
        ("--valid-labels gold.csv", "give both"),
        ("--features few.npy", r"no features for 14\d items of crowd.csv: '3'"),
        ("--out .", "holds other files"),
        ("--coverage 2", "coverage"),
        ("--method vote --coverage 0.5", "coverage is for"),
        ("--epochs 0", "epochs"),
        ("--embeddings gold.csv", "embeddings are for texts"),
    ],
)
def test_bad_input_is_one_line_and_status_2(lfc, arguments, cause):
    np.save("few.npy", np.ones((3, 2)))
    status, _, error = lfc(*TRAIN, *arguments.split())
    assert (status, error.count("\n"), Path("model").exists()) == (2, 1, False)
    assert re.search(cause, error)


def test_training_removes_its_own_checkpoints_and_keeps_another_experiments(lfc, truth):
    other = Path("model/.checkpoints/job-member-done.safetensors")
    other.parent.mkdir(parents=True)
    other.touch()
    assert lfc(*TRAIN, "--method", "vote", "--epochs", 1, "--holdout", 0)[0] == 0
    assert list(other.parent.iterdir()) == [other]
