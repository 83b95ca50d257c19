"""The sides of the joint benchmark: 100 trials of simulation and JL-C with 5NN, on Vehicle."""

import math

import jax
import numpy as np
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import scale

from experiments.benchmarks.cases import Setting, Side
from lfc_jax.datasets import load_study_set
from lfc_jax.joint import NearestNeighbours, jlc
from lfc_jax.simulate import simulate_crowd

TRIALS, WORKERS, BETA, PROP, CLASSES = 100, 5, 3.0, 0.5, 4
ITERATIONS, SMOOTHING, FLOOR = 30, 0.1, 0.05


@jax.jit
def batched(keys: jax.Array, x: jax.Array, truth: jax.Array) -> jax.Array:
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


def numpy_trial(seed: int, truth: np.ndarray, near: np.ndarray) -> float:
    """The same trial, vectorised. ``near`` has each item's neighbours."""
    rng, n = np.random.default_rng(seed), len(truth)
    rows = rng.gamma(1 + (BETA - 1) * np.eye(CLASSES), size=(WORKERS, CLASSES, CLASSES))
    rows /= rows.sum(-1, keepdims=True)
    sets = rng.multinomial(math.ceil(PROP * CLASSES), rows[:, truth]).swapaxes(0, 1) > 0
    ticks = sets.reshape(n, -1).astype(float)
    posterior = (sets / sets.sum(-1, keepdims=True)).mean(1)
    for _ in range(ITERATIONS + 1):
        prior = posterior[near].mean(1) * (1 - FLOOR) + FLOOR / CLASSES
        alpha = (ticks.T @ posterior + SMOOTHING) / (posterior.sum(0) + 2 * SMOOTHING)
        joint = np.log(prior) + ticks @ np.log(alpha / (1 - alpha)) + np.log1p(-alpha).sum(0)
        posterior = np.exp(joint - joint.max(1, keepdims=True))
        posterior /= posterior.sum(1, keepdims=True)
    return (posterior.argmax(1) == truth).mean()


def find_neighbours(x: np.ndarray) -> np.ndarray:
    """Each item's five nearest others."""
    return NearestNeighbors(n_neighbors=5).fit(x).kneighbors(return_distance=False)


def ours(setting: Setting) -> Side:
    keys, (x, truth) = jax.random.split(jax.random.key(0), TRIALS), _vehicle(setting)
    return lambda: float(np.mean(np.asarray(batched(keys, x, truth))))


def by_hand(setting: Setting) -> Side:
    x, truth = _vehicle(setting)

    def run() -> float:
        near = find_neighbours(x)
        return np.mean([numpy_trial(seed, truth, near) for seed in range(TRIALS)])

    return run


def _vehicle(setting: Setting) -> tuple[np.ndarray, np.ndarray]:
    vehicle = load_study_set("vehicle", setting.data_dir)
    return scale(vehicle.features.astype(float)), vehicle.truth
