"""The report is made to be mailed, so it names files and never their folders."""

import gzip

import numpy as np
import pandas as pd
import pytest

from lfc_jax import aggregate
from tests.toy import crowd_table

FRAME, TRUTH = crowd_table()


@pytest.fixture
def folder(tmp_path, no_plots):
    (folder := tmp_path / "secret place" / "my secret").mkdir(parents=True)
    return folder


def shown(result, folder):
    result.report(folder / "report.html")
    text = (folder / "report.html").read_text("utf-8")
    assert "secret" in result.summary
    assert "secret" not in text + result._repr_html_()
    return text


def test_no_input_of_classes_shows_its_folder(folder):
    (folder / "in").mkdir()
    FRAME[:400].to_csv(folder / "in" / "a.csv", index=False)
    (folder / "in" / "empty.csv").touch()
    (folder / "b.csv.gz").write_bytes(gzip.compress(FRAME[400:].to_csv(index=False).encode()))
    known = pd.concat([TRUTH, pd.Series({999: 0})]).rename_axis("item").rename("label")
    known[180:].to_csv(folder / "gold.csv")
    pd.concat([known[:30], known[-1:]]).to_csv(folder / "audit.csv")
    np.save(folder / "x.npy", np.eye(3)[TRUTH])
    aggregate(FRAME[:99], "vote").save_fit(folder / "fit.json")
    result = aggregate(
        [f"{folder}//in/", folder / "b.csv.gz"],
        "ds",
        gold=folder / "gold.csv",
        audit=folder / "audit.csv",
        prior=folder / "fit.json",
        features=folder / "x.npy",
    )
    text = shown(result, folder)
    assert all(name in text for name in ("in/a.csv", "b.csv.gz", "fit.json", "x.npy"))


def test_nor_do_several_questions_or_pairs(folder):
    FRAME.assign(other=FRAME["label"]).to_csv(folder / "a.csv", index=False)
    assert "From a.csv" in shown(aggregate(folder / "a.csv", "vote", question="all"), folder)
    (folder / "p.csv").write_text("worker,left,right,label\nw,x,y,x\nw,y,z,y\nv,x,z,x\n")
    assert "From p.csv" in shown(aggregate(folder / "p.csv", "vote", task="pairwise"), folder)
