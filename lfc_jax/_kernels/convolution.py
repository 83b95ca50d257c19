"""Convolutions as matrix products.

The gradient of ``nn.Conv`` inside ``scan`` is over 100 times slower on a CPU than outside it.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

Sequences = Float[Array, "batch tokens channels"]
Kernel = Float[Array, "width channels filters"]

# Toom-Cook's evaluation points, which with infinity give 3 outputs of a kernel of width 5.
_POINTS = (0, 1, -1, 2, -2, 0.5)
_TILE, _WIDTH = 3, 5


def convolve(x: Sequences, kernel: Kernel) -> Sequences:
    """The convolution over the tokens, without padding."""
    width, _, filters = kernel.shape
    length = x.shape[1] - width + 1
    # An accelerator multiplies at a lower precision, whose rounding the transforms would magnify.
    if width == _WIDTH and jax.default_backend() == "cpu":
        return _toom_cook(x, kernel, length)
    windows = jnp.concatenate([x[:, s : s + length] for s in range(width)], -1)
    return windows @ kernel.reshape(-1, filters)


def convolve_words(
    tokens: Array, table: Float[Array, "words channels"], kernel: Kernel
) -> Sequences:
    """``convolve(table[tokens], kernel)``. With fewer words than tokens, multiply the words."""
    if len(table) >= tokens.size:
        return convolve(table[tokens], kernel)
    length = tokens.shape[1] - len(kernel) + 1
    parts = [(table @ matrix)[tokens[:, s : s + length]] for s, matrix in enumerate(kernel)]
    return sum(parts[1:], parts[0])


def _toom_cook(x: Sequences, kernel: Kernel, length: int) -> Sequences:
    """Each tile of 3 outputs takes 7 matrix products, where the plain sum takes 15."""
    tiles, span = -(-length // _TILE), _TILE + _WIDTH - 1
    x = jnp.pad(x, [(0, 0), (0, tiles * _TILE - length), (0, 0)])
    inputs = [x[:, s : s + (tiles - 1) * _TILE + 1 : _TILE] for s in range(span)]
    inputs = _mix(np.linalg.inv(_powers(span)).T, inputs)
    kernels = _mix(_powers(_WIDTH), list(kernel))
    products = [
        (a.reshape(-1, a.shape[-1]) @ b).reshape(len(x), tiles, -1)
        for a, b in zip(inputs, kernels, strict=True)
    ]
    outputs = jnp.stack(_mix(_powers(_TILE).T, products), 2)
    return outputs.reshape(len(x), tiles * _TILE, -1)[:, :length]


def _powers(n: int) -> np.ndarray:
    """Evaluates a polynomial of ``n`` coefficients at each point."""
    return np.vstack([np.vander(_POINTS, n, increasing=True), np.eye(n)[-1]])


def _mix(matrix: np.ndarray, arrays: list[Array]) -> list[Array]:
    """``matrix @ arrays``, written out so that it fuses and its zeros cost nothing."""
    rows = [
        [float(c) * x for c, x in zip(row, arrays, strict=True) if abs(c) > 1e-9] for row in matrix
    ]
    return [sum(terms[1:], terms[0]) for terms in rows]
