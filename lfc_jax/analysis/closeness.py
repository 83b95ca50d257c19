"""Each worker's accuracy where an answer can be partly right, with an interval and a flag."""

from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv

from lfc_jax.analysis.workers import SHARED_DEVIATION

FAR = "far from the other workers"

# An answer's variance is some share of that of one which is wholly right or wholly wrong. A
# worker's share is pulled towards this one, by so many answers.
_USUAL_DISPERSION, _PRIOR_ANSWERS = 0.25, 4
# A worker is flagged who is surely less than this share as accurate as the crowd.
_FAR_SHARE = 0.6
_FEWEST_TO_FLAG = 3
_Z_90 = 1.6448536


class ClosenessRecord(NamedTuple):
    """Sums over each worker's checked answers. Those of several questions add up."""

    checked: np.ndarray
    total: np.ndarray
    squares: np.ndarray
    shared: np.ndarray
    """The answers that only other workers checked, and no gold label."""


def closeness_record(
    worker: np.ndarray, closeness: np.ndarray, by_gold: np.ndarray, n_workers: int
) -> np.ndarray:
    """The `ClosenessRecord` as one array. An answer's closeness is 0 to 1, or NaN if unchecked."""
    rows = ~np.isnan(closeness)
    columns = np.ones(len(rows)), closeness, closeness**2, ~by_gold
    return np.array([np.bincount(worker[rows], x[rows], n_workers) for x in columns], float)


def closeness_columns(record: np.ndarray) -> dict[str, np.ndarray]:
    """Each worker's mean closeness with its 90% interval, and the flag.

    With no checked answer, the accuracy is 0.5 and the interval covers nearly everything.
    """
    n, total, squares, shared = ClosenessRecord(*record)
    accuracy = np.where(n > 0, total / np.maximum(n, 1), 0.5)
    scatter, most = np.maximum(squares - total * accuracy, 0), accuracy * (1 - accuracy)
    dispersion = scatter / np.maximum(most, 1e-9) + _PRIOR_ANSWERS * _USUAL_DISPERSION
    dispersion /= np.maximum(n - 1, 0) + _PRIOR_ANSWERS
    # Answers that are all wholly right or wholly wrong show nothing of partly right ones.
    size = n / np.where(most > 1e-9, np.minimum(dispersion, 1), 1)
    lower, upper = betaincinv(accuracy * size + 0.5, (1 - accuracy) * size + 0.5, [[0.05], [0.95]])
    room = _Z_90 * SHARED_DEVIATION * shared / np.maximum(n, 1)
    below, above = np.maximum(accuracy - lower, 0), np.maximum(upper - accuracy, 0)
    far = (upper < _FAR_SHARE * total.sum() / max(n.sum(), 1)) & (n >= _FEWEST_TO_FLAG)
    return {
        "accuracy": accuracy,
        "accuracy_lower": np.maximum(accuracy - np.hypot(below, room), 0),
        "accuracy_upper": np.minimum(accuracy + np.hypot(above, room), 1),
        "flag": np.where(far, FAR, "").astype(object),
    }
