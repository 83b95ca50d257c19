"""k-nearest neighbours: they are found once, and each M-step averages their posteriors."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar, Self

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PRNGKeyArray

from lfc_jax._kernels.elementwise import reduce_classes, unfused
from lfc_jax._kernels.sparse import rows_at
from lfc_jax._numerics.probability import ratio
from lfc_jax.em.priors import Counts
from lfc_jax.joint.base import FLOOR, with_floor

# Distances are taken for this many pairs at a time.
_PAIRS = 2**22


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class NearestNeighbours:
    """Make one with `create`. Its state is the posterior itself."""

    features: Float[Array, "items features"]
    mask: Bool[Array, " items"]
    neighbours: Int[Array, "items k"]
    floor: ArrayLike
    is_light: ClassVar[bool] = True

    @classmethod
    def create(
        cls,
        features: ArrayLike,
        k: int = 5,
        *,
        mask: ArrayLike | None = None,
        held_out: bool = True,
        floor: ArrayLike = FLOOR,
    ) -> Self:
        """Find each item's neighbours by Euclidean distance. Pure, so it maps over folds.

        Args:
            features: A row for each item.
            k: How many neighbours.
            mask: The items that may be neighbours: not padding, a test fold or unlabelled items.
            held_out: Inside the loop, an item is not its own neighbour. As published, it is.
            floor: See `with_floor`; 0 as published.
        """
        features = jnp.asarray(features, float)
        n = features.shape[0]
        if not 1 <= k <= n - held_out:
            raise ValueError(f"k must be from 1 to {n - held_out} for {n} items; got {k}")
        mask = jnp.ones(n, bool) if mask is None else jnp.asarray(mask, bool)
        return cls(features, mask, _nearest(features, features, mask, k, held_out), floor)

    def init(self, key: PRNGKeyArray, counts: Counts) -> Counts:
        return counts

    def update(self, state: Counts, counts: Counts) -> Counts:
        return counts

    def probabilities(self, state: Counts) -> Counts:
        return with_floor(_average(state, self.neighbours), self.floor)

    def predict(self, state: Counts, features: ArrayLike) -> Float[Array, "new classes"]:
        k = self.neighbours.shape[1]
        return _average(
            state, _nearest(jnp.asarray(features, float), self.features, self.mask, k, False)
        )


def _average(counts: Counts, neighbours: Array) -> Array:
    counts = jnp.asarray(counts)
    first, *others = (rows_at(counts, column) for column in neighbours.T)
    # The totals come from the neighbours' own, so that the large sum is used once, and fuses.
    own = unfused(reduce_classes(jnp.add, counts[:, None]))[:, 0]
    scale = unfused(ratio(1.0, sum(rows_at(own, column) for column in neighbours.T)))
    return (sum(others, first) * scale + (scale == 0) / counts.shape[1])[:, 0]


@partial(jax.jit, static_argnames=("k", "skip_own_row"))
def _nearest(queries: Array, features: Array, mask: Array, k: int, skip_own_row: bool) -> Array:
    # Centred, so that float32 keeps the distances of features that lie far from 0.
    centre = features.mean(0, where=mask[:, None])
    features, rows = features - centre, jnp.arange(features.shape[0])
    norms = (features**2).sum(1)

    def one(query: tuple[Array, Array]) -> Array:
        x, row = query
        closeness = 2 * jnp.dot(features, x - centre, precision="highest") - norms
        allowed = mask & (rows != row) if skip_own_row else mask
        top = jax.lax.top_k(jax.lax.stop_gradient(jnp.where(allowed, closeness, -jnp.inf)), k)
        # If a caller's slices of the result are folded into it, a CPU sorts whole rows.
        return jax.lax.optimization_barrier(top)[1]

    size = min(max(_PAIRS // len(rows), 1), len(queries))
    return jax.lax.map(one, (queries, jnp.arange(len(queries))), batch_size=size)
