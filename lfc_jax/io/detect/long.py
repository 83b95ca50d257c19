"""Find the roles of a long table, and the signs that a column was given the wrong one."""

from collections.abc import Hashable, Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from lfc_jax.data.codes import trimmed
from lfc_jax.errors import count, first_few
from lfc_jax.io.columns import (
    Roles,
    all_names,
    candidates,
    find_columns,
    find_roles,
    flags_among,
    is_unnamed,
    mentions,
    role_hints,
    says_when,
    simplify,
    words,
)
from lfc_jax.io.detect.detector import (
    Detector,
    Search,
    coded,
    kappa,
    n_groups,
    shared_rows,
    varies,
)
from lfc_jax.io.detect.repeats import Sample, check_repeated, sample_of
from lfc_jax.io.labels.kinds import CLASSES
from lfc_jax.io.labels.numbers import looks_numeric
from lfc_jax.io.labels.sets import first_values, read_ticks
from lfc_jax.io.layouts.long import Long, Ticks, without_markers
from lfc_jax.io.layouts.nested import shape_of
from lfc_jax.io.reading import Hint, columns_flag, flag, listed

# Usual names of the label that often name a fact about the item.
_OF_THE_ITEM = {"gold", "truth", "true", "class", "category", "tag", "response"}
_ABOUT_THE_ROW = """gold golden goldstandard control test tainted trust trusted approved accepted
rejected skipped cancelled canceled valid correct completed finished submitted reviewed passed
flagged deleted consent attentioncheck weight confidence"""
_METADATA = {before + word for word in _ABOUT_THE_ROW.split() for before in ("", "is", "was")}
_STYLES = {"0": "digits", "1": "digits", "true": "truth", "false": "truth"}
_STYLES |= {"yes": "yes", "no": "yes"}

Codes = Mapping[Hashable, np.ndarray]


def find_long(search: Search, roles: Roles) -> Long:
    """The roles of a table with a row for each answer, which is in one column or in ticks."""
    table, class_cols = search.table, listed(search.reading.get("class_cols"))
    advice = {"worker": ", or name a column for each worker with --worker-cols"}
    if "worker" in roles:
        advice["label"] = ", or name a 0/1 column for each class with --class-cols"
    names, id_roles = list(table.frame), {r: x for r, x in roles.items() if r != "label"}
    ids = find_roles(table.name, names, id_roles, search.used, advice)
    has_label = not class_cols and (roles["label"] or candidates(names, "label"))
    if not has_label and (ticks := _find_ticks(search, ids, class_cols)):
        return Long(ids["item"], ids.get("worker"), ticks)
    found = find_roles(table.name, names, roles, search.used, advice)
    return Long(found["item"], found.get("worker"), found["label"])


def _find_ticks(
    search: Search, ids: Mapping[str, Hashable], class_cols: Sequence[object]
) -> Ticks | None:
    """The ``class_cols``, or else the columns that are plainly ticks."""
    table, fewest = search.table, search.kind.fewest_tick_columns
    rest = [n for n in table.frame if n not in [*ids.values(), *search.used] and not is_unnamed(n)]
    if not (names := find_columns(table.name, rest, class_cols)):
        if len(rest) < fewest:
            return None
        unmarked = without_markers(table, rest)[0]
        ticks = read_ticks(unmarked, rest, skip_others=True)
        if len(names := list(ticks)) < fewest or not any(x.any() for x in ticks.values()):
            return None
        if "worker" in ids:
            head = unmarked.frame.iloc[: search.detector.sample_rows]
            _check_classes(search, head, ids, ticks, [name for name in rest if name not in ticks])
    (found := Ticks(tuple(names))).labels(table, search.kind)  # A bad cell is an error by now.
    unused = [name for name in rest if name not in names]
    search.note(
        f"Read {count(len(names), 'column')} of {table.name} as the ticks of a class each: "
        f"{all_names(names)}{f'; not used: {first_few(unused)}' if unused else ''}."
    )
    return found


def _check_classes(
    search: Search,
    head: pd.DataFrame,
    ids: Mapping[str, Hashable],
    ticks: Codes,
    unused: list[Hashable],
) -> None:
    """Doubt ticks that seem to describe the row, or that stand beside a likelier label."""
    styles = {name: _style(head[name]) for name in ticks}
    spelt = [style for style in styles.values() if style]
    usual = max(spelt, key=spelt.count, default="")
    odd = [
        name
        for name, style in styles.items()
        if str(name).startswith("_") or simplify(name) in _METADATA or style not in (usual, "")
    ]
    items, workers = coded(head[ids["item"]]), coded(head[ids["worker"]])
    others = search.detector.coded_columns(head.loc[:, head.columns.isin(unused)])
    few = [name for name, codes in others.items() if 0 <= codes.max() < max(len(head) / 2, 2)]
    labels = [name for name in few if mentions(name, "label")]
    by_worker = [name for name in ticks if not varies(ticks[name][: len(head)] * 1, workers)]
    by_item = [name for name in ticks if not varies(ticks[name][: len(head)] * 1, items)]
    # A fact about the item or the worker stands out by its name, or beside one tick in each row.
    ticked = sum(ticks.values(), start=np.zeros(1, int))
    odd += [
        name
        for name in dict.fromkeys([*by_item, *by_worker])
        if name not in odd and ticks[name].any() and len(head) >= search.detector.enough_rows
        if name in flags_among(list(ticks)) or (ticked - ticks[name] == 1).all()
    ]
    labels += [name for name in ticks if mentions(name, "label") and odd and len(ticks) == 2]
    if all(name in by_worker or name in by_item for name in ticks):
        # No tick depends on both the item and the worker, as answers do.
        differ = [n for n in few if varies(others[n], items) and varies(others[n], workers)]
        labels += [
            name
            for name in differ
            if name not in labels and n_groups(others[name]) <= CLASSES.usual_values
        ]
    if not odd and not labels:
        return
    classes = [name for name in ticks if name not in odd and (styles[name] or not labels)]
    hints = role_hints("label", labels)
    if len(classes) >= search.kind.fewest_tick_columns:
        hints.append(
            columns_flag("class-cols", classes, list(head)).when("the ticks are the answer")
        )
    fault = f"{all_names(odd)} may be no class" if odd else f"{all_names(labels)} may be the label"
    search.doubt(
        f"no column has a label's usual name, and some hold only ticks, but {fault}; choose with "
        f"--label-col or --class-cols. The columns are {all_names(head)}",
        *hints,
    )


def _style(column: pd.Series) -> str:
    """How a column spells its ticks. One program writes all the classes' columns alike."""
    cells = [cell.lower() for cell in trimmed(column).unique() if cell]
    return _STYLES.get(cells[0][0], _STYLES.get(cells[0], "marks")) if cells else ""


def check_long(search: Search, layout: Long) -> None:
    """Doubt a long table whose other columns say that the item or the label is another."""
    layout.assign(long := search.table.copy(), search.kind)
    reading = search.reading
    if layout.worker is None:
        if not listed(reading.get("votes_col")):
            check_not_votes(search, [long.columns["label"]])
        return
    item, worker, label = (long.columns[role] for role in ("item", "worker", "label"))
    ticks = layout.label.columns if isinstance(layout.label, Ticks) else ()
    taken = [item.name, worker.name, label.name, *search.used, *ticks]
    if not (rest := [n for n in long.frame if n not in taken and not is_unnamed(n)]):
        return
    sample = sample_of(search.detector, long, rest)
    if reading.get("item_col") is None:
        _check_item(search, item.name, sample)
    check_repeated(search, long, sample)
    if reading.get("label_col") is None and label.name in long.frame:
        _check_label(search, sample, label.iloc[sample.rows], long.frame.iloc[sample.rows])


def check_not_votes(search: Search, columns: Iterable[pd.Series], *otherwise: Hint) -> None:
    """Doubt the first of these columns of answers in which a cell lists several workers' votes."""
    for column in columns:
        for cell in first_values(column) if shape_of(column) is list else []:
            if isinstance(cell, list) and search.kind.lists_votes(cell):
                search.doubt(
                    f"{column.name!r} holds {first_few([cell])}, which names a class twice",
                    flag("votes-col", column.name).when("it lists the row's votes"),
                    *otherwise,
                )
                return


def _check_item(search: Search, name: Hashable, sample: Sample) -> None:
    """The guessed column numbers the rows or has one value, and another recurs as items do."""
    detector, size, n_items = search.detector, len(sample.items), n_groups(sample.items)
    if simplify(name) == "item" or size < 4 or 1 < n_items < size:
        return
    rivals = [
        other
        for other, codes in sample.others.items()
        if codes.min() >= 0
        and n_groups(codes) > 1
        and not says_when(other)
        and (mentions(other, "item") or n_items == size >= detector.enough_rows)
        and n_groups(codes, sample.workers) >= detector.item_distinct * size
        and shared_rows(codes, sample.workers) >= detector.item_overlap
    ]
    if rivals:
        fault = "differs in every row" if n_items == size else "is the same in every row"
        search.doubt(
            f"{name!r} {fault}, so it may not name the items; name them with --item-col, even if "
            "it does",
            *role_hints("item", rivals),
        )


def _check_label(search: Search, sample: Sample, label: pd.Series, frame: pd.DataFrame) -> None:
    """Answers differ between an item's workers. Look for another column that does."""
    items, labels, others, detector = sample.items, sample.labels, sample.others, search.detector
    answers = [
        name
        for name, codes in others.items()
        if varies(codes, items)
        and not says_when(name)
        and (varies(codes, labels) or varies(labels, codes))
        and n_groups(codes) <= max(search.kind.usual_values, n_groups(labels))
    ]
    vocabulary = _vocabulary(label)
    named = [name for name in answers if mentions(name, "label")]
    same = [name for name in answers if _overlap(vocabulary, _vocabulary(frame[name]))]
    is_usual = simplify(label.name) == "label"
    if varies(labels, items):
        usual = [name for name in answers if candidates([name], "label")]
        rivals: Sequence[Hashable] = [name for name in usual if name in same or not is_usual]
        if named and not rivals:
            search.note(f"Not used: {all_names(named)}; --label-col chooses the label.")
        why = ""
    else:
        may_be_input = bool(words(label.name) & _OF_THE_ITEM)
        # Any column of small numbers has a rating's values, so that alone says little.
        values_matter = may_be_input or not looks_numeric(label).all()
        rivals = [name for name in answers if name in named or (name in same and values_matter)]
        is_text = trimmed(label).str.count(" ").mean() > 3 and n_groups(labels) > 10
        if is_text or (may_be_input and len(items) - n_groups(items) >= detector.enough_rows):
            rivals = [
                name
                for name in answers
                if name in rivals or _agreed(detector, others[name], sample)
            ]
        why = f" (an item's workers never differ in {label.name!r})"
    if rivals:
        search.doubt(
            f"{all_names([*rivals, label.name])} could each be the label{why}; "
            "choose with --label-col",
            *role_hints("label", _by_agreement(sample, rivals, label.name)),
        )


def _by_agreement(sample: Sample, rivals: Sequence[Hashable], own: Hashable) -> list[Hashable]:
    """Workers agree on answers. A column in which they never differ describes the item."""
    codes = {name: sample.others[name] for name in rivals} | {own: sample.labels}
    return sorted(
        codes,
        key=lambda name: -kappa(codes[name], sample.items) * varies(codes[name], sample.items),
    )


def _agreed(detector: Detector, codes: np.ndarray, sample: Sample) -> bool:
    """Whether an item's rows are alike more often than by chance, and no worker's all are."""
    return kappa(codes, sample.items) > detector.least_kappa and varies(codes, sample.workers)


def _vocabulary(column: pd.Series) -> set[str]:
    return set(trimmed(column).str.lower().unique()) - {""}


def _overlap(one: set[str], other: set[str]) -> bool:
    return 2 * len(one & other) >= max(len(one), len(other))
