"""The exports of labelling tools. Each tool's parser finds the ids and the questions."""

from collections.abc import Callable
from dataclasses import dataclass

from lfc_jax.io.exports import (
    argilla,
    doccano,
    label_studio,
    marketplaces,
    prodigy,
    qualtrics,
    sagemaker,
    zooniverse,
)
from lfc_jax.io.exports.export import Export
from lfc_jax.io.table import Table

PARSERS: dict[str, Callable[[Table], Export]] = {
    "argilla": argilla.parse,
    "doccano": doccano.parse,
    "figure_eight": marketplaces.parse_figure_eight,
    "label_studio": label_studio.parse_tasks,
    "label_studio_flat": label_studio.parse_flat,
    "mturk": marketplaces.parse_mturk,
    "prodigy": prodigy.parse,
    "qualtrics": qualtrics.parse,
    "sagemaker": sagemaker.parse,
    "toloka": marketplaces.parse_toloka,
    "zooniverse": zooniverse.parse,
}


@dataclass(frozen=True)
class Parse:
    """A step that sets the table's ``export``, and leaves out the rows that are no votes.

    ``tool`` is a key of `PARSERS`.
    """

    tool: str

    def apply(self, table: Table) -> None:
        table.export = PARSERS[self.tool](table)
        table.check_not_empty()
