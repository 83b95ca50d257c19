"""Many runs from one compilation, in chunks that are dealt to processes, devices and threads."""

import math
import os
import threading
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, closing
from contextvars import copy_context
from functools import partial
from queue import SimpleQueue
from typing import Any, NamedTuple, TypeVar

import jax
import numpy as np
from jax.experimental import multihost_utils
from jaxtyping import Array

from lfc_jax.devices import default_devices, memory_limit, own_devices
from lfc_jax.objectives import Hyper
from lfc_jax.training import chunk
from lfc_jax.training.chunk import AfterEpoch, Member, Store
from lfc_jax.training.examples import Data
from lfc_jax.training.run import Run, State, finished, first_state
from lfc_jax.training.trainer import Trainer
from lfc_jax.training.weights import frozen

T = TypeVar("T")

# On a CPU, batching pays only while a chunk stays in the cache; wide layers are faster one by one.
_CACHE_BYTES = 12 * 2**20

# JAX's contexts hold for one thread, so other threads enter the caller's again.
_CONTEXTS: tuple[Any, ...] = (
    jax.default_device,
    jax.enable_x64,
    jax.default_matmul_precision,
    jax.default_prng_impl,
    jax.threefry_partitionable,
    jax.debug_nans,
)


class Plan(NamedTuple):
    """How many runs a chunk batches, and how many chunks run at a time on each device."""

    size: int
    threads: int


def in_this_context(function: Callable[..., T]) -> Callable[..., T]:
    """The function, for another thread to call under the settings that hold in this one."""
    contexts, variables = [partial(x, x.value) for x in _CONTEXTS], copy_context()

    def call(*arguments: object) -> T:
        with ExitStack() as stack:
            for context in contexts:
                stack.enter_context(context())
            return variables.copy().run(function, *arguments)

    return call


def plan(trainer: Trainer, data: Data, hyper: Hyper, members: int, memory: int | None) -> Plan:
    """Spread the runs evenly over the devices, in as few chunks as fit ``memory`` bytes of each."""
    devices = default_devices()
    cores = 1
    if devices[0].platform == "cpu":
        cores = max((os.cpu_count() or 1) // len(own_devices(devices)), 1)
    if memory is None:
        limit = memory_limit(devices)
        memory = limit // 2 if limit else _CACHE_BYTES * cores
    at_once = max(memory // _bytes_per_run(trainer, data, hyper), 1)
    share = -(-members // len(devices))
    # One small network cannot keep several cores busy, but a chunk for each core does.
    threads = min(cores, at_once, share)
    rounds = math.ceil(share / (at_once // threads * threads))
    mine = np.array([math.ceil(share / (rounds * threads)), threads])
    # Processes on unlike machines must still cut the same chunks.
    return Plan(*_from_all(mine, devices).min(0).tolist())


def run_members(
    trainer: Trainer,
    data: Data,
    members: Mapping[str, Member],
    plan: Plan,
    store: Store | None = None,
    report: Callable[[float], None] = lambda share: None,
    after_epoch: AfterEpoch | None = None,
) -> Generator[Run, None, None]:
    """Yield each named member's run, in order, in every process.

    ``report`` hears the share of this process's work that is done.
    """
    devices, me = default_devices(), jax.process_index()
    processes = sorted({device.process_index for device in devices})
    like = chunk.state_shapes(trainer, data, next(iter(members.values())), plan.size).run

    def load(name: str) -> Run | None:
        return store.load(name, like, finished=True) if store else None

    # Each is read twice, so that a damaged one is known now, and no more than one is held.
    found = np.array([load(name) is not None for name in members])
    stored = dict(zip(members, _from_all(found, devices).T, strict=True))
    names = [name for name in members if not stored[name].any()]
    chunks = [
        {name: members[name] for name in names[start : start + plan.size]}
        for start in range(0, len(names), plan.size)
    ]

    def shared(run: Run | None, owner: int) -> Run:
        return run if run and len(processes) == 1 else _broadcast(run, like, owner)

    def recalled(name: str, kept: np.ndarray) -> Run:
        """The processes need not see the same folder."""
        run = load(name) if kept[processes.index(me)] else None
        return run if run and kept.all() else shared(run, processes[kept.argmax()])

    def trained(mine: Iterator[list[Run]]) -> Iterator[Run]:
        # A device that waits for another process cannot train, so runs are exchanged only after
        # a wave that has kept every device busy.
        wave = len(devices) * plan.threads if len(processes) > 1 else 1
        for start in range(0, len(chunks), wave):
            owners = {n: processes[n % len(processes)] for n in range(len(chunks))[start:][:wave]}
            runs = {n: next(mine) for n, owner in owners.items() if owner == me}
            for n, owner in owners.items():
                yield from (shared(run, owner) for run in runs.get(n, [None] * len(chunks[n])))

    own_chunks = chunks[processes.index(me) :: len(processes)]
    with closing(_train(trainer, data, own_chunks, plan, store, report, after_epoch)) as mine:
        fresh, backbone = trained(mine), trainer.backbone
        for name, kept in stored.items():
            yield finished(recalled(name, kept) if kept.any() else next(fresh), backbone, data)


def _train(
    trainer: Trainer,
    data: Data,
    chunks: Sequence[Mapping[str, Member]],
    plan: Plan,
    store: Store | None,
    report: Callable[[float], None],
    after_epoch: AfterEpoch | None,
) -> Generator[list[Run], None, None]:
    """Yield each chunk's runs, in order, from the devices of this process."""
    devices = own_devices(default_devices())[: len(chunks)]
    free: SimpleQueue[tuple[Any, Data, Any]] = SimpleQueue()
    for place in [(d, jax.device_put(data, d), threading.Lock()) for d in devices] * plan.threads:
        free.put(place)
    shares, abandoned = [0.0] * len(chunks), threading.Event()

    def finish(number: int) -> list[Run]:
        def reached(share: float) -> None:
            if abandoned.is_set():
                raise CancelledError
            shares[number] = share
            report(sum(shares) / len(shares))

        device, copy, lock = place = free.get()
        try:
            runs = chunk.finish(
                trainer,
                copy,
                chunks[number],
                plan.size,
                device=device,
                compiling=lock,
                store=store,
                reached=reached,
                after_epoch=after_epoch,
            )
        finally:
            free.put(place)
        reached(1.0)
        return runs

    pool = ThreadPoolExecutor(len(devices) * plan.threads)
    try:
        yield from pool.map(in_this_context(finish), range(len(chunks)))
    finally:
        abandoned.set()
        pool.shutdown(cancel_futures=True)


def _broadcast(run: Run | None, like: Run, source: int) -> Run:
    """The run of process ``source``, sent as one vector of bytes."""
    shapes, tree = jax.tree.flatten(like)
    leaves = jax.tree.leaves(run) if run else [np.zeros(x.shape, x.dtype) for x in shapes]
    parts = [np.ravel(x).view(np.uint8) for x in leaves]
    sent = multihost_utils.process_allgather(np.concatenate(parts))[source]
    parts = np.split(np.array(sent, np.uint8), np.cumsum([len(part) for part in parts[:-1]]))
    pairs = zip(parts, shapes, strict=True)
    return jax.tree.unflatten(tree, [p.copy().view(x.dtype).reshape(x.shape) for p, x in pairs])


def _from_all(values: np.ndarray, devices: Sequence[Any]) -> np.ndarray:
    """``[processes, ...]``: the values of each process that has some of these devices."""
    alone = len(own_devices(devices)) == len(devices)
    return values[None] if alone else multihost_utils.process_allgather(values)


def _bytes_per_run(trainer: Trainer, data: Data, hyper: Hyper) -> int:
    """Twice the state and the largest batch's saved activations, from shapes alone."""

    def footprint(data: Data, hyper: Hyper) -> tuple[State, list[Any]]:
        key = jax.random.key(0)
        state = first_state(trainer, key, data, hyper)
        variables = state.weights.variables | frozen(data.pretrained)

        def outputs(x: Any, params: Any) -> Array:
            return trainer.backbone.apply(variables | {"params": params}, x, key)[0]

        return state, [
            jax.vjp(partial(outputs, b.head(b.batch_size)), variables["params"])[1]
            for b in data.train.buckets
        ]

    def size(tree: Any) -> int:
        return sum(x.size * x.dtype.itemsize for x in jax.tree.leaves(tree))

    state, activations = jax.eval_shape(footprint, data, hyper)
    return 2 * (size(state) + max(map(size, activations)))
