"""doccano's exports, and other records that hold a text with its spans, as brat's files become."""

import numpy as np
import pandas as pd

from lfc_jax.data.codes import trimmed
from lfc_jax.errors import count, first_few
from lfc_jax.io.columns import candidates
from lfc_jax.io.exports.export import Export, Question, as_list, in_record, records, regions
from lfc_jax.io.labels.sets import LISTS, Record, first_values, object_column
from lfc_jax.io.labels.spans import Regions
from lfc_jax.io.table import Table

EMPTY = "[]"
DOCUMENT = "brat_document"
"""The column that says which lines were annotated together."""

_ANSWERS = ("label", "labels", "entities", "spans", "annotations", "cats")
_TEXTS = ("text", "data")
_LONGEST_TEXT = 10**8


def is_export(table: Table) -> bool:
    """The sign is a text beside its spans, or doccano's own key for comments in a user's file."""
    names = set(table.frame)
    if {"id", "Comments"} <= names and names & {"label", "cats"} and table.unit == "record":
        return bool(table.origins and table.origins.workers)
    return bool(names & set(_TEXTS) and _span_columns(table))


def is_one_users(table: Table) -> bool:
    """doccano writes a file for each member of a project, which names nobody inside."""
    names = set(table.frame)
    if table.unit != "record" or "id" not in names or candidates(names, "worker"):
        return False
    answers = [name for name in _ANSWERS if name in names]
    if not answers or "annotations" in answers:
        return False
    is_empty = not any(first_values(table.column(name)) for name in answers)
    return "Comments" in names or bool(names & set(_TEXTS) and (is_empty or _span_columns(table)))


def parse(table: Table) -> Export:
    """Relations between spans are no votes."""
    marked = _span_columns(table)
    if "annotations" in marked:
        _split_by_user(table)
    questions = {name: Question(_spans(table, name)) for name in marked}
    for name in ("label", "cats"):
        if name in table.frame and name not in marked:
            questions[name] = Question(table.column(name))
    keep = _annotated(table, questions, bool(marked))
    questions = {name: Question(x.answers[keep]) for name, x in questions.items()}
    worker = next(map(table.column, candidates(table.frame, "worker")), None)
    ids = candidates(table.frame, "item") or [name for name in _TEXTS if name in table.frame]
    return Export(table.layout or "a doccano export", table.column(ids[0]), worker, questions)


def _span_columns(table: Table) -> list[str]:
    def holds_spans(name: str) -> bool:
        column = table.frame[name]
        if not isinstance(column, pd.Series) or column.dtype.kind != "O":
            return False
        # A text often has no span, so the first cells may all be empty.
        cells = first_values(column)
        cells = cells or first_values(column[~trimmed(column).isin(["", EMPTY])])
        return bool(cells) and all(isinstance(x, list) and _is_span(x[0]) for x in cells)

    return [name for name in _ANSWERS if name in table.frame and holds_spans(name)]


def _is_span(value: object) -> bool:
    """Offsets are small whole numbers, unlike the times at which a vote started and ended."""
    if isinstance(value, dict):
        keys = {str(key).removesuffix("_offset"): x for key, x in value.items()}
        value = [keys.get(key) for key in ("start", "end", "label")]
    elif not (isinstance(value, LISTS) and len(value) == 3 and isinstance(value[2], str)):
        return False
    assert isinstance(value, LISTS)
    are_offsets = all(isinstance(x, int) and x < _LONGEST_TEXT for x in value[:2])
    return are_offsets and value[2] is not None


def _spans(table: Table, name: str) -> pd.Series:
    def as_object(span: Record) -> Record:
        if isinstance(span, LISTS):
            return dict(zip(("start", "end", "label"), span, strict=True))
        return {key.removesuffix("_offset"): value for key, value in span.items()}

    found: list[Regions] = []
    for position, cell in enumerate(table.column(name)):
        with in_record(table, position, "a list of spans"):
            found.append(regions(map(as_object, as_list(cell))))
    return object_column(found)


def _split_by_user(table: Table) -> None:
    """Early versions keep all the users' spans in one record, each with the user's number."""
    places, rows = [], []
    for position, record in enumerate(records(table)):
        by_user: dict[object, list[Record]] = {}
        with in_record(table, position, "a list of spans"):
            for span in as_list(record["annotations"]):
                by_user.setdefault(span.get("user"), []).append(span)
        table.left_out["a text with no annotation"] += not by_user and "user" not in record
        for user, spans in by_user.items():
            places.append(table.frame.index[position])
            rows.append(record | {"annotations": spans} | ({} if user is None else {"user": user}))
    if any("user" in row for row in rows) and "user" not in table.frame:
        table.frame = pd.DataFrame(rows, places, dtype=object)
    else:
        del table.left_out["a text with no annotation"]


def _annotated(table: Table, questions: dict[str, Question], has_spans: bool) -> np.ndarray:
    """Leave out the rows that nobody worked on, and return which stay.

    Every member of a project gets every text, be it an administrator who only looked on. Nothing
    tells a document that was skipped from one in which there was nothing to mark.
    """

    def is_given(cell: object) -> bool:
        return (
            bool(cell.parts) if isinstance(cell, Regions) else str(cell) not in ("", "None", EMPTY)
        )

    cells = {name: list(map(is_given, x.answers)) for name, x in questions.items()}
    given = pd.DataFrame(cells).any(axis=1)
    named = candidates(table.frame, "worker")
    workers = trimmed(table.column(named[0])).to_numpy() if named else np.zeros(len(given))
    keep = given.groupby(workers).transform("any").to_numpy()
    if named and not keep.all():
        table.remarks.append(f"No annotation by {first_few(dict.fromkeys(workers[~keep]))}.")
    if DOCUMENT in table.frame:
        given = given.groupby([workers, table.column(DOCUMENT).to_numpy()]).transform("any")
    empty = keep & ~given.to_numpy()
    table.drop(~keep, "by a user who annotated nothing")
    if EMPTY in table.spelling.missing:
        others = tuple(marker for marker in table.spelling.missing if marker != EMPTY)
        table.spelling = table.spelling._replace(missing=others)
        table.drop(empty[keep], "an empty annotation")
        return keep & ~empty
    if empty.any():
        meaning = "all O" if has_spans else "no answer, or with several labels as no class"
        table.remarks.append(
            f"Warning: read {count(int(empty.sum()), 'empty annotation')} as {meaning}; if the "
            f"workers never saw those texts, give --missing '{EMPTY}'."
        )
    return keep
