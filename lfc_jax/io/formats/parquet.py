"""Parquet files, a column at a time."""

import os
from collections.abc import Iterable
from typing import IO, BinaryIO

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from lfc_jax.data.codes import as_text, release
from lfc_jax.errors import InputError
from lfc_jax.io.columns import candidates, is_of_an_export
from lfc_jax.io.formats.arrow import range_index, to_series
from lfc_jax.io.formats.long_text import Wanted, most_text, unread_columns
from lfc_jax.io.formats.parquet_sizes import long_text
from lfc_jax.io.limits import MAX_ROWS, check_limit
from lfc_jax.io.sources.files import File, binary
from lfc_jax.io.table import Table

_SMALL_BYTES = 100_000_000
_SMALL_ROWS = 1_000_000


def read_parquet(path: File, wanted: Wanted, only_roles: bool) -> Table:
    """With ``only_roles``, a large long table's other columns stay on the disk."""
    with binary(path) as opened:
        try:
            frame, notes = _read(str(path), opened, wanted, only_roles)
        except InputError:
            raise
        except (pa.ArrowException, OSError, ValueError, LookupError, TypeError) as error:
            cause = " ".join(str(error).split())
            raise InputError(f"{path}: not a whole Parquet file: {cause}") from error
    return Table(str(path), frame.set_axis(pd.RangeIndex(1, len(frame) + 1)), remarks=notes)


def write_parquet(frame: pd.DataFrame, blocks: Iterable[pd.DataFrame], file: BinaryIO) -> None:
    """Write the ``blocks`` of ``frame``. A column of mixed types becomes text."""
    types = []
    for _, column in frame.items():
        try:
            types.append(pa.array(column if column.dtype == object else column[:1]).type)
        except (pa.ArrowException, OverflowError):
            types.append(None)
    names = [str(name) for name in frame]
    schema = pa.schema(zip(names, [kind or pa.large_string() for kind in types], strict=True))
    # A column with many different values soon gives up its dictionary.
    with pq.ParquetWriter(file, schema, dictionary_pagesize_limit=2**15) as writer:
        for block in blocks:
            arrays = [
                as_text(column) if kind is None else pa.array(column, kind)
                for kind, (_, column) in zip(types, block.items(), strict=True)
            ]
            writer.write_table(pa.Table.from_arrays(arrays, schema=schema))


def _read(
    name: str, opened: IO[bytes], wanted: Wanted, only_roles: bool
) -> tuple[pd.DataFrame, list[str]]:
    file = pq.ParquetFile(opened)
    check_limit(name, file.metadata.num_rows, MAX_ROWS, "rows", "split it by item")
    schema, names = file.schema_arrow, file.schema_arrow.names
    if len(set(names)) < len(names):
        raise InputError(f"{name}: two columns have one name; rename one")
    found = {role: candidates(names, role, given) for role, given in wanted.roles.items()}
    # The other columns can show that a role was guessed wrongly, so a small file keeps them.
    size = sum(file.metadata.row_group(i).total_byte_size for i in range(file.num_row_groups))
    only_roles = only_roles and (size > _SMALL_BYTES or file.metadata.num_rows > _SMALL_ROWS)
    if only_roles and all(found.values()) and not any(map(is_of_an_export, names)):
        names = [n for n in names if any(n in columns for columns in found.values())]
        # Workers and labels repeat, so their text is held once.
        few = [
            n
            for n in found.get("worker", []) + found.get("label", [])
            if schema.field(n).type in (pa.string(), pa.large_string())
        ]
        file = pq.ParquetFile(opened, metadata=file.metadata, read_dictionary=few)
    file_bytes = opened.seek(0, os.SEEK_END)
    text = long_text(opened, file, names, most_text(file_bytes))
    unread, notes = unread_columns(name, file_bytes, text, wanted)
    names = [column for column in names if column not in unread]
    columns = range_index(schema, file.metadata.num_rows)
    for column in names:
        columns[column] = to_series(file.read([column], use_threads=False).column(column))
        release(file.metadata.num_rows)
    if len({len(column) for column in columns.values()}) > 1:
        raise ValueError("its columns differ in length")
    return pd.DataFrame(columns, copy=False), notes
