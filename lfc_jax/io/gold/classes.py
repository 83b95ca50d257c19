"""Gold labels: an ``item,label`` table, matched to a crowd's items and classes."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from lfc_jax.annotations import Gold
from lfc_jax.data.crowd import Crowd
from lfc_jax.data.kind import Labels
from lfc_jax.data.names import look_up
from lfc_jax.errors import InputError, count, first_few
from lfc_jax.io.columns import Roles, candidates
from lfc_jax.io.detect import find_gold
from lfc_jax.io.detect.detector import Search
from lfc_jax.io.formats.tables import open_table, or_usual
from lfc_jax.io.labels.cells import read_classes, read_ratings
from lfc_jax.io.labels.kinds import CLASSES
from lfc_jax.io.labels.sets import ticks_of
from lfc_jax.io.reading import Reading
from lfc_jax.io.sources.parts import Parts, Source, gather
from lfc_jax.io.table import Table

GoldSource = Source | pd.Series | Mapping
GOLD, CORRECTED = "gold", "corrected"
"""What the notes call the labels of ``--gold``, and those of ``--corrections``."""


def read_gold_table(
    source: GoldSource,
    item_col: str | None = None,
    label_col: str | None = None,
    what: str = "gold",
    reading: Reading | None = None,
) -> Table:
    """The columns may have the usual names, or the names that were given for the annotations.

    Of the annotations' ``reading``, the encoding holds, and so does a lack of any header.
    """
    table, roles = open_gold(source, item_col, label_col, what, reading)
    options: Reading = {"item_col": roles["item"], "label_col": roles["label"]}
    return Search(table, CLASSES, options).run(find_gold).read()


def open_gold(
    source: GoldSource,
    item_col: str | None,
    label_col: str | None,
    what: str,
    reading: Reading | None = None,
) -> tuple[Table, Roles]:
    """The table before its columns are assigned, and those of the given names that it has."""
    if isinstance(source, pd.Series | Mapping):
        series = pd.Series(source)
        source = pd.DataFrame({"item": series.index.to_flat_index(), "label": series.array})
    roles = {"item": item_col, "label": label_col}
    source, reading = gather(source, what), reading or {}
    options: Reading = {"encoding": reading.get("encoding")}
    if reading.get("no_header"):
        roles = dict.fromkeys(roles)
        options["no_header"] = not _has_header(source, what, options)
    table = open_table(source, roles, what, reading=options)
    table.tick_sep = reading.get("tick_sep")
    return table, or_usual(table, roles)


def _has_header(source: Parts, what: str, options: Reading) -> bool:
    try:
        table = open_table(source, {"item": None, "label": None}, what, reading=options)
    except InputError:
        return False
    return any(candidates(table.frame, role) for role in ("item", "label"))


def read_gold(
    table: Table, read_labels: Callable[[Table], Labels] = read_classes
) -> tuple[pd.Series, list[str]]:
    """One label for each item, and notes on the rows that were left out.

    An item may repeat, but only with the same label.
    """
    table = table.copy()
    rows, items, is_set = _rows(table, read_labels(table))
    if is_set.any():
        place = table.place(int(rows.index[is_set][0]))
        raise InputError(f"{place}: a gold label must be one class, not a set")
    table.left_out["blank label"] += len(table.frame) - len(rows)
    table.left_out["the same item and label again"] += int(rows.duplicated().sum())
    rows = rows.drop_duplicates()
    if (clash := rows["item"].duplicated()).any():
        place, name = (
            table.place(int(rows.index[clash][0])),
            first_few(items[rows["item"][clash]], 1),
        )
        raise InputError(f"{place}: item {name} has two different gold labels")
    return _by_item(rows, items), table.notes()


def with_classes(
    crowd: Crowd, labels: pd.Series | pd.Index, source: str, what: str = GOLD
) -> Crowd:
    """The crowd with any class that only these gold labels use."""
    names = pd.Index(labels.unique())
    if (crowd.find_classes(names) < 0).all():
        raise InputError(
            f"{source}: none of its labels ({first_few(names, 3)}) is a class in "
            f"{crowd.name} ({first_few(crowd.classes, 3)})"
        )
    return _with_new_classes(crowd, names, what)


def with_gold(crowd: Crowd, table: Table, what: str = GOLD) -> Crowd:
    """The crowd with these gold labels, and with any class that only they use."""
    gold, notes = read_gold(replace(table, spelling=crowd.spelling))
    crowd, item, gold = match_gold(
        replace(crowd, notes=crowd.notes + notes), gold, table.name, what
    )
    crowd = with_classes(crowd, gold, table.name, what)
    return fixed_at(crowd, item, crowd.find_classes(gold), [])


def match_gold(
    crowd: Crowd, gold: pd.Series, source: str, what: str = GOLD
) -> tuple[Crowd, np.ndarray, pd.Series]:
    """The crowd with notes on them, the codes of its items that have a gold label, and those."""
    notes = []
    item = look_up(crowd.items, gold.index)
    if (item < 0).all():
        raise InputError(
            f"{source}: none of its items ({first_few(gold.index, 3)}) is in {crowd.name} "
            f"({first_few(crowd.items, 3)})"
        )
    if (item < 0).any():
        absent = gold.index[item < 0]
        notes.append(
            f"Left out {count(len(absent), f'{what} item')} with no annotation: "
            f"{first_few(absent)}."
        )
    other, gold, item = gold[item < 0], gold[item >= 0], item[item >= 0]
    notes.append(f"Fixed {count(len(item), 'item')} at the {what} label.")
    if crowd.other_gold is not None:
        other = pd.concat([crowd.other_gold.drop(other.index, errors="ignore"), other])
    return replace(crowd, notes=crowd.notes + notes, other_gold=other), item, gold


def with_known_answers(crowd: Crowd, table: Table) -> Crowd:
    """Hold an export's control tasks at their known answer, where that is one class or number."""
    if note := crowd.kind.unused_gold_note:
        return replace(crowd, notes=[*crowd.notes, note])
    try:
        labels = read_classes(table) if len(crowd.classes) else _read_known_ratings(table)
    except InputError as error:
        if len(crowd.classes):
            raise
        note = f"Warning: the export's own gold answers are not used: {error}."
        return replace(crowd, notes=[*crowd.notes, note])
    rows, items, is_set = _rows(table, labels)
    with_sets = rows["item"][is_set | rows["label"].isna()]
    rows = rows.drop_duplicates()
    unsure = rows["item"].isin(with_sets) | rows["item"].duplicated(keep=False)
    gold = _by_item(rows[~unsure], items)
    item = look_up(crowd.items, gold.index)
    gold, item = gold[item >= 0], item[item >= 0]
    notes = []
    if len(item):
        notes.append(f"Fixed {count(len(item), 'item')} at the export's own gold answer.")
    if several := rows["item"][unsure].nunique():
        notes.append(f"Not fixed: {count(several, 'item')} with several gold answers.")
    if gold.empty:
        return replace(crowd, notes=crowd.notes + notes)
    if not len(crowd.classes):
        crowd = fixed_at(crowd, item, gold.to_numpy(float), notes)
    else:
        crowd = _with_new_classes(crowd, pd.Index(gold.unique()))
        crowd = fixed_at(crowd, item, crowd.find_classes(gold), notes)
    return replace(crowd, anchors=crowd.known)


def fixed_at(crowd: Crowd, item: np.ndarray, label: np.ndarray, notes: list[str]) -> Crowd:
    """The crowd with these gold codes or numbers, in place of any that the same items had."""
    n = len(crowd.items)
    truth, known = np.zeros(n, np.int32 if len(crowd.classes) else float), np.zeros(n, bool)
    if crowd.gold is not None:
        truth[:], known[:] = crowd.gold
    truth[item], known[item] = label, True
    return replace(crowd, gold=Gold(truth, known), notes=crowd.notes + notes)


def _read_known_ratings(table: Table) -> Labels:
    """A cell that accepts several ratings is NaN."""
    column = table.columns["label"]
    several = column.map(lambda x: isinstance(x, str) and len(ticks_of(x)) > 1).to_numpy(bool)
    single = column.astype(object).where(~several, "0")
    cell, values, classes = read_ratings(replace(table, columns={"label": single}))
    return Labels(cell, np.where(several, np.nan, values), classes)


def _rows(table: Table, labels: Labels) -> tuple[pd.DataFrame, pd.Index, np.ndarray]:
    """The item's code and the label of each row that has one, and which labels are sets."""
    cell, values, classes = labels
    item, items = table.ids("item", cell >= 0)
    given = np.flatnonzero(cell >= 0)
    label, is_set = values[cell[given]], np.zeros(len(given), bool)
    if label.ndim == 2:
        label, is_set = label.argmax(1), label.sum(1) > 1
    columns = {"item": item[given], "label": classes[label] if len(classes) else label}
    return pd.DataFrame(columns, given), items, is_set


def _by_item(rows: pd.DataFrame, items: pd.Index) -> pd.Series:
    return pd.Series(rows["label"].array, items[rows["item"].to_numpy()], name="label")


def _with_new_classes(crowd: Crowd, names: pd.Index, what: str = GOLD) -> Crowd:
    new = names[crowd.find_classes(names) < 0]
    if new.empty:
        return crowd
    new = new[new.astype(str).argsort()]
    label = np.pad(crowd.label, [(0, 0), (0, len(new))]) if crowd.has_sets else crowd.label
    note = f"Only the {what} labels use {count(len(new), 'class')}: {first_few(new)}."
    return replace(
        crowd, label=label, classes=crowd.classes.append(new), notes=[*crowd.notes, note]
    )
