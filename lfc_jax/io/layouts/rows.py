"""The item of a table in which each row holds all of an item's votes."""

from collections.abc import Hashable, Iterable, Sequence

import pandas as pd

from lfc_jax.data.codes import trimmed
from lfc_jax.errors import InputError
from lfc_jax.io.columns import all_names, candidates, find_column, is_unnamed, words
from lfc_jax.io.labels.numbers import looks_numeric
from lfc_jax.io.layouts.sample import ROWS, holds_objects
from lfc_jax.io.table import Table


def item_of_each_row(
    table: Table, given: str | None, taken: Sequence[Hashable], labels: Iterable[pd.Series]
) -> pd.Series:
    """The given or usual column, or else one that differs in every row, or the rows' numbers.

    In a short table an expert's labels differ in every row too; the votes' ``labels`` tell them.
    """
    names = [name for name in table.frame if name not in taken]
    plain = [name for name in names if not holds_objects(table.column(name))]
    if given is not None or candidates(plain, "item"):
        ids = table.column(
            find_column(table.name, plain if given is None else names, "item", given)
        )
        if given is None and has_repeats(ids):
            raise _repeated(table, ids.name, names)
        return ids
    keys = [name for name in plain if words(name) & {"id", "uid", "idx", "key", "uuid"}]
    classes = {label for column in labels for label in trimmed(column.iloc[:ROWS])}
    plain = [name for name in plain if not _names_classes(table.column(name), classes)]
    first = [name for name in plain if not is_unnamed(name)][:1] + plain[:1]
    for name in [*keys, *(name for name in first if _could_name(table.column(name)))]:
        column = table.column(name)
        if (trimmed(column) != "").all() and not has_repeats(column):
            return column
    return row_numbers(table)


def row_numbers(table: Table) -> pd.Series:
    """Without a column of items, a frame's index names them, and a file's rows count from 0."""
    index = table.frame.index
    table.described["item"] = "the row's number from 0" if table.is_file else "the index"
    return pd.Series(range(len(index)) if table.is_file else index.to_flat_index(), index)


def has_repeats(ids: pd.Series) -> bool:
    """Whether an id is in two rows."""
    text = trimmed(ids)
    return bool(text[text != ""].duplicated().any())


def _names_classes(column: pd.Series, classes: set[str]) -> bool:
    """Numbers do not count, since the first few ids are also ratings."""
    head = trimmed(column.iloc[:ROWS])
    return bool(head.isin(classes).all() and not looks_numeric(head).all())


def _could_name(column: pd.Series) -> bool:
    """A measurement may differ in every row too."""
    head = trimmed(column.iloc[:ROWS])
    return bool(head.str.isdecimal().all() or not looks_numeric(head).all())


def _repeated(table: Table, name: Hashable, names: Sequence[Hashable]) -> InputError:
    return InputError(
        f"{table.name}: each row seems to hold an item's votes, but {name!r} is the same in "
        f"several; name the item's column or columns with --item-col, among {all_names(names)}. "
        "Rows of one item are then put together"
    )
