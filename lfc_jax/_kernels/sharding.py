"""Annotations that are shared out among devices by item, so that no device holds them all."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import jax
import numpy as np
from jax.sharding import NamedSharding, PartitionSpec

from lfc_jax._numerics import leaves_host
from lfc_jax.annotations import Annotations, aligned
from lfc_jax.devices import AXIS, default_devices, mesh_of, own_devices

BY_ITEM, WHOLE = PartitionSpec(AXIS), PartitionSpec()
LEAST_SHARDED = 2**23
"""Annotations × classes. No blend of that size has EBCC, which is not sharded."""


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Sharded(Annotations):
    """Each device has an equal range of the items, and their annotations, padded to one length."""

    devices: tuple[Any, ...] = field(metadata={"static": True})

    def pad(self, size: int, *, n_items: int | None = None, n_workers: int | None = None) -> Any:
        raise ValueError("pad the annotations before they are sharded")


def shard(annotations: Annotations, devices: Sequence[Any] | None = None) -> Annotations:
    """The same annotations, with each device holding only those of its own range of the items.

    Voting and the table EM then leave each item's posterior on that device too. ``n_items`` grows
    to a multiple of the devices, so pad gold labels to it. Every process must make the same call.

    Args:
        annotations: Concrete arrays.
        devices: By default all of them.

    >>> shard(Annotations.create([1, 0], [0, 0], [1, 0])).n_items % jax.device_count()
    0
    """
    among, a = tuple(devices or default_devices()), jax.device_get(annotations)
    each = -(-a.n_items // len(among))
    parts = split(a, len(among), each)
    own = {device: parts[among.index(device)] for device in own_devices(among)}
    return assemble(own, among, each, max(len(part.item) for part in parts))


def devices_for(annotations: int, classes: int) -> int:
    """How many devices share out a job of this size."""
    return len(default_devices()) if annotations * classes > LEAST_SHARDED else 1


def is_worth_sharding(a: Annotations, work: int) -> bool:
    """Whether the job leaves the host, and its items divide among several devices as they are."""
    among = devices_for(len(a.item), a.n_classes)
    return leaves_host(work) and among > 1 and a.n_items % among == 0


def split(a: Annotations, parts: int, each: int) -> list[Annotations]:
    """NumPy's annotations in ``parts`` of ``each`` items, which keep their numbers."""
    real = len(a.weight) - int((a.weight[::-1] != 0).argmax())
    a = jax.tree.map(lambda x: x[:real], a)
    if (a.item[1:] < a.item[:-1]).any():
        order = np.argsort(a.item, kind="stable")
        a = jax.tree.map(lambda x: x[order], a)
    edges = np.searchsorted(a.item, np.arange(parts + 1, dtype=a.item.dtype) * each)
    return [jax.tree.map(lambda x, i=i: x[edges[i] : edges[i + 1]], a) for i in range(parts)]


def assemble(
    own: Mapping[Any, Annotations], devices: tuple[Any, ...], each: int, length: int
) -> Sharded:
    """From a part of `split` for each of this process's devices. Its items get that range."""
    placed = []
    for device, part in own.items():
        part = jax.tree.map(lambda x: aligned(x, x.dtype, length), part)
        item: Any = part.item
        item %= each
        item += devices.index(device) * each
        placed.append(jax.device_put(part, device, may_alias=True))

    def joined(*pieces: Any) -> Any:
        shape = length * len(devices), *pieces[0].shape[1:]
        sharding = NamedSharding(mesh_of(devices), BY_ITEM)
        return jax.make_array_from_single_device_arrays(shape, sharding, list(pieces))

    whole = replace(jax.tree.map(joined, *placed), n_items=each * len(devices))
    return Sharded(**vars(whole) | {"devices": devices})


def on_own_items(
    function: Callable[..., Any], a: Sharded, arguments: Any, specs: Any, result: Any
) -> Any:
    """Call ``function(own, arguments)`` on each device, where ``own`` numbers its items from 0.

    ``specs`` and ``result`` say which of the arguments and results are `BY_ITEM`, or `WHOLE`.
    """
    each = a.n_items // len(a.devices)

    def call(rows: tuple[Any, ...], arguments: Any) -> Any:
        item, *rest = rows
        item = item - jax.lax.axis_index(AXIS) * each
        return function(Annotations(item, *rest, each, a.n_workers, a.n_classes), arguments)  # type: ignore[call-arg]

    mapped = jax.shard_map(
        call, mesh=mesh_of(a.devices), in_specs=(BY_ITEM, specs), out_specs=result, check_vma=False
    )
    return mapped((a.item, a.worker, a.label, a.weight), arguments)


def total(tree: Any, sharded: bool) -> Any:
    """Sums over some items. If those are one device's, in `on_own_items`, the sums over all."""
    return jax.lax.psum(tree, AXIS) if sharded else tree
