"""Agreement on each class against all the others, in memory that follows the answers."""

from typing import NamedTuple

import numpy as np

from lfc_jax.agreement.distances import cells, merged
from lfc_jax.agreement.intervals import (
    Interval,
    coefficient_interval,
    jackknife_variance,
    ratio,
    share_interval,
)
from lfc_jax.agreement.overlap import Overlap


class ByClass(NamedTuple):
    """An entry for each class that some answer names."""

    classes: np.ndarray
    votes: np.ndarray
    raw: Interval
    """Specific agreement: where one worker gives the class, the chance that another does."""
    alpha: Interval
    """Krippendorff's alpha of giving the class or not."""


def by_class(answers: Overlap) -> ByClass:
    """For sets, a class is given when it is ticked."""
    label = answers.label
    row, code = np.nonzero(label) if label.dtype == bool else (np.arange(len(label)), label)
    classes, code = np.unique(code, return_inverse=True)
    vote, code, share = merged(answers.vote[row], code, answers.weight[row])
    item, code, entry = cells(answers.vote_item[vote], code)
    given, squares = np.bincount(entry, share), np.bincount(entry, share**2)
    confirmed = (given**2 - squares) / (answers.workers[item] - 1)
    cluster, code, entry = cells(answers.item_cluster[item], code)
    parts = [np.bincount(entry, x) for x in (given, confirmed, given - squares)]
    given, confirmed, own = totals = [np.bincount(code, part) for part in parts]

    # The clusters without a class differ only in size, so one entry stands for all of a size.
    size = answers.by_cluster(answers.workers)
    sizes, kind, how_many = np.unique(size, return_inverse=True, return_counts=True)
    without = np.tile(how_many, len(classes))
    without -= np.bincount(code * len(sizes) + kind[cluster], minlength=len(without))
    group = np.append(code, np.arange(len(classes)).repeat(len(sizes)))
    times = np.append(np.ones(len(code)), without)
    votes = size.sum() - np.append(size[cluster], np.tile(sizes, len(classes)))
    rest = [
        total[group] - np.pad(part, (0, len(without)))
        for total, part in zip(totals, parts, strict=True)
    ]

    n, clusters = size.sum(), np.bincount(code)
    raw = jackknife_variance(ratio(rest[1], rest[0], 1), group, times)
    alpha = jackknife_variance(_alpha(votes, *rest), group, times)
    trials = 2 * given * (n - given) / (n - 1)
    return ByClass(
        classes=classes,
        votes=given,
        raw=share_interval(confirmed / given, raw, clusters),
        alpha=coefficient_interval(_alpha(n, given, confirmed, own), alpha, clusters, trials),
    )


def _alpha(
    votes: np.ndarray, given: np.ndarray, confirmed: np.ndarray, own: np.ndarray
) -> np.ndarray:
    return 1 - ratio((votes - 1) * (given - confirmed), given * (votes - given) - own, votes)
