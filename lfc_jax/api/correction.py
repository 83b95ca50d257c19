"""Undo what the whole crowd gets wrong, which no annotation can show and a few gold labels can.

A crowd favours some classes, misses names or rates low, and a network learns that. The correction
is one factor on the outputs and a bias for each, and is folded into the last layer.
"""

from typing import Any

import numpy as np


def fit_correction(outputs: np.ndarray, truth: np.ndarray) -> tuple[float, np.ndarray]:
    """The most probable factor and biases, under unit normal priors around 1 and 0."""
    outputs = outputs.astype(float)
    if truth.dtype.kind == "f":
        x = np.column_stack([outputs[:, 0], np.ones(len(truth))])
        change = np.linalg.solve(x.T @ x + np.eye(2), x.T @ (truth - outputs[:, 0]))
        return 1 + change[0], change[1:]
    from scipy import optimize, special

    rows = np.arange(len(truth))

    def loss(change: np.ndarray) -> tuple[float, np.ndarray]:
        log_p = special.log_softmax(outputs * (1 + change[0]) + change[1:], 1)
        error = np.exp(log_p)
        error[rows, truth] -= 1
        gradient = np.append((error * outputs).sum(), error.sum(0))
        return change @ change / 2 - log_p[rows, truth].sum(), gradient + change

    change = optimize.minimize(loss, np.zeros(outputs.shape[1] + 1), jac=True, method="L-BFGS-B").x
    return 1 + change[0], change[1:]


def corrected(variables: dict[str, Any], factor: float, bias: np.ndarray) -> dict[str, Any]:
    """The variables of one of our backbones, whose outputs are then ``factor × outputs + bias``."""
    last = variables["params"]["output"]
    last = {"kernel": last["kernel"] * factor, "bias": last["bias"] * factor + bias}
    last = {name: np.asarray(value, np.float32) for name, value in last.items()}
    return variables | {"params": variables["params"] | {"output": last}}
