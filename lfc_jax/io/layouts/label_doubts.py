"""Signs that another column is the label, or that a label is several votes."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from lfc_jax.data.codes import trimmed
from lfc_jax.errors import InputError, first_few
from lfc_jax.io.columns import all_names, candidates, mentions, says_when, simplify, words
from lfc_jax.io.labels.numbers import looks_numeric
from lfc_jax.io.layouts.objects import first_values, shape_of
from lfc_jax.io.layouts.sample import groups, n_groups, varies
from lfc_jax.io.reading import flag
from lfc_jax.io.table import Table

_FEW_CLASSES = 20
# Usual names of the label that often name a fact about the item.
_OF_THE_ITEM = {"gold", "truth", "true", "class", "category", "tag", "response"}


def check_ticks(table: Table, column: pd.Series, otherwise: str) -> None:
    """Nobody ticks a class twice, so such a list holds several workers' votes."""
    for cell in first_values(column) if shape_of(column) is list else []:
        if isinstance(cell, list) and len(set(map(str, cell))) < len(cell):
            raise InputError(
                f"{table.name}: {column.name!r} holds {first_few([cell])}, which names a class "
                f"twice; if it lists the row's votes, give {flag('votes-col', column.name)}, "
                f"and if it is one answer, {otherwise}"
            )


def check_label(
    table: Table,
    items: np.ndarray,
    workers: np.ndarray,
    labels: np.ndarray,
    others: Mapping[Any, np.ndarray],
    label: pd.Series,
    frame: pd.DataFrame,
    numeric: bool,
) -> None:
    """Answers differ between an item's workers. Look for another column that does."""
    answers = [
        name
        for name, codes in others.items()
        if varies(codes, items)
        and not says_when(name)
        and (varies(codes, labels) or varies(labels, codes))
        and (numeric or n_groups(codes) <= max(_FEW_CLASSES, n_groups(labels)))
    ]
    stock = _stock(label)
    named = [name for name in answers if mentions(name, "label")]
    same = [name for name in answers if _overlap(stock, _stock(frame[name]))]
    is_usual = simplify(label.name) == "label"
    if varies(labels, items):
        usual = [name for name in answers if candidates([name], "label")]
        rivals: Sequence[Hashable] = [name for name in usual if name in same or not is_usual]
        if named and not rivals:
            table.remarks.append(f"Not used: {all_names(named)}; --label-col chooses the label.")
        why = ""
    else:
        may_be_input = bool(words(label.name) & _OF_THE_ITEM)
        # Any column of small numbers has a rating's values, so that alone says little.
        is_telling = may_be_input or not looks_numeric(label).all()
        rivals = [name for name in answers if name in named or (name in same and is_telling)]
        is_text = trimmed(label).str.count(" ").mean() > 3 and n_groups(labels) > 10
        if is_text or (may_be_input and len(items) - n_groups(items) >= 20):
            rivals = [
                name for name in answers if name in rivals or _agreed(others[name], items, workers)
            ]
        why = f" (an item's workers never differ in {label.name!r})"
    if rivals:
        raise InputError(
            f"{table.name}: {all_names([*rivals, label.name])} could each be the label{why}; "
            "choose with --label-col"
        )


def _agreed(codes: np.ndarray, items: np.ndarray, workers: np.ndarray) -> bool:
    """Whether an item's rows are alike more often than by chance, and no worker's all are."""
    items, given = items[codes >= 0], codes[codes >= 0]
    sizes, alike = np.bincount(groups(items)), np.bincount(groups(items, given))
    chance = ((np.bincount(given) / len(given)) ** 2).sum()
    agreement = (alike @ (alike - 1)) / max(int(sizes @ (sizes - 1)), 1)
    return bool(agreement > chance + 0.1 * (1 - chance)) and varies(codes, workers)


def _stock(column: pd.Series) -> set[str]:
    return set(trimmed(column).str.lower().unique()) - {""}


def _overlap(one: set[str], other: set[str]) -> bool:
    return 2 * len(one & other) >= max(len(one), len(other))
