"""Matrices of features. A large ``.npy`` file stays on the disk, and is read in blocks."""

import io
import tokenize
import warnings

import numpy as np

from lfc_jax._numerics.rows import blocks
from lfc_jax.data.files_read import note_read
from lfc_jax.errors import InputError, count, first_few
from lfc_jax.io.limits import MAX_FLOAT
from lfc_jax.io.sources.files import File, Held, opening

_MOST_LOADED_BYTES = 1 << 26
_DAMAGED = ValueError, TypeError, SyntaxError, OverflowError, MemoryError, tokenize.TokenError


def load_npy(path: File) -> np.ndarray:
    """The array, as a read-only `numpy.memmap` if it is larger than 64 MiB."""
    with opening(str(path)) as file, warnings.catch_warnings(action="ignore"):
        try:
            if isinstance(path, Held):
                return np.lib.format.read_array(io.BytesIO(path.content), allow_pickle=False)
            note_read(path)
            array = np.lib.format.open_memmap(file, "r")
        except _DAMAGED as error:
            raise InputError(f"{path}: not a whole .npy array of numbers: {error}") from error
    return array if array.nbytes > _MOST_LOADED_BYTES else np.array(array)


def as_matrix(name: str, array: np.ndarray) -> np.ndarray:
    """A row of finite numbers for each item: float32, unless the array is mapped from a file."""
    if array.dtype.kind not in "biuf" or not array.ndim or not array.size:
        raise InputError(
            f"{name}: needs a row of numbers for each item; got {array.dtype} {array.shape}"
        )
    values = array.reshape(len(array), -1)
    if values.dtype.kind == "f":
        fine = [(np.abs(block) < np.float32(MAX_FLOAT)).all(1) for block in blocks(values)]
        if (bad := np.flatnonzero(~np.concatenate(fine))).size:
            raise InputError(
                f"{name}: NaN or infinity in {count(len(bad), 'item')}: {first_few(bad)}"
            )
    return values if isinstance(values, np.memmap) else values.astype(np.float32, copy=False)
