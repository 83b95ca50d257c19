"""What every tool's export comes down to."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import pandas as pd

from lfc_jax.codes import trimmed
from lfc_jax.io.columns import candidates
from lfc_jax.io.table import Table

_INPUTS = ("text", "image", "audio", "video", "html", "url")


@dataclass(frozen=True)
class Export:
    """Columns with a row for each row of the table. ``gold`` has known answers, by question.

    ``probably_data`` are the ``questions`` that seem to be inputs, where names do not tell.
    """

    title: str
    item: pd.Series
    worker: pd.Series
    questions: dict[str, pd.Series]
    gold: dict[str, pd.Series] = field(default_factory=dict)
    probably_data: list[str] = field(default_factory=list)
    prefix: str = ""

    def bare(self, column: str) -> str:
        """A column's name without what the tool puts before every answer's."""
        return column[len(self.prefix) :] if column.lower().startswith(self.prefix) else column


def headers(table: Table) -> dict[str, str]:
    """The columns' names, by their lower case without spaces."""
    return {name.replace(" ", "").lower(): name for name in table.frame if isinstance(name, str)}


def prefixed(table: Table, prefix: str) -> dict[str, pd.Series]:
    """The columns that start with ``prefix``, by the rest of their names."""
    names = [name for name in table.frame if str(name).lower().startswith(prefix)]
    return {str(name)[len(prefix) :].strip(): table.column(name) for name in names}


def drop_where(table: Table, column: str, values: tuple[str, ...], why: str) -> None:
    """Leave out the rows with one of these lower-case values, if the column is there."""
    if name := headers(table).get(column):
        table.drop(trimmed(table.column(name)).str.lower().isin(values), why)


def data_columns(columns: Mapping[str, pd.Series], item: pd.Series, sure: list[str]) -> list[str]:
    """The columns that seem to hold the tasks' inputs. ``sure`` are known to hold answers.

    Answers differ between the workers of a task. Failing that, they recur from task to task.
    """
    others = [name for name in columns if name.lower() not in _INPUTS] or list(columns)
    if not others:
        return []
    text = pd.DataFrame(
        {n: trimmed(columns[n]).str.normalize("NFKC").str.casefold().array for n in others}
    )
    by_task = text.groupby(trimmed(item).to_numpy())
    differ, first = by_task.nunique().max() > 1, by_task.first()
    recur = [name for name in others if first[name][first[name] != ""].duplicated().any()]
    answers = [*sure, *differ.index[differ]] or candidates(others, "label") or recur or others
    return [name for name in columns if name not in answers]
