"""Mix several methods' probabilities, and let gold labels adjust the mix."""

import itertools
from collections.abc import Sequence

import jax
import numpy as np
from jaxtyping import Array, ArrayLike, Float

from lfc_jax._numerics import xp
from lfc_jax.annotations import Gold

LEAST_GOLD = 10

_LOG_POWERS = np.linspace(-3, 1, 41)
_MOST_NUMBERS = 2**14
# Each log weight, and the log sharpness, has a normal prior around its default. The grid is in
# deviations of those priors.
_GRID = np.linspace(-2, 2, 5)
_WEIGHT_PRIOR_DEVIATION = 1.0
_SHARPNESS_PRIOR_DEVIATION = 0.3
# Gold labels are sometimes wrong too, and one must not outweigh all the rest.
_GOLD_ERROR_RATE = 1e-3

Members = Sequence[Float[Array, "items classes"]]


@jax.jit
def mix(members: Members, weights: Array, sharpness: ArrayLike | None = None) -> Array:
    """The weighted mean, raised to ``sharpness`` and normalised."""
    mixed = sum((w * p for w, p in zip(weights, members, strict=True)), xp.zeros(()))
    if sharpness is None:
        return mixed
    mixed = mixed**sharpness
    return mixed / mixed.sum(1, keepdims=True)


@jax.jit
def calibrate(members: Members, gold: Gold, weights: Sequence[ArrayLike]) -> tuple[Array, Array]:
    """The weights and the sharpness: the posterior mean of their logs, on a grid.

    A few gold items therefore change little, and fewer than `LEAST_GOLD` nothing. Of very many, an
    even sample is used.
    """
    (n, k), known = members[0].shape, xp.asarray(gold.known)
    size = min(n, max(_MOST_NUMBERS // k, 1))
    stride = xp.maximum(-(-known.sum() // size), 1)
    rows = xp.first_true(known & ((xp.cumsum(known) - 1) % stride == 0), size)
    counted = (rows < n) & (known.sum() >= LEAST_GOLD)
    truth, *sample = (xp.asarray(x)[xp.minimum(rows, n - 1)] for x in (gold.label, *members))
    grid = np.array(list(itertools.product(_GRID, repeat=len(members))))
    grid = grid[grid[:, 0] == 0]  # Only the weights' ratios matter.

    def weights_at(steps: ArrayLike) -> Array:
        scaled = xp.asarray(weights) * xp.exp(_WEIGHT_PRIOR_DEVIATION * steps)
        return scaled / scaled.sum(-1, keepdims=True)

    mixed = xp.tensordot(weights_at(grid), xp.stack(sample), 1)
    p = mixed ** np.exp(_SHARPNESS_PRIOR_DEVIATION * _GRID)[:, None, None, None]
    right = (p * xp.one_hot(truth, k)).sum(-1) / p.sum(-1)
    log_likelihood = xp.where(counted, xp.log(right + _GOLD_ERROR_RATE), 0).sum(-1)
    log_prior = -(_GRID[:, None] ** 2 + (grid**2).sum(1)) / 2
    posterior = xp.softmax(log_likelihood + log_prior, axis=(0, 1))
    sharpness = xp.exp(_SHARPNESS_PRIOR_DEVIATION * (posterior.sum(1) * _GRID).sum())
    return weights_at((posterior.sum(0)[:, None] * grid).sum(0)), sharpness


def fit_sharpness(probabilities: np.ndarray, truth: np.ndarray) -> float:
    """The most probable power for these probabilities, under a log-normal prior around 1."""
    step = -(-len(truth) // _MOST_NUMBERS)
    probabilities, truth = probabilities[::step].astype(float), truth[::step]

    def log_likelihood(power: float) -> float:
        p = probabilities**power
        return np.log(p[np.arange(len(p)), truth] / p.sum(1) + _GOLD_ERROR_RATE).sum()

    return float(
        np.exp(_LOG_POWERS[np.argmax([log_likelihood(np.exp(x)) - x**2 / 2 for x in _LOG_POWERS])])
    )


def as_sure_as(probabilities: np.ndarray, odds: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The probabilities, to the power at which these rows have the mean confidence of ``odds``.

    A power that suits one fit does not suit another, which may be surer or flatter to begin with.
    """
    some = np.flatnonzero(rows)[:: -(-int(rows.sum()) // _MOST_NUMBERS)]

    def confidence(odds: np.ndarray) -> float:
        return float((odds.max(1) / odds.sum(1)).mean())

    each = np.array([confidence(probabilities[some] ** np.exp(x)) for x in _LOG_POWERS])
    log_power = _LOG_POWERS[
        np.argmin(np.abs(each - confidence(odds[some])) + 1e-6 * _LOG_POWERS**2)
    ]
    found = probabilities ** float(np.exp(log_power))
    return found / found.sum(1, keepdims=True)
