"""The items, workers and classes that a sentence names, which the page links to their answers."""

import re
from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple

import pandas as pd

from lfc_jax.data.crowd import Crowd
from lfc_jax.data.estimate import Finding, Note
from lfc_jax.errors import first_few

ITEM, WORKER, CLASS = "item", "worker", "class"
MOST_CITED = 5000

# A finding says what it cites by the name of the field that holds it.
_ROLES = dict.fromkeys(["item", "items", "largest"], ITEM) | {"classes": CLASS}
_ROLES |= dict.fromkeys(["worker", "workers", "groups"], WORKER)
_QUOTED = re.compile(r"""(?<!\w)('(?:[^'\\]|\\.)+'|"(?:[^"\\]|\\.)+")""")


class Cited(NamedTuple):
    """A token's name is its sentence and its position."""

    role: str
    name: Hashable


class Line(NamedTuple):
    """``text`` quotes the first few of the ``cited``, as `first_few` does."""

    text: str
    cited: tuple[Cited, ...] = ()


class Linked(NamedTuple):
    """A line in pieces, each with what it cites, if anything; and all that the line leaves out."""

    pieces: list[tuple[str, Cited | None]]
    unnamed: list[Cited]


def citing(role: str, names: Iterable[Hashable]) -> tuple[Cited, ...]:
    return tuple(Cited(role, name) for name in names)


def cited_by(finding: Finding, crowd: Crowd) -> tuple[Cited, ...]:
    """What the finding's fields hold. A warning with no fields can only be read for its names."""
    if isinstance(finding, Note):
        return tuple(_quoted(finding.text, crowd)) if finding.warns else ()
    found: list[Cited] = []
    for field, value in vars(finding).items():
        if (role := _ROLES.get(field)) is None or value is None:
            continue
        if field in (ITEM, WORKER):
            found.append(Cited(role, value))
        # Elsewhere, such a field is only a count.
        for names in value if isinstance(value, list) else [value]:
            if isinstance(names, pd.Index):
                found += citing(role, names[:MOST_CITED])
    return tuple(found)


def linked(text: str, cited: Iterable[Cited]) -> Linked:
    """
    >>> linked("By '7' for item '7'.", [Cited(ITEM, 7), Cited(WORKER, 7)]).pieces[1]
    ("'7'", Cited(role='worker', name=7))
    """
    waiting: dict[str, list[Cited]] = {}
    for one in cited:
        waiting.setdefault(first_few([one.name]), []).append(one)
    pieces: list[tuple[str, Cited | None]] = []
    parts = _QUOTED.split(text)
    for before, part in zip(["", *parts], parts, strict=False):
        # An item may have a worker's name, and long names may be cut to the same text.
        each = waiting.get(part, [])
        each.sort(key=lambda one: (one.role == ITEM) != before.endswith("item "))
        pieces.append((part, each[0] if each else None))
        if len(each) > 1:
            del each[0]
    named = {one for _, one in pieces}
    return Linked(pieces, [one for each in waiting.values() for one in each if one not in named])


def target(cited: Iterable[Cited]) -> dict[str, object]:
    """What the page's script is to show for one worker, one class, or any number of items."""
    first, *_ = cited = list(cited)
    if first.role != ITEM:
        return {"worker" if first.role == WORKER else "given": str(first.name)}
    keys = (x.name if isinstance(x.name, tuple) else (x.name,) for x in cited if x.role == ITEM)
    return {"items": [[str(name), *map(int, position)] for name, *position in keys]}


def _quoted(text: str, crowd: Crowd) -> Iterator[Cited]:
    """A number could be anything, and so could a name that has several roles."""
    quoted = {one for one in _QUOTED.findall(text) if not one[1:-1].isdigit()}
    found: dict[str, list[Cited]] = {}
    roles = {ITEM: crowd.items, WORKER: crowd.workers, CLASS: crowd.classes}
    for role, names in roles.items():
        if quoted and names.nlevels == 1:
            for name in names[names.astype(str).isin([one[1:-1] for one in quoted])]:
                found.setdefault(str(name), []).append(Cited(role, name))
    return (each[0] for each in found.values() if len(each) == 1)
