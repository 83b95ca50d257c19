import subprocess
import sys

import pytest

import lfc_jax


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
