"""What ticks show where several classes can be true, and whether they look as if several are."""

import numpy as np

from lfc_jax.analysis.workers import checkable
from lfc_jax.answers import Answers, tally

_TIMES_CHANCE, _SPARE_PAIRS = 2, 10


def tick_counts(crowd: Answers, truth: np.ndarray) -> np.ndarray:
    """``[4, workers, classes]``: the true ticks, true classes, ticks and answers that are checked.

    ``truth`` is each class's probability on each item.
    """
    counts, checked = np.zeros((4, crowd.n_workers, crowd.n_classes)), checkable(crowd)
    for block in crowd.blocks():
        rows = np.flatnonzero(checked[block]) + block.start
        ticks, true = crowd.label[rows], truth[crowd.item[rows]]
        by_worker = tally(crowd.worker[rows], crowd.n_workers)
        counts += [by_worker @ x for x in (ticks * true, true, ticks, np.ones_like(true))]
    return counts


def several_look_true(crowd: Answers) -> bool:
    """Whether two workers who share one tick on an item share a second far more than by chance.

    A candidate set's further ticks are doubts, which workers share far less than true classes.
    """
    crowd = crowd.sample()
    pairs = np.flatnonzero((np.diff(crowd.item) == 0) & (np.diff(crowd.worker) != 0))
    one, other = (crowd.label[np.concatenate(x)] for x in ([pairs, pairs + 1], [pairs + 1, pairs]))
    strangers = np.random.default_rng(0).permutation(other)
    shared, by_chance = ((one & x)[one.sum(1) > 1].sum(1) for x in (other, strangers))
    expected = (shared > 0).sum() * ((by_chance > 1).sum() + 1) / ((by_chance > 0).sum() + 1)
    return bool((shared > 1).sum() > _TIMES_CHANCE * expected + _SPARE_PAIRS)
