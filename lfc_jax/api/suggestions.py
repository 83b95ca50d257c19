"""Which items to send out again: those whose error one more answer is expected to cut most."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from lfc_jax.api.options import whole
from lfc_jax.api.workers import pooled_confusion, rating_error

if TYPE_CHECKING:
    from lfc_jax.api.aggregate import AggregateResult

_BLOCK = 2**22
# Gains that differ only by rounding are tied, and the item with fewer answers goes first.
_DECIMALS = 7


def suggest(result: "AggregateResult", n: int | None = None) -> pd.DataFrame:
    """The ``n`` items, or all, in order of ``gain`` from one more answer by a typical worker.

    The gain is the expected fall in squared error: of the class probabilities (the Brier score),
    of a number, or of all the tokens of a sentence together. A gold item gains nothing.
    """
    n = None if n is None else whole("n", n, 0)
    crowd, items = result._crowd, result.items
    numbers = result.task == "regression"
    gain = _number_gain(result) if numbers else _class_gain(result)
    if crowd.gold is not None:
        gain[np.asarray(crowd.gold.known)] = 0
    if result.task == "sequence":
        tokens = items[["annotations"]].assign(gain=gain).groupby(level=0, sort=False)
        table = tokens.agg(
            tokens=("gain", "size"), annotations=("annotations", "max"), gain=("gain", "sum")
        )
    else:
        table = items[["label", "deviation" if numbers else "confidence", "annotations"]]
        table = table.assign(gain=gain)
    rank = (table["gain"] / (table["gain"].max() or 1)).round(_DECIMALS)
    return table.iloc[np.lexsort((table["annotations"], -rank))[:n]]


def brier_gain(probabilities: np.ndarray, confusion: np.ndarray) -> np.ndarray:
    """The expected fall in ``1 − Σ p²`` after one answer drawn from ``confusion[true, given]``.

    >>> brier_gain(np.array([[0.5, 0.5], [1, 0]]), np.array([[0.9, 0.1], [0.1, 0.9]])).round(2)
    array([0.32, 0.  ])
    """
    squares = probabilities**2
    after = (squares @ confusion**2) / (probabilities @ confusion)
    return np.maximum(after.sum(1) - squares.sum(1), 0)


def _class_gain(result: "AggregateResult") -> np.ndarray:
    probabilities = result.probabilities.to_numpy()
    k = probabilities.shape[1]
    # Two imagined answers for each class, one right and one at random, stand in for missing ones.
    confusion = pooled_confusion(result._crowd, probabilities) + np.eye(k) + 1 / k
    confusion /= confusion.sum(1, keepdims=True)
    votes = result.items["annotations"].to_numpy()[:, None]
    gain, step = np.empty(len(probabilities)), _BLOCK // k
    for start in range(0, len(gain), step):
        rows = slice(start, start + step)
        belief = probabilities[rows]
        if result.method == "vote":
            # A share is no probability: one vote out of one is far from certain.
            belief = (belief * votes[rows] + 1 / k) / (votes[rows] + 1)
        gain[rows] = brier_gain(belief, confusion)
    return gain


def _number_gain(result: "AggregateResult") -> np.ndarray:
    """A rating of variance σ² turns an estimate's variance v into 1 / (1/v + 1/σ²)."""
    workers = result.workers
    own = rating_error(workers).to_numpy(float) ** 2
    known = np.isfinite(own)
    answers = workers["annotations"].to_numpy()[known]
    variance = result.items["deviation"].to_numpy(float) ** 2
    if known.any():
        noise = np.quantile(own[known], 0.5, weights=answers, method="inverted_cdf")
    else:
        noise = variance.max()
    return np.divide(variance**2, variance + noise, np.zeros(len(variance)), where=variance > 0)
