"""Each small obstacle has a way on, and none of those hides a mistake."""

import json

import pandas as pd
import pytest

from lfc_jax import InputError
from lfc_jax.io.crowd import read_crowd
from tests.io.helpers import rows, summary, votes, workbook
from tests.io.samples import delimited

HEADER = "item,worker,label\n"


def labelled(*labels):
    return pd.DataFrame({"item": "t", "worker": range(len(labels)), "label": labels})


def test_an_item_that_was_not_filled_down_is_refused(write):
    with pytest.raises(InputError, match="row 3: the item is blank, as it is in 4 of 6 rows"):
        read_crowd(write(HEADER + "t,a,x\n,b,x\n,c,y\nu,a,y\n,b,y\n,c,y\n"))


def test_shares_with_no_item_are_left_out(write):
    path = write("item,a,b\nt,.5,.5\n,1,0\nu,.2,.8\n,0,1\nv,1,0\n")
    crowd = read_crowd(path, share_cols="a,b")
    assert (crowd.share.tolist(), crowd.left_out["blank item"]) == ([0.5, 0.5, 0.2, 0.8, 1], 2)


def test_a_column_with_no_name_can_be_named_by_its_place(write):
    path = write("item,ann,bo,,\nt,x,x,,y\nu,y,y,,y\n")
    assert "no header" in summary(read_crowd(path))
    assert votes(read_crowd(path, worker_cols="ann,bo,Unnamed: 4")) == {"t": "x x y", "u": "y y y"}


def test_a_tick_that_spilled_under_a_blank_header_is_refused(write):
    with pytest.raises(InputError, match="row 3: more cells than the header"):
        read_crowd(write("item,worker,label,\nt,a,fox,\nt,b,cat,fox\n"))


def test_sheets_are_matched_by_their_ids_and_only_else_by_their_rows(write):
    options = {"sheet": "*", "file_is_worker": True}
    ann = [["pic", "label"], ["p", "x"], ["q", "y"]]
    path = write(workbook(ann=ann, bo=[ann[0], *ann[:0:-1]]), "a.xlsx")
    with pytest.raises(InputError, match="no item column"):
        read_crowd(path, **options)
    assert votes(read_crowd(path, item_col="pic", **options)) == {"p": "x x", "q": "y y"}
    ann = [["label", "why"], ["x", "a"], ["y", "a"], ["y", "b"]]
    path = write(workbook(ann=ann, bo=[ann[0], ["x", "c"], [], ["x", "c"]]), "b.xlsx")
    assert votes(read_crowd(path, **options)) == {"0": "x x", "1": "y", "2": "x y"}
    with pytest.raises(InputError, match="no item column"):
        read_crowd(write(workbook(ann=ann, bo=ann[:3]), "c.xlsx"), **options)


def test_a_pattern_that_catches_comments(write):
    path = write("item,r1,r1_comment,r2\nt,x,hard to say really,x\nu,y,,x\n")
    with pytest.raises(InputError, match=r"also catches 'r1_comment'.*'r\*,!r1_comment'"):
        read_crowd(path, worker_cols="r*")
    assert votes(read_crowd(path, worker_cols="r*,!*_comment")) == {"t": "x x", "u": "x y"}


@pytest.mark.parametrize(
    ("labels", "options", "classes"),
    [
        (["a", "b", "a; b"], {}, "a b"),
        (["a", "b", "a,b"], {"tick_sep": "none"}, "a a,b b"),
        (["a", "b", "a,b"], {"classes": "a|b|a,b"}, "a a,b b"),
        (["yes", "no", "yes,but"], {}, "no yes yes,but"),
        (["1", "5", "1,5"], {}, "1 1,5 5"),
        (["a+c", "b|d+a"], {"tick_sep": "+"}, "a b|d c"),
        (["a|b", "c"], {"tick_sep": "none"}, "a|b c"),
    ],
)
def test_what_parts_ticks(labels, options, classes):
    assert sorted(map(str, read_crowd(labelled(*labels), **options).classes)) == classes.split()


def test_ticks_that_never_stand_alone_get_a_flag():
    assert "give --tick-sep ';'" in summary(read_crowd(labelled("a;b", "b;c", "a;c")))


def test_toloka_quotes_an_element_that_holds_a_comma(write):
    answers = ['"dark, dull",red', '"dark, dull"', 'red,"1,a"', 'say "hi",red']
    table = [
        ["INPUT:t", "OUTPUT:q", "ASSIGNMENT:worker_id"],
        *(["t", x, n] for n, x in enumerate(answers)),
    ]
    found = [label for *_, label in rows(read_crowd(write(delimited(table))))]
    assert found == [{"dark, dull", "red"}, {"dark, dull"}, {"red", "1,a"}, {'say "hi"', "red"}]


def test_a_list_of_items_must_fit_the_answers(write):
    text = 'worker,docs,q2,q10,q1\nw,"[1, 2, 3]",x,y,z\n'
    with pytest.raises(InputError, match="lists 3 items, and the answers are numbered"):
        read_crowd(write(text), item_col="docs", label_col="q*")
    text = "worker,docs,q2,q3,q1\nw,a;b;c,y,z,x\nv,c;a,x,,z\n"
    crowd = read_crowd(write(text), item_col="docs", label_col="q*")
    assert votes(crowd) == {"a": "x x", "b": "y", "c": "z z"}


@pytest.mark.parametrize("wrap", [lambda x: x, lambda x: [x]])
def test_a_file_of_one_record_keeps_its_outer_fields(write, wrap):
    record = {"clip_key": "c7", "votes": [{"worker": x, "label": "oak"} for x in "ab"]}
    crowd = read_crowd(write(json.dumps(wrap(record))), item_col="clip_key")
    assert votes(crowd) == {"c7": "oak oak"}
