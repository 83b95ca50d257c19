"""``auto`` beside voting on simulated jobs of many designs: ``python -m experiments.designs``."""

import argparse

import numpy as np
import pandas as pd

from experiments.designs.crowds import CLASSES, RATINGS
from experiments.designs.scores import class_scores, rating_scores
from experiments.records import RESULTS, save

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seeds", type=int, default=5)
args = parser.parse_args()

for name, designs, scores in (
    ("classes", CLASSES, class_scores),
    ("ratings", RATINGS, rating_scores),
):
    runs = pd.DataFrame(
        {"design": design} | scores(simulate(np.random.default_rng(seed)))
        for design, simulate in designs.items()
        for seed in range(args.seeds)
    )
    by_design = runs.groupby("design", sort=False)
    table = by_design.mean().assign(worst_gain=by_design["gain"].min()).drop(columns="gain")
    save(table, RESULTS / f"designs_{name}.csv", args)
