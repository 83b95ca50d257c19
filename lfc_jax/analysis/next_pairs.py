"""Which pairs one more vote would say most about."""

import numpy as np
from scipy.special import expit

# Each item is tried with this many of those below it, and proposes only the best.
_NEIGHBOURS = 20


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
