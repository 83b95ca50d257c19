"""Write a table in the format that its file's extension names."""

import json
import math
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from lfc_jax.data.codes import as_text
from lfc_jax.data.files_read import FilesRead
from lfc_jax.errors import InputError
from lfc_jax.io.destinations import check_writable, writing
from lfc_jax.io.sources.files import PathLike

_NOT_WRITTEN = (
    ".xls",
    ".xlsm",
    ".ods",
    ".json",
    ".feather",
    ".gz",
    ".bz2",
    ".xz",
    ".zst",
    ".zip",
    ".npy",
    ".html",
)
# Of a table with one column. Each column of a block has a fixed cost, so a wide table's blocks
# have fewer rows only by the root of its width.
_BLOCK_ROWS = 500_000
_MEASURES = ("lower", "upper", "deviation", "bias", "gain", "rmse", "expected_rmse")


def check_output(path: PathLike | None, read: FilesRead) -> None:
    """Refuse a path that a table cannot or should not be written to. None is standard output."""
    check_writable(path, read)
    _suffix(path)


def rounded(results: pd.DataFrame) -> pd.DataFrame:
    """Six decimals, which is all that float32 holds of a probability. Ids and labels stay whole.

    Numbers in the ratings' own unit keep six significant digits, however small that unit is.

    >>> rounded(pd.DataFrame({"confidence": [1.23456789e-7], "lower": [1.23456789e-7]})).values
    array([[0.00000e+00, 1.23457e-07]])
    """
    short = results.round(6)
    for name in {"item", "worker", "label"} & set(results.columns):
        short[name] = results[name]
    for name in _MEASURES:
        if name in results and results[name].dtype.kind == "f":
            values = results[name].to_numpy(float, na_value=np.nan)
            small = (np.abs(values) < 0.1) & (np.abs(values) > 1e-300)
            scale = 10 ** (5 - np.floor(np.log10(np.abs(values[small]))))
            digits = np.round(values[small] * scale) / scale
            short.loc[small, name] = digits.astype(results[name].dtype.type)
    return short


def write_table(frame: pd.DataFrame, path: PathLike | None = None) -> None:
    """Write a frame's columns in the format of the extension, or as CSV to standard output."""
    _write(frame, path, lambda block: block)


def write_results(frame: pd.DataFrame, path: PathLike | None = None) -> None:
    """``write_table(rounded(frame), path)``, without a second copy of a large frame."""
    _write(frame, path, rounded)


def _write(
    frame: pd.DataFrame, path: PathLike | None, prepare: Callable[[pd.DataFrame], pd.DataFrame]
) -> None:
    size = max(_BLOCK_ROWS // math.isqrt(max(frame.shape[1], 1)), 1)
    blocks = (prepare(frame.iloc[at : at + size]) for at in range(0, max(len(frame), 1), size))
    suffix = _suffix(path)
    with writing(path) as file:
        if suffix == ".xlsx":
            from lfc_jax.io.formats.workbook import write_workbook

            write_workbook(str(path), frame.shape, blocks, file)
        elif suffix in (".parquet", ".pq"):
            from lfc_jax.io.formats.parquet import write_parquet

            write_parquet(frame, blocks, file)
        elif suffix in (".jsonl", ".ndjson"):
            _write_json_lines(blocks, file)
        else:
            _write_delimited(blocks, file, "\t" if suffix in (".tsv", ".tab") else ",")


def _suffix(path: PathLike | None) -> str:
    suffix = Path(path or "").suffix.lower()
    if suffix in _NOT_WRITTEN:
        raise InputError(
            f"{path}: results are written as CSV or TSV, or as .parquet, .xlsx or .jsonl, "
            f"and not as {suffix}"
        )
    return suffix


def _write_delimited(blocks: Iterable[pd.DataFrame], file: BinaryIO, delimiter: str) -> None:
    """UTF-8, quoted only where that is needed. Arrow spells numbers more quickly than pandas."""
    spell = partial(_cells, delimiter=delimiter)
    with ThreadPoolExecutor() as pool:
        for number, block in enumerate(blocks):
            if not number:
                names = spell(pd.Series(map(str, block), dtype=object))
                _write_rows([names[i : i + 1] for i in range(len(names))], file, delimiter)
            _write_rows(list(pool.map(spell, [x for _, x in block.items()])), file, delimiter)


def _write_json_lines(blocks: Iterable[pd.DataFrame], file: BinaryIO) -> None:
    """An object for each row. JSON has no NaN or infinity, so they become null."""
    for block in blocks:
        names = [str(name) for name in block]
        cells = block.astype(object).mask(block.isna() | block.isin([np.inf, -np.inf]), None)
        for row in cells.to_numpy():
            line = json.dumps(dict(zip(names, row, strict=True)), ensure_ascii=False, default=str)
            file.write(f"{line}\n".encode())


def _write_rows(columns: list[pa.Array], file: BinaryIO, delimiter: str) -> None:
    if columns and len(columns[0]):
        rows = _join(*columns, between=delimiter)
        rows = rows.combine_chunks() if isinstance(rows, pa.ChunkedArray) else rows
        whole = pa.LargeListArray.from_arrays([0, len(rows)], rows)
        file.write(pc.binary_join(whole, pa.scalar("\n", pa.large_string()))[0].as_buffer())
        file.write(b"\n")


def _join(*parts: pa.Array | str, between: str = "") -> pa.Array:
    texts = [pa.scalar(part) if isinstance(part, str) else part for part in (*parts, between)]
    return pc.binary_join_element_wise(*(text.cast(pa.large_string()) for text in texts))


def _cells(column: pd.Series, delimiter: str) -> pa.Array:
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
