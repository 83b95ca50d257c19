"""Wide tables: a row for each item and a column for each worker, or the other way round."""

import re
from collections import Counter
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from lfc_jax.data.codes import trimmed
from lfc_jax.errors import InputError, count, first_few
from lfc_jax.io.columns import (
    all_names,
    candidates,
    find_column,
    find_columns,
    is_unnamed,
    numbered,
    simplify,
)
from lfc_jax.io.labels.numbers import looks_numeric
from lfc_jax.io.labels.sets import ticks_of
from lfc_jax.io.layouts.rows import has_repeats, row_numbers
from lfc_jax.io.layouts.stack import filled, stack
from lfc_jax.io.layouts.wide_doubts import check_rows, check_workers
from lfc_jax.io.reading import Reading, listed
from lfc_jax.io.table import Table

_SAMPLE = 2000
_MOST_LOOKED_AT = 200
_FRACTION = re.compile(r"-?\d*[.,]\d+")
_NO_WORKER = ("gold", "truth", "truelabel", "groundtruth", "majority", "consensus", "final")


def read_wide(table: Table, reading: Reading, numeric: bool) -> bool:
    """Make the table long, if its workers' columns are named or are plain to see."""
    names, item_col = list(table.frame), reading.get("item_col")
    worker_cols, no_header = listed(reading.get("worker_cols")), bool(reading.get("no_header"))
    item = None
    if is_named := item_col is not None or bool(candidates(names, "item")):
        item = find_column(table.name, names, "item", item_col)
    rest = [n for n in names if n != item and n not in table.used and not is_unnamed(n)]
    sure = find_columns(table.name, rest, worker_cols) or _numbered(table, rest)
    if not is_named:
        item = unusual_ids(table, sure, numeric)
        if item is None and table.is_file and len(others := [*rest, *table.spare]) > 2:
            item = _later_item(table, [name for name in others if name not in sure])
        rest = [name for name in rest if name != item]
    if not sure and item is None and table.is_file:
        return False
    if not sure and item is not None and has_repeats(table.frame.iloc[:, names.index(item)]):
        return False
    is_header = no_header or is_named or is_unnamed(names[0])
    if not (workers := sure or alike(table, rest, numeric, is_header)):
        return False
    ids = row_numbers(table) if item is None else table.frame.iloc[:, names.index(item)]
    if is_named and table.is_file and (again := trimmed(ids) == str(item)).any():
        raise InputError(f"{table.place(int(again.argmax()))}: a second header, with other workers")
    if not worker_cols:
        check_workers(table, ids, workers, rest, numeric)
    if sure and item is not None and "repeats" not in reading:
        check_rows(table, ids, workers)

    unused = [name for name in rest if name not in workers]
    remark = f"Read {count(len(workers), 'column')} as a worker each: {first_few(workers)}"
    if item and not is_named:
        remark += f"; {item!r} names the items"
    if item is None and table.is_file:
        remark += "; items are numbered from 0"
    table.remarks.append(f"{remark}.")
    if unused and not worker_cols:
        table.remarks.append(
            f"Warning: not taken for workers: {all_names(unused)}; --worker-cols chooses."
        )
    stack(table, ids, workers, "item", "worker")
    return True


def read_by_worker(table: Table, worker_col: str | None, item_cols: tuple[Any, ...]) -> None:
    """Make a table long that has a row for each worker and a column for each item."""
    names, worker = list(table.frame), None
    if worker_col is not None or candidates(names, "worker"):
        worker = find_column(table.name, names, "worker", worker_col)
    rest = [name for name in names if name != worker and not is_unnamed(name)]
    items = find_columns(table.name, rest, item_cols)
    if worker is None:
        others = [name for name in names if name not in items]
        worker = unusual_ids(table, [], False) if item_cols == ("*",) else None
        items = [name for name in items if name != worker]
        if worker is None and others and not has_repeats(table.column(others[0])):
            worker = others[0] if filled(table.column(others[0])).all() else None
    if worker is None:
        ids = row_numbers(table)
        table.described["worker"] = table.described.pop("item")
    else:
        ids = table.column(worker)
    stack(table, ids, items, "worker", "item")


def _numbered(table: Table, names: list[Hashable]) -> list[Hashable]:
    """rater1, rater2 or label1, label2; but not both, if they pair a worker's name and answer."""
    workers, labels = (numbered(names, role) for role in ("worker", "label"))
    if len(workers) < 2 or len(labels) < 2:
        return next((found for found in (workers, labels) if len(found) > 1), [])
    # Nobody is in a row twice, but two workers may give one answer.
    first, *others = (trimmed(table.column(name).iloc[:_SAMPLE]) for name in workers)
    return workers if any(((first == x) & (x != "")).mean() > 0.1 for x in others) else []


def names_are_data(table: Table) -> bool:
    """Whether most headers are found among the cells too, or are measurements."""
    frame = table.frame.iloc[:_SAMPLE, :_MOST_LOOKED_AT]
    names = [str(name).casefold().removesuffix(".0") for name in frame if not is_unnamed(name)]
    if _count_up([name for name in names if name.isdecimal()]):
        return False
    cells = set().union(*(_answers(column) for _, column in frame.items()))
    like = [name in cells or bool(_FRACTION.fullmatch(name)) for name in names]
    return 2 * sum(like) >= len(like) > 0 or (len(like) == 3 and any(like))


def _count_up(numbers: list[str]) -> bool:
    """Workers, items and the steps of a scale are often called 1, 2, 3 and so on."""
    return len(numbers) > 3 and bool((np.diff([float(x) for x in numbers]) == 1).all())


def alike(table: Table, names: list[Hashable], numeric: bool, is_header: bool) -> list[Hashable]:
    """The columns that hold ratings, or that take their answers from one stock."""
    names = [name for name in names if not simplify(name).startswith(_NO_WORKER)]
    if candidates(names, "label") or len(numbered(names, "label")) > 1:
        return []
    answers = {name: _answers(table.column(name)) for name in names}
    columns = Counter(answer for given in answers.values() for answer in given)
    shared = {answer for answer, n in columns.items() if n > 1}

    def is_worker(given: set[str]) -> bool:
        if numeric:
            return 2 * looks_numeric(pd.Series(list(given))).sum() >= len(given)
        return bool(given & shared) and len(given - shared) <= len(shared)

    found = [name for name in names if answers[name] and is_worker(answers[name])]
    # A file with no header has answers where the workers' names should be.
    headers = [str(name).casefold() for name in found if table.is_file and not is_header]
    if any(name in columns or _FRACTION.fullmatch(name) for name in headers):
        return []
    return found if len(found) > 1 else []


def _answers(column: pd.Series) -> set[str]:
    answers: set[str] = set()
    for cell in column[filled(column)].iloc[:_SAMPLE].tolist():
        try:
            answers.update(str(t).strip().casefold().removesuffix(".0") for t in ticks_of(cell))
        except ValueError:
            answers.add(str(cell))
    return answers


def unusual_ids(table: Table, workers: list[Hashable], numeric: bool) -> Hashable:
    """The first column, or the one after pandas' row numbers, if it holds ids and not answers."""
    frame, index = table.frame, None
    if frame.index.dtype.kind not in "iu" or frame.shape[1] < 2:
        return None
    if is_unnamed(frame.columns[0]):
        index = frame.columns[0]
        if not trimmed(frame.iloc[:, 0]).str.isdecimal().all():
            return index
        frame = frame.iloc[:, 1:]
    name, column = frame.columns[0], frame.iloc[:, 0]
    if name in workers or not filled(column).all() or has_repeats(column):
        return index
    if workers:
        return name
    own = _answers(column)
    shared = own & set().union(*(_answers(other) for _, other in frame.iloc[:, 1:50].items()))
    numbers = pd.to_numeric(trimmed(column).astype(object), errors="coerce")
    if numbers.is_monotonic_increasing and (numbers % 1 == 0).all():
        return name if shared != own else index
    is_rating = numeric and numbers.notna().all()
    return name if 2 * len(shared) < len(own) and not is_rating else index


def _later_item(table: Table, names: list[Hashable]) -> Hashable:
    """The only column that has a word of its own in every row."""
    answers = {name: _answers(table.column(name)) for name in names}
    columns = Counter(answer for given in answers.values() for answer in given)
    found = [
        name
        for name, given in answers.items()
        if len(given) >= min(len(table.frame), _SAMPLE)
        and all(columns[answer] == 1 for answer in given)
        and not looks_numeric(table.frame[name]).any()
    ]
    return found[0] if len(found) == 1 else None
