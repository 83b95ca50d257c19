"""Arrow's columns as pandas columns."""

from typing import TypeVar

import pandas as pd
import pyarrow as pa

from lfc_jax.errors import InputError
from lfc_jax.io.sources.parts import collected, is_frame

_Source = TypeVar("_Source")


def as_pandas(source: _Source) -> _Source | pd.DataFrame:
    """A Polars frame or an Arrow table as a pandas frame, and anything else as it is."""
    if isinstance(found := collected(source), pd.DataFrame) or not is_frame(found):
        return found if isinstance(found, pd.DataFrame) else source
    try:
        table = pa.table(found)
        index = range_index(table.schema, len(table))
        columns = [*index.values(), *map(to_series, table.columns)]
    except pa.ArrowException as error:
        raise InputError(f"the {type(found).__name__} cannot be read: {error}") from error
    frame = pd.DataFrame(dict(enumerate(columns)), copy=False)
    return frame.set_axis([*index, *table.column_names], axis=1)


def to_series(column: pa.ChunkedArray) -> pd.Series:
    """Bytes become text, and whole numbers stay whole."""
    if (kind := _plain(column.type)) != column.type:
        column = column.cast(kind)
    column.validate(full=True)
    # A null would otherwise turn long ids into floats, which round them.
    nullable = {pa.uint64(): pd.UInt64Dtype()}.get(column.type, pd.Int64Dtype())
    if pa.types.is_integer(column.type) and column.null_count:
        return column.to_pandas(types_mapper=lambda _: nullable)
    return column.to_pandas(integer_object_nulls=True)


def range_index(schema: pa.Schema, rows: int) -> dict[str, pd.Series]:
    """pandas stores an index of evenly spaced ids as three numbers, and not as a column."""
    for index in (schema.pandas_metadata or {}).get("index_columns", []):
        if isinstance(index, dict) and index.get("name") is not None:
            ids = range(index["start"], index["stop"], index["step"])
            if len(ids) == rows:
                return {index["name"]: pd.Series(ids)}
    return {}


def _plain(kind: pa.DataType) -> pa.DataType:
    """The type with text in place of bytes and views, at any depth."""
    if kind in (pa.binary(), pa.large_binary(), pa.binary_view(), pa.string_view()):
        return pa.large_string()
    if pa.types.is_dictionary(kind):
        is_signed = pa.types.is_signed_integer(kind.index_type)  # pandas takes no other codes.
        index = kind.index_type if is_signed else pa.int32()
        return pa.dictionary(index, _plain(kind.value_type), kind.ordered)
    if pa.types.is_struct(kind):
        return pa.struct([part.with_type(_plain(part.type)) for part in kind])
    is_list = pa.types.is_list(kind) or pa.types.is_large_list(kind)
    if is_list or pa.types.is_fixed_size_list(kind):
        inner = _plain(kind.value_type)
        return kind if inner == kind.value_type else pa.large_list(inner)
    return kind
