"""A survey's columns as items. Those that ask the same of different things are one question."""

import re
from collections import Counter, defaultdict
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from lfc_jax.errors import first_few
from lfc_jax.io.columns import all_names
from lfc_jax.io.exports.export import FREE_TEXT, Caveat, Question, what_it_holds
from lfc_jax.io.labels.sets import object_column, split_commas
from lfc_jax.io.reading import flag

_NUMBER = re.compile(r"-?[\d.,]+")
_QUESTION_ID = re.compile(r"(?P<loop>\w+?_)?(?P<id>QID\d+)(?P<row>.*)")

_UNANSWERED = "-99"
_NO_ANSWER = re.compile(
    r"[_-](DO([_-].*)?|(First|Last)[_ ]Click|Page[_ ]Submit|Click[_ ]Count|Browser|Version|OS"
    r"|Operating System|Resolution|FILE_\w+|TEXT_\w+)$|^(Q_|SC\d|DO-)",
    re.I,
)
_TAG = re.compile(r"(?P<loop>\d+_)?(?P<id>.+?)(?P<row>_\d+)?(\(\d+\))?")


class Column(NamedTuple):
    """``answers`` is text. ``is_box`` says that it is the tick of one choice."""

    name: str
    answers: pd.Series
    wording: str = ""
    import_id: str = ""
    is_box: bool = False


def tidied(columns: list[Column]) -> list[Column]:
    """With one column for each question of several ticks, and blanks for no answer."""
    return [_without_marker(column) for column in _join_boxes(columns)]


def _is_embedded(column: Column) -> bool:
    """Whether this is data that the survey's author set. It is worded and imported as its name."""
    if column.import_id:
        return column.import_id == column.name and not _QUESTION_ID.fullmatch(column.name)
    return column.wording == column.name and not re.match(r"Q\d", column.name)


def _is_asked(column: Column) -> bool:
    """Not embedded data, a score, a time or the order of display."""
    if column.import_id and not _QUESTION_ID.fullmatch(column.import_id):
        return False
    return not _is_embedded(column) and not _NO_ANSWER.search(column.import_id or column.name)


def _without_marker(column: Column) -> Column:
    """-99 marks a question that was seen and not answered, unless it is on a slider's scale."""
    negative = {x for x in column.answers.unique() if isinstance(x, str) and re.match(r"-\d", x)}
    if negative - {_UNANSWERED, f"{_UNANSWERED}.0"} or not negative:
        return column
    return column._replace(answers=column.answers.mask(column.answers.isin(negative), ""))


def _join_boxes(columns: list[Column]) -> list[Column]:
    """An export may split a question of several ticks into a column for each choice."""
    runs: defaultdict[str, list[Column]] = defaultdict(list)
    for column in columns:
        stem = column.name.rpartition("_")[0]
        key = column.import_id if column.is_box else "" if column.import_id else stem
        runs[f"box {key}" if key and not column.name.endswith("TEXT") else column.name].append(
            column
        )
    joined: list[Column] = []
    for run in runs.values():
        is_split = _is_asked(run[0]) and (run[0].is_box or _look_like_boxes(run))
        joined += [_ticks(run)] if is_split else run
    return joined


def _look_like_boxes(run: list[Column]) -> bool:
    """Without import ids: each column has one value, which is 1 or ends its wording, and blanks."""
    values = [set(column.answers) - {"", _UNANSWERED} for column in run]
    own = all(
        given <= {"1", "1.0"} or (len(given) == 1 and column.wording.endswith(min(given)))
        for column, given in zip(run, values, strict=True)
    )
    return len(run) > 1 and own and any((column.answers == "").any() for column in run)


def _ticks(run: list[Column]) -> Column:
    """A ticked box holds its choice's text, or a number, and then its wording ends in the text."""
    text = np.stack([column.answers.str.removesuffix(".0").to_numpy(object) for column in run], 1)
    ticked = ~np.isin(text, ["", "0", _UNANSWERED])
    names = []
    for column, own, is_ticked in zip(run, text.T, ticked.T, strict=True):
        given = own[is_ticked][0] if is_ticked.any() else "1"
        choice = re.split(r" - |(?<=[?.:])-", column.wording)[-1] or column.name.rpartition("_")[2]
        names.append(choice if _NUMBER.fullmatch(given) else given)
    choices = np.array(names, object)
    answers = object_column(
        tuple(choices[row]) if seen else ""
        for row, seen in zip(ticked, (text != "").any(1), strict=True)
    )
    name, wording = run[0].name.rpartition("_")[0] or run[0].name, run[0].wording
    return Column(name, answers, wording.rpartition(" - ")[0] or wording, run[0].import_id)


def survey_questions(columns: list[Column]) -> tuple[dict[str, Question], list[str]]:
    """Each group of like columns, and each column alone; and notes on those that are in none."""
    embedded = [c for c in columns if _is_embedded(c) and c.answers[c.answers != ""].nunique() > 1]
    alone = {column.name: _as_items([column]) for column in columns if _is_asked(column)}
    asked = [c for c in columns if c.name in alone and len(alone[c.name].answers)]
    typed = [c.name for c in asked if _is_typed(c, alone[c.name])]
    groups = _groups([column for column in asked if column.name not in typed])
    # Beside a run of like questions, a single one is about consent or the respondent.
    several = [group for group in groups if len(group) > 1] or groups
    questions = {name: replace(one, listed=False) for name, one in alone.items()}
    questions |= {name: replace(alone[name], holds=FREE_TEXT) for name in typed}
    for group in several:
        name = _name(group)
        if len(group) > 1 and name in questions:
            name = f"{group[0].name}..{group[-1].name}"
        caveat = _other_items(group, embedded) or _only_numbers(name, group)
        questions[name] = replace(_as_items(group), holds="", caveat=caveat)
    single = [group[0].name for group in groups if len(group) == 1 and len(several[0]) > 1]
    notes = [f"Warning: not taken for items: {first_few(single, 12)}; --item-cols chooses."]
    return questions, notes if single else []


def _as_items(columns: list[Column]) -> Question:
    """The answers in these columns, each of which is an item."""
    rows = [np.flatnonzero(column.answers.to_numpy() != "") for column in columns]
    answers = pd.concat([c.answers.iloc[at] for c, at in zip(columns, rows, strict=True)])
    names = [column.name for column in columns]
    part = pd.Series(np.repeat(np.array(names, object), list(map(len, rows))), name="column")
    wording = columns[0].wording
    return Question(answers, rows=np.concatenate(rows), part=part, wording=wording, commas=True)


def _only_numbers(name: str, group: list[Column]) -> Caveat | None:
    """Codes look the same for a rating as for the respondent's gender."""
    wordings = {_plain(column.wording) for column in group}
    are_alike = len(set(map(_family, group))) == 1 or (len(wordings) == 1 and wordings != {""})
    if are_alike or not _stock(group[0]) <= {"numbers", "typed numbers"}:
        return None
    return Caveat(
        f"the answers in {all_names(column.name for column in group)} are numbers, which do not "
        "show whether those columns ask the same; name the items among them with --item-cols",
        ("question", "label_col"),
        (flag("question", name).when("they all do"),),
    )


def _other_items(group: list[Column], embedded: list[Column]) -> Caveat | None:
    """A column is no item if embedded data chose what each respondent saw in it."""
    found = [
        (column.name, flag("item-col", column.name))
        for column in embedded
        if re.search(rf"Field[-/]{re.escape(column.name)}\b", group[0].wording)
    ]
    if len(asked := _numbered(group)) == 1 < len(group):
        ((label, numbers),) = asked.items()
        found[:0] = [
            (item, flag("item-col", item) + flag("label-col", label))
            for item, own in _numbered(embedded).items()
            if own == numbers
        ]
    if not found:
        return None
    columns = flag("item-cols", *(column.name for column in group))
    return Caveat(
        f"{found[0][0]!r} differs between respondents",
        ("item_col",),
        (found[0][1].when("it names what they saw"), columns.when("each column is an item")),
    )


def _numbered(columns: list[Column]) -> dict[str, list[str]]:
    """The first number in each name, under the pattern that has a ``*`` in its place."""
    found: dict[str, list[str]] = {}
    for name in (column.name for column in columns):
        found.setdefault(re.sub(r"\d+", "*", name, count=1), []).extend(
            re.findall(r"\d+", name)[:1]
        )
    return {pattern: sorted(numbers) for pattern, numbers in found.items()}


def _is_typed(column: Column, alone: Question) -> bool:
    """A typed number may be a rating."""
    if (column.import_id or column.name).endswith("TEXT"):
        return not all(map(_NUMBER.fullmatch, alone.answers))
    return not column.import_id and what_it_holds(column.name, alone) == FREE_TEXT


def _family(column: Column) -> str:
    """The rows of a matrix are one family, and so are the rounds of a question in a loop."""
    found = _QUESTION_ID.fullmatch(column.import_id) or _TAG.fullmatch(column.name)
    if found is None:
        return column.name
    return found["id"] + (found["row"] or "") * bool(found["loop"])


def _plain(wording: str) -> str:
    return re.sub(r"[\W\d_]+", " ", wording).strip().casefold()


def _opening(column: Column) -> str:
    """The first words of a question, which stay the same whatever it is asked about."""
    words = _plain(column.wording).split()
    return " ".join(words[:3]) if words[3:] else ""


def _groups(columns: list[Column]) -> list[list[Column]]:
    """Families, joined where they are worded alike; and the rest where they share answers."""
    from scipy.cluster.hierarchy import DisjointSet

    sets = DisjointSet(range(len(columns)))
    first: dict[tuple[str, str], int] = {}
    for at, column in enumerate(columns):
        sets.merge(at, first.setdefault(("family", _family(column)), at))
        if wording := _plain(column.wording):
            sets.merge(at, first.setdefault(("wording", wording), at))
    openings = Counter(map(_opening, columns))
    for at in [at for at in sets if sets.subset_size(at) == 1]:
        stock, opening = _stock(columns[at]), _opening(columns[at])
        # Codes all look alike, so questions that begin alike are kept from the others.
        if stock == {"numbers"} and opening and openings[opening] > 2:
            stock = {f"numbers for {opening}"}
        for answer in stock:
            sets.merge(at, first.setdefault(("answer", answer), at))
    return [[columns[at] for at in sorted(group)] for group in sorted(sets.subsets(), key=min)]


def _stock(column: Column) -> set[str]:
    """The answers that a column has. Small codes are all alike, and so are other numbers."""
    given = split_commas(object_column(set(column.answers) - {""}))[0]
    ticks = {
        str(tick).casefold()
        for cell in given
        for tick in (cell if isinstance(cell, tuple) else [cell])
    }
    if all(map(_NUMBER.fullmatch, ticks)):
        return {"typed numbers" if column.import_id.endswith("TEXT") else "numbers"}
    return {tick for tick in ticks if not re.match(r"other|prefer not|none of|n/a", tick)}


def _name(group: list[Column]) -> str:
    """The tag that a family shares, or the first and the last of several."""
    tags = list(dict.fromkeys(_tag(column) for column in group))
    if len(group) == 1:
        return group[0].name
    return tags[0] if len(tags) == 1 else f"{tags[0]}..{tags[-1]}"


def _tag(column: Column) -> str:
    if (found := _TAG.fullmatch(column.name)) is None:
        return column.name
    return found["id"] + (found["row"] or "") * bool(found["loop"])
