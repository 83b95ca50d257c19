"""The users' own ids and class names, and the integer codes that stand for them."""

from typing import Any

import numpy as np
import pandas as pd


def encode(values: pd.Series | pd.Index) -> tuple[np.ndarray, pd.Index]:
    """Codes, and the sorted names that they index. A blank or missing value gets -1.

    Names keep their type. Text is stripped, and sorts by value if all of it is numbers, so a file
    and a frame of the same data get the same codes.

    >>> codes, names = encode(pd.Series(["10", " 7", "", "007"]))
    >>> codes.tolist(), names.tolist()
    ([2, 1, -1, 0], ['007', '7', '10'])
    """
    codes, uniques = pd.factorize(values)
    names = pd.Index(uniques)
    if isinstance(names, pd.CategoricalIndex):
        names = names.astype(names.categories.dtype)
    if names.dtype == object:
        names = pd.Index(
            [n.strip() if isinstance(n, str) else n for n in names], tupleize_cols=False
        )
    if names.dtype == object or pd.api.types.is_string_dtype(names):
        # 7 and "7" in one column are one name: nobody could tell them apart in the output.
        text = names.astype(str).str.strip()
        merged, distinct = pd.factorize(text.where(text != ""))
        first = np.unique(merged, return_index=True)[1][int((merged < 0).any()) :]
        names = names[first] if names.dtype == object else distinct
        codes = np.append(merged, -1)[codes]
        order = _text_order(distinct)
    else:
        order = names.argsort()
    rank = np.full(len(order) + 1, -1, np.int32)
    rank[order] = np.arange(len(order))
    return rank[codes], names[order]


def look_up(names: pd.Index, values: Any) -> np.ndarray:
    """Where each value is among ``names``, or -1. The two may come from different files.

    ``7``, ``"7"`` and ``"7.0"`` find each other, as do ``True`` and ``"TRUE"``; ``"007"`` does not.
    """
    have, want = pd.Index(names).astype(str), pd.Index(values).astype(str)
    found = have.get_indexer(want)
    if (found < 0).any():
        plain = plain_spelling(have)
        alone = np.flatnonzero(~plain.duplicated(keep=False))
        loose = np.append(alone, -1)[plain[alone].get_indexer(plain_spelling(want))]
        found = np.where(found < 0, loose, found)
    return found


def plain_spelling(names: pd.Index) -> pd.Index:
    """Names as text, however a program saved their accents, whole numbers and booleans."""
    text = names.astype(str).str.normalize("NFC").str.replace(r"^(-?\d+)\.0+$", r"\1", regex=True)
    return text.where(~text.str.lower().isin(["true", "false"]), text.str.lower())


def look_alikes(names: pd.Index) -> pd.Index:
    """The names that differ from another only in case, width or a final full stop."""
    folded = names.astype(str).str.normalize("NFKC").str.casefold().str.rstrip(".")
    return names[folded.duplicated(keep=False)]


def _text_order(text: pd.Index) -> np.ndarray:
    order = text.argsort()
    if len(text) and text.str.fullmatch(r"-?[0-9]+(\.[0-9]+)?").all():
        order = order[np.argsort(text[order].astype(float), kind="stable")]
    return order
