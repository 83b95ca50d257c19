"""Whether columns of numbers look like each class's votes."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np

from lfc_jax.errors import InputError
from lfc_jax.io.columns import words
from lfc_jax.io.labels.numbers import read_numbers
from lfc_jax.io.reading import columns_flag
from lfc_jax.io.table import Table

_COUNT_WORDS = {"n", "num", "count", "counts", "votes", "freq", "frequency"}
_MOST_SEARCHED = 60


def counts_flag(table: Table, names: list[Hashable], whole: bool = False) -> str:
    """The flag for neighbours among ``names`` that look like counts or shares, if any do.

    ``whole`` says that they would be workers who give classes, so that weaker signs count too.
    """
    head = table.frame.iloc[:2000]
    head = head.loc[:, head.columns.isin(names) & ~head.columns.duplicated(keep=False)]
    if head.shape[1] < 2:
        return ""
    try:
        values, blank = read_numbers(replace(table, frame=head), head)
    except InputError:
        return ""
    usable = (blank | (values >= 0)).all(0) & ~blank.all(0)
    usable &= ~(np.diff(values, axis=0) == 1).all(0) | (len(head) < 4)  # These number the rows.
    usable &= [not words(name) & {"id", "idx", "index"} for name in head]
    values, found = np.where(blank, 0, values)[:, usable], list(head.columns[usable])
    size, sums = len(found), np.pad(values.cumsum(1), [(0, 0), (1, 0)])
    runs = [(0, size)] if size > 1 else []
    if size <= _MOST_SEARCHED and len(head) > 3:
        runs += [(a, a + n) for n in range(size - 1, 1, -1) for a in range(size - n + 1)]
    for start, end in runs:
        part, total = values[:, start:end], sums[:, end] - sums[:, start]
        is_all = end - start == size
        if not is_all and not (part[:, [0, -1]].std(0) > 0).all():
            continue
        outside = np.delete(values, np.s_[start:end], 1)
        if option := _kind(part, total, outside, is_all and whole, blank.mean() > 0.2):
            return columns_flag(option, found[start:end], list(table.frame))
    named = [name for name in found if words(name) & _COUNT_WORDS and len(words(name)) > 1]
    return columns_flag("count-cols", named, list(table.frame)) if len(named) > 1 else ""


def _kind(part: Any, total: np.ndarray, outside: np.ndarray, alike: bool, gaps: bool) -> str:
    """Workers agree, so their columns rise together. Counts compete for the same votes."""
    if (part % 1).any():
        return "share-cols" * any(np.allclose(total, x, rtol=0.021) for x in (1, 100))
    rows, has_zeros = len(part), (part == 0).any()
    if not total.any() or not part.std(0).any():
        return ""
    if part.max() == 1:
        return "count-cols" * bool(alike and not gaps and rows > 3 and (total == 1).all())
    steady = (
        (total == total[0]).all()
        and rows > 1 + (not has_zeros)
        and (alike or (has_zeros and rows > 2))
    )
    summed = rows > 2 and has_zeros and (outside == total[:, None]).all(0).any()
    if (steady and (part > 0).sum(1).max() > (1 if gaps else 0)) or summed:
        return "count-cols"
    if gaps or not alike or rows < 4:
        return ""
    # So many different classes, on which no two workers agree, are no classes.
    if len(np.unique(part)) > 12 and (part[:, 1:] == part[:, :-1]).mean() < 0.1:
        return "count-cols" * bool(has_zeros)
    compete = total.var() < 0.6 * part.var(0).sum()
    top = part.max(1, keepdims=True)
    one_winner = ((part == top).sum(1) == 1)[top[:, 0] > 1].mean() > 0.8 and (top > 1).mean() > 0.5
    mostly_zeros = (part == 0).mean() >= 0.25
    return "count-cols" * bool(
        (compete and (has_zeros or rows > 20)) or (one_winner and mostly_zeros)
    )
