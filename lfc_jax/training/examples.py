"""Inputs and their annotations, laid out so that a compiled loop can cut batches from them."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int

from lfc_jax.annotations import Annotations
from lfc_jax.rows import Rows, lazy
from lfc_jax.training.streaming import fetch, load_if_small


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Bucket:
    """Items of one shape. Item i's annotations are entries ``first[i]`` up to ``first[i + 1]``."""

    inputs: Array | Rows
    mask: Bool[Array, "items tokens"] | None
    annotations: Annotations
    first: Int[Array, " items+1"]
    batch_size: int = field(metadata={"static": True})
    capacity: int = field(metadata={"static": True})
    """The most annotations that a batch can have."""

    @property
    def size(self) -> int:
        return self.annotations.n_items

    @property
    def steps(self) -> int:
        return -(-self.size // self.batch_size)

    def head(self, n: int) -> Array:
        """The first inputs."""
        return fetch(self.inputs, np.arange(n))

    def batch(self, order: Array, step: Array | int) -> tuple[Array, Annotations, Array | None]:
        """The inputs, annotations and mask of one step through the items in this order.

        The last batch is filled up with items from the first, whose annotations are left out.
        """
        place = step * self.batch_size + jnp.arange(self.batch_size)
        items = order[place % self.size]
        begin = self.first[items]
        counts = jnp.where(place < self.size, self.first[items + 1] - begin, 0)
        ends, slot = jnp.cumsum(counts), jnp.arange(self.capacity)
        owner = jnp.repeat(jnp.arange(self.batch_size), counts, total_repeat_length=self.capacity)
        real = slot < ends[-1]
        entry = jnp.where(real, (begin - ends + counts)[owner] + slot, 0)
        a = self.annotations
        annotations = replace(
            a,
            item=owner,
            worker=a.worker[entry],
            label=a.label[entry],
            weight=a.weight[entry] * real,
            n_items=self.batch_size,
        )
        mask = None if self.mask is None else self.mask[items]
        return fetch(self.inputs, items), annotations, mask


class Examples(NamedTuple):
    """What `examples` returns. A pytree, to be passed on as it is."""

    buckets: tuple[Bucket, ...]


class Data(NamedTuple):
    """Everything that the runs of a sweep share."""

    train: Examples
    valid: Examples | None = None
    """Gold labels, or the crowd's annotations of items that are held out of ``train``."""
    pretrained: dict[str, Any] | None = None
    """Variables that replace the module's initial ones, nested as the module's are."""


def examples(
    inputs: Any,
    labels: Annotations | Any,
    *,
    batch_size: int = 64,
    lengths: Any = None,
    buckets: int = 5,
) -> Examples:
    """Lay out concrete arrays for training or validation. Items without annotations are skipped.

    Args:
        inputs: Row i is item i. An ``np.memmap`` that would crowd the device stays on disk, and is
            read a batch at a time.
        labels: The crowd's annotations, or an array with a class, a number, a distribution or a
            sequence of tags for each item.
        batch_size: Items in a step.
        lengths: For tagging, the number of real tokens of each item.
        buckets: For tagging, the items are grouped by length into at most this many shapes.
    """
    inputs = lazy(inputs)
    if not isinstance(labels, Annotations):
        if len(labels) != len(inputs):
            raise ValueError(f"there are {len(inputs)} rows of inputs and {len(labels)} labels")
        labels = Annotations.create(np.arange(len(inputs)), np.zeros(len(inputs), int), labels)
    a = jax.device_get(labels)
    a = jax.tree.map(lambda x: x[a.weight > 0], a)
    if not a.item.size or a.item.max() >= len(inputs):
        raise ValueError("there must be annotations, and a row of inputs for each annotated item")
    if batch_size < 1 or buckets < 1:
        raise ValueError("batch_size and buckets must be at least 1")
    items = np.unique(a.item)
    if lengths is None:
        if a.label.ndim > 1 and a.label.dtype.kind == "i":
            raise ValueError("sequences of tags need their lengths")
        return Examples((_bucket(inputs, a, items, batch_size, None),))
    lengths = np.asarray(lengths)
    if lengths.shape != inputs.shape[:1] or lengths.max() > min(inputs.shape[1], a.label.shape[1]):
        raise ValueError("lengths needs an entry for each item, within the inputs and the labels")
    groups = length_groups(lengths[items], buckets, batch_size)
    return Examples(tuple(_bucket(inputs, a, items[g], batch_size, lengths) for g in groups))


def one_label_each(inputs: Any, label: Array, weight: Array, batch_size: int) -> Examples:
    """`examples` for traced arrays, which it can lay out because every item has one label."""
    n, size = len(inputs), min(batch_size, len(inputs))
    a = Annotations(
        jnp.arange(n), jnp.zeros(n, int), jnp.asarray(label), jnp.asarray(weight), n, 1, 0
    )
    return Examples((Bucket(inputs, None, a, jnp.arange(n + 1), size, size),))


def length_groups(lengths: np.ndarray, most: int, batch_size: int) -> list[np.ndarray]:
    """The split by length into at most ``most`` groups that pads the fewest tokens.

    >>> [g.tolist() for g in length_groups(np.array([2, 90, 3, 2]), most=2, batch_size=1)]
    [[0, 2, 3], [1]]
    """
    order = np.argsort(lengths, kind="stable")
    ranked = np.maximum(lengths[order], 1)
    # Cuts fall between whole batches, so no group ends with a step on a few items.
    batches = -(-len(order) // batch_size)
    stride = batch_size * -(-batches // 500)
    cuts = np.append(np.arange(0, len(order), stride), len(order))
    size = cuts[None, :] - cuts[:, None]
    cost = np.where(size > 0, size * ranked[cuts - 1][None, :], np.where(size == 0, 0, np.inf))
    best, previous = cost[0], []
    for _ in range(most - 1):
        total = best[:, None] + cost
        previous.append(total.argmin(0))
        best = total.min(0)
    ends = [len(cuts) - 1]
    for came_from in reversed(previous):
        ends.append(came_from[ends[-1]])
    return [np.sort(group) for group in np.split(order, np.unique(cuts[ends])) if group.size]


def _bucket(
    inputs: Any, a: Any, items: np.ndarray, batch_size: int, lengths: np.ndarray | None
) -> Bucket:
    rows = np.flatnonzero(np.isin(a.item, items))
    rows = rows[np.lexsort((a.worker[rows], a.item[rows]))]
    a = jax.tree.map(lambda x: x[rows], a)
    a = replace(a, item=np.searchsorted(items, a.item), n_items=len(items))
    mask: Any = None
    if lengths is not None:
        longest = max(lengths[items].max(), 1)
        inputs, a = inputs[:, :longest], replace(a, label=a.label[:, :longest])
        mask = np.arange(longest) < lengths[items, None]
    counts = np.bincount(a.item)
    batch_size = min(batch_size, len(items))
    capacity = int(np.sort(counts)[-batch_size:].sum())
    first: Any = np.append(0, np.cumsum(counts))
    return jax.device_put(
        Bucket(load_if_small(inputs[items]), mask, a, first, batch_size, capacity)
    )
