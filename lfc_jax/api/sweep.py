"""``lfc_jax.sweep``: a grid of training runs as a tidy table."""

import itertools
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from operator import itemgetter
from typing import Any

import jax
import numpy as np
import pandas as pd

from lfc_jax.errors import InputError, count
from lfc_jax.io.sources.files import PathLike
from lfc_jax.objectives.base import NUMBERS
from lfc_jax.options import LARGEST, real, whole
from lfc_jax.search.runs import OUTCOME, Runs, curve, name_of, outcome
from lfc_jax.training import Data, Hyper, Run, Trainer
from lfc_jax.training.chunk import Member
from lfc_jax.training.run import Callback

Grid = float | Iterable[float]

_RATES = ("learning_rate", "selector_rate")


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
    evaluate: Callable[[Run], Mapping[str, object]] | None = None,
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

    def settings(member: Member) -> dict[str, object]:
        seed, hyper = member
        own = {name: getattr(hyper, name) for name in NUMBERS}
        unused = {rate: np.nan for rate in _RATES if not callable(_optimizer(trainer, rate))}
        return {"seed": seed, **own, **unused, **hyper.extra}

    title = progress if isinstance(progress, str) else f"Training {count(len(members), 'run')}"
    runs = Runs(
        trainer,
        data,
        members,
        checkpoints=checkpoints,
        checkpoint_seconds=checkpoint_seconds,
        memory=memory,
    ).train(
        title=title if progress else None,
        after_epoch=(lambda one, row: callback(settings(one) | row)) if callback else None,
    )
    rows, curves = {}, []
    with closing(runs):
        for member, run in runs:
            row = rows[name_of(member)] = settings(member) | outcome(run)
            if evaluate is not None and not run.diverged:
                row |= {column: _plain(value) for column, value in evaluate(run).items()}
            if return_curves:
                curves += [settings(member) | epoch for epoch in curve(run)]
    table = pd.DataFrame([rows[name_of(member)] for member in members])
    return (table, pd.DataFrame(curves)) if return_curves else table


def learning_curves(run: Run) -> pd.DataFrame:
    """A row for each epoch that was run: ``epoch``, the mean training ``loss``, and ``score``.

    Runs that ``jax.vmap`` made also get a column ``run``, their place in the batch.
    """
    run = jax.device_get(run._replace(variables={}, objective=None))
    if not run.epochs_run.ndim:
        return pd.DataFrame(curve(run))
    each = (jax.tree.map(itemgetter(place), run) for place in np.ndindex(run.epochs_run.shape))
    return pd.DataFrame({"run": i} | row for i, one in enumerate(each) for row in curve(one))


def _optimizer(trainer: Trainer, rate: str) -> object:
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
        if name in NUMBERS:
            raise InputError(f"{name} is an argument of sweep; give it there, and not in grid")
        if not isinstance(name, str) or name in ("seed", "loss", *OUTCOME):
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


def _values(option: str, grid: Any, least: float = 0, most: float = LARGEST) -> list[float]:
    several = isinstance(grid, Iterable) and getattr(grid, "ndim", None) != 0
    return [
        real(option, _plain(value), least=least, most=most)
        for value in (grid if several else [grid])
    ]


def _plain(value: Any) -> Any:
    return value.item() if getattr(value, "ndim", None) == 0 else value
