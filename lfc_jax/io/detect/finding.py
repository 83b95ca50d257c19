"""Look for the layout of a table under the options as they are, and check what it reads."""

from dataclasses import replace

from lfc_jax.data.kind import LabelKind
from lfc_jax.errors import InputError, first_few
from lfc_jax.io.columns import Roles, candidates, is_pattern, is_unnamed
from lfc_jax.io.detect.advice import advise, header_hints
from lfc_jax.io.detect.checks import check_answers
from lfc_jax.io.detect.content import plays_a_role, set_aside
from lfc_jax.io.detect.detector import Candidate, Detector, Doubt, Search
from lfc_jax.io.detect.exports import (
    choose_answers,
    find_export,
    find_label,
    refuse_aggregates,
    with_ids,
)
from lfc_jax.io.detect.long import check_long, find_long
from lfc_jax.io.detect.nested import open_fields, unnest
from lfc_jax.io.detect.pairs import check_not_pairs
from lfc_jax.io.detect.rankings import find_pairs
from lfc_jax.io.detect.repeats import check_export
from lfc_jax.io.detect.rows import find_counts, find_slots
from lfc_jax.io.detect.wide import find_transposed, find_wide
from lfc_jax.io.layouts import Layout, read
from lfc_jax.io.layouts.exported import Exported
from lfc_jax.io.reading import Reading, chosen_layout, listed, roles_of
from lfc_jax.io.table import Table


def examine(table: Table, kind: LabelKind, reading: Reading, detector: Detector) -> Candidate:
    """Find a layout, read the table with it, and check the answers. No hint is tried yet."""
    search = Search(table, kind, reading, detector)
    found = search.run(find_pairs if kind.items_per_answer == 2 else _find_layout)
    if found.obstacle or found.layout is None:
        return found
    try:
        answers = read(found.table, found.layout, kind)
    except InputError as error:
        return replace(found, doubts=(*found.doubts, Doubt.of(error)))
    flaws = check_answers(search, found.layout, answers) if "item" in answers.columns else ()
    return replace(found, doubts=(*found.doubts, *flaws), answers=answers)


def find_gold(search: Search) -> Layout:
    """Gold labels are an export, or a long table whose workers do not matter."""
    roles = {role: given for role, given in roles_of(search.reading).items() if role != "worker"}
    if export := find_export(search):
        return with_ids(search, export, find_label(search, export, roles["label"]), roles)
    return find_long(search, roles)


def _find_layout(search: Search) -> Layout:
    reading = search.reading
    roles, option = roles_of(reading), chosen_layout(reading)
    check_not_pairs(search)
    if not option and any(is_pattern(search.table.frame, given) for given in roles.values()):
        return find_slots(search, find_export(search), roles)
    if option not in (None, "votes_col"):
        open_fields(search, [*listed(reading.get(option)), *listed(roles["item"])])
    search.join_item(roles["item"])
    if option in (None, "class_cols", "item_cols") and (layout := _find_exported(search, roles)):
        return layout
    if reading.get("question") is not None:
        raise InputError(
            f"{search.table.name}: --question is for a labelling tool's export, and this is none; "
            "choose a column with --label-col"
        )
    aside = [] if search.table.content is None else set_aside(search)
    if option in ("count_cols", "share_cols"):
        return find_counts(search)
    if option == "item_cols":
        return find_transposed(search)
    try:
        return _find_plain(search, roles)
    except InputError as error:
        doubt = Doubt.of(error)
        if lost := candidates(aside, doubt.missing_role) if doubt.missing_role else []:
            raise plays_a_role(search.table, lost[0], doubt.missing_role) from None
        hints = header_hints(search, roles) or list(doubt.hints)
        if doubt.missing_role and not hints:
            hints = advise(search, roles)
        more = f". --features takes {first_few(aside)}." if aside and doubt.missing_role else ""
        raise replace(doubt, fault=doubt.fault + more, hints=tuple(hints)).error() from None


def _find_exported(search: Search, roles: Roles) -> Exported | None:
    if export := find_export(search):
        layout = choose_answers(search, export, roles)
        check_export(search, layout)
        return layout
    if "worker" in roles and not any(roles.values()):
        refuse_aggregates(search.table)
    return None


def _find_plain(search: Search, roles: Roles) -> Layout:
    """The layout of a nested, wide or long table that no tool wrote."""
    reading = search.reading
    worker_cols, class_cols = listed(reading.get("worker_cols")), listed(reading.get("class_cols"))
    is_long = bool("worker" not in roles or roles["worker"] or roles["label"] or class_cols)
    if not (worker_cols or class_cols) and (nested := unnest(search, roles)):
        roles, is_long = nested, is_long or bool(search.table.layout or nested.get("worker"))
    if not search.item_parts:  # The item's columns may have lain inside objects.
        search.join_item(roles["item"], needed=True)
    frame = search.table.frame
    may_be_wide = worker_cols or not (is_long or candidates(frame, "worker"))
    if may_be_wide and (wide := find_wide(search)):
        return wide
    if search.spare:
        # The content names the items if no other column is left to do so.
        taken = [name for role, given in roles.items() for name in candidates(frame, role, given)]
        if all(name in (*taken, *search.spare) or is_unnamed(name) for name in frame):
            roles = {**roles, "item": str(search.spare[0])}
    layout = find_long(search, roles)
    check_long(search, layout)
    return layout
