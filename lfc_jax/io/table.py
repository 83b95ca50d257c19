"""A table that was opened, whatever its format, and where each of its rows came from."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import wraps
from typing import TYPE_CHECKING, Protocol, Self, TypeVar, TypeVarTuple, cast

import numpy as np
import pandas as pd

from lfc_jax.data.codes import as_text, distinct, trimmed
from lfc_jax.data.names import Spelling, encode, plain_spelling, spoilt
from lfc_jax.errors import InputError, count, first_few
from lfc_jax.io.columns import Roles, find_column, find_roles, item_parts, no_column
from lfc_jax.io.reading import Reading

if TYPE_CHECKING:
    from lfc_jax.io.exports.export import Export

SEPARATOR = " | "

_Args = TypeVarTuple("_Args")
_Parsed = TypeVar("_Parsed")


@dataclass(frozen=True)
class Origins:
    """The joined table's index counts the rows of all the files from 0, and survives any layout.

    ``rows`` has each file's own index. ``workers`` names each file, if it stands for a worker.
    """

    names: list[str]
    units: list[str]
    rows: list[pd.Index]
    workers: list[str] | None = None

    def file_of(self, index: pd.Index) -> np.ndarray:
        """The number of each row's file."""
        return np.searchsorted(np.cumsum([len(rows) for rows in self.rows]), index, "right")

    def place(self, row: int) -> str:
        """Where a row of the joined table is, for a message."""
        file = int(self.file_of(pd.Index([row]))[0])
        own = self.rows[file][row - sum(map(len, self.rows[:file]))]
        return f"{self.names[file]}, {self.units[file]} {own}"

    def as_workers(self, index: pd.Index, own: pd.Series) -> tuple[pd.Series, list[str]]:
        """Each row's file as its worker, and notes. Several workers in one file stay apart."""
        assert self.workers is not None
        file, (code, names) = self.file_of(index), distinct(trimmed(own))
        pair, pairs = pd.factorize(file * len(names) + code)
        files, theirs = np.divmod(pairs, len(names))
        named = np.asarray(names[theirs] != "")
        several = np.bincount(files, named) > 1
        workers = [
            f"{self.workers[f]}/{names[w]}" if several[f] and names[w] else self.workers[f]
            for f, w in zip(files, theirs, strict=True)
        ]
        note = f"Took each file for a worker: {first_few(self.workers, 8)}."
        if several.any():
            apart = first_few(w for w, f in zip(workers, files, strict=True) if several[f])
            note += f" Those of a file that names several stay apart: {apart}."
        return pd.Series(pd.Categorical(workers)[pair], index, name=own.name), [note]


class Step(Protocol):
    """A change to a table's rows or columns that comes before its roles are assigned."""

    def apply(self, table: "Table") -> None:
        """Change the table, by replacing its frame and never by writing into it."""


@dataclass
class Table:
    """A table with the columns that play each role, and what is needed to name a place in it.

    A file's index is the row number that a spreadsheet would show, or the number of a record.
    """

    name: str
    frame: pd.DataFrame
    columns: dict[str, pd.Series] = field(default_factory=dict)
    left_out: Counter[str] = field(default_factory=Counter)
    remarks: list[str] = field(default_factory=list)
    spelling: Spelling = field(default_factory=Spelling)
    unit: str = "row"
    is_file: bool = True
    blank_is_answer: bool = True
    """Whether a blank label can say that no class is true. In a wide table it is no answer."""
    origins: Origins | None = None
    """Set if several files were joined, or if a file stands for a worker."""
    layout: str = ""
    """What kind of table this is, such as "a wide table"."""
    described: dict[str, str] = field(default_factory=dict)
    """Where a role came from, in words, if not from the one column that its name tells."""
    made_from: dict[Hashable, str] = field(default_factory=dict)
    """Likewise for a column that a step made, whichever role it gets."""
    content: str | None = None
    """The columns that hold the items' content, as ``--features`` names them."""
    tick_sep: str | None = None
    """What stands between the ticks in a cell, if the user said so."""
    is_sample: bool = False
    """Whether these are only the first rows, so that an item may have further answers."""
    reopen: "Callable[[Reading], Table] | None" = None
    """Opens the start of the same files under other options, so that a hint can be tried."""
    steps: tuple[Step, ...] = ()
    """The steps that have been applied to the table since it was opened."""
    export: "Export | None" = None
    """The questions and ids, once a step has parsed the table as a labelling tool's export."""
    cache: dict[Hashable, tuple[pd.DataFrame, object]] = field(default_factory=dict, init=False)
    """See `cached`."""

    def copy(self) -> Self:
        """A table that can be changed without changing this one. No cell is copied."""
        table = replace(
            self,
            columns=dict(self.columns),
            left_out=self.left_out.copy(),
            remarks=list(self.remarks),
            described=dict(self.described),
            made_from=dict(self.made_from),
        )
        table.cache = dict(self.cache)
        return table

    def after(self, step: Step) -> Self:
        """A copy of the table, with this step applied."""
        step.apply(table := self.copy())
        table.steps, table.cache = (*self.steps, step), {}
        return table

    def origin(self, role: str) -> str:
        """Where a role came from, in words."""
        name = self.columns[role].name
        if role == "worker" and self.origins and self.origins.workers:
            return "each file"
        if name == "":
            return "the column with no name"
        if name in self.made_from:
            return self.made_from[name]
        return self.described.get(role, "the tool's own" if name is None else repr(str(name)))

    def how_read(self) -> str:
        """A sentence that names the layout, and the column that plays each role."""
        order = dict.fromkeys(["item", "worker", *self.columns])
        roles = [r for r in order if r in self.columns and r not in ("gold", "share")]
        found = "; ".join(f"{role}: {self.origin(role)}" for role in roles)
        return f"From {self.name}, {self.layout or 'a table'} ({found})."

    def lengthen(self, rows: np.ndarray, layout: str, **columns: pd.Series) -> None:
        """Take these roles, whose answers came from the rows at the positions ``rows``."""
        self.frame, self.columns = self.frame.iloc[rows, :0], columns
        self.layout, self.blank_is_answer = layout, False

    def notes(self) -> list[str]:
        """The rows that were left out, and how the rest was read, in words."""
        lines = [
            f"Left out {count(n, self.unit)} of {self.name}: {why}."
            for why, n in self.left_out.items()
            if n
        ]
        return lines + self.remarks

    def check_not_empty(self) -> None:
        """Refuse a table whose every row was left out, and say why they were."""
        if not len(self.frame):
            raise InputError(" ".join([f"{self.name}: no answer is left.", *self.notes()]))

    def place(self, position: int) -> str:
        """Where the row at this position is, for a message."""
        if self.origins:
            return self.origins.place(self.frame.index[position])
        return f"{self.name}, {self.unit} {self.frame.index[position]}"

    def column(self, name: Hashable) -> pd.Series:
        """The only column of this name."""
        if name not in self.frame:
            raise no_column(self.name, self.frame, name)
        found = self.frame[name]
        if isinstance(found, pd.DataFrame):
            raise InputError(
                f"{self.name}: {found.shape[1]} columns are called {name!r}; rename one"
            )
        return found

    def drop(self, rows: np.ndarray | pd.Series, why: str) -> None:
        """Leave out the rows where ``rows`` is true, and count them."""
        rows = np.asarray(rows, bool)
        if rows.any():
            self.left_out[why] += int(rows.sum())
            self.frame = self.frame[~rows]

    def assign(self, roles: Roles) -> None:
        """Give each role its column, by the given name or a usual one."""
        names = find_roles(self.name, list(self.frame), roles)
        self.columns |= {role: self.column(name) for role, name in names.items()}

    def ids(self, role: str, needed: np.ndarray | bool = True) -> tuple[np.ndarray, pd.Index]:
        """Encode the item or worker column, which may not be blank in the ``needed`` rows."""
        if role == "worker" and self.origins and self.origins.workers:
            self.columns[role], notes = self.origins.as_workers(
                self.frame.index, self.columns[role]
            )
            self.remarks += notes
        try:
            codes, names = encode(self.columns[role])
        except (TypeError, ValueError, NotImplementedError) as error:
            raise InputError(f"{self.name}: each {role} must be text or a number") from error
        if codes.min() < 0 and (missing := (codes < 0) & needed).any():
            raise InputError(f"{self.place(int(missing.argmax()))}: the {role} is blank")
        if len(lost := spoilt(names)):
            self.remarks.append(
                f"Warning: a spreadsheet seems to have spoilt {count(len(lost), role)} in "
                f"{self.name}, so several may be read as one: {first_few(lost)}."
            )
        return codes, names.rename(role)

    def with_id(self, role: str, codes: np.ndarray, given: np.ndarray) -> np.ndarray:
        """Those of the ``given`` answers whose id is not blank. The others' rows are counted.

        If half of them lack it, the column is more likely the wrong one, or not filled down.
        """
        if codes.min() >= 0 or not (lacking := given & (codes < 0)).any():
            return given
        rows, every = (self.frame.index[x].nunique() for x in (lacking, given))
        place = self.place(int(lacking.argmax()))
        if 2 * rows >= every:
            raise InputError(
                f"{place}: the {role} is blank, as it is in {rows:,} of {count(every, self.unit)}; "
                "fill it in, or choose another column"
            )
        self.left_out[f"blank {role}"] += rows
        if 10 * rows > every:
            self.remarks.append(f"Warning: many answers have no {role}, as in {place}.")
        return given & ~lacking


def cached(parse: Callable[[Table, *_Args], _Parsed]) -> Callable[[Table, *_Args], _Parsed]:
    """Keep what ``parse`` gives for as long as the table keeps its frame.

    Some layouts can be chosen only from the parsed cells. The reading then does not parse again.
    """

    @wraps(parse)
    def parse_once(table: Table, *args: *_Args) -> _Parsed:
        key = parse, args
        if key not in table.cache or table.cache[key][0] is not table.frame:
            table.cache[key] = table.frame, parse(table, *args)
        return cast(_Parsed, table.cache[key][1])

    return parse_once


def filled(column: pd.Series) -> np.ndarray:
    """Which cells are not blank."""
    return np.asarray(column.notna() if column.dtype.kind in "biuf" else trimmed(column) != "")


@dataclass(frozen=True)
class JoinItem:
    """A step that adds the column ``name``, for items that several columns name together."""

    name: str
    parts: tuple[Hashable, ...]

    @classmethod
    def listed_in(cls, table: Table, given: object) -> Self | None:
        """The step for an ``--item-col`` that lists several of the table's columns, if it does."""
        parts = item_parts(table.frame, given)
        names = tuple(find_column(table.name, table.frame, "item", part) for part in parts)
        return cls(str(given), names) if names else None

    def apply(self, table: Table) -> None:
        items = join_parts(table, [table.column(name) for name in self.parts])
        table.frame = table.frame.assign(**{self.name: items.array})
        table.described["item"] = " and ".join(repr(str(name)) for name in self.parts)


def join_parts(table: Table, parts: Sequence[pd.Series]) -> pd.Series:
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
