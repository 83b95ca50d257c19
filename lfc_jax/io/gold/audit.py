"""An audit file: items for the user to check, and then the labels that they filled in."""

from collections.abc import Callable, Hashable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from lfc_jax.data.codes import as_text, trimmed
from lfc_jax.data.crowd import Crowd
from lfc_jax.data.files_read import FilesRead, unrecorded
from lfc_jax.data.names import look_up
from lfc_jax.errors import InputError, count, first_few
from lfc_jax.io.columns import called
from lfc_jax.io.destinations import is_stream
from lfc_jax.io.formats.tables import open_table
from lfc_jax.io.gold.classes import GoldSource, read_gold_table
from lfc_jax.io.output import check_output, write_table
from lfc_jax.io.reading import Reading
from lfc_jax.io.sources.files import PathLike
from lfc_jax.io.table import Table

STRATUM, STRATUM_SIZE = "stratum", "stratum_size"
"""In a draw that favours a class: which part of the items a row is from, and its size."""

_OUR_COLUMNS = ("item", "position", "token", STRATUM, STRATUM_SIZE)


class Checked(NamedTuple):
    """The true labels of some of a crowd's items."""

    name: str
    item: np.ndarray
    truth: np.ndarray
    """In the crowd's codes."""
    skipped: int
    """The items that were left blank, though later ones were filled in."""
    notes: list[str]
    weight: np.ndarray | None = None
    """How many items each stands for, if some were likelier to be drawn than others."""
    new_classes: Sequence[Hashable] = ()
    """The classes that the crowd lacks. Their codes follow those of its own."""
    whole: "Checked | None" = None
    """The sample as it was drawn, if gold items have been left out of this one."""

    @property
    def weights(self) -> np.ndarray:
        """`weight`, or 1 for each item."""
        return np.ones(len(self.item)) if self.weight is None else self.weight

    def where(self, keep: np.ndarray) -> "Checked":
        """Some of the items."""
        weight = None if self.weight is None else self.weight[keep]
        return self._replace(item=self.item[keep], truth=self.truth[keep], weight=weight)

    def evenly_drawn(self) -> np.ndarray:
        """Which items make the largest sample that favours none: the first of each weight."""
        turn = pd.Series(self.weights).groupby(self.weights).cumcount().to_numpy()
        size = pd.Series(self.weights).groupby(self.weights).transform("size").to_numpy()
        return turn + 1 <= size * self.weights / self.weights.max() + 0.5


def check_unfilled(path: PathLike) -> None:
    """Refuse to replace any file but an empty one, or an audit file that nobody has written in."""
    if is_stream(path) or not Path(path).is_file() or not Path(path).stat().st_size:
        return
    try:
        with unrecorded():
            table = open_table(path, {"item": None, "label": None}, "audit")
    except InputError as error:
        raise InputError(
            f"{path}: exists, and is no blank audit file; choose another name"
        ) from error
    theirs = [column for name, column in table.frame.items() if name not in _OUR_COLUMNS]
    if table.remarks or any((trimmed(column) != "").any() for column in theirs):
        raise InputError(
            f"{path}: has been filled in, and is not overwritten; read it with --audit, or choose "
            "another name"
        )


def write_sheet(sheet: pd.DataFrame, items: pd.Index, path: PathLike, read: FilesRead) -> None:
    """Write some of a crowd's ``items`` to be checked, with ids that read back as they are."""
    check_output(path, read)
    check_unfilled(path)
    if items.dtype.kind not in "iu":
        # A workbook rounds fractions, and each format spells dates in its own way.
        text = as_text(items).take(items.get_indexer(pd.Index(sheet["item"])))
        sheet = sheet.assign(item=text.to_pandas())
    write_table(sheet, path)


def open_audit(source: GoldSource, reading: Reading) -> Table:
    """An audit is written as gold labels are."""
    table = read_gold_table(
        source, reading.get("item_col"), reading.get("label_col"), "audit", reading
    )
    if (trimmed(table.columns["label"]) == "").all():
        raise InputError(
            f"{table.name}: every label is blank; fill in each item's true label, and save the file"
        )
    if called(table.frame, "confidence") and called(table.frame, "annotations"):
        table.remarks.append(
            f"Warning: {table.name} looks like this program's own output. Its labels are no check "
            "unless somebody has verified each of them."
        )
    return table


def read_checked(
    crowd: Crowd, table: Table, read: Callable[[Table], tuple[pd.Series, list[str]]]
) -> Checked:
    """``read`` gives the truth of each item that has a label, and notes."""
    truth, notes = read(table)
    item = look_up(crowd.items, truth.index)
    if (item < 0).all():
        raise InputError(
            f"{table.name}: none of its items ({first_few(truth.index, 3)}) is in {crowd.name} "
            f"({first_few(crowd.items, 3)})"
        )
    if (item < 0).any():
        absent = truth.index[item < 0]
        notes.append(
            f"Warning: left out {count(len(absent), 'audited item')} with no annotation: "
            f"{first_few(absent)}."
        )
    # The rows were drawn in a random order, so to stop early biases nothing.
    row_item, names = table.ids("item", False)
    ours = np.where(np.append(look_up(crowd.items, names), -1)[row_item] >= 0, row_item, -1)
    weight = _weights(table, ours, look_up(names, truth.index[item >= 0]), len(crowd.items))
    row_item = row_item[row_item >= 0]
    filled = (look_up(truth.index, names) >= 0)[row_item]
    last = np.flatnonzero(filled)[-1]
    skipped = names[np.unique(row_item[:last][~filled[:last]])]
    skipped = skipped[look_up(crowd.items, skipped) >= 0]
    values = truth[item >= 0].to_numpy()
    if not crowd.sentences:  # Tags stay ragged.
        values = np.array(values.tolist())
    return Checked(table.name, item[item >= 0], values, len(skipped), notes, weight)


def _weights(
    table: Table, row_item: np.ndarray, checked: np.ndarray, items: int
) -> np.ndarray | None:
    """For a stratified draw, the size of each checked item's stratum over the number checked."""
    if STRATUM not in table.frame or STRATUM_SIZE not in table.frame:
        return None
    stratum, size = (
        pd.to_numeric(trimmed(table.column(name)), errors="coerce").to_numpy(float, na_value=np.nan)
        for name in (STRATUM, STRATUM_SIZE)
    )
    rows = pd.DataFrame({"stratum": stratum, "size": size}, row_item)[row_item >= 0]
    strata = rows.drop_duplicates()
    too_many = strata["size"].sum() > items
    if too_many or not (strata > 0).all(axis=None) or strata["stratum"].duplicated().any():
        raise InputError(
            f"{table.name}: its {STRATUM} and {STRATUM_SIZE} are not those of one draw; keep them "
            "as --audit-out wrote them, and do not join the rows of two draws"
        )
    rows = rows[~rows.index.duplicated()].loc[checked]
    if rows["stratum"].nunique() < len(strata):
        raise InputError(
            f"{table.name}: no item of one {STRATUM} is checked yet; fill in more rows from the top"
        )
    return (rows["size"] / rows.groupby("stratum")["size"].transform("size")).to_numpy()
