import json

import pandas as pd
import pytest

from lfc_jax import InputError
from lfc_jax.io.content.features import read_features
from lfc_jax.io.crowd import read_crowd
from lfc_jax.io.gold.classes import read_gold, read_gold_table
from tests.io.helpers import rows, summary, workbook

HEADER = "item,worker,label\n"
FIRST = HEADER + "t,ann,cat\nt,bo,dog\n"
ALL = [("t", "ann", "cat"), ("t", "bo", "dog"), ("u", "ann", "fox")]
REST = pd.DataFrame(ALL[2:], columns=["item", "worker", "label"])


def project(*answers, user=1, first_id=1):
    """A Label Studio export of (text, choice) pairs."""

    def task(n, text, choice):
        result = [{"from_name": "q", "type": "choices", "value": {"choices": [choice]}}]
        annotations = [{"id": n, "completed_by": user, "result": result}]
        return {"id": n, "data": {"text": text}, "annotations": annotations}

    return json.dumps([task(n, *pair) for n, pair in enumerate(answers, first_id)])


@pytest.mark.parametrize(
    "second",
    [
        "label,item,worker\nfox,u,ann\n",
        "Round two\n\nAnswer;Task ID;Rater;note\nfox;u;ann;late\n",
        REST.to_parquet(),
        REST.to_json(orient="records", lines=True),
        workbook(one=[list(REST), ALL[2]]),
    ],
    ids=range(5),
)
def test_columns_are_matched_by_name_and_role(write, second):
    crowd = read_crowd([write(FIRST, "a.csv"), write(second, "b")])
    assert rows(crowd) == ALL
    assert "Joined 2 tables" in summary(crowd)


def test_frames_join_with_files_and_long_ids_stay_whole(write):
    frame = pd.DataFrame({"item": [2**60 + 1, 7], "worker": "cy", "label": "cat"})
    crowd = read_crowd([frame, frame.assign(item=[0.5, 7], worker="di"), write(HEADER + "7,a,x\n")])
    assert [str(item).removesuffix(".0") for item in crowd.items] == ["0.5", "7", str(2**60 + 1)]
    assert crowd.answers_per_item().tolist() == [1, 3, 1]


def test_wide_frames_keep_the_items_in_their_index():
    wide = pd.DataFrame({"ann": list("xyx"), "bo": list("xyy")}, index=[11, 12, 13])
    assert rows(read_crowd([wide[2:], wide[:2]])) == rows(read_crowd(wide))


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ("title\n\n" + HEADER + "u,a,x\n\n" + ",a,x\n" * 4, r"b\.csv, row 6: the item is blank"),
        ('{"item": "u", "worker": "", "label": "x"}' * 3, r"b\.csv, record 1: the worker is blank"),
        ("item,label\nu,x\n", r"b\.csv: has no worker column, as .*a\.csv has in 'worker'"),
        ("item,worker,guess\nu,a,x\n", r"b\.csv: has no label column"),
        ("HITId,WorkerId,Answer.q\nh,w,x\n", r"a\.csv: is not an export like .*b\.csv"),
        (FIRST, r"b\.csv: has the same rows as .*a\.csv"),
    ],
    ids=range(6),
)
def test_errors_name_the_right_file_and_row(write, second, message):
    with pytest.raises(InputError, match=message):
        read_crowd([write(FIRST, "a.csv"), write(second, "b.csv")])


def test_a_file_given_twice_is_read_once(write, tmp_path):
    path = write(FIRST)
    crowd = read_crowd([path, tmp_path, f"{tmp_path}/./{path.name}"], repeats="keep")
    assert rows(crowd) == ALL[:2]
    assert "given twice" in summary(crowd)


def test_a_folder_passes_over_what_is_no_annotations(write, tmp_path, lfc):
    for folder in ("more", ".backup"):
        (tmp_path / folder).mkdir()
    write(FIRST, "a.csv"), write(REST.to_csv(), "more/b.csv"), write(HEADER, "none.csv")
    for name in (".a.csv", "~$a.xlsx", ".backup/a.csv", "README.txt", "cat.png", "gold.csv"):
        write(HEADER + "z,z,z\n", name)
    names = {"out": "o.csv", "workers-out": "w.jsonl", "suggest-out": "s.tsv", "save-fit": "f.json"}
    flags = [f"--{flag}={tmp_path / name}" for flag, name in names.items()]
    for _ in range(2):
        assert lfc("aggregate", tmp_path, "--method=vote", *flags)[0] == 0
    crowd = read_crowd(tmp_path)
    assert rows(crowd) == ALL
    assert summary(crowd).count("own output") == 4
    assert all(x in summary(crowd) for x in ("Passed over 5 files", "gold.csv", "none.csv"))
    status, _, error = lfc("aggregate", tmp_path, "--out", tmp_path / "a.csv")
    assert (status, (tmp_path / "a.csv").read_text()) == (2, FIRST), error


def test_a_folder_with_no_table(write, tmp_path):
    write("", "cat.png")
    with pytest.raises(InputError, match=r"holds no CSV.*'cat\.png'"):
        read_crowd(tmp_path)


def test_partitioned_parquet(tmp_path):
    frame = pd.DataFrame(ALL, columns=list(REST)).replace("bo", "b/o")
    frame.to_parquet(tmp_path, partition_cols=["worker"], index=False)
    assert rows(read_crowd(tmp_path)) == rows(read_crowd(frame))


@pytest.mark.parametrize(
    ("ann", "bo"),
    [
        ("item,label", "item,label"),
        ("item,ann's", "item,bo's"),
        ("image,label", "item,answer"),
    ],
)
def test_each_file_is_a_worker(write, ann, bo):
    files = [write(f"{ann}\nt,cat\nu,fox\n", "ann.csv"), write(f"{bo}\nt,dog\n", "bo.csv")]
    assert rows(read_crowd(files, file_is_worker=True)) == ALL


def test_files_with_no_workers_ask_for_the_flag(write):
    files = [write("item,label\nt,cat\nu,x\n", "ann.csv"), write("item,label\nt,dog\n", "bo.csv")]
    with pytest.raises(InputError, match="--file-is-worker"):
        read_crowd(files)


def test_workers_are_named_by_what_tells_their_files_apart(write, tmp_path):
    for who, text in (("ann", "t,cat\nu,fox\n"), ("bo", "t,dog\n")):
        (tmp_path / who).mkdir()
        write("item,label\n" + text, f"{who}/labels.csv")
    assert rows(read_crowd(tmp_path, file_is_worker=True)) == ALL


def test_several_workers_in_a_file_stay_apart(write):
    files = [write(FIRST, "a.csv"), write(HEADER + "t,ann,fox\n", "b.csv")]
    assert read_crowd(files, file_is_worker=True).workers.tolist() == ["a/ann", "a/bo", "b"]


def test_two_projects_that_both_have_user_1(write):
    files = [
        write(project(("good", "pos"), ("poor", "neg")), "ann.json"),
        write(project(("good", "pos"), ("poor", "pos")), "bo.json"),
    ]
    with pytest.raises(InputError, match=r"bo\.json, record 2.*ann\.json.*--file-is-worker"):
        read_crowd(files)
    assert rows(read_crowd(files, file_is_worker=True)) == [
        (1, "ann", "pos"),
        (1, "bo", "pos"),
        (2, "ann", "neg"),
        (2, "bo", "pos"),
    ]


def test_two_flat_projects_that_both_have_user_1(write):
    flat = "id,annotator,annotation_id,text,mood\n1,1,1,good,pos\n2,1,2,poor,{}\n"
    files = [write(flat.format("neg"), "ann.csv"), write(flat.format("pos"), "bo.csv")]
    assert [x for *_, x in rows(read_crowd(files, file_is_worker=True))] == [
        *("pos", "pos", "neg", "pos")
    ]


@pytest.mark.parametrize("first_id", [1, 50])
def test_projects_that_number_their_tasks_differently(write, first_id):
    files = [
        write(project(("good", "pos"), ("poor", "neg")), "ann.json"),
        write(project(("poor", "neg"), ("good", "pos"), first_id=first_id), "bo.json"),
    ]
    with pytest.raises(InputError, match="--item-col text"):
        read_crowd(files, file_is_worker=True)
    crowd = read_crowd(files, file_is_worker=True, item_col="text")
    assert [(item, x) for item, _, x in rows(crowd)] == [("good", "pos")] * 2 + [
        ("poor", "neg")
    ] * 2


def test_a_later_file_corrects_an_earlier_only_if_asked(write, tmp_path):
    write(FIRST, "day2.csv"), write(HEADER + "t,ann,fox\n", "day10.csv")
    with pytest.raises(InputError, match=r"day10\.csv, row 2.*day2\.csv, row 2.*last-file"):
        read_crowd(tmp_path)
    assert rows(read_crowd(tmp_path, repeats="last-file")) == [("t", "ann", "fox"), ALL[1]]
    assert len(rows(read_crowd(tmp_path, repeats="keep"))) == 3


def test_exports_that_overlap_count_once_with_a_warning(write):
    crowd = read_crowd([write(FIRST, "a.csv"), write(FIRST + "u,ann,fox\n", "b.csv")])
    assert rows(crowd) == ALL
    assert "Warning: 2 answers of one file recur" in summary(crowd)


def test_gold_and_features_may_be_several_files(write):
    gold = [write("item,label\nt,cat\n", "a.csv"), write("truth,task\ndog,u\n", "b.csv")]
    assert read_gold(read_gold_table(gold))[0].to_dict() == {"t": "cat", "u": "dog"}
    features = [write("item,x,y\nt,1,2\n", "c.csv"), write("y,x,item\n4,3,u\n", "d.csv")]
    assert read_features(features).values.tolist() == [[1, 2], [3, 4]]


def test_the_command_takes_several_files(write, lfc):
    files = write("item,label\nt,cat\n", "ann.csv"), write("item,label\nt,cat\n", "bo.csv")
    status, out, error = lfc("aggregate", *files, "--file-is-worker", "--method=vote")
    assert (status, out.splitlines()[1][:11]) == (0, "t,cat,1.0,2"), error
    assert lfc("aggregate", *files, "--out", files[1])[0] == 2
