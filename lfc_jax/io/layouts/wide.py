"""Layouts with several answers in a row: a column for each worker, item, class or numbered slot."""

import re
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from lfc_jax.data.codes import trimmed
from lfc_jax.data.kind import LabelKind
from lfc_jax.data.names import look_up
from lfc_jax.errors import InputError, first_few
from lfc_jax.io.columns import all_names, bare_name, is_of_an_export, is_pattern, no_column
from lfc_jax.io.exports.export import Question
from lfc_jax.io.labels.numbers import read_numbers
from lfc_jax.io.labels.sets import object_column
from lfc_jax.io.layouts import Layout, row_ids
from lfc_jax.io.layouts.nested import BETWEEN, cell_values, shape_of
from lfc_jax.io.limits import MAX_CLASSES, MAX_COUNTED_VOTES, MAX_WORKERS, check_limit
from lfc_jax.io.table import Table, cached, filled, join_parts

_NO_ANSWER = {"na", "n/a", "nan", "null", "?", "-", "--", ".", "-1", "-99", "-999", "999"}


@dataclass(frozen=True)
class Wide(Layout):
    """A row for each item and a column for each worker. With no ``item``, the rows are numbered."""

    item: Hashable
    workers: tuple[Hashable, ...]
    anonymous: bool = False

    def assign(self, table: Table, kind: LabelKind) -> None:
        _stack(table, row_ids(table, self.item), self.workers, "item", "worker")
        if self.anonymous:
            del table.columns["worker"]


@dataclass(frozen=True)
class Transposed(Layout):
    """A row for each worker and a column for each item. With no ``worker``, rows are numbered."""

    worker: Hashable
    items: tuple[Hashable, ...]

    def assign(self, table: Table, kind: LabelKind) -> None:
        _stack(table, row_ids(table, self.worker, "worker"), self.items, "worker", "item")


@dataclass(frozen=True)
class Counts(Layout):
    """Votes with no worker, as a count or a share for each class.

    ``columns`` has one for each class, or one whose cells are lists or maps. Or it is one column
    of numbers, and ``label`` is the column of each row's class. Fractions are always shares.
    """

    item: Hashable
    columns: tuple[Hashable, ...]
    label: Hashable = None
    are_shares: bool = False

    def assign(self, table: Table, kind: LabelKind) -> None:
        """Make a row of each vote, or of each class that has a share."""
        kind.check_countable()
        classes, amounts = class_amounts(table, self.columns)
        ids = row_ids(table, self.item)
        if are_shares := self.are_shares or bool((amounts % 1).any()):
            amounts = _as_shares(table, amounts, ids, self.label is not None)
            times = (amounts > 0).astype(np.int64)
        else:
            remedy, most = "give them as shares, with --share-cols", int(amounts.sum(1).max())
            check_limit(table.name, int(amounts.sum()), MAX_COUNTED_VOTES, "votes", remedy)
            check_limit(table.name, most, MAX_WORKERS, "votes in a row", remedy)
            times = amounts.astype(np.int64)
        # A row with no vote stays as a blank one, so that its item is counted.
        times = np.column_stack([times, ~times.any(1)])
        row, column = np.divmod(np.repeat(np.arange(times.size), times.ravel()), times.shape[1])
        column[column == len(classes)] = -1
        what = "shares" if are_shares else "counts"
        if self.label is not None:
            labels = table.column(self.label).iloc[row].where(column >= 0)
            table.described["label"] = f"{labels.name!r} with {what} in {self.columns[0]!r}"
        else:
            labels = pd.Series(pd.Categorical.from_codes(column, classes), name="label")
            table.described["label"] = f"the {what} in {first_few(self.columns)}"
        table.lengthen(row, f"a table of {what}", item=ids.iloc[row], label=labels)
        if are_shares:
            table.columns["share"] = pd.Series(amounts[row, column])


@dataclass(frozen=True)
class Slots(Layout):
    """Several answers in a row, in columns that are numbered alike: ``doc_1``, ``quality_1``, ...

    ``label`` is a pattern such as ``quality_*``. The parts of the ``item``, and the ``worker``, are
    columns or patterns, and columns go together where the ``*`` stands for the same text. If only
    the label is a pattern, each slot is an item of its own. With no ``item`` or ``worker``, an
    export's own counts; failing that, the rows are numbered, or the votes are anonymous.
    """

    item: tuple[Hashable, ...]
    worker: Hashable
    label: str
    anonymous: bool = False

    def assign(self, table: Table, kind: LabelKind) -> None:
        export, size, columns = table.export, len(table.frame), unique_columns(table)
        answers = self._paired_answers(table)

        lists: list[Hashable] = []  # The item's columns that list an id for each slot.

        def stacked(name: Hashable, role: str) -> pd.Series:
            if is_pattern(columns, name):
                each = slot_columns(table, name, role, self.label)
                return pd.concat([each[s] for s in answers], ignore_index=True).rename(str(name))
            own = getattr(export, role, None) if name is None else None
            column = row_ids(table, name) if own is None else own
            if role == "item" and (members := _by_place(table, column, list(answers))):
                lists.append(name)
                return pd.concat(members, ignore_index=True).rename(str(name))
            return pd.concat([column] * len(answers), ignore_index=True)

        parts = [stacked(name, "item") for name in self.item or [None]]
        found = {"label": pd.concat(answers.values(), ignore_index=True).rename(self.label)}
        if export and any(question.commas for question in export.questions.values()):
            split, notes = kind.split_commas(found["label"])
            found["label"], table.remarks = split.rename(self.label), table.remarks + notes
        has_worker = self.worker is not None or (export is not None and export.worker is not None)
        if has_worker and not self.anonymous:
            found["worker"] = stacked(self.worker, "worker")
        item = table.described.get("item") or " and ".join(repr(part.name) for part in parts)
        item_varies = bool(lists) or any(is_pattern(columns, name) for name in self.item)
        worker_varies = is_pattern(columns, self.worker)
        if not item_varies and not worker_varies:
            parts.append(pd.Series(np.repeat(list(answers), size)))
            item += " and the place in the row"
        if (item_varies or not worker_varies) and is_pattern(columns, table.content):
            inputs = {bare_name(n): x for n, x in columns.items() if not is_of_an_export(n)}
            content = by_slot(columns.items(), table.content)
            if (content := content or by_slot(inputs.items(), table.content)).keys() == {*answers}:
                each = [content[slot] for slot in answers]
                found["content"] = pd.concat(each, ignore_index=True).rename(table.content)
        found["item"] = parts[0] if len(parts) == 1 else join_parts(table, parts)
        golds = [(n, q.gold) for n, q in _row_questions(table).items() if q.gold is not None]
        if export and (gold := by_slot(golds, export.bare(self.label))):
            blank = pd.Series(None, table.frame.index, object)
            found["gold"] = pd.concat([gold.get(s, blank) for s in answers], ignore_index=True)
        # The last row of a batch is often short of items.
        unused = np.any([trimmed(found[r]) == "" for r in ("item", "worker") if r in found], 0)
        keep = np.flatnonzero(~(unused & trimmed(found["label"]).isin(["", "[]"]).to_numpy()))
        if not len(keep):
            raise InputError(f"{table.name}: every label is blank")
        keep = keep[np.argsort(keep % size, kind="stable")]
        layout = f"{export.title if export else 'a table'} with {len(answers)} answers in a row"
        table.described["item"] = item
        table.lengthen(keep % size, layout, **{role: x.iloc[keep] for role, x in found.items()})
        table.blank_is_answer = export is None or export.item is not None

    def _paired_answers(self, table: Table) -> dict[str, pd.Series]:
        """A pattern may catch more, such as a practice question, that goes with no item."""
        answers, columns = slot_answers(table, self.label), unique_columns(table)
        for role, name in [*(("item", part) for part in self.item), ("worker", self.worker)]:
            found = (
                slot_columns(table, name, role, self.label)
                if is_pattern(columns, name)
                else answers
            )
            if lacking := [slot for slot in answers if slot not in found]:
                names = all_names(self.label.replace("*", slot) for slot in lacking)
                table.remarks.append(
                    f"Warning: passed over {names}, for which no column {name!r} names the {role}."
                )
                answers = {slot: x for slot, x in answers.items() if slot in found}
        if not answers:
            raise InputError(f"{table.name}: no answer in {self.label!r} has an item and a worker")
        return answers


def _by_place(table: Table, column: pd.Series, slots: list[str]) -> list[pd.Series]:
    """If each cell lists its row's items, the column of those that go with each numbered slot."""
    if len(slots) < 2 or not all(map(str.isdecimal, slots)):
        return []
    if shape_of(column) is list:
        cells: list[list] = [x if isinstance(x, list) else [x] for x in cell_values(table, column)]
    else:
        cells = [BETWEEN.split(x) for x in trimmed(column)]
        # Texts have commas too, but not equally many with no space in between.
        if max(map(len, cells)) != len(slots) or any(" " in x for cell in cells for x in cell):
            return []
    first = min(map(int, slots))
    is_run = first < 2 and sorted(map(int, slots)) == list(range(first, first + len(slots)))
    longest = int(np.argmax([len(cell) for cell in cells]))
    if not is_run or len(cells[longest]) != len(slots):
        raise InputError(
            f"{table.place(longest)}: {column.name!r} lists {len(cells[longest])} items, and the "
            f"answers are numbered {first_few(slots)}; each item needs one answer"
        )
    padded = [cell + [None] * (len(slots) - len(cell)) for cell in cells]
    return [object_column(cell[int(slot) - first] for cell in padded) for slot in slots]


def _stack(table: Table, ids: pd.Series, names: Sequence[Hashable], down: str, across: str) -> None:
    """``ids`` play the role ``down``, and the columns ``names`` the role ``across``.

    An item with no answer keeps a blank row.
    """
    markers = pd.Index(table.spelling.missing, dtype=object)
    rows, cells = [], []
    for name in names:
        column = table.column(name)
        given = filled(column)
        if len(markers):
            given = given & (look_up(markers, trimmed(column)) < 0)
        rows.append(np.flatnonzero(given))
        cells.append(column.iloc[rows[-1]])
    row, place = np.concatenate(rows), np.repeat(range(len(rows)), list(map(len, rows)))
    if not row.size:
        raise InputError(f"{table.name}: every label is blank")
    label = pd.concat([x for x in cells if len(x)], ignore_index=True).rename("label")
    if not len(markers):
        _warn_of_markers(table, label)
    by_row = down == "item"
    unanswered = np.setdiff1d(np.arange(len(ids if by_row else names)), row if by_row else place)
    if unanswered.size:
        row, place = (
            np.append(row, unanswered * by_row),
            np.append(place, unanswered * (not by_row)),
        )
        label = label.astype(object) if label.dtype.kind in "biu" else label
        label = label.reindex(range(len(row)))
    headers = pd.Series(pd.Categorical.from_codes(place, pd.Index(list(names))))
    layout = "a wide table" if by_row else "a table with a row for each worker"
    table.lengthen(row, layout, **{down: ids.iloc[row], across: headers, "label": label})
    table.described |= {across: f"each of {first_few(names)}", "label": "their cells"}


def _warn_of_markers(table: Table, label: pd.Series) -> None:
    seen = {cell.removesuffix(".0") for cell in trimmed(label).unique()}
    if found := sorted(cell for cell in seen if cell.casefold() in _NO_ANSWER):
        table.remarks.append(
            f"Warning: read as an answer: {first_few(found)}; if that marks a missing one, give "
            f"--missing={found[0]}."
        )


@cached
def class_amounts(table: Table, names: tuple[Hashable, ...]) -> tuple[pd.Index, np.ndarray]:
    """The classes that these columns count, and the amounts ``[rows, classes]``.

    A blank, or a marker of ``--missing``, is 0.
    """
    cells = pd.DataFrame({name: table.column(name).array for name in names})
    if len(names) == 1 and shape_of(cells.iloc[:, 0]):
        cells = _spread(table, table.column(names[0]))
    values, blank = read_numbers(table, cells)
    if table.spelling.missing:
        markers = pd.Index(table.spelling.missing, dtype=object)
        blank |= np.stack([look_up(markers, column) >= 0 for _, column in cells.items()], 1)
    if (bad := ~blank & ~(values >= 0)).any():
        row, column = map(int, np.argwhere(bad)[0])
        raise InputError(
            f"{table.place(row)}: {cells.columns[column]!r} holds "
            f"{first_few([cells.iloc[row, column]])}, which is no count or share of the votes"
        )
    if not (values := np.where(blank, 0, values)).any():
        raise InputError(f"{table.name}: every count is 0")
    return cells.columns, values


def _spread(table: Table, column: pd.Series) -> pd.DataFrame:
    """``{"cat": 2, "dog": 1}``, or ``[2, 1]`` in the order of ``--classes``, as columns."""
    cells, declared = cell_values(table, column), table.spelling.classes
    size = len(declared) or next((len(cell) for cell in cells if isinstance(cell, list)), 0)
    for position, cell in enumerate(cells):
        if isinstance(cell, list) and len(cell) == size:
            cells[position] = dict(zip(declared or range(size), cell, strict=True))
        elif cell is not None and not isinstance(cell, dict):
            raise InputError(
                f"{table.place(position)}: {column.name!r} holds {first_few([cell])}, and not a "
                "number for each class"
            )
    maps = [cell if isinstance(cell, dict) else {} for cell in cells]
    classes = dict.fromkeys(key for cell in maps for key in cell)
    check_limit(table.name, len(classes), MAX_CLASSES, "classes", "choose another column")
    if len(classes) < 2:
        raise InputError(f"{table.name}: {column.name!r} counts fewer than two classes")
    return pd.DataFrame(maps, columns=list(classes), dtype=object)


def _as_shares(table: Table, amounts: np.ndarray, ids: pd.Series, is_long: bool) -> np.ndarray:
    """Each item's shares must come to 1, or to 100, but for rounding."""
    item = np.where(filled(ids), pd.factorize(ids.astype(str))[0], -1 - np.arange(len(ids)))
    totals = pd.Series(amounts.sum(1)).groupby(item).transform("sum")
    total = totals.to_numpy()
    whole = 100 if np.median(total[total > 0]) > 10 else 1
    if (bad := (total > 0) & (np.abs(total / whole - 1) > 0.05)).any():
        position = int(bad.argmax())
        raise InputError(
            f"{table.place(position)}: the item's shares come to {total[position]:g}, and not to "
            f"{whole}; name {'a row' if is_long else 'a column'} for every class, once for each "
            "item. Counts are whole numbers"
        )
    return np.asarray(amounts / np.where(total > 0, total, 1)[:, None])


def unique_columns(table: Table) -> dict[Hashable, pd.Series]:
    """The columns whose names no other column has."""
    return {name: table.column(name) for name in table.frame.columns.drop_duplicates(keep=False)}


def by_slot(columns: Iterable[tuple[Hashable, pd.Series]], pattern: object) -> dict[str, pd.Series]:
    """The named columns that fit a pattern, by what its ``*`` stands for."""
    before, _, after = str(pattern).partition("*")
    fits = re.compile(f"{re.escape(before)}(.+){re.escape(after)}", re.I)
    return {m[1]: column for name, column in columns if (m := fits.fullmatch(str(name)))}


@cached
def slot_answers(table: Table, label: str) -> dict[str, pd.Series]:
    """Each slot's answers: those of an export's questions that fit ``label``, or else columns."""
    questions = [(name, question.answers) for name, question in _row_questions(table).items()]
    columns, bare = unique_columns(table), table.export.bare(label) if table.export else label
    if answers := by_slot(questions, bare) or by_slot(columns.items(), label):
        return answers
    raise no_column(table.name, columns, label)


def slot_columns(table: Table, pattern: Hashable, role: str, label: str) -> dict[str, pd.Series]:
    """The columns of ``pattern`` by slot. Some must go with the `slot_answers` of ``label``."""
    columns, slots = unique_columns(table), slot_answers(table, label)
    found = by_slot(columns.items(), pattern)
    if not found.keys() & slots.keys():
        raise InputError(
            f"{table.name}: {label!r} has answers with no {role}: there is no column "
            f"{all_names(str(pattern).replace('*', slot) for slot in slots)}; the columns are "
            f"{all_names(columns)}"
        )
    return found


def _row_questions(table: Table) -> dict[str, Question]:
    """The questions of an export that have one answer in each row."""
    questions = table.export.questions if table.export else {}
    return {name: question for name, question in questions.items() if question.rows is None}
