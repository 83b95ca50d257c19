"""Getting from what the page says to the answers behind it, in the browser."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from experiments.pairwise import simulate
from lfc_jax import aggregate, report
from lfc_jax.data.crowd import Content
from lfc_jax.data.estimate import Note
from lfc_jax.report import lookup
from lfc_jax.report import page as pages
from lfc_jax.tasks.findings import Copies, Overruled
from tests.report.crowds import crowd, skilled
from tests.report.test_browser import browser, column, press, saved, visit  # noqa: F401

SENTENCES = """Ann B-PER B-PER B-PER
Lee I-PER I-PER O
saw O O O
<b> B-LOC O O
Rome B-LOC B-LOC O

It O O ?
rains O O ?
"""


@pytest.fixture
def show(visit, tmp_path, no_plots):  # noqa: F811
    def show(result, width=1280):
        result.report(tmp_path / "report.html")
        return visit(tmp_path / "report.html", width)

    return show


@pytest.fixture(scope="module")
def job():
    """Simulated. Worker w4 gives one answer to everything."""
    frame = skilled([0.8, 0.8, 0.7, 0.7, 0], items=150)
    frame.loc[frame["worker"] == "w4", "label"] = "l0"
    return frame, aggregate(frame, "vote", trusted="w0,w1,w2")


def status(page, section="lookup"):
    return page.locator(f"#{section} [role=status]").first


def test_a_list_holds_all_that_its_tile_counts_and_saves_what_is_found(job, show, monkeypatch):
    monkeypatch.setattr(pages, "_MOST_ITEMS", 12)
    result = job[1]
    page, n = show(result), int((result.confidence < 0.8).sum())
    assert n > 40 and page.locator(".tile b").last.text_content() == str(n)
    table, expected = saved(page, "least-certain"), report.least_certain(result, n)
    assert table["item"].tolist() == expected.index.tolist()
    assert table["label"].tolist() == expected["label"].tolist()
    assert np.allclose(table["confidence"].astype(float), expected["confidence"], atol=1e-3)
    # The rows that the script adds are like those that were written.
    monkeypatch.setattr(pages, "_MOST_ITEMS", n)
    assert saved(show(result), "least-certain")["answers"].tolist() == table["answers"].tolist()
    page.locator("#items input").fill("i14")
    assert sorted(saved(page, "least-certain")["item"]) == sorted(
        expected.filter(like="i14", axis=0).index
    )


def test_a_list_that_cannot_hold_all_says_so_and_keeps_what_the_page_names(job, show, monkeypatch):
    monkeypatch.setattr(pages, "_MOST_ITEMS", 5)
    monkeypatch.setattr(lookup, "MOST_ROWS", 30)
    result = job[1]
    sure = result.items.index[result.confidence == 1][-1:]
    page = show(replace(result, findings=[*result.findings, Overruled(sure, False)]))
    held, n = len(saved(page, "least-certain")), int((result.confidence < 0.8).sum())
    expect(page.locator("#items")).to_contain_text(f"holds {held} of the {n}.")
    page.locator("#verdict").get_by_role("link", name=sure[0]).click()
    assert column(page, "lookup") == sure.tolist()


def test_tallies_tell_the_trusted_from_the_rest(show):
    page = show(aggregate(crowd(t="a b b b a", u="a a a a a"), "vote", trusted="w0,w1"))
    assert saved(page, "least-certain")["answers"].tolist() == [
        "trusted: a ×1, b ×1; others: b ×2, a ×1"
    ]
    assert page.locator("#lookup tbody tr").first.locator(".trusted").all_text_contents() == [
        "w1",
        "w0",
    ]


def test_the_first_step_leads_to_a_workers_answers_and_a_class_is_found(job, show):
    frame, result = job
    page = show(result)
    page.locator(".steps").get_by_role("link", name="w4").click()
    expect(status(page)).to_have_text(
        f"1–10 of 150 by w4; {(result.labels != 'l0').sum()} unlike the label"
    )
    press(page, "workers", "w3")
    theirs = frame[frame["worker"] == "w3"].set_index("item")["label"]
    assert saved(page, "answers").set_index("item")["answer"].to_dict() == theirs.to_dict()
    page.get_by_label("Any class").select_option("Answered l2")
    assert set(saved(page, "answers")["item"]) == set(theirs.index[theirs == "l2"])
    press(page, "lookup", "Show all")
    page.get_by_label("Any class").select_option("Labelled l1")
    assert set(saved(page, "answers")["item"]) == set(result.items.index[result.labels == "l1"])
    press(page, "lookup", "Show all")
    page.locator("#lookup input").fill("'l2'")
    assert set(saved(page, "answers")["item"]) == set(frame["item"][frame["label"] == "l2"])


def test_every_name_that_a_warning_cites_is_a_link(job, show):
    result = job[1]
    items, workers = result.items.index[:7], result.workers.index
    cited = Overruled(items, False), Copies([workers[:1]] * 3 + [workers[1:3]], True, True)
    page = show(replace(result, findings=[*result.findings, *cited, Note("see 'l1'.", True)]))
    verdict = page.locator("#verdict")
    verdict.get_by_role("link", name=f"'{items[1]}'").click()
    assert column(page, "lookup") == [items[1]]
    verdict.get_by_role("link", name="Show all 7").click()
    assert set(saved(page, "answers")["item"]) == set(items)
    verdict.locator("summary").click()
    verdict.get_by_role("link", name="w2", exact=True).click()
    expect(status(page)).to_contain_text("by w2")
    verdict.get_by_role("link", name="'l1'").click()
    expect(page.get_by_label("Any class")).to_have_value("Answered l1")


@pytest.mark.parametrize("width", [360, 1280])
def test_back_returns_to_the_line_that_was_left_and_next_to_the_first_row(width, job, show):
    page = show(job[1], width)
    page.set_viewport_size({"width": width, "height": 400})
    press(page, "items", "Next")
    expect(page.locator("#items tbody tr").first).to_be_in_viewport()
    # One list is above the look-up, and one is below it and moves as it shrinks.
    for section in "items", "suggestions", "suggestions":
        (button := page.locator(f"#{section} .id button").nth(3)).scroll_into_view_if_needed()
        name, top = button.text_content(), button.bounding_box()["y"]
        button.click()
        assert column(page, "lookup") == [name]
        page.go_back()
        expect(page.locator("#lookup input")).to_have_value("")
        expect(button).to_be_in_viewport()
        assert (button.text_content(), button.bounding_box()["y"]) == (
            name,
            pytest.approx(top, abs=2),
        )
    page.go_forward()
    expect(page.locator("#lookup input")).to_have_value(name)


def test_a_sentence_is_shown_once_with_a_line_for_each_worker(show, write):
    result = aggregate(write(SENTENCES, "tags.txt"), "vote", task="sequence")
    page = show(
        replace(result, findings=[*result.findings, Overruled(result.items.index[2:3], False)])
    )
    expect(page.locator(".tile").last).to_contain_text(
        "3 labels below 80% of the votes, in 1 sentence"
    )
    row = page.locator("#items tbody tr")
    expect(row.locator(".sentence")).to_have_text("Ann Lee PER saw <b> Rome LOC")
    expect(row.locator(".sentence .entity")).to_have_text(["Ann Lee PER", "Rome LOC"])
    expect(row.locator("mark")).to_have_text(["Lee", "<b>", "Rome"])
    lines = ["0 Ann Lee PER <b> LOC Rome LOC", "1 Ann Lee PER Rome LOC", "2 Ann PER"]
    expect(row.locator(".marks")).to_have_text(lines)
    expect(row.locator(".differs")).to_have_text(["<b> LOC", "Ann PER"])
    table = saved(page, "least-certain")
    assert (
        table.iloc[1].tolist() == ["0", "3", "<b>", "O", "0.666", "O ×2, B-LOC ×1"]
        and len(table) == 3
    )
    assert len(saved(page, "answers")) == 5 * 3 + 2 * 2
    page.locator("#verdict").get_by_role("link", name="(0, 2)").click()
    expect(page.locator("#lookup mark")).to_have_text(["saw"])
    page.locator("#lookup input").fill("rains")
    expect(page.locator("#lookup .marks")).to_have_text(["0 no entity", "1 no entity"])


def test_several_labels_are_counted_by_class(show):
    frame = crowd(t="a|b a b|c a|c a", u="[] [] [] [] b")
    page = show(aggregate(frame, "vote", task="multilabel"))
    assert saved(page, "least-certain")["answers"].tolist() == ["a ×4, b ×2, c ×2"]
    lines = page.locator("#lookup tbody tr").first.locator("div")
    expect(lines).to_have_text(["a ×4: w0, w1, w3, w4", "b ×2: w0, w2", "c ×2: w2, w3"])
    page.get_by_label("Any class").select_option("Labelled (none)")
    assert column(page, "lookup") == ["u"]
    candidates = show(aggregate(frame[frame["item"] == "t"], "vote"))
    expect(candidates.locator("#items .tally")).to_have_text("a ×4 b ×2 c ×2 of 5")


def test_a_workers_votes_on_pairs_are_listed(show):
    frame = simulate(0, items=6, workers=4, votes=80)[0].astype(str)
    page = show(aggregate(frame, "vote", task="pairwise"))
    press(page, "workers", "2")
    theirs = frame[frame["worker"] == "2"]
    theirs = theirs.assign(winner=theirs["left"].where(theirs["label"] == "left", theirs["right"]))
    table = saved(page, "votes")
    assert sorted(table.to_numpy().tolist()) == sorted(theirs[list(table)].to_numpy().tolist())
    (best := page.locator("#board .id button").first).click()
    assert (
        len(saved(page, "votes")) == (frame[["left", "right"]] == best.text_content()).sum().sum()
    )


@pytest.mark.parametrize("width", [360, 800, 1280])
def test_no_column_is_cut_off_or_strays_from_its_heading(width, show):
    frame = skilled([0.9, 0.8, 0.5, 0.1], items=1200, classes=4)
    names = frame["label"] + "_DIAGNOSE_BY_TEST_OR_DRUG"
    frame = frame.assign(label=names + "|" + names.shift(4).fillna("x")).drop(range(40, 4800, 4))
    page = show(aggregate(frame, "vote", task="multilabel"), width)
    faults = page.locator(".scroll").evaluate_all(
        """boxes => boxes.filter(box => {
            const edges = (cell) => ["left", "right"].map(x => cell.getBoundingClientRect()[x]);
            const heads = [...box.querySelectorAll("th")];
            const strays = (cell) => heads[cell.cellIndex].offsetWidth
                && edges(cell).some((x, k) => Math.abs(x - edges(heads[cell.cellIndex])[k]) > 1);
            const cells = [...box.querySelectorAll("td")];
            return box.scrollWidth > box.clientWidth || cells.some(strays);
        }).map(box => box.parentNode.dataset.name)"""
    )
    assert faults == []


def test_an_audit_is_shown_by_class_with_its_mistakes(show):
    frame = skilled([1] * 3, items=90)
    truth = pd.Series({f"i{i}": f"l{i % 3}" if i % 9 else "rare" for i in range(90)})
    result = aggregate(frame, "vote", audit=truth)
    page, expected = show(result), result.audited.classes
    table = saved(page, "audit-by-class").set_index("class")
    assert (table.index[0], table["finding"].iloc[0]) == ("rare", "mostly missed")
    figures = table.drop(columns="finding").replace("", "nan").astype(float)
    assert np.allclose(figures, expected.loc[table.index, list(figures)], atol=1e-6, equal_nan=True)
    page.get_by_role("link", name="Show the 10 items that the audit found wrong").click()
    assert set(saved(page, "answers")["item"]) == set(truth.index[truth == "rare"])


def test_too_many_votes_are_shared_out_among_the_workers(show, monkeypatch):
    monkeypatch.setattr(lookup, "MOST_ROWS", 20)
    page = show(aggregate(simulate(0, items=6, workers=4, votes=80)[0], "vote", task="pairwise"))
    expect(page.locator("#lookup")).to_contain_text("only 20 of the 80 votes")
    assert saved(page, "votes")["worker"].value_counts().tolist() == [5] * 4


def test_tokens_that_the_content_disputes_are_listed_by_sentence(show, write):
    result = aggregate(write(SENTENCES, "tags.txt"), "vote", task="sequence")
    first = np.arange(len(result.items)) < 2
    opinion = {"content_label": result.labels.mask(first, "B-PER"), "content_confidence": 0.9}
    crowd = replace(result.crowd, content=Content("the tokens", "texts", None, None, True))
    page = show(replace(result, items=result.items.assign(**opinion, disagrees=first), crowd=crowd))
    row = page.locator("#disagreements tbody tr")
    expect(row.locator("mark")).to_have_text(["Ann", "Lee"])
    expect(row.locator(".alone")).to_have_text("The content alone Ann PER Lee PER Rome LOC")
    assert saved(page, "disagreements")["content_label"].tolist() == ["B-PER"] * 2
