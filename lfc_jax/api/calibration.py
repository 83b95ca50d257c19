"""Mix several methods' probabilities, and let gold labels adjust the mix."""

import itertools
from collections.abc import Sequence

import numpy as np

LEAST_GOLD = 10

_MOST_NUMBERS = 2**14
_BLOCK = 2**20
# Each log weight, and the log sharpness, has a normal prior around its default.
_STEPS = np.linspace(-2, 2, 5)
_WEIGHT_SPREAD, _SHARPNESS_SPREAD = 1.0, 0.3
# Gold labels are sometimes wrong too, and one must not outweigh all the rest.
_SLIPS = 1e-3


def mix(members: Sequence[np.ndarray], weight: np.ndarray, sharpness: float) -> np.ndarray:
    """The weighted mean of ``[items, classes]`` arrays, raised to ``sharpness`` and normalised."""
    mixed = np.empty_like(members[0])
    step = max(_BLOCK // mixed.shape[1], 1)
    for start in range(0, len(mixed), step):
        rows = slice(start, start + step)
        part = np.add.reduce([float(w) * p[rows] for w, p in zip(weight, members, strict=True)])
        if sharpness != 1:
            part **= sharpness
            part /= part.sum(1, keepdims=True)
        mixed[rows] = part
    return mixed


def calibrate(
    members: np.ndarray, truth: np.ndarray, weight: np.ndarray
) -> tuple[np.ndarray, float]:
    """The posterior mean of the log weights and log sharpness, on a grid around the defaults.

    ``members`` is ``[methods, gold items, classes]``. A few gold items therefore change little.
    """
    step = -(-members[0].size // _MOST_NUMBERS)
    members, truth = members[:, ::step], truth[::step]
    grid = np.array(list(itertools.product(_STEPS, repeat=len(weight))))
    grid = grid[grid[:, 0] == 0]  # Only the weights' ratios matter.

    def weights(steps: np.ndarray) -> np.ndarray:
        scaled = weight * np.exp(_WEIGHT_SPREAD * steps)
        return scaled / scaled.sum(-1, keepdims=True)

    mixed = np.tensordot(weights(grid), members, 1)
    fits = []
    for sharpness in np.exp(_SHARPNESS_SPREAD * _STEPS):
        p = mixed**sharpness
        fits.append(np.log(p[:, np.arange(len(truth)), truth] / p.sum(-1) + _SLIPS).sum(1))
    log_posterior = np.array(fits) - (_STEPS[:, None] ** 2 + (grid**2).sum(1)) / 2
    posterior = np.exp(log_posterior - log_posterior.max())
    posterior /= posterior.sum()
    return weights(posterior.sum(0) @ grid), np.exp(_SHARPNESS_SPREAD * posterior.sum(1) @ _STEPS)
