import gc
from dataclasses import dataclass, replace
from functools import lru_cache

import jax
import numpy as np
import optax
import pandas as pd
import pytest
from jax.extend.backend import get_backend
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from lfc_jax import InputError, learning_curves, sweep
from lfc_jax.backbones import MLP
from lfc_jax.objectives import Consensus, LabelSelection
from lfc_jax.storage.checkpoints import Checkpoints
from lfc_jax.training import Data, Hyper, Trainer, chunk, examples, negative_loss, train
from lfc_jax.training import sweep as engine
from tests import toy

X, TRUTH, CROWD = toy.blobs()
DATA = Data(examples(X, CROWD), examples(X, np.where(np.arange(150) % 3, TRUTH, 0)))
TRAINER = Trainer(MLP(3, (8,)), LabelSelection(), epochs=12, patience=2, monitor=negative_loss)


def weights(run):
    return {"weights": float(sum(np.abs(x).sum() for x in jax.tree.leaves(run.variables)))}


@pytest.mark.parametrize("memory", [None, 1], ids=["batched", "one by one"])
def test_a_member_equals_the_lone_run(memory):
    grid = {"coverage": [0.3, 0.9], "learning_rate": np.array([0.01, 0.1]), "penalty": 8}
    table = sweep(TRAINER, DATA, [3, 5], **grid, evaluate=lambda run: {"run": run}, memory=memory)
    assert len(table.drop_duplicates(["seed", "coverage", "learning_rate"])) == 8
    assert table["epochs_run"].nunique() > 1
    for row in table.itertuples():
        alone = train(
            TRAINER, jax.random.key(row.seed), DATA, Hyper(row.coverage, 8.0, row.learning_rate)
        )
        assert (row.epoch, row.epochs_run) == (alone.epoch, alone.epochs_run)
        jax.tree.map(lambda a, b: assert_allclose(a, b, atol=2e-4), row.run, alone)


def test_a_grid_in_uneven_chunks_compiles_once():
    traces = []

    @dataclass(frozen=True)
    class Counting(LabelSelection):
        def loss(self, *arguments):
            traces.append(1)
            return super().loss(*arguments)

    trainer = replace(TRAINER, objective=Counting())
    memory = 2 * engine._bytes_per_run(trainer, DATA, Hyper())
    for rate in (0.01, 0.02):
        table = sweep(trainer, DATA, 3, coverage=[0.2, 0.5, 0.8], learning_rate=rate, memory=memory)
    assert (len(table), len(traces)) == (9, 1)


def test_sweeps_of_ever_new_shapes_free_their_old_programs(monkeypatch):
    monkeypatch.setattr(chunk, "_jitted", lru_cache(1)(chunk._jitted.__wrapped__))
    trainer, seen = Trainer(MLP(3, ()), Consensus(), epochs=1), []
    before = get_backend().live_executables()
    for items in (20, 30):
        sweep(trainer, Data(examples(X[:items], TRUTH[:items])), 1)
        gc.collect()
        seen.append(len(get_backend().live_executables()) - len(before))
    assert seen[0] >= 2
    assert seen[1] == seen[0]


@pytest.mark.parametrize("members", [1, 7, 100])
def test_a_plan_fits_its_memory(members):
    size, threads = engine.plan(
        TRAINER, DATA, Hyper(), members, 5 * engine._bytes_per_run(TRAINER, DATA, Hyper())
    )
    assert 1 <= size * threads <= 5
    assert size * threads > 1 or members == 1


def test_a_diverged_member_harms_no_other():
    table = sweep(TRAINER, DATA, 4, learning_rate=[1e30, 0.01], evaluate=weights)
    assert table["diverged"].tolist() == [True] * 4 + [False] * 4
    assert table[["score", "weights"]].isna().sum().tolist() == [4, 4]


def test_an_interrupted_sweep_resumes_with_the_same_result(tmp_path, monkeypatch):
    options = {"evaluate": weights, "memory": 1, "checkpoint_seconds": 0}
    expected = sweep(TRAINER, DATA, 3, **options)
    total, saves, save = expected["epochs_run"].sum(), [], Checkpoints.save

    def dying(*arguments, **options):
        saves.append(save(*arguments, **options))
        if len(saves) == expected["epochs_run"][0] + 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(Checkpoints, "save", dying)
    with pytest.raises(KeyboardInterrupt):
        sweep(TRAINER, DATA, 3, checkpoints=tmp_path, **options)
    for _ in range(2):
        assert_frame_equal(
            sweep(TRAINER, DATA, 3, checkpoints=tmp_path, **options), expected, check_exact=True
        )
        assert len(saves) == total, "an epoch was run twice"


def test_finished_runs_are_kept_for_another_grid_and_chunk_size(tmp_path):
    def written():
        return {path.name: path.stat().st_mtime_ns for path in tmp_path.iterdir()}

    first = sweep(TRAINER, DATA, [2, 0], checkpoints=tmp_path, evaluate=weights, memory=1)
    before = written()
    again = sweep(
        TRAINER, DATA, [0, 1, 2, 3, 4, 5, 6, 7, 0], checkpoints=tmp_path, evaluate=weights
    )
    assert (len(before), len(written())) == (2, 8)
    assert before.items() <= written().items()
    assert again["weights"][[2, 0, 8]].tolist() == first["weights"][[0, 1, 1]].tolist()


def test_threads_enter_the_callers_contexts():
    trainer = replace(TRAINER, epochs=1)
    with jax.enable_x64():
        data = Data(examples(X.astype(float), CROWD))
        run = sweep(trainer, data, memory=1, evaluate=lambda run: {"run": run})["run"][0]
    assert run.losses.dtype == np.float64


@pytest.mark.parametrize(
    "options",
    [
        {"coverage": 1.5},
        {"seeds": []},
        {"penalty": [-1]},
        *({"grid": grid} for grid in ({"a": []}, {"a": "x"}, {"seed": 1}, {"coverage": 1})),
    ],
)
def test_refusals(options):
    with pytest.raises(InputError):
        sweep(TRAINER, DATA, **options)


def test_a_grid_of_any_numbers_is_traced_once_and_resumes(tmp_path):
    traces, heard = [], []

    @dataclass(frozen=True)
    class Scaled(Consensus):
        def loss(self, params, batch, hyper):
            traces.append(1)
            return hyper.extra["alpha"] * super().loss(params, batch, hyper)

    def optimizer(rate, hyper):
        return optax.chain(optax.add_decayed_weights(hyper.extra["decay"]), optax.sgd(rate))

    trainer = Trainer(MLP(3, ()), Scaled(), optimizer=optimizer, epochs=3)
    options = {
        "learning_rate": 0.1,
        "evaluate": weights,
        "checkpoints": tmp_path,
        "callback": heard.append,
    }
    grid = {"alpha": [0, -1, 2], "decay": [0.0, 0.5]}
    table, curves = sweep(trainer, DATA, grid=grid, return_curves=True, **options)
    assert len(traces) == 1
    assert table[["alpha", "decay"]].to_numpy().tolist() == [
        [a, d] for a in (0, -1, 2) for d in (0, 0.5)
    ]
    # With no gradient, 9 steps of decay are all that happens.
    assert_allclose(table["weights"][1] / table["weights"][0], 0.95**9, rtol=1e-5)
    hyper = Hyper(learning_rate=0.1, extra={"alpha": 2.0, "decay": 0.5})
    alone = train(trainer, jax.random.key(0), DATA, hyper)
    assert_allclose(table["weights"][5], weights(alone)["weights"], rtol=1e-5)
    assert_allclose(curves[-3:][["epoch", "loss", "score"]], learning_curves(alone), rtol=1e-5)
    order = ["alpha", "decay", "epoch"]
    logged, returned = (
        x.sort_values(order, ignore_index=True) for x in (pd.DataFrame(heard), curves)
    )
    assert_frame_equal(logged, returned)

    heard.clear()
    wider = sweep(trainer, DATA, grid={"decay": [0.5, 0.0], "alpha": [2, 1, 0, -1]}, **options)
    assert {row["alpha"] for row in heard} == {1}
    assert wider["weights"][0] == table["weights"][5]
    with pytest.warns(UserWarning, match="nothing reads 'aplha' from"):
        sweep(trainer, DATA, grid=grid | {"aplha": 1})


def test_a_rate_is_refused_for_an_optimiser_that_has_its_own():
    with pytest.raises(InputError, match="a function from a rate"):
        sweep(replace(TRAINER, optimizer=optax.sgd(0.1)), DATA, learning_rate=0.1)
