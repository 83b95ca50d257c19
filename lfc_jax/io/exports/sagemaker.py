"""SageMaker Ground Truth: the workers' own answers, in the files that a labelling job leaves.

Those are consolidation requests, worker responses, and manifests of a custom job that keep them.
"""

from pathlib import PurePath

import numpy as np
import pandas as pd

from lfc_jax.io.exports.export import Export, as_dict, as_list, records
from lfc_jax.io.exports.marketplaces import form_fields, form_questions
from lfc_jax.io.exports.nested import ITSELF, Members, is_blank, overlaid
from lfc_jax.io.labels.sets import LISTS, Record
from lfc_jax.io.table import Table

_TITLE = "a SageMaker Ground Truth job"
_IDS = ("datasetObjectId", "humanLoopName", "source-ref", "source")
_SAMPLE = 100


def is_export(table: Table) -> bool:
    """Whether some of the first records hold a worker's answer as this tool writes one."""
    if table.unit != "record":
        return False
    return any(map(_responses, table.frame.iloc[:_SAMPLE].to_dict("records")))


def parse(table: Table) -> Export:
    """The table becomes a row for each worker's answer. Its forms are Mechanical Turk's."""
    objects = Members.of(table, "a data object as Ground Truth writes it")
    inner = objects.unpacked(as_dict, "dataObject")
    data = overlaid(
        {"text": objects["source"]} if not is_blank(objects["source"]).all() else {},
        *({"text" if key == "content" else key: cells} for key, cells in inner.items()),
    )
    item = overlaid(*({"id": objects[key]} for key in reversed(_IDS)))["id"].copy()
    item[pd.isna(item)] = [_folder(table, int(at)) for at in np.flatnonzero(pd.isna(item))]
    responses = objects.spread(objects.each(_responses, records(table)))
    table.left_out["a data object with no answer"] += len(item) - len(np.unique(responses.row))
    forms = responses.read(_form, ITSELF)
    rows = objects.with_columns(**data | {_IDS[0]: item}).where(responses.row)
    table.frame = rows.with_columns(**rows.columns | responses.opened(["workerId"]).columns).frame()
    fields = form_fields(table, pd.Series(forms, table.frame.index, object))
    item_ids, workers = table.column(_IDS[0]), table.column("workerId")
    return Export(_TITLE, item_ids, workers, form_questions(table, fields)[0])


def _responses(value: object, depth: int = 3) -> list[Record]:
    """The workers' answers in a record, under whatever keys the job has put them."""
    if isinstance(value, dict):
        if "workerId" in value and (value.get("answerContent") or value.get("annotationData")):
            return [value]
        value = list(value.values())
    if not isinstance(value, LISTS) or not depth:
        return []
    return [response for member in as_list(value) for response in _responses(member, depth - 1)]


def _form(response: Record) -> Record:
    if not (
        form := as_dict(response.get("answerContent") or response["annotationData"]["content"])
    ):
        raise ValueError("an answer's content is no object")
    return form


def _folder(table: Table, position: int) -> str:
    """A worker response names no data object, but lies in a folder that has the object's number."""
    name = table.name
    if table.origins:
        name = table.origins.names[table.origins.file_of(table.frame.index[[position]])[0]]
    path = PurePath(name)
    return path.parent.name if path.parent.name.isdecimal() else path.stem
