"""Time EM beside crowd-kit and SciPy: ``python -m experiments.benchmarks.aggregation``."""

import argparse
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import jax
import numpy as np
import pandas as pd

import lfc_jax
from experiments.benchmarks.peers import crowdkit_dawid_skene, scipy_dawid_skene
from experiments.common import RESULTS, machine, save, time_sides
from lfc_jax.aggregation import dawid_skene, slc
from lfc_jax.datasets import data_folder
from lfc_jax.simulate import simulate_crowd

ITERATIONS = 20
RESTARTS = 8


def library(n_items: int, repeats: int) -> pd.DataFrame:
    """Every side on one simulated crowd, with its accuracy to show that it did the work."""
    key = jax.random.key(0)
    truth = np.random.default_rng(0).integers(10, size=n_items)
    crowd = partial(simulate_crowd, key, truth, n_classes=10, n_workers=2000, workers_per_item=5)
    single, sets = crowd(beta=10.0).annotations, crowd(beta=4.0, prop=0.4).annotations
    print(f"{single.item.size:,} annotations; a set has {sets.label.sum(1).mean():.2f} classes")
    item, worker, label = (np.asarray(x, int) for x in (single.item, single.worker, single.label))
    frame = pd.DataFrame({"item": item, "worker": worker, "label": label})
    exact = {"max_iter": ITERATIONS, "tol": 0.0}
    table, labels = time_sides(
        {
            "ds, frame": lambda: lfc_jax.aggregate(frame, "ds", **exact).labels.to_numpy(),
            "crowd-kit, frame": lambda: crowdkit_dawid_skene(frame, ITERATIONS),
            "ds": lambda: dawid_skene(key, single, **exact).labels,
            "ds, 8 restarts": lambda: dawid_skene(key, single, restarts=RESTARTS, **exact).labels,
            "scipy": lambda: scipy_dawid_skene(item, worker, label, ITERATIONS),
            "slc": lambda: slc(key, sets, restarts=1, **exact).labels,
        },
        repeats,
    )
    return table.assign(accuracy=[float(np.mean(x == truth)) for x in labels.values()])


def commands(annotations: Path, repeats: int) -> pd.DataFrame:
    """Whole processes, from a CSV file to a CSV file. Ours begins with an empty cache."""
    with tempfile.TemporaryDirectory() as scratch:
        environment = os.environ | {"JAX_COMPILATION_CACHE_DIR": scratch}
        run = partial(subprocess.run, check=True, capture_output=True, env=environment)
        out = Path(scratch, "labels.csv")
        ours = ["-m", "lfc_jax", "aggregate", annotations, "--method", "ds", "--out", out]
        theirs = [Path(__file__).with_name("crowdkit_script.py"), annotations, out]
        sides = {
            "lfc aggregate, dog": lambda: run([sys.executable, *ours]).returncode,
            "crowd-kit script, dog": lambda: run([sys.executable, *theirs]).returncode,
        }
        return time_sides(sides, repeats)[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir")
    parser.add_argument("--items", type=int, default=200_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--out", type=Path, default=RESULTS / "benchmark_aggregation.csv")
    args = parser.parse_args()
    dog = data_folder("truth_inference", args.data_dir) / "dog" / "annotations.csv"
    table = pd.concat([commands(dog, 3 * args.repeats), library(args.items, args.repeats)])
    save(table.assign(machine=machine()), args.out)
    warm = table["warm_s"]
    restart = warm["ds, 8 restarts"] / RESTARTS
    for claim, value in {
        "crowd-kit / ours, from a frame": warm["crowd-kit, frame"] / warm["ds, frame"],
        "a lone run / one of 8 restarts": warm["ds"] / restart,
        "SciPy / one of 8 restarts": warm["scipy"] / restart,
        "SL-C / Dawid-Skene": warm["slc"] / warm["ds"],
        "crowd-kit script / our command": warm["crowd-kit script, dog"]
        / warm["lfc aggregate, dog"],
    }.items():
        print(f"{claim}: {value:.2f}")


if __name__ == "__main__":
    main()
