"""What `lfc_jax.inspect` found, and how it is shown."""

from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from lfc_jax.data.codes import trimmed
from lfc_jax.data.crowd import Crowd
from lfc_jax.io.labels.numbers import looks_numeric
from lfc_jax.io.labels.sets import object_column
from lfc_jax.io.layouts.nested import shape_of
from lfc_jax.io.pairs.crowd import PairedCrowd
from lfc_jax.io.reading import Reading

_FIRST_ANSWERS = 8
_MOST_COLUMNS = 100
_WIDEST_CELL = 30


class PossibleReading(NamedTuple):
    """A way to read the annotations that works on their first rows.

    ``lfc_jax.aggregate(annotations, task=task, **options)`` does what ``command`` does.
    """

    command: str
    task: str
    options: Reading
    summary: str
    """The counts, the column of each role, and what would be left out."""


@dataclass(frozen=True, repr=False, eq=False)
class Inspection:
    """What a source of annotations holds, and how it can be read. Printing it shows all of that.

    Attributes:
        name: The source, as messages name it.
        is_sample: Whether only the first rows were looked at. All counts are then of those.
        columns: By column: ``type``, and the numbers of ``filled`` cells and ``distinct`` values,
            with ``examples``.
        readings: The best first, each with a ``command``, ``task``, ``options`` and ``summary``.
        answers: The first answers under the best reading, as they were parsed.
        problem: Why the options as they were given do not read the source; empty if they do.
    """

    name: str
    is_sample: bool
    columns: pd.DataFrame
    readings: list[PossibleReading]
    answers: pd.DataFrame
    problem: str

    def __repr__(self) -> str:
        scope = "; every count is of its first rows alone" * self.is_sample
        blocks = [f"{self.name}{scope}"]
        if len(self.columns):
            more = len(self.columns) - _MOST_COLUMNS
            table = _aligned(self.columns.iloc[:_MOST_COLUMNS].reset_index())
            blocks.append(table + f"\n  and {more:,} more columns" * (more > 0))
        if self.problem:
            blocks.append(f"As it stands, it is not read:\n  {self.problem}")
        if not self.readings:
            return "\n\n".join([*blocks, "No reading was found; name the columns with the flags."])
        best, *others = self.readings
        lines = (f"  {line}" for line in [best.command, *best.summary.splitlines()])
        blocks += ["\n".join(["The best reading:", *lines]), _aligned(self.answers)]
        if others:
            lines = (f"  {x.command}\n    {x.summary.partition('. From ')[0]}." for x in others)
            blocks.append("\n".join(["Other readings:", *lines]))
        return "\n\n".join(blocks)


def describe_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """`Inspection.columns`."""
    rows = []
    for name, column in frame.items():
        text = trimmed(column)
        values = pd.Series(text[text != ""].unique())
        examples = ", ".join(_short(value) for value in values[:3])
        rows.append(
            (name, _type_of(column, values), int((text != "").sum()), len(values), examples)
        )
    names = ["column", "type", "filled", "distinct", "examples"]
    return pd.DataFrame(rows, columns=names).set_index("column")


def _type_of(column: pd.Series, values: pd.Series) -> str:
    if not len(values):
        return "blank"
    if shape := shape_of(column):
        return "list" if shape is list else "object"
    if values.str.lower().isin(["true", "false"]).all():
        return "boolean"
    if values.str.fullmatch(r"[-+]?\d+").all():
        return "integer"
    if looks_numeric(values).all():
        return "number"
    return "date" if values.str.match(r"\d{4}-\d\d-\d\d").all() else "text"


def first_answers(crowd: Crowd) -> pd.DataFrame:
    """`Inspection.answers`. A tag follows its token, and a pair's label is the winner."""
    rows = slice(_FIRST_ANSWERS)
    item, label = crowd.item[rows], crowd.label[rows]
    table = pd.DataFrame({"item": crowd.items[item]})
    if not crowd.anonymous:
        table["worker"] = crowd.workers[crowd.worker[rows]]
    if isinstance(crowd, PairedCrowd):
        table.insert(1, "against", crowd.items[crowd.right[rows]])
        winner = table["item"].where(label == 1, table["against"]).astype(object)
        return table.assign(label=winner.where(label != 0.5, "tie"))
    if crowd.sentences:
        tagged = (
            zip(crowd.sentences[i], crowd.classes[tags], strict=False)
            for i, tags in zip(item, label, strict=True)
        )
        return table.assign(label=[" ".join(f"{x}/{tag}" for x, tag in row) for row in tagged])
    table["label"] = object_column(crowd.kind.write(label, crowd.classes))
    return table if crowd.share is None else table.assign(share=crowd.share[rows])


def _short(value: object, most: int = _WIDEST_CELL) -> str:
    """One line, with no control character that a terminal would obey."""
    text = " ".join(str(value)[: 4 * most].split())
    text = "".join(x if x.isprintable() else repr(x)[1:-1] for x in text)
    return text if len(text) <= most else f"{text[: most - 3]}..."


def _aligned(table: pd.DataFrame) -> str:
    cells = [table.columns, *table.astype(object).to_numpy()]
    rows = [[_short(cell, 100) for cell in row] for row in cells]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(f"  {'  '.join(map(str.ljust, row, widths))}".rstrip() for row in rows)
