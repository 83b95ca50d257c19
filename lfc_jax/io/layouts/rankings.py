"""Rankings, whole or partial, as the comparisons that they imply."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from lfc_jax.data.codes import trimmed
from lfc_jax.data.kind import LabelKind
from lfc_jax.errors import InputError, count, first_few
from lfc_jax.io.exports.export import is_null
from lfc_jax.io.labels.numbers import read_numbers
from lfc_jax.io.labels.orders import places_in
from lfc_jax.io.labels.sets import object_column
from lfc_jax.io.layouts import Layout
from lfc_jax.io.layouts.long import assign_judge_and_prompt, without_markers
from lfc_jax.io.limits import MAX_RANKED_PAIRS, check_limit
from lfc_jax.io.table import Table, filled


@dataclass(frozen=True)
class Rankings(Layout):
    """Each item of a ranking wins against those below it, and ties with those of its rank.

    With an ``item``, a row has one item's rank in the only one of ``columns``, and a ranking is a
    worker's rows for one prompt. Otherwise a row is a ranking. It is in one cell, or ``columns``
    are its places from the best, or with ``items_are_columns`` they hold each item's rank. With no
    ``columns``, the cells are the answers of an export among the steps.
    """

    columns: tuple[Hashable, ...]
    item: Hashable = None
    items_are_columns: bool = False
    worker: Hashable = None
    prompt: Hashable = None

    def assign(self, table: Table, kind: LabelKind) -> None:
        if "item" in table.columns:  # An export's own item is what the ranking was about.
            table.columns["prompt"] = table.columns.pop("item")
        assign_judge_and_prompt(table, self.worker, self.prompt)
        where = first_few(self.columns or [table.columns["label"].name])
        table.frame = without_markers(table, self.columns)[0].frame if self.columns else table.frame
        ranked = self._ranked(table)
        ranking = np.arange(len(table.frame)) if self.item is None else _rankings_of_rows(table)
        ranked = ranked.assign(ranking=ranking[ranked["row"]]).sort_values(["ranking", "rank"])
        twice = pd.DataFrame(
            {"in": ranked["ranking"], "item": trimmed(ranked["item"])}
        ).duplicated()
        if twice.any():
            row, item = ranked.loc[twice, ["row", "item"]].iloc[0]
            raise InputError(f"{table.place(row)}: one ranking has {first_few([item])} twice")
        higher, lower = _pairs(table, ranked["ranking"].to_numpy())
        rank, rows = ranked["rank"].to_numpy(), ranked["row"].to_numpy()
        used = len(np.unique(rows[np.append(higher, lower)]))
        table.left_out["no two items to compare"] += len(table.frame) - used
        rows = rows[higher]
        roles = {r: table.columns[r].iloc[rows] for r in ("worker", "prompt") if r in table.columns}
        if "prompt" not in roles:  # The comparisons of one ranking are not independent.
            roles["prompt"] = pd.Series(ranking[rows], name="ranking")
            table.described["prompt"] = "each ranking"
        table.remarks.append(
            f"Read {count(len(np.unique(ranking[rows])), 'ranking')}, the best first, as all their "
            "pairs. An item that a ranking leaves out is not compared in it."
        )
        table.described["ranking"] = f"ranks: {where}" + f"; item: {self.item!r}" * bool(self.item)
        items, tie = ranked["item"], pd.Series(rank[higher] == rank[lower])
        table.lengthen(
            rows, "rankings", left=items.iloc[higher], right=items.iloc[lower], tie=tie, **roles
        )

    def _ranked(self, table: Table) -> pd.DataFrame:
        """A ``row`` of the table, an ``item`` and its ``rank``, for each item of each ranking."""
        if self.item is None and not self.items_are_columns and len(self.columns) < 2:
            return _in_cells(
                table, table.column(*self.columns) if self.columns else table.columns["label"]
            )
        cells = pd.DataFrame({name: table.column(name).array for name in self.columns})
        if self.item is None and not self.items_are_columns:
            row, place = np.nonzero(np.column_stack([filled(cells[name]) for name in cells]))
            items = object_column(cells.to_numpy(object)[row, place])
            return pd.DataFrame({"row": row, "item": items, "rank": place})
        ranks, blank = read_numbers(table, cells)
        if (bad := np.isnan(ranks) & ~blank).any():
            at = tuple(np.argwhere(bad)[0])
            raise InputError(
                f"{table.place(int(at[0]))}: the rank {first_few([cells.to_numpy()[at]])} is no "
                "number; leave it blank, or name its marker with --missing"
            )
        if self.item is not None:
            blank |= ~filled(table.column(self.item))[:, None]
        row, place = np.nonzero(~blank)
        items = object_column(self.columns).iloc[place]
        if self.item is not None:
            items = table.column(self.item).iloc[row]
        return pd.DataFrame({"row": row, "item": items.array, "rank": ranks[row, place]})


def _in_cells(table: Table, column: pd.Series) -> pd.DataFrame:
    found, cells = [], column.tolist()
    if 2 * sum(isinstance(cell, str) and ">" in cell for cell in cells) > len(cells):
        # A comma is then a part of a name, even in a ranking of one item.
        cells = [[x] if isinstance(x, str) and not set(x) & set("<=>") else x for x in cells]
    for row, cell in enumerate(cells):
        try:
            found += [(row, *place) for place in ([] if is_null(cell) else places_in(cell))]
        except ValueError as error:
            raise InputError(
                f"{table.place(row)}: {first_few([cell])} is no ranking: {error}"
            ) from error
    ranked = pd.DataFrame(found, columns=["row", "item", "rank"], dtype=object)
    return ranked.astype({"row": int, "rank": float})


def _rankings_of_rows(table: Table) -> np.ndarray:
    """A number that the rows of one worker and prompt share. A row that lacks one is alone."""
    ids = table.copy()
    codes = [ids.ids(role, False)[0] for role in ("worker", "prompt") if role in table.columns]
    keys = np.column_stack([np.zeros(len(table.frame), int), *codes])
    ranking = np.unique(keys, axis=0, return_inverse=True)[1].ravel()
    return np.where((keys < 0).any(1), len(keys) + np.arange(len(keys)), ranking)


def _pairs(table: Table, ranking: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every two positions that have the same one of these sorted numbers, the earlier first."""
    below = np.searchsorted(ranking, ranking, "right") - 1 - np.arange(len(ranking))
    if not below.any():
        raise InputError(f"{table.name}: no ranking has two items")
    remedy = "keep the first places of each ranking"
    check_limit(table.name, int(below.sum()), MAX_RANKED_PAIRS, "pairs in its rankings", remedy)
    higher = np.repeat(np.arange(len(ranking)), below)
    return higher, higher + 1 + np.arange(len(higher)) - np.repeat(below.cumsum() - below, below)
