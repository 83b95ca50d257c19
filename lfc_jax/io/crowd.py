"""From a table of annotations to a `Crowd`."""

from collections import Counter
from dataclasses import replace
from typing import Unpack

import numpy as np
import pandas as pd

from lfc_jax.data.codes import drop_unused, recode, release, trimmed
from lfc_jax.data.crowd import Crowd
from lfc_jax.data.kind import LabelKind, Labels
from lfc_jax.errors import InputError, check_choice, count, first_few
from lfc_jax.io.columns import simplify
from lfc_jax.io.detect import read_source
from lfc_jax.io.detect.checks import INSPECT, Tally
from lfc_jax.io.detect.detector import Detector
from lfc_jax.io.gold.classes import with_known_answers
from lfc_jax.io.labels.kinds import CLASSES
from lfc_jax.io.limits import MAX_WORKERS, check_limit
from lfc_jax.io.reading import AmbiguityError, Reading, check_reading, flag
from lfc_jax.io.repeats import REPEATS, Rows, check_items, check_repeats, number_votes, settle
from lfc_jax.io.sources.parts import Source
from lfc_jax.io.table import Table


def read_crowd(source: Source, kind: LabelKind = CLASSES, **reading: Unpack[Reading]) -> Crowd:
    """Read annotations in any format and layout. See docs/input.md for the options."""
    check_reading("read_crowd", reading)
    if reading.get("spans") is not None:
        raise InputError("--spans is for --task sequence")
    table = read_source(source, kind, reading)
    check_items(table, reading.get("item_col") is not None)
    is_long = table.frame.columns.tolist() == ["item", "worker", "label"]
    crowd = to_crowd(table, kind.parse(table), kind, reading)
    if is_long and reading.get("no_header"):
        _check_order(crowd)
    return crowd


def to_crowd(table: Table, labels: Labels, kind: LabelKind, reading: Reading) -> Crowd:
    """Encode and sort. The table gives up its columns, so that a large one is not held twice."""
    if (repeats := reading.get("repeats", kind.default_repeats)) != kind.default_repeats:
        check_choice("repeats", repeats, REPEATS)
    cell, values, classes = labels
    given = cell >= 0
    blank = len(given) - int(np.count_nonzero(given))
    # A column called item, or a tool's own id, is no guess that few answers could put in doubt.
    is_guessed = (
        simplify(table.columns["item"].name) not in ("item", "none") and not table.is_sample
    )
    is_guessed &= table.layout == "a long table" and table.frame.shape[1] > len(table.columns)
    how_read, anonymous = table.how_read(), "worker" not in table.columns
    share = table.columns["share"].to_numpy() if "share" in table.columns else None
    if share is not None and not len(classes):
        raise InputError(f"{table.name}: shares of the votes are for classes, and not for ratings")
    table.frame = table.frame.iloc[:, :0].copy()
    if not anonymous:
        worker, workers = table.ids("worker", False)
        given = table.with_id("worker", worker, given)
        remedy = "choose the column of workers with --worker-col"
        check_limit(table.name, len(workers), MAX_WORKERS, "workers", remedy)
        del table.columns["worker"]
    del table.columns["label"]
    item, items = table.ids("item", False)
    given = table.with_id("item", item, given)
    del table.columns["item"]
    release(len(item))
    known = _known_answers(table, item, items)

    notes = list(table.remarks)
    if repeats in ("last", None) and not anonymous:
        notes += check_repeats(table, item, worker, given, cell, values)
    if not given.all():
        cell, share = cell[given], None if share is None else share[given]
        item, used = drop_unused(item[given], len(items))
        if not used.all():
            lost = (
                f"{count(int((~used).sum()), 'item')} with only blanks: {first_few(items[~used])}"
            )
            notes.append(f"No answer for {lost}.")
        items = items[used]
        if not anonymous:
            worker, used = drop_unused(worker[given], len(workers))
            workers = workers[used]
    replaced = 0
    if anonymous:
        order, worker = number_votes(item, cell, values)
        item, cell, share = item[order], cell[order], None if share is None else share[order]
        workers = pd.RangeIndex(int(worker.max()) + 1, name="worker")
        check_limit(table.name, len(workers), MAX_WORKERS, "votes for one item", "give shares")
    else:
        rows = Rows(item, worker, cell, values)
        item, worker, cell, values = settle(table.name, rows, len(classes), repeats)
        replaced = len(rows.item) - len(item)
        del rows
    if repeats == "join" and replaced:
        notes.append(f"Joined {count(replaced, 'row')} to another of the same item and worker.")
        replaced = 0
    tally = Tally(len(item) + replaced, len(item), len(items))
    flaws = tally.flaws(Detector(), expects_overlap=is_guessed and len(workers) > 1)
    notes += [f"Warning: {flaw}. {INSPECT}." for flaw in flaws]
    kind, values = kind.narrowed(values, cell)
    left_out = table.left_out + Counter(
        {
            "blank label": blank,
            "replaced by the worker's later answer (--repeats keep counts them)": replaced,
        }
    )
    is_code = values.ndim == 1 and len(classes) and values.dtype.kind == "i"
    label = recode(cell, values) if is_code else values[cell]
    names = items, workers, classes
    crowd = Crowd(table.name, item, worker, label, *names, left_out, kind=kind, notes=notes)
    crowd = replace(
        crowd, anonymous=anonymous, spelling=table.spelling, share=share, how_read=how_read
    )
    return crowd if known is None else with_known_answers(crowd, known)


def _check_order(crowd: Crowd) -> None:
    """Files with no header have the worker first about as often as the item."""
    if len(crowd.workers) > max(len(crowd.items), 4):
        raise AmbiguityError(
            f"{crowd.name}: column 1 has {len(crowd.items):,} ids and column 2 has "
            f"{len(crowd.workers):,}, so the worker may come first",
            (flag("worker-col", 1) + flag("item-col", 2)).when("it does"),
            (flag("item-col", 1) + flag("worker-col", 2)).when("the item does"),
        )


def _known_answers(table: Table, item: np.ndarray, items: pd.Index) -> Table | None:
    """The gold labels that an export carries beside its answers."""
    if "gold" not in table.columns:
        return None
    rows = (trimmed(table.columns["gold"]) != "").to_numpy() & (item >= 0)
    if not rows.any():
        return None
    columns = {"item": pd.Series(items[item[rows]]), "label": table.columns["gold"][rows]}
    return replace(table, frame=table.frame[rows], columns=columns, remarks=[])
