"""A user's own aggregator, and the options of any."""

import sys

import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest

from lfc_jax import Annotations, Gold, InputError, aggregate, aggregation, compare


@pytest.fixture(scope="module")
def frame():
    rng, (item, worker) = np.random.default_rng(0), np.divmod(np.arange(300), 3)
    label = np.where(rng.random(300) < 0.7, item % 3, rng.integers(3, size=300))
    return pd.DataFrame({"item": item, "worker": worker, "label": label})


def counting(key, a, extra=0.5):
    """It ignores the weights, as a first attempt would."""
    counts = np.full((a.n_items, a.n_classes), float(extra))
    np.add.at(counts, (a.item, a.label), 1)
    return counts / counts.sum(1, keepdims=True)


def test_it_sees_no_padding_and_gets_every_table(frame, tmp_path):
    result = aggregate(frame, counting)
    votes = pd.crosstab(frame["item"], frame["label"])
    np.testing.assert_allclose(result.probabilities, (votes + 0.5) / 4.5)
    assert result.method == "counting" and result.workers["accuracy"].between(0.4, 1).all()
    assert len(result.suggest(3)) == 3 and len(result.answers_needed()) == 3
    result.report(tmp_path / "report.html")
    assert "counting" in (tmp_path / "report.html").read_text("utf-8")
    assert aggregate(frame, counting, trusted=[0, 1]).suggest(1).shape[0] == 1


def test_gold_is_fixed_whether_or_not_it_is_named(frame):
    seen = []

    def told(key, a, gold):
        seen.append(gold)
        return counting(key, a)

    for method in counting, told:
        result = aggregate(frame, method, gold={0: 2, 1: 0})
        assert result.labels[:2].tolist() == [2, 0] and (result.confidence[:2] == 1).all()
    assert np.flatnonzero(seen[0].known).tolist() == [0, 1]


def test_its_keywords_keep_their_defaults_unless_given(frame):
    def smooth(key, a, smoothing=30.0):
        return counting(key, a, smoothing)

    assert aggregate(frame, smooth).confidence.max() == pytest.approx(33 / 93)
    assert aggregate(frame, smooth, smoothing=0.1).confidence.max() == pytest.approx(3.1 / 3.3)
    assert aggregate(frame, counting, extra=0).confidence.max() == 1
    truth, grids = pd.Series(np.arange(100) % 3), {"own": {"extra": [0.1, 9]}}
    found = compare(
        {"own": counting}, frame, valid=truth[:9], test=truth[9:], grids=grids, measures="brier"
    )
    assert found.runs["brier"].is_monotonic_increasing and found.runs["brier"].is_unique


def test_a_fit_of_ours_brings_its_restarts(frame):
    own, named = aggregate(frame, aggregation.dawid_skene), aggregate(frame, "ds")
    np.testing.assert_allclose(own.probabilities, named.probabilities, atol=2e-3)
    assert own.restarts["converged"].tolist() == named.restarts["converged"].tolist()


@pytest.mark.parametrize(
    ("method", "message"),
    [
        (lambda key, a: jnp.ones(a.n_workers), r"shape \(100, 3\).*returned shape \(3,\)"),
        (lambda key, a: 3 * counting(key, a), "add up to 1"),
        (lambda key, a: np.nan * counting(key, a), "add up to 1"),
        (lambda a: None, r"function of \(key, annotations\)"),
        (lambda key, a, rounds: None, "'rounds'"),
        ("no_such_module:vote", "cannot be imported"),
    ],
)
def test_a_function_that_breaks_the_contract_is_told_how(frame, method, message):
    with pytest.raises(InputError, match=message):
        aggregate(frame, method)


def test_the_command_imports_it_from_the_current_folder(frame, lfc, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    frame.to_csv("a.csv", index=False)
    (tmp_path / "sure_of.py").write_text(
        "import numpy as np\ndef one(key, a, which=0): return np.eye(3)[[which] * a.n_items]"
    )
    status, out, _ = lfc("aggregate", "a.csv", "--method", "sure_of:one", "--option", "which=2")
    assert status == 0 and {line.split(",")[1] for line in out.splitlines()[1:]} == {"2"}


def test_our_methods_take_their_own_options_and_name_the_unused(frame):
    one, three = (aggregate(frame, "ebcc", subtypes=n, restarts=1) for n in (1, 3))
    assert abs(one.restarts["log_likelihood"] - three.restarts["log_likelihood"])[0] > 1
    assert "mace has no use for 'smoothing'" in aggregate(frame, "mace", smoothing=5).summary
    assert "no use" not in aggregate(frame, "mace", smoothing=0.1).summary
    with pytest.raises(InputError, match="subtypes must be a whole number"):
        aggregate(frame, "ebcc", options={"subtypes": 0})
    with pytest.raises(InputError, match="ds has no option 'alpha'"):
        aggregate(frame, "ds", options={"alpha": 1})


def test_restarts_are_kept_with_content(frame):
    features = np.eye(3)[np.arange(100) % 3] + np.random.default_rng(0).normal(0, 0.3, (100, 3))
    result = aggregate(frame, features=features, restarts=5)
    assert "content" in result.summary and len(result.restarts) == 5


def test_annotations_give_what_their_table_does(frame):
    a = Annotations.create(*np.pad(frame, [(0, 9), (0, 0)]).T, np.arange(309) < 300)
    gold = Gold(np.full(100, 2), np.arange(100) < 1)
    pd.testing.assert_frame_equal(
        aggregate(a, "ds", gold=gold).items,
        aggregate(frame, "ds", gold={0: 2}).items,
        check_index_type=False,
        check_dtype=False,
    )
    sets = Annotations.create([0, 0], [0, 1], np.array([[1, 1, 0], [0, 1, 0]], bool))
    assert aggregate(sets, "vote").probabilities.loc[0].idxmax() == 1
    with pytest.raises(InputError, match="no weights"):
        aggregate(Annotations.create([0], [0], [0], [0.5]))
