"""Gold labels: an ``item,label`` table, matched to a crowd's items and classes."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from lfc_jax.annotations import Gold
from lfc_jax.errors import InputError, count, first_few
from lfc_jax.io.crowd import Crowd, read_ids
from lfc_jax.io.labels import Labels, read_classes
from lfc_jax.io.names import look_up
from lfc_jax.io.tables import Source, Table, read_table

GoldSource = Source | pd.Series | Mapping[Any, Any]


def read_gold_table(
    source: GoldSource, item_col: str | None = None, label_col: str | None = None
) -> Table:
    """The columns may have the usual names, or the names that were given for the annotations."""
    if isinstance(source, pd.Series | Mapping):
        series = pd.Series(source)
        source = pd.DataFrame({"item": series.index, "label": series.array})
    return read_table(source, {"item": item_col, "label": label_col}, "gold", or_usual=True)


def read_gold(
    table: Table, read_labels: Callable[[Table], Labels] = read_classes
) -> tuple[pd.Series, list[str]]:
    """One label for each item, and notes on the rows that were left out.

    An item may repeat, but only with the same label.
    """
    label, blank, classes = read_labels(table)
    if label.ndim == 2:
        place = table.place(int((label.sum(1) > 1).argmax()))
        raise InputError(f"{place}: a gold label must be one class, not a set")
    item, items = read_ids(table, "item", ~blank)
    rows = pd.DataFrame({"item": item, "label": classes[label] if len(classes) else label})
    rows = rows[~blank].drop_duplicates()
    if (clash := rows["item"].duplicated()).any():
        position = int(rows.index[clash][0])
        name = first_few([items[item[position]]])
        raise InputError(f"{table.place(position)}: item {name} has two different gold labels")
    table.left_out += Counter({"blank label": int(blank.sum())})
    gold = pd.Series(rows["label"].array, items[rows["item"].to_numpy()], name="label")
    return gold, table.notes()


def with_classes(crowd: Crowd, labels: pd.Series | pd.Index, source: str) -> Crowd:
    """The crowd with any class that only these gold labels use."""
    names = pd.Index(labels.unique())
    new = names[look_up(crowd.classes, names) < 0].sort_values()
    if len(new) == len(names):
        raise InputError(
            f"{source}: none of its labels ({first_few(names, 3)}) is a class in "
            f"{crowd.name} ({first_few(crowd.classes, 3)})"
        )
    if new.empty:
        return crowd
    label = np.pad(crowd.label, [(0, 0), (0, len(new))]) if crowd.has_sets else crowd.label
    note = f"Only the gold labels use {count(len(new), 'class')}: {first_few(new)}."
    return replace(
        crowd, label=label, classes=crowd.classes.append(new), notes=[*crowd.notes, note]
    )


def with_gold(crowd: Crowd, table: Table) -> Crowd:
    """The crowd with these gold labels, and with any class that only they use."""
    gold, notes = read_gold(table)
    item = look_up(crowd.items, gold.index)
    if (item < 0).all():
        raise InputError(
            f"{table.name}: none of its items ({first_few(gold.index, 3)}) is in {crowd.name} "
            f"({first_few(crowd.items, 3)})"
        )
    if (item < 0).any():
        absent = gold.index[item < 0]
        notes.append(
            f"Left out {count(len(absent), 'gold item')} with no annotation: {first_few(absent)}."
        )
    gold, item = gold[item >= 0], item[item >= 0]
    crowd = with_classes(crowd, gold, table.name)
    truth, known = np.zeros(len(crowd.items), np.int32), np.zeros(len(crowd.items), bool)
    truth[item], known[item] = look_up(crowd.classes, gold), True
    notes.append(f"Fixed {count(int(known.sum()), 'item')} at the gold label.")
    return replace(crowd, gold=Gold(truth, known), notes=crowd.notes + notes)
