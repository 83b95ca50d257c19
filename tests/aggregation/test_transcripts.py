"""Alignment and the vote on words, against plain loops over the same definitions."""

from functools import cache
from itertools import pairwise

import numpy as np
import pytest

from lfc_jax import _numerics
from lfc_jax.aggregation import word_vote
from lfc_jax.aggregation.transcripts import medoid_rows, merge_texts, vote_words
from lfc_jax.aggregation.word_alignment import Lattice
from lfc_jax.answers import Answers


@cache
def edits(one, other):
    if not one or not other:
        return len(one) + len(other)
    swap = edits(one[1:], other[1:]) + (one[0] != other[0])
    return min(swap, edits(one[1:], other) + 1, edits(one, other[1:]) + 1)


def random_texts(n, seed=0):
    rng = np.random.default_rng(seed)
    stock = ["a", "an", "and", "boat", "goat", "red"]
    return [tuple(rng.choice(stock, rng.integers(2, 9)).tolist()) for _ in range(n)]


def answers_of(texts, workers):
    rows = np.arange(len(texts))
    label = np.fromiter(texts, object)
    return Answers(rows // workers, rows % workers, label, len(texts) // workers, workers, 0)


def slots_by_answer(lattice, n):
    found = [{} for _ in range(n)]
    for answer, candidate in zip(lattice.answer, lattice.candidate, strict=True):
        found[answer][lattice.slot[candidate]] = lattice.word[candidate]
    return found


def test_each_answer_keeps_its_order_and_costs_its_edit_distance():
    texts = random_texts(300)
    found = slots_by_answer(Lattice.of(np.arange(300) // 3, texts, texts[::3]), 300)
    for row, own in enumerate(found):
        pivot = found[row - row % 3]
        assert tuple(own.values()) == texts[row] and all(a < b for a, b in pairwise(own))
        cost = sum(own.get(slot) != pivot.get(slot) for slot in own | pivot)
        assert cost == edits(texts[row], texts[row - row % 3])


def test_the_medoid_has_the_least_weighted_distance():
    texts, weight = random_texts(200, 1), np.random.default_rng(0).uniform(0.2, 3, 200)
    for item, row in enumerate(medoid_rows(np.arange(200) // 5, texts, weight)):
        own = range(5 * item, 5 * item + 5)
        total = {
            a: sum(
                weight[b] * edits(texts[a], texts[b]) / max(map(len, (texts[a], texts[b])))
                for b in own
            )
            for a in own
        }
        assert total[row] == pytest.approx(min(total.values()))


@pytest.mark.parametrize(
    ("answers", "voted"),
    [
        (["x b c", "a x c", "a b x"], "a b c"),
        (["a b c d", "a c d", "a b c", "b c d"], "a b c d"),
        (["a um b", "a b", "a b er"], "a b"),
        (["a b", "", ""], ""),
        ([], ""),
    ],
)
def test_the_unweighted_vote(answers, voted):
    assert vote_words([answer.split() for answer in answers]) == voted.split()


def test_the_chances_and_the_errors_follow_from_the_weights():
    answers = answers_of(texts := random_texts(80, 2), 4)
    merged = merge_texts(answers, splice=True)
    lattice, fit = merged.lattice, merged.fit
    said = slots_by_answer(lattice, len(texts))

    def chances(slot, weight):
        voters = {}
        for row in np.flatnonzero(answers.item == lattice.item[slot]):
            voters.setdefault(said[row].get(slot), []).append(weight[row])
        odds = {
            word: sum(x) * (word_vote.LONE_WEIGHT if len(x) == 1 else 1)
            for word, x in voters.items()
        }
        odds[None] = odds.get(None, 0) * word_vote.GAP_WEIGHT
        return {word: x**2 / sum(y**2 for y in odds.values()) for word, x in odds.items()}

    assert fit.weight.std() > 0.01
    expected = [
        chances(slot, fit.weight)[x] for slot, x in zip(lattice.slot, lattice.word, strict=True)
    ]
    assert fit.posterior == pytest.approx(expected, abs=1e-5)
    for row, own in enumerate(said):
        slots = np.flatnonzero(lattice.item == answers.item[row])
        errors = sum(1 - chances(slot, fit.weight**0.5)[own.get(slot)] for slot in slots)
        assert fit.errors[row] == pytest.approx(min(errors, fit.size[row]), abs=1e-4)


def test_gold_gives_the_errors_and_the_device_agrees_with_the_host(monkeypatch):
    answers, truth = answers_of(texts := random_texts(60, 3), 3), random_texts(10, 4)
    on_host = merge_texts(answers, dict(enumerate(truth))).fit
    assert on_host.errors[:30].tolist() == [
        edits(x, truth[k // 3]) for k, x in enumerate(texts[:30])
    ]
    monkeypatch.setattr(_numerics, "MOST_HOST_WORK", 0)
    on_device = merge_texts(answers, dict(enumerate(truth))).fit
    assert on_device.posterior == pytest.approx(on_host.posterior, abs=1e-3)
