import jax
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from lfc_jax import Annotations, InputError
from lfc_jax.aggregation import dawid_skene
from lfc_jax.compat import DawidSkene, MajorityVote

BOTH = pytest.mark.parametrize("method", [MajorityVote, DawidSkene])


def frame(*rows):
    return pd.DataFrame(rows, columns=["task", "worker", "label"])


@pytest.fixture(scope="module")
def simulated():
    rng = np.random.default_rng(0)
    task, worker = np.divmod(np.arange(400), 5)
    label = np.where(rng.random(400) < 0.6, task % 3, rng.integers(3, size=400))
    return frame(*zip(task, worker, label, strict=True))


@BOTH
def test_the_interface(method, simulated):
    model = method()
    assert model.fit(simulated) is model
    labels, probas = method().fit_predict(simulated), method().fit_predict_proba(simulated)
    assert (labels.name, labels.index.name, probas.columns.name) == ("agg_label", "task", "label")
    assert labels.equals(model.labels_) and probas.equals(model.probas_)
    assert labels.tolist() == probas.idxmax(axis=1).tolist()
    assert_allclose(probas.sum(axis=1), 1)


@BOTH
@pytest.mark.parametrize(
    "labels", [["Cat", "cat", "cat "], ["a|b", "a", ""], [True, False], [7, 3], [(1, 2), (2, 1)]]
)
def test_names_are_kept_as_they_are(method, labels):
    tasks = ["007", "7", 7][: len(labels)]
    data = frame(*[(t, w, x) for t, x in zip(tasks, labels, strict=True) for w in (1, "1")])
    found = method().fit_predict(data)
    assert found.to_dict() == dict(zip(tasks, labels, strict=True))
    assert found.dtype == data["label"].dtype


@BOTH
def test_categories_blanks_and_empty_frames(method):
    data = frame(("t", "a", "x"), ("t", "b", None), ("u", "a", "y")).astype("category")
    assert method().fit_predict(data).to_dict() == {"t": "x", "u": "y"}
    assert method().fit(data[:0]).probas_.empty
    with pytest.raises(InputError, match="no 'task'"):
        method().fit(data.rename(columns={"task": "item"}))


def test_every_repeat_votes_and_a_tie_goes_to_the_first_label_seen():
    data = frame(*[("t", "a", "y")] * 3, ("t", "b", "x"), ("u", "a", "x"), ("u", "b", "y"))
    model = MajorityVote().fit(data)
    assert model.labels_.to_dict() == {"t": "y", "u": "y"}
    assert model.probas_.loc["t", "y"] == 0.75
    assert model.skills_.to_dict() == {"a": 0.5, "b": 0.5}


def test_skills():
    data = frame(("t", "a", "x"), ("t", "b", "y"), ("t", "c", "y"))
    skills = pd.Series({"a": 0.6, "b": 0.2})
    ignoring = MajorityVote(on_missing_skill="ignore").fit(data, skills)
    assert_allclose(ignoring.probas_.loc["t", ["x", "y"]], [0.75, 0.25])
    assert ignoring.skills_.to_dict() == {"a": 1, "b": 0}
    assert MajorityVote(0.5, "value").fit_predict(data, skills)["t"] == "y"
    with pytest.raises(InputError, match="no skill for 'c'"):
        MajorityVote().fit(data, skills)
    with pytest.raises(InputError, match="go together"):
        MajorityVote(0.5).fit(data, skills)
    with pytest.raises(InputError, match="no worker with a skill answered 't'"):
        MajorityVote(on_missing_skill="ignore").fit(data[2:], skills)


def test_dawid_skene_is_the_published_em(simulated):
    model = DawidSkene(n_iter=4, tol=-np.inf).fit(simulated)
    annotations = Annotations.create(*simulated.to_numpy().T)
    fit = dawid_skene(jax.random.key(0), annotations, smoothing=0, max_iter=4, tol=0)
    errors = model.errors_.sort_index().sort_index(axis=1)
    assert errors.index.names == ["worker", "label"]
    assert_allclose(errors.to_numpy().reshape(5, 3, 3), fit.params.swapaxes(1, 2), atol=1e-5)
    assert_allclose(model.priors_.sort_index(), fit.prior, atol=1e-5)


def test_it_stops_at_the_first_small_step(simulated):
    steps = np.diff(DawidSkene(tol=1e-4).fit(simulated).loss_history_)
    assert steps[-1] < 1e-4 <= steps[:-1].min()


def test_true_labels_are_held(simulated):
    model = DawidSkene().fit(simulated, pd.Series({0: 2, 1: 9, 1000: 0}))
    assert model.labels_[[0, 1]].tolist() == [2, 9]
    assert model.probas_.loc[0, 2] == 1 and 1000 not in model.labels_


def test_initial_errors():
    data = frame(("t", "a", 0), ("u", "a", 1))
    index = pd.MultiIndex.from_product([["a"], [0, 1]], names=["worker", "label"])
    contrary = pd.DataFrame([[1, 8], [8, 1]], index)
    for strategy, right in [("assign", 1 / 9), ("addition", 0.2), (None, 1)]:
        model = DawidSkene(1, initial_error_strategy=strategy).fit(data, None, contrary)
        assert model.probas_.loc["t", 0] == pytest.approx(right)
    with pytest.raises(InputError, match="a row for each label"):
        DawidSkene(initial_error_strategy="assign").fit(data, None, contrary[:1])
