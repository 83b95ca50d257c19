"""The users' own ids and class names: their order, and which spellings are one name."""

import re
import unicodedata
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from lfc_jax.data.codes import (
    Values,
    as_text,
    distinct,
    drop_unused,
    is_text,
    recode,
    whole_numbers,
)

_NUMBER = r"^-?[0-9]+(\.[0-9]+)?$"
_ERROR = r"#(N/A|(DIV/0|VALUE|REF|NUM|NULL|SPILL)!|NAME\?)"
_ROUNDED = r"\d([.,]\d+)?E\+(1[1-9]|[2-9]\d)"
_NARROW = {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)}  # Full-width ASCII.


class Spelling(NamedTuple):
    """How labels are written: the options that hold for a crowd's gold labels too."""

    keep_case: bool = True
    missing: tuple[Hashable, ...] = ()
    classes: tuple[Hashable, ...] = ()


def encode(values: Values) -> tuple[np.ndarray, pd.Index]:
    """Codes, and the sorted names that they index. A blank or missing value gets -1.

    Names keep their type. Text is stripped, and sorts by value if all of it is numbers, so a file
    and a frame of the same data get the same codes. Texts of one `plain_spelling` are one name.

    >>> codes, names = encode(pd.Series(["10", " 7", "", "007", "7.0"]))
    >>> codes.tolist(), names.tolist()
    ([2, 1, -1, 0, 1], ['007', '7', '10'])
    """
    if (numbers := whole_numbers(values)) is not None:
        codes, names = encode(pd.Series(numbers, copy=False))
        return codes, pd.Index(as_text(names).to_pandas())
    codes, names = distinct(values)
    if isinstance(values.dtype, pd.CategoricalDtype):
        codes, used = drop_unused(codes, len(names))
        names = names[used]
    if names.dtype == object:
        stripped = [name.strip() if isinstance(name, str) else name for name in names]
        names = pd.Index(stripped, tupleize_cols=False)
    if names.dtype == object or is_text(names):
        rank, names = _sort_text(names)
    elif names.is_monotonic_increasing:
        return codes, names
    else:
        order = names.argsort()
        rank, names = np.empty(len(order), np.int32), names[order]
        rank[order] = np.arange(len(order))
    return recode(codes, rank), names


def look_up(
    names: pd.Index, values: Values | np.ndarray | Sequence[Hashable], keep_case: bool = True
) -> np.ndarray:
    """Where each value is among ``names``, or -1. The two may come from different files.

    ``7``, ``"7"`` and ``"7.0"`` find each other, as do ``True`` and ``"TRUE"``; ``"007"`` does not.
    """
    names, values = pd.Index(names), pd.Index(values)
    if names.dtype.kind == values.dtype.kind == "i" and names.is_unique:
        return names.get_indexer(values)
    have, want = as_text(names), as_text(values)
    found = _positions(have, want)
    for loosen in [plain_spelling] if keep_case else [plain_spelling, folded]:
        if (found < 0).any():
            found = np.where(found < 0, _positions(loosen(have), loosen(want)), found)
    return found


def plain_spelling(text: pa.Array) -> pa.Array:
    """Arrow strings, however programs save their accents, widths, whole numbers and booleans."""
    if not pc.all(pc.string_is_ascii(text), min_count=0).as_py():
        text = pa.array(
            [unicodedata.normalize("NFC", n).translate(_NARROW) for n in text.to_pylist()]
        )
    if pc.any(pc.match_substring(text, ".0")).as_py():
        text = pc.replace_substring_regex(text, r"^(-?\d+)\.0+$", r"\1")
    if pc.any(pc.match_substring(text, "+")).as_py():
        text = pa.array([_without_exponent(name) for name in text.to_pylist()])
    boolean = pc.is_in(text, pa.array(["True", "False", "TRUE", "FALSE"]))
    return pc.if_else(boolean, pc.ascii_lower(text), text) if pc.any(boolean).as_py() else text


def folded(text: pa.Array) -> pa.Array:
    """The `plain_spelling` without letter case."""
    return pa.array([name.casefold() for name in plain_spelling(text).to_pylist()], pa.string())


def look_alikes(names: pd.Index) -> pd.Index:
    """The names that differ from another only in case, width, spaces or a final full stop."""
    loose = [" ".join(unicodedata.normalize("NFKC", str(n)).casefold().split()) for n in names]
    return names[pd.Index([name.rstrip(".") for name in loose]).duplicated(keep=False)]


def spoilt(names: pd.Index) -> pd.Index:
    """The names that a spreadsheet left in place of others: its errors, and rounded long ids."""
    if names.dtype != object and not is_text(names):
        return names[:0]
    text = as_text(names)
    if not any(pc.any(pc.match_substring(text, sign)).as_py() for sign in "#+"):
        return names[:0]
    return names[np.asarray(pc.match_substring_regex(text, f"^({_ERROR}|{_ROUNDED})$"))]


def _without_exponent(name: str) -> str:
    """R writes the id 100000 as 1e+05, and NumPy the class 1 as 1.000e+00."""
    is_whole = re.fullmatch(r"-?\d(\.\d+)?[eE]\+(0\d|1[0-4])", name) and float(name).is_integer()
    return str(int(float(name))) if is_whole else name


def _positions(have: pa.Array, want: pa.Array) -> np.ndarray:
    kind = pa.large_string()
    return np.asarray(pc.index_in(want.cast(kind), have.cast(kind)).fill_null(-1), np.intp)


def _sort_text(names: pd.Index) -> tuple[np.ndarray, pd.Index]:
    """The new code of each name, and the names. Of several spellings, the first in order stays."""
    text = pc.utf8_trim_whitespace(as_text(names))
    order = np.asarray(pc.sort_indices(text)).view(np.int64)
    order = order[np.asarray(pc.not_equal(text, ""))[order]]
    stripped, text = not text.equals(as_text(names)), text.take(order)
    if all(pc.all(pc.match_substring_regex(part, _NUMBER)).as_py() for part in (text[:99], text)):
        by_value = np.argsort(np.asarray(text.cast(pa.float64())), kind="stable")
        order, text = order[by_value], text.take(by_value)
    rank = np.full(len(names), -1, np.int32)
    plain = plain_spelling(text)
    # 7 and "7" in one column are one name: nobody could tell them apart in the output.
    if stripped or plain is not text or names.dtype == object:
        rank[order] = merged = distinct(plain.to_pandas())[0]
        first = np.unique(merged, return_index=True)[1]
        order, text = order[first], text.take(first)
    else:
        rank[order] = np.arange(len(order), dtype=np.int32)
    return rank, names[order] if names.dtype == object else pd.Index(text.to_pandas())
