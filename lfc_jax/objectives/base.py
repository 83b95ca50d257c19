"""What the trainer needs of an objective, and what it gives one."""

from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, PRNGKeyArray

from lfc_jax.annotations import Annotations


class Hyper(NamedTuple):
    """The numbers that a sweep can vary. They are traced, so a grid compiles once."""

    coverage: ArrayLike = 0.5
    """c, the least mean gate."""
    penalty: ArrayLike = 32.0
    """λ, the weight of the coverage penalty."""
    learning_rate: ArrayLike = 1e-3
    selector_rate: ArrayLike | None = None
    """The learning rate of the objective's own parameters; ``None`` is ``learning_rate``."""


class Sizes(NamedTuple):
    """What an objective's parameters are shaped by."""

    workers: int
    outputs: int
    features: int | None

    def hidden(self) -> int:
        """The width of the last hidden layer, for an objective that cannot do without it."""
        if self.features is None:
            raise ValueError(
                "this objective reads the last hidden layer: let the module return "
                "(outputs, features), or end a Linen module with nn.Dense"
            )
        return self.features


class Batch(NamedTuple):
    """A backbone's results for some items, and the annotations of those items.

    ``*tokens`` is one axis for sequence tagging, and none otherwise. Regression has one output.
    """

    outputs: Float[Array, "items *tokens outputs"]
    features: Float[Array, "items *tokens features"] | None
    annotations: Annotations
    mask: Bool[Array, "items tokens"] | None = None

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
    """A hashable object, such as a frozen dataclass, with these two pure methods."""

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
