"""Read one file in the format that its first bytes show, or take one frame."""

import pandas as pd

from lfc_jax.errors import InputError
from lfc_jax.io.columns import Roles, candidates
from lfc_jax.io.formats.arrow import as_pandas
from lfc_jax.io.formats.delimited import read_delimited, read_headerless
from lfc_jax.io.formats.records import is_json, read_records
from lfc_jax.io.reading import Reading
from lfc_jax.io.sources.archives import plain_name
from lfc_jax.io.sources.decoding import Encoding, read_utf8
from lfc_jax.io.sources.files import PARQUET, ZIP, first_bytes, is_file
from lfc_jax.io.sources.parts import Part
from lfc_jax.io.table import Table


def read_part(
    part: Part, roles: Roles, what: str, reading: Reading, encoding: Encoding, only_roles: bool
) -> Table:
    """See `lfc_jax.io.formats.tables.open_table`."""
    file = as_pandas(part.opened())
    sheet, no_header = reading.get("sheet"), bool(reading.get("no_header"))
    start = first_bytes(file) if is_file(file) else b""
    if sheet is not None and not start.startswith(ZIP):
        raise InputError(f"--sheet is for a workbook, and the {what} are not in one: {part.name}")
    if isinstance(file, pd.DataFrame):
        is_numbered = file.columns.dtype.kind in "iu"
        _check_no_header(part, no_header and not is_numbered)
        return _from_frame(part.name, file, roles)
    if start.startswith(ZIP):
        from lfc_jax.io.formats.workbook import read_workbook

        return read_workbook(file, roles, what, sheet, no_header)
    if start.startswith(PARQUET) and start[4:5] < b" ":
        from lfc_jax.io.formats.parquet import read_parquet

        _check_no_header(part, no_header)
        return read_parquet(file, roles, only_roles)
    data, notes = read_utf8(file, encoding)
    if is_json(data) or plain_name(file).suffix.lower() in (".json", ".jsonl", ".ndjson"):
        _check_no_header(part, no_header)
        table = read_records(part.name, data)
    else:
        table = (read_headerless if no_header else read_delimited)(part.name, data, roles)
    table.remarks += notes
    return table


def _check_no_header(part: Part, is_given: bool) -> None:
    if is_given:
        raise InputError(f"{part.name}: its columns have names; leave out --no-header")


def _from_frame(name: str, frame: pd.DataFrame, roles: Roles) -> Table:
    if frame.columns.nlevels > 1:  # As a pivot leaves them.
        frame = frame.set_axis(frame.columns.get_level_values(-1), axis=1)
    lacking = [role for role in roles if not candidates(frame, role, roles[role])]
    in_index = [name for name in frame.index.names if name is not None and name not in frame]
    if in_index and any(r == "item" or candidates(in_index, r, roles[r]) for r in lacking):
        frame = frame.reset_index(allow_duplicates=True)
    return Table(name, frame, is_file=False)
