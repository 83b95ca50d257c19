"""The incidence as a dense matrix, for a crowd in which a few workers each answer most items.

A product of matrices costs a CPU about a fortieth as much for a cell as a gather and a scatter do
for an entry.
"""

import math
from dataclasses import dataclass
from typing import Self

import jax
from jaxtyping import Array, Float

from lfc_jax._kernels.elementwise import unfused
from lfc_jax._kernels.sparse import UNCHECKED, Incidence, Matches, compiles_for_cpu
from lfc_jax._numerics import is_on_host, xp

MOST_CELLS = 2**24
# SciPy's sparse products are quicker than XLA's, so the host needs a fuller matrix.
_CELLS_PER_ENTRY, _CELLS_PER_ENTRY_ON_HOST = 24, 4
# Stands in for a logarithm of 0, which an empty cell would turn into NaN.
_LOWEST = -1e30
# With no more columns than these, a CPU computes a product's transpose sooner, often twice as fast.
_NARROW_TO_ITEMS, _NARROW_TO_ROWS = 12, 7


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class DenseIncidence:
    """The two products of an `Incidence`."""

    matrix: Float[Array, "items rows"]
    transposed: Float[Array, "rows items"] | None = None
    """Kept for narrow products on a CPU."""

    @classmethod
    def if_faster(cls, sparse: Incidence | Matches) -> Self | Incidence | Matches:
        """The same matrix, which stays as it is if it is large or mostly empty."""
        if not isinstance(sparse, Incidence):
            return sparse
        per_entry = _CELLS_PER_ENTRY_ON_HOST if is_on_host() else _CELLS_PER_ENTRY
        cells = sparse.n_items * sparse.n_rows
        if cells > min(per_entry * len(sparse.item), MOST_CELLS):
            return sparse
        cell = xp.asarray(sparse.item, int) * sparse.n_rows + sparse.row
        flat = xp.at(xp.zeros(cells, float))[cell].add(
            xp.asarray(sparse.weight, float), **UNCHECKED
        )
        matrix = flat.reshape(sparse.n_items, sparse.n_rows)
        return cls(matrix, unfused(matrix.T) if compiles_for_cpu() else None)

    def to_items(self, table: Float[Array, "rows *rest"]) -> Float[Array, "items *rest"]:
        table = xp.maximum(table, _LOWEST)
        if self.transposed is not None and math.prod(table.shape[1:]) <= _NARROW_TO_ITEMS:
            return _narrow_product(self.transposed, table)
        return _product(self.matrix, table, 1)

    def to_rows(self, values: Float[Array, "items *rest"]) -> Float[Array, "rows *rest"]:
        if self.transposed is not None and math.prod(values.shape[1:]) <= _NARROW_TO_ROWS:
            return _narrow_product(self.matrix, values)
        return _product(self.matrix, values, 0)


def _product(matrix: Array, values: Array, axis: int) -> Array:
    flat = values.reshape(len(values), -1)
    return xp.tensordot(xp.asarray(matrix, flat.dtype), flat, (axis, 0)).reshape(
        -1, *values.shape[1:]
    )


def _narrow_product(matrix: Array, values: Array) -> Array:
    """``_product(matrix, values, 0)``, with the matrix's long rows in the vector registers."""
    flat = unfused(values.reshape(len(values), -1).T)
    return unfused(xp.matmul(flat, matrix.astype(flat.dtype))).T.reshape(-1, *values.shape[1:])
