import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from experiments.second_round import trial
from lfc_jax import AggregateResult, InputError, aggregate
from lfc_jax.analysis.gain import brier_gain, rating_gain

suggest = AggregateResult.suggest


def crowd(**items):
    rows = [(item, w, x) for item, labels in items.items() for w, x in enumerate(labels.split())]
    return pd.DataFrame(rows, columns=["item", "worker", "label"])


SURE = {f"sure{i}": " ".join("abc"[i % 3] * 4) for i in range(12)}


def test_the_gain_against_trying_every_answer():
    rng = np.random.default_rng(0)
    beliefs, confusion = rng.dirichlet(np.ones(4), 5), rng.dirichlet(np.ones(4), 4)

    def error(p):
        return sum(p[c] * ((p - np.eye(4)[c]) ** 2).sum() for c in range(4))

    expected = []
    for p in beliefs:
        joints = [p * confusion[:, answer] for answer in range(4)]
        expected.append(error(p) - sum(j.sum() * error(j / j.sum()) for j in joints))
    assert_allclose(brier_gain(beliefs, confusion), expected)


@pytest.mark.parametrize("split", ["a b a b", "a|b a|b a|b a|b"])
def test_a_tie_comes_first_then_a_lone_vote_and_gold_gains_nothing(split):
    frame = crowd(**SURE, split=split, lone="a", gold="a b a b")
    result = aggregate(frame, "vote", gold={"gold": "a"})
    table = suggest(result)
    assert table.columns.tolist() == ["label", "confidence", "annotations", "gain"]
    assert table.index[[0, 1, -1]].tolist() == ["split", "lone", "gold"]
    assert table["gain"].is_monotonic_decreasing and table.loc["gold", "gain"] == 0
    assert suggest(result, 2).equals(table[:2]) and suggest(result, 99).equals(table)
    with pytest.raises(InputError, match="n must be"):
        suggest(result, -1)


def test_a_doubt_that_workers_can_settle_comes_first():
    muddled = {f"m{i}": "c c c d" if i % 2 else "d d c d" for i in range(30)}
    clear = {f"c{i}": "a a a a" if i % 2 else "b b b b" for i in range(30)}
    gain = suggest(aggregate(crowd(**muddled, **clear, ab="a b", cd="c d"), "vote"))["gain"]
    assert gain["ab"] > 2 * gain["cd"]


def test_numbers_gain_the_fall_in_variance():
    gain = rating_gain(np.array([1.0, 2, 0]), np.array([0.2, 2, np.nan]), np.array([1, 8, 1]))
    assert_allclose(gain, [0.2, 2, 0])


def test_suggested_items_beat_random_ones():
    scores = trial(0, "ds")
    assert scores["200 suggested"] > scores["200 at random"] + 0.005
