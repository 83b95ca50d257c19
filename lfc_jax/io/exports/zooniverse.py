"""Zooniverse's classifications export: a row for each time that a volunteer saw a subject."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from lfc_jax.data.codes import trimmed
from lfc_jax.errors import count, first_few
from lfc_jax.io.exports.export import (
    FREE_TEXT,
    Export,
    Question,
    as_list,
    headers,
    in_record,
    lowered,
    oldest_first,
    one_class,
)
from lfc_jax.io.labels.sets import LISTS, Record, object_column
from lfc_jax.io.labels.spans import Unsupported
from lfc_jax.io.table import Table

# What the exporter writes when it cannot find an answer in the workflow.
_UNKNOWN = "unknown answer label"


class Answer(NamedTuple):
    """``part`` is the species that a survey's further question is about."""

    task: str
    value: object
    wording: str = ""
    part: str = ""
    is_text: bool = False


def parse(table: Table) -> Export:
    """A task's key, such as T0, means something only in its own workflow."""
    names = headers(table)
    subjects = names.get("subject_ids") or names["subject_id"]
    oldest_first(table, "", "classification_id")
    found = _answers(table, table.column(names["annotations"]))
    rows = found["row"].to_numpy(int)
    found["workflow"] = lowered(table, "workflow_id").str.removesuffix(".0").to_numpy()[rows]
    found["version"] = (
        lowered(table, "workflow_version").str.replace(r"[.,].*", "", regex=True).to_numpy()[rows]
    )
    found["gold"] = lowered(table, "gold_standard").isin(["true", "t", "1"]).to_numpy()[rows]
    titles = trimmed(table.column(names["workflow_name"])) if "workflow_name" in names else None
    questions: dict[str, Question] = {}
    several = found["workflow"].nunique() > 1
    for (workflow, task), answers in found.groupby(["workflow", "task"], sort=False):
        name = f"{workflow}/{task}" if several else str(task)
        title = f"{titles.iloc[answers['row'].iloc[0]]}: " if several and titles is not None else ""
        questions |= _by_version(name, title, answers)
    return Export("a Zooniverse export", table.column(subjects), _worker(table), questions)


def _worker(table: Table) -> pd.Series | None:
    """``user_id`` is blank for a volunteer who did not log in, whose name is made of an address."""
    if (name := headers(table).get("user_name")) is None:
        return None
    text = trimmed(worker := table.column(name))
    if unknown := text[text.str.startswith("not-logged-in")].nunique():
        table.remarks.append(
            f"Volunteers who did not log in count as {count(unknown, 'worker')}, by IP address."
        )
    return worker


def _answers(table: Table, column: pd.Series) -> pd.DataFrame:
    """A row for each `Answer`, with the position of its ``row``. Equal cells are parsed once."""
    known: dict[str, list[Answer]] = {}
    rows, answers = [], []
    for position, cell in enumerate(column.tolist()):
        if (found := known.get(cell) if isinstance(cell, str) else None) is None:
            with in_record(table, position, "a list of annotations as Zooniverse exports it"):
                found = _merged([answer for task in as_list(cell) for answer in _task(task)])
            if isinstance(cell, str):
                known[cell] = found
        rows += [position] * len(found)
        answers += found
    columns = {
        name: object_column(x[at] for x in answers) for at, name in enumerate(Answer._fields)
    }
    return pd.DataFrame(columns).assign(row=rows)


def _merged(answers: list[Answer]) -> list[Answer]:
    """A workflow may loop back to a task. What was chosen in every round is then one answer."""
    found: dict[tuple[str, str], Answer] = {}
    for answer in answers:
        first = found.setdefault(key := (answer.task, answer.part), answer)
        values = [x for x in (first.value, answer.value) if x is not None]
        if first.value != answer.value and not isinstance(first.value, Unsupported):
            ticks = [tick for x in values for tick in (x if isinstance(x, tuple) else [x])]
            is_whole = len(values) == 1 or isinstance(answer.value, Unsupported)
            found[key] = first._replace(
                value=values[-1] if is_whole else tuple(dict.fromkeys(ticks))
            )
    return list(found.values())


def _task(annotation: Record) -> Iterator[Answer]:
    key, value = str(annotation["task"]), annotation.get("value")
    wording = str(annotation.get("task_label") or "")
    parts = list(value) if isinstance(value, LISTS) else [value]
    objects = [part for part in parts if isinstance(part, dict)]
    if not objects:
        is_text = (annotation.get("taskType") or annotation.get("task_type")) == "text"
        value = tuple(x for x in parts if x != _UNKNOWN) if isinstance(value, LISTS) else value
        yield Answer(key, None if value == _UNKNOWN else one_class(value), wording, "", is_text)
    elif "task" in objects[0]:  # Several tasks on one page.
        for part in objects:
            yield from _task(part)
    elif "choice" in objects[0]:
        yield Answer(key, tuple(part["choice"] for part in objects), wording)
        for part in objects:
            for name, x in (part.get("answers") or {}).items():
                ticks = tuple(x) if isinstance(x, LISTS) else one_class(x)
                yield Answer(f"{key}.{name}", ticks, part=str(part["choice"]))
    elif objects[0].keys() & {"select_label", "option", "selection"}:
        for number, part in enumerate(objects, 1):
            chosen = next((part[k] for k in ("label", "value", "selection") if k in part), None)
            name = f"{key}.{number}" if len(objects) > 1 else key
            yield Answer(name, one_class(chosen), str(part.get("select_label") or ""))
    else:
        yield Answer(key, Unsupported("drawings"), wording)


def _by_version(name: str, title: str, answers: pd.DataFrame) -> dict[str, Question]:
    """A major version that words the task anew may ask something else under the same key."""
    worded = answers[answers["wording"] != ""].drop_duplicates(["version", "wording"])
    group = {version: version for version in answers["version"].unique()}
    plain = worded["wording"].map(lambda text: re.sub(r"\W+", "", text).casefold())
    for _, versions in worded["version"].groupby(plain.to_numpy()):
        old = {group[version] for version in versions}
        group = {v: min(old, key=str) if g in old else g for v, g in group.items()}
    whole = _question(title, answers)
    if len({group[version] for version in worded["version"]}) < 2:
        joins = (f"Joined versions {first_few(group)} of the workflow.",) * (len(group) > 1)
        return {name: replace(whole, notes=joins)}
    wordings = first_few(worded["wording"].unique())
    note = f"Warning: joined versions that word the task differently: {wordings}."
    apart = answers.groupby(answers["version"].map(group), sort=False)
    questions = {f"{name}@v{version}": _question(title, part) for version, part in apart}
    return questions | {name: replace(whole, listed=False, notes=(note,))}


def _question(title: str, answers: pd.DataFrame) -> Question:
    values, part = answers["value"], answers["part"].rename("choice")
    return Question(
        values,
        values.where(answers["gold"]),
        np.asarray(answers["row"]),
        part if (part != "").any() else None,
        FREE_TEXT if answers["is_text"].any() else None,
        title + answers["wording"].iloc[-1],
    )
