import numpy as np
import pandas as pd
import pytest
from scipy import stats

from lfc_jax import aggregate
from lfc_jax.api import answers_needed
from lfc_jax.tasks import find_task
from lfc_jax.tasks.padding import as_arrays
from tests import toy


def binary(sizes, accuracy, seed=0):
    rng = np.random.default_rng(seed)
    truth, item = rng.integers(2, size=len(sizes)), np.repeat(np.arange(len(sizes)), sizes)
    label = truth[item] ^ (rng.random(len(item)) > accuracy)
    worker = np.concatenate([rng.permutation(16)[:n] for n in sizes])
    return pd.DataFrame({"item": item, "worker": worker, "label": label}), pd.Series(truth)


@pytest.fixture(scope="module")
def job():
    return binary([7] * 1000, 0.75)


def test_voting_follows_the_binomial_law(job):
    curve = aggregate(job[0], "vote", audit=job[1]).answers_needed()
    assert list(curve) == ["answers", "items", "expected_accuracy", "checked", "accuracy"]
    assert curve["answers"].tolist() == [1, 2, 3, 4, 5, 6, 7]
    odd = np.array([1, 1, 3, 3, 5, 5, 7])
    law = stats.binom.sf(odd // 2, odd, 0.75)
    assert curve["accuracy"].to_numpy() == pytest.approx(law, abs=0.025)
    # Agreement with the full labels would end at 1, and overstate what the last answers add.
    expected = curve["expected_accuracy"].to_numpy()
    assert expected[-1] - expected == pytest.approx(law[-1] - law, abs=0.025)
    assert curve.attrs["summary"].startswith("More answers for each item would probably still")
    assert "on 1,000 checked items" in curve.attrs["summary"]


def test_a_good_crowd_needs_few_answers():
    curve = aggregate(binary([7] * 1000, 0.97)[0], "vote").answers_needed()
    assert curve.attrs["summary"].startswith("3 answers for each item would do about as well as 7")
    assert curve["accuracy"].isna().all() and not curve["checked"].any()


def test_gold_labels_score_the_refits_and_are_hidden_from_them(job):
    frame, truth = job
    told = aggregate(frame, "vote", gold=truth[:600], audit=truth[500:]).answers_needed()
    pd.testing.assert_frame_equal(told, aggregate(frame, "vote", audit=truth).answers_needed())


def test_every_row_scores_the_same_items():
    frame, truth = binary([1] * 300 + [2] * 200 + [4] * 495 + [16] * 5, 1.0)
    # Only the items with too few answers are wrong.
    frame.loc[frame["item"] < 500, "label"] ^= 1
    curve = aggregate(frame, "vote", audit=truth).answers_needed()
    assert curve[["items", "checked", "accuracy"]].to_numpy().tolist() == [[500, 500, 1]] * 4
    assert "among the 50% that have 4 or more" in curve.attrs["summary"]


def test_a_large_job_is_sampled_and_keeps_its_checked_items(job, monkeypatch):
    monkeypatch.setattr(answers_needed, "MOST_ANSWERS", 4200)
    result = aggregate(job[0], "vote", audit=job[1][::5])
    curve = result.answers_needed()
    assert (curve["items"] == 600).all() and (curve["checked"] == 200).all()
    assert curve["accuracy"].iloc[-1] == result.audited.accuracy


def test_subsamples_have_the_whole_crowds_shape(job):
    crowd = find_task("classification").read(job[0], None, {})
    for k, fewer in answers_needed.subsamples(np.random.default_rng(0), crowd, [1, 3], 1):
        assert (fewer.answers_per_item() == k).all()
        padded = as_arrays(fewer).annotations
        assert padded.item.shape == (8192,) and padded.weight.sum() == 1000 * k


def test_the_refits_use_the_results_own_method_and_prior():
    frame, truth = toy.crowd_table()
    earlier = aggregate(toy.crowd_table(1)[0], "ds")
    result = aggregate(frame, "ds", prior=earlier, audit=truth)
    assert result.answers_needed()["accuracy"].iloc[-1] == result.audited.accuracy
    assert result.audited.accuracy != aggregate(frame, "vote").audit(truth).accuracy


def test_ratings_follow_the_root_law():
    rng, item = np.random.default_rng(0), np.repeat(np.arange(500), 4)
    truth = rng.normal(0, 5, 500)
    columns = {"item": item, "worker": np.tile(range(4), 500), "label": rng.normal(truth[item])}
    result = aggregate(pd.DataFrame(columns), "vote", task="regression", audit=pd.Series(truth))
    curve = result.answers_needed()
    for name in ("rmse", "expected_rmse"):
        assert curve[name].to_numpy() == pytest.approx(curve["answers"] ** -0.5, rel=0.08)
    # The fourth answer gains .08, beside ratings that spread by 5.
    assert curve.attrs["summary"].startswith("3 answers for each item would do about as well as 4")


def test_with_enough_checked_items_the_reading_allows_for_shared_error():
    rng, item = np.random.default_rng(0), np.repeat(np.arange(500), 4)
    seen = rng.normal(0, 1, 500)
    columns = {"item": item, "worker": np.tile(range(4), 500), "label": rng.normal(seen[item])}
    for audit, verdict in ((None, "still help"), (pd.Series(rng.normal(seen, 5)), "as well as 4")):
        result = aggregate(pd.DataFrame(columns), "vote", task="regression", audit=audit)
        assert verdict in result.answers_needed().attrs["summary"]


def test_sets():
    frame, truth = binary([3] * 60, 1.0)
    frame["label"] = frame["label"].astype(str) + "|" + (frame["worker"] % 2 + 2).astype(str)
    curve = aggregate(frame, "vote", audit=truth).answers_needed()
    assert curve["accuracy"].tolist() == [1, 1, 1]


def test_tags(write):
    # One worker in three is wrong on one token in two.
    answers = write("in O O O\nRome B-LOC B-LOC O\n\n" * 40 + "Hi O O O\n", "tags.conll")
    checked = write("in O\nRome B-LOC\n\n" * 40, "checked.conll")
    curve = aggregate(answers, "vote", task="sequence", audit=checked).answers_needed()
    assert curve["accuracy"].tolist() == pytest.approx([5 / 6, 1, 1], abs=0.04)
    assert curve["expected_accuracy"].iloc[0] < curve["expected_accuracy"].iloc[-1] <= 1


def test_the_flag_and_a_job_with_single_answers(lfc, write, tmp_path):
    votes, out = write("item,worker,label\n1,a,x\n2,b,y\n"), tmp_path / "curve.csv"
    status, _, summary = lfc("aggregate", votes, "--method", "vote", "--answers-needed-out", out)
    assert status == 0 and "No item has two answers" in summary
    assert pd.read_csv(out)[["answers", "items"]].to_numpy().tolist() == [[1, 2]]
