"""One search for a table's layout, and the candidate and doubts that it ends in."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace

from lfc_jax.data.kind import LabelKind
from lfc_jax.errors import InputError
from lfc_jax.io.columns import NoColumnError, called, find_column
from lfc_jax.io.detect.detector import Detector
from lfc_jax.io.layouts import Layout, read
from lfc_jax.io.reading import AmbiguityError, Hint, Reading, listed
from lfc_jax.io.table import JoinItem, Step, Table


@dataclass(frozen=True)
class Doubt:
    """A reason to think that a table is misread, or cannot be read, in words for the user."""

    message: str
    hints: tuple[Hint, ...] = ()
    """Options that may settle it, in the message's order."""
    stops: bool = True
    """Whether the reading must stop and ask. If not, the message is a warning in the summary."""
    missing_role: str = ""
    """The role for which no column was found, if that is the doubt."""


@dataclass(frozen=True)
class Candidate:
    """What a table seems to be under the options ``reading``.

    ``layout`` is None if none was found, and a doubt then says why. ``table`` is a copy that has
    had the layout's steps, and has the notes on how the layout was chosen.
    """

    layout: Layout | None
    doubts: tuple[Doubt, ...]
    reading: Reading
    kind: LabelKind = field(repr=False)
    table: Table = field(repr=False, compare=False)

    def read(self) -> Table:
        """Read the table with this layout, or raise the first doubt that stops the reading."""
        for doubt in self.doubts:
            if doubt.missing_role:
                raise NoColumnError(doubt.message, doubt.missing_role)
            if doubt.stops:
                raise InputError(doubt.message)
        assert self.layout is not None
        return read(self.table, self.layout, self.kind)


class Search:
    """The state of one search. It works on its own copy of the table."""

    def __init__(
        self, table: Table, kind: LabelKind, reading: Reading, detector: Detector | None = None
    ) -> None:
        self.table, self.kind, self.reading = table.copy(), kind, reading
        self.detector = detector or Detector()
        self.doubts: list[Doubt] = []
        # The columns that name the item together, if several do.
        self.item_parts: tuple[Hashable, ...] = ()
        # A column of content, which may name the items and can play no other role.
        self.spare: tuple[Hashable, ...] = ()

    def run(self, find: Callable[["Search"], Layout]) -> Candidate:
        """Look for a layout with ``find``. An `InputError` from it becomes the last doubt."""
        layout = None
        try:
            layout = replace(find(self), steps=self.table.steps)
        except InputError as error:
            hints = error.hints if isinstance(error, AmbiguityError) else ()
            role = error.role if isinstance(error, NoColumnError) else ""
            self.doubts.append(Doubt(str(error), hints, missing_role=role))
        return Candidate(layout, tuple(self.doubts), self.reading, self.kind, self.table)

    @property
    def used(self) -> tuple[Hashable, ...]:
        """The columns that are no answers, since they are parts of the item or its content."""
        return *self.item_parts, *self.spare

    def take(self, step: Step) -> None:
        """Apply a step, which becomes a part of the layout."""
        self.table = self.table.after(step)

    def join_item(self, given: str | None, *, needed: bool = False) -> None:
        """Join the columns that ``given`` lists. Unless they are ``needed``, they may be absent."""
        table = self.table
        if joining := JoinItem.listed_in(table, given):
            self.take(joining)
            self.item_parts = joining.parts
        elif needed and len(listed(given)) > 1 and not called(table.frame, given):
            for part in listed(given):
                find_column(table.name, table.frame, "item", part)

    def doubt(self, fault: str, *hints: Hint) -> None:
        """Record a reason to stop and ask. The search goes on, so that it still gives a layout."""
        self.doubts.append(Doubt(f"{self.table.name}: {fault}", hints))

    def warn(self, message: str, *hints: Hint) -> None:
        """Record a doubt that the summary shows, and that stops nothing."""
        self.doubts.append(Doubt(message, hints, stops=False))
        self.note(message)

    def note(self, message: str) -> None:
        """Tell the user, in the summary, of a choice that was made."""
        self.table.remarks.append(message)
