"""Pairwise votes on the host, and what a fit leaves unexplained in them."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

# Workers have tastes of their own only if the evidence is this many standard errors.
_SIGNIFICANT = 2.5
_REWEIGHINGS = 4
_ROUNDING = 1e-9


class Votes(NamedTuple):
    """As `lfc_jax.ranking.Comparisons`, with no weights and no padding."""

    left: np.ndarray
    right: np.ndarray
    outcome: np.ndarray
    worker: np.ndarray
    n_items: int
    n_workers: int
    prompt: np.ndarray | None = None
    """A code for what each vote's items were compared on, if that is known."""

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

    def one_vote_each(self) -> np.ndarray:
        """Each vote's weight, such that a worker's votes on one pair and one prompt sum to 1."""
        if self.prompt is None:
            return np.ones(len(self.left))
        low, high = np.minimum(self.left, self.right), np.maximum(self.left, self.right)
        voice = _joined(_joined(low, high), _joined(self.worker, self.prompt))
        return 1 / np.bincount(voice)[voice]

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


def taste_weights(
    cells: np.ndarray, pull: np.ndarray, curvature: np.ndarray, prompt: np.ndarray | None = None
) -> np.ndarray:
    """Each vote's weight, given that a worker's votes on one item share that worker's taste for it.

    ``pull`` and ``curvature`` are the first derivative of each vote's log-likelihood in the left
    score, and minus the second. The variance of the tastes is found from the products of the pulls
    within a cell, and the weight is 1 over the design effect. What the votes on one ``prompt``
    share is no taste, so their products are left out.
    """
    cell, pulls, both = cells.ravel(), np.append(pull, -pull), np.tile(curvature, 2)
    part = np.arange(len(cell)) if prompt is None else _joined(cell, np.tile(prompt, 2))
    near_pull, near = np.bincount(part, pulls)[part], np.bincount(part, both)[part]
    information = np.bincount(cell, both)
    products = np.bincount(cell, pulls) ** 2 - np.bincount(cell, pulls * near_pull)
    expected = information**2 - np.bincount(cell, both * near)
    variance = 0.0
    for _ in range(_REWEIGHINGS):
        weight = (1 + variance * information) ** -2
        variance = max((weight * products).sum(), 0) / max((weight * expected).sum(), 1e-9)
    # Without tastes, the products scatter about 0 with a variance of twice the expected.
    deviation = np.sqrt(2 * (weight**2 * expected.clip(0)).sum())
    if (weight * products).sum() <= _SIGNIFICANT * deviation + _ROUNDING:
        return np.ones(len(pull))
    return 1 / (1 + variance * (information[cells] - near.reshape(2, -1)).mean(0))


def _joined(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """A code for each combination of two codes."""
    return np.unique(
        first.astype(np.int64) * (int(second.max()) + 1) + second, return_inverse=True
    )[1]
