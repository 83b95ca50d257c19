"""The examples in each release's manual still run, and print what f3ba24f printed for them."""

from pathlib import Path

import pytest

from tests.printed import assert_prints, output_of

PAGES = {path: path.read_text("utf-8") for path in Path(__file__).parent.glob("manual-*/*.txt")}
# A page that only gained examples at its end runs the earlier release's already.
DISTINCT = [
    path
    for path, code in sorted(PAGES.items())
    if not any(other > path and PAGES[other].startswith(code) for other in PAGES)
]
# Training amplifies the rounding of another processor.
TOLERANCE = 0.03
# These print results of the default, which may get better, so they need only run.
OF_THE_DEFAULT = {"aggregation", "audit", "content", "report"}


@pytest.mark.parametrize("page", DISTINCT, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_released_example_prints_what_it_did(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    printed = output_of(PAGES[page], page.name)
    if page.stem not in OF_THE_DEFAULT:
        assert_prints(printed, page.with_suffix(".out").read_text("utf-8"), TOLERANCE)
