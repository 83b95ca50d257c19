"""A file of checked labels, as ``--audit`` and ``--corrections`` read it.

The file is the only record. Every change takes its lock, starts from what it holds now, and is read
back before it takes the file's place, so other tabs, servers and editors lose nothing.
"""

import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from lfc_jax.data.codes import as_text, trimmed
from lfc_jax.data.files_read import unrecorded
from lfc_jax.data.names import look_up
from lfc_jax.errors import InputError, first_few
from lfc_jax.io.columns import called, find_roles, is_of_an_export
from lfc_jax.io.destinations import locked
from lfc_jax.io.formats.tables import open_table, or_usual
from lfc_jax.io.gold.audit import STRATUM
from lfc_jax.io.sources.decoding import EmptyError
from lfc_jax.io.table import JoinItem, Table
from lfc_jax.review.edits import Edit, Grid, check_nothing_lost, header_of, write_edited
from lfc_jax.review.forms import Answer, Form, Truth
from lfc_jax.tasks import find_task
from lfc_jax.tasks.task import Audits


class ConflictError(InputError):
    """The file no longer holds what the page took it to hold."""


@dataclass(frozen=True)
class Rows:
    """What a file holds.

    Attributes:
        ids, cells: Each row's item and label, as text.
        item: Each row's code in the crowd, or -1.
        truth: The label of each of the crowd's items that has one.
    """

    grid: Grid
    ids: list[str]
    cells: list[str]
    item: np.ndarray
    truth: dict[int, Truth]

    @property
    def is_stratified(self) -> bool:
        """Whether this is an audit in which some items were likelier to be drawn than others."""
        return STRATUM in self.grid.frame

    def position(self, item: int) -> int | None:
        """The item's first row that has a label, or else its first row."""
        rows = np.flatnonzero(self.item == item).tolist()
        return next((row for row in rows if self.cells[row]), rows[0] if rows else None)

    def cell(self, item: int) -> str:
        return "" if (row := self.position(item)) is None else self.cells[row]


class Change(NamedTuple):
    """A saved answer. ``before`` is what its cell held, or None if its row was added."""

    item: int
    answer: Answer
    before: str | None


class Sheet:
    """``what`` is the readers' name for the file. A blank label stands for ``blank``."""

    def __init__(self, path: Path, form: Form, what: str, blank: str = "") -> None:
        self.path, self.blank = path, blank
        self._form, self._what = form, what
        self._codes: dict[str, int] = {}
        self._meanings: dict[str, Truth] = {}
        self._read: tuple[bytes, Rows] | None = None

    def rows(self) -> Rows:
        """What the file holds now. A file that does not exist has no rows."""
        return self._current()[1]

    def add(self, items: Sequence[int], size: int) -> None:
        """Add blank rows for the first of these items that have none, until ``size`` have one."""
        with locked(self.path):
            content, rows = self._current()
            have = set(rows.item.tolist()) - {-1}
            new = [item for item in items if item not in have][: max(size - len(have), 0)]
            if new:
                self._save(content, rows, Edit(add=[(x, "") for x in self.ids(new)]), rows.truth)

    def fill(self, item: int, answer: Answer) -> Change | None:
        """Save an answer, unless the file has it already. Another label is never replaced."""
        with locked(self.path):
            content, rows = self._current()
            if item in rows.truth:
                if np.array_equal(rows.truth[item], answer.truth):
                    return None
                raise ConflictError(
                    f"Item {self._name(item)} already has the label "
                    f"{first_few([rows.cell(item) or self.blank])} in {self.path}, which was kept."
                )
            if (row := rows.position(item)) is None:
                edit = Edit(add=[(self.ids([item])[0], answer.cell)])
            else:
                edit = Edit(relabel=(row, answer.cell))
            self._save(content, rows, edit, rows.truth | {item: answer.truth})
            return Change(item, answer, None if row is None else rows.cells[row])

    def take_back(self, change: Change) -> None:
        """Undo `fill`, unless somebody has changed that row since."""
        item = change.item
        with locked(self.path):
            content, rows = self._current()
            changed = ConflictError(
                f"The row of item {self._name(item)} in {self.path} has been changed since, so it "
                "was kept."
            )
            row = rows.position(item)
            if row is None or rows.cells[row] != change.answer.cell:
                raise changed
            frame, *ours = rows.grid
            has_notes = (trimmed(frame.iloc[row].drop(ours).astype(object)) != "").any()
            if has_notes and self.blank:
                raise changed
            keeps_row = has_notes or change.before is not None
            edit = Edit(relabel=(row, change.before or "")) if keeps_row else Edit(remove=row)
            self._save(content, rows, edit, {i: x for i, x in rows.truth.items() if i != item})

    def ids(self, items: Sequence[int]) -> list[str]:
        """These items' ids, as a file spells them."""
        ids = as_text(self._form.crowd.items[list(items)]).to_pylist()
        self._codes.update(zip(ids, items, strict=True))
        return ids

    def _name(self, item: int) -> str:
        return first_few(self.ids([item]))

    def _content(self) -> bytes:
        try:
            return self.path.read_bytes()
        except FileNotFoundError:
            return b""

    def _current(self) -> tuple[bytes, Rows]:
        content = self._content()
        while self._read is None or self._read[0] != content:
            self._read = content, self._parse(self.path)
            content = self._content()  # Somebody may have written in the meantime.
        return self._read

    def _save(self, content: bytes, rows: Rows, edit: Edit, truth: dict[int, Truth]) -> None:
        target = Path(os.path.realpath(self.path))
        draft = target.with_name(f".{target.name}.draft{self.path.suffix}")
        try:
            write_edited(self.path, rows.grid, edit, draft)
            saved = self._parse(draft)
            ids = [x for row, x in enumerate(rows.ids) if row != edit.remove]
            if saved.ids != ids + [x for x, _ in edit.add] or not _are_equal(saved.truth, truth):
                raise InputError(
                    f"{self.path}: was not changed, as its items and labels would not read back "
                    "as they were given; look for a formula there, or a marker of --missing"
                )
            if self._content() != content:
                raise ConflictError(f"{self.path} was being edited. Give the answer again.")
            written = draft.read_bytes()
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
            _sync_folder(target.parent)
        except ConflictError:
            raise
        except InputError as error:
            raise InputError(str(error).replace(str(draft), str(self.path))) from error
        finally:
            draft.unlink(missing_ok=True)
        self._read = written, saved

    def _parse(self, path: Path) -> Rows:
        with unrecorded():
            grid = self._open(path)
        ids, cells = (trimmed(grid.frame[name]).tolist() for name in (grid.item, grid.label))
        # To look an id up hashes all the crowd's, so each is looked up once.
        if new := [x for x in ids if x not in self._codes]:
            self._codes.update(zip(new, look_up(self._form.crowd.items, new).tolist(), strict=True))
        item = np.array([self._codes[x] for x in ids], int)
        labels = pd.Series([cell or self.blank for cell in cells], grid.frame.index, dtype=object)
        no_answer = pd.Index(["", *self._form.crowd.spelling.missing], dtype=object)
        given = (item >= 0) & (look_up(no_answer, labels) < 0)
        return Rows(grid, ids, cells, item, self._truth(path, item[given], labels[given]))

    def _open(self, path: Path) -> Grid:
        reading = self._form.result.job.reading
        roles = {"item": reading.get("item_col"), "label": reading.get("label_col")}
        roles = dict.fromkeys(roles) if reading.get("no_header") else roles
        encoding = reading.get("encoding")
        if not path.exists() or not path.read_bytes().strip():
            return Grid(pd.DataFrame(columns=list(roles)), "item", "label")
        try:
            table = open_table(path, roles, self._what, reading={"encoding": encoding})
        except EmptyError:
            table = Table(str(path), pd.DataFrame(columns=header_of(path, encoding)))
        check_nothing_lost(path, table)
        frame = table.frame
        if called(frame, "confidence") and called(frame, "annotations"):
            raise InputError(f"{path}: is this program's own output, whose labels are no check")
        if JoinItem.listed_in(table, roles["item"]) or any(map(is_of_an_export, frame)):
            raise InputError(
                f"{path}: only a table with one item and one label column is filled in"
            )
        names = find_roles(table.name, list(frame), or_usual(table, roles))
        return Grid(frame, names["item"], names["label"])

    def _truth(self, path: Path, item: np.ndarray, labels: pd.Series) -> dict[int, Truth]:
        """Most answers add no new kind of cell, and the reader would take half of their time."""
        cells = dict(zip(item.tolist(), labels.tolist(), strict=True))
        if len(cells) < len(item):
            return self._read_truth(path, item, labels)
        # The other cells can change how one is read, as 0,5 does for 1.234.
        if cells and set(cells.values()) != self._meanings.keys():
            truth = self._read_truth(path, item, labels)
            self._meanings = {cells[code]: label for code, label in truth.items()}
        return {code: self._meanings[x] for code, x in cells.items() if x in self._meanings}

    def _read_truth(self, path: Path, item: np.ndarray, labels: pd.Series) -> dict[int, Truth]:
        """The task's own reader reads the labels, for a crowd that has only these items."""
        crowd, codes = self._form.crowd, np.unique(item)
        marking = find_task(self._form.result.task).require(Audits).marking
        frame = pd.DataFrame({"item": crowd.items[item], "label": labels.array}, labels.index)
        try:
            checked = marking(replace(crowd, items=crowd.items[codes], gold=None)).read(frame, {})
        except InputError:
            with unrecorded():  # This fails too, and names the file and its row.
                marking(crowd).read(path, self._form.result.job.reading)
            raise
        return dict(zip(codes[checked.item].tolist(), checked.truth, strict=True))


def _are_equal(one: dict[int, Truth], other: dict[int, Truth]) -> bool:
    return one.keys() == other.keys() and np.array_equal(
        np.array(list(one.values())), np.array([other[item] for item in one])
    )


def _sync_folder(folder: Path) -> None:
    """A new name survives a power cut only once its folder is on the disk. Windows has no way."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
