"""A table of annotations as arrays, with the names that the arrays stand for."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Self, Unpack

import numpy as np
import pandas as pd

from lfc_jax.annotations import Annotations, Gold
from lfc_jax.errors import check_choice, count, first_few
from lfc_jax.io.codes import drop_unused, recode, release, trimmed
from lfc_jax.io.gold import with_known_answers
from lfc_jax.io.labels import Labels, read_classes, read_ratings
from lfc_jax.io.layouts import read_annotations
from lfc_jax.io.limits import MAX_WORKERS, check_limit
from lfc_jax.io.names import look_alikes, look_up
from lfc_jax.io.order import sort_annotations
from lfc_jax.io.reading import Reading, Spelling, check_reading
from lfc_jax.io.table import Table
from lfc_jax.io.tables import Source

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
    spelling: Spelling = field(default_factory=Spelling)

    @property
    def has_sets(self) -> bool:
        """Whether the labels are candidate sets."""
        return self.label.dtype == bool

    def find_classes(self, labels: Any) -> np.ndarray:
        """The code of each label from another file, or -1. Case counts only if it did here."""
        return look_up(self.classes, labels, self.spelling.keep_case)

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
            size = np.count_nonzero(self.label) / len(self.label)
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
    read_labels: Callable[[Table], Labels] = read_classes,
    **reading: Unpack[Reading],
) -> Crowd:
    """Read annotations in any format and layout. See docs/input.md for the options."""
    check_reading("read_crowd", reading)
    table = read_annotations(source, reading, numeric=read_labels is read_ratings)
    return to_crowd(table, read_labels(table), reading.get("repeats", "last"))


def to_crowd(table: Table, labels: Labels, repeats: str) -> Crowd:
    """Encode and sort. The table gives up its columns, so that a large one is not held twice."""
    check_choice("repeats", repeats, REPEATS)
    cell, values, classes = labels
    given = cell >= 0
    table.frame = table.frame.iloc[:, :0].copy()
    worker, workers = table.ids("worker", given)
    remedy = "choose the column of workers with --worker-col"
    check_limit(table.name, len(workers), MAX_WORKERS, "workers", remedy)
    del table.columns["worker"], table.columns["label"]
    item, items = table.ids("item", given)
    del table.columns["item"]
    release(len(item))
    known = _known_answers(table, item, items)

    notes = list(table.remarks)
    if blank := len(given) - int(np.count_nonzero(given)):
        cell = cell[given]
        item, used = drop_unused(item[given], len(items))
        if not used.all():
            lost = (
                f"{count(int((~used).sum()), 'item')} with only blanks: {first_few(items[~used])}"
            )
            notes.append(f"No label for {lost}.")
        items = items[used]
        worker, used = drop_unused(worker[given], len(workers))
        workers = workers[used]
    item, worker, cell, followed = sort_annotations(item, worker, cell)
    if replaced := int(np.count_nonzero(followed)) * (repeats == "last"):
        item, worker, cell = item[~followed], worker[~followed], cell[~followed]
    if values.dtype == bool and values[drop_unused(cell, len(values))[1]].sum(1).max() == 1:
        values = values.argmax(1).astype(np.int32)
    left_out = table.left_out + Counter(
        {
            "blank label": blank,
            "replaced by the worker's later answer (--repeats keep counts them)": replaced,
        }
    )
    label = recode(cell, values) if values.ndim == 1 and len(classes) else values[cell]
    names = items, workers, classes
    crowd = Crowd(table.name, item, worker, label, *names, left_out, notes, spelling=table.spelling)
    return crowd if known is None else with_known_answers(crowd, known)


def _known_answers(table: Table, item: np.ndarray, items: pd.Index) -> Table | None:
    """The gold labels that an export carries beside its answers."""
    if "gold" not in table.columns:
        return None
    rows = (trimmed(table.columns["gold"]) != "").to_numpy() & (item >= 0)
    if not rows.any():
        return None
    columns = {"item": pd.Series(items[item[rows]]), "label": table.columns["gold"][rows]}
    return replace(table, frame=table.frame[rows], columns=columns, remarks=[])
