"""The names by which the item, worker and label columns are recognised."""

import re
from collections.abc import Hashable, Iterable

from lfc_jax.errors import InputError, first_few

# For each role, groups of names. A later group counts only if no earlier one is present, so that a
# row number called "id" does not compete with a column called "task".
_NAMES = {
    "item": ("item", "task question object instance example unit", "image sample document id"),
    "worker": ("worker", "annotator rater labeler labeller coder judge", "user participant"),
    "label": (
        "label",
        "labels answer rating response annotation gold truth goldlabel truelabel groundtruth",
        "class category choice vote score tag",
    ),
}


def simplify(name: object) -> str:
    """A header without case, spaces or punctuation.

    >>> simplify(" Worker_ID ")
    'workerid'
    """
    return re.sub(r"[\W_]+", "", str(name)).casefold()


def candidates(names: Iterable[Hashable], role: str, given: str | None = None) -> list[Hashable]:
    """The columns that could play ``role``: those called ``given``, or those with a usual name."""
    names = list(names)
    if given is not None:
        exact = [name for name in names if str(name) == given]
        return exact or [name for name in names if simplify(name) == simplify(given) != ""]
    for group in _NAMES[role]:
        for suffix in ("", "id"):
            wanted = {word + suffix for word in group.split()}
            if found := [name for name in names if simplify(name) in wanted]:
                return found
    return []


def find_column(
    source: str, names: Iterable[Hashable], role: str, given: str | None = None
) -> Hashable:
    """The one column that plays ``role``, or an error that says how to name it."""
    names = list(names)
    found = candidates(names, role, given)
    if len(found) == 1:
        return found[0]
    if len(set(found)) == 1:
        raise InputError(f"{source}: {len(found)} columns are called {found[0]!r}; rename one")
    if found:
        raise InputError(
            f"{source}: {first_few(found)} could each be the {role}; choose with --{role}-col"
        )
    present = f"the columns are {first_few(names, 8)}"
    if given is not None:
        raise InputError(f"{source}: there is no column {given!r}; {present}")
    raise InputError(f"{source}: there is no {role} column; {present}; name it with --{role}-col")
