"""The items' content as evidence: a classifier's held-out scores set each item's class prior.

This is the idea of Raykar's method and of JL-C. An item's score is made without that item, or the
classifier would hand each posterior back to itself. Arrays are ``[rows, decisions, classes]``: an
item or a token is one decision among its classes, and an item with several labels has many.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from lfc_jax.annotations import Annotations
from lfc_jax.auto.settings import DEFAULTS, Settings, ramp
from lfc_jax.ridge import Learner, Ridge

_MOST_NUMBERS = 2**18
_SCALING_STEPS = 8
# Scores of unit deviation are multiplied by at least the first of these, and at most the second.
_SLOPES = 0.01, 12.0
# No one item may outweigh the rest in choosing the slope.
_OUTLIER_RATE = 1e-3
_LEAST_PRIOR = 1e-6
_TINY = 1e-9

Refit = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From each row's prior, and posteriors to start from, to the posteriors of a model of workers."""


class Opinion(NamedTuple):
    """What the content alone says, as logits or as a number for each row."""

    held_out: np.ndarray
    predictor: Ridge
    """The same outputs for new rows."""
    disagrees: np.ndarray
    """The rows on which it clearly departs from the crowd's answers."""
    deviation: float | np.ndarray | None = None
    """Of a true number around its prediction."""


def signal(learner: Learner, targets: np.ndarray) -> float:
    """By how many standard errors the held-out scores predict the targets better than chance."""
    products = (learner.held_out(targets) * (targets - targets.mean(0))).sum(1, dtype=float)
    return float(products.sum() / (np.sqrt(np.square(products).sum()) or 1))


def lone_reliability(
    learner: Learner, votes: np.ndarray, a: Annotations, settings: Settings
) -> np.ndarray:
    """The share of each worker's answers that are no guesses, as far as the content shows.

    Workers who all depart from the content alike may be right about its exceptions. So only one
    who agrees with it less than the best workers do is shown to be careless.
    """
    rows = np.flatnonzero((a.weight > 0) & (a.item < len(votes)))
    worker, weight, scores = a.worker[rows], a.weight[rows], learner.held_out(votes)
    agreed = (scores - scores.mean(0))[a.item[rows], a.label[rows]]
    n, usual = np.bincount(worker, weight, a.n_workers), np.average(agreed, weights=weight)
    excess, noise = np.bincount(worker, weight * (agreed - usual), len(n)), agreed.var()
    freedom = np.count_nonzero(n) - 1
    beyond = (excess**2 / np.maximum(n, _TINY)).sum() / (noise or 1) - freedom
    if freedom < 1 or beyond <= 0 or usual <= 0:
        return np.ones(len(n))
    own = usual + excess / (n + (n.sum() - n @ n / n.sum()) / beyond)
    best = np.quantile(own[worker], settings.best_workers)
    shown = ramp(float(beyond / np.sqrt(2 * freedom + 2)), *settings.careless_z)
    return 1 - shown * (1 - np.clip(own / best, 0, 1))


def in_rounds(
    learner: Learner,
    plain: np.ndarray,
    baseline: np.ndarray,
    rounds: int,
    refit: Refit | None = None,
    settings: Settings = DEFAULTS,
) -> tuple[np.ndarray, np.ndarray, Opinion]:
    """Learn the scores from the posteriors, and the posteriors from the scores, in turn.

    Args:
        learner: Of the rows.
        plain: The posteriors without content.
        baseline: The prior that those had: one for all rows, or one for each.
        rounds: With 0 the posteriors stay. With many, similar items make each other overconfident.
        refit: Without it, the workers stay as they were estimated, and only the prior changes.

    Returns:
        The posteriors, their prior, and the content's opinion.
    """
    shares = plain.mean(0, float) + _TINY
    lift = np.broadcast_to(np.log(baseline + _TINY) - np.log(shares), plain.shape)
    posterior, prior = plain, np.broadcast_to(baseline, plain.shape)

    def scores() -> tuple[np.ndarray, np.ndarray]:
        evidence = _normalised(posterior / (prior + _TINY))
        return learner.held_out(_flat(posterior)).reshape(plain.shape), evidence

    for _ in range(rounds):
        score, evidence = scores()
        slope, intercept = calibrate(score, evidence, shares, lift)
        prior = softmax(slope * score + intercept + lift, -1).astype(np.float32) + _LEAST_PRIOR
        first = _normalised(prior * evidence)
        # From certain posteriors, EM would think every worker perfect and never move.
        posterior = first if refit is None else refit(prior, 0.9 * first + 0.1 * prior)
    score, evidence = scores()
    slope, intercept = calibrate(score, _normalised(evidence * np.exp(lift)), shares, 0 * lift)
    logits = slope * score + intercept
    factors = np.diag(np.broadcast_to(slope, shares.shape).ravel())
    predictor = learner.fit(_flat(posterior)).then(factors, intercept.ravel())
    plausible = plain >= settings.plausible_share * plain.max(-1, keepdims=True)
    disagrees = ((softmax(logits, -1) * plausible).sum(-1) < settings.disagreement).any(1)
    return posterior, prior, Opinion(_flat(logits), predictor, disagrees)


def calibrate(
    scores: np.ndarray, evidence: np.ndarray, shares: np.ndarray, offset: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each decision's slope and intercepts: its logits are ``slope × score + intercept + offset``.

    The slope gives the answers, whose likelihood under each class is ``evidence``, their highest
    probability. The intercepts hold the classes to their ``shares``, so that content can say which
    items have a class, and cannot make a class vanish.
    """
    size = max(_MOST_NUMBERS // scores.shape[-1], 2048)
    rows = np.random.default_rng(0).permutation(len(scores))[:size]
    each = [
        _calibrate_one(scores[rows, d], evidence[rows, d], shares[d], offset[rows, d])
        for d in range(len(shares))
    ]
    slopes, intercepts = zip(*each, strict=True)
    return np.array(slopes)[:, None], np.array(intercepts)


def _calibrate_one(
    scores: np.ndarray, evidence: np.ndarray, shares: np.ndarray, offset: np.ndarray
) -> tuple[float, np.ndarray]:
    from scipy.optimize import minimize_scalar

    scores, unit = scores.astype(float), 1 / (float(scores.std()) or 1)
    floor = _OUTLIER_RATE * (evidence @ shares) + _TINY**2

    def at(log_slope: float) -> tuple[float, np.ndarray]:
        odds, factor = softmax(np.exp(log_slope) * unit * scores + offset, 1), shares
        for _ in range(_SCALING_STEPS):
            factor = shares / ((1 / (odds @ factor)) @ odds / len(odds) + _TINY)
        likelihood = (odds * evidence) @ factor / (odds @ factor)
        return -np.log(likelihood + floor).sum(), np.log(factor)

    best = minimize_scalar(lambda x: at(x)[0], bounds=np.log(_SLOPES), options={"xatol": 0.01}).x
    return float(np.exp(best) * unit), at(best)[1]


def numbers_with_content(
    learner: Learner, mean: np.ndarray, variance: np.ndarray
) -> tuple[np.ndarray, np.ndarray, Opinion]:
    """Normal posteriors whose common prior gives way to one around each item's prediction."""
    centre, targets = mean.mean(), mean[:, None]
    spread = mean.var() + variance.mean() or 1.0
    score = learner.held_out(targets)[:, 0].astype(float)
    # A posterior mean shows this much of its truth's departure from the centre.
    shown = np.clip(1 - variance / spread, 0, 1) * score
    slope = max(shown @ (mean - centre) / (shown @ shown or 1), 0)
    predicted = slope * score
    left = max(spread - predicted.var(), 0.1 * spread)
    scale = 1 / (1 + variance * (1 / left - 1 / spread))
    moved = centre + scale * (mean - centre + variance * predicted / left)
    predictor = learner.fit(targets).then(np.array([[slope]]), np.array([centre]))
    disagrees = np.abs(mean - centre - predicted) > 2 * np.sqrt(left + variance)
    opinion = Opinion((centre + predicted)[:, None], predictor, disagrees, float(np.sqrt(left)))
    return np.where(variance > 0, moved, mean), scale * variance, opinion


def _flat(x: np.ndarray) -> np.ndarray:
    return x.reshape(len(x), -1)


def _normalised(x: np.ndarray) -> np.ndarray:
    return x / x.sum(-1, keepdims=True)
