"""How much text a Parquet file's columns hold, found without spelling out their cells."""

from collections.abc import Iterator, Sequence
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from lfc_jax.io.formats.long_text import SHORT_BYTES

# This encoding stores how a text differs from the one before, and has no dictionary to read.
_BY_PREFIX = "DELTA_BYTE_ARRAY"
_CODED_ROWS, _PLAIN_ROWS = 1 << 14, 1 << 7


def long_text(
    opened: IO[bytes], file: pq.ParquetFile, names: Sequence[str], most: int
) -> dict[str, int]:
    """Each column's bytes beyond `SHORT_BYTES` a cell. The count of one stops past ``most``."""
    found, owners = dict.fromkeys(names, 0), [path[0] for path in file.reader.column_paths]
    groups = [file.metadata.row_group(group) for group in range(file.num_row_groups)]
    with_dictionary = [
        leaf
        for leaf in range(len(owners))
        if file.schema.column(leaf).physical_type == "BYTE_ARRAY"
        and not any(_BY_PREFIX in group.column(leaf).encodings for group in groups)
    ]
    coded = pq.ParquetFile(opened, metadata=file.metadata, read_dictionary=with_dictionary)
    # Some types, such as JSON, come spelt out all the same, and are read a few rows at a time.
    is_coded = {field.name: "dictionary<" in str(field.type) for field in coded.schema_arrow}
    for leaf, name in enumerate(owners):
        for number, group in enumerate(groups):
            if name in found and found[name] <= most:
                short = SHORT_BYTES * group.column(leaf).num_values
                rows = _CODED_ROWS if is_coded[name] else _PLAIN_ROWS
                found[name] += max(_size(coded, number, leaf, rows, most + short) - short, 0)
    return found


def _size(file: pq.ParquetFile, group: int, leaf: int, rows: int, most: int) -> int:
    """Of one column in one group of rows, which is read ``rows`` at a time if need be."""
    chunk = file.metadata.row_group(group).column(leaf)
    if chunk.physical_type == "FIXED_LEN_BYTE_ARRAY":
        return int(chunk.num_values * file.schema.column(leaf).length)
    if chunk.physical_type != "BYTE_ARRAY":
        return 0
    stored, total = int(chunk.total_uncompressed_size), 0
    if stored > most or not any(x == _BY_PREFIX or "DICTIONARY" in x for x in chunk.encodings):
        return stored
    for batch in file.reader.iter_batches(rows, [group], [leaf], use_threads=False):
        for values in _leaves(batch.column(0)):
            if not pa.types.is_dictionary(values.type):
                total += values.nbytes
                continue
            lengths = pc.binary_length(values.dictionary)
            # The first batch comes with the whole dictionary.
            if not total and len(lengths) and pc.max(lengths).as_py() <= SHORT_BYTES:
                return stored
            total += pc.sum(lengths.take(values.indices), min_count=0).as_py()
        if total > most:
            break
    return max(total, stored)


def _leaves(values: pa.Array) -> Iterator[pa.Array]:
    if isinstance(values, pa.ExtensionArray):
        yield from _leaves(values.storage)
    elif isinstance(values, pa.StructArray):
        for field in values.flatten():
            yield from _leaves(field)
    elif pa.types.is_nested(values.type):
        yield from _leaves(values.values)
    else:
        yield values
