"""Matrices of features. A large ``.npy`` file stays on the disk, and is read in blocks."""

import tempfile
import tokenize
import warnings
from collections.abc import Iterator

import numpy as np

from lfc_jax.errors import InputError, count, first_few
from lfc_jax.io.numbers import LARGEST
from lfc_jax.io.text import PathLike, opening

_BLOCK_BYTES = 1 << 26


def load_npy(path: PathLike) -> np.ndarray:
    """The array, as a read-only `numpy.memmap` if it is larger than 64 MiB."""
    with opening(path) as file, warnings.catch_warnings(action="ignore"):
        try:
            array = np.lib.format.open_memmap(file, "r")
        except (ValueError, TypeError, SyntaxError, OverflowError, tokenize.TokenError) as error:
            raise InputError(f"{path}: not a whole .npy array of numbers: {error}") from error
    return array if array.nbytes > _BLOCK_BYTES else np.array(array)


def as_matrix(name: str, array: np.ndarray) -> np.ndarray:
    """A row of finite numbers for each item: float32, unless the array is mapped from a file."""
    if array.dtype.kind not in "biuf" or not array.ndim or not array.size:
        raise InputError(
            f"{name}: needs a row of numbers for each item; got {array.dtype} {array.shape}"
        )
    values = array.reshape(len(array), -1)
    if values.dtype.kind == "f":
        blocks = (values[rows] for rows in _blocks(len(values), values[0].nbytes))
        fine = [(np.abs(block) < np.float32(LARGEST)).all(1) for block in blocks]
        if (bad := np.flatnonzero(~np.concatenate(fine))).size:
            raise InputError(
                f"{name}: NaN or infinity in {count(len(bad), 'item')}: {first_few(bad)}"
            )
    return values if isinstance(values, np.memmap) else values.astype(np.float32, copy=False)


def take_rows(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """``values[rows]``: a view where they follow each other, and mapped if ``values`` is."""
    if len(rows) and (np.diff(rows) == 1).all():
        return values[rows[0] : rows[-1] + 1]
    if not isinstance(values, np.memmap) or len(rows) * values[0].nbytes <= _BLOCK_BYTES:
        return np.asarray(values[rows])
    try:
        with tempfile.TemporaryFile() as file:
            for block in _blocks(len(rows), values[0].nbytes):
                file.write(np.ascontiguousarray(values[rows[block]]).data)
            file.flush()
            return np.memmap(file, values.dtype, "r", shape=(len(rows), values.shape[1]))
    except OSError as error:
        raise InputError(
            f"{tempfile.gettempdir()}: cannot hold a copy of the labelled items' features: "
            f"{error.strerror}; set TMPDIR to a larger disk"
        ) from error


def _blocks(rows: int, row_bytes: int) -> Iterator[slice]:
    size = max(_BLOCK_BYTES // row_bytes, 1)
    return (slice(start, start + size) for start in range(0, rows, size))
