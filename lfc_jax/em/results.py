"""What a fit of classes returns."""

from typing import NamedTuple

from jaxtyping import Array, Bool, Float, Int

from lfc_jax.annotators.base import Params


class Restarts(NamedTuple):
    """How each restart ended."""

    converged: Bool[Array, " restarts"]
    iterations: Int[Array, " restarts"]
    log_likelihood: Float[Array, " restarts"]
    expected_log_likelihood: Float[Array, " restarts"]


class Fit(NamedTuple):
    """The chosen restart, and a record of all of them."""

    posterior: Float[Array, "items classes"]
    params: Params
    prior: Float[Array, "*items classes"]
    best: Int[Array, ""]
    restarts: Restarts
    changes: Float[Array, " 200"]
    """The largest change of a parameter in each of the first iterations; NaN after the last."""

    @property
    def labels(self) -> Int[Array, " items"]:
        """The most probable class of each item."""
        return self.posterior.argmax(-1)
