"""From a published model's ``config.json`` to our module, or to the reason why there is none."""

from collections.abc import Callable, Mapping
from typing import TypedDict

from lfc_jax.backbones.bert import BUCKETS, Bert, ModernBert, MPNet
from lfc_jax.backbones.transformer import ACTIVATIONS
from lfc_jax.backbones.vit import ClipTower, SiglipTower, VisionTransformer

Config = Mapping[str, object]
Network = Bert | VisionTransformer

# Our names for settings are BERT's.
_DISTILBERT = {
    "dim": "hidden_size",
    "n_layers": "num_hidden_layers",
    "n_heads": "num_attention_heads",
    "hidden_dim": "intermediate_size",
    "activation": "hidden_act",
    "dropout": "hidden_dropout_prob",
    "attention_dropout": "attention_probs_dropout_prob",
}
# transformers leaves a setting out of the file where it has the default of its architecture.
_TOWER = {
    "hidden_size": 768,
    "intermediate_size": 3072,
    "num_hidden_layers": 12,
    "num_attention_heads": 12,
    "image_size": 224,
}
_CLIP = _TOWER | {"patch_size": 32, "hidden_act": "quick_gelu", "layer_norm_eps": 1e-5}
_SIGLIP = _TOWER | {"patch_size": 16, "hidden_act": "gelu_pytorch_tanh", "layer_norm_eps": 1e-6}
_CLIP_FEATURES = 512
_GLOBAL, _LOCAL = "full_attention", "sliding_attention"


class _Sizes(TypedDict):
    width: int
    depth: int
    heads: int
    inner: int
    activation: str
    epsilon: float
    dropout: float
    attention_dropout: float


def from_config(config: Config) -> Network:
    """The module that a ``config.json`` describes, or a ValueError that says why there is none."""
    family = config.get("model_type")
    if not isinstance(family, str) or family not in _FAMILIES:
        known = ", ".join(name for name in _FAMILIES if not name.endswith("_vision_model"))
        raise ValueError(f"its architecture is {family!r}, and not one of {known}")
    return _FAMILIES[family](config)


def _bert(config: Config, counts_from_padding: bool = False, kind: type[Bert] = Bert) -> Bert:
    """RoBERTa numbers its positions from the one after its padding's id."""
    check_settings(config, position_embedding_type="absolute", is_decoder=False)
    padding = _whole(config, "pad_token_id", int(counts_from_padding))
    return kind(
        _whole(config, "vocab_size"),
        _whole(config, "max_position_embeddings"),
        padding=padding,
        first_position=padding + 1 if counts_from_padding else 0,
        **_sizes(config),
    )


def _distilbert(config: Config) -> Bert:
    return _bert({_DISTILBERT.get(name, name): value for name, value in config.items()})


def _roberta(config: Config) -> Bert:
    return _bert(config, counts_from_padding=True)


def _mpnet(config: Config) -> Bert:
    check_settings(config, relative_attention_num_buckets=BUCKETS, pad_token_id=1)
    return _bert(config, counts_from_padding=True, kind=MPNet)


def _modernbert(config: Config) -> ModernBert:
    """Its files often hold settings of BERT's that it never reads, so ours are all replaced."""
    check_settings(config, attention_bias=False, mlp_bias=False, norm_bias=False)
    check_settings(config, is_causal=False, causal_mask=False, is_decoder=False)
    own = {
        "hidden_act": config.get("hidden_activation", "gelu"),
        "layer_norm_eps": _real(config, "norm_eps", 1e-5),
        "hidden_dropout_prob": config.get("mlp_dropout"),
        "attention_probs_dropout_prob": config.get("attention_dropout"),
    }
    sizes = _sizes({**config, **own})
    check_settings(config, head_dim=sizes["width"] // sizes["heads"])
    every = _whole(config, "global_attn_every_n_layers", 3)
    kinds = config.get("layer_types") or [
        _LOCAL if number % every else _GLOBAL for number in range(sizes["depth"])
    ]
    if not isinstance(kinds, list) or len(kinds) != sizes["depth"] or {*kinds} - {_GLOBAL, _LOCAL}:
        raise ValueError(f"its layer_types are not {_GLOBAL} or {_LOCAL} for each layer")
    bases = (
        _rotary_base(config, _GLOBAL, "global_rope_theta", 160_000),
        _rotary_base(config, _LOCAL, "local_rope_theta", 10_000),
    )
    return ModernBert(
        _whole(config, "vocab_size"),
        _whole(config, "max_position_embeddings"),
        padding=_whole(config, "pad_token_id", 0),
        local=tuple(number for number, kind in enumerate(kinds) if kind == _LOCAL),
        reach=_whole(config, "local_attention", 128) // 2,
        bases=bases,
        **sizes,
    )


def _rotary_base(config: Config, layers: str, old_name: str, default: float) -> float:
    """transformers 5 has settings for each type of layer, where 4 had two numbers."""
    by_type = _part(config, "rope_parameters")
    if unknown := sorted(by_type.keys() - {_GLOBAL, _LOCAL}):
        raise ValueError(f"its rope_parameters have {unknown[0]!r}, which is no type of layer")
    rope = {"rope_theta": config.get(old_name, default), **_part(by_type, layers)}
    rope |= _part(config, "rope_scaling")
    check_settings(rope, rope_type="default", type="default", partial_rotary_factor=1)
    return _real(rope, "rope_theta")


def _vit(config: Config, scaled: bool = False) -> VisionTransformer:
    check_settings(config, use_swiglu_ffn=False, qkv_bias=True)
    return VisionTransformer(*_patches(config), scaled=scaled, **_sizes(config))


def _dinov2(config: Config) -> VisionTransformer:
    inner = int(_whole(config, "hidden_size") * _real(config, "mlp_ratio"))
    return _vit({"layer_norm_eps": 1e-6, **config, "intermediate_size": inner}, scaled=True)


def _clip(config: Config) -> ClipTower:
    """A tower that was saved alone has the projection only if its class says so."""
    tower = _tower(config, _CLIP)
    is_projected = config["model_type"] == "clip" or "WithProjection" in str(
        config.get("architectures")
    )
    shared = _whole(config, "projection_dim", _CLIP_FEATURES) if is_projected else None
    return ClipTower(*_patches(tower), shared=shared, **_sizes(tower))


def _siglip(config: Config) -> SiglipTower:
    tower = _tower(config, _SIGLIP)
    check_settings(tower, vision_use_head=True)
    return SiglipTower(*_patches(tower), **_sizes(tower))


_FAMILIES: dict[str, Callable[[Config], Network]] = {
    "bert": _bert,
    "distilbert": _distilbert,
    "roberta": _roberta,
    "xlm-roberta": _roberta,
    "mpnet": _mpnet,
    "modernbert": _modernbert,
    "vit": _vit,
    "dinov2": _dinov2,
    "clip": _clip,
    "clip_vision_model": _clip,
    "siglip": _siglip,
    "siglip_vision_model": _siglip,
}


def _tower(config: Config, defaults: Config) -> Config:
    """The settings for images, of a model of images and texts or of its tower alone."""
    if not str(config["model_type"]).endswith("_vision_model"):
        # In old files, this one overrides the other.
        old = config.get("vision_config_dict") is not None
        config = _part(config, "vision_config_dict" if old else "vision_config")
    return {**defaults, **config, "attention_probs_dropout_prob": config.get("attention_dropout")}


def _patches(config: Config) -> tuple[int, int]:
    """The side of a patch, and how many make the side of an image."""
    check_settings(config, num_channels=3)
    patch = _whole(config, "patch_size")
    return patch, _whole(config, "image_size") // patch


def _sizes(config: Config) -> _Sizes:
    if (activation := str(config.get("hidden_act", "gelu"))) not in ACTIVATIONS:
        raise ValueError(f"its activation is {activation!r}, and not {', '.join(ACTIVATIONS)}")
    width, heads = _whole(config, "hidden_size"), _whole(config, "num_attention_heads")
    if heads < 1 or width % heads:
        raise ValueError(f"its {heads} heads do not divide its width of {width}")
    return _Sizes(
        width=width,
        depth=_whole(config, "num_hidden_layers"),
        heads=heads,
        inner=_whole(config, "intermediate_size"),
        activation=activation,
        epsilon=_real(config, "layer_norm_eps", 1e-12),
        dropout=_real(config, "hidden_dropout_prob", 0),
        attention_dropout=_real(config, "attention_probs_dropout_prob", 0),
    )


def check_settings(config: Config, **implemented: object) -> None:
    """Refuse other values of these settings, which would change the arithmetic."""
    for name, only in implemented.items():
        if config.get(name) not in (None, only):
            raise ValueError(f"its {name} is {config[name]!r}, and only {only!r} is implemented")


def _real(config: Config, name: str, default: float | None = None) -> float:
    value = default if default is not None and config.get(name) is None else config[name]
    if not isinstance(value, int | float | str):
        raise TypeError(f"{name} is {value!r}, and not a number")
    return float(value)


def _whole(config: Config, name: str, default: int | None = None) -> int:
    return int(_real(config, name, default))


def _part(config: Config, name: str) -> Config:
    if not isinstance(part := config.get(name) or {}, Mapping):
        raise TypeError(f"{name} is {part!r}, and not a group of settings")
    return part
