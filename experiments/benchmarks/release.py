"""The last release's code, which is taken from git."""

import atexit
import subprocess
import sys
import tarfile
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

from experiments.benchmarks.cases import RELEASE


def source() -> str:
    """A folder with its package, compiled as pip would leave it."""
    command = ["git", "archive", RELEASE, "lfc_jax"]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True)
    if done.returncode:
        raise ValueError(f"this clone has no commit {RELEASE}")
    atexit.register((folder := TemporaryDirectory()).cleanup)
    with tarfile.open(fileobj=BytesIO(done.stdout)) as archive:
        archive.extractall(folder.name, filter="data")
    subprocess.run([sys.executable, "-m", "compileall", "-q", folder.name], check=True)
    return folder.name
