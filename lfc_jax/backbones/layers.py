"""Layers that stay fast inside a compiled loop."""

from functools import partial
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float, Int

from lfc_jax._kernels import convolution
from lfc_jax._kernels.compiling import drawn_once, takes_shortcuts
from lfc_jax._kernels.pooled_words import pooled_words

FROZEN = "frozen"

# Uniform within ±1/√inputs, as in the paper's runs. From Flax's wider default, the text CNN's first
# steps overshoot.
_KERNEL_INIT = nn.initializers.variance_scaling(1 / 3, "fan_in", "uniform")
Dense = partial(nn.Dense, kernel_init=_KERNEL_INIT)


class Conv1D(nn.Module):
    """A convolution over the middle axis, without padding. Its kernel is laid out as nn.Conv's."""

    filters: int
    width: int

    @nn.compact
    def __call__(
        self, x: Array, table: Array | None = None, pool: int = 1
    ) -> Float[Array, "batch out filters"]:
        """Convolve ``x``, or with a table, ``table[x]``; then take each window's maximum."""
        channels = (x if table is None else table).shape[-1]
        shape = self.width, channels, self.filters
        kernel = self.param("kernel", _KERNEL_INIT, shape)
        bias = self.param("bias", nn.initializers.zeros, (self.filters,))
        if table is None:
            return max_pool(bias + convolution.convolve(x, kernel), pool)
        if takes_shortcuts():
            return bias + pooled_words(pool, x, table, kernel)
        return max_pool(bias + convolution.convolve_words(x, table, kernel), pool)


def dropout(x: Array, rate: float, train: bool) -> Array:
    """``nn.Dropout``, with a rate that leaves some units."""
    if not 0 <= rate < 1:
        raise ValueError(f"the dropout rate must be in [0, 1); got {rate}")
    kept = nn.Dropout(rate, deterministic=not train)(jnp.ones_like(x)) > 0
    return jnp.where(drawn_once(kept), x / (1 - rate), 0) if train and rate else x


class GRU(nn.Module):
    """A forward GRU whose input products are one matrix product ahead of the loop."""

    units: int

    @nn.compact
    def __call__(self, x: Float[Array, "batch tokens in"]) -> Float[Array, "batch tokens units"]:
        inputs = Dense(3 * self.units, name="input")(x)
        kernel = self.param("kernel", _KERNEL_INIT, (self.units, 3 * self.units))
        bias = self.param("bias", nn.initializers.zeros, (3 * self.units,))

        def step(state: Array, given: Array) -> tuple[Array, Array]:
            reset_x, keep_x, new_x = jnp.split(given, 3, -1)
            reset_h, keep_h, new_h = jnp.split(state @ kernel + bias, 3, -1)
            keep = nn.sigmoid(keep_x + keep_h)
            new = jnp.tanh(new_x + nn.sigmoid(reset_x + reset_h) * new_h)
            state = keep * state + (1 - keep) * new
            return state, state

        first = jnp.zeros((x.shape[0], self.units), inputs.dtype)
        # To compute the gates again is as quick as to store them, and takes far fewer kernels.
        again = jax.checkpoint(step, prevent_cse=False)
        return jax.lax.scan(again, first, inputs.swapaxes(0, 1))[1].swapaxes(0, 1)


def embedding_table(module: nn.Module, words: int, width: int, trainable: bool) -> Array:
    """Declare ``module``'s word vectors, as a parameter or as a frozen variable."""
    # About the spread of GloVe's vectors, so that either start suits the layers above.
    init = nn.initializers.normal(0.3)
    if trainable:
        return module.param("embedding", init, (words, width))
    variable = module.variable(
        FROZEN, "embedding", lambda: init(module.make_rng("params"), (words, width))
    )
    return variable.value


def max_pool(x: Float[Array, "batch tokens in"], width: int) -> Float[Array, "batch fewer in"]:
    """The maximum of each whole window of ``width`` tokens."""
    if width == 1:
        return x
    windows = x.shape[1] // width
    return x[:, : windows * width].reshape(x.shape[0], windows, width, -1).max(2)


def pad_tokens(tokens: Int[Array, "batch tokens"], before: int, after: int) -> Array:
    """Add the padding token, 0, on both sides."""
    return jnp.pad(tokens, [(0, 0), (before, after)])


def pretrained_embedding(vectors: ArrayLike, *, trainable: bool) -> dict[str, Any]:
    """Word vectors as ``Data.pretrained``, for a `TextCNN` or `Tagger` that is as ``trainable``."""
    return {"params" if trainable else FROZEN: {"embedding": jnp.asarray(vectors, float)}}
