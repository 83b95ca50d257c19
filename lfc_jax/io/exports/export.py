"""What every tool's export comes down to."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple, cast

import numpy as np
import pandas as pd

from lfc_jax.data.codes import trimmed
from lfc_jax.errors import InputError, first_few
from lfc_jax.io.columns import candidates
from lfc_jax.io.labels.sets import Record
from lfc_jax.io.reading import Hint
from lfc_jax.io.table import SEPARATOR, Table

INPUTS = ("text", "image", "audio", "video", "html", "url")


class Caveat(NamedTuple):
    """A reason to stop and ask, unless the user gave one of the options ``settled_by``."""

    message: str
    settled_by: tuple[str, ...]
    hints: tuple[Hint, ...] = ()


@dataclass(frozen=True)
class Question:
    """The answers to one question: one for each row of the table, unless ``rows`` is given."""

    answers: pd.Series
    gold: pd.Series | None = None
    rows: np.ndarray | None = None
    """The position in the table of each answer's row, where a row may have several or none."""
    part: pd.Series | None = None
    """Which of a row's items each answer is about, such as one of a task's pictures."""
    holds: str | None = None
    """What the answers are, if no classes or numbers. If None, a look at them tells."""
    wording: str = ""
    listed: bool = True
    """If not, it is read only when it is asked for by name."""
    commas: bool = False
    """Whether the tool writes several ticks with commas between them."""
    notes: tuple[str, ...] = ()
    caveat: Caveat | None = None


@dataclass(frozen=True)
class Export:
    """``item`` and ``worker`` have a cell for each row of the table, or are None if none is named.

    ``notes`` say how the only listed question was told from the rest. ``hint`` ends the error for
    several questions, with another way to read them.
    """

    title: str
    item: pd.Series | None
    worker: pd.Series | None
    questions: dict[str, Question]
    prefix: str = ""
    suffix: str = ""
    notes: list[str] = field(default_factory=list)
    hint: str = ""
    caveat: Caveat | None = None

    def bare(self, column: str) -> str:
        """A column's name without what the tool puts around every answer's."""
        has_prefix = column.lower().startswith(self.prefix.lower())
        return (column[len(self.prefix) :] if has_prefix else column).removesuffix(self.suffix)


def headers(table: Table) -> dict[str, str]:
    """The columns' names, by their lower case without spaces."""
    return {name.replace(" ", "").lower(): name for name in table.frame if isinstance(name, str)}


def prefixed(table: Table, prefix: str) -> dict[str, pd.Series]:
    """The columns that start with ``prefix``, by the rest of their names."""
    names = [name for name in table.frame if str(name).lower().startswith(prefix.lower())]
    return {str(name)[len(prefix) :].strip(): table.column(name) for name in names}


def lowered(table: Table, column: str) -> pd.Series:
    """One of the `headers` as lower-case text, which is blank if the column is not there."""
    if name := headers(table).get(column):
        return trimmed(table.column(name)).str.lower()
    return pd.Series("", table.frame.index, str)


def drop_where(table: Table, column: str, values: tuple[str, ...], why: str) -> None:
    """Leave out the rows with one of these lower-case values, if the column is there."""
    if column in headers(table):
        table.drop(lowered(table, column).isin(values), why)


def oldest_first(table: Table, time: str, number: str) -> None:
    """Sort the rows by their time, or else by a serial number, so that a later answer counts."""
    keys = (
        pd.to_numeric(lowered(table, number).astype(object), errors="coerce"),
        pd.to_datetime(
            lowered(table, time).str.upper(), errors="coerce", format="ISO8601", utc=True
        ),
    )
    # A stray row, such as a footer, has neither, and must not leave the others unsorted.
    known = keys[0].notna() | keys[1].notna()
    if ranks := [key.rank().fillna(0).to_numpy() for key in keys if key[known].notna().all()]:
        table.frame = table.frame.iloc[np.lexsort(ranks)]


def least_in_group(texts: pd.Series, keys: list[pd.Index | np.ndarray]) -> pd.Series:
    """``texts.groupby(keys).transform("min")``, for which pandas would loop over the groups."""
    codes, ordered = pd.factorize(texts, sort=True)
    least = pd.Series(codes).groupby(keys).transform("min")
    return pd.Series(ordered[least.to_numpy()], texts.index)


def joined_names(columns: Iterable[pd.Series]) -> pd.Series:
    """Name items by several columns. One column keeps its type."""
    first, *rest = columns
    if not rest:
        return first
    names = trimmed(first)
    for column in rest:
        names = names + SEPARATOR + trimmed(column).set_axis(first.index)
    return names.rename(SEPARATOR.join(str(c.name) for c in (first, *rest) if c.name is not None))


def records(table: Table) -> list[Record]:
    """Each row as an object."""
    return cast(list[Record], table.frame.to_dict("records"))


@contextmanager
def in_record(table: Table, position: int, what: str) -> Iterator[None]:
    """Name the place of a record that has not the structure that its tool gives it."""
    try:
        yield
    except (AttributeError, LookupError, TypeError, ValueError, RecursionError) as error:
        raise InputError(f"{table.place(position)}: not {what}: {error!r}") from error


def tell_from_data(
    columns: Mapping[str, pd.Series], item: pd.Series, sure: list[str]
) -> tuple[list[str], list[str]]:
    """The columns that seem to hold answers and not the tasks' inputs, and a note on the others.

    ``sure`` are known to hold answers. Answers differ between the workers of a task. Failing
    that, they have a label's name or recur from task to task.
    """
    others = [name for name in columns if name.lower() not in INPUTS] or list(columns)
    if not others:
        return [], []
    text = pd.DataFrame(
        {n: trimmed(columns[n]).str.normalize("NFKC").str.casefold().array for n in others}
    )
    by_task = text.groupby(trimmed(item).to_numpy())
    differ, first = by_task.nunique().max() > 1, by_task.first()
    recur = [name for name in others if first[name][first[name] != ""].duplicated().any()]
    named = [name for name in others if candidates([name], "label")]
    answers = [*sure, *differ.index[differ]] or [*named, *recur] or others
    data = first_few([name for name in columns if name not in answers], 12)
    note = f"Taken for the tasks' data, and not for answers: {data} (--question chooses)."
    return answers, [note] if data else []
