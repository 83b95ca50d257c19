"""Medians of ratings, and the ratings that lie far from all the rest, such as 999 for "missing"."""

import numpy as np

from lfc_jax.answers import Answers

FAR = 8.0
"""In robust deviations from the median of all ratings."""
_MAD_TO_DEVIATION = 1.4826
# A far rating is borne out if half of the item's ratings are at least a third as far.
_BORNE_OUT = 3.0


def medians(crowd: Answers) -> np.ndarray:
    """Each item's median rating, or NaN without one. It runs on the host, in float64.

    References:
        Galton, "Vox populi", Nature 75, 1907.

    >>> item, ratings = np.array([0, 0, 0, 1, 1]), np.array([1, 9, 2.0, 4, 5])
    >>> medians(Answers(item, np.arange(5), ratings, 2, 5, 0))
    array([2. , 4.5])
    """
    lower, upper = _middle(crowd, crowd.label)
    return lower + (upper - lower) / 2


def far_ratings(crowd: Answers) -> tuple[np.ndarray, np.ndarray]:
    """Which ratings are `FAR` out, and which of those the item's other ratings contradict."""
    some = crowd.sample().label
    centre = np.median(some)
    # Where most ratings are one number, only the distinct ones show the width of the scale.
    width = max(np.median(np.abs(x - np.median(x))) for x in (some, np.unique(some)))
    distance = np.abs(crowd.label - centre)
    far = (distance > FAR * _MAD_TO_DEVIATION * width) & (width > 0)
    if not far.any():
        return far, far
    return far, far & (distance > _BORNE_OUT * _middle(crowd, distance)[0][crowd.item])


def _middle(crowd: Answers, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each item's two middle values, which are the same one if it has an odd number."""
    ordered = np.append(values[np.lexsort((values, crowd.item))], np.nan)
    n = np.bincount(crowd.item, minlength=crowd.n_items)
    start = np.cumsum(n) - n
    lower, upper = (ordered[np.where(n > 0, start + x // 2, -1)] for x in (n - 1, n))
    return lower, upper
