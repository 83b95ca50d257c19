"""Simulated crowds of any size, as files. Item i's true class is i modulo the classes."""

import os
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv, parquet

ITERATIONS = 20

_PER_ITEM, _ITEMS_AT_ONCE = 5, 200_000
_SCHEMA = pa.schema([(name, pa.int64()) for name in ("item", "worker", "label")])


def sizes(path: Path) -> tuple[int, ...]:
    """The annotations, classes and workers that a file's name stands for."""
    return tuple(map(int, path.stem.split("-")))


def write_crowd(path: Path) -> None:
    """Workers are right 30% to 90% of the time, and half their mistakes are by habit."""
    n, k, m = sizes(path)
    rng = np.random.default_rng(0)
    accuracy, habit = rng.uniform(0.3, 0.9, m), rng.integers(1, k, m)
    draft = path.with_suffix(".part")
    with (csv.CSVWriter if path.suffix == ".csv" else parquet.ParquetWriter)(
        draft, _SCHEMA
    ) as file:
        for first in range(0, n // _PER_ITEM, _ITEMS_AT_ONCE):
            items = np.arange(first, min(first + _ITEMS_AT_ONCE, n // _PER_ITEM))
            gaps = rng.integers(1, m // _PER_ITEM, (len(items), _PER_ITEM))
            worker = ((gaps.cumsum(1) + rng.integers(m, size=(len(items), 1))) % m).ravel()
            item, size = items.repeat(_PER_ITEM), len(worker)
            slip = np.where(rng.random(size) < 0.5, habit[worker], rng.integers(1, k, size))
            label = (item + slip * (rng.random(size) > accuracy[worker])) % k
            order = rng.permutation(size)
            file.write_table(pa.table([x[order] for x in (item, worker, label)], schema=_SCHEMA))
    draft.replace(path)


def read_arrays(path: Path) -> list[np.ndarray]:
    """The items, workers and labels, sorted by item."""
    return [column.to_numpy() for column in parquet.read_table(path).sort_by("item").columns]


def accuracy(labels: np.ndarray, path: Path) -> float:
    """The share of right labels, which are in the items' order."""
    return float(np.mean(np.asarray(labels) == np.arange(len(labels)) % sizes(path)[1]))


def sentiment(data_dir: str | None) -> tuple[pd.DataFrame, Callable[[pd.Series], float]]:
    """The real sentiment crowd, and a function from labels by item to their accuracy."""
    folder = Path(data_dir or os.environ.get("LFC_JAX_DATA", ""), "sentiment")
    if not folder.is_dir():
        raise ValueError(f"{folder} is missing")
    gold = pd.read_csv(folder / "gold.csv", index_col="item")["label"]
    return pd.read_csv(folder / "annotations.csv"), lambda x: (x[gold.index] == gold).mean()
