"""The thresholds of detection, and the samples on which it works."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from lfc_jax.data.codes import trimmed
from lfc_jax.io.labels.sets import distinct_ticks
from lfc_jax.io.layouts.nested import holds_objects
from lfc_jax.io.table import filled


@dataclass(frozen=True)
class Detector:
    """How much of a table detection looks at, and how strong a sign must be to raise a doubt."""

    sample_rows: int = 20_000
    sample_items: int = 1_000
    """The items of this many first rows are sampled, with all their rows."""
    sample_cells: int = 2_000
    """How many cells show what a column holds."""
    sample_content: int = 200
    """The same for a column of the items' content."""
    sample_pairs: int = 5_000
    """How many rows show whether a table holds pairwise votes."""
    sample_columns: int = 300
    """The most spare columns that are compared with the roles."""
    sample_workers: int = 200
    """The most columns of a wide table that are checked."""
    most_searched_columns: int = 1_000
    """The most columns in which lists and objects are looked for."""
    most_count_columns: int = 60
    """Among more columns of numbers than this, no shorter run of counts is looked for."""
    deepest_nesting: int = 4
    most_fields: int = 100
    """An object with more keys than this is a map, and is not flattened."""
    most_item_parts: int = 3
    """The most columns that a hint adds to the item."""
    enough_rows: int = 20
    """Fewer rows than this may show a pattern by chance."""
    some_repeats: float = 0.1
    """From this share of rows that repeat an item and worker, there is a warning."""
    many_repeats: float = 0.4
    """From this share, the reading stops."""
    item_distinct: float = 0.95
    """With the worker, a rival for the item must tell this share of the rows apart."""
    item_overlap: float = 0.8
    """And this share of its rows must be of items that have several workers."""
    overlap_kept: float = 0.85
    """A further part of the item must keep this much of the overlap between workers."""
    least_kappa: float = 0.1
    """A rival for the label must agree within items this far above chance."""
    share_tolerance: float = 0.021
    """Rounded shares of the votes may miss their total by this fraction."""

    def whole_items(self, items: pd.Series) -> np.ndarray:
        """The positions of all the rows of some items, wherever in the table those rows lie."""
        most = self.sample_rows
        if len(items) <= most or holds_objects(items):
            return np.arange(min(len(items), most))
        rows = np.flatnonzero(items.isin(items.iloc[: self.sample_items].unique()))
        if len(rows) > most:
            codes = pd.factorize(items.iloc[rows], use_na_sentinel=False)[0]
            rows = rows[codes < max(int(np.searchsorted(np.bincount(codes).cumsum(), most)), 1)]
        return rows[:most]

    def first_filled(self, column: pd.Series) -> pd.Series:
        """The first cells that are not blank. Only a sparse column is searched to its end."""
        head = column.iloc[: self.sample_rows]
        if len(cells := head[filled(head)]) < self.sample_cells and len(head) < len(column):
            cells = column[filled(column)]
        return cells.iloc[: self.sample_cells]

    def answers(self, column: pd.Series) -> set[str]:
        """The different answers in the first filled cells."""
        return distinct_ticks(self.first_filled(column))

    def has_repeats(self, ids: pd.Series) -> bool:
        """Whether an id is in two rows. Only the whole column can show that none is."""
        samples = [ids.iloc[: self.sample_rows]] * (len(ids) > self.sample_rows)
        return any(text[text != ""].duplicated().any() for text in map(trimmed, [*samples, ids]))

    def coded_columns(self, frame: pd.DataFrame) -> dict[Hashable, np.ndarray]:
        """`coded`, for the columns of plain cells that have a name of their own."""
        frame = frame.loc[:, ~frame.columns.duplicated(keep=False)].iloc[:, : self.sample_columns]
        return {name: coded(column) for name, column in frame.items() if not holds_objects(column)}


def coded(column: pd.Series) -> np.ndarray:
    """Equal cells have equal codes, apart from case and spaces. A blank is -1."""
    text = trimmed(column).str.lower()
    return np.asarray(pd.factorize(text.where(text != ""))[0])


def groups(*codes: np.ndarray) -> np.ndarray:
    """A code for each combination, from 0."""
    found = np.zeros(len(codes[0]), np.int64)
    for column in codes:
        found = pd.factorize(found * (column.max(initial=0) + 2) + column + 1)[0]
    return found


def n_groups(*codes: np.ndarray) -> int:
    """How many combinations there are."""
    return int(groups(*codes).max(initial=-1)) + 1


def varies(column: np.ndarray, *within: np.ndarray) -> bool:
    """Whether the filled cells differ among rows that are equal in ``within``."""
    keys = [key[column >= 0] for key in within]
    return n_groups(*keys, column[column >= 0]) > n_groups(*keys)
