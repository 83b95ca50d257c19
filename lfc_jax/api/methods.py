"""Which aggregator runs, and with which options: one of ours by name, or a user's function."""

import inspect
import pkgutil
from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

from lfc_jax.data.estimate import Finding, Note
from lfc_jax.errors import InputError, first_few
from lfc_jax.options import FitOptions, em_options, real, whole
from lfc_jax.registry import METHODS, Method, of_function
from lfc_jax.tasks.running import aggregator_of
from lfc_jax.tasks.task import Task

MethodSource = str | Callable[..., object]

EM_DEFAULTS: Mapping[str, object] = {
    "restarts": None,
    "max_iter": 100,
    "tol": 1e-4,
    "smoothing": 0.1,
    "start": "votes",
    "criterion": "marginal",
    "align": None,
}
# A function is handed these, if it names them.
_ARRAYS = ("key", "annotations", "gold")


class Configured(NamedTuple):
    """``findings`` name the options that were given, and that the method has no use for."""

    options: FitOptions
    findings: list[Finding]


def find_method(task: Task, source: MethodSource) -> Method:
    """``source`` is a name, a function of ``(key, annotations)``, or ``module:function``."""
    if isinstance(source, str) and ":" in source:
        try:
            function, name = pkgutil.resolve_name(source), source
        except (ImportError, AttributeError, ValueError) as error:
            raise InputError(f"--method {source} cannot be imported: {error}") from error
    elif callable(source):
        inner = source.func if isinstance(source, partial) else source
        function, name = source, getattr(inner, "__name__", type(inner).__name__)
        name = f"your {name}" if name in METHODS else name
    else:
        return task.aggregation_method(source)
    try:
        signature = inspect.signature(function)
        signature.bind_partial(None, None)
    except (TypeError, ValueError) as error:
        raise InputError(f"method {name} must be a function of (key, annotations)") from error
    others = list(signature.parameters.values())[2:]
    named = (p.name for p in others if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL))
    method = of_function(function, name, tuple(x for x in named if x not in _ARRAYS))
    if task.name not in method.tasks:
        raise InputError(f"your own method can be used for {' or '.join(method.tasks)} only")
    return method


def options_of(method: Method) -> list[str]:
    """The options that make a difference to a method."""
    aggregator = aggregator_of(method)
    named = inspect.signature(aggregator.fit).parameters
    shared = [x for x in EM_DEFAULTS if x in named and x not in aggregator.ignores]
    return list(dict.fromkeys([*aggregator.own_options, *shared]))


def check_options(method: Method, names: Mapping[str, object]) -> None:
    """Refuse options that the method does not have."""
    if strange := [name for name in names if name not in options_of(method)]:
        own = first_few(options_of(method), 12) or "none"
        raise InputError(f"{method.name} has no option {first_few(strange)}; it has {own}")


def configure(
    method: Method, seed: int, shared: Mapping[str, object], own: Mapping[str, object]
) -> Configured:
    """``shared`` has EM's options, None where not given, and ``own`` is ``options=``."""
    check_options(method, own)
    aggregator = aggregator_of(method)
    given = {name: value for name, value in shared.items() if value is not None} | dict(own)
    ours = {name: given.get(name, value) for name, value in EM_DEFAULTS.items()}
    if aggregator.is_ours:
        defaults = inspect.signature(aggregator.fit).parameters
        own = {x: _like(defaults[x].default, x, own[x]) for x in own if x not in EM_DEFAULTS}
    else:
        ours, own = dict(EM_DEFAULTS), {x: given[x] for x in given if x in options_of(method)}
    options = em_options(seed=seed, **ours)  # type: ignore[arg-type]
    unused = [x for x in given if x not in options_of(method) and given[x] != EM_DEFAULTS[x]]
    note = Note(
        f"{method.name} has no use for {first_few(unused, 7)}, which changed nothing.", True
    )
    return Configured(options | {"own": own} if own else options, [note] * bool(unused))


def _like(default: object, name: str, value: object) -> object:
    if isinstance(default, bool):
        if not isinstance(value, bool):
            raise InputError(f"{name} must be true or false; got {value!r}")
        return value
    return whole(name, value, 1) if isinstance(default, int) else real(name, value, positive=True)
