"""Content from a column of the annotations' own file."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from PIL import Image

from lfc_jax import InputError
from lfc_jax.io.content.column import read_content, with_content_aside
from lfc_jax.io.crowd import read_crowd
from lfc_jax.io.labels.kinds import NUMBERS, TICKS
from lfc_jax.io.questions import question_names
from tests.io import test_argilla, test_prodigy
from tests.io.helpers import lines, rows, summary
from tests.io.samples import EXPORTS, delimited

TEXTS = {"t": "one", "u": "two"}
WITH_V = TEXTS | {"v": "three"}
LONG = "item,worker,label,text\nt,a,cat,one\nt,b,cat,\nu,a,fox,two\nv,,,three\nw,,,\n"


def read(source, features, numeric=False, **reading):
    aside = with_content_aside(source, features)
    crowd = read_crowd(aside, **reading, **({"kind": NUMBERS} if numeric else {}))
    return crowd, read_content(aside, features, reading, crowd)


def by_item(inputs):
    return dict(zip(inputs.items, inputs.raw or inputs.values.tolist(), strict=True))


def zooniverse():
    answer = json.dumps([{"task": "T0", "value": "cat"}])
    subjects = [(7, "one"), (7, "one"), (8, "two")]
    return delimited(
        [["classification_id", "user_name", "annotations", "subject_data", "subject_ids"]]
        + [
            [9 - n, f"w{n}", answer, json.dumps({key: {"retired": None, "Text": text}}), key]
            for n, (key, text) in enumerate(subjects)
        ]
    )


def votes(name, text, **labels):
    given = [{"worker": worker, "label": label} for worker, label in labels.items()]
    return {"id": name, "meta": {"text": text}, "annotations": given}


CASES = {
    "long": (LONG, {}, WITH_V),
    "wide": ("item,text,ann,bo\nt,one,x,y\nu,two,y,x\nv,three,,\n", {}, WITH_V),
    "wide with no ids": (
        "r1,r2,text\nx,y,one\ny,x,one\n",
        {"worker_cols": "r*"},
        {0: "one", 1: "one"},
    ),
    "wide by its texts": ("ann,bo,text\nx,y,one\ny,x,two\n", {}, {"one": "one", "two": "two"}),
    "long by its texts": ("text,worker,label\none,a,x\none,b,x\n", {}, {"one": "one"}),
    "no workers": ("item,label,text\nt,x,one\nt,y,one\nu,x,two\n", {"anonymous": True}, TEXTS),
    "counts": (
        "item,text,x,y\nt,one,1,2\nu,two,2,0\nv,three,0,0\n",
        {"count_cols": "*", "item_col": "item"},
        WITH_V,
    ),
    "two item columns": (
        "set,line,worker,label,text\nA,1,a,x,one\nB,1,a,y,two\nB,2,a,,three\n",
        {"item_col": "set,line"},
        {"A | 1": "one", "B | 1": "two", "B | 2": "three"},
    ),
    "nested": (
        lines([votes("t", "one", a="x"), votes("u", "two", b="y"), votes("v", "three")]),
        {},
        WITH_V,
    ),
    "in the votes": (
        lines(
            {
                "worker": w,
                "answers": [{"item": i, "text": x, "label": "x"} for i, x in TEXTS.items()],
            }
            for w in "ab"
        ),
        {},
        TEXTS,
    ),
    "Mechanical Turk": (
        "HITId,WorkerId,AssignmentStatus,Input.text,Answer.text\n"
        "t,a,Approved,one,x\nu,a,Approved,two,y\nv,b,Rejected,three,y\n",
        {},
        WITH_V,
    ),
    "Toloka": (
        "INPUT:text\tINPUT:lang\tOUTPUT:pet\tASSIGNMENT:worker_id\tASSIGNMENT:status\n"
        "one\ten\tx\ta\tAPPROVED\ntwo\ten\ty\ta\tSKIPPED\n",
        {},
        {"en | one": "one", "en | two": "two"},
    ),
    "Figure Eight": (EXPORTS["figure-eight.csv"], {}, TEXTS),
    "Label Studio": (EXPORTS["studio.json"], {}, WITH_V),
    "Label Studio by text": (
        EXPORTS["studio.json"],
        {"item_col": "text"},
        {x: x for x in WITH_V.values()},
    ),
    "Label Studio CSV": (EXPORTS["studio.csv"], {}, TEXTS),
    "Prodigy": (lines(test_prodigy.CHOICES), {}, {"t1": "win", "t2": "hello"}),
    "Argilla": (
        lines(
            test_argilla.nested(name, x) | {"fields": {"text": name * 2}}
            for name, x in test_argilla.RECORDS.items()
        ),
        {"question": "pet"},
        {"r1": "r1r1", "r2": "r2r2", "r3": "r3r3"},
    ),
    "Zooniverse": (zooniverse(), {}, {"7": "one", "8": "two"}),
}


@pytest.mark.parametrize(("content", "reading", "expected"), CASES.values(), ids=CASES)
def test_each_item_has_its_text_under_the_crowds_name(content, reading, expected, write):
    crowd, inputs = read(write(content), "text", **reading)
    assert by_item(inputs) == expected
    assert set(crowd.items) <= set(inputs.items)
    assert "Warning" not in summary(crowd).replace("Warning: this form", "") and not inputs.notes


def test_the_prefixed_name_does_too_and_settles_a_doubt(write):
    assert by_item(read(write(CASES["Mechanical Turk"][0]), "Input.text")[1]) == WITH_V
    assert by_item(read(write(EXPORTS["studio.json"]), "data.text")[1]) == WITH_V
    record = {"item": "t", "worker": "a", "label": "x", "en": {"text": "a"}, "nl": {"text": "b"}}
    with pytest.raises(InputError, match=r"'en\.text', 'nl\.text' could each be the content"):
        read(path := write(lines([record] * 2)), "text")
    assert by_item(read(path, "nl.text")[1]) == {"t": "b"}


def test_each_of_a_rows_items_has_its_own_column(write):
    path = write(
        "HITId,WorkerId,Input.id_1,Input.text_1,Input.id_2,Input.text_2,Answer.q_1,Answer.q_2\n"
        "h,a,t,one,u,two,x,y\ng,a,v,three,,,x,\n"
    )
    assert by_item(read(path, "text_*", item_col="Input.id_*", label_col="q_*")[1]) == WITH_V


def test_a_frames_index_may_repeat_or_name_the_items():
    half = pd.DataFrame({"item": [3, 1], "worker": "a", "label": "x", "text": ["one", "two"]})
    frame = pd.concat([half, half[::-1].reset_index(drop=True).assign(worker="b")])
    assert by_item(read(frame, "text")[1]) == {3: "one", 1: "two"}
    wide = pd.DataFrame({"r1": "x", "r2": "y", "text": ["one", "two", "one"]}, list("tut"))
    assert by_item(read(wide, "text", worker_cols="r*", repeats="keep")[1]) == TEXTS


def test_content_is_not_taken_for_a_worker_a_label_or_a_question(write):
    crowd, inputs = read(write("item,ann,bo,age,mass\nt,1,2,3,1.5\nu,2,2,1,2\n"), "age,mass", True)
    assert list(crowd.workers) == ["ann", "bo"] and "Warning" not in summary(crowd)
    assert by_item(inputs) == {"t": [3, 1.5], "u": [1, 2]} and inputs.columns == ("age", "mass")
    crowd, inputs = read(write("item,worker,response,rating\nt,a,one,x\nu,a,two,y\n"), "response")
    assert rows(crowd) == [("t", "a", "x"), ("u", "a", "y")] and by_item(inputs) == TEXTS
    path = write("_unit_id,_worker_id,pet,tweet\nt,a,x,one\nu,a,x,one\n")
    assert rows(read(path, "tweet")[0]) == [("t", "a", "x"), ("u", "a", "x")]
    path = write("item,worker,pet,size,f1\nt,a,x,big,1\nu,a,y,small,2\n")
    assert question_names(with_content_aside(path, "f*"), {}).names == ["pet", "size"]


def test_numbers_come_from_a_pattern_or_from_vectors(write):
    expected = [[0.5, -1], [2, 3e-3]]
    frame = pd.DataFrame({"item": ["t", "u"], "worker": "a", "label": "x"})
    for source, name in (
        (frame.assign(f0=[0.5, 2], f1=[-1, 3e-3]), "*"),
        (frame.assign(f=list(np.array(expected))), "f"),
        (write(frame.assign(f=expected).to_csv(), "lists.csv"), "f"),
        (write(frame.assign(f=list(np.array(expected))).to_csv(), "arrays.csv"), "f"),
    ):
        assert_allclose(read(source, name)[1].values, expected)


def test_an_answered_item_with_no_text_has_an_empty_one(write):
    inputs = read(write(f"{LONG}x,a,cat,\n"), "text")[1]
    assert by_item(inputs) == WITH_V | {"x": ""} and "1 empty text" in inputs.notes[0]


def test_a_workers_row_holds_no_content(write):
    with pytest.raises(InputError, match="is a worker's, so no column holds"):
        read(write("worker,s1,s2,age\na,x,y,30\n"), "age", item_cols="s*")


def test_several_columns_of_words_are_one_text(write):
    path = write("item,worker,label,premise,hypothesis\nt,a,x,It rains.,It is wet.\n")
    assert read(path, "hypothesis,premise")[1].raw == ["It is wet.\nIt rains."]


def test_an_images_path_starts_from_its_own_files_folder(tmp_path):
    for day, item in (("day1", "t"), ("day2", "u")):
        (tmp_path / day).mkdir()
        Image.new("RGB", (4, 4)).save(tmp_path / day / "1.png")
        (tmp_path / day / "a.csv").write_text(f"item,worker,label,file\n{item},a,x,1.png\n")
    inputs = read([tmp_path / "day1/a.csv", tmp_path / "day2/a.csv"], "file")[1]
    assert inputs.kind == "images"
    assert by_item(inputs) == {"t": f"{tmp_path}/day1/1.png", "u": f"{tmp_path}/day2/1.png"}
    (path := tmp_path / "day1/b.csv").write_text("image,worker,label\n1.png,a,x\n2.png,a,y\n")
    with pytest.raises(InputError, match=r"b\.csv, row 3: there is no image '2\.png'"):
        read(path, "image")


@pytest.mark.parametrize(
    ("content", "features", "message"),
    [
        (
            f"{LONG}u,b,fox,too\n",
            "text",
            r"row 7: item 'u' has another 'text' \('too'\) than in .*row 4",
        ),
        ("item,worker,label,f\nt,a,x,1\nt,b,x,2\n", "f", "row 3: item 't' has another 'f'"),
        (
            LONG,
            "txt",
            "txt: there is no such file or folder, and .* no column 'txt'; .* 'item', 'text'$",
        ),
        (f"{LONG}x,a,cat,{'la' * 40}1\nx,b,cat,{'la' * 40}2\n", "text", r"\('…[la]+2'\) than in"),
        (LONG, "text,title", "has no column 'title';"),
        (LONG, "./text", "no such file"),
        (LONG, "label", "'label' holds answers"),
        (LONG, "Worker", "'worker' is a worker column"),
        ("item,worker,answer\nt,a,x\n", "answer", "'answer' holds answers"),
        ("item,rater1,rater2,rater3\nt,x,y,y\n", "rater3", "'rater3' is a worker column"),
        (EXPORTS["mturk-bars.csv"], "pet", "'pet' holds answers"),
        (EXPORTS["mturk-bars.csv"], "Answer.pet", "'pet' holds answers"),
        (EXPORTS["mturk-bars.csv"], "WorkerId", "'WorkerId' is a worker column"),
        (EXPORTS["studio.json"], "data", "record 1: 'data' holds .* which is no text"),
        ("item,ann,bo\nt,x,x\n", "*", "--features takes 'ann', 'bo'"),
        ("item,worker,label,text\nt,a,x,\n", "text", "every cell of 'text' is blank"),
        ("item,worker,label,f,g\nt,a,x,1,one\n", "f,g", "'g' hold words"),
        ("item,worker,label,f,g\nt,a,x,1,2\nu,a,x,1,\n", "f,g", "row 3: column 'g' holds ''"),
        ('item,worker,label,f\nt,a,x,"[1, 2]"\nu,a,x,[1]\n', "f", "row 3: .* no list of 2 numbers"),
    ],
)
def test_what_cannot_be_content_is_refused(content, features, message, write):
    with pytest.raises(InputError, match=message):
        read(write(content), features)


def test_a_name_of_both_a_file_and_a_column_gets_a_question(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path, other = write(LONG), write("item,text\nt,other\n", "text")
    with pytest.raises(
        InputError, match=f"--features {other} for the first, or --features 'text,'"
    ):
        read(path, "text")
    assert by_item(read(path, "text,")[1]) == WITH_V
    assert by_item(read(path, other)[1]) == {"t": "other"}


def test_a_row_with_no_worker_and_no_label_is_no_answer_of_no_ticks(write):
    path = write("item,worker,label,text\nt,a,x|y,one\nu,a,,two\nv,,,three\n")
    crowd = read_crowd(path, kind=TICKS)
    assert rows(crowd) == [("t", "a", {"x", "y"}), ("u", "a", set())]
    assert by_item(read_content(path, "text", {}, crowd)) == WITH_V
