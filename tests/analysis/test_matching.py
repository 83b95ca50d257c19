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
