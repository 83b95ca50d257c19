import json

import pandas as pd
import pytest

from lfc_jax import InputError
from lfc_jax.io.crowd import read_crowd
from lfc_jax.io.gold.classes import read_gold, read_gold_table, with_gold
from lfc_jax.io.labels.kinds import NUMBERS
from tests.io import samples
from tests.io.helpers import rows, summary
from tests.io.samples import EXPECTED, EXPORTS, annotation, delimited, mturk

LEFT_OUT = {
    "mturk": {"rejected": 1},
    "studio.json": {"cancelled": 1, "the same annotation again": 1, "a task with no annotation": 1},
    "studio": {"the same annotation again": 1},
    "toloka": {"empty": 1, "rejected": 1},
    "figure": {"tainted": 1},
}


def gold_of(crowd):
    known = crowd.gold.known
    return dict(zip(crowd.items[known], crowd.classes[crowd.gold.label[known]], strict=True))


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_is_read_without_options(write, name):
    crowd = read_crowd(write(EXPORTS[name], name))
    assert rows(crowd) == EXPECTED
    assert crowd.left_out == next(n for tool, n in LEFT_OUT.items() if name.startswith(tool))
    assert "Read question 'pet' of a" in summary(crowd)


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_may_have_passed_through_pandas(write, name):
    path = write(EXPORTS[name], name)
    sep = "\t" if name.endswith(".tsv") else ","
    frame = pd.read_json(path) if name.endswith(".json") else pd.read_csv(path, sep=sep)
    assert rows(read_crowd(frame)) == EXPECTED
    if not name.endswith(".json"):
        assert rows(read_crowd(write(frame.to_csv()))) == EXPECTED
        assert rows(read_crowd(write(frame.to_parquet()))) == EXPECTED


def test_several_questions_are_listed(write):
    columns = ["Answer.pet.label", "Answer.size.big", "Answer.size.small", "Answer.comment"]
    path = write(mturk(columns, [["cat", "true", "false", "{}"]] * 3))
    with pytest.raises(InputError, match=r"2 questions: 'pet', 'size'; choose one with --question"):
        read_crowd(path)
    with pytest.raises(InputError, match="no question 'age'; the questions are 'pet'"):
        read_crowd(path, question="age")
    size = read_crowd(path, question="size", item_col="Input.label")
    assert (rows(size)[0], size.classes.tolist()) == (("t.jpg", "a", "big"), ["big", "small"])
    for options in ({"question": "Answer.pet"}, {"label_col": "Answer.pet.label"}):
        assert rows(read_crowd(path, **options))[0] == ("t", "a", "cat")


def test_a_batch_without_statuses_and_one_that_was_all_rejected(write):
    assert rows(read_crowd(write("HITId,WorkerId,Answer.q\nt,a,x\n"))) == [("t", "a", "x")]
    with pytest.raises(InputError, match=r"no answer is left.*1 row.*rejected"):
        read_crowd(write("HITId,WorkerId,AssignmentStatus,Answer.q\nt,a,Rejected,x\n"))


def test_a_batch_with_renamed_answers_still_loses_its_rejected_rows(write):
    frame = pd.read_csv(write(EXPORTS["mturk-bars.csv"])).rename(columns={"Answer.pet": "label"})
    assert rows(read_crowd(write(frame.to_parquet()))) == EXPECTED


def test_damaged_answers_name_their_place(write):
    with pytest.raises(InputError, match=r"row 3: Answer\.taskAnswers holds"):
        read_crowd(write(mturk(["Answer.taskAnswers"], [["[]"], ["[{"], ["[]"]])))
    with pytest.raises(InputError, match="record 2: not a task"):
        read_crowd(write(json.dumps([samples.TASKS[0], {"id": 1, "annotations": [7]}])))


@pytest.mark.parametrize("name", ["toloka.tsv", "figure-eight.csv"])
def test_control_tasks_are_gold(write, name):
    crowd = read_crowd(write(EXPORTS[name], name))
    assert gold_of(crowd) == {"u": "cat"}
    assert "Fixed 1 item at the export's own gold answer" in summary(crowd)
    assert gold_of(with_gold(crowd, read_gold_table({"t": "fox"}))) == {"t": "fox", "u": "cat"}
    assert gold_of(with_gold(crowd, read_gold_table({"u": "fox"}))) == {"u": "fox"}


def test_label_studios_ground_truth_is_gold_unless_it_disagrees(write):
    def task(name, *choices):
        votes = [annotation(c, c, {"choices": [c]}, ground_truth=True) for c in choices]
        return {"id": name, "annotations": votes}

    crowd = read_crowd(write(json.dumps([task("t", "cat"), task("u", "cat", "fox")])))
    assert (gold_of(crowd), len(crowd.item)) == ({"t": "cat"}, 3)
    assert "Not fixed: 1 item" in summary(crowd)


def test_drafts_and_predictions_are_counted(write):
    assert "1 draft and 1 prediction" in summary(read_crowd(write(EXPORTS["studio.json"])))


@pytest.mark.parametrize("value", [{"rating": 4}, {"number": 4.0}, {"choices": ["4"]}])
def test_label_studios_numbers(write, value):
    nested = json.dumps({"id": 1, "data": {}, "annotations": [annotation(1, 2, value)]})
    flat = json.dumps([{"id": 1, "annotator": 2, "annotation_id": 1, "q": [value], "text": "x"}])
    for content in (nested, flat):
        assert rows(read_crowd(write(content), kind=NUMBERS)) == [(1, 2, 4)]


def test_a_flat_export_tells_answers_from_data(write):
    header = ["id", "annotator", "annotation_id", "source", "mood", "topic"]
    cells = [[1, 1, 1, "web", "glad", "art"], [1, 2, 2, "web", "sad", "law"], [2, "", "", "web"]]
    path = write(delimited([header, *cells]))
    with pytest.raises(InputError, match="2 questions: 'mood', 'topic'"):
        read_crowd(path)
    assert rows(read_crowd(path, question="mood")) == [("1", "1", "glad"), ("1", "2", "sad")]


def test_tolokas_items_and_boxes(write):
    header = ["INPUT:a", "INPUT:b", "OUTPUT:cat", "OUTPUT:fox", "ASSIGNMENT:worker_id"]
    cells = [["p", "q", "true", "false", "w"], ["p", "r", "false", "true", "w"]]
    crowd = read_crowd(write(delimited([header, *cells], "\t")), class_cols="OUTPUT:*")
    assert rows(crowd) == [("p | q", "w", "cat"), ("p | r", "w", "fox")]
    with_ids = [[*header, "ASSIGNMENT:task_id"], [*cells[0], "k1"], [*cells[1], "k2"]]
    assert read_crowd(write(delimited(with_ids)), question="cat").items.tolist() == ["k1", "k2"]


def test_an_experts_export_serves_as_gold(write):
    table = read_gold_table(write(json.dumps(samples.TASKS[1:])))
    assert read_gold(table)[0].to_dict() == {"u": "fox"}
