"""``auto`` beside voting on simulated jobs: ``python -m experiments.designs``.

It runs each design for several seeds, and then jobs that mix their causes at random.
"""

import argparse

import numpy as np
import pandas as pd

from experiments.designs.crowds import CLASSES, RATINGS, TICKS
from experiments.designs.mixes import mixed
from experiments.designs.scores import class_scores, rating_scores, tick_scores
from experiments.records import RESULTS, save

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seeds", type=int, default=5)
parser.add_argument("--mixes", type=int, default=200)
args = parser.parse_args()

for name, designs, scores in (
    ("classes", CLASSES, class_scores),
    ("ticks", TICKS, tick_scores),
    ("ratings", RATINGS, rating_scores),
):
    runs = pd.DataFrame(
        {"design": design} | scores(simulate(np.random.default_rng(seed)))
        for design, simulate in designs.items()
        for seed in range(args.seeds)
    )
    by_design = runs.groupby("design", sort=False)
    table = by_design.mean().assign(worst_gain=by_design["gain"].min())
    save(table, RESULTS / f"designs_{name}.csv", args)

jobs = (mixed(np.random.default_rng(seed)) for seed in range(args.mixes))
mixes = pd.DataFrame({"job": text} | class_scores(job) for job, text in jobs).rename_axis("seed")
mixes = mixes[["job", "vote", "auto", "gain", "honest_flagged"]].reset_index()
mean = (
    mixes.drop(columns=["job", "seed"])
    .mean()
    .to_frame("mean")
    .T.assign(job=f"all {args.mixes} jobs")
)
worst = mixes.nsmallest(5, "gain").astype({"seed": str})
worst.index = pd.RangeIndex(1, len(worst) + 1)
save(pd.concat([worst, mean]).rename_axis("rank"), RESULTS / "designs_mixes.csv", args)
