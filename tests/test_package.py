import ast
import inspect
import re
import subprocess
import sys
from pathlib import Path

import pytest

import lfc_jax
from lfc_jax.objectives import Consensus
from lfc_jax.registry import METHODS
from lfc_jax.tasks import TASKS, find_task

PACKAGE = Path(lfc_jax.__file__).parent


def test_the_core_loads_no_shell_and_changes_no_setting():
    script = """
import sys, jax
before = dict(jax.config.values)
import lfc_jax
lfc_jax.aggregation, lfc_jax.auto, lfc_jax.em, lfc_jax.simulate, lfc_jax.candidate_log_likelihood
assert all(jax.config.values[name] == value for name, value in before.items())
print(*sorted({"pandas", "typer", "matplotlib", "sklearn", "lfc_jax.io"} & set(sys.modules)))
"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert done.stdout.strip() == ""


def test_each_task_is_listed_under_its_own_name():
    assert [find_task(name).name for name in TASKS] == list(TASKS)


def test_every_export_resolves():
    assert all(getattr(lfc_jax, name) for name in dir(lfc_jax))
    with pytest.raises(AttributeError):
        _ = lfc_jax.nothing


def test_the_manual_lists_exactly_the_exports():
    page = (PACKAGE.parent / "docs" / "api.md").read_text("utf-8")
    rows = dict(re.findall(r"^\| `(\w+)` \| (`.*) \|$", page, re.MULTILINE))
    for name in set(dir(lfc_jax)) - set(lfc_jax.__all__):
        assert set(re.findall(r"`(\w+)`", rows[name])) == set(getattr(lfc_jax, name).__all__)
    assert all(f"`{name}`" in page for name in lfc_jax.__all__)


def names_tested(source, names):
    """The names that the source compares something with, matches, or uses as keys."""
    tested = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Compare | ast.MatchValue):
            tested += ast.walk(node)
        elif isinstance(node, ast.Dict):
            tested += node.keys
        elif isinstance(node, ast.Subscript):
            tested.append(node.slice)
        elif isinstance(node, ast.Call) and getattr(node.func, "attr", "").endswith("swith"):
            tested += node.args
    return {x.value for x in tested if isinstance(x, ast.Constant) and x.value in names}


def test_only_the_tasks_and_the_registry_test_a_name():
    # These two tasks share their names with columns and keys of other programs' files.
    names = {"auto", *TASKS, *METHODS} - {"text", "boxes"}
    assert names_tested("x in ('ds', 1) or y.startswith('auto')", names) == {"ds", "auto"}
    # The default takes a task's name.
    allowed = PACKAGE / "registry.py", PACKAGE / "auto" / "stages.py", PACKAGE / "tasks"
    # Label Studio has a key called "sequence".
    allowed += (PACKAGE / "io" / "exports" / "studio_results.py",)
    for path in PACKAGE.rglob("*.py"):
        if not any(path.is_relative_to(one) for one in allowed):
            assert names_tested(path.read_text("utf-8"), names) == set(), path
    for path in PACKAGE.glob("report/templates/*"):
        assert set(re.findall(r"[\"']([\w+-]+)[\"']", path.read_text("utf-8"))) & names == set()


def foreign_private_names(source):
    """The private attributes that the source reads of other objects, and does not define."""
    nodes = list(ast.walk(ast.parse(source)))
    attributes = [node for node in nodes if isinstance(node, ast.Attribute)]
    own = {getattr(node, "name", None) or getattr(node, "id", None) for node in nodes}
    own |= {x.attr for x in attributes if getattr(x.value, "id", "") in ("self", "cls")}
    of_named_tuples = {"_asdict", "_fields", "_replace"}
    return {x.attr for x in attributes if re.match("_[a-z]", x.attr)} - own - of_named_tuples


def test_no_module_reads_the_private_fields_of_another():
    assert foreign_private_names("self._a; other._a; other._b; x._replace()") == {"_b"}
    of_openpyxl = {"_get_source"}
    for path in PACKAGE.rglob("*.py"):
        assert foreign_private_names(path.read_text("utf-8")) <= of_openpyxl, path


def test_each_public_method_names_its_arguments_and_its_source():
    aggregators = [m.aggregator.fit for m in METHODS.values() if m.aggregator]
    objectives = {type(m.objective) for m in METHODS.values() if m.objective} - {Consensus}
    for method in (*aggregators, *objectives, lfc_jax.joint.jlc, lfc_jax.joint.raykar):
        assert "References:" in method.__doc__, method
        assert "**" not in str(inspect.signature(method)), method
