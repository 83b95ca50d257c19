"""How the work was handed out, as far as the annotations show.

A worker's own answers cannot tell a biased worker from one who was sent unusual items. The other
answers to the same items can: with items dealt at random, they look alike for every worker.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from lfc_jax.answers import Answers, tally
from lfc_jax.auto.screening import constant_workers
from lfc_jax.auto.settings import DEFAULTS, Settings, ramp

_MAJORITY = 0.5 + 1e-6


class Assignment(NamedTuple):
    """What `read_assignment` finds. The arrays are by worker."""

    uneven: bool
    """The workers are shown to have met different mixes of the classes."""
    own_mix: np.ndarray
    """Those whose items are not to be taken for a random sample."""
    one_sided: np.ndarray
    """Those who give one answer or none, and answer where the others tend to agree."""
    follow_up: np.ndarray
    """Those who are called in because of earlier answers."""
    reviewer: np.ndarray
    """Those of them who only contradict the earlier answers, or break their ties."""
    disagreement: float
    """How often two answers to an item differ."""
    informative: float
    """From 0 where the workers agree by chance, to 1 where they clearly agree more. It is 1 too if
    the way of asking them hides how well they do."""


def read_assignment(whole: Answers, settings: Settings = DEFAULTS) -> Assignment:
    """Of a large job it reads a sample of the items."""
    crowd, n_workers = whole.sample(), whole.n_workers
    n = np.bincount(crowd.item, minlength=crowd.n_items)
    checked = n[crowd.item] > 1
    nobody = np.zeros(n_workers, bool)
    if not checked.any():
        return Assignment(False, ~nobody, nobody, nobody, nobody, 0.0, 0.0)
    item, worker = crowd.item[checked], crowd.worker[checked]
    own = crowd.shares()[np.flatnonzero(checked)]
    votes = tally(item, crowd.n_items).tocsr() @ own
    by_worker = tally(worker, n_workers).tocsr()
    usual, seen = own.mean(0), np.bincount(worker, minlength=n_workers)
    # An answer's peers have the shares (votes - own) * each, which are too many to lay out.
    each, squares, ticks = 1 / np.maximum(n - 1, 1), own.power(2).sum(1), own.tocoo()
    met = sparse.csr_array((each[item], (worker, item)), (n_workers, crowd.n_items)) @ votes
    gave = by_worker @ own
    met -= sparse.csr_array(
        (each[item[ticks.row]] * ticks.data, (worker[ticks.row], ticks.col)), met.shape
    )
    of_peers = each**2 @ ((n - 2) * votes.power(2).sum(1)) + each[item] ** 2 @ squares
    variance = max(of_peers / len(item) - usual @ usual, 1e-12)
    excess = met.toarray() - seen[:, None] * usual
    chi_square = (excess**2).sum(1) / np.maximum(seen, 1) / variance
    # One who answers every item has met all there are, whatever the others' habits.
    chi_square *= 1 - np.minimum(np.bincount(crowd.worker, minlength=n_workers) / (n > 0).sum(), 1)
    stands_out = chi_square > np.maximum(
        settings.worker_chi_square, settings.worker_variance * seen
    )

    support = np.bincount(ticks.row, ticks.data * votes[item[ticks.row], ticks.col], len(item))
    agreed = (support - squares) * each[item]
    towards_own = gave.multiply(excess).sum(1) > 0
    one_sided = (chi_square > settings.worker_chi_square) & towards_own
    if one_sided.any():
        one_sided &= constant_workers(whole, settings)[0]
    follow_up = _follow_up(crowd, n, checked, agreed, settings) & ~one_sided
    seconded = by_worker @ (agreed > _MAJORITY)
    reviewer = follow_up & (seconded < settings.most_seconded * seen)
    if reviewer.any():
        # Among many classes a guesser is seldom seconded too, but no less often than by chance.
        others = (votes[item] - own).multiply(each[item, None])
        by_chance = gave @ (others > _MAJORITY).mean(0)
        reviewer &= special.pdtr(seconded, by_chance) < settings.reviewer_by_chance
    ordinary = (seen > 0) & ~follow_up & ~one_sided
    spread, active = (chi_square - 1)[ordinary].sum(), np.count_nonzero(ordinary)
    together = spread > max(
        settings.crowd_z * np.sqrt(2 * active), settings.crowd_variance * seen[ordinary].sum()
    )
    # Where most answers stand alone, the test has little to go by.
    own_mix = ~one_sided & ~follow_up & (stands_out | together | (checked.mean() < 0.5))
    uneven = bool(together or (stands_out & own_mix).any())
    # Items that get more answers for what was said of them show too little agreement.
    informative = ramp(_above_chance(item, agreed, usual @ usual), *settings.chance_z)
    informative = max(informative, float(asked_again_for_cause(crowd, settings)))
    return Assignment(
        uneven, own_mix, one_sided, follow_up, reviewer, 1 - float(agreed.mean()), informative
    )


def _follow_up(
    crowd: Answers, n: np.ndarray, checked: np.ndarray, agreed: np.ndarray, settings: Settings
) -> np.ndarray:
    """The workers who are called in because of earlier answers, such as reviewers.

    Their coming repeats what those answers said, so it must not be counted as evidence too. They
    are absent from the items with the fewest answers, and join workers who are not. Those items
    also have more agreement than theirs, or a single answer.
    """
    fewest = np.quantile(n[n > 0], settings.first_round_share, method="inverted_cdf")
    first_round, total = n[crowd.item] <= fewest, np.bincount(crowd.worker, None, crowd.n_workers)

    def by_worker(values: np.ndarray, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        return np.bincount(crowd.worker[rows], values, crowd.n_workers)

    late = 10 * by_worker(first_round) < total * first_round.mean()
    joined = np.bincount(crowd.item, ~late[crowd.worker], crowd.n_items) > 0
    late &= 2 * by_worker(joined[crowd.item]) > total
    if fewest == 1 or not late.any():
        return late
    item = crowd.item[checked]
    agreement = (np.bincount(item, agreed, crowd.n_items) / np.maximum(n, 1))[item]
    less = by_worker(agreement[first_round[checked]].mean() - agreement, checked)
    return late & (less > 3 * agreement.std() * np.sqrt(total))


def _above_chance(item: np.ndarray, agreed: np.ndarray, chance: float) -> float:
    """The z of each answer's agreement with the others', over the items."""
    excess = np.bincount(item, agreed - chance)
    if agreed.min() > 1 - 1e-6:
        return np.inf
    return float(excess.sum() / (np.sqrt(excess @ excess) or 1))


def asked_again_for_cause(crowd: Answers, settings: Settings = DEFAULTS) -> bool:
    """Whether the first answer decided if an item got more, as where only a "yes" is checked.

    The answers that stand alone then have far other class shares than the rest.
    """
    crowd = crowd.sample()
    checked = (np.bincount(crowd.item)[crowd.item] > 1).astype(np.intp)
    sizes = np.bincount(checked, minlength=2)
    if not sizes.all():
        return False
    alone, rest = (tally(checked, 2) @ crowd.shares()).toarray() / sizes[:, None]
    apart = ((alone - rest) ** 2).sum() / max(1 - alone @ alone, 1 - rest @ rest, 1e-12)
    return bool(
        apart > max(settings.worker_chi_square * (1 / sizes).sum(), settings.worker_variance)
    )
