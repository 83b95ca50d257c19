"""A column of ticks for each class, told from columns of 0 and 1 that are no classes."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from lfc_jax.data.codes import trimmed
from lfc_jax.data.names import look_up
from lfc_jax.errors import InputError, count, first_few
from lfc_jax.io.columns import all_names, find_columns, is_unnamed, mentions, simplify
from lfc_jax.io.labels.sets import from_ticks, read_ticks
from lfc_jax.io.layouts.sample import ROWS, coded, coded_columns, n_groups, varies
from lfc_jax.io.reading import columns_flag, flag
from lfc_jax.io.table import Table

_ABOUT_THE_ROW = """gold golden goldstandard control test tainted trust trusted approved accepted
rejected skipped cancelled canceled valid correct completed finished submitted reviewed passed
flagged deleted consent attentioncheck weight confidence"""
_METADATA = {before + word for word in _ABOUT_THE_ROW.split() for before in ("", "is", "was")}
_STYLES = {
    "0": "digits",
    "1": "digits",
    "true": "truth",
    "false": "truth",
    "yes": "yes",
    "no": "yes",
}


def assign_ticks(table: Table, class_cols: tuple[Any, ...], multilabel: bool) -> bool:
    """Make the label of the ``class_cols``, or of the columns that are plainly ticks."""
    taken = [column.name for column in table.columns.values()]
    rest = [
        name for name in table.frame if name not in [*taken, *table.used] and not is_unnamed(name)
    ]
    fewest = 1 if multilabel else 2
    if not class_cols and len(rest) < fewest:
        return False
    among = find_columns(table.name, rest, class_cols) or rest
    unmarked, marked = _without_markers(table, among)
    ticks = read_ticks(unmarked, rest, class_cols)
    unused = [name for name in rest if name not in ticks]
    if not class_cols:
        if len(ticks) < fewest or not any(column.any() for column in ticks.values()):
            return False
        if "worker" in table.columns:
            _check_classes(unmarked, ticks, unused)
    label = from_ticks(ticks, table.frame.index).rename("label")
    table.columns["label"] = label.mask(_unanswered(table, list(ticks), marked, multilabel))
    table.blank_is_answer, table.used = False, [*table.used, *ticks]
    table.described["label"] = f"the ticks in {first_few(ticks)}"
    table.remarks.append(
        f"Read {count(len(ticks), 'column')} of {table.name} as the ticks of a class each: "
        f"{all_names(ticks)}{f'; not used: {first_few(unused)}' if unused else ''}."
    )
    return True


def _without_markers(table: Table, names: list[Hashable]) -> tuple[Table, dict[Any, np.ndarray]]:
    """The table with blanks for the markers of ``--missing``, and where they were."""
    if not table.spelling.missing:
        return table, {}
    markers, frame = pd.Index(table.spelling.missing, dtype=object), table.frame.copy(deep=False)
    marked = {name: look_up(markers, trimmed(table.column(name))) >= 0 for name in names}
    for name in (name for name in names if marked[name].any()):
        frame[name] = trimmed(frame[name]).mask(marked[name], "")
    return Table(table.name, frame, table.columns, unit=table.unit), marked


def _unanswered(
    table: Table, names: list[Hashable], marked: Mapping[Any, np.ndarray], multilabel: bool
) -> np.ndarray:
    """The rows in which no class was judged, and not just none ticked."""
    if not marked:
        return np.zeros(len(table.frame), bool)
    cells = np.stack([marked[name] for name in names], 1)
    if multilabel and (partly := cells.any(1) & ~cells.all(1)).any():
        position = int(partly.argmax())
        raise InputError(
            f"{table.place(position)}: {names[cells[position].argmax()]!r} is marked as missing, "
            "and other classes are not; an answer is for all the classes, so read each as a "
            "question of its own, with --label-col"
        )
    return np.asarray(cells.all(1))


def _check_classes(table: Table, ticks: Mapping[Any, np.ndarray], unused: list[Hashable]) -> None:
    """Refuse ticks that seem to describe the row, or that stand beside a likelier label."""
    head = table.frame.iloc[:ROWS]
    styles = {name: _style(head[name]) for name in ticks}
    spelt = [style for style in styles.values() if style]
    usual = max(spelt, key=spelt.count, default="")
    odd = [
        name
        for name, style in styles.items()
        if str(name).startswith("_") or simplify(name) in _METADATA or style not in (usual, "")
    ]
    items, workers = (coded(table.columns[role].iloc[:ROWS]) for role in ("item", "worker"))
    others = coded_columns(head.loc[:, head.columns.isin(unused)])
    few = [name for name, codes in others.items() if 0 <= codes.max() < max(len(head) / 2, 2)]
    labels = [name for name in few if mentions(name, "label")]
    by_worker = [name for name in ticks if not varies(ticks[name][:ROWS] * 1, workers)]
    by_item = [name for name in ticks if not varies(ticks[name][:ROWS] * 1, items)]
    if all(name in by_worker or name in by_item for name in ticks):
        # No tick depends on both the item and the worker, as answers do.
        differ = [n for n in few if varies(others[n], items) and varies(others[n], workers)]
        labels += [name for name in differ if name not in labels and n_groups(others[name]) <= 20]
    if not odd and not labels:
        return
    classes = [name for name in ticks if name not in odd and (styles[name] or not labels)]
    choices = [flag("label-col", name) for name in labels] or ["--label-col for a label column"]
    if classes:
        choices.insert(len(labels), f"{columns_flag('class-cols', classes, list(head))} for ticks")
    fault = f"{all_names(odd)} may be no class" if odd else f"{all_names(labels)} may be the label"
    raise InputError(
        f"{table.name}: no column has a label's usual name, and some hold only ticks, but {fault}; "
        f"give {', or '.join(choices)}. The columns are {all_names(head)}"
    )


def _style(column: pd.Series) -> str:
    """How a column spells its ticks. One program writes all the classes' columns alike."""
    cells = [cell.lower() for cell in trimmed(column).unique() if cell]
    return _STYLES.get(cells[0][0], _STYLES.get(cells[0], "marks")) if cells else ""
