"""Map a function over a leading axis on several devices, of one process or of many."""

from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import AxisType, Mesh, PartitionSpec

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
        sizes = {jnp.shape(x)[:1] for x in jax.tree.leaves(mapped)}
        if len(sizes) != 1 or sizes & {(), (0,)}:
            raise ValueError(f"the mapped arguments need one leading size; got {sorted(sizes)}")
        (size,) = sizes.pop()
        among = default_devices() if devices is None else devices

        def one(own: dict[int, Any]) -> Any:
            return function(*(own.get(i, x) for i, x in enumerate(arguments)))

        # Copies of the last entry fill the batch up, so no device sees an input that is invalid.
        filled = np.minimum(np.arange(size + -size % len(among)), size - 1)
        batch = jax.tree.map(itemgetter(filled), mapped) if len(filled) > size else mapped
        results = on_shards(lambda own: ((), each(one, own)), batch, among)[1]
        return jax.tree.map(lambda x: x[:size], results)

    return jax.jit(run)


def each(function: Callable[..., Any], *batches: Any) -> Any:
    """``vmap``, except that a batch of one is compiled as the lone call that it is."""
    if len(jax.tree.leaves(batches)[0]) > 1:
        return jax.vmap(function)(*batches)
    return jax.tree.map(itemgetter(None), function(*jax.tree.map(itemgetter(0), batches)))


def on_shards(
    function: Callable[[Any], tuple[Any, Any]], batch: Any, devices: Sequence[Any] | None
) -> tuple[Any, Any]:
    """Call ``function`` on each device's slice of ``batch``.

    The first of its two results is summed over the devices, and the second is concatenated.
    """
    if devices is None:
        return function(batch)

    def share(own: Any) -> tuple[Any, Any]:
        summed, joined = function(own)
        return jax.lax.psum(summed, AXIS), jax.lax.all_gather(joined, AXIS, tiled=True)

    mesh = Mesh(np.array(devices), (AXIS,), axis_types=(AxisType.Auto,))
    return jax.shard_map(
        share, mesh=mesh, in_specs=PartitionSpec(AXIS), out_specs=PartitionSpec(), check_vma=False
    )(batch)


def default_devices() -> list[Any]:
    """Every device of every process, unless ``jax.default_device`` names one."""
    chosen = jax.default_device.value
    if chosen is None:
        return jax.devices()
    return jax.local_devices(backend=chosen)[:1] if isinstance(chosen, str) else [chosen]
