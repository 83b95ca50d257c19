"""What all the scripts under experiments/ must do."""

import ast
import json
from importlib import import_module
from pathlib import Path

import pandas as pd
import pytest

import lfc_jax
from experiments import records
from experiments.objectives import OBJECTIVES, SELECTOR_RATES
from experiments.training_methods import METHODS as COMPARED
from lfc_jax.registry import METHODS

# This one measures internal choices against their alternatives.
ON_INTERNALS = {"text_encodings.py"}


def test_they_import_only_public_names():
    public = {"lfc_jax": dir(lfc_jax)} | {
        f"lfc_jax.{name}": import_module(f"lfc_jax.{name}").__all__
        for name in set(dir(lfc_jax)) - set(lfc_jax.__all__)
    }
    imports = [
        (path.name, node.module, alias.name)
        for path in records.HERE.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("lfc_jax")
        for alias in node.names
    ]
    internal = {file for file, module, name in imports if name not in public.get(module, ())}
    assert internal == ON_INTERNALS


def test_every_method_for_classes_is_compared_as_lfc_train_has_it():
    assert set(COMPARED) - {"auto", "gold"} == {
        name for name, method in METHODS.items() if "classification" in method.tasks
    }
    for name, objective in OBJECTIVES.items():
        assert METHODS[name].objective == objective
        assert METHODS[name].selector_rate == SELECTOR_RATES.get(name)


def test_a_piece_is_reused_only_by_the_same_code_and_settings(tmp_path):
    source, calls = tmp_path / "method.py", []

    def run(code, **settings):
        source.write_text(code)
        work = records.Work(tmp_path, settings, source)
        found = work.piece("a", lambda: calls.append(code) or pd.DataFrame({"n": [len(calls)]}))
        return found["n"].item()

    assert [run("x = 1"), run("x = 1", out="there"), run("x = 2"), run("x = 1", seeds=3)] == [
        1,
        1,
        2,
        3,
    ]
    with pytest.raises(lfc_jax.InputError, match="neither a file nor"):
        lfc_jax.provenance(tmp_path / "missing.py")


def test_a_result_names_its_code_and_settings(tmp_path, monkeypatch):
    records.save(pd.DataFrame({"x": [1]}), tmp_path / "table.csv", {"seeds": 3, "data_dir": "d"})
    record = json.loads((tmp_path / "table.json").read_text())
    assert record["settings"] == {"seeds": 3}
    assert record["code"] == lfc_jax.provenance(records.HERE)["code"]
    monkeypatch.setattr("lfc_jax.storage.provenance._PACKAGE", Path(__file__).parent)
    assert record["code"] != lfc_jax.provenance(records.HERE)["code"]
