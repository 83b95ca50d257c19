"""SelectiveNet (Geifman and El-Yaniv 2019): a model that learns which items to abstain on."""

from dataclasses import dataclass

import jax
from jaxtyping import Array, Float, PRNGKeyArray

from lfc_jax.objectives.base import Batch, Hyper, Sizes, linear, linear_init
from lfc_jax.objectives.losses import Loss, annotation_loss, weighted_mean
from lfc_jax.objectives.selective import selective_loss

Heads = dict[str, dict[str, Array]]


@dataclass(frozen=True)
class SelectiveNet:
    """``α (risk + λ Ψ(c - φ)) + (1 - α) × auxiliary loss``: the label-selection paper's Eqs. 1-5.

    The backbone's output is the prediction head f. The selection head g and the auxiliary head h
    are linear layers on its last hidden layer, and are this objective's parameters.

    References:
        Geifman and El-Yaniv, "SelectiveNet: a deep neural network with an integrated reject
        option", ICML 2019.
    """

    alpha: float = 0.5
    per_answer: Loss = annotation_loss

    def init(self, key: PRNGKeyArray, sizes: Sizes) -> Heads:
        selection, auxiliary = jax.random.split(key)
        return {
            "selection": linear_init(selection, 1, sizes.hidden()),
            "auxiliary": linear_init(auxiliary, sizes.outputs, sizes.hidden()),
        }

    def select(
        self, params: Heads, features: Float[Array, "*batch hidden"]
    ) -> Float[Array, "*batch"]:
        """g(x): how much the model stands by each prediction."""
        return jax.nn.sigmoid(linear(params["selection"], features)[..., 0])

    def loss(self, params: Heads, batch: Batch, hyper: Hyper) -> Float[Array, ""]:
        assert batch.features is not None
        item, weight = batch.annotations.item, batch.weight
        losses = self.per_answer(batch.outputs[item], batch.label)
        gates = self.select(params, batch.features)[item]
        selective = selective_loss(losses, gates, weight, hyper.coverage, hyper.penalty)
        auxiliary = self.per_answer(linear(params["auxiliary"], batch.features)[item], batch.label)
        return self.alpha * selective + (1 - self.alpha) * weighted_mean(auxiliary, weight)
