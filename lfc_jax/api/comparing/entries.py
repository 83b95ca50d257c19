"""What `lfc_jax.compare` was given as a method, made into one thing that can be run."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import jax
import numpy as np
import pandas as pd

from lfc_jax.annotations import Annotations
from lfc_jax.api.aggregate import aggregate
from lfc_jax.api.arrays import as_table
from lfc_jax.api.comparing.scores import Scorer
from lfc_jax.api.methods import EM_DEFAULTS, MethodSource, check_options, find_method
from lfc_jax.api.train import train
from lfc_jax.errors import InputError, check_choice
from lfc_jax.io.reading import Reading
from lfc_jax.registry import AUTO, METHODS
from lfc_jax.tasks import find_task
from lfc_jax.training import Data, Trainer

Grid = dict[str, list[object]]


class Setting(NamedTuple):
    """One data set, and what is known of it."""

    data: object
    features: object
    test: Scorer | None
    valid: Scorer | None
    task: str


@dataclass(frozen=True)
class Entry:
    """``method`` is a trainer, or a function of ``(data, seed=, **settings)``."""

    name: str
    method: Trainer | Callable[..., object]
    data: object
    grid: Grid

    def data_for(self, seed: int) -> object:
        """A copy, which the method may change. Data that is a function draws a crowd for a seed."""
        return _copied(self.data(seed) if callable(self.data) else self.data)

    def describe(self, settings: Mapping[str, object]) -> str:
        """A run's settings, as the tables show them."""
        values = ((name, settings[name]) for name in self.grid)
        return ", ".join(f"{k}={v:.7g}" if isinstance(v, float) else f"{k}={v}" for k, v in values)


def entry_of(name: str, method: object, grid: Mapping[str, object], on: Setting) -> Entry:
    """The entry, or a refusal if it cannot run or if its grid would tune nothing."""
    data, validates = on.data, on.valid is not None
    if isinstance(method, tuple):
        method, data = method
    values = {setting: _values(given) for setting, given in grid.items()}
    if isinstance(method, Trainer):
        if not isinstance(data, Data):
            raise InputError(f"{name} is a Trainer, so its data must be a lfc_jax.training.Data")
        validates |= data.valid is not None
    elif isinstance(method, str) and on.test is not None and on.test.has_inputs:
        method = _trainer(method, on)
    elif isinstance(method, str) or (callable(method) and _takes_a_key(method)):
        method = _aggregator(method, values, on)
    elif not callable(method):
        raise InputError(f"{name} must be a Trainer, a method's name or a function")
    if not all(values.values()):
        raise InputError(f"the grid of {name} is empty: give at least one value of each setting")
    if not validates and any(len(x) > 1 for x in values.values()):
        raise InputError(f"{name} has a grid, and nothing to choose on: give valid")
    return Entry(name, method, data, values)


def _takes_a_key(function: Callable[..., object]) -> bool:
    """Whether it is of ``(key, annotations)``. A function of a table takes ``seed`` instead."""
    parameters = inspect.signature(function).parameters.values()
    needed = [p for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD and p.default is p.empty]
    return (
        len(needed) > 1 and needed[1].name != "seed" and "seed" not in (p.name for p in parameters)
    )


def _aggregator(source: MethodSource, grid: Grid, on: Setting) -> Callable[..., object]:
    method = find_method(find_task(on.task), source)
    # What is no option of any method, such as how the table is read, goes to `aggregate` itself.
    general = {*inspect.signature(aggregate).parameters, *Reading.__annotations__} - {*EM_DEFAULTS}
    own = {name: None for name in grid if name not in general}
    check_options(method, own)

    def run(data: object, **settings: object) -> object:
        options = {name: settings.pop(name) for name in own}
        given = {"task": on.task, "features": on.features, "progress": False} | settings
        return aggregate(data, source, options=options, **given)  # type: ignore[arg-type]

    return run


def _trainer(name: str, on: Setting) -> Callable[..., object]:
    """``lfc train --method name``, with its own settings. ``valid`` chooses its epoch too."""
    check_choice("method", name, [AUTO, *METHODS])
    given: dict[str, object] = {"task": on.task, "progress": False}
    if on.valid is not None:
        labels = on.valid.labels
        labels = pd.Series(labels) if isinstance(labels, np.ndarray | list) else labels
        given |= {"valid_features": on.valid.inputs, "valid_labels": labels}

    def run(data: object, **settings: object) -> object:
        if isinstance(data, Annotations):
            data, reading = as_table(data, {})
            settings = dict(reading) | settings
        return train(data, on.features, name, **given | settings)  # type: ignore[arg-type]

    return run


def _copied(data: object) -> object:
    if isinstance(data, pd.DataFrame | pd.Series) or type(data) is np.ndarray:
        return data.copy()
    if type(data) is dict:
        return {name: _copied(part) for name, part in data.items()}
    if type(data) is list or type(data) is tuple:
        return type(data)(map(_copied, data))
    return jax.tree.map(_copied, data) if isinstance(data, Annotations) else data


def _values(given: object) -> list[object]:
    several = isinstance(given, Iterable) and not isinstance(given, str) and np.iterable(given)
    return list(given) if several and isinstance(given, Iterable) else [given]
