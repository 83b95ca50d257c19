"""Map a function over a leading axis on several devices, of one process or of many."""

from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import AxisType, Mesh, PartitionSpec

from lfc_jax._numerics.device import vmap

__all__ = ["spread"]

AXIS = "lfc_devices"


def spread(
    function: Callable[..., Any],
    in_axes: int | Sequence[int | None] = 0,
    *,
    devices: Sequence[Any] | None = None,
) -> Callable[..., Any]:
    """``jax.jit(jax.vmap(function))``, with the batch shared out among the devices.

    The batch need not divide evenly. Every process must make the same call with the same
    arguments, and each gets the whole result.

    Args:
        function: A pure function of arrays or pytrees.
        in_axes: For each argument, 0 to map over its leading axis, or None to pass it whole.
        devices: By default all of them, or the one that ``jax.default_device`` names.

    >>> spread(jnp.multiply, (0, None))(jnp.arange(3), 10).tolist()
    [0, 10, 20]
    """

    def run(*arguments: Any) -> Any:
        axes = [in_axes] * len(arguments) if isinstance(in_axes, int) else list(in_axes)
        if len(axes) != len(arguments) or not {0} <= set(axes) <= {0, None}:
            raise ValueError("in_axes needs 0 or None for each argument, and at least one 0")
        mapped = {i: x for i, x in enumerate(arguments) if axes[i] == 0}
        whole = {i: x for i, x in enumerate(arguments) if axes[i] is None}
        sizes = {jnp.shape(x)[:1] for x in jax.tree.leaves(mapped)}
        if len(sizes) != 1 or sizes & {(), (0,)}:
            raise ValueError(f"the mapped arguments need one leading size; got {sorted(sizes)}")
        (size,) = sizes.pop()
        among = default_devices() if devices is None else devices

        def share(batch: dict[int, Any], whole: dict[int, Any]) -> tuple[Any, Any]:
            return (), vmap(lambda own: function(*map((own | whole).get, range(len(axes)))))(batch)

        # Copies of the last entry fill the batch up, so no device sees an input that is invalid.
        filled = np.minimum(np.arange(size + -size % len(among)), size - 1)
        batch = jax.tree.map(itemgetter(filled), mapped) if len(filled) > size else mapped
        results = on_shards(share, among, batch, whole)[1]
        return jax.tree.map(lambda x: x[:size], results)

    return jax.jit(run)


def on_shards(
    function: Callable[..., tuple[Any, Any]], devices: Sequence[Any] | None, batch: Any, *whole: Any
) -> tuple[Any, Any]:
    """Call ``function`` on each device, with its slice of ``batch`` and with all of ``whole``.

    The first of its two results is summed over the devices, and the second is concatenated. It
    must not close over traced arrays, whose types may be those of a whole mesh.
    """
    if devices is None:
        return function(batch, *whole)

    def share(own: Any, whole: Any) -> tuple[Any, Any]:
        summed, joined = function(own, *whole)
        return jax.lax.psum(summed, AXIS), jax.lax.all_gather(joined, AXIS, tiled=True)

    mesh = mesh_of(devices)
    specs = PartitionSpec(AXIS), PartitionSpec()
    sharded = jax.shard_map(share, mesh=mesh, in_specs=specs, out_specs=specs[1], check_vma=False)
    return sharded(batch, whole)


def mesh_of(devices: Sequence[Any]) -> Mesh:
    """With the one axis `AXIS`."""
    return Mesh(np.array(devices), (AXIS,), axis_types=(AxisType.Auto,))


def default_devices() -> list[Any]:
    """Every device of every process, unless ``jax.default_device`` names one."""
    chosen = jax.default_device.value
    if chosen is None:
        return jax.devices()
    return jax.local_devices(backend=chosen)[:1] if isinstance(chosen, str) else [chosen]


def own_devices(devices: Sequence[Any]) -> list[Any]:
    """Those that belong to this process."""
    return [device for device in devices if device.process_index == jax.process_index()]


def memory_limit(devices: Sequence[Any]) -> int | None:
    """The bytes of one of this process's devices, if it is an accelerator."""
    return (own_devices(devices)[0].memory_stats() or {}).get("bytes_limit")
