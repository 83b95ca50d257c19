"""A column's distinct values and an int32 code for each row, without a Python object per row."""

from typing import cast

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

Values = pd.Series | pd.Index

_BLOCK = 1 << 15


def is_text(values: Values) -> bool:
    """Whether the type is one of pandas' or Arrow's string types, and not ``object``."""
    return (
        pd.api.types.is_string_dtype(values.dtype)
        and values.dtype != object
        and not isinstance(values.dtype, pd.CategoricalDtype)
    )


def as_text(values: Values) -> pa.Array:
    """The values as an Arrow array of strings, in which a missing one is empty."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        codes, names = distinct(values)
        text = as_text(names).take(pa.array(codes, mask=codes < 0))
    elif is_text(values) or values.dtype.kind in "iu":
        text = pa.array(values.array, from_pandas=True)
    else:
        cells = values if values.dtype == object else values.astype(str)
        text = pa.array(list(map(str, cells)), pa.large_string(), mask=np.asarray(values.isna()))
    if not pa.types.is_string(text.type):
        text = text.cast(pa.large_string())
    return text.fill_null("") if text.null_count else text


def trimmed(column: pd.Series) -> pd.Series:
    """A column as text with no spaces around it."""
    return pc.utf8_trim_whitespace(as_text(column)).to_pandas().set_axis(column.index)


def distinct(values: Values) -> tuple[np.ndarray, pd.Index]:
    """Codes, with -1 for a missing value, and the values in any order. Unused categories count."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        categorical = cast(pd.Categorical, values.array)
        return categorical.codes.astype(np.int32), categorical.categories
    if isinstance(values.dtype, np.dtype) and values.dtype.kind in "iu" and len(values):
        return _distinct_integers(values.to_numpy())
    if is_text(values) and len(values):
        text = pa.array(values.array, from_pandas=True)
        chunks = pc.dictionary_encode(pa.chunked_array(getattr(text, "chunks", [text]))).chunks
        release(len(values))
        codes = np.concatenate([chunk.indices.fill_null(-1) for chunk in chunks])
        return codes, pd.Index(chunks[-1].dictionary.to_pandas())
    codes, names = pd.factorize(values)
    return codes.astype(np.int32), pd.Index(names, tupleize_cols=False)


def whole_numbers(values: Values) -> np.ndarray | None:
    """Text as integers, if that loses nothing. They are much quicker to encode."""
    if not is_text(values) or not len(values):
        return None
    for text in map(as_text, (values.take(range(min(len(values), 100))), values)):
        length = pc.binary_length(text)
        if not pc.all(pc.ascii_is_decimal(text)).as_py() or pc.max(length).as_py() > 18:
            return None
        if pc.any(pc.and_(pc.starts_with(text, "0"), pc.greater(length, 1))).as_py():
            return None
    return np.asarray(text.cast(pa.int64()))


def release(rows: int) -> None:
    """After a large column, hand back the memory that Arrow keeps and NumPy cannot use."""
    if rows > 2_000_000:
        pa.default_memory_pool().release_unused()


def recode(codes: np.ndarray, new: np.ndarray) -> np.ndarray:
    """``new[codes]``, where -1 stays -1."""
    if np.array_equal(new, np.arange(len(new), dtype=np.int32)):
        return codes
    return np.append(new.astype(np.int32), np.int32(-1))[codes]


def drop_unused(codes: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Codes that count only the used ones of ``size`` values, and which those are."""
    used = np.zeros(size + 1, bool)
    for at in range(0, len(codes), _BLOCK):
        used[codes[at : at + _BLOCK].astype(np.intp)] = True
        if size < _BLOCK and used[:-1].all():  # Workers and classes are soon all seen.
            break
    used = used[:-1]
    return codes if used.all() else recode(codes, np.cumsum(used, dtype=np.int32) - 1), used


def _distinct_integers(values: np.ndarray) -> tuple[np.ndarray, pd.Index]:
    """Integers that lie close together index a table, which is quicker than hashing them."""
    low, high = int(values.min()), int(values.max())
    if high - low > min(4 * len(values) + 1000, 2**31 - 2) or high >= 2**63:
        codes, names = pd.factorize(values)
        return codes.astype(np.int32), pd.Index(names)
    codes = values.astype(np.int32)
    if low:
        codes -= np.int64(low).astype(np.int32)  # Both wrap around, and their difference does not.
    codes, used = drop_unused(codes, high - low + 1)
    return codes, pd.Index((np.flatnonzero(used) + low).astype(values.dtype, copy=False))
