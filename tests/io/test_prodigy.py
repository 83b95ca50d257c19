import io

import pandas as pd
import pytest

from lfc_jax import InputError
from lfc_jax.io.crowd import read_crowd
from lfc_jax.io.labels.kinds import NUMBERS, TAGS, TICKS
from lfc_jax.io.questions import question_names
from lfc_jax.io.tags.sequences import read_sequences
from tests.io.helpers import lines, rows, summary, tags

OPTIONS = [{"id": "spam", "text": "Spam"}, {"id": "ham", "text": "Ham"}]
TEXT = "Ann saw New York."


def task(text, worker, view, answer="accept", **more):
    hashes = {"_input_hash": -len(text), "_task_hash": 7 * len(text)}
    who = {"_annotator_id": worker, "_session_id": worker}
    return {"text": text, **hashes, "_view_id": view, "answer": answer, **who} | more


def choice(text, worker, *accept, **more):
    return task(text, worker, "choice", **{"options": OPTIONS, "accept": list(accept)} | more)


def span(start, end, label):
    return {"start": start, "end": end, "token_start": 0, "token_end": 0, "label": label}


CHOICES = [
    choice("win", "a", "spam", id="t1"),
    choice("win", "b", "spam", id="t1", options=OPTIONS[::-1], _task_hash=5),
    choice("win", "c", "ham", id="t1"),
    choice("hello", "a", "ham", id="t2"),
    choice("hello", "b", "spam", id="t2", answer="ignore"),
    choice("hello", "c", id="t2", answer="reject"),
]
CHOSEN = [("t1", "a", "spam"), ("t1", "b", "spam"), ("t1", "c", "ham"), ("t2", "a", "ham")]


@pytest.mark.parametrize("form", ["jsonl", "frame", "to_csv", "to_parquet"])
def test_the_choice_is_the_vote_and_the_button_a_gate(write, form):
    frame = pd.read_json(io.StringIO(lines(CHOICES)), lines=True)
    source = {"jsonl": write(lines(CHOICES), "a.jsonl"), "frame": frame}.get(form)
    crowd = read_crowd(write(getattr(frame, form)()) if source is None else source)
    assert rows(crowd) == CHOSEN
    assert crowd.left_out == {"ignored": 1, "rejected": 1}


def test_in_a_binary_task_the_button_is_the_vote(write):
    votes = [("goal", "a", "accept"), ("goal", "b", "ignore"), ("rates", "a", "reject")]
    path = write(lines(task(t, w, "classification", x, label="SPORT") for t, w, x in votes))
    assert rows(read_crowd(path)) == [(-5, "a", "reject"), (-4, "a", "accept")]
    assert read_crowd(path, item_col="text").items.tolist() == ["goal", "rates"]


def test_each_label_or_span_that_is_asked_about_a_text_is_an_item(write):
    asked = [
        task("goal", "a", "classification", label="SPORT"),
        task("goal", "a", "classification", "reject", label="ART", _task_hash=1),
        task("goal", "a", "ner", "reject", spans=[span(0, 4, "ORG")], _task_hash=2),
    ]
    assert {item: x for item, _, x in rows(read_crowd(write(lines(asked)), item_col="text"))} == {
        "goal | SPORT": "accept",
        "goal | ART": "reject",
        "goal | 0-4 ORG": "reject",
    }


def test_one_prompt_with_other_options_is_another_item(write):
    others = [{"id": "spam", "text": "Junk"}, {"id": "ham", "text": "Mail"}]
    asked = [choice("win", "a", "spam"), choice("win", "a", "ham", options=others, _task_hash=1)]
    assert rows(read_crowd(write(lines(asked)))) == [
        ("-3 | 1", "a", "ham"),
        ("-3 | 21", "a", "spam"),
    ]


def test_several_ticks_none_and_ratings(write):
    path = write(lines([choice("win", "a", "spam", "ham"), choice("win", "b")]))
    ticks = read_crowd(path, kind=TICKS)
    assert rows(ticks) == [(-3, "a", {"spam", "ham"}), (-3, "b", set())]
    rated = read_crowd(write(lines([choice("win", "a", 4)])), kind=NUMBERS)
    assert rows(rated) == [(-3, "a", 4)]


def test_spans_beside_a_choice_and_a_comment(write):
    marked = {
        "tokens": [{"text": "Ann"}],
        "options": OPTIONS,
        "accept": ["ham"],
        "user_input": "ok",
    }
    path = write(
        lines(
            [
                task(TEXT, "a", "blocks", spans=[span(0, 3, "PER"), span(8, 16, "LOC")], **marked),
                task(TEXT, "b", "blocks", **marked),
                task(TEXT, "c", "blocks", "reject", spans=[span(4, 7, "PER")], **marked),
            ]
        )
    )
    expected = {(-17, "a"): "B-PER O B-LOC I-LOC O", (-17, "b"): "O O O O O"}
    assert tags(read_sequences(path)[0]) == expected
    assert "Not read: spans of text in 'spans'; free text in 'user_input'" in summary(
        read_crowd(path)
    )
    assert question_names(path, {}).names == ["accept"]
    assert question_names(path, {}, TAGS).names == ["spans"]


def test_a_field_of_ones_own_is_read_from_accepted_tasks_only(write):
    votes = [("a", "accept", "glad"), ("b", "accept", "sad"), ("c", "reject", "sad")]
    tasks = [task("win", who, "blocks", button, mood=x, source="web") for who, button, x in votes]
    assert question_names(write(lines(tasks)), {}).names == ["mood", "answer"]
    expected = [(-3, "a", "glad"), (-3, "b", "sad")]
    assert rows(read_crowd(write(lines(tasks)), question="mood")) == expected
    assert rows(read_crowd(write(lines(tasks[:2])))) == expected


def test_a_review_gives_the_annotators_versions(write):
    versions = [
        choice("win", "a", "spam", sessions=["a", "b"]),
        choice("win", "c", "ham", sessions=["c"]),
    ]
    crowd = read_crowd(write(lines([choice("win", "boss", "ham", versions=versions)])))
    assert rows(crowd) == [(-3, "a", "spam"), (-3, "b", "spam"), (-3, "c", "ham")]


def test_sessions_with_no_name(write):
    names = ["2024-03-01_10-00-00", "2024-03-02_09-30-00", None]
    crowd = read_crowd(write(lines(choice("win", name, "ham") for name in names)))
    assert len(crowd.workers) == 3
    assert "Took 3 sessions with no name for a worker each" in summary(crowd)


@pytest.mark.parametrize("read", [read_crowd, read_sequences])
def test_boxes_are_refused(write, read):
    box = task("a.jpg", "a", "image_manual", spans=[{"label": "CAR", "points": [[1, 2]]}])
    with pytest.raises(InputError, match=r"boxes and polygons in .* give --task boxes"):
        read(write(lines([box])))


def test_an_export_with_no_sessions_has_votes_with_no_workers(write):
    ann, bo = (lines([choice("win", None, x)]) for x in ("ham", "spam"))
    crowd = read_crowd(write(ann + bo))
    assert (crowd.anonymous, len(crowd.item)) == (True, 2)
    apart = read_crowd([write(ann, "ann.jsonl"), write(bo, "bo.jsonl")], file_is_worker=True)
    assert rows(apart) == [(-3, "ann", "ham"), (-3, "bo", "spam")]


def test_an_export_whose_hashes_were_taken_out(write):
    binary = [{"text": "goal", "label": "SPORT", "answer": x} for x in ("accept", "ignore")]
    assert rows(read_crowd(write(lines(binary)))) == [("goal", 0, "accept")]
    chosen = [{k: x for k, x in task.items() if "hash" not in k} for task in CHOICES]
    assert rows(read_crowd(write(lines(chosen)))) == CHOSEN
