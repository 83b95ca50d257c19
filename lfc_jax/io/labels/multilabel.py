"""Turn a column of labels into ticks that are all true, where no tick is an answer too."""

import numpy as np
import pandas as pd

from lfc_jax.data.codes import trimmed
from lfc_jax.data.kind import Labels
from lfc_jax.errors import InputError
from lfc_jax.io.labels.cells import parse_cells, tick_matrix
from lfc_jax.io.table import Table


def read_multilabel(table: Table) -> Labels:
    """``values`` is always booleans ``[cells, classes]``.

    ``[]`` and a row with no tick say that no class is true, and so does a blank in a long table.
    A marker of ``--missing`` is no answer, and neither is a blank in a wide table, or in a row
    that names no worker.
    """
    parsed = parse_cells(table)
    if not len(parsed.classes):
        raise InputError(f"{table.name}: no class is ever ticked; name them with --classes")
    # A null has the code -1, and so takes the last row, which has no tick.
    values = np.pad(tick_matrix(table, parsed), [(0, 1), (0, 0)])
    is_blank = [isinstance(x, str) and not x.strip() for x in parsed.cells]
    unanswered = np.append(parsed.marked, False) & ~values.any(1)
    blank = np.append(is_blank, True).astype(bool)
    if not table.blank_is_answer:
        unanswered |= blank
    cell = np.where(unanswered, -1, np.arange(len(values))).astype(np.int32)[parsed.cell]
    if "worker" in table.columns and not (table.origins and table.origins.workers):
        rows = np.flatnonzero(blank[parsed.cell])
        cell[rows[trimmed(table.columns["worker"].iloc[rows]) == ""]] = -1
    if cell.max() < 0:
        raise InputError(f"{table.name}: every label is blank")
    return Labels(cell, values, pd.Index(parsed.classes))
