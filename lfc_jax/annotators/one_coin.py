"""The one-coin model: a worker is right with one chance, and otherwise guesses among the rest."""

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
class OneCoin(Distinct):
    """``params[worker]`` is the chance of the right answer; the wrong ones share the rest equally.

    Nothing grows with workers × classes. ``smoothing`` is a count added both to "right" and to
    "wrong".

    >>> from lfc_jax import em
    >>> crowd = Annotations.create([0, 0, 0, 1, 1, 1], [0, 1, 2, 0, 1, 2], [0, 0, 1, 2, 2, 2])
    >>> [round(float(x), 1) for x in em.fit(jax.random.key(0), crowd, OneCoin()).params]
    [1.0, 1.0, 0.5]
    """

    smoothing: ArrayLike = 0.1

    def incidence(self, annotations: Annotations) -> Matches:
        a = annotations
        return Matches(a.item, a.worker, a.classes(), a.weight, a.n_items, a.n_workers, a.n_classes)

    def log_table(self, params: Params, annotations: Annotations) -> Table:
        wrong = safe_log((1 - params) / max(annotations.n_classes - 1, 1))
        return xp.stack([wrong, xp.zeros_like(wrong), safe_log(params) - wrong], -1)

    def update(self, counts: Table, annotations: Annotations) -> Params:
        seen, _, right = counts.T
        return xp.minimum(ratio(right + self.smoothing, seen + 2 * self.smoothing, empty=0.5), 1)

    def log_prior(self, params: Params) -> Float[Array, ""]:
        return (safe_log(params) + safe_log(1 - params)).sum() * self.smoothing
