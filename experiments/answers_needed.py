"""Does the curve show where accuracy flattens? ``python -m experiments.answers_needed``.

The gold labels are given as an audit, so they reach the ``accuracy`` column and nothing else. The
expected accuracy is compared with it, and so is the plain alternative: how often a subsample's
labels agree with those of all the answers.
"""

import argparse
import itertools
from pathlib import Path

import pandas as pd

import lfc_jax
from experiments.records import RESULTS, save
from lfc_jax.datasets import data_folder

MEASURES = ["expected_accuracy", "agreement"]


def curve(folder: Path, method: str) -> pd.DataFrame:
    """`answers_needed`, with the plain agreement beside it."""
    result = lfc_jax.aggregate(folder / "annotations.csv", method, audit=folder / "gold.csv")
    table = result.answers_needed().set_index("answers")
    return table.assign(agreement=agreement(folder, result, table.index.tolist()))


def agreement(folder: Path, result: lfc_jax.AggregateResult, counts: list[int]) -> pd.Series:
    """The share of labels that are the same as with all the answers, over three draws."""
    frame = pd.read_csv(folder / "annotations.csv", dtype=str)
    frame, rows = frame.drop_duplicates(["item", "worker"], keep="last"), []
    full = result.labels[result.items["annotations"] >= counts[-1]].astype(str).rename(index=str)
    for draw, k in itertools.product(range(3), counts):
        fewer = frame.sample(frac=1, random_state=draw).groupby("item").head(k)
        labels = lfc_jax.aggregate(fewer, result.method).labels.astype(str).rename(index=str)
        rows.append((k, (labels[full.index] == full).mean()))
    return pd.DataFrame(rows).groupby(0)[1].mean()


def check(table: pd.DataFrame) -> pd.Series:
    """How far each measure is from the truth, in what fewer answers cost and in where to stop."""
    cost = table.iloc[-1] - table
    enough = {name: _enough(cost[name]) for name in ["accuracy", *MEASURES]}
    row = {"most": table.index[-1], "enough_by_gold": enough["accuracy"]}
    for name in MEASURES:
        row[f"enough_by_{name}"] = enough[name]
        row[f"miss_by_{name}"] = abs(enough[name] - enough["accuracy"])
        row[f"cost_error_of_{name}"] = (cost[name] - cost["accuracy"]).iloc[:-1].abs().mean()
    row["true_cost_of_stopping"] = cost["accuracy"][enough["expected_accuracy"]]
    row["level_error"] = (table["expected_accuracy"] - table["accuracy"]).iloc[-1]
    return pd.Series(row)


def _enough(cost: pd.Series) -> int:
    """The fewest answers from which on the cost stays within a point."""
    return cost.index[cost[::-1].cummax()[::-1] <= 0.01][0]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir")
    parser.add_argument("--methods", nargs="+", default=["auto", "vote"])
    args = parser.parse_args()
    paths = sorted(data_folder("truth_inference", args.data_dir).glob("*/annotations.csv"))
    curves = {(m, p.parent.name): curve(p.parent, m) for m in args.methods for p in paths}
    save(pd.concat(curves, names=["method", "data"]), RESULTS / "answers_needed_curves.csv", args)
    checks = pd.DataFrame({key: check(table) for key, table in curves.items()}).T
    for method in args.methods:
        checks.loc[(method, "mean"), :] = checks.loc[method].mean()
    save(checks.rename_axis(["method", "data"]), RESULTS / "answers_needed.csv", args)
