"""The page's lists of items. Their first rows are written, and the script adds the others."""

from collections import Counter
from collections.abc import Hashable, Mapping
from typing import NamedTuple, cast

import numpy as np
import pandas as pd

from lfc_jax.report import previews
from lfc_jax.report.tables import with_answers
from lfc_jax.tasks.view import LabelView

Row = dict[Hashable, object]
Tally = Mapping[Hashable, float]


class ItemList(NamedTuple):
    """The list is about ``total`` labels of so many ``items``, and with the script has ``held``.

    The labels of a sentence share a row.
    """

    rows: list[Row]
    held: int
    total: int
    items: int


def left_to_script(view: LabelView, places: np.ndarray, written: int) -> np.ndarray:
    """The script draws sentences anew, with their entities, and adds to the other lists."""
    return places if _has_parts(view) else places[written:]


def item_list(
    view: LabelView, places: np.ndarray, written: int, shown: int, added: int
) -> ItemList:
    """``places`` are in the items' table. The first ``shown`` rows have their item's content."""
    result = view.result
    if _has_parts(view):
        table = result.items.iloc[places].reset_index()
        sentences = table.groupby(table.columns[0], sort=False)
        marked = sentences.agg(marked=("position", frozenset), confidence=("confidence", "min"))
        return ItemList(rows_of(view, marked.head(written)), added, len(places), len(marked))
    rows = rows_of(view, with_answers(result, places[:written], result.crowd.has_sets))
    for row in rows:
        row["tallies"] = tallies = _tallies(row)
        form = "{} ×{}" if result.crowd.share is None else "{} {:.1%}"
        row["tally"] = "; ".join(
            f"{whose}: " * bool(whose) + ", ".join(form.format(*pair) for pair in tally.items())
            for whose, tally in tallies.items()
        )
    if (content := result.crowd.content) is not None:
        for row, place in zip(rows, places[:shown], strict=False):
            row["preview"] = previews.preview(content, int(place))
    return ItemList(rows, len(rows) + added, len(places), len(places))


def rows_of(view: LabelView, table: pd.DataFrame) -> list[Row]:
    """The rows of a table by item, with what the view says of each item."""
    rows = cast(list[Row], table.to_dict("records"))
    for row, key in zip(rows, table.index, strict=True):
        row.update(view.context(key).items())
    return rows


def _has_parts(view: LabelView) -> bool:
    return view.part_names(view.result.items) is not None


def _tallies(row: Row) -> dict[str, Tally]:
    """By whose answers they count."""
    everyone = cast(Tally, row["answers"])
    if (trusted := cast(Tally | None, row.get("trusted_answers"))) is None:
        return {"": everyone}
    rest = (Counter(everyone) - Counter(trusted)).items()
    others = dict(sorted(rest, key=lambda pair: (-pair[1], str(pair[0]))))
    return {whose: tally for whose, tally in (("trusted", trusted), ("others", others)) if tally}
