"""Small invented files in ``cases/``, each in the shape of real ones that were once misread."""

import io
import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

from lfc_jax import InputError, aggregate, report
from lfc_jax.io.crowd import read_crowd
from tests.io.helpers import follow, summary, votes

LOGS = "llm_logs --item-col example_index --label-col parsed_output --task regression"
SHEETS = "sheet_per_coder.xlsx --sheet 'coder*' --file-is-worker"


@pytest.fixture(autouse=True)
def in_the_folder(monkeypatch):
    monkeypatch.chdir(Path(__file__).with_name("cases"))


@pytest.fixture
def run(lfc):
    def run(command, hints=0):
        """The vote's table and summary, after following the first hint of so many refusals."""
        arguments = ["aggregate", *shlex.split(command), "--method", "vote"]
        for _ in range(hints):
            status, _, message = lfc(*arguments)
            assert status == 2
            arguments += shlex.split(re.search(r", give (--.*?)\.(?: If |$)", message)[1])
        status, out, message = lfc(*arguments)
        assert status == 0, message
        return pd.read_csv(io.StringIO(out), dtype=str, keep_default_na=False), message

    return run


# The command, how many hints it takes, the labels, and words of the summary.
RIGHT = [
    ("headerless_last_worker.csv --no-header", 1, "oak,elm,ash,elm,oak", "15 annotations of 5"),
    ("judge_bench.json", 1, "5,1,3", "9 annotations of 3 items"),
    ("judge_bench.json --votes-col annotations.wit.individual_human_scores", 0, "2,3,5", ""),
    (LOGS, 1, "70.0,20.0,60.0,40.0", "worker: 'model'"),
    ("mturk_list_of_items.csv --item-col Input.doc_ids --label-col clear_*", 0, "yes,no,no", "18"),
    ("qualtrics_batch_question.csv --question all", 0, None, "12 items by 18 workers, in 4 cl"),
    ("comma_sets.json --item-col json_key", 0, "calm,tense,calm", "in 2 classes"),
    ("hindi_danda.json --task sequence", 0, "B-NOUN,B-VERB,B-AUX,B-PUNCT", "4 tokens"),
    ("ls_bar_in_choice.csv", 0, ",".join(["Toxic | Hateful,Fine"] * 3), "in 2 classes"),
    ("ls_question_called_agreement.csv", 0, ",".join(["agree,disagree"] * 3), "'agreement'"),
    ("zooniverse_two_species.csv --task multilabel", 0, "FOX|OWL,FOX", "3 annotations"),
    ("counts_blank_name.csv --count-cols calm..cross", 0, "calm,glad,calm", "2 rows: blank item"),
    ("blank_worker.csv", 0, "x,y", "Left out 1 row: blank worker"),
    ("headerless_counts.csv", 2, "2,3,4,5", "20 annotations of 4 items with no workers"),
    ("unnamed_columns --file-is-worker", 0, "keep,drop,drop", "A tie in 1 item"),
    (SHEETS, 1, "5,2,3,4,1,3", "2 questions by 3 workers"),
    ("sheet_per_coder.xlsx", 2, "5,2,3,4,1,3", "'coder1', 'coder2', 'coder3'"),
    ("slots_with_examples.csv --item-col doc* --label-col same*", 0, "True,False", "'sameex0'"),
    ("sagemaker", 0, "sweet,sour", "6 annotations of 2 items by 3 workers"),
    ("sagemaker/batch1.json", 0, "sour", "item: 'datasetObjectId'"),
    ("doccano --task sequence", 0, "B-PER,O,B-LOC,I-LOC,B-PER,O", "by 3 workers"),
    ("brat", 1, "B-PER,O,B-LOC,I-LOC,O", "by 3 workers"),
]


@pytest.mark.parametrize(("command", "hints", "labels", "words"), RIGHT, ids=[x[0] for x in RIGHT])
def test_the_vote(run, command, hints, labels, words):
    found, message = run(command, hints)
    assert labels in (None, ",".join(found["label"]))
    assert words in message


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("mturk_echoed_input.csv", "'Input.line*' --label-col 'Answer.english*' --task text."),
        ("label_studio_no_answers.csv", "with no answers"),
        ("headerless_counts.csv", "give --no-header"),
        ("boxes_a_row_each.csv --worker-col rad_id", "give --task boxes"),
        ("boxes_a_row_each.csv", "give --task boxes.\n"),
        ("boxes_in_a_cell.csv", "give --task boxes"),
        ("label_studio_boxes.json", "give --task boxes"),
        ("free_text.tsv", "are free text"),
        ("argilla_ranking.json", "rankings in 'order'"),
        ("both_orders.csv", "give --task pairwise"),
        ("partial_rankings.csv", "give --task pairwise"),
    ],
)
def test_a_refusal_names_the_cause(lfc, command, words):
    status, out, message = lfc("aggregate", *shlex.split(command))
    assert (status, out) == (2, "")
    assert words in message


def test_the_last_worker_of_a_file_with_no_header():
    crowd = read_crowd("headerless_last_worker.csv", no_header=True, worker_cols="1..5")
    assert (len(crowd.workers), votes(crowd)["0"]) == (5, "fir oak oak")


@pytest.mark.parametrize("flags", ["--file-is-worker", "--file-is-worker --item-col image"])
def test_each_project_has_its_own_prefix_for_an_upload(flags):
    crowd = read_crowd("upload_prefix", **follow(flags))
    assert crowd.answers_per_item().tolist() == [2, 2, 2]
    assert "Warning" not in summary(crowd)


@pytest.mark.parametrize(
    ("flags", "first"),
    [
        ("", "B-person I-person"),
        ("--spans inner", "B-given O"),
        ("--spans given", "B-given O"),
        ("--spans person", "B-person I-person"),
    ],
)
def test_each_layer_of_nested_spans_is_in_full_agreement(run, flags, first):
    found, message = run(f"nested_spans.json --task sequence {flags}")
    assert " ".join(found["label"][:2]) == first
    assert set(found["confidence"]) == {"1.0"}
    assert found["label"].str.startswith("B-").sum() == 4
    assert ("--spans inner" in message) == (not flags)


def test_rankings(run):
    found, _ = run("partial_rankings.csv --task pairwise")
    assert found["item"].tolist() == ["ash", "birch", "cedar", "dogwood"]
    assert "54 comparisons of 3 items by 3 workers" in run("argilla_ranking.json", 1)[1]


def test_a_verdict_for_each_prompt_over_both_orders(run, tmp_path):
    verdicts, workers = tmp_path / "verdicts.csv", tmp_path / "workers.csv"
    _, message = run(f"both_orders.csv --verdicts-out {verdicts} --workers-out {workers}", 1)
    found = pd.read_csv(verdicts, index_col="prompt")
    assert found["winner"].to_dict() == {f"q{n}": "old" if n < 2 else "new" for n in range(6)}
    assert set(found["flips"]) == {1}
    assert "'j3' always chose the first" in message
    assert pd.read_csv(workers)["flag"].notna().tolist() == [False, False, True]


def test_items_on_mixed_scales():
    found = aggregate("mixed_scales.csv", task="regression", item_cols="pair..swarm").items
    pair = found.loc["pair"]
    assert pair["label"] == pytest.approx(2.1, abs=0.1)
    assert 0.5 < pair["lower"] < pair["upper"] < 3.5


def test_a_list_of_questions():
    options = {"sheet": "coder*", "file_is_worker": True}
    found = aggregate("sheet_per_coder.xlsx", "vote", question=["tone", "clarity"], **options)
    assert list(found.questions) == ["clarity", "tone"]
    with pytest.raises(InputError, match="list of questions is empty"):
        aggregate("sheet_per_coder.xlsx", "vote", question=[], **options)


@pytest.mark.filterwarnings("ignore:the checked items do not look drawn at random")
def test_a_pass_rate_that_a_person_corrects():
    result = aggregate("judge_pass_rate.csv", trusted="person")
    found = result.estimate().loc["pass"]
    assert found["estimate"] == pytest.approx(0.61, abs=0.01)
    assert 0.55 < found["lower"] < found["upper"] < 0.67


@pytest.mark.parametrize(
    ("name", "options", "right"),
    [
        ("ordered_words.csv", {"classes": "clear,unsure,lesion"}, {"ordinal_alpha": 0.676}),
        ("rare_class.csv", {}, {"ac1": 0.945, "alpha": 0.48}),
    ],
)
def test_agreement(name, options, right):
    table = report.agreement_table(aggregate(name, "vote", **options))
    found = table[table["label"].isna()].set_index("measure")["value"]
    assert found[list(right)].to_dict() == pytest.approx(right, abs=1e-3)
