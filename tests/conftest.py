import os

import jax
import pytest

from lfc_jax import InputError
from lfc_jax.cli import main
from lfc_jax.datasets import data_folder

# A third less compiling. An XLA that has dropped a flag aborts on it, so it is for this one only.
if jax.__version__.startswith("0.10."):
    os.environ.setdefault("XLA_FLAGS", "--xla_cpu_use_fusion_emitters=false")


@pytest.fixture(scope="session", autouse=True)
def compilation_cache(tmp_path_factory):
    """Keep the command's cache out of the developer's home, and compile quickly."""
    jax.config.update("jax_disable_most_optimizations", True)
    if jax.default_backend() != "cpu":
        # The tolerances are float32's, and an accelerator's default products are coarser.
        jax.config.update("jax_default_matmul_precision", "highest")
    folder = str(tmp_path_factory.mktemp("compiled"))
    os.environ["JAX_COMPILATION_CACHE_DIR"] = folder
    jax.config.update("jax_compilation_cache_dir", folder)


@pytest.fixture
def real_data():
    def find(name):
        try:
            return data_folder(name)
        except InputError as error:
            pytest.skip(f"needs real data: {error}")

    return find


@pytest.fixture
def write(tmp_path):
    def write(content, name="annotations.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def lfc(capsys):
    """Run the command in this process; gives its status, standard output and standard error."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return stopped.value.code, *capsys.readouterr()

    return run
