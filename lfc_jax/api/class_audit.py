"""An audit by class. A high accuracy can hide a rare class that the labels never find."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from lfc_jax.analysis.audit import precision_and_recall, shown_to_win
from lfc_jax.errors import first_few
from lfc_jax.io.gold.audit import Checked
from lfc_jax.tasks.marking import ByClass, Marking
from lfc_jax.tasks.result import Aggregation

_FIGURES = [f"{name}{end}" for name in ("precision", "recall") for end in ("", "_lower", "_upper")]
# The summary has a line for at most this many classes, those with the lowest recall first.
_MOST_LINES = 10


@dataclass(frozen=True)
class ClassAudit:
    """The fields of an `lfc_jax.Audit` that need classes, and the summary's lines on them."""

    table: pd.DataFrame | None = None
    constant_label: Hashable = None
    constant_accuracy: float | None = None
    beats_constant: bool | None = None
    missed: Sequence[Hashable] = ()
    lines: list[str] = field(default_factory=list)


def audit_classes(
    marking: Marking, result: Aggregation, checked: Checked, right: np.ndarray
) -> ClassAudit:
    """``right`` says which of the checked items have the right label."""
    if not isinstance(marking, ByClass):
        return ClassAudit()
    marking = marking.knowing(checked)
    (rows, draw), weight = marking.rows_of(checked.item), checked.weights
    given, true = marking.labelled(result, rows), marking.observed(checked.truth)
    each = [
        precision_and_recall(x, y, draw, weight[draw]) for x, y in zip(given.T, true.T, strict=True)
    ]
    table = pd.DataFrame(
        [figures for figures, _ in each], marking.crowd.classes.rename("label"), _FIGURES
    )
    table.insert(0, "checked", true.sum(0))
    table["missed"] = [missed for _, missed in each]

    label, also_right = marking.constant(checked.truth, weight)
    accuracy = float(weight @ also_right / weight.sum())
    beats = shown_to_win(weight[right & ~also_right], weight[~right & also_right], weight.max())
    constant = f"always answering {first_few([label])}, which is right for {accuracy:.1%}"
    if beats:
        lines = [f"That is better than {constant}."]
    elif weight @ right < weight @ also_right:
        lines = [f"Warning: that is worse than {constant}."]
    else:
        lines = [f"Warning: that is not shown to be better than {constant}."]
    missed = table.index[table["missed"]].tolist()
    return ClassAudit(table, label, accuracy, beats, missed, lines + _lines(table))


def _lines(table: pd.DataFrame) -> list[str]:
    def figure(row: pd.Series, name: str) -> str:
        if np.isnan(row[name]):
            return f"{name} unknown"
        return f"{name} {row[name]:.0%} ({row[f'{name}_lower']:.0%} to {row[f'{name}_upper']:.0%})"

    lines = [
        f"Class {first_few([name])}, with {row['checked']:,} checked: "
        f"{figure(row, 'precision')}, {figure(row, 'recall')}."
        for name, row in table.sort_values("recall", kind="stable").head(_MOST_LINES).iterrows()
    ]
    if len(table) > _MOST_LINES:
        lines[-1] += f" The report has the other {len(table) - _MOST_LINES:,}."
    if len(missed := table.index[table["missed"]]):
        lines.append(f"Warning: the labels miss most of what is truly {first_few(missed)}.")
    if len(unsure := table.index[(table["recall"] < 0.5) & ~table["missed"]]):
        lines.append(
            f"Warning: the labels may miss most of what is truly {first_few(unsure)}, but too few "
            "such items were checked to tell; --audit-favour CLASS draws more of them."
        )
    return lines
