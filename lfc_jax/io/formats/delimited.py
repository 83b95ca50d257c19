"""CSV and its kin. Arrow splits a regular file, and pandas one with uneven rows or odd quotes."""

import csv
import io
import re
from collections import Counter
from contextlib import suppress
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from lfc_jax.data.codes import as_text, trimmed
from lfc_jax.errors import InputError, first_few
from lfc_jax.io.columns import Roles, candidates
from lfc_jax.io.formats.grid import HEADER_SEARCH, find_header, to_numbered, to_table
from lfc_jax.io.table import Table

_DELIMITERS = ",;\t"
_MOST_EXTRA_CELLS = 1000


def read_delimited(name: str, data: bytes, roles: Roles) -> Table:
    """``data`` is UTF-8 with ``\\n`` for line ends."""
    tops = {delimiter: _top(data, delimiter) for delimiter in _DELIMITERS}
    found = {d: header for d, top in tops.items() if (header := find_header(top[0], roles))}
    if not found:
        raise InputError(
            f"{name}: no header was found with commas, semicolons or tabs between names"
        )
    delimiter = max(found, key=found.__getitem__)
    above, (rows, starts) = found[delimiter].row, tops[delimiter]
    data, width = data[starts[above] :], len(rows[above])
    cells = _cells(name, data, delimiter, width, above)
    advice = f"; quote a cell that holds {delimiter!r}, and write a candidate set as cat|fox"
    table = to_table(name, cells, above, roles, width, advice)
    if b'"' in data:
        _check_quotes(table, delimiter, roles)
    return table


def read_headerless(name: str, data: bytes, roles: Roles) -> Table:
    """The delimiter is the one that most rows have equally often, or else it is spaces."""

    def evenness(delimiter: str) -> tuple[int, bool, int]:
        widths = Counter(len(row) for row in _top(data, delimiter)[0] if len(row) > 1)
        width, rows = max(widths.items(), key=lambda pair: pair[::-1], default=(1, 0))
        return rows, delimiter != ",", width  # Decimal commas can be as regular as semicolons.

    data = re.sub(rb"\Asep=.\n", b"\n", data)
    delimiter = max(_DELIMITERS, key=evenness)
    if not evenness(delimiter)[0]:
        delimiter, data = "\t", re.sub(rb"(?<=\S) +(?=\S)", b"\t", data)
    width = max(map(len, _top(data, delimiter)[0]), default=0) or 1
    table = to_numbered(name, _cells(name, data, delimiter, width, 0), roles)
    if b'"' in data:
        _check_quotes(table, delimiter, roles)
    return table


def _cells(name: str, data: bytes, delimiter: str, width: int, above: int) -> pd.DataFrame:
    """Every row's cells, as text with no spaces around it."""
    cells = _split_regular(data, delimiter, width)
    if cells is None:
        cells = _split_any(name, data, delimiter, width, above)
    spaces = [b" ", b"\v", b"\f", b"\x1c", b"\x1d", b"\x1e", b"\x1f", b'"']
    if delimiter != "\t":
        spaces.append(b"\t")
    if not data.isascii() or any(s in data for s in spaces):
        cells = pd.DataFrame({column: trimmed(cells[column]) for column in cells}, copy=False)
    return cells


def _top(data: bytes, delimiter: str) -> tuple[list[list[str]], list[int]]:
    """The first rows, and the byte at which each starts."""
    stream, rows, starts = io.BytesIO(data), [], [0]
    reader = csv.reader(map(bytes.decode, stream), delimiter=delimiter, skipinitialspace=True)
    with suppress(csv.Error):  # A cell that is longer than the module allows ends the search.
        for row in islice(reader, HEADER_SEARCH):
            rows.append([cell.strip() for cell in row])
            starts.append(stream.tell())
    return rows, starts


def _split_regular(data: bytes, delimiter: str, width: int) -> pd.DataFrame | None:
    """None unless all rows are as wide as the header, and every quotation is plain."""
    quoted, mark = b'"' in data, delimiter.encode()
    if quoted:
        if re.search(rb' "(?<=[\n %b] ")' % mark, data) or data.startswith(b" "):
            return None
        # Arrow lets a quotation run to the end of the file; this row would then go missing.
        data += (b"" if data.endswith(b"\n") else b"\n") + b"end" + mark * (width - 1)
    names = [str(column) for column in range(width)]
    try:
        cells = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(column_names=names, block_size=1 << 22),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter, newlines_in_values=quoted, ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False
            ),
        )
    except pa.ArrowInvalid:
        return None
    if quoted and cells[0][-1].as_py() != "end":
        return None
    return cells[: len(cells) - quoted].to_pandas()


def _split_any(name: str, data: bytes, delimiter: str, width: int, above: int) -> pd.DataFrame:
    """Every row, as wide as the widest of them."""
    most = width + _MOST_EXTRA_CELLS
    while True:
        try:
            return pd.read_csv(
                io.BytesIO(data),
                sep=delimiter,
                header=None,
                names=list(range(width)),
                dtype=str,
                na_filter=False,
                skip_blank_lines=False,
                skipinitialspace=True,
            )
        except pd.errors.ParserError as error:
            if wider := re.search(r"Expected \d+ fields in line (\d+), saw (\d+)", str(error)):
                if (width := int(wider[2])) <= most:
                    continue
                row = above + int(wider[1])
                raise InputError(f"{name}, row {row}: more cells than the header") from error
            if unclosed := re.search(r"EOF inside string starting at row (\d+)", str(error)):
                row = above + int(unclosed[1]) + 1
                raise InputError(f"{name}, row {row}: a quotation mark is never closed") from error
            raise InputError(f"{name}: not a readable table: {error}".strip()) from error


def _check_quotes(table: Table, delimiter: str, roles: Roles) -> None:
    """Two stray quotation marks make one cell of the rows between them."""
    frame, per_row = table.frame, table.frame.shape[1] - 1
    needed = {name: role for role in roles for name in candidates(frame, role, roles[role])}
    for column, name in enumerate(frame):
        text = as_text(frame.iloc[:, column])
        lines = np.asarray(pc.count_substring(text, "\n"))
        if not lines.any():
            continue
        spare = np.asarray(pc.count_substring(text, delimiter)) - lines * per_row
        cut_short = np.asarray(frame.iloc[:, -1] == "") & (name in needed)
        swallowed = (lines > 0) & ((spare == 0) | ((spare > 0) & cut_short))
        if swallowed.any():
            # A line of prose may have as many commas as a row, but it begins with more words.
            spaces = pc.max(pc.count_substring(as_text(frame.iloc[:, 0]), " ")).as_py()
            prose = rf"^[^\n]*\n([^\n {delimiter}]+ ){{{min(spaces + 2, 999)}}}"
            swallowed &= ~np.asarray(pc.match_substring_regex(text, prose))
        if not swallowed.any():
            continue
        position = int(swallowed.argmax())
        fault = (
            f"{table.place(position)}: the {needed.get(name, 'cell')} "
            f"{first_few([text[position]])} spans several lines that look like rows; "
            "look for a stray quotation mark"
        )
        if name in needed:
            raise InputError(fault)
        if per_row > 1:
            table.remarks.append(f"Warning: {fault}.")
