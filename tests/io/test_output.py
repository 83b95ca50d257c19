import errno
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from openpyxl import load_workbook

import lfc_jax
from lfc_jax import InputError
from lfc_jax.io import output
from lfc_jax.io.destinations import writing
from lfc_jax.io.output import write_results, write_table
from tests.io.helpers import FORMATS


def test_a_failed_write_leaves_the_earlier_file_whole(write, tmp_path):
    path = write("earlier", "out.csv")
    with pytest.raises(InputError, match=r"out\.csv.*No space"), writing(path) as file:
        file.write(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert path.read_text() == "earlier"
    assert list(tmp_path.iterdir()) == [path]


def test_a_link_is_written_through(write, tmp_path):
    path, link = write("earlier", "out.csv"), tmp_path / "link.csv"
    link.symlink_to(path)
    with writing(link) as file:
        file.write(b"later")
    assert link.is_symlink()
    assert path.read_text() == "later"


def test_csv_is_spelt_as_pandas_spells_it(tmp_path, monkeypatch):
    monkeypatch.setattr(output, "_BLOCK_ROWS", 4)
    frame = pd.DataFrame(
        {
            "item": ["007", 'a "b"', "c,d", "e\nf", None],
            "p_a,b": [1.0, 0.25, np.nan, -0.0, np.inf],
            "small": np.float32([0.1, 2, 3, 4, 5]),
            "n": pd.array([1, None, 3, 4, 5], "Int64"),
            "tie": [True, False] * 2 + [True],
            "label": pd.Categorical(["x", None, "y", "x", "x"]),
        }
    )
    for rows in (frame, frame[:0]):
        write_table(rows, tmp_path / "out.csv")
        assert (tmp_path / "out.csv").read_text() == rows.to_csv(index=False, lineterminator="\n")


def test_results_are_rounded_and_ids_are_not(tmp_path):
    write_results(pd.DataFrame({"item": [0.12345678], "p": [0.12345678]}), tmp_path / "out.tsv")
    assert (tmp_path / "out.tsv").read_text() == "item\tp\n0.12345678\t0.123457\n"


def test_text_stays_text_in_a_workbook(tmp_path):
    texts = ["=1+1", "007", "#N/A", "TRUE", "<script>", "1e5", 2**60 + 1]
    write_table(pd.DataFrame({"=item": texts, "p": 0.5}), tmp_path / "out.xlsx")
    ids, numbers = load_workbook(tmp_path / "out.xlsx").active.columns
    assert [(c.value, c.data_type) for c in ids] == [(str(t), "s") for t in ["=item", *texts]]
    assert (numbers[1].value, numbers[1].data_type) == (0.5, "n")


@pytest.mark.parametrize(
    ("frame", "name", "message"),
    [
        (pd.DataFrame({"a": np.zeros(2**20)}), "out.xlsx", r"1,048,576 rows.*\.parquet"),
        (pd.DataFrame(np.zeros((1, 16_385))), "out.xlsx", "16,385 columns"),
        (pd.DataFrame({"a": ["x" * 40_000]}), "out.xlsx", "a cell cannot hold"),
        (pd.DataFrame({"a": ["\x1b[0m"]}), "out.xlsx", "a cell cannot hold"),
        (pd.DataFrame({"a": [1]}), "out.xls", "not as .xls"),
    ],
    ids=range(5),
)
def test_what_a_format_cannot_hold_is_refused(tmp_path, frame, name, message):
    with pytest.raises(InputError, match=message):
        write_table(frame, tmp_path / name)
    assert not list(tmp_path.iterdir())


# One interpreter loads the libraries, and forks a writer for each file. Past the limit on a file's
# size, the system either kills the writer in mid-write or fails the write as a full disk does.
CUT_SHORT = """
import os, resource, signal, sys, warnings
import numpy as np, pandas as pd
from lfc_jax.errors import InputError
from lfc_jax.io import output
from lfc_jax.io.formats import parquet, workbook

warnings.simplefilter("ignore", DeprecationWarning)
frame = pd.DataFrame({"p": np.random.default_rng(0).random(3000)})
for path in sys.argv[1:]:
    if not os.fork():
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL if "killed" in path else signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))
        try:
            output.write_table(frame[:2] if "packing" in path else frame, path)
        except InputError as error:
            print(error, flush=True)
        os._exit(0)
    if os.WIFSIGNALED(os.wait()[1]):
        print(f"{path}: died", flush=True)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork and limits on file size")
def test_a_killed_write_and_a_full_disk_leave_the_earlier_file_whole(write, tmp_path):
    endings = {"killed": "died", "full": "cannot be written: File too large"}
    names = {f"{how}.{kind}": endings[how] for how in endings for kind in FORMATS}
    names["packing.xlsx"] = endings["full"]
    paths = [write("earlier", name) for name in names]
    environment = os.environ | {"PYTHONPATH": str(Path(lfc_jax.__file__).parents[1])}
    command = [sys.executable, "-B", "-c", CUT_SHORT, *names]
    done = subprocess.run(
        command, cwd=tmp_path, env=environment | {"TMPDIR": "."}, capture_output=True, text=True
    )
    assert (done.stdout.splitlines(), done.stderr) == ([f"{n}: {e}" for n, e in names.items()], "")
    assert {path.read_text() for path in paths} == {"earlier"}
    assert len(list(tmp_path.glob(".*"))) == len(FORMATS)  # Only the killed leave their drafts.
