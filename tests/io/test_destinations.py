"""No output replaces what its run has read, or what the shell has opened for it."""

import contextlib
import io
import os
import sys
from pathlib import Path

import numpy as np
import pytest

from lfc_jax import InputError, aggregate, compare, train
from lfc_jax.io.output import write_table
from tests.toy import crowd_table

pytestmark = pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs Linux's devices")

FRAME, TRUTH = crowd_table()
VOTE = ["aggregate", "--method", "vote"]
TAKEN = "the same run reads or writes this file"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    FRAME.to_csv("s.csv", index=False)
    FRAME.to_csv("in/s.csv", index=False)
    TRUTH[:20].rename_axis("item").rename("label").to_csv("gold.csv")


@contextlib.contextmanager
def appending_to(path):
    """As the shell's ``>>`` does."""
    saved = os.dup(1)
    try:
        with Path(path).open("ab") as file:
            os.dup2(file.fileno(), 1)
        yield
    finally:
        os.dup2(saved, 1)
        os.close(saved)


def test_a_file_that_the_shell_opened_is_appended_to(write):
    path = write("earlier\n", "all.csv")
    with path.open("ab") as file:
        Path("link.csv").symlink_to(f"/dev/fd/{file.fileno()}")
        for name in (f"/dev/fd/{file.fileno()}", "link.csv"):
            write_table(FRAME[:0], name)
    assert path.read_text() == "earlier\n" + "item,worker,label\n" * 2


def test_the_command_appends_to_standard_output_under_any_name(lfc, write):
    path = write("earlier\n", "all.csv")
    with appending_to(path):
        assert lfc(*VOTE, "s.csv", "--out", "/dev/stdout", "--workers-out", "all.csv")[0] == 0
    lines = path.read_text().splitlines()
    assert [lines[at].split(",")[0] for at in (0, 1, 202)] == ["earlier", "item", "worker"]


@pytest.mark.parametrize(
    "flags",
    [
        "- --out s.csv",
        "- --workers-out s.csv",
        "- --report s.csv",
        "- --save-fit s.csv",
        "in --out in/s.csv",
        "s.csv --out alias.csv",
        "s.csv --gold gold.csv --suggest-out gold.csv",
        "s.csv --out new.csv --workers-out ./new.csv",
    ],
)
def test_an_input_is_not_replaced_however_it_was_reached(lfc, monkeypatch, flags):
    os.link("s.csv", "alias.csv")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(Path("s.csv").read_bytes())))
    before = {path: path.read_bytes() for path in Path().rglob("*.csv")}
    status, _, error = lfc(*VOTE, *flags.split())
    assert status == 2 and TAKEN in error
    assert {path: path.read_bytes() for path in Path().rglob("*.csv")} == before


def test_results_are_not_appended_to_the_annotations(lfc):
    with appending_to("s.csv"):
        status, _, error = lfc(*VOTE, "s.csv")
    assert status == 2 and f"standard output: {TAKEN}" in error


def test_earlier_outputs_in_the_folder_of_annotations_are_replaced(lfc):
    flags = [
        "in",
        "--out",
        "in/labels.csv",
        "--audit-out",
        "in/check.csv",
        "--save-fit",
        "in/fit.json",
    ]
    Path("in/check.csv").touch()
    assert lfc(*VOTE, *flags[:3], *flags[5:])[0] == lfc(*VOTE, *flags)[0] == 0
    flags = [
        "s.csv",
        "--audit-out",
        "check.csv",
        "--out",
        "/dev/null",
        "--workers-out",
        "/dev/null",
    ]
    assert lfc(*VOTE, *flags)[0] == lfc(*VOTE, *flags)[0] == 0


def test_no_method_of_a_result_replaces_its_inputs():
    result = aggregate("in", "vote", gold="gold.csv")
    compared = compare(["vote"], "in", test="gold.csv", progress=False)
    writers = result.write, result.report, result.save_fit, compared.write
    for writer in (*writers, lambda path: result.draw_audit(out=path)):
        for path in ("in/s.csv", "gold.csv"):
            with pytest.raises(InputError, match=TAKEN):
                writer(path)
    result.write("s.csv")


def test_a_model_and_its_inputs_outlast_saving_and_predicting(lfc, tmp_path):
    np.save("x.npy", np.eye(3)[TRUTH])
    train(tmp_path / "s.csv", tmp_path / "x.npy", "ridge", progress=False).save("model")
    assert tmp_path.name not in Path("model/model.json").read_text()
    for out in ("x.npy", next(Path("model").glob("weights-*"))):
        before = Path(out).read_bytes()
        assert lfc("predict", "model", "x.npy", "--out", out)[0] == 2
        assert Path(out).read_bytes() == before
    Path("s.csv").replace("model/workers.csv")
    with pytest.raises(InputError, match=TAKEN):
        train("model/workers.csv", "x.npy", "ridge", progress=False).save("model")


@pytest.mark.parametrize("flags", [[*VOTE, "s.csv", "--save-fit", "fit.json"], ["--version"]])
def test_a_full_disk_on_standard_output_is_one_line_and_saves_no_fit(lfc, flags):
    with Path("/dev/full").open("w") as full, contextlib.redirect_stdout(full):
        status, _, error = lfc(*flags)
    assert status == 2 and error.endswith("No space left on device\n")
    assert not Path("fit.json").exists()


def test_a_reader_that_stops_early_costs_no_fit(lfc, monkeypatch):
    reading, writing = os.pipe()
    os.close(reading)
    monkeypatch.setattr(sys, "stderr", sys.stderr)  # Typer wraps it once a pipe has broken.
    with io.TextIOWrapper(io.FileIO(writing, "w")) as pipe, contextlib.redirect_stdout(pipe):
        status, _, error = lfc(*VOTE, "s.csv", "--save-fit", "fit.json")
    assert status == 1 and "error" not in error
    assert Path("fit.json").exists()
