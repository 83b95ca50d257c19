import os
import subprocess
import sys

COMPILE = """
from lfc_jax import cli
from lfc_jax import _numerics as _backend
_backend.MOST_HOST_WORK = -1
cli.main()
"""


def test_a_damaged_program_is_replaced_without_a_word(write, tmp_path):
    path = write("item,worker,label\n1,a,x\n1,b,x\n2,a,y\n2,b,y\n")
    environment = os.environ | {"JAX_COMPILATION_CACHE_DIR": str(tmp_path / "cache")}

    def run():
        command = [sys.executable, "-c", COMPILE, "aggregate", path, "--method", "vote"]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
        return done.stdout, done.stderr

    first = run()
    (entry,) = (tmp_path / "cache").glob("*vote_shares*-cache")
    entry.write_bytes(entry.read_bytes()[:40])
    assert run() == first
    assert entry.stat().st_size > 400
