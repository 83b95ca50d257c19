"""``lfc inspect`` shows a file and the commands that read it, and looks only at its start."""

import gzip
import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import lfc_jax
from lfc_jax.io.formats import heads

CASES = Path(__file__).with_name("cases")


def crowd(items=12):
    index = pd.MultiIndex.from_product([range(items), ["ida", "jo", "kim"]], names=["pic", "who"])
    frame = index.to_frame(index=False)
    tree = np.where((frame["pic"] % 2 == 0) ^ (frame.index % 7 == 0), "oak", "elm")
    return frame.assign(mood=np.where(frame.index % 5 < 2, "calm", "é\nx"), tree=tree)


def test_the_command_shows_columns_readings_and_answers(lfc, write):
    path = write("item,worker,label,secs\nt,a,Cat,1.5\nt,b,cat|fox,2\nu,a,,3\nu,b,fox,\x1b[2J\n")
    status, out, _ = lfc("inspect", path)
    shown = [" ".join(line.split()) for line in out.splitlines()]
    assert status == 0 and "\x1b" not in out
    assert {"label text 3 3 Cat, cat|fox, fox", "t b cat|fox", "Left out 1 row: blank label."} <= {
        *shown
    }
    assert {f"lfc aggregate {path}", f"lfc aggregate {path} --task multilabel"} <= {*shown}


def test_roles_are_guessed_from_the_cells_where_names_say_nothing():
    found = lfc_jax.inspect(crowd())
    assert "no item column" in found.problem and "lfc inspect" not in found.problem
    assert found.readings[0].options == {
        "item_col": "pic",
        "worker_col": "who",
        "label_col": "tree",
    }
    assert found.answers.iloc[1].tolist() == [0, "jo", "oak"]
    assert found.columns.loc["pic"].tolist() == ["integer", 36, 12, "0, 1, 2"]


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("headerless_counts.csv", "--count-cols 2,3,4,5 --no-header"),
        ("sheet_per_coder.xlsx", "--question all --sheet coder1,coder2,coder3 --file-is-worker"),
        ("brat", "--task sequence"),
        ("free_text.tsv", "--task text"),
        ("boxes_in_a_cell.csv", "--task boxes"),
        ("partial_rankings.csv", "--task pairwise"),
    ],
)
def test_the_best_reading_is_a_whole_command(lfc, name, flags):
    command = shlex.split(lfc_jax.inspect(CASES / name).readings[0].command)
    assert sorted(command[3:]) == sorted(flags.split())
    assert lfc(*command[1:], "--method", "vote")[0] == 0


def test_other_tasks(write):
    assert "With --task boxes: " in lfc_jax.inspect(CASES / "boxes_a_row_each.csv").problem
    assert (
        lfc_jax.inspect(write("Rui B-PER O\nleft O O\n")).answers["label"][0] == "Rui/B-PER left/O"
    )
    measured = pd.DataFrame(
        {"item": list("ttuu"), "worker": list("abab"), "label": [1.5, 2, 3, 4.5]}
    )
    assert [x.task for x in lfc_jax.inspect(measured).readings] == ["regression", "classification"]
    assert not lfc_jax.inspect(measured, task="pairwise").readings


@pytest.mark.parametrize("content", ["", 'a,b\n"1,2\n', '{"a": ', b"\0\1\2\xff" * 9, "a,b\nx,y\n"])
def test_a_file_that_opens_is_never_refused(lfc, write, content):
    status, out, _ = lfc("inspect", write(content))
    assert status == 0
    assert "it is not read:" in out and "No reading was found" in out


def test_a_file_that_does_not_open(lfc, tmp_path):
    assert lfc("inspect", tmp_path / "absent.csv")[0] == 2
    assert "holds no CSV" in lfc_jax.inspect(tmp_path).problem


def keyed(frame):
    groups = frame.groupby("item")
    return {
        f"i{n}": {"text": "a leaf", "annotations": dict(zip(x["worker"], x["label"], strict=True))}
        for n, x in groups
    }


@pytest.mark.parametrize(
    "written",
    [
        lambda x: x.to_csv(index=False),
        lambda x: x.to_csv(index=False).encode("utf-16"),
        lambda x: gzip.compress(x.to_csv(index=False).encode()),
        lambda x: x.to_json(orient="records", lines=True),
        lambda x: x.to_json(orient="records", indent=1),
        lambda x: json.dumps({"about": {"v": 1}, "rows": x.to_dict("records")}),
        lambda x: json.dumps(keyed(x)),
        lambda x: x.to_parquet(),
    ],
    ids=["csv", "utf-16", "gzip", "lines", "list", "wrapped", "keyed", "parquet"],
)
def test_only_whole_rows_from_the_start_of_a_large_file_are_read(write, monkeypatch, written):
    for name, size in {"HEAD_BYTES": 1500, "_FEWEST_BYTES": 1500, "HEAD_ROWS": 60}.items():
        monkeypatch.setattr(heads, name, size)
    frame = crowd(100).set_axis(["item", "worker", "mood", "label"], axis=1)
    found = lfc_jax.inspect(write(written(frame)))
    size = int(found.readings[0].summary.split()[1])
    assert found.is_sample and not found.problem and 10 < size < 150
    assert "Left out" not in found.readings[0].summary
    assert found.answers["label"].tolist()[:6] == frame["label"].tolist()[:6]
