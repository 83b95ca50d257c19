"""Inputs and their annotations, laid out so that a compiled loop can cut batches from them."""

import math
from dataclasses import dataclass, field, replace
from operator import itemgetter
from typing import Any, NamedTuple, cast

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int

from lfc_jax.annotations import Annotations, Gold, checked
from lfc_jax.objectives.base import Minibatch
from lfc_jax.training.inputs import (
    as_inputs,
    count_rows,
    fetch,
    is_traced,
    leaves,
    load_if_small,
    map_inputs,
)

_STATIC = {"static": True}
# Comparing every slot with every item takes two kernels, where a running sum takes a dozen.
_MOST_COMPARED = 2**16


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Bucket:
    """Items of one shape. Row i's annotations are entries ``first[i]`` up to ``first[i + 1]``."""

    inputs: Any
    mask: Bool[Array, "items tokens"] | None
    annotations: Annotations
    first: Int[Array, " items+1"]
    items: Int[Array, " items"]
    """Each row's number among all the inputs."""
    gold: Gold | None
    batch_size: int = field(metadata=_STATIC)
    capacity: int = field(metadata=_STATIC)
    """The most annotations that a batch can have."""
    n_inputs: int = field(metadata=_STATIC)
    odd_targets: bool = field(default=False, metadata=_STATIC)
    """The labels are vectors of numbers, and not distributions."""

    @property
    def size(self) -> int:
        return self.annotations.n_items

    @property
    def steps(self) -> int:
        return -(-self.size // self.batch_size)

    def head(self, n: int) -> Any:
        """The first inputs."""
        return fetch(self.inputs, np.arange(n))

    def batch(self, order: Array, step: Array | int) -> tuple[Minibatch, Gold | None]:
        """One step through the rows in this order, and those rows' gold labels.

        The last batch is filled up with rows from the first, whose labels are left out.
        """
        place = step * self.batch_size + jnp.arange(self.batch_size)
        rows = order[place % self.size]
        begin = self.first[rows]
        counts = jnp.where(place < self.size, self.first[rows + 1] - begin, 0)
        slot = jnp.arange(self.capacity)
        ends, owner = _ends_and_owners(counts, slot)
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
        mask, items, gold = jax.tree.map(itemgetter(rows), (self.mask, self.items, self.gold))
        inputs = fetch(self.inputs, rows)
        return (
            Minibatch(inputs=inputs, annotations=annotations, mask=mask, items=items),
            gold and gold._replace(known=gold.known & (place < self.size)),
        )


def _ends_and_owners(counts: Array, slot: Array) -> tuple[Array, Array]:
    """Where runs of these lengths end, and the run that each slot is in, or else the last."""
    runs = jnp.arange(len(counts))
    if len(counts) * len(slot) > _MOST_COMPARED:
        return jnp.cumsum(counts), jnp.repeat(runs, counts, total_repeat_length=len(slot))
    ends = (runs[:, None] >= runs).astype(counts.dtype) @ counts
    return ends, (slot[:, None] >= ends).astype(runs.dtype) @ jnp.minimum(runs[::-1], 1)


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
    gold: Gold | None = None,
    multilabel: bool = False,
) -> Examples:
    """Lay out arrays for training or validation. Items without annotations are skipped.

    Any of the arrays may be traced, and their values are then not checked. If ``labels.item`` is,
    every batch has room for all the annotations, which is slow, and items without annotations take
    their turn in the batches. A crowd that is simulated inside the same function avoids that.

    Args:
        inputs: An array whose row i is item i, or a dict, tuple or other pytree of such arrays. An
            ``np.memmap`` that would crowd the device stays on disk, and is read a batch at a time.
        labels: The crowd's annotations, or an array with a class, a number, a distribution or a
            sequence of tags for each item.
        batch_size: Items in a step.
        lengths: For tagging, the number of real tokens of each item.
        buckets: For tagging, the items are grouped by length into at most this many shapes.
        gold: For training, the true labels of some items. The network learns those directly, and
            the objective sees them in place of the network's outputs.
        multilabel: Each label is a row of ticks that are all true, and the network has a logit for
            each class. An objective then sees the classes as tokens, each with the tags no and yes.
    """
    annotated = labels.n_items if isinstance(labels, Annotations) else len(labels)
    inputs = as_inputs(inputs, tuple_is_rows=lambda rows: len(rows) >= annotated)
    n = count_rows(inputs)
    if not isinstance(labels, Annotations):
        if len(labels) != n:
            raise ValueError(f"there are {n} rows of inputs and {len(labels)} labels")
        labels = _of_one_worker(labels)
    a = jax.tree.map(lambda x: x if is_traced(x) else np.asarray(x), labels)
    if not is_traced(a.weight):
        a = jax.tree.map(itemgetter(a.weight > 0), a)
    items = np.arange(a.n_items) if is_traced(a.item) else np.unique(a.item)
    if not a.item.size or items.max() >= n:
        raise ValueError("there must be annotations, and a row of inputs for each annotated item")
    if batch_size < 1 or buckets < 1:
        raise ValueError("batch_size and buckets must be at least 1")
    if gold is not None:
        gold = Gold(_values(gold.label), _values(gold.known).astype(bool))
        if not np.shape(gold.label)[:1] == np.shape(gold.known) == (n,):
            raise ValueError(f"gold needs an entry for each of the {n} rows of inputs")
    if multilabel:
        if a.label.ndim < 2 or lengths is not None:
            raise ValueError("multilabel needs a row of ticks for each label, and no lengths")
        label = a.label if a.label.ndim == 3 else a.label.astype(np.int32)
        bucket = _bucket(
            inputs, replace(a, label=label, n_classes=2), gold, items, batch_size, None
        )
        mask = jax.device_put(np.ones((len(items), label.shape[1]), bool))
        return Examples((replace(bucket, mask=mask, odd_targets=False),))
    if lengths is None:
        if a.label.ndim > 1 and a.label.dtype.kind == "i":
            raise ValueError("sequences of tags need their lengths; classes are a vector")
        return Examples((_bucket(inputs, a, gold, items, batch_size, None),))
    lengths = _values(lengths)
    widths = {x.shape[1] for x in leaves(inputs) if len(x.shape) > 1}
    if len(widths) != 1:
        raise ValueError(f"the inputs' second axis must be the tokens; got sizes {sorted(widths)}")
    room = min(*widths, a.label.shape[1])
    if lengths.shape != (n,) or (not is_traced(lengths) and lengths.max() > room):
        raise ValueError("lengths needs an entry for each item, within the inputs and the labels")
    if is_traced(lengths):
        inputs = map_inputs(lambda x: x[:, :room] if len(x.shape) > 1 else x, inputs)
        a = replace(a, label=a.label[:, :room])
        return Examples((_bucket(inputs, a, gold, items, batch_size, lengths),))
    groups = length_groups(lengths[items], buckets, batch_size)
    return Examples(tuple(_bucket(inputs, a, gold, items[g], batch_size, lengths) for g in groups))


def _values(values: object) -> np.ndarray | Array:
    return jnp.asarray(values) if is_traced(values) else np.asarray(values)


def _of_one_worker(label: Any) -> Annotations:
    n = len(label)
    item, worker = np.arange(n), np.zeros(n, int)
    if not is_traced(label):
        return checked(item, worker, label, None, n_items=n, n_workers=1, n_classes=None)
    known = checked(item, worker, worker, None, n_items=n, n_workers=1, n_classes=None)
    label = jnp.asarray(label)
    return replace(known, label=label, n_classes=label.shape[-1] if label.dtype == bool else 0)


def one_label_each(inputs: Any, label: Array, weight: Array, batch_size: int) -> Examples:
    """`examples` for traced arrays, which it can lay out because every item has one label."""
    n = count_rows(inputs)
    items, size = jnp.arange(n), min(batch_size, n)
    a = Annotations(items, jnp.zeros(n, int), jnp.asarray(label), jnp.asarray(weight), n, 1, 0)
    sizes: dict[str, Any] = {"batch_size": size, "capacity": size, "n_inputs": n}
    return Examples((Bucket(inputs, None, a, jnp.arange(n + 1), items, gold=None, **sizes),))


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
    inputs: Any, a: Any, gold: Any, items: np.ndarray, batch_size: int, lengths: np.ndarray | None
) -> Bucket:
    batch_size = min(batch_size, len(items))
    a, first, capacity = _by_item(a, items, batch_size)
    mask: Any = None
    if lengths is not None:
        longest = a.label.shape[1] if is_traced(lengths) else max(lengths[items].max(), 1)
        inputs = map_inputs(lambda x: x[:, :longest] if len(x.shape) > 1 else x, inputs)
        a = replace(a, label=a.label[:, :longest])
        gold = gold and gold._replace(label=gold.label[:, :longest])
        mask = np.arange(longest) < lengths[items, None]
    vectors = lengths is None and a.label.dtype.kind == "f" and math.prod(a.label.shape[1:]) > 1
    bucket = Bucket(
        inputs=map_inputs(lambda x: load_if_small(x[items]), inputs),
        mask=mask,
        annotations=a,
        first=first,
        items=jax.device_put(items),
        gold=jax.tree.map(itemgetter(items), gold),
        batch_size=batch_size,
        capacity=capacity,
        n_inputs=count_rows(inputs),
        odd_targets=vectors and not is_traced(a.label) and not _are_distributions(a.label),
    )
    return jax.device_put(bucket)


def _by_item(a: Annotations, items: np.ndarray, batch_size: int) -> tuple[Annotations, Array, int]:
    """These items' annotations in order, where each item's begin, and the most in any batch."""
    if is_traced(a.item):
        # The other items' annotations and the padding come last, where no batch reaches them.
        place = jnp.minimum(jnp.searchsorted(items, a.item), len(items) - 1)
        own = (jnp.asarray(items)[place] == a.item) & (a.weight > 0)
        a, capacity = replace(a, item=jnp.where(own, place, len(items))), len(a.item)
    else:
        a = jax.tree.map(itemgetter(np.flatnonzero(np.isin(a.item, items))), a)
        a = replace(a, item=cast(Array, np.searchsorted(items, a.item)))
        capacity = int(np.sort(np.bincount(a.item))[-batch_size:].sum())
    xp = jnp if is_traced((a.item, a.worker)) else np
    order = xp.lexsort((a.worker, a.item))
    a = jax.tree.map(lambda x: jnp.asarray(x)[order] if xp is jnp else x[order], a)
    first = xp.searchsorted(a.item, np.arange(len(items) + 1))
    return replace(a, n_items=len(items)), jax.device_put(first), capacity


def _are_distributions(label: np.ndarray) -> bool:
    return bool(label.min() >= 0 and np.allclose(label.sum(-1), 1, atol=0.02))
