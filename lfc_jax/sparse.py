"""The sparse matrix whose two products are the whole cost of EM."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int

# XLA's CPU back end writes out all that it gathers before it scatters. In blocks of this many
# numbers the gathered rows stay in the cache, which is 2 to 5 times as fast.
_CPU_BLOCK = 2**19
# Rows that fill whole vector registers move a third faster: 16 numbers are cheaper than 10.
_LANES = 8
_UNCHECKED: dict[str, Any] = {"mode": "promise_in_bounds", "wrap_negative_indices": False}


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Incidence:
    """Which rows of a table each item draws on: a sparse ``[items, rows]`` matrix.

    Both products keep every axis after the first. Restarts go there, beside the classes, so that
    one pass over the entries serves them all; as a leading ``vmap`` axis they cost ten times more.
    """

    item: Int[Array, " entries"]
    row: Int[Array, " entries"]
    weight: Float[Array, " entries"]
    n_items: int = field(metadata={"static": True})
    n_rows: int = field(metadata={"static": True})

    def to_items(self, table: Float[Array, "rows *rest"]) -> Float[Array, "items *rest"]:
        """For each item, the weighted sum of its rows."""
        return _transfer(table, self.row, self.item, self.weight, self.n_items)

    def to_rows(self, values: Float[Array, "items *rest"]) -> Float[Array, "rows *rest"]:
        """For each row, the weighted sum of its items' values."""
        return _transfer(values, self.item, self.row, self.weight, self.n_rows)

    def compact(self) -> Self:
        """Move the entries of weight 0 to the end, where the products skip them."""
        live = self.weight != 0
        place = jnp.where(live, jnp.cumsum(live) - 1, live.size)
        item, row, weight = (
            jnp.zeros_like(x).at[place].set(x, mode="drop")
            for x in (self.item, self.row, self.weight)
        )
        return replace(self, item=item, row=row, weight=weight)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Matches:
    """An `Incidence` for tied parameters, whose table has three columns for any number of classes.

    Under a true class, an entry counts its row's first column once, the second once for each class
    that its label names, and the third if the label names that true class.
    """

    item: Int[Array, " entries"]
    row: Int[Array, " entries"]
    label: Int[Array, " entries"] | Bool[Array, "entries classes"]
    weight: Float[Array, " entries"]
    n_items: int = field(metadata={"static": True})
    n_rows: int = field(metadata={"static": True})
    n_classes: int = field(metadata={"static": True})

    def to_items(self, table: Float[Array, "rows *rest 3"]) -> Float[Array, "items *rest classes"]:
        """For each item and true class, the weighted sum of what its entries count."""
        rows = table.reshape(self.n_rows, -1, 3)[self.row] * self.weight[:, None, None]
        shared = rows[..., 0] + rows[..., 1] * self._sizes
        shared = jax.ops.segment_sum(shared, self.item, self.n_items)
        total = jnp.broadcast_to(shared[..., None], (*shared.shape, self.n_classes))
        if self.label.ndim == 1:
            total = total.at[self.item, :, self.label].add(rows[..., 2])
        else:
            total = total.at[self.item].add(rows[..., 2:] * self.label[:, None])
        return total.reshape(self.n_items, *table.shape[1:-1], self.n_classes)

    def to_rows(self, values: Float[Array, "items *rest classes"]) -> Float[Array, "rows *rest 3"]:
        """The transpose of `to_items`."""
        flat = values.reshape(self.n_items, -1, self.n_classes)
        mass = flat.sum(-1)[self.item]
        if self.label.ndim == 1:
            named = flat[self.item, :, self.label]
        else:
            named = (flat[self.item] * self.label[:, None]).sum(-1)
        rows = jnp.stack([mass, mass * self._sizes, named], -1) * self.weight[:, None, None]
        total = jax.ops.segment_sum(rows, self.row, self.n_rows)
        return total.reshape(self.n_rows, *values.shape[1:-1], 3)

    @property
    def _sizes(self) -> Array | int:
        return 1 if self.label.ndim == 1 else self.label.sum(-1, keepdims=True)


def _transfer(values: Array, source: Array, target: Array, weight: Array, size: int) -> Array:
    """``out[target] += weight * values[source]``."""
    flat = jnp.reshape(values, (values.shape[0], -1))
    width = flat.shape[1]
    if width > _LANES // 2:
        flat = jnp.pad(flat, [(0, 0), (0, -width % _LANES)])

    def add(total: Array, source: Array, target: Array, weight: Array) -> Array:
        rows = flat.at[source].get(**_UNCHECKED)
        return total.at[target].add(rows * weight[:, None].astype(flat.dtype), **_UNCHECKED)

    def add_block(total: Array, block: tuple[Array, Array, Array]) -> tuple[Array, None]:
        return lax.cond(block[2].any(), add, lambda total, *_: total, total, *block), None

    total = jnp.zeros((size, flat.shape[1]), flat.dtype)
    # A power of two divides the lengths that the shell pads to.
    length = 2 ** max(8, (_CPU_BLOCK // flat.shape[1]).bit_length() - 1)
    if jax.default_backend() != "cpu" or source.size <= 2 * length:
        total = add(total, source, target, weight)
    else:
        source, target, weight = (
            jnp.pad(x, (0, -x.size % length)).reshape(-1, length) for x in (source, target, weight)
        )
        total, _ = lax.scan(add_block, total, (source, target, weight))
    return total[:, :width].reshape(size, *values.shape[1:])
