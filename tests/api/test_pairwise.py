"""``task="pairwise"``, from a table of votes to scores, workers and intervals."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from experiments.pairwise import in_order, simulate
from lfc_jax import InputError, aggregate, train


def rank(votes, method="bradley-terry", **options):
    return aggregate(votes, method, task="pairwise", **options)


@pytest.fixture(scope="module")
def crowd():
    """Of 30 simulated workers, the first ten guess or favour a side."""
    return simulate(0)


@pytest.fixture(scope="module")
def result(crowd):
    return rank(crowd[0], "auto")


def test_the_output(result):
    table = result.to_frame()
    assert table.columns.tolist() == ["item", "score", "lower", "upper", "rank"]
    assert table["rank"].tolist() == list(range(1, 51))
    assert table["score"].between(table["lower"], table["upper"]).all()


def test_a_gap_is_the_log_odds_and_a_tie_is_half_a_win():
    label = ["left"] * 5000 + ["tie"] * 2000 + ["right"] * 1000
    scores = rank(pd.DataFrame({"left": "a", "right": "b", "label": label})).items["score"]
    assert scores["a"] - scores["b"] == pytest.approx(np.log(6000 / 2000), abs=0.005)


def test_the_way_of_writing_a_vote_changes_nothing(crowd):
    frame = crowd[0].astype(str)
    left = frame["label"] == "left"
    winner, loser = (frame["left"].where(x, frame["right"]) for x in (left, ~left))
    arena = {"model_a": frame["left"], "model_b": frame["right"]}
    forms = [
        frame.sample(frac=1, random_state=0),
        frame.assign(label=winner),
        frame.assign(left=frame["right"], right=frame["left"], label=winner),
        pd.DataFrame({**arena, "winner": np.where(left, "model_a", "model_b")}),
        pd.DataFrame({"winner": winner, "loser": loser}),
    ]
    scores = rank(frame).items["score"].sort_index()
    for form in forms:
        assert_allclose(rank(form).items["score"].sort_index(), scores, atol=2e-3)


def test_the_workers_model_beats_the_plain_one_and_its_intervals_hold():
    gain, covered = [], []
    for seed in range(5):
        frame, truth = simulate(seed)
        ours, plain = rank(frame, "auto").items.sort_index(), rank(frame).items
        gain.append(in_order(ours["score"], truth) - in_order(plain["score"], truth))
        covered.append((truth - truth.mean()).between(ours["lower"], ours["upper"]).mean())
    assert np.mean(gain) > 0
    assert 0.85 <= np.mean(covered) <= 0.95


def test_the_careless_are_found(result):
    workers = result.workers
    assert workers["reliability"][:10].mean() < 0.3 < workers["reliability"][10:].min()
    assert (workers["flag"][10:] == "").all()
    assert (workers["flag"][:10] != "").sum() >= 5


def test_groups_that_never_met():
    frame = pd.DataFrame({"left": list("aacc"), "right": list("bbdd"), "label": list("abcc")})
    assert "never compared" in rank(frame).summary
    assert "never compared" not in rank(frame.assign(right=list("bbda"))).summary


def test_gold_turns_round_a_crowd_that_is_mostly_wrong(crowd):
    frame, truth = simulate(1, bad=())
    wrong = frame["worker"] < 18
    frame.loc[wrong, "label"] = frame["label"].map({"left": "right", "right": "left"})
    gold = truth[:15].rename_axis("item").reset_index(name="score")
    assert in_order(rank(frame, "auto").items["score"], truth) < 0.5
    assert in_order(rank(frame, "auto", gold=gold).items["score"], truth) > 0.85


def test_votes_with_no_worker(crowd, tmp_path):
    result = rank(crowd[0], "auto", anonymous=True)
    assert (result.method, len(result.workers)) == ("bradley-terry", 0)
    result.report(page := tmp_path / "report.html")
    assert "with no workers" in page.read_text()


@pytest.mark.parametrize(
    ("votes", "options", "words"),
    [
        ("a,b,w,left;a,b,v,c", {}, "row 3"),
        ("a,b,w,left;a,,v,left", {}, "blank"),
        ("a,b,w,0;a,b,v,1;b,c,v,1", {}, "--left-wins"),
        ("a,b,w,left", {"repeats": "join"}, "repeats"),
        ("a,b,w,left", {"item_col": "left"}, "--left-col"),
        ("a,b,w,left", {"trusted": "w"}, "--gold"),
        ("a,b,w,left", {"question": "all"}, "--label-col"),
    ],
)
def test_refusals(write, votes, options, words):
    with pytest.raises(InputError, match=words):
        rank(write("left,right,worker,label\n" + votes.replace(";", "\n")), **options)


def test_there_are_no_labels_and_no_training(crowd, result):
    with pytest.raises(InputError, match="gives no label"):
        _ = result.labels
    with pytest.raises(InputError, match="cannot train"):
        train(crowd[0], np.eye(50), task="pairwise")


@pytest.mark.parametrize(("name", "least"), [("readability", 0.68), ("face_age", 0.855)])
def test_real_votes(real_data, name, least):
    folder = real_data(name)
    gold = pd.read_csv(folder / "gold.csv", dtype={"item": str}).set_index("item")["score"]
    assert in_order(rank(folder / "annotations.csv", "auto").items["score"], gold) >= least
