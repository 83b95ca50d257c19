"""Tiny random encoders, in folders laid out as published models are."""

import json
from pathlib import Path
from string import ascii_lowercase, digits, punctuation

import numpy as np
from safetensors.numpy import save_file

WIDTH, HEADS, INNER, DEPTH, LONGEST = 16, 2, 24, 2, 64
PATCH, SIDE = 4, 16
WORDS = ("the", "film", "is", "good", "bad", "great", "dull", "in", "rome", "ann")

# Each layer's query, key, value, mix, first norm, up, down and second norm.
_SELF = [f"attention.self.{name}" for name in ("query", "key", "value")]
_ATTENTION = [name.replace("self", "attention") for name in _SELF]
_MIX, _UP, _DOWN = "attention.output.dense", "intermediate.dense", "output.dense"
_BERT = [*_SELF, _MIX, "attention.output.LayerNorm", _UP, _DOWN, "output.LayerNorm"]
_LINEAR = [f"attention.{name}_lin" for name in ("q", "k", "v", "out")]
_PROJECTIONS = [f"self_attn.{name}_proj" for name in ("q", "k", "v", "out")]
_TOWER = [*_PROJECTIONS, "layer_norm1", "mlp.fc1", "mlp.fc2", "layer_norm2"]
PARTS = {
    "mpnet": [*(f"attention.attn.{x}" for x in "qkvo"), "attention.LayerNorm", *_BERT[-3:]],
    "clip": _TOWER,
    "siglip": _TOWER,
    "bert": _BERT,
    "roberta": _BERT,
    "distilbert": [*_LINEAR, "sa_layer_norm", "ffn.lin1", "ffn.lin2", "output_layer_norm"],
    "vit": [*_ATTENTION, _MIX, "layernorm_before", _UP, _DOWN, "layernorm_after"],
    "dinov2": [*_ATTENTION, _MIX, "norm1", "mlp.fc1", "mlp.fc2", "norm2"],
}
_SIZES = {"hidden_size": WIDTH, "num_hidden_layers": DEPTH, "num_attention_heads": HEADS}


def vocabulary(words=WORDS):
    """These words are one piece each, and any other is spelt out."""
    letters = [*ascii_lowercase, *digits]
    special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    pieces = [*special, *letters, *punctuation, *(f"##{x}" for x in letters), *words]
    return list(dict.fromkeys(pieces))


def text_encoder(folder, family="bert", seed=0, words=WORDS):
    """Write a lower-case text encoder with 16 features, and return its folder."""
    pieces, rng = vocabulary(words), np.random.default_rng(seed)
    tensors = {
        "embeddings.word_embeddings.weight": rng.normal(0, 1, (len(pieces), WIDTH)),
        "embeddings.position_embeddings.weight": rng.normal(0, 0.2, (LONGEST, WIDTH)),
        **_part(rng, "embeddings.LayerNorm", (WIDTH,)),
        **_layers(rng, family),
    }
    config = {"vocab_size": len(pieces), "max_position_embeddings": LONGEST, "pad_token_id": 0}
    if family == "distilbert":
        config |= {"dim": WIDTH, "n_layers": DEPTH, "n_heads": HEADS, "hidden_dim": INNER}
    else:
        config |= _SIZES | {"intermediate_size": INNER, "hidden_dropout_prob": 0.1}
        tensors["embeddings.token_type_embeddings.weight"] = rng.normal(0, 0.2, (2, WIDTH))
    folder = _write(folder, family, config, tensors)
    (folder / "vocab.txt").write_text("\n".join(pieces) + "\n")
    return folder


def image_encoder(folder, family="dinov2", seed=0):
    """Write an image encoder with 16 features, and return its folder."""
    rng, is_dino = np.random.default_rng(seed), family == "dinov2"
    learned = 6 * PATCH if is_dino else SIDE
    tensors = {
        "embeddings.cls_token": rng.normal(0, 0.2, (1, 1, WIDTH)),
        "embeddings.position_embeddings": rng.normal(
            0, 0.2, (1, 1 + (learned // PATCH) ** 2, WIDTH)
        ),
        **_part(rng, "embeddings.patch_embeddings.projection", (WIDTH, 3, PATCH, PATCH)),
        **_part(rng, "layernorm", (WIDTH,)),
        **_layers(rng, family),
    }
    config = _SIZES | {"patch_size": PATCH, "image_size": learned}
    config |= {"mlp_ratio": INNER / WIDTH} if is_dino else {"intermediate_size": INNER}
    pixels = {"image_mean": [0.5, 0.4, 0.3], "image_std": [0.2, 0.25, 0.3], "size": SIDE}
    if is_dino:
        pixels |= {"size": {"shortest_edge": SIDE + 4}, "crop_size": SIDE}
    folder = _write(folder, family, config, tensors)
    (folder / "preprocessor_config.json").write_text(json.dumps(pixels))
    return folder


def mpnet(folder):
    """It has BERT's marks in its vocabulary as well as its own, as the published one has."""
    pieces, rng = ["<s>", "<pad>", "</s>", *vocabulary(), "<mask>"], np.random.default_rng(0)
    tensors = {
        "embeddings.word_embeddings.weight": rng.normal(0, 1, (len(pieces), WIDTH)),
        "embeddings.position_embeddings.weight": rng.normal(0, 0.2, (258, WIDTH)),
        "encoder.relative_attention_bias.weight": rng.normal(0, 1, (32, HEADS)),
        **_part(rng, "embeddings.LayerNorm", (WIDTH,)),
        **_layers(rng, "mpnet"),
    }
    config = {"vocab_size": len(pieces), "max_position_embeddings": 258, "intermediate_size": INNER}
    folder = _write(folder, "mpnet", _SIZES | config, tensors)
    (folder / "vocab.txt").write_text("\n".join(pieces) + "\n")
    return folder


def modernbert(folder):
    """Its second layer is local. It has a task's head, and a vocabulary of bytes with one merge.

    Like the published one, it has a run of spaces both as a piece and as an added token.
    """
    pieces = [
        "[CLS]",
        "[SEP]",
        "[PAD]",
        *map(chr, range(33, 127)),
        "\u0120",
        ":(",
        "\u0120" * 2,
        "  ",
    ]
    ids, rng = {piece: i for i, piece in enumerate(pieces)}, np.random.default_rng(0)
    shapes = {
        "embeddings.tok_embeddings": (len(pieces), WIDTH),
        **dict.fromkeys(["embeddings.norm", "final_norm", "layers.1.attn_norm"], (WIDTH,)),
    }
    for layer in ("layers.0", "layers.1"):
        shapes |= {
            f"{layer}.attn.Wqkv": (3 * WIDTH, WIDTH),
            f"{layer}.attn.Wo": (WIDTH, WIDTH),
            f"{layer}.mlp_norm": (WIDTH,),
            f"{layer}.mlp.Wi": (2 * INNER, WIDTH),
            f"{layer}.mlp.Wo": (WIDTH, INNER),
        }
    tensors = {f"model.{name}.weight": _weight(rng, shape) for name, shape in shapes.items()}
    tensors["head.norm.weight"] = np.zeros(WIDTH)
    config = {
        "vocab_size": len(pieces),
        "max_position_embeddings": 2048,
        "intermediate_size": INNER,
        "local_attention": 6,
        "global_rope_theta": 500.0,
        "local_rope_theta": 20.0,
        "pad_token_id": ids["[PAD]"],
        "position_embedding_type": "which it never reads",
    }
    folder = _write(folder, "modernbert", _SIZES | config, tensors)
    flags = {"add_prefix_space": False, "trim_offsets": True}
    marks = {"cls": ["[CLS]", ids["[CLS]"]], "sep": ["[SEP]", ids["[SEP]"]]}
    spaces = {"id": ids["  "], "content": "  ", "normalized": True}
    tokenizer = {
        "version": "1.0",
        "added_tokens": [
            spaces | dict.fromkeys(["single_word", "lstrip", "rstrip", "special"], False)
        ],
        "pre_tokenizer": {"type": "ByteLevel", **flags},
        "post_processor": {"type": "RobertaProcessing", **marks, **flags},
        "model": {"type": "BPE", "vocab": ids, "merges": [[":", "("]]},
    }
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    (folder / "tokenizer_config.json").write_text('{"tokenizer_class": "PreTrainedTokenizerFast"}')
    return folder


def tower(folder, family):
    """CLIP or SigLIP, with one tensor of its other tower. CLIP has 8 features."""
    rng, is_clip = np.random.default_rng(0), family == "clip"
    places = is_clip + (SIDE // PATCH) ** 2
    tensors = {
        "embeddings.position_embedding.weight": rng.normal(0, 0.2, (places, WIDTH)),
        **_part(rng, "embeddings.patch_embedding", (WIDTH, 3, PATCH, PATCH)),
        **_part(rng, "post_layernorm", (WIDTH,)),
        **_layers(rng, family),
    }
    if is_clip:
        del tensors["embeddings.patch_embedding.bias"]
        tensors["embeddings.class_embedding"] = rng.normal(0, 0.2, WIDTH)
        tensors |= _part(rng, "pre_layrnorm", (WIDTH,))
    else:
        tensors |= {
            "head.probe": rng.normal(0, 1, (1, 1, WIDTH)),
            "head.attention.in_proj_weight": _weight(rng, (3 * WIDTH, WIDTH)),
            "head.attention.in_proj_bias": rng.normal(0, 0.1, 3 * WIDTH),
            **_part(rng, "head.attention.out_proj", (WIDTH, WIDTH)),
            **_part(rng, "head.layernorm", (WIDTH,)),
            **_part(rng, "head.mlp.fc1", (INNER, WIDTH)),
            **_part(rng, "head.mlp.fc2", (WIDTH, INNER)),
        }
    tensors = {f"vision_model.{name}": tensor for name, tensor in tensors.items()}
    tensors["text_model.encoder.layers.0.mlp.fc1.bias"] = np.zeros(INNER)
    sizes = _SIZES | {"intermediate_size": INNER}
    config = {"vision_config": sizes | {"patch_size": PATCH, "image_size": SIDE}}
    config["text_config"] = sizes
    pixels = {"image_mean": [0.5, 0.4, 0.3], "image_std": [0.2, 0.25, 0.3]}
    if is_clip:
        tensors["visual_projection.weight"], config["projection_dim"] = _weight(rng, (8, WIDTH)), 8
        pixels |= {"size": SIDE, "crop_size": SIDE}
    else:
        pixels["size"] = {"height": SIDE, "width": SIDE}
    folder = _write(folder, family, config, tensors)
    (folder / "preprocessor_config.json").write_text(json.dumps(pixels))
    return folder


def layer_name(family, number):
    if family in ("clip", "siglip"):
        return f"encoder.layers.{number}"
    return f"{'transformer' if family == 'distilbert' else 'encoder'}.layer.{number}"


def _layers(rng, family):
    shapes = [*[(WIDTH, WIDTH)] * 4, (WIDTH,), (INNER, WIDTH), (WIDTH, INNER), (WIDTH,)]
    tensors = {}
    for layer in (layer_name(family, number) for number in range(DEPTH)):
        for name, shape in zip(PARTS[family], shapes, strict=True):
            tensors |= _part(rng, f"{layer}.{name}", shape)
        if family == "dinov2":
            tensors |= {f"{layer}.layer_scale{i}.lambda1": rng.uniform(0.5, 1, WIDTH) for i in "12"}
    return tensors


def _weight(rng, shape):
    spread = np.prod(shape[1:]) ** -0.5
    return rng.normal(0, spread, shape) if shape[1:] else rng.normal(1, 0.1, shape)


def _part(rng, name, shape):
    return {f"{name}.weight": _weight(rng, shape), f"{name}.bias": rng.normal(0, 0.1, shape[0])}


def _write(folder, family, config, tensors):
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.json").write_text(json.dumps({"model_type": family, **config}))
    save_file({k: v.astype(np.float32) for k, v in tensors.items()}, folder / "model.safetensors")
    return folder
