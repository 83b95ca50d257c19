"""The default's work follows its worth."""

import pickle

import jax
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from lfc_jax import Annotations, aggregate, auto
from lfc_jax._numerics import on_host, xp
from lfc_jax.aggregation.anchored import anchored
from lfc_jax.aggregation.voting import vote_shares
from lfc_jax.annotators.shrunk import ShrunkConfusionMatrix, SparseShrunkMatrix
from lfc_jax.auto import copies
from lfc_jax.tasks import findings
from tests import contents, oracle


def many_classes(items=400, workers=250, classes=20):
    """Most workers never give most classes."""
    rng = np.random.default_rng(0)
    item = np.arange(3 * items) // 3
    worker = rng.integers(workers // 3, size=len(item)) * 3 + np.arange(len(item)) % 3
    label = (item + (rng.random(len(item)) < 0.3) * rng.integers(1, 4, len(item))) % classes
    return jax.device_get(Annotations.create(item, worker, label, n_workers=workers))


def test_a_sparse_m_step_gives_the_whole_shrunk_matrices():
    a, whole = many_classes(), ShrunkConfusionMatrix()
    posterior = np.random.default_rng(1).dirichlet(np.full(a.n_classes, 0.05), a.n_items)

    def params(model):
        return model.update(model.incidence(a).to_rows(posterior), a)

    sparse = on_host(SparseShrunkMatrix.if_smaller, whole, a)
    found = on_host(params, sparse)
    assert found.size < a.n_workers * a.n_classes**2 / 2
    assert_allclose(on_host(sparse.matrices, found), on_host(params, whole), atol=1e-6)


def test_the_default_on_many_classes_is_the_same_sparse_as_whole(monkeypatch):
    a = many_classes()
    plan, stop = auto.plan(a), {"max_iter": 5, "tol": 0.0}
    compiled = jax.jit(lambda a: auto.fit(jax.random.key(0), a, plan, **stop))(a)
    monkeypatch.setattr(SparseShrunkMatrix, "if_smaller", lambda model, a: model)
    whole = on_host(lambda a: auto.fit(xp.key(0), a, plan, **stop), a)
    assert whole.weights["shrunk"] > 0.05
    assert_allclose(compiled.fits["shrunk"].params, whole.fits["shrunk"].params, atol=1e-4)
    assert_allclose(compiled.posterior, whole.posterior, atol=1e-4)


def test_the_change_is_the_root_mean_square_move_of_the_winners_probability():
    a = jax.device_get(oracle.random_crowd(0, False))
    votes, model = on_host(vote_shares, a), ShrunkConfusionMatrix()
    winners = np.isclose(votes, votes.max(1, keepdims=True))

    def fit(steps):
        options = {"by_confidence": True, "max_iter": steps, "tol": 0.0}
        return on_host(lambda a: anchored(xp.key(0), a, model, None, votes, 0.0, **options), a)

    second, third = ((fit(n).posterior * winners).sum(1) / winners.sum(1) for n in (1, 2))
    assert fit(3).changes[2] == pytest.approx(np.sqrt(np.mean((third - second) ** 2)), rel=1e-4)


@pytest.mark.parametrize(
    ("name", "task"), [("relex", "multilabel"), ("imagenet15n", "classification")]
)
def test_real_crowds_with_many_rare_workers_converge(name, task, real_data):
    result = aggregate(real_data(name) / "annotations.csv", task=task)
    assert len(result.convergence) < 80
    assert "not converged" not in result.summary


def test_sets_are_numbered_in_the_order_of_their_rows():
    sets = np.random.default_rng(0).random((300, 70)) < 0.01
    assert_array_equal(copies._numbered(sets), np.unique(sets, axis=0, return_inverse=True)[1])


JOBS = {
    "classification": (contents.classes(3)[0], "ds"),
    "regression": (contents.ratings(3)[0], "gaussian"),
    "multilabel": (contents.ticks()[0], "vote"),
}


@pytest.mark.parametrize("task", JOBS)
def test_copies_are_looked_for_once_and_only_for_the_summary(task, monkeypatch):
    searched = []
    monkeypatch.setattr(findings, "find_blocs", lambda answers: searched.append(answers) or [])
    result = aggregate(*JOBS[task], task=task)
    assert len(result.labels) and len(result.workers) and not searched
    assert result.summary == result.summary
    assert len(searched) == 1


@pytest.mark.parametrize("task", JOBS)
def test_what_is_made_later_survives_changed_tables_and_pickling(task):
    frame, method = JOBS[task]
    frame = frame.sort_values(["item", "worker"], ignore_index=True)
    frame = frame.astype({"item": np.int32, "worker": np.int32})
    right = aggregate(frame.copy(), method, task=task)
    expected = right.summary, right.workers
    result, sent = aggregate(frame, method, task=task), aggregate(frame, method, task=task)
    for table in frame, result.items, result.probabilities:
        for column in range(table.shape[1]):
            table.iloc[:, column] = table.iloc[::-1, column].to_numpy()
    for found in result, pickle.loads(pickle.dumps(sent)):
        assert found.summary == expected[0]
        pd.testing.assert_frame_equal(found.workers, expected[1])
