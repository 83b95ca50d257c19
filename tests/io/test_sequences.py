import json

import pytest

from lfc_jax import InputError
from lfc_jax.io.crowd import read_crowd
from lfc_jax.io.tags.sequences import read_sequences
from lfc_jax.tasks import find_task
from tests.io.helpers import summary
from tests.io.samples import EXPORTS, SPANS, delimited, span, spans_export


def test_the_sentences_follow_the_crowds_items(write):
    crowd, inputs = read_sequences(write("a O O\n\nb ? ?\n\nc O B-X\n", "t.txt"))
    assert (crowd.items.tolist(), inputs.values) == ([0, 2], [["a"], ["c"]])


def tags(crowd, length):
    return [" ".join(crowd.classes[row[:length]]) for row in crowd.label]


def test_spans_give_the_crowd_that_conll_columns_do(write):
    conll = "Ann B-PER O\nsaw O O\nNew B-LOC O\nYork I-LOC O\n. O O\n"
    expected, sentences = read_sequences(write(conll, "t.txt"))
    (task,) = json.loads(SPANS)
    flat = [["id", "annotator", "annotation_id", "story", "label"]] + [
        [9, n, n, task["data"]["story"], json.dumps([r["value"] for r in a["result"]]) * (not n)]
        for n, a in enumerate(task["annotations"])
    ]
    for content in (SPANS, SPANS.encode("utf-16"), delimited(flat)):
        crowd, inputs = read_sequences(write(content))
        assert (tags(crowd, 5), inputs.values) == (tags(expected, 5), sentences.values)
    files = find_task("sequence").read_training(
        write(SPANS), None, {}, None, (None, write(conll, "v.txt"))
    )
    assert files.inputs.values == files.valid.inputs.values


def test_untidy_spans(write):
    shifted, partial = span(3, 6, "PER", "Ann"), span(7, 9, "ACT")
    overlapping = [span(10, 13, "X"), span(10, 18, "LOC")]
    export = spans_export("\U0001f600 Ann saw New York", [shifted, partial, *overlapping])
    crowd, _ = read_sequences(write(export))
    assert tags(crowd, 5) == ["O B-PER B-ACT B-LOC I-LOC"]
    assert "Widened 1 span" in summary(crowd) and "1 span overlapping" in summary(crowd)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (spans_export("a long text", [span(0, 99, "X")]), {}, "record 1: not a span.*0 to 99"),
        (spans_export("a long text", [span(0, 1, "X", "z")]), {}, "'z' is not in it"),
        (EXPORTS["studio.json"], {}, "holds no spans"),
        ("a O\n", {"question": "q"}, "--question does not apply"),
    ],
    ids=range(4),
)
def test_bad_sequences(write, content, options, message):
    with pytest.raises(InputError, match=message):
        read_sequences(write(content), **options)


def test_spans_are_no_classes(write):
    with pytest.raises(InputError, match="--task sequence"):
        read_crowd(write(SPANS))
