"""Label Studio's exports: JSON with tasks and their annotations, and the flat CSV and JSON-MIN."""

import re

import numpy as np
import pandas as pd

from lfc_jax.data.codes import trimmed
from lfc_jax.errors import count, first_few
from lfc_jax.io.columns import is_unnamed
from lfc_jax.io.exports.export import (
    INPUTS,
    Caveat,
    Export,
    Question,
    as_dict,
    as_list,
    drop_where,
    headers,
    in_record,
    least_in_group,
    lowered,
    oldest_first,
    records,
    tell_from_data,
)
from lfc_jax.io.exports.studio_results import answers_of, flat_answer
from lfc_jax.io.labels.numbers import looks_numeric
from lfc_jax.io.labels.sets import Record, object_column
from lfc_jax.io.table import Table

_TITLE = "a Label Studio export"
_TWICE = "the same annotation again"
_UNANSWERED = "a task with no annotation"
_UPLOAD = r"^(?:/data/)?upload/\d+/[0-9a-f]{8}-"
_OWN = {"id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time", "agreement"}
_OWN |= {"was_cancelled", "ground_truth", "history"}


def parse_tasks(table: Table) -> Export:
    """The table becomes a row for each annotation, with the task's data in its columns.

    Cancelled and rejected annotations, drafts and predictions are no votes.
    """
    nested = headers(table).get("annotations") or headers(table)["completions"]
    places, rows = [], []
    seen: set[str] = set()
    people = _people(table)
    others = {"draft": 0, "prediction": 0}
    for position, task in enumerate(records(table)):
        with in_record(table, position, "a task as Label Studio exports it"):
            data = {
                f"data.{k}" if k == "id" else k: x for k, x in as_dict(task.get("data")).items()
            }
            name, annotations = task.get("id", position), as_list(task[nested])
            table.left_out[_UNANSWERED] += not annotations
            for kind in others:
                others[kind] += len(as_list(task.get(f"{kind}s")))
            for annotation in annotations:
                worker, answers = _worker(annotation.get("completed_by")), answers_of(annotation)
                number, made = annotation.get("id"), annotation.get("created_at")
                known = people[position], str(name), number, made, worker
                key = repr((known, sorted(answers.items())))
                is_again = number is not None and key in seen
                if why := _why_no_vote(annotation) or _TWICE * is_again:
                    table.left_out[why] += 1
                    continue
                seen.add(key)
                places.append(table.frame.index[position])
                own = {"id": name, "completed_by": worker, "_updated": annotation.get("updated_at")}
                truth = annotation.get("ground_truth") is True
                own |= {"_answers": answers, "_truth": truth, "_made": str(made or key)}
                rows.append({"project": task.get("project")} | data | own)
    if found := [count(n, kind) for kind, n in others.items() if n]:
        table.remarks.append(f"Not counted as votes: {' and '.join(found)}.")
    table.frame = pd.DataFrame(rows, places, dtype=object)
    if not rows:
        return Export(_TITLE, None, None, {})
    oldest_first(table, "_updated", "")
    frame = table.frame
    frame.pop("_updated")
    given, is_truth = frame.pop("_answers").tolist(), frame.pop("_truth").to_numpy(bool)
    item, worker = frame["id"], frame["completed_by"]
    # Within one record of a task, a user may have answered twice.
    made = least_in_group(frame.pop("_made"), [frame.index, trimmed(worker).to_numpy()])
    caveat = _same_user_twice(table, [item, worker], made)
    _name_uploads(table)
    _note_copied_tasks(table, item)
    names = dict.fromkeys(name for answers in given for name in answers)
    questions = {n: _question([x.get(n, {}) for x in given], is_truth) for n in names}
    return Export(_TITLE, item, worker, questions, caveat=caveat)


def _people(table: Table) -> np.ndarray:
    """The number of each row's file, if each is one person's, and else 0."""
    if table.origins and table.origins.workers:
        return table.origins.file_of(table.frame.index)
    return np.zeros(len(table.frame), int)


def _why_no_vote(annotation: Record) -> str:
    """The last action tells if a rejected annotation was mended since. Without it, the reviews."""
    action = annotation.get("last_action")
    if annotation.get("was_cancelled") or annotation.get("skipped") or action == "skipped":
        return "cancelled"
    reviews = sorted(as_list(annotation.get("reviews")), key=lambda review: review.get("id") or 0)
    if action == "rejected" or (not action and reviews and reviews[-1].get("accepted") is False):
        return "rejected"
    return ""


def _question(answers: list[dict[int | None, object]], is_truth: np.ndarray) -> Question:
    """Where a task shows several pictures and each gets an answer, each is an item."""
    if all(index is None for by_index in answers for index in by_index):
        column = object_column(by_index.get(None) for by_index in answers)
        return Question(column, column.where(is_truth))
    rows = np.repeat(np.arange(len(answers)), [len(by_index) for by_index in answers])
    column = object_column(answer for by_index in answers for answer in by_index.values())
    part = object_column(index for by_index in answers for index in by_index).rename("item_index")
    return Question(column, column.where(is_truth[rows]), rows, part)


def parse_flat(table: Table) -> Export:
    """A row for each annotation, newest first, where the data and the answers are columns alike."""
    names = headers(table)
    drop_where(table, "was_cancelled", ("true",), "cancelled")
    # The tool's own agreement is a number, and a question may have the same name.
    scores = lowered(table, "agreement")
    own = _OWN if looks_numeric(scores[scores != ""]).all() else _OWN - {"agreement"}
    columns = [n for lower, n in names.items() if lower not in own and not is_unnamed(n)]
    if "annotation_id" in names:
        nobody = lowered(table, "annotator").isin(["", "none"])
        table.drop(nobody & (lowered(table, "annotation_id") == ""), _UNANSWERED)
        known = [names["id"], names["annotation_id"], names["annotator"], *columns]
        text = pd.DataFrame({name: trimmed(table.column(name)).array for name in known})
        text = text.assign(_made=lowered(table, "created_at").array, _by=_people(table))
        table.drop(text.duplicated() & (text[names["annotation_id"]] != ""), _TWICE)
    oldest_first(table, "updated_at", "annotation_id")
    item = table.column(names["id"])
    if "item" in names and item.is_unique and not lowered(table, "item").is_unique:
        item = table.column(names["item"])  # Each worker got a task of their own.
    worker = table.column(names["annotator"]).astype(object).map(_worker)
    # Under one header a user may answer a task twice, but each annotation is made only once.
    where, caveat = [item, worker], None
    if not table.left_out["repeating the header"]:
        where.append(lowered(table, "annotation_id"))
    if "annotation_id" in names:
        caveat = _same_user_twice(table, where, lowered(table, "created_at"))
    _name_uploads(table)
    _note_copied_tasks(table, item)
    read = {name: [flat_answer(cell) for cell in table.column(name)] for name in columns}
    sure = [name for name in columns if any(is_sure for _, is_sure in read[name])]
    likely, notes = tell_from_data({name: table.column(name) for name in columns}, item, sure)
    questions = {
        n: Question(object_column(x for x, _ in read[n]), listed=n in likely) for n in columns
    }
    return Export(_TITLE, item, worker, questions, notes=notes, caveat=caveat)


def _worker(who: object) -> object:
    return who.get("id", who.get("email")) if isinstance(who, dict) else who


def _same_user_twice(table: Table, where: list[pd.Series], made: pd.Series) -> Caveat | None:
    """Whether one file seems to join the projects of different people who have one id.

    Rows alike in ``where``, which starts with the task and the user, would be one annotation in
    one project, but were ``made`` at different times.
    """
    if table.origins is not None:
        return None  # Separate files are compared when they are joined.
    keys = [trimmed(column).to_numpy() for column in where]
    differs = trimmed(made).groupby(keys).transform("nunique").to_numpy() > 1
    if not differs.any():
        return None
    task, user = (first_few(key[differs], 1).removesuffix(", ...") for key in keys[:2])
    return Caveat(
        f"user {user} answered task {task} in two exports that were joined; if those are different "
        "people's projects, give them as separate files with --file-is-worker; --repeats keep "
        "counts both answers, and --repeats last-file the later one",
        ("repeats", "worker_col"),
    )


def _name_uploads(table: Table) -> None:
    """Each project stores an upload under a random prefix, which would keep equal files apart."""
    if table.origins is None or len(table.origins.names) < 2:
        return
    file = table.origins.file_of(table.frame.index)
    for name in table.frame.columns.drop_duplicates(keep=False):
        if not re.match(_UPLOAD, str(next(iter(table.frame[name]), ""))):
            continue
        paths = trimmed(table.frame[name])
        names = paths.str.replace(_UPLOAD, "", regex=True)
        stay_apart = (names.groupby(file).nunique() == paths.groupby(file).nunique()).all()
        if stay_apart and names.nunique() < paths.nunique():
            table.frame = table.frame.assign(**{name: names.array})


def _note_copied_tasks(table: Table, item: pd.Series) -> None:
    """Each project has its own ids, even for the same tasks."""
    for name in [name for name in INPUTS if name in table.frame][:1]:
        if trimmed(item).is_unique and 1 < trimmed(table.column(name)).nunique() <= len(item) / 2:
            table.remarks.append(
                f"Warning: no task has two annotations, but many have the same {name!r}; "
                f"--item-col {name} makes those one item."
            )
