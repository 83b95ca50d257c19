"""The class prior: what is believed of an item before its annotations are read."""

from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

import jax
from jaxtyping import Array, ArrayLike, Float, PRNGKeyArray

from lfc_jax._numerics import xp
from lfc_jax._numerics.probability import normalise

Counts = Float[Array, "items classes"]


class ClassPrior(Protocol):
    """A pytree that is refitted in every M-step. It is written for one restart.

    ``counts`` is the posterior, with a row of zeros for an item that has no label of any kind. A
    prior whose update is cheap beside an E-step may say so, with ``is_light = True``.
    """

    def init(self, key: PRNGKeyArray, counts: Counts) -> Any:
        """The first state."""

    def update(self, state: Any, counts: Counts) -> Any:
        """The next state."""

    def probabilities(self, state: Any) -> Float[Array, "*items classes"]:
        """One distribution for all items, or one for each."""


def base_type(prior: object) -> type:
    """The type of a prior, or of the ``inner`` one that it only splits into finer states."""
    return type(getattr(prior, "inner", prior))


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class ClassFrequencies:
    """The same prior for every item: the share of each class, after adding ``smoothing``."""

    smoothing: ArrayLike = 0.1
    is_light: ClassVar[bool] = True

    def init(self, key: PRNGKeyArray, counts: Counts) -> Float[Array, " classes"]:
        return self.update(None, counts)

    def update(self, state: Any, counts: Counts) -> Float[Array, " classes"]:
        return normalise(counts.sum(0) + self.smoothing)

    def probabilities(self, state: Array) -> Float[Array, " classes"]:
        return state


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Given:
    """A prior for each item that is never refitted."""

    prior: Float[ArrayLike, "items classes"]
    is_light: ClassVar[bool] = True

    def init(self, key: PRNGKeyArray, counts: Counts) -> Float[Array, "items classes"]:
        return xp.asarray(self.prior)

    def update(self, state: Array, counts: Counts) -> Float[Array, "items classes"]:
        return state

    def probabilities(self, state: Array) -> Float[Array, "items classes"]:
        return state
