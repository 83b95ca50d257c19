"""What the trainer needs of an objective, and what it gives one."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field, fields, replace
from typing import Any, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PRNGKeyArray

from lfc_jax.annotations import Annotations


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Hyper:
    """The numbers that a sweep can vary. They are traced, so a grid compiles once."""

    coverage: ArrayLike = 0.5
    """c, the least mean gate."""
    penalty: ArrayLike = 32.0
    """λ, the weight of the coverage penalty."""
    learning_rate: ArrayLike = 1e-3
    selector_rate: ArrayLike | None = None
    """The learning rate of the objective's own parameters; ``None`` is ``learning_rate``."""
    _: KW_ONLY
    extra: Mapping[str, ArrayLike] = field(default_factory=dict, hash=False)
    """Any other numbers by name, for an objective or an optimiser factory to read."""


NUMBERS = tuple(field.name for field in fields(Hyper) if not field.kw_only)
"""The names of `Hyper`'s own numbers."""


def in_floats(hyper: Hyper) -> Hyper:
    """The same numbers, in the one form that JAX compiles for. Arrays keep their types.

    `Hyper` cannot convert them itself, since ``jax.vmap`` takes one that holds axes.
    """

    def convert(x: ArrayLike) -> ArrayLike:
        dtype = x.dtype if isinstance(x, jax.Array) else np.asarray(x).dtype
        if np.ndim(x) or not any(jnp.issubdtype(dtype, k) for k in (jnp.integer, jnp.floating)):
            return x
        return x.astype(float) if isinstance(x, jax.core.Tracer) else float(np.asarray(x))

    rate = hyper.learning_rate if hyper.selector_rate is None else hyper.selector_rate
    return jax.tree.map(convert, replace(hyper, selector_rate=rate, extra=dict(hyper.extra)))


@dataclass(frozen=True)
class Sizes:
    """What an objective's parameters are shaped by."""

    workers: int
    outputs: int
    features: int | None
    _: KW_ONLY
    items: int | None = None
    """The rows of the training inputs, which `Batch.items` indexes."""

    def hidden(self) -> int:
        """The width of the last hidden layer, for an objective that cannot do without it."""
        if self.features is None:
            raise ValueError(
                "this objective reads the last hidden layer: let the module return "
                "(outputs, features), or end a Linen module with nn.Dense"
            )
        return self.features


@jax.tree_util.register_dataclass
@dataclass(frozen=True, kw_only=True)
class Minibatch:
    """Some items before the backbone has seen them. ``annotations.item`` indexes its rows."""

    inputs: Any
    """An array or a pytree of them, with a row for each item."""
    annotations: Annotations
    mask: Bool[Array, "items tokens"] | None = None
    items: Int[Array, " items"] | None = None
    """Each row's number in the inputs that `examples` was given."""
    step: Int[Array, ""] | None = None
    """The gradient steps taken so far, pre-training included. None outside training."""
    aux: Any = None
    """Whatever an objective's ``prepare`` wants its ``loss`` to know."""


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Batch:
    """A backbone's results for some items, and the annotations of those items.

    ``*tokens`` is one axis for sequence tagging, and none otherwise. Regression has one output.
    """

    outputs: Float[Array, "items *tokens outputs"]
    features: Float[Array, "items *tokens features"] | None
    annotations: Annotations
    mask: Bool[Array, "items tokens"] | None = None
    _: KW_ONLY
    key: PRNGKeyArray | None = None
    """A new key in each step, for the objective alone. None outside training."""
    items: Int[Array, " items"] | None = None
    """As in the `Minibatch`. Likewise the next two."""
    step: Int[Array, ""] | None = None
    aux: Any = None

    @property
    def weight(self) -> Float[Array, "annotations *tokens"]:
        """How much each answer counts: 0 for padding, of annotations or of tokens."""
        a = self.annotations
        return a.weight if self.mask is None else a.weight[:, None] * self.mask[a.item]

    @property
    def label(self) -> Array:
        """The labels, with 0 for whatever the padding holds, which may be NaN."""
        label = self.annotations.label
        return jnp.where(like(self.weight, label) > 0, label, jnp.zeros((), label.dtype))


class Objective(Protocol):
    """An object that compares by value, such as a frozen dataclass, with two pure methods.

    It may have two more:

    - ``prepare(key, minibatch, hyper)`` returns the `Minibatch` that the backbone is to see in
      training, as mixup and augmentation need.
    - ``worker_stats(params, batch)`` returns arrays by name, each with a number for each of the
      batch's labels. `lfc_jax.training.worker_stats` averages them by worker.
    """

    def init(self, key: PRNGKeyArray, sizes: Sizes) -> Any:
        """Its own parameters, which are trained with the backbone's."""

    def loss(self, params: Any, batch: Batch, hyper: Hyper) -> Float[Array, ""]:
        """The number to minimise."""


def like(x: Array, other: Array) -> Array:
    """``x`` with trailing axes added, to broadcast against ``other``."""
    return x.reshape(x.shape + (1,) * (other.ndim - x.ndim))


def linear_init(key: PRNGKeyArray, rows: int, inputs: int) -> dict[str, Array]:
    """A weight ``[rows, inputs]`` and a bias, uniform within ±1/√inputs as in the paper's runs."""
    values = jax.random.uniform(key, (rows, inputs + 1), minval=-1, maxval=1) / inputs**0.5
    return {"weight": values[:, 1:], "bias": values[:, 0]}


def linear(params: dict[str, Array], x: Array) -> Array:
    """Apply a layer that `linear_init` made."""
    return x @ params["weight"].T + params["bias"]
