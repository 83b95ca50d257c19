"""A long table of annotations as arrays, with the names that the arrays stand for."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from lfc_jax.annotations import Annotations, Gold
from lfc_jax.errors import InputError, check_choice, count, first_few
from lfc_jax.io.labels import Labels, read_classes
from lfc_jax.io.names import encode, look_alikes
from lfc_jax.io.tables import Source, Table, read_table

REPEATS = ("last", "keep")


@dataclass(frozen=True)
class Crowd:
    """Annotations on the host, sorted by item and worker, so that row order changes nothing."""

    name: str
    item: np.ndarray
    worker: np.ndarray
    label: np.ndarray
    items: pd.Index
    workers: pd.Index
    classes: pd.Index
    left_out: Counter[str]
    notes: list[str] = field(default_factory=list)
    gold: Gold | None = None

    @property
    def has_sets(self) -> bool:
        """Whether the labels are candidate sets."""
        return self.label.dtype == bool

    def annotations(self) -> Annotations:
        """The annotations on the device."""
        return Annotations.create(
            self.item,
            self.worker,
            self.label,
            n_items=len(self.items),
            n_workers=len(self.workers),
            n_classes=len(self.classes),
        )

    def only(self, keep: np.ndarray) -> Self:
        """The annotations of the items where ``keep`` is true. All items and workers stay named."""
        rows = keep[self.item]
        return replace(self, item=self.item[rows], worker=self.worker[rows], label=self.label[rows])

    def describe(self) -> list[str]:
        """What was read and what was left out, a sentence to a line."""
        read = (
            f"Read {count(len(self.item), 'annotation')} of {count(len(self.items), 'item')} by "
            f"{count(len(self.workers), 'worker')}"
        )
        lines = [
            read + (f", in {count(len(self.classes), 'class')}." if len(self.classes) else ".")
        ]
        if self.has_sets:
            size = self.label.sum() / len(self.label)
            lines.append(f'Several ticks mean "one of these"; a set has {size:.2f} on average.')
        lines += [f"Left out {count(n, 'row')}: {why}." for why, n in self.left_out.items() if n]
        if len(alike := look_alikes(self.classes)):
            lines.append(
                f"Warning: these look alike, but are separate classes: {first_few(alike)}."
            )
        return lines + self.notes


def read_crowd(
    source: Source,
    *,
    repeats: str = "last",
    item_col: str | None = None,
    worker_col: str | None = None,
    label_col: str | None = None,
    read_labels: Callable[[Table], Labels] = read_classes,
) -> Crowd:
    """Read a table with a row for each annotation."""
    check_choice("repeats", repeats, REPEATS)
    roles = {"item": item_col, "worker": worker_col, "label": label_col}
    table = read_table(source, roles, "annotations")
    label, blank, classes = read_labels(table)
    item, items = read_ids(table, "item", ~blank)
    worker, workers = read_ids(table, "worker", ~blank)

    rows = np.flatnonzero(~blank)
    pair = item[rows].astype(np.int64) * len(workers) + worker[rows]
    order = _stable_order(pair)
    rows, pair = rows[order], pair[order]
    if repeats == "last":
        rows = rows[np.append(pair[1:] != pair[:-1], True)]
    left_out = table.left_out + Counter(
        {
            "blank label": int(blank.sum()),
            "replaced by the worker's later answer (--repeats keep counts them)": len(pair)
            - len(rows),
        }
    )
    item, kept_items = _drop_unused(item[rows], items)
    worker, workers = _drop_unused(worker[rows], workers)
    notes = []
    if unlabelled := len(items) - len(kept_items):
        lost = first_few(items[~items.isin(kept_items)])
        notes.append(f"No label for {count(unlabelled, 'item')} with only blanks: {lost}.")
    return Crowd(
        table.name, item, worker, label[rows], kept_items, workers, classes, left_out, notes
    )


def read_ids(
    table: Table, role: str, needed: np.ndarray | bool = True
) -> tuple[np.ndarray, pd.Index]:
    """Encode the item or worker column, which may not be blank in the ``needed`` rows."""
    try:
        codes, names = encode(table.columns[role])
    except TypeError as error:
        raise InputError(f"{table.name}: each {role} must be text or a number") from error
    if (missing := (codes < 0) & needed).any():
        raise InputError(f"{table.place(int(missing.argmax()))}: the {role} is blank")
    if table.delimiter and (broken := np.flatnonzero(names.astype(str).str.contains("\n"))).size:
        place = table.place(int(np.isin(codes, broken).argmax()))
        raise InputError(
            f"{place}: the {role} spans several lines; look for a stray quotation mark"
        )
    return codes, names.rename(role)


def _stable_order(keys: np.ndarray) -> np.ndarray:
    """A stable argsort. Sorting keys with their positions in the low bits is 5 times as fast."""
    bits = len(keys).bit_length()
    if int(keys.max()).bit_length() + bits > 63:
        return np.argsort(keys, kind="stable")
    return np.sort(keys << bits | np.arange(len(keys))) & (1 << bits) - 1


def _drop_unused(codes: np.ndarray, names: pd.Index) -> tuple[np.ndarray, pd.Index]:
    used = np.bincount(codes, minlength=len(names)) > 0
    if used.all():
        return codes, names
    return (np.cumsum(used, dtype=np.int32) - 1)[codes], names[used]
