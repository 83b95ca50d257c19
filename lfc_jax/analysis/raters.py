"""How far each worker's ratings are from the truth: the one column to rank raters by."""

import numpy as np
from scipy.special import gammaincinv

from lfc_jax.analysis.workers import checkable
from lfc_jax.answers import Answers

SHARED_FACTOR = 0.2
"""The deviation of the log of an error from the one that gold would show, beyond sampling."""

# A worker counts as typical with the weight of this many ratings.
_PRIOR_COUNT = 2.0
_Z_90 = 1.6448536


def assess_raters(
    crowd: Answers, mean: np.ndarray, deviation: np.ndarray, earlier: np.ndarray | None = None
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """The expected root mean squared error with its 90% interval, and this batch's record.

    A record is each worker's checked ratings, their squared error, and those that no gold checked.
    The error is NaN with no checked rating.
    """
    rows = np.flatnonzero(checkable(crowd))
    item, worker = crowd.item[rows], crowd.worker[rows]
    squares = (crowd.label[rows] - mean[item]) ** 2 + deviation[item] ** 2
    shared = None if crowd.gold is None else ~np.asarray(crowd.gold.known)[item]
    own = np.array(
        [np.bincount(worker, x, crowd.n_workers) for x in (None, squares, shared)], float
    )
    return error_columns(own if earlier is None else own + earlier), own


def error_columns(record: np.ndarray) -> dict[str, np.ndarray]:
    """Each worker's error, with its 90% interval."""
    n, squares, shared = record
    n = np.where(n > 0, n, np.nan)
    typical = np.nanmedian(squares / n) if np.isfinite(n).any() else np.nan
    freedom = n + _PRIOR_COUNT
    error = np.sqrt((squares + _PRIOR_COUNT * typical) / freedom)
    # The χ² interval, on a log scale.
    reach = np.log(2 * gammaincinv(freedom / 2, [[0.95], [0.05]]) / freedom) / 2
    below, above = np.exp(np.hypot(reach, _Z_90 * SHARED_FACTOR * shared / n))
    return {"error": error, "error_lower": error / below, "error_upper": error * above}


def record_of_ratings(
    worker: np.ndarray, true: np.ndarray, label: np.ndarray, weight: np.ndarray, n_workers: int
) -> np.ndarray:
    """The record of ratings of items of known truth, all taken as checked by other workers."""
    n, squares = (np.bincount(worker, weight * x, n_workers) for x in (1, (label - true) ** 2))
    return np.array([n, squares, n])
