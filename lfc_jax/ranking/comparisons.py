"""Pairwise votes as a sparse pytree, in which weight 0 is padding."""

from dataclasses import dataclass, field
from typing import Any, Self

import jax
import numpy as np
from jaxtyping import Array, Float, Int

from lfc_jax._numerics import xp


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Comparisons:
    """A row for each vote between two items.

    Attributes:
        left, right: The two items.
        outcome: 1 if the left won, 0 if the right won, and 0.5 for a tie.
        worker: Who voted.
        weight: How many such votes the row stands for.
        n_items, n_workers: They may count some that no row names.
    """

    left: Int[Array, " rows"]
    right: Int[Array, " rows"]
    outcome: Float[Array, " rows"]
    worker: Int[Array, " rows"]
    weight: Float[Array, " rows"]
    n_items: int = field(metadata={"static": True})
    n_workers: int = field(metadata={"static": True})

    @classmethod
    def create(
        cls,
        left: Any,
        right: Any,
        outcome: Any,
        worker: Any = None,
        weight: Any = None,
        *,
        n_items: int | None = None,
        n_workers: int | None = None,
    ) -> Self:
        """Check arrays on the host, and put them on the device. By default there is one worker."""
        left, right, outcome = np.asarray(left), np.asarray(right), np.asarray(outcome, np.float32)
        worker = np.zeros_like(left) if worker is None else np.asarray(worker)
        weight = np.ones_like(outcome) if weight is None else np.asarray(weight, np.float32)
        if {x.shape for x in (left, right, outcome, worker, weight)} != {(max(left.size, 1),)}:
            raise ValueError("the arrays must have one axis, and one length of at least 1")
        n_items = int(max(left.max(), right.max())) + 1 if n_items is None else n_items
        n_workers = int(worker.max()) + 1 if n_workers is None else n_workers
        codes = ("left", left, n_items), ("right", right, n_items), ("worker", worker, n_workers)
        for name, x, size in codes:
            if x.dtype.kind not in "iu" or x.min() < 0 or x.max() >= size:
                raise ValueError(f"{name} must hold whole numbers from 0 to {size - 1}")
        if not ((outcome >= 0) & (outcome <= 1) & (weight >= 0) & np.isfinite(weight)).all():
            raise ValueError("outcomes must be from 0 to 1, and weights finite and not negative")
        left, right, worker = (x.astype(np.int32) for x in (left, right, worker))
        return jax.device_put(cls(left, right, outcome, worker, weight, n_items, n_workers))

    def gaps(self, scores: Array) -> Array:
        """Each row's left score less its right. Further axes are kept."""
        left, right = (
            xp.at(scores)[i].get(mode="promise_in_bounds") for i in (self.left, self.right)
        )
        return left - right

    def by_item(self, values: Array, right_sign: int = 1) -> Array:
        """The sum over each item's rows. With a sign of -1, it is the transpose of `gaps`."""
        zeros = xp.zeros((self.n_items, *values.shape[1:]), values.dtype)
        left, right = (
            xp.at(zeros)[i].add(values, mode="promise_in_bounds") for i in (self.left, self.right)
        )
        return left + right_sign * right
