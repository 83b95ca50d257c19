"""Items in several columns, workers as rows, several items in a row, and votes with no worker."""

import numpy as np
import pandas as pd
import pytest

import lfc_jax
from lfc_jax import InputError
from lfc_jax.io.content.features import read_features
from lfc_jax.io.crowd import read_crowd
from lfc_jax.io.gold.classes import read_gold_table, with_gold
from lfc_jax.io.labels.kinds import NUMBERS
from tests.io.helpers import follow, rows, summary, votes

TWO_PARTS = "engine\tline\trater\tcategory\nA\t1\tr\tbad\nA\t1.0\ts\tbad\nB\t1\tr\tfine\n"


@pytest.mark.parametrize("item_col", ["engine,line", "Engine, LINE", ["engine", "line"]])
def test_an_item_of_two_columns(write, item_col):
    crowd = read_crowd(write(TWO_PARTS), item_col=item_col)
    assert votes(crowd) == {"A | 1": "bad bad", "B | 1": "fine"}
    assert "item: 'engine' and 'line'" in summary(crowd)


def test_a_comma_in_a_column_name(write):
    path = write('a,b,"a,b",worker,label\n1,2,t,w,x\n')
    assert votes(read_crowd(path, item_col="a,b")) == {"t": "x"}
    assert votes(read_crowd(path, item_col="a,b|b")) == {"t | 2": "x"}


@pytest.mark.parametrize("gold", ["line,engine,label\n1,B,bad\n", "item,label\nB | 1,bad\n"])
def test_gold_has_the_parts_or_the_joined_name(write, gold):
    crowd = read_crowd(write(TWO_PARTS), item_col="engine,line")
    crowd = with_gold(crowd, read_gold_table(write(gold, "gold.csv"), "engine,line"))
    assert crowd.items[crowd.known].tolist() == ["B | 1"]


def test_the_parts_of_an_item_are_no_features():
    frame = pd.DataFrame({"engine": ["A", "B"], "line": [1, 1], "length": [3.0, 4.0]})
    inputs = read_features(frame, "engine,line")
    assert (inputs.items.tolist(), inputs.values.tolist()) == (["A | 1", "B | 1"], [[3], [4]])


def test_workers_as_rows(write):
    path = write("rater,age,s1,s2,s3\nann,30,1,2,\nbo,41,1,,\n")
    crowd = read_crowd(path, item_cols="s*", kind=NUMBERS)
    assert rows(crowd) == [("s1", "ann", 1), ("s1", "bo", 1), ("s2", "ann", 2)]
    assert "No answer for 1 item with only blanks: 's3'" in summary(crowd)
    assert rows(read_crowd(path, item_cols="s1..s3", kind=NUMBERS)) == rows(crowd)


def test_several_items_in_a_row_of_a_plain_table(write):
    path = write("worker,page,pic1,pic2,pic10,say10,say2,say1\na,p,t,u,v,z,y,x\nb,p,t,,,,,y\n")
    crowd = read_crowd(path, item_col="pic*", label_col="say*")
    assert rows(crowd) == [("t", "a", "x"), ("t", "b", "y"), ("u", "a", "y"), ("v", "a", "z")]
    assert not crowd.left_out
    by_place = read_crowd(path, item_col="page", label_col="say*")
    assert votes(by_place) == {"p | 1": "x y", "p | 10": "z", "p | 2": "y"}


def test_several_items_in_the_hits_of_two_batches(write):
    header = "HITId,WorkerId,AssignmentStatus,Input.d_1,Input.d_2,Answer.q_1,Answer.q_2\n"
    one = write(header + "H,a,Approved,t,u,x,y\nH,b,Rejected,t,u,y,x\n", "one.csv")
    two = write(header + "I,a,Approved,v,w,y,x\n", "two.csv")
    crowd = read_crowd([one, two], item_col="Input.d_*", label_col="Answer.q_*")
    assert rows(crowd) == [("t", "a", "x"), ("u", "a", "y"), ("v", "a", "y"), ("w", "a", "x")]


@pytest.mark.parametrize(
    ("content", "flags"),
    [
        ("item,cat,dog,fox\nt,1,2,0\nu,3,,0\n", "--count-cols cat..fox"),
        ('id,n\nt,"{""cat"": 1, ""dog"": 2}"\nu,"{""cat"": 3, ""fox"": 0}"\n', "--count-cols n"),
        ('id,n\nt,"[0, 2, 1]"\nu,"[0, 0, 3]"\n', "--count-cols n --classes fox,dog,cat"),
        ("item,cat,dog,fox\nt,0.3333,0.6667,0\nu,1,0,0\n", "--count-cols cat..fox"),
        ("item,cat,dog,fox\nt,33.33,66.66,0\nu,100,0,0\n", "--share-cols cat..fox"),
        ("id,all\nt,dog;cat;dog\nu,cat\n", "--votes-col all --classes cat,dog,fox"),
        ("item,label\nt,dog\nu,cat\nt,cat\nt,dog\n", "--anonymous --classes cat,dog,fox"),
    ],
)
def test_votes_with_no_worker(write, content, flags):
    result = lfc_jax.aggregate(write(content), "vote", **follow(flags))
    assert result.labels.to_dict() == {"t": "dog", "u": "cat"}
    np.testing.assert_allclose(result.probabilities, [[1 / 3, 2 / 3, 0], [1, 0, 0]], atol=1e-4)
    assert "with no workers" in result.summary.splitlines()[0]


def test_shares_claim_no_number_of_annotations(write):
    crowd = read_crowd(write("item,a,b\nt,25,75\n"), share_cols="a,b")
    assert (crowd.anonymous, crowd.share.tolist()) == (True, [0.25, 0.75])
    assert "annotation" not in summary(crowd).splitlines()[0].partition("From")[0]


def test_a_batch_with_no_workers(write):
    path = write(
        "Input.story,Answer.style.1,Answer.plot.1\n1,True,False\n1,True,False\n2,False,True\n"
    )
    assert "names no workers" in read_crowd(path, question="plot").notes[-1]
    assert votes(read_crowd(path, question="plot", anonymous=True)) == {
        "1": "False False",
        "2": "True",
    }


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        ("a,b,worker,label\nx | y,z,w,1\nx,y | z,w,1\n", "--item-col a,b", "both be called"),
        ("a,b,worker,label\nx,z,w,1\n,z,w,1\n", "--item-col a,b", "row 3: the item is blank"),
        ("a,b,worker,label\nx,z,w,1\n", "--item-col a,c", "no column 'c'"),
        ("item,a,b\nt,1,2\nu,-1,2\n", "--count-cols a,b", "row 3: 'a' holds '-1'"),
        ("item,a,b\nt,0.5,0.5\nu,0.5,0.2\n", "--share-cols a,b", "row 3: .* come to 0.7"),
        ("item,a,b\nt,1e12,2\n", "--count-cols a,b", "the most is 100,000,000"),
        ("item,a,b\nt,1,2\nt,2,1\n", "--count-cols a,b", "--item-col"),
        ("item,a,b\nt,1,2\n", "--count-cols a,b --item-cols a", "goes without"),
        ("worker,i3,q1,q2\nw,t,x,y\n", "--item-col i* --label-col q*", "no column 'i1', 'i2'"),
    ],
    ids=range(9),
)
def test_a_shape_that_does_not_fit_is_refused(write, content, flags, message):
    with pytest.raises(InputError, match=message):
        read_crowd(write(content), **follow(flags))
