"""``vmap`` as a loop in Python."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np

Axes = int | Sequence[int | None]


def one_by_one(
    function: Callable[..., Any], in_axes: Axes = 0, out_axes: int = 0
) -> Callable[..., Any]:
    """As `jax.vmap`. JAX's arrays may only come in a batch of one."""

    def mapped(*arguments: Any) -> Any:
        pairs = _with_axes(in_axes, arguments)
        results = [
            function(*(x if axis is None else _along(x, axis, i) for x, axis in pairs))
            for i in range(batch_size(in_axes, arguments))
        ]
        return stack(results, out_axes)

    return mapped


def batch_size(in_axes: Axes, arguments: Sequence[Any]) -> int:
    pairs = _with_axes(in_axes, arguments)
    return next(x.shape[a] for tree, a in pairs if a is not None for x in jax.tree.leaves(tree))


def stack(trees: list[Any], axis: int) -> Any:
    if len(trees) == 1:
        return _along(trees[0], axis, None)
    return jax.tree.map(lambda *x: np.stack(x, axis), *trees)


def _with_axes(in_axes: Axes, arguments: Sequence[Any]) -> list[tuple[Any, int | None]]:
    axes = [in_axes] * len(arguments) if isinstance(in_axes, int) else in_axes
    return list(zip(arguments, axes, strict=True))


def _along(tree: Any, axis: int, index: int | None) -> Any:
    place = (*[slice(None)] * axis, index)
    return jax.tree.map(lambda x: (x if hasattr(x, "shape") else np.asarray(x))[place], tree)
