"""A ranking with its bootstrap, beside evalica: ``python -m experiments.benchmarks.pairwise``.

Every side starts from one frame, and ends with scores and 90% intervals. Ours is timed on its first
call, with compiling, and evalica's loop reuses its encoded votes and draws only new weights.
"""

import argparse
import time
from functools import partial
from pathlib import Path

import evalica
import jax
import numpy as np
import pandas as pd

import lfc_jax
from experiments.pairwise import simulate
from experiments.records import RESULTS, save
from experiments.timing import machine

DRAWS = 200
"""As many as lfc_jax.aggregate makes for its intervals."""


def ours(frame: pd.DataFrame, method: str) -> pd.DataFrame:
    return lfc_jax.aggregate(frame, method, task="pairwise").items.sort_index()


def evalica_loop(frame: pd.DataFrame) -> pd.DataFrame:
    left, right = frame["left"].tolist(), frame["right"].tolist()
    winners = [evalica.Winner.X if x == "left" else evalica.Winner.Y for x in frame["label"]]
    index, rng = pd.Index(np.union1d(left, right)), np.random.default_rng(0)

    def fit(weights: list[float] | None) -> pd.Series:
        found = evalica.bradley_terry(left, right, winners, index, weights)
        scores = np.log(found.scores.sort_index())
        return scores - scores.mean()

    draws = [fit(rng.exponential(size=len(frame)).tolist()) for _ in range(DRAWS)]
    lower, upper = np.quantile(draws, [0.05, 0.95], axis=0)
    return pd.DataFrame({"score": fit(None), "lower": lower, "upper": upper})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=1_000_000)
    parser.add_argument("--items", type=int, default=1000)
    parser.add_argument("--out", type=Path, default=RESULTS / "pairwise_speed.csv")
    args = parser.parse_args()
    jax.config.update("jax_enable_compilation_cache", False)
    frame = simulate(0, args.items, workers=1000, votes=args.pairs, bad=())[0]
    sides = {"evalica": evalica_loop} | {
        method: partial(ours, method=method) for method in ("bradley-terry", "auto")
    }
    rows, found = {}, {}
    for name, side in sides.items():
        start = time.perf_counter()
        found[name] = table = side(frame)
        rows[name] = {
            "seconds": time.perf_counter() - start,
            "largest_score_gap": (table["score"] - found["evalica"]["score"]).abs().max(),
            "interval_width": (table["upper"] - table["lower"]).mean(),
        }
    table = pd.DataFrame(rows).T.rename_axis("side")
    table.insert(1, "times_as_fast", table["seconds"]["evalica"] / table["seconds"])
    save(table.assign(pairs=args.pairs, items=args.items, machine=machine()), args.out, args)


if __name__ == "__main__":
    main()
