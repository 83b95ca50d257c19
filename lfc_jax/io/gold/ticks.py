"""Gold labels where several classes can be true: lists of classes, or a column for each class."""

from dataclasses import replace

import numpy as np
import pandas as pd

from lfc_jax.annotations import Gold
from lfc_jax.data.codes import trimmed
from lfc_jax.data.crowd import Crowd
from lfc_jax.errors import InputError, count, first_few
from lfc_jax.io.columns import candidates, is_unnamed
from lfc_jax.io.gold.classes import GOLD, GoldSource, match_gold, open_gold
from lfc_jax.io.labels.cells import parse_cells, tick_matrix
from lfc_jax.io.labels.sets import read_ticks
from lfc_jax.io.reading import Reading
from lfc_jax.io.table import Table

UNKNOWN = -1
"""Beside 1 for a true class and 0 for a false one."""


def open_true_ticks(crowd: Crowd, source: GoldSource, reading: Reading, what: str) -> Table:
    """It has no ``label`` if its columns are the classes."""
    given = reading.get("item_col"), reading.get("label_col")
    table, roles = open_gold(source, *given, what, reading)
    has_label = bool(candidates(table.frame, "label", roles["label"]))
    by_class = not has_label and (crowd.find_classes(table.frame.columns) >= 0).any()
    table.assign({"item": roles["item"]} if by_class else roles)
    table.spelling = crowd.spelling._replace(classes=())
    return table


def read_true_ticks(crowd: Crowd, table: Table, blank_is_none: bool) -> tuple[pd.Series, list[str]]:
    """For each item that says anything, a row with 1, 0 or `UNKNOWN` for each class; and notes."""
    table = table.copy()
    read = _from_lists if "label" in table.columns else _from_columns
    truth = read(crowd, table, blank_is_none)
    given = (truth != UNKNOWN).any(1)
    if not given.any():
        raise InputError(f"{table.name}: every label is blank")
    item, items = table.ids("item", given)
    rows = pd.DataFrame(truth).assign(item=item)[given]
    table.left_out["blank label"] += int((~given).sum())
    table.left_out["the same item and label again"] += int(rows.duplicated().sum())
    rows = rows.drop_duplicates()
    if (clash := rows["item"].duplicated()).any():
        raise InputError(
            f"{table.place(int(rows.index[clash][0]))}: item "
            f"{first_few(items[rows['item'][clash]], 1)} has two rows that differ; write all of "
            "its classes in one cell, as joy|love"
        )
    names = items[rows.pop("item").to_numpy()]
    return pd.Series(list(rows.to_numpy(np.int8)), names), table.notes()


def with_true_ticks(crowd: Crowd, table: Table, what: str = GOLD) -> Crowd:
    """An item counts as known if all of its classes are."""
    gold, notes = read_true_ticks(crowd, table, blank_is_none=True)
    crowd, item, gold = match_gold(
        replace(crowd, notes=crowd.notes + notes), gold, table.name, what
    )
    matched = []
    truth = np.full((len(crowd.items), len(crowd.classes)), UNKNOWN, np.int8)
    if crowd.gold is not None:
        truth[:] = crowd.gold.label
    given = np.stack(gold.tolist())
    truth[item] = np.where(given == UNKNOWN, truth[item], given)
    known = (truth != UNKNOWN).all(1)
    if partly := len(item) - int(known[item].sum()):
        matched.append(f"Of those, {partly:,} are known for only some of the classes.")
    if empty := int((given == 0).all(1).sum()):
        matched.append(f"{count(empty, f'{what} item')} with no true class.")
    return replace(crowd, gold=Gold(truth, known), notes=crowd.notes + matched)


def _from_lists(crowd: Crowd, table: Table, blank_is_none: bool) -> np.ndarray:
    parsed = parse_cells(table)
    code = crowd.find_classes(parsed.classes)
    strange = parsed.classes[(code < 0) & (parsed.classes.astype(str).str.lower() != "none")]
    if len(strange):
        raise InputError(
            f"{table.name}: has labels that are no class in {crowd.name}: {first_few(strange)}. "
            "List every class with --classes; or, if the labels say whether one class is true, "
            f"give their column that class's name ({first_few(crowd.classes, 3)})"
        )
    # A null has the code -1, and so takes the last row, which has no tick.
    ticks = np.pad(tick_matrix(table, parsed), [(0, 1), (0, 0)])
    truth = (ticks @ (code[:, None] == np.arange(len(crowd.classes)))).astype(np.int8)
    blank = np.array([*(isinstance(x, str) and not x.strip() for x in parsed.cells), True])
    truth[np.append(parsed.marked, False) | (blank & (not blank_is_none))] = UNKNOWN
    return truth[parsed.cell]


def _from_columns(crowd: Crowd, table: Table, blank_is_none: bool) -> np.ndarray:
    """Where a file spells out any "no", a blank is unknown; among bare ticks, it is a "no"."""
    code = crowd.find_classes(table.frame.columns)
    names = list(table.frame.columns[code >= 0])
    ticks = np.stack(list(read_ticks(table, names).values()), 1)
    blank = np.stack([(trimmed(table.column(name)) == "").to_numpy() for name in names], 1)
    if (ticks | blank).all():
        blank &= blank.all(1, keepdims=True) & (not blank_is_none)
    truth = np.full((len(ticks), len(crowd.classes)), UNKNOWN, np.int8)
    truth[:, code[code >= 0]] = np.where(blank, UNKNOWN, ticks)
    item = table.columns["item"].name
    if unused := [x for x in table.frame.columns[code < 0] if x != item and not is_unnamed(x)]:
        table.remarks.append(f"Not used, as no class has their name: {first_few(unused)}.")
    return truth
