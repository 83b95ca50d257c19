"""Sentences' tags without padding, so that one long sentence costs only its own tokens.

A ragged array is a vector of objects, with an array for each sentence.
"""

from typing import Any, NamedTuple

import numpy as np


def is_ragged(x: Any) -> bool:
    return x.dtype == object


def split(tokens: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The ragged array whose rows, end to end, are ``tokens``.

    >>> padded(split(np.array([1, 2, 3]), np.array([2, 0, 1])), 2).tolist()
    [[1, 2], [0, 0], [3, 0]]
    """
    ends = np.cumsum(lengths).tolist()
    rows = (tokens[begin:end] for begin, end in zip([0, *ends], ends, strict=False))
    return np.fromiter(rows, object, len(ends))


def joined(x: Any) -> np.ndarray:
    """The rows end to end."""
    return np.concatenate(list(x))


def lengths_of(rows: Any) -> np.ndarray:
    return np.fromiter(map(len, rows), np.intp, len(rows))


def starts(lengths: np.ndarray) -> np.ndarray:
    """Where each row begins, end to end."""
    return np.cumsum(lengths) - lengths


def places(lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each token's row, and its position there."""
    row = np.repeat(np.arange(len(lengths)), lengths)
    return row, np.arange(len(row)) - starts(lengths)[row]


def padded(x: Any, width: int) -> Any:
    """With zeros, as a network takes it. An array that is not ragged stays as it is."""
    if not is_ragged(x):
        return x
    tokens = joined(x)
    grid = np.zeros((len(x), width, *tokens.shape[1:]), tokens.dtype)
    grid[places(lengths_of(x))] = tokens
    return grid


def comparable(x: np.ndarray) -> np.ndarray:
    """A ragged array's rows as tuples, which compare whole. Any other stays as it is."""
    return np.fromiter(map(tuple, x), object, len(x)) if is_ragged(x) else x


class Packing(NamedTuple):
    """Sentences one after another, in rows as long as the longest. Most of that grid is tokens."""

    real: np.ndarray
    first: np.ndarray
    """Which places begin a sentence."""

    @classmethod
    def create(cls, lengths: np.ndarray) -> "Packing":
        """The tokens keep their order.

        >>> Packing.create(np.array([1, 2, 3, 2])).first.astype(int).tolist()
        [[1, 1, 0], [1, 0, 0], [1, 0, 0]]
        """
        width, begins, free = int(lengths.max()), [], 0
        for length in lengths.tolist():
            if free % width + length > width:
                free += -free % width
            begins.append(free)
            free += length
        real, first = np.zeros((2, -(-free // width) * width), bool)
        row, position = places(lengths)
        cell = np.array(begins)[row] + position
        real[cell], first[cell] = True, position == 0
        return cls(real.reshape(-1, width), first.reshape(-1, width))

    def grid(self, tokens: np.ndarray) -> np.ndarray:
        """The inverse of ``grid[real]``, with zeros between."""
        grid = np.zeros((*self.real.shape, *tokens.shape[1:]), tokens.dtype)
        grid[self.real] = tokens
        return grid
