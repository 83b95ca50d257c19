"""Where a result's labels depart from the plain vote."""

from typing import NamedTuple

import numpy as np

from lfc_jax.answers import Answers, tally

_TIE = 1e-6


class Departures(NamedTuple):
    """Gold items are left out of all of these."""

    items: int
    differing: int
    """The items whose label does not lead the vote, nor share the lead."""
    tied: int
    """The other items on which the vote has no single winner."""
    overruled: np.ndarray
    """Those of them whose several workers all gave one answer, which does not hold the label."""
    voted: np.ndarray
    """For each class, the items on which it alone leads the vote."""
    labelled: np.ndarray


def departures(crowd: Answers, labels: np.ndarray) -> Departures:
    """Every answer of every worker has one vote here."""
    k = crowd.n_classes
    free = np.ones(crowd.n_items, bool) if crowd.gold is None else ~np.asarray(crowd.gold.known)
    differing, tied, overruled, voted = 0, 0, [], np.zeros(k, np.int64)
    for rows in crowd.blocks():
        item, label, worker = crowd.item[rows], crowd.label[rows], crowd.worker[rows]
        first, n = int(item[0]), int(item[-1] - item[0]) + 1
        item, span = item - np.intp(first), slice(first, first + n)
        if crowd.has_sets:
            row, tick = np.nonzero(label)
            votes = np.bincount(tick * n + item[row], 1 / np.bincount(row)[row], k * n)
        else:
            votes = np.bincount(label * np.intp(n) + item, minlength=k * n)
        # Classes first: NumPy reduces a short last axis slowly.
        votes = votes.reshape(k, n)
        leads, own = votes >= votes.max(0) - _TIE, (labels[span], np.arange(n))
        differs = ~leads[own] & free[span]
        differing += int(differs.sum())
        clear = leads.sum(0) == 1
        tied += int((~clear & ~differs & free[span]).sum())
        voted += (leads & clear & free[span]).sum(1)
        if (unnamed := differs & (votes[own] == 0)).any():
            same_item, changes = item[1:] == item[:-1], label[1:] != label[:-1]
            changes = changes.any(1) if crowd.has_sets else changes
            several, split = (
                np.bincount(item[1:], same_item & x, n) > 0
                for x in (worker[1:] != worker[:-1], changes)
            )
            overruled.append(first + np.flatnonzero(unnamed & several & ~split))
    labelled = np.bincount(labels[free], minlength=k)
    found = np.concatenate([np.zeros(0, np.intp), *overruled])
    return Departures(int(free.sum()), differing, tied, found, voted, labelled)


def departures_of_ticks(crowd: Answers, ticked: np.ndarray) -> Departures:
    """Where several classes can be true. A label differs if any of its classes does."""
    free = np.ones(ticked.shape, bool) if crowd.gold is None else np.asarray(crowd.gold.label) < 0
    n = np.bincount(crowd.item, minlength=crowd.n_items)[:, None]
    votes = tally(crowd.item, crowd.n_items) @ crowd.label
    support = np.where(ticked, votes, n - votes)
    several = np.bincount(
        crowd.item[1:], (np.diff(crowd.item) == 0) & (np.diff(crowd.worker) != 0), len(n)
    )
    differs = (free & (2 * support < n)).any(1)
    return Departures(
        int(free.any(1).sum()),
        int(differs.sum()),
        int(((free & (2 * support == n)).any(1) & ~differs).sum()),
        np.flatnonzero((free & (support == 0)).any(1) & (several > 0)),
        (free & (2 * votes > n)).sum(0),
        (free & ticked).sum(0),
    )
