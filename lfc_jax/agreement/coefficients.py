"""Raw agreement, Fleiss' kappa, Gwet's AC1 and Krippendorff's alpha.

Each is a ratio of sums over items, so its value with any one cluster left out is a subtraction.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from lfc_jax.agreement.distances import Distances, Nominal, ordinal_distances, usual_distances
from lfc_jax.agreement.intervals import (
    Interval,
    coefficient_interval,
    jackknife_variance,
    ratio,
    share_interval,
)
from lfc_jax.agreement.overlap import Overlap, overlap_of
from lfc_jax.annotations import Annotations


def krippendorff_alpha(annotations: Annotations, *, ordinal: bool = False) -> float:
    """``1 − observed disagreement / expected disagreement``: 1 is perfect, and 0 is chance.

    The distance between two classes is 0 or 1, between two numbers their squared difference, and
    between two sets Jaccard's ``1 − |A ∩ B| / |A ∪ B|``. With ``ordinal``, it is the squared
    difference of the mid-ranks of the numbers, or of the classes' codes.

    Items with one worker are left out. A worker's answers to one item share one vote, by weight,
    and are not compared with each other. The result is NaN if no item has two workers, or if all
    their answers are the same.

    Past 4,096 different sets, the expected disagreement is taken from a fixed sample of four
    million pairs, which gives about three decimals.

    >>> krippendorff_alpha(Annotations.create([0, 0, 1, 1], [0, 1, 0, 2], [0, 0, 1, 1]))
    1.0
    """
    a = annotations
    if not a.has_sets and a.label.ndim != 1:
        raise ValueError("agreement needs classes, sets or numbers; make each token an item")
    if a.has_sets and ordinal:
        raise ValueError("ordinal alpha needs classes or numbers; sets have no order")
    answers = overlap_of(a)
    return alpha_of(
        answers, partial(ordinal_distances, weight=answers.weight) if ordinal else usual_distances
    )


def gwet_ac1(annotations: Annotations) -> float:
    """``(agreement − chance) / (1 − chance)``, where chance is ``Σ π (1 − π) / (classes − 1)``.

    ``π`` is a class's share of the answers. Unlike kappa and alpha, AC1 stays high when one class
    has nearly all of them. It rises with ``n_classes``, which counts the classes that nobody gave.

    Items with one worker are left out, of the shares too, and a worker's answers to one item share
    one vote. The result is NaN if no item has two workers, or if there is only one class.

    References:
        Gwet 2008, "Computing inter-rater reliability and its variance in the presence of high
        agreement".

    >>> round(gwet_ac1(Annotations.create([0, 0, 1, 1], [0, 1, 0, 1], [0, 0, 0, 1])), 2)
    0.2
    """
    label = annotations.label
    if label.ndim != 1 or not np.issubdtype(label.dtype, np.integer):
        raise ValueError("AC1 needs one class for each answer")
    if not len((answers := overlap_of(annotations)).vote):
        return float("nan")
    return float(Disagreement(answers, Nominal(answers.label)).ac1(annotations.n_classes).value)


def alpha_of(answers: Overlap, distances: Callable[[np.ndarray], Distances]) -> float:
    """`krippendorff_alpha` of arrays on the host, under the distances between their labels."""
    if not answers.varies:
        return float("nan")
    return float(Disagreement(answers, distances(answers.label)).alpha().value)


class Disagreement:
    """The distances between different workers' answers, summed for each item."""

    def __init__(self, answers: Overlap, distances: Distances) -> None:
        self.answers, self.distances, self.workers = answers, distances, answers.workers
        self.clusters = answers.item_cluster.max() + 1
        n_votes, n_items = len(answers.vote_item), len(self.workers)
        # A worker's repeated answers to an item are not compared with each other.
        self.own: np.ndarray = np.zeros(n_items)
        if len(answers.vote) > n_votes:
            by_vote = distances.within(answers.vote, answers.weight, n_votes)
            self.own = np.bincount(answers.vote_item, by_vote)
        self.within = distances.within(answers.item, answers.weight, n_items)
        self.between = self.within - self.own

    def raw(self) -> Interval:
        """The share of an item's pairs of workers who agree, averaged over the items."""
        apart, items = self._mean_distance(), self._sums(np.ones(len(self.workers)))
        share = 1 - ratio(apart, items)
        return share_interval(share[0], jackknife_variance(share[1:]), self.clusters)

    def kappa(self) -> Interval:
        """Fleiss' kappa. Every item counts alike, in the raw agreement and in the class shares."""
        items = self._sums(np.ones(len(self.workers)))
        chance = self._all_pairs(1 / self.workers)
        kappa = 1 - ratio(self._mean_distance() * items, chance, items[0])
        return self._with_interval(kappa, chance[0] / items[0] ** 2)

    def ac1(self, n_classes: int) -> Interval:
        """Gwet's AC1, for nominal distances. Every item counts alike, as in `kappa`."""
        items = self._sums(np.ones(len(self.workers)))
        varied = ratio(self._all_pairs(1 / self.workers), items**2)
        room = 1 - ratio(varied, np.asarray(n_classes - 1))
        return self._with_interval(1 - ratio(self._mean_distance(), items * room), room[0])

    def alpha(self) -> Interval:
        """Krippendorff's alpha. Every vote counts alike."""
        votes, observed = self._sums(self.workers), self._sums(self.between / (self.workers - 1))
        expected = self._all_pairs(np.ones(len(self.workers))) - self._sums(self.own)
        alpha = 1 - ratio(observed * (votes - 1), expected, expected[0] / votes[0])
        return self._with_interval(alpha, expected[0] / (votes[0] * (votes[0] - 1)))

    def _mean_distance(self) -> np.ndarray:
        return self._sums(self.between / (self.workers * (self.workers - 1)))

    def _sums(self, of_items: np.ndarray) -> np.ndarray:
        """The sum over all items, and then with each cluster left out."""
        return of_items.sum() - np.append(0, self.answers.by_cluster(of_items))

    def _all_pairs(self, item_weight: np.ndarray) -> np.ndarray:
        """Likewise the sum over all pairs of answers, whichever items they are to."""
        item, cluster = self.answers.item, self.answers.item_cluster
        weight = self.answers.weight * item_weight[item]
        to_all = np.bincount(cluster[item], weight * self.distances.to_all(weight))
        if self.clusters == len(cluster):
            inside = self.answers.by_cluster(self.within * item_weight**2)
        else:
            inside = self.distances.within(cluster[item], weight, self.clusters)
        return to_all.sum() - np.append(0, 2 * to_all - inside)

    def _with_interval(self, values: np.ndarray, by_chance: float) -> Interval:
        trials = by_chance * self.workers.sum() if self.distances.bounded else None
        variance = jackknife_variance(values[1:])
        return coefficient_interval(values[0], variance, self.clusters, trials)
