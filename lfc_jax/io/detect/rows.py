"""Find the layouts in which a row holds all of an item's votes as counts, or numbered slots."""

import math
import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from lfc_jax.data.codes import trimmed
from lfc_jax.errors import InputError
from lfc_jax.io.columns import (
    NoColumnError,
    Roles,
    all_names,
    candidates,
    find_column,
    find_columns,
    flags_among,
    is_pattern,
    is_unnamed,
    mentions,
    says_when,
    words,
)
from lfc_jax.io.detect.detector import Detector, Search
from lfc_jax.io.exports.export import Export
from lfc_jax.io.labels.numbers import looks_numeric, read_numbers
from lfc_jax.io.layouts.nested import holds_objects
from lfc_jax.io.layouts.wide import (
    Counts,
    Slots,
    by_slot,
    class_amounts,
    slot_answers,
    slot_columns,
    unique_columns,
)
from lfc_jax.io.reading import AmbiguityError, Hint, columns_flag, flag, listed
from lfc_jax.io.table import filled

_NUMBER = re.compile(r"\d+(?=\D*$)")
_COUNT_WORDS = {"n", "num", "count", "counts", "votes", "freq", "frequency"}


def item_of_each_row(
    search: Search, given: str | None, taken: Sequence[Hashable], labels: Iterable[pd.Series]
) -> Hashable:
    """The given or usual column, or else one that differs in every row, or None for row numbers.

    In a short table an expert's labels differ in every row too; the votes' ``labels`` tell them.
    """
    table, detector, size = search.table, search.detector, search.detector.sample_rows
    names = [name for name in table.frame if name not in taken]
    plain = [name for name in names if not holds_objects(table.column(name))]
    if given is not None:
        return find_column(table.name, names, "item", given)
    if candidates(plain, "item"):
        if detector.has_repeats(table.column(item := find_column(table.name, plain, "item"))):
            raise NoColumnError(
                f"{table.name}: each row seems to hold an item's votes, but {item!r} is the same "
                "in several; name the item's column or columns with --item-col, among "
                f"{all_names(names)}. Rows of one item are then put together",
                "item",
            )
        return item
    keys = [name for name in plain if words(name) & {"id", "uid", "idx", "key", "uuid"}]
    classes = {label for column in labels for label in trimmed(column.iloc[:size])}
    heads = {name: trimmed(table.column(name).iloc[:size]) for name in plain}
    are_words = {name: not looks_numeric(head).all() for name, head in heads.items()}
    # Numbers are not taken for classes, since the first few ids are also ratings.
    plain = [name for name in plain if not (are_words[name] and heads[name].isin(classes).all())]
    first = [name for name in plain if not is_unnamed(name)][:1] + plain[:1]
    # A measurement may differ in every row too.
    for name in [*keys, *(n for n in first if are_words[n] or heads[n].str.isdecimal().all())]:
        if not detector.has_repeats(column := table.column(name)) and filled(column).all():
            return name
    return None


def find_counts(search: Search) -> Counts:
    """The layout for ``--count-cols`` or ``--share-cols``."""
    table, reading, item_col = search.table, search.reading, search.reading.get("item_col")
    search.kind.check_countable()
    are_shares = not listed(reading.get("count_cols"))
    wanted = listed(reading.get("share_cols" if are_shares else "count_cols"))
    rest = [name for name in table.frame if str(name) != str(item_col) and not is_unnamed(name)]
    names = tuple(find_columns(table.name, rest, wanted))
    if len(classes := class_amounts(table, names)[0]) > 1:
        item = item_of_each_row(search, item_col, names, [pd.Series(classes)])
        return Counts(item, names, None, are_shares)
    others = [name for name in table.frame if name not in names]
    others.remove(label := find_column(table.name, others, "label", reading.get("label_col")))
    return Counts(find_column(table.name, others, "item", item_col), names, label, are_shares)


def find_slots(search: Search, export: Export | None, roles: Roles) -> Slots:
    """The layout for roles whose options have a ``*``."""
    table = search.table
    columns, label, item = unique_columns(table), str(roles["label"]), roles["item"]
    if not is_pattern(columns, label):
        raise InputError("with * in --item-col or --worker-col, --label-col needs one too: 'q_*'")
    if export and export.item is None and item is None:
        hint = flag("item-cols", label).when("the columns are items") + Hint({"label_col": None})
        raise AmbiguityError(f"{table.name}: no column names the items", hint)
    answers = slot_answers(table, label).values()

    def find(role: str, given: str | None) -> Hashable:
        if is_pattern(columns, given):
            slot_columns(table, given, role, label)  # Some answer must have one.
            return given
        if given is None and getattr(export, role, None) is not None:
            return None
        if given is None and role == "item":
            return item_of_each_row(search, None, [x.name for x in answers], answers)
        return find_column(table.name, columns, role, given)

    wanted = [item] if item is None or item in columns else map(str, listed(item))
    parts = tuple(name for part in wanted if (name := find("item", part)) is not None)
    worker = find("worker", roles["worker"]) if "worker" in roles else None
    return Slots(parts, worker, label, anonymous="worker" not in roles)


def slots_hints(detector: Detector, frame: pd.DataFrame) -> list[Hint]:
    """The flags for numbered columns that pair up: a hint for each family of answers."""
    families: dict[str, list[Hashable]] = defaultdict(list)
    for name in frame.columns.drop_duplicates(keep=False):
        if _NUMBER.search(str(name)):
            families[_NUMBER.sub("*", str(name))].append(name)
    head = frame.iloc[: detector.sample_rows]
    slots = {p: by_slot(head[names].items(), p).keys() for p, names in families.items()}
    slots = {pattern: found for pattern, found in slots.items() if len(found) > 1}

    def variety(pattern: str) -> int:
        return pd.concat([trimmed(head[name]) for name in families[pattern]]).nunique()

    of_a_tool = [p for p in slots if re.match(r"answer\.|output:", p, re.I)]
    labels = (
        of_a_tool or [p for p in slots if mentions(p, "label")] or sorted(slots, key=variety)[:1]
    )
    hints = []
    for label in labels:
        others = [p for p in slots if p not in labels and slots[p] == slots[label]]
        items = [p for p in others if not says_when(p)]
        if workers := [p for p in others if mentions(p, "worker")]:
            hint = flag("worker-col", workers[0]).when("each row holds several workers' answers")
        elif items:
            item = max(items, key=lambda p: (variety(p), mentions(p, "item")))
            hint = flag("item-col", item).when("each row holds several items")
        else:
            continue
        hints.append(hint + flag("label-col", label))
    return hints


def counts_hint(search: Search, workers: list[Hashable], rest: list[Hashable]) -> Hint | None:
    """The flag for columns that look like counts or shares: the ``workers``, or any of the rest.

    Workers whose answers come from a few classes would agree, so weaker signs count against them.
    """
    should_agree = math.isfinite(search.kind.usual_values)
    return _counts_among(search, workers, should_agree) or _counts_among(search, rest, False)


def _counts_among(search: Search, names: list[Hashable], should_agree: bool) -> Hint | None:
    table, detector = search.table, search.detector
    head = table.frame.iloc[: detector.sample_cells]
    head = head.loc[:, head.columns.isin(names) & ~head.columns.duplicated(keep=False)]
    if head.shape[1] < 2:
        return None
    try:
        values, blank = read_numbers(replace(table, frame=head), head)
    except InputError:
        return None
    usable = (blank | (values >= 0)).all(0) & ~blank.all(0)
    usable &= ~(np.diff(values, axis=0) == 1).all(0) | (len(head) < 4)  # These number the rows.
    usable &= [not words(name) & {"id", "idx", "index"} for name in head]
    usable &= ~head.columns.isin(flags_among(list(head)))
    values, found = np.where(blank, 0, values)[:, usable], list(head.columns[usable])
    size, sums = len(found), np.pad(values.cumsum(1), [(0, 0), (1, 0)])
    runs = [(0, size)] if size > 1 else []
    if size <= detector.most_count_columns and len(head) > 3:
        runs += [(a, a + n) for n in range(size - 1, 1, -1) for a in range(size - n + 1)]
    for start, end in runs:
        part, total = values[:, start:end], sums[:, end] - sums[:, start]
        is_all = end - start == size
        if not is_all and not (part[:, [0, -1]].std(0) > 0).all():
            continue
        outside = np.delete(values, np.s_[start:end], 1)
        if (part % 1).any():
            if any(np.allclose(total, x, rtol=detector.share_tolerance) for x in (1, 100)):
                return columns_flag("share-cols", found[start:end], list(table.frame))
        elif _are_counts(part, total, outside, is_all and should_agree, blank.mean() > 0.2):
            return columns_flag("count-cols", found[start:end], list(table.frame))
    named = [name for name in found if words(name) & _COUNT_WORDS and len(words(name)) > 1]
    return columns_flag("count-cols", named, list(table.frame)) if len(named) > 1 else None


def _are_counts(
    part: np.ndarray, total: np.ndarray, outside: np.ndarray, should_agree: bool, has_gaps: bool
) -> bool:
    """Workers agree, so their columns rise together. Counts compete for the same votes."""
    rows, has_zeros = len(part), bool((part == 0).any())
    if not total.any() or not part.std(0).any():
        return False
    if part.max() == 1:
        return bool(should_agree and not has_gaps and rows > 3 and (total == 1).all())
    is_steady = (total == total[0]).all() and rows > 1 + (not has_zeros)
    is_steady = is_steady and (should_agree or (has_zeros and rows > 2))
    has_total = rows > 2 and has_zeros and (outside == total[:, None]).all(0).any()
    if (is_steady and (part > 0).sum(1).max() > int(has_gaps)) or has_total:
        return True
    if has_gaps or not should_agree or rows < 4:
        return False
    # So many different classes, on which no two workers agree, are no classes.
    if len(np.unique(part)) > 12 and (part[:, 1:] == part[:, :-1]).mean() < 0.1:
        return has_zeros
    compete = total.var() < 0.6 * part.var(0).sum()
    top = part.max(1, keepdims=True)
    one_winner = ((part == top).sum(1) == 1)[top[:, 0] > 1].mean() > 0.8 and (top > 1).mean() > 0.5
    mostly_zeros = (part == 0).mean() >= 0.25
    return bool((compete and (has_zeros or rows > 20)) or (one_winner and mostly_zeros))
