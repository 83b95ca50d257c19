"""Medoids, for answers of which only a distance is known. They are found on the host."""

from typing import NamedTuple

import numpy as np

from lfc_jax.answers import Answers, Distance

_ROUNDS = 5
_CHANCE_PAIRS = 2**12


class Medoids(NamedTuple):
    """A similarity is 1 between equal answers, and 0 from the distance of unrelated ones on."""

    row: np.ndarray
    """For each item, the answer that is its label."""
    support: np.ndarray
    """For each item, the weighted mean similarity of its answers to that one."""
    similarity: np.ndarray
    """For each answer, its weighted mean similarity to other workers'; NaN if there are none."""


def medoids(answers: Answers, distance: Distance) -> Medoids:
    """Each item's answer with the least total distance to the others. Every item needs an answer.

    References:
        Kaufman and Rousseeuw, "Finding groups in data", 1990.

    >>> said = Answers(np.zeros(3, int), np.arange(3), np.array([1.0, 2.0, 9.0]), 1, 3, 0)
    >>> medoids(said, lambda one, other: abs(one - other)).row.tolist()
    [1]
    """
    return _Pairs.of(answers, distance).medoids(np.ones(answers.n_workers))


def weighted_medoids(answers: Answers, distance: Distance) -> Medoids:
    """`medoids`, in which a worker counts by the square of their similarity to the others.

    References:
        Braylan and Lease, "Modeling and aggregation of complex annotations via annotation
        distances", WWW 2020, also choose an answer by distances and by workers' reliability.
    """
    pairs, weight = _Pairs.of(answers, distance), np.ones(answers.n_workers)
    for _ in range(_ROUNDS):
        similarity = pairs.medoids(weight).similarity
        checked = ~np.isnan(similarity)
        worker, similarity = answers.worker[checked], similarity[checked]
        total, n = (np.bincount(worker, x, len(weight)) for x in (similarity, None))
        weight = ((total + 1) / (n + 2)) ** 2
    return pairs.medoids(weight)


class _Pairs(NamedTuple):
    """Every ordered pair of answers to one item, an answer with itself included."""

    answers: Answers
    one: np.ndarray
    other: np.ndarray
    distance: np.ndarray
    similarity: np.ndarray

    @classmethod
    def of(cls, answers: Answers, distance: Distance) -> "_Pairs":
        one, other = answers.rows_of(answers.item)
        apart = np.asarray(distance(answers.label[one], answers.label[other]), float)
        drawn = np.random.default_rng(0).integers(len(answers.item), size=(2, _CHANCE_PAIRS))
        by_chance = float(np.mean(distance(*(answers.label[rows] for rows in drawn)))) or 1.0
        return cls(answers, one, other, apart, np.maximum(1 - apart / by_chance, 0))

    def medoids(self, weight: np.ndarray) -> Medoids:
        item, worker = self.answers.item, self.answers.worker
        weight = weight[worker[self.other]]

        def mean(values: np.ndarray, weight: np.ndarray) -> np.ndarray:
            total = np.bincount(self.one, weight)
            return np.bincount(self.one, weight * values) / np.where(total > 0, total, np.nan)

        order = np.lexsort((mean(self.distance, weight), item))
        row = order[np.searchsorted(item, np.arange(self.answers.n_items))]
        by_others = weight * (worker[self.one] != worker[self.other])
        return Medoids(row, mean(self.similarity, weight)[row], mean(self.similarity, by_others))
