import inspect

import numpy as np
import pandas as pd
import pytest

from lfc_jax import InputError
from lfc_jax.cli.reading import _flags
from lfc_jax.io.crowd import read_crowd
from lfc_jax.io.labels.kinds import NUMBERS
from lfc_jax.io.reading import Reading
from tests.io.helpers import rows

HEADER = "item,worker,label\n"
CLEAN = HEADER + "007,Zoë,NA\n007,b,None\n7,Zoë,worker\n7,b,task\n"


SAVED_AS = {
    "clean": CLEAN,
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16 without a BOM": CLEAN.encode("utf-16-le"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "spaces": CLEAN.replace(",", " , "),
    "title": "Task,pets\n\n" + CLEAN,
    "empty rows": "\n" + CLEAN.replace("\n7,Z", "\n\n,,\n7,Z") + "\n\n",
    "usual names": CLEAN.replace(HEADER, "Task ID,RATER,answer\n"),
    "trailing commas": HEADER + CLEAN.removeprefix(HEADER).replace("\n", ",\n"),
    "pandas index": "".join(f"{i or ''},{row}\n" for i, row in enumerate(CLEAN.splitlines())),
    "two files with other names": CLEAN.replace("\n7,Z", "\ntask_id,Rater,answer\n7,Z"),
    "units": CLEAN.replace(HEADER, HEADER + "(id),,[class]\n"),
    "totals": CLEAN + "Total,,\n",
    "groups above the names": "Ids,,Answers\n" + CLEAN,
    "quotes": "".join('"' + row.replace(",", '","') + '"\n' for row in CLEAN.splitlines()),
    "quotes after spaces": CLEAN.replace(",b,", ', "b",'),
    "two files joined": CLEAN.replace("\n7,Z", f"\n\ufeff{HEADER}7,Z"),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_an_ordinary_file_reads_like_a_clean_one(write, form):
    assert rows(read_crowd(write(SAVED_AS[form]))) == [
        ("007", "Zoë", "NA"),
        ("007", "b", "None"),
        ("7", "Zoë", "worker"),
        ("7", "b", "task"),
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "the file is empty"),
        (HEADER, "a header but no rows"),
        ("item,label\n1,a\n", "no worker column.*--worker-col"),
        ("1,a,cat\n2,a,dog\n", "no item column"),
        ("just some words\n", "no header"),
        ("item,worker,label,label\n1,a,x,y\n", "2 columns are called 'label'"),
        ("item,worker,answer,rating\n1,a,x,y\n", "'answer', 'rating'.*--label-col"),
        (HEADER + "1,a,x\n\n,a,x\n", "row 4: the item is blank"),
        ("title\n" + HEADER + "1,,x\n", "row 3: the worker is blank"),
        (HEADER + "1,a,x\n2,a,cat,fox\n", "row 3: more cells"),
        (HEADER + '1,a,x\n2,a,"x\n3,a,x\n', "row 3: a quotation mark"),
        (HEADER + '1,a,"x\n2,a,x"\n', "row 2: the label .* spans several lines"),
        (HEADER + "1,a,x\nworker,item,label\na,1,x\n", "row 3: a second header"),
        (HEADER + '"1,a,x\n2,a,x"\n3,a,x\n', "row 2: the item .* spans several lines"),
        (HEADER + '1,a,x\n2,a,"[""cat"", ""f"\n', "row 3: the label .* is no class"),
        (HEADER + "1,a,x\n2,a,x" + "," * 5000 + "y\n", "row 3: more cells"),
        ('{"item": 1}\n{"item": 2,}\n', "line 2: not valid JSON"),
        ('{"item": "\\ud800"}', "record 1: holds half of a character"),
        (b"PAR1\x15...", "not a whole Parquet file"),
        (HEADER + "1,a,\n", "every label is blank"),
        (HEADER + "".join(f"{i},a,0.{i}1\n" for i in range(1500)), "1,500 different.*--label-col"),
        (b"PK\x03\x04...", "workbook"),
        (HEADER.encode() + b"1,a,x\0\0\n", "not a text file"),
    ],
    ids=lambda value: repr(value[-24:]),
)
def test_bad_input_names_the_file_the_place_and_the_cause(write, content, message):
    with pytest.raises(InputError, match=f"annotations.csv.*{message}"):
        read_crowd(write(content))


def test_repeats(write):
    path = write(HEADER + "t,a,dog\nt,b,cat\nt,a,fox\nt,a,\n")
    last = read_crowd(path)
    assert rows(last) == [("t", "a", "fox"), ("t", "b", "cat")]
    assert sum(last.left_out.values()) == 2
    assert [label for *_, label in rows(read_crowd(path, repeats="keep"))] == ["dog", "fox", "cat"]


def test_an_item_with_only_blanks_is_counted(write):
    crowd = read_crowd(write(HEADER + "t,a,\nu,b,x\n"))
    assert rows(crowd) == [("u", "b", "x")]
    assert "No answer for 1 item with only blanks: 't'." in crowd.describe()


@pytest.mark.parametrize(
    "both",
    [
        "cat|fox",
        " fox | cat|",
        '["cat", "fox"]',
        "['cat', 'fox']",
        "['cat' 'fox']",
        "{'fox', 'cat'}",
        "cat\nfox",
        '{"choices": ["cat", "fox"]}',
        {"cat": True, "fox": True, "dog": False},
        ["cat", "fox"],
        {"cat", "fox"},
        np.array(["cat", "fox"]),
    ],
    ids=lambda both: type(both).__name__,
)
def test_ways_to_write_a_set(both):
    frame = pd.DataFrame({"item": [1, 2, 3], "worker": 0, "label": [both, "dog", None]})
    assert rows(read_crowd(frame)) == [(1, 0, {"cat", "fox"}), (2, 0, {"dog"})]


def test_whole_numbers_are_one_class_however_pandas_wrote_them(write):
    crowd = read_crowd(write(HEADER + "t,a,1\nt,b,1.0\nt,c,10\nt,d,2\n"))
    assert (crowd.classes.tolist(), crowd.label.tolist()) == (["1", "2", "10"], [0, 0, 2, 1])


def test_accents_are_one_class_and_look_alikes_get_a_warning(write):
    crowd = read_crowd(write(HEADER + "t,a,caf\u00e9\nt,b,cafe\u0301\nt,c,tea\nt,d,tea.\n"))
    assert len(crowd.classes) == 3
    assert "separate classes: 'tea', 'tea.'" in crowd.describe()[-1]


def test_named_columns(write):
    path = write("pic,who,label,guess\np,a,x,y\n")
    crowd = read_crowd(path, item_col="pic", worker_col="Who", label_col="guess")
    assert rows(crowd) == [("p", "a", "y")]


def test_ids_that_programs_spell_in_two_ways_are_one(write):
    crowd = read_crowd(write(HEADER + "7.0,Zo\u00eb,x\n7,b,x\n\uff17,b,x\n8,Zoe\u0308,x\n"))
    assert (crowd.items.tolist(), len(crowd.workers)) == (["7", "8"], 2)


def test_ids_with_exponents(write):
    crowd = read_crowd(write(HEADER + "1e+05,a,1.00e+00\n100000,b,1\n1.23457E+17,a,1\n"))
    assert (crowd.items.tolist(), len(crowd.classes)) == (["1.23457E+17", "100000"], 1)
    assert "spoilt 1 item" in crowd.describe()[-1]


def test_declared_classes(write):
    path = write(HEADER + "t,a,Cat\nt,b,NA\nu,a,cat|dog\n")
    crowd = read_crowd(path, classes="cat,dog,owl", missing="NA")
    assert crowd.classes.tolist() == ["cat", "dog", "owl"]
    assert rows(crowd) == [("t", "a", {"cat"}), ("u", "a", {"cat", "dog"})]
    with pytest.raises(InputError, match="row 3: the label 'NA' is not among the --classes"):
        read_crowd(path, classes=["cat", "dog"])


def test_markers_of_missing_ratings(write):
    path = write(HEADER + "t,a,-1.0e0\nt,b,n/a\nt,c,0.5\n")
    crowd = read_crowd(path, kind=NUMBERS, missing="-1,n/a")
    assert (crowd.label.tolist(), crowd.left_out) == ([0.5], {"blank label": 2})
    with pytest.raises(InputError, match=r"row 3: the label 'n/a'.*--missing"):
        read_crowd(path, kind=NUMBERS)


def test_doubtful_classes_and_cells_get_warnings(write):
    text = 'item,worker,label,note\n1,a,cat,\n2,a,fox,"5\n3,a,cat,6"\n4,a,"cat, fox",\n5,a,#N/A,\n'
    summary = "\n".join(read_crowd(write(text)).describe())
    for warning in (
        "row 3: the cell",
        "parting ticks, as in 'cat, fox'",
        "error is read as a class: '#N/A'",
    ):
        assert warning in summary


def test_a_set_that_was_replaced_leaves_single_labels(write):
    assert rows(read_crowd(write(HEADER + "t,a,cat|fox\nt,a,fox\n"))) == [("t", "a", "fox")]


def test_a_long_text_may_name_an_item(write):
    crowd = read_crowd(write(HEADER + '"Well,\nno",a,question\n'))
    assert rows(crowd) == [("Well,\nno", "a", "question")]


def test_each_option_has_a_flag():
    assert list(inspect.signature(_flags).parameters) == list(Reading.__annotations__)


def test_a_byte_that_the_named_encoding_lacks(write):
    with pytest.raises(InputError, match="line 6: not valid UTF-8"):
        read_crowd(write(CLEAN.encode("utf-8-sig") + b"1,a,\xff\n"), encoding="utf-8")
