"""Give a table the roles of one of its export's questions."""

import numpy as np
import pandas as pd

from lfc_jax.errors import InputError, first_few
from lfc_jax.io.columns import Roles, candidates, find_column
from lfc_jax.io.exports.answers import SPANS, only_ticks, split_commas, what_it_holds, with_quotes
from lfc_jax.io.exports.export import Export, Question, joined_names
from lfc_jax.io.table import Table, join_items


def assign_ids(table: Table, export: Export, roles: Roles, question: Question) -> None:
    """The table gets a row for each of the question's answers."""
    own = {"item": export.item, "worker": export.worker}
    if export.worker is None and len(usual := candidates(table.frame, "worker")) == 1:
        own["worker"] = table.column(usual[0])
    elif export.worker is None and table.origins and table.origins.workers:
        own["worker"] = pd.Series("", table.frame.index)
    if not table.item_parts and roles.get("item") not in table.frame:
        table.item_parts = join_items(table, roles.get("item"), needed=True)
    for role in own:
        if (given := roles.get(role)) is not None:
            own[role] = table.column(find_column(table.name, table.frame, role, given))
    if own["item"] is None and question.part is None and "item" in roles:
        own["item"] = table.column(find_column(table.name, table.frame, "item"))
    if own["worker"] is None and "worker" in roles:
        table.remarks.append("The export names no workers; --worker-col names a column that does.")
    ids = {role: column for role, column in own.items() if column is not None}
    if (rows := question.rows) is not None:
        table.left_out["no answer to this question"] += len(table.frame) - len(np.unique(rows))
        table.frame = table.frame.iloc[rows]
        ids = {role: column.iloc[rows] for role, column in ids.items()}
    if (part := question.part) is not None:
        if "item" not in ids:
            ids["item"] = part
            table.described["item"] = f"each of {first_few(part.unique())}"
        elif export.item is not None or part.nunique() > 1:
            ids["item"] = joined_names([ids["item"], part])
    table.columns |= {role: column.set_axis(table.frame.index) for role, column in ids.items()}


def assign_answers(table: Table, name: str, question: Question, numeric: bool, spans: bool) -> None:
    """After `assign_ids`. With ``numeric``, a comma may be a decimal one."""
    columns: dict[str, pd.Series] = {"label": question.answers}
    if question.gold is not None:
        columns["gold"] = question.gold
    table.remarks += question.notes
    if numeric:
        columns["label"] = only_ticks(question.answers)
    elif question.commas:
        split = {role: split_commas(column) for role, column in columns.items()}
        columns = {role: column for role, (column, _) in split.items()}
        table.remarks += split["label"][1]
    if what_it_holds(name, question) == SPANS:
        columns["label"] = with_quotes(table, name, question.answers)
        if not spans:
            raise InputError(
                f"{table.name}: question {name!r} marks regions, and not whole items; "
                "spans of text are read with --task sequence"
            )
    table.columns |= {
        role: x.set_axis(table.frame.index).rename(name) for role, x in columns.items()
    }
