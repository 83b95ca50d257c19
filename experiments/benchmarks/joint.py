"""Time 100 trials of simulation and JL-C with 5NN: ``python -m experiments.benchmarks.joint``."""

import argparse
import math
from pathlib import Path

import jax
import numpy as np
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import scale

from experiments.common import RESULTS, machine, save, time_sides
from lfc_jax.datasets import load_study_set
from lfc_jax.joint import NearestNeighbours, jlc
from lfc_jax.simulate import simulate_crowd

WORKERS, BETA, PROP, CLASSES = 5, 3.0, 0.5, 4
ITERATIONS, SMOOTHING, FLOOR = 30, 0.1, 0.05


@jax.jit
def ours(keys: jax.Array, x: jax.Array, truth: jax.Array) -> jax.Array:
    """The share of labels recovered in each trial."""
    classifier = NearestNeighbours.create(x, floor=FLOOR)

    def trial(key: jax.Array) -> jax.Array:
        crowd = simulate_crowd(
            key, truth, n_classes=CLASSES, n_workers=WORKERS, beta=BETA, prop=PROP
        )
        fit = jlc(
            key, crowd.annotations, classifier, smoothing=SMOOTHING, max_iter=ITERATIONS, tol=0.0
        )
        return (fit.labels == truth).mean()

    return jax.vmap(trial)(keys)


def numpy_trial(
    seed: int, x: np.ndarray, truth: np.ndarray, neighbours: np.ndarray | None
) -> float:
    """The same trial, vectorised. Without ``neighbours``, the M-step refits the classifier."""
    rng, n = np.random.default_rng(seed), len(truth)
    rows = rng.gamma(1 + (BETA - 1) * np.eye(CLASSES), size=(WORKERS, CLASSES, CLASSES))
    rows /= rows.sum(-1, keepdims=True)
    sets = rng.multinomial(math.ceil(PROP * CLASSES), rows[:, truth]).swapaxes(0, 1) > 0
    ticks = sets.reshape(n, -1).astype(float)
    posterior = (sets / sets.sum(-1, keepdims=True)).mean(1)
    for _ in range(ITERATIONS + 1):
        near = find_neighbours(x) if neighbours is None else neighbours
        prior = posterior[near].mean(1) * (1 - FLOOR) + FLOOR / CLASSES
        alpha = (ticks.T @ posterior + SMOOTHING) / (posterior.sum(0) + 2 * SMOOTHING)
        joint = np.log(prior) + ticks @ np.log(alpha / (1 - alpha)) + np.log1p(-alpha).sum(0)
        posterior = np.exp(joint - joint.max(1, keepdims=True))
        posterior /= posterior.sum(1, keepdims=True)
    return (posterior.argmax(1) == truth).mean()


def find_neighbours(x: np.ndarray) -> np.ndarray:
    """Each item's five nearest others."""
    return NearestNeighbors(n_neighbors=5).fit(x).kneighbors(return_distance=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir")
    parser.add_argument("--trials", type=int, default=100)
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("--out", type=Path, default=RESULTS / "benchmark_joint.csv")
    args = parser.parse_args()
    vehicle = load_study_set("vehicle", args.data_dir)
    x, truth = scale(vehicle.features.astype(float)), vehicle.truth
    keys = jax.random.split(jax.random.key(0), args.trials)

    def loop(neighbours: np.ndarray | None) -> list[float]:
        return [numpy_trial(seed, x, truth, neighbours) for seed in range(args.trials)]

    sides = {
        "ours": lambda: ours(keys, x, truth),
        "NumPy, 5NN refitted in each M-step": lambda: loop(None),
        "NumPy, neighbours found once": lambda: loop(find_neighbours(x)),
    }
    table, recovered = time_sides(sides, args.repeats)
    table["times_ours"] = table["warm_s"] / table["warm_s"].iloc[0]
    table["recovered"] = [float(np.mean(shares)) for shares in recovered.values()]
    save(table.assign(machine=machine()), args.out)


if __name__ == "__main__":
    main()
