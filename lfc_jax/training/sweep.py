"""Many runs from one compilation, in chunks that fit the device, resumable between epochs."""

import math
import os
import threading
import time
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from lfc_jax.objectives import Hyper
from lfc_jax.training.examples import Data
from lfc_jax.training.run import Run, State, first_state, run_epoch, where, with_frozen
from lfc_jax.training.trainer import Trainer
from lfc_jax.training.weights import frozen

Member = tuple[int, Hyper]
"""A seed and its hyperparameters."""

# On a CPU, batching pays only while a chunk stays in the cache; wide layers are faster one by one.
_CACHE_BYTES = 12 * 2**20

# Held over a chunk's first calls, so that one thread compiles and the others use its program.
_COMPILING = threading.Lock()


class Store(Protocol):
    """Keeps pytrees of arrays by name, beyond the life of the process."""

    @property
    def interval(self) -> float:
        """Seconds between the saves of an unfinished chunk."""

    def save(self, name: str, tree: Any) -> None: ...

    def load(self, name: str, like: Any) -> Any | None: ...

    def discard(self, name: str) -> None: ...


class Plan(NamedTuple):
    """How many runs a chunk batches, and how many chunks run at a time."""

    size: int
    threads: int


def plan(trainer: Trainer, data: Data, members: int, memory: int | None = None) -> Plan:
    """Spread the runs evenly over as few chunks as fit ``memory`` bytes."""
    device = jax.local_devices()[0]
    cores = (os.cpu_count() or 1) if device.platform == "cpu" else 1
    if memory is None:
        limit = (device.memory_stats() or {}).get("bytes_limit")
        memory = limit // 2 if limit else _CACHE_BYTES * cores
    at_once = max(memory // _bytes_per_run(trainer, data), 1)
    # One small network cannot keep several cores busy, but a chunk for each core does.
    threads = min(cores, at_once, members)
    rounds = math.ceil(members / (at_once // threads * threads))
    return Plan(math.ceil(members / (rounds * threads)), threads)


def run_chunks(
    trainer: Trainer,
    data: Data,
    members: Sequence[Member],
    plan: Plan,
    store: Store | None = None,
    report: Callable[[float], None] = lambda share: None,
) -> Generator[Run, None, None]:
    """Yield each member's run, in order. ``report`` hears the share of the work that is done."""
    data = jax.device_put(data)
    chunks = [members[start : start + plan.size] for start in range(0, len(members), plan.size)]
    shares, abandoned = [0.0] * len(chunks), threading.Event()

    def finish(number: int) -> Run:
        def reached(share: float) -> None:
            if abandoned.is_set():
                raise CancelledError
            shares[number] = share
            report(sum(shares) / len(shares))

        # The last chunk is filled up with copies, to keep the one compiled shape.
        chunk = [*chunks[number], *[chunks[number][-1]] * (plan.size - len(chunks[number]))]
        seeds, hypers = zip(*chunk, strict=True)
        hyper = jax.tree.map(lambda *x: np.array(x, np.float32), *hypers)
        runs = _finish(trainer, data, np.array(seeds), hyper, store, f"chunk{number}", reached)
        reached(1.0)
        return runs

    pool = ThreadPoolExecutor(plan.threads)
    try:
        for chunk, runs in zip(chunks, pool.map(finish, range(len(chunks))), strict=True):
            for i in range(len(chunk)):
                yield with_frozen(jax.tree.map(itemgetter(i), runs), data)
    finally:
        abandoned.set()
        pool.shutdown(cancel_futures=True)


def _finish(
    trainer: Trainer,
    data: Data,
    seeds: np.ndarray,
    hyper: Hyper,
    store: Store | None,
    name: str,
    reached: Callable[[float], None],
) -> Run:
    with _COMPILING:
        like = _start.eval_shape(trainer, seeds, data, hyper)
        if store is not None and (runs := store.load(f"{name}-done", like.run)) is not None:
            return runs
        state = store and store.load(name, like)
        state = _start(trainer, seeds, data, hyper) if state is None else jax.device_put(state)
        state = _advance(trainer, seeds, data, hyper, state)
    saved = time.monotonic()
    while not np.asarray(state.done).all():
        if store is not None and time.monotonic() - saved >= store.interval:
            store.save(name, state)
            saved = time.monotonic()
        reached(np.asarray(state.run.epochs_run).max() / trainer.total_epochs)
        state = _advance(trainer, seeds, data, hyper, state)
    runs = jax.device_get(state.run)
    if store is not None:
        store.save(f"{name}-done", runs)
        store.discard(name)
    return runs


def _each(function: Callable[..., State], seeds: Array, *arguments: Any) -> State:
    """``vmap``, except that a chunk of one is compiled as the lone run that it is."""
    if len(seeds) > 1:
        return jax.vmap(function)(seeds, *arguments)
    alone = function(*jax.tree.map(lambda x: x[0], (seeds, *arguments)))
    return jax.tree.map(lambda x: jnp.expand_dims(x, 0), alone)


@partial(jax.jit, static_argnums=0)
def _start(trainer: Trainer, seeds: Array, data: Data, hyper: Hyper) -> State:
    return _each(lambda s, h: first_state(trainer, jax.random.key(s), data, h), seeds, hyper)


@partial(jax.jit, static_argnums=0, donate_argnums=4)
def _advance(trainer: Trainer, seeds: Array, data: Data, hyper: Hyper, state: State) -> State:
    def one(seed: Array, hyper: Hyper, state: State) -> State:
        moved = run_epoch(trainer, jax.random.key(seed), data, hyper, state)
        return where(state.done, state, moved) if len(seeds) > 1 else moved

    return _each(one, seeds, hyper, state)


def _bytes_per_run(trainer: Trainer, data: Data) -> int:
    """Twice the state and the largest batch's saved activations, from shapes alone."""

    def footprint(data: Data) -> tuple[State, list[Any]]:
        key = jax.random.key(0)
        state = first_state(trainer, key, data, Hyper())
        variables = state.weights.variables | frozen(data.pretrained)

        def outputs(x: Array, params: Any) -> Array:
            return trainer.backbone.apply(variables | {"params": params}, x, key)[0]

        return state, [
            jax.vjp(partial(outputs, b.inputs[: b.batch_size]), variables["params"])[1]
            for b in data.train.buckets
        ]

    def size(tree: Any) -> int:
        return sum(x.size * x.dtype.itemsize for x in jax.tree.leaves(tree))

    state, activations = jax.eval_shape(footprint, data)
    return 2 * (size(state) + max(map(size, activations)))
