import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import lfc_jax
from lfc_jax.api import embed
from lfc_jax.io.content.features import read_features

CONLL = "Ann B-PER\nis O\n\nRome B-LOC\n"


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".jsonl", ".npy"])
def test_the_output_is_read_back_as_features(lfc, write, bert, tmp_path, suffix):
    texts = write("item,review\n2,good\n0,bad film\n1,\n", "texts.csv")
    out = tmp_path / f"features{suffix}"
    status, printed, err = lfc("embed", texts, "--encoder", bert.name, "--out", out)
    assert (status, printed) == (0, "")
    assert err.startswith("Encoded 3 texts as 16 features") and err.count("1 empty text") == 1
    found = read_features(out).select(pd.Index([0, 1, 2]), "the test")
    assert_array_equal(np.float32(found.values), bert.pooled(["bad film", "", "good"]))


def test_images_have_a_default_encoder(lfc, photos, image_folder, monkeypatch):
    monkeypatch.setattr(embed, "DEFAULT_IMAGE_ENCODER", image_folder)
    status, out, _ = lfc("embed", photos)
    table = pd.read_csv(io.StringIO(out), index_col="item", dtype=np.float32)
    assert (status, table.index.tolist()) == (0, list(range(11)))
    assert_array_equal(table, lfc_jax.load_encoder(image_folder).pooled(photos))


def test_each_encoder_finds_its_own_column(bert, image_folder, photos):
    paths = [str(photos / "3.png"), str(photos / "1.png")]
    frame = pd.DataFrame({"item": ["a", "b"], "says": ["good", "bad"], "shows": paths, "n": [1, 2]})
    for encoder, column in ((bert, "says"), (lfc_jax.load_encoder(image_folder), "shows")):
        table = lfc_jax.embed(frame, encoder)
        assert_array_equal(table.set_index("item"), encoder.pooled(frame[column]))
        assert "not used in the features frame" in table.attrs["summary"]


def test_words_have_a_row_each(lfc, write, bert, tmp_path):
    sentences, out = [["Ann", "is"], ["Rome"]], tmp_path / "words.npy"
    table = lfc_jax.embed(sentences, bert, words=True, layer=2)
    assert table.iloc[:, :3].values.tolist() == [[0, 0, "Ann"], [0, 1, "is"], [1, 0, "Rome"]]
    flags = "--encoder", bert.name, "--words", "--layer", 2, "--out", out
    assert lfc("embed", write(CONLL, "a.conll"), *flags)[0] == 0
    for found in (table.iloc[:, 3:], np.load(out)):
        assert_array_equal(found, bert.words(sentences, layer=2))


@pytest.mark.parametrize(
    ("content", "flags", "cause"),
    [
        ("item,text\na,good\n", [], "holds texts; name their --encoder"),
        ("item,x\na,1\n", [], "holds numbers, and no texts or image paths"),
        ("item,text\na,good\n", ["--out", "x.npy"], "are not 0 to 0: 'a'; write .parquet or .csv"),
        ("item,text\na,good\n", ["--out", "in.csv"], "the same run reads or writes this file"),
        ("item,text\na,good\n", ["--layer", "1"], "--layer needs --words"),
        ("item,image\na,a.png\n", [], "in.csv, row 2: there is no image 'a.png'"),
    ],
)
def test_bad_input_gives_one_line(lfc, write, tmp_path, monkeypatch, content, flags, cause):
    monkeypatch.chdir(tmp_path)
    status, _, err = lfc("embed", write(content, "in.csv"), *flags)
    assert (status, err.count("\n")) == (2, 1) and cause in err


@pytest.mark.parametrize("kept", [0, 200])
def test_a_broken_image_is_named_and_the_old_output_stays(lfc, write, photos, image_folder, kept):
    broken, out = photos / "9.png", write("old", "features.csv")
    broken.write_bytes(broken.read_bytes()[:kept])
    status, _, err = lfc("embed", photos, "--encoder", image_folder, "--out", out)
    assert (status, err.count("\n"), out.read_text()) == (2, 1, "old")
    assert err.startswith(f"lfc: error: {broken}: ")


def test_other_work_loads_none_of_the_encoders_libraries():
    script = """
import sys, lfc_jax
lfc_jax.embed, lfc_jax.load_encoder
print(*{"huggingface_hub", "tokenizers", "PIL", "torch", "transformers"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""


def test_the_output_replaces_no_image_and_no_part_of_the_encoder(photos, image_folder, write):
    listed = write("item,image\na,photos/1.png\n", "list.csv")
    encoder, photo = lfc_jax.load_encoder(image_folder), photos / "1.png"
    weights = image_folder / "model.safetensors"
    for inputs, out in ((photos, photo), (listed, photo), ([photo], photo), (photo, weights)):
        before = out.read_bytes()
        with pytest.raises(lfc_jax.InputError, match="the same run reads"):
            lfc_jax.embed(inputs, encoder, out=out)
        assert out.read_bytes() == before
