"""One pass over the items: gather their evidence, infer their classes, and tally the rows.

A small problem is taken `Whole`. A large one is cut into `Blocks` of items, and each block is
finished before the next begins, so that the evidence and the posteriors never exist for all items.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, Int

from lfc_jax._kernels.dense import DenseIncidence
from lfc_jax._kernels.slots import Block, ceil, lay_out
from lfc_jax._kernels.sparse import UNCHECKED, Incidence, Matches, cut, rows_at, whole_lanes, widen
from lfc_jax.devices import on_shards

# Up to this many numbers, laying out the blocks takes longer to compile than it saves.
_SMALL = 2**23
# Blocks are tallied in groups of about this many, so that float32 counts keep their small terms.
_GROUP = 64
_STATIC = {"static": True}

Tables = Float[Array, "rows restarts columns"]
Take = Callable[[Any], Any]
"""Cuts a pytree of ``[items, ...]`` arrays down to the items at hand; zeros past the last item."""
Update = Callable[[Array], Array]
"""Adds the evidence of the items at hand to their log-prior."""


class Pass(NamedTuple):
    """What is made of some items, or of all of them."""

    tally: Any
    """Posteriors to tally, or None. After the pass, their sum for each row."""
    sums: Any
    """A pytree that is summed over the items."""
    by_item: Any
    """A pytree of ``[items, ...]`` arrays."""


def is_small(length: int, width: int, block: int) -> bool:
    """Whether to take so many entries or items whole; ``width`` is restarts times classes."""
    return length * width <= min(_SMALL, 32 * block)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Whole:
    """All the items at once. It can be differentiated."""

    incidence: Incidence | Matches | DenseIncidence

    def run(self, table: Any, infer: Callable[[Take, Update], Pass]) -> Pass:
        """``table`` is `Tables`, or None if ``infer`` reads no evidence."""
        found = infer(lambda x: x, lambda log_prior: self.incidence.to_items(table) + log_prior)
        if found.tally is None:
            return found
        return found._replace(tally=self.incidence.to_rows(found.tally))


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Blocks:
    """Blocks of consecutive items, shared out among the ``devices``.

    Each item has as many slots as the average item has entries. Entries of weight 1 go there, and
    need no scatter to the items. All others are ``spilled``, and taken ``length`` at a time.
    """

    blocks: Block
    spilled: Incidence | Matches
    length: int = field(metadata=_STATIC)
    groups: int = field(metadata=_STATIC)
    devices: tuple[Any, ...] | None = field(metadata=_STATIC)

    @classmethod
    def create(
        cls, incidence: Incidence | Matches, width: int, block: int, devices: tuple[Any, ...] | None
    ) -> Self:
        """Cut blocks of about ``block`` numbers, where an item takes ``width`` of them."""
        n, n_items, shares = len(incidence.item), incidence.n_items, len(devices or [None])
        most = 1 << max(block // whole_lanes(width), 2).bit_length() - 1
        count = ceil(n_items, most * shares)
        # Ending a group costs a pass over the table, so a large table makes the groups longer.
        groups = ceil(count, max(_GROUP, 8 * incidence.n_rows * count * shares // n))
        n_blocks = shares * groups * ceil(count, groups)
        # A CPU vectorises only the loops that its threads can split evenly.
        unit = min(most, 64)
        size = ceil(n_items, n_blocks * unit) * unit
        slotted = isinstance(incidence, Incidence) and n_items >= 4 * unit * shares
        blocks, spilled = lay_out(incidence, n_blocks, size, ceil(n, n_items) if slotted else 0)
        # Without slots, one part should hold all the entries of most blocks.
        length = ceil(n * size * (1 if slotted else 9), n_items * 8 * unit) * unit
        return cls(blocks, spilled, min(length, 8 * most, n), groups, devices)

    def run(self, table: Any, infer: Callable[[Take, Update], Pass]) -> Pass:
        """As `Whole.run`. The arrays that ``infer`` reads must be its leaves, as a pytree."""
        (tally, sums), by_item = on_shards(
            lambda blocks, spilled, *x: replace(self, blocks=blocks, spilled=spilled)._visit(*x),
            self.devices,
            self.blocks,
            self.spilled,
            table,
            infer,
        )
        n_items = self.spilled.n_items
        return Pass(tally, sums, jax.tree.map(lambda x: x[:n_items], by_item))

    def _visit(self, table: Any, infer: Callable[[Take, Update], Pass]) -> tuple[Any, Any]:
        """The totals over one device's blocks, and what is kept of their items."""
        size, tied = self.blocks.slots.shape[-1], isinstance(self.spilled, Matches)

        def no_evidence(log_prior: Array) -> Array:
            return jnp.broadcast_to(log_prior, (size, *log_prior.shape[-2:]))

        like = jax.eval_shape(lambda: infer(_items_from(0, size), no_evidence).tally)
        like = table if like is None else like
        shape = like.shape[1], 3 if tied else like.shape[2]
        # An empty slot reads a last row of zeros, and is tallied there, so no bound is checked.
        table = None if table is None else self._flat(jnp.pad(table, [(0, 1), (0, 0), (0, 0)]))

        def visit_block(rows: Array, number: Array) -> tuple[Array, Pass]:
            block = jax.tree.map(itemgetter(number), self.blocks)
            found = infer(_items_from(block.first_item, size), partial(self._update, block, table))
            if found.tally is None:
                return rows, found
            return self._tally(block, rows, self._packed(found.tally)), found._replace(tally=())

        def visit_group(rows: Array, numbers: Array) -> tuple[Array, Pass]:
            more, found = lax.scan(visit_block, jnp.zeros_like(rows), numbers)
            return rows + more, found

        zeros = self._packed(jnp.zeros((self.spilled.n_rows + 1, *shape), like.dtype))
        numbers = jnp.arange(len(self.blocks.begin), dtype=jnp.uint32).reshape(self.groups, -1)
        rows, found = lax.scan(visit_group, zeros, numbers)
        sums = jax.tree.map(lambda x: x.sum((0, 1)), found.sums)
        by_item = jax.tree.map(lambda x: lax.collapse(x, 0, 3), found.by_item)
        return (None if found.tally is None else _unpacked(rows[:-1], shape), sums), by_item

    def _flat(self, x: Float[Array, "n restarts columns"]) -> Array:
        """For an `Incidence`, the shape that is gathered fastest: ``[n, 1, width]``."""
        return x if isinstance(self.spilled, Matches) else x.reshape(len(x), 1, -1)

    def _packed(self, x: Float[Array, "n restarts columns"]) -> Array:
        """Likewise for a scatter, whose rows should fill whole lanes."""
        if isinstance(self.spilled, Matches):
            return x
        return widen(self._flat(x), whole_lanes(x.shape[1] * x.shape[2]))

    def _update(self, block: Block, table: Array, log_prior: Array) -> Array:
        shape = log_prior.shape[-2:]
        total = self._flat(log_prior.reshape(-1, *shape))
        total = jnp.broadcast_to(total, (block.slots.shape[-1], *total.shape[1:]))
        if block.slots.size:
            total = _add_rows(total, table, block.slots[0])
        if len(block.slots) > 1:
            total = lax.fori_loop(
                1, block.rounds, lambda i, x: _add_rows(x, table, block.slots[i]), total
            )
        return _unpacked(self._spill(block, lambda p, x: p.add_to_items(x, table), total), shape)

    def _tally(self, block: Block, rows: Array, posteriors: Array) -> Array:
        def add_slot(rows: Array, row: Array) -> tuple[Array, None]:
            return rows.at[row].add(posteriors, **UNCHECKED), None

        def add_round(number: Array, rows: Array) -> Array:
            return lax.scan(add_slot, rows, block.slots[number])[0]

        if block.slots.size:
            rows = lax.fori_loop(0, block.rounds if len(block.slots) > 1 else 1, add_round, rows)
        return self._spill(block, lambda part, x: part.add_to_rows(x, posteriors), rows)

    def _spill(self, block: Block, add: Callable[[Any, Array], Array], total: Array) -> Array:
        def add_part(number: Array, total: Array) -> Array:
            part = cut(self.spilled, block.begin + number * self.length, block.end, self.length)
            # Other blocks' entries are padding. Spread it over items, to avoid scatter contention.
            return add(replace(part, item=(part.item - block.first_item) % size), total)

        size = block.slots.shape[-1]
        return lax.fori_loop(0, ceil(block.end - block.begin, self.length), add_part, total)


def _unpacked(x: Array, shape: tuple[int, ...]) -> Array:
    return x.reshape(len(x), -1)[:, : math.prod(shape)].reshape(len(x), *shape)


def _add_rows(
    total: Float[Array, "items 1 width"], table: Array, slots: Int[Array, "fused items"]
) -> Array:
    return sum((rows_at(table[:, 0], row) for row in slots), total)


def _items_from(first: Array | int, size: int) -> Take:
    items = first + jnp.arange(size, dtype=jnp.int32)
    return partial(jax.tree.map, lambda x: jnp.asarray(x).at[items].get(mode="fill", fill_value=0))
