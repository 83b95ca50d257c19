"""The trace regulariser: of the confusion matrices that fit, prefer the least accurate."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from lfc_jax.objectives import confusions
from lfc_jax.objectives.base import Batch, Hyper, Sizes

_FIRST_DIAGONAL, _FIRST_ELSEWHERE = 1.0, -5.0


@dataclass(frozen=True)
class TraceRegulariser:
    """``-log (p(x)ᵀ A_worker)[answer] + λ × the workers' mean trace of A``.

    A's rows are softplus values over their sum, and start near the identity. The penalty moves the
    noise out of the network's prediction and into the matrices.

    Attributes:
        strength: λ. ``hyper.extra["strength"]`` takes its place, so a sweep can vary it.

    References:
        Tanno, Saeedi, Sankaranarayanan, Alexander and Silberman, "Learning from noisy labels by
        regularized estimation of annotator confusion", CVPR 2019.
    """

    strength: float = 0.01

    def init(self, key: PRNGKeyArray, sizes: Sizes) -> dict[str, Array]:
        eye = confusions.identities(sizes, "the trace regulariser")
        return {"matrix": eye * _FIRST_DIAGONAL + (1 - eye) * _FIRST_ELSEWHERE}

    def loss(self, params: dict[str, Array], batch: Batch, hyper: Hyper) -> Float[Array, ""]:
        log_confusions = _log_confusions(params)
        trace = jnp.trace(jnp.exp(log_confusions), axis1=1, axis2=2).mean()
        penalty = confusions.strength_of(hyper, self.strength) * trace
        return confusions.answer_loss(log_confusions, batch) + penalty

    def worker_stats(self, params: dict[str, Array], batch: Batch) -> dict[str, Array]:
        """The chance that each answer's worker is right on that item."""
        return confusions.accuracies(_log_confusions(params), batch)


def _log_confusions(params: dict[str, Array]) -> confusions.LogConfusions:
    # Below the clip, softplus would round to 0.
    return jax.nn.log_softmax(jnp.log(jax.nn.softplus(jnp.maximum(params["matrix"], -60))))
