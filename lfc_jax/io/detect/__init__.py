"""Find the layouts that a table may have, and the doubts about each.

This is the only place that guesses. It changes nothing in the table, and raises no `InputError`:

>>> import pandas as pd
>>> from lfc_jax.io.labels.kinds import CLASSES
>>> table = Table("pets", pd.DataFrame({"item": ["a", "a"], "label": ["cat", "dog"]}))
>>> guess, hinted = detect(table, CLASSES, {})
>>> print(guess.layout, guess.doubts[0].missing_role, *guess.doubts[0].hints)
None worker --anonymous
>>> hinted.layout
Long(steps=(), item='item', worker=None, label='label')
"""

from collections.abc import Iterator

from lfc_jax.data.kind import LabelKind
from lfc_jax.errors import InputError, first_few
from lfc_jax.io.columns import NoColumnError, Roles, candidates, is_pattern, is_unnamed
from lfc_jax.io.detect.advice import advise
from lfc_jax.io.detect.content import plays_a_role, set_aside
from lfc_jax.io.detect.detector import Candidate, Detector, Search
from lfc_jax.io.detect.exports import (
    SeveralQuestionsError,
    choose_answers,
    find_export,
    find_label,
    refuse_aggregates,
    with_ids,
)
from lfc_jax.io.detect.long import check_long, find_long
from lfc_jax.io.detect.nested import open_fields, unnest
from lfc_jax.io.detect.pairs import check_not_pairs, find_pairs
from lfc_jax.io.detect.rows import find_counts, find_slots, slots_hint
from lfc_jax.io.detect.wide import find_transposed, find_wide
from lfc_jax.io.layouts import Layout
from lfc_jax.io.layouts.exported import Exported
from lfc_jax.io.reading import AmbiguityError, Reading, chosen_layout, listed, roles_of
from lfc_jax.io.table import Table

# A table must be opened again for these options to count.
_OPENING_OPTIONS = {"no_header", "file_is_worker"}


def detect(
    table: Table, kind: LabelKind, reading: Reading, detector: Detector | None = None
) -> Iterator[Candidate]:
    """Yield the candidate for the options as they are, then those that its doubts' hints lead to.

    There is always a first. Each further one is searched for only when it is asked for.
    """
    find = find_pairs if kind.items_per_answer == 2 else _find_layout
    yield (first := Search(table, kind, reading, detector).run(find))
    for hint in (hint for doubt in first.doubts for hint in doubt.hints):
        if not hint.options.keys() & _OPENING_OPTIONS:
            other = Search(table, kind, hint.added_to(reading), detector).run(find)
            if other.layout is not None:
                yield other


def read_detected(table: Table, kind: LabelKind, reading: Reading) -> Table:
    """Read the table with the first candidate, unless a doubt stops that."""
    return next(detect(table, kind, reading)).read()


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
        return find_slots(search, roles)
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
    except NoColumnError as error:
        if lost := candidates(aside, error.role):
            raise plays_a_role(search.table, lost[0], error.role) from None
        advice = advise(search, roles)
        more = "".join(f" {one.sentence}" for one in advice)
        more += f" --features takes {first_few(aside)}." if aside else ""
        hints = (hint for one in advice for hint in one.hints)
        raise NoColumnError(f"{error}.{more}" if more else str(error), error.role, *hints) from None


def _find_exported(search: Search, roles: Roles) -> Exported | None:
    if export := find_export(search):
        try:
            return choose_answers(search, export, roles)
        except SeveralQuestionsError as error:
            if slots := slots_hint(search.detector, error.frame):
                message = f"{error}. If each row holds several items, give {slots}"
                raise AmbiguityError(message, *error.hints, slots) from None
            raise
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
