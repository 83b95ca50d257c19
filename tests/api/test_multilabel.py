import io

import numpy as np
import pandas as pd
import pytest

import lfc_jax
from experiments.multilabel import draw_truth, f1, simulate
from lfc_jax import InputError, report

TICKS = """id,rater_id,joy,love,anger
c1,1,1,1,0
c1,2,1,1,0
c1,3,1,1,0
c2,1,0,0,0
c2,2,0,0,0
c2,3,0,0,1
"""


def aggregate(source, method="auto", **options):
    return lfc_jax.aggregate(source, method, task="multilabel", **options)


def said(result):
    return result.probabilities.to_numpy() > 0.5


def as_lists(truth):
    return pd.Series([[f"c{c:02}" for c in np.flatnonzero(row)] for row in truth])


@pytest.fixture(scope="module")
def crowd():
    rng = np.random.default_rng(0)
    return simulate(rng, draw_truth(rng, 600, 6), 15)


@pytest.fixture(scope="module")
def result(crowd):
    return aggregate(crowd.frame)


@pytest.mark.parametrize("method", ["vote", "auto"])
def test_several_ticks_are_all_true_and_none_is_an_answer(lfc, write, method):
    status, out, _ = lfc("aggregate", write(TICKS), "--task", "multilabel", "--method", method)
    table = pd.read_csv(io.StringIO(out), keep_default_na=False)
    assert status == 0
    assert table["label"].tolist() == ["joy|love", ""]
    assert table["annotations"].tolist() == [3, 3]
    np.testing.assert_allclose(table["p_anger"], [0, 1 / 3], atol=1e-3)
    np.testing.assert_allclose(table["confidence"], [1, 2 / 3], atol=1e-3)


def test_half_of_the_votes_is_a_tie_and_no_tick():
    frame = pd.DataFrame({"item": "t", "worker": ["a", "b"], "label": ["x|y", "y"]})
    row = aggregate(frame, "vote").items.iloc[0]
    assert (row["label"], row["tie"], row["confidence"]) == ("y", True, 0.5)


def test_the_default_task_says_when_ticks_look_like_several_true_labels(write, crowd):
    warning = "Warning: the ticks look like several true labels"
    assert warning in lfc_jax.aggregate(write(TICKS), "vote").summary
    some = crowd.frame[crowd.frame.filter(like="c0").any(axis=1) & (crowd.frame["worker"] > 2)]
    assert "agree on two classes" in lfc_jax.aggregate(some, "vote").summary
    rng = np.random.default_rng(0)
    doubts = [{i % 5, rng.integers(5)} for i in range(200) for _ in range(3)]
    frame = pd.DataFrame({"item": np.arange(600) // 3, "worker": [0, 1, 2] * 200, "label": doubts})
    summary = lfc_jax.aggregate(frame, "vote").summary
    assert warning not in summary
    assert "--task multilabel" in summary


def test_the_model_beats_voting_and_finds_the_guessers(crowd, result):
    assert f1(said(result), crowd.truth) > f1(said(aggregate(crowd.frame, "vote")), crowd.truth)
    workers = result.workers
    assert workers.index[workers["flag"] != ""].tolist() == crowd.guessers.tolist()
    ticks, true = crowd.frame.filter(like="c0").to_numpy(bool), crowd.truth[crowd.frame["item"]]
    sums = pd.DataFrame({"hit": (ticks & true).sum(1), "true": true.sum(1), "ticks": ticks.sum(1)})
    sums = sums.assign(right=(ticks == true).mean(1)).groupby(crowd.frame["worker"]).mean()
    np.testing.assert_allclose(workers["accuracy"], sums["right"], atol=0.04)
    assert (workers["recall"] - sums["hit"] / sums["true"]).abs().mean() < 0.08
    assert (workers["precision"] - sums["hit"] / sums["ticks"]).abs().mean() < 0.08
    exact = (said(result) == crowd.truth).all(1).mean()
    assert result.confidence.mean() == pytest.approx(exact, abs=0.08)


def test_teams_with_their_own_batches_do_no_worse_than_voting():
    rng = np.random.default_rng(0)
    crowd = simulate(rng, draw_truth(rng, 600, 6, teams=5), 15, teams=True)
    vote, auto = (f1(said(aggregate(crowd.frame, m)), crowd.truth) for m in ("vote", "auto"))
    assert auto > vote - 0.005


def test_workers_who_tick_nothing_or_everything_are_flagged_and_ignored(crowd, result):
    more = [
        pd.DataFrame(
            {"item": range(100), "worker": worker} | dict.fromkeys(result.probabilities, x)
        )
        for worker, x in ((15, 0), (14.5, 1))
    ]
    found = aggregate(pd.concat([crowd.frame, *more]))
    assert found.workers["flag"][[15, 14.5]].tolist() == [
        "always the same answer",
        "ticks everything",
    ]
    assert (found.labels == result.labels).mean() > 0.99


def test_gold_is_lists_of_classes_or_a_column_for_some_classes(write):
    path = write(TICKS)
    whole = aggregate(path, gold=write("item,label\nc1,\nc2,Anger|joy\n", "gold.csv"))
    assert whole.labels.tolist() == ["", "anger|joy"]
    assert whole.confidence.tolist() == [1, 1]
    assert aggregate(path, gold={"c1": "none"}).labels.tolist() == ["", ""]
    part = aggregate(path, gold=write("item,love,anger\nc1,0,\nc2,,1\n", "gold.csv"))
    assert part.labels.tolist() == ["joy", "anger"]
    assert "2 are known for only some of the classes" in part.summary
    bare = aggregate(path, gold=write("item,love,anger\nc1,,x\n", "gold.csv"))
    assert bare.labels.tolist() == ["anger|joy", ""]


@pytest.mark.parametrize(
    ("gold", "message"),
    [
        ("item,label\nc1,1\nc2,0\n", "give their column that class's name"),
        ("item,label\nc1,joy\nc1,love\n", "row 3: item 'c1' has two rows that differ"),
        ("item,label\nc9,joy\n", "none of its items"),
    ],
)
def test_gold_that_could_mislead_is_refused(write, gold, message):
    with pytest.raises(InputError, match=message):
        aggregate(write(TICKS), gold=write(gold, "gold.csv"))


def test_an_audit_judges_whole_labels(crowd, result, tmp_path):
    sheet = result.draw_audit(150)
    sheet["label"] = ["|".join(x) or "[]" for x in as_lists(crowd.truth)[sheet["item"]]]
    sheet.loc[140:, "label"] = None
    sheet.to_csv(path := tmp_path / "audit.csv", index=False)
    audit, right = result.audit(path, max_error=0.2), (said(result) == crowd.truth).all(1)
    assert (audit.checked, audit.accuracy) == (140, right[sheet["item"][:140]].mean())
    assert audit.accepted.any()
    assert right[audit.accepted].mean() > 0.8
    curve = aggregate(crowd.frame, "vote", audit=path).answers_needed()
    assert curve["accuracy"].iloc[-1] > curve["accuracy"].iloc[0]


def test_the_trusted_define_each_class_of_their_items(crowd):
    result = aggregate(crowd.frame, trusted=[14])
    theirs = crowd.frame[crowd.frame["worker"] == 14]
    np.testing.assert_array_equal(said(result)[theirs["item"]], theirs.filter(like="c0") == 1)
    assert f1(said(result), crowd.truth) > 0.75


def test_the_report_counts_each_class_s_missed_and_false_ticks(write, result, tmp_path):
    voted = aggregate(write(TICKS), "vote")
    assert report.confusable_classes(voted).to_numpy().tolist() == [["not anger", "tick", 1, 1 / 6]]
    assert report.confusion_table(voted).to_numpy().tolist() == [[11, 1], [0, 6]]
    assert report.least_certain(voted, 1)["answers"].iloc[0] == {"(none)": 2, "anger": 1}
    result.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "Which ticks are missed or added?" in page
    assert "one of these" not in page
    assert result.suggest(1)["confidence"].iloc[0] < 0.5


def test_what_does_not_suit_is_refused(write):
    with pytest.raises(InputError, match="for multilabel, method"):
        aggregate(write(TICKS), "slc")
    with pytest.raises(InputError, match="cannot start from a prior"):
        aggregate(write(TICKS), "vote").save_fit("never.json")


@pytest.mark.parametrize("method", ["select-feature", "auto"])
def test_it_trains_saves_and_predicts(method, tmp_path):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(700, 4))
    truth = x[:, :3] > 0.5
    options = {"task": "multilabel", "epochs": 40, "learning_rate": 0.01, "progress": False}
    if method == "auto":
        options |= {"valid_features": x[300:400], "valid_labels": as_lists(truth[300:400])}
        options["gold"] = as_lists(truth[:20])
    model = lfc_jax.train(
        simulate(rng, truth[:300], 10).frame, x[:300], method, coverage=0.7, **options
    )
    model.save(tmp_path / "model")
    table = lfc_jax.Model.load(tmp_path / "model").predict(x[400:])
    ticked = table.filter(like="p_").to_numpy() > 0.5
    assert f1(ticked, truth[400:]) > 0.8
    assert table["label"].tolist() == ["|".join(names) for names in as_lists(ticked)]
    if method != "auto":
        gates = model.workers["mean_gate"]
        assert gates[:2].max() < gates[2:].min()


def test_relex(real_data):
    folder = real_data("relex")
    p = aggregate(folder / "annotations.csv").probabilities
    for name, least in (("TREATS", 0.9), ("CAUSES", 0.45)):
        gold = pd.read_csv(folder / f"gold_{name.lower()}.csv").set_index("item")["label"]
        gold = gold[gold.index.isin(p.index)]
        assert f1(p.loc[gold.index, name].to_numpy() > 0.5, gold.to_numpy() > 0) >= least
