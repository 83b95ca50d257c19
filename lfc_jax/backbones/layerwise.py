"""Run an encoder a layer at a time, so that one small program serves at every depth."""

from functools import partial

import flax.linen as nn
import jax
from jaxtyping import Array, ArrayLike, Float, PyTree

from lfc_jax.backbones.bert import Bert
from lfc_jax.backbones.transformer import Layer
from lfc_jax.backbones.vit import VisionTransformer

Params = dict[str, PyTree]


def piece_states(
    module: Bert, params: Params, ids: ArrayLike, places: ArrayLike, segments: ArrayLike, depth: int
) -> Float[Array, "rows tokens width"]:
    """The states after layer ``depth``, for rows in which each segment is a text of its own."""
    outer, (places, segments) = _outer(params), jax.device_put((places, segments))
    x = _apply(module, "embed", outer, ids, places)
    offsets = _apply(module, "offsets", outer, places)
    for number in range(depth):
        own = params[f"layer_{number}"]
        x = _layer(module.new_layer(number), False, own, x, segments, places, offsets)
    return _apply(module, "finish", outer, x) if depth == module.depth else x


def image_features(
    module: VisionTransformer, params: Params, images: ArrayLike
) -> Float[Array, "images features"]:
    """What the module gives."""
    x = _apply(module, "embed", _outer(params), images)
    for number in range(module.depth):
        x = _layer(module.new_layer(), module.is_narrowed(number), params[f"layer_{number}"], x)
    return _apply(module, "pool", _outer(params), x)


def _outer(params: Params) -> Params:
    return {name: value for name, value in params.items() if not name.startswith("layer_")}


# By default an accelerator's products keep three digits, and features would differ by machine.
@partial(jax.jit, static_argnums=(0, 1))
def _apply(module: nn.Module, method: str, params: Params, *arguments: ArrayLike) -> PyTree:
    with jax.default_matmul_precision("highest"):
        return module.apply({"params": params}, *arguments, method=method)


@partial(jax.jit, static_argnums=(0, 1))
def _layer(
    layer: Layer,
    only_first: bool,
    params: Params,
    x: Array,
    segments: Array | None = None,
    places: Array | None = None,
    offsets: Array | None = None,
) -> PyTree:
    with jax.default_matmul_precision("highest"):
        return layer.apply({"params": params}, x, segments, False, only_first, places, offsets)
