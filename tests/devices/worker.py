"""What the tests run in other processes: ``python -m tests.devices.worker JOB FOLDER ...``."""

import os
import pickle
import sys
from functools import partial
from pathlib import Path

import jax
import numpy as np

from lfc_jax import sweep
from lfc_jax.annotators import ConfusionMatrix
from lfc_jax.backbones import MLP
from lfc_jax.devices import spread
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
    return found | {"items": fit(4, 16, "all"), "trials": trials()}


if __name__ == "__main__":
    job, folder, *rest = sys.argv[1:]
    jax.config.update("jax_disable_most_optimizations", True)
    found = globals()[job](Path(folder), *rest)
    Path(folder, f"{jax.process_index()}.pickle").write_bytes(pickle.dumps(found))
