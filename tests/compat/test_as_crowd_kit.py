"""Against what crowd-kit 1.4.2 gave, and where ours has a model or a refusal of its own."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

from lfc_jax import InputError, compat
from tests.compat import recorded

THEIRS = json.loads(recorded.FILE.read_text())
SIGNATURES = THEIRS.pop("signatures")
CROWD = recorded.crowd()


@pytest.fixture(scope="module")
def ours():
    return recorded.results("lfc_jax.compat")


@pytest.mark.parametrize("name", THEIRS)
def test_a_program_gives_the_same_with_the_import_changed(ours, name):
    expected = THEIRS[name] | {"values": pytest.approx(THEIRS[name]["values"], abs=1e-9)}
    assert recorded.plain(ours[name]) == expected


def test_module_paths_arguments_and_methods_are_the_same():
    assert recorded.signatures("lfc_jax.compat") == SIGNATURES
    assert {name for name in SIGNATURES if "." not in name} == set(compat.__all__)


def test_noisy_bradley_terry_finds_the_scores_the_skills_and_the_biases():
    rng, truth = np.random.default_rng(0), np.linspace(-2, 2, 5)
    skill, bias = np.array([1, 1, 1, 0.5, 0, 0]), np.array([0.5, 0.5, 0.5, 0.9, 0.1, 0.5])
    worker, left, step = rng.integers([6, 5, 4], size=(3000, 3)).T
    right = (left + 1 + step) % 5
    p = skill[worker] * expit(truth[left] - truth[right]) + ((1 - skill) * bias)[worker]
    label = np.where(rng.random(3000) < p, left, right)
    votes = pd.DataFrame({"worker": worker, "left": left, "right": right, "label": label})
    model = compat.NoisyBradleyTerry()
    scores = model.fit_predict(votes)
    assert (scores.name, scores.index.name) == ("agg_score", "label")
    assert logit(scores).tolist() == pytest.approx(truth, abs=0.4)
    assert model.skills_.tolist() == pytest.approx(skill, abs=0.12)
    assert model.biases_[3:].tolist() == pytest.approx(bias[3:], abs=0.08)
    assert model.fit_predict(votes[:0]).empty


def test_consistency_does_not_underflow_with_many_workers():
    frame = pd.DataFrame({"task": 1, "worker": range(3001), "label": np.arange(3001) % 2})
    assert compat.consistency(frame, pd.Series(0.6, range(3001))) == pytest.approx(0.6)


@pytest.mark.parametrize("method", [compat.Wawa, compat.ZeroBasedSkill])
def test_skilled_votes_take_categories_and_empty_frames(method):
    expected = method().fit_predict(CROWD).to_dict()
    assert method().fit_predict(CROWD.astype("category")).to_dict() == expected
    assert method().fit_predict(CROWD[:0]).empty
    with pytest.raises(ValueError, match="call fit before"):
        method().predict(CROWD)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: compat.Wawa().fit(CROWD).predict(CROWD.assign(worker="z")), "no skill for 'z'"),
        (lambda: compat.GoldMajorityVote().fit(CROWD, pd.Series({"1": 0})), "no task in the index"),
        (lambda: compat.GoldMajorityVote().fit(CROWD, pd.Series(0, [1, 1])), "more than one true"),
        (lambda: compat.consistency(CROWD, aggregator=compat.DawidSkene()), "has no skills_"),
        (lambda: compat.consistency(CROWD, pd.Series({"a": 90})), "'a' is not from 0 to 1"),
        (lambda: compat.uncertainty(CROWD, pd.Series(1, [*"abcde"])), "no skill for 'f'"),
        (lambda: compat.uncertainty(CROWD[:0]), "the frame has no answers"),
        (lambda: compat.alpha_krippendorff(CROWD.drop_duplicates("task")), "a task with two"),
        (lambda: compat.accuracy_on_aggregates(CROWD, by="day"), "by must be"),
        (lambda: compat.accuracy_on_aggregates(CROWD, None, pd.Series({"1": 0})), "no task with"),
        (lambda: compat.ROVER(str.split, " ".join).fit(CROWD.assign(text=7)), "must be a string"),
    ],
)
def test_bad_input_is_refused(call, cause):
    with pytest.raises(InputError, match=cause):
        call()
