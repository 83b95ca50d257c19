"""Ids are only sure to mean one thing within a file. Where joined files may disagree, ask."""

import numpy as np
import pandas as pd

from lfc_jax._numerics import ragged
from lfc_jax.data.codes import trimmed
from lfc_jax.errors import InputError, count, first_few
from lfc_jax.io.table import Table

LAST_FILE = "last-file"

_CONTENT = ("text", "sentence", "image", "audio", "video", "html", "url")
_SAMPLE = 20_000


def check_copies(tables: list[Table]) -> None:
    """Refuse two files with the same rows, whose votes would count twice or replace each other."""
    seen: dict[object, list[Table]] = {}
    for table in tables:
        frame = table.frame
        alike = seen.setdefault((frame.shape, repr(frame.iloc[[0, -1]].to_numpy().tolist())), [])
        for other in alike:
            if frame.equals(other.frame):
                raise InputError(
                    f"{table.name}: has the same rows as {other.name}; leave out the copy, or give "
                    "--file-is-worker if two people gave the same answers"
                )
        alike.append(table)


def check_repeats(
    table: Table, item: np.ndarray, worker: np.ndarray, cell: np.ndarray, values: np.ndarray
) -> list[str]:
    """Refuse to let one file's answer replace another's. Row i's is ``values[cell[i]]``."""
    if table.origins is None or len(table.origins.names) < 2 or table.origins.workers:
        return []
    key = item.astype(np.int64) * (int(worker.max()) + 2) + worker
    ordered = np.sort(key[cell >= 0])
    if not (again := ordered[1:][ordered[1:] == ordered[:-1]]).size:
        return []
    rows = np.flatnonzero(pd.Series(key).isin(again).to_numpy() & (cell >= 0))
    file = table.origins.file_of(table.frame.index[rows])
    # Within a file, the last answer counts as ever.
    last = ~pd.DataFrame({"key": key[rows], "file": file}).duplicated(keep="last").to_numpy()
    rows = rows[last][np.argsort(key[rows[last]], kind="stable")]
    same = key[rows[1:]] == key[rows[:-1]]
    earlier, later = rows[:-1][same], rows[1:][same]
    if not later.size:
        return []
    values = ragged.comparable(values)
    differ = (values[cell[earlier]] != values[cell[later]]).reshape(len(later), -1).any(1)
    if differ.any():
        one, other = (table.place(int(x[differ.argmax()])) for x in (earlier, later))
        raise InputError(
            f"{other}: the same worker's id gave this item another answer in {one} "
            f"({count(len(later), 'answer')} in all recur); give --file-is-worker if the files are "
            f"different people's, --repeats {LAST_FILE} if the later file corrects the earlier, or "
            "--repeats keep to count both"
        )
    return [
        f"Warning: {count(len(later), 'answer')} of one file recur in another under the same "
        f"worker's id, and count once, as in {table.place(int(later[0]))}; give --file-is-worker "
        "if the files are different people's."
    ]


def check_items(table: Table, is_chosen: bool) -> None:
    """Whether the files name their items alike. ``is_chosen`` says that the user named the ids."""
    origins = table.origins
    if origins is None or len(origins.names) < 2 or "item" not in table.columns:
        return
    content = [name for name in table.frame if str(name).lower() in _CONTENT]
    content = [x for x in content if all(x != role.name for role in table.columns.values())]
    if not content and not origins.workers:
        return
    file = origins.file_of(table.frame.index)
    rows = np.flatnonzero(pd.Series(file).groupby(file).cumcount() < _SAMPLE)

    def sampled(column: pd.Series) -> pd.Series:
        return trimmed(column.iloc[rows]).set_axis(rows)

    item, files = sampled(table.columns["item"]), pd.Series(file[rows], rows)
    is_shared = files.groupby(item).transform("nunique") > 1
    for name in [] if is_chosen else content[:1]:
        text = sampled(table.column(name))
        text = text[text != ""]
        differs = text.groupby(item).transform("nunique") > 1
        differs &= text.groupby([item, files]).transform("nunique") == 1
        if differs.any():
            row = int(differs.index[differs][-1])
            fault = (
                f"{table.place(row)}: item {first_few([item[row]])} has another {name!r} in an "
                f"earlier file; name the items with --item-col {name} if the files number them "
                "differently"
            )
            if str(name).lower() in ("text", "sentence") and 2 * differs.sum() > is_shared.sum():
                raise InputError(f"{fault}, or else give --item-col {table.columns['item'].name}")
            table.remarks.append(f"Warning: {fault}.")
        elif origins.workers and not is_shared.any() and (files.groupby(text).nunique() > 1).any():
            raise InputError(
                f"{table.name}: the files have the same {name!r} under different ids; name the "
                f"items with --item-col {name}"
            )
    if origins.workers and not is_shared.any() and len(rows) == len(file):
        table.remarks.append(
            "Warning: no item is in two of the files; if they name the same items differently, "
            "choose a column that they share with --item-col."
        )
