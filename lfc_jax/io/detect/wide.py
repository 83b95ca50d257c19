"""Find the columns of a wide table, and the signs that they are not its workers."""

import math
import re
from collections import Counter
from collections.abc import Hashable
from dataclasses import replace
from itertools import compress

import numpy as np
import pandas as pd

from lfc_jax.data.codes import trimmed
from lfc_jax.data.kind import LabelKind
from lfc_jax.errors import InputError, count, first_few
from lfc_jax.io.columns import (
    all_names,
    candidates,
    find_column,
    find_columns,
    flags_among,
    is_unnamed,
    mentions,
    numbered,
    says_when,
    simplify,
)
from lfc_jax.io.detect.detector import Search
from lfc_jax.io.detect.long import check_not_votes
from lfc_jax.io.detect.repeats import check_repeated_rows
from lfc_jax.io.detect.rows import counts_hint, slots_hints
from lfc_jax.io.detect.shapes import reads_plain_values
from lfc_jax.io.exports.export import FREE_TEXT, Question, what_it_holds
from lfc_jax.io.labels.kinds import CLASSES
from lfc_jax.io.labels.numbers import looks_numeric
from lfc_jax.io.labels.sets import distinct_ticks
from lfc_jax.io.layouts import row_ids
from lfc_jax.io.layouts.wide import Transposed, Wide
from lfc_jax.io.reading import columns_flag, flag, listed
from lfc_jax.io.table import filled

_FRACTION = re.compile(r"-?\d*[.,]\d+")
_NO_WORKER = ("gold", "truth", "truelabel", "groundtruth", "majority", "consensus", "final")
_NUMBERED_WORKER = re.compile(
    r"(?<![a-z])(worker|annotator|rater|labell?er|coder|judge|ann|[arw])[ _.]?\d+", re.I
)


def find_wide(search: Search) -> Wide | None:
    """The layout, if the workers' columns are named or are plain to see."""
    table, reading = search.table, search.reading
    names, item_col = list(table.frame), reading.get("item_col")
    worker_cols, no_header = listed(reading.get("worker_cols")), bool(reading.get("no_header"))
    if not names:  # The items' content was all that the table had.
        return None
    item: Hashable = None
    if is_named := item_col is not None or bool(candidates(names, "item")):
        item = find_column(table.name, names, "item", item_col)
    rest = [n for n in names if n != item and n not in search.used and not is_unnamed(n)]
    asked = [n for n in names if n in rest or (n != item and n in worker_cols)]
    sure = find_columns(table.name, asked, worker_cols) or _numbered(search, rest)
    if not is_named:
        item = _unusual_ids(search, sure, search.kind)
        if item is None and table.is_file and len(others := [*rest, *search.spare]) > 2:
            item = _later_item(search, [name for name in others if name not in sure])
        rest = [name for name in rest if name != item]
    if not sure and item is None and table.is_file:
        return None
    if not sure and item is not None and search.detector.has_repeats(row_ids(table, item)):
        return None
    is_header = no_header or is_named or is_unnamed(names[0])
    if not (workers := sure or answer_columns(search, rest, is_header)):
        return None
    ids = row_ids(table, item)
    if is_named and table.is_file and (again := trimmed(ids) == str(item)).any():
        raise InputError(f"{table.place(int(again.argmax()))}: a second header, with other workers")
    if not worker_cols:
        _check_workers(search, ids, workers, rest)
    _check_pattern(search, "worker_cols", workers)
    if sure and item is not None:
        check_repeated_rows(search, ids, "item", workers)

    unused = [name for name in rest if name not in workers]
    remark = f"Read {count(len(workers), 'column')} as a worker each: {first_few(workers)}"
    if item and not is_named:
        remark += f"; {item!r} names the items"
    if item is None and table.is_file:
        remark += "; items are numbered from 0"
    search.note(f"{remark}.")
    if unused and not worker_cols:
        search.warn(f"not taken for workers: {all_names(unused)}; --worker-cols chooses.")
    return Wide(item, tuple(workers), bool(reading.get("anonymous")))


def find_transposed(search: Search) -> Transposed:
    """The layout for ``--item-cols``, which has a row for each worker."""
    table, worker_col = search.table, search.reading.get("worker_col")
    names, item_cols = list(table.frame), listed(search.reading.get("item_cols"))
    worker: Hashable = None
    if worker_col is not None or candidates(names, "worker"):
        worker = find_column(table.name, names, "worker", worker_col)
    rest = [name for name in names if name != worker and not is_unnamed(name)]
    items = find_columns(table.name, rest, item_cols)
    others = [name for name in names if name not in items]
    if worker is None and item_cols == ("*",):
        worker = _unusual_ids(search, [], CLASSES)
    if worker is None and others:
        ids = table.column(others[0])
        worker = others[0] if not search.detector.has_repeats(ids) and filled(ids).all() else None
    if worker is not None:
        table.column(worker)  # No other column may have its name.
    items = [name for name in items if name != worker]
    _check_pattern(search, "item_cols", items)
    if worker is not None:
        check_repeated_rows(search, table.column(worker), "worker", items)
    return Transposed(worker, tuple(items))


def _check_pattern(search: Search, option: str, picked: list[Hashable]) -> None:
    """Doubt a pattern that catches comments, ids or times beside the columns of answers."""
    table, given = search.table, listed(search.reading.get(option))
    if not any("*" in str(one) for one in given) or not reads_plain_values(search.kind):
        return

    def is_odd(name: Hashable) -> bool:
        cells = search.detector.first_filled(table.column(name))
        are_ids = len(cells) > 4 and trimmed(cells).is_unique and not looks_numeric(cells).any()
        return are_ids or says_when(name) or what_it_holds(str(name), Question(cells)) == FREE_TEXT

    odd = [n for n in picked[: search.detector.sample_workers] if n not in given and is_odd(n)]
    if not 0 < len(odd) < len(picked):
        return
    kept = [name for name in picked if name not in odd][: search.detector.sample_workers]
    usual = set().union(*(search.detector.answers(table.column(name)) for name in kept))
    if odd := [name for name in odd if not search.detector.answers(table.column(name)) & usual]:
        search.doubt(
            f"{flag(option, *given)} also catches {all_names(odd)}, unlike the other columns; "
            "list a column by its own name to read it all the same",
            flag(option, *given, *(f"!{name}" for name in odd)).when("those are no answers"),
        )


def lost_workers(search: Search, layout: Wide) -> list[Hashable]:
    """The columns that a wide layout leaves out, though they look like its workers.

    Such a column has their answers. Or it is named as they are, and has gaps as they have.
    """
    table, detector = search.table, search.detector
    chosen = layout.workers[: detector.sample_workers]
    families = {re.sub(r"\d+", "0", str(name)) for name in chosen}
    is_family = len(families) == 1 < len(chosen)
    rest = [
        name
        for name in table.frame.columns.drop_duplicates(keep=False)[: detector.sample_columns]
        if name not in (layout.item, *layout.workers, *search.used)
        and not simplify(name).startswith(_NO_WORKER)
        and not (candidates([name], "label") or flags_among([name, *chosen]) == [name])
        and (not is_family or re.sub(r"\d+", "0", str(name)) in families)
    ]
    if not rest:
        return []
    head = table.frame.iloc[: detector.sample_cells]
    usual = set().union(*(detector.answers(table.column(name)) for name in chosen))
    has_gaps = not all(filled(head[name]).all() for name in chosen)

    def is_like(name: Hashable) -> bool:
        own, given = detector.answers(head[name]), filled(head[name])
        is_sparse = is_family and has_gaps and not given.all() and len(own) < given.sum()
        return 2 * len(own & usual) > len(own) > 0 or (is_sparse and len(own) <= len(usual))

    return list(filter(is_like, rest))


def answer_columns(search: Search, names: list[Hashable], is_header: bool) -> list[Hashable]:
    """Those of these columns that could each hold one worker's answers, if at least two could."""
    table = search.table
    names = [name for name in names if not simplify(name).startswith(_NO_WORKER)]
    if candidates(names, "label") or len(numbered(names, "label")) > 1:
        return []
    samples = [search.detector.first_filled(table.column(name)) for name in names]
    columns = {
        name: replace(table, frame=x.to_frame(), columns={"label": x}, remarks=[])
        for name, x in zip(names, samples, strict=True)
    }

    def alike(among: list[Hashable]) -> list[Hashable]:
        return list(compress(among, search.kind.could_be_workers([columns[n] for n in among])))

    # A column may have shared its values with nothing but metadata.
    found = alike(_without_metadata(search, alike(names)))
    if table.is_file and not is_header:
        # A file with no header has answers where the workers' names should be.
        answers = {answer for cells in samples for answer in distinct_ticks(cells)}
        if any(x in answers or _FRACTION.fullmatch(x) for x in (str(n).casefold() for n in found)):
            return []
    return found if len(found) > 1 else []


def _without_metadata(search: Search, names: list[Hashable]) -> list[Hashable]:
    """A column of 0 and 1, or of seconds, shares a value with ratings and is no rater for that."""
    named, used = (
        flags_among(names),
        {n: search.detector.answers(search.table.column(n)) for n in names},
    )
    binary = [name for name in names if used[name] == {"0", "1"}]
    scale = set().union(*(used[name] for name in names if name not in binary))
    is_other_scale = len(scale) > 2 and "0" not in scale and 2 * len(binary) < len(names)
    answers = set().union(*(used[name] for name in names if not says_when(name)))
    named += [name for name in names if says_when(name) and answers and not used[name] <= answers]
    return [n for n in names if n not in named and not (is_other_scale and n in binary)]


def names_are_data(search: Search) -> bool:
    """Whether most headers are found among the cells too, or are measurements."""
    detector = search.detector
    frame = search.table.frame.iloc[: detector.sample_cells, : detector.sample_workers]
    names = [str(name).casefold().removesuffix(".0") for name in frame if not is_unnamed(name)]
    if _count_up([name for name in names if name.isdecimal()]):
        return False
    cells = set().union(*(detector.answers(column) for _, column in frame.items()))
    like = [name in cells or bool(_FRACTION.fullmatch(name)) for name in names]
    numbers = [name for name in names if name.isdecimal()]
    if len(set(numbers)) < len(numbers) and 2 * len(numbers) > len(names):
        return True  # No two columns would be given one number.
    return 2 * sum(like) >= len(like) > 0 or (len(like) == 3 and any(like))


def _count_up(numbers: list[str]) -> bool:
    """Workers, items and the steps of a scale are often called 1, 2, 3 and so on."""
    return len(numbers) > 3 and bool((np.diff([float(x) for x in numbers]) == 1).all())


def _numbered(search: Search, names: list[Hashable]) -> list[Hashable]:
    """Columns such as rater1 or label1, unless the two kinds pair a worker's name and answer."""
    workers, labels = (numbered(names, role) for role in ("worker", "label"))
    if len(workers) < 2 or len(labels) < 2:
        return next((found for found in (workers, labels) if len(found) > 1), [])
    # Nobody is in a row twice, but two workers may give one answer.
    size = search.detector.sample_cells
    first, *others = (trimmed(search.table.column(name).iloc[:size]) for name in workers)
    return workers if any(((first == x) & (x != "")).mean() > 0.1 for x in others) else []


def _unusual_ids(search: Search, workers: list[Hashable], kind: LabelKind) -> Hashable:
    """The first column, or the one after pandas' row numbers, if it holds ids and not answers."""
    frame, detector, index = search.table.frame, search.detector, None
    if frame.index.dtype.kind not in "iu" or frame.shape[1] < 2:
        return None
    if is_unnamed(frame.columns[0]):
        index = frame.columns[0]
        if not trimmed(frame.iloc[:, 0]).str.isdecimal().all():
            return index
        frame = frame.iloc[:, 1:]
    name, column = frame.columns[0], frame.iloc[:, 0]
    if name in workers or not filled(column).all() or detector.has_repeats(column):
        return index
    if workers:
        return name
    own = detector.answers(column)
    shared = own & {x for _, other in frame.iloc[:, 1:50].items() for x in detector.answers(other)}
    numbers = pd.to_numeric(trimmed(column).astype(object), errors="coerce")
    if numbers.is_monotonic_increasing and (numbers % 1 == 0).all():
        return name if shared != own else index
    is_rating = math.isinf(kind.usual_values) and numbers.notna().all()
    return name if 2 * len(shared) < len(own) and not is_rating else index


def _later_item(search: Search, names: list[Hashable]) -> Hashable:
    """The only column that has a word of its own in every row."""
    table, detector = search.table, search.detector
    answers = {name: detector.answers(table.column(name)) for name in names}
    columns = Counter(answer for given in answers.values() for answer in given)
    found = [
        name
        for name, given in answers.items()
        if len(given) >= min(len(table.frame), detector.sample_cells)
        and all(columns[answer] == 1 for answer in given)
        and not looks_numeric(table.frame[name]).any()
    ]
    return found[0] if len(found) == 1 else None


def _check_workers(
    search: Search, ids: pd.Series, workers: list[Hashable], rest: list[Hashable]
) -> None:
    """Doubt columns that were taken for workers, and may be classes, items or several questions."""
    table, names = search.table, list(search.table.frame)
    as_workers = columns_flag("worker-cols", workers, names).when("each column is a worker")
    sampled = map(table.column, workers[: search.detector.sample_workers])
    check_not_votes(search, sampled, as_workers)
    if numbered(workers, "worker") == workers:
        return
    people = list(trimmed(ids.iloc[: search.detector.enough_rows]))
    if counts := counts_hint(search, workers, rest):
        fault, hints = "the cells look like each class's votes", [counts.when("they are")]
    elif numbered(people, "worker") == people or _are_items(ids.name, workers):
        fault = f"the rows, {first_few(people, 3)}, look like workers"
        hints = [columns_flag("item-cols", workers, names).when("they are")]
        if ids.name in names and not is_unnamed(ids.name):
            hints[0] += flag("worker-col", ids.name)
    elif len(kinds := _kinds(search, workers)) > 1:
        fault = f"the columns seem to be of {len(kinds)} kinds"
        slots = slots_hints(search.detector, table.frame)
        hints = [hint for hint in slots if "worker_col" in hint.options] or [
            flag("worker-cols", *x).when(f"the answers are those like {x[0]!r}") for x in kinds[:10]
        ]
    else:
        return
    search.doubt(fault, *hints, as_workers)


def _kinds(search: Search, workers: list[Hashable]) -> list[list[Hashable]]:
    """Group the columns by name, as ``r1_fluency, r2_fluency``, or else by common answers."""
    table, detector = search.table, search.detector
    by_name: dict[str, list[Hashable]] = {}
    for name in workers:
        by_name.setdefault(_NUMBERED_WORKER.sub("", str(name)), []).append(name)
    if len(by_name) > 1 and all(len(kind) > 1 for kind in by_name.values()):
        return list(by_name.values())
    kinds: list[tuple[set[str], list[Hashable]]] = []
    for name in workers[: detector.sample_workers]:
        cells = trimmed(table.column(name).iloc[: detector.sample_cells]).str.lower().unique()
        # Numbers are of one kind, though two raters' measurements need never be equal.
        own = {
            re.sub(r"^-?[\d.,]+$", "0", x) for cell in cells for x in re.findall(r"[\w.,-]+", cell)
        }
        met, kinds = [k for k in kinds if k[0] & own], [k for k in kinds if not k[0] & own]
        kinds.append((own.union(*(k[0] for k in met)), [*(n for k in met for n in k[1]), name]))
    return [names for _, names in kinds if len(names) > 1] if len(table.frame) >= 10 else []


def _are_items(name: Hashable, columns: list[Hashable]) -> bool:
    is_worker = mentions(name, "worker") and not mentions(name, "item")
    are_questions = all("?" in str(column) for column in columns)  # As a web form names them.
    return is_worker or are_questions or numbered(columns, "item") == columns
