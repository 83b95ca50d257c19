"""The layer that all the pretrained encoders share (Vaswani et al. 2017)."""

from collections.abc import Callable
from functools import partial

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from lfc_jax.backbones.layers import dropout

# The scores of 8,192 tokens would take gigabytes, so a long text attends a block at a time.
_LONG, _BLOCK = 1024, 256


def _gelu(x: Array) -> Array:
    # jax.nn.gelu's exact form takes erfc, which is slower than erf on a CPU.
    return 0.5 * x * (1 + jax.lax.erf(x * 0.5**0.5))


ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "gelu": _gelu,
    "gelu_new": partial(nn.gelu, approximate=True),
    "gelu_pytorch_tanh": partial(nn.gelu, approximate=True),
    "quick_gelu": lambda x: x * nn.sigmoid(1.702 * x),
    "relu": nn.relu,
    "silu": nn.silu,
}
LayerNorm = partial(nn.LayerNorm, use_fast_variance=False)


class Layer(nn.Module):
    """Self-attention, then a feed-forward network. A token attends within its own segment.

    Attributes:
        norm_first: Normalise before each of the two, as ViT does. BERT normalises after.
        scaled: Multiply their outputs by learned vectors, as DINOv2 does.
        unnormalised: The parts, ``"attention"`` or ``"feed"``, that have no norm.
        biased: Whether the dense layers and the norms have biases.
        gated: The feed-forward network is a gated linear unit (Shazeer 2020).
        rotary: The base of the wavelengths of `rotated`, if queries and keys are rotated.
        reach: A token attends only to those at most this far away.
    """

    heads: int
    inner: int
    activation: str = "gelu"
    epsilon: float = 1e-12
    norm_first: bool = False
    scaled: bool = False
    dropout: float = 0.0
    attention_dropout: float = 0.0
    unnormalised: tuple[str, ...] = ()
    biased: bool = True
    gated: bool = False
    rotary: float | None = None
    reach: int | None = None

    @nn.compact
    def __call__(
        self,
        x: Float[Array, "batch tokens width"],
        segments: Int[Array, "batch tokens"] | None = None,
        train: bool = False,
        only_first: bool = False,
        places: Int[Array, "#batch tokens"] | None = None,
        offsets: Float[Array, "heads tokens tokens"] | None = None,
        queries: Float[Array, "batch queries width"] | None = None,
    ) -> Array:
        """The tokens' next states.

        Args:
            x: The tokens' states.
            segments: Equal for the tokens that attend to each other.
            train: Apply dropout.
            only_first: Work out the result for the first token alone.
            places: Each token's position in its text, for ``rotary``.
            offsets: Added to the scores of attention.
            queries: These attend to the tokens, and what they gather replaces them. The result
                has a row for each.
        """
        width, kept = x.shape[-1], 1 if only_first else x.shape[1]
        dense = partial(nn.Dense, use_bias=self.biased)

        def attend(x: Array) -> Array:
            asking = x[:, :kept] if queries is None else queries
            query, key, value = (
                dense(width, name=name)(y).reshape(*y.shape[:2], self.heads, -1).swapaxes(1, 2)
                for name, y in (("query", asking), ("key", x), ("value", x))
            )
            if self.rotary is not None and places is not None:
                query = rotated(query, places[:, :kept], self.rotary)
                key = rotated(key, places, self.rotary)
            mixed = self._gathered(query, key, value, segments, offsets, train)
            return dense(width, name="mix")(mixed.swapaxes(1, 2).reshape(asking.shape))

        def feed_forward(x: Array) -> Array:
            x = dense(self.inner * (1 + self.gated), name="up")(x)
            hidden = ACTIVATIONS[self.activation](x[..., : self.inner])
            return dense(width, name="down")(
                hidden * x[..., self.inner :] if self.gated else hidden
            )

        def normalise(name: str, x: Array) -> Array:
            if name in self.unnormalised:
                return x
            return LayerNorm(self.epsilon, use_bias=self.biased, name=f"{name}_norm")(x)

        for name, part in (("attention", attend), ("feed", feed_forward)):
            change = dropout(
                part(normalise(name, x) if self.norm_first else x), self.dropout, train
            )
            if self.scaled:
                change *= self.param(f"{name}_scale", nn.initializers.ones, (width,))
            x = change if part is attend and queries is not None else x[:, :kept] + change
            x = x if self.norm_first else normalise(name, x)
        return x

    @nn.nowrap
    def _gathered(
        self,
        query: Float[Array, "batch heads queries size"],
        key: Float[Array, "batch heads tokens size"],
        value: Float[Array, "batch heads tokens size"],
        segments: Array | None,
        offsets: Array | None,
        train: bool,
    ) -> Float[Array, "batch heads queries size"]:
        """Each query's mean of the values, weighted by attention."""
        queries, tokens, part = query.shape[2], key.shape[2], jax.lax.dynamic_slice_in_dim

        def block(start: Array | int, rows: int) -> Array:
            reach = tokens if self.reach is None else self.reach
            columns = min(rows + 2 * reach, tokens)
            first = 0 if columns == tokens else jnp.clip(start - reach, 0, tokens - columns)
            asked = part(query, start, rows, 2) * query.shape[-1] ** -0.5
            scores = asked @ part(key, first, columns, 2).swapaxes(2, 3)
            never = jnp.finfo(scores.dtype).min
            if offsets is not None:
                scores += part(part(offsets, start, rows, 1), first, columns, 2)
            if segments is not None:
                own, others = part(segments, start, rows, 1), part(segments, first, columns, 1)
                scores = jnp.where(own[:, None, :, None] == others[:, None, None], scores, never)
            if self.reach is not None:
                apart = start - first + jnp.arange(rows)[:, None] - jnp.arange(columns)
                scores = jnp.where(abs(apart) <= self.reach, scores, never)
            weights = nn.softmax(scores)
            if train:
                weights = dropout(weights, self.attention_dropout, train)
            return weights @ part(value, first, columns, 2)

        if train or queries < _LONG:
            return block(0, queries)
        # The last block ends at the last token, and so may overlap the one before it.
        starts = np.arange(0, queries, _BLOCK).clip(max=queries - _BLOCK)
        *blocks, last = jax.lax.map(partial(block, rows=_BLOCK), starts)
        return jnp.concatenate([*blocks, last[:, :, len(blocks) * _BLOCK - queries :]], 2)


def rotated(
    x: Float[Array, "batch heads tokens size"], places: Int[Array, "#batch tokens"], base: float
) -> Array:
    """Rotary positions (Su et al. 2024).

    Features ``i`` and ``i + size / 2`` turn together, by ``place / base ** (2 i / size)``.
    """
    size = x.shape[-1]
    # As in training, the frequencies are rounded to float32 at each step.
    wavelengths = base ** (np.arange(0, size, 2, dtype=np.float32) / np.float32(size)).astype(float)
    angles = places[:, None, :, None] * (1 / wavelengths.astype(np.float32))
    (one, other), cos, sin = jnp.split(x, 2, -1), jnp.cos(angles), jnp.sin(angles)
    return jnp.concatenate([one * cos - other * sin, other * cos + one * sin], -1)
