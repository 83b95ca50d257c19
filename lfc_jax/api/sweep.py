"""``lfc_jax.sweep``: a grid of training runs as a tidy table."""

import itertools
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import jax
import numpy as np
import optax
import pandas as pd

from lfc_jax.api.options import real, whole
from lfc_jax.api.progress import progress_bar
from lfc_jax.errors import InputError, count
from lfc_jax.io.checkpoints import Checkpoints, describe, fingerprint
from lfc_jax.io.text import PathLike
from lfc_jax.training import Data, Hyper, Run, Trainer
from lfc_jax.training import sweep as engine

Grid = float | Iterable[float]


def sweep(
    trainer: Trainer,
    data: Data,
    seeds: int | Iterable[int] = 1,
    *,
    coverage: Grid = 0.5,
    penalty: Grid = 32.0,
    learning_rate: Grid | None = None,
    selector_rate: Grid | None = None,
    evaluate: Callable[[Run], Mapping[str, Any]] | None = None,
    checkpoints: PathLike | None = None,
    checkpoint_seconds: float = 30.0,
    memory: int | None = None,
    progress: bool | str = True,
) -> pd.DataFrame:
    """Train every combination of seed and hyperparameters, with one compilation.

    Each member equals ``training.train(trainer, jax.random.key(seed), data, hyper)``. The members
    are shared out among all devices, unless ``jax.default_device`` names one. After
    ``jax.distributed.initialize``, every process makes the same call and gets the whole table.

    Args:
        trainer: What to train.
        data: What to train and validate on.
        seeds: The seeds, or how many of 0, 1, 2, ...
        coverage: c, one value or several. Likewise the next three.
        penalty: λ.
        learning_rate: By default 1e-3.
        selector_rate: The rate of the objective's parameters; by default the learning rate.
        evaluate: Maps each run that did not diverge to more columns, such as test scores. Weights
            are dropped chunk by chunk; to keep them, return ``{"run": run}``.
        checkpoints: A folder. Each run then takes up where it stopped, even in another grid or on
            other devices.
        checkpoint_seconds: The time between saves within a chunk.
        memory: The bytes that the runs in progress may take on a device. By default half of an
            accelerator's memory, and on a CPU about the size of its cache.
        progress: Show progress on standard error, under this title if it is text.

    Returns:
        A row for each run: ``seed``, ``coverage``, ``penalty``, ``learning_rate``,
        ``selector_rate``, ``score``, ``epoch``, ``epochs_run``, ``diverged``, and the columns of
        ``evaluate``.
    """
    own_rate = not callable(trainer.optimizer)
    if own_rate and not (learning_rate is selector_rate is None):
        raise InputError("to set a rate, give the trainer a function from a rate to an optimiser")
    if not isinstance(seeds, Iterable):
        seeds = range(whole("seeds", seeds, 1))
    members = [
        (whole("seed", seed, 0), Hyper(c, weight, rate, rate if own is None else own))
        for c, weight, rate, own, seed in itertools.product(
            _values("coverage", coverage, most=1),
            _values("penalty", penalty),
            _values("learning_rate", 1e-3 if learning_rate is None else learning_rate),
            [None] if selector_rate is None else _values("selector_rate", selector_rate),
            seeds,
        )
    ]
    if not members:
        raise InputError("the sweep is empty: give at least one seed, and one of each value")
    names = [fingerprint(describe(member), ()) for member in members]
    distinct = dict(zip(names, members, strict=True))
    plan = engine.plan(trainer, data, len(distinct), memory)
    store = None
    if checkpoints is not None:
        store = Checkpoints(Path(checkpoints), _job(trainer, data), checkpoint_seconds)
    title = progress if isinstance(progress, str) else f"Training {count(len(members), 'run')}"
    rows = {}
    with (
        progress_bar(title, bool(progress) and jax.process_index() == 0) as report,
        closing(engine.run_members(trainer, data, distinct, plan, store, report)) as runs,
    ):
        for (member, (seed, hyper)), run in zip(distinct.items(), runs, strict=True):
            row = {"seed": seed, **hyper._asdict()}
            row |= {k: getattr(run, k).item() for k in ("score", "epoch", "epochs_run", "diverged")}
            if evaluate is not None and not run.diverged:
                row |= {name: _plain(value) for name, value in evaluate(run).items()}
            rows[member] = row
    table = pd.DataFrame([rows[name] for name in names])
    return table.assign(learning_rate=np.nan, selector_rate=np.nan) if own_rate else table


def _values(option: str, grid: Any, most: float = 1e30) -> list[float]:
    several = isinstance(grid, Iterable) and getattr(grid, "ndim", None) != 0
    return [real(option, _plain(value), most=most) for value in (grid if several else [grid])]


def _plain(value: Any) -> Any:
    return value.item() if getattr(value, "ndim", None) == 0 else value


def _job(trainer: Trainer, data: Data) -> str:
    """A name for all that the members share. Stored checkpoints are found by it: keep it as it is.

    An optimiser's settings hide in closures, so it is known by what it does.
    """
    optimizer, params = trainer.optimizer_at(1.0), np.array([1.0, -2.0], np.float32)
    state, updates = optimizer.init(params), []
    for gradient in np.array([[1e3, 1e-6], [-1.0, 3.0], [0.5, 0.5]], np.float32):
        update, state = optimizer.update(gradient, state, params)
        updates += [f"{x:.4g}" for x in update]
    if not callable(trainer.optimizer):
        trainer, updates = replace(trainer, optimizer=optax.adam), [*updates, "own rate"]
    first = data.train.buckets[0]
    start = jax.eval_shape(lambda b: trainer.backbone.init(jax.random.key(0), b.head(1)), first)
    shapes = [x.shape for x in jax.tree.leaves(start)]
    sizes, arrays = [], []
    for part in (data.train, data.valid):
        for bucket in part.buckets if part else ():
            a = bucket.annotations
            sizes.append((part is data.train, bucket.batch_size, a.n_workers, a.n_classes))
            arrays += [bucket.inputs, bucket.mask, a.item, a.worker, a.label, a.weight]
    settings = trainer, updates, shapes, sizes, jax.dtypes.canonicalize_dtype(float).name
    return fingerprint(describe(settings), (arrays, data.pretrained))
