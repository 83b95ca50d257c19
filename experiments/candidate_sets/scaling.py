"""How a fit's time grows: ``python -m experiments.candidate_sets.scaling``."""

import argparse
from pathlib import Path

import jax
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.ensemble import RandomForestClassifier

from experiments.candidate_sets.design import CENTRE
from experiments.records import RESULTS, replacing, save
from experiments.timing import machine, time_sides
from lfc_jax.aggregation import slc
from lfc_jax.joint import HostClassifier, NearestNeighbours, jlc
from lfc_jax.simulate import simulate_crowd

BASE = {"items": 1000, "workers": 5, "classes": 6}
SIZES = {"items": (1000, 4000, 16000), "workers": (5, 20, 80), "classes": (6, 12, 24)}
EXACT = {"restarts": 1, "max_iter": 10, "tol": 0.0}


def seconds(items: int, workers: int, classes: int) -> pd.Series:
    """Ten iterations, warm, on a simulated crowd over Gaussian classes in 16 dimensions."""
    rng, key = np.random.default_rng(0), jax.random.key(0)
    truth = rng.integers(classes, size=items)
    x = (rng.normal(size=(classes, 16))[truth] + rng.normal(size=(items, 16))).astype(np.float32)
    a = simulate_crowd(
        key, truth, n_classes=classes, n_workers=workers, beta=CENTRE.beta, prop=CENTRE.prop
    ).annotations
    forest = HostClassifier(RandomForestClassifier(5), x)
    sides = {
        "SL-C": lambda: slc(key, a, **EXACT),
        "JL-C, 5NN": lambda: jlc(key, a, NearestNeighbours.create(x), **EXACT),
        "JL-C, forest of 5": lambda: jlc(key, a, forest, **EXACT),
    }
    return time_sides(sides, repeats=1)[0]["warm_s"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=RESULTS / "candidate_sets_scaling.csv")
    out = parser.parse_args().out
    rows = {(axis, n): seconds(**BASE | {axis: n}) for axis, sizes in SIZES.items() for n in sizes}
    table = pd.DataFrame(rows).T.rename_axis(["varied", "size"])
    save(table.assign(machine=machine()), out)
    figure = Figure(figsize=(10, 3.5), layout="constrained")
    for axes, (axis, sizes) in zip(figure.subplots(1, 3, sharey=True), SIZES.items(), strict=True):
        axes.loglog(table.loc[axis], marker="o", label=list(table))
        axes.minorticks_off()
        axes.set(xlabel=axis, xticks=sizes, xticklabels=sizes)
    figure.supylabel("seconds for 10 iterations")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center")
    with replacing(out.with_suffix(".png")) as draft:
        figure.savefig(draft, dpi=90)


if __name__ == "__main__":
    main()
