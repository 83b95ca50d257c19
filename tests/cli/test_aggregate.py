import re
import subprocess
import sys

import pytest

VOTES = "item,worker,label\n007,a,cat\n007,b,cat|fox\nZoë,a,fox\n"
RESULT = (
    "item,label,confidence,annotations,tie,p_cat,p_fox\n"
    "007,cat,0.75,2,False,0.75,0.25\n"
    "Zoë,fox,1.0,1,False,0.0,1.0\n"
)


def test_results_go_to_standard_output_and_the_summary_to_standard_error(write):
    command = [sys.executable, "-m", "lfc_jax", "aggregate", write(VOTES), "--method", "vote"]
    done = subprocess.run(command, capture_output=True, check=True)
    assert done.stdout.decode() == RESULT
    assert b'"one of these"' in done.stderr


def test_out_files(lfc, write, tmp_path):
    out, workers = tmp_path / "labels.csv", tmp_path / "workers.tsv"
    options = ["--method", "vote", "--out", out, "--workers-out", workers]
    assert lfc("aggregate", write(VOTES), *options)[:2] == (0, "")
    assert out.read_text("utf-8") == RESULT
    assert workers.read_text().startswith("worker\tannotations\taccuracy\taccuracy_lower\t")


def test_the_report_the_suggestions_and_the_next_batch(lfc, write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outputs = "--out l.xlsx --report r.html --suggest-out s.csv --save-fit fit.json"
    assert lfc("aggregate", write(VOTES), *outputs.split())[:2] == (0, "")
    assert "<table" in (tmp_path / "r.html").read_text("utf-8")
    assert (
        (tmp_path / "s.csv").read_text("utf-8").startswith("item,label,confidence,annotations,gain")
    )
    again = ["aggregate", write(VOTES.replace("007", "008")), "--prior", "fit.json"]
    assert "learned on 2 items" in lfc(*again, "--save-fit", "fit.json")[2]
    write(VOTES.replace("007", "009"))
    assert "learned on 4 items" in lfc(*again)[2]
    assert "same run" in lfc(*again, "--report", "fit.json")[2]


def test_em_options_reach_the_fit(lfc, write):
    options = "--restarts 3 --max-iter 4 --tol 0 --start sample --criterion expected --no-align"
    summary = lfc("aggregate", write(VOTES), "--method", "slc", *options.split())[2]
    assert "SL-C stopped, not converged, after 4 iterations" in summary
    assert "of 0 to 2" in summary


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("absent.csv", "absent.csv: cannot be read"),
        ("annotations.csv --method best", "method must be one of"),
        ("annotations.csv --restarts many", "--restarts"),
        ("annotations.csv --out annotations.csv", "choose another name"),
        ("annotations.csv --out nowhere/labels.csv", "does not exist"),
        ("annotations.csv --out labels.xls", "CSV or TSV"),
        ("", "Missing argument"),
    ],
)
def test_bad_input_is_one_line_and_status_2(lfc, write, monkeypatch, arguments, cause):
    monkeypatch.chdir(write(VOTES).parent)
    status, out, error = lfc("aggregate", *arguments.split())
    assert (status, out, error.count("\n")) == (2, "", 1)
    assert cause in error


def test_the_demo_shows_each_method_gaining(lfc):
    status, out, _ = lfc("demo")
    scores = map(float, re.findall(r"(\d+\.\d)%", out))
    vote, ds, candidate_vote, slc, trained_on_votes, _, selection = scores
    assert status == 0
    assert trained_on_votes < selection
    assert vote < ds < slc
    assert vote < candidate_vote < slc
