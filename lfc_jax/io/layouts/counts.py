"""Votes with no worker, as a count or a share for each class."""

import numpy as np
import pandas as pd

from lfc_jax.data.names import look_up
from lfc_jax.errors import InputError, first_few
from lfc_jax.io.columns import find_column, find_columns, is_unnamed
from lfc_jax.io.labels.numbers import read_numbers
from lfc_jax.io.layouts.objects import cell_values, shape_of
from lfc_jax.io.layouts.rows import item_of_each_row
from lfc_jax.io.limits import MAX_CLASSES, MAX_COUNTED_VOTES, MAX_WORKERS, check_limit
from lfc_jax.io.reading import Reading, listed
from lfc_jax.io.table import Table


def read_counts(table: Table, reading: Reading) -> None:
    """A row for each vote; or for each class that has a share, since shares give no count."""
    are_shares = not listed(reading.get("count_cols"))
    wanted = listed(reading.get("share_cols" if are_shares else "count_cols"))
    rest = [n for n in table.frame if str(n) != str(reading.get("item_col")) and not is_unnamed(n)]
    names = find_columns(table.name, rest, wanted)
    cells = pd.DataFrame({name: table.column(name).array for name in names})
    if len(names) == 1 and shape_of(cells.iloc[:, 0]):
        cells = _spread(table, table.column(names[0]))
    amounts = _amounts(table, cells)
    is_long = cells.shape[1] == 1
    if is_long:
        others = [name for name in table.frame if name not in names]
        label = table.column(find_column(table.name, others, "label", reading.get("label_col")))
        others.remove(label.name)
        ids = table.column(find_column(table.name, others, "item", reading.get("item_col")))
    else:
        ids = item_of_each_row(table, reading.get("item_col"), names, [pd.Series(cells.columns)])
    if are_shares := are_shares or bool((amounts % 1).any()):
        amounts = _as_shares(table, amounts, ids, is_long)
        times = (amounts > 0).astype(np.int64)
    else:
        remedy = "give them as shares, with --share-cols"
        check_limit(table.name, int(amounts.sum()), MAX_COUNTED_VOTES, "votes", remedy)
        check_limit(table.name, int(amounts.sum(1).max()), MAX_WORKERS, "votes in a row", remedy)
        times = amounts.astype(np.int64)
    # A row with no vote stays as a blank one, so that its item is counted.
    times = np.column_stack([times, ~times.any(1)])
    row, column = np.divmod(np.repeat(np.arange(times.size), times.ravel()), times.shape[1])
    column[column == cells.shape[1]] = -1
    what = "shares" if are_shares else "counts"
    if is_long:
        labels = label.iloc[row].where(column >= 0)
        table.described["label"] = f"{label.name!r} with {what} in {names[0]!r}"
    else:
        labels = pd.Series(pd.Categorical.from_codes(column, cells.columns), name="label")
        table.described["label"] = f"the {what} in {first_few(names)}"
    table.lengthen(row, f"a table of {what}", item=ids.iloc[row], label=labels)
    if are_shares:
        table.columns["share"] = pd.Series(amounts[row, column])


def _spread(table: Table, column: pd.Series) -> pd.DataFrame:
    """``{"cat": 2, "dog": 1}``, or ``[2, 1]`` in the order of ``--classes``, as columns."""
    cells, declared = cell_values(table, column), table.spelling.classes
    size = len(declared) or next((len(cell) for cell in cells if isinstance(cell, list)), 0)
    for position, cell in enumerate(cells):
        if isinstance(cell, list) and len(cell) == size:
            cells[position] = dict(zip(declared or range(size), cell, strict=True))
        elif cell is not None and not isinstance(cell, dict):
            raise InputError(
                f"{table.place(position)}: {column.name!r} holds {first_few([cell])}, and not a "
                "number for each class"
            )
    classes = dict.fromkeys(key for cell in cells for key in cell or ())
    check_limit(table.name, len(classes), MAX_CLASSES, "classes", "choose another column")
    if len(classes) < 2:
        raise InputError(f"{table.name}: {column.name!r} counts fewer than two classes")
    return pd.DataFrame([cell or {} for cell in cells], columns=list(classes), dtype=object)


def _amounts(table: Table, cells: pd.DataFrame) -> np.ndarray:
    """A blank, or a marker of ``--missing``, is 0."""
    values, blank = read_numbers(table, cells)
    if table.spelling.missing:
        markers = pd.Index(table.spelling.missing, dtype=object)
        blank |= np.stack([look_up(markers, column) >= 0 for _, column in cells.items()], 1)
    if (bad := ~blank & ~(values >= 0)).any():
        row, column = map(int, np.argwhere(bad)[0])
        raise InputError(
            f"{table.place(row)}: {cells.columns[column]!r} holds "
            f"{first_few([cells.iloc[row, column]])}, which is no count or share of the votes"
        )
    if not (values := np.where(blank, 0, values)).any():
        raise InputError(f"{table.name}: every count is 0")
    return values


def _as_shares(table: Table, amounts: np.ndarray, ids: pd.Series, is_long: bool) -> np.ndarray:
    """Each item's shares must come to 1, or to 100, but for rounding."""
    totals = pd.Series(amounts.sum(1)).groupby(pd.factorize(ids.astype(str))[0]).transform("sum")
    total = totals.to_numpy()
    whole = 100 if np.median(total[total > 0]) > 10 else 1
    if (bad := (total > 0) & (np.abs(total / whole - 1) > 0.05)).any():
        position = int(bad.argmax())
        raise InputError(
            f"{table.place(position)}: the item's shares come to {total[position]:g}, and not to "
            f"{whole}; name {'a row' if is_long else 'a column'} for every class, once for each "
            "item. Counts are whole numbers"
        )
    return np.asarray(amounts / np.where(total > 0, total, 1)[:, None])
