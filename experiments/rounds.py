"""Rounds of answers, replayed on real crowds: ``python -m experiments.rounds``.

Each item starts with two of its answers, at random. Each round gives one more to the items that
`next_round` names, while they have any left, up to a budget of one answer an item or a stop.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import lfc_jax
from experiments.audit import read_gold
from experiments.records import RESULTS, save
from lfc_jax.datasets import data_folder

SETS = ("dog", "face", "ms", "rte", "sp", "web", "zencrowd")
MOST_ROUNDS = 8


def replay(folder: Path, seed: int) -> pd.Series:
    """``first gain`` is that of the first round, on gold, beside what its summary expected."""
    frame, gold = pd.read_csv(folder / "annotations.csv", dtype=str), read_gold(folder)
    frame = frame.drop_duplicates(["item", "worker"], keep="last").sample(frac=1, random_state=seed)
    turn, has = frame.groupby("item").cumcount(), pd.Series(2, frame["item"].unique())

    def fit(answers: pd.Series | int) -> tuple[lfc_jax.AggregateResult, float]:
        limit = answers if isinstance(answers, int) else frame["item"].map(answers)
        result = lfc_jax.aggregate(frame[turn < limit])
        return result, float((result.labels.reindex(gold.index) == gold).mean())

    (result, start), budget, steps = fit(has), len(has), []
    expected, before = result.confidence.mean(), len(result.crowd.item)
    while len(steps) < MOST_ROUNDS and not (plan := result.next_round(budget=budget)).stop:
        has[plan.items.index] += 1
        budget -= len(plan.items)
        result, accuracy = fit(has)
        steps.append((accuracy, plan.expected))
    return pd.Series(
        {
            "two answers": start,
            "in rounds": steps[-1][0],
            "answers added": (len(result.crowd.item) - before) / len(has),
            "three answers": fit(3)[1],
            "first gain": steps[0][0] - start,
            "expected": steps[0][1] - expected,
        }
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir", type=Path)
    parser.add_argument("--seeds", type=int, default=2)
    args = parser.parse_args()
    root = data_folder("truth_inference", args.data_dir)
    each = {x: sum(replay(root / x, s) for s in range(args.seeds)) / args.seeds for x in SETS}
    table = pd.DataFrame(each).T.rename_axis("set")
    table.loc["mean"] = np.mean(table, axis=0)
    save(table, RESULTS / "rounds.csv", args)
