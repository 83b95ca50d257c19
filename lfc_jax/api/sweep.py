"""``lfc_jax.sweep``: a grid of training runs as a tidy table."""

import itertools
import threading
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from operator import itemgetter
from pathlib import Path
from typing import Any

import jax
import numpy as np
import pandas as pd

from lfc_jax.errors import InputError, count, first_few, warn
from lfc_jax.io.progress import progress_bar
from lfc_jax.io.sources.files import PathLike
from lfc_jax.options import LARGEST, real, whole
from lfc_jax.storage.checkpoints import Checkpoints
from lfc_jax.storage.fingerprints import describe, fingerprint
from lfc_jax.storage.job_names import job_name
from lfc_jax.training import Data, Hyper, Run, Trainer, program
from lfc_jax.training import sweep as engine
from lfc_jax.training.chunk import Member
from lfc_jax.training.run import Callback, curve_row

Grid = float | Iterable[float]

_RATES = ("learning_rate", "selector_rate")
_OUTCOME = ("score", "epoch", "epochs_run", "diverged")


def sweep(
    trainer: Trainer,
    data: Data,
    seeds: int | Iterable[int] = 1,
    *,
    coverage: Grid = 0.5,
    penalty: Grid = 32.0,
    learning_rate: Grid | None = None,
    selector_rate: Grid | None = None,
    grid: Mapping[str, Grid] | None = None,
    evaluate: Callable[[Run], Mapping[str, Any]] | None = None,
    checkpoints: PathLike | None = None,
    checkpoint_seconds: float = 30.0,
    memory: int | None = None,
    progress: bool | str = True,
    callback: Callback | None = None,
    return_curves: bool = False,
) -> Any:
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
        grid: Values of any other numbers, by name. An objective or an optimiser factory reads each
            as ``hyper.extra[name]``, a traced float.
        evaluate: Maps each run that did not diverge to more columns, such as test scores. Weights
            are dropped chunk by chunk; to keep them, return ``{"run": run}``.
        checkpoints: A folder. Each run then takes up where it stopped, even in another grid or on
            other devices.
        checkpoint_seconds: The time between saves within a chunk.
        memory: The bytes that the runs in progress may take on a device. By default half of an
            accelerator's memory, and on a CPU about the size of its cache.
        progress: Show progress on standard error, under this title if it is text.
        callback: Gets a row of the learning curves, as a dict, after each epoch of each run that
            this process trains. Calls come from other threads, one at a time.
        return_curves: Return the learning curves too.

    Returns:
        A row for each run: ``seed``, ``coverage``, ``penalty``, ``learning_rate``,
        ``selector_rate``, the names of ``grid``, ``score``, ``epoch``, ``epochs_run``,
        ``diverged``, and the columns of ``evaluate``. With ``return_curves``, also a second table
        with a row for each run and epoch: the run's settings, ``epoch``, ``loss`` and ``score``.
    """
    rates = _rates(trainer, learning_rate, selector_rate)
    axes = {
        "coverage": _values("coverage", coverage, most=1),
        "penalty": _values("penalty", penalty),
        **rates,
    }
    members = _members(seeds, axes, _extra_axes(grid or {}))
    names = [fingerprint(describe(member), ()) for member in members]
    distinct, hyper = dict(zip(names, members, strict=True)), members[0][1]
    running, traced, store = trainer, None, None
    if checkpoints is not None:
        running, traced, computes = program.trace_afresh(trainer, data, hyper)
        job = job_name(trainer, data)
        store = Checkpoints(Path(checkpoints), job, computes, distinct, checkpoint_seconds)
    if grid and (unread := program.unread(traced or program.trace(trainer, data, hyper), hyper)):
        warn(f"nothing reads {first_few(unread)} from hyper.extra, so the grid repeats runs")
    plan = engine.plan(running, data, hyper, len(distinct), memory)

    def settings(name: str) -> dict[str, Any]:
        seed, hyper = distinct[name]
        unused = {rate: np.nan for rate in _RATES if not callable(_optimizer(trainer, rate))}
        return {"seed": seed, **hyper._asdict(), **unused, **hyper.extra}

    def after_epoch(name: str, row: dict[str, Any]) -> None:
        with one_at_a_time:
            callback(settings(name) | row)  # type: ignore[misc]

    title = progress if isinstance(progress, str) else f"Training {count(len(members), 'run')}"
    rows, curves, one_at_a_time = {}, [], threading.Lock()
    with (
        progress_bar(title, bool(progress) and jax.process_index() == 0) as report,
        closing(
            engine.run_members(
                running, data, distinct, plan, store, report, after_epoch if callback else None
            )
        ) as runs,
    ):
        for name, run in zip(distinct, runs, strict=True):
            rows[name] = settings(name) | {k: getattr(run, k).item() for k in _OUTCOME}
            if evaluate is not None and not run.diverged:
                rows[name] |= {column: _plain(value) for column, value in evaluate(run).items()}
            if return_curves:
                curves += [settings(name) | row for row in _curve(run)]
    table = pd.DataFrame([rows[name] for name in names])
    return (table, pd.DataFrame(curves)) if return_curves else table


def learning_curves(run: Run) -> pd.DataFrame:
    """A row for each epoch that was run: ``epoch``, the mean training ``loss``, and ``score``.

    Runs that ``jax.vmap`` made also get a column ``run``, their place in the batch.
    """
    run = jax.device_get(run._replace(variables={}, objective=None))
    if not run.epochs_run.ndim:
        return pd.DataFrame(_curve(run))
    each = (jax.tree.map(itemgetter(place), run) for place in np.ndindex(run.epochs_run.shape))
    return pd.DataFrame({"run": i} | row for i, one in enumerate(each) for row in _curve(one))


def _curve(run: Run) -> list[dict[str, Any]]:
    return [curve_row(run, epoch + 1) for epoch in range(run.epochs_run)]


def _optimizer(trainer: Trainer, rate: str) -> Any:
    return (trainer.worker_optimizer if rate == "selector_rate" else None) or trainer.optimizer


def _rates(trainer: Trainer, learning: Grid | None, selector: Grid | None) -> dict[str, list[Any]]:
    for name, given in zip(_RATES, (learning, selector), strict=True):
        if given is not None and not callable(_optimizer(trainer, name)):
            raise InputError(
                f"to set {name}, give the trainer a function from a rate to an optimiser"
            )
    return {
        "learning_rate": _values("learning_rate", 1e-3 if learning is None else learning),
        "selector_rate": [None] if selector is None else _values("selector_rate", selector),
    }


def _extra_axes(grid: Mapping[str, Grid]) -> dict[str, list[float]]:
    for name in grid:
        if name in Hyper._fields:
            raise InputError(f"{name} is an argument of sweep; give it there, and not in grid")
        if not isinstance(name, str) or name in ("seed", "loss", *_OUTCOME):
            raise InputError(f"grid cannot have a number called {name!r}; choose another name")
    return {name: _values(name, values, least=-LARGEST) for name, values in grid.items()}


def _members(
    seeds: int | Iterable[int], axes: dict[str, list[Any]], extra: dict[str, list[float]]
) -> list[Member]:
    if not isinstance(seeds, Iterable):
        seeds = range(whole("seeds", seeds, 1))
    seeds, members = [whole("seed", seed, 0) for seed in seeds], []
    for own, others in itertools.product(_combinations(axes), _combinations(extra)):
        if own["selector_rate"] is None:
            own["selector_rate"] = own["learning_rate"]
        members += [(seed, Hyper(**own, extra=others)) for seed in seeds]
    if not members:
        raise InputError("the sweep is empty: give at least one seed, and one of each value")
    return members


def _combinations(axes: dict[str, list[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]


def _values(option: str, grid: Any, **limits: Any) -> list[float]:
    several = isinstance(grid, Iterable) and getattr(grid, "ndim", None) != 0
    return [real(option, _plain(value), **limits) for value in (grid if several else [grid])]


def _plain(value: Any) -> Any:
    return value.item() if getattr(value, "ndim", None) == 0 else value
