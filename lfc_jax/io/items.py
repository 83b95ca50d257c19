"""Items that several columns name together, such as a system and a line of its output."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from lfc_jax.data.codes import as_text, distinct
from lfc_jax.data.names import encode, plain_spelling
from lfc_jax.errors import InputError, first_few
from lfc_jax.io.columns import called, find_column, item_parts
from lfc_jax.io.reading import listed
from lfc_jax.io.table import Table

SEPARATOR = " | "


def join_items(table: Table, given: Any, needed: bool = False) -> list[Hashable]:
    """If ``given`` lists several columns, add one of that name that joins them, and return them.

    Unless they are ``needed``, a table may lack them, and then have the joined names as its items.
    """
    if not (parts := item_parts(table.frame, given)):
        if needed and len(wanted := listed(given)) > 1 and not called(table.frame, given):
            for part in wanted:
                find_column(table.name, table.frame, "item", part)
        return []
    names = [find_column(table.name, table.frame, "item", part) for part in parts]
    items = joined(table, [table.column(name) for name in names])
    table.frame = table.frame.assign(**{str(given): items.array})
    table.described["item"] = " and ".join(repr(str(name)) for name in names)
    return names


def joined(table: Table, parts: Sequence[pd.Series]) -> pd.Series:
    """``A | 7`` for each row, or a null where a part is blank. Each name is built once."""
    try:
        encoded = [encode(part) for part in parts]
    except (TypeError, ValueError, NotImplementedError) as error:
        raise InputError(f"{table.name}: each part of an item must be text or a number") from error
    filled = np.logical_and.reduce([codes >= 0 for codes, _ in encoded])
    item = np.zeros(np.count_nonzero(filled), np.int32)
    for codes, names in encoded:
        item, found = distinct(pd.Series(item.astype(np.int64) * len(names) + codes[filled]))
    example = np.empty(len(found), np.int64)
    example[item] = np.flatnonzero(filled)
    first, *rest = (
        plain_spelling(as_text(names)).take(codes[example]).to_pandas() for codes, names in encoded
    )
    text = pd.Index(sum((SEPARATOR + part for part in rest), first))
    if text.has_duplicates:
        raise InputError(
            f"{table.name}: different items would both be called "
            f"{first_few(text[text.duplicated()], 1)}; take {SEPARATOR!r} out of their columns"
        )
    row_item = np.full(len(filled), -1, np.int32)
    row_item[filled] = item
    return pd.Series(pd.Categorical.from_codes(row_item, text), parts[0].index)
