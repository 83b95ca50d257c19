"""The options that say how a table is read, for every function and command that reads one."""

import re
import shlex
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypedDict, cast

from lfc_jax.data.kind import LabelKind
from lfc_jax.data.names import Spelling
from lfc_jax.errors import InputError

Names = str | Iterable[Hashable] | None


class Reading(TypedDict, total=False):
    """Keyword arguments of `lfc_jax.aggregate` and `lfc_jax.train`. See docs/input.md."""

    repeats: str
    item_col: str | None
    worker_col: str | None
    label_col: str | None
    worker_cols: Names
    class_cols: Names
    item_cols: Names
    votes_col: Names
    count_cols: Names
    share_cols: Names
    anonymous: bool
    question: Names
    sheet: str | None
    no_header: bool
    encoding: str | None
    file_is_worker: bool
    classes: Names
    missing: Names | float
    keep_case: bool
    tick_sep: str | None
    spans: Names
    left_col: str | None
    right_col: str | None
    winner_col: str | None
    loser_col: str | None
    rank_col: Names
    prompt_col: str | None
    left_wins: Names | float
    right_wins: Names | float
    ties: Names | float
    box_cols: Names
    box_format: str | None


@dataclass(frozen=True)
class Hint:
    """Options that may settle a doubt. As text, they can be pasted into a shell.

    They are reading options, and perhaps ``task``. None stands for an option to leave out.
    """

    options: Mapping[str, str | bool | None]
    condition: str = field(default="", compare=False)
    """What must be true of the table. With none, the doubt's own words list this as a choice."""
    kind: LabelKind | None = field(default=None, compare=False)
    """The kind of label with which a hint that changes the task is tried."""
    stand_in: "Hint | None" = field(default=None, compare=False)
    """What is tried in its place, if it stands for several readings."""

    def __add__(self, other: "Hint") -> "Hint":
        options = {**self.options, **other.options}
        stand_in = other.stand_in and self + other.stand_in
        return Hint(options, self.condition, other.kind or self.kind, stand_in)

    def __str__(self) -> str:
        flags, gone = list[str](), list[str]()
        for option, value in self.options.items():
            name = f"--{option.replace('_', '-')}"
            if isinstance(value, str):
                name += f"{'=' if value.startswith('-') else ' '}{shlex.quote(value)}"
            (gone if value is None else flags).append(name)
        return " ".join([*flags, "in place of", *gone] if gone else flags)

    def when(self, condition: str) -> "Hint":
        """The same options, for the case that ``condition`` holds."""
        return replace(self, condition=condition)

    def added_to(self, reading: Reading) -> Reading:
        """The reading options with which a user would follow this hint."""
        own = {option: value for option, value in self.options.items() if option != "task"}
        return cast(Reading, {**reading, **own})


def with_hints(fault: str, hints: Iterable[Hint]) -> str:
    """A message that ends in a sentence for each hint that has a condition.

    >>> with_hints("no worker", [flag("anonymous").when("nobody knows who voted")])
    'no worker. If nobody knows who voted, give --anonymous.'
    """
    advice = [f"If {hint.condition}, give {hint}." for hint in hints if hint.condition]
    return " ".join([f"{fault.removesuffix('.')}.", *advice]) if advice else fault


class AmbiguityError(InputError):
    """A table can be read in several ways, or in none, until the user follows one of the hints."""

    def __init__(self, fault: str, *hints: Hint) -> None:
        super().__init__(with_hints(fault, hints))
        self.fault, self.hints = fault, hints


# The options that each choose a layout, and the others that make no sense beside them.
_LAYOUTS = {
    "worker_cols": ("worker_col", "label_col"),
    "class_cols": ("label_col",),
    "item_cols": ("item_col", "label_col", "anonymous"),
    "votes_col": (),
    "count_cols": ("worker_col",),
    "share_cols": ("worker_col",),
}


def chosen_layout(reading: Reading) -> str | None:
    """The one option that says where the labels are, if any does."""
    chosen = [option for option in _LAYOUTS if listed(reading.get(option))]
    rules = [(option, (*_LAYOUTS[option], *chosen[1:])) for option in chosen[:1]]
    if reading.get("anonymous"):
        rules.append(("anonymous", ("worker_col", "file_is_worker")))
    for option, others in rules:
        if clash := [other for other in others if other in chosen or reading.get(other)]:
            first, second = (f"--{name.replace('_', '-')}" for name in (option, clash[0]))
            raise InputError(f"{first} goes without {second}; give one, not both")
    return chosen[0] if chosen else None


def roles_of(reading: Reading) -> dict[str, str | None]:
    """The roles that a table needs, each with the column that the options name for it, if any."""
    roles = {
        "item": reading.get("item_col"),
        "worker": reading.get("worker_col"),
        "label": reading.get("label_col"),
    }
    if reading.get("anonymous"):
        del roles["worker"]
    return roles


def spelling_of(reading: Reading) -> Spelling:
    """From the options, in which letter case is not kept unless that is asked for."""
    missing, classes = listed(reading.get("missing")), listed(reading.get("classes"))
    if reading.get("classes") is not None and not classes:
        raise InputError("--classes names no class; write them as cat,dog,fox")
    return Spelling(bool(reading.get("keep_case")), missing, classes)


def listed(names: object) -> tuple[Hashable, ...]:
    """An option's values: a collection, or text between commas, or between bars if it has any.

    >>> listed("cat, dog"), listed("yes, surely|no"), listed(-1), listed(None)
    (('cat', 'dog'), ('yes, surely', 'no'), (-1,), ())
    """
    if isinstance(names, str):
        return tuple(filter(None, map(str.strip, names.split("|" if "|" in names else ","))))
    if isinstance(names, Iterable):
        return tuple(names)
    return () if names is None else (names,)


def check_reading(function: str, reading: Iterable[str]) -> None:
    """Refuse a keyword that is no reading option, as Python itself would."""
    for name in reading:
        if name not in Reading.__annotations__:
            raise TypeError(f"{function}() got an unexpected keyword argument {name!r}")


def flag(option: str, *names: Hashable) -> Hint:
    """The hint to give this flag: alone, with one column, or with a list of them.

    >>> print(flag("item-col", "engine", "line no") + flag("class-cols", "a,b", "c"))
    --item-col 'engine,line no' --class-cols 'a,b|c'
    """
    texts = list(map(str, names))
    value = ("|" if any("," in text for text in texts) else ",").join(texts)
    return Hint({option.replace("-", "_"): value if names else True})


def columns_flag(option: str, chosen: Sequence[Hashable], names: Sequence[Hashable]) -> Hint:
    """A flag that picks the ``chosen`` ones of ``names``, as a range if they are many neighbours.

    >>> print(columns_flag("class-cols", list("bcdef"), list("abcdefg")))
    --class-cols b..f
    """
    start = list(names).index(chosen[0])
    is_range = len(chosen) > 4 and list(names[start : start + len(chosen)]) == list(chosen)
    if is_range and not re.search("[,|]", f"{chosen[0]}{chosen[-1]}"):
        return flag(option, f"{chosen[0]}..{chosen[-1]}")
    return flag(option, *chosen)
