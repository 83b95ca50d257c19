"""MPNet, ModernBERT, CLIP and SigLIP, against what transformers gave."""

import json

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from safetensors.numpy import load_file, save_file

from lfc_jax import InputError, load_encoder
from tests.pretrained import recorded, tiny

THEIRS = json.loads(recorded.FILE.read_text())
CLOSE = {"atol": 1e-5, "rtol": 0}


def model(tmp_path, family, file="config.json", **changes):
    folder = recorded.MODELS[family](tmp_path / family)
    (folder / file).write_text(json.dumps(json.loads((folder / file).read_text()) | changes))
    return folder


def through_the_backbone(encoder, x):
    output = {"kernel": np.zeros((encoder.width, 1)), "bias": np.zeros(1)}
    variables = {"params": encoder.pretrained["params"] | {"output": output}}
    return jax.jit(encoder.backbone(1).apply)(variables, x)[1]


@pytest.fixture
def pictures(tmp_path):
    paths = [tmp_path / f"{i}.png" for i in range(2)]
    for picture, path in zip(recorded.pictures(), paths, strict=True):
        picture.save(path)
    return paths


@pytest.mark.parametrize("family", ["mpnet", "modernbert"])
def test_texts_and_words(tmp_path, family):
    encoder, expected = load_encoder(model(tmp_path, family)), THEIRS[f"{family} pooled"]
    assert_allclose(encoder.pooled(recorded.TEXTS), expected, **CLOSE)
    padded = encoder.prepare(recorded.TEXTS)
    assert family == "mpnet" or (padded.shape[1] > 1024 and padded.shape[1] % 256)
    assert_allclose(through_the_backbone(encoder, padded), expected, **CLOSE)
    for layer in (1, 2):
        found = encoder.words([recorded.SENTENCE], layer=layer)
        assert_allclose(found, THEIRS[f"{family} words {layer}"], **CLOSE)


def test_a_prefix_that_merges_with_the_text_loses_no_piece(tmp_path):
    encoder = load_encoder(model(tmp_path, "modernbert"), prefix=recorded.PREFIX)
    found = encoder.pooled([recorded.AFTER_PREFIX])[0]
    assert_allclose(found, THEIRS["modernbert prefixed"], **CLOSE)


def test_modernberts_settings_in_either_form_are_in_its_hash(tmp_path):
    def hashed(**changes):
        return load_encoder(model(tmp_path, "modernbert", **changes)).weights_hash

    bases = {"full_attention": {"rope_theta": 500}, "sliding_attention": {"rope_theta": 20}}
    new = {"layer_types": [*bases], "rope_parameters": bases}
    overridden = {"global_attn_every_n_layers": 1, "local_rope_theta": 7, "global_rope_theta": 7}
    assert hashed(**new, **overridden) == hashed()
    others = [hashed(**{name: value}) for name, value in overridden.items()]
    # Model folders record this, under any version of tokenizers.
    assert hashed().startswith("5c4cddc4708f656f")
    assert len({hashed(), hashed(local_attention=8), *others}) == 5


@pytest.mark.parametrize("family", ["clip", "siglip"])
def test_images(tmp_path, pictures, family):
    encoder, expected = load_encoder(model(tmp_path, family)), THEIRS[f"{family} pooled"]
    assert_allclose(encoder.pooled(pictures), expected, **CLOSE)
    assert_allclose(through_the_backbone(encoder, encoder.prepare(pictures)), expected, **CLOSE)


@pytest.mark.parametrize(
    ("family", "kind", "features"),
    [
        ("clip", "CLIPVisionModelWithProjection", "pooled"),
        ("clip", "CLIPVisionModel", "unprojected"),
        ("siglip", "SiglipVisionModel", "pooled"),
    ],
)
def test_a_tower_that_transformers_5_saved_alone(tmp_path, pictures, family, kind, features):
    folder = model(tmp_path, family)
    config = json.loads((folder / "config.json").read_text())["vision_config"]
    config |= {"model_type": f"{family}_vision_model", "architectures": [kind], "projection_dim": 8}
    (folder / "config.json").write_text(json.dumps(config))
    tensors = load_file(weights := folder / "model.safetensors")
    save_file({name.removeprefix("vision_model."): x for name, x in tensors.items()}, weights)
    pixels = (folder / "preprocessor_config.json").rename(folder / "processor_config.json")
    pixels.write_text(f'{{"image_processor": {pixels.read_text()}}}')
    assert_allclose(load_encoder(folder).pooled(pictures), THEIRS[f"{family} {features}"], **CLOSE)


@pytest.mark.parametrize(
    ("family", "file", "changes", "cause"),
    [
        ("mpnet", "", {"relative_attention_num_buckets": 64}, "num_buckets is 64, and only 32"),
        ("modernbert", "", {"mlp_bias": True}, "its mlp_bias is True"),
        ("modernbert", "", {"is_causal": True}, "its is_causal is True"),
        ("modernbert", "", {"hidden_activation": "mish"}, "its activation is 'mish'"),
        ("modernbert", "", {"layer_types": ["full_attention"]}, "its layer_types are not"),
        ("modernbert", "", {"rope_scaling": {"rope_type": "yarn"}}, "its rope_type is 'yarn'"),
        ("modernbert", "", {"rope_parameters": {"rope_theta": 5}}, "is no type of layer"),
        ("modernbert", "", {"local_rope_theta": None}, "rope_theta is None"),
        ("siglip", "", {"vision_config": {"vision_use_head": False}}, "its vision_use_head is"),
        ("siglip", "", {"model_type": "siglip2"}, "its architecture is 'siglip2'"),
        ("siglip", "preprocessor_", {"size": 2 * tiny.SIDE}, "prepared as 32 × 32 pixels"),
        ("clip", "preprocessor_", {"do_resize": False}, "its do_resize is False"),
    ],
)
def test_what_is_not_implemented_is_refused_by_name(tmp_path, family, file, changes, cause):
    with pytest.raises(InputError, match=f"cannot be used as an encoder: .*{cause}"):
        load_encoder(model(tmp_path, family, f"{file}config.json", **changes))
