"""The confusion-matrix model of Dawid and Skene (1979)."""

from dataclasses import dataclass

import jax
from jaxtyping import Array, ArrayLike, Float

from lfc_jax._kernels.sparse import Incidence
from lfc_jax._numerics.probability import normalise, safe_log
from lfc_jax.annotations import Annotations
from lfc_jax.annotators.base import Distinct, Params, Table


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class ConfusionMatrix(Distinct):
    """``params[worker, true, given]`` is the chance of that answer; it sums to 1 over ``given``.

    ``smoothing`` is a count added to every cell. The table has a row for each (worker, given).
    """

    smoothing: ArrayLike = 0.1

    def incidence(self, annotations: Annotations) -> Incidence:
        a = annotations
        row = a.worker * a.n_classes + a.classes()
        return Incidence(a.item, row, a.weight, a.n_items, a.n_workers * a.n_classes)

    def log_table(self, params: Params, annotations: Annotations) -> Table:
        return safe_log(params).swapaxes(1, 2).reshape(-1, annotations.n_classes)

    def update(self, counts: Table, annotations: Annotations) -> Params:
        k = annotations.n_classes
        return normalise(counts.reshape(-1, k, k).swapaxes(1, 2) + self.smoothing)

    def log_prior(self, params: Params) -> Float[Array, ""]:
        return safe_log(params).sum() * self.smoothing
