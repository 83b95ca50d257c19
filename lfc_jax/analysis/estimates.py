"""Means over items, from the crowd's prediction for each item and the truth of a random few.

This is prediction-powered inference, which survey statisticians know as the regression estimator.
For a group of items, with predictions f and truths y, the estimate is

    λ · mean of f over all the items + mean of (y − λ f) over the checked ones.

The second term removes whatever bias the crowd has. The better f predicts y, the less that term
varies, and at λ = 0 the estimate is the checked items' own mean.

References:
    Angelopoulos et al. 2023, "Prediction-powered inference"; Angelopoulos, Duchi and Zrnic 2023,
    "PPI++", for the tuned λ; Wilson 1927, for a variance that moves with the mean.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from lfc_jax.analysis.audit import RISK

# A group's own variance is pooled with this many degrees of freedom of all the groups'.
_POOLED = 6.0
# Each bound allows for this much of a surprise that the sample happened not to hold.
_SURPRISE = 0.5
# Fewer checks than this show no variance, once a mean and a slope are fitted to them.
_LEAST_CHECKED = 3
_UNBOUNDED = -np.inf, np.inf


class Population(NamedTuple):
    """All the items.

    Attributes:
        predicted: ``[items, columns]``, and NaN where the crowd says nothing.
        known: The items that could not be drawn, since their prediction is their truth.
        group: Each item's group, from 0.
        cluster: Each item's document, if several items share one.
        are_shares: Whether every truth is 0 or 1.
        add_up: Whether each row of truths adds up to 1.
    """

    predicted: np.ndarray
    known: np.ndarray
    group: np.ndarray
    cluster: np.ndarray | None = None
    are_shares: bool = False
    add_up: bool = False


class Sample(NamedTuple):
    """The checked items, their truth ``[checked, columns]``, and how many each stands for."""

    item: np.ndarray
    truth: np.ndarray
    weight: np.ndarray


class Means(NamedTuple):
    """Each field is ``[groups, columns]``, but for the last two.

    Attributes:
        estimate, lower, upper: With 90% confidence. A group with no checked item has the widest
            bounds that its values allow.
        variance: Of the estimate.
        reducible: The variance is this much, times n / n', plus a constant, for n' checks in place
            of the present n.
        slope: λ, for each column.
        influence: For a column, each cluster's part in each group's error; None without clusters.
    """

    estimate: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    variance: np.ndarray
    reducible: np.ndarray
    slope: np.ndarray
    influence: Callable[[int], sparse.csr_array] | None = None


def group_means(values: np.ndarray, group: np.ndarray, size: int, weight: np.ndarray) -> np.ndarray:
    """``[groups, columns]``: the weighted means, and 0 for a group of no weight."""
    total = np.bincount(group, weight, size)
    return _sums(values, group, size, weight) / np.where(total > 0, total, 1)[:, None]


def estimate_means(
    population: Population, sample: Sample, beyond: bool = False, slope: float | None = None
) -> Means:
    """Each group's mean of each column, over these items or, if ``beyond``, over more like them.

    ``slope`` fixes λ. The crowd's predictions must not depend on the sample.

    >>> items = Population(np.array([[1.0], [2], [3], [6]]), np.zeros(4, bool), np.zeros(4, int))
    >>> checks = Sample(np.array([0, 1]), np.array([[2.0], [3]]), np.ones(2))
    >>> estimate_means(items, checks, slope=1).estimate
    array([[4.]])
    """
    known, group = population.known, population.group
    n_groups, own = int(group.max()) + 1, group[sample.item]
    predicted, truth = _filled(population, n_groups), sample.truth.astype(float)
    checks, f = np.bincount(own, minlength=n_groups), predicted[sample.item]
    size, unknown = np.bincount(group), np.bincount(group, ~known)
    low, high = _ends(population, predicted, truth)
    if slope is None:
        lam = _slope(f, truth, own, sample.weight, predicted[~known], high - low)
    else:
        lam = np.full(truth.shape[1], float(slope))

    part = sample.weight / np.bincount(own, sample.weight)[own]
    residual = truth - lam * f
    overall = np.average(residual, 0, sample.weight)
    shift = np.where(checks[:, None] > 0, _sums(residual, own, n_groups, part), overall)
    rest = lam * group_means(predicted, group, n_groups, ~known) + shift
    estimate = (_sums(predicted, group, n_groups, known) + unknown[:, None] * rest) / size[:, None]

    # Among these items, the checked ones leave no doubt.
    undrawn = (checks < unknown)[own] * (1 - 1 / np.maximum(part * unknown[own], 1))
    cluster = sample.item if population.cluster is None else population.cluster[sample.item]
    endless = _Draws.of(cluster, own, part * (unknown / size)[own], n_groups)
    draws = endless if beyond else endless._replace(part=endless.part * np.sqrt(undrawn))
    error = residual - shift[own]
    variance, skew, freedom = draws.moments(error, residual - overall)
    reducible = endless.moments(error, residual - overall)[0]
    spread = None
    if beyond:
        fitted = np.where(known[:, None], predicted, lam * predicted + shift[group])
        spread = (fitted - estimate[group]) / size[group, None]
    influence = _influence(population, sample.item, draws.part[:, None] * error, spread)
    if beyond:
        together = np.stack([_squares(influence(k)) for k in range(len(lam))], 1)
        variance = variance + np.maximum(together - draws.own_moment(error, 2), 0)

    if population.are_shares:
        # The worst that an item can do is to contradict a sure prediction.
        surprises = -lam * predicted.max(0) - shift, 1 - lam * predicted.min(0) - shift
        often, widest = _SURPRISE, (0.0, 1.0)
    else:
        surprises, often, widest = (low - rest, high - rest), _SURPRISE / n_groups, _UNBOUNDED
    z = special.stdtrit(freedom, 1 - RISK / 2)[:, None]
    down, up = (
        _reach(*draws.with_surprise(variance, skew, surprise, often), z, sign)
        for sign, surprise in zip((-1, 1), surprises, strict=True)
    )
    too_few = (checks == 0) | (len(truth) < _LEAST_CHECKED)
    unbounded = (too_few & ((checks < unknown) | beyond))[:, None]
    estimate = estimate.clip(*widest)
    lower = np.where(unbounded, widest[0], estimate - down).clip(*widest)
    upper = np.where(unbounded, widest[1], estimate + up).clip(*widest)
    if population.add_up:
        estimate = _adding_up(estimate, (upper - lower) ** 2)
        lower, upper = np.minimum(lower, estimate), np.maximum(upper, estimate)
    shared = None if population.cluster is None else influence
    return Means(estimate, lower, upper, variance, reducible, lam, shared)


def differences(means: Means, left: np.ndarray, right: np.ndarray) -> Means:
    """The mean of each ``left`` group less that of its ``right`` one.

    The bounds are made from those of the two means, so they keep their skew (Zou and Donner 2008).
    Groups that share documents err together, which narrows their gap.
    """
    correlation = np.zeros((len(left), len(means.slope)))
    if means.influence is not None:
        for k, terms in enumerate(map(means.influence, range(len(means.slope)))):
            scale = np.sqrt(np.maximum(_squares(terms), means.variance[:, k]))
            covariance, both = (terms.T @ terms).toarray()[left, right], scale[left] * scale[right]
            correlation[:, k] = covariance / np.where(both > 0, both, 1)

    def joint(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        finite = np.isfinite(a + b)
        a, b = np.where(finite, a, 0), np.where(finite, b, 0)
        return np.where(finite, np.sqrt((a**2 + b**2 - 2 * correlation * a * b).clip(0)), np.inf)

    down, up = means.estimate - means.lower, means.upper - means.estimate
    gap, deviation = means.estimate[left] - means.estimate[right], np.sqrt(means.variance)
    return Means(
        gap,
        gap - joint(down[left], up[right]),
        gap + joint(up[left], down[right]),
        joint(deviation[left], deviation[right]) ** 2,
        means.reducible[left] + means.reducible[right],
        means.slope,
    )


def checks_needed(means: Means, checked: int, width: float) -> np.ndarray:
    """How many random checks in all should bring each interval to this width.

    It is infinite where the items are too few, and NaN where no check says anything yet.
    """
    now = means.upper - means.lower
    with np.errstate(divide="ignore", invalid="ignore"):
        excess = means.variance * (1 - (width / now) ** 2) / means.reducible
        needed = np.where(excess < 1, checked / (1 - excess), np.inf)
        # Where no check has differed from the prediction, the width falls as their number grows.
        needed = np.where(means.reducible > 1e-12 * now**2, needed, checked * now / width)
    return np.where(now <= width, checked, np.where(np.isfinite(now), np.ceil(needed), np.nan))


class _Draws(NamedTuple):
    """How the checked items enter the groups' means. A cell is one group's items in one cluster.

    An item adds its error, times its ``part``, to the error of its group's mean.
    """

    cell: np.ndarray
    group_of_cell: np.ndarray
    group: np.ndarray
    part: np.ndarray
    n_groups: int

    @classmethod
    def of(cls, cluster: np.ndarray, group: np.ndarray, part: np.ndarray, n: int) -> "_Draws":
        cells, cell = np.unique(cluster.astype(np.int64) * n + group, return_inverse=True)
        return cls(cell, cells % n, group, part, n)

    def own_moment(self, error: np.ndarray, power: int) -> np.ndarray:
        by_cell = _sums(error, self.cell, len(self.group_of_cell), self.part)
        return _sums(by_cell**power, self.group_of_cell, self.n_groups)

    def moments(self, error: np.ndarray, total: np.ndarray) -> tuple[np.ndarray, ...]:
        """The second and third moments of the means, partly pooled, and the degrees of freedom.

        ``error`` is around each group's mean, and ``total`` around that of all the groups.
        """
        cells = np.bincount(self.group_of_cell, minlength=self.n_groups)
        free = np.maximum(cells - 1, 0)[:, None]
        unbiased = cells[:, None] / np.maximum(free, 1)
        # One degree of freedom went to the slope.
        unbiased = unbiased * (1 + 1 / max(free.sum() - 1, 1))
        found = []
        for power in 2, 3:
            scale = np.bincount(self.group, self.part**power, len(cells))[:, None]
            each = self.own_moment(error, power) * unbiased / np.where(scale > 0, scale, 1)
            counted = free * (scale > 0)
            pooled = ((counted * each).sum(0) + (total**power).mean(0)) / (counted.sum() + 1)
            found.append(scale * (free * each + _POOLED * pooled) / (free + _POOLED))
        freedom = np.minimum((free[:, 0] + _POOLED) ** 2 / np.maximum(free[:, 0], 1), free.sum())
        return *found, np.maximum(freedom, 1)

    def with_surprise(
        self, variance: np.ndarray, skew: np.ndarray, size: np.ndarray, often: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The moments with ``often`` more items that are off by ``size``, of the most weight."""
        heaviest = np.zeros(self.n_groups)
        np.maximum.at(heaviest, self.group, self.part)
        term = heaviest[:, None] * size
        return variance + often * term**2, skew + often * term**3


def _reach(variance: np.ndarray, skew: np.ndarray, z: np.ndarray, sign: int) -> np.ndarray:
    """How far the mean may lie on one side. Its variance there is ``variance + d skew / variance``.

    For values of 0 and 1 that is Wilson's interval, but for a term in d².
    """
    lean = sign * z**2 * skew / np.where(variance > 0, 2 * variance, 1)
    return lean + np.sqrt(lean**2 + z**2 * variance)


def _slope(
    f: np.ndarray,
    truth: np.ndarray,
    group: np.ndarray,
    weight: np.ndarray,
    everywhere: np.ndarray,
    scale: float,
) -> np.ndarray:
    """The λ of least variance, within groups. One more item, of no use, steadies it.

    It never stretches the predictions past the ``scale``, which is the range of the truths.
    """
    size, square = int(group.max()) + 1, (weight / weight.mean())[:, None] ** 2
    x, y = (v - group_means(v, group, size, weight)[group] for v in (f, truth))
    spread, span = (square * x**2).sum(0) + everywhere.var(0), np.ptp(everywhere, axis=0)
    slope = (square * x * y).sum(0) / np.where(span > 0, spread, np.inf)
    return slope.clip(0, scale / np.where(span > 0, span, 1))


def _influence(
    population: Population, item: np.ndarray, terms: np.ndarray, spread: np.ndarray | None
) -> Callable[[int], sparse.csr_array]:
    """``terms`` come from drawing the checked items, and ``spread`` from drawing all the items."""
    group = population.group
    cluster = np.arange(len(group)) if population.cluster is None else population.cluster
    rows = item if spread is None else np.append(item, np.arange(len(group)))
    values = terms if spread is None else np.vstack([terms, spread])
    shape = int(cluster.max()) + 1, int(group.max()) + 1
    return lambda k: sparse.csr_array((values[:, k], (cluster[rows], group[rows])), shape)


def _squares(matrix: sparse.csr_array) -> np.ndarray:
    return np.asarray(matrix.power(2).sum(0))


def _filled(population: Population, n_groups: int) -> np.ndarray:
    """Where the crowd says nothing, its mean for the group stands in, and so shifts nothing."""
    predicted, group = population.predicted.astype(float), population.group
    if not (silent := np.isnan(predicted).any(1)).any():
        return predicted
    usual = group_means(np.nan_to_num(predicted), group, n_groups, ~silent & ~population.known)
    return np.where(silent[:, None], usual[group], predicted)


def _ends(population: Population, predicted: np.ndarray, truth: np.ndarray) -> tuple[float, float]:
    """The lowest and the highest value that an item is thought to take."""
    if population.are_shares:
        return 0.0, 1.0
    seen = truth if np.ptp(truth) else np.vstack([truth, predicted])
    return float(seen.min()), float(seen.max())


def _adding_up(shares: np.ndarray, doubt: np.ndarray) -> np.ndarray:
    """Each class has its own λ, so the shares miss 1 a little. The least certain take up most."""
    shares, total = shares.clip(0, 1), doubt.sum(1, keepdims=True)
    moved = shares + (1 - shares.sum(1, keepdims=True)) * doubt / np.where(total > 0, total, 1)
    return moved.clip(0) / moved.clip(0).sum(1, keepdims=True)


def _sums(
    values: np.ndarray, group: np.ndarray, size: int, weight: np.ndarray | None = None
) -> np.ndarray:
    weight = np.ones(len(group)) if weight is None else weight.astype(float)
    return sparse.csr_array((weight, (group, np.arange(len(group)))), (size, len(group))) @ values
