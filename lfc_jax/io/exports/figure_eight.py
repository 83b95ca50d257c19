"""The full report of Figure Eight, once CrowdFlower and now Appen: a row for each judgment."""

from lfc_jax.io.columns import is_unnamed
from lfc_jax.io.exports.export import Export, data_columns, drop_where, headers
from lfc_jax.io.table import Table


def read(table: Table) -> Export | None:
    """The platform's own columns start with ``_``. ``q_gold`` answers ``q`` for a test unit."""
    names = headers(table)
    if not {"_unit_id", "_worker_id"} <= names.keys():
        return None
    drop_where(table, "_tainted", ("true", "1"), "tainted")
    item, worker = table.column(names["_unit_id"]), table.column(names["_worker_id"])
    questions = {
        name: table.column(name)
        for lower, name in names.items()
        if not (lower.startswith(("_", "orig_")) or lower.endswith(("_gold", "_gold_reason")))
        and not is_unnamed(name)
    }
    twins = {name: names.get(f"{key}_gold") for key, name in names.items() if name in questions}
    gold = {name: table.column(twin) for name, twin in twins.items() if twin}
    data = data_columns(questions, item, list(gold))
    return Export("a Figure Eight report", item, worker, questions, gold, data)
