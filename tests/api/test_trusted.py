"""`trusted=`: the workers who define the truth."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from experiments.designs import crowds
from experiments.designs.scores import accuracy, rmse
from lfc_jax import InputError, aggregate
from tests.toy import crowd_table


def people_on(job, items):
    frame = job.frame
    return frame[frame["worker"].str.startswith("model") | (frame["item"] < items)]


@pytest.mark.parametrize("method", ["auto", "ds", "vote"])
def test_the_people_are_followed_and_the_models_fall_short(method):
    job = crowds.models(np.random.default_rng(0))
    result = aggregate(job.frame, method, trusted="person*")
    assert accuracy(job, result) >= 0.93
    assert result.workers["matches"].tolist() == ["worse"] * 3 + [""] * 3
    assert_allclose(result.workers["accuracy"][:3], 0.7, atol=0.08)


def test_where_only_the_others_answered_confidence_is_what_they_earned():
    job = crowds.models(np.random.default_rng(0))
    result = aggregate(people_on(job, 1000), trusted=["person0", "person1", "person2"])
    right = result.labels == job.truth
    assert right[:1000].mean() > 0.92
    assert_allclose(result.confidence[1000:].mean(), right[1000:].mean(), atol=0.06)
    assert "label the other 2,000" in result.summary


def test_one_trusted_worker_is_never_overruled_and_teaches_what_the_others_mean():
    truth = np.arange(300) % 3
    others = [
        pd.DataFrame({"item": range(300), "worker": j, "label": (truth + 1) % 3}) for j in "abc"
    ]
    expert = pd.DataFrame({"item": range(200), "worker": "x", "label": truth[:200]})
    result = aggregate(pd.concat([*others, expert]), trusted="x")
    assert (result.labels == truth).all() and (result.confidence[:200] == 1).all()
    assert (result.workers["matches"][:3] == "unclear").all()


def test_the_others_break_a_tie_of_the_trusted_but_add_no_class():
    frame = crowd_table()[0]
    tie = pd.DataFrame({"item": 200, "worker": [6, 7, 3, 4, 5], "label": [1, 2, 2, 0, 0]})
    p = aggregate(pd.concat([frame, tie]), "vote", trusted=[6, "7"]).probabilities.loc[200]
    assert p[0] == 0 and p[2] > p[1] > 0


def test_gold_outranks_the_trusted():
    frame = pd.DataFrame({"item": list("ttuu"), "worker": list("abab"), "label": list("xyxy")})
    assert aggregate(frame, trusted="a", gold={"t": "y"}).labels.tolist() == ["y", "x"]


def test_ratings_are_put_on_the_scale_of_the_trusted():
    job = crowds.rating_models(np.random.default_rng(0))
    frame = people_on(job, 1000).copy()
    frame.loc[frame["worker"].str.startswith("model"), "label"] += 3
    result = aggregate(frame, task="regression", trusted="person*")
    assert abs((result.labels - job.truth)[1000:].mean()) < 0.15 and rmse(job, result) < 1.15
    assert pd.Series(job.truth).between(result.items["lower"], result.items["upper"]).mean() > 0.87
    assert_allclose(result.workers["bias"], [3, 3, 3, 0, 0, 0], atol=0.15)
    assert result.workers["matches"].tolist() == ["worse"] * 3 + [""] * 3


def test_tags(write):
    text = "Ann B-PER O O\nran O O O\n\n" * 20 + "Ann ? O O\nsat ? O O\n\n"
    path = write(text, "answers.conll")
    plain = aggregate(path, "vote", task="sequence")
    result = aggregate(path, task="sequence", trusted=[plain.workers.index[0]])
    assert set(plain.labels) == {"O"}
    assert result.labels.tolist()[:40] == ["B-PER", "O"] * 20 and len(result.labels) == 42


@pytest.mark.parametrize(
    ("names", "expected"),
    [("a,b", ["a,b"]), ("c[1], b", ["b", "c[1]"]), ("*]", ["c[1]"]), (["b", "a*"], ["a,b", "b"])],
)
def test_names(names, expected):
    frame = pd.DataFrame({"item": 0, "worker": ["a,b", "b", "c[1]", "c1"], "label": list("xyxy")})
    workers = aggregate(frame, "vote", trusted=names).workers
    assert workers.index[workers["trusted"]].tolist() == expected


@pytest.mark.parametrize("names", ["7,nobody", "", [], "?"])
def test_a_name_that_matches_nobody_is_refused(names):
    with pytest.raises(InputError, match="--trusted"):
        aggregate(crowd_table()[0], "vote", trusted=names)


def test_the_command_and_its_report(lfc, write, tmp_path):
    path = write(crowd_table()[0].to_csv(index=False))
    outputs = "--workers-out", tmp_path / "w.csv", "--report", tmp_path / "r.html"
    status, _, said = lfc("aggregate", path, "--method", "vote", "--trusted", "5,6,7", *outputs)
    assert status == 0 and "Trusted 3 workers" in said
    assert pd.read_csv(tmp_path / "w.csv")["matches"][:2].tolist() == ["worse", "worse"]
    assert "Who matches the trusted workers?" in (tmp_path / "r.html").read_text("utf-8")


@pytest.mark.parametrize("task", ["classification", "regression", "multilabel"])
def test_the_margin_reaches_the_verdict_the_summary_and_the_report(task, tmp_path):
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=(500, 1)) ^ (rng.random((500, 3)) > [0.9, 0.9, 0.7])
    job = partial(aggregate, pd.DataFrame(labels, columns=list("abc")), "vote", task=task)
    strict, loose = (job(worker_cols="*", trusted="a,b", margin=x) for x in (None, 0.6))
    assert [x.workers["matches"]["c"] for x in (strict, loose)] == ["worse", "as well"]
    assert "within the margin of 0.6: 1 worker" in loose.summary
    if task == "regression":
        loose.report(page := tmp_path / "report.html")
        assert "more than 60% of the ratings" in page.read_text("utf-8")


@pytest.mark.parametrize("margin", [-0.1, 5, float("nan"), "wide"])
def test_a_bad_margin_is_refused(margin):
    with pytest.raises(InputError, match="margin must be"):
        aggregate(crowd_table()[0], "vote", trusted="7", margin=margin)


@pytest.mark.parametrize(
    ("name", "task", "trusted"),
    [
        ("panels/summeval_coherence", "regression", ["gemini_flash", "gpt-4o", "llama-31"]),
        (
            "llmjudge",
            "classification",
            ["NISTRetrieval-instruct0", "RMITIR-GPT4o", "TREMA-rubric0"],
        ),
    ],
)
def test_the_usual_answer_falls_short_of_real_models(real_data, name, task, trusted):
    frame = pd.read_csv(real_data(name) / "annotations.csv", usecols=["item", "worker", "label"])
    frame = frame[frame["worker"].isin(trusted)]
    one, usual = frame.drop_duplicates("item"), frame["label"].mode()[0]
    nearly = one["label"].where(np.arange(len(one)) % 10 == 0, usual)
    added = one.assign(worker="always", label=usual), one.assign(worker="nearly", label=nearly)
    workers = aggregate(pd.concat([frame, *added]), "vote", task=task, trusted=trusted).workers
    assert (workers.loc[["always", "nearly"], "match_gap"] > -0.05).all()
    assert (workers.loc[["always", "nearly"], "matches"] == "worse").all()
