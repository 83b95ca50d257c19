"""Arrange entries by blocks of items, at shapes that do not depend on the entries' values."""

from collections.abc import Callable
from dataclasses import replace
from operator import itemgetter
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Int

from lfc_jax._kernels.sparse import Incidence, Matches, compact

# One fused loop reads this many slots of each item.
_FUSED = 8

Entries = TypeVar("Entries", bound=Incidence | Matches)


class Block(NamedTuple):
    """The entries of some consecutive items."""

    first_item: Int[Array, ""]
    slots: Int[Array, "rounds fused items"]
    """The row of each item's first, second, ... entry, or one past the last row."""
    rounds: Int[Array, ""]
    """How many of the slots' rounds to read."""
    begin: Int[Array, ""]
    end: Int[Array, ""]
    """The block's range among the spilled entries."""


def lay_out(entries: Entries, n_blocks: int, size: int, depth: int) -> tuple[Block, Entries]:
    """Blocks of ``size`` items with at least ``depth`` slots each, and the entries that spill."""
    edges, past = jnp.arange(n_blocks + 1, dtype=jnp.int32) * size, n_blocks * size
    entries = _by_item(entries, past)
    if depth:
        slots, rounds, some = _fill(entries, edges[:-1], size, depth)
        depth = slots.shape[1] * slots.shape[2]
        entries = _only_if(some, lambda x: compact(x, _spills(x, depth), past), entries)
    else:
        slots, rounds, some = jnp.zeros((n_blocks, 0, 0, size), jnp.int32), 0 * edges[1:], True
    bounds = jnp.searchsorted(entries.item, edges) * some
    return Block(edges[:-1], slots, rounds, bounds[:-1], bounds[1:]), entries


def ceil(part: Any, whole: int) -> Any:
    """``part / whole``, rounded up."""
    return (part + whole - 1) // whole


def _fill(entries: Any, first_items: Array, size: int, depth: int) -> tuple[Array, Array, Any]:
    """Each block's slots and rounds, and whether any entry spills."""
    n, rounds = len(entries.item), ceil(depth, _FUSED)
    slot = jnp.arange(rounds * ceil(depth, rounds), dtype=jnp.int32).reshape(rounds, -1, 1)
    first = jnp.full(len(first_items) * size, n, jnp.int32).at[entries.item]
    place = jnp.arange(n, dtype=jnp.int32)

    def fill(block: tuple[Array, Array]) -> tuple[Array, Array, Array]:
        first_item, first = block

        def read(slot: Array | int) -> tuple[Any, Array]:
            found = jax.tree.map(lambda x: x.at[first + slot].get(mode="clip"), entries)
            return found, (first + slot < n) & (found.item == first_item + jnp.arange(size))

        found, own = read(slot)
        slots = jnp.where(own & (found.weight == 1), found.row, entries.n_rows)
        filled = own.any((1, 2)).sum(dtype=jnp.int32) if rounds > 1 else jnp.int32(1)
        return slots, filled, read(slot.size)[1]

    firsts = first.min(place, mode="drop", wrap_negative_indices=False).reshape(-1, size)
    slots, filled, overfull = lax.map(fill, (first_items, firsts))
    return slots, filled, overfull.any() | ((entries.weight != 0) & (entries.weight != 1)).any()


def _spills(entries: Any, depth: int) -> Array:
    item, weight = entries.item, entries.weight
    earlier = jnp.pad(item, (depth, 0), constant_values=-1)[: len(item)]
    return (weight != 0) & ((weight != 1) | (item == earlier))


def _by_item(entries: Entries, past: int) -> Entries:
    """Sorted, if they are not yet. The padding at their end goes to the item ``past``."""
    place = jnp.arange(len(entries.item), dtype=jnp.int32)
    last = jnp.where(entries.weight != 0, place, -1).max()
    item = jnp.where(place <= last, entries.item, past).astype(jnp.int32)

    def sort(x: Any) -> Any:
        item, order = lax.sort_key_val(x.item, jnp.arange(len(place), dtype=jnp.int32))
        return replace(jax.tree.map(itemgetter(order), x), item=item)

    return _only_if((item[1:] < item[:-1]).any(), sort, replace(entries, item=item))


def _only_if(needed: Array, change: Callable[[Any], Any], value: Any) -> Any:
    """Unlike a ``cond``, a loop of one turn is skipped under ``vmap`` if no trial needs it."""
    return lax.fori_loop(0, needed.astype(jnp.int32), lambda _, x: change(x), value)
