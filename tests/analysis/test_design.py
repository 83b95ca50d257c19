"""What the annotations show of how the work was handed out, and of who copies whom."""

import numpy as np
import pandas as pd
import pytest

from experiments.designs import crowds
from lfc_jax import answers
from lfc_jax.auto.assignment import read_assignment
from lfc_jax.auto.copies import find_blocs, one_voice
from lfc_jax.auto.screening import uninformative
from lfc_jax.io.crowd import read_crowd
from tests.toy import simulated


def crowd_of(name):
    return read_crowd(crowds.CLASSES[name](np.random.default_rng(0)).frame)


@pytest.mark.parametrize(
    ("name", "own_mix", "one_sided", "follow_up"),
    [
        ("at random, 10% positive", 0, 0, 0),
        ("models", 0, 0, 0),
        ("tiebreak", 0, 0, 0),
        ("teams", 30, 0, 0),
        ("specialist of 90%, as a fourth", 31, 0, 0),
        ("specialist", 0, 1, 0),
        ("rules", 0, 6, 0),
        ("tiebreak by reviewers", 0, 0, 2),
    ],
)
@pytest.mark.parametrize("sample", [2**18, 5000])
def test_assignment(name, own_mix, one_sided, follow_up, sample, monkeypatch):
    monkeypatch.setattr(answers, "SAMPLE", sample)
    found = read_assignment(crowd_of(name).answers)
    counts = found.own_mix.sum(), found.one_sided.sum(), found.follow_up.sum()
    assert counts == (own_mix, one_sided, follow_up) and found.informative == 1


def test_a_rule_that_a_weak_worker_often_contradicts_is_not_screened_out():
    assert (uninformative(crowd_of("rules and a person").answers) == "").all()


def blocs(frame):
    crowd = read_crowd(frame)
    return [crowd.workers[bloc].tolist() for bloc in find_blocs(crowd.answers)]


def test_a_second_account_is_found_among_many_and_counts_once():
    frame = simulated(np.random.default_rng(0), [0.8] * 10, 3000, 3, (0.5, 0.5))[0]
    assert blocs(frame) == []
    frame = pd.concat([frame, frame[frame["worker"] == 3].assign(worker=99)])
    assert blocs(frame) == [[3, 99]]
    crowd = read_crowd(frame)
    weight = one_voice(crowd.answers, find_blocs(crowd.answers))
    assert (np.bincount(crowd.item, weight) == 3).all()


@pytest.mark.parametrize("guessers", [1, 3, 8])
def test_experts_who_agree_are_no_bloc(guessers):
    assert blocs(crowds.experts(np.random.default_rng(0), guessers).frame) == []


def test_copies_do_not_convict_the_experts_beside_them():
    frame = crowds.experts(np.random.default_rng(0), 1).frame
    frame = pd.concat([frame, frame[frame["worker"] == "bad0"].assign(worker="bad1")])
    assert ["expert0", "expert1", "expert2"] not in blocs(frame)
