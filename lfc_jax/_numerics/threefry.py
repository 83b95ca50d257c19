"""JAX's default random numbers in NumPy, so that a seed draws the same starts on the host.

A key is two words, on the last axis.

References:
    Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3", SC 2011.
"""

import math
from typing import TypeVar

import numpy as np
from jaxtyping import Array

Words = TypeVar("Words", np.ndarray, Array)

_ROTATIONS = (13, 15, 26, 6), (17, 29, 16, 24)
_PARITY = 0x1BD11BDA


def key(seed: int) -> np.ndarray:
    return np.array([0, seed % 2**32], np.uint32)


def fold_in(key: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    return np.stack(_hash(key, numbers), -1)


def split_key(key: np.ndarray, number: int = 2) -> np.ndarray:
    return fold_in(key, np.arange(number))


def uniform(keys: np.ndarray, shape: tuple[int, ...] = ()) -> np.ndarray:
    return (_words(keys, math.prod(shape)) >> 9).reshape(len(keys), *shape) / 2**23


def random_bytes(key: np.ndarray, words: int) -> np.ndarray:
    return _words(key, words).astype("<u4").view(np.uint8)


def _words(key: np.ndarray, size: int) -> np.ndarray:
    return np.bitwise_xor(*_hash(key, np.arange(size)))


def _hash(key: np.ndarray, counter: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return hashed(key[..., :1], key[..., 1:], counter.astype(np.uint32))


def hashed(first: Words, second: Words, counter: Words) -> tuple[Words, Words]:
    """Twenty rounds of Threefry-2×32, with a key's two words, on NumPy's arrays or JAX's."""
    schedule = first, second, first ^ second ^ _PARITY
    x, y = first, counter + second
    for i in range(5):
        for bits in _ROTATIONS[i % 2]:
            x = x + y
            y = (y << bits | y >> 32 - bits) ^ x
        x, y = x + schedule[(i + 1) % 3], y + (schedule[(i + 2) % 3] + i + 1)
    return x, y
