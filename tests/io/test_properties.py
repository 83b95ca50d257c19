"""Seeded random tables and random damage."""

import io
import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from lfc_jax import InputError, aggregate
from lfc_jax.data.names import encode
from lfc_jax.io.content.features import read_features
from lfc_jax.io.crowd import read_crowd
from lfc_jax.io.formats import delimited
from lfc_jax.io.gold.classes import read_gold, read_gold_table
from lfc_jax.io.labels.kinds import NUMBERS
from lfc_jax.io.output import write_table
from lfc_jax.io.repeats import sort_annotations
from lfc_jax.io.tags.sequences import read_sequences
from tests.io.helpers import FORMATS, rows, workbook
from tests.io.samples import EXPORTS, SPANS

AWKWARD = ["007", "7", "=1+1", "NA", "None", "Zoë", "车", "a,b", "a;b", "a\tb", 'a "b"', "'", "-"]
AWKWARD += ["1e5", "#N/A", "<b>", "item", "label", "@x", "2024-01-31", "\\", "Total", "(x)", "true"]


@pytest.mark.parametrize("kind", FORMATS)
def test_a_table_that_we_write_reads_back_the_same(tmp_path, kind):
    path = tmp_path / f"out.{kind}"
    for seed in range(6):
        rng = np.random.default_rng(seed)
        items = rng.permutation([*AWKWARD, "two\nlines"])[: rng.integers(1, 26)]
        workers, labels = rng.choice(AWKWARD, (2, len(items)))
        frame = pd.DataFrame({"item": items, "worker": workers, "label": labels})
        write_table(frame, path)
        assert set(rows(read_crowd(path))) == set(frame.itertuples(index=False))
        assert read_gold(read_gold_table(path))[0].to_dict() == dict(
            frame[["item", "label"]].values
        )
        numbers = rng.normal(size=(len(items), 2)) * 10.0 ** rng.integers(-20, 20, (len(items), 2))
        write_table(pd.DataFrame(numbers, columns=["p_a;b", "=p"]).assign(item=items), path)
        inputs = read_features(path)
        assert (inputs.items.tolist(), inputs.columns) == (items.tolist(), ("p_a;b", "=p"))
        assert_allclose(inputs.values, numbers, rtol=1e-15)


@pytest.mark.parametrize("method", ["vote", "ds"])
def test_row_order_and_workers_names_change_no_probability(write, method):
    for seed in range(3):
        rng = np.random.default_rng(seed)
        item, worker = np.divmod(rng.choice(30 * 8, 150, replace=False), 8)
        label = np.where(rng.random(150) < 0.7, item % 3, rng.integers(3, size=150))
        frame = pd.DataFrame({"item": item, "worker": worker, "label": label})
        other = frame.assign(worker=rng.permutation(AWKWARD)[worker]).sample(frac=1, random_state=0)
        found = [aggregate(x, method).probabilities for x in (frame, write(other.to_csv()))]
        assert_allclose(*found, atol=1e-4)


@pytest.mark.parametrize("largest", [3, 2**31 - 1])
def test_the_sort_is_stable_whether_or_not_a_row_fits_one_key(largest):
    cells = np.random.default_rng(0).choice(np.int32([0, 1, 2, largest]), (40, 3))
    expected = sorted(cells.tolist(), key=lambda row: row[:2])
    assert np.stack(sort_annotations(*cells.T)[:3], 1).tolist() == expected


@pytest.mark.parametrize(
    "values", [np.int8([-128, 127, 5]), np.int64([2**40 + 9, 2**40, 2**40]), np.uint64([2**63, 1])]
)
def test_integers_of_any_size_are_encoded(values):
    codes, names = encode(pd.Series(values))
    assert (names[codes].tolist(), names.tolist()) == (values.tolist(), np.unique(values).tolist())


def outcome(read, path):
    try:
        return read(path)
    except InputError as error:
        assert path.name in str(error)
        return str(error)


def mangled(content, rng):
    content = bytearray(content)
    for _ in range(rng.integers(1, 4)):
        at, kind = rng.integers(len(content)), rng.integers(4)
        piece = [b'",\n|;\t [{}]:-0x\xff'[(i := rng.integers(16)) : i + 1], b"", b"null", b'""']
        content[at : at + rng.integers(3)] = piece[kind] if rng.random() < 0.5 else piece[0]
    return bytes(content)


def test_both_ways_to_split_a_file_agree(write, monkeypatch):
    def read(path):
        crowd = read_crowd(path)
        return rows(crowd), crowd.describe()

    rng, regular, split = np.random.default_rng(0), [], delimited._split_regular
    clean = b'item,worker,label\n1,a,"x, y"\n\n2,"b ""c""",x\n3, a ,"x\ny"\n,,\n4,b,y\n'

    def watched(*arguments):
        regular.append((cells := split(*arguments)) is not None)
        return cells

    for _ in range(60):
        path = write(mangled(clean, rng))
        monkeypatch.setattr(delimited, "_split_regular", watched)
        quick = outcome(read, path)
        monkeypatch.setattr(delimited, "_split_regular", lambda *_: None)
        assert quick == outcome(read, path)
    assert 0.2 < np.mean(regular) < 0.8


FRAME = pd.DataFrame({"item": ["t", "t", "u"], "worker": [1, 2, 1], "label": ["x", "x|y", "y"]})
np.save(NPY := io.BytesIO(), np.eye(2))
SAMPLES = {name: (content, read_crowd) for name, content in EXPORTS.items()} | {
    "long.csv": (FRAME.to_csv(), read_crowd),
    "wide.csv": ("pic,a,b,c\nt,x,x,\nu,y,x|y,y\n", read_crowd),
    "ticks.csv": ("item,worker,x,y\nt,a,1,0\nt,b,1,1\n", read_crowd),
    "long.jsonl": (FRAME.to_json(orient="records", lines=True), read_crowd),
    "long.parquet": (FRAME.to_parquet(), read_crowd),
    "long.xlsx": (workbook(one=[list(FRAME), *FRAME.to_numpy().tolist()]), read_crowd),
    "ratings.csv": (
        "item;worker;label\nt;a;1.234,5\nt;b;0,5\n",
        lambda path: read_crowd(path, kind=NUMBERS),
    ),
    "gold.csv": ("item,label\nt,x\nu,y\n", lambda path: read_gold(read_gold_table(path))),
    "features.csv": ("item,a,b,c\nt,1,2.5,red\nu,3,4e2,tan\n", read_features),
    "features.npy": (NPY.getvalue(), read_features),
    "spans.json": (SPANS, read_sequences),
    "tags.txt": ("a O ?\nb B-X ?\n\nc O O\n", read_sequences),
}


def mangled_workbook(content, rng):
    """Damage inside the archive, where its checksums do not catch it first."""
    with (
        zipfile.ZipFile(io.BytesIO(content)) as old,
        zipfile.ZipFile(out := io.BytesIO(), "w") as new,
    ):
        for name in old.namelist():
            new.writestr(name, mangled(old.read(name), rng) if "sheet1" in name else old.read(name))
    return out.getvalue()


@pytest.mark.parametrize("name", SAMPLES)
def test_a_mangled_file_gives_a_result_or_our_own_error(write, name):
    content, read = SAMPLES[name]
    content = content if isinstance(content, bytes) else content.encode()
    rng, refused = np.random.default_rng(0), 0
    assert read(write(content, name))
    for turn in range(25):
        damage = mangled_workbook if name.endswith("xlsx") and turn % 2 else mangled
        damaged = damage(content, rng) if turn % 8 else content[: rng.integers(len(content))]
        refused += isinstance(outcome(read, write(damaged, name)), str)
    assert refused
