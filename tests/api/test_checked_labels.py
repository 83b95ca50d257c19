"""``corrections=``, and ``gold=`` that is or is not a random sample."""

import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from experiments import checked_labels
from experiments.designs import crowds
from lfc_jax import InputError, aggregate
from tests.stored import snapshots


def wrong_ones(task, result, truth):
    if task == "regression":
        return truth[(result.labels - truth).abs().nlargest(20).index]
    return truth[result.labels.replace("", "[]") != truth]


@pytest.mark.parametrize("flag", ["gold", "corrections"])
@pytest.mark.parametrize("task", ["classification", "multilabel", "regression"])
def test_the_mistakes_are_fixed_and_no_other_item_moves(task, flag):
    frame, truth, _ = snapshots.SIMULATORS[task]()
    before = aggregate(frame, task=task)
    given = wrong_ones(task, before, truth)
    after = aggregate(frame, task=task, **{flag: given})
    assert after.labels[given.index].replace("", "[]").tolist() == given.tolist()
    assert_frame_equal(after.items.drop(given.index), before.items.drop(given.index))
    assert ("treated as corrections" in after.summary) == (flag == "gold")


@pytest.mark.parametrize("seed", range(2))
def test_any_share_of_a_weak_crowds_mistakes(seed):
    for row in checked_labels.mistakes("", *checked_labels.simulated(seed)):
        assert row["accuracy_lost"] <= 0.02 and row["confidence_moved"] <= 0.05


def test_the_doubtful_items_are_no_random_sample_either():
    frame, truth = checked_labels.simulated(0)
    before = aggregate(frame)
    after = aggregate(frame, gold=truth[before.confidence.nsmallest(100).index])
    assert "the workers disagree on them more than on the rest" in after.summary


@pytest.mark.parametrize("options", [{"method": "ds"}, {"method": "vote"}, {"trusted": "w7"}, {}])
def test_corrections_may_name_a_new_class_with_any_method(options, tmp_path):
    frame, _, features = snapshots.classes()
    options = options or {"features": features}
    if "features" in options:
        frame = frame[frame["item"] < 230]
    before = aggregate(frame, **options)
    after = aggregate(frame, corrections={3: "emu", 4: "cat"}, **options)
    assert after.items.loc[[3, 4], ["label", "confidence"]].to_numpy().tolist() == [
        ["emu", 1],
        ["cat", 1],
    ]
    assert_allclose(after.confidence.drop([3, 4]), before.confidence.drop([3, 4]), atol=1e-6)
    after.save_fit(tmp_path / "fit.json")
    after.report(tmp_path / "report.html")


def test_corrections_leave_random_gold_its_work():
    frame, truth, _ = snapshots.classes()
    gold = truth[snapshots.GOLD]
    before = aggregate(frame, gold=gold)
    wrong = truth[before.labels != truth]
    after = aggregate(frame, gold=gold, corrections=wrong)
    assert "calibrated the confidence" in after.summary
    assert (after.labels == truth).all()
    assert_frame_equal(after.items.drop(wrong.index), before.items.drop(wrong.index))


def test_tags_take_corrections_beside_gold(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source, truth_of, _ = snapshots.tags()
    gold = truth_of(range(0, 60, 3))
    before = aggregate(source, task="sequence", gold=gold).confidence
    after = aggregate(source, task="sequence", gold=gold, corrections=truth_of([1, 2])).confidence
    fixed = after.index.get_level_values(0).isin(after.index.levels[0][[1, 2]])
    assert (after[fixed] == 1).all() and (before[fixed] < 1).any()
    assert_allclose(after[~fixed], before[~fixed])


def test_the_command(lfc, write):
    crowd = write("item,worker,label\nt,a,cat\nt,b,cat\nu,a,dog\nu,b,dog\n")
    fixes = write("item,label\nt,dog\n", "fixes.csv")
    status, out, summary = lfc("aggregate", crowd, "--corrections", fixes)
    assert status == 0 and pd.read_csv(io.StringIO(out))["label"].tolist() == ["dog", "dog"]
    assert "Fixed 1 item at the corrected label" in summary
    assert lfc("aggregate", crowd, "--corrections", fixes, "--out", fixes)[0] == 2


def test_pairs_refuse_corrections():
    with pytest.raises(InputError, match="cannot take --corrections"):
        aggregate(snapshots.pairs()[0], task="pairwise", corrections={0: 1})


def test_random_gold_removes_a_bias_that_the_crowd_shares():
    rng = np.random.default_rng(0)
    truth = pd.Series((rng.random(crowds.ITEMS) < 0.1).astype(int))
    looks = truth.to_numpy() | (rng.random(len(truth)) < 0.2)
    label = crowds.answers(rng, looks[:, None], np.full(5, 0.9))
    frame, gold = crowds.table(crowds.drawn(rng, 30, 5), label), truth[:150]
    assert aggregate(frame).probabilities[1].mean() > 0.25
    assert aggregate(frame, gold=gold).probabilities[1].mean() == pytest.approx(
        gold.mean(), abs=0.03
    )


@pytest.mark.parametrize(("data", "folder"), [("panels", "framing"), ("llmjudge", "")])
def test_real_panels_of_models_are_as_honest_as_their_vote(real_data, data, folder):
    frame, truth = checked_labels.real(real_data(data) / folder)

    def brier(method):
        p = aggregate(frame, method).probabilities.loc[truth.index]
        return ((p - (p.columns.to_numpy() == truth.to_numpy()[:, None])) ** 2).sum(axis=1).mean()

    assert brier("auto") < brier("vote") + 0.03
