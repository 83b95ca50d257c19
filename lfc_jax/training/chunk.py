"""A batch of runs on one device, advanced an epoch at a time so that it can be saved."""

import time
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from functools import lru_cache, partial
from operator import itemgetter
from typing import Any, NamedTuple, Protocol

import jax
import numpy as np
from jaxtyping import Array

from lfc_jax._kernels.compiling import Options, quick_options
from lfc_jax._numerics.device import vmap
from lfc_jax.devices import default_devices, own_devices
from lfc_jax.objectives import Hyper
from lfc_jax.training.examples import Data
from lfc_jax.training.inputs import epoch_work
from lfc_jax.training.run import Run, State, curve_row, first_state, run_epoch, where
from lfc_jax.training.trainer import Trainer

Member = tuple[int, Hyper]
"""A seed and its hyperparameters."""
AfterEpoch = Callable[[str, dict[str, Any]], object]
"""Hears a member's name, and the latest row of its learning curve."""

# JAX keeps thousands of compiled programs, and on a CPU an epoch's takes about 800 of the 65,530
# memory mappings that Linux allows a process. So only the latest are kept; `auto` needs seven.
_PROGRAMS_KEPT = 12
# As `epoch_work` counts. A small network then trains for about a third of a second.
_MOST_SLIGHT = 2**24


class Store(Protocol):
    """Keeps pytrees of arrays by name, beyond the life of the process."""

    @property
    def interval(self) -> float:
        """Seconds between the saves of an unfinished run."""

    def save(self, name: str, tree: Any, *, finished: bool) -> None:
        """Keep a member's `State`, or its `Run` in place of that."""

    def load(self, name: str, like: Any, *, finished: bool) -> Any:
        """What was kept, or None."""


def state_shapes(trainer: Trainer, data: Data, member: Member, size: int) -> State:
    """The shapes of one member's state. They come from the trace that its chunk will use."""
    start = _program(trainer, data, size).start
    return _one_shape(start.eval_shape(data, *_stacked([member], size)))


def finish(
    trainer: Trainer,
    data: Data,
    members: Mapping[str, Member],
    size: int,
    *,
    device: Any,
    compiling: AbstractContextManager[Any],
    store: Store | None,
    reached: Callable[[float], None],
    after_epoch: AfterEpoch | None,
) -> list[Run]:
    """Train up to ``size`` named members to their end, each from where ``store`` has it.

    ``compiling`` is held over the first calls, so that one thread compiles for a device and the
    others use its program. ``reached`` hears the share of the epochs that are done.
    """
    names, batch = list(members), _stacked(list(members.values()), size)
    unfinished, program = set(names), _program(trainer, data, size)

    def keep(state: State, store: Store) -> None:
        for name, one in zip(names, _unstacked(state, len(names)), strict=True):
            if not one.done:
                store.save(name, one, finished=False)
            elif name in unfinished:
                store.save(name, one.run, finished=True)
                unfinished.remove(name)

    def advance(state: State) -> State:
        was_done = np.array(state.done)
        state = program.advance(data, *batch, state)
        if after_epoch is not None:
            curves = _unstacked(state.run._replace(variables={}, objective=None), len(names))
            for name, run, skipped in zip(names, curves, was_done, strict=False):
                if not skipped:
                    after_epoch(name, curve_row(run, int(run.epochs_run)))
        return state

    with compiling:
        state = program.start(data, *batch)
        if store is not None:
            like = _one_shape(state)
            found = [store.load(name, like, finished=False) for name in names]
            if any(found):
                pairs = zip(found, _unstacked(state, len(names)), strict=True)
                state = _stacked([stored or fresh for stored, fresh in pairs], size)
        state = advance(jax.device_put(state, device))
    saved = time.monotonic()
    while not np.asarray(state.done).all():
        if store is not None and time.monotonic() - saved >= store.interval:
            keep(state, store)
            saved = time.monotonic()
        reached(np.asarray(state.run.epochs_run).max() / trainer.total_epochs)
        state = advance(state)
    if store is not None:
        keep(state, store)
    return _unstacked(state.run, len(names))


def compile_ahead(trainer: Trainer, data: Data, member: Member, size: int) -> None:
    """Compile the programs that `finish` will use on the first device, and train nothing."""
    program, arguments, state = _started(trainer, data, [member], size)
    program.advance.lower(*arguments, state).compile()


def first_epochs(
    trainer: Trainer, data: Data, members: Mapping[str, Member], size: int, epochs: int
) -> list[Run]:
    """Up to ``size`` members after at most ``epochs``, from the programs that `finish` uses."""
    program, arguments, state = _started(trainer, data, list(members.values()), size)
    for _ in range(epochs):
        if not np.asarray(state.done).all():
            state = program.advance(*arguments, state)
    return _unstacked(state.run, len(members))


def _started(
    trainer: Trainer, data: Data, members: list[Member], size: int
) -> tuple["_Program", tuple[Data, Array, Hyper], State]:
    """On the first device: the programs, their arguments before the state, and the first state."""
    device, program = own_devices(default_devices())[0], _program(trainer, data, size)
    seeds, hyper = _stacked(members, size)
    arguments = jax.device_put(data, device), seeds, hyper
    return program, arguments, jax.device_put(program.start(*arguments), device)


def _one_shape(states: State) -> State:
    return jax.tree.map(lambda x: jax.ShapeDtypeStruct(x.shape[1:], x.dtype), states)


def _stacked(trees: list[Any], size: int) -> Any:
    """Copies of the last fill a short chunk up, to keep the one compiled shape."""
    return jax.tree.map(lambda *x: np.array(x), *trees, *trees[-1:] * (size - len(trees)))


def _unstacked(tree: Any, n: int) -> list[Any]:
    tree = jax.device_get(tree)
    return [jax.tree.map(itemgetter(i), tree) for i in range(n)]


class _Program(NamedTuple):
    start: Any
    advance: Any


def _program(trainer: Trainer, data: Data, size: int) -> _Program:
    arrays, structure = jax.tree.flatten(data)
    work = size * trainer.total_epochs * sum(epoch_work(b.inputs) for b in data.train.buckets)
    options = quick_options(is_slight=True), quick_options(work <= _MOST_SLIGHT)
    return _jitted(trainer, options, structure, tuple(map(np.shape, arrays)), size)


@lru_cache(maxsize=_PROGRAMS_KEPT)
def _jitted(trainer: Trainer, options: tuple[Options, Options], *shapes: Any) -> _Program:
    """Functions of their own for these shapes, whose compiled code is freed with them."""
    return _Program(
        jax.jit(partial(_start, trainer), compiler_options=dict(options[0])),
        jax.jit(partial(_advance, trainer), compiler_options=dict(options[1]), donate_argnums=3),
    )


def _start(trainer: Trainer, data: Data, seeds: Array, hyper: Hyper) -> State:
    return vmap(lambda s, h: first_state(trainer, jax.random.key(s), data, h))(seeds, hyper)


def _advance(trainer: Trainer, data: Data, seeds: Array, hyper: Hyper, state: State) -> State:
    def one(seed: Array, hyper: Hyper, state: State) -> State:
        moved = run_epoch(trainer, jax.random.key(seed), data, hyper, state)
        return where(state.done, state, moved) if len(seeds) > 1 else moved

    return vmap(one)(seeds, hyper, state)
