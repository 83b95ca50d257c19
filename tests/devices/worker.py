"""What the tests run in other processes: ``python -m tests.devices.worker JOB FOLDER ...``."""

import os
import pickle
import sys
from functools import partial
from pathlib import Path
from unittest.mock import patch

import jax
import numpy as np
import pandas as pd
import pytest

from lfc_jax import Gold, InputError, aggregate, read_shard, shard, sweep
from lfc_jax import _numerics as _backend
from lfc_jax.aggregation import dawid_skene, vote_shares
from lfc_jax.aggregation.anchored import anchored
from lfc_jax.annotators import CandidateSet, ConfusionMatrix
from lfc_jax.backbones import MLP
from lfc_jax.devices import spread
from lfc_jax.em.priors import Given
from lfc_jax.objectives import Consensus
from lfc_jax.training import Data, Trainer, chunk, examples
from tests import oracle, toy
from tests.em.resized import fit_in_blocks

SEEDS = 5


def fit(restarts, block, devices):
    """Blocks of 16 numbers make the problem a large one."""
    run = jax.jit(fit_in_blocks(block, restarts=restarts, align=False, tol=1e-2, devices=devices))
    crowd = oracle.random_crowd(0, False, n_items=101, size=400)
    return jax.device_get(run(jax.random.key(0), crowd, ConfusionMatrix()))


def sharded_fits(shards):
    """Sets with gold labels and sampled starts; and a prior for each item. 101 items become 102."""
    sets, labels = (oracle.random_crowd(0, x, n_items=101, size=400) for x in (True, False))
    sets, labels = (shard(a) if shards else a.pad(400, n_items=102) for a in (sets, labels))
    key, gold = jax.random.key(0), Gold(np.arange(102) % 3, np.arange(102) % 40 == 0)
    prior = Given(np.random.default_rng(0).dirichlet(np.ones(3), 102))
    votes = vote_shares(labels)
    fits = [
        jax.jit(fit_in_blocks(16, gold=gold, restarts=2, tol=1e-2))(key, sets, CandidateSet()),
        anchored(key, labels, ConfusionMatrix(), prior, votes, 0.1, tol=1e-2),
    ]
    held = [x.addressable_shards[0].data.shape for x in (votes, *(fit.posterior for fit in fits))]
    return jax.device_get(fits), held


def aggregated():
    with patch("lfc_jax._kernels.sharding.LEAST_SHARDED", 0):
        return aggregate(answers(), "ds", tol=0, max_iter=5).probabilities.to_numpy()


def answers():
    """The first items' workers and classes are not all of them."""
    a = oracle.random_crowd(0, False, n_items=101, size=400)
    frame = pd.DataFrame({"item": a.item, "worker": a.worker, "label": np.array([*"bca"])[a.label]})
    frame = frame.drop_duplicates(["item", "worker"])
    return frame[(frame["item"] >= 40) | ((frame["worker"] > 0) & (frame["label"] != "a"))]


def own_files(folder):
    found = read_shard(folder / "parts")
    fit = dawid_skene(jax.random.key(0), found.annotations, tol=0.0, max_iter=5)
    refusals = []
    for name in ("by-worker", "broken"):
        with pytest.raises(InputError) as refusal:
            read_shard(folder / name)
        refusals.append(str(refusal.value))
    return {"own": found.to_frame(fit.posterior), "refusals": refusals}


def train(**options):
    x, _, crowd = toy.blobs()
    trainer, data = Trainer(MLP(3, (4,)), Consensus(), epochs=2), Data(examples(x, crowd))
    options |= {"evaluate": lambda run: {"run": run}, "memory": 1, "progress": False}
    return list(sweep(trainer, data, SEEDS, **options)["run"])


def trials():
    """Five trials, and where each ran."""

    def trial(number, scale):
        return number * scale, jax.lax.axis_index("lfc_devices")

    return jax.device_get(spread(trial, (0, None))(np.arange(5), 10))


def watch_chunks(before=lambda: None):
    """A list that grows by the device of each chunk that is trained."""
    used, finish = [], chunk.finish

    def watched(trainer, data, *arguments, **options):
        before()
        used.append(next(iter(data.train.buckets[0].inputs.devices())).id)
        return finish(trainer, data, *arguments, **options)

    chunk.finish = watched
    return used


def several_devices(folder):
    jax.config.update("jax_num_cpu_devices", 3)
    devices, used = tuple(jax.devices()), watch_chunks()
    found = {"items": fit(4, 16, devices), "restarts": fit(4, 2**18, devices), "trials": trials()}
    _backend.MOST_HOST_WORK = 0
    found |= {"sharded": sharded_fits(True), "aggregated": aggregated()}
    found |= {"runs": train(checkpoints=folder / "checkpoints"), "used": used.copy()}
    with jax.default_device(devices[2]):
        used.clear()
        train()
    return found | {"used by default": used}


def two_processes(folder, port, number, fate):
    # JAX has no option for the collectives' address, which is by default that of the host's name.
    from jaxlib import _jax

    _jax.make_gloo_tcp_collectives = partial(_jax.make_gloo_tcp_collectives, hostname="127.0.0.1")
    address = f"127.0.0.1:{port}"
    jax.distributed.initialize(
        address,
        num_processes=2,
        process_id=int(number),
        cluster_detection_method="deactivate",
        coordinator_bind_address=address,
        heartbeat_timeout_seconds=10 if fate == "killed" else 100,
        shutdown_timeout_seconds=5 if fate == "killed" else 100,
    )

    def wait_to_be_killed():
        if (fate, number, len(used)) == ("killed", "1", 1):
            print("waiting", flush=True)
            sys.stdin.read()
            os._exit(1)

    used = watch_chunks(wait_to_be_killed)
    found = {"runs": train(checkpoints=folder / f"checkpoints-{number}"), "used": used}
    _backend.MOST_HOST_WORK = 0
    found |= own_files(folder) | {"aggregated": aggregated()}
    return found | {"items": fit(4, 16, "all"), "trials": trials()}


if __name__ == "__main__":
    job, folder, *rest = sys.argv[1:]
    jax.config.update("jax_disable_most_optimizations", True)
    found = globals()[job](Path(folder), *rest)
    Path(folder, f"{jax.process_index()}.pickle").write_bytes(pickle.dumps(found))
