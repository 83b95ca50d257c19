"""BERT (Devlin et al. 2019), which is also E5, DistilBERT and RoBERTa; MPNet; and ModernBERT."""

from dataclasses import dataclass, field

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from lfc_jax.backbones.transformer import Layer, LayerNorm

POOLINGS = ("mean", "cls", "max")
BUCKETS = 32
"""MPNet's relative positions fall in this many buckets."""


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class WordPieces:
    """Sentences to tag. The second axis is the words, so that training can cut it to length.

    The marks that open and close a sentence lie with its first and last word, and are not ``own``.
    """

    ids: Int[Array, "batch words pieces"]
    own: Bool[Array, "batch words pieces"]
    extra: int = field(metadata={"static": True})
    """The most by which a sentence's pieces outnumber its words."""


class Bert(nn.Module):
    """Gives a vector for each text of ids, or for each word of `WordPieces`.

    The attention mask hides the run of ``padding`` that ends a row. Within a text, that id is a
    piece like any other.
    """

    vocabulary: int
    positions: int
    width: int
    depth: int
    heads: int
    inner: int
    activation: str = "gelu"
    epsilon: float = 1e-12
    padding: int = 0
    first_position: int = 0
    pooling: str = "mean"
    dropout: float = 0.1
    attention_dropout: float = 0.1

    def setup(self) -> None:
        self.pieces = nn.Embed(self.vocabulary, self.width)
        self.places = nn.Embed(self.positions, self.width)
        self.segment = self.param("segment", nn.initializers.zeros, (self.width,))
        self.norm = LayerNorm(self.epsilon)
        self.drop = nn.Dropout(self.dropout)
        self.layer = [self.new_layer(number) for number in range(self.depth)]

    @property
    def longest(self) -> int:
        """The most pieces that it reads at once."""
        return self.positions - self.first_position

    @property
    def features(self) -> int:
        """The length of a result."""
        return self.width

    @property
    def arithmetic(self) -> list[object]:
        """What decides the results beside the weights. Model folders record a hash of it."""
        return [self.depth, self.heads, self.activation, self.epsilon]

    @nn.nowrap
    def new_layer(self, number: int) -> Layer:
        return Layer(
            self.heads,
            self.inner,
            self.activation,
            self.epsilon,
            dropout=self.dropout,
            attention_dropout=self.attention_dropout,
        )

    def embed(self, ids: Int[Array, "batch tokens"], places: Int[Array, "#batch tokens"]) -> Array:
        """The input of the first layer."""
        return self.norm(
            self.pieces(ids) + self.segment + self.places(places + self.first_position)
        )

    def offsets(self, places: Int[Array, "#batch tokens"]) -> Array | None:
        """What every layer adds to the scores of attention, if anything."""
        return None

    def finish(self, x: Float[Array, "batch tokens width"]) -> Float[Array, "batch tokens width"]:
        """The last states, from the output of the last layer."""
        return x

    def states(
        self,
        ids: Int[Array, "batch tokens"],
        real: Bool[Array, "batch tokens"],
        train: bool = False,
    ) -> Float[Array, "batch tokens width"]:
        """The last states. No ``real`` token attends to one that is not."""
        places = jnp.arange(ids.shape[1])[None]
        x = self.drop(self.embed(jnp.where(real, ids, 0), places), deterministic=not train)
        offsets = self.offsets(places)
        for layer in self.layer:
            x = layer(x, real, train, places=places, offsets=offsets)
        return self.finish(x)

    def __call__(self, x: Int[Array, "batch tokens"] | WordPieces, train: bool = False) -> Array:
        if isinstance(x, WordPieces):
            return self._by_word(x, train)
        mask = jnp.cumsum((x != self.padding)[:, ::-1], 1)[:, ::-1] > 0
        states, real = self.states(x, mask, train), mask[..., None]
        if self.pooling == "cls":
            return states[:, 0]
        if self.pooling == "max":
            return states.max(1, where=real, initial=jnp.finfo(states.dtype).min)
        return (states * real).sum(1) / jnp.maximum(real.sum(1), 1)

    def _by_word(self, x: WordPieces, train: bool) -> Float[Array, "batch words width"]:
        batch, words, most = x.ids.shape
        ids, own = x.ids.reshape(batch, -1), x.own.reshape(batch, -1)
        real = own | (ids != self.padding)
        order = jnp.argsort(~real, 1)[:, : min(words + x.extra, self.longest)]
        ids, own, real = (jnp.take_along_axis(a, order, 1) for a in (ids, own, real))
        member = (order[:, None] // most == jnp.arange(words)[:, None]) & own[:, None]
        states = self.states(ids, real, train)
        return (member / jnp.maximum(member.sum(2, keepdims=True), 1)) @ states


class MPNet(Bert):
    """BERT with a learned bias on attention for each relative position (Song et al. 2020)."""

    def setup(self) -> None:
        super().setup()
        self.relative = nn.Embed(BUCKETS, self.heads)

    def offsets(self, places: Int[Array, "#batch tokens"]) -> Float[Array, "heads tokens tokens"]:
        # A text's tokens are side by side in its row, so their columns give their distances.
        tokens = places.shape[1]
        by_distance = self.relative(bucket(np.arange(1 - tokens, tokens))).T
        columns = jnp.arange(tokens)
        return by_distance[:, columns - columns[:, None] + tokens - 1]


def bucket(ahead: np.ndarray) -> np.ndarray:
    """T5's buckets: one for each distance under 8, then two for each doubling, in each direction.

    >>> bucket(np.array([0, -7, -11, -12, -16, -500, 1, 500])).tolist()
    [0, 7, 8, 9, 10, 15, 17, 31]
    """
    starts = [*range(1, 8), *(8 * 2 ** (np.arange(8) / 2))]
    return np.searchsorted(starts, abs(ahead), "right") + BUCKETS // 2 * (ahead > 0)


class ModernBert(Bert):
    """Rotary positions, gated layers and mostly local attention (Warner et al. 2024).

    Attributes:
        local: The numbers of the layers in which a token attends no further than ``reach``.
        bases: Of the rotations, in the global layers and in the local ones.
    """

    local: tuple[int, ...] = ()
    reach: int = 64
    bases: tuple[float, float] = (160_000.0, 10_000.0)

    def setup(self) -> None:
        self.pieces = nn.Embed(self.vocabulary, self.width)
        self.norm = LayerNorm(self.epsilon, use_bias=False)
        self.drop = nn.Dropout(self.dropout)
        self.layer = [self.new_layer(number) for number in range(self.depth)]
        self.last_norm = LayerNorm(self.epsilon, use_bias=False)

    @property
    def arithmetic(self) -> list[object]:
        return [*super().arithmetic, self.local, self.reach, self.bases]

    @nn.nowrap
    def new_layer(self, number: int) -> Layer:
        is_local = number in self.local
        return Layer(
            self.heads,
            self.inner,
            self.activation,
            self.epsilon,
            norm_first=True,
            dropout=self.dropout,
            attention_dropout=self.attention_dropout,
            unnormalised=() if number else ("attention",),
            biased=False,
            gated=True,
            rotary=self.bases[is_local],
            reach=self.reach if is_local else None,
        )

    def embed(self, ids: Int[Array, "batch tokens"], places: Int[Array, "#batch tokens"]) -> Array:
        return self.norm(self.pieces(ids))

    def finish(self, x: Float[Array, "batch tokens width"]) -> Float[Array, "batch tokens width"]:
        return self.last_norm(x)
