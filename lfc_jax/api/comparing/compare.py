"""Run every method at every seed and setting."""

import itertools
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from lfc_jax.api.aggregate import aggregate
from lfc_jax.api.comparing.comparison import RUN_COLUMNS, Comparison, check_baseline
from lfc_jax.api.comparing.scores import Scorer, check_apart, validation_score
from lfc_jax.api.sweep import sweep
from lfc_jax.data.files_read import files_so_far, recording
from lfc_jax.errors import DivergedError, InputError, first_few
from lfc_jax.io.progress import progress_bar
from lfc_jax.io.sources.files import PathLike
from lfc_jax.objectives.base import NUMBERS
from lfc_jax.options import whole
from lfc_jax.storage.fingerprints import describe
from lfc_jax.storage.provenance import provenance
from lfc_jax.tasks import find_task
from lfc_jax.training import Data, Run, Trainer

Evaluate = Callable[[str, Any], Mapping[str, Any]]
Grid = dict[str, list[Any]]
Row = dict[str, Any]


@recording()
def compare(
    methods: Mapping[str, Any] | Iterable[str],
    data: Any,
    *,
    test: Any = None,
    valid: Any = None,
    evaluate: Evaluate | None = None,
    seeds: int | Iterable[int] = 1,
    grids: Mapping[str, Mapping[str, Any]] | None = None,
    baseline: str | None = None,
    task: str = "classification",
    level: float = 0.95,
    checkpoints: PathLike | None = None,
    progress: bool = True,
) -> Comparison:
    """Compare methods on one data set, each at the settings that validate best.

    Args:
        methods: The methods by name, or just the names of some aggregators. A method is a
            `Trainer`; the name of an aggregator; or a function of ``(data, seed=, **settings)``
            that returns labels by item as a Series, an `AggregateResult` or a `Model`. As
            ``(method, data)`` it has data of its own, such as gold labels for a ceiling.
        data: A `Data` for trainers. For the others, annotations as `aggregate` takes them.
        test: For aggregators, gold labels by item, as a file, a frame, a Series or a dict. For
            trainers and models, ``(inputs, labels)``. The measure is ``accuracy``, or for numbers
            ``mse`` and ``mae``.
        valid: Likewise, to choose a grid's settings on. Trainers default to ``data.valid``.
        evaluate: Maps a method's name and its result, which for a trainer is a `Run`, to more
            measures. Each is a number, or an array with a number for each test item.
        seeds: The seeds, or how many of 0, 1, 2, ...
        grids: For some methods, the values to try of each setting. A trainer's are `sweep`'s
            numbers, such as ``coverage``, and those of ``hyper.extra``; the others' are keywords.
        baseline: The method that the others are paired with; by default the first.
        task: For the aggregators that are named, and for functions that return a Series.
        level: Of the intervals.
        checkpoints: A folder from which trainers resume, as in `sweep`.
        progress: Show progress on standard error.

    Raises:
        InputError: The comparison cannot be made, or would not be fair.

    >>> import pandas as pd
    >>> frame = pd.DataFrame({"item": [1, 1, 1, 2], "worker": list("abca"), "label": list("xxyy")})
    >>> found = compare(["vote", "ds"], frame, test={1: "x", 2: "x"}, progress=False)
    >>> found.table[["method", "measure", "mean"]].to_numpy().tolist()[0]
    ['vote', 'accuracy', 0.5]
    """
    if not isinstance(methods, Mapping):
        methods = {name: name for name in ([methods] if isinstance(methods, str) else methods)}
    if not all(isinstance(name, str) for name in methods):
        raise InputError("methods must be names of aggregators, or a dict of methods by name")
    check_baseline(list(methods), baseline, level)
    if test is None and evaluate is None:
        raise InputError("there is nothing to compare on: give test, evaluate or both")
    if unknown := set(grids or {}) - set(methods):
        raise InputError(f"grids names {first_few(unknown)}, and methods has {first_few(methods)}")
    scoring = _Scoring(
        None if test is None else Scorer("test", test, task),
        None if valid is None else Scorer("valid", valid, task),
        evaluate,
    )
    if scoring.valid and scoring.test:
        check_apart(scoring.valid, scoring.test)
    seeds = _seeds(seeds)
    entries = [
        _entry(name, method, data, (grids or {}).get(name, {}), task, valid is not None)
        for name, method in methods.items()
    ]
    record: dict[str, Any] = provenance()
    rows = []
    for entry in entries:
        if isinstance(entry.method, Trainer):
            rows += _trained(entry, seeds, scoring, checkpoints, progress)
        else:
            rows += _called(entry, seeds, scoring, progress)
    record["methods"] = {name: describe(_without_data(method)) for name, method in methods.items()}
    found = Comparison(pd.DataFrame(rows).assign(code=record["code"]), baseline, level, record)
    found.files = files_so_far()
    return found


@dataclass(frozen=True)
class _Entry:
    name: str
    method: Any
    data: Any
    grid: Grid

    def row(self, seed: int, settings: Mapping[str, Any]) -> Row:
        text = ", ".join(f"{name}={_shown(settings[name])}" for name in self.grid)
        return {"method": self.name, "seed": seed, "settings": text, "diverged": True}


@dataclass(frozen=True)
class _Scoring:
    test: Scorer | None
    valid: Scorer | None
    evaluate: Evaluate | None

    def __call__(self, entry: _Entry, result: Any) -> Row:
        """The validation score and the measures of a run that did not diverge."""
        score = float(result.score) if isinstance(result, Run) else np.nan
        if self.valid:
            score = validation_score(self.valid.scores(entry.name, entry.method, result))
        measures = self.test.scores(entry.name, entry.method, result) if self.test else {}
        for name, value in (self.evaluate(entry.name, result) if self.evaluate else {}).items():
            if name in RUN_COLUMNS or name in measures:
                raise InputError(f"evaluate gives {name!r}, which is taken; choose another name")
            if (array := np.asarray(value)).ndim > 1 or array.dtype.kind not in "biuf":
                raise InputError(f"evaluate's {name!r} must be a number, or one for each item")
            measures[name] = array.astype(float)
        return {"diverged": False, "score": score, **measures}


def _entry(
    name: str, method: Any, data: Any, grid: Mapping[str, Any], task: str, validates: bool
) -> _Entry:
    if isinstance(method, tuple):
        method, data = method
    if isinstance(method, str):
        find_task(task).aggregation_method(method)
        method = partial(aggregate, method=method, task=task, progress=False)
    if isinstance(method, Trainer):
        if not isinstance(data, Data):
            raise InputError(f"{name} is a Trainer, so its data must be a lfc_jax.training.Data")
        validates |= data.valid is not None
    elif not callable(method):
        raise InputError(f"{name} must be a Trainer, an aggregator's name or a function")
    values = {setting: _values(given) for setting, given in grid.items()}
    if not all(values.values()):
        raise InputError(f"the grid of {name} is empty: give at least one value of each setting")
    if not validates and any(len(x) > 1 for x in values.values()):
        raise InputError(f"{name} has a grid, and nothing to choose on: give valid")
    return _Entry(name, method, data, values)


def _trained(
    entry: _Entry, seeds: list[int], scoring: _Scoring, checkpoints: PathLike | None, progress: bool
) -> list[Row]:
    """One sweep, whose time the runs share."""
    own: dict[str, Any] = {k: v for k, v in entry.grid.items() if k in NUMBERS}
    start = time.perf_counter()
    table = sweep(
        entry.method,
        entry.data,
        seeds,
        **own,
        grid={name: values for name, values in entry.grid.items() if name not in own},
        evaluate=lambda run: {"scored": scoring(entry, run)},
        checkpoints=checkpoints,
        progress=progress and f"Training {entry.name}",
    )
    shared = {"seconds": (time.perf_counter() - start) / len(table)}
    runs: list[Any] = table.to_dict("records")
    return [
        entry.row(run["seed"], run)
        | shared
        | {"epoch": run["epoch"]}
        | ({} if run["diverged"] else run["scored"])
        for run in runs
    ]


def _called(entry: _Entry, seeds: list[int], scoring: _Scoring, progress: bool) -> Iterator[Row]:
    members = list(itertools.product(itertools.product(*entry.grid.values()), seeds))
    with progress_bar(f"Running {entry.name}", progress) as report:
        for done, (values, seed) in enumerate(members, 1):
            settings, start = dict(zip(entry.grid, values, strict=True)), time.perf_counter()
            try:
                result = entry.method(entry.data, seed=seed, **settings)
            except DivergedError:
                yield entry.row(seed, settings)
            else:
                seconds = {"seconds": time.perf_counter() - start}
                yield entry.row(seed, settings) | seconds | scoring(entry, result)
            report(done / len(members))


def _seeds(seeds: int | Iterable[int]) -> list[int]:
    if not isinstance(seeds, Iterable):
        seeds = range(whole("seeds", seeds, 1))
    seeds = [whole("seed", seed, 0) for seed in seeds]
    if not seeds or len(set(seeds)) < len(seeds):
        raise InputError("seeds must have at least one seed, and none twice")
    return seeds


def _values(given: Any) -> list[Any]:
    several = isinstance(given, Iterable) and not isinstance(given, str) and np.iterable(given)
    return list(given) if several else [given]


def _shown(value: Any) -> str:
    return f"{value:.7g}" if isinstance(value, float) else str(value)


def _without_data(method: Any) -> Any:
    return method[0] if isinstance(method, tuple) else method
