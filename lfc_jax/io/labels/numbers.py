"""Columns of text as numbers, with decimal points or commas, and with grouped thousands."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from lfc_jax.data.codes import as_text
from lfc_jax.errors import InputError
from lfc_jax.io.limits import MAX_FLOAT
from lfc_jax.io.table import Table

_LEAD = r"[-+]?[1-9]\d{0,2}"
_SPACE = "[ '\u2019\u00a0\u2009\u202f]"
_PLAIN = r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?"


def read_numbers(table: Table, cells: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The cells as float64, with NaN for whatever is no finite number, and which were blank."""
    values, blank = np.empty(cells.shape), np.empty(cells.shape, bool)
    typed = np.array([kind.kind in "biuf" for kind in cells.dtypes])
    values[:, typed] = cells.loc[:, typed].to_numpy(float, na_value=np.nan)
    blank[:, typed] = np.isnan(values[:, typed])
    if not typed.all():
        columns = [as_text(c).cast(pa.large_string()) for _, c in cells.loc[:, ~typed].items()]
        text = pa.chunked_array([part for c in columns for part in getattr(c, "chunks", [c])])
        text = pc.utf8_trim_whitespace(text)
        blank[:, ~typed] = np.asarray(pc.equal(text, "")).reshape(-1, len(cells)).T
        try:
            numbers = text.cast(pa.float64())
        except pa.ArrowInvalid:
            numbers = _parse(table, text, len(cells))
        values[:, ~typed] = np.asarray(numbers).reshape(-1, len(cells)).T
    values[~(np.abs(values) < MAX_FLOAT)] = np.nan
    return values, blank


def looks_numeric(column: pd.Series) -> np.ndarray:
    """Whether each cell is meant as a number, even one that `read_numbers` cannot use."""
    text = pc.utf8_trim_whitespace(as_text(column))
    with suppress(pa.ArrowInvalid):
        return np.asarray(pc.invert(pc.is_nan(text.cast(pa.float64()))))
    number = rf"(\d+|\d{{1,3}}(([.,]|{_SPACE})\d{{3}})+)?[.,]?\d+(e[-+]?\d+)?"
    sign = "[-+\u2212(]?"
    text = pc.utf8_lower(text)
    return _match(text, rf"true|false|{sign}(inf(inity)?|[$€£]? ?{number}\.? ?[-%$€£)]?)")


def _match(text: pa.Array, pattern: str) -> np.ndarray:
    return np.asarray(pc.match_substring_regex(text, f"^(?:{pattern})$"))


def _parse(table: Table, text: pa.Array, rows: int) -> pa.Array:
    text = pc.replace_substring(pc.utf8_lower(text), "\u2212", "-")
    spaced = _match(text, rf"{_LEAD}({_SPACE}\d{{3}})+([.,]\d+)?")
    if spaced.any():
        text = pc.if_else(spaced, pc.replace_substring_regex(text, _SPACE, ""), text)
    if pc.any(pc.match_substring_regex(text, r",|\.\d{3}\.")).as_py():
        text = _with_points(table, text, rows)
    for word, digit in (("true", "1"), ("false", "0")):
        text = pc.if_else(pc.equal(text, word), digit, text)
    return pc.if_else(_match(text, _PLAIN), text, "nan").cast(pa.float64())


def _with_points(table: Table, text: pa.Array, rows: int) -> pa.Array:
    """1,234 and 1.234 are read as the table's other numbers show: 0,5 or 1.234,5 or 0.5."""
    unsure, grouped, decimal = {}, {}, {}
    for mark, other in (",.", ".,"):
        unsure[mark] = _match(text, rf"{_LEAD}[{mark}]\d{{3}}")
        grouped[mark] = _match(text, rf"{_LEAD}([{mark}]\d{{3}})+([{other}]\d+)?") & ~unsure[mark]
        decimal[mark] = _match(text, rf"[-+]?\d*[{mark}]\d+(e[-+]?\d+)?") & ~unsure[mark]
    commas = (decimal[","] | grouped["."]).any()
    points = (decimal["."] | grouped[","]).any()
    doubtful = unsure[","] & (commas == points)
    if commas and (points or not grouped["."].any()):
        doubtful |= unsure["."]
    if doubtful.any():
        first = int(doubtful.argmax())
        raise InputError(
            f"{table.place(first % rows)}: {text[first].as_py()!r} could be a fraction or "
            "thousands; save numbers with decimal points and no grouping"
        )
    for mark, is_group in ((",", points), (".", commas)):
        drop = grouped[mark] | (unsure[mark] & is_group)
        text = pc.if_else(drop, pc.replace_substring(text, mark, ""), text)
    return pc.replace_substring(text, ",", ".")
