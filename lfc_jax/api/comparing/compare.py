"""Run every method at every seed and setting."""

import itertools
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lfc_jax.api.comparing.comparison import RUN_COLUMNS, Comparison, check_baseline
from lfc_jax.api.comparing.entries import Entry, Setting, entry_of
from lfc_jax.api.comparing.scores import Answered, Scorer, check_apart
from lfc_jax.api.sweep import sweep
from lfc_jax.data.files_read import files_so_far, recording
from lfc_jax.errors import DivergedError, InputError, first_few
from lfc_jax.io.progress import progress_bar
from lfc_jax.io.public import PublicSet
from lfc_jax.io.sources.files import PathLike
from lfc_jax.objectives.base import NUMBERS
from lfc_jax.options import whole
from lfc_jax.storage.fingerprints import describe
from lfc_jax.storage.provenance import provenance
from lfc_jax.training import Data, Run, Trainer

Evaluate = Callable[[str, Any], Mapping[str, object]]
Row = dict[str, object]


@recording()
def compare(
    methods: Mapping[str, object] | Iterable[str],
    data: object,
    *,
    test: object = None,
    valid: object = None,
    features: object = None,
    evaluate: Evaluate | None = None,
    measures: Sequence[str] | None = None,
    seeds: int | Iterable[int] = 1,
    grids: Mapping[str, Mapping[str, object]] | None = None,
    baseline: str | None = None,
    task: str = "classification",
    level: float = 0.95,
    checkpoints: PathLike | None = None,
    progress: bool = True,
) -> Comparison:
    """Compare methods on one data set or on several, each at the settings that validate best.

    Args:
        methods: The methods by name, or just some names. A method is a name of `aggregate`'s, or
            with ``(inputs, labels)`` as the test, of `train`'s; an aggregator of
            ``(key, annotations)``; a `Trainer`; or a function of ``(data, seed=, **settings)``
            that returns labels by item as a Series, an `AggregateResult` or a `Model`. As
            ``(method, data)`` it has data of its own, such as gold labels for a ceiling.
        data: A `Data` for trainers. For the others, annotations as `aggregate` takes them, or a
            function from a seed to those, which draws a crowd. Several data sets are a dict by
            name, as ``test``, ``valid`` and ``features`` then are; or a list from
            `lfc_jax.datasets.load`, which brings its gold as the test.
        test: For aggregators, gold labels by item, as a file, a frame, a Series or a dict. For
            trainers and models, ``(inputs, labels)``.
        valid: Likewise, to choose a grid's settings on. Trainers default to ``data.valid``.
        features: The items' content, for the methods that are named.
        measures: Of ``accuracy``, ``log_loss``, ``brier`` and ``calibration_error``, or for numbers
            ``mse`` and ``mae``. By default they are the first, or those last two.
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
    if unknown := set(grids or {}) - set(methods):
        raise InputError(f"grids names {first_few(unknown)}, and methods has {first_few(methods)}")
    seeds, measures = _seeds(seeds), [measures] if isinstance(measures, str) else measures
    settings = _settings(data, features, test, valid, task)
    if evaluate is None and any(on.test is None for on in settings.values()):
        raise InputError("there is nothing to compare on: give test, evaluate or both")
    entries = {
        title: [entry_of(name, x, (grids or {}).get(name, {}), on) for name, x in methods.items()]
        for title, on in settings.items()
    }
    record: dict[str, object] = dict(provenance())
    rows: list[Row] = []
    for title, on in settings.items():
        runs: list[_Ran] = []
        for entry in entries[title]:
            shown = progress and " on ".join(filter(None, (entry.name, title)))
            if isinstance(entry.method, Trainer):
                runs += _trained(entry, seeds, _Scoring(on, evaluate), checkpoints, shown)
            else:
                runs += _called(entry, seeds, _Scoring(on, evaluate), shown)
        rows += [({"data": title} if title else {}) | x for x in _rows(runs, on, measures)]
    record["methods"] = {name: describe(_without_data(method)) for name, method in methods.items()}
    found = Comparison(pd.DataFrame(rows).assign(code=str(record["code"])), baseline, level, record)
    found.files = files_so_far()
    return found


class _Ran(NamedTuple):
    """A run, before it is known on which items all the runs are scored."""

    row: Row
    test: Answered | None = None
    valid: Answered | None = None


class _Scoring(NamedTuple):
    on: Setting
    evaluate: Evaluate | None

    def __call__(self, entry: Entry, result: object) -> _Ran:
        """What a run that did not diverge says of the gold items, and the user's own measures."""
        valid, test = (
            None if x is None else x.answered(entry.name, entry.method, result)
            for x in (self.on.valid, self.on.test)
        )
        row: Row = {"diverged": False, "score": np.nan}
        if isinstance(result, Run):
            row["score"] = float(result.score)
        for name, value in (self.evaluate(entry.name, result) if self.evaluate else {}).items():
            if name in (*RUN_COLUMNS, "data"):
                raise _taken(name)
            if (array := np.asarray(value)).ndim > 1 or array.dtype.kind not in "biuf":
                raise InputError(f"evaluate's {name!r} must be a number, or one for each item")
            row[name] = array.astype(float)
        return _Ran(row, test, valid)


def _settings(
    data: object, features: object, test: object, valid: object, task: str
) -> dict[str, Setting]:
    """The data sets by name. A lone one has a blank name."""
    if isinstance(data, PublicSet):
        data, test = data.annotations, data.gold if test is None else test
    if isinstance(data, list | tuple) and data and all(isinstance(x, PublicSet) for x in data):
        data = {x.name: x for x in data}
    if isinstance(data, Mapping) and data and all(isinstance(x, PublicSet) for x in data.values()):
        test = {name: x.gold for name, x in data.items()} if test is None else test
        data = {name: x.annotations for name, x in data.items()}
    given = {"data": data, "features": features, "test": test, "valid": valid}
    parts = {"": given}
    if isinstance(data, Mapping) and isinstance(test, Mapping) and set(data) & set(test):
        for what, one in given.items():
            if one is not None and (not isinstance(one, Mapping) or set(one) != set(data)):
                raise InputError(f"{what} must be a dict with the names of data: {first_few(data)}")
        each = {what: one for what, one in given.items() if isinstance(one, Mapping)}
        parts = {str(name): {what: one[name] for what, one in each.items()} for name in data}
    found = {}
    for name, part in parts.items():
        testing, choosing = (
            None if part.get(what) is None else Scorer(what, part[what], task)
            for what in ("test", "valid")
        )
        if testing and choosing:
            check_apart(choosing, testing)
        found[name] = Setting(part["data"], part.get("features"), testing, choosing, task)
    return found


def _rows(runs: list[_Ran], on: Setting, measures: Sequence[str] | None) -> Iterator[Row]:
    """Each run's scores, all on the same items."""
    tested = [(str(run.row["method"]), run.test) for run in runs if run.test]
    validated = [(str(run.row["method"]), run.valid) for run in runs if run.valid]
    scored = on.test.scored(tested) if on.test and tested else np.zeros(0, bool)
    chosen_on = on.valid.scored(validated) if on.valid and validated else np.zeros(0, bool)
    for row, test, valid in runs:
        if valid is not None:
            row = row | {"score": valid.score(chosen_on)}
        if test is not None:
            found = test.measures(measures, scored)
            if taken := found.keys() & row.keys():
                raise _taken(taken.pop())
            row = {**found, **row, "labelled": float(test.labelled.mean())}
        yield row


def _taken(name: str) -> InputError:
    return InputError(f"evaluate gives {name!r}, which is taken; choose another name")


def _started(entry: Entry, seed: object, settings: Mapping[str, object]) -> Row:
    return {
        "method": entry.name,
        "seed": seed,
        "settings": entry.describe(settings),
        "diverged": True,
    }


def _trained(
    entry: Entry,
    seeds: list[int],
    scoring: _Scoring,
    checkpoints: PathLike | None,
    shown: str | bool,
) -> Iterator[_Ran]:
    """One sweep, whose time the runs share."""
    assert isinstance(entry.method, Trainer) and isinstance(entry.data, Data)
    own: dict[str, Any] = {k: v for k, v in entry.grid.items() if k in NUMBERS}
    others: dict[str, Any] = {k: v for k, v in entry.grid.items() if k not in NUMBERS}
    start = time.perf_counter()
    table = sweep(
        entry.method,
        entry.data,
        seeds,
        **own,
        grid=others,
        evaluate=lambda run: {"scored": scoring(entry, run)},
        checkpoints=checkpoints,
        progress=shown and f"Training {shown}",
    )
    seconds = (time.perf_counter() - start) / len(table)
    for _, run in table.astype(object).iterrows():
        ran = _Ran({}) if run["diverged"] else run["scored"]
        row = _started(entry, run["seed"], dict(run)) | {"seconds": seconds, "epoch": run["epoch"]}
        yield ran._replace(row=row | ran.row)


def _called(entry: Entry, seeds: list[int], scoring: _Scoring, shown: str | bool) -> Iterator[_Ran]:
    assert callable(entry.method)
    members = list(itertools.product(itertools.product(*entry.grid.values()), seeds))
    with progress_bar(f"Running {shown}", bool(shown)) as report:
        for done, (values, seed) in enumerate(members, 1):
            settings, data = dict(zip(entry.grid, values, strict=True)), entry.data_for(seed)
            row, start = _started(entry, seed, settings), time.perf_counter()
            try:
                result = entry.method(data, seed=seed, **settings)
            except DivergedError:
                yield _Ran(row)
            else:
                row["seconds"] = time.perf_counter() - start
                ran = scoring(entry, result)
                yield ran._replace(row=row | ran.row)
            report(done / len(members))


def _seeds(seeds: int | Iterable[int]) -> list[int]:
    if not isinstance(seeds, Iterable):
        seeds = range(whole("seeds", seeds, 1))
    seeds = [whole("seed", seed, 0) for seed in seeds]
    if not seeds or len(set(seeds)) < len(seeds):
        raise InputError("seeds must have at least one seed, and none twice")
    return seeds


def _without_data(method: object) -> object:
    return method[0] if isinstance(method, tuple) else method
