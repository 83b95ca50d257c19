"""The questions of a table, and their gold labels, for a run that reads several of them."""

from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple

import pandas as pd

from lfc_jax.data.codes import trimmed
from lfc_jax.data.kind import LabelKind
from lfc_jax.errors import InputError, count, first_few
from lfc_jax.io.columns import called, candidates, find_columns, is_unnamed
from lfc_jax.io.detect.advice import not_answers
from lfc_jax.io.detect.content import set_aside
from lfc_jax.io.detect.detector import Search
from lfc_jax.io.detect.exports import find_export, sort_questions
from lfc_jax.io.exports.export import is_answered
from lfc_jax.io.formats.tables import open_table
from lfc_jax.io.gold.classes import GoldSource
from lfc_jax.io.labels.kinds import CLASSES
from lfc_jax.io.reading import Reading, chosen_layout, listed
from lfc_jax.io.sources.parts import Part, Parts, Source

ALL = "all"
ONE_QUESTION = "{} is for one question at a time; name it with --question or --label-col"


class Questions(NamedTuple):
    """Each of ``names`` is a value of the reading option ``option``, in the file's order.

    ``option`` is ``question`` for an export and ``label_col`` for any other table. ``skipped``
    says of each question that cannot be aggregated what it holds, such as "free text".
    """

    names: list[str]
    option: Literal["question", "label_col"]
    skipped: dict[str, str]


def may_be_several(wanted: object) -> bool:
    """Whether ``--question`` is ``all``, a pattern or a list. A question may yet have that name."""
    if not isinstance(wanted, str):
        return isinstance(wanted, Iterable)
    return wanted == ALL or "*" in wanted or len(listed(wanted)) > 1


def question_names(source: Source, reading: Reading, kind: LabelKind = CLASSES) -> Questions:
    """The questions that ``--question`` picks: an export's, or a table's columns of answers.

    Those that hold another ``kind`` of label are skipped.
    """
    roles = {"item": reading.get("item_col"), "worker": reading.get("worker_col"), "label": None}
    table = open_table(source, roles, "annotations", reading=reading)
    given = reading.get("question")
    wanted = (given or ALL) if isinstance(given, str | None) else listed(given)
    if not wanted:
        raise InputError("the list of questions is empty")
    search = Search(table, kind, reading)
    if export := find_export(search):
        usable, skipped = sort_questions(export, kind)
        if isinstance(wanted, str) and wanted in export.questions:
            return Questions([wanted], "question", {})
        if wanted == ALL:
            return Questions(usable, "question", skipped)
        patterns = [export.bare(str(one)) for one in listed(wanted)]
        picked = list(map(str, find_columns(table.name, [*usable, *skipped], patterns)))
        skipped = {name: skipped[name] for name in picked if name in skipped}
        return Questions([name for name in picked if name not in skipped], "question", skipped)
    set_aside(search)
    table, detector = search.table, search.detector
    ids = {
        role: [
            name
            for given in (roles[role], *listed(roles[role]))
            for name in candidates(table.frame, role, given)
        ]
        for role in ("item", "worker")
    }
    taken = [*ids["item"], *ids["worker"], *search.spare]
    names = [x for x in table.frame if x not in taken and not is_unnamed(x)]
    if wanted != ALL:
        picked = list(map(str, find_columns(table.name, names, listed(wanted))))
        return Questions(picked, "label_col", {})
    frame = table.frame.loc[:, ~table.frame.columns.duplicated()]
    if ids["item"]:
        frame = frame.iloc[detector.whole_items(frame[ids["item"][0]])]
    holds = {str(name): not_answers(detector, frame, name, ids) for name in names}
    skipped = {name: what for name, what in holds.items() if what}
    return Questions([name for name in holds if name not in skipped], "label_col", skipped)


def check_several(reading: Reading) -> None:
    """Refuse the other options that say where the label is."""
    if option := chosen_layout(reading) or ("label_col" if reading.get("label_col") else None):
        flag = option.replace("_", "-")
        raise InputError(f"several questions go without --{flag}; give one, not both")


def gold_by_question(
    source: GoldSource, names: list[str], reading: Reading
) -> tuple[dict[str, Parts], list[str]]:
    """From a table with a column ``question``, or with a column for each question; and notes."""
    how = "a table with item, question and label, or with item and a column for each question"
    if isinstance(source, pd.Series | Mapping):
        raise InputError(f"gold for several questions is {how}")
    roles = {"item": reading.get("item_col"), "label": None}
    table = open_table(source, roles, "gold", reading={"encoding": reading.get("encoding")})
    frame, notes = table.frame, list(table.remarks)
    if (column := called(frame, "question")) and candidates(frame, "label"):
        written = trimmed(table.column(column[0]))
        asked = written.map({x: next(iter(called(names, x)), "") for x in written.unique()})
        frame = frame.drop(columns=column)
        parts = {name: frame[asked == name] for name in names if (asked == name).any()}
        if len(other := written[asked == ""]):
            notes.append(
                f"Left out {count(len(other), 'gold row')} of other questions: "
                f"{first_few(other.unique())}."
            )
    else:
        columns = {name: found[0] for name in names if (found := called(frame, name))}
        rest = frame.drop(columns=[*{*columns.values(), *candidates(frame, "label")}])
        parts = {
            name: rest.assign(label=table.column(column))
            for name, column in columns.items()
            if is_answered(table.column(column))
        }
    if not parts:
        raise InputError(f"{table.name}: has no gold for {first_few(names)}; it must be {how}")
    return {name: Parts(table.name, [Part(table.name, x)]) for name, x in parts.items()}, notes
