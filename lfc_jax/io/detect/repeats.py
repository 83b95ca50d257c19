"""Rows that repeat an item and a worker are later answers only if nothing else tells them apart."""

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from lfc_jax.data.codes import trimmed
from lfc_jax.io.columns import all_names, is_of_an_export, is_unnamed, mentions, says_when, words
from lfc_jax.io.detect.detector import (
    Detector,
    Search,
    coded,
    groups,
    n_groups,
    shared_rows,
    varies,
)
from lfc_jax.io.detect.shapes import (
    BOXES,
    POLYGONS,
    coordinate_columns,
    reads_plain_values,
    shape_in,
    task_for,
)
from lfc_jax.io.exports.export import COMMENT
from lfc_jax.io.layouts.exported import Exported
from lfc_jax.io.layouts.nested import holds_objects
from lfc_jax.io.reading import Hint, flag
from lfc_jax.io.table import Table

# These say in which sitting an answer was given, so a row of a later one may well revise it.
_SITTINGS = {"batch", "session", "wave", "phase", "version", "ip", "browser", "device", "status"}
# A column of these may name who judged, or whose output was judged.
_MODELS = {"model", "llm", "agent"}
_REPEATS = (
    flag("repeats", "last").when("the later row replaces the earlier"),
    flag("repeats", "keep").when("each row is a vote of its own"),
    flag("repeats", "join").when("the rows are the ticks of one answer"),
)


class Sample(NamedTuple):
    """All the rows of some items, as codes. ``others`` has the columns with no role."""

    rows: np.ndarray
    items: np.ndarray
    workers: np.ndarray
    labels: np.ndarray
    others: Mapping[Hashable, np.ndarray]

    def where(self, keep: np.ndarray) -> "Sample":
        others = {name: codes[keep] for name, codes in self.others.items()}
        return Sample(
            self.rows[keep], self.items[keep], self.workers[keep], self.labels[keep], others
        )


def sample_of(detector: Detector, long: Table, others: Sequence[Hashable]) -> Sample:
    """From a table that has a row for each answer, and its roles."""
    rows = detector.whole_items(long.columns["item"])
    frame = long.frame.iloc[rows].loc[:, long.frame.columns.isin(others)]
    items, workers, labels = (
        coded(long.columns[r].iloc[rows]) for r in ("item", "worker", "label")
    )
    if long.origins and long.origins.workers:
        workers = groups(workers, long.origins.file_of(frame.index))
    return Sample(rows, items, workers, labels, detector.coded_columns(frame))


def check_export(search: Search, layout: Exported) -> None:
    """A tool's own ids name its items, but a column that the user chose may leave a part out."""
    export = search.table.export
    if layout.item is None or export is None or "repeats" in search.reading:
        return
    layout.assign(long := search.table.copy(), search.kind)
    names = [name for name in long.frame if name != layout.item and name not in search.used]
    inputs = [name for name in names if str(name).lower().startswith(("input.", "input:"))]
    if "worker" in long.columns and (inputs := [n for n in inputs if not is_of_an_export(n)]):
        check_repeated(search, long, sample_of(search.detector, long, inputs))


def check_repeated_rows(
    search: Search, ids: pd.Series, role: str, answers: Sequence[Hashable]
) -> None:
    """`check_repeated` for a table whose rows each hold the ``answers`` of one item or worker."""
    table, detector = search.table, search.detector
    rest = [n for n in table.frame if n not in [ids.name, *answers, *search.used]]
    if not (rest := [name for name in rest if not is_unnamed(name)]):
        return
    frame = table.frame.iloc[rows := detector.whole_items(ids)]
    labels = groups(*(coded(frame[name]) for name in answers[: detector.sample_workers]))
    others = detector.coded_columns(frame.loc[:, frame.columns.isin(rest)])
    (long := table.copy()).columns = {role: ids}
    check_repeated(search, long, Sample(rows, coded(ids.iloc[rows]), 0 * rows, labels, others))


def check_repeated(search: Search, long: Table, sample: Sample) -> None:
    """Doubt rows that repeat the ids of another and differ from it in further columns."""
    sample = sample.where((sample.labels >= 0) & (sample.items >= 0) & (sample.workers >= 0))
    _, items, workers, labels, others = sample
    if "repeats" in search.reading or not (repeats := len(items) - n_groups(items, workers)):
        return
    share = repeats / len(items)
    ids = " and ".join(f"{r} ({long.origin(r)})" for r in ("item", "worker") if r in long.columns)
    fault = (
        f"{f'{share:.0%}' if share >= 0.01 else 'a few'} of the rows repeat the {ids} of another"
    )
    frame = long.frame.iloc[sample.rows]
    others = {**others, **_coded_objects(long, frame)}
    differ = {n: c for n, c in others.items() if not says_when(n) and varies(c, items, workers)}
    what, drawn = _drawings(frame, others, differ)
    if drawn and not reads_plain_values(search.kind):
        return
    # Boxes that all of an item's workers share were given to them, and are parts of the item.
    if drawn and shared_rows(groups(items, *(others[name] for name in drawn)), workers) < 0.8:
        task = task_for(what)
        hints = [task.when(f"the workers drew the {what}")] if task else []
        fault += f", with {what} of their own in {all_names(drawn)}"
        search.doubt(fault + ", which are not supported" * (not task), *hints, _REPEATS[2])
        return
    if not varies(labels, items, workers):
        return
    named = {n: c for n, c in differ.items() if not _is_serial(frame[n], c)}
    telling = [name for name, codes in named.items() if _says_what(name, codes, labels)]
    parts = _missing_parts(search.detector, sample._replace(others=named))
    if not (telling or parts or (differ and share > search.detector.many_lost)):
        return
    hints = (
        _hints(search, long, sample._replace(others=others), parts)
        if parts and "item" in long.columns
        else []
    )
    fault += f", and differ from it in {all_names(parts or telling or differ)}"
    if share >= (search.detector.some_repeats if telling else search.detector.many_repeats):
        search.doubt(f"{fault}; settle that with --item-col or --repeats", *hints, *_REPEATS)
    else:
        search.warn(f"{fault}; only the last of each counts.", *hints)


def _coded_objects(long: Table, frame: pd.DataFrame) -> dict[Hashable, np.ndarray]:
    """The columns of lists and objects beside a long table's roles, compared as text."""
    if long.export or "label" not in long.columns:
        return {}
    taken = [column.name for column in long.columns.values()]
    names = [name for name in frame.columns.drop_duplicates(keep=False) if name not in taken]
    return {name: coded(frame[name]) for name in names if holds_objects(frame[name])}


def _drawings(
    frame: pd.DataFrame, names: Iterable[Hashable], differing: Collection[Hashable]
) -> tuple[str, list[Hashable]]:
    """Boxes or polygons, if some of the ``differing`` columns hold such, and those columns."""
    if corners := [name for name in coordinate_columns(names) if name in differing]:
        return BOXES, corners
    shapes = ((shape_in(frame[name]), [name]) for name in differing)
    return next((found for found in shapes if found[0] in (BOXES, POLYGONS)), ("", []))


def _is_serial(column: pd.Series, codes: np.ndarray) -> bool:
    """Whether a column numbers the rows, or gives each an id."""
    pattern = r"[\w-]+" if len(codes) >= Detector.enough_rows else r"[\w-]*\d[\w-]*"
    return n_groups(codes) == len(codes) and bool(trimmed(column).str.fullmatch(pattern).all())


def _says_what(name: Hashable, codes: np.ndarray, labels: np.ndarray) -> bool:
    """Whether a column may say what a row is about: it is no comment, sitting or label's name."""
    is_label = mentions(name, "label") and not varies(codes, labels)
    return not (is_label or words(name) & _SITTINGS or COMMENT.search(str(name)))


def _missing_parts(detector: Detector, sample: Sample) -> list[Hashable]:
    """The fewest columns that tell most repeats apart, and leave items that workers share.

    A column in which the workers differ, as they do in a second answer, scatters an item's workers.
    Those that keep them together come first.
    """
    _, items, workers, labels, others = sample
    parts: list[Hashable] = []
    shared, before = shared_rows(items, workers), len(items) - n_groups(items, workers)
    left, overlap = before, n_groups(items, workers) / n_groups(items)
    # A column that only spells the label in other words names no item.
    others = {n: c for n, c in others.items() if c.min() >= 0}
    others = {n: c for n, c in others.items() if not mentions(n, "label") or varies(c, labels)}
    while left > 0.05 * before and len(parts) < detector.most_item_parts:
        found = []
        for place, (name, codes) in enumerate(others.items()):
            finer = groups(items, codes)
            remaining = len(items) - (answers := n_groups(finer, workers))
            scatters = answers / n_groups(finer) < detector.overlap_kept * overlap
            is_part = shared_rows(finer, workers) >= detector.overlap_kept * shared
            is_part &= not (scatters and mentions(name, "label"))
            is_worker = mentions(name, "worker") and not parts
            if (is_part or is_worker) and remaining <= (0.4 if parts else 0.9) * left:
                order = scatters and not is_worker, remaining, not mentions(name, "item"), place
                found.append((order, name))
        if not found:
            break
        (_, left, *_), best = min(found)
        items = groups(items, others[best])
        parts.append(best)
    return parts if left <= 0.6 * before else []


def _hints(search: Search, long: Table, sample: Sample, parts: list[Hashable]) -> list[Hint]:
    """The columns that tell the rows apart are parts of the item, or one is the true worker."""
    own = list(search.item_parts or [long.columns["item"].name])

    def item_with(more: list[Hashable]) -> Hint:
        codes = [sample.others[part] for part in more]
        is_chosen = search.reading.get("item_col") or "worker" not in long.columns
        needs_own = is_chosen or varies(sample.items, *codes)
        names = [*own, *more] if needs_own else more
        return flag("item-col", *(name for name in long.frame if name in names))

    as_item = item_with(parts).when("they are about different things")
    frame = long.frame.iloc[sample.rows]
    named = [n for n in parts if mentions(n, "worker") or _names_workers(frame[n])]
    judges = named or [name for name in parts if words(name) & _MODELS]
    if not judges or "worker" not in long.columns:
        return [as_item]
    rest = [name for name in parts if name != judges[0]]
    as_worker = flag("worker-col", judges[0]).when(f"{judges[0]!r} names who answered")
    as_worker += item_with(rest) if rest else Hint({})
    whole = groups(sample.items, *(sample.others[name] for name in parts))
    if n_groups(whole) < len(whole):  # The supposed workers are then one judge's several runs.
        as_worker += flag("repeats", "keep")
    are_copies = not varies(sample.labels, whole)
    if are_copies and len(whole) - n_groups(whole) >= search.detector.enough_rows:
        return [as_worker]
    return [as_worker, as_item] if named else [as_item, as_worker]


def _names_workers(column: pd.Series) -> bool:
    """Whether the cells themselves say so, as ``judge-a`` and ``rater 2`` do."""
    return all(mentions(cell, "worker") for cell in trimmed(column).unique()[:20])
