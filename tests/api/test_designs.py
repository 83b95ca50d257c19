"""`auto` on simulated jobs whose work was not handed out at random, and what its summary says."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from experiments.designs import crowds
from experiments.designs.scores import accuracy, rmse, run, tick_scores
from lfc_jax import aggregate
from tests.stored import snapshots

# The designs that once broke it run with five seeds, and their variations with one.
FIRST = [
    "teams",
    "anchor",
    "specialist",
    "rules",
    "models",
    "after yes",
    "rating teams",
    "one slip",
]
VARIED = [
    "teams of two",
    "specialist of 90%",
    "specialist of 90%, as a fourth",
    "one rule a class",
    "rules and a person",
    "models, looser copies",
    "after yes, by reviewers",
    "tiebreak by reviewers",
    "experts and guessers",
    "at random, 10% positive",
    "hard items",
    "hard items, a third of them",
    "rare class, 5 answers of 95%",
    "script",
    "script with slips",
    "stale prior",
    "corrector",
    "corrector who sees a third",
    "templates",
    "unseen class",
    "repeater",
]


def jobs(name):
    simulate = (crowds.CLASSES | crowds.RATINGS)[name]
    return [simulate(np.random.default_rng(seed)) for seed in range(5 if name in FIRST else 1)]


def warnings(result):
    return [line for line in result.summary.splitlines() if line.startswith("Warning")]


@pytest.mark.parametrize("name", FIRST[:6] + VARIED)
def test_classes_keep_up_with_voting_and_honest_workers_are_not_flagged(name):
    for job in jobs(name):
        result = run(job)
        assert accuracy(job, result) >= accuracy(job, run(job, "vote")) - 0.015
        honest = result.workers[~result.workers.index.astype(str).str.startswith("bad")]
        assert (honest["flag"] != "").mean() <= 0.02
        if not name.startswith("script"):
            assert ("copy each other" in result.summary) == name.startswith("models")
        if name == "after yes":
            assert honest["accuracy"].min() >= 0.78


@pytest.mark.parametrize("name", crowds.RATINGS)
def test_ratings_keep_up_with_the_mean(name):
    for job in jobs(name):
        result, mean = (aggregate(job.frame, m, task="regression") for m in ("auto", "vote"))
        assert rmse(job, result) <= 1.05 * rmse(job, mean)
        assert ("copy each other" in result.summary) == (name == "rating models")
        assert job.frame["label"].min() <= result.labels.min()
        assert result.labels.max() <= job.frame["label"].max()
        if not name.startswith(("prices", "counts")):
            assert ("far outlier" in result.summary) == ("slip" in name)


@pytest.mark.parametrize(
    ("name", "gain"),
    [
        ("teams of two", 0.08),
        ("models", 0.1),
        ("at random, 10% positive", 0.1),
        ("hard items", 0.01),
    ],
)
def test_it_does_more_than_fall_back_on_the_votes(name, gain):
    job = jobs(name)[0]
    assert accuracy(job, aggregate(job.frame)) > accuracy(job, aggregate(job.frame, "vote")) + gain


@pytest.mark.parametrize("name", crowds.TICKS)
def test_a_class_that_only_tempts_some_workers_is_not_true(name):
    assert tick_scores(crowds.TICKS[name](np.random.default_rng(0)))["gain"] > -0.005


def test_the_summary_names_what_the_default_found():
    assert "fall into camps" in run(jobs("script")[0]).summary
    assert "wrong or tied: '30'." in run(jobs("corrector")[0]).summary
    stale = run(jobs("stale prior")[0])
    assert "3 workers no longer answer as in the prior: 'bad0', 'bad1', 'bad2'." in stale.summary
    assert stale.workers["accuracy"].iloc[:3].max() < 0.6


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_a_prior_that_still_holds_is_kept(task):
    first, second = (snapshots.SIMULATORS[task](seed=seed)[0] for seed in range(2))
    prior = aggregate(first, task=task)
    assert "no longer" not in aggregate(second, task=task, prior=prior).summary
    if task == "regression":
        second.loc[second["worker"] == "w7", "label"] -= 8
        assert "the prior: 'w7'." in aggregate(second, task=task, prior=prior).summary


@pytest.mark.parametrize("items", [8, 20, 40, 99, 199])
def test_one_more_item_changes_little(items):
    rng = np.random.default_rng(items)
    truth, worker = rng.integers(10, size=items + 1), crowds.drawn(rng, 12, 3, items + 1)
    label = crowds.answers(rng, truth[:, None], np.linspace(0.4, 0.95, 12)[worker], 10)
    frame = crowds.table(worker, label)
    before, after = (
        aggregate(frame[frame["item"] < n], classes=range(10)).probabilities[:items]
        for n in (items, items + 1)
    )
    assert (after - before).abs().max(axis=1).mean() < 0.03


def test_an_even_split_of_workers_whom_nothing_parts_is_a_tie():
    split = pd.DataFrame({"item": -1, "worker": [100, 101], "label": [0, 1]})
    frame = crowds.table(crowds.drawn(np.random.default_rng(0), 9, 3), np.indices((3000, 3))[0] % 2)
    found = aggregate(pd.concat([frame, split])).items.loc[-1]
    assert found["tie"] and found["confidence"] == pytest.approx(0.5, abs=1e-6)


def test_raters_who_differ_by_a_constant_are_put_on_one_scale():
    job = jobs("offsets on 8 items")[0]
    assert (run(job, task="regression").labels - job.truth).std() < 0.7


def test_small_counts_get_narrow_intervals_that_stay_above_zero():
    job = jobs("counts")[0]
    items = run(job, task="regression").items
    covered = (items["lower"] <= job.truth) & (job.truth <= items["upper"])
    assert covered.groupby(job.truth > 20).mean().between(0.8, 0.97).all()
    assert items["lower"].min() == 0


def test_a_real_worker_who_nearly_always_says_one_thing_is_flagged(real_data):
    workers = aggregate(real_data("truth_inference") / "trec" / "annotations.csv").workers
    assert workers.query("annotations == 2519")["flag"].item() == "nearly always the same answer"


def test_teams_that_tick_sets():
    job = crowds.teams(np.random.default_rng(0), classes=5)
    label = job.frame["label"]
    ticks = label.astype(str) + np.where(label.index % 3, "", "|" + ((label + 1) % 5).astype(str))
    frame = job.frame.assign(label=ticks)
    right = {m: aggregate(frame, m).labels.astype(int) == job.truth for m in ("auto", "vote")}
    assert right["auto"].mean() >= right["vote"].mean()


@pytest.mark.parametrize("method", ["auto", "vote", "ds"])
def test_workers_asked_again_after_a_yes_are_rated_fairly_by_any_method(method):
    workers = aggregate(jobs("after yes")[0].frame, method).workers
    assert workers["accuracy"].mean() >= 0.85
    assert (workers["flag"] == "").all()


def test_a_method_that_goes_wrong_is_warned_of():
    job = jobs("shifts")[0]
    result, vote = aggregate(job.frame, "shrunk"), aggregate(job.frame, "vote")
    differing = (vote.probabilities.to_numpy()[range(3000), result.labels] < vote.confidence).sum()
    assert f"{differing:,} of 3,000 labels ({differing / 3000:.1%}) differ from" in result.summary
    unanimous = ((result.labels != vote.labels) & (vote.confidence > 0.99)).sum()
    assert f"Warning: overruled {unanimous:,} unanimous items" in result.summary
    ties = vote.items["tie"].sum()
    assert (
        f"0 of 3,000 labels differ from the vote, and on {ties} more the vote ties" in vote.summary
    )
    assert warnings(vote) == warnings(aggregate(job.frame)) == []
    assert "1 class vanished" in aggregate(jobs("rules")[0].frame, "one-coin").summary
    copied = aggregate(jobs("models")[0].frame, "ds").summary
    assert "'model0', 'model1', 'model2'. This method counts each" in copied


@pytest.mark.parametrize("second_answers", [0, 8, 150])
def test_answers_that_little_checks_get_a_low_confidence(second_answers):
    rng = np.random.default_rng(0)
    item = np.append(np.arange(150), np.arange(second_answers))
    label = rng.choice([*"abcde", "a|b", "c|d"], len(item))
    frame = pd.DataFrame({"item": item, "worker": np.arange(len(item)) // 50, "label": label})
    result = aggregate(frame, gold={0: "a"})
    assert "Warning: little checks these answers" in result.summary
    assert result.confidence[0] == 1 and result.confidence[1:].max() <= 0.61


def ratings(**items):
    rows = [(name, j, x) for name, given in items.items() for j, x in enumerate(given)]
    return pd.DataFrame(rows, columns=["item", "worker", "label"])


def test_a_few_ratings_get_their_mean_or_median():
    frame = ratings(r1=[2, 2, 10], r2=[7, 8, 7, 8.1])
    assert_allclose(aggregate(frame, task="regression").labels, [14 / 3, 7.525])
    result = aggregate(frame, "median", task="regression")
    assert result.labels.tolist() == [2, 7.5] and result.method == "median"


def test_far_outliers_are_named_and_only_the_contradicted_ones_are_left_out():
    usual = {f"u{i}": [1 + i % 5] * 3 for i in range(60)}
    frame = ratings(**usual, slip=[999, 3, 3], pair=[4, 999], alone=[999], real=[500, 510, 490])
    result = aggregate(frame, task="regression")
    assert_allclose(
        result.labels[["slip", "pair", "alone", "real", "u0"]], [3, 4, 999, 500, 1], 0.02
    )
    first, second = warnings(result)
    assert "2 far outliers among the ratings, such as 999 by '1' for item 'pair'. Left out" in first
    assert "item 'alone'. Each is its item's only rating" in second
    assert "They pull the labels" in aggregate(frame, "vote", task="regression").summary


def test_a_rare_point_of_a_scale_is_no_outlier():
    frame = ratings(**{f"u{i}": [5, 5, 5] for i in range(60)}, low=[5, 5, 1], near=[5, 4, 5])
    assert warnings(aggregate(frame, task="regression")) == []


def test_guessers_who_came_late_are_no_reviewers(real_data):
    """Among the ten classes of `ms`, its two spammers side with the others as seldom as one."""
    folder = real_data("truth_inference") / "ms"
    frame = pd.read_csv(folder / "annotations.csv").drop_duplicates(["item", "worker"], keep="last")
    gold = pd.read_csv(folder / "gold.csv").set_index("item")["label"]
    thin = frame.sample(frac=1, random_state=0).groupby("item").head(3)
    vote, auto = ((aggregate(thin, x).labels == gold.sort_index()).mean() for x in ("vote", "auto"))
    assert auto > vote + 0.05
