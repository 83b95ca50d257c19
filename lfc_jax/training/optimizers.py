"""From a user's optimiser factory to an optimiser, at hyperparameters that are traced."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
import optax
from jaxtyping import ArrayLike

from lfc_jax.errors import first_few
from lfc_jax.objectives.base import Hyper
from lfc_jax.training.assumed import AssumedPositive

Optimizer: TypeAlias = Callable[..., optax.GradientTransformation] | optax.GradientTransformation


def build_optimizer(
    optimizer: Optimizer, rate: ArrayLike, hyper: Hyper
) -> optax.GradientTransformation:
    """Call a factory. Where Python must know a traced number's sign, it is taken to be positive."""
    if not callable(optimizer):
        return optimizer
    hyper, assumed = replace(hyper, learning_rate=rate), list[Any]()
    positive = partial(jax.tree.map, lambda x: AssumedPositive(x, assumed))
    # As few numbers as will do, so that the others may still be 0.
    for given in (hyper, replace(hyper, learning_rate=positive(rate)), positive(hyper)):
        assumed.clear()
        try:
            built = _call(optimizer, given)
        except jax.errors.ConcretizationTypeError as error:
            cause = error
        else:
            return built if given is hyper else optax.chain(built, _nan_unless(assumed))
    raise ValueError(
        "the optimiser's factory needs the value of a hyperparameter, which is traced so that a "
        "sweep compiles once: use jnp.where for a branch, or make a Trainer for each value"
    ) from cause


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


def _nan_unless(conditions: list[Any]) -> optax.GradientTransformation:
    """Where an assumption is false the run diverges, and gives no result of the wrong branch."""
    return optax.scale_by_schedule(lambda _: jnp.where(jnp.array(conditions).all(), 1.0, jnp.nan))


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
