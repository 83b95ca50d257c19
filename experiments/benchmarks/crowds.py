"""Simulated crowds of any size, as files. Item i's true class is i modulo the classes."""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv, parquet

ITERATIONS = 20

_PER_ITEM, _ITEMS_AT_ONCE = 5, 200_000
_SCHEMA = pa.schema([(name, pa.int64()) for name in ("item", "worker", "label")])


def sizes(path: Path) -> tuple[int, ...]:
    """The annotations, classes and workers in a file's name, and any answers for each item."""
    return tuple(map(int, path.stem.split("-")))


def write_crowd(path: Path) -> None:
    """Workers are right 30% to 90% of the time, and half their mistakes are by habit."""
    n, k, m, each = (*sizes(path), _PER_ITEM)[:4]
    rng = np.random.default_rng(0)
    accuracy, habit = rng.uniform(0.3, 0.9, m), rng.integers(1, k, m)
    draft = path.with_suffix(".part")
    with (csv.CSVWriter if path.suffix == ".csv" else parquet.ParquetWriter)(
        draft, _SCHEMA
    ) as file:
        for first in range(0, n // each, _ITEMS_AT_ONCE):
            items = np.arange(first, min(first + _ITEMS_AT_ONCE, n // each))
            gaps = rng.integers(1, m // each, (len(items), each))
            worker = ((gaps.cumsum(1) + rng.integers(m, size=(len(items), 1))) % m).ravel()
            item, size = items.repeat(each), len(worker)
            slip = np.where(rng.random(size) < 0.5, habit[worker], rng.integers(1, k, size))
            label = (item + slip * (rng.random(size) > accuracy[worker])) % k
            order = rng.permutation(size)
            file.write_table(pa.table([x[order] for x in (item, worker, label)], schema=_SCHEMA))
    draft.replace(path)


def read_frame(path: Path, ordered: bool = False) -> pd.DataFrame:
    """The rows in no order, or in that of their items, as exports have them."""
    frame = pd.read_parquet(path)
    return frame.sort_values("item", kind="stable", ignore_index=True) if ordered else frame


def other_answers(task: str, n: int) -> pd.DataFrame:
    """Ratings, or ticks among ten classes, with five answers an item and 500 a worker."""
    rng, m, item = np.random.default_rng(0), max(n // 500, 20), np.arange(n) // _PER_ITEM
    gaps = rng.integers(1, m // _PER_ITEM, (n // _PER_ITEM, _PER_ITEM))
    worker = ((gaps.cumsum(1) + rng.integers(m, size=(len(gaps), 1))) % m).ravel()
    noise = rng.uniform(0.2, 1, m)[worker]
    if task == "regression":
        label = rng.normal(size=len(gaps))[item] + noise * rng.normal(size=n)
    else:
        ticks = (rng.random((len(gaps), 10)) < 0.2)[item] ^ (
            rng.random((n, 10)) < noise[:, None] / 8
        )
        sets = ["|".join(f"c{c}" for c in range(10) if x >> c & 1) for x in range(2**10)]
        label = np.array(sets, object)[ticks @ 2 ** np.arange(10)]
    return pd.DataFrame({"item": item, "worker": worker, "label": label})


def read_arrays(path: Path) -> list[np.ndarray]:
    """The items, workers and labels, sorted by item."""
    return [column.to_numpy() for column in parquet.read_table(path).sort_by("item").columns]


def accuracy(labels: np.ndarray, path: Path) -> float:
    """The share of right labels, which are in the items' order."""
    return float(np.mean(np.asarray(labels) == np.arange(len(labels)) % sizes(path)[1]))


def real_data(name: str, data_dir: str | None) -> Path:
    """The folder of a public data set."""
    if not (folder := Path(data_dir or os.environ.get("LFC_JAX_DATA", ""), name)).is_dir():
        raise ValueError(f"{folder} is missing")
    return folder.resolve()


def share_right(labels: pd.Series, gold: pd.Series) -> float:
    """Of the items that have both."""
    gold = gold[gold.index.isin(labels.index)]
    return float((labels[gold.index] == gold).mean())


def truth_inference(data_dir: str | None) -> list[tuple[pd.DataFrame, pd.Series]]:
    """The 12 real crowds, each with its gold labels."""
    folders = real_data("truth_inference", data_dir).glob("*/gold.csv")
    return [_with_gold(path.parent) for path in sorted(folders)]


def write_sentences(path: Path) -> None:
    """Five workers tag 2,000 sentences of 15 tokens, and one of 10,000."""
    rng, lines = np.random.default_rng(0), []
    tags = np.array(["O", *(f"{mark}-{kind}" for mark in "BI" for kind in "WXYZ")])
    for length in [15] * 1000 + [10_000] + [15] * 1000:
        truth = rng.integers(1, 5, (length, 1)) * (rng.random((length, 1)) < 0.2)
        given = np.where(rng.random((length, 5)) < 0.85, truth, rng.integers(9, size=(length, 5)))
        words = rng.integers(300, size=length) + 300 * truth[:, 0]
        lines += [f"w{word} {' '.join(row)}" for word, row in zip(words, tags[given], strict=True)]
        lines.append("")
    path.write_text("\n".join(lines))


def write_studio_export(path: Path) -> None:
    """Label Studio's JSON, with as many annotations as the name says, three to a task."""
    n, k, m = sizes(path)
    rng = np.random.default_rng(0)

    def annotation(number: int) -> dict:
        label = (number // 3 + (rng.random() < 0.2)) % k
        result = {"type": "choices", "value": {"choices": [str(label)]}, "from_name": "class"}
        made = f"2025-01-01T00:00:00.{number:06}Z"
        own = {"id": number, "completed_by": number % m, "created_at": made, "updated_at": made}
        return own | {"result": [result]}

    tasks = [
        {
            "id": i,
            "data": {"text": f"text {i}"},
            "annotations": [annotation(3 * i + j) for j in range(3)],
        }
        for i in range(n // 3)
    ]
    path.write_text(json.dumps(tasks))


def _with_gold(folder: Path) -> tuple[pd.DataFrame, pd.Series]:
    gold = pd.read_csv(folder / "gold.csv", index_col="item")["label"]
    return pd.read_csv(folder / "annotations.csv"), gold
