"""From a published model's tensors to the parameters of our module."""

import re
from collections.abc import Callable, Iterable, Iterator

import jax
import jax.numpy as jnp
import numpy as np
from flax import traverse_util

from lfc_jax.backbones.bert import Bert, MPNet
from lfc_jax.backbones.configs import Network
from lfc_jax.backbones.layerwise import Params

# Our name of each part, and the names under which the architectures store it.
_PARTS = {
    "pieces": r"embeddings\.(word|tok)_embeddings",
    "places": r"embeddings\.position_embeddings?",
    "segment": r"embeddings\.token_type_embeddings",
    "relative": r"encoder\.relative_attention_bias",
    "norm": r"embeddings\.(LayerNorm|norm)|(post_)?layernorm",
    "first_norm": r"pre_layrnorm",
    "last_norm": r"final_norm",
    "token": r"embeddings\.(cls_token|class_embedding)|head\.probe",
    "patches": r"embeddings\.patch_embedding(s\.projection)?",
    "projection": r"visual_projection",
}
_THIRDS = ("query", "key", "value")
_FUSED = r"attn\.Wqkv|attention\.in_proj"
"""These hold the three of `_THIRDS` in one tensor."""
_LAYER_PARTS = {
    **{
        name: rf"attention\.((self|attention)\.{name}|{name[0]}_lin|attn\.{name[0]})"
        rf"|self_attn\.{name[0]}_proj|{_FUSED}"
        for name in _THIRDS
    },
    "mix": r"attention\.(output\.dense|out_lin|attn\.o|out_proj)|self_attn\.out_proj|attn\.Wo",
    "attention_norm": r"attention\.(output\.)?LayerNorm|sa_layer_norm|layernorm_before"
    r"|(layer_)?norm1|attn_norm",
    "attention_scale": r"layer_scale1\.lambda1",
    "up": r"intermediate\.dense|ffn\.lin1|mlp\.(fc1|Wi)",
    "down": r"output\.dense|ffn\.lin2|mlp\.(fc2|Wo)",
    "feed_norm": r"output\.LayerNorm|output_layer_norm|layernorm(_after)?|(layer_)?norm2|mlp_norm",
    "feed_scale": r"layer_scale2\.lambda1",
}
_TENSOR = re.compile(
    r"(?:(?:bert|distilbert|roberta|mpnet|model|vit|dinov2|vision_model)\.)?"
    r"(?:(?:encoder\.|transformer\.)?layers?\.(\d+)\.|(head)\.(?!probe))?"
    r"(.*?)(?:[._](?:weight|gamma)|[._](bias|beta))?"
)


def from_tensors(
    module: Network, names: Iterable[str], read: Callable[[str], np.ndarray]
) -> Params:
    """The module's parameters, in float32. Tensors of a task's head are never read."""
    stored = {place: name for name in names for place in _places(name)}
    params = {}
    for path, like in traverse_util.flatten_dict(_shapes(module)).items():
        is_leaf = path[-1] in ("kernel", "bias", "scale", "embedding")
        name = stored.get((path[:-1] if is_leaf else path, path[-1] == "bias"))
        if path == ("segment",) and (name is None or isinstance(module, MPNet)):
            # DistilBERT and MPNet have no segments.
            params[path] = jnp.zeros(like.shape, np.float32)
            continue
        if name is None:
            raise ValueError(f"its weights lack {'/'.join(path)}")
        value = tensor = read(name)
        if re.search(_FUSED, name):
            value = np.array_split(tensor, 3)[_THIRDS.index(path[-2])]
        value = _laid_out(path[-1], value)
        if value.shape != like.shape or value.dtype.kind in "iub":
            raise ValueError(
                f"its tensor {name} is {tensor.dtype}{list(tensor.shape)}, which does not fit "
                "its config.json"
            )
        params[path] = jnp.asarray(np.ascontiguousarray(value, np.float32))
    return traverse_util.unflatten_dict(params)


def _places(name: str) -> Iterator[tuple[tuple[str, ...], bool]]:
    """The path of each part that a tensor belongs to, and whether it is the bias."""
    if found := _TENSOR.fullmatch(name):
        layer, head, part, bias = found.groups()
        within = (f"layer_{layer}",) if layer else (head,) if head else ()
        for ours, theirs in (_LAYER_PARTS if within else _PARTS).items():
            if re.fullmatch(theirs, part):
                yield (*within, ours), bias is not None


def _laid_out(leaf: str, tensor: np.ndarray) -> np.ndarray:
    if leaf == "kernel":
        return (
            (tensor.transpose(0, 2, 3, 1) if tensor.ndim == 4 else tensor)
            .reshape(len(tensor), -1)
            .T
        )
    if leaf == "token":
        return tensor.ravel()
    return tensor[0] if leaf == "segment" or (leaf == "places" and tensor.ndim == 3) else tensor


def _shapes(module: Network) -> Params:
    """The layers after the first have parameters alike, so two are traced."""
    shape = (1, 1) if isinstance(module, Bert) else (1, module.patch, module.patch, 3)
    shallow, x = module.clone(depth=min(module.depth, 2)), np.zeros(shape, np.int32)
    shapes = dict(jax.eval_shape(lambda: shallow.init(jax.random.key(0), x))["params"])
    return shapes | {f"layer_{number}": shapes["layer_1"] for number in range(2, module.depth)}
