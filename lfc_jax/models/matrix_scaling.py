"""Matrix scaling on the gold validation labels, for the biases that the whole crowd shares.

A crowd favours some classes, misses names or rates low, and a network learns that. The correction
is a linear map of the outputs, and is folded into the last layer.
"""

from typing import Any

import numpy as np

# With this many labels for each entry the map is a whole matrix, and otherwise one factor.
_LABELS_FOR_AN_ENTRY = 100
_MOST_NUMBERS = 2**20


def fit_correction(outputs: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The most probable matrix and biases, under unit normal priors around the identity."""
    outputs, k = outputs.astype(float), outputs.shape[1]
    if truth.dtype.kind == "f":
        x = np.column_stack([outputs[:, 0], np.ones(len(truth))])
        change = np.linalg.solve(x.T @ x + np.eye(2), x.T @ (truth - outputs[:, 0]))
        return 1 + change[:1, None], change[1:]
    from scipy import optimize, special

    rows, whole = np.arange(len(truth)), len(truth) >= _LABELS_FOR_AN_ENTRY * k * k

    def matrix(change: np.ndarray) -> np.ndarray:
        return np.eye(k) + (change[k:].reshape(k, k) if whole else change[k] * np.eye(k))

    def loss(change: np.ndarray) -> tuple[float, np.ndarray]:
        log_p = special.log_softmax(outputs @ matrix(change) + change[:k], 1)
        error = np.exp(log_p)
        error[rows, truth] -= 1
        gradient = np.append(error.sum(0), outputs.T @ error if whole else (outputs * error).sum())
        return change @ change / 2 - log_p[rows, truth].sum(), gradient + change

    start = np.zeros(k + (k * k if whole else 1))
    change = optimize.minimize(loss, start, jac=True, method="L-BFGS-B").x
    return matrix(change), change[:k]


def fit_factor(logits: np.ndarray, targets: np.ndarray) -> float:
    """Temperature scaling: the factor under which the logits have the least cross-entropy.

    As in Platt's method the targets are smoothed by their number, so a few never give certainty.
    """
    from scipy import optimize, special

    (n, k), step = targets.shape, -(-targets.size // _MOST_NUMBERS)
    logits, targets = logits[::step].astype(float), (n * targets[::step] + 1) / (n + k)

    def loss(log_factor: float) -> float:
        return -(targets * special.log_softmax(np.exp(log_factor) * logits, 1)).sum()

    return float(np.exp(optimize.minimize_scalar(loss, bounds=(-4, 2)).x))


def corrected(variables: dict[str, Any], matrix: np.ndarray, bias: np.ndarray) -> dict[str, Any]:
    """The variables of one of our backbones, whose outputs are then ``outputs @ matrix + bias``."""
    kernel, before = (np.asarray(variables["params"]["output"][n]) for n in ("kernel", "bias"))
    last = {"kernel": kernel @ matrix, "bias": before @ matrix + bias}
    last = {name: value.astype(np.float32) for name, value in last.items()}
    return variables | {"params": variables["params"] | {"output": last}}
