"""The candidate-set model with its parameters tied across the classes."""

from dataclasses import dataclass

import jax
from jaxtyping import Array, ArrayLike, Float

from lfc_jax._kernels.sparse import Matches
from lfc_jax._numerics import xp
from lfc_jax._numerics.probability import ratio, safe_log
from lfc_jax.annotations import Annotations
from lfc_jax.annotators.base import Distinct, Params, Table


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class TwoCoin(Distinct):
    """``params[worker]`` is the chance of ticking the true class, and of ticking each other one.

    Nothing grows with workers × classes. ``smoothing`` is a count added both to "ticked" and to
    "not ticked".
    """

    smoothing: ArrayLike = 0.1

    def incidence(self, annotations: Annotations) -> Matches:
        a = annotations
        label = a.label if a.has_sets else a.classes()
        return Matches(a.item, a.worker, label, a.weight, a.n_items, a.n_workers, a.n_classes)

    def log_table(self, params: Params, annotations: Annotations) -> Table:
        missed, blank = safe_log(1 - params).T
        hit, false = safe_log(params).T
        empty = missed + (annotations.n_classes - 1) * blank
        return xp.stack([empty, false - blank, hit - missed - false + blank], -1)

    def update(self, counts: Table, annotations: Annotations) -> Params:
        seen, ticks, hits = counts.T
        ticked = xp.stack([hits, xp.maximum(ticks - hits, 0)], -1)
        chances = xp.stack([seen, (annotations.n_classes - 1) * seen], -1)
        rates = ratio(ticked + self.smoothing, chances + 2 * self.smoothing, empty=0.5)
        return xp.minimum(rates, 1)

    def log_prior(self, params: Params) -> Float[Array, ""]:
        return (safe_log(params) + safe_log(1 - params)).sum() * self.smoothing
