"""Votes with no worker: as rows, counts or shares."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from lfc_jax import InputError, aggregate, report, train
from tests.report.crowds import skilled

CLASSES = "cat,dog,fox"
COUNTS = pd.DataFrame({"item": list("abc"), "cat": [3, 0, 1], "dog": [1, 2, 1], "fox": [0, 0, 3]})
SHARES = COUNTS.set_index("item").pipe(lambda x: x.div(x.sum(axis=1), axis=0))


def counted(**options):
    return aggregate(COUNTS, count_cols=CLASSES, **options)


def shared(**options):
    return aggregate(SHARES.reset_index(), share_cols=CLASSES, **options)


@pytest.mark.parametrize("run", [counted, shared])
def test_auto_counts_and_rates_nobody(run):
    result = run()
    assert result.method == "vote"
    assert_allclose(result.probabilities, SHARES, atol=1e-6)
    assert result.workers.empty
    assert "Warning" not in result.summary
    assert "Items" in result._repr_html_()


def test_shares_do_not_say_how_many_voted():
    result = shared()
    assert result.items["annotations"].isna().all()
    assert np.isnan(report.agreement(result))
    assert report.least_certain(result, 1)["answers"].item() == pytest.approx(
        {"fox": 0.6, "cat": 0.2, "dog": 0.2}
    )
    for needs_counts in (result.suggest, result.answers_needed):
        with pytest.raises(InputError, match="--count-cols"):
            needs_counts()


@pytest.mark.parametrize("task", ["classification", "multilabel", "regression"])
def test_hiding_the_workers_changes_neither_the_vote_nor_agreement(task):
    frame = skilled([0.9, 0.8, 0.7, 0.7, 0.6], items=200, classes=3)
    frame["label"] = frame["label"].str[1:].astype(int)
    named = aggregate(frame, "vote", task=task)
    hidden = aggregate(frame.drop(columns="worker"), task=task, anonymous=True)
    pd.testing.assert_frame_equal(hidden.items, named.items)
    assert report.agreement(hidden) == pytest.approx(report.agreement(named))
    assert_allclose(report.confusion_table(hidden), report.confusion_table(named))
    # Sorted by label, an item's first and second votes would look like copies.
    assert "copy" not in hidden.summary
    assert hidden.suggest()["gain"].max() > 0
    assert hidden.answers_needed()["answers"].max() == 5


@pytest.mark.parametrize("options", [{"method": "ds"}, {"method": "guarded"}, {"trusted": "0"}])
def test_what_needs_workers_is_refused(options):
    with pytest.raises(InputError, match="the votes have no workers"):
        counted(**options)


def test_no_fit_is_saved_or_used(tmp_path):
    with pytest.raises(InputError, match="the votes have no workers"):
        counted().save_fit(tmp_path / "fit.json")
    earlier = aggregate(pd.DataFrame({"item": 0, "worker": [0, 1], "label": ["cat", "dog"]}), "ds")
    with pytest.raises(InputError, match="--prior needs"):
        counted(prior=earlier)


def test_the_command_refuses_before_it_writes(lfc, write, tmp_path):
    path, out = write(COUNTS.to_csv(index=False)), tmp_path / "labels.csv"
    flags = "--count-cols", CLASSES, "--out", out, "--workers-out", tmp_path / "workers.csv"
    assert lfc("aggregate", path, *flags)[0] == 2
    assert not out.exists()


def test_a_wild_rating_turns_auto_to_the_median():
    ratings = np.random.default_rng(0).integers(1, 6, (40, 3))
    ratings[0] = 2, 3, 999
    frame = pd.DataFrame({"item": np.repeat(range(40), 3), "label": ratings.ravel()})
    result = aggregate(frame, task="regression", anonymous=True)
    assert (result.method, result.labels[0]) == ("median", 3)
    assert "such as 999 for item" in result.summary


@pytest.mark.parametrize("run", [counted, shared])
def test_gold_and_the_page(run, tmp_path):
    result = run(gold={"a": "dog"})
    assert result.labels.tolist() == ["dog", "dog", "fox"]
    result.report(page := tmp_path / "report.html")
    assert "nobody can be rated" in page.read_text()


def test_training_weighs_each_class_by_its_share():
    x = np.random.default_rng(0).normal(size=(200, 2))
    cat = np.where(x[:, 0] > 0, 0.9, 0.1)
    frame = pd.DataFrame({"item": range(200), "cat": cat, "dog": 1 - cat})
    model = train(frame, x, share_cols="cat,dog", progress=False)
    assert (model.method, len(model.workers)) == ("ridge", 0)
    assert ((model.predict(x)["label"] == "cat") == (x[:, 0] > 0)).mean() > 0.9
    with pytest.raises(InputError, match="the votes have no workers"):
        train(frame, x, method="likelihood", share_cols="cat,dog")
