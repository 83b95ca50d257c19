"""The host's pass over the items: in strips that fit the cache, on a thread for each core.

NumPy is slow along a short last axis, so within a strip each class's column is contiguous. A job of
several strips is then as quick as a compiled one on a CPU, and has nothing to compile.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from operator import iadd, itemgetter
from typing import NamedTuple, Self

import jax
import numpy as np
from jaxtyping import Array

from lfc_jax._kernels.blocks import Pass, Take, Update
from lfc_jax._kernels.dense import DenseIncidence
from lfc_jax._kernels.slots import Entries, ceil
from lfc_jax._kernels.sparse import BLOCK, Incidence, Matches
from lfc_jax._numerics import xp

# More threads than these would mostly wait for the interpreter.
_MOST_THREADS = 8


class _Strip(NamedTuple):
    items: slice
    incidence: Incidence | Matches | DenseIncidence


@dataclass(frozen=True)
class Strips:
    """Runs of consecutive items. A small job is in float64, and a large one in JAX's floats."""

    strips: list[_Strip]
    dtype: np.dtype

    @classmethod
    def create(cls, entries: Incidence | Matches, restarts: int, classes: int) -> Self:
        """Leave out the padding, and give each strip its own entries."""
        entries = _by_item(entries)
        n_items, columns = entries.n_items, 3 if isinstance(entries, Matches) else classes
        # Each strip has a tally of its own, which should cost less than its entries do.
        least = 2 * entries.n_rows * columns * n_items // max(len(entries.item) * classes, 1)
        size = ceil(n_items, ceil(n_items, max(BLOCK["cpu"] // (restarts * classes), least, 1)))
        edges = np.append(np.arange(0, n_items, size), n_items).astype(entries.item.dtype)
        bounds, strips = np.searchsorted(entries.item, edges), []
        for (first, past), rows in zip(pairwise(edges.tolist()), pairwise(bounds), strict=True):
            own = jax.tree.map(itemgetter(slice(*rows)), entries)
            own = replace(own, item=own.item - first, n_items=past - first)
            strips.append(_Strip(slice(first, past), DenseIncidence.if_faster(own)))
        is_large = len(strips) > 1 or entries.n_rows * columns * restarts > BLOCK["cpu"]
        return cls(strips, np.dtype(jax.dtypes.canonicalize_dtype(float) if is_large else float))

    def run(self, table: Array | None, infer: Callable[[Take, Update], Pass]) -> Pass:
        """As `lfc_jax._kernels.blocks.Blocks.run`."""
        table = None if table is None else xp.ascontiguousarray(table, self.dtype)
        visit = partial(self._visit, table, jax.tree.map(self._narrowed, infer))
        if len(self.strips) == 1:
            return visit(self.strips[0])
        context = copy_context()
        with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as pool:
            found = pool.map(lambda strip: context.copy().run(visit, strip), self.strips)
            # The sums are taken in the strips' order, so no result depends on the threads.
            first = next(found)
            totals, by_item = jax.tree.map(np.float64, first[:2]), [first.by_item]
            for one in found:
                totals = jax.tree.map(iadd, totals, one[:2])
                by_item.append(one.by_item)
        tally, sums = jax.tree.map(self._narrowed, totals)
        return Pass(tally, sums, jax.tree.map(lambda *x: np.concatenate(x), *by_item))

    def _narrowed(self, x: object) -> object:
        is_real = isinstance(x, np.ndarray | np.generic) and x.dtype.kind == "f"
        return np.asarray(x, self.dtype) if is_real else x

    def _visit(
        self, table: Array | None, infer: Callable[[Take, Update], Pass], strip: _Strip
    ) -> Pass:
        def update(log_prior: Array) -> Array:
            assert table is not None
            return xp.add(strip.incidence.to_items(table), log_prior, order="F")

        take = partial(jax.tree.map, lambda x: np.asarray(x[strip.items], order="F"))
        found = infer(take, update)
        if found.tally is None:
            return found
        tally = xp.ascontiguousarray(found.tally, self.dtype)
        return found._replace(tally=strip.incidence.to_rows(tally))


def _by_item(entries: Entries) -> Entries:
    """The entries that have a weight, in the order of their items. Most come so, and stay put."""
    real = entries.weight != 0
    kept = slice(n) if real[: (n := np.count_nonzero(real))].all() else real
    entries = jax.tree.map(itemgetter(kept), entries)
    if (entries.item[1:] >= entries.item[:-1]).all():
        return entries
    return jax.tree.map(itemgetter(np.argsort(entries.item, kind="stable")), entries)
