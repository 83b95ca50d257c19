"""Stop pairwise votes from being read as classes, and another task from ignoring their flags."""

from dataclasses import replace

import numpy as np
import pandas as pd

from lfc_jax.data.codes import trimmed
from lfc_jax.errors import InputError
from lfc_jax.io.columns import candidates
from lfc_jax.io.labels.outcomes import read_outcomes
from lfc_jax.io.layouts.pairs import assign_pairs, result_columns, side_columns
from lfc_jax.io.reading import Reading, listed
from lfc_jax.io.table import Table

PAIR_OPTIONS = (
    "left_col",
    "right_col",
    "winner_col",
    "loser_col",
    "left_wins",
    "right_wins",
    "ties",
)
_SAMPLE = 5000


def check_not_pairs(table: Table, reading: Reading) -> None:
    """Refuse votes between two columns' items, unless each of the table's own items is one pair."""
    for option in PAIR_OPTIONS:
        if reading.get(option) is not None:
            raise InputError(f"--{option.replace('_', '-')} is for --task pairwise")
    if not side_columns(table.frame) and not result_columns(table.frame):
        return
    sample = replace(table, frame=table.frame.iloc[:_SAMPLE], columns={}, remarks=[])
    try:
        sided = assign_pairs(sample, {"label_col": reading.get("label_col")})
    except InputError:
        return
    left, right = (trimmed(sample.columns[side]) for side in ("left", "right"))
    given = listed(reading.get("item_col"))
    item = [name for one in given or [None] for name in candidates(sample.frame, "item", one)]
    by_id = not sided or trimmed(sample.columns["label"]).isin([*left, *right]).mean() > 0.5
    # Codes such as 0 and 1 could be classes, so they count only where nothing else can be read.
    coded = not item and left.isin(right).mean() > 0.5 and sample.columns["label"].nunique() <= 3
    if not (coded or not sided or _has_outcomes(sample, left, right, reading)):
        return
    pair = np.sort(np.column_stack([left, right]), 1) if by_id else np.column_stack([left, right])
    keys = [trimmed(sample.column(name)).to_numpy() for name in item]
    found = (
        f"{table.name}: holds votes between the items in {sample.columns['left'].name!r} "
        f"and {sample.columns['right'].name!r}"
    )
    if keys and pd.DataFrame(pair).groupby(keys).nunique().max(axis=None) == 1:
        table.remarks.append(f"{found}. Each pair gets a label; --task pairwise ranks the items.")
    elif by_id and given:
        table.remarks.append(f"Warning: {found}, which --task pairwise ranks.")
    else:
        raise InputError(
            f"{found}; rank those with --task pairwise, or, to label each pair, name its "
            "columns with --item-col"
        )


def _has_outcomes(sample: Table, left: pd.Series, right: pd.Series, reading: Reading) -> bool:
    """Whether the labels read as winners of pairs."""
    codes, items = pd.factorize(pd.concat([left, right]))
    label = str(sample.columns["label"].name)
    options: Reading = {"winner_col": label, "missing": reading.get("missing")}
    try:
        read_outcomes(sample, codes[: len(left)], codes[len(left) :], pd.Index(items), options)
    except InputError:
        return False
    return True
