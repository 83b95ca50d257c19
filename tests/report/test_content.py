"""The items' content in the report, and the command's flags for it."""

import base64
import io
import re
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import expect

from lfc_jax import InputError, aggregate, report
from lfc_jax.report import page as pages
from lfc_jax.report.evidence import Evidence
from lfc_jax.report.remarks import Level
from lfc_jax.report.verdict import judge
from tests.report.test_browser import browser, saved, visit  # noqa: F401

HOSTILE = "=1+1 <script>alert(1)</script> " + "meow purr " * 60


def pets():
    """Two answers for i0 to i89, and none for ten more. Both workers are wrong on i0 and i1."""
    sounds, rng = ["meow purr", "woof bark"], np.random.default_rng(0)
    rows = [(f"i{i}", "", "", f"{sounds[i % 2]} secret") for i in range(90, 100)]
    for i in range(90):
        text = f"{sounds[i % 2]} secret" if i else HOSTILE
        for worker in rng.choice(5, 2, replace=False):
            label = ["cat", "dog"][(i + (i < 2 or (worker == 0 and i % 3 == 0))) % 2]
            rows.append((f"i{i}", f"w{worker}", label, text))
    return pd.DataFrame(rows, columns=["item", "worker", "label", "text"])


@cache
def result_of(task="classification"):
    frame = pets()
    if task == "regression":
        frame["label"] = frame["label"].map({"cat": 1, "dog": 5}) + np.arange(len(frame)) % 3 / 4
    return aggregate(frame, task=task, features="text")


def written(result, folder, **options):
    result.report(folder / "report.html", **options)
    return (folder / "report.html").read_text("utf-8")


def with_content(result, **fields):
    content = result.crowd.content._replace(**fields)
    return replace(result, crowd=replace(result.crowd, content=content))


@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.usefixtures("no_plots")
def test_the_page_lists_disagreements_and_marks_the_unanswered(task, visit, tmp_path):  # noqa: F811
    result = result_of(task)
    assert "secret" not in written(result, tmp_path)
    page, expected = visit(tmp_path / "report.html"), report.disagreements(result, 100)
    assert {"i0", "i1"} <= set(expected.index) == set(result.items.index[result.items["disagrees"]])
    table = saved(page, "disagreements")
    assert table["item"].tolist() == expected.index.tolist()
    if task == "classification":
        assert expected["content_confidence"].is_monotonic_decreasing
        row = table.set_index("item").loc["i0", ["answers", "content_label", "label"]]
        assert row.tolist() == ["dog ×2", "cat", result.labels["i0"]]
    else:
        assert set(table["item"][:2]) == {"i0", "i1"}
    expect(page.locator("#verdict")).to_contain_text("The content helps")
    expect(page.locator("#verdict")).to_contain_text("10 of 100 items have no answer")
    page.locator("#lookup input").fill("i95")
    expect(page.locator("#lookup tbody tr")).to_contain_text("no answerThe content alone says")


@pytest.mark.usefixtures("no_plots")
def test_texts_are_shown_on_request_cut_and_as_text(visit, tmp_path):  # noqa: F811
    written(result_of(), tmp_path, show_content=True)
    page, cut = visit(tmp_path / "report.html", width=360), f"{HOSTILE[:500]}…"
    assert saved(page, "disagreements").set_index("item")["text"]["i0"] == f"'{cut}"
    page.locator("#disagreements").get_by_role("button", name="i0", exact=True).click()
    assert page.locator("#lookup .preview").text_content() == cut
    assert page.locator("script").count() == 1
    assert page.locator("html, .scroll").evaluate_all(
        "all => all.every(x => x.scrollWidth <= x.clientWidth + 1)"
    )


@pytest.mark.usefixtures("no_plots")
def test_thumbnails_are_small_and_few_and_tell_nothing_else(tmp_path, monkeypatch):
    monkeypatch.setattr(pages, "_MOST_ITEMS", 2)
    Image.new("RGB", (800, 400), "red").save(path := tmp_path / "secret.jpg", comment="secret")
    result = with_content(result_of(), kind="images", raw=[str(path)] * 100)
    assert "image/jpeg" not in written(result, tmp_path)
    html = written(result, tmp_path, show_content=True)
    jpegs = [base64.b64decode(data) for data in re.findall(r'image/jpeg;base64,([^"]+)', html)]
    assert [Image.open(io.BytesIO(jpeg)).size for jpeg in jpegs] == [(160, 80)] * 4
    assert "secret" not in html and b"secret" not in jpegs[0]
    numbers = with_content(result, kind="numbers", raw=None)
    assert "no text or image to show" in written(numbers, tmp_path, show_content=True)


@pytest.mark.usefixtures("no_plots")
def test_content_that_does_not_help_is_no_fault_of_the_labels(tmp_path):
    frame, path = pets().query("worker != ''"), tmp_path / "f.csv"
    frame[["item"]].drop_duplicates().assign(f=lambda x: x["item"].str.len()).to_csv(
        path, index=False
    )
    result, plain = aggregate(frame, features=path), aggregate(frame)
    verdict = judge(Evidence(result))
    assert verdict.headline == judge(Evidence(plain)).headline
    assert [x.level for x in verdict.findings if "does not help" in x.text] == [Level.INFO]
    html = written(result, tmp_path)
    assert "content and crowd" not in html and "f.csv" in html and str(tmp_path) not in html
    with pytest.raises(InputError, match="made with features"):
        plain.report(tmp_path / "report.html", show_content=True)
    with pytest.raises(InputError, match="without the items' content"):
        report.disagreements(plain)


@pytest.mark.usefixtures("no_plots")
def test_the_command_takes_a_column_and_keeps_the_features_safe(lfc, write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = ["aggregate", write(pets().to_csv(index=False))]
    status, out, _ = lfc(*run, "--features", "text", "--report", "r.html", "--show-content")
    assert status == 0 and pd.read_csv(io.StringIO(out))["answered"].sum() == 90
    assert "secret" in (tmp_path / "r.html").read_text("utf-8")
    (tmp_path / "parts").mkdir()
    write(pets()[["item", "text"]].drop_duplicates().to_csv(index=False), "parts/f.csv")
    for flags, cause in (
        ("--features parts/f.csv --out parts/f.csv", "choose another name"),
        ("--features parts --workers-out parts/f.csv", "choose another name"),
        ("--features text --show-content", "needs --report"),
        ("--report r.html --show-content", "give --features"),
        ("--features texts.csv", "no such file"),
    ):
        status, _, error = lfc(*run, *flags.split())
        assert status == 2 and cause in error
