"""A kind of label that defines only ``parse`` and ``distance`` is read from any plain table."""

import numpy as np
import pandas as pd
import pytest

from lfc_jax import InputError
from lfc_jax.data.codes import trimmed
from lfc_jax.data.kind import LabelKind, Labels
from lfc_jax.io.crowd import read_crowd
from lfc_jax.io.labels.kinds import CLASSES, SETS
from tests.io.helpers import rows, summary


class Converted(LabelKind):
    """Each filled cell is converted by a function."""

    def __init__(self, convert, dtype):
        self.convert, self.dtype = convert, dtype

    def parse(self, table):
        text = trimmed(table.columns["label"])
        cell, texts = pd.factorize(text.where(text != ""))
        try:
            values = np.fromiter(map(self.convert, texts), self.dtype, len(texts))
        except ValueError as error:
            raise InputError(f"{table.name}: {error}") from error
        return Labels(cell.astype(np.int32), values, pd.Index([]))

    def distance(self, one, other):
        return (one != other).astype(float)


def point(text):
    x, y = text.split(";")
    return float(x), float(y)


# No two answers are equal, so no vocabulary shows which columns are the workers.
KINDS = {
    "floats": (Converted(float, float), ["0.25", "0.5", "7.5"]),
    "strings": (Converted(str, object), ["a red boat", "one red boat", "pear | trees"]),
    "tuples": (Converted(point, object), ["1;2", "1;3", "4;4"]),
    "booleans": (Converted(lambda text: text > "b", bool), ["a", "c", "d"]),
}
TABLES = {
    "long": "item,worker,label\nu,ann,{2}\nt,bo,{1}\nt,ann,{2}\nt,ann,{0}\nu,bo,\n",
    "wide": "item,ann,bo\nt,{0},{1}\nu,{2},\n",
    "export": "INPUT:clip,OUTPUT:said,GOLDEN:said,ASSIGNMENT:worker_id\n"
    "t,{0},{0},ann\nt,{1},{0},bo\nu,{2},,ann\n",
}


@pytest.mark.parametrize("layout", TABLES)
@pytest.mark.parametrize("name", KINDS)
def test_a_new_kind_is_read(write, name, layout):
    kind, cells = KINDS[name]
    crowd = read_crowd(write(TABLES[layout].format(*cells)), kind)
    first, second, third = map(kind.convert, cells)
    assert rows(crowd) == [("t", "ann", first), ("t", "bo", second), ("u", "ann", third)]
    assert crowd.kind is kind and crowd.classes.empty and crowd.gold is None
    assert ("gold answers are not used" in summary(crowd)) == (layout == "export")


@pytest.mark.parametrize("name", KINDS)
def test_its_votes_may_be_anonymous_or_in_several_files(write, name):
    kind, cells = KINDS[name]
    path = write("item,label\nt,{1}\nt,{0}\n".format(*cells))
    right = sorted(map(kind.convert, cells[:2]))
    assert read_crowd(path, kind, anonymous=True).label.tolist() == right
    files = [write(f"item,worker,label\nt,a,{x}\n", f"{n}.csv") for n, x in enumerate(cells[:2])]
    with pytest.raises(InputError, match="gave this item another answer"):
        read_crowd(files, kind)


def test_a_column_that_the_kind_cannot_parse_is_no_worker(write):
    crowd = read_crowd(write("item,note,ann,bo\nt,blurred,1;2,1;3\n"), KINDS["tuples"][0])
    assert crowd.workers.tolist() == ["ann", "bo"]
    assert "not taken for workers: 'note'" in summary(crowd)


def test_one_class_turns_out_to_be_sets_only_if_a_set_is_left(write):
    start = "item,worker,label\nt,a,cat|fox\n"
    assert read_crowd(write(f"{start}t,b,cat\n")).kind is SETS
    assert read_crowd(write(f"{start}t,a,cat\n")).kind is CLASSES
