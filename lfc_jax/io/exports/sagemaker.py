"""SageMaker Ground Truth: the workers' own answers, in the files that a labelling job leaves.

Those are consolidation requests, worker responses, and manifests of a custom job that keep them.
"""

from pathlib import PurePath

import pandas as pd

from lfc_jax.io.exports.export import Export, as_dict, as_list, in_record, records
from lfc_jax.io.exports.marketplaces import form_fields, form_questions
from lfc_jax.io.labels.sets import LISTS, Record, object_column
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
    places, rows, forms = [], [], []
    for position, record in enumerate(records(table)):
        with in_record(table, position, "a data object as Ground Truth writes it"):
            responses = _responses(record)
            table.left_out["a data object with no answer"] += not responses
            item = next((record[key] for key in _IDS if record.get(key) is not None), None)
            data = {"text": record["source"]} if record.get("source") else {}
            for key, value in as_dict(record.get("dataObject")).items():
                data["text" if key == "content" else key] = value
            for response in responses:
                content = response.get("answerContent") or response["annotationData"]["content"]
                if not (form := as_dict(content)):
                    raise ValueError("an answer's content is no object")
                own = _folder(table, position) if item is None else item
                places.append(position)
                rows.append(data | {_IDS[0]: own, "workerId": response["workerId"]})
                forms.append(form)
    table.frame = pd.DataFrame(rows, table.frame.index[places], dtype=object)
    fields = form_fields(table, object_column(forms).set_axis(table.frame.index))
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


def _folder(table: Table, position: int) -> str:
    """A worker response names no data object, but lies in a folder that has the object's number."""
    name = table.name
    if table.origins:
        name = table.origins.names[table.origins.file_of(table.frame.index[[position]])[0]]
    path = PurePath(name)
    return path.parent.name if path.parent.name.isdecimal() else path.stem
