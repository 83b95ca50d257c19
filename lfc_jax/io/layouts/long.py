"""Layouts with a row for each answer: to one item, or to a pair of them."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from lfc_jax.data.codes import trimmed
from lfc_jax.data.kind import LabelKind
from lfc_jax.data.names import look_up
from lfc_jax.errors import InputError, first_few
from lfc_jax.io.labels.sets import from_ticks, read_ticks
from lfc_jax.io.layouts import Layout
from lfc_jax.io.table import Table, cached


@dataclass(frozen=True)
class Ticks:
    """A label that is written as a column of 0 and 1 for each class."""

    columns: tuple[Hashable, ...]

    def labels(self, table: Table, kind: LabelKind) -> pd.Series:
        """Each row's ticks as one cell, which is null where the row gives no answer."""
        label, missing = _joined_ticks(table, self.columns)
        if missing is None:
            return label
        return label.mask(kind.unanswered(table, self.columns, missing))


@dataclass(frozen=True)
class Long(Layout):
    """A column for each role. With no ``worker``, the votes are anonymous."""

    item: Hashable
    worker: Hashable
    label: Hashable | Ticks

    def assign(self, table: Table, kind: LabelKind) -> None:
        table.layout = table.layout or "a long table"
        table.columns = {"item": table.column(self.item)}
        if self.worker is not None:
            table.columns["worker"] = table.column(self.worker)
        if isinstance(self.label, Ticks):
            table.columns["label"] = self.label.labels(table, kind)
            table.described["label"] = f"the ticks in {first_few(self.label.columns)}"
            table.blank_is_answer = False
        else:
            table.columns["label"] = table.column(self.label)


@dataclass(frozen=True)
class Pairs(Layout):
    """The two items that were shown, and who won.

    ``label`` is a column, or `Ticks` for a win of the left, a win of the right and perhaps a tie.
    A ``label`` or ``worker`` of None leaves the role to an export among the steps, if there is one.
    """

    left: Hashable
    right: Hashable
    label: Hashable | Ticks = None
    worker: Hashable = None
    prompt: Hashable = None

    def assign(self, table: Table, kind: LabelKind) -> None:
        table.columns |= {"left": table.column(self.left), "right": table.column(self.right)}
        if isinstance(self.label, Ticks):
            sides = str(self.left), str(self.right)
            table.columns["label"] = ticked_side(table, self.label.columns, sides)
        elif self.label is not None:
            table.columns["label"] = table.column(self.label)
        assign_judge_and_prompt(table, self.worker, self.prompt)


@dataclass(frozen=True)
class Winners(Layout):
    """A winner and a loser, which play the roles ``left`` and ``right``.

    The role is ``tie`` in place of ``label``. A row is a tie if one of the columns ``ties`` is
    ticked, or if one of the columns ``verdicts`` says so.
    """

    winner: Hashable
    loser: Hashable
    ties: tuple[Hashable, ...] = ()
    verdicts: tuple[Hashable, ...] = ()
    worker: Hashable = None
    prompt: Hashable = None

    def assign(self, table: Table, kind: LabelKind) -> None:
        table.columns |= {"left": table.column(self.winner), "right": table.column(self.loser)}
        table.columns["tie"] = tied_rows(table, self.ties, self.verdicts)
        assign_judge_and_prompt(table, self.worker, self.prompt)


def without_markers(table: Table, names: Sequence[Hashable]) -> tuple[Table, np.ndarray | None]:
    """The table with blanks for the markers of ``--missing``, and where they were in ``names``."""
    if not table.spelling.missing:
        return table, None
    markers, frame = pd.Index(table.spelling.missing, dtype=object), table.frame.copy(deep=False)
    marked = [look_up(markers, trimmed(table.column(name))) >= 0 for name in names]
    for name, rows in zip(names, marked, strict=True):
        if rows.any():
            frame[name] = trimmed(frame[name]).mask(rows, "")
    return Table(table.name, frame, unit=table.unit), np.stack(marked, 1)


@cached
def _joined_ticks(table: Table, names: tuple[Hashable, ...]) -> tuple[pd.Series, np.ndarray | None]:
    unmarked, missing = without_markers(table, names)
    return from_ticks(read_ticks(unmarked, names), table.frame.index).rename("label"), missing


@cached
def ticked_side(table: Table, names: tuple[Hashable, ...], sides: tuple[str, str]) -> pd.Series:
    """Who won, from columns such as winner_model_a, winner_model_b and winner_tie."""
    found = read_ticks(table, names)
    ticks = np.array([found[name] for name in names])
    if (several := ticks.sum(0) > 1).any():
        raise InputError(f"{table.place(int(several.argmax()))}: two of {first_few(names)} are set")
    label = np.select(list(ticks), [*sides, "tie"][: len(names)], "" if len(names) == 3 else "tie")
    return pd.Series(label, table.frame.index, name=", ".join(map(str, names)))


@cached
def tied_rows(
    table: Table, ties: tuple[Hashable, ...], verdicts: tuple[Hashable, ...]
) -> pd.Series:
    """Whether each row of a winner and a loser is a tie after all."""
    tie = np.zeros(len(table.frame), bool)
    for ticked in read_ticks(table, ties).values():
        tie |= ticked
    for name in verdicts:
        tie |= trimmed(table.column(name)).str.lower().isin(["tie", "draw"]).to_numpy()
    return pd.Series(tie, table.frame.index)


def prompt_column(table: Table, name: Hashable) -> pd.Series:
    """A prompt may be a list of turns or of messages, which becomes its text."""
    column = table.column(name)
    if column.dtype != object and not isinstance(column.dtype, pd.ArrowDtype):
        return column
    return column.astype(object).map(lambda x: x if pd.api.types.is_scalar(x) else repr(x))


def assign_judge_and_prompt(table: Table, judge: Hashable, prompt: Hashable) -> None:
    """Give these two roles of pairwise votes their columns, where they have any."""
    if prompt is not None:
        table.columns["prompt"] = prompt_column(table, prompt)
    if judge is not None:
        column = table.column(judge)
        if column.dtype == object:  # A model that judges may be named by a list, with its prompt.
            column = column.map(lambda x: " ".join(map(str, x)) if isinstance(x, list) else x)
        table.columns["worker"] = column
