"""Shrout and Fleiss's intraclass correlations, for complete and incomplete designs."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import fdtri

from lfc_jax.agreement.intervals import Interval, ratio
from lfc_jax.agreement.overlap import Overlap, overlap_of
from lfc_jax.annotations import Annotations

_TAILS = np.array([0.95, 0.05])
_ROUNDING = 1e-10
# In a long chain of workers the biases take far more steps to settle, but the residual does not.
_MOST_STEPS = 100


class _Factor(NamedTuple):
    """A mean square, which is expected to be the residual's plus ``size`` times a variance."""

    mean_square: float
    freedom: float
    size: float = 1.0


def intraclass_correlations(annotations: Annotations) -> dict[str, Interval]:
    """The share of the variance of ratings that lies between the items, with 90% intervals.

    ``icc1`` does not ask who gave a rating. ``icc2`` takes the workers as a sample, and counts
    their biases as error. ``icc3`` leaves the biases out. Each is of one rating, and ``icc1k``,
    ``icc2k`` and ``icc3k`` are of the mean of an item's ratings.

    If every worker rated every item, the values and the intervals are Shrout and Fleiss's.
    Otherwise the mean squares are those of each factor after the other is fitted (Henderson's
    method III), ``k`` is the harmonic mean of the items' numbers of workers, and the intervals are
    approximate. Forms 2 and 3 are absent if the workers' biases cannot be told from the noise, as
    when each worker rated one item.

    Items with one worker are left out, and a worker's repeats are averaged by weight.

    References:
        Shrout and Fleiss 1979, "Intraclass correlations: uses in assessing rater reliability";
        Henderson 1953, "Estimation of variance and covariance components".

    >>> ratings = Annotations.create([0, 0, 1, 1, 2, 2], [0, 1] * 3, [1.0, 2, 3, 4, 5, 6])
    >>> found = intraclass_correlations(ratings)
    >>> [round(float(found[form].value), 2) for form in ("icc1", "icc2", "icc3")]
    [0.88, 0.89, 1.0]
    """
    if annotations.has_sets or annotations.label.ndim != 1:
        raise ValueError("an intraclass correlation needs one number for each answer")
    return intraclass(overlap_of(annotations), named=True)


def intraclass(answers: Overlap, named: bool) -> dict[str, Interval]:
    """`intraclass_correlations` on the host. Without ``named`` workers there is only form 1."""
    item, sizes = answers.vote_item, answers.workers
    if len(sizes) < 2 or not answers.varies:
        return {}
    rating = np.bincount(
        answers.vote, answers.weight * (answers.label - np.float64(answers.label[0]))
    )
    rating -= rating.mean()
    n, total, within = len(rating), float(rating @ rating), _squares_within(item, rating)
    size = (n - float(sizes @ sizes) / n) / (len(sizes) - 1)
    items = _Factor((total - within) / (len(sizes) - 1), len(sizes) - 1, size)
    forms = {"icc1": _single(items, _Factor(within / (n - len(sizes)), n - len(sizes)))}
    if named and (found := _two_way(item, answers.vote_worker, rating)):
        items, workers, residual = found
        forms |= {"icc2": _single(items, residual, workers), "icc3": _single(items, residual)}
    k, every = 1 / np.mean(1 / sizes), {}
    for name, one in forms.items():
        # By Spearman and Brown's formula, which has a pole below 0.
        every[name], every[f"{name}k"] = one, ratio(k * one, 1 + (k - 1) * one)
    return {name: Interval(*values) for name, values in every.items()}


def _squares_within(group: np.ndarray, rating: np.ndarray) -> float:
    deviation = rating - (np.bincount(group, rating) / np.bincount(group))[group]
    return float(deviation @ deviation)


def _two_way(
    item: np.ndarray, worker: np.ndarray, rating: np.ndarray
) -> tuple[_Factor, _Factor, _Factor] | None:
    """The items' factor, the workers' and the residual, if the design can tell them apart."""
    # These load scipy.linalg, which would add a tenth to every small job.
    from scipy.sparse.csgraph import connected_components
    from scipy.sparse.linalg import lsqr

    worker = np.unique(worker, return_inverse=True)[1]
    n, n_items, n_workers = len(rating), int(item.max()) + 1, int(worker.max()) + 1
    effect = np.append(item, n_items + worker)
    # Columns of unit length make the least squares converge in a few steps.
    entries = np.bincount(effect)[effect] ** -0.5
    design = sparse.csr_array((entries, (np.tile(np.arange(n), 2), effect)))
    links = sparse.coo_array((np.ones(n), (item, n_items + worker)), (n_items + n_workers,) * 2)
    groups = connected_components(links, directed=False)[0]
    freedom = n - n_items - n_workers + groups
    if freedom < 1:
        return None
    left = (
        rating
        - design @ lsqr(design, rating, atol=_ROUNDING, btol=_ROUNDING, iter_lim=_MOST_STEPS)[0]
    )
    residual = float(left @ left)

    def after(other: np.ndarray, n_other: int, n_own: int) -> _Factor:
        explained, own = max(_squares_within(other, rating) - residual, 0), n_own - groups
        return _Factor(explained / own, own, (n - n_other) / own)

    items, workers = after(worker, n_workers, n_items), after(item, n_items, n_workers)
    return items, workers, _Factor(residual / freedom, freedom)


def _single(items: _Factor, residual: _Factor, workers: _Factor | None = None) -> np.ndarray:
    """One rating's correlation, and its interval. With ``workers``, their biases are error."""
    noise, freedom = residual.mean_square, residual.freedom
    bias = 0.0 if workers is None else (workers.mean_square - noise) / workers.size
    if workers is not None and min(items.mean_square - noise, noise + bias) > 0:
        # Satterthwaite's degrees of freedom for what the items' mean square is tested against.
        odds = (items.mean_square - noise) / (noise + bias)
        of_workers = odds / workers.size * workers.mean_square
        of_residual = items.mean_square - of_workers
        freedom = items.mean_square**2 / (
            of_workers**2 / workers.freedom + of_residual**2 / residual.freedom
        )
    mean_square = items.mean_square / np.append(1, fdtri(items.freedom, freedom, _TAILS))
    between = (mean_square - noise) / items.size
    return ratio(between, between + bias + noise)
