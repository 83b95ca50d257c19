"""One way in for every table: annotations, gold labels and features, as files or as frames."""

import csv
import io
import os
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
import pandas as pd

from lfc_jax.errors import InputError, count
from lfc_jax.io.columns import candidates, find_column
from lfc_jax.io.text import PathLike, read_text

Source = pd.DataFrame | PathLike
Roles = Mapping[str, str | None]

_DELIMITERS = ",;\t"
_HEADER_SEARCH = 30


@dataclass
class Table:
    """A table with the columns that play each role, and what is needed to name a place in it.

    A file's cells are all text, and its index is the row number that a spreadsheet would show.
    """

    name: str
    frame: pd.DataFrame
    columns: dict[str, pd.Series]
    delimiter: str | None = None
    left_out: Counter[str] = field(default_factory=Counter)

    def notes(self) -> list[str]:
        """The rows that were left out, in words."""
        return [
            f"Left out {count(n, 'row')} of {self.name}: {why}." for why, n in self.left_out.items()
        ]

    def place(self, position: int) -> str:
        """Where the row at this position is, for a message."""
        return f"{self.name}, row {self.frame.index[position]}"


def read_table(source: Source, roles: Roles, what: str, *, or_usual: bool = False) -> Table:
    """Read a file or take a frame.

    ``roles`` maps each needed role to its column's name, or to None for the usual names. With
    ``or_usual``, the usual names also serve where a given name is absent.
    """
    if isinstance(source, pd.DataFrame):
        frame = source
        if not candidates(frame.columns, "item", roles["item"]) and any(frame.index.names):
            frame = frame.reset_index(allow_duplicates=True)
        table = Table(f"the {what} frame", frame, {})
    elif isinstance(source, str | os.PathLike):
        table = _read_delimited(source, roles)
    else:
        raise InputError(
            f"{what} must be a path or a pandas DataFrame; got {type(source).__name__}"
        )
    if or_usual:
        roles = {r: g if candidates(table.frame, r, g) else None for r, g in roles.items()}
    names = {role: find_column(table.name, table.frame, role, roles[role]) for role in roles}
    if len(set(names.values())) < len(names):
        raise InputError(f"{table.name}: {', '.join(roles)} must be different columns")
    if table.frame.empty:
        raise InputError(f"{table.name}: there is a header but no rows")
    table.columns = {role: table.frame[name] for role, name in names.items()}
    return table


def _read_delimited(path: PathLike, roles: Roles) -> Table:
    text = read_text(path)
    delimiter, above, header = _find_header(str(path), text, roles)
    cells = _parse(str(path), text, delimiter, above)
    header += [""] * (cells.shape[1] - len(header))
    table = Table(str(path), cells.iloc[1:], {}, delimiter)
    if above:
        table.left_out["above the header"] = above
    _drop_non_data(table, header)
    _check_row_ends(table, header)
    table.frame.columns = pd.Index(header[: cells.shape[1]])
    return table


def _find_header(name: str, text: str, roles: Roles) -> tuple[str, int, list[str]]:
    """The delimiter, the rows above the header, and the header: the row that names most roles."""
    best = (-1, -1), ",", 0, [""]
    for delimiter in _DELIMITERS:
        rows = csv.reader(io.StringIO(text[:100_000]), delimiter=delimiter, skipinitialspace=True)
        for number, row in enumerate(islice(rows, _HEADER_SEARCH)):
            row = [cell.strip() for cell in row]
            filled = sum(map(bool, row))
            named = sum(bool(candidates(row, r, g) or candidates(row, r)) for r, g in roles.items())
            score = (named if filled > 1 else 0), min(filled, 2)
            if score > best[0]:
                best = score, delimiter, number, row
    if best[0][1] < 2:
        raise InputError(
            f"{name}: no header was found with commas, semicolons or tabs between names"
        )
    return best[1:]


def _parse(name: str, text: str, delimiter: str, above: int) -> pd.DataFrame:
    """Every row from the header on, as text, as wide as the widest of them."""
    width = None
    while True:
        try:
            cells = pd.read_csv(
                io.BytesIO(text.encode()),
                sep=delimiter,
                header=None,
                names=None if width is None else list(range(width)),
                skiprows=above,
                dtype=str,
                na_filter=False,
                skip_blank_lines=False,
                skipinitialspace=True,
            )
        except pd.errors.ParserError as error:
            if wider := re.search(r"Expected \d+ fields in line \d+, saw (\d+)", str(error)):
                width = int(wider[1])
                continue
            if unclosed := re.search(r"EOF inside string starting at row (\d+)", str(error)):
                row = int(unclosed[1]) + 1
                raise InputError(f"{name}, row {row}: a quotation mark is never closed") from error
            raise InputError(f"{name}: not a readable table: {error}".strip()) from error
        cells.index = pd.RangeIndex(above + 1, above + 1 + len(cells))
        return cells.apply(lambda column: column.str.strip())


def _drop_non_data(table: Table, header: list[str]) -> None:
    """Leave out empty rows, and the headers that joining several files repeats."""
    frame = table.frame
    empty, only_names = np.ones((2, len(frame)), bool)
    spellings = {
        form for name in header for form in (name, name.lower(), name.upper(), name.title())
    }
    for column in frame:
        empty &= (frame[column] == "").to_numpy()
        only_names &= frame[column].isin(spellings).to_numpy()
    repeated = np.zeros(len(frame), bool)
    folded = [name.casefold() for name in header]
    for position in np.flatnonzero(only_names & ~empty):
        row = [cell.casefold() for cell in frame.iloc[position]]
        repeated[position] = row == folded
        if row != folded and sorted(row) == sorted(folded):
            raise InputError(
                f"{table.place(int(position))}: a second header, in another column order"
            )
    table.left_out += Counter(
        {"empty": int(empty.sum()), "repeating the header": int(repeated.sum())}
    )
    if (empty | repeated).any():
        table.frame = frame[~(empty | repeated)]


def _check_row_ends(table: Table, header: list[str]) -> None:
    """Refuse cells past the last named column: they mean that a delimiter was not quoted."""
    width = max(i for i, name in enumerate(header) if name) + 1
    extra = (table.frame.iloc[:, width:] != "").any(axis=1).to_numpy()
    if extra.any():
        raise InputError(
            f"{table.place(int(extra.argmax()))}: more cells than the header's "
            f"{count(width, 'column')}; quote a cell that holds {table.delimiter!r}, "
            "and write a candidate set as cat|fox"
        )
