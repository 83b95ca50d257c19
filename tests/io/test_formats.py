import datetime
import io

import numpy as np
import pandas as pd
import pytest
from openpyxl import load_workbook

from lfc_jax import InputError
from lfc_jax.io import crowd as crowds
from lfc_jax.io.content.features import read_features
from lfc_jax.io.crowd import read_crowd
from lfc_jax.io.formats import parquet
from lfc_jax.io.gold.classes import read_gold, read_gold_table
from lfc_jax.io.sources import files
from tests.io.helpers import rows, summary, workbook

HEADER = ["item", "worker", "label"]
ROWS = [("007", "Zoë", "NA"), ("7", "b", "=1+1")]
FRAME = pd.DataFrame(ROWS, columns=HEADER)


@pytest.mark.parametrize(
    "content",
    [
        FRAME.to_parquet(),
        FRAME.assign(note=1.5).set_index(["item", "worker"]).to_parquet(),
        FRAME.astype("category").to_parquet(),
        FRAME.map(str.encode).to_parquet(),
        FRAME.to_json(orient="records", lines=True),
        FRAME.to_json(orient="records", indent=2).encode("utf-16"),
        FRAME[:1].to_json(orient="records") + FRAME[1:].to_json(orient="records"),
        FRAME.to_json(),
    ],
    ids=range(8),
)
def test_the_content_tells_the_format(write, content):
    assert rows(read_crowd(write(content, "export"))) == ROWS


def test_parquet_keeps_types_and_lists(write):
    item = pd.array([2**60 + 1, 2**60 + 2, None], "Int64")
    frame = pd.DataFrame({"item": item, "worker": 4, "label": [[1, 2], [2], None]})
    crowd = read_crowd(write(frame.to_parquet(), "a.parquet"))
    assert rows(crowd) == [(2**60 + 1, 4, {1, 2}), (2**60 + 2, 4, {2})]


def test_a_workbooks_cells_read_as_they_are_shown(write):
    cells = [["Survey"], [], [None, *HEADER], [None, 7, 1.0, True], []]
    cells += [[None, 7, datetime.date(2024, 1, 31), 2.5], [None, 8, " b ", None]]
    book = load_workbook(io.BytesIO(workbook(notes=[["Read me"]], round1=cells)))
    book["round1"]["B4"].number_format = "000"
    book.save(content := io.BytesIO())
    crowd = read_crowd(write(content.getvalue(), "a.xlsx"))
    assert rows(crowd) == [("007", "1", "True"), ("7", "2024-01-31", "2.5")]
    assert crowd.left_out == {"above the header": 2, "empty": 1, "blank label": 1}
    assert "Read sheet 'round1'" in summary(crowd)


def test_one_workbook_may_hold_annotations_gold_and_features(write):
    sheets = {
        "votes": [HEADER, ["t", "a", "cat"]],
        "Gold": [["item", "label"], ["t", "dog"]],
        "features": [["item", "x"], ["t", 0.1]],
    }
    path = write(workbook(**sheets), "a.xlsx")
    assert rows(read_crowd(path)) == [("t", "a", "cat")]
    assert read_gold(read_gold_table(path))[0].to_dict() == {"t": "dog"}
    assert read_features(path).values.tolist() == [[0.1]]


def test_several_sheets_of_annotations(write):
    path = write(workbook(one=[HEADER, ["t", "a", "x"]], two=[HEADER, ["u", "a", "y"]]), "a.xlsx")
    assert rows(read_crowd(path, sheet="Two")) == [("u", "a", "y")]
    with pytest.raises(InputError, match=r"'one', 'two' could each hold.*--sheet"):
        read_crowd(path)
    with pytest.raises(InputError, match="no sheet 'three'; the sheets are 'one', 'two'"):
        read_crowd(path, sheet="three")
    with pytest.raises(InputError, match="the workbook is empty"):
        read_crowd(write(workbook(one=[]), "a.xlsx"))


def test_a_thousand_classes_and_ten_thousand_workers_are_read():
    n = np.arange(10_000)
    crowd = read_crowd(pd.DataFrame({"item": n // 5, "worker": n, "label": n % 1000}))
    assert (len(crowd.classes), len(crowd.workers)) == (1000, 10_000)
    assert {x.dtype.name for x in (crowd.item, crowd.worker, crowd.label)} == {"int32"}


def test_more_classes_must_be_declared():
    frame = pd.DataFrame({"item": range(1001), "worker": 0, "label": range(1001)})
    assert len(read_crowd(frame, classes=range(2000)).classes) == 2000
    with pytest.raises(InputError, match=r"1,001 different.*--label-col.*--task regression"):
        read_crowd(frame)
    with pytest.raises(InputError, match="10,001 classes, and the most is 10,000"):
        read_crowd(frame, classes=range(10_001))


def test_measurements_are_refused_from_the_first_rows():
    frame = pd.DataFrame({"item": 0, "worker": 0, "label": np.arange(300_000) / 7})
    with pytest.raises(InputError, match="at least 20,000 different labels"):
        read_crowd(frame)


@pytest.mark.parametrize(
    ("module", "limit", "content", "message"),
    [
        (crowds, "MAX_WORKERS", FRAME.to_csv(), "2 workers"),
        (files, "MAX_TEXT_BYTES", FRAME.to_csv(), "bytes"),
        (parquet, "MAX_ROWS", FRAME.to_parquet(), "2 rows"),
    ],
    ids=["workers", "bytes", "rows"],
)
def test_limits(write, monkeypatch, module, limit, content, message):
    monkeypatch.setattr(module, limit, 1)
    with pytest.raises(InputError, match=f"{message}, and the most is 1;"):
        read_crowd(write(content))
