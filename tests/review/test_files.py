"""The files hold what was answered, read back in ``lfc aggregate``, and lose nothing."""

import os
import shlex
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

import lfc_jax
from lfc_jax.review import sheet
from tests.review.jobs import AUDIT, CORRECTIONS, as_cells, rows_of, write_crowd

IDS = ["007", "7", "=1+1", 'a,"b"', "é 猫", "1e5", "NA", "12345678901234567890"]
CLASSES = ["a|b", "[1]", "=A1", "yes, surely", "NA", "01", "猫", *(f"c{k}" for k in range(5))]


def read_back(audit, corrections=None, **options):
    """The audit's truths and the corrected labels, as ``aggregate`` finds them."""
    sample = (
        result := lfc_jax.aggregate("crowd.csv", "vote", audit=audit, **options)
    ).audited.sample
    truth = dict(zip(result.items.index[sample.item], sample.truth.tolist(), strict=True))
    return truth, lfc_jax.aggregate("crowd.csv", "vote", corrections=corrections, **options)


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "parquet", "jsonl"])
def test_awkward_ids_and_classes_read_back_unchanged(start, suffix):
    write_crowd(IDS, as_cells(CLASSES))
    files = Path(f"a.{suffix}"), Path(f"c.{suffix}")
    tab = start("--audit", files[0], "--corrections", files[1])
    audited = {tab.answer(k): k for k in range(len(IDS))}
    tab.open("doubtful").answer(0)
    assert tab.undo() == ""
    fixed = {tab.answer(tab.choices.index(name)): name for name in CLASSES[:4]}
    truth, result = read_back(*files)
    assert truth == audited
    assert set(truth) == set(IDS)
    assert result.labels[list(fixed)].to_dict() == fixed
    assert "Fixed 4 items" in result.summary


def test_candidate_sets_are_answered_with_one_class(start):
    write_crowd(labels=["cat|dog", "dog", "fox|cat"])
    tab = start("--audit-size", 2)
    audited = {tab.answer(2): 2, tab.answer(0): 0}
    assert read_back(AUDIT)[0] == audited
    said = tab.open("doubtful").state["card"]["opinions"]["said"]
    assert [one["answer"] for one in said] == ["cat|fox"]


def test_several_labels_and_none(start):
    write_crowd(labels=["joy|love", "[]", '["a|b"]', "none"])
    tab = start("--task", "multilabel", "--audit-size", 4)
    assert tab.choices == ["a|b", "joy", "love", "none"]
    audited = {tab.answer([]): [0] * 4, tab.answer([1, 0]): [1, 1, 0, 0]}
    tab.skip()
    audited[tab.answer([3])] = [0, 0, 0, 1]
    assert [x["estimate"] for x in tab.state["panels"][1]["figures"]] == [
        "33.3%",
        "33.3%",
        "0.0%",
        "33.3%",
    ]
    passed = tab.open("doubtful").skip()
    fixed = {tab.answer([]): "", tab.answer([1, 2]): "joy|love"}
    truth, result = read_back(AUDIT, CORRECTIONS, task="multilabel")
    assert truth == audited
    assert result.labels[list(fixed)].to_dict() == fixed
    assert result.confidence[passed] < 1


def test_ratings(start):
    write_crowd(labels=[1, 2, 5])
    tab = start("--task", "regression", "--missing", "-1")
    for bad in "", "1,5", "nan", "1e999", None:
        assert "is no number" in tab.attempt(bad)
    assert "would not read back" in tab.attempt("-1")
    audited = {tab.answer("3"): 3, tab.answer("1.234"): 1.234}
    (mean,) = tab.state["panels"][1]["figures"]
    assert mean["estimate"] == "2.117"
    assert mean["interval"]
    audited[tab.answer("7.5")] = 7.5
    assert "There is no interval" in tab.state["panels"][1]["note"]
    fixed = tab.open("doubtful").answer("0.1")
    truth, result = read_back(AUDIT, CORRECTIONS, task="regression")
    assert truth == audited
    assert result.labels[fixed] == pytest.approx(0.1)


def test_ratings_in_words(start):
    write_crowd(labels=["low", "high", "mid"])
    tab = start("--task", "regression", "--classes", "low,mid,high", "--audit-size", 1)
    assert tab.choices == ["low", "mid", "high"]
    name = tab.answer(2)
    assert read_back(AUDIT, task="regression", classes="low,mid,high")[0] == {name: 3}
    said = tab.open("doubtful").state["card"]["opinions"]["said"]
    assert {one["answer"] for one in said} < set(tab.choices)


def test_the_next_command_runs_and_agrees_with_the_page(start, lfc):
    write_crowd(60)
    Path("crowd.csv").write_text(Path("crowd.csv").read_text().replace("worker", "seen by"))
    Path("gold.csv").write_text("item,label\ni0,cat\ni1,fox\n")
    tab = start("--worker-col", "seen by", "--gold", "gold.csv", "--audit-size", 25)
    drawn = {item for item, _ in rows_of(AUDIT)}
    tab.open("doubtful")
    corrected = {tab.answer(1) for _ in range(12)}
    assert drawn & corrected
    assert not {"i0", "i1"} & (drawn | corrected)
    audited = {tab.open("audit").skip()}
    while tab.name:
        audited.add(tab.answer(0))
    assert audited == drawn
    labelling, estimating = (command["line"] for command in tab.state["commands"])
    assert labelling in tab.printed[0]
    status, _, said = lfc(*shlex.split(labelling)[1:])
    assert status == 0
    counts = tab.state["panels"][0]["note"].split(",")[0]
    assert " of 24 checked items" in counts
    assert counts in said
    assert "skips 1 item" in said
    labels = {item: label for item, label, *_ in rows_of("crowd.labels.csv")}
    assert {labels[item] for item in corrected} == {"dog"}
    assert lfc(*shlex.split(estimating)[1:])[0] == 0
    # Every checked item is a cat, and one of the two gold ones is a fox.
    shares = [figure["bar"][1] for figure in tab.state["panels"][1]["figures"]]
    assert shares == pytest.approx([59 / 60, 0, 1 / 60])


def test_a_new_sheet_is_the_one_that_audit_out_draws_and_can_grow(start, lfc):
    write_crowd()
    lfc("aggregate", "crowd.csv", "--method", "vote", "--seed", 3, "--audit-out", "drawn.csv")
    first = start("--seed", 3, "--audit-size", 5).answer(1)
    assert start("--seed", 4).tally() == (1, 0, 5)
    assert start("--seed", 3, "--audit-size", 9).tally() == (1, 0, 9)
    assert rows_of(AUDIT) == [[first, "dog"], *rows_of("drawn.csv")[1:9]]


def test_a_half_filled_sheet_is_followed_and_keeps_everything(start):
    write_crowd()
    AUDIT.write_text(
        "Note;Task;Gold\nfine;i9;Cat\nhard;i3;\n;i8;dog\nGrüße, 1;i2;\nx;gone;fox\n;i5;\n"
    )
    CORRECTIONS.write_text("item,label,why\ni29,cat,typo\n")
    AUDIT.chmod(0o640)
    tab = start()
    assert "1 item with no annotation: 'gone'" in tab.said
    assert tab.tally() == (2, 1, 5)
    assert [tab.answer(2), tab.answer(0), tab.name] == ["i2", "i5", None]
    assert AUDIT.read_text() == (
        'Note,Task,Gold\nfine,i9,Cat\nhard,i3,\n,i8,dog\n"Grüße, 1",i2,fox\nx,gone,fox\n,i5,cat\n'
    )
    assert AUDIT.stat().st_mode & 0o777 == 0o640
    name = tab.open("doubtful").answer(1)
    assert rows_of(CORRECTIONS) == [["i29", "cat", "typo"], [name, "dog", ""]]
    tab.undo()
    assert CORRECTIONS.read_text() == "item,label,why\ni29,cat,typo\n"


def test_a_bare_header_keeps_its_columns(start):
    write_crowd()
    CORRECTIONS.write_text("why,item,label\n")
    name = start().open("doubtful").answer(1)
    assert CORRECTIONS.read_text() == f"why,item,label\n,{name},dog\n"


def test_a_workbook_keeps_its_other_sheets_and_formulas(start):
    write_crowd()
    book = openpyxl.Workbook()
    book.active.append(["Remember", "the milk"])
    rows = [
        ["My audit"],
        [],
        ["item", "label", "minutes"],
        ["i4", None, 1.5],
        ["i7", None, "=C4*2"],
    ]
    own = book.create_sheet("mine")
    for row in rows:
        own.append(row)
    book.save("a.xlsx")
    tab = start("--audit", "a.xlsx")
    tab.answer(0), tab.answer(1)
    book = openpyxl.load_workbook("a.xlsx")
    assert list(book.active.values) == [("Remember", "the milk")]
    assert book["mine"]["A1"].value == "My audit"
    assert list(book["mine"].values)[3:] == [("i4", "cat", 1.5), ("i7", "dog", "=C4*2")]


@pytest.mark.parametrize("suffix", ["parquet", "jsonl"])
def test_typed_columns_keep_their_values(start, suffix):
    write_crowd(list(range(30)), [0, 1, 2])
    frame = pd.DataFrame({"item": [29], "label": [1], "seconds": [2**60 + 1], "tags": [["a", "b"]]})
    path = Path(f"c.{suffix}")
    frame.to_parquet(path) if suffix == "parquet" else frame.to_json(
        path, orient="records", lines=True
    )
    name = start("--corrections", path).open("doubtful").answer(2)
    labels = lfc_jax.aggregate("crowd.csv", "vote", corrections=path).labels
    assert labels[["29", name]].tolist() == ["1", "2"]
    if suffix == "parquet":
        kept = pd.read_parquet(path, dtype_backend="pyarrow").iloc[0]
        assert (kept["seconds"], list(kept["tags"])) == (2**60 + 1, ["a", "b"])
    else:
        assert f'"seconds": {2**60 + 1}, "tags": ["a", "b"]' in path.read_text()


def test_two_servers_lose_nothing(start):
    write_crowd()
    one, other = start(), start()
    name = one.answer(0)
    assert "already has the label 'cat'" in other.attempt(1)
    assert other.name == one.name != name

    def correct(tab, items):
        return [tab.open("doubtful").post("answer", item=int(item), answer=2) for item in items]

    doubtful = one.review.doubtful.order()
    with ThreadPoolExecutor() as pool:
        assert not any(map(any, pool.map(correct, (one, other), (doubtful[::2], doubtful[1::2]))))
    assert sorted(rows_of(CORRECTIONS)) == sorted([f"i{i}", "fox"] for i in range(0, 30, 2))
    assert rows_of(AUDIT)[0] == [name, "cat"]


def test_an_edit_by_hand_is_kept_and_never_undone(start):
    write_crowd()
    tab = start("--audit-size", 3)
    first = tab.answer(0)
    AUDIT.write_text(AUDIT.read_text().replace("cat", "fox"))
    assert "has been changed since" in tab.undo()
    second = tab.answer(1)
    assert rows_of(AUDIT)[:2] == [[first, "fox"], [second, "dog"]]


def test_an_answer_is_on_the_disk_or_the_item_stays(start, monkeypatch):
    write_crowd()
    tab, synced, sync = start(), [], os.fsync
    monkeypatch.setattr(os, "fsync", lambda fd: synced.append(os.fstat(fd).st_ino) or sync(fd))
    tab.answer(0)
    assert synced == [AUDIT.stat().st_ino, Path().stat().st_ino]

    def full(source, grid, edit, draft):
        draft.write_text("item,la")
        raise OSError(28, "No space left on device")

    before, name, files = AUDIT.read_bytes(), tab.name, set(Path().iterdir())
    monkeypatch.setattr(sheet, "write_edited", full)
    assert "No space left" in tab.attempt(1)
    assert (AUDIT.read_bytes(), tab.open("audit").name, set(Path().iterdir())) == (
        before,
        name,
        files,
    )


@pytest.mark.parametrize(
    ("arguments", "content", "cause"),
    [
        ("--audit x.csv --corrections ./x.csv", None, "both --audit and --corrections"),
        ("--audit x.csv --corrections link.csv", "item,label\ni1,\n", "both --audit and"),
        ("--audit crowd.csv", None, "the same run reads"),
        ("--gold x.csv --corrections x.csv", "item,label\ni1,cat\n", "the same run reads"),
        ("--features x.csv --audit x.csv", "item,text\ni1,cat\n", "the same run reads"),
        ("--audit -", None, "must be a file"),
        ("--audit x.json", None, "not as .json"),
        ("--audit x.csv", "item,label\nother,\n", "none of its items"),
        ("--audit x.csv", "item,label\ni1,cat\ni1,dog\n", "x.csv, row 3: item 'i1' has two"),
        ("--audit x.csv", "My audit\n\nitem,label\ni1,\n", "above the header"),
        ("--audit x.csv", "item,label,confidence,annotations\ni1,cat,1,3\n", "own output"),
        ("--corrections x.csv", "item,label,stratum\ni1,,a\n", "give it to --audit"),
        ("--audit x.csv --audit-size 2", "item,label,stratum\ni1,,a\n", "drawn by strata"),
        ("--audit-size 0", None, "--audit-size"),
        ("--task sequence", None, "cannot be reviewed"),
        ("--task pairwise", None, "cannot be reviewed"),
        ("--fit-content", None, "give --features"),
    ],
)
def test_what_is_refused_changes_no_file(refused, arguments, content, cause):
    write_crowd()
    if content:
        Path("x.csv").write_text(content)
        os.link("x.csv", "link.csv")
    before = {path: path.read_bytes() for path in Path().glob("*.csv")}
    assert cause in refused(*arguments.split())
    assert {path: path.read_bytes() for path in Path().glob("*.csv")} == before


def test_no_file_is_put_among_a_folder_of_annotations(refused):
    Path("in").mkdir()
    write_crowd(path="in/a.csv")
    assert "would be read as some" in refused("--audit", "in/audit.csv", source="in")
