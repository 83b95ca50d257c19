"""A worker's hit rate and false-tick rate on each class, where several classes can be true."""

from dataclasses import dataclass, field

import jax
from jaxtyping import Array, Float

from lfc_jax._numerics import xp
from lfc_jax._numerics.probability import normalise
from lfc_jax.annotations import Annotations
from lfc_jax.annotators.base import Params, Table
from lfc_jax.annotators.confusion import ConfusionMatrix
from lfc_jax.annotators.shrunk import shrink


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class ShrunkTicks(ConfusionMatrix):
    """For `lfc_jax.aggregation.multilabel.decisions`, whose workers are (class, worker) pairs.

    Each rate is pulled towards the class's own, at the odds that the worker shows over all the
    classes. So a worker's answers on the common classes say how far to trust them on a rare one.
    """

    classes: int = field(default=1, metadata={"static": True})

    def update(self, counts: Table, annotations: Annotations) -> Params:
        by_truth = xp.moveaxis(counts.reshape(self.classes, -1, 2, 2), 3, 0)
        return xp.vmap(_rates, out_axes=2)(by_truth).reshape(-1, 2, 2)


def _rates(counts: Float[Array, "classes workers 2"]) -> Float[Array, "classes workers 2"]:
    of_class = shrink(counts.sum(1), normalise(counts.sum((0, 1)) + 1))
    expected = normalise((counts.sum(2, keepdims=True) * of_class[:, None]).sum(0) + 1e-6)
    odds = shrink(counts.sum(0), expected) / expected
    return shrink(counts, normalise(of_class[:, None] * odds))
