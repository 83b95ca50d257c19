"""`lfc_jax.auto` on arrays gives what `aggregate` gives, eagerly and under jit and vmap."""

from dataclasses import replace

import jax
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from lfc_jax import Annotations, Gold, aggregate, auto
from tests.stored import snapshots

KEY = jax.random.key(0)
JOBS = [
    *(("classification", x) for x in ("plain", "sets", "teams", "copies", "constant", "chance")),
    *(("multilabel", x) for x in ("teams", "copies", "constant")),
    *(("regression", x) for x in ("copies", "constant", "outliers", "alone")),
]


def coded(labels, task):
    if task == "regression":
        return labels.to_numpy(float)
    ticks = np.column_stack([labels.str.contains(name) for name in snapshots.NAMES])
    return ticks if task == "multilabel" or ticks.sum(1).max() > 1 else ticks.argmax(1)


def job(task, design="plain"):
    """The table, the same answers as arrays in another order, and the truth."""
    frame, truth, _ = snapshots.SIMULATORS[task](design)
    rows = frame.sample(frac=1, random_state=0)
    worker = pd.factorize(rows["worker"], sort=True)[0]
    return frame, Annotations.create(rows["item"], worker, coded(rows["label"], task)), truth


def assert_gives(fit, result):
    if result.task == "regression":
        found = np.column_stack([fit.labels, fit.posterior.deviation])
        assert_allclose(found, result.items[["label", "deviation"]], rtol=1e-3)
    else:
        assert_allclose(fit.posterior, result.probabilities, atol=2e-3)


@pytest.mark.parametrize(("task", "design"), JOBS)
def test_under_jit_it_gives_what_aggregate_gives(task, design):
    frame, crowd, _ = job(task, design)
    fit = jax.jit(auto.fit)(KEY, crowd, auto.plan(crowd, task=task))
    assert_gives(fit, aggregate(frame, task=task))


@pytest.mark.parametrize("task", ["classification", "multilabel", "regression"])
def test_with_gold_and_over_seeds(task):
    frame, crowd, truth = job(task)
    gold = Gold(coded(truth, task), np.isin(np.arange(len(truth)), snapshots.GOLD))
    plan, keys = auto.plan(crowd, task=task, gold=gold), jax.vmap(jax.random.key)(np.arange(2))
    fits = jax.jit(jax.vmap(lambda key: auto.fit(key, crowd, plan)))(keys)
    result = aggregate(frame, task=task, gold=truth[snapshots.GOLD], seed=1)
    assert_gives(jax.tree.map(lambda x: x[1], fits), result)


def test_trials_with_their_own_plans_are_one_batch():
    frames = [snapshots.ratings(seed=seed)[0] for seed in range(3)]
    crowds = [
        Annotations.create(x["item"], x["worker"].str[1:].astype(int), x["label"]) for x in frames
    ]
    trials = jax.tree.map(lambda *x: np.stack(x), *((one, auto.plan(one)) for one in crowds))
    fits = jax.vmap(auto.fit, (None, 0, 0))(KEY, *trials)
    for trial, frame in enumerate(frames):
        assert_gives(
            jax.tree.map(lambda x, i=trial: x[i], fits), aggregate(frame, task="regression")
        )


def test_padding_changes_nothing():
    _, crowd, _ = job("classification", "copies")
    padded = crowd.pad(2048, n_items=256, n_workers=8)
    found = auto.fit(KEY, padded, auto.plan(padded)).posterior[: crowd.n_items]
    assert_allclose(found, auto.fit(KEY, crowd, auto.plan(crowd)).posterior, atol=2e-3)


def test_the_plan_shows_what_it_found_and_follows_its_settings():
    crowd = job("classification", "copies")[1]
    plan = auto.plan(crowd)
    assert plan.bloc.tolist() == [0, 0, 0, -1, -1, -1, -1]
    assert_allclose(plan.weight, np.where(crowd.worker < 3, 1 / 3, 1))
    assert auto.plan(crowd, settings=auto.Settings(least_shared_items=1000)).weight is None
    assert np.flatnonzero(auto.plan(job("classification", "constant")[1]).ignored).tolist() == [0]


def test_misuse_is_refused():
    crowd = job("classification")[1]
    with pytest.raises(ValueError, match="outside jit"):
        jax.jit(auto.plan)(crowd)
    with pytest.raises(ValueError, match="other annotations"):
        auto.fit(KEY, replace(crowd, n_items=999), auto.plan(crowd))
    with pytest.raises(ValueError, match="row of booleans"):
        auto.plan(crowd, task="multilabel")
    with pytest.raises(ValueError, match="task must be one of"):
        auto.plan(crowd, task="sequence")
