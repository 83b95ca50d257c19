"""The time and memory of texts and boxes: ``python -m experiments.text_and_box_speed``.

Texts are CrowdSpeech's dev-clean, in memory and after the imports, beside crowd-kit's ROVER.
``--peer-python`` names an interpreter that has crowd-kit. The other jobs are simulated, and each is
a whole run of the command, from a CSV file to a CSV file, with nothing compiled before.
"""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from experiments.boxes import simulate
from experiments.records import RESULTS, save
from lfc_jax import datasets

TIMED = """
import re, sys, time, pandas as pd
{imports}
frame = pd.read_csv(sys.argv[1]).drop_duplicates(["item", "worker"], keep="last")
start = time.perf_counter()
{call}
print(time.perf_counter() - start)
"""
OURS = TIMED.format(imports="from lfc_jax import aggregate", call="aggregate(frame, task='text')")
ROVER = TIMED.format(
    imports="from crowdkit.aggregation import ROVER",
    call="""ROVER(lambda x: re.findall(r"[\\w']+", x.lower()), " ".join).fit_predict(
    frame.rename(columns={"item": "task", "label": "text"}))""",
)


def measure(command: list[object], folder: str) -> dict[str, float]:
    """A command's seconds, or those that it prints; its peak memory; and its exit status."""
    start, environment = time.perf_counter(), os.environ | {"XDG_CACHE_HOME": folder}
    with subprocess.Popen(map(str, command), stdout=subprocess.PIPE, env=environment) as process:
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    return {
        "seconds": float(printed or time.perf_counter() - start),
        "cpu_seconds": usage.ru_utime + usage.ru_stime,
        "peak_gb": usage.ru_maxrss / 1e6,
        "status": os.waitstatus_to_exitcode(status),
    }


def long_answers(words: int) -> pd.DataFrame:
    """Five simulated workers get a tenth of one item's words wrong."""
    rng = np.random.default_rng(0)
    truth = rng.integers(5000, size=words)
    said = np.where(rng.random((5, words)) < 0.1, rng.integers(5000, size=(5, words)), truth)
    texts = [" ".join(f"w{word}" for word in row) for row in said]
    return pd.DataFrame({"item": 0, "worker": range(5), "label": texts})


def drawings(images: int, objects: float) -> pd.DataFrame:
    return simulate(images, answers=5, workers=100, objects=objects, classes=5)[0]


def write_job(make: Callable[[], pd.DataFrame], path: Path) -> int:
    (rows := make()).to_csv(path, index=False)
    return len(rows)


JOBS = {
    "100,000 images": ("boxes", partial(drawings, 100_000, 3)),
    "one crowded image": ("boxes", partial(drawings, 1, 2800)),
    "answers of 20,000 words": ("text", partial(long_answers, 20_000)),
    "answers of 100,000 words": ("text", partial(long_answers, 100_000)),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir")
    parser.add_argument("--peer-python", default=sys.executable)
    options = parser.parse_args()
    clips = datasets.data_folder("crowdspeech/dev-clean", options.data_dir) / "annotations.csv"
    with TemporaryDirectory() as folder:
        table = {
            "dev-clean": measure([sys.executable, "-c", OURS, clips], folder),
            "dev-clean, ROVER": measure([options.peer_python, "-c", ROVER, clips], folder),
        }
        for name, (task, make) in JOBS.items():
            # A child's peak memory starts from its parent's, so the data are made elsewhere.
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                rows = pool.submit(write_job, make, path := Path(folder, "job.csv")).result()
            flags = "--task", task, "--out", Path(folder, "out.csv")
            run = measure([sys.executable, "-m", "lfc_jax", "aggregate", path, *flags], folder)
            table[name] = run | {"rows": rows}
    save(pd.DataFrame(table).T.rename_axis("job"), RESULTS / "text_and_box_speed.csv")


if __name__ == "__main__":
    main()
