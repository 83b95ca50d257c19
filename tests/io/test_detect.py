"""Detection gives layouts and doubts as data, and reading with a layout never guesses."""

import copy
from dataclasses import FrozenInstanceError

import numpy as np
import pandas as pd
import pytest

from lfc_jax import InputError
from lfc_jax.io.crowd import to_crowd
from lfc_jax.io.detect import detect
from lfc_jax.io.detect.detector import Detector
from lfc_jax.io.exports import Parse
from lfc_jax.io.formats.tables import open_annotations
from lfc_jax.io.labels.kinds import CLASSES, OUTCOMES
from lfc_jax.io.layouts import read
from lfc_jax.io.layouts.exported import Exported, QuestionsAsItems
from lfc_jax.io.layouts.long import Long, Pairs, Ticks, Winners
from lfc_jax.io.layouts.nested import Flatten, SpreadVotes
from lfc_jax.io.layouts.wide import Counts, Slots, Transposed, Wide
from lfc_jax.io.pairs.crowd import to_pairs
from lfc_jax.io.table import JoinItem
from tests.io.helpers import lines, rows, votes

BATCH = "HITId,WorkerId,AssignmentStatus,Answer.pet,Answer.mood\n"
BATCH += "h,a,Approved,cat,calm\nh,b,Rejected,dog,calm\nh,c,Approved,cat,cross\n"
ENGINES = "engine,line,rater,label\nA,1,r,bad\nA,1,s,bad\nB,1,r,fine\nB,1,s,fine\n"

# A table, the options under which it is detected, its layout, and each item's votes.
LAYOUTS = {
    "long": (
        "task,rater,answer\nt,a,cat\nt,b,dog\n",
        {},
        Long("task", "rater", "answer"),
        {"t": "cat dog"},
    ),
    "an item of two columns": (
        ENGINES,
        {"item_col": "engine,line"},
        Long("engine,line", "rater", "label", steps=(JoinItem("engine,line", ("engine", "line")),)),
        {"A | 1": "bad bad", "B | 1": "fine fine"},
    ),
    "ticks": (
        "item,worker,cat,dog\nt,a,1,0\nt,b,0,1\nu,a,0,1\n",
        {},
        Long("item", "worker", Ticks(("cat", "dog"))),
        {"t": "cat dog", "u": "dog"},
    ),
    "wide": (
        "item,ann,bo\nt,cat,cat\nu,dog,\n",
        {},
        Wide("item", ("ann", "bo")),
        {"t": "cat cat", "u": "dog"},
    ),
    "transposed": (
        "rater,t,u\nann,cat,dog\nbo,cat,\n",
        {"item_cols": "t,u"},
        Transposed("rater", ("t", "u")),
        {"t": "cat cat", "u": "dog"},
    ),
    "counts": (
        "item,cat,dog\nt,2,1\n",
        {"count_cols": "cat,dog"},
        Counts("item", ("cat", "dog")),
        {"t": "cat cat dog"},
    ),
    "slots": (
        "worker,doc1,doc2,pet1,pet2\na,t,u,cat,dog\nb,u,t,dog,fox\n",
        {"item_col": "doc*", "label_col": "pet*"},
        Slots(("doc*",), "worker", "pet*"),
        {"t": "cat fox", "u": "dog dog"},
    ),
    "nested votes": (
        lines([{"id": n, "votes": [{"user": "a", "label": "cat"}]} for n in "tu"]),
        {},
        Long("id", "votes.user", "votes.label", steps=(SpreadVotes(("votes",)),)),
        {"t": "cat", "u": "cat"},
    ),
    "nested fields": (
        lines([{"item": "t", "by": {"worker": w, "label": "cat"}} for w in "ab"]),
        {},
        Long("item", "by.worker", "by.label", steps=(Flatten(("by",)),)),
        {"t": "cat cat"},
    ),
    "export": (
        "INPUT:text\tOUTPUT:pet\tASSIGNMENT:worker_id\nt\tcat\ta\nt\tdog\tb\n",
        {},
        Exported("pet", steps=(Parse("toloka"),)),
        {"t": "cat dog"},
    ),
}


@pytest.fixture
def opened(write):
    return lambda content: open_annotations(write(content), {})


def crowd_of(table, layout):
    long = read(table, layout)
    return to_crowd(long, CLASSES.parse(long), CLASSES, {})


def state(table):
    return copy.deepcopy({**vars(table), "frame": table.frame.to_dict("split"), "reopen": None})


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_layout_written_by_hand_is_read(opened, name):
    content, _, layout, right = LAYOUTS[name]
    assert votes(crowd_of(opened(content), layout)) == right


@pytest.mark.parametrize("name", LAYOUTS)
def test_detection_finds_that_layout_and_nothing_changes_the_table(opened, name):
    content, options, layout, right = LAYOUTS[name]
    before = state(table := opened(content))
    (found,) = detect(table, CLASSES, options)
    assert (found.layout, found.doubts) == (layout, ())
    for start in (table, found.table, found.table):
        assert votes(crowd_of(start, layout)) == right
    assert state(table) == before


def test_one_table_under_two_layouts(opened):
    table = opened("name,x,y\np,cat,dog\nq,cat,fox\n")
    assert votes(crowd_of(table, Wide("name", ("x", "y")))) == {"p": "cat dog", "q": "cat fox"}
    transposed = crowd_of(table, Transposed("name", ("x", "y")))
    assert votes(transposed) == {"x": "cat cat", "y": "dog fox"}


def test_one_export_under_three_layouts_counts_its_rejected_row_once(opened):
    table, steps = opened(BATCH), (Parse("mturk"),)
    for label, right in [
        ("pet", {"h": "cat cat"}),
        ("mood", {"h": "calm cross"}),
        (QuestionsAsItems(("pet", "mood")), {"pet": "cat cat", "mood": "calm cross"}),
    ]:
        crowd = crowd_of(table, Exported(label, steps=steps))
        assert (votes(crowd), crowd.left_out["rejected"]) == (right, 1)


def test_reading_takes_no_notice_of_the_columns_names(opened):
    table = opened("item,worker,label\na,cat,t\nb,dog,t\n")
    crowd = crowd_of(table, Long(item="label", worker="item", label="worker"))
    assert rows(crowd) == [("t", "a", "cat"), ("t", "b", "dog")]


@pytest.mark.parametrize(
    ("content", "layout"),
    [
        ("left,right,winner,judge\nx,y,y,a\n", Pairs("left", "right", "winner", "judge")),
        ("winner,loser,tie\ny,x,0\n", Winners("winner", "loser", ("tie",))),
        ("a,b,winner_a,winner_b\nx,y,0,1\n", Pairs("a", "b", Ticks(("winner_a", "winner_b")))),
    ],
)
def test_pairs(opened, content, layout):
    table = opened(content)
    assert next(detect(table, OUTCOMES, {})).layout == layout
    crowd = to_pairs(read(table, layout), {})
    assert crowd.items[np.where(crowd.label == 1, crowd.item, crowd.right)].tolist() == ["y"]


def test_a_doubt_is_data_and_its_hints_give_further_candidates(opened):
    table = opened(ENGINES)
    guess, hinted, *others = detect(table, CLASSES, {"item_col": "line"})
    (doubt,) = guess.doubts
    assert guess.layout == Long("line", "rater", "label")
    assert doubt.stops and str(doubt.hints[0]) == "--item-col engine,line"
    assert (hinted.reading, hinted.doubts) == ({"item_col": "engine,line"}, ())
    assert votes(crowd_of(table, hinted.layout)) == {"A | 1": "bad bad", "B | 1": "fine fine"}
    assert [other.reading["repeats"] for other in others] == ["last", "keep", "join"]
    with pytest.raises(InputError) as refusal:
        guess.read()
    assert str(refusal.value) == doubt.message


@pytest.mark.parametrize(
    ("content", "options", "words", "layouts"),
    [
        ("item,label\nt,x\nt,y\n", {}, "no worker column", [Long("item", None, "label")]),
        (BATCH, {}, "2 questions", ["pet", "mood"]),
        ("item,worker,label\nt,a,x\n", {"label_col": "pet"}, "no column 'pet'", []),
        ("item,cat,dog\nt,2,some\n", {"count_cols": "cat,dog"}, "no count or share", []),
    ],
)
def test_with_no_layout_there_is_a_doubt_and_no_error(opened, content, options, words, layouts):
    guess, *others = detect(opened(content), CLASSES, options)
    assert guess.layout is None and words in guess.doubts[0].message
    found = [other.layout for other in others]
    assert [x.label if isinstance(x, Exported) else x for x in found] == layouts


def test_a_threshold_turns_a_refusal_into_a_warning(opened):
    guess = next(detect(opened(ENGINES), CLASSES, {"item_col": "line"}, Detector(some_repeats=0.9)))
    (doubt,) = guess.doubts
    assert not doubt.stops and doubt.message in guess.read().remarks


def test_layouts_and_the_detector_are_frozen():
    with pytest.raises(FrozenInstanceError):
        Long("item", "worker", "label").item = "task"
    with pytest.raises(FrozenInstanceError):
        Detector().sample_rows = 1


def test_a_layout_that_does_not_fit_is_refused(opened):
    table = opened(BATCH)
    for layout in (Long("HITId", "rater", "Answer.pet"), Wide("rater", ("Answer.pet",))):
        with pytest.raises(InputError, match="there is no column 'rater'"):
            read(table, layout)
    with pytest.raises(InputError, match="there is no question 'size'"):
        read(table, Exported("size", steps=(Parse("mturk"),)))
    with pytest.raises(ValueError, match="steps that are not this layout's"):
        read(table.after(Parse("mturk")), Long("HITId", "WorkerId", "Answer.pet"))


def test_a_long_table_is_read_without_copying_a_column():
    frame = pd.DataFrame({name: np.arange(30_000) % 997 for name in ("item", "worker", "label")})
    long = next(detect(open_annotations(frame.assign(note=1), {}), CLASSES, {})).read()
    assert all(np.shares_memory(long.columns[role].to_numpy(), frame[role]) for role in frame)
