"""From a user's optimiser factory to an optimiser, at hyperparameters that are traced."""

import inspect
import operator
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from numbers import Real
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
import optax
from jaxtyping import ArrayLike

from lfc_jax.errors import first_few
from lfc_jax.objectives.base import Hyper

Optimizer: TypeAlias = Callable[..., optax.GradientTransformation] | optax.GradientTransformation


def build_optimizer(
    optimizer: Optimizer, rate: ArrayLike, hyper: Hyper
) -> optax.GradientTransformation:
    """Call a factory. If Python must know whether a traced number is 0, it is taken not to be."""
    if not callable(optimizer):
        return optimizer
    hyper = hyper._replace(learning_rate=rate)
    try:
        return _call(optimizer, hyper)
    except jax.errors.TracerBoolConversionError:
        compared: list[Any] = []
    try:
        built = _call(optimizer, jax.tree.map(lambda x: _NotZero(x, compared), hyper))
    except jax.errors.ConcretizationTypeError as error:
        raise ValueError(
            "the optimiser's factory branches on a hyperparameter, which is traced so that a sweep "
            "compiles once: use jnp.where, or make a Trainer for each value"
        ) from error
    # Where the assumption is false, the run diverges, and gives no result of the wrong branch.
    return optax.chain(built, optax.scale(jnp.where(jnp.array(compared).all(), 1.0, jnp.nan)))


def takes_hyper(optimizer: Optimizer) -> bool:
    """Whether this is a factory that reads more than the rate."""
    return callable(optimizer) and (len(names := _required(optimizer)) > 1 or "hyper" in names)


def with_frozen_parts(
    optimizer: optax.GradientTransformation, params: Any, patterns: str | Sequence[str]
) -> optax.GradientTransformation:
    """The optimiser, for all but the parameters whose path starts with one of the patterns."""
    patterns = [patterns] if isinstance(patterns, str) else patterns
    if not patterns:
        return optimizer
    paths = jax.tree.map_with_path(lambda path, _: _dotted(path), params)

    def matches(path: str, pattern: str) -> bool:
        return fnmatchcase(f"{path}.", f"{pattern.replace('/', '.').rstrip('.')}.*")

    names = jax.tree.leaves(paths)
    for pattern in patterns:
        if not any(matches(path, pattern) for path in names):
            raise ValueError(f"freeze: {pattern!r} matches none of {first_few(names, 10)}")
    frozen = jax.tree.map(lambda path: any(matches(path, x) for x in patterns), paths)
    return optax.selective_transform(optimizer, freeze_mask=frozen)


def _dotted(path: Any) -> str:
    return jax.tree_util.keystr(path, simple=True, separator=".")


def _required(factory: Callable[..., Any]) -> list[str]:
    return [
        p.name
        for p in inspect.signature(factory).parameters.values()
        if p.name == "hyper" or (p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD)
    ]


def _call(factory: Callable[..., Any], hyper: Hyper) -> optax.GradientTransformation:
    if not takes_hyper(factory):
        return factory(hyper.learning_rate)
    *rate, name = _required(factory)
    return factory(*[hyper.learning_rate for _ in rate], **{name: hyper})


def _arithmetic(function: Callable[[Any, Any], Any]) -> tuple[Any, Any]:
    """An operator of `_NotZero`, and its reflection. Arithmetic with a constant gives another."""

    def apply(self: "_NotZero", other: Any, reflected: bool = False) -> Any:
        value = other.value if isinstance(other, _NotZero) else other
        result = function(value, self.value) if reflected else function(self.value, value)
        is_number = isinstance(other, Real | _NotZero) and jnp.result_type(result).kind != "b"
        return _NotZero(result, self.compared) if is_number else result

    return apply, lambda self, other: apply(self, other, reflected=True)


class _NotZero:
    """A traced number whose comparison with 0 has an answer in Python.

    Optax's warm-up cosine schedules ask ``peak_value == 0``, which a tracer cannot tell.
    """

    def __init__(self, value: Any, compared: list[Any]) -> None:
        self.value, self.compared = value, compared

    def __eq__(self, other: object) -> Any:
        if not (isinstance(other, Real) and other == 0):
            return self.value == other
        self.compared.append(self.value)
        return False

    def __bool__(self) -> bool:
        return not self.__eq__(0)

    def __jax_array__(self) -> Any:
        return self.value

    __lt__, __gt__ = _arithmetic(operator.lt)
    __le__, __ge__ = _arithmetic(operator.le)
    __add__, __radd__ = _arithmetic(operator.add)
    __sub__, __rsub__ = _arithmetic(operator.sub)
    __mul__, __rmul__ = _arithmetic(operator.mul)
    __truediv__, __rtruediv__ = _arithmetic(operator.truediv)
    __pow__, __rpow__ = _arithmetic(operator.pow)

    def __neg__(self) -> Any:
        return self * -1
