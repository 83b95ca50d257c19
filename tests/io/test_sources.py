"""Compression, standard input, encodings, other libraries' frames, and tables with no header."""

import bz2
import gzip
import io
import lzma
import os
import sys
import tarfile
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from openpyxl import load_workbook

from lfc_jax import InputError, aggregate
from lfc_jax.io.content.features import read_features
from lfc_jax.io.crowd import read_crowd
from lfc_jax.io.formats.glove import read_glove
from lfc_jax.io.gold.classes import read_gold, read_gold_table
from lfc_jax.io.output import write_results, write_table
from lfc_jax.io.sources import archives, files
from lfc_jax.io.tags.sequences import read_sequences
from lfc_jax.text import Vocabulary
from tests.io.helpers import rows, summary, workbook

HEADER = "item,worker,label\n"
ROWS = [("007", "Zoë", "cat"), ("007", "bo", "dog"), ("7", "Zoë", "cat")]
FRAME = pd.DataFrame(ROWS, columns=["item", "worker", "label"])
CSV = FRAME.to_csv(index=False).encode()


def zipped(members):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return content.getvalue()


def tarred(data):
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w:gz") as archive:
        member = tarfile.TarInfo("./export")
        member.size = len(data)
        archive.addfile(member, io.BytesIO(data))
    return content.getvalue()


PACKERS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda data: pa.compress(data, "zstd", asbytes=True),
    "zip": lambda data: zipped({"export": data, "__MACOSX/._export": b"\0"}),
    "tar.gz": tarred,
}


@pytest.fixture
def pipe_in(monkeypatch):
    return lambda data: monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))


@pytest.mark.parametrize("kind", PACKERS)
def test_every_reader_takes_a_compressed_file(write, kind):
    pack, book = PACKERS[kind], workbook(one=[list(FRAME), *ROWS])
    for content in (CSV, FRAME.to_json(orient="records").encode(), FRAME.to_parquet(), book):
        assert rows(read_crowd(write(pack(content), "a"))) == ROWS
    np.save(array := io.BytesIO(), np.eye(2))
    assert read_features(write(pack(array.getvalue()), "x")).values.tolist() == [[1, 0], [0, 1]]
    assert read_sequences(write(pack(b"a O O\nb O B-X\n"), "t"))[1].values == [["a", "b"]]
    vectors, _ = read_glove(write(pack(b"cat 1 2\n"), f"v.{kind}"), Vocabulary(("cat",)))
    assert vectors[-1].tolist() == [1, 2]


@pytest.mark.parametrize("kind", PACKERS)
def test_a_cut_or_oversized_archive_is_refused(write, monkeypatch, kind):
    packed = PACKERS[kind](CSV + b"".join(b"%d,a,x\n" % n for n in range(500)))
    with pytest.raises(InputError, match=r"annotations\.csv: cannot be unpacked"):
        read_crowd(write(packed[:-30]))
    monkeypatch.setattr(archives, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(InputError, match=r"bytes when unpacked.*unpack it first"):
        read_crowd(write(packed))


def test_an_archive_is_read_as_a_folder(write):
    members = {"in/ann.csv": "item,label\nt,x\n", "in/bo.csv.gz": gzip.compress(b"item,label\nt,y")}
    path = write(zipped(members | {"README.md": "Hello"}), "a.zip")
    assert rows(read_crowd(path, file_is_worker=True)) == [("t", "ann", "x"), ("t", "bo", "y")]
    with pytest.raises(InputError, match=r"a\.zip/in/b\.csv, row 2: the item is blank"):
        read_crowd(write(zipped({"in/b.csv": HEADER + ",a,x\n"}), "a.zip"))


def test_compressed_texts(write):
    assert read_features(write(gzip.compress(b"a, b\nc\n"), "x.txt.gz")).values[1] == ["c"]


@pytest.mark.parametrize("content", [CSV, gzip.compress(CSV), FRAME.to_parquet()], ids=range(3))
def test_standard_input_can_be_read_twice(pipe_in, content):
    pipe_in(content)
    assert rows(read_crowd("-")) == rows(read_crowd("-")) == ROWS


def test_standard_input_in_the_command(pipe_in, lfc, write, monkeypatch):
    pipe_in(b"item,label\n7,dog\n")
    assert "\n7,dog," in lfc("aggregate", write(CSV), "--gold", "-", "--method=vote")[1]
    assert "- is given twice" in lfc("aggregate", "-", "--gold", "-")[2]
    pipe_in(CSV + b",a,x\n")
    assert "no item, as in standard input, row 5" in lfc("aggregate", "-")[2]
    pipe_in(CSV)
    monkeypatch.setattr(files, "MAX_TEXT_BYTES", 10)
    assert "standard input: has more than 10 bytes" in lfc("aggregate", "-")[2]


@pytest.mark.skipif(sys.platform == "win32", reason="needs /dev/fd")
def test_a_pipe_may_hold_any_format():
    read, written = os.pipe()
    os.write(written, FRAME.to_parquet())
    os.close(written)
    assert rows(read_crowd(f"/dev/fd/{read}")) == ROWS
    os.close(read)


@pytest.mark.parametrize(
    ("word", "encoding", "before", "named"),
    [
        ("кот", "cp1251", 0, "Windows-1251. If 'кот' is garbled"),
        ("piñata", "cp1252", 0, "Windows-1252. If 'piñata' is garbled"),
        ("Søren", "cp1252", 40_000, "Windows-1252"),
        ("Søren", "utf-8", 40_000, None),
        ("cat", "utf-16", 0, "UTF-16."),
        ("кот", "utf-16-be", 0, "UTF-16-BE."),
    ],
)
def test_the_summary_names_any_encoding_but_utf8(write, word, encoding, before, named):
    text = HEADER + "".join(f"{n},a,dog\n" for n in range(before)) + f"t,a,{word}\n"
    crowd = read_crowd(path := write(text.encode(encoding)))
    assert word in crowd.classes
    assert f"{path} as {named}" in summary(crowd) if named else f"{path} as" not in summary(crowd)


def test_the_encoding_may_be_given(write):
    path = write((HEADER + "t,a,żółw\nu,a,koń\n").encode("cp1250"))
    for gold in ("cp1250", "utf-8"):
        known = write("item,label\nt,koń\n".encode(gold), "gold.csv")
        result = aggregate(path, "vote", gold=known, encoding="cp1250")
        assert result.labels.to_dict() == {"t": "koń", "u": "koń"}
    with pytest.raises(InputError, match="line 2: not valid UTF-8"):
        read_crowd(path, encoding="utf-8")
    for name in ("klingon", "hex", ""):
        with pytest.raises(InputError, match="--encoding: cannot read"):
            read_crowd(path, encoding=name)


OTHERS = {
    "eager": pl.DataFrame,
    "lazy": pl.LazyFrame,
    "table": pa.table,
    "batch": pa.record_batch,
}


@pytest.mark.parametrize("kind", OTHERS)
def test_polars_and_arrow_stand_for_pandas(kind):
    make, item = OTHERS[kind], [2**60 + 1, 2**60 + 2, None]
    crowd = read_crowd(
        make({"item": item, "worker": ["a"] * 3, "label": [["x", "y"], ["y"], None]})
    )
    assert rows(crowd) == [(item[0], "a", {"x", "y"}), (item[1], "a", {"y"})]
    gold = read_gold_table(make({"item": ["t"], "label": [True]}))
    assert read_gold(gold)[0].to_dict() == {"t": True}
    features = read_features(make({"item": ["t"], "x": [[1.0, 2.0]], "y": [3]}))
    assert features.values.tolist() == [[1, 2, 3]]


def test_polars_categories_and_audits():
    frame = pl.DataFrame(FRAME.to_dict("list"))
    frame = frame.cast({"worker": pl.Categorical, "label": pl.Enum(["cat", "dog", "owl"])})
    result = aggregate(frame, "vote", audit=pl.LazyFrame({"item": ["7"], "label": ["cat"]}))
    assert (result.labels["7"], list(result.probabilities)) == ("cat", ["cat", "dog", "owl"])
    assert result.audited is not None


@pytest.mark.parametrize("kind", [pa.large_binary(), pa.dictionary(pa.int8(), pa.binary())])
def test_parquet_bytes_are_text(write, kind):
    label = pa.array([b"cat", b"dog", b"cat"]).cast(kind)
    table = pa.table(FRAME).set_column(2, "label", label)
    pytest.importorskip("pyarrow.parquet").write_table(table, content := io.BytesIO())
    assert rows(read_crowd(write(content.getvalue()))) == ROWS


@pytest.mark.parametrize("delimiter", [",", ";", "\t", " "])
def test_three_columns_with_no_header(write, delimiter):
    crowd = read_crowd(write("\n".join(map(delimiter.join, ROWS))), no_header=True)
    assert rows(crowd) == ROWS
    assert "1 is the item, 2 is the worker, 3 is the label" in summary(crowd)


def test_flags_choose_among_numbered_columns(write):
    swapped = "".join(f"{w},{i},{x}\n" for i, w, x in ROWS)
    assert rows(read_crowd(write(swapped), no_header=True, worker_col="1")) == ROWS
    longer = write(swapped.replace("\n", ",noon\n"))
    assert (
        rows(read_crowd(longer, no_header=True, item_col="2", worker_col="1", label_col="3"))
        == ROWS
    )
    assert rows(read_crowd(write(workbook(one=ROWS)), no_header=True)) == ROWS
    with pytest.raises(InputError, match=r"row 1: .* looks like a header"):
        read_crowd(write(CSV), no_header=True)


def test_a_matrix_with_no_header(write):
    path = write("1,,0,1\n,0,0,1\n1,1,,0\n0,0,0,\n")
    assert aggregate(path, "vote", no_header=True).labels.to_dict() == dict(enumerate("1010"))
    with pytest.raises(InputError, match="--no-header"):
        read_crowd(path)


def test_a_matrix_of_three_workers_is_not_taken_for_item_worker_and_label(write):
    path = write("1,1,0\n0,0,0\n1,1,1\n0,0,1\n1,1,1\n")
    with pytest.raises(InputError, match=r"--worker-cols '\*'"):
        read_crowd(path, no_header=True)
    assert len(rows(read_crowd(path, no_header=True, worker_cols="*"))) == 15


@pytest.mark.parametrize("gold", ["007,dog\n", "item,label\n007,dog\n"])
def test_gold_beside_a_file_with_no_header(write, gold):
    path, gold = write(CSV.removeprefix(HEADER.encode())), write(gold, "gold.csv")
    assert aggregate(path, "vote", no_header=True, gold=gold).labels["007"] == "dog"


def test_merged_cells_hold_their_value_in_every_row(tmp_path):
    FRAME.set_index(["item", "worker"]).to_excel(path := tmp_path / "a.xlsx")
    assert load_workbook(path).active.merged_cells.ranges
    assert rows(read_crowd(path)) == ROWS


def test_text_like_a_workbooks_escapes_is_kept(tmp_path):
    frame = FRAME.assign(item=["a_x0041_x0042_", "b _x005F_ ", "tile_x0100_y0200.png"])
    write_table(frame, path := tmp_path / "a.xlsx")
    assert pd.read_excel(path)["item"].tolist() == frame["item"].tolist()
    assert b"_x0" not in zipfile.ZipFile(path).read("xl/worksheets/sheet1.xml")
    with pytest.raises(InputError, match="a cell cannot hold"):
        write_table(FRAME.assign(item="\ufffe"), path)


def test_small_ratings_keep_their_digits(tmp_path):
    table = pd.DataFrame({"lower": [1.23456789e-7, 12.3456789, 0], "confidence": 1e-9})
    write_results(table, path := tmp_path / "a.csv")
    assert path.read_text().split()[1:] == ["1.23457e-7,0.0", "12.345679,0.0", "0.0,0.0"]
