"""Which columns of the annotations ``--features`` names. No layout may take them for answers."""

from collections.abc import Hashable, Iterable, Sequence
from fnmatch import fnmatchcase

from lfc_jax.data.codes import trimmed
from lfc_jax.errors import InputError
from lfc_jax.io.columns import (
    all_names,
    bare_name,
    called,
    candidates,
    is_of_an_export,
    is_unnamed,
    numbered,
    simplify,
)
from lfc_jax.io.detect.detector import Search
from lfc_jax.io.labels.numbers import looks_numeric
from lfc_jax.io.layouts.nested import Drop
from lfc_jax.io.reading import Reading, listed
from lfc_jax.io.table import Table

# The options that name columns of answers, and what such a column is.
_ANSWERS = {"label_col": "label", "worker_col": "worker", "worker_cols": "worker"}
_ANSWERS |= dict.fromkeys(["class_cols", "votes_col", "count_cols", "share_cols"], "label")


def matching(names: Iterable[Hashable], wanted: str) -> list[Hashable]:
    """The columns that a name or a pattern fits: whole, or else an input by `bare_name`."""
    names = list(dict.fromkeys(names))

    def fitting(spelt: Sequence[Hashable]) -> list[Hashable]:
        if "*" in wanted and wanted not in spelt:
            found = {x for x in spelt if fnmatchcase(str(x).casefold(), wanted.casefold())}
        else:
            # A mistyped path, such as ./text, is not taken for a column.
            found = {x for x in called(spelt, wanted) if "/" in str(x) or "/" not in wanted}
        return [name for name, x in zip(names, spelt, strict=True) if x in found]

    inputs = ["" if is_of_an_export(name) else bare_name(name) for name in names]
    return fitting(names) or fitting(inputs)


def content_columns(table: Table, reading: Reading) -> dict[str, list[Hashable]]:
    """For each name or pattern in ``table.content``, the columns that it picks.

    A pattern passes over the columns that have a role.
    """
    if table.content is None:
        return {}
    names = list(table.frame)
    taken = {
        n for option in _ANSWERS for x in listed(reading.get(option)) for n in called(names, x)
    }
    for role in ("item", "worker", "label"):
        given = reading.get(f"{role}_col")
        taken.update(n for x in (given, *listed(given)) for n in candidates(names, role, x))
    taken.update(numbered(names, "worker"), filter(is_of_an_export, names))
    free = [name for name in names if name not in taken and not is_unnamed(name)]
    is_one = table.content in map(str, names)
    found = {}
    for wanted in [table.content] if is_one else map(str, listed(table.content)):
        found[wanted] = matching(free if "*" in wanted else names, wanted)
        if "*" not in wanted and len(found[wanted]) > 1:
            raise InputError(
                f"{table.name}: {all_names(found[wanted])} could each be the content "
                f"{wanted!r}; give one of them to --features"
            )
    return found


def plays_a_role(table: Table, name: Hashable, role: str) -> InputError:
    """The error for a column that holds the labels or the workers."""
    what = "holds answers" if role == "label" else "is a worker column"
    return InputError(
        f"{table.name}: {name!r} {what}, so it cannot describe the items too; name another "
        f"column, or choose the {role} with --{role}-col"
    )


def set_aside(search: Search) -> list[Hashable]:
    """Take the content's columns out of a table that no tool wrote, and return them.

    One that may name the items stays, so that they have the same names as without content.
    """
    table, reading, size = search.table, search.reading, search.detector.sample_content
    found = content_columns(table, reading)
    names = [name for picked in found.values() for name in picked]
    if not names:
        return []
    for option, role in _ANSWERS.items():
        own = [name for given in listed(reading.get(option)) for name in called(names, given)]
        if not reading.get(option) and option == f"{role}_col":
            own = [name for name in names if simplify(name) == role]
            own += _among_answers(table, names, numbered(table.frame, role), size)
        if own:
            raise plays_a_role(table, own[0], role)
    given = reading.get("item_col")
    items = [name for x in (given, *listed(given)) for name in candidates(table.frame, "item", x)]
    if not items and given is None and len(names) == 1 and _could_be_ids(table, names[0], size):
        items, search.spare = names, tuple(names)
    if gone := [name for name in names if name not in items]:
        search.take(Drop(tuple(gone)))
    return gone


def _among_answers(
    table: Table, names: list[Hashable], series: list[Hashable], size: int
) -> list[Hashable]:
    """Those of ``names`` that are numbered like other columns, and mostly have their values."""
    cells = {name: trimmed(table.column(name).iloc[:size]) for name in series}
    stock = {cell for name in series if name not in names for cell in cells[name]}
    return [name for name in names if name in series and cells[name].isin(stock).mean() > 0.5]


def _could_be_ids(table: Table, name: Hashable, size: int) -> bool:
    """Ids are words that are no JSON, under a name that is no worker's or label's."""
    head = trimmed(table.column(name).iloc[:size])
    has_role = candidates([name], "worker") or candidates([name], "label")
    return not (has_role or looks_numeric(head).all() or head.str.startswith("[").all())
