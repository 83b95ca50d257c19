import jax
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from lfc_jax import Annotations, InputError, aggregate
from lfc_jax.aggregation import dawid_skene
from lfc_jax.compat import (
    GLAD,
    MACE,
    BinaryRelevance,
    BradleyTerry,
    DawidSkene,
    MajorityVote,
    OneCoinDawidSkene,
)

EACH = pytest.mark.parametrize("method", [MajorityVote, DawidSkene, OneCoinDawidSkene, GLAD, MACE])


def frame(*rows):
    return pd.DataFrame(rows, columns=["task", "worker", "label"])


@pytest.fixture(scope="module")
def simulated():
    rng = np.random.default_rng(0)
    task, worker = np.divmod(np.arange(400), 5)
    label = np.where(rng.random(400) < 0.6, task % 3, rng.integers(3, size=400))
    return frame(*zip(task, worker, label, strict=True))


@EACH
def test_the_interface(method, simulated):
    model = method()
    assert model.fit(simulated) is model
    labels, probas = method().fit_predict(simulated), method().fit_predict_proba(simulated)
    assert (labels.name, labels.index.name, probas.columns.name) == ("agg_label", "task", "label")
    assert labels.equals(model.labels_) and probas.equals(model.probas_)
    assert labels.tolist() == probas.idxmax(axis=1).tolist()
    assert_allclose(probas.sum(axis=1), 1)


@EACH
@pytest.mark.parametrize(
    "labels", [["Cat", "cat", "cat "], ["a|b", "a", ""], [True, False], [7, 3], [(1, 2), (2, 1)]]
)
def test_names_are_kept_as_they_are(method, labels):
    tasks = ["007", "7", 7][: len(labels)]
    data = frame(*[(t, w, x) for t, x in zip(tasks, labels, strict=True) for w in (1, "1")])
    found = method().fit_predict(data)
    assert found.to_dict() == dict(zip(tasks, labels, strict=True))
    assert found.dtype == data["label"].dtype


@EACH
def test_categories_blanks_and_empty_frames(method):
    data = frame(("t", "a", "x"), ("t", "b", None), ("u", "a", "y")).astype("category")
    assert method().fit_predict(data).to_dict() == {"t": "x", "u": "y"}
    assert method().fit(data[:0]).probas_.empty
    with pytest.raises(InputError, match="no 'task'"):
        method().fit(data.rename(columns={"task": "item"}))


@pytest.mark.parametrize("method", [MajorityVote, DawidSkene])
@pytest.mark.parametrize("sorts", [False, True])
def test_a_tie_goes_as_in_this_pandas(method, sorts, monkeypatch):
    data = frame(("u", "a", "y"), ("u", "b", "x"), ("t", "a", "x"), ("t", "b", "y"))
    counted = data[["task", "label"]].value_counts().unstack().idxmax(axis=1)
    assert method().fit_predict(data).to_dict() == counted.to_dict()
    monkeypatch.setattr("lfc_jax.compat.rows.PANDAS_SORTS", sorts)
    labels = method().fit_predict(data)
    assert labels.tolist() == ["x" if sorts else "y"] * 2
    assert labels.index.tolist() == (["t", "u"] if sorts and method is MajorityVote else ["u", "t"])


def test_every_repeat_votes():
    data = frame(*[("t", "a", "y")] * 3, ("t", "b", "x"), ("u", "a", "x"), ("u", "b", "x"))
    model = MajorityVote().fit(data)
    assert model.labels_.to_dict() == {"t": "y", "u": "x"}
    assert model.probas_.loc["t", "y"] == 0.75
    assert model.skills_.to_dict() == {"a": 1, "b": 0.5}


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


def test_the_wrappers_give_our_own_fits(simulated):
    coin, glad, mace = (model.fit(simulated) for model in (OneCoinDawidSkene(), GLAD(), MACE(1)))
    ours = {
        name: aggregate(simulated, name, **stop)
        for name, stop in [
            ("one-coin", {"tol": 1e-5}),
            ("glad", {"tol": 1e-5}),
            ("mace", {"max_iter": 50}),
        ]
    }
    for model, found in zip((coin, glad, mace), ours.values(), strict=True):
        assert_allclose(model.probas_.sort_index(axis=1), found.probabilities, atol=1e-4)
    assert coin.errors_.loc[(2, 1), [1, 0]].tolist() == [coin.skills_[2], (1 - coin.skills_[2]) / 2]
    assert_allclose(glad.alphas_, ours["glad"].workers["ability"], atol=1e-4)
    assert_allclose(np.exp(-glad.betas_), ours["glad"].items["difficulty"], rtol=1e-3)
    assert_allclose(mace.spamming_[:, 1], ours["mace"].workers["competence"], atol=1e-4)
    with pytest.raises(InputError, match="takes no labels_priors"):
        GLAD(labels_priors=pd.Series([0.5, 0.5])).fit(simulated)


@pytest.mark.parametrize("base", [MajorityVote(), DawidSkene()])
def test_binary_relevance(base):
    ticks = {"t": [["x", "y"], ["y", "x"], ["y"]], "u": [[], ["z"], []], "v": [["z"]] * 3}
    data = frame(*[(t, w, x) for t, answers in ticks.items() for w, x in enumerate(answers)])
    model = BinaryRelevance(base).fit(data)
    assert model.labels_.to_dict() == {"t": ["x", "y"], "u": [], "v": ["z"]}
    assert model.aggregators_["x"].labels_.to_dict() == {"t": 1, "u": 0, "v": 0}
    assert not hasattr(base, "labels_")
    with pytest.raises(InputError, match="a list of classes; got 'xy'"):
        model.fit(data.assign(label="xy"))


def test_bradley_terry():
    data = pd.DataFrame({"left": [7, 3] * 200, "right": [3, 7] * 200, "label": [7, 7, 7, 3] * 100})
    scores = BradleyTerry(n_iter=100).fit_predict(data)
    assert scores.to_dict() == pytest.approx({3: 0.25, 7: 0.75}, abs=0.005)
    assert scores.name == "agg_score" and BradleyTerry(1).fit_predict(data[:0]).empty
    with pytest.raises(InputError, match="row 0: the label is neither"):
        BradleyTerry(1).fit(data.assign(label="tie"))
