from itertools import permutations

import numpy as np
import pytest
from numpy.testing import assert_allclose

from lfc_jax.analysis.matching import match_trusted
from lfc_jax.answers import Answers

TRUSTED = np.arange(6) < 4
KINDS = {
    "classes": (lambda rng, n: rng.integers(3, size=n), lambda a, b: float(a == b)),
    "sets": (
        lambda rng, n: np.tri(3, dtype=bool)[rng.integers(3, size=n)],
        lambda a, b: (a & b).sum() / (a | b).sum(),
    ),
    "numbers": (lambda rng, n: rng.normal(size=n), lambda a, b: -abs(a - b)),
}


@pytest.mark.parametrize("kind", KINDS)
def test_against_brute_force(kind):
    rng, (draw, match) = np.random.default_rng(0), KINDS[kind]
    item, worker = np.nonzero(rng.random((60, 6)) < 0.5)
    label = draw(rng, len(item))
    found = match_trusted(Answers(item, worker, label, 60, 6, 3), TRUSTED)
    for who in range(6):
        matches, gaps = [], []
        for row in np.flatnonzero(worker == who):
            theirs = list(label[(item == item[row]) & TRUSTED[worker] & (worker != who)])
            if theirs:
                matches.append(np.mean([match(label[row], x) for x in theirs]))
            if len(theirs) > 1:
                gaps.append(matches[-1] - np.mean([match(*x) for x in permutations(theirs, 2)]))
        assert_allclose(found["match"][who], np.mean(matches))
        assert_allclose(found["match_gap"][who], np.nan if TRUSTED[who] else np.mean(gaps))


def test_the_interval_covers_and_the_verdicts_follow_it():
    rng, skill = np.random.default_rng(0), np.array([0.8] * 4 + [0.8, 0.6, 0.99])
    item, worker = np.divmod(np.arange(1000 * 7), 7)
    gap, covered, verdicts = (skill - 0.8) * 0.6, [], []
    for _ in range(100):
        label = (item + (rng.random(len(item)) > skill[worker])) % 2
        found = match_trusted(Answers(item, worker, label, 1000, 7, 2), np.arange(7) < 4)
        covered.append(((found["match_gap_lower"] < gap) & (gap < found["match_gap_upper"]))[4:])
        verdicts.append(found["matches"][4:])
    assert 0.85 < np.mean(covered) < 0.96
    assert ((np.array(verdicts) == ["as well", "worse", "better"]).mean(0) > 0.8).all()


def everyone(labels, n_classes):
    """From ``[items, workers, ...]``. The first three workers are trusted."""
    item, worker = np.divmod(np.arange(labels.shape[0] * labels.shape[1]), labels.shape[1])
    label = labels.reshape(len(item), *labels.shape[2:])
    return Answers(item, worker, label, *labels.shape[:2], n_classes), np.arange(
        labels.shape[1]
    ) < 3


def test_the_corrected_gap_against_brute_force():
    """With 25 items, each is dealt to every other. The trusted agree, so any stands for all."""
    rng = np.random.default_rng(0)
    theirs, own = rng.normal(size=(2, 25))
    own = own + theirs
    found = match_trusted(*everyone(np.column_stack([theirs] * 3 + [own]), 0))
    apart, from_theirs = (
        np.mean([abs(x[i] - theirs[j]) for i, j in permutations(range(25), 2)])
        for x in (theirs, own)
    )
    assert_allclose(found["corrected_gap"][3], (from_theirs - abs(own - theirs).mean()) / apart - 1)


def test_the_corrected_gaps_interval_covers():
    """Beyond chance, two workers who flip with chances a and b agree by 2 (1-2a) (1-2b) p (1-p)."""
    rng, flips, covered = np.random.default_rng(0), np.array([0.1] * 4 + [0.25]), []
    given = 0.2 * 0.9 + 0.8 * 0.1
    true = 0.8 * (1 - 2 * flips - 0.8) * 0.2 * 0.8 / (given * (1 - given))
    for _ in range(100):
        labels = (rng.random((400, 1)) < 0.2) ^ (rng.random((400, 5)) < flips)
        found = match_trusted(*everyone(labels.astype(int), 2))
        covered.append(
            (found["corrected_gap_lower"] < true) & (true < found["corrected_gap_upper"])
        )
    assert np.mean(covered, 0)[3:].min() > 0.84 and np.mean(covered, 0)[3:].max() < 0.97


def noisy_answers(kind, rng, n=3000):
    """Four workers' answers, the truth, and the usual answer."""
    if kind == "ratings":
        truth = rng.normal(size=n)
        return truth[:, None] + rng.normal(0, 1.5, (n, 4)), truth, 0.0
    if kind == "sets":
        truth = rng.random((n, 3)) < [1, 0.1, 0.1]
        return truth[:, None] ^ (rng.random((n, 4, 3)) < [0, 0.12, 0.12]), truth, truth.all(0)
    share, flips = {"classes": (0.2, 0.25), "a rare class": (0.03, 0.005)}[kind]
    truth = (rng.random(n) < share).astype(int)
    return truth[:, None] ^ (rng.random((n, 4)) < flips), truth, 0


@pytest.mark.parametrize("margin", [0.05, 1])
@pytest.mark.parametrize("kind", ["classes", "a rare class", "ratings", "sets"])
def test_the_usual_answer_never_passes(kind, margin):
    rng = np.random.default_rng(0)
    answers, truth, usual = noisy_answers(kind, rng)
    always, nearly = np.full_like(truth, usual), np.full_like(truth, usual)
    nearly[::10] = truth[::10]
    labels = np.concatenate([answers, np.stack([always, nearly], 1)], 1)
    found = match_trusted(*everyone(labels, 3), margin=margin)
    assert (found["match_gap_lower"][4:] > -0.05).all()
    assert found["matches"][3:].tolist() == ["as well", "worse", "worse"]


@pytest.mark.parametrize(
    ("margin", "expected"),
    [(0.05, ["as well", "as well"]), (0.01, ["worse", "better"]), (0.032, ["unclear", "as well"])],
)
def test_the_margin_decides_a_small_and_sure_gap(margin, expected):
    """The gaps are 0.8 times the differences in accuracy: -0.032 and 0.032."""
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=(20_000, 1)) ^ (
        rng.random((20_000, 5)) > [0.9] * 3 + [0.86, 0.94]
    )
    assert match_trusted(*everyone(labels, 2), margin=margin)["matches"][3:].tolist() == expected
