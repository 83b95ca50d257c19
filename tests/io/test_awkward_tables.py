"""Small inputs that would take gigabytes or the whole stack, and frames of unusual shapes."""

import io
import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from lfc_jax import InputError, Model, aggregate, load_encoder
from lfc_jax.io.formats import long_text, parquet

ITEM, WORKER = np.divmod(np.arange(300), 3)
VOTES = {"item": ITEM, "worker": WORKER, "label": ITEM % 2}
TEXTS = [" ".join([word] * 1000) for word in ("meow", "woof")] * 50
LONG = pa.array(TEXTS).take(ITEM)
EACH_ROW = pa.array(range(301), pa.int32())


@pytest.fixture
def small_limits(monkeypatch):
    """The 1.5 MB of `LONG` stand for gigabytes, and no column of that size may be unpacked."""
    monkeypatch.setattr(long_text, "_MOST_UNUSED_BYTES", 100_000)
    monkeypatch.setattr(long_text, "MAX_REPEATED_BYTES", 200_000)
    monkeypatch.setattr(long_text, "MAX_TEXT_RATIO", 10)
    to_series = parquet.to_series
    monkeypatch.setattr(
        parquet, "to_series", lambda x: to_series(x) if x.nbytes < 100_000 else pytest.fail("read")
    )


def as_parquet(columns, **options):
    pq.write_table(pa.table(columns), content := io.BytesIO(), compression="zstd", **options)
    return content.getvalue()


def as_workbook(columns):
    pa.table(columns).to_pandas().to_excel(content := io.BytesIO(), index=False)
    return content.getvalue()


@pytest.mark.parametrize(
    ("column", "options"),
    [
        (LONG, {}),
        (LONG, {"row_group_size": 7}),
        (LONG, {"use_dictionary": False}),
        (LONG, {"use_dictionary": False, "column_encoding": {"note": "DELTA_BYTE_ARRAY"}}),
        (LONG.dictionary_encode(), {}),
        (LONG.cast(pa.large_string()), {}),
        (LONG.cast(pa.binary(4999)), {}),
        (pa.ListArray.from_arrays(EACH_ROW, LONG), {}),
        (pa.StructArray.from_arrays([pa.array(ITEM), LONG], ["n", "text"]), {}),
        (pa.MapArray.from_arrays(EACH_ROW, pa.array(["key"] * 300), LONG), {}),
    ],
    ids=range(10),
)
def test_long_texts_that_nothing_uses_stay_on_the_disk(small_limits, write, column, options):
    path = write(as_parquet(VOTES | {"note": column}, **options), "a.parquet")
    result = aggregate(path, "vote")
    assert result.labels.tolist() == [0, 1] * 50
    assert "Did not read the long texts" in result.summary


@pytest.mark.parametrize("form", [as_parquet, as_workbook])
def test_long_texts_that_are_needed_are_refused_beyond_the_limit(small_limits, write, form):
    path = write(form(VOTES | {"note": LONG}), "a")
    assert "Did not read the long texts" in aggregate(path, "vote").summary
    for options in ({"features": "note"}, {"features": "n*"}, {"label_col": "Note"}):
        with pytest.raises(InputError, match=r"bytes of text when unpacked.*'note'"):
            aggregate(path, "ds", **options)


def test_one_long_text_among_short_ones_counts_once(small_limits, write):
    path = write(as_parquet(VOTES | {"note": [TEXTS[0], *["short"] * 299]}), "a.parquet")
    assert "Did not read" not in aggregate(path, "vote").summary


@pytest.mark.parametrize("value", ["[" * 100_000, "[" * 900 + "]" * 900, "9" * 5000], ids=range(3))
def test_json_that_is_too_deep_or_long_is_refused(write, tmp_path, value):
    fit = write(f'{{"format": "lfc-jax fit", "version": {value}}}', "model.json")
    records = write(f'{{"item": 1, "worker": "a", "label": "x", "more": {value}}}', "a.jsonl")
    write(value, "config.json")
    for read in (
        lambda: aggregate(pd.DataFrame(VOTES), prior=fit),
        lambda: aggregate(records),
        lambda: Model.load(tmp_path),
    ):
        with pytest.raises(InputError, match=r"levels of lists|too deep or"):
            read()
    with pytest.raises(InputError, match="cannot be used as an encoder"):
        load_encoder(tmp_path)


def test_brackets_within_texts_are_no_nesting(write):
    record = {"item": '"\\' + "[" * 500, "worker": "a", "label": "x"}
    assert list(aggregate(write(json.dumps([record] * 2), "a.json"), "vote").labels) == ["x"]


def test_all_questions_of_a_table_whose_cells_are_arrays(write):
    more = {"kind": [["cat", "fox"], ["cat"], []] * 100, "boxes": [[{"x": 1}, {"x": 2}]] * 300}
    result = aggregate(write(as_parquet(VOTES | more), "a.parquet"), "vote", question="all")
    assert set(result.questions["kind"].labels) == {"cat"}
    assert "Not read: 'boxes'" in result.summary


@pytest.mark.parametrize("names", [["x", "x", "y", "y"], ["item", "worker", "label", "x", "x"]])
def test_features_of_one_name_are_refused(names):
    frame = pd.concat([pd.Series(VOTES.get(name, ITEM / 2), name=name) for name in names], axis=1)
    with pytest.raises(InputError, match="'x'"):
        aggregate(frame, "ds", features="*")


@pytest.mark.parametrize("names", [["label", "label"], ["question", "question", "label"]])
def test_gold_columns_of_one_name_are_refused(names):
    gold = pd.DataFrame([[0, *[1] * len(names)]], columns=["item", *names])
    with pytest.raises(InputError, match="2 columns are called"):
        aggregate(pd.DataFrame(VOTES), "vote", question="l*", gold=gold)
