import pandas as pd
import pytest

from lfc_jax import InputError
from lfc_jax.io.crowd import read_crowd
from lfc_jax.io.gold.classes import read_gold, read_gold_table
from lfc_jax.io.labels.kinds import NUMBERS
from tests.io.helpers import rows, summary

LONG = [("t", "a", "x"), ("t", "b", "x"), ("u", "a", "y"), ("u", "c", "x")]


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("item,a,b,c\nt,x,x,\nu,y,,x\n", {}),
        ("Pets\n\nphoto;a;b;c\nt;x;x\nu;y;;x\n", {}),
        ("a,b,c,photo\nx,x,,t\ny,,x,u\n", {}),
        (",photo,a,b,c\n,t,x,x,\n,u,y,,x\n", {}),
        (",a,b,c\nt,x,x,\nu,y,,x\n", {}),
        (",photo,a,b,c\n0,t,x,x,\n1,u,y,,x\n", {}),
        ("item,a,b,c,note,gold\nt,x,x,,fine,x\nu,y,,x,,y\n", {}),
        ("item,a,b,c\nt,x,x,NA\nu,y,-1,x\nv,NA,,NA\n", {"missing": "NA,-1"}),
        ("d,pic,a,b,c\nx,t,x,x,\nx,u,y,,x\n", {"worker_cols": "a,b,c", "item_col": "pic"}),
        ('{"item": "t", "a": "x", "b": "x"}\n{"item": "u", "a": "y", "c": "x"}\n', {}),
    ],
    ids=range(10),
)
def test_wide_tables(write, content, options):
    crowd = read_crowd(write(content), **options)
    assert rows(crowd) == LONG
    assert "Read 3 columns as a worker each" in summary(crowd)


def test_wide_frames():
    long = pd.DataFrame(LONG, columns=["task", "worker", "label"])
    pivot = long.pivot(index="task", columns="worker")
    for frame in (pivot, pivot.rename_axis(None), pivot["label"].reset_index()):
        assert rows(read_crowd(frame)) == LONG
    crowd = read_crowd(pd.DataFrame({"a": [1, 2, -1], "b": [1, -1, -1]}), missing=-1)
    assert rows(crowd) == [(0, "a", 1), (0, "b", 1), (1, "a", 2)]
    assert crowd.classes.dtype == int
    assert "No answer for 1 item" in summary(crowd)


def test_numbered_raters_need_no_item_and_no_agreement(write):
    crowd = read_crowd(write("rater1,rater2\ncat,dog\ncat,fox\n"))
    assert rows(crowd)[1::2] == [(0, "rater2", "dog"), (1, "rater2", "fox")]
    assert "items are numbered from 0" in summary(crowd)


def test_wide_ratings(write):
    path = write("film,Al,Bo,title\n1,0.5,-1,Up\n2,0.25,0.75,Jaws\n")
    assert "--missing=-1" in summary(read_crowd(path, kind=NUMBERS))
    crowd = read_crowd(path, kind=NUMBERS, missing=-1)
    assert rows(crowd) == [("1", "Al", 0.5), ("2", "Al", 0.25), ("2", "Bo", 0.75)]


@pytest.mark.parametrize(
    "content",
    [
        "item,worker,cat,fox,owl\nt,a,1,1,0\nt,b,0,1,0\nu,a,0,0,0\n",
        "item,worker,cat,fox,owl,seconds\nt,a,TRUE,TRUE,FALSE,4\nt,b,FALSE,TRUE,FALSE,1\nu,a,,,,0\n",
        "item,worker,cat,fox,owl\nt,a,x,x,\nt,b,,x,\nu,a,,,\n",
    ],
)
def test_a_column_of_ticks_for_each_class(write, content):
    crowd = read_crowd(write(content))
    assert rows(crowd) == [("t", "a", {"cat", "fox"}), ("t", "b", {"fox"})]
    assert (crowd.classes.tolist(), crowd.left_out) == (["cat", "fox", "owl"], {"blank label": 1})
    assert 'Several ticks mean "one of these"' in summary(crowd)


def test_named_columns_of_ticks(write):
    path = write("item,worker,is_cat,is_fox,score\nt,a,1,0,1\n")
    assert rows(read_crowd(path, class_cols="is_*")) == [("t", "a", "is_cat")]


def test_gold_alone_keeps_its_case_and_may_name_items_in_an_index(write):
    gold = read_gold(read_gold_table(write(",label\nt,hid\nu,hId\n")))[0]
    assert gold.to_dict() == {"t": "hid", "u": "hId"}


def test_gold_in_columns_of_ticks(write):
    gold = read_gold(read_gold_table(write("item,cat,fox\nt,0,1\nu,1,0\n")))[0]
    assert gold.to_dict() == {"t": "fox", "u": "cat"}


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("item,who,guess\nt,a,cat\nu,a,dog\n", {}, "no worker column.*--worker-cols"),
        ("item,w,a\n1,1,0\n1,0,1\n0,1,1\n", {}, "no worker column"),
        ("1,cat,dog\n2,dog,dog\n3,cat,cat\n", {}, "no item column"),
        ("item,label,confidence,p_cat\nt,cat,1,1\n", {}, "no worker column"),
        ("item,worker1,label1,worker2,label2\nt,a,x,b,x\n", {}, "no worker column"),
        ("item,a,b\nt,x,x\nitem,c,d\nu,x,x\n", {}, "row 3: a second header"),
        ("item,a,b\nt,x,x\n,x,x\n", {}, "row 3: the item is blank"),
        ("item,a,b\nt,x,x\n", {"worker_cols": "a,z"}, "there is no column 'z'"),
        ("item,a,b\nt,x,x\n", {"worker_cols": "a", "label_col": "b"}, "goes without"),
        ("item,worker,cat\nt,a,1\n", {}, "no label column.*--class-cols"),
        ("item,worker,x,y\nt,a,1,0\nu,a,0,2\n", {"class_cols": "x,y"}, "row 3: column 'y'"),
        ("item,worker,x,y,z\n" + "t,a,1,0,1\n" * 3 + "u,a,0,1,?\n", {}, "row 5: column 'z'"),
        ("item,worker,label\nt,a,x\n", {"question": "q"}, "this is none"),
        ("item,worker,label\nt,a,x\n", {"sheet": "s"}, "for a workbook"),
    ],
    ids=range(14),
)
def test_a_doubtful_layout_is_refused(write, content, options, message):
    with pytest.raises(InputError, match=message):
        read_crowd(write(content), **options)
