"""Pytrees of arrays in safetensors files, which hold no code."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import jax
import numpy as np
import safetensors
import safetensors.numpy

from lfc_jax.errors import InputError
from lfc_jax.io.sources.files import PathLike


def pack(tree: Any, metadata: dict[str, str] | None = None) -> bytes:
    """The leaves of a pytree, each under its path."""
    leaves = jax.tree.leaves_with_path(jax.device_get(tree))
    arrays = {_name(path): np.array(leaf, order="C") for path, leaf in leaves}
    return safetensors.numpy.save(arrays, metadata)


def read_metadata(path: PathLike) -> dict[str, str]:
    """What `pack` stored beside the arrays."""
    with _opened(path) as file:
        return file.metadata() or {}


def unpack(path: PathLike, like: Any, absent: Mapping[str, float] | None = None) -> Any:
    """Read a pytree with the structure and shapes of ``like``. ``absent`` fills leaves by path."""
    with _opened(path) as file:

        def read(place: Any, wanted: Any) -> np.ndarray:
            if absent and _name(place) in absent:
                return np.full(wanted.shape, absent[_name(place)], wanted.dtype)
            array = file.get_tensor(_name(place))
            if array.shape != wanted.shape:
                raise InputError(f"{path}: {_name(place)} is {array.shape}, not {wanted.shape}")
            return array

        return jax.tree.map_with_path(read, like)


@contextmanager
def _opened(path: PathLike) -> Iterator[Any]:
    try:
        with safetensors.safe_open(path, "numpy") as file:
            yield file
    except (OSError, safetensors.SafetensorError) as error:
        raise InputError(f"{path}: missing or damaged: {error}") from error


def _name(path: Any) -> str:
    return jax.tree_util.keystr(path, simple=True, separator="/")
