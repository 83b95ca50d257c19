"""Choose a table's layout, and make it long: a row for each annotation."""

from typing import Any

from lfc_jax.errors import InputError, first_few
from lfc_jax.io.columns import NoColumnError, Roles, candidates, is_unnamed
from lfc_jax.io.content_names import plays_a_role, set_aside
from lfc_jax.io.exports import read_export
from lfc_jax.io.exports.choice import SeveralQuestionsError
from lfc_jax.io.formats.tables import open_table
from lfc_jax.io.layouts.advice import advice
from lfc_jax.io.layouts.counts import read_counts
from lfc_jax.io.layouts.doubts import check_long
from lfc_jax.io.layouts.label_doubts import check_ticks
from lfc_jax.io.layouts.nested import open_fields, unnest
from lfc_jax.io.layouts.slots import is_pattern, read_slots, slots_flags
from lfc_jax.io.layouts.ticks import assign_ticks
from lfc_jax.io.layouts.unasked_pairs import check_not_pairs
from lfc_jax.io.layouts.wide import read_by_worker, read_wide
from lfc_jax.io.reading import Reading, chosen_layout, listed, spelling_of
from lfc_jax.io.sources.parts import Source
from lfc_jax.io.table import Table, join_items


def read_annotations(
    source: Source,
    reading: Reading,
    numeric: bool = False,
    multilabel: bool = False,
    spans: bool = False,
) -> Table:
    """A table whose item and label are assigned, and its worker unless the votes name none.

    ``numeric`` says that labels measure, ``multilabel`` that several ticks are all true, and
    ``spans`` that they mark text.
    """
    table = open_annotations(source, reading)
    lay_out(table, reading, numeric, multilabel, spans)
    return table


def open_annotations(source: Source, reading: Reading) -> Table:
    """The table as its files have it."""
    layout, spelling = chosen_layout(reading), spelling_of(reading)
    roles = _roles(reading)
    table = open_table(source, roles, "annotations", reading=reading, only_roles=not layout)
    table.spelling = spelling
    return table


def lay_out(
    table: Table, reading: Reading, numeric: bool, multilabel: bool, spans: bool = False
) -> None:
    """Make an opened table long. Each row keeps the index of the one that it came from."""
    roles, layout = _roles(reading), chosen_layout(reading)
    check_not_pairs(table, reading)
    if not layout and any(is_pattern(table.frame, given) for given in roles.values()):
        read_slots(table, roles, numeric)
        return
    if layout not in (None, "votes_col"):
        open_fields(table, [*listed(reading.get(layout)), *listed(roles["item"])])
    table.item_parts = join_items(table, roles["item"])
    if layout in (None, "class_cols", "item_cols") and _read_export(
        table, roles, reading, numeric, spans
    ):
        return
    if reading.get("question") is not None:
        raise InputError(
            f"{table.name}: --question is for a labelling tool's export, and this is none; "
            "choose a column with --label-col"
        )
    aside = set_aside(table, reading)
    if layout in ("count_cols", "share_cols"):
        if multilabel:
            raise InputError("counts do not say how many workers left a class unticked")
        read_counts(table, reading)
    elif layout == "item_cols":
        read_by_worker(table, roles["worker"], listed(reading["item_cols"]))
    else:
        try:
            _read_plain(table, roles, reading, numeric, multilabel)
        except NoColumnError as error:
            if error.role and (lost := candidates(aside, error.role)):
                raise plays_a_role(table, lost[0], error.role) from None
            more = advice(table, roles, numeric, bool(reading.get("no_header")))
            more += f" --features takes {first_few(aside)}." if aside else ""
            message = f"{error}.{more}" if more else str(error)
            raise NoColumnError(message, error.role) from None
    if reading.get("anonymous"):
        table.columns.pop("worker", None)


def _roles(reading: Reading) -> Roles:
    roles = {
        "item": reading.get("item_col"),
        "worker": reading.get("worker_col"),
        "label": reading.get("label_col"),
    }
    if reading.get("anonymous"):
        del roles["worker"]
    return roles


def _read_export(table: Table, roles: Roles, reading: Reading, numeric: bool, spans: bool) -> bool:
    question, class_cols = reading.get("question"), listed(reading.get("class_cols"))
    try:
        found = read_export(table, roles, question, class_cols, numeric, spans, reading)
    except SeveralQuestionsError as error:
        if slots := slots_flags(error.table):
            raise InputError(f"{error}. If each row holds several items, give {slots}") from None
        raise
    if "worker" not in roles:
        table.columns.pop("worker", None)
    return found


def _read_plain(
    table: Table, roles: Roles, reading: Reading, numeric: bool, multilabel: bool
) -> None:
    """A nested, wide or long table that no tool wrote."""
    worker_cols, class_cols = listed(reading.get("worker_cols")), listed(reading.get("class_cols"))
    is_long = bool("worker" not in roles or roles["worker"] or roles["label"] or class_cols)
    votes_cols = listed(reading.get("votes_col"))
    if not (worker_cols or class_cols) and (nested := unnest(table, roles, votes_cols)):
        roles, is_long = nested, is_long or bool(table.layout or nested.get("worker"))
    # The item's columns may have lain inside objects.
    table.item_parts = table.item_parts or join_items(table, roles["item"], needed=True)
    table.used = [*table.item_parts, *table.spare]
    may_be_wide = worker_cols or not (is_long or candidates(table.frame, "worker"))
    if may_be_wide and read_wide(table, reading, numeric):
        return
    if table.spare and _has_no_other_ids(table, roles):
        roles = {**roles, "item": str(table.spare[0])}
    assign_long(table, roles, class_cols, multilabel)
    if "worker" in roles:
        check_long(table, reading, numeric)
    elif not votes_cols:
        check_ticks(table, table.columns["label"], "write it as cat|fox")


def _has_no_other_ids(table: Table, roles: Roles) -> bool:
    """Whether the content is the only column that is left to name the items."""
    taken = [name for role, given in roles.items() for name in candidates(table.frame, role, given)]
    return all(name in (*taken, *table.spare) or is_unnamed(name) for name in table.frame)


def assign_long(
    table: Table, roles: Roles, class_cols: tuple[Any, ...] = (), multilabel: bool = False
) -> None:
    """Find the roles of a table with a row for each answer: in one column, or in ticks."""
    hints = {"worker": ", or name a column for each worker with --worker-cols"}
    if "worker" in roles:
        hints["label"] = ", or name a 0/1 column for each class with --class-cols"
    table.layout = table.layout or "a long table"
    table.assign({role: given for role, given in roles.items() if role != "label"}, hints)
    has_label = not class_cols and (roles["label"] or candidates(table.frame, "label"))
    if has_label or not assign_ticks(table, class_cols, multilabel):
        table.assign(roles, hints)
