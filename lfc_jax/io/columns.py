"""Find columns by their usual or given names, and list them in messages."""

import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import groupby
from typing import TypeVar

from lfc_jax.errors import InputError
from lfc_jax.io.reading import AmbiguityError, Hint, flag, listed

# Each needed role, with its column's name, or with None for the usual names.
Roles = Mapping[str, str | None]

Name = TypeVar("Name", bound=Hashable)

# The column for the keys of JSON that maps ids to records.
KEY = "json_key"

# For each role, groups of names. A later group counts only if no earlier one is present, so that a
# row number called "id" does not compete with a column called "task".
_NAMES = {
    "item": ("item", "task question object instance example unit", "image sample document hit id"),
    "worker": ("worker", "annotator rater labeler labeller coder judge", "user participant"),
    "label": (
        "label",
        "labels answer rating response annotation gold truth goldlabel truelabel groundtruth",
        "class category choice vote score tag",
    ),
}
_USUAL = {
    role: [
        {word + suffix for word in group.split()}
        for group in groups
        for suffix in ("", "id", "name")
    ]
    for role, groups in _NAMES.items()
}
_USUAL["item"].insert(1, {"jsonkey"})
_USUAL["label"] = [names - {"annotationid", "responseid"} for names in _USUAL["label"]]
# Words that make a column worth suggesting for a role, but never choose it.
_RELATED = {
    "item": "id ids idx uid key subject text sentence segment seg doc url file filename comment "
    "tweet post prompt query stimulus clip video audio",
    "worker": "evaluator reviewer respondent volunteer contributor assessor observer turker",
    "label": "answers prediction pred guess verdict judgment judgement decision selection grade "
    "pref preference value",
}
_WORDS = {role: set(" ".join([*_NAMES[role], _RELATED[role]]).split()) for role in _NAMES}
_NUMBERED = {
    role: re.compile(rf"({'|'.join(' '.join(groups).split())})(\d+|[\W_]+[^\W_]{{1,3}})", re.I)
    for role, groups in _NAMES.items()
}
_OF_AN_EXPORT = re.compile(
    r"(answer\.|output:|assignment:)\S|(hitid|assignmentstatus|_unit_id|_tainted|annotation_id|lead_time"
    r"|_task_hash|_input_hash|annotation_agent|workflow_id|recordeddate|(?-i:ResponseId)"
    r"|datasetobjectid|humanloopname|responses|.+\.responses|.+-suggestion)$",
    re.I,
)
# These make a second answer a revision of the first, and name no item or label.
_WHEN = {"round", "pass", "attempt", "repeat", "repetition", "revision", "time", "timestamp"}
_WHEN |= {"date", "day", "created", "updated", "submitted", "seconds", "duration", "confidence"}
_WHEN |= {"datetime", "started", "finished", "elapsed", "latency", "rt", "ms", "sec", "secs"}
_LABELS = re.compile(r"(label|answer|rating|response|annotation|vote|judge?ment|choice|score)s")
_UNNAMED = re.compile(r"|Unnamed: \d+(\.\d+)*|index|level_0|__index_level_\d+__", re.I)
_MOST_NAMES = 500
_LONGEST_NAME = 200
_SHORTEST_RUN = 9


class NoColumnError(AmbiguityError):
    """No column plays a role, so the table may have another layout."""

    def __init__(self, message: str, role: str = "", *hints: Hint) -> None:
        super().__init__(message, *hints)
        self.role = role


def simplify(name: object) -> str:
    """A header without case, spaces or punctuation.

    >>> simplify(" Worker_ID ")
    'workerid'
    """
    return re.sub(r"[\W_]+", "", str(name)).casefold()


def words(name: object) -> set[str]:
    """The words of a header, in lower case.

    >>> sorted(words("selectedAnswer_2"))
    ['2', 'answer', 'selected']
    """
    return set(re.findall(r"\d+|[^\W\d_]+", re.sub("([a-z])([A-Z])", r"\1 \2", str(name)).lower()))


def words_of(name: object) -> list[str]:
    """A header's words and numbers, in their order.

    >>> words_of("modelA"), words_of("INPUT:image_left"), words_of("Item2")
    (['model', 'a'], ['input', 'image', 'left'], ['item', '2'])
    """
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name)).casefold())


def mentions(name: object, role: str) -> bool:
    """Whether a header has a word for this role, as ``selected_answer`` has for the label."""
    found = words(name)
    if role != "item" and found & {"time", "seconds", "age", "gender", "count", "confidence"}:
        return False
    if role == "label" and "id" in found:
        return bool(candidates([name], role))
    return bool(found & _WORDS[role] or candidates([name], role))


def is_plural_label(name: object) -> bool:
    """Whether a header says that its cells hold several answers."""
    return bool(_LABELS.fullmatch(simplify(name)))


def says_when(name: object) -> bool:
    """Whether a column tells when or how surely an answer was given."""
    return bool(words(name) & _WHEN)


def flags_among(names: Sequence[Name]) -> list[Name]:
    """The columns that are named as facts are, if most of the others are not.

    >>> flags_among(["ann", "bo", "is_hard"]), flags_among(["is_cat", "is_dog", "other"])
    (['is_hard'], [])
    """
    found = [name for name in names if re.match(r"(is|has|was) \w", " ".join(words_of(name)))]
    return found if 2 * len(found) < len(names) else []


def leaf(name: object) -> str:
    """The last part of a nested field's name, such as ``result.label``."""
    return str(name).rpartition(".")[2]


def item_parts(names: Iterable[Hashable], given: object) -> tuple[Hashable, ...]:
    """The columns that ``given`` lists, unless it is one column's name or some are absent."""
    names, parts = list(names), listed(given)
    if len(parts) < 2 or str(given) in map(str, names):
        return ()
    return parts if all(called(names, part) for part in parts) else ()


def is_pattern(names: Iterable[Hashable], given: object) -> bool:
    """Whether a role's option has a ``*``, and is no column's own name."""
    return "*" in str(given) and str(given) not in map(str, names)


def is_unnamed(name: object) -> bool:
    """Whether this is no name, or one that pandas gives to an index that it leaves behind."""
    return bool(_UNNAMED.fullmatch(str(name)))


def is_of_an_export(name: object) -> bool:
    """Whether only a labelling tool would call a column so."""
    return bool(_OF_AN_EXPORT.match(str(name).strip()))


def numbered(names: Iterable[Hashable], role: str) -> list[Hashable]:
    """The columns with a role's name and a number or a letter.

    >>> numbered(["rater1", "Rater B", "raters", "rater_id"], "worker")
    ['rater1', 'Rater B']
    """
    return [
        name
        for name in names
        if _NUMBERED[role].fullmatch(str(name)) and not candidates([name], role)
    ]


def called(names: Iterable[Name], given: object) -> list[Name]:
    """The columns with this name: exactly, or else apart from case, spaces and punctuation."""
    names, simple = list(names), simplify(given)
    exact = [name for name in names if str(name) == str(given)]
    return exact or [name for name in names if simplify(name) == simple != ""]


def candidates(names: Iterable[Name], role: str, given: object = None) -> list[Name]:
    """The columns that could play ``role``: those called ``given``, or those with a usual name."""
    if given is not None:
        return called(names, given)
    simple = [(name, simplify(name)) for name in names]
    for usual in _USUAL[role]:
        if found := [name for name, plain in simple if plain in usual]:
            return found
    return []


def usual_roles() -> dict[str, str]:
    """The role of each usual name, in the ways that a header most often spells it."""
    words = {word: role for role, groups in _NAMES.items() for word in " ".join(groups).split()}
    return {word + suffix: role for word, role in words.items() for suffix in ("", "_id")}


def likeness(row: Sequence[str], roles: Roles) -> int:
    """How much a row looks like a header. A name that the user or a tool gave counts most."""
    simple = {simplify(cell) for cell in set(row)} - {""}
    named = [{simplify(x) for x in (name, *listed(name))} for name in roles.values() if name]
    given = sum(bool(simple & names) for names in named)
    usual = sum(any(simple & names for names in _USUAL[role]) for role in roles)
    return 3 * given + usual + 2 * any(map(is_of_an_export, row))


def find_column(
    source: str, names: Iterable[Name], role: str, given: object = None, hint: str = ""
) -> Name:
    """The one column that plays ``role``, or an error that says how to name it."""
    names = list(names)
    found = candidates(names, role, given)
    if len(found) == 1:
        return found[0]
    if len(set(found)) == 1:
        raise InputError(f"{source}: {len(found)} columns are called {found[0]!r}; rename one")
    if found:
        raise AmbiguityError(
            f"{source}: {all_names(found)} could each be the {role}; choose with --{role}-col",
            *role_hints(role, found),
        )
    if given is not None:
        raise no_column(source, names, given)
    present = f"the columns are {all_names(names)}"
    raise NoColumnError(
        f"{source}: there is no {role} column; {present}; name it with --{role}-col{hint}", role
    )


def role_hints(role: str, names: Iterable[Hashable]) -> list[Hint]:
    """For each of these columns, the hint that gives it the role."""
    return [flag(f"{role}-col", name).when(f"{name!r} is the {role}") for name in names]


def find_roles(
    source: str,
    names: Sequence[Hashable],
    roles: Roles,
    used: Sequence[Hashable] = (),
    advice: Mapping[str, str] | None = None,
) -> dict[str, Hashable]:
    """The column for each role. One that is ``used``, or named for a role, is the last resort."""
    given = [name for x in roles.values() if x is not None for name in called(names, x)]
    free = [name for name in names if name not in [*given, *used]]
    found = {}
    for role, name in roles.items():
        among = free if name is None and candidates(free, role) else names
        found[role] = find_column(source, among, role, name, (advice or {}).get(role, ""))
    if len(set(found.values())) < len(found):
        raise InputError(f"{source}: {', '.join(roles)} must be different columns")
    return found


def find_columns(source: str, names: Sequence[Name], wanted: Iterable[object]) -> list[Name]:
    """The columns that names, patterns such as ``rater*`` and ranges ``a..z`` pick, in order.

    One that starts with ``!`` takes columns out again.

    >>> find_columns("file", ["r1", "r1_note", "r2"], ["r*", "!*_note"])
    ['r1', 'r2']
    """
    picked, dropped = set[Name](), set[Name]()
    for one in wanted:
        is_dropped = str(one).startswith("!") and one not in names
        one = str(one)[1:] if is_dropped else one
        pattern = str(one).casefold()
        found = [n for n in names if "*" in pattern and fnmatchcase(str(n).casefold(), pattern)]
        if not (found := found or _between(names, str(one)) or called(names, one)):
            raise no_column(source, names, one)
        (dropped if is_dropped else picked).update(found)
    if dropped and picked <= dropped:
        raise InputError(
            f"{source}: no column is left without {all_names(sorted(map(str, dropped)))}"
        )
    return [name for name in names if name in picked and name not in dropped]


def no_column(source: str, names: Iterable[Hashable], given: object) -> InputError:
    """The error for a name that the user gave."""
    return InputError(f"{source}: there is no column {given!r}; the columns are {all_names(names)}")


def _between(names: Sequence[Name], text: str) -> list[Name]:
    first, dots, last = text.partition("..")
    if not dots or text in names:
        return []
    ends = called(names, first), called(names, last)
    return list(names[names.index(ends[0][0]) : names.index(ends[1][-1]) + 1]) if all(ends) else []


def all_names(names: Iterable[object]) -> str:
    """Quote every column, but for the inside of a long run of numbered ones.

    >>> all_names(["id", *(f"s{n}" for n in range(1, 41)), "note"])
    "'id', 's1' to 's40', 'note'"
    """
    shown = []
    for _, group in groupby(map(str, names), lambda name: re.sub(r"\d+", "0", name)):
        run = [repr(name[:_LONGEST_NAME]) for name in group]
        shown += run if len(run) < _SHORTEST_RUN else [f"{run[0]} to {run[-1]}"]
    more = f" and {len(shown) - _MOST_NAMES:,} more" if len(shown) > _MOST_NAMES else ""
    return ", ".join(shown[:_MOST_NAMES]) + more


def bare_name(name: object) -> str:
    """A column's name without the tool's prefix, or the objects that it lies in.

    >>> [bare_name(name) for name in ("Input.text", "INPUT:image", "data.meta.url", "score.1")]
    ['text', 'image', 'url', 'score.1']
    """
    return re.sub(r"^.*[.:](?=\D)", "", str(name))
