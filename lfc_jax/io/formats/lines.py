"""Write a table as lines of text, a block of rows at a time."""

import json
from collections.abc import Iterable
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from lfc_jax.data.codes import as_text


def write_delimited(blocks: Iterable[pd.DataFrame], file: BinaryIO, delimiter: str) -> None:
    """UTF-8, quoted only where that is needed. Arrow spells numbers more quickly than pandas."""
    for number, block in enumerate(blocks):
        if not number:
            _write_rows(
                [_cells(pd.Series([str(name)]), delimiter) for name in block], file, delimiter
            )
        _write_rows([_cells(column, delimiter) for _, column in block.items()], file, delimiter)


def write_json_lines(blocks: Iterable[pd.DataFrame], file: BinaryIO) -> None:
    """An object for each row. JSON has no NaN or infinity, so they become null."""
    for block in blocks:
        names = [str(name) for name in block]
        cells = block.astype(object).mask(block.isna() | block.isin([np.inf, -np.inf]), None)
        for row in cells.to_numpy():
            line = json.dumps(dict(zip(names, row, strict=True)), ensure_ascii=False, default=str)
            file.write(f"{line}\n".encode())


def _write_rows(columns: list[Any], file: BinaryIO, delimiter: str) -> None:
    if columns and len(columns[0]):
        rows = _join(*columns, between=delimiter)
        rows = rows.combine_chunks() if isinstance(rows, pa.ChunkedArray) else rows
        whole = pa.LargeListArray.from_arrays([0, len(rows)], rows)
        file.write(pc.binary_join(whole, pa.scalar("\n", pa.large_string()))[0].as_buffer())
        file.write(b"\n")


def _join(*parts: Any, between: str = "") -> Any:
    texts = [pa.scalar(part) if isinstance(part, str) else part for part in (*parts, between)]
    return pc.binary_join_element_wise(*(text.cast(pa.large_string()) for text in texts))


def _cells(column: pd.Series, delimiter: str) -> Any:
    if column.dtype == bool:
        return pc.if_else(column.to_numpy(), "True", "False")
    if column.dtype in (np.float32, np.float64):
        values = column.to_numpy()
        text = pa.array(values, from_pandas=True).cast(pa.large_string()).fill_null("")
        whole = (np.abs(values) < 1e9) & (values == np.floor(values))
        return pc.if_else(whole, _join(text, ".0"), text) if whole.any() else text
    text = as_text(column).cast(pa.large_string())
    special = pc.match_substring_regex(text, f'[{delimiter}"\r\n]')
    if not pc.any(special).as_py():
        return text
    return pc.if_else(special, _join('"', pc.replace_substring(text, '"', '""'), '"'), text)
