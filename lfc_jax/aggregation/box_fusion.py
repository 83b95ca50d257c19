"""From all workers' boxes on each image to one set: by a vote, or by the models of the workers."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from lfc_jax import em
from lfc_jax._numerics import by_size, ragged
from lfc_jax.aggregation.box_matching import SAME_CLUSTER, Boxes, cluster, match
from lfc_jax.aggregation.box_workers import Images, Names, find_objects, name_boxes, place_boxes
from lfc_jax.annotations import Annotations

F = TypeVar("F")

LEAST_CONFIDENCE = 0.4
"""A box raises the expected F1 if its chance is above half of that F1, which is about 0.8."""


class Drawings(NamedTuple):
    """An answer is what one worker drew on one image, which may be nothing."""

    image: np.ndarray
    """Of each answer, in order. Every image has one."""
    worker: np.ndarray
    boxes: Boxes
    """These are owned by the answers."""
    n_workers: int
    n_classes: int
    """This is 1 if there are no classes."""
    known: np.ndarray
    """For each image, whether its true boxes are known."""
    gold: Boxes
    """These are owned by the images."""

    @property
    def checked(self) -> np.ndarray:
        """For each image, whether it has gold or several workers."""
        again = (np.diff(self.image) == 0) & (np.diff(self.worker) != 0)
        return self.known | (np.bincount(self.image[1:], again, len(self.known)) > 0)


class Fused(NamedTuple):
    """A row for each cluster of boxes, in the order of the images."""

    boxes: Boxes
    confidence: np.ndarray
    kept: np.ndarray
    votes: np.ndarray
    """How many answers drew it."""
    cluster: np.ndarray
    """For each worker's box, its cluster."""
    real: np.ndarray
    """The chance that it is an object, wherever exactly that lies and whatever its class."""
    unseen: np.ndarray
    """For each image, the expected number of objects that nobody drew."""
    convergence: dict[str, em.Convergence]
    """For each model, by what it is of."""


def vote_boxes(drawings: Drawings) -> Fused:
    """Keep the clusters that half of an image's answers drew, at their median sides.

    The class is the commonest, and the confidence is the share of the answers that gave it.
    """
    found = _Clusters.of(drawings)
    names, candidate = found.names(drawings)
    votes = np.bincount(candidate, minlength=len(names.label))
    best = _best(np.asarray(names.cluster), np.where(names.is_gold, np.inf, votes))
    answers, known = (
        np.bincount(drawings.image)[found.first.owner],
        drawings.known[found.first.owner],
    )
    kept = np.where(known, found.is_gold, 2 * found.votes >= answers)
    confidence = np.where(known, found.is_gold, votes[best] / answers)
    boxes = found.first._replace(label=np.asarray(names.label)[best])
    unseen = np.zeros(len(drawings.known))
    return Fused(boxes, confidence, kept, found.votes, found.cluster, kept * 1.0, unseen, {})


def fuse_boxes(drawings: Drawings, *, max_iter: int = 100, tol: float = 1e-4) -> Fused:
    """Keep the clusters that are likely objects, by `lfc_jax.aggregation.box_workers`.

    The confidence is the chance that a box is an object, lies on it and has its class.
    """
    if not len(drawings.boxes.owner):
        return vote_boxes(drawings)
    found, boxes = _Clusters.of(drawings), drawings.boxes
    first, worker = found.first, drawings.worker[boxes.owner]
    sizes = len(first.owner), drawings.n_workers, drawings.n_classes

    def fit(model: Callable[..., F], label: np.ndarray, counts: np.ndarray, more: object) -> F:
        weight = counts[found.cluster].astype(np.float32)
        a = Annotations(found.cluster, worker, label, weight, *sizes)  # type: ignore[arg-type]
        return by_size(32 * len(worker), partial(model, max_iter=max_iter, tol=tol), a, more)

    answers = np.bincount(drawings.image)
    busy = 1 + np.bincount(drawings.image[boxes.owner], minlength=len(answers)) / answers
    arrays = first.owner, drawings.image, drawings.worker, drawings.checked, busy / busy.mean()
    images = Images(*arrays, drawings.known, found.is_gold)  # type: ignore[arg-type]
    seeing = fit(find_objects, boxes.label, drawings.checked[first.owner], images)

    comparable = found.is_gold | (found.votes > 1)
    size = np.tile(first.corners[:, 2:] - first.corners[:, :2], 2)
    offsets = ((boxes.corners - first.corners[found.cluster]) / size[found.cluster]).astype("f4")
    placing = fit(place_boxes, offsets, comparable, found.is_gold)
    # No side may cross the middle, or go further than any box did, which may be off the image.
    corners = first.corners + np.clip(placing.offset, -0.45, 0.45) * size
    reach = np.full((len(answers), 2), -np.inf)
    np.maximum.at(reach, drawings.image[boxes.owner], boxes.corners[:, 2:])
    least, most = min(boxes.corners.min(), 0), np.tile(reach[first.owner], 2)
    corners = np.where(found.is_gold[:, None], corners, corners.clip(least, most))

    real, label = np.asarray(seeing.real, float), first.label
    confidence = real * np.asarray(placing.near)
    convergence = {"misses and inventions": seeing.convergence, "placing": placing.convergence}
    kept = confidence >= LEAST_CONFIDENCE
    if drawings.n_classes > 1:
        names, candidate = found.names(drawings)
        naming = fit(name_boxes, candidate, comparable, names)
        best = _best(np.asarray(names.cluster), posterior := np.asarray(naming.posterior))
        label, confidence = np.asarray(names.label)[best], confidence * posterior[best]
        convergence["naming"] = naming.convergence
    fused, unseen = Boxes(first.owner, corners, label), np.asarray(seeing.unseen, float)
    confidence = np.where(found.is_gold, 1, confidence.clip(0, 1))
    return Fused(fused, confidence, kept, found.votes, found.cluster, real, unseen, convergence)


class _Clusters(NamedTuple):
    cluster: np.ndarray
    """For each worker's box."""
    first: Boxes
    """For each cluster, its gold box or its median sides."""
    votes: np.ndarray
    is_gold: np.ndarray

    @classmethod
    def of(cls, drawings: Drawings) -> "_Clusters":
        """On a known image, each gold box is a cluster, and so is each box that matches none."""
        boxes, gold, image = drawings.boxes, drawings.gold, drawings.image[drawings.boxes.owner]
        known = drawings.known[image]
        # Numbers that no two clusters share: the gold boxes', the free clusters', the rest.
        key = len(gold.owner) + len(image) + np.arange(len(image))
        key[~known] = len(gold.owner) + cluster(boxes.where(~known), drawings.image)
        rows = Boxes(gold.owner, gold.corners, np.arange(len(gold.owner))).of_each(drawings.image)
        theirs = rows._replace(label=gold.label[rows.label])
        partner = match(boxes.where(known), theirs, SAME_CLUSTER, by_class=False)
        key[np.flatnonzero(known)[partner >= 0]] = rows.label[partner[partner >= 0]]
        key, owner = np.append(key, np.arange(len(gold.owner))), np.append(image, gold.owner)
        stride = int(key.max(initial=0)) + 1
        _, example, numbers = np.unique(owner.astype(np.int64) * stride + key, True, True)
        number, of_gold = np.split(numbers.astype(np.int32), [len(image)])

        votes = np.bincount(number, minlength=len(example))
        drawn, start = votes > 0, ragged.starts(votes)[votes > 0]
        median = np.zeros((len(votes), 4))
        for side, values in enumerate(boxes.corners.T):
            values, n = values[np.lexsort((values, number))], votes[drawn]
            median[drawn, side] = (values[start + (n - 1) // 2] + values[start + n // 2]) / 2
        label, is_gold = np.append(boxes.label, gold.label)[example], np.zeros(len(votes), bool)
        median[of_gold], label[of_gold], is_gold[of_gold] = gold.corners, gold.label, True
        return cls(number, Boxes(owner[example], median, label), votes, is_gold)

    def names(self, drawings: Drawings) -> tuple[Names, np.ndarray]:
        """The classes given to each cluster, and which of those each worker's box gave."""
        k, of_gold = drawings.n_classes, np.flatnonzero(self.is_gold)
        given = self.cluster.astype(np.int64) * k + drawings.boxes.label
        true = of_gold * k + self.first.label[of_gold]
        keys, candidate = np.unique(np.append(given, true), return_inverse=True)
        names = Names(keys // k, keys % k, np.isin(keys, true), self.is_gold)  # type: ignore[arg-type]
        return names, candidate[: len(given)]


def _best(group: np.ndarray, score: np.ndarray) -> np.ndarray:
    """The row with the highest score in each group. Of tied rows, the first."""
    order = np.lexsort((-score, group))
    return order[np.diff(group[order], prepend=-1) != 0]
