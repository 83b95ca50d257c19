"""A run of part of an experiment never replaces the record of more of it."""

import json

import pandas as pd
import pytest

from experiments import records, training_methods

FULL = {"seeds": 5, "methods": ["a", "b"], "method": "auto", "only": ["x", "y"]}


def table(value, rows="ab"):
    return pd.DataFrame({"x": value}, pd.Index(list(rows), name="data"))


@pytest.mark.parametrize(
    ("changed", "rows", "replaces"),
    [
        ({}, "ab", True),
        ({"seeds": 6, "methods": ("b", "a", "c"), "only": ["x"]}, "abc", True),
        ({"seeds": 4}, "ab", False),
        ({"methods": ["a", "c"]}, "ab", False),
        ({"method": "vote"}, "ab", False),
        ({}, "ac", False),
    ],
)
def test_a_table_is_replaced_only_by_one_that_covers_it(tmp_path, capsys, changed, rows, replaces):
    records.save(table(1), tmp_path / "t.csv", FULL)
    records.save(table(2, rows), tmp_path / "t.csv", FULL | changed)
    assert pd.read_csv(tmp_path / "t.csv")["x"][0] == (2 if replaces else 1)
    assert ("partial" in capsys.readouterr().err) != replaces
    if not replaces:
        assert pd.read_csv(tmp_path / "partial" / "t.csv")["x"][0] == 2
        assert json.loads((tmp_path / "t.json").read_text())["settings"] == FULL


def test_a_run_of_some_methods_replaces_only_their_cells(tmp_path, monkeypatch):
    class Job:
        def __init__(self, *_):
            pass

        def runs(self, method, protocol, seeds):
            recorded = pd.read_csv(records.RESULTS / "training_methods" / "runs.csv", nrows=seeds)
            rows = recorded.drop(columns=["data", "protocol"])
            return rows.assign(method=method, accuracy=accuracy)

    def run(*options):
        work = tmp_path / f"work-{accuracy}"
        training_methods.main([*options, "--work", str(work), "--out", str(tmp_path)])
        runs = pd.read_csv(tmp_path / "runs.csv").query("protocol == 'no gold'")
        return runs.groupby(["data", "method"], sort=False)["accuracy"].mean().to_dict()

    monkeypatch.setattr(training_methods, "Job", Job)
    monkeypatch.setattr("lfc_jax.Comparison.write", lambda *_: None)
    accuracy = 0.5
    run("--methods", "vote", "ds", "--seeds", "2")
    accuracy = 0.75
    merged = run("--methods", "trace", "ds", "--data", "music", "--seeds", "2")
    assert list(merged.items()) == [
        (("labelme", "vote"), 0.5),
        (("labelme", "ds"), 0.5),
        (("music", "vote"), 0.5),
        (("music", "trace"), 0.75),
        (("music", "ds"), 0.75),
    ]
    assert "| trace |" in (tmp_path / "table.md").read_text("utf-8")
    assert len(json.loads((tmp_path / "provenance.json").read_text())["earlier"]) == 1
    accuracy = 1.0
    assert run("--methods", "vote", "--data", "music", "--seeds", "1") == merged
