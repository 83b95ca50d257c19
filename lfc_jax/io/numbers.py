"""Columns of text as numbers, with decimal points or decimal commas."""

import numpy as np
import pandas as pd

from lfc_jax.errors import InputError
from lfc_jax.io.tables import Table

_LARGEST = 1e38  # of a float32


def read_numbers(table: Table, cells: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The cells as float64, with NaN for whatever is no finite number, and which were blank."""
    if all(pd.api.types.is_numeric_dtype(kind) for kind in cells.dtypes):
        values = cells.to_numpy(float, na_value=np.nan)
        blank = np.isnan(values)
    else:
        flat = pd.Series(cells.to_numpy(object).ravel())
        text = flat.where(flat.notna(), "").astype(str).str.strip().str.replace("\u2212", "-")
        blank = (text == "").to_numpy().reshape(cells.shape)
        text = _with_points(table, text, cells.shape[1])
        text = text.str.lower().replace({"true": "1", "false": "0"})
        numbers = pd.to_numeric(text, errors="coerce").to_numpy(float, na_value=np.nan)
        values = numbers.reshape(cells.shape)
    return np.where(np.abs(values) < _LARGEST, values, np.nan), blank


def _with_points(table: Table, text: pd.Series, width: int) -> pd.Series:
    """A comma is decimal if some cell shows it: 0,5 or 1,25, but not 1,234 alone."""
    commas = text.str.fullmatch(r"[-+]?\d*,\d+([eE][-+]?\d+)?")
    if not commas.any():
        return text
    thousands = text.str.fullmatch(r"[-+]?[1-9]\d{0,2}[,.]\d{3}")
    doubtful = commas if thousands[commas].all() else thousands & ~commas
    if doubtful.any():
        first = int(doubtful.to_numpy().argmax())
        raise InputError(
            f"{table.place(first // width)}: {text.iloc[first]!r} could be a fraction or "
            "thousands; save numbers with decimal points and no grouping"
        )
    return text.where(~commas, text.str.replace(",", "."))
