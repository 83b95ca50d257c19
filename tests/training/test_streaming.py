import tracemalloc
from functools import partial

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose

from lfc_jax import joint, sweep
from lfc_jax._numerics import rows
from lfc_jax._numerics.rows import lazy
from lfc_jax.backbones import MLP
from lfc_jax.models.inputs import Scaler
from lfc_jax.objectives import LabelSelection
from lfc_jax.storage.fingerprints import fingerprint
from lfc_jax.training import Data, Trainer, examples, inputs, mean_gates, predict
from tests import toy

X, TRUTH, CROWD = toy.blobs(accuracy=(0.9, 0.5))
same = partial(jax.tree.map, partial(assert_allclose, rtol=1e-4, atol=1e-4))


@pytest.fixture
def on_disk(tmp_path, monkeypatch):
    """Maps an array from a file, on a device that has room for 1,000 bytes of inputs."""
    monkeypatch.setattr(inputs, "memory_limit", lambda devices: 4000)
    monkeypatch.setattr(rows, "_BLOCK_NUMBERS", 2**8)

    def on_disk(array):
        np.save(path := tmp_path / f"{id(array)}.npy", array)
        return np.load(path, mmap_mode="r")

    return on_disk


def test_streamed_inputs_train_as_those_in_memory(on_disk, tmp_path):
    trainer, mapped = Trainer(MLP(3, (8,)), LabelSelection(), epochs=2), on_disk(X.astype(float))
    results = []
    for number, x in enumerate((X, mapped)):
        data = Data(examples(x, CROWD), examples(x[:60], TRUTH[:60]))
        table = sweep(trainer, data, 4, evaluate=lambda run: {"run": run})
        run = table["run"][3]
        gates = mean_gates(trainer, run, data.train)
        results.append((list(table["run"]), gates, predict(trainer.module, run.variables, x)))
        assert isinstance(data.train.buckets[0].inputs, rows.Rows) == number
    assert data.train.buckets[0].size < len(X), "some items have no annotation, and are skipped"
    same(*results)


def test_a_file_that_fits_is_loaded(on_disk):
    assert isinstance(examples(on_disk(X)[:40], TRUTH[:40]).buckets[0].inputs, jax.Array)


def test_a_network_in_the_loop_streams_too(on_disk):
    def posterior(x):
        network = joint.Network(x, MLP(3, (8,)), first_epochs=1, learning_rate=0.1)
        return joint.raykar(jax.random.key(0), CROWD, network, max_iter=2).posterior

    same(posterior(on_disk(X)), posterior(X))


def test_scaling_laying_out_and_hashing_copy_no_file(on_disk):
    x = np.random.default_rng(0).normal(1000, 2, (2000, 256)).astype(np.float32)
    x[:, 0] = 7
    mapped, labels = on_disk(x), np.zeros(len(x), int)
    examples(x, labels)
    tracemalloc.start()
    scaler = Scaler.fit(mapped)
    scaled = examples(lazy(mapped).map(scaler.apply), labels).buckets[0].inputs
    name = fingerprint("", scaled)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 4
    assert_allclose(scaler.mean, x.mean(0, float), rtol=1e-12)
    assert_allclose(scaler.scale, [1, *x.std(0, float)[1:]], rtol=1e-9)
    assert name == fingerprint("", scaler.apply(x))
    assert (np.asarray(scaled[[5, 2], 1:3]) == scaler.apply(x)[[5, 2], 1:3]).all()
