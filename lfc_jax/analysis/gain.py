"""Where one more answer by a typical worker would help most: its expected fall in squared error."""

import numpy as np
from scipy.special import expit

from lfc_jax.analysis.workers import pooled_confusion
from lfc_jax.answers import Answers

_BLOCK = 2**22
# Each item is tried with this many of those below it, and proposes only the best.
_NEIGHBOURS = 20


def brier_gain(probabilities: np.ndarray, confusion: np.ndarray) -> np.ndarray:
    """The expected fall in ``1 − Σ p²`` after one answer drawn from ``confusion[true, given]``.

    >>> brier_gain(np.array([[0.5, 0.5], [1, 0]]), np.array([[0.9, 0.1], [0.1, 0.9]])).round(2)
    array([0.32, 0.  ])
    """
    squares = probabilities**2
    after = (squares @ confusion**2) / (probabilities @ confusion)
    return np.maximum(after.sum(1) - squares.sum(1), 0)


def class_gain(crowd: Answers, probabilities: np.ndarray, votes: np.ndarray | None) -> np.ndarray:
    """`brier_gain` under the crowd's confusions. Give ``votes`` if the probabilities are shares."""
    k = probabilities.shape[1]
    # The prior is two answers for each class, one right and one at random.
    confusion = pooled_confusion(crowd, probabilities) + np.eye(k) + 1 / k
    confusion /= confusion.sum(1, keepdims=True)
    gain, step = np.empty(len(probabilities)), _BLOCK // k
    for start in range(0, len(gain), step):
        rows = slice(start, start + step)
        belief = probabilities[rows]
        if votes is not None:
            # A share is no probability: one vote out of one is far from certain.
            belief = (belief * votes[rows, None] + 1 / k) / (votes[rows, None] + 1)
        gain[rows] = brier_gain(belief, confusion)
    if crowd.gold is not None:
        gain[np.asarray(crowd.gold.known)] = 0
    return gain


def rating_gain(
    deviation: np.ndarray, worker_error: np.ndarray, worker_answers: np.ndarray
) -> np.ndarray:
    """A rating of variance σ² turns an estimate's variance v into 1 / (1/v + 1/σ²).

    σ is the median of ``worker_error`` over the answers.
    """
    known, variance = np.isfinite(worker_error), deviation**2
    if known.any():
        weights = worker_answers[known]
        noise = np.quantile(worker_error[known] ** 2, 0.5, weights=weights, method="inverted_cdf")
    else:
        noise = variance.max()
    return np.divide(variance**2, variance + noise, np.zeros(len(variance)), where=variance > 0)


def next_pairs(scores: np.ndarray, draws: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each pair's higher and lower item, the chance that this is their order, and the gain.

    The gain is the expected fall in the variance of the gap, times twice the chance that the order
    is wrong: a vote is wasted on a gap that is well known, and on an order that is sure.
    """
    order = np.argsort(-scores, kind="stable")
    scores, draws, n = scores[order], draws[order], len(order)
    best, sure, lower = np.full(n - 1, -1.0), np.zeros(n - 1), np.zeros(n - 1, np.int64)
    for step in range(1, min(_NEIGHBOURS, n - 1) + 1):
        gaps, p = draws[:-step] - draws[step:], expit(scores[:-step] - scores[step:])
        variance, in_order = gaps.var(1), ((gaps > 0).sum(1) + 0.5) / (gaps.shape[1] + 1)
        fall = variance - 1 / (1 / variance + p * (1 - p))
        gain = fall * 2 * np.minimum(in_order, 1 - in_order)
        rows = np.flatnonzero(gain > best[: n - step])
        best[rows], sure[rows], lower[rows] = gain[rows], in_order[rows], rows + step
    return order[:-1], order[lower], sure, best
