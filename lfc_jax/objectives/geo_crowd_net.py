"""GeoCrowdNet (F): of the predictions that fit, prefer those that span the most volume."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from lfc_jax.objectives import confusions
from lfc_jax.objectives.base import Batch, Hyper, Sizes


@dataclass(frozen=True)
class GeoCrowdNet:
    """``-log (p(x)ᵀ A_worker)[answer] - λ log det(FᵀF)``, where F's rows are the batch's p(x).

    A's rows are the softmax of a matrix that starts as the identity. A batch whose determinant is
    0, as with fewer items than classes, has no second term.

    Attributes:
        strength: λ. ``hyper.extra["strength"]`` takes its place, so a sweep can vary it.

    References:
        Ibrahim, Nguyen and Fu, "Deep learning from crowdsourced labels: coupled cross-entropy
        minimization, identifiability, and regularization", ICLR 2023.
    """

    strength: float = 1e-3

    def init(self, key: PRNGKeyArray, sizes: Sizes) -> dict[str, Array]:
        return {"matrix": confusions.identities(sizes, "GeoCrowdNet")}

    def loss(self, params: dict[str, Array], batch: Batch, hyper: Hyper) -> Float[Array, ""]:
        reward = confusions.strength_of(hyper, self.strength) * _log_volume(batch)
        return confusions.answer_loss(jax.nn.log_softmax(params["matrix"]), batch) - reward

    def worker_stats(self, params: dict[str, Array], batch: Batch) -> dict[str, Array]:
        """The chance that each answer's worker is right on that item."""
        return confusions.accuracies(jax.nn.log_softmax(params["matrix"]), batch)


def _log_volume(batch: Batch) -> Float[Array, ""]:
    """Over the items or tokens that have an answer."""
    a, k = batch.annotations, batch.outputs.shape[-1]
    real = jax.ops.segment_sum(batch.weight, a.item, len(batch.outputs)) > 0
    rows = (jax.nn.softmax(batch.outputs) * real[..., None]).reshape(-1, k)
    gram = jnp.matmul(rows.T, rows, precision="highest")
    sign, value = jnp.linalg.slogdet(jax.lax.stop_gradient(gram))
    # The matrix is replaced, and not the value, so that the gradient is finite too.
    usable = (real.sum() >= k) & (sign > 0) & jnp.isfinite(value)
    return jnp.linalg.slogdet(jnp.where(usable, gram, jnp.eye(k)))[1]
