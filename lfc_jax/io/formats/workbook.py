"""Excel workbooks, in and out."""

import datetime
import math
import os
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from typing import BinaryIO

import pandas as pd
from openpyxl import Workbook, load_workbook
from openpyxl.cell import Cell, MergedCell, WriteOnlyCell
from openpyxl.cell.rich_text import CellRichText
from openpyxl.utils import range_boundaries
from openpyxl.worksheet.worksheet import Worksheet
from openpyxl.writer.excel import ExcelWriter

from lfc_jax.errors import InputError, first_few
from lfc_jax.io.columns import Roles, called, candidates, find_columns
from lfc_jax.io.formats.grid import HEADER_SEARCH, Header, find_header, to_numbered, to_table
from lfc_jax.io.formats.long_text import SHORT_BYTES, Wanted, unread_columns
from lfc_jax.io.limits import MAX_OBJECT_CELLS, MAX_WORKBOOK_BYTES, check_limit
from lfc_jax.io.reading import AmbiguityError, flag, listed
from lfc_jax.io.sources.files import File, PathLike, binary
from lfc_jax.io.table import Table

# Excel's own limits.
_MOST_ROWS = 1_048_576
_MOST_COLUMNS = 16_384
_MOST_CHARACTERS = 32_767
_MOST_DIGITS = 15

_MERGED = re.compile(rb"""mergeCell\s+ref=["']([A-Z]+\d+:[A-Z]+\d+)["']""")
# In the file, _x0041_ stands for A. This finds the place just inside such an escape.
_IN_ESCAPE = re.compile(r"(?<=_)(?=x[0-9A-Fa-f]{4}_)")
_NOT_XML = re.compile(r"[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_SAVE_AS = "save it as CSV or Parquet"


def read_workbook(
    path: File, wanted: Wanted, what: str, sheet: str | None, no_header: bool
) -> list[Table]:
    """The sheets that are asked for, or the one called ``what``, or alone with the columns."""
    with binary(path) as opened, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # They are about styles and extensions.
        try:
            with zipfile.ZipFile(opened) as archive:
                size = sum(part.file_size for part in archive.infolist())
            check_limit(path, size, MAX_WORKBOOK_BYTES, "bytes when unpacked", _SAVE_AS)
            book = load_workbook(opened, read_only=True, data_only=True, keep_links=False)
            sheets = {}
            for title, header in _choose_sheets(str(path), book, wanted.roles, what, sheet).items():
                above = 0 if no_header else header.row
                rows = list(islice(_rows(book, title), above, None))
                _fill_merged(rows, book, title, above, no_header)
                sheets[title] = rows, None if no_header else above
            file_bytes = opened.seek(0, os.SEEK_END)
        except InputError:
            raise
        except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise.
            raise InputError(
                f"{path}: not a whole .xlsx workbook ({error!r}); save other spreadsheets as .xlsx "
                "or CSV"
            ) from error
    tables = [
        _to_table(f"{path}[{title}]" if len(sheets) > 1 else str(path), *found, wanted, file_bytes)
        for title, found in sheets.items()
    ]
    if others := [name for name in book.sheetnames if name not in sheets]:
        which = f"sheet{'s' * (len(sheets) > 1)} {first_few(sheets)}"
        tables[0].remarks.append(f"Read {which} of {path}, and not {first_few(others)}.")
    return tables


def _to_table(
    name: str, rows: list[list[str]], above: int | None, wanted: Wanted, file_bytes: int
) -> Table:
    """``above`` is the number of rows above the header, or None if there is no header."""
    while not rows[-1]:
        rows.pop()
    width = max(map(len, rows))
    check_limit(name, len(rows) * width, MAX_OBJECT_CELLS, "cells", _SAVE_AS)
    rows = [row + [""] * (width - len(row)) for row in rows]
    text = Counter[str]()
    for heading, column in zip(rows[0], zip(*rows, strict=True), strict=True):
        text[heading] += max(sum(map(len, column)) - SHORT_BYTES * len(column), 0)
    unread, notes = unread_columns(name, file_bytes, text, wanted)
    cells = pd.DataFrame(rows, dtype=object).loc[:, [x not in unread for x in rows[0]]]
    cells = cells.set_axis(range(cells.shape[1]), axis=1).infer_objects()
    if above is None:
        table = to_numbered(name, cells, wanted.roles)
    else:
        table = to_table(name, cells, above, wanted.roles, width)
    table.remarks += notes
    return table


def write_workbook(
    name: PathLike, shape: tuple[int, int], blocks: Iterable[pd.DataFrame], file: BinaryIO
) -> None:
    """Text stays text, whatever Excel would make of it if it were typed."""
    remedy = "Excel holds no more, so write .csv or .parquet"
    check_limit(name, shape[0], _MOST_ROWS - 1, "rows to write", remedy)
    check_limit(name, shape[1], _MOST_COLUMNS, "columns to write", remedy)
    book = Workbook(write_only=True)
    sheet = book.create_sheet("results")
    sheet.freeze_panes = "A2"
    try:
        for number, block in enumerate(blocks):
            if not number:
                sheet.append([_cell(name, sheet, str(title)) for title in block])
            for row in block.astype(object).where(block.notna(), None).to_numpy():
                sheet.append([_cell(name, sheet, value) for value in row])
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
            ExcelWriter(book, archive).write_data()
    except (OSError, InputError):
        # The sheet's half-written stream would otherwise fail again, aloud, when it is collected.
        with suppress(Exception):
            sheet.close()
        raise


def _choose_sheets(
    name: str, book: Workbook, roles: Roles, what: str, wanted: str | None
) -> dict[str, Header]:
    titles = [s.title for s in book.worksheets if s.sheet_state == "visible"]
    if wanted is not None:
        among = titles if "*" in wanted else book.sheetnames
        try:
            titles = called(among, wanted) if "*" not in wanted else []
            titles = titles or find_columns(name, among, listed(wanted))
        except InputError:
            raise InputError(
                f"{name}: there is no sheet {wanted!r}; the sheets are "
                f"{first_few(book.sheetnames, 8)}"
            ) from None
    tops = {title: list(islice(_rows(book, title), HEADER_SEARCH)) for title in titles}
    headers = {title: found for title, top in tops.items() if (found := find_header(top, roles))}
    if not headers:
        empty = not any(row for top in tops.values() for row in top)
        raise InputError(f"{name}: {'the workbook is empty' if empty else 'no header was found'}")
    if wanted is not None:
        return headers
    most = max(header.likeness for header in headers.values())
    best = called(headers, what) or [t for t in headers if headers[t].likeness == most]
    if len(best) == 1:
        return {best[0]: headers[best[0]]}
    fault = f"{name}: sheets {first_few(best)} could each hold the {what}"
    if what != "annotations":
        raise InputError(f"{fault}; call one of them {what!r}")
    hints = [flag("sheet", title) for title in best]
    columns = {title: frozenset(tops[title][headers[title].row]) for title in best}
    commonest = Counter(columns.values()).most_common(1)[0][0]
    if len(alike := [title for title in best if columns[title] == commonest]) > 1:
        together = flag("sheet", *alike).when("they are parts of one table")
        if not candidates(commonest, "worker", roles.get("worker")):
            together = together.when("each holds one worker's answers") + flag("file-is-worker")
        hints.insert(0, together)
    raise AmbiguityError(f"{fault}; choose one or several with --sheet", *hints)


def _rows(book: Workbook, title: str) -> Iterator[list[str]]:
    sheet = book[title]
    sheet.reset_dimensions()  # Some programs state a wrong size, which would cut the sheet short.
    for cells in islice(sheet.iter_rows(), _MOST_ROWS):
        row = [_text(cell) for cell in cells]
        while row and not row[-1]:
            row.pop()
        yield row


def _fill_merged(
    rows: list[list[str]], book: Workbook, title: str, above: int, no_header: bool
) -> None:
    """A cell that is merged downwards shows its value in every row, and stores it in the first.

    openpyxl tells of merged cells only if it loads the whole sheet, at many times the memory.
    """
    ranges, tail = set(), b""
    with book[title]._get_source() as source:  # type: ignore[attr-defined]
        while block := source.read(1 << 20):
            ranges.update(_MERGED.findall(tail + block))
            tail = block[-100:]
    for cells in ranges:
        left, top, _, bottom = (n or 0 for n in range_boundaries(cells.decode()))
        top, bottom = top - 1 - above, bottom - above
        if top >= (0 if no_header else 1) and top < len(rows) and len(rows[top]) >= left:
            for row in filter(None, rows[top + 1 : bottom]):
                row += [""] * (left - len(row))
                row[left - 1] = rows[top][left - 1]


def _text(cell: Cell | MergedCell) -> str:
    """What a CSV file would hold, with every digit of a number."""
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**63:
        value = int(value)
    if type(value) is int and re.fullmatch("00+", cell.number_format):
        return str(value).zfill(len(cell.number_format))
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        value = value.date()
    return _stripped(str(value))


@lru_cache(maxsize=1024)
def _stripped(text: str) -> str:
    """The cells that share a text in the file go on sharing it."""
    return text.replace("_x000D_", "").strip()


def _cell(name: PathLike, sheet: Worksheet, value: object) -> object:
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, float) and math.isfinite(value):
        return value
    if isinstance(value, int) and abs(value) < 10**_MOST_DIGITS:
        return value
    text = str(value)
    if len(text) > _MOST_CHARACTERS or _NOT_XML.search(text):
        raise InputError(
            f"{name}: a cell cannot hold {first_few([text])}, which is too long or has a control "
            "character; write .csv or .parquet"
        )
    # Runs of text that part inside an escape read the same in every program. Escaping it does not.
    runs = _IN_ESCAPE.split(text)
    cell = WriteOnlyCell(sheet)
    cell.value = CellRichText(runs) if runs[1:] else text
    cell.data_type = "s"
    if text.startswith(("=", "+", "-", "@")):
        cell.quotePrefix = True  # It then stays text when somebody edits the cell.
    return cell
