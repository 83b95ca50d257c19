"""Do the Gibbs sampler's intervals cover? ``python -m experiments.posterior_draws``.

On simulated crowds the truth is the workers' matrices. On real ones it is each worker's accuracy on
the gold items, which is set against the drawn labels of those same answers.
"""

import argparse

import jax
import numpy as np
import pandas as pd

from experiments.records import RESULTS, save
from lfc_jax import Annotations, datasets
from lfc_jax.aggregation import gibbs
from lfc_jax.simulate import simulate_crowd

REAL, LEAST_ANSWERS = ("bluebird", "dog", "face", "rte"), 20


def covered(draws: np.ndarray, truth: np.ndarray) -> float:
    """The share of the truths inside their 90% intervals. Draws come first."""
    lower, upper = np.quantile(draws, [0.05, 0.95], 0)
    return float(((lower <= truth) & (truth <= upper)).mean())


def simulated(beta: float, seed: int) -> float:
    """500 items of 4 classes, each answered by 5 of 20 workers. The prior's beta stays at 3."""
    keys, truth = jax.random.split(jax.random.key(seed)), np.arange(500) % 4
    crowd = simulate_crowd(keys[0], truth, n_classes=4, n_workers=20, beta=beta, workers_per_item=5)
    return covered(np.vstack(gibbs(keys[1], crowd.annotations).confusion), crowd.confusion)


def real(name: str) -> float:
    """Among the workers with enough answers."""
    data = datasets.load(name)
    rows = data.annotations.drop_duplicates(["item", "worker"], keep="last")
    rows = rows[rows["item"].isin(data.gold.index)]
    item, worker, label = (pd.factorize(rows[x], sort=True)[0] for x in ("item", "worker", "label"))
    classes = np.vstack(gibbs(jax.random.key(0), Annotations.create(item, worker, label)).classes)
    drawn = np.array([np.bincount(worker, one[item] == label) for one in classes])
    right = np.bincount(worker, data.gold[rows["item"]].to_numpy() == rows["label"])
    enough = np.bincount(worker) >= LEAST_ANSWERS
    return covered(drawn[:, enough], right[enough])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    args = parser.parse_args()
    found = {
        f"simulated, beta {beta:g}": np.mean([simulated(beta, s) for s in range(args.seeds)])
        for beta in (3.0, 5.0, 10.0)
    } | {name: real(name) for name in REAL}
    table = pd.Series(found, name="covered").rename_axis("crowd").to_frame()
    save(table, RESULTS / "posterior_draws.csv", args)
