"""The page in headless Chromium: the one that LFC_JAX_CHROMIUM names, or any on the path."""

import base64
import csv
import io
import os
import re
import shutil
from functools import cache
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from playwright.sync_api import expect, sync_playwright
from pypdf import PdfReader

from experiments.pairwise import simulate
from lfc_jax import aggregate, report
from lfc_jax.report import lookup
from tests.report.crowds import NAMES, crowd, questionnaire, skilled

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "＝2+2"]
LONG = "x" * 300
IDS = [*NAMES[:1], *NAMES[2:], *FORMULAS, "-5", 'a,"b"\r\nc', f"{LONG}1", f"{LONG}2"]
KINDS = ["classes", "sets", "ratings", "tags", "hostile"]


@pytest.fixture(scope="module")
def browser():
    if named := os.environ.get("LFC_JAX_CHROMIUM"):
        path = shutil.which(named) or pytest.fail(f"LFC_JAX_CHROMIUM: there is no {named}")
    else:
        found = filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"]))
        path = next(found, None) or pytest.skip("needs Chromium on the path, or LFC_JAX_CHROMIUM")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """For a kind of simulated crowd: its annotations, its result and its page."""
    folder = tmp_path_factory.mktemp("pages")

    @cache
    def made(kind):
        frame, task = skilled(np.linspace(0.95, 0.3, 14), items=45, classes=15), "classification"
        number = {name: frame[name].str[1:].astype(int) for name in frame}
        if kind == "classes":
            frame["label"] += "_a_long_name"
        elif kind == "sets":
            frame["label"] += np.where(number["worker"] % 2, "|other", "")
        elif kind == "ratings":
            frame["label"], task = number["label"] * 1000.25 - 3000, "regression"
        elif kind == "hostile":
            frame = frame[(number["item"] < len(IDS)) & (number["worker"] < len(IDS))]
            frame = frame.map(lambda name: IDS[int(name[1:]) % len(IDS)])
            frame["label"] = frame["label"].replace(IDS[-3], "cat")
        source = frame
        if kind == "tags":
            source, task = folder / "tags.txt", "sequence"
            words = "".join(f"word{k} O O ?\n" for k in range(11))
            source.write_text(f"Ann B-PER B-PER O\nran O O O\n\n{words}<b> B-LOC O ?\n")
        result = aggregate(source, "vote", task=task)
        result.report(folder / f"{kind}.html")
        return frame, result, folder / f"{kind}.html"

    return made


@pytest.fixture
def visit(browser):
    """Open a page, which must log nothing, raise nothing, open no alert and fetch nothing."""
    context, faults = browser.new_context(offline=True), []
    context.set_default_timeout(20_000)

    def visit(path, width=1100):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 740})
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda fault: faults.append(fault))
        own = path.as_uri(), "data:", "blob:"
        page.on("request", lambda request: request.url.startswith(own) or faults.append(request))
        page.goto(path.as_uri())
        page.wait_for_function("() => !document.querySelector('.table:not(.ready)')")
        return page

    yield visit
    context.close()
    assert faults == []


def column(page, section, n=1):
    return page.locator(f"#{section} tbody td:nth-child({n})").all_text_contents()


def press(page, section, name):
    page.locator(f"#{section}").get_by_role("button", name=name).first.click()


def saved(page, name):
    with page.expect_download() as download:
        page.locator(f"[data-name={name}]").get_by_text("Save as CSV").click()
    assert download.value.suggested_filename == f"{name}.csv"
    content = download.value.path().read_bytes()
    assert content.startswith(b"\xef\xbb\xbf")
    head, *rows = csv.reader(io.StringIO(content.decode("utf-8-sig"), newline=""))
    return pd.DataFrame(rows, columns=head)


def said(row):
    """Each worker's answer, as a row of the look-up shows it."""
    lines = row.locator("div").evaluate_all(
        "lines => lines.map(line => [...line.children].map(name => name.textContent))"
    )
    return {worker: answer for answer, *workers in lines for worker in workers}


def test_a_workers_picture_opens_and_closes(made, visit):
    page = visit(made("classes")[2])
    dialog = page.locator("dialog")
    for close in (
        dialog.get_by_role("button", name="Close").click,
        lambda: page.keyboard.press("Escape"),
        lambda: page.mouse.click(2, 2),
    ):
        page.locator(".picture button").first.click()
        dialog.click(position={"x": 8, "y": 8})
        expect(dialog).to_be_visible()
        expect(dialog.locator("h3")).to_have_text(f"Worker {column(page, 'workers')[0]}")
        close()
        expect(dialog).to_be_hidden()


def test_a_list_is_paged_sorted_and_searched(made, visit):
    _, result, path = made("classes")
    page, accuracy = visit(path), result.workers["accuracy"]
    first = column(page, "workers")
    press(page, "workers", "Next")
    order = first + column(page, "workers")
    assert sorted(order) == sorted(accuracy.index)
    assert accuracy[order[:3]].max() < accuracy[order[-3:]].min()
    press(page, "workers", "Worker")
    assert column(page, "workers") == [f"w{w}" for w in range(10)]
    press(page, "workers", "Accuracy")
    press(page, "workers", "Accuracy")
    assert_allclose(accuracy[column(page, "workers")], accuracy.nlargest(10), atol=1e-6)
    page.locator("#workers input").press_sequentially("W1")
    found = column(page, "workers")
    assert found[0] == "w1" and sorted(found[1:]) == ["w10", "w11", "w12", "w13"]
    page.locator("#workers input").fill("nobody")
    expect(page.locator("#workers [role=status]")).to_have_text("Nothing matches")


@pytest.mark.parametrize("kind", ["classes", "sets", "ratings"])
def test_an_item_is_looked_up_and_every_answer_is_saved(kind, made, visit):
    frame, result, path = made(kind)
    page = visit(path)
    frame = frame.astype(str).replace(r"\.0$", "", regex=True)
    answers = frame.set_index(["item", "worker"])["label"]
    row = page.locator("#lookup tbody tr").first
    page.locator("#lookup input").fill("i4")
    assert said(row) == answers["i4"].to_dict()
    doubtful = column(page, "items")[1]
    page.locator("#items .id button").nth(1).click()
    expect(page.locator("#lookup input")).to_have_value(doubtful)
    expect(row).to_be_in_viewport()
    assert said(row) == answers[doubtful].to_dict()

    press(page, "lookup", "Show all")
    table = saved(page, "answers")
    assert table.set_index(["item", "worker"])["answer"].to_dict() == answers.to_dict()
    items = table.groupby("item").first().loc[result.items.index]
    if kind == "ratings":
        names = ["label", "lower", "upper"]
        assert_allclose(items[names].astype(float), result.items[names], atol=1e-6)
    else:
        assert items["label"].tolist() == result.labels.tolist()
        assert_allclose(items["confidence"].astype(float), result.confidence, atol=1e-3)


@pytest.mark.parametrize(
    ("limit", "most"), [("MOST_ROWS", 2), ("MOST_ANSWERS", 8), ("MOST_CHARACTERS", 2)]
)
@pytest.mark.usefixtures("no_plots")
def test_past_its_size_the_page_holds_the_doubtful(limit, most, visit, tmp_path, monkeypatch):
    monkeypatch.setattr(lookup, limit, most)
    frame = crowd(s="a a a", t="a b c", u="b b b", v="- c c b")
    aggregate(frame, "vote").report(tmp_path / "report.html")
    page = visit(tmp_path / "report.html")
    expect(page.locator("#lookup")).to_contain_text("only 2 of the 4 items")
    assert column(page, "lookup") == ["t", "v"]
    assert said(page.locator("#lookup tbody tr").last) == {"w1": "c", "w2": "c", "w3": "b"}
    page.locator("#lookup input").fill("s")
    expect(page.locator("#lookup [role=status]")).to_contain_text("Not among those")


def test_lists_are_saved_whole_with_their_numbers(made, visit):
    _, result, path = made("classes")
    page = visit(path)
    workers = saved(page, "workers").set_index("worker")
    assert list(workers) == ["annotations", "accuracy", "accuracy_lower", "accuracy_upper", "flag"]
    numbers = workers.drop(columns="flag").astype(float).loc[result.workers.index]
    assert_allclose(numbers, result.workers[list(numbers)], atol=1e-6)
    doubtful, expected = saved(page, "least-certain"), report.least_certain(result, 100)
    assert doubtful["item"].tolist() == expected.index[expected["confidence"] < 0.8].tolist()
    assert doubtful["answers"][0].count("×") == len(expected["answers"].iloc[0])
    table = report.agreement_table(result).iloc[:4][["value", "lower", "upper"]]
    assert_allclose(saved(page, "agreement")[list(table)].astype(float), table, atol=1e-6)


def test_hostile_names_stay_text_in_the_page_and_in_a_spreadsheet(made, visit):
    frame, _, path = made("hostile")
    page = visit(path)
    page.locator("#lookup input").fill(NAMES[0])
    assert column(page, "lookup")[0] == NAMES[0]
    assert set(NAMES) <= set(said(page.locator("#lookup tbody tr").first))
    page.locator("#lookup input").fill("")
    page.locator(".picture button").first.click()
    assert NAMES[0] in page.locator("dialog th").all_text_contents()
    page.keyboard.press("Escape")
    assert page.locator("script").count() == 1

    safe = {f"'{name}" if name in FORMULAS else name for name in frame["item"]}
    assert len(safe) == len(IDS) and {"-5", f"{LONG}2", "'=1+1"} <= safe
    names = page.locator(".table").evaluate_all("boxes => boxes.map(box => box.dataset.name)")
    tables = {name: saved(page, name) for name in names}
    assert set(tables["workers"]["worker"]) == set(tables["answers"]["item"]) == safe
    assert (
        {"'=1+1"}
        < set(tables["least-certain"]["item"])
        <= set(tables["suggestions"]["item"])
        == safe
    )
    for table in tables.values():
        risky = [cell for cell in table.to_numpy().ravel() if cell.startswith(tuple("=+-@\t\r"))]
        assert all(re.fullmatch(r"-[\d.]+(e-\d+)?", cell) for cell in risky)


def test_no_formula_hides_behind_white_space_or_a_semicolon(made, visit):
    # The readers strip ids, so these are put in the page's rows.
    cells = {"\t1": "'\t1", "\r1": "'\r1", " =1": "' =1", "a;=1;": "a;'=1;"}
    page = visit(made("classes")[2])
    page.locator("#workers tbody td:first-child").evaluate_all(
        "(all, cells) => cells.forEach((x, k) => all[k].dataset.text = JSON.stringify(x))", [*cells]
    )
    assert saved(page, "workers")["worker"][:4].tolist() == [*cells.values()]


def test_lists_are_printed_whole(made, visit):
    _, result, path = made("classes")
    page = visit(path)
    text = "\f".join(sheet.extract_text() for sheet in PdfReader(io.BytesIO(page.pdf())).pages)
    workers = text[text.index("Whom can you trust") : text.index("least certain?")]
    assert set(re.findall(r"\bw\d+", workers)) == set(result.workers.index)
    items = text[text.index("least certain?") : text.index("Who said what?")]
    assert set(re.findall(r"\bi\d+", items)) == set(result.items.index[result.confidence < 0.8])
    sheets = [sheet for sheet in text.split("\f") if re.search(r"\bi\d+", sheet)]
    assert len(sheets) > 2 and all("Label" in sheet for sheet in sheets)
    assert "Save as CSV" not in text and len(column(page, "workers")) == 10


@pytest.mark.parametrize("kind", KINDS)
def test_everything_fits_a_phone(kind, made, visit):
    page = visit(made(kind)[2], width=360)
    page.locator(".picture button").first.click()
    spilling = page.locator("html, .scroll, dialog, dialog td").evaluate_all(
        "all => all.filter(x => x.scrollWidth > x.clientWidth + 1).map(x => x.textContent)"
    )
    assert spilling == []
    box = page.locator("dialog").bounding_box()
    assert box["x"] >= 0 and box["x"] + box["width"] <= 360
    for source, width in page.locator("img").evaluate_all("all => all.map(x => [x.src, x.width])"):
        svg = base64.b64decode(source.split(",")[1]).decode()
        scale = width / float(ElementTree.fromstring(svg).get("viewBox").split()[2])
        assert scale * min(map(float, re.findall(r"font(?:-size)?: ([\d.]+)px", svg))) >= 9


@pytest.mark.usefixtures("no_plots")
def test_each_of_several_questions_has_its_own_details(visit, tmp_path):
    frame = questionnaire().rename(columns={"q_pet": "q_<b>pet"})
    aggregate(frame, "vote", question="q_*").report(path := tmp_path / "report.html")
    page = visit(path)
    ids = page.locator("[id]").evaluate_all("all => all.map(one => one.id)")
    assert len(ids) == len(set(ids))
    assert column(page, "workers")[0] == "w4"
    for at, name, classes in (("q1-", "q_<b>pet", "cat dog fox"), ("q2-", "q_size", "big small")):
        page.get_by_role("link", name=name).click()
        page.locator(f"#{at}workers td.picture button").first.click()
        heads = page.locator("dialog[open] tbody th").all_text_contents()
        assert heads == classes.split()
        page.keyboard.press("Escape")
        (item := page.locator(f"#{at}items .id button").first).click()
        rows = page.locator(f"#{at}lookup tbody tr")
        expect(rows).to_have_count(1)
        given = frame[frame["item"] == item.text_content()].set_index("worker")[name]
        assert said(rows) == given.to_dict()
    press(page, "workers", "w4")
    expect(page.locator("#q2-lookup [role=status]")).to_contain_text("of 60 by w4")


@pytest.mark.parametrize(
    ("option", "cells", "shown"),
    [("count_cols", [3, 1], "cat ×3"), ("share_cols", [0.75, 0.25], "cat 75%")],
)
@pytest.mark.usefixtures("no_plots")
def test_votes_with_no_worker_are_looked_up(visit, tmp_path, option, cells, shown):
    frame = pd.DataFrame([["a", *cells]], columns=["item", "cat", "dog"])
    aggregate(frame, **{option: "cat,dog"}).report(path := tmp_path / "report.html")
    expect(visit(path).locator("#lookup tbody div").first).to_have_text(shown)


def test_a_leaderboard_lists_the_best_first(visit, tmp_path):
    result = aggregate(simulate(0)[0], task="pairwise")
    result.report(path := tmp_path / "report.html")
    table = saved(visit(path), "leaderboard")
    assert table["item"].tolist() == result.items.index.astype(str).tolist()
    assert_allclose(table["score"].astype(float), result.items["score"], atol=1e-4)
