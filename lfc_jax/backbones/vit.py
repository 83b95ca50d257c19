"""The vision transformer (Dosovitskiy et al. 2021), which is also DINOv2; CLIP; and SigLIP."""

from typing import ClassVar

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, UInt8

from lfc_jax.backbones.transformer import Layer, LayerNorm


class VisionTransformer(nn.Module):
    """Gives the class token's last state for each RGB image, whose values run from 0 to 255.

    The positions were learned on ``grid`` × ``grid`` patches, and are interpolated to any other.
    """

    patch: int
    grid: int
    width: int
    depth: int
    heads: int
    inner: int
    activation: str = "gelu"
    epsilon: float = 1e-12
    scaled: bool = False
    mean: tuple[float, ...] = (127.5,)
    deviation: tuple[float, ...] = (127.5,)
    dropout: float = 0.0
    attention_dropout: float = 0.0

    has_class_token: ClassVar[bool] = True
    has_patch_bias: ClassVar[bool] = True

    def setup(self) -> None:
        normal = nn.initializers.normal(0.02)
        self.patches = nn.Dense(self.width, use_bias=self.has_patch_bias)
        self.token = self.param("token", normal, (self.width,))
        self.places = self.param(
            "places", normal, (self.has_class_token + self.grid**2, self.width)
        )
        self.drop = nn.Dropout(self.dropout)
        self.layer = [self.new_layer() for _ in range(self.depth)]
        self.norm = LayerNorm(self.epsilon)

    @property
    def features(self) -> int:
        """The length of a result."""
        return self.width

    @property
    def arithmetic(self) -> list[object]:
        """What decides the results beside the weights. Model folders record a hash of it."""
        return [self.depth, self.heads, self.activation, self.epsilon]

    @nn.nowrap
    def is_narrowed(self, number: int) -> bool:
        """Whether nothing reads this layer's output but for the class token."""
        return self.has_class_token and number == self.depth - 1

    @nn.nowrap
    def new_layer(self) -> Layer:
        return Layer(
            self.heads,
            self.inner,
            self.activation,
            self.epsilon,
            norm_first=True,
            scaled=self.scaled,
            dropout=self.dropout,
            attention_dropout=self.attention_dropout,
        )

    def embed(self, images: UInt8[Array, "batch rows columns 3"]) -> Array:
        """The input of the first layer: the class token, and then the patches row by row."""
        first = jnp.broadcast_to(self.token + self.places[0], (len(images), 1, self.width))
        return jnp.concatenate([first, self._placed_patches(images, self.places[1:])], 1)

    def _placed_patches(self, images: Array, places: Float[Array, "patches width"]) -> Array:
        n, side = len(images), self.patch
        rows, columns = images.shape[1] // side, images.shape[2] // side
        x = images[:, : rows * side, : columns * side]
        x = (x - jnp.asarray(self.mean)) / jnp.asarray(self.deviation)
        x = x.reshape(n, rows, side, columns, side * 3).swapaxes(2, 3)
        places = jnp.einsum(
            "ra,cb,abw->rcw",
            bicubic(self.grid, rows),
            bicubic(self.grid, columns),
            places.reshape(self.grid, self.grid, -1),
        )
        return self.patches(x.reshape(n, rows * columns, -1)) + places.reshape(rows * columns, -1)

    def pool(self, x: Float[Array, "batch tokens width"]) -> Float[Array, "batch features"]:
        """The result, from the output of the last layer."""
        return self.norm(x[:, 0])

    def __call__(self, images: UInt8[Array, "batch rows columns 3"], train: bool = False) -> Array:
        x = self.drop(self.embed(images), deterministic=not train)
        for number, layer in enumerate(self.layer):
            x = layer(x, None, train, only_first=self.is_narrowed(number))
        return self.pool(x)


class ClipTower(VisionTransformer):
    """CLIP's encoder of images (Radford et al. 2021), which also normalises its first states.

    The class token is projected to the ``shared`` features of images and texts, if it has those.
    """

    shared: int | None = None

    has_patch_bias: ClassVar[bool] = False

    def setup(self) -> None:
        super().setup()
        self.first_norm = LayerNorm(self.epsilon)
        self.projection = nn.Dense(self.features, use_bias=False)

    @property
    def features(self) -> int:
        return self.shared or self.width

    @property
    def arithmetic(self) -> list[object]:
        return [*super().arithmetic, self.shared]

    def embed(self, images: UInt8[Array, "batch rows columns 3"]) -> Array:
        return self.first_norm(super().embed(images))

    def pool(self, x: Float[Array, "batch tokens width"]) -> Float[Array, "batch features"]:
        pooled = super().pool(x)
        return self.projection(pooled) if self.shared else pooled


class SiglipTower(VisionTransformer):
    """SigLIP's encoder of images (Zhai et al. 2023).

    It has no class token. A learned ``token`` attends to the patches' last states instead.
    """

    has_class_token: ClassVar[bool] = False

    def setup(self) -> None:
        super().setup()
        self.head = Layer(
            self.heads,
            self.inner,
            self.activation,
            self.epsilon,
            norm_first=True,
            unnormalised=("attention",),
        )

    def embed(self, images: UInt8[Array, "batch rows columns 3"]) -> Array:
        return self._placed_patches(images, self.places)

    def pool(self, x: Float[Array, "batch tokens width"]) -> Float[Array, "batch features"]:
        token = jnp.broadcast_to(self.token, (len(x), 1, self.width))
        return self.head(self.norm(x), only_first=True, queries=token)[:, 0]


def bicubic(old: int, new: int) -> Float[np.ndarray, "new old"]:
    """The matrix that resamples a line, with Keys's kernel at −3/4 and the edges repeated.

    These models were trained with that kernel; ``jax.image.resize`` has −1/2.

    >>> bicubic(2, 1).tolist()
    [[0.5, 0.5]]
    """
    centre = (np.arange(new)[:, None] + 0.5) * old / new - 0.5
    taps = np.floor(centre).astype(int) + np.arange(-1, 3)
    d, a = np.abs(taps - centre), -0.75
    weights = np.where(d <= 1, ((a + 2) * d - a - 3) * d**2 + 1, a * (((d - 5) * d + 8) * d - 4))
    return np.einsum("nt,nto->no", weights, np.eye(old)[taps.clip(0, old - 1)]).astype(np.float32)
