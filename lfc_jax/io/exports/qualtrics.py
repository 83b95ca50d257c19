"""Qualtrics' responses: a row for each worker, under up to three rows of headers."""

import re

import numpy as np
import pandas as pd

from lfc_jax.data.codes import trimmed
from lfc_jax.io.columns import is_unnamed, simplify
from lfc_jax.io.exports.export import (
    Export,
    as_dict,
    drop_where,
    headers,
    in_record,
    lowered,
    records,
)
from lfc_jax.io.exports.survey import Column, survey_questions, tidied
from lfc_jax.io.labels.sets import LISTS
from lfc_jax.io.table import Table

OWN_COLUMNS = set(
    """startdate enddate status ipaddress progress durationinseconds finished recordeddate
    responseid responseset distributionchannel userlanguage recipientlastname recipientfirstname
    recipientemail name emailaddress externalreference externaldatareference locationlatitude
    locationlongitude locationaccuracy""".split()  # noqa: SIM905
)
JSON_FIELDS = {"responseId", "values"}
IMPORT_ID = re.compile(r"""\{\s*["']ImportId["']\s*:\s*["']([^"']*)""")
_CHOICE_ID = re.compile(r"""["']choiceId["']\s*:""")
# As numbers, statuses are sums of 1 for a preview, 2 for a test and 8 for spam.
_STATUSES = {"a preview": ("preview", 1), "a test": ("test", 2), "spam": ("spam", 8)}


def parse(table: Table) -> Export:
    """Previews, tests, spam and unfinished responses are no votes."""
    take = _take_values if JSON_FIELDS.issubset(table.frame) else _take_headers
    wordings, imports = take(table)
    status = lowered(table, "status").str.removesuffix(".0")
    code = pd.to_numeric(status.astype(object), errors="coerce").fillna(0).to_numpy().astype(int)
    how = status + lowered(table, "distributionchannel")
    kept = np.ones(len(how), bool)
    for why, (word, bit) in _STATUSES.items():
        found = how.str.contains(word).to_numpy() | (code & bit > 0)
        table.drop(found[kept], why)
        kept &= ~found
    why = "unfinished (they count if the column Finished is deleted)"
    drop_where(table, "finished", ("false", "0", "0.0"), why)
    columns = [
        Column(str(name), trimmed(column), wording, *ids)
        for (name, column), wording, ids in zip(table.frame.items(), wordings, imports, strict=True)
        if simplify(name) not in OWN_COLUMNS and not is_unnamed(name)
    ]
    own = [name for name in table.frame if simplify(name) in OWN_COLUMNS]
    columns, table.blank_is_answer = tidied(columns), False
    tidy = {name: table.frame[name].array for name in own} | {
        c.name: c.answers.array for c in columns
    }
    table.frame = pd.DataFrame(tidy, table.frame.index)
    response = headers(table).get("responseid")
    worker = table.column(response) if response else pd.Series(table.frame.index, name="row")
    questions, notes = survey_questions(columns)
    hint = "; or name the columns that are items with --item-cols"
    return Export("a Qualtrics export", None, worker, questions, notes=notes, hint=hint)


def _take_values(table: Table) -> tuple[list[str], list[tuple[str, bool]]]:
    """The JSON export has each response's codes by import id, and the choices' text beside them."""
    rows = []
    for position, record in enumerate(records(table)):
        with in_record(table, position, "a response as Qualtrics exports it"):
            given = as_dict(record["values"]) | as_dict(record.get("labels"))
            row = {
                k: ",".join(map(str, x)) if isinstance(x, LISTS) else x for k, x in given.items()
            }
            rows.append(row | {"responseId": record["responseId"]})
    table.frame = pd.DataFrame(rows, table.frame.index, dtype=object)
    return [""] * table.frame.shape[1], [(str(name), False) for name in table.frame]


def _take_headers(table: Table) -> tuple[list[str], list[tuple[str, bool]]]:
    """Each column's wording and import id. Joining exports repeats those rows further down."""
    own = {
        simplify(name): trimmed(column).to_numpy(object)
        for name, column in table.frame.items()
        if simplify(name) in OWN_COLUMNS or re.fullmatch(r"[Vv]\d+", str(name))
    }
    marked = [*own.values(), trimmed(table.frame.iloc[:, -1]).to_numpy(object)]
    is_import = np.any([[bool(IMPORT_ID.match(cell)) for cell in cells] for cells in marked], 0)
    is_wording = np.zeros(len(is_import), bool)
    for name, cells in own.items():
        is_wording |= [simplify(cell) == "responseid" for cell in cells]
        if name in ("startdate", "enddate", "recordeddate"):  # In any language it has no digit.
            is_wording |= [bool(cell) and not re.search(r"\d", cell) for cell in cells]
    is_wording &= ~lowered(table, "responseid").str.startswith("r_").to_numpy(bool)
    is_wording[:1] |= is_import[1:2].any()
    wordings, imports = (
        _first_filled(table, rows) for rows in (is_wording & ~is_import, is_import)
    )
    table.drop(is_wording | is_import, "a further header")
    names = list(table.frame)
    renamed = [
        wording
        if re.fullmatch(r"[Vv]\d+", str(name)) and simplify(wording) in OWN_COLUMNS
        else name
        for name, wording in zip(names, wordings, strict=True)
    ]
    table.frame = table.frame.set_axis(_distinct(list(map(str, renamed))), axis=1)
    return wordings, list(map(_import_id, imports))


def _first_filled(table: Table, rows: np.ndarray) -> list[str]:
    top = table.frame[rows].astype(object).fillna("").to_numpy()
    return [next((str(cell).strip() for cell in column if cell != ""), "") for column in top.T]


def _distinct(names: list[str]) -> list[str]:
    """Two questions may have one tag. The second is then numbered, as pandas would."""
    again = pd.Series(names).groupby(pd.Series(names)).cumcount()
    return [f"{name}.{n}" if n else name for name, n in zip(names, again, strict=True)]


def _import_id(cell: str) -> tuple[str, bool]:
    found = IMPORT_ID.match(cell)
    return found[1] if found else "", bool(_CHOICE_ID.search(cell))
