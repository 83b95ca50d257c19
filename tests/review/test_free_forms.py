"""Typing a text and drawing boxes, in headless Chromium."""

import json
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

from lfc_jax import aggregate
from tests.report.test_browser import browser  # noqa: F401
from tests.review.jobs import CORRECTIONS
from tests.review.test_browser import served, visit  # noqa: F401


def doubtful_page(served, visit, *flags):  # noqa: F811
    """The audit has item b, so that the crowd's answers to item a are shown."""
    Path("audit.csv").write_text("item,label\nb,\n")
    return visit(served("--audit", "audit.csv", *flags) + "#doubtful")


def test_a_text_is_marked_and_typed(served, visit):  # noqa: F811
    said = ["<b>red boat", "<b>bed", "<b>red coat or not", *["fine"] * 3]
    crowd = pd.DataFrame({"item": list("aaabbb"), "worker": list("xyzxyz"), "label": said})
    crowd.to_csv("crowd.csv", index=False)
    page = doubtful_page(served, visit, "--task", "text")
    assert page.locator("#said mark").all_inner_texts() == ["bed‸", "coat or not"]
    assert page.locator("#said b").count() == 0 and page.input_value("textarea") in said
    page.keyboard.press("/")
    page.keyboard.press("Control+a")
    page.keyboard.type('us, "so"\n')
    page.locator("#done").wait_for()
    assert aggregate("crowd.csv", task="text", corrections=CORRECTIONS).labels["a"] == 'us, "so"'


def test_boxes_are_drawn_in_the_pixels_of_a_large_picture(served, visit):  # noqa: F811
    rows = [(i, w, "owl", 400, 200, 1200, 1000) for i in "ab" for w in "xy"]
    rows += [("a", "z", "cat", 3000, 100, 3500, 500), ("b", "z", "owl", 400, 200, 1200, 1000)]
    crowd = pd.DataFrame(rows, columns=["item", "worker", "label", "x1", "y1", "x2", "y2"])
    crowd.to_csv("crowd.csv", index=False)
    Path("images").mkdir()
    for name in "ab":
        Image.new("L", (4000, 2000), 200).save(f"images/{name}.png")
    page = doubtful_page(served, visit, "--task", "boxes", "--features", "images")
    assert (page.locator(".theirs rect").count(), page.locator(".ours rect").count()) == (3, 1)

    def drag(*points):
        picture = page.locator(".drawing image").bounding_box()
        for k, (x, y) in enumerate(points):
            scale = picture["width"] / 4000
            page.mouse.move(picture["x"] + x * scale, picture["y"] + y * scale, steps=2)
            if not k:
                page.mouse.down()
        page.mouse.up()

    drag((800, 600))
    drag((1200, 1000), (1600, 1400))
    drag((3000, 1500), (2000, 1000))
    page.select_option("select", "cat")
    drag((3200, 200), (3600, 600))
    page.keyboard.press("Delete")
    page.keyboard.press("Enter")
    page.locator("#done").wait_for()
    boxes = json.loads(pd.read_csv(CORRECTIONS)["label"].item())
    assert [box.pop("label") for box in boxes] == ["owl", "cat"]
    sides = [side for box in boxes for side in box.values()]
    assert sides == pytest.approx([400, 200, 1600, 1400, 2000, 1000, 3000, 1500], abs=10)


@pytest.mark.parametrize("sent", ["[]", [[1, 2, 1, 4, 0]], [[1, 2, 3, 4, 1]], [[1, 2, 3, "4", 0]]])
def test_what_is_no_box_is_not_saved(start, sent):
    Path("crowd.csv").write_text("item,worker,x1,y1,x2,y2\na,x,1,2,3,4\n")
    tab = start("--task", "boxes")
    assert "is no" in tab.attempt(sent) and tab.attempt([[1, 2, 3, 4, 0]]) == ""
