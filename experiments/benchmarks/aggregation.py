"""Our sides of the EM benchmarks."""

import time
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

import lfc_jax
from experiments.benchmarks.cases import Setting, Side
from experiments.benchmarks.crowds import ITERATIONS, accuracy, read_arrays, sentiment, sizes
from lfc_jax.aggregation import dawid_skene, slc

_EXACT = {"max_iter": ITERATIONS, "tol": 0.0}


def from_frame(setting: Setting) -> Side:
    """Rows in no order, through to the tables of items and workers."""
    frame, aggregate = pd.read_parquet(setting.crowd), lfc_jax.aggregate
    return lambda: partial(accuracy, aggregate(frame, "ds", **_EXACT).labels, setting.crowd)


def glad(setting: Setting) -> Side:
    frame, score = sentiment(setting.data_dir)
    return lambda: partial(score, lfc_jax.aggregate(frame, "glad").labels)


def on_arrays(setting: Setting, restarts: int = 1) -> Side:
    a, key = lfc_jax.Annotations.create(*read_arrays(setting.crowd)), jax.random.key(0)
    return lambda: accuracy(dawid_skene(key, a, restarts=restarts, **_EXACT).labels, setting.crowd)


with_restarts = partial(on_arrays, restarts=8)


def on_sets(setting: Setting) -> Side:
    """Each answer gains two more ticks on average."""
    (item, worker, label), k = read_arrays(setting.crowd), sizes(setting.crowd)[1]
    extra = np.random.default_rng(0).random((len(item), k)) < 2 / (k - 1)
    a = lfc_jax.Annotations.create(item, worker, np.eye(k, dtype=bool)[label] | extra)
    return lambda: accuracy(slc(jax.random.key(0), a, restarts=1, **_EXACT).labels, setting.crowd)


def em_traffic(setting: Setting) -> Side:
    """In an iteration, an annotation reads its index twice and a row once, and updates a row."""
    a = lfc_jax.Annotations.create(*read_arrays(setting.crowd))
    gigabytes = len(a.item) * (2 * 4 + 3 * 4 * a.n_classes) / 1e9

    def seconds(iterations: int) -> float:
        start = time.perf_counter()
        jax.block_until_ready(dawid_skene(jax.random.key(0), a, max_iter=iterations, tol=0.0))
        return time.perf_counter() - start

    # The difference leaves out the work before the first iteration and after the last.
    return lambda: gigabytes * ITERATIONS / (seconds(ITERATIONS + 1) - seconds(1))


def copy_traffic(setting: Setting) -> Side:
    """Add 1 to a gigabyte in place, which reads it and writes it."""
    add = jax.jit(lambda x: x + 1, donate_argnums=0)

    def run() -> float:
        x = add(jnp.ones(250_000_000)).block_until_ready()
        start = time.perf_counter()
        for _ in range(10):
            x = add(x)
        return 20 * x.block_until_ready().nbytes / 1e9 / (time.perf_counter() - start)

    return run
