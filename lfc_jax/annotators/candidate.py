"""The candidate-set model of Beñaran-Muñoz, Hernández-González and Pérez (Eqs. 3 and 6).

Eq. 3 is a product over all classes, but it equals the worker's sum of ``log(1 - α)`` plus the
logit of each tick, so an annotation need cost only its ticks. It costs less still when the classes
are cut into groups of a few, and the table holds a row for each pattern of ticks within a group.
The first group's rows carry the worker's sum; any other group is read only if it has a tick. Where
the incidence is dense, its rows are the cost: a worker then has one for the sum and for each tick.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from lfc_jax._kernels.dense import MOST_CELLS
from lfc_jax._kernels.sparse import Incidence
from lfc_jax._numerics import xp
from lfc_jax._numerics.probability import ratio, safe_log
from lfc_jax.annotations import Annotations
from lfc_jax.annotators.base import Distinct, Params, Table


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class CandidateSet(Distinct):
    """``params[worker, true, ticked]`` is α, the chance of that tick; ticks are independent.

    ``smoothing`` is a count added both to "ticked" and to "not ticked".
    """

    smoothing: ArrayLike = 0.1

    def incidence(self, annotations: Annotations) -> Incidence:
        a = annotations
        layout = _layout(a)
        groups, per_group = layout.has_sum.shape
        if _is_dense(a):
            own, used = xp.arange(per_group), xp.pad(a.sets(), [(0, 0), (1, 0)], constant_values=1)
        else:
            pattern = (layout.split(a.sets()) * 2 ** xp.arange(layout.ticks.shape[1])).sum(-1)
            own = xp.arange(groups) * per_group + pattern
            used = (pattern > 0) | (xp.arange(groups) == 0)
        row, weight = a.worker[:, None] * groups * per_group + own, a.weight[:, None] * used
        item, n_rows = xp.repeat(a.item, used.shape[1]), a.n_workers * groups * per_group
        whole = Incidence(item, row.ravel(), weight.ravel(), a.n_items, n_rows)
        return whole.compact() if groups > 2 else whole

    def log_table(self, params: Params, annotations: Annotations) -> Table:
        layout, log_miss = _layout(annotations), safe_log(1 - params)
        table = xp.einsum("wcgb,pb->wgpc", layout.split(safe_log(params) - log_miss), layout.ticks)
        table = table + layout.has_sum[..., None] * log_miss.sum(-1)[:, None, None]
        return table.reshape(-1, annotations.n_classes)

    def update(self, counts: Table, annotations: Annotations) -> Params:
        ticks, seen = self._tally(counts, annotations)
        alpha = ratio(ticks + self.smoothing, seen[..., None] + 2 * self.smoothing, empty=0.5)
        return xp.minimum(alpha, 1)

    def _tally(self, counts: Table, annotations: Annotations) -> tuple[Array, Array]:
        """The expected ticks ``[worker, true, ticked]`` and sets ``[worker, true]``."""
        layout, k = _layout(annotations), annotations.n_classes
        counts = counts.reshape(-1, *layout.has_sum.shape, k)
        ticks = xp.einsum("wgpc,pb->wcgb", counts, layout.ticks).reshape(len(counts), k, -1)
        return ticks[..., :k], (counts[:, 0] * layout.has_sum[0, :, None]).sum(1)

    def log_prior(self, params: Params) -> Float[Array, ""]:
        return (safe_log(params) + safe_log(1 - params)).sum() * self.smoothing


def candidate_log_likelihood(
    alpha: Float[ArrayLike, "workers true ticked"],
    workers: Int[ArrayLike, " annotations"],
    sets: Bool[ArrayLike, "annotations classes"],
) -> Float[Array, "annotations classes"]:
    """The log-probability of each candidate set under each true class (Eq. 3).

    ``out[n, c] = Σₖ log(α[w, c, k] if sets[n, k] else 1 - α[w, c, k])``, with ``w = workers[n]``.
    A probability of exactly 0 counts as 1e-12, so the result and its gradient are finite.

    >>> import jax.numpy as jnp
    >>> alpha = jnp.array([[[0.9, 0.2], [0.5, 0.6]]])
    >>> p = jnp.exp(candidate_log_likelihood(alpha, jnp.array([0]), jnp.array([[True, False]])))
    >>> [round(float(x), 4) for x in p[0]]
    [0.72, 0.2]
    """
    import chex  # Aggregation needs it nowhere else, and it is slow to import.

    alpha, workers, sets = xp.asarray(alpha), xp.asarray(workers), xp.asarray(sets, bool)
    chex.assert_rank([alpha, workers, sets], [3, 1, 2])
    n, k = sets.shape
    chex.assert_shape([alpha, workers], [(None, k, k), (n,)])
    each = Annotations(xp.arange(n), workers, sets, xp.ones(n), n, alpha.shape[0], k)
    model = CandidateSet()
    return model.incidence(each).to_items(model.log_table(alpha, each))


class _Layout(NamedTuple):
    """A worker's rows of the table: one for each group of classes and each pattern of ticks."""

    ticks: Float[np.ndarray, "patterns width"]
    has_sum: Bool[np.ndarray, "groups patterns"]

    def split(self, x: Array) -> Array:
        """``[..., classes]`` as ``[..., groups, width]``, filled up with zeros."""
        groups, width = len(self.has_sum), self.ticks.shape[1]
        padding = [(0, 0)] * (x.ndim - 1) + [(0, groups * width - x.shape[-1])]
        return xp.pad(x, padding).reshape(*x.shape[:-1], groups, width)


def _layout(a: Annotations) -> _Layout:
    """Groups are wide, while the table stays well below the data."""
    k = a.n_classes
    if _is_dense(a):
        return _Layout(np.eye(k + 1, k, -1, np.float32), np.eye(1, k + 1, dtype=bool))
    per_worker = max(a.item.shape[0] / a.n_workers, 1)
    groups = math.ceil(k / min(max(int(math.log2(per_worker / 8)), 1), 6))
    width = math.ceil(k / groups)
    ticks = (np.arange(2**width)[:, None] >> np.arange(width)) & 1
    return _Layout(ticks.astype(np.float32), np.eye(groups, 1, dtype=bool).repeat(2**width, 1))


def _is_dense(a: Annotations) -> bool:
    pairs = a.n_items * a.n_workers
    return pairs <= 4 * a.item.shape[0] and pairs * (a.n_classes + 1) <= MOST_CELLS
