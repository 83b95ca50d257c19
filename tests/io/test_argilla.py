import json

import pandas as pd
import pytest

from lfc_jax import InputError
from lfc_jax.io.crowd import read_crowd
from lfc_jax.io.labels.kinds import NUMBERS
from lfc_jax.io.questions import question_names
from lfc_jax.io.tags.sequences import read_sequences
from tests.io.helpers import lines, rows, summary, tags

TEXT = "Ann saw New York."
FIELDS = {"title": "Some news from abroad", "body": TEXT}
NAMES = [{"start": 0, "end": 3, "label": "PER"}, {"start": 8, "end": 16, "label": "LOC"}]
ORDER = [{"rank": 1, "value": "x"}, {"rank": 2, "value": "y"}]
FIRST = {"pet": "cat", "stars": 4, "topics": ["art", "law"], "names": NAMES, "order": ORDER}
SECOND = {"pet": "cat", "stars": 2, "topics": ["art"], "names": []}
RECORDS = {
    "r1": [
        ("u1", "submitted", FIRST),
        ("u2", "submitted", SECOND),
        ("u3", "draft", {"pet": "dog"}),
    ],
    "r2": [("u2", "submitted", {"pet": "dog"}), ("u1", "discarded", {"pet": "cat"})],
    "r3": [],
}


def listed(responses, question):
    return [
        {"user_id": user, "value": values[question], "status": status}
        for user, status, values in responses
        if question in values
    ]


def flat(name, responses):
    record = {"id": name, "status": "pending", **FIELDS, "pet.suggestion": "dog"}
    for question in FIRST:
        for end, key in [("", "value"), (".users", "user_id"), (".status", "status")]:
            record[f"{question}.responses{end}"] = [
                x[key] for x in listed(responses, question)
            ] or None
    return record


def nested(name, responses):
    by_question = {q: found for q in FIRST if (found := listed(responses, q))}
    suggestions = {"pet": {"value": "dog", "score": 0.9, "agent": "m"}}
    return {"id": name, "fields": FIELDS, "responses": by_question, "suggestions": suggestions}


def hub_v1(name, responses):
    answers = {question: listed(responses, question) for question in FIRST}
    return {**FIELDS, **answers, "pet-suggestion": "dog", "external_id": name, "metadata": "{}"}


def nested_v1(name, responses):
    given = [
        {"user_id": user, "status": status, "values": {q: {"value": x} for q, x in values.items()}}
        for user, status, values in responses
    ]
    suggestions = [{"question_name": "pet", "value": "dog"}]
    return {"fields": FIELDS, "responses": given, "suggestions": suggestions, "external_id": name}


WRITERS = {
    "jsonl": lines,
    "json": json.dumps,
    "parquet": lambda records: pd.DataFrame(records).to_parquet(),
    "csv": lambda records: pd.DataFrame(records).to_csv(),
}


@pytest.mark.parametrize("form", WRITERS)
@pytest.mark.parametrize("shape", [flat, nested, hub_v1, nested_v1])
def test_every_shape_in_every_format(write, shape, form):
    path = write(WRITERS[form]([shape(*record) for record in RECORDS.items()]), f"a.{form}")
    skipped = {"names": "spans of text", "order": "rankings"}
    found = question_names(path, {})
    assert (sorted(found.names), found.skipped) == (["pet", "stars", "topics"], skipped)
    crowd = read_crowd(path, question="pet")
    assert rows(crowd) == [("r1", "u1", "cat"), ("r1", "u2", "cat"), ("r2", "u2", "dog")]
    assert crowd.left_out == {"a draft": 1, "discarded": 1, "a record with no response": 1}
    assert "Not counted as votes: 3 suggestions" in summary(crowd)
    assert read_crowd(path, question="stars", kind=NUMBERS).label.tolist() == [4, 2]
    assert rows(read_crowd(path, question="topics"))[0] == ("r1", "u1", {"art", "law"})
    if form != "csv":
        assert tags(read_sequences(path)[0]) == {
            ("r1", "u1"): "B-PER O B-LOC I-LOC O",
            ("r1", "u2"): "O O O O O",
            ("r2", "u2"): "O O O O O",
        }
    with pytest.raises(InputError, match=r"rankings in .* give --task pairwise"):
        read_crowd(path, question="order")


def test_an_export_without_statuses_says_that_drafts_count(write):
    record = {"id": 1, "fields": {}, "responses": {"pet": [{"value": "a|b", "user_id": "u"}]}}
    crowd = read_crowd(write(lines([record])))
    assert rows(crowd) == [(1, "u", "a|b")]
    assert "does not tell drafts from submitted" in summary(crowd)


def test_lists_of_objects_kept_by_column_and_records_without_ids(write):
    votes = {"user_id": ["u1", "u2"], "value": ["cat", "dog"], "status": ["submitted"] * 2}
    frame = pd.DataFrame([{"text": "a pet", "pet": votes, "external_id": None}])
    assert rows(read_crowd(write(frame.to_parquet()))) == [(0, "u1", "cat"), (0, "u2", "dog")]
    assert read_crowd(frame, item_col="text").items.tolist() == ["a pet"]


def test_the_older_records_of_one_annotation_each(write):
    records = [
        {"id": "t", "text": "a pet", "annotation": x, "annotation_agent": who, "status": status}
        | {"prediction": [{"label": "dog", "score": 1}], "prediction_agent": "m"}
        for x, who, status in [("cat", "a", "Validated"), ("dog", "b", "Discarded")]
    ]
    assert rows(read_crowd(write(lines(records)))) == [("t", "a", "cat")]


def test_lists_of_unequal_length_name_their_record(write):
    records = [flat(*record) for record in RECORDS.items()]
    records[1]["pet.responses.users"].pop()
    with pytest.raises(InputError, match="record 2: not a record as Argilla exports it"):
        read_crowd(write(lines(records)))
