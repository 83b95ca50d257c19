"""The thresholds of detection, one search with them, and the candidate and doubts that it gives."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from lfc_jax.data.codes import trimmed
from lfc_jax.data.kind import LabelKind
from lfc_jax.errors import InputError
from lfc_jax.io.columns import NoColumnError, called, find_column
from lfc_jax.io.labels.sets import distinct_ticks
from lfc_jax.io.layouts import Layout, read
from lfc_jax.io.layouts.nested import holds_objects
from lfc_jax.io.reading import AmbiguityError, Hint, Reading, listed, with_hints
from lfc_jax.io.table import JoinItem, Step, Table, filled


@dataclass(frozen=True)
class Detector:
    """How much of a table detection looks at, and how strong a sign must be to raise a doubt."""

    sample_rows: int = 20_000
    trial_rows: int = 2_000
    """A hint is tried on this many rows."""
    most_trials: int = 24
    """How many readings are tried for one doubt. A hint that was not tried is not given."""
    longest_way: int = 3
    """How many hints may follow one another before the table is read."""
    sample_items: int = 1_000
    """The items of this many first rows are sampled, with all their rows."""
    sample_cells: int = 2_000
    """How many cells show what a column holds."""
    sample_content: int = 200
    """The same for a column of the items' content."""
    sample_pairs: int = 5_000
    """How many rows show whether a table holds pairwise votes."""
    sample_columns: int = 300
    """The most spare columns that are compared with the roles."""
    sample_workers: int = 200
    """The most columns of a wide table that are checked."""
    most_searched_columns: int = 1_000
    """The most columns in which lists and objects are looked for."""
    most_count_columns: int = 60
    """Among more columns of numbers than this, no shorter run of counts is looked for."""
    deepest_nesting: int = 4
    most_fields: int = 100
    """An object with more keys than this is a map, and is not flattened."""
    most_item_parts: int = 3
    """The most columns that a hint adds to the item."""
    enough_rows: int = 20
    """Fewer rows than this may show a pattern by chance."""
    some_repeats: float = 0.1
    """Reading stops from this share of rows that repeat an item and worker, yet differ."""
    many_repeats: float = 0.4
    """The same, if they differ only in a batch, a comment or the like."""
    many_lost: float = 0.5
    """A reading that leaves out more than this share of the answers is suspect."""
    item_distinct: float = 0.95
    """With the worker, a rival for the item must tell this share of the rows apart."""
    item_overlap: float = 0.8
    """And this share of its rows must be of items that have several workers."""
    overlap_kept: float = 0.85
    """A further part of the item must keep this much of the overlap between workers."""
    least_kappa: float = 0.1
    """A rival for the label must agree within items this far above chance."""
    share_tolerance: float = 0.021
    """Rounded shares of the votes may miss their total by this fraction."""

    def whole_items(self, items: pd.Series) -> np.ndarray:
        """The positions of all the rows of some items, wherever in the table those rows lie."""
        most = self.sample_rows
        if len(items) <= most or holds_objects(items):
            return np.arange(min(len(items), most))
        rows = np.flatnonzero(items.isin(items.iloc[: self.sample_items].unique()))
        if len(rows) > most:
            codes = pd.factorize(items.iloc[rows], use_na_sentinel=False)[0]
            rows = rows[codes < max(int(np.searchsorted(np.bincount(codes).cumsum(), most)), 1)]
        return rows[:most]

    def first_filled(self, column: pd.Series) -> pd.Series:
        """The first cells that are not blank. Only a sparse column is searched to its end."""
        head = column.iloc[: self.sample_rows]
        if len(cells := head[filled(head)]) < self.sample_cells and len(head) < len(column):
            cells = column[filled(column)]
        return cells.iloc[: self.sample_cells]

    def answers(self, column: pd.Series) -> set[str]:
        """The different answers in the first filled cells."""
        return distinct_ticks(self.first_filled(column))

    def has_repeats(self, ids: pd.Series) -> bool:
        """Whether an id is in two rows. Only the whole column can show that none is."""
        samples = [ids.iloc[: self.sample_rows]] * (len(ids) > self.sample_rows)
        return any(text[text != ""].duplicated().any() for text in map(trimmed, [*samples, ids]))

    def coded_columns(self, frame: pd.DataFrame) -> dict[Hashable, np.ndarray]:
        """`coded`, for the columns of plain cells that have a name of their own."""
        frame = frame.loc[:, ~frame.columns.duplicated(keep=False)].iloc[:, : self.sample_columns]
        return {name: coded(column) for name, column in frame.items() if not holds_objects(column)}


@dataclass(frozen=True)
class Doubt:
    """A reason to think that a table is misread, or cannot be read, in words for the user."""

    fault: str
    hints: tuple[Hint, ...] = ()
    """Options that may settle it, the likeliest first."""
    stops: bool = True
    """Whether the reading must stop and ask. If not, the message is a warning in the summary."""
    missing_role: str = ""
    """The role for which no column was found, if that is the doubt."""
    is_flaw: bool = False
    """Whether the answers look wrong as they were read. No hint may lead to such a reading."""

    @classmethod
    def of(cls, error: InputError) -> "Doubt":
        """The doubt that an error stands for."""
        if not isinstance(error, AmbiguityError):
            return cls(str(error))
        role = error.role if isinstance(error, NoColumnError) else ""
        return cls(error.fault, error.hints, missing_role=role)

    @property
    def message(self) -> str:
        return with_hints(self.fault, self.hints)

    def error(self) -> AmbiguityError:
        if self.missing_role:
            return NoColumnError(self.fault, self.missing_role, *self.hints)
        return AmbiguityError(self.fault, *self.hints)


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
    answers: Table | None = field(default=None, repr=False, compare=False)
    """The table as the layout reads it, if that has been done."""

    @property
    def obstacle(self) -> Doubt | None:
        """The first doubt that stops the reading."""
        return next((doubt for doubt in self.doubts if doubt.stops), None)

    def read(self) -> Table:
        """Read the table with this layout, or raise the first doubt that stops the reading."""
        if self.obstacle:
            raise self.obstacle.error()
        assert self.layout is not None
        long = self.answers.copy() if self.answers else read(self.table, self.layout, self.kind)
        long.remarks += [doubt.message for doubt in self.doubts]
        return long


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
            self.doubts.append(Doubt.of(error))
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

    def warn(self, fault: str, *hints: Hint) -> None:
        """Record a doubt that the summary shows, and that stops nothing."""
        self.doubts.append(Doubt(f"Warning: {fault}", hints, stops=False))

    def note(self, message: str) -> None:
        """Tell the user, in the summary, of a choice that was made."""
        self.table.remarks.append(message)


def coded(column: pd.Series) -> np.ndarray:
    """Equal cells have equal codes, apart from case and spaces. A blank is -1."""
    text = trimmed(column).str.lower()
    return np.asarray(pd.factorize(text.where(text != ""))[0])


def groups(*codes: np.ndarray) -> np.ndarray:
    """A code for each combination, from 0."""
    found = np.zeros(len(codes[0]), np.int64)
    for column in codes:
        found = pd.factorize(found * (column.max(initial=0) + 2) + column + 1)[0]
    return found


def n_groups(*codes: np.ndarray) -> int:
    """How many combinations there are."""
    return int(groups(*codes).max(initial=-1)) + 1


def varies(column: np.ndarray, *within: np.ndarray) -> bool:
    """Whether the filled cells differ among rows that are equal in ``within``."""
    keys = [key[column >= 0] for key in within]
    return n_groups(*keys, column[column >= 0]) > n_groups(*keys)


def shared_rows(items: np.ndarray, workers: np.ndarray) -> float:
    """The share of the rows whose item has several workers."""
    items = groups(items)
    first = np.unique(groups(items, workers), return_index=True)[1]
    return float((np.bincount(items[first]) > 1)[items].mean())


def kappa(labels: np.ndarray, items: np.ndarray) -> float:
    """How far above chance two filled rows of one item agree, as a share of what is possible."""
    items, given = items[labels >= 0], labels[labels >= 0]
    sizes, alike = np.bincount(groups(items)), np.bincount(groups(items, given))
    chance = ((np.bincount(given) / max(len(given), 1)) ** 2).sum()
    agreement = (alike @ (alike - 1)) / max(int(sizes @ (sizes - 1)), 1)
    return float((agreement - chance) / (1 - chance)) if chance < 1 else 0.0
