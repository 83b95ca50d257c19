"""Signs that answers were misread, whatever the layout and however the options were chosen.

A hint that leads to one of them is not given. A reading that shows one stops, or warns.
"""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from lfc_jax.data.codes import trimmed
from lfc_jax.errors import first_few
from lfc_jax.io.columns import all_names, candidates, is_unnamed, mentions, says_when
from lfc_jax.io.detect.detector import Detector, Doubt, Search, coded, groups, n_groups
from lfc_jax.io.detect.shapes import free_text_share, reads_plain_values, shape_in, task_for
from lfc_jax.io.detect.wide import lost_workers
from lfc_jax.io.exports.export import FREE_TEXT
from lfc_jax.io.labels.numbers import looks_numeric
from lfc_jax.io.layouts import Layout
from lfc_jax.io.layouts.exported import Exported
from lfc_jax.io.layouts.long import Long
from lfc_jax.io.layouts.wide import Wide
from lfc_jax.io.table import Table

INSPECT = "Run lfc inspect to see the columns and the possible readings"


class Tally(NamedTuple):
    """Of the ``answers`` that a layout found, how many were ``kept``, and on how many ``items``."""

    answers: int
    kept: int
    items: int

    def flaws(self, detector: Detector, *, expects_overlap: bool) -> Iterator[str]:
        """``expects_overlap`` says that one answer for each item would be a surprise."""
        if self.answers - self.kept > detector.many_lost * self.answers:
            yield "most rows went as repeats; check the item and worker columns"
        if expects_overlap and self.kept == self.items > 3:
            yield "each item has only one answer; check the item column"


def check_answers(search: Search, layout: Layout, long: Table) -> Iterator[Doubt]:
    """The doubts that the first answers raise. ``long`` is the table as ``layout`` reads it."""
    size = search.detector.sample_cells
    item, label = (long.columns[role].iloc[:size] for role in ("item", "label"))
    if reads_plain_values(search.kind) and not long.spelling.classes:
        if _are_copies(search.detector, item, label):
            fault = (
                f"{long.name}: each label ({long.origin('label')}) is a copy of its item, as "
                f"{first_few(label, 1)} is; choose the answers with --label-col"
            )
            stops = not looks_numeric(label).all()  # Numbered items may each be a class.
            yield Doubt(fault if stops else f"Warning: {fault}.", stops=stops, is_flaw=True)
        elif not isinstance(layout, Exported):  # An export's questions were looked at already.
            yield from _other_shapes(long, item, label)
    if lost := _lost_workers(search, layout, long):
        fault = f"Warning: not read as workers, though they look like it: {all_names(lost)}."
        yield Doubt(fault, stops=False, is_flaw=True)


def _are_copies(detector: Detector, item: pd.Series, label: pd.Series) -> bool:
    """A few numbered items may have their own numbers for labels by chance."""
    items, labels = trimmed(item).to_numpy(), trimmed(label).to_numpy()
    given = labels != ""
    if given.sum() < 4 or (items == labels)[given].mean() < 0.98:
        return False
    return not looks_numeric(label[given]).all() or len(set(labels)) >= detector.enough_rows


def _other_shapes(long: Table, item: pd.Series, label: pd.Series) -> Iterator[Doubt]:
    what = shape_in(label)
    distinct = 0.0 if what else free_text_share(label, item)
    if not what and not distinct:
        return
    fault = f"{long.name}: the answers ({long.origin('label')}) are {what or FREE_TEXT}"
    if (task := task_for(what or FREE_TEXT)) is None:
        yield Doubt(f"{fault}, which are not supported", is_flaw=True)
    elif what or distinct > 0.7:
        yield Doubt(f"{fault}, and no classes or numbers", (task.when("you want them aggregated"),))
    else:  # The workers often agree to the letter, so a vote among the texts makes sense.
        yield Doubt(f"Warning: {fault}; only equal ones agree, unlike with {task}.", stops=False)


def _lost_workers(search: Search, layout: Layout, long: Table) -> list[Hashable]:
    """Columns of workers that are left out, or that have become a part of the item."""
    if isinstance(layout, Wide):
        return lost_workers(search, layout) if search.reading.get("worker_cols") else []
    if isinstance(layout, Long) and layout.worker is None:
        return possible_workers(search.detector, long, long.columns["item"])
    return [n for n in search.item_parts if candidates([n], "worker") and not mentions(n, "item")]


def possible_workers(detector: Detector, table: Table, item: pd.Series) -> list[Hashable]:
    """The columns whose values recur from item to item, and never within one."""
    head = table.frame.iloc[: detector.sample_cells]
    items = coded(item.iloc[: len(head)])
    sizes = np.bincount(groups(items))
    if len(head) - len(sizes) < detector.enough_rows:
        return []
    # Values that fell at random would meet within an item this often, over their number.
    pairs = int(sizes @ (sizes - 1)) // 2
    taken = [item.name, *(column.name for column in table.columns.values())]
    return [
        name
        for name, codes in detector.coded_columns(head).items()
        if name not in taken
        and not (says_when(name) or is_unnamed(name) or mentions(name, "label"))
        and codes.min() >= 0
        and pairs >= 7 * n_groups(codes)
        and n_groups(items, codes) == len(codes)
    ]
