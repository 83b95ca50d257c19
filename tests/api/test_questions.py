"""``question="all"`` and patterns."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from lfc_jax import InputError, aggregate, report
from tests.report.crowds import questionnaire


@pytest.fixture(scope="module")
def frame():
    return questionnaire()


@pytest.fixture(scope="module")
def result(frame):
    return aggregate(frame, "vote", question="all")


def test_each_question_is_as_if_run_alone(frame, result):
    assert list(result.questions) == ["q_pet", "q_size"]
    for name in result.questions:
        alone = aggregate(frame, "vote", label_col=name)
        pd.testing.assert_frame_equal(result.items.xs(name, level="question"), alone.items)
        p = result.probabilities.xs(name, level="question")
        assert_allclose(p[alone.probabilities.columns], alone.probabilities)
        assert p.drop(columns=alone.probabilities.columns).isna().all(axis=None)
    assert result.to_frame().columns[:4].tolist() == ["item", "label", "confidence", "question"]


def test_columns_that_are_no_answers_are_named(result):
    for name, what in {
        "text": "free text|one value for each item",
        "country": "one value for each worker",
        "seconds": "times",
        "response_id": "ids",
    }.items():
        assert any(f"{name!r}, which holds {x}" in result.summary for x in what.split("|"))


def test_the_workers_are_judged_on_all_their_answers(frame, result):
    hits = sum(
        (frame[name] == frame["item"].map(one.labels)).groupby(frame["worker"]).sum()
        for name, one in result.questions.items()
    )
    workers = result.workers
    assert (workers["annotations"] == 120).all()
    assert_allclose(workers["accuracy"], (hits + 1) / 122, atol=0.02)
    assert workers.loc["w4", ["flag", "flagged_on"]].tolist() == [
        "always the same answer",
        "q_size",
    ]


@pytest.mark.parametrize(
    ("wanted", "names"),
    [("q_*", ["q_pet", "q_size"]), ("*size", ["q_size"]), ("country,q_pet", ["country", "q_pet"])],
)
def test_a_pattern_or_a_list(frame, wanted, names):
    assert sorted(aggregate(frame, "vote", question=wanted).questions) == names


def test_an_exports_question_may_be_called_all(write):
    path = write("HITId,WorkerId,AssignmentId,Answer.all,Answer.other\nh,w,a,yes,no\n")
    assert aggregate(path, "vote", question="all").labels.to_dict() == {"h": "yes"}
    assert aggregate(path, "vote", question="Answer.*").labels.tolist() == ["yes", "no"]


@pytest.mark.parametrize("wide", [False, True])
def test_gold_by_question(frame, write, wide):
    long = "item,question,label\ni0,q_pet,fox\ni1,q_size,big\ni1,q_age,3\n"
    gold = write("item,q_pet,q_size\ni0,fox,\ni1,,big\n" if wide else long)
    result = aggregate(frame, "vote", question="all", gold=gold)
    assert result.labels[[("i0", "q_pet"), ("i1", "q_size")]].tolist() == ["fox", "big"]
    assert [one.crowd.known.sum() for one in result.questions.values()] == [1, 1]
    assert ("1 gold row of other questions" in result.summary) != wide


def test_gold_must_say_its_question(frame):
    with pytest.raises(InputError, match="has no gold for"):
        aggregate(frame, question="all", gold=pd.DataFrame({"item": ["i0"], "label": "cat"}))


def test_ratings_pool_their_squared_errors_and_words_are_left_out(frame):
    rng = np.random.default_rng(0)
    noise = np.where(frame["worker"] == "w0", 3, 0.5)
    frame = frame.assign(**{f"q_{k}": rng.normal(0, noise) for k in "ab"})
    result = aggregate(frame, "vote", task="regression", question="q_*")
    assert list(result.questions) == ["q_a", "q_b"]
    assert "Warning: left out question 'q_pet'" in result.summary
    each = pd.concat([one.workers["error"] ** 2 for one in result.questions.values()], axis=1)
    assert_allclose(result.workers["error"], each.mean(axis=1) ** 0.5, rtol=0.06)


def test_several_true_labels_and_mixed_types(frame, tmp_path):
    frame = frame.assign(q_size=frame["q_size"] == "big")
    aggregate(frame, "vote", question="q_*").write(path := tmp_path / "labels.parquet")
    assert set(pd.read_parquet(path)["label"]) == {"cat", "dog", "fox", "True", "False"}
    result = aggregate(frame.astype(str), "vote", task="multilabel", question="q_*")
    assert result.workers["precision"].between(0, 1).all()


def test_suggestions_name_the_question(result):
    best = max(one.suggest(1)["gain"].item() for one in result.questions.values())
    found = result.suggest(3)
    assert (found.index.names, len(found), found["gain"].iloc[0]) == (["item", "question"], 3, best)


def test_what_is_for_one_question_says_so(frame, result, tmp_path):
    for call in (
        result.draw_audit,
        result.answers_needed,
        lambda: result.save_fit(tmp_path / "fit.json"),
        lambda: report.agreement(result),
        lambda: report.plot_labels(result),
        lambda: aggregate(frame, question="all", audit={"i0": "cat"}),
    ):
        with pytest.raises(InputError, match="one question at a time"):
            call()
    with pytest.raises(InputError, match="without --label-col"):
        aggregate(frame, question="all", label_col="q_pet")
    assert "flagged_on" in result._repr_html_()


@pytest.mark.parametrize("anonymous", [False, True])
def test_several_questions_of_spans(write, tmp_path, anonymous):
    def marked(question, label):
        value = {"start": 0, "end": 3, "text": "Ann", "labels": [label]}
        return {"from_name": question, "to_name": "text", "type": "labels", "value": value}

    answers = [marked("kind", "PER"), marked("role", "AGENT")]
    annotations = [{"id": n, "completed_by": n, "result": answers} for n in (1, 2)]
    path = write(json.dumps([{"id": 1, "data": {"text": "Ann ran"}, "annotations": annotations}]))
    result = aggregate(path, task="sequence", question="all", anonymous=anonymous)
    result.report(tmp_path / "report.html")
    table = result.to_frame()
    assert table.columns[:5].tolist() == ["item", "label", "confidence", "position", "question"]
    assert table["label"].tolist() == ["B-PER", "O", "B-AGENT", "O"]
    assert len(result.workers) == (0 if anonymous else 2)
