"""Pairwise votes on the host, and what a fit leaves unexplained in them."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

# Workers have tastes of their own only if the evidence is this many standard errors.
_SIGNIFICANT = 2.5
_REWEIGHINGS = 4


class Votes(NamedTuple):
    """As `lfc_jax.ranking.Comparisons`, with no weights and no padding."""

    left: np.ndarray
    right: np.ndarray
    outcome: np.ndarray
    worker: np.ndarray
    n_items: int
    n_workers: int

    def by_item(self, values: np.ndarray) -> np.ndarray:
        """The sum over each item's votes."""
        return sum(np.bincount(side, values, self.n_items) for side in (self.left, self.right))  # type: ignore[return-value]

    def by_worker(self, values: np.ndarray) -> np.ndarray:
        """The sum over each worker's votes."""
        return np.bincount(self.worker, values, self.n_workers)

    def keys(self) -> np.ndarray:
        """A number for each vote, which only equal votes share."""
        pair = (self.worker.astype(np.int64) * self.n_items + self.left) * self.n_items + self.right
        return 3 * pair + (2 * self.outcome).astype(np.int64)

    def groups(self) -> np.ndarray:
        """For each item, a number that it shares with all that a chain of votes joins it to."""
        edges = np.ones(len(self.left), bool), (self.left, self.right)
        return sparse.csgraph.connected_components(
            sparse.coo_array(edges, (self.n_items,) * 2), directed=False
        )[1]

    def cells(self) -> np.ndarray:
        """A code for each worker and item, as ``[2, votes]``: the left item's, then the right's."""
        keys = self.worker.astype(np.int64) * self.n_items + np.stack([self.left, self.right])
        return np.unique(keys, return_inverse=True)[1].reshape(2, -1)


def taste_weights(cells: np.ndarray, pull: np.ndarray, curvature: np.ndarray) -> np.ndarray:
    """Each vote's weight, given that a worker's votes on one item share that worker's taste for it.

    ``pull`` and ``curvature`` are the first derivative of each vote's log-likelihood in the left
    score, and minus the second. The variance of the tastes is found from the products of the pulls
    within a cell, and the weight is 1 over the design effect.
    """
    cell, both = cells.ravel(), np.tile(curvature, 2)
    information = np.bincount(cell, both)
    products = np.bincount(cell, np.append(pull, -pull)) ** 2 - np.bincount(
        cell, np.tile(pull**2, 2)
    )
    expected = information**2 - np.bincount(cell, both**2)
    variance = 0.0
    for _ in range(_REWEIGHINGS):
        weight = (1 + variance * information) ** -2
        variance = max((weight * products).sum(), 0) / max((weight * expected).sum(), 1e-9)
    # Without tastes, the products scatter about 0 with a variance of twice the expected.
    if (weight * products).sum() <= _SIGNIFICANT * np.sqrt(
        2 * (weight**2 * expected.clip(0)).sum()
    ):
        return np.ones(len(pull))
    return 1 / (1 + variance * (information[cells].mean(0) - curvature))
