import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

import lfc_jax

PACKAGE = Path(lfc_jax.__file__).parent


def test_the_core_loads_no_shell_and_changes_no_setting():
    script = """
import sys, jax
before = dict(jax.config.values)
import lfc_jax
lfc_jax.aggregation, lfc_jax.em, lfc_jax.simulate, lfc_jax.candidate_log_likelihood
assert all(jax.config.values[name] == value for name, value in before.items())
print(*sorted({"pandas", "typer", "matplotlib", "sklearn", "lfc_jax.io"} & set(sys.modules)))
"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert done.stdout.strip() == ""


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


def test_imports_point_inwards():
    outward = {"io": 1, "datasets": 2, "api": 2, "compat": 2, "report": 3, "cli": 4, "__main__": 4}
    shell_libraries = {"pandas", "pyarrow", "typer", "rich", "matplotlib", "jinja2", "openpyxl"}
    for path in PACKAGE.rglob("*.py"):
        depth = outward.get(path.relative_to(PACKAGE).parts[0].removesuffix(".py"), 0)
        for node in ast.parse(path.read_text("utf-8")).body:
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                for top, part, *_ in (f"{prefix}{x.name}.".split(".") for x in node.names):
                    assert top != "lfc_jax" or outward.get(part, 0) <= depth, (path, part)
                    assert depth or top not in shell_libraries, (path, top)
