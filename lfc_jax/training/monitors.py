"""Validation scores, where higher is better.

A monitor maps a `Batch` to a numerator and a denominator, which are summed over the batches. Each
scores the backbone's own prediction against every annotation, so gold labels and held-out crowd
annotations are treated alike.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import jax
import jax.numpy as jnp
from jaxtyping import Array

from lfc_jax.metrics import span_counts
from lfc_jax.objectives.base import Batch, Hyper
from lfc_jax.objectives.consensus import Consensus
from lfc_jax.objectives.losses import annotation_loss
from lfc_jax.objectives.shares import quotient

Monitor = Callable[[Batch], tuple[Array, Array]]


def negative_loss(batch: Batch) -> tuple[Array, Array]:
    """Minus the cross-entropy, or minus the squared error."""
    losses = annotation_loss(batch.outputs[batch.annotations.item], batch.label)
    return -(losses * batch.weight).sum(), batch.weight.sum()


def majority_loss(batch: Batch) -> tuple[Array, Array]:
    """The cross-entropy against each item's majority vote, or its distribution's top class.

    Against every answer, the loss would be lowest for a model that is as unsure as one worker.
    """
    a, label = batch.annotations, batch.label
    if jnp.issubdtype(label.dtype, jnp.floating) and batch.outputs.shape[-1] > 1:
        batch = replace(batch, annotations=replace(a, label=label.argmax(-1)))
    items = (jax.ops.segment_sum(batch.weight, a.item, a.n_items) > 0).sum()
    return Consensus().loss({}, batch, Hyper()) * items, items


def agreement(batch: Batch) -> tuple[Array, Array]:
    """Accuracy, where a set of n ticks gives 1/n for each. For numbers, `negative_loss`."""
    label = batch.label
    if batch.outputs.shape[-1] == 1:
        return negative_loss(batch)
    predicted = batch.outputs.argmax(-1)[batch.annotations.item]
    if label.ndim > predicted.ndim:
        share = jnp.take_along_axis(label, predicted[..., None], -1)[..., 0]
        hits = quotient(share, label.sum(-1))
    elif jnp.issubdtype(label.dtype, jnp.integer):
        hits = label == predicted
    else:
        return negative_loss(batch)
    return (hits * batch.weight).sum(), batch.weight.sum()


def micro_f1(batch: Batch) -> tuple[Array, Array]:
    """For several true classes, the F1 of all their ticks together."""
    said, true = batch.outputs.argmax(-1)[batch.annotations.item], batch.label
    true = true[..., 1] if true.ndim > said.ndim else true
    return 2 * (said * true * batch.weight).sum(), ((said + true) * batch.weight).sum()


@dataclass(frozen=True)
class SpanF1:
    """The F1 of `lfc_jax.metrics.span_scores`, for outputs that stand for these tags."""

    tags: tuple[str, ...]

    def __call__(self, batch: Batch) -> tuple[Array, Array]:
        a = batch.annotations
        predicted = batch.outputs.argmax(-1)[a.item]
        right, said, true = span_counts(predicted, batch.label, self.tags, batch.weight > 0)
        return 2 * (right * a.weight).sum(), ((said + true) * a.weight).sum()
