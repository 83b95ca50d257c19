import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from lfc_jax import InputError, aggregate, em
from tests import oracle

NAMES = np.array(["cat", "dog", "fox"])


def frame_of(a):
    labels = ["|".join(NAMES[ticks]) for ticks in np.asarray(a.sets())]
    return pd.DataFrame(
        {"item": np.asarray(a.item), "worker": np.asarray(a.worker), "label": labels}
    )


def tiny(*labels):
    return pd.DataFrame({"item": "t", "worker": range(len(labels)), "label": labels})


def accuracy(folder, method):
    gold = pd.read_csv(folder / "gold.csv", dtype=str).set_index("item")["label"]
    return (aggregate(folder / "annotations.csv", method).labels[gold.index] == gold).mean()


@pytest.mark.parametrize(("sets", "method"), [(False, "ds"), (True, "slc")])
def test_em_equals_the_equations_under_the_users_names(sets, method):
    a = oracle.random_crowd(0, sets)
    result = aggregate(frame_of(a), method, restarts=1, max_iter=5, tol=0, repeats="keep")
    posterior = oracle.em(type(a).create(a.item, a.worker, a.label), 0.1, 5)[0]
    assert result.method == method
    assert_allclose(result.probabilities[NAMES], posterior, atol=2e-5)
    assert result.labels.tolist() == NAMES[posterior.argmax(1)].tolist()
    assert result.restarts["iterations"].tolist() == [5]
    assert "not converged" in result.summary


@pytest.mark.parametrize("sets", [False, True])
def test_row_order_and_file_or_frame_change_nothing(sets, write):
    frame = frame_of(oracle.random_crowd(1, sets)).drop_duplicates(["item", "worker"])
    shuffled = frame.sample(frac=1, random_state=0)
    expected = aggregate(frame)
    assert_frame_equal(aggregate(shuffled).to_frame(), expected.to_frame(), atol=1e-5)
    assert_allclose(
        aggregate(write(shuffled.to_csv())).probabilities, expected.probabilities, atol=1e-5
    )


def test_tables_of_nearby_sizes_share_one_compilation():
    frame = frame_of(oracle.random_crowd(0, sets=False))
    aggregate(frame, "ds")
    compiled = em.fit._cache_size()
    aggregate(frame[frame["item"] > 3], "ds", smoothing=1, seed=4, tol=0, max_iter=3)
    assert em.fit._cache_size() == compiled


@pytest.mark.parametrize("labels", [("dog", "cat"), ("cat", "dog")])
def test_a_tie_is_flagged(labels):
    row = aggregate(tiny(*labels), "vote").items.loc["t"]
    assert row.tolist() == ["cat", 0.5, 2, True]


@pytest.mark.parametrize(
    "labels",
    [
        pd.Series([True, True, False]),
        pd.Series([30, 30, 4]),
        pd.Series([30, 30, None], dtype="Int64"),
        pd.Series([30, 30, 4], dtype="category"),
    ],
    ids=lambda labels: str(labels.dtype),
)
def test_labels_keep_their_type(labels):
    found = aggregate(tiny(0, 0, 0).assign(label=labels), "vote").labels
    assert found.tolist() == [labels[0]]
    assert found.dtype == labels.dtype


def test_a_declared_class_keeps_its_column():
    frame = tiny("cat", "cat").astype({"label": pd.CategoricalDtype(["cat", "owl"])})
    assert aggregate(frame, "vote").to_frame().loc[0, ["p_cat", "p_owl"]].tolist() == [1, 0]


def test_the_workers_table():
    workers = aggregate(tiny("cat", "cat|dog", "dog", "cat"), "vote").workers
    assert workers["accuracy"].idxmin() == 2
    assert workers["mean_set_size"].tolist() == [1, 2, 1, 1]


def test_one_class_and_one_worker_give_a_result_and_warnings():
    result = aggregate(tiny("cat"))
    assert result.labels.tolist() == ["cat"]
    assert result.summary.count("Warning") == 2


@pytest.mark.parametrize("method", ["vote", "ds", "slc"])
def test_gold(method, write):
    frame = frame_of(oracle.random_crowd(0, sets=False))
    gold = write("item,label\n0,dog\n1.0,owl\n99,cat\n2,\n", "gold.csv")
    result = aggregate(frame, method, gold=gold, restarts=1)
    assert result.labels[[0, 1]].tolist() == ["dog", "owl"]
    assert result.confidence[[0, 1]].tolist() == [1, 1]
    for note in ("1 gold item with no annotation", "Only the gold", "Fixed 2", "blank label"):
        assert note in result.summary


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "best"}, "method must be one of"),
        ({"method": "ds"}, "candidate sets"),
        ({"restarts": 0}, "restarts"),
        ({"restarts": 10**9}, "too many"),
        ({"method": "hmm"}, "for classification, method"),
        ({"method": "vote", "prior": "fit.json"}, "cannot start from a prior"),
        ({"tol": float("nan")}, "tol"),
        ({"smoothing": -1}, "smoothing"),
        ({"repeats": "first"}, "repeats"),
        ({"gold": {"u": "cat"}}, "none of its items"),
        ({"gold": {"t": "7"}}, "none of its labels"),
        ({"gold": {"t": "cat|fox"}}, "not a set"),
        ({"gold": pd.Series(["cat", "fox"], ["t", "t"])}, "two different gold labels"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        aggregate(tiny("cat|fox", "cat"), **options)


def test_the_anaesthesia_prior(real_data):
    path = real_data("anaesthesia") / "annotations.csv"
    result = aggregate(path, "ds", smoothing=0, repeats="keep")
    assert result.class_prior.round(2).tolist() == [0.40, 0.42, 0.11, 0.07]


def test_dawid_skene_on_the_twelve_benchmarks(real_data):
    folders = [path.parent for path in real_data("truth_inference").glob("*/gold.csv")]
    scores = {folder.name: accuracy(folder, "ds") for folder in folders}
    assert len(scores) == 12
    assert scores["dog"] >= 0.835
    assert np.mean(list(scores.values())) >= 0.825


@pytest.mark.parametrize(("name", "right"), [("animals", 12 / 16), ("languages", 19 / 25)])
def test_slc_on_real_sets_scores_what_the_manual_says(real_data, name, right):
    assert accuracy(real_data("candidate_sets") / name, "slc") == pytest.approx(right)
