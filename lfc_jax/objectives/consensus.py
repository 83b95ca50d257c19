"""Ordinary supervised training, on one target for each item."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from lfc_jax._numerics.probability import normalise, ratio
from lfc_jax.objectives.base import Batch, Hyper, Sizes, like
from lfc_jax.objectives.losses import Loss, annotation_loss, weighted_mean
from lfc_jax.objectives.shares import quotient


@dataclass(frozen=True)
class Consensus:
    """Fit each item's majority vote, or the mean of its numbers or distributions.

    Tied classes share the target, and candidate sets vote as in Eq. 1. With one label for each
    item this is training on gold, or on an aggregator's posteriors.
    """

    per_answer: Loss = annotation_loss

    def init(self, key: PRNGKeyArray, sizes: Sizes) -> dict[str, Array]:
        return {}

    def loss(self, params: object, batch: Batch, hyper: Hyper) -> Float[Array, ""]:
        label, weight = batch.label, batch.weight
        voting = not jnp.issubdtype(label.dtype, jnp.floating)
        if label.dtype == bool:
            label = ratio(label, label.sum(-1, keepdims=True))
        elif voting:
            label = jax.nn.one_hot(label, batch.outputs.shape[-1])
        total, answers = (
            jax.ops.segment_sum(x, batch.annotations.item, batch.outputs.shape[0])
            for x in (label * like(weight, label), weight)
        )
        target = quotient(total, like(answers, total))
        if voting:
            target = normalise((target >= target.max(-1, keepdims=True) - 1e-6).astype(float))
        return weighted_mean(self.per_answer(batch.outputs, target), answers > 0)
