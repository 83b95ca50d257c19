import json

import pandas as pd
import pytest

from lfc_jax import InputError
from lfc_jax.io.crowd import read_crowd
from lfc_jax.io.gold.classes import read_gold, read_gold_table
from tests.io.helpers import rows, summary, votes

LONG = [("t", "a", "x"), ("t", "b", "y"), ("u", "b", "x")]
BY_ITEM = {"t": {"a": "x", "b": "y"}, "u": {"b": "x"}}
BY_WORKER = {"a": {"t": "x"}, "b": {"t": "y", "u": "x"}}


def objects(given, key):
    return [{key: name, "label": label} for name, label in given.items()]


RECORDS = {
    "objects": [{"id": i, "label": "y", "by": objects(x, "rater")} for i, x in BY_ITEM.items()],
    "two lists": [
        {"id": i, "annotators": list(x), "labels": list(x.values())} for i, x in BY_ITEM.items()
    ],
    "lists in an object": [
        {"id": i, "by": {"annotator_id": list(x), "label": list(x.values())}}
        for i, x in BY_ITEM.items()
    ],
    "a map": [{"id": i, "annotations": x} for i, x in BY_ITEM.items()],
    "by worker": [{"rater": w, "answers": objects(x, "id")} for w, x in BY_WORKER.items()],
    "fields": [{"task": {"id": i}, "user": {"id": w}, "result": {"label": x}} for i, w, x in LONG],
    "deep": [{"id": i, "data": {"votes": objects(x, "worker")}} for i, x in BY_ITEM.items()],
}


@pytest.mark.parametrize("shape", RECORDS)
@pytest.mark.parametrize("kind", ["jsonl", "csv", "parquet", "wrapped"])
def test_nested_records(tmp_path, shape, kind):
    frame, path = pd.DataFrame(RECORDS[shape]), tmp_path / "votes"
    if kind == "wrapped":
        path.write_text(json.dumps({"version": 2, "data": RECORDS[shape]}))
    elif kind == "jsonl":
        frame.to_json(path, orient="records", lines=True)
    else:
        getattr(frame, f"to_{kind}")(path, index=False)
    assert rows(read_crowd(path)) == LONG


@pytest.mark.parametrize(
    "record",
    [
        lambda x: {
            "annotators": ",".join(x),
            "annotations": ",".join(x.values()),
            "soft": {"x": 1},
        },
        lambda x: {"text": {"context": "hi"}, "annotators": ",".join(x), "annotations": x},
        lambda x: objects(x, "worker"),
    ],
)
def test_json_keyed_by_item(write, record):
    crowd = read_crowd(write(json.dumps({item: record(x) for item, x in BY_ITEM.items()})))
    assert rows(crowd) == LONG
    assert "item: 'json_key'" in summary(crowd)


def test_json_keyed_by_worker(write):
    for whole in (BY_WORKER, {worker: objects(x, "id") for worker, x in BY_WORKER.items()}):
        assert rows(read_crowd(write(json.dumps(whole)), worker_col="json_key")) == LONG


@pytest.mark.parametrize("orient", ["columns", "index", "split", "table"])
def test_what_pandas_writes(write, orient):
    frame = pd.DataFrame(LONG, columns=["item", "worker", "label"])
    assert rows(read_crowd(write(frame.to_json(orient=orient)))) == LONG


def test_gold_keyed_by_item(write):
    assert read_gold(read_gold_table(write('{"t": "x", "u": "y"}')))[0].to_dict() == {
        "t": "x",
        "u": "y",
    }


def test_numbered_annotators_beside_numbered_responses():
    columns = {"response1": ["p", "q"], "response2": ["r", "s"], "annotator1": [1, 0]}
    frame = pd.DataFrame({"idx": [0, 1], **columns, "annotator2": [1, 2]})
    assert votes(read_crowd(frame, item_col="idx")) == {"0": "1 1", "1": "0 2"}


def test_two_lists_of_votes_and_a_field_with_an_unusual_name():
    frame = pd.DataFrame(
        {"id": "t", "lay": [[{"judge": "a", "pick": "x"}]], "pro": [[{"judge": "b", "pick": "y"}]]}
    )
    with pytest.raises(InputError, match="--votes-col lay,pro"):
        read_crowd(frame)
    assert rows(read_crowd(frame, votes_col="lay,pro", label_col="pick")) == LONG[:2]
    assert rows(read_crowd(frame, label_col="pro.pick")) == LONG[1:2]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            '[{"id": 1, "raters": ["a", "b"], "labels": ["x"]}]',
            "record 1: 'raters' lists 2 workers",
        ),
        ('{"t": [{"worker": "a", "label": "x"}], "u": [], "t": []}', "the key 't' twice"),
        ('[{"id": 1, "by": [{"worker": "a", "label": "x"}, {"label": "y"}]}]', "worker is blank"),
    ],
    ids=range(3),
)
def test_broken_nesting_is_refused(write, content, message):
    with pytest.raises(InputError, match=message):
        read_crowd(write(content))


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        ({"cast": ['["x", "x"]', '["y", "x"]']}, {"votes_col": "cast"}),
        ({"x": [2, 1], "y": [0, 1]}, {"count_cols": ["x", "y"]}),
        (
            {"said1": ["x", "y"], "said2": ["x", "x"], "by1": ["a", "a"], "by2": ["b", "b"]},
            {"label_col": "said*", "worker_col": "by*"},
        ),
    ],
)
def test_an_experts_labels_do_not_name_the_items_of_a_short_table(columns, options):
    frame = pd.DataFrame({"expert": ["x", "y"], "query": ["t", "u"], **columns})
    assert list(read_crowd(frame, **options).items) == ["t", "u"]
