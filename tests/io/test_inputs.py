import io
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from lfc_jax import InputError, read_glove
from lfc_jax.io.content.features import read_features
from lfc_jax.io.formats import matrices
from lfc_jax.io.tags.conll import read_conll
from lfc_jax.text import Vocabulary, tokenize


def npy(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        "item,a,b\n007,0.5,-2\nx,1e3,1\n",
        "item;a;b\n007;0,5;-2\nx;1000;TRUE\n",
        ",item,a,b,label\n0,007,.5,-2,u\n1,x,1000,1,v\n",
        'item,a,b\n007,0.5,\u22122\nx,"1,000",1\n',
        "Made by,me,today\nitem,a,b\n007,0.5,-2\nx,1000,1\n",
        "item;a;b\n007;0,5;-2\nx;1.000,0;1\n",
        "item;a;b\n007;0,5;-2\nx;1\u00a0000;1\n",
        "item,a,b\n,kg,-\n007,0.5,-2\nx,1000,1\nTotal,1000.5,-1\n",
        "item,file,a,b,taken\n007,p.jpg,0.5,-2,2024-01-31\nx,q.jpg,1000,1,31.01.2024\n",
        '{"item": "007", "a": 0.5, "b": -2}\n{"item": "x", "b": true, "a": "1e3"}\n',
    ],
)
def test_feature_tables(write, content):
    inputs = read_features(write(content, "f.csv"))
    assert (inputs.items.tolist(), inputs.columns) == (["007", "x"], ("a", "b"))
    assert_allclose(inputs.values, [[0.5, -2], [1000, 1]])


def test_texts_come_from_a_table_a_file_or_a_list(write):
    sources = (
        write('item,text\n0,"Good, very"\n1,bad\n', "f.csv"),
        write("Good, very\r\nbad\r\n", "f.txt"),
    )
    for source in (*sources, ["Good, very", "bad"]):
        assert read_features(source).values == [["good", ",", "very"], ["bad"]]
    assert tokenize("naïve हिन्दी 好看") == ["naïve", "हिन्दी", "好", "看"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("f.csv", "item,a\nt,1\nu,\nv,NaN\n", "row 3: column 'a'.*'u', 'v'"),
        ("f.csv", "item,a\nt,1\nt,2\n", "row 3: item 't' has features twice"),
        ("f.csv", "item;a\nt;1,234\n", "fraction or thousands"),
        ("f.csv", "item;a\nt;1.234\nu;0,5\n", "fraction or thousands"),
        ("f.csv", "item,a\nt,1\nu,2\nv,about 3\n", "row 4: column 'a' holds 'about 3'"),
        ("f.csv", "item,a,b\nt,5%,1\n", "row 2: column 'a' holds '5%'"),
        ("f.jsonl", '{"item": 1, "v": [1, 2]}{"item": 2, "v": [1]}', "record 2.*no list of 2"),
        ("f.csv", "item,label\nt,1\n", "no feature columns"),
        ("f.npy", npy(np.array([[1.0], [np.nan]])), "NaN or infinity in 1 item: '1'"),
        ("f.npy", npy(np.array([{}], object)), "not a whole .npy array"),
        ("f.npy", npy(np.ones(9))[:-8], "not a whole .npy array"),
        ("f.npy", npy(np.array(["a"])), "a row of numbers"),
    ],
    ids=range(12),
)
def test_bad_features(write, name, content, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read_features(write(content, name))


def test_a_column_of_words_is_named_and_not_used(write):
    inputs = read_features(write("item,a,colour\nt,1,red\nu,2,\n", "f.csv"))
    assert inputs.columns == ("a",)
    assert "not used as features" in inputs.notes[0] and "'colour'" in inputs.notes[0]


def test_a_column_of_vectors(tmp_path):
    frame = pd.DataFrame({"item": [5, 6], "v": [[1, 2.5], [3, 4]], "size": [7, 8]})
    frame.set_index("item").to_parquet(tmp_path / "f.parquet")
    inputs = read_features(tmp_path / "f.parquet")
    assert (inputs.items.tolist(), inputs.columns) == ([5, 6], ("v_0", "v_1", "size"))
    assert inputs.values.tolist() == [[1, 2.5, 7], [3, 4, 8]]


@pytest.mark.parametrize("dtype", ["float16", "float64", "uint8"])
def test_a_large_array_is_mapped_and_never_copied_whole(write, monkeypatch, dtype):
    monkeypatch.setattr(matrices, "_MOST_LOADED_BYTES", 20_000)
    monkeypatch.setattr("lfc_jax._numerics.rows._BLOCK_NUMBERS", 20_000)
    array = np.random.default_rng(0).integers(99, size=(500, 40, 100)).astype(dtype)
    path, some = write(npy(array), "f.npy"), np.arange(500)[::-2]
    tracemalloc.start()
    inputs = read_features(path)
    chosen = [inputs.select(pd.Index(items), "a").values for items in (range(3, 500), some)]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < array.nbytes / 4
    assert isinstance(inputs.values, np.memmap)
    assert np.array_equal(chosen[0], array[3:].reshape(497, -1))
    assert np.array_equal(chosen[1], array[some].reshape(250, -1))


def test_conll_columns(write):
    text = "-DOCSTART- O O\n\nNew B-LOC ?\nYork\tI-LOC ?\n\n\n? O O\n\na O ?\nb O O"
    tagged = read_conll(write(text.replace("\n", "\r\n"), "t.txt"))
    crowd = tagged.crowd()
    assert tagged.inputs().values == [["New", "York"], ["?"], ["a", "b"]]
    assert (crowd.item.tolist(), crowd.worker.tolist()) == ([0, 1, 1, 2], [0, 0, 1, 0])
    assert crowd.classes[crowd.label[0]].tolist() == ["B-LOC", "I-LOC"]
    assert f"only part of a sentence, the first from {tagged.name}, line 9" in crowd.describe()[-1]
    with pytest.raises(InputError, match="line 2: 2 columns, but line 1 has 3"):
        read_conll(write("a O O\nb O\n", "t.txt"))


@pytest.mark.parametrize("head", ["", "4 2\n", "\ufeff"])
def test_glove(write, head):
    path = write(head + "the 1 2\r\n. . . 7 7\n. 3 4\nrome -1 0.5\n", "g.txt")
    vectors, found = read_glove(path, Vocabulary(("the", "Rome", ".", "absent")))
    assert found[-4:].tolist() == [True, True, True, False]
    assert_allclose(vectors[[0, -4, -3, -2]], [[0, 0], [1, 2], [-1, 0.5], [3, 4]])
    assert vectors[-1].any()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a 1 2\nb 1\n", "line 2"),
        ("a 1 2\nb 1 2 3\n", "line 2"),
        ("a 1 x\n", "line 1"),
        ("z 1 2\n", "no vector"),
    ],
)
def test_bad_glove(write, content, message):
    with pytest.raises(InputError, match=message):
        read_glove(write(content, "g.txt"), Vocabulary(("a", "b")))
