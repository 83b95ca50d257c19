"""Parquet and workbooks store a repeated text once, so a small file can hold gigabytes of it."""

from collections.abc import Hashable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from lfc_jax.errors import InputError, first_few
from lfc_jax.io.columns import (
    Roles,
    candidates,
    is_of_an_export,
    is_plural_label,
    simplify,
)
from lfc_jax.io.limits import MAX_REPEATED_BYTES, MAX_TEXT_RATIO

SHORT_BYTES = 100
"""This much of each cell is not counted, since the limits on rows and cells bound it."""

_MOST_UNUSED_BYTES = 100_000_000


class Wanted(NamedTuple):
    """The ``roles`` of a table, and the names and patterns of columns that the options give."""

    roles: Roles
    named: Sequence[str]

    def may_need(self, column: Hashable, names: Sequence[Hashable]) -> bool:
        """Any column may matter in a tool's export, and where none is plainly the item's."""
        if any(map(is_of_an_export, names)) or not candidates(
            names, "item", self.roles.get("item")
        ):
            return True
        has_role = any(column in candidates(names, *role) for role in self.roles.items())
        spelt, simple = str(column).casefold(), simplify(column)
        is_named = any(
            fnmatchcase(spelt, x.casefold()) or simple in simplify(x) for x in self.named
        )
        return has_role or is_named or is_plural_label(column)


def most_text(file_bytes: int) -> int:
    """The most bytes of long text that are read from a file of this size."""
    return max(MAX_REPEATED_BYTES, MAX_TEXT_RATIO * file_bytes)


def unread_columns(
    name: str, file_bytes: int, text: Mapping[str, int], wanted: Wanted
) -> tuple[list[str], list[str]]:
    """The columns that stay on the disk, and a note. Too much text in the others is refused.

    ``text`` has each column's bytes beyond `SHORT_BYTES` a cell, were every cell spelt out.
    """
    names, left, unread = list(text), sum(text.values()), []
    longest = sorted(text, key=text.__getitem__, reverse=True)
    for column in longest:
        if left > _MOST_UNUSED_BYTES and text[column] and not wanted.may_need(column, names):
            unread.append(column)
            left -= text[column]
    if left > most_text(file_bytes):
        column = next(column for column in longest if column not in unread)
        raise InputError(
            f"{name}: has more than {most_text(file_bytes):,} bytes of text when unpacked, which "
            f"is the most for its size; leave out {first_few([column])}, or keep each of its texts "
            "once, in a table of features"
        )
    note = f"Did not read the long texts of {name} in {first_few(unread)}."
    return unread, [note] if unread else []
