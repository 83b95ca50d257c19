"""A doubtful guess stops the reading, and the flags in the error lead to the right result."""

import re

import pandas as pd
import pytest

from lfc_jax import InputError
from lfc_jax.io.crowd import read_crowd
from lfc_jax.io.labels.kinds import TICKS
from tests.io.helpers import follow, rows, summary, votes

ENGINES = "engine,line,rater,label\nA,1,r,bad\nA,1,s,bad\nB,1,r,fine\nB,1,s,fine\n"


@pytest.mark.parametrize(
    ("content", "options", "flags", "right"),
    [
        (
            "unitId,workerId,_tainted,_trust,note,picked_answer\n"
            "u,a,false,1,,cat\nu,b,false,1,,cat\nv,a,false,1,,dog\nv,b,false,1,,dog\n",
            {},
            "--label-col picked_answer",
            {"u": "cat cat", "v": "dog dog"},
        ),
        (
            "id,rater,unclear,joy,fear\nu,a,False,1,0\nu,b,True,1,0\nv,a,False,0,1\n",
            {},
            "--class-cols joy,fear",
            {"u": "joy joy", "v": "fear"},
        ),
        (
            "subject_ids,user_name,serial,task,choice\n"
            "7,ann,1,T0,owl\n7,bo,2,T0,owl\n8,ann,3,T0,elk\n8,bo,4,T0,elk\n",
            {},
            "--item-col subject_ids",
            {"7": "owl owl", "8": "elk elk"},
        ),
        (
            "id,text,annotator,label\n1,hi,a,x\n2,hi,b,x\n3,ho,a,y\n4,ho,b,x\n",
            {},
            "--item-col text",
            {"hi": "x x", "ho": "x y"},
        ),
        (
            ENGINES,
            {"item_col": "line"},
            "--item-col engine,line",
            {"A | 1": "bad bad", "B | 1": "fine fine"},
        ),
        (
            "item,engine,rater1,rater2\n1,A,x,x\n1,B,y,x\n",
            {},
            "--item-col item,engine",
            {"1 | A": "x x", "1 | B": "x y"},
        ),
        (
            "image,cat,dog,fox\na,3,0,0\nb,0,3,0\nc,1,2,0\n",
            {},
            "--count-cols cat,dog,fox",
            {"a": "cat cat cat", "b": "dog dog dog", "c": "cat dog dog"},
        ),
        (
            "id,total,up,down,class\na,2,2,0,0\nb,3,1,2,1\nc,1,0,1,1\nd,1,1,0,0\n",
            {},
            "--count-cols up,down",
            {"a": "up up", "b": "down down up", "c": "down", "d": "up"},
        ),
        (
            "item,label,count\nt,x,2\nt,y,1\nu,y,1\n",
            {},
            "--count-cols count",
            {"t": "x x y", "u": "y"},
        ),
        ("item,label\nt,x\nt,y\nu,y\n", {}, "--anonymous", {"t": "x y", "u": "y"}),
        (
            "1,,0,1\n,0,0,1\n1,1,,0\n0,0,0,\n",
            {},
            "--no-header",
            {"0": "0 1 1", "1": "0 0 1", "2": "0 1 1", "3": "0 0 0"},
        ),
        ("t,a,x\nt,b,x\nu,a,y\n", {}, "--no-header", {"t": "x x", "u": "y"}),
        (
            "".join(f"{worker},i{n},x\n" for worker in "ab" for n in range(5)),
            {"no_header": True},
            "--worker-col 1 --item-col 2",
            {f"i{n}": "x x" for n in range(5)},
        ),
        (
            "rater,s1,s2\nann,1,2\nbo,1,\ncy,2,2\n",
            {},
            "--item-cols s1,s2",
            {"s1": "1 1 2", "s2": "2 2"},
        ),
        (
            ",V1,V2\ncoder A,x,y\ncoder B,x,x\n",
            {},
            "--item-cols V1,V2",
            {"V1": "x x", "V2": "x y"},
        ),
        (
            "HITId,WorkerId,Input.doc_1,Input.doc_2,Answer.q_1,Answer.q_2\n"
            "H,a,d,e,good,bad\nH,b,d,e,good,good\n",
            {},
            "--item-col 'Input.doc_*' --label-col 'Answer.q_*'",
            {"d": "good good", "e": "bad good"},
        ),
        (
            "id,rater_1_id,rater_1_label,rater_2_id,rater_2_label\nt,a,x,b,x\nu,b,y,a,x\n",
            {},
            "--worker-col 'rater_*_id' --label-col 'rater_*_label'",
            {"t": "x x", "u": "x y"},
        ),
        (
            "item,r1_style,r2_style,r1_sense,r2_sense\nt,x,x,y,y\nu,y,x,x,x\n",
            {},
            "--worker-cols r1_style,r2_style",
            {"t": "x x", "u": "x y"},
        ),
        (
            "query,expert,crowd\nq,hi,\"['hi', 'hi', 'lo']\"\nr,lo,\"['lo', 'lo']\"\n",
            {},
            "--votes-col crowd",
            {"q": "hi hi lo", "r": "lo lo"},
        ),
        (
            '{"id": "t", "votes": {"x": 2, "y": 1}}\n{"id": "u", "votes": {"y": 1}}\n',
            {},
            "--count-cols votes",
            {"t": "x x y", "u": "y"},
        ),
        (
            '{"ann": {"t": "x", "u": "y"}, "bo": {"t": "x", "u": "x"}}',
            {},
            "--worker-col json_key",
            {"t": "x x", "u": "x y"},
        ),
        (
            '{"t": {"ann": "x", "bo": "x"}, "u": {"ann": "y"}}',
            {},
            "--item-col json_key",
            {"t": "x x", "u": "y"},
        ),
        ('{"t": ["x", "x"], "u": ["y", "x"]}', {}, "--votes-col label", {"t": "x x", "u": "x y"}),
    ],
    ids=lambda value: value if isinstance(value, str) and value.startswith("--") else "",
)
def test_following_the_hint_gives_the_right_votes(write, content, options, flags, right):
    path = write(content)
    with pytest.raises(InputError, match=re.escape(flags) + r"(?![\w*])"):
        read_crowd(path, **options)
    assert votes(read_crowd(path, **options | follow(flags))) == right


@pytest.mark.parametrize(
    "content",
    [
        "item,worker,gold,says\nt,a,x,x\nt,b,x,y\nu,a,y,y\n",
        "item,worker,label,answer\nt,a,x,x\nt,b,y,x\nu,a,y,y\nu,b,y,x\n",
        "item,worker,response,choice\nt,a,Hi,x\nt,b,Hi,y\n",
    ],
)
def test_two_columns_that_could_be_the_label(write, content):
    with pytest.raises(InputError, match=r"could each be the label.*--label-col"):
        read_crowd(write(content))


@pytest.mark.parametrize(
    ("content", "annotations"),
    [
        ("item,worker,label,round\nt,a,x,1\nt,a,y,2\nt,b,x,1\nt,b,y,2\n", 2),
        ("item,worker,label,serial\nt,a,x,1\nt,b,y,2\nt,a,x,3\nt,b,y,4\n", 2),
        ("item,worker,rating,category,batch\nt,a,1,news,1\nt,b,1,news,2\nu,a,2,blog,1\n", 3),
        ("item,worker,label,label_name\nt,a,0,cat\nt,b,1,dog\n", 2),
        ("item,a,b,c\nt,0,0,1\nu,2,2,2\nv,1,1,0\nw,0,0,0\nx,2,1,2\n", 15),
        ('item,annotators,rater1,rater2\nt,"a,b",x,x\nu,"a,c",y,x\n', 4),
    ],
)
def test_ordinary_files_raise_no_doubt(write, content, annotations):
    assert len(read_crowd(write(content)).item) == annotations


def test_repeats_that_lie_far_apart_in_a_long_table():
    keys = pd.MultiIndex.from_product([["A", "B"], range(8000), ["r", "s"]])
    frame = keys.to_frame(index=False, name=["engine", "item", "worker"])
    with pytest.raises(InputError, match=r"50% of the rows.*--item-col engine,item"):
        read_crowd(frame.assign(label=(frame["engine"] == "A") ^ (frame["item"] % 3 == 0)))


def test_only_a_typed_flag_says_that_repeats_are_meant(lfc, write):
    command = "aggregate", write(ENGINES), "--method", "vote", "--item-col", "line"
    assert lfc(*command)[0] == 2
    assert "1,fine," in lfc(*command, "--repeats", "last")[1]


def test_a_row_for_each_tick(write):
    path = write("item,worker,label\nt,a,joy\nt,a,love\nt,b,joy\n")
    with pytest.raises(InputError, match="--repeats join"):
        read_crowd(path, kind=TICKS)
    joined = [("t", "a", {"joy", "love"}), ("t", "b", {"joy"})]
    assert rows(read_crowd(path, kind=TICKS, repeats="join")) == joined
    assert rows(read_crowd(path, repeats="join")) == joined


def test_errors_list_every_column(write):
    names = [*"abcdefghijkl", *(f"s{n}" for n in range(30)), "the_one_" + "x" * 50]
    with pytest.raises(InputError, match=f"'l', 's0' to 's29', '{names[-1]}'"):
        read_crowd(write(",".join(names) + "\n" + ",".join(names).upper() + "z\n"), item_col="no")


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (
            "task,rater,answer\nt,a,x\n",
            "long table (item: 'task'; worker: 'rater'; label: 'answer')",
        ),
        (
            "id,a,b\nt,x,x\n",
            "wide table (item: 'id'; worker: each of 'a', 'b'; label: their cells)",
        ),
        (
            "HITId,WorkerId,Answer.q\nt,a,x\n",
            "batch (item: 'HITId'; worker: 'WorkerId'; label: 'q')",
        ),
    ],
)
def test_the_first_line_names_the_layout_and_the_columns(write, content, named):
    first = summary(read_crowd(write(content))).splitlines()[0]
    assert re.match(r"Read \d annotations? of 1 item", first)
    assert named in first


@pytest.mark.parametrize("text", ["Week 3,,,\n{}", "{}The end,,,\n"])
def test_with_no_header_a_title_is_no_answer(write, text):
    with pytest.raises(InputError, match="stands alone"):
        read_crowd(write(text.format("a,a,b,a\nb,b,,b\na,,a,a\nb,a,b,b\n")), no_header=True)
