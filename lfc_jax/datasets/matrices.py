"""The dense matrices of Rodrigues and Pereira's archives, in which -1 is a missing answer."""

from pathlib import Path
from typing import Any

import numpy as np

from lfc_jax.errors import InputError, count
from lfc_jax.io.formats.matrices import load_npy
from lfc_jax.io.sources.decoding import read_text


def load_array(path: Path, kind: Any) -> np.ndarray:
    """An ``.npy`` file of numbers, as this type."""
    array = load_npy(path)
    if array.dtype.kind not in "biuf":
        raise InputError(f"{path}: not a whole .npy array of numbers: it holds {array.dtype}")
    return np.array(array, kind)


def load_numbers(path: Path, width: int | None = None) -> np.ndarray:
    """A text file with the same number of numbers on each line, between spaces."""
    rows = []
    for number, line in enumerate(read_text(path).rstrip().split("\n"), 1):
        try:
            rows.append(np.array(line.split(), float))
        except ValueError as error:
            raise InputError(f"{path}, line {number}: {error}") from error
        width = width or len(rows[0])
        if len(rows[-1]) != width or not np.isfinite(rows[-1]).all():
            raise InputError(f"{path}, line {number}: expected {count(width, 'finite number')}")
    return np.stack(rows)


def sparse_answers(
    answers: np.ndarray, n_items: int, path: Path
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The item, the worker and the value of each answer in an items × workers matrix."""
    if answers.ndim != 2 or len(answers) != n_items:
        raise InputError(f"{path}: needs a row for each of {n_items:,} items; got {answers.shape}")
    # Exactly -1: one real rating is -0.1.
    item, worker = np.nonzero(answers != -1)
    if not item.size:
        raise InputError(f"{path}: every answer is missing")
    return item, worker, answers[item, worker]
