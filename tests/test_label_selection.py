"""The scripts for the label-selection paper's tables, on their quick preset."""

import pandas as pd
import pytest

from experiments.label_selection import paper, table2, table3, table4, table5
from experiments.objectives import OBJECTIVES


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

    run.folder = folder / "quick"
    return run


def cells(text, method):
    """The method's row in each table: runs, coverage, then ours and the paper's figures."""
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in text.splitlines()]
    return [row for row in rows if row[:1] == [method]]


def spread(values):
    return f"{values.mean():.3f} ± {values.std():.3f}"


def test_every_row_of_the_paper_is_a_method():
    for table in (paper.TABLE_2, paper.TABLE_3, paper.TABLE_4, *paper.TABLE_5.values()):
        assert set(table) <= {"gold", *OBJECTIVES}


def test_the_four_tables_and_resuming(run, monkeypatch):
    runs, text = run(table2, "gold", "select-simple")
    gold = runs.query("method == 'gold'")
    assert cells(text, "gold")[0][:5] == [
        "gold",
        "2",
        "",
        spread(gold["accuracy"]),
        "0.907 ± 0.006",
    ]
    assert gold["auc"].min() > 0.55
    selected = runs.query("method == 'select-simple'")
    best = selected.query("seed == 0").sort_values("score", ascending=False, kind="stable").iloc[0]
    assert selected.query("chosen")[["seed", "settings"]].to_numpy().tolist() == [
        [0, best["settings"]],
        [1, best["settings"]],
    ]
    chosen = selected.query("chosen")
    assert cells(text, "select-simple")[0][2:4] == [
        best["settings"].removeprefix("coverage="),
        spread(chosen["accuracy"]),
    ]
    runs, _ = run(table3, "select-simple")
    assert (runs["rmse"] >= runs["mae"]).all()
    runs, _ = run(table4, "select-simple")
    assert runs["epoch"].min() > 1
    assert runs["f1"].between(0, 1).all()

    monkeypatch.setattr("lfc_jax.compare", None, raising=False)
    full = {path: path.read_bytes() for path in run.folder.glob("table2.*")}
    run(table2, "gold")
    assert full == {path: path.read_bytes() for path in full}
    assert set(pd.read_csv(run.folder / "partial" / "table2.csv")["method"]) == {"gold"}

    runs, text = run(table5, "select-simple")
    by_data = runs.query("chosen").groupby("data", sort=False)["correlation"]
    assert [row[3] for row in cells(text, "select-simple")] == [spread(x) for _, x in by_data]
    assert cells(text, "select-simple")[1][4] == "-0.680 ± 0.110"
    assert runs.groupby("data")["correlation"].count().to_dict() == dict.fromkeys(paper.TABLE_5, 3)
