"""Label Studio's exports: JSON with tasks and their annotations, and the flat CSV and JSON-MIN."""

import re
from functools import cache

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
    least_in_group,
    lowered,
    oldest_first,
    tell_from_data,
    time_order,
)
from lfc_jax.io.exports.nested import Members
from lfc_jax.io.exports.studio_results import Answers, answers_of, flat_answer
from lfc_jax.io.labels.numbers import looks_numeric
from lfc_jax.io.labels.sets import object_column
from lfc_jax.io.table import Table

_TITLE = "a Label Studio export"
_TWICE = "the same annotation again"
_UNANSWERED = "a task with no annotation"
_UPLOAD = r"^(?:/data/)?upload/\d+/[0-9a-f]{8}-"
_OWN = {"id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time", "agreement"}
_OWN |= {"was_cancelled", "ground_truth", "history"}
_FIELDS = ["id", "completed_by", "result", "created_at", "updated_at", "ground_truth"]
_FIELDS += ["was_cancelled", "skipped", "last_action", "reviews"]


def parse_tasks(table: Table) -> Export:
    """The table becomes a row for each annotation, with the task's data in its columns.

    Cancelled and rejected annotations, drafts and predictions are no votes.
    """
    tasks = Members.of(table, "a task as Label Studio exports it")
    nested = headers(table).get("annotations") or headers(table)["completions"]
    annotations = tasks.inside(nested, _FIELDS)
    table.left_out[_UNANSWERED] += len(tasks.row) - len(np.unique(annotations.row))
    others = {
        x: sum(map(len, tasks.each(as_list, tasks[f"{x}s"]))) for x in ("draft", "prediction")
    }
    if found := [count(n, kind) for kind, n in others.items() if n]:
        table.remarks.append(f"Not counted as votes: {' and '.join(found)}.")
    answers, name = answers_of(annotations), tasks.columns.get("id", tasks.row.astype(object))
    own = {
        "id": name[annotations.row],
        "completed_by": object_column(map(_worker, annotations["completed_by"])).to_numpy(),
    }
    ids = pd.DataFrame(own, dtype=object).apply(trimmed).astype(str)
    twice = ids.duplicated(keep=False).to_numpy()
    why = _why_no_vote(annotations)
    same = _identities(annotations, answers, ids, twice & (why == ""))
    why[same.index[same.duplicated() & pd.notna(annotations["id"][same.index])]] = _TWICE
    table.left_out.update(why[why != ""])
    kept = np.flatnonzero(why == "")
    kept = kept[time_order(trimmed(object_column(annotations["updated_at"][kept])))]
    table.frame = _data(tasks, annotations.row[kept])
    if not len(kept):
        return Export(_TITLE, None, None, {})
    for column, values in own.items():
        table.frame[column] = pd.Series(values[kept], table.frame.index, object)
    item, worker = table.frame["id"], table.frame["completed_by"]
    # Within one record of a task, a user may have answered twice.
    rows = kept[twice[kept]]
    made = trimmed(object_column(annotations["created_at"][rows])).set_axis(rows)
    made = made.where(made != "", same[rows])
    made = least_in_group(made, [annotations.row[rows], ids["completed_by"].to_numpy()[rows]])
    caveat = _same_user_twice(table, [x.iloc[rows] for _, x in ids.items()], made)
    _name_uploads(table)
    _note_copied_tasks(table, item)
    is_truth = np.array([x is True for x in annotations["ground_truth"][kept]])
    questions = _questions(answers, pd.Index(kept).get_indexer(answers.annotation), is_truth)
    return Export(_TITLE, item, worker, questions, caveat=caveat)


def _data(tasks: Members, rows: np.ndarray) -> pd.DataFrame:
    """The project and the data of the task at each of these positions."""
    used, place = np.unique(rows, return_inverse=True)
    tasks = tasks.where(used)
    data = pd.DataFrame(tasks.each(as_dict, tasks["data"]), range(len(used)), dtype=object)
    data = data.rename(columns={"id": "data.id"})
    if "project" not in data:
        data.insert(0, "project", object_column(tasks["project"]))
    return data.iloc[place].set_axis(tasks.table.frame.index[rows])


def _identities(
    annotations: Members, answers: Answers, ids: pd.DataFrame, marked: np.ndarray
) -> pd.Series:
    """For the marked annotations, by position: a text that only a second copy of one shares."""
    given: dict[int, list[str]] = {at: [] for at in np.flatnonzero(marked).tolist()}
    for at, *answer in zip(*(x[marked[answers.annotation]] for x in answers), strict=True):
        given[at].append(repr(answer))
    person = _people(annotations.table)[annotations.row]
    known = person, *ids.to_numpy().T, annotations["id"], annotations["created_at"]
    each = zip(*(x[marked] for x in known), map(sorted, given.values()), strict=True)
    return pd.Series(list(map(repr, each)), np.flatnonzero(marked), str)


def _people(table: Table) -> np.ndarray:
    """The number of each row's file, if each is one person's, and else 0."""
    if table.origins and table.origins.workers:
        return table.origins.file_of(table.frame.index)
    return np.zeros(len(table.frame), int)


def _why_no_vote(annotations: Members) -> np.ndarray:
    """The last action tells if a rejected annotation was mended since. Without it, the reviews."""
    action = annotations["last_action"]
    rejected = action == "rejected"
    reviewed = pd.notna(annotations["reviews"]) & ~action.astype(bool)
    rejected[reviewed] = annotations.where(reviewed).each(
        _rejects, annotations["reviews"][reviewed]
    )
    cancelled = annotations["was_cancelled"].astype(bool) | annotations["skipped"].astype(bool)
    why = np.array(["", "rejected", "cancelled"], object)
    return why[np.where(cancelled | (action == "skipped"), 2, rejected)]


def _rejects(cell: object) -> bool:
    reviews = sorted(as_list(cell), key=lambda review: review.get("id") or 0)
    return bool(reviews) and reviews[-1].get("accepted") is False


def _questions(answers: Answers, row: np.ndarray, is_truth: np.ndarray) -> dict[str, Question]:
    """``row`` is each answer's in the table, or -1.

    Where a task shows several pictures and each gets an answer, each is an item.
    """
    order = np.argsort(row, kind="stable")[np.count_nonzero(row < 0) :]
    code, names = pd.factorize(answers.question[order])
    questions = {}
    for number, name in enumerate(names):
        own = order[code == number]
        if pd.isna(answers.part[own]).all():
            cells = np.full(len(is_truth), None)
            cells[row[own]] = answers.value[own]
            column = pd.Series(cells, dtype=object)
            questions[name] = Question(column, column.where(is_truth))
        else:
            column, part = (pd.Series(x[own], dtype=object) for x in (answers.value, answers.part))
            gold = column.where(is_truth[row[own]])
            questions[name] = Question(column, gold, row[own], part.rename("item_index"))
    return questions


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
    read = {name: _flat_answers(table.column(name)) for name in columns}
    sure = [name for name in columns if any(is_sure for _, is_sure in read[name])]
    likely, notes = tell_from_data({name: table.column(name) for name in columns}, item, sure)
    questions = {
        n: Question(object_column(x for x, _ in read[n]), listed=n in likely) for n in columns
    }
    return Export(_TITLE, item, worker, questions, notes=notes, caveat=caveat)


def _flat_answers(column: pd.Series) -> list[tuple[object, bool]]:
    """Equal texts are parsed once."""
    of_text = cache(flat_answer)
    return [of_text(x) if isinstance(x, str) else flat_answer(x) for x in column.tolist()]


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
