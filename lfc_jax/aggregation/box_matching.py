"""Match boxes by their overlap: one set with another, and all workers' boxes into clusters.

This runs on the host, on all the images at once. A box is ``x1, y1, x2, y2``.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from lfc_jax._numerics import ragged

SAME_OBJECT = 0.5
"""The overlap from which a box counts as right, as in PASCAL VOC."""
SAME_CLUSTER = 0.2
"""The overlap from which a box may be a loose drawing of a cluster's object."""

_PASSES = 3
_BLOCK_PAIRS = 2**19
_MOST_CHOICES = 8
# Boxes of different classes must overlap by so much more, to be taken for one object.
_OTHER_CLASS_PENALTY = 0.25


class Boxes(NamedTuple):
    """Boxes that are sorted by their ``owner``, which is an image or an answer."""

    owner: np.ndarray
    corners: np.ndarray
    """``[boxes, 4]``"""
    label: np.ndarray
    """The code of each box's class, which is 0 if there are no classes."""

    def where(self, rows: np.ndarray) -> "Boxes":
        return Boxes(*(x[rows] for x in self))

    def of_each(self, owners: np.ndarray) -> "Boxes":
        """The boxes of each of these owners in turn, who are numbered anew."""
        start = np.searchsorted(self.owner, owners)
        place, position = ragged.places(np.searchsorted(self.owner, owners, "right") - start)
        return self.where(start[place] + position)._replace(owner=place)


def overlap(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The intersection over the union of each pair of boxes.

    >>> overlap(np.array([[0.0, 0, 2, 2]]), np.array([[1.0, 0, 3, 2]])).round(3).tolist()
    [0.333]
    """
    (left, top, right, bottom), (x1, y1, x2, y2) = one.T, other.T
    width = np.maximum(np.minimum(right, x2) - np.maximum(left, x1), 0)
    both = width * np.maximum(np.minimum(bottom, y2) - np.maximum(top, y1), 0)
    return np.asarray(both / ((right - left) * (bottom - top) + (x2 - x1) * (y2 - y1) - both))


def match(one: Boxes, other: Boxes, least: float = SAME_OBJECT, *, by_class: bool) -> np.ndarray:
    """For each box of ``one``, its partner among the same owner's in ``other``, or -1.

    Pairs that overlap by ``least`` or more are taken from the closest down, and no box is in two.
    With ``by_class``, partners must have the same class.
    """
    start = np.searchsorted(other.owner, one.owner)
    size = np.searchsorted(other.owner, one.owner, "right") - start
    penalty = np.inf if by_class else _OTHER_CLASS_PENALTY
    return _partners(one, other.corners, other.label, start, size, least, penalty)


def cluster(boxes: Boxes, image: np.ndarray, least: float = SAME_CLUSTER) -> np.ndarray:
    """Number the clusters of boxes that seem to be of one object, in the order of their images.

    ``boxes`` are owned by answers, and ``image`` has the image of each answer, in order. An
    image's answers take turns to match their boxes with the means of its clusters, or to start
    new ones, so no cluster has two boxes of one answer. In later passes each answer first takes
    its boxes out, which undoes most of the effect of the order.
    """
    of_image = image[boxes.owner]
    sizes = np.bincount(of_image, minlength=image[-1] + 1)
    turn = (np.arange(len(image)) - np.searchsorted(image, image))[boxes.owner]
    turns = np.split(np.argsort(turn, kind="stable"), np.bincount(turn).cumsum()[:-1])
    # A pass begins with no more clusters than boxes, and each box starts one more at most.
    first, n_places = 2 * ragged.starts(sizes), 2 * len(of_image)
    place, used = np.full(len(of_image), -1), np.zeros(len(sizes), int)
    mean, members = np.zeros((n_places, 4)), np.zeros(n_places, np.int32)
    label = np.zeros(n_places, boxes.label.dtype)
    for again in range(_PASSES):
        for rows in filter(len, turns):
            own, images = boxes.where(rows), of_image[rows]
            if again:
                at = place[rows]
                members[at] -= 1
                mean[at] += (mean[at] - own.corners) / np.maximum(members[at], 1)[:, None]
                mean[at[members[at] == 0]] = 0
            at = _partners(
                own, mean, label, first[images], used[images], least, _OTHER_CLASS_PENALTY
            )
            alone = images[at < 0]
            new = first[alone] + used[alone] + np.arange(len(alone)) - np.searchsorted(alone, alone)
            at[at < 0], label[new] = new, own.label[at < 0]
            np.add.at(used, alone, 1)
            place[rows] = at
            members[at] += 1
            mean[at] += (own.corners - mean[at]) / members[at, None]
        kept, example, number = np.unique(place, return_index=True, return_inverse=True)
        used = np.bincount(of_image[example], minlength=len(sizes))
        owner, position = ragged.places(used)
        packed = first[owner] + position
        for column in (mean, members, label):
            values = column[kept]
            column[:] = 0
            column[packed] = values
        place = packed[number]
    return number


def _partners(
    one: Boxes,
    corners: np.ndarray,
    label: np.ndarray,
    start: np.ndarray,
    size: np.ndarray,
    least: float,
    class_penalty: float,
) -> np.ndarray:
    """Each box may be matched with one of the ``size`` rows of ``corners`` from its ``start``."""
    edges = []
    for rows in _blocks(size):
        box, position = ragged.places(size[rows])
        box = box + rows.start
        rival = start[box] + position
        # Most pairs lie apart, which two of their sides show.
        near = (one.corners[box, 0] < corners[rival, 2]) & (corners[rival, 0] < one.corners[box, 2])
        box, rival = box[near], rival[near]
        score = overlap(one.corners[box], corners[rival])
        score -= np.where(one.label[box] == label[rival], 0, class_penalty)
        found = np.flatnonzero(score >= least)
        found = found[np.lexsort((-score[found], box[found]))]
        found = found[
            np.arange(len(found)) - np.searchsorted(box[found], box[found]) < _MOST_CHOICES
        ]
        edges.append((box[found], rival[found], score[found]))
    partner = np.full(len(size), -1)
    if not edges:
        return partner
    box, rival, score = map(np.concatenate, zip(*edges, strict=True))
    order = np.argsort(-score, kind="stable")
    box, rival = box[order], rival[order]
    while len(box):
        # A pair that is the best of both its boxes is one that a greedy matching would take.
        taken = _is_first(box) & _is_first(rival)
        partner[box[taken]] = rival[taken]
        free = (partner[box] < 0) & ~np.isin(rival, rival[taken])
        box, rival = box[free], rival[free]
    return partner


def _blocks(size: np.ndarray) -> Iterator[slice]:
    """Runs of rows whose sizes add up to about `_BLOCK_PAIRS`."""
    edges = np.flatnonzero(np.diff(size.cumsum() // _BLOCK_PAIRS, prepend=-1))
    return (slice(*pair) for pair in pairwise([*edges.tolist(), len(size)]))


def _is_first(values: np.ndarray) -> np.ndarray:
    first = np.zeros(len(values), bool)
    first[np.unique(values, return_index=True)[1]] = True
    return first
