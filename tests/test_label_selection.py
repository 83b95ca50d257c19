"""The scripts for the label-selection paper's tables, on their quick preset."""

import pandas as pd
import pytest

from experiments.label_selection import paper, table2, table3, table4, table5
from lfc_jax.registry import METHODS


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")

    def run(script, *methods):
        options = ["--preset", "quick", "--out", str(folder), "--work", str(folder / "work")]
        script.main([*options, "--methods", *methods])
        name = script.__name__.rpartition(".")[2]
        assert (folder / "quick" / f"{name}.png").read_bytes().startswith(b"\x89PNG")
        text = (folder / "quick" / f"{name}.md").read_text("utf-8")
        assert "simulated data" in text
        return pd.read_csv(folder / "quick" / f"{name}.csv"), text

    return run


def test_every_row_of_the_paper_is_a_method():
    for table in (paper.TABLE_2, paper.TABLE_3, paper.TABLE_4, *paper.TABLE_5.values()):
        assert set(table) <= {"gold", *METHODS}


def test_the_four_tables_and_resuming(run, monkeypatch):
    runs, text = run(table2, "gold", "select-simple")
    assert "0.907 ± 0.006" in text
    assert runs.query("method == 'gold'")["auc"].min() > 0.55
    selected = runs.query("method == 'select-simple'")
    best = selected.query("seed == 0").sort_values("score", ascending=False, kind="stable").iloc[0]
    assert selected.query("chosen")[["seed", "coverage"]].to_numpy().tolist() == [
        [0, best["coverage"]],
        [1, best["coverage"]],
    ]
    runs, _ = run(table3, "select-simple")
    assert (runs["rmse"] >= runs["mae"]).all()
    runs, _ = run(table4, "select-simple")
    assert runs["epoch"].min() > 1
    assert runs["f1"].between(0, 1).all()

    monkeypatch.setattr("lfc_jax.sweep", None, raising=False)
    runs, text = run(table5, "select-simple")
    assert "-0.680 ± 0.110" in text
    assert runs.groupby("data")["correlation"].count().to_dict() == dict.fromkeys(paper.TABLE_5, 3)
