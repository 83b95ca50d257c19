"""Multinomial logistic regression on soft labels, with nothing to tune."""

from dataclasses import dataclass, field

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float, PRNGKeyArray

from lfc_jax.em.priors import Counts

Weights = Float[Array, "features+1 classes"]

# A fit from scratch takes this many times the steps of a warm-started one.
_COLD = 10


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class LogisticRegression:
    """Minimises the summed cross-entropy plus ``l2 / 2`` times the squared weights.

    The intercept is free, and ``l2`` is scikit-learn's ``1 / C``. Each M-step takes ``steps`` steps
    with momentum, scaled by Böhning's (1992) fixed bound on the curvature, ``XᵀX / 2``.
    """

    features: Float[Array, "items features"]
    l2: ArrayLike = 1.0
    steps: int = field(default=20, metadata={"static": True})

    def init(self, key: PRNGKeyArray, counts: Counts) -> Weights:
        zeros = jnp.zeros((self.features.shape[1] + 1, counts.shape[1]))
        return self._improve(zeros, counts, _COLD * self.steps)

    def update(self, state: Weights, counts: Counts) -> Weights:
        return self._improve(state, counts, self.steps)

    def probabilities(self, state: Weights) -> Counts:
        return self.predict(state, self.features)

    def predict(self, state: Weights, features: ArrayLike) -> Float[Array, "new classes"]:
        return jax.nn.softmax(_product(self._design(features), state))

    def _design(self, features: ArrayLike) -> Array:
        centred = jnp.asarray(features) - self.features.mean(0)
        return jnp.pad(centred, [(0, 0), (0, 1)], constant_values=1)

    def _improve(self, weights: Weights, counts: Counts, steps: int) -> Weights:
        x, mass = self._design(self.features), counts.sum(1, keepdims=True)
        ridge = jnp.full(x.shape[1], self.l2, float).at[-1].set(0)
        # Taking every item as labelled keeps the bound valid, and the same for all restarts. The
        # slightly heavier diagonal keeps it invertible in float32 when columns repeat.
        bound = _product(x.T, x) / 2
        inverse = jnp.linalg.inv(bound + jnp.diag(ridge + 1e-5 * jnp.diag(bound) + 1e-12))

        def step(number: Array, last_two: tuple[Weights, Weights]) -> tuple[Weights, Weights]:
            now, before = last_two
            ahead = now + number / (number + 3) * (now - before)
            residual = counts - mass * jax.nn.softmax(_product(x, ahead))
            return ahead + _product(inverse, _product(x.T, residual) - ridge[:, None] * ahead), now

        return jax.lax.fori_loop(0, steps, step, (weights, weights))[0]


def _product(a: Array, b: Array) -> Array:
    return jnp.matmul(a, b, precision="highest")
