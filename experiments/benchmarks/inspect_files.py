"""Time ``lfc inspect`` on files of 1 GB: ``python -m experiments.benchmarks.inspect_files``.

Each run is a whole process, imports included. ``cpu_seconds`` is the better figure on a machine
that has other work to do.
"""

import argparse
import io
import json
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from experiments.records import RESULTS, save
from experiments.timing import machine

ROWS = 200_000


def block(number: int) -> pd.DataFrame:
    """Five answers for each item, beside two columns of metadata."""
    rng, row = np.random.default_rng(number), number * ROWS + np.arange(ROWS)
    label = np.where(rng.random(ROWS) < 0.8, row // 5 % 4, rng.integers(4, size=ROWS))
    return pd.DataFrame(
        {
            "item": row // 5,
            "worker": (row // 5 * 7 + row % 5) % 100,
            "label": np.array(["ash", "elm", "fir", "oak"])[label],
            "seconds": rng.random(ROWS),
            "token": rng.integers(2**62, size=ROWS),
        }
    )


def repeated(start: str, body: str, end: str = "") -> Callable[[Path, int], None]:
    """Only the first rows are read, so a text file may repeat them."""

    def write(path: Path, size: int) -> None:
        with path.open("w") as file:
            file.write(start)
            for _ in range(size // len(body) + 1):
                file.write(body)
            file.write(end)

    return write


def parquet(path: Path, size: int) -> None:
    with pq.ParquetWriter(path, pa.Table.from_pandas(block(0)).schema) as writer:
        for number in range(sys.maxsize):
            writer.write_table(pa.Table.from_pandas(block(number)))
            if path.stat().st_size >= size:
                return


def writers() -> dict[str, Callable[[Path, int], None]]:
    rows = block(0)
    body = rows.to_csv(index=False, header=False)
    tasks = io.StringIO()
    for item, own in rows[:20_000].groupby("item"):
        given = [
            {"completed_by": w, "result": [{"from_name": "tree", "value": {"choices": [x]}}]}
            for w, x in zip(own["worker"], own["label"], strict=True)
        ]
        tasks.write(
            json.dumps({"id": item, "data": {"text": "a leaf"}, "annotations": given}) + ","
        )
    return {
        "long.csv": repeated(",".join(rows) + "\n", body),
        "unusual_names.csv": repeated("pic,who,tree,took,token\n", body),
        "long.jsonl": repeated("", rows.to_json(orient="records", lines=True)),
        "label_studio.json": repeated("[", tasks.getvalue(), '{"id": -1, "annotations": []}]'),
        "long.parquet": parquet,
    }


def timed(path: Path) -> tuple[float, float]:
    """The wall and CPU seconds of one run, which must find a reading."""

    def cpu() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    command, start, before = (
        [sys.executable, "-m", "lfc_jax", "inspect"],
        time.perf_counter(),
        cpu(),
    )
    done = subprocess.run([*command, path], capture_output=True, text=True, check=True)
    assert "The best reading" in done.stdout, done.stdout
    return time.perf_counter() - start, cpu() - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bytes", type=int, default=10**9)
    parser.add_argument("--runs", type=int, default=5)
    args, rows = parser.parse_args(), []
    for name, write in writers().items():
        with tempfile.TemporaryDirectory() as folder:
            write(path := Path(folder, name), args.bytes)
            wall, cpu = np.median([timed(path) for _ in range(args.runs)], axis=0).round(2)
            rows.append((name, path.stat().st_size, wall, cpu, machine()))
    table = pd.DataFrame(rows, columns=["file", "bytes", "seconds", "cpu_seconds", "machine"])
    save(table, RESULTS / "inspect_files.csv", args)


if __name__ == "__main__":
    main()
