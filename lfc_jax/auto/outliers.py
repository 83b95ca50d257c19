"""Find the ratings that lie far from all the rest, such as 999 for "missing"."""

import numpy as np

from lfc_jax.aggregation.ratings import middle_values
from lfc_jax.answers import Answers
from lfc_jax.auto.settings import DEFAULTS, Settings

_MAD_TO_DEVIATION = 1.4826


def far_ratings(crowd: Answers, settings: Settings = DEFAULTS) -> tuple[np.ndarray, np.ndarray]:
    """Which ratings are far out, and which of those the item's other ratings contradict."""
    some = crowd.sample().label
    centre = np.median(some)
    # Where most ratings are one number, only the distinct ones show the width of the scale.
    width = max(np.median(np.abs(x - np.median(x))) for x in (some, np.unique(some)))
    distance = np.abs(crowd.label - centre)
    far = (distance > settings.far_deviations * _MAD_TO_DEVIATION * width) & (width > 0)
    if not far.any():
        return far, far
    return far, far & (
        distance > settings.confirmed_ratio * middle_values(crowd, distance)[0][crowd.item]
    )
