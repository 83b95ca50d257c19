import pandas as pd
import pytest

from lfc_jax import InputError
from lfc_jax.io.crowd import read_crowd
from lfc_jax.io.labels.kinds import TICKS
from tests.io.helpers import rows, summary

ANSWERS = [("t", "a", {"joy", "love"}), ("t", "b", set()), ("u", "a", {"joy"})]


def read(source, **options):
    return read_crowd(source, kind=TICKS, **options)


@pytest.mark.parametrize(
    "content",
    [
        "item,worker,label\nt,a,joy|love\nt,b,\nu,a,joy\nu,b,NA\n",
        'item,worker,label\nt,a,"[""joy"", ""love""]"\nt,b,[]\nu,a,joy\n',
        "item,worker,joy,love\nt,a,1,1\nt,b,0,0\nu,a,1,0\n",
        "item,worker,joy,love\nt,a,x,x\nt,b,,\nu,a,x,\n",
        "item,rater1,rater2\nt,joy|love,[]\nu,joy,\nv,,NA\n",
    ],
)
def test_no_tick_is_an_answer_and_a_marker_is_none(write, content):
    crowd = read(write(content), missing="NA")
    names = {"rater1": "a", "rater2": "b"}
    assert [(i, names.get(w, w), x) for i, w, x in rows(crowd)] == ANSWERS
    assert "Several ticks are all true" in summary(crowd)


def test_lists_in_a_frame():
    frame = pd.DataFrame(ANSWERS, columns=["item", "worker", "label"])
    assert rows(read(frame.assign(label=[["joy", "love"], None, ["joy"]]))) == ANSWERS


def test_one_class_alone_stays_a_matrix(write):
    crowd = read(write("item,worker,spam\nt,a,1\nt,b,0\n"))
    assert (crowd.label.tolist(), crowd.classes.tolist()) == ([[True], [False]], ["spam"])


def test_no_class_at_all(write):
    path = write("item,worker,label\nt,a,\nt,b,[]\n")
    with pytest.raises(InputError, match="no class is ever ticked"):
        read(path)
    assert read(path, classes="joy").label.tolist() == [[False], [False]]
