"""Every command that a page gives is run, as a reader who was mailed the job's files would."""

import html
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import lfc_jax
from experiments.pairwise import simulate
from lfc_jax import aggregate
from lfc_jax.report.commands import Commands
from tests.report.crowds import questionnaire, skilled

pytestmark = pytest.mark.usefixtures("no_plots")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (folder := tmp_path / "secret place").mkdir()
    monkeypatch.chdir(folder)
    return folder


def commands_in(path):
    text = Path(path).read_text("utf-8")
    assert "secret" not in text
    found = re.findall(r'<pre class="command"><code>(.*?)</code>', text, re.DOTALL)
    return [shlex.split(html.unescape(one)) for one in dict.fromkeys(found)]


def run_all(lfc, page, truth=None):
    """Sheets are filled in with the truth on the way. Gives the flags that were run."""
    seen = set()
    for program, *arguments in commands_in(page):
        status, _, error = lfc(*arguments)
        assert (program, status) == ("lfc", 0), (arguments, error)
        seen.update(arguments)
        if "--audit-out" in arguments:
            sheet = pd.read_csv(name := arguments[arguments.index("--audit-out") + 1])
            sheet.assign(label=sheet["item"].map(truth)).to_csv(name, index=False)
    return seen


def test_they_repeat_the_job_with_its_files_and_options(lfc, folder):
    frame = skilled([0.8] * 3, items=60).replace({"l0": "a,b"})
    frame.loc[5, "label"] = "-1"
    frame.rename(columns={"worker": "who's"}).to_csv(source := folder / "-my job.csv", index=False)
    # The gold has the name that the page would give to the labels.
    (gold := folder / "lfc-labels.csv").write_text("item,label\ni0,l2\n")
    options = {"worker_col": "who's", "missing": -1, "classes": ["a,b", "l1", "l2"]}
    result = aggregate(source, "vote", gold=gold, trusted=["w0", "w1"], **options)
    result.report("page.html")
    seen = run_all(lfc, "page.html", result.labels)
    assert {"--audit-out", "--audit", "--suggest-out", "--answers-needed-out"} <= seen
    again = pd.read_csv("lfc-labels-2.csv").set_index("item")
    assert again["label"].to_dict() == result.labels.to_dict()
    assert np.allclose(again["confidence"], result.confidence, atol=1e-6)
    assert gold.read_text() == "item,label\ni0,l2\n"


def test_the_steps_after_an_audit_work_too(lfc, folder):
    skilled([0.9] * 3, items=300, classes=2).to_csv("a.csv", index=False)
    truth = aggregate("a.csv", "vote").labels
    truth.sample(12, random_state=0).to_csv("audit.csv")
    assert (
        lfc("aggregate", folder / "a.csv", "--method=vote", "--audit=audit.csv", "--report=p.html")[
            0
        ]
        == 0
    )
    assert {"estimate", "--audit-size", "audit-2.csv"} <= run_all(lfc, "p.html", truth)
    assert len(pd.read_csv("audit.csv")) == 12


def test_narrow_intervals_lead_to_gold(lfc, folder):
    item, worker = np.divmod(np.arange(900), 3)
    frame = pd.DataFrame({"item": item, "worker": worker, "label": item + worker / 10})
    frame.to_csv("a.csv", index=False)
    truth = pd.Series(np.arange(300) + 5.0, name="label").rename_axis("item")
    truth.sample(30, random_state=0).to_csv("checked.csv")
    aggregate("a.csv", "vote", task="regression", audit="checked.csv").report("p.html")
    assert {"--gold", "estimate"} <= run_all(lfc, "p.html", truth)


def test_they_work_for_pairs_and_for_each_of_several_questions(lfc, folder):
    simulate(0, items=6, workers=4, votes=60)[0].to_csv("pairs.csv", index=False)
    aggregate(folder / "pairs.csv", "vote", task="pairwise").report("pairs.html")
    assert "--suggest-out" in run_all(lfc, "pairs.html")
    questionnaire().to_csv("form.csv", index=False)
    result = aggregate("form.csv", "vote", question="q_*")
    result.report("form.html")
    each = [x for x in commands_in("form.html") if "--audit-out" in x]
    assert sorted(x[x.index("--label-col") + 1] for x in each) == ["q_pet", "q_size"]
    assert lfc(*each[0][1:])[0] == 0


def test_files_of_one_name_keep_a_folder_and_a_table_gets_a_name(folder):
    frame = skilled([0.9] * 4, items=10)
    for month, rows in ("may", frame[:20]), ("june", frame[20:]):
        (folder / month).mkdir()
        rows.to_csv(folder / month / "a.csv", index=False)
    result = aggregate([folder / "may/a.csv", folder / "june/a.csv"], "vote", gold={"i0": "l0"})
    commands = Commands(result)
    assert commands.aggregate().startswith("lfc aggregate may/a.csv june/a.csv --method vote")
    assert (
        "--gold gold.csv" in commands.aggregate() and "save the gold as gold.csv" in commands.where
    )


def test_a_methods_own_options_are_repeated(lfc, folder):
    skilled([0.8] * 3, items=30).to_csv("a.csv", index=False)
    result = aggregate("a.csv", "mace", alpha=5.0, options={"variational": True})
    assert "--option alpha=5.0 --option variational=True" in (line := Commands(result).aggregate())
    assert lfc(*shlex.split(line)[1:])[0] == 0
    assert np.allclose(pd.read_csv("lfc-labels.csv")["confidence"], result.confidence, atol=1e-6)


def test_a_job_that_took_a_function_is_repeated_in_python(folder):
    def method(key, annotations):
        return lfc_jax.aggregation.vote_shares(annotations)

    annotations = skilled([0.9] * 3, items=10)
    commands = Commands(aggregate(annotations, method))
    names = {"lfc_jax": lfc_jax, "annotations": annotations, "method": method}
    exec(commands.aggregate(suggest_out="next.csv", audit_out="audit.csv", audit_size=4), names)
    sizes = [len(pd.read_csv(f"{name}.csv")) for name in ("lfc-labels", "next", "audit")]
    assert sizes == [10, 10, 4] and "are Python" in commands.where


@pytest.mark.parametrize("task", ["multilabel", "sequence"])
def test_an_audit_of_ticks_or_tags_is_reported_and_its_commands_work(task, lfc, folder):
    if task == "sequence":
        Path(name := "a.txt").write_text("\n".join(f"n{i} O O\nran B-X B-X\n" for i in range(30)))
    else:
        skilled([1] * 2, items=30).to_csv(name := "a.csv", index=False)
    result = aggregate(name, "vote", task=task)
    result.draw_audit(20).assign(label="O" if task == "sequence" else "l0|l1").to_csv("s.csv")
    aggregate(name, "vote", task=task, audit="s.csv").report("p.html")
    assert "Show the 20 " in Path("p.html").read_text("utf-8")
    (estimate,) = (x for x in commands_in("p.html") if x[1] == "estimate")
    assert lfc(*estimate[1:])[0] == 0
