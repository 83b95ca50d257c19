"""Suggestions and workers' intervals on simulated crowds: ``python -m experiments.second_round``.

2,000 items of 4 classes get 5 labels each from 100 workers of accuracy .4 to .95. A second round
then gives one more label to some items, either the suggested ones or ones drawn at random.
"""

import argparse

import numpy as np
import pandas as pd

import lfc_jax
from experiments.records import RESULTS, save

ITEMS, CLASSES, WORKERS, LABELS = 2000, 4, 100, 5
BUDGETS = (200, 500)


def trial(seed: int, method: str) -> dict[str, float]:
    """Every item's sixth label is drawn beforehand, so both ways of choosing meet the same luck."""
    rng = np.random.default_rng(seed)
    truth, skill = rng.integers(CLASSES, size=(ITEMS, 1)), rng.uniform(0.4, 0.95, WORKERS)
    worker = rng.random((ITEMS, WORKERS)).argsort(1)[:, : LABELS + 1]
    wrong = (truth + rng.integers(1, CLASSES, worker.shape)) % CLASSES
    label = np.where(rng.random(worker.shape) < skill[worker], truth, wrong)

    def fit(again: np.ndarray) -> lfc_jax.AggregateResult:
        asked = np.ones(worker.shape, bool)
        asked[:, -1] = np.isin(np.arange(ITEMS), again)
        columns = {"item": asked.nonzero()[0], "worker": worker[asked], "label": label[asked]}
        return lfc_jax.aggregate(pd.DataFrame(columns), method)

    def accuracy(result: lfc_jax.AggregateResult) -> float:
        return (result.labels.to_numpy() == truth[:, 0]).mean()

    first = fit(np.array([]))
    lower, upper = first.workers["accuracy_lower"], first.workers["accuracy_upper"]
    scores = {
        "interval coverage": ((lower <= skill) & (skill <= upper)).mean(),
        "interval width": (upper - lower).mean(),
        "first round": accuracy(first),
    }
    for budget in BUDGETS:
        chosen = accuracy(fit(first.suggest(budget).index.to_numpy()))
        drawn = accuracy(fit(rng.choice(ITEMS, budget, replace=False)))
        scores[f"{budget} suggested"], scores[f"{budget} at random"] = chosen, drawn
        scores[f"{budget} suggested minus random"] = chosen - drawn
    return scores


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--method", default="auto")
    parser.add_argument("--seeds", type=int, default=20)
    args = parser.parse_args()
    trials = pd.DataFrame([trial(seed, args.method) for seed in range(args.seeds)])
    table = trials.agg(["mean", "sem", "min", "max"]).T.rename_axis("measure")
    save(table, RESULTS / "second_round.csv", args)
