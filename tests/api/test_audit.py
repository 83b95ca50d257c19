import dataclasses

import numpy as np
import pandas as pd
import pytest
from openpyxl import load_workbook

from lfc_jax import InputError, aggregate
from lfc_jax.io.formats.tables import open_table
from lfc_jax.io.output import write_table

N = 1000
FORMATS = ["csv", "tsv", "parquet", "xlsx", "jsonl"]


@pytest.fixture(scope="module")
def job():
    """Five workers who are right 72% of the time, on two classes."""
    rng, names = np.random.default_rng(0), np.array(["cat", "dog"])
    truth, item = rng.integers(2, size=N), np.repeat(np.arange(N), 5)
    label = names[truth[item] ^ (rng.random(5 * N) > 0.72)]
    frame = pd.DataFrame({"item": item, "worker": np.tile(list("abcde"), N), "label": label})
    return frame, pd.Series(names[truth])


@pytest.fixture(scope="module")
def result(job):
    return aggregate(job[0], "vote")


@pytest.fixture(scope="module")
def sample(job, result):
    return job[1][result.draw_audit()["item"]]


def test_the_draw_is_seeded_blind_and_never_gold(job, result, sample):
    sheet = result.draw_audit()
    assert list(sheet) == ["item", "label"] and sheet["label"].isna().all()
    assert sheet["item"].nunique() == 200 and not sheet["item"].is_monotonic_increasing
    assert sheet.equals(result.draw_audit(300)[:200])
    assert not sheet.equals(result.draw_audit(seed=1))
    known = aggregate(job[0], "vote", gold=job[1][:900], audit=job[1][900:950])
    assert sorted(known.draw_audit()["item"]) == list(range(950, N))
    with pytest.raises(InputError, match="none to audit"):
        aggregate(job[0], "vote", gold=job[1]).draw_audit()


def test_every_kind_of_source_gives_the_counted_accuracy(result, sample, tmp_path):
    frame = sample.rename_axis("item").reset_index(name="label")
    frame.to_csv(tmp_path / "audit.csv", index=False)
    right = (result.labels[sample.index] == sample).mean()
    for source in (sample, sample.str.upper().to_dict(), frame, tmp_path / "audit.csv"):
        audit = result.audit(source)
        assert (audit.checked, audit.accuracy, audit.accepted) == (200, right, None)
        assert audit.lower < right < audit.upper and "Warning" not in repr(audit)
    assert result.audited is None and "accepted" not in result.to_frame()
    with pytest.raises(dataclasses.FrozenInstanceError):
        audit.accuracy = 1


def test_accepted_takes_whole_ties_and_no_known_mistake(job, result, sample):
    audit = result.audit(sample, 0.15)
    wrong = result.labels != job[1]
    found = wrong & wrong.index.isin(sample.index)
    above = result.confidence >= audit.threshold
    assert audit.threshold == pytest.approx(0.8) and (above & found).any()
    assert audit.accepted.equals(above & ~found)
    assert wrong[audit.accepted].mean() < 0.15


def test_the_audit_stays_out_of_the_fit_and_adds_a_last_column(job, sample):
    plain, audited = aggregate(job[0], "ds"), aggregate(job[0], "ds", audit=sample, max_error=0.15)
    table = audited.to_frame()
    assert table.iloc[:, :-1].equals(plain.to_frame())
    assert table["accepted"].tolist() == plain.audit(sample, 0.15).accepted.tolist()
    assert audited.summary == f"{plain.summary}\n{audited.audited.summary}"


def test_gold_items_are_not_right_for_free(job, result, sample):
    told = aggregate(job[0], "vote", gold=sample[:50])
    audit = told.audit(sample, 0.15)
    assert (audit.checked, audit.accuracy) == (150, result.audit(sample[50:]).accuracy)
    assert "Left out of the audit 50 gold items" in audit.summary
    assert audit.accepted[sample.index[:50]].all()
    with pytest.raises(InputError, match="gold items too"):
        told.audit(sample[:50])


def test_a_class_that_the_crowd_never_used_is_a_mistake(result):
    audit = result.audit({0: result.labels[0], 1: "zebra"})
    assert audit.accuracy == 0.5 and "count as mistakes: 'zebra'" in audit.summary
    assert result.audit({0: "zebra"}).accuracy == 0


def test_case_counts_if_it_did_for_the_crowd(job):
    kept = aggregate(job[0], "vote", keep_case=True)
    assert kept.audit(kept.labels[:3].str.upper()).accuracy == 0


def test_a_tie_is_judged_by_the_label_that_was_given():
    tied = aggregate(pd.DataFrame({"item": 1, "worker": [1, 2], "label": ["a", "b"]}), "vote")
    assert [tied.audit({1: label}).accuracy for label in "ab"] == [1, 0]


def test_skipping_is_warned_of_and_stopping_early_is_not(result, sample):
    stopped = result.audit(sample.where(np.arange(200) < 150))
    assert stopped.checked == 150 and "Left out 50 rows" in stopped.summary
    assert "Warning" not in stopped.summary
    right = result.labels[sample.index] == sample
    skipped = result.audit(sample.where(right))
    assert skipped.accuracy == 1 and f"100.0% would be {right.mean():.1%}" in skipped.summary
    with pytest.raises(InputError, match="every label is blank; fill in"):
        result.audit(result.draw_audit())


def test_samples_that_are_not_random(job, result):
    chosen = {
        "their confidence": result.confidence.nsmallest(100).index,
        "their labels": result.labels[result.labels == "dog"].sample(100, random_state=0).index,
        "the order of their ids": np.arange(100),
    }
    for trait, items in chosen.items():
        assert f"from the rest in {trait}" in result.audit(job[1][items]).summary
    assert "own output" in result.audit(result.to_frame()).summary


def test_why_nothing_was_accepted(result, sample):
    few = result.audit(result.labels[sample.index[:21]], 0.1)
    assert few.threshold is None and not few.accepted.any() and "at least 22" in few.summary
    assert "at least 230" in result.audit(sample, 0.01).summary
    assert "found wrong" in result.audit(sample, 0.02).summary


@pytest.mark.parametrize("value", [0, 1, 10, -0.1, np.nan, "0.1", True])
def test_a_bad_max_error(result, sample, value):
    with pytest.raises(InputError, match="between 0 and 1"):
        result.audit(sample, value)


def test_strange_items(result):
    audit = result.audit({0: "cat", "x": "cat"})
    assert audit.checked == 1 and "1 audited item with no annotation: 'x'" in audit.summary
    with pytest.raises(InputError, match="the audit frame: none of its items"):
        result.audit({"x": "cat"})
    with pytest.raises(InputError, match="two different"):
        result.audit(pd.Series(["cat", "dog"], [0, 0]))


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize(
    "ids",
    [
        ["007", "7", "=1+1", 'a,"b"', "Zoë", "NA", "1e5", "Total"],
        [2**60 + i for i in range(8)],
        [i / 3 for i in range(8)],
        list(pd.date_range("2024-01-01", periods=8)),
    ],
    ids=["text", "long", "fractions", "dates"],
)
def test_ids_survive_the_round_trip_and_filled_files_are_kept(tmp_path, suffix, ids):
    result = aggregate(pd.DataFrame({"item": ids, "worker": "a", "label": list("xy" * 4)}), "vote")
    path = tmp_path / f"audit.{suffix}"
    result.draw_audit(3, out=path)
    sheet = result.draw_audit(out=path)
    saved = open_table(path, {"item": None, "label": None}, "audit").frame
    write_table(saved.assign(label=result.labels[sheet["item"]].tolist()), path)
    audit, before = result.audit(path), path.read_bytes()
    assert (audit.checked, audit.accuracy) == (8, 1)
    with pytest.raises(InputError, match="has been filled in"):
        result.draw_audit(out=path)
    assert path.read_bytes() == before


def test_work_on_another_sheet_or_in_another_column_is_kept(result, write, tmp_path):
    result.draw_audit(out=(path := tmp_path / "audit.xlsx"))
    book = load_workbook(path)
    book.create_sheet("mine").append([1, "cat"])
    book.save(path)
    for kept in (path, write("item,label,mine\n1,,cat\n"), write(b"\0\1\2", "other.csv")):
        with pytest.raises(InputError, match="choose another name"):
            result.draw_audit(out=kept)


def test_sets_and_named_columns():
    frame = pd.DataFrame({"pic": [1, 1, 2], "who": list("aba"), "tick": ["x|y", "x", "y"]})
    result = aggregate(frame, "vote", item_col="pic", worker_col="who", label_col="tick")
    assert result.audit(pd.DataFrame({"pic": [1, 2], "tick": ["x", "x"]})).accuracy == 0.5
    assert result.audit(result.draw_audit().assign(label="y")).accuracy == 0.5


def test_ratings():
    frame = pd.DataFrame({"item": [0, 0, 1, 1], "worker": list("abab"), "label": [1, 3, 5, 7]})
    # Both means have a deviation of 1, so the intervals reach 1.64 each way.
    audit = aggregate(frame, "vote", task="regression", audit={0: 3, 1: -1}).audited
    assert (audit.accuracy, audit.rmse) == (0.5, 5) and audit.rmse_lower < 5 < audit.rmse_upper
    words = frame.assign(label=["low", "low", "mid", "high"])
    worded = aggregate(words, "vote", task="regression", classes="low,mid,high")
    assert worded.audit({1: "HIGH"}).rmse == 0.5
    with pytest.raises(InputError, match="not for --task regression"):
        aggregate("unread.csv", task="regression", audit={0: 1}, max_error=0.1)


@pytest.fixture
def tagged(write):
    text = 'in O O\nRome B-LOC B-LOC\n\n" O O\n, O O\nAl O O\n\nin O O\nRome B-LOC B-LOC\n'
    return aggregate(write(text, "tags.conll"), "vote", task="sequence")


@pytest.mark.parametrize("suffix", FORMATS)
def test_tags_are_drawn_and_judged_by_sentence(tagged, tmp_path, suffix):
    tagged.draw_audit(1, out=(path := tmp_path / f"audit.{suffix}"))
    sheet = tagged.draw_audit(out=path)
    assert list(sheet) == ["item", "position", "token", "label"] and len(sheet) == 7
    sheet["label"] = sheet["token"].map({"Rome": "B-LOC", "Al": "B-PER"}).fillna("O")
    write_table(sheet, path)
    audit = tagged.audit(path, max_error=0.9)
    assert (audit.checked, audit.accuracy) == (3, 2 / 3)
    assert "Of their 7 tokens, 85.7% are right" in audit.summary
    assert audit.accepted.tolist() == [True] * 2 + [False] * 3 + [True] * 2


def test_tags_from_conll_and_by_place(tagged, write):
    audit = tagged.audit(write("in O\nRome B-ORG\n\nother O\n", "checked.conll"))
    assert (audit.checked, audit.accuracy) == (1, 0)
    assert "1 audited sentence with no annotation" in audit.summary and "'B-ORG'" in audit.summary
    assert tagged.audit({(2, 0): "O", (2, 1): "B-LOC"}).accuracy == 1
    for gold, cause in (
        ({(2, 1): "B-LOC"}, "no tag at position 0"),
        ({(2, 2): "O"}, "no position '2'"),
        ({2: "O"}, "need a column 'position'"),
    ):
        with pytest.raises(InputError, match=cause):
            tagged.audit(gold)


def test_the_command_from_the_draw_to_the_accepted_items(lfc, job, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    job[0].to_csv("votes.csv", index=False)

    def run(flags):
        return lfc("aggregate", "votes.csv", "--method", "vote", *flags.split())

    assert "Drew 150 items" in run("--audit-out a.csv --audit-size 150")[2]
    assert "a.csv: every label is blank" in run("--audit a.csv")[2]
    sheet = pd.read_csv("a.csv")
    sheet.assign(label=job[1][sheet["item"]].array).to_csv("a.csv", index=False)
    status, out, summary = run("--audit a.csv --max-error 0.15")
    assert status == 0 and out.split("\n")[0].endswith(",p_dog,accepted")
    accepted = out.count(",True\n")
    assert accepted and "of 150 checked items" in summary and f"Accepted {accepted} of" in summary
    for flags, cause in {
        "--audit-out a.csv": "has been filled in",
        "--audit a.csv --out a.csv": "same run",
        "--max-error 0.1": "needs --audit",
        "--audit-size 5": "needs --audit-out",
        "--audit-out b.csv --audit-size 0": "--audit-size must be",
    }.items():
        status, out, error = run(flags)
        assert (status, out, error.count("\n")) == (2, "", 1) and cause in error
