"""Our sides of the EM benchmarks."""

import time
from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

import lfc_jax
from experiments.benchmarks.cases import Setting, Side
from experiments.benchmarks.crowds import (
    ITERATIONS,
    accuracy,
    other_answers,
    read_arrays,
    read_frame,
    share_right,
    sizes,
    truth_inference,
)
from lfc_jax.aggregation import dawid_skene, slc

_EXACT = {"max_iter": ITERATIONS, "tol": 0.0}
_ENOUGH = 1000


def from_frame(setting: Setting, ordered: bool = False) -> Side:
    """Through to the items' table."""
    frame, aggregate = read_frame(setting.crowd, ordered), lfc_jax.aggregate
    return lambda: partial(accuracy, aggregate(frame, "ds", **_EXACT).labels, setting.crowd)


from_ordered_frame = partial(from_frame, ordered=True)


def default(setting: Setting) -> Side:
    frame, aggregate = read_frame(setting.crowd), lfc_jax.aggregate
    return lambda: partial(accuracy, aggregate(frame).labels, setting.crowd)


def _default_of(task: str, answers: int, setting: Setting) -> Side:
    frame, aggregate = other_answers(task, answers), lfc_jax.aggregate
    return lambda: aggregate(frame, task=task).summary and None


ratings, ratings_10, ratings_100, ticks, ticks_10, ticks_100 = (
    partial(_default_of, task, answers)
    for task in ("regression", "multilabel")
    for answers in (10**4, 10**5, 10**6)
)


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


def to_convergence(setting: Setting) -> Side:
    """One compiled fit for each of the 12 sets."""
    jobs = []
    for frame, gold in truth_inference(setting.data_dir):
        (item, items), (worker, _), (label, classes) = (
            pd.factorize(frame[name], sort=True) for name in ("item", "worker", "label")
        )
        jobs.append((lfc_jax.Annotations.create(item, worker, label), items, classes, gold))

    def run() -> Callable[[], float]:
        fits = [dawid_skene(jax.random.key(0), job[0], max_iter=_ENOUGH) for job in jobs]
        found = zip(jax.block_until_ready(fits), jobs, strict=True)
        return lambda: np.mean(
            [
                share_right(pd.Series(classes[np.asarray(fit.posterior).argmax(1)], items), gold)
                for fit, (_, items, classes, gold) in found
            ]
        )

    return run


def frames_to_convergence(setting: Setting) -> Side:
    """The same through `lfc_jax.aggregate`, with its tables and checks."""
    jobs = truth_inference(setting.data_dir)

    def run() -> Callable[[], float]:
        found = [(lfc_jax.aggregate(x, "ds", max_iter=_ENOUGH).labels, gold) for x, gold in jobs]
        return lambda: np.mean([share_right(*pair) for pair in found])

    return run


def device_memory(setting: Setting, devices: int = 4) -> Side:
    """The arguments, results and working arrays of the compiled fit, on each CPU device."""
    jax.config.update("jax_num_cpu_devices", devices)
    a = lfc_jax.Annotations.create(*read_arrays(setting.crowd))
    a = (
        lfc_jax.shard(a, jax.devices("cpu"))
        if devices > 1
        else jax.device_put(a, jax.devices("cpu")[0])
    )

    def run() -> float:
        fit = jax.jit(lambda a: dawid_skene(jax.random.key(0), a, **_EXACT)).lower(a).compile()
        jax.block_until_ready(fit(a))
        used = fit.memory_analysis()
        return (
            used.argument_size_in_bytes + used.output_size_in_bytes + used.temp_size_in_bytes
        ) / 1e9

    return run


one_device_memory = partial(device_memory, devices=1)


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
