import json
import re
from pathlib import Path

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose

from lfc_jax import InputError, learning_curves, load_encoder
from lfc_jax.objectives import Consensus
from lfc_jax.training import Data, Hyper, Trainer, examples, predict, train
from tests.pretrained import tiny

SENTENCES = [["Ann", "is", "in", "Rome"], ["Rome"], ["oslo", "is", "Ann"], ["the", "Rome"]]
TAGS = np.array([[1, 0, 0, 2], [2, 0, 0, 0], [2, 0, 1, 0], [0, 2, 0, 0]])


def fine_tune(encoder, x, labels, lengths=None):
    """The predictions of a run in which only the encoder's first layer may learn."""
    module = encoder.backbone(labels.max() + 1)
    trainer = Trainer(module, Consensus(), epochs=40, freeze=["output", "encoder/layer_1"])
    data = Data(examples(x, labels, lengths=lengths), pretrained=encoder.pretrained)
    run = train(trainer, jax.random.key(0), data, Hyper(learning_rate=0.02))
    loss = learning_curves(run)["loss"]
    assert loss.iloc[-1] < loss.iloc[0] / 2
    before, after = (v["params"]["encoder"] for v in (encoder.pretrained, run.variables))
    moved = jax.tree.map(lambda a, b: np.abs(a - b).max(), before, after)
    assert moved["layer_0"]["up"]["kernel"] > 0.01 and moved["layer_1"]["up"]["kernel"] == 0
    return predict(module, run.variables, x).argmax(-1)


def test_texts(bert):
    texts, labels = ["good film", "bad film", "the film is great", "dull"], np.array([1, 0, 1, 0])
    assert fine_tune(bert, bert.prepare(texts), labels).tolist() == labels.tolist()


def test_images(image_folder, photos):
    encoder, labels = load_encoder(image_folder), np.arange(11) % 2
    assert fine_tune(encoder, encoder.prepare(photos), labels).tolist() == labels.tolist()


def test_tags(bert):
    lengths = np.array([len(words) for words in SENTENCES])
    found = fine_tune(bert, bert.prepare_words(SENTENCES), TAGS, lengths)
    real = np.arange(4) < lengths[:, None]
    assert found[real].tolist() == TAGS[real].tolist()


@pytest.mark.parametrize("padding", ["[CLS]", "[SEP]", "is"])
def test_the_backbone_starts_from_the_encoders_features(tmp_path, padding):
    """Whichever piece the model's settings call padding, none of a text's own is masked."""
    path = tiny.text_encoder(tmp_path) / "config.json"
    config = json.loads(path.read_text()) | {"pad_token_id": tiny.vocabulary().index(padding)}
    path.write_text(json.dumps(config))
    bert = load_encoder(tmp_path)
    output = {"kernel": np.zeros((tiny.WIDTH, 1)), "bias": np.zeros(1)}
    variables = {"params": bert.pretrained["params"] | {"output": output}}
    texts = [" ".join(words) for words in SENTENCES]
    pooled, words = (
        predict(bert.backbone(1), variables, x, features=True)[1]
        for x in (bert.prepare(texts), bert.prepare_words(SENTENCES))
    )
    assert_allclose(pooled, bert.pooled(texts), atol=1e-5)
    real = [row[: len(sentence)] for row, sentence in zip(words, SENTENCES, strict=True)]
    assert_allclose(np.concatenate(real), bert.words(SENTENCES, layer=2), atol=1e-5)


def test_too_long_an_input_is_not_cut_silently(bert):
    with pytest.warns(UserWarning, match="only the first 62 pieces of 1 text"):
        assert bert.prepare(["good " * 70, "bad"]).shape == (2, tiny.LONGEST)
    with pytest.raises(InputError, match="sentence 0 has 70 pieces"):
        bert.prepare_words([["good"] * 70])


def test_the_manuals_examples_run_on_a_tiny_model(text_folder, capsys):
    page = (Path(__file__).parents[2] / "docs" / "encoders.md").read_text("utf-8")
    code = "\n".join(re.findall(r"```py\n(.*?)```", page, re.DOTALL))
    exec(code.replace('"sentence-transformers/all-MiniLM-L6-v2"', repr(str(text_folder))), {})
    assert capsys.readouterr().out.splitlines() == ["(4, 17)", "(4, 16) (3, 16)", "(4, 2)"]
