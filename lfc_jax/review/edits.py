"""Change some rows of somebody's table, and keep the rest of the file."""

import csv
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from lfc_jax.errors import InputError
from lfc_jax.io.columns import likeness
from lfc_jax.io.destinations import writing
from lfc_jax.io.formats.grid import HEADER_SEARCH
from lfc_jax.io.output import write_table
from lfc_jax.io.sources.decoding import Encoding, read_utf8
from lfc_jax.io.sources.files import PARQUET, ZIP, first_bytes
from lfc_jax.io.table import Table

if TYPE_CHECKING:
    from openpyxl.worksheet.worksheet import Worksheet


class Grid(NamedTuple):
    """A table as its file has it, and the names of the two columns that matter."""

    frame: pd.DataFrame
    item: Hashable
    label: Hashable


@dataclass(frozen=True)
class Edit:
    """A new label for the row at a position, a row to remove, or items and labels to add."""

    relabel: tuple[int, str] | None = None
    remove: int | None = None
    add: Sequence[tuple[str, str]] = ()

    def applied(self, grid: Grid) -> pd.DataFrame:
        frame = grid.frame.reset_index(drop=True)
        frame[grid.label] = frame[grid.label].astype(object)
        if self.relabel is not None:
            frame.loc[self.relabel[0], grid.label] = self.relabel[1] or None
        if self.remove is not None:
            frame = frame.drop(index=self.remove)
        if self.add:
            # As objects, whole numbers stay whole beside the new blanks.
            old, new = frame.astype(object), range(len(frame), len(frame) + len(self.add))
            frame = old.reindex(range(new.stop))
            frame.loc[new, grid.item] = [item for item, _ in self.add]
            frame.loc[new, grid.label] = [label or None for _, label in self.add]
            frame = frame.where(frame.notna(), None)
        return frame


def write_edited(source: Path, grid: Grid, edit: Edit, draft: Path) -> None:
    """A workbook is changed cell by cell, which keeps its other sheets, formulas and styles."""
    if _is_workbook(source):
        _edit_workbook(source, grid, edit, draft)
    else:
        write_table(edit.applied(grid), draft)


def check_nothing_lost(source: Path, table: Table) -> None:
    """Refuse a file of which the reading passed over some part that writing would then drop."""
    if _is_workbook(source):
        return
    lost = [f"rows that are {why}" for why, n in table.left_out.items() if n and why != "empty"]
    lost += [note for note in table.remarks if not note.startswith(f"Read {table.name} as ")]
    if lost:
        raise InputError(
            f"{table.name}: cannot be written again without a loss ({lost[0]}); keep only a header "
            "and its rows there, or choose another file"
        )


def header_of(source: Path, encoding: str | None) -> list[str]:
    """The columns of a file that has no rows, which the readers refuse."""
    if _is_workbook(source):
        sheets = pd.read_excel(source, sheet_name=None, nrows=0).values()
        headers = [[str(name) for name in sheet] for sheet in sheets]
        return max(headers, key=lambda names: likeness(names, {"item": None, "label": None}))
    if first_bytes(source).startswith(PARQUET):
        return [str(name) for name in pd.read_parquet(source)]
    first, *rest = read_utf8(source, Encoding(encoding, True)).data.decode().strip().splitlines()
    if any(line.strip(" ,;\t") for line in rest):
        raise InputError(f"{source}: has lines above its header; delete them")
    return [
        name.strip() for name in next(csv.reader([first], delimiter=max(",;\t", key=first.count)))
    ]


def _is_workbook(path: Path) -> bool:
    return path.suffix.lower() == ".xlsx" and path.is_file() and first_bytes(path).startswith(ZIP)


def _edit_workbook(source: Path, grid: Grid, edit: Edit, draft: Path) -> None:
    """The frame's index holds the rows' numbers in their sheet."""
    from openpyxl import load_workbook
    from openpyxl.utils.exceptions import IllegalCharacterError

    book = load_workbook(source, rich_text=True)
    found = [x for sheet in book.worksheets if (x := _header(sheet, grid))]
    named = [x for x in found if x[0].title.strip().lower() in ("audit", "corrected")]
    if len(found := found if len(found) == 1 else named) != 1:
        raise InputError(f"{source}: keep one sheet with an item and a label column, and no more")
    sheet, header, item, label = found[0]
    rows = grid.frame.index.tolist()
    try:
        if edit.relabel is not None:
            _put(sheet, rows[edit.relabel[0]], label, edit.relabel[1])
        if edit.remove is not None:
            # To delete the row would move cells that formulas refer to.
            for column in item, label:
                _put(sheet, rows[edit.remove], column, "")
        used = (row[0].row or 0 for row in sheet.rows if any(c.value is not None for c in row))
        for row, texts in enumerate(edit.add, max(used, default=header) + 1):
            for column, text in zip((item, label), texts, strict=True):
                _put(sheet, row, column, text)
    except IllegalCharacterError as error:
        raise InputError(f"{source}: a cell cannot hold a control character; use .csv") from error
    with writing(draft) as file:
        book.save(file)


def _header(sheet: "Worksheet", grid: Grid) -> tuple["Worksheet", int, int, int] | None:
    """The sheet, its header's row, and the columns of the items and the labels, counted from 1."""
    if sheet.sheet_state == "visible":
        top = sheet.iter_rows(max_row=min(HEADER_SEARCH, sheet.max_row), values_only=True)
        for row, cells in enumerate(top, 1):
            names: list[Hashable] = [str(cell).strip() for cell in cells]
            if grid.item in names and grid.label in names:
                return sheet, row, names.index(grid.item) + 1, names.index(grid.label) + 1
    return None


def _put(sheet: "Worksheet", row: int, column: int, text: str) -> None:
    """Text stays text, whatever Excel would make of it if it were typed."""
    from openpyxl.cell import Cell

    if not isinstance(cell := sheet.cell(row, column), Cell):
        raise InputError(f"the cell {cell.coordinate} is merged with another; unmerge it")
    cell.value = text or None
    if text:
        cell.data_type = "s"
        cell.quotePrefix = text.startswith(("=", "+", "-", "@"))
