"""The answers that can be compared: those to items that two or more workers answered."""

from dataclasses import dataclass

import numpy as np

from lfc_jax.agreement.distances import cells
from lfc_jax.annotations import Annotations


@dataclass(frozen=True)
class Overlap:
    """Votes, items and clusters are numbered from 0 without gaps.

    A vote is one worker on one item, whose answers share a weight of 1. A cluster is what was
    sampled, and what the jackknife leaves out: an item, or the sentence of a token.
    """

    label: np.ndarray
    weight: np.ndarray
    vote: np.ndarray
    """Of each answer."""
    vote_item: np.ndarray
    vote_worker: np.ndarray
    """The workers keep their own codes."""
    item_cluster: np.ndarray

    @property
    def item(self) -> np.ndarray:
        """Of each answer."""
        return self.vote_item[self.vote]

    @property
    def workers(self) -> np.ndarray:
        """How many answered each item."""
        return np.bincount(self.vote_item).astype(float)

    @property
    def varies(self) -> bool:
        """Whether any two answers differ."""
        return bool((self.label != self.label[:1]).any())

    def by_cluster(self, of_items: np.ndarray) -> np.ndarray:
        """The sum over each cluster's items."""
        return np.bincount(self.item_cluster, of_items)


def overlap_of(annotations: Annotations) -> Overlap:
    """Of annotations on a device, with each item a cluster of its own."""
    a = annotations
    item, worker, label, weight = (np.asarray(x) for x in (a.item, a.worker, a.label, a.weight))
    return overlap(item, worker, label, weight)


def overlap(
    item: np.ndarray,
    worker: np.ndarray,
    label: np.ndarray,
    weight: np.ndarray,
    cluster: np.ndarray | None = None,
) -> Overlap:
    """``cluster`` has a number for each item. Without it, each item is a cluster of its own."""
    rows = np.flatnonzero(weight > 0)
    vote_item, vote_worker, vote = cells(item[rows], worker[rows])
    shared = np.bincount(vote_item) > 1
    counted = shared[vote_item]
    rows, vote = rows[counted[vote]], (counted.cumsum() - 1)[vote[counted[vote]]]
    items = np.flatnonzero(shared)
    share = weight[rows].astype(float)
    return Overlap(
        label=label[rows],
        weight=share / np.bincount(vote, share)[vote],
        vote=vote,
        vote_item=(shared.cumsum() - 1)[vote_item[counted]],
        vote_worker=vote_worker[counted],
        item_cluster=np.unique(items if cluster is None else cluster[items], return_inverse=True)[
            1
        ],
    )
