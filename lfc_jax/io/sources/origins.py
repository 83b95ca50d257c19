"""Which file each row of a joined table came from."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from lfc_jax.data.codes import distinct, trimmed
from lfc_jax.errors import first_few


@dataclass(frozen=True)
class Origins:
    """The joined table's index counts the rows of all the files from 0, and survives any layout.

    ``rows`` has each file's own index. ``workers`` names each file, if it stands for a worker.
    """

    names: list[str]
    units: list[str]
    rows: list[pd.Index]
    workers: list[str] | None = None

    def file_of(self, index: pd.Index) -> np.ndarray:
        """The number of each row's file."""
        return np.searchsorted(np.cumsum([len(rows) for rows in self.rows]), index, "right")

    def place(self, row: int) -> str:
        """Where a row of the joined table is, for a message."""
        file = int(self.file_of(pd.Index([row]))[0])
        own = self.rows[file][row - sum(map(len, self.rows[:file]))]
        return f"{self.names[file]}, {self.units[file]} {own}"

    def as_workers(self, index: pd.Index, own: pd.Series) -> tuple[pd.Series, list[str]]:
        """Each row's file as its worker, and notes. Several workers in one file stay apart."""
        assert self.workers is not None
        file, (code, names) = self.file_of(index), distinct(trimmed(own))
        pair, pairs = pd.factorize(file * len(names) + code)
        files, theirs = np.divmod(pairs, len(names))
        named = np.asarray(names[theirs] != "")
        several = np.bincount(files, named) > 1
        workers = [
            f"{self.workers[f]}/{names[w]}" if several[f] and names[w] else self.workers[f]
            for f, w in zip(files, theirs, strict=True)
        ]
        note = f"Took each file for a worker: {first_few(self.workers, 8)}."
        if several.any():
            apart = first_few(w for w, f in zip(workers, files, strict=True) if several[f])
            note += f" Those of a file that names several stay apart: {apart}."
        return pd.Series(pd.Categorical(workers)[pair], index, name=own.name), [note]
