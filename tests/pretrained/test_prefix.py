"""An encoder's prefix and truncation, and the model folders that depend on them."""

import io
import json
import shutil

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import lfc_jax
from lfc_jax import InputError, Model, load_encoder
from tests.pretrained import tiny

TEXTS = ["good film", "bad film", "the film is great", "dull"] * 5
CROWD = pd.DataFrame(
    [(item, worker, item % 2) for item in range(len(TEXTS)) for worker in "ab"],
    columns=["item", "worker", "label"],
)


def test_a_prefix_is_put_before_each_text_and_has_its_own_cache(bert, lfc, write):
    plain, expected = bert.pooled(["good"]), bert.pooled(["the film: good"])
    assert abs(plain - expected).max() > 0.1
    flags = "--encoder", bert.name, "--prefix", "the film: "
    _, out, err = lfc("embed", write("good\n", "texts.txt"), *flags)
    assert "after the prefix 'the film: '" in err
    for table in (pd.read_csv(io.StringIO(out)), lfc_jax.embed(["good"], bert, prefix=flags[-1])):
        assert_allclose(table.set_index("item"), expected, atol=1e-5)
    assert_allclose(bert.pooled(["good"]), plain)


def test_e5_is_known_by_its_card_and_its_prefix_can_be_dropped(tmp_path):
    folder = tiny.text_encoder(tmp_path / "mine")
    plain = load_encoder(folder).weights_hash
    for name, prefix in [("Tuned from e5-small-v2", ""), ("e5-small-v2", "query: ")]:
        (folder / "README.md").write_text(f"---\nmodel-index:\n- name: {name}\n---\n")
        assert load_encoder(folder).prefix == prefix
    assert load_encoder(folder, prefix="").weights_hash == plain


def test_a_prefix_that_cannot_be_used_is_refused(bert, image_folder):
    with pytest.raises(InputError, match="is an encoder of images, and takes no --prefix"):
        load_encoder(image_folder, prefix="a photo of ")
    with pytest.raises(InputError, match="--prefix needs an --encoder"):
        lfc_jax.embed(["good"], prefix="query: ")
    with pytest.raises(InputError, match="only 64 pieces at once, and the prefix has 62"):
        lfc_jax.embed(["good"], bert, prefix="the " * 62)


def test_a_saved_truncation_holds_for_texts_and_not_for_words(bert, tmp_path):
    folder = shutil.copytree(bert.folder, tmp_path / "short")
    (folder / "config_sentence_transformers.json").write_text('{"truncate_dim": 5}')
    short = load_encoder(folder)
    assert short.width == 5
    assert_allclose(short.pooled(TEXTS), bert.pooled(TEXTS)[:, :5], atol=1e-6)
    assert short.words([["good"]]).shape == (1, tiny.WIDTH)


def test_a_model_keeps_its_prefix_wherever_the_encoder_goes(bert, lfc, write, tmp_path):
    crowd, texts = write(CROWD.to_csv(index=False), "crowd.csv"), write("\n".join(TEXTS), "t.txt")
    flags = "--features", texts, "--encoder", bert.name, "--prefix", "the "
    assert lfc("train", crowd, *flags, "--method", "ridge", "--out", tmp_path / "model")[0] == 0
    by_hand = lfc_jax.train(CROWD, [f"the {text}" for text in TEXTS], "ridge", encoder=bert)
    expected = by_hand.predict(["the great", "the bad"])
    for encoder in (None, bert, shutil.copytree(bert.folder, tmp_path / "e5-small")):
        found = Model.load(tmp_path / "model", encoder=encoder).predict(["great", "bad"])
        assert_allclose(found["p_1"], expected["p_1"], atol=1e-4)
    assert "after the prefix 'the '" in lfc("aggregate", crowd, *flags)[2]


@pytest.mark.parametrize(("then", "now"), [("e5-small", "mine"), ("mine", "e5-small")])
def test_a_folder_with_no_record_of_its_prefix_finds_it(tmp_path, then, now):
    encoder = tiny.text_encoder(tmp_path / then)
    model = lfc_jax.train(CROWD, TEXTS, "ridge", encoder=encoder)
    expected = model.predict(TEXTS)
    model.save(folder := tmp_path / "model")
    stored = json.loads((folder / "model.json").read_text())
    assert stored["inputs"].pop("prefix") == "query: " * (then != "mine")
    (folder / "model.json").write_text(json.dumps(stored))
    moved = encoder.rename(tmp_path / now)
    # The releases that wrote such folders ignored this.
    (moved / "config_sentence_transformers.json").write_text('{"truncate_dim": 5}')
    assert_frame_equal(Model.load(folder, encoder=moved).predict(TEXTS), expected)
    assert np.ptp(expected["p_1"]) > 0.5
