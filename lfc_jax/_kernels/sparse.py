"""The sparse matrices whose two products are the whole cost of EM."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from lfc_jax._numerics import is_on_host, xp
from lfc_jax.devices import default_devices

# The numbers that one step of a long product works on. On a CPU they stay in the cache, which is
# 2 to 5 times as fast. On an accelerator they are enough to hide the cost of a launch.
BLOCK = {"cpu": 2**18, "accelerator": 2**24}
UNCHECKED: dict[str, Any] = {"mode": "promise_in_bounds", "wrap_negative_indices": False}
_LANES = 8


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
        if is_on_host():
            return _times(self._matrices[0], table)
        return self._product(Incidence.add_to_items, table, self.n_items)

    def to_rows(self, values: Float[Array, "items *rest"]) -> Float[Array, "rows *rest"]:
        """For each row, the weighted sum of its items' values."""
        if is_on_host():
            return _times(self._matrices[1], values)
        return self._product(Incidence.add_to_rows, values, self.n_rows)

    def add_to_items(self, total: Array, table: Array) -> Array:
        """``total + to_items(table)``, with all the entries at once."""
        return _transfer(total, table, self.row, self.item, self.weight)

    def add_to_rows(self, total: Array, values: Array) -> Array:
        """``total + to_rows(values)``, with all the entries at once."""
        return _transfer(total, values, self.item, self.row, self.weight)

    def compact(self) -> Self:
        """Move the entries of weight 0 to the end, where the products skip them."""
        return self if is_on_host() else compact(self, self.weight != 0, item=0)

    @cached_property
    def _matrices(self) -> tuple[Any, Any]:
        """For the host: SciPy's matrix, and its transpose. A product has the values' type."""
        from scipy.sparse import csr_array

        weight, shape = self.weight.astype(np.float32), (self.n_items, self.n_rows)
        if weight.all() and (self.item[1:] >= self.item[:-1]).all():
            starts = np.append(0, np.bincount(self.item, minlength=self.n_items).cumsum())
            matrix = csr_array((weight, self.row, starts.astype(self.row.dtype)), shape)
        else:
            real = weight != 0
            matrix = csr_array((weight[real], (self.item[real], self.row[real])), shape)
        return matrix, matrix.T

    def _product(self, add: Callable[..., Array], values: Array, size: int) -> Array:
        flat = jnp.asarray(values).reshape(len(values), -1)
        width = flat.shape[1]
        flat = widen(flat, whole_lanes(width))

        def step(part: Incidence, total: Array) -> Array:
            if part is self:
                return add(part, total, flat)
            return lax.cond(part.weight.any(), lambda x: add(part, x, flat), lambda x: x, total)

        total = fold(step, self, jnp.zeros((size, flat.shape[1]), flat.dtype), flat.shape[1])
        return total[:, :width].reshape(size, *values.shape[1:])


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
        return self._product(Matches.add_to_items, table, self.n_items, self.n_classes)

    def to_rows(self, values: Float[Array, "items *rest classes"]) -> Float[Array, "rows *rest 3"]:
        """The transpose of `to_items`."""
        return self._product(Matches.add_to_rows, values, self.n_rows, 3)

    def add_to_items(self, total: Array, table: Float[Array, "rows restarts 3"]) -> Array:
        """``total + to_items(table)``, with all the entries at once."""
        weight = self.weight[:, None].astype(table.dtype)
        base, named, true = (
            xp.at(table[..., i])[self.row].get(**UNCHECKED) * weight for i in range(3)
        )
        shared = xp.zeros(total.shape[:2], total.dtype)
        total = (
            total + xp.at(shared)[self.item].add(base + named * self._sizes, **UNCHECKED)[..., None]
        )
        if self.label.ndim == 1:
            return xp.at(total)[self.item, :, self.label].add(true, **UNCHECKED)
        ticks = self.label[:, None]
        return xp.at(total)[self.item].add(true[..., None] * ticks, **UNCHECKED)

    def add_to_rows(self, total: Array, values: Float[Array, "items restarts classes"]) -> Array:
        """``total + to_rows(values)``, with all the entries at once."""
        mass = xp.at(values.sum(-1))[self.item].get(**UNCHECKED)
        if self.label.ndim == 1:
            true = xp.at(values)[self.item, :, self.label].get(**UNCHECKED)
        else:
            ticks = self.label[:, None]
            true = (xp.at(values)[self.item].get(**UNCHECKED) * ticks).sum(-1)
        weight = self.weight[:, None].astype(values.dtype)
        zeros = xp.at(xp.zeros(total.shape[:2], total.dtype))[self.row]
        columns = mass, mass * self._sizes, true
        return total + xp.stack([zeros.add(x * weight, **UNCHECKED) for x in columns], -1)

    @property
    def _sizes(self) -> Array | int:
        return 1 if self.label.ndim == 1 else self.label.sum(-1, keepdims=True)

    def _product(self, add: Callable[..., Array], values: Array, size: int, columns: int) -> Array:
        flat = xp.asarray(values).reshape(len(values), -1, values.shape[-1])
        total = xp.zeros((size, flat.shape[1], columns), flat.dtype)
        # Each step also passes over all the items, so it takes at least as many entries.
        width = flat.shape[1] * (3 if self.label.ndim == 1 else self.n_classes)
        total = fold(lambda part, x: add(part, x, flat), self, total, width, least=self.n_items)
        return total.reshape(size, *values.shape[1:-1], columns)


def block_size(device: Any = None) -> int:
    """`BLOCK` for this device, or for the default one."""
    platform = (device or default_devices()[0]).platform
    return BLOCK["cpu" if platform == "cpu" else "accelerator"]


def compiles_for_cpu() -> bool:
    """Whether the default device is one."""
    return not is_on_host() and default_devices()[0].platform == "cpu"


def fold(
    step: Callable[[Any, Array], Array], entries: Any, total: Array, width: int, least: int = 256
) -> Array:
    """Add weighted entries to a total in parts, where each entry takes ``width`` numbers."""
    if is_on_host():
        return step(entries, total)
    size, length = (
        len(entries.weight),
        max(1 << (2 * block_size() // width).bit_length() >> 1, least),
    )
    if size <= 2 * length:
        return step(entries, total)

    def add_part(number: Array, total: Array) -> Array:
        return step(cut(entries, number * length, size, length), total)

    return lax.fori_loop(0, -(-size // length), add_part, total)


def cut(entries: Any, begin: Array, end: Array | int, length: int) -> Any:
    """``length`` entries, among which only those from ``begin`` up to ``end`` have a weight."""
    start = jnp.minimum(begin, len(entries.weight) - length)
    part = jax.tree.map(lambda x: lax.dynamic_slice_in_dim(x, start, length), entries)
    place = start + jnp.arange(length, dtype=start.dtype)
    return replace(part, weight=part.weight * ((place >= begin) & (place < end)))


def compact(entries: Any, keep: Bool[Array, " entries"], item: int) -> Any:
    """The entries to keep, in their order, and then padding that belongs to ``item``."""
    n = len(keep)
    length = min(n, block_size() // 4)

    def move_part(number: Array, state: tuple[Any, Array]) -> tuple[Any, Array]:
        # In place: an entry moves only to where one has been read already.
        moved, kept = state
        start = jnp.minimum(number * length, n - length)
        part, mask = jax.tree.map(
            lambda x: lax.dynamic_slice_in_dim(x, start, length), (moved, keep)
        )
        mask &= start + jnp.arange(length) >= number * length
        ends = kept + jnp.cumsum(mask, dtype=jnp.int32)
        place = jnp.where(mask, ends - 1, n)
        return jax.tree.map(lambda x, y: x.at[place].set(y, mode="drop"), moved, part), ends[-1]

    moved, kept = lax.fori_loop(0, -(-n // length), move_part, (entries, jnp.int32(0)))
    real = jnp.arange(n) < kept
    return replace(moved, item=jnp.where(real, moved.item, item), weight=moved.weight * real)


def whole_lanes(width: int) -> int:
    """Rows that fill whole vector registers move a third faster: 16 numbers are cheaper than 10."""
    return width + -width % _LANES if width > _LANES // 2 else width


def widen(x: Array, width: int) -> Array:
    """Pad the last axis."""
    if x.shape[-1] == width:
        return x
    return jnp.pad(x, [(0, 0)] * (x.ndim - 1) + [(0, width - x.shape[-1])])


def _times(matrix: Any, values: Any) -> Any:
    return (matrix @ np.reshape(values, (len(values), -1))).reshape(-1, *values.shape[1:])


def rows_at(table: Float[Array, "rows width"], row: Int[Array, " n"]) -> Float[Array, "n 1 width"]:
    """In XLA's own shape for a gather. A reshape after it stops a CPU fusing it with its use."""
    numbers = lax.GatherDimensionNumbers((1, 2), (), (0,))
    return lax.gather(table, row[:, None], numbers, (1, table.shape[1]), mode=UNCHECKED["mode"])


def _transfer(total: Array, values: Array, source: Array, target: Array, weight: Array) -> Array:
    """``total[target] += weight * values[source]``."""
    rows = (
        rows_at(values.reshape(len(values), -1), source)
        * weight.astype(values.dtype)[:, None, None]
    )
    # A total of ``[n, 1, width]`` keeps its shape, or the loop around it would copy it.
    numbers = lax.ScatterDimensionNumbers((1, 2), (0,) if total.ndim == 3 else (), (0,))
    return lax.scatter_add(total, target[:, None], rows, numbers, mode=UNCHECKED["mode"])
