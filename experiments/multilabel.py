"""Several true labels, on real and simulated crowds: ``python -m experiments.multilabel``."""

import argparse
from typing import NamedTuple

import numpy as np
import pandas as pd

import lfc_jax
from experiments.records import RESULTS, save
from lfc_jax import datasets

METHODS = ("vote", "ds", "shrunk", "auto")
TRAINERS = ("vote", "guarded", "likelihood", "select-simple", "select-feature", "auto")


class Simulated(NamedTuple):
    """``truth`` is ``[items, classes]``, and the classes are named by their numbers."""

    frame: pd.DataFrame
    truth: np.ndarray
    guessers: np.ndarray


def simulate(
    rng: np.random.Generator, truth: np.ndarray, workers: int, teams: bool = False
) -> Simulated:
    """Three answers an item. A fifth of the workers tick at random, unless they are in ``teams``.

    A team is three workers with a block of the items to themselves.
    """
    n, k = truth.shape
    item = np.repeat(np.arange(n), 3)
    worker = rng.random((n, workers)).argsort(1)[:, :3].ravel()
    if teams:
        worker = item * (workers // 3) // n * 3 + np.tile(np.arange(3), n)
    hit, false = rng.uniform(0.55, 0.95, workers), rng.uniform(0.002, 0.04, workers)
    guessers = np.arange(0 if teams else workers // 5)
    hit[guessers] = false[guessers] = 0.15
    ticks = rng.random((3 * n, k)) < np.where(truth[item], hit[worker, None], false[worker, None])
    frame = pd.DataFrame(ticks.astype(int), columns=[f"c{c:02}" for c in range(k)])
    return Simulated(frame.assign(item=item, worker=worker), truth, guessers)


def draw_truth(rng: np.random.Generator, items: int, classes: int, teams: int = 0) -> np.ndarray:
    """Classes from 30% down to 1% of the items. Each team's block is mostly of one of them."""
    rate = np.tile(np.geomspace(0.3, 0.01, classes), (items, 1))
    if teams:
        rate[np.arange(items), np.arange(items) * teams // items % classes] = 0.9
    return rng.random(rate.shape) < rate


def f1(said: np.ndarray, truth: np.ndarray) -> float:
    """Of all the ticks together."""
    return float(2 * (said & truth).sum() / (said.sum() + truth.sum()))


def relex(data_dir: str | None) -> dict[str, dict[str, float]]:
    """F1 on the two classes that have gold."""
    folder, rows = datasets.data_folder("relex", data_dir), {}
    for method in METHODS:
        p = lfc_jax.aggregate(folder / "annotations.csv", method, task="multilabel").probabilities
        for name in ("TREATS", "CAUSES"):
            gold = pd.read_csv(folder / f"gold_{name.lower()}.csv").set_index("item")["label"]
            gold = gold[gold.index.isin(p.index)]
            said = p.loc[gold.index, name].to_numpy() > 0.5 + 1e-5
            rows.setdefault(f"relex {name}", {})[method] = f1(said, gold.to_numpy() > 0)
    return rows


def simulated(seed: int) -> dict[str, dict[str, float]]:
    """F1 on 2,000 items and 12 classes."""
    rng, rows = np.random.default_rng(seed), {}
    for name, workers, teams in (("20 workers", 20, 0), ("300 workers", 300, 0), ("teams", 30, 10)):
        crowd = simulate(rng, draw_truth(rng, 2000, 12, teams), workers, bool(teams))
        results = {m: lfc_jax.aggregate(crowd.frame, m, task="multilabel") for m in METHODS}
        rows[name] = {
            m: f1(one.probabilities.to_numpy() > 0.5, crowd.truth) for m, one in results.items()
        }
    return rows


def trained(seed: int) -> dict[str, float]:
    """Test F1, where 8 classes are thresholds on random directions in 16 features."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(3000, 16))
    score = x @ rng.normal(size=(16, 8))
    truth = score > np.quantile(score, 0.8, axis=0)
    frame, scores = simulate(rng, truth[:1000], 20).frame, {}
    for method in TRAINERS:
        model = lfc_jax.train(frame, x[:1000], method, task="multilabel", seed=seed, progress=False)
        scores[method] = f1(
            model.predict(x[1000:]).filter(like="p_").to_numpy() > 0.5, truth[1000:]
        )
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir")
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    runs = [relex(args.data_dir), *map(simulated, range(args.seeds))]
    table = pd.concat(pd.DataFrame(run).T for run in runs).groupby(level=0, sort=False).mean()
    save(table.rename_axis("data"), RESULTS / "multilabel.csv", args)
    table = pd.DataFrame(map(trained, range(args.seeds))).agg(["mean", "std"]).T
    save(table.rename_axis("method"), RESULTS / "multilabel_training.csv", args)


if __name__ == "__main__":
    main()
