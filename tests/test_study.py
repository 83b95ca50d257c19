"""The candidate-set study under experiments/, at its quick preset."""

import json
from dataclasses import replace
from functools import partial
from operator import itemgetter

import jax
import numpy as np
import pandas as pd
from scipy import stats

from experiments.candidate_sets import study
from experiments.candidate_sets.design import GRID, METHODS, PRESETS, SLICES, Config
from experiments.candidate_sets.fold import crowd_of, simulated_draws
from experiments.candidate_sets.report import t_test_shares
from lfc_jax.simulate import simulate_crowd


def test_the_quick_preset_runs_and_resumes(tmp_path, monkeypatch):
    arguments = ["--work", str(tmp_path / "work"), "--out", str(tmp_path), "--jobs", "1"]
    study.main(arguments)
    means = pd.read_csv(tmp_path / "auc.csv")
    assert means[list(METHODS)[:-1]].notna().all(axis=None)
    assert means.query("beta > 1")["SL-C, defaults"].mean() > 0.7
    assert len(list(tmp_path.glob("figure_*.png"))) == 3

    lost = sorted(tmp_path.glob("work/*/iris-5NN-*"))[1]
    before, fits, predictions = lost.read_bytes(), [], study.predictions
    lost.unlink()
    monkeypatch.setattr(study, "predictions", lambda *a: fits.append(a) or predictions(*a))
    study.main(arguments)
    assert (len(fits), lost.read_bytes()) == (1, before)

    # A slice of a larger study leaves that study's tables alone.
    monkeypatch.setitem(PRESETS, "quick", replace(PRESETS["quick"], datasets=("iris", "glass")))
    record = json.loads((tmp_path / "provenance.json").read_text())
    record["settings"]["datasets"].append("glass")
    (tmp_path / "provenance.json").write_text(json.dumps(record))
    monkeypatch.setattr(
        study.Work, "piece", lambda _, name, compute: pd.read_csv(lost.with_name(f"{name}.csv"))
    )
    monkeypatch.setattr("experiments.candidate_sets.report.report", lambda *a: fits.append(a))
    study.main([*arguments, "--datasets", "iris"])
    runs, out = fits[-1]
    assert (set(runs["dataset"]), out) == ({"iris"}, tmp_path / "partial")
    assert json.loads((out / "provenance.json").read_text())["settings"]["datasets"] == ["iris"]


def test_a_configurations_crowd_is_the_simulators():
    fold = study.make_fold(study.load("iris", None), np.arange(0, 150, 2), np.arange(3), 75)
    key, config = jax.random.key(0), Config(9, 3.0, 0.5)
    draws = simulated_draws(key, fold, config.m, config.beta)
    simulate = partial(
        simulate_crowd, jax.random.fold_in(key, 903), fold.truth, n_classes=3, n_workers=9
    )
    for answers, prop in (("single", None), ("sets", 0.5), ("draws", 0.5)):
        expected = simulate(prop=prop, separate_draws=answers == "draws").annotations
        found = crowd_of(draws, fold, config, answers)
        real = jax.tree.map(itemgetter(found.weight > 0), found)
        assert jax.tree.all(jax.tree.map(np.array_equal, real, expected))
    assert crowd_of(draws, fold, config._replace(m=3), "sets").weight.sum() == 3 * 75


def test_no_test_folds_labels_reach_a_fit():
    data, (train, test) = study.load("iris", None), np.arange(150).reshape(-1, 2).T
    changed = data._replace(truth=np.where(np.arange(150) % 2, (data.truth + 1) % 3, data.truth))
    folds = [study.make_fold(d, train, test, 80) for d in (data, changed)]
    assert jax.tree.all(jax.tree.map(np.array_equal, *folds))
    moved = study.make_fold(
        data._replace(features=data.features + np.arange(150)[:, None] % 2), train, test, 80
    )
    assert (moved.x == folds[0].x).all()


def test_t_test_shares_equal_scipy_on_the_samples():
    rng = np.random.default_rng(0)
    auc = rng.normal(size=(len(GRID), len(METHODS), 6)) + np.arange(len(METHODS))[:, None] / 3
    rows = [
        ("set", "5NN", *config, method, value)
        for config, methods in zip(GRID, auc, strict=True)
        for method, values in zip(METHODS, methods, strict=True)
        for value in values
    ]
    runs = pd.DataFrame(
        rows, columns=["dataset", "classifier", "m", "beta", "prop", "method", "auc"]
    )
    test = stats.ttest_ind(auc[:, 0], auc[:, 2], axis=1)
    expected = [
        64,
        *(((test.pvalue < 0.05) & (sign * test.statistic > 0)).mean() for sign in (1, -1)),
    ]
    assert t_test_shares(runs).loc["SL-C", "DS", "all"].tolist() == expected
    assert len(SLICES) == 10
