"""Find the votes, or the columns, that lie inside a table's lists and objects."""

import re
from collections.abc import Hashable, Iterable
from dataclasses import replace

import pandas as pd

from lfc_jax.errors import first_few
from lfc_jax.io.columns import (
    KEY,
    NoColumnError,
    Roles,
    all_names,
    called,
    candidates,
    find_column,
    find_columns,
    is_plural_label,
    item_parts,
    leaf,
    mentions,
    no_column,
    role_hints,
    simplify,
)
from lfc_jax.io.detect.detector import Search
from lfc_jax.io.detect.rows import item_of_each_row
from lfc_jax.io.labels.sets import first_values
from lfc_jax.io.layouts.nested import (
    BETWEEN,
    Flatten,
    SpreadVotes,
    are_parallel,
    holds_objects,
    shape_of,
    vote_fields,
)
from lfc_jax.io.reading import AmbiguityError, flag, listed
from lfc_jax.io.table import Table

_WORKERS = re.compile(r"(worker|annotator|rater|labell?er|coder|judge|user)(s|ids|sids?|names)")
_PERSON = re.compile(
    r"worker|ann(otator|[\W_]?\d)|rater|labell?er|coder|judge|user|expert|.+@", re.I
)
_WORKER_ID = re.compile(r"[^\W\d].*\d.*|.+@.+")


def unnest(search: Search, roles: Roles) -> Roles | None:
    """If the table is nested, take the steps that unpack it, and return its roles' new names."""
    original, detector = search.table, search.detector
    votes_cols = listed(search.reading.get("votes_col"))
    for _ in range(detector.deepest_nesting):
        table = search.table
        unique = table.frame.columns.drop_duplicates(keep=False)
        names: list[Hashable] = list(unique[: detector.most_searched_columns])
        workers = _list_of_workers(table, names, roles, bool(votes_cols))
        if not (votes_cols or workers) and _is_flat(table, roles):
            break
        shapes = {name: shape for name in names if (shape := shape_of(table.frame[name]))}
        entered = [n for n in shapes if any(str(v).startswith(f"{n}.") for v in votes_cols)]
        if votes_cols and not any(shapes[name] is dict for name in entered):
            found = find_columns(table.name, list(table.frame), votes_cols)
        else:
            found = [] if votes_cols else _find_votes(table, shapes, roles, workers)
        if found:
            is_list = all(shapes.get(name) is not dict for name in found)
            return _spread(search, SpreadVotes(tuple(found), workers if is_list else None), roles)
        if not (
            objects := [n for n in shapes if shapes[n] is dict and _has_fields(search, n, roles)]
        ):
            break
        search.take(Flatten(tuple(objects)))
    table = search.table
    if votes_cols:
        raise no_column(table.name, table.frame, votes_cols[0])
    if table is original:
        return None
    inside = {role: _by_leaf(table, role, given) for role, given in roles.items()}
    taken = [n for role, given in inside.items() for n in candidates(table.frame, role, given)]
    parts = item_parts(table.frame, roles["item"])
    # Fields are of use for a long table, or where the user names one.
    is_long = all(candidates(table.frame, role, given) for role, given in inside.items())
    if (is_long or any(roles.values())) and any(
        name not in original.frame for name in [*taken, *parts]
    ):
        return inside
    search.table = original
    return None


def open_fields(search: Search, wanted: Iterable[object]) -> None:
    """Flatten the objects whose fields these names, such as ``votes.cat``, reach into."""
    absent = [str(name) for name in wanted if name not in search.table.frame]
    for _ in range(search.detector.deepest_nesting):
        table = search.table
        outer = [n for n in table.frame if any(name.startswith(f"{n}.") for name in absent)]
        if objects := [name for name in outer if shape_of(table.column(name)) is dict]:
            search.take(Flatten(tuple(objects)))


def _spread(search: Search, step: SpreadVotes, roles: Roles) -> Roles:
    """Make a row of each vote, and return the roles. With no worker, that role is left out."""
    table, inner = search.table, vote_fields(search.table, step)[1]
    outer = [name for name in table.frame if name not in (*step.columns, step.workers)]
    found = _find_roles(table, list(inner), outer, roles, str(step.prefix))
    if found["item"] is None:
        taken = [*step.columns, step.workers, found.get("worker")]
        item = item_of_each_row(search, roles["item"], taken, [inner[str(found["label"])]])
        found["item"] = "item" if item is None else str(item)
        step = replace(step, numbered=item is None)
    search.take(step)
    return found


def _find_roles(
    table: Table, inner: list[str], outer: list[Hashable], roles: Roles, prefix: str
) -> dict[str, str | None]:
    """The label is in the vote. One of the item and the worker is too, and the other in the row."""
    bare, key = f"{prefix}.", f"{prefix}.{KEY}"
    own = [name for name in inner if name not in (bare, key)]

    def within(role: str) -> list[str]:
        if (given := roles.get(role)) is not None:
            return [n for n in own if called([n, n.removeprefix(bare), leaf(n)], given)]
        usual = candidates([leaf(name) for name in own], role)
        loose = [n for n in own if role == "worker" and mentions(n.removeprefix(bare), role)]
        whole = candidates([name.removeprefix(bare) for name in own], role)
        found = [n for n in own if n.removeprefix(bare) in whole]
        return found or [name for name in own if leaf(name) in usual] or loose[: len(loose) == 1]

    def one(role: str, found: list[str]) -> str:
        if len(found) == 1:
            return found[0]
        how = "could each be" if found else "are in each vote, and none is plainly"
        fault = (
            f"{table.name}: {all_names(found or own)} {how} the {role}; choose with --{role}-col"
        )
        if found:
            raise AmbiguityError(fault, *role_hints(role, found))
        likely = [name for name in own if mentions(leaf(name), role)]
        choices = [flag(f"{role}-col", name) for name in own if role == "label"]
        raise NoColumnError(
            fault, role, *(role_hints(role, likely) if len(likely) == 1 else choices)
        )

    label = one("label", within("label")) if own else bare
    own = [name for name in own if name != label]
    if "worker" not in roles:
        return {"item": None, "label": label}
    given = roles["worker"]
    in_row = candidates(outer, "worker", given)
    inside = [] if given is not None and in_row else within("worker")
    if key in inner and given is None and not in_row and not inside:
        inside = [key]
    if inside or (key in inner and not in_row):
        worker = one("worker", inside or [key])
        is_inside = not candidates(outer, "item", roles["item"]) and roles["item"] is not None
        in_vote = within("item") if is_inside or not outer or len(table.frame) == 1 else []
        keep_row = not in_vote or (roles["item"] is None and candidates(outer, "item"))
        return {
            "item": None if keep_row else one("item", in_vote),
            "worker": worker,
            "label": label,
        }
    if not in_row and given is None and not own:
        return {"item": None, "label": label}
    if not in_row:
        by_key = [flag("worker-col", KEY).when("the JSON's keys name them")] * (KEY in outer)
        raise NoColumnError(
            f"{table.name}: the votes in {first_few([prefix])} have no worker among "
            f"{all_names([*own, *outer])}; name it with --worker-col",
            "worker",
            *by_key,
            flag("anonymous").when("nobody knows who voted"),
        )
    worker = str(find_column(table.name, outer, "worker", given))
    items = within("item") or [key] * (key in inner)
    if not items and not own:
        raise AmbiguityError(
            f"{table.name}: {worker!r} names one worker for all the votes in {prefix!r}; "
            "--label-col reads them as one answer's ticks",
            flag("anonymous").when("several workers gave them"),
        )
    return {"item": one("item", items), "worker": worker, "label": label}


def _is_flat(table: Table, roles: Roles) -> bool:
    """Whether each role has a column, whose cells need no unpacking."""
    for role, given in roles.items():
        found = candidates(table.frame, role, given)
        if not found or (found == [KEY] and role == "worker"):
            return False
        column = table.column(found[0]) if len(found) == 1 else None
        if column is not None and (role != "label" or "worker" not in roles):
            values = first_values(column) if holds_objects(column) else []
            if any(isinstance(x, dict) or _keys(x) for x in values):
                return False
    return True


def _list_of_workers(table: Table, names: list[Hashable], roles: Roles, asked: bool) -> Hashable:
    """The column that lists a row's workers, such as ``annotators``."""
    if "worker" not in roles:
        return None
    given = roles["worker"]
    plural = [name for name in names if _WORKERS.fullmatch(simplify(leaf(name)))]
    for name in candidates(names, "worker", given) or (plural if given is None else []):
        values = first_values(table.frame[name])
        lists = [x for x in values if isinstance(x, list)]
        if any(lists) and not any(map(_keys, lists)):
            return name
        joined = [x for x in values if isinstance(x, str) and BETWEEN.search(x)]
        # A person may be "Doe, Jo", so the labels must be a list too.
        if joined and (asked or (name in plural and (given is None or _joined(table, roles)))):
            return name
    return None


def _joined(table: Table, roles: Roles) -> bool:
    names = candidates(table.frame, "label", roles["label"]) or _plural_labels(list(table.frame))
    return bool(names) and _lists_labels(table.column(names[0]))


def _lists_labels(column: pd.Series) -> bool:
    return any(isinstance(x, list | dict) or BETWEEN.search(str(x)) for x in first_values(column))


def _plural_labels(names: list[Hashable]) -> list[Hashable]:
    return [name for name in names if is_plural_label(leaf(name))]


def _keys(value: object) -> list[str]:
    """The fields of the objects that a list or a map holds, or of lists that run side by side."""
    if isinstance(value, dict) and are_parallel(value):
        return list(value)
    members = (
        value.values() if isinstance(value, dict) else value if isinstance(value, list) else []
    )
    return [key for member in members if isinstance(member, dict) for key in member]


def _find_votes(
    table: Table, shapes: dict[Hashable, type], roles: Roles, workers: Hashable
) -> list[Hashable]:
    """The one column that plainly holds each row's votes, if there is one."""
    names, label = list(table.frame), roles["label"]
    keys = {n: {k for x in first_values(table.frame[n]) for k in _keys(x)} for n in shapes}
    records = [name for name in shapes if keys[name] and _is_votes(table, name, keys[name], roles)]
    if named := [n for n in records if any(str(x).startswith(f"{n}.") for x in roles.values())]:
        records = named
    if len(records) > 1:
        raise AmbiguityError(
            f"{table.name}: {all_names(records)} could each hold the votes",
            *(flag("votes-col", name).when(f"{name!r} does") for name in records),
            flag("votes-col", *records).when("they all do"),
        )
    if records and list(table.frame) == [KEY, "label"] and shapes["label"] is dict:
        return records if _is_map_of_workers(table, "label", roles) else []
    if records:
        return records
    found = called(names, label) if label is not None else _plural_labels(names)
    found = found or ([] if label is not None else candidates(names, "label"))
    if workers is not None:
        return found if len(found) == 1 and _lists_labels(table.column(found[0])) else []
    maps = [name for name in found if shapes.get(name) is dict and not keys[name]]
    return maps if len(maps) == 1 and _is_map_of_workers(table, maps[0], roles) else []


def _is_votes(table: Table, name: Hashable, keys: set[str], roles: Roles) -> bool:
    """Whether these objects name a worker, or a label that the row's worker gave."""

    def has(role: str) -> bool:
        if (given := roles.get(role)) is None:
            return any(mentions(key, role) for key in keys)
        return bool(called(keys, str(given).removeprefix(f"{name}.").split(".")[0]))

    values = first_values(table.frame[name])
    if isinstance(first := values[0], dict) and not are_parallel(first):
        # A map of objects, unless its keys are the parts of a record.
        is_map = all(isinstance(x, dict | None) for x in first.values())
        return is_map and has("label") and bool(_plural_labels([name]) or name == "label")
    if "worker" in roles and has("worker"):
        return True
    outside = "worker" not in roles or candidates(table.frame, "worker", roles["worker"])
    is_named = _plural_labels([name]) or name == "label" or (outside and has("item"))
    return has("label") and bool(is_named)


def _is_map_of_workers(table: Table, name: Hashable, roles: Roles) -> bool:
    """Keys may be workers, items, or classes with their counts. Ask, unless that is plain."""
    cells = [cell for cell in first_values(table.frame[name]) if isinstance(cell, dict)]
    keys, values = {k for x in cells for k in x}, [v for x in cells for v in x.values()]
    if all(isinstance(value, bool) for value in values) and KEY not in table.frame:
        return False
    if "worker" in roles and candidates(table.frame, "worker", roles["worker"]):
        return KEY in table.frame or not candidates(table.frame, "item", roles["item"])
    are_numbers = all(isinstance(value, int | float | None) for value in values)
    could_count = are_numbers and not all(_WORKER_ID.fullmatch(str(key)) for key in keys)
    is_keyed = list(table.frame) == [KEY, name]
    is_plain = roles["item"] is not None if is_keyed else not could_count
    if is_plain:
        return True
    if is_keyed:
        hints = [
            flag("item-col", KEY).when("they are items, with a label for each worker"),
            flag("worker-col", KEY).when("they are workers, with a label for each item"),
        ]
        rows, inner = (any(map(_PERSON.match, map(str, x))) for x in (table.frame[KEY][:20], keys))
        # Unless their names tell, the workers are taken to be fewer than the items.
        if rows if rows != inner else len(table.frame) < len(keys):
            hints.reverse()
        fault = f"the JSON's keys are {all_names(table.frame[KEY][:3])} and so on"
    else:
        hints = [flag("votes-col", name).when("they are workers, with their labels")]
        fault = f"the keys in {name!r} are {all_names(sorted(keys, key=str)[:5])} and so on"
    if could_count:
        counts = flag("count-cols", name).when("it counts the votes for each class")
        totals = {sum(filter(None, cell.values())) for cell in cells}
        hints.insert(0 if len(totals) == 1 < len(cells) else len(hints), counts)
    raise AmbiguityError(f"{table.name}: {fault}", *hints)


def _has_fields(search: Search, name: Hashable, roles: Roles) -> bool:
    """Whether a column's objects are records with a few keys, and not a worker's ticks."""
    cells = [cell for cell in first_values(search.table.frame[name]) if isinstance(cell, dict)]
    if all(isinstance(x, bool) for cell in cells for x in cell.values()):
        return False
    keys = {key for cell in cells for key in cell}
    is_ticks = keys <= {"choices", "labels"} or called([name], roles["label"] or "")
    return len(keys) <= search.detector.most_fields and not is_ticks


def _by_leaf(table: Table, role: str, given: str | None) -> str | None:
    """The one flattened column, such as ``result.label``, whose last part has the role's name."""
    names = list(table.frame)
    if candidates(names, role, given):
        return given
    leaves = candidates([leaf(name) for name in names], role, given)
    found = [name for name in names if leaf(name) in leaves]
    return str(found[0]) if len(found) == 1 else given
