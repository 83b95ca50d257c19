"""UnionNet: all the workers' answers are one target, reached through one transition matrix."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from lfc_jax.objectives import confusions
from lfc_jax.objectives.base import Batch, Hyper, Sizes
from lfc_jax.objectives.shares import quotient


@dataclass(frozen=True)
class UnionNet:
    """``-Σ log (p(x)ᵀ T)[worker, answer]`` over an item's answers, averaged over the items.

    This is UnionNet-B. Each true class's row of T is one softmax over all the pairs of a worker and
    an answer. So T also learns who answers which class, and the workers' parameters are coupled.

    Attributes:
        epsilon: Each worker's block of logits starts with 1 - ε on its diagonal, and ε spread
            over the rest of each row.

    References:
        Wei, Xie, Feng, Han and An, "Deep learning from multiple noisy annotators as a union", IEEE
        Transactions on Neural Networks and Learning Systems, 2022.
    """

    epsilon: float = 1e-5

    def init(self, key: PRNGKeyArray, sizes: Sizes) -> dict[str, Array]:
        eye = confusions.identities(sizes, "UnionNet")
        elsewhere = self.epsilon / (sizes.outputs - 1)
        return {"matrix": (1 - self.epsilon) * eye + elsewhere * (1 - eye)}

    def loss(self, params: dict[str, Array], batch: Batch, hyper: Hyper) -> Float[Array, ""]:
        answers = jax.ops.segment_sum(batch.weight, batch.annotations.item, len(batch.outputs))
        per_item = quotient(answers.sum(), jnp.count_nonzero(answers))
        return per_item * confusions.answer_loss(
            jax.nn.log_softmax(params["matrix"], (0, 2)), batch
        )

    def worker_stats(self, params: dict[str, Array], batch: Batch) -> dict[str, Array]:
        """The chance that each answer's worker is right on that item, given that they answer."""
        return confusions.accuracies(jax.nn.log_softmax(params["matrix"]), batch)
