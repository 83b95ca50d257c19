"""Pairwise votes on prompts: which column names them, and what they do to every interval."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import stats
from scipy.special import expit

from experiments.pairwise import prompt_coverage, prompt_halves_agree, simulate_prompts
from lfc_jax import InputError, aggregate
from lfc_jax.ranking.prompts import Clusters


def rank(votes, method="bradley-terry", **options):
    return aggregate(votes, method, task="pairwise", **options)


def width(table, name=""):
    return (table[f"{name}upper"] - table[f"{name}lower"]).sort_index()


@pytest.fixture(scope="module")
def votes():
    return simulate_prompts(0, prompts=40, items=4, workers=5, votes=400)[0]


@pytest.mark.parametrize("prompts", [3, 12])
def test_a_mean_over_equal_prompts_gets_students_interval(prompts):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(prompts, 1)) + rng.normal(size=(prompts, 20))
    pull, ones = (values - values.mean()).ravel(), np.ones(values.size)
    clusters = Clusters.of(0 * ones.astype(int), np.arange(values.size) // 20, ones, 1)
    variance = pull @ pull + clusters.excess(pull, ones).total
    reach = stats.t.ppf(0.95, prompts - 1) * stats.sem(values.mean(1))
    assert_allclose(stats.norm.ppf(0.95) * np.sqrt(variance) / values.size, reach)


def test_the_scores_and_their_gaps_vary_as_when_whole_prompts_are_drawn_again():
    """Items 0 and 1 do well on the same prompts, so their gap is surer than either score."""
    rng = np.random.default_rng(0)
    seen = rng.normal(0, 1.5, (100, 3))[:, [0, 0, 1, 2]]
    prompt, pair = np.divmod(np.arange(100 * 60), 60)
    left, right = (x[pair % 6] for x in np.triu_indices(4, 1))
    won = rng.random(len(pair)) < expit(seen[prompt, left] - seen[prompt, right])
    frame = pd.DataFrame({"left": left, "right": right, "prompt": prompt})
    draws = rank(frame.assign(label=np.where(won, "left", "right"))).inference.draws
    wins = won.reshape(100, 10, 6).mean(1)[rng.integers(100, size=(1000, 100))].mean(1)
    design, scores = (np.eye(4)[left] - np.eye(4)[right])[:6], np.zeros((1000, 4))
    for _ in range(50):
        scores += (wins - expit(scores @ design.T)) @ design
    assert_allclose(draws.std(1), scores.std(0), rtol=0.15)
    assert np.std(draws[0] - draws[1]) < 0.5 * np.std(draws[2] - draws[3])


@pytest.mark.parametrize("method", ["auto", "bradley-terry", "vote"])
def test_the_intervals_hold_with_few_prompts(method):
    assert 0.82 <= prompt_coverage(method, prompts=5, seeds=12) <= 0.98


def test_halves_of_the_real_prompts_agree(real_data):
    frame = pd.read_csv(real_data("mtbench") / "annotations.csv")
    assert prompt_halves_agree(frame, "question_id", "auto", splits=10) >= 0.82


@pytest.mark.parametrize("method", ["bradley-terry", "vote"])
def test_copies_of_each_vote_narrow_no_interval(method):
    once = simulate_prompts(0, prompts=400, items=4, workers=4, votes=400)[0].drop(columns="prompt")
    copies = pd.concat([once.assign(prompt=once.index)] * 6)
    plain, ours = rank(once, method), rank(copies, method)
    assert_allclose(width(ours.items), width(plain.items), rtol=0.25)
    for name in "accuracy_", "reliability_", "left_preference_":
        assert_allclose(width(ours.workers, name), width(plain.workers, name), rtol=0.25)
    assert (width(rank(copies, method, prompt_col="none").items) < 0.6 * width(plain.items)).all()


def test_an_item_that_won_on_all_of_a_few_prompts_may_lose_on_the_next():
    frame = pd.DataFrame({"left": "a", "right": "b", "label": "a", "prompt": np.arange(200) % 4})
    assert_allclose(
        rank(frame, "vote").items.loc["a", "lower"], stats.beta.ppf(0.05, 4.5, 0.5), 1e-4
    )


def test_an_item_with_one_prompt_is_as_unsure_as_the_others_prompts_show():
    frame = simulate_prompts(0, prompts=30, effect=1.5, votes=6000)[0]
    frame = frame[(frame["prompt"] == 0) | (frame[["left", "right"]] != 0).all(axis=1)]
    assert width(rank(frame).items)[0] > 2 * width(rank(frame, prompt_col="none").items)[0]


def test_items_that_belong_to_one_prompt_keep_their_intervals(votes):
    own = votes.assign(**{x: votes[x] + 10 * votes["prompt"] for x in ("left", "right")})
    result = rank(own)
    assert_frame_equal(result.items, rank(own.drop(columns="prompt")).items)
    assert "its own prompt alone" in result.summary


def test_a_worker_who_repeats_a_comparison_has_one_vote(votes):
    once = votes[votes["left"] < votes["right"]].drop_duplicates(
        ["worker", "prompt", "left", "right"]
    )
    repeated = pd.concat([once, *[once[once["worker"] == 0]] * 4])
    plain, ours = rank(once, "auto"), rank(repeated, "auto")
    assert_frame_equal(ours.items, plain.items, atol=1e-3)
    tables = (x.workers.drop(columns="annotations") for x in (ours, plain))
    assert_frame_equal(*tables, atol=1e-3)
    assert f"repeats: {len(repeated) - len(once)} in all" in ours.summary
    assert_frame_equal(rank(repeated, repeats="last").items, rank(once).items)
    assert (rank(repeated).items["score"] != rank(once).items["score"]).all()


@pytest.mark.parametrize("name", ["question_id", "Prompt ID", "instruction", "INPUT:query", "qid"])
def test_a_usual_name_is_found_and_named(votes, name):
    result = rank(votes.rename(columns={"prompt": name}).sample(frac=1, random_state=0))
    assert_frame_equal(result.items, rank(votes).items)
    assert f"prompt: {name!r}" in result.summary and "the 40 prompts" in result.summary


def test_the_choice_among_several_columns(votes):
    def chosen(**columns):
        return rank(votes.assign(**columns)).summary.partition("prompt: ")[2].partition(")")[0]

    assert chosen(question_id=votes.index) == "'prompt'"
    assert chosen(question_id=votes["prompt"] // 2) == "'question_id'"
    assert chosen(question_id=votes["prompt"], prompt_id=votes.index % 2) == "'question_id'"
    assert chosen(question="Which is better?", prompt_id=1) == "'prompt'"


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("question_id", lambda x: x.index),
        ("prompt", lambda x: "template " + x["worker"].astype(str)),
        ("question", lambda x: "Which is better?"),
        ("prompt_tokens", lambda x: x.index % 7),
        ("judge.prompt", lambda x: x.index % 2),
        ("prompt", lambda x: ""),
    ],
)
def test_other_columns_change_nothing(votes, name, cells):
    plain = votes.drop(columns="prompt")
    result = rank(plain.assign(**{name: cells}))
    assert_frame_equal(result.items, rank(plain).items)
    assert "prompt: " not in result.summary


def test_any_column_can_be_named_and_may_hold_turns_or_blanks(votes, lfc, write, tmp_path):
    rows = votes.rename(columns={"prompt": "turns"}).to_dict("records")
    rows = [
        row | {"turns": [f"ask {row['turns']}", "again"] if row["turns"] else None} for row in rows
    ]
    path = write("\n".join(map(json.dumps, rows)), "votes.jsonl")
    flags = "--task", "pairwise", "--prompt-col", "turns", "--report", tmp_path / "report.html"
    status, _, said = lfc("aggregate", path, *flags)
    assert status == 0 and f"the {39 + (votes['prompt'] == 0).sum()} prompts" in said
    assert "votes on one prompt going together" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("name", "words"), [("worker", "the worker"), ("left", "an item"), ("topic", "no column")]
)
def test_refusals(votes, name, words):
    with pytest.raises(InputError, match=words):
        rank(votes, prompt_col=name)


def test_only_pairs_have_prompts():
    frame = pd.DataFrame({"item": [0, 0], "worker": [0, 1], "label": "a", "prompt": "p"})
    with pytest.raises(InputError, match="--prompt-col is for --task pairwise"):
        aggregate(frame, prompt_col="prompt")
