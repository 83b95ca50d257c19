import base64
import hashlib
import subprocess
import sys
from dataclasses import replace
from html.parser import HTMLParser
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

from lfc_jax import InputError, aggregate, report
from lfc_jax.data.estimate import Note
from lfc_jax.report import page
from lfc_jax.report.tables import worst_first
from tests.report.crowds import NAMES, crowd, one_dissent, skilled


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(html)
        self.text = " ".join("".join(self.texts).split())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.texts.append(data)

    def having(self, attribute):
        return [found for _, found in self.tags if attribute in found]

    def drawn(self):
        images = (base64.b64decode(image["src"].split(",")[1]) for image in self.having("src"))
        return {text for svg in images for text in ElementTree.fromstring(svg).itertext()}


@pytest.fixture
def render(tmp_path):
    def render(result):
        report.write_report(result, tmp_path / "report.html")
        return Page((tmp_path / "report.html").read_text("utf-8"))

    return render


@pytest.fixture(scope="module")
def small():
    return aggregate(crowd(t="a a a b", u="b b b b", v="a|b a a a", lone="a"), "vote")


@pytest.fixture(scope="module")
def odd():
    item, worker = np.divmod(np.arange(100), 5)
    label = np.where(worker == 4, 0, np.where((item + worker) % 7 == 0, item + 1, item) % 5)
    names = np.array(NAMES, object)
    columns = {"item": names[item % 5] + item.astype(str), "worker": names[worker]}
    return aggregate(pd.DataFrame(columns).assign(label=names[label]), "vote")


def test_the_page_is_whole_and_names_stay_text(odd, render):
    found = render(odd)
    assert all(name in found.texts for name in NAMES)
    assert {"=1+1", r"$\frac$ $x$", "猫"} <= found.drawn()
    assert all(line in found.text for line in odd.summary.splitlines())
    assert "1 worker kept to one answer" in found.text
    assert f"agreement: {report.agreement(odd):.2f}." in found.text
    assert all(link["src"].startswith("data:") for link in found.having("src"))
    places = {"#" + place["id"] for place in found.having("id")}
    assert {link["href"] for link in found.having("href")} <= places

    assert [tag for tag, _ in found.tags].count("script") == 1
    script = max(found.texts[-3:], key=len)
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    assert f"'sha256-{digest}'" in found.having("http-equiv")[0]["content"]


def test_the_notebook_shows_text_and_flagged_workers_first(odd):
    found = Page(page.notebook_html(odd))
    assert "script" not in dict(found.tags)
    assert all(name in found.texts for name in NAMES)
    assert found.text.split("flag")[1].strip().startswith(NAMES[4])


@pytest.mark.usefixtures("no_plots")
def test_a_workers_picture_is_that_workers_table(small, render):
    cells = render(small).having("data-cells")[0]
    table = report.confusion_table(small, small.workers.index[worst_first(small)[0]])
    percent = np.frombuffer(base64.b64decode(cells["data-cells"]), np.uint8).reshape(2, 2)
    assert_allclose(percent, 100 * table.div(table.sum(axis=1), axis=0), atol=0.5)


def test_confusion_counts(small):
    assert_allclose(report.confusion_table(small, "w0"), [[1.5, 0.5], [0, 1]])
    first = np.outer([0.75, 0.25], [1, 0]) + np.outer([0, 1], [0, 1])
    first += np.outer([0.875, 0.125], [0.5, 0.5])
    assert_allclose(
        report.confusion_table(
            replace(small, inference=replace(small.inference, are_shares=False)), "w0"
        ),
        first,
    )
    pooled = report.confusion_table(small)
    assert_allclose(pooled, sum(report.confusion_table(small, f"w{w}") for w in range(4)))
    top = report.confusable_classes(small, 1).iloc[0]
    assert (top["true"], top["given"], top["answers"]) == ("a", "b", 1.5)
    assert top["share"] == 1.5 / 8
    with pytest.raises(InputError, match="no worker 'w9'"):
        report.confusion_table(small, "w9")


def test_least_certain(small):
    table = report.least_certain(small, 3)
    assert table.index.tolist() == ["t", "v", "lone"]
    assert table["answers"].tolist() == [{"a": 3, "b": 1}, {"a": 3, "a|b": 1}, {"a": 1}]


def test_a_blank_is_no_class():
    assert report.agreement(aggregate(crowd(t="x x -", u="y - y"), "vote")) == 1


@pytest.mark.parametrize("items", [{"t": "x x", "u": "x x"}, {"t": "x", "u": "y"}, {"t": "x"}])
def test_one_class_or_one_worker(items, render):
    text = render(aggregate(crowd(**items), "vote")).text
    assert "Agreement cannot be measured" in text and "Warning: there is only one" in text


def test_many_classes_and_workers_are_cut_and_the_page_says_so(render, monkeypatch):
    monkeypatch.setattr(page, "_MOST_WORKERS", 20)
    monkeypatch.setattr(page, "_MOST_CLASSES", 50)
    item = np.arange(3000) // 3
    label = np.where(np.arange(3000) % 12 == 0, 999 - item, item)
    frame = pd.DataFrame({"item": item, "worker": np.arange(3000) % 30, "label": label})
    found = render(aggregate(frame, "vote"))
    assert "20 of the 30 workers" in found.text and "12 most confused of 1,000" in found.text
    assert "50 of the 1,000 classes" in found.text
    assert [len(cell["data-classes"].split()) for cell in found.having("data-cells")] == [12] * 20


@pytest.mark.usefixtures("no_plots")
def test_a_rare_class_explains_a_low_alpha_and_the_workers_are_not_blamed(render):
    text = render(aggregate(one_dissent())).text
    assert "Raw agreement is 93.75%, but alpha is 0.00. “ok” is 97% of the answers" in text
    assert "very low" not in text.lower() and "careless workers" not in text


@pytest.mark.usefixtures("no_plots")
def test_the_verdict_and_warnings_come_first_and_convergence_last(render):
    result = aggregate(skilled([0.9] * 3), "one-coin")
    ending = next(line for line in result.summary.splitlines() if "iterations" in line)
    text = render(
        replace(result, findings=[*result.findings, Note("a class vanished.", warns=True)])
    ).text
    parts = "with care", "Warning: a class", "Next step", "What was read", "fit settle", ending
    assert "converged" in ending and [text.count(part) for part in parts] == [1] * 6
    assert sorted(parts, key=text.index) == list(parts)


@pytest.mark.usefixtures("no_plots")
def test_a_share_of_the_votes_is_not_called_a_chance(render):
    few = aggregate(crowd(t="a a|b a", u="b b|c c"))
    text = render(few).text
    assert "mostly the label's share of the votes" in text and "chance that a label" not in text
    assert report.plot_confidence(few).axes[0].get_xlabel() == "Share of the votes"
    text = render(aggregate(skilled([0.9] * 3))).text
    assert "chance that a label is right" in text and "mostly the label's share" not in text


def test_convergence(small, render):
    steps = pd.DataFrame({"model": list("aab"), "iteration": [1, 2, 1], "change": [0.5, 0.01, 0]})
    result = replace(small, convergence=steps)
    assert report.plot_convergence(result).axes[0].lines[0].get_ydata().tolist() == [0.5, 0.01]
    assert "a: iteration 2 changed the estimates by at most 0.01." in render(result).text


def test_plots_show_the_result_and_change_no_setting(odd, render):
    before = dict(dict.items(matplotlib.rcParams))
    labels, confidence = report.plot_labels(odd), report.plot_confidence(odd)
    assert [bar.get_width() for bar in labels.axes[0].patches] == odd.labels.value_counts().tolist()
    assert sum(bar.get_height() for bar in confidence.axes[0].patches) == 20
    shares = report.plot_confusion(odd, NAMES[4]).axes[0].collections[0].get_array()
    assert_allclose(shares[:, odd.probabilities.columns.get_loc(NAMES[0])], 1)
    assert isinstance(confidence, Figure) and confidence._repr_png_().startswith(b"\x89PNG")
    render(odd)
    assert dict(dict.items(matplotlib.rcParams)) == before


def test_matplotlib_is_loaded_only_for_a_report_and_pyplot_never():
    script = """
import sys, lfc_jax.api.aggregate
assert not {"matplotlib", "jinja2", "flax", "optax", "yaml", "rapidfuzz"} & set(sys.modules)
import lfc_jax.report
assert "matplotlib.pyplot" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.usefixtures("no_plots")
def test_a_failed_write_leaves_the_earlier_page(small, tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    path = tmp_path / "report.html"
    path.write_text("earlier")
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(InputError, match="No space"):
        report.write_report(small, path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize("offset", [0, 1.7e9])
def test_numbers(offset, render):
    item, worker = np.divmod(np.arange(120), 4)
    rating = np.where(worker == 3, 15.0, item + worker * (item % 2)) + offset
    frame = pd.DataFrame({"item": item, "worker": worker, "label": rating})
    result = aggregate(frame, "vote", task="regression")
    by_item = rating.reshape(30, 4)
    expected = 1 - by_item.var(1, ddof=1).mean() / rating.var(ddof=1)
    assert report.agreement(result) == pytest.approx(expected, abs=1e-6)
    table = report.confusion_table(result, 3)
    assert table.index.is_unique and table.sum().max() == table.sum().sum() == 30
    text = render(result).text
    rest = 1 - by_item[:, :3].var(1, ddof=1).mean() / by_item[:, :3].var(ddof=1)
    assert f"Without the flagged workers, it is {rest:.2f}." in text
    assert "1 worker kept to one answer" in text and "Bias" in text and "nan" not in text.split()
    assert "deviation" in page.notebook_html(result)


@pytest.mark.parametrize("ratings", [["1 1", "1 1"], ["1", "2"], ["1 2 5", "5 5 2"]])
def test_a_few_numbers_are_their_own_classes(ratings, render):
    result = aggregate(crowd(t=ratings[0], u=ratings[1]), "vote", task="regression")
    assert report.confusion_table(result).index.tolist() == sorted(set(" ".join(ratings).split()))
    assert "The estimates" in render(result).text


def test_sequences(write, render):
    path = write("Ann B-PER B-PER\nran O O\n\nSee O O\n<b> B-LOC O\nnow O O\n", "tags.txt")
    result = aggregate(path, "vote", task="sequence")
    assert report.least_certain(result, 1)["token"].to_dict() == {(1, 1): "<b>"}
    assert result.suggest()["tokens"].to_dict() == {1: 3, 0: 2}
    found = render(result)
    assert found.text.count("See <b> now") == 2 and "mark" in dict(found.tags)
    assert "position" in page.notebook_html(result)


@pytest.mark.usefixtures("no_plots")
def test_reports_on_files_of_one_name_have_titles_of_their_own(write, render):
    def title(frame, **options):
        found = render(aggregate(write(frame.to_csv(index=False)), "vote", **options))
        return found.text.split(":root")[0].strip()

    frame = skilled([0.9] * 3, items=20)
    assert title(frame) == (
        "Labels of 20 items as l0, l1, l2 · annotations.csv · 60 answers by 3 workers · method vote"
    )
    assert title(frame, trusted="w0").endswith("with trusted workers")
    assert title(frame.assign(label=1), task="regression").startswith("Ratings of 20 items")


@pytest.mark.usefixtures("no_plots")
def test_a_high_accuracy_that_is_no_better_than_guessing_is_explained(render):
    frame = skilled([1, 1, 1, 1, 0], items=600, classes=12)
    text = render(result := aggregate(frame, "vote", task="multilabel")).text
    assert result.workers["accuracy"]["w4"] == pytest.approx(0.85, abs=0.01)
    # A tick and the truth each fall on one class in 12, and differ on 2 classes 11 times in 12.
    assert f"no better than guessing chance alone scores {1 - 2 * 11 / 12**2:.0%}" in text
    assert "never ticking anything would score about 92%" in text


@pytest.mark.usefixtures("no_plots")
def test_the_page_says_which_order_and_which_design_its_agreement_is_for(render):
    frame = skilled([0.9] * 3, items=20)
    text = render(aggregate(frame, "vote", classes="l2,l0,l1")).text
    assert "in the order l2 < l0 < l1" in text and "Gwet's AC1" in text
    frame["label"] = frame["label"].str[1]
    whole, gaps = (render(aggregate(x, "vote", task="regression")).text for x in (frame, frame[1:]))
    assert "ICC(3,k)" in whole and "harmonic" not in whole and "harmonic" in gaps
