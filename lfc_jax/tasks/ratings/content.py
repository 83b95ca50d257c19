"""Bring the items' content into an estimate of numbers."""

from dataclasses import replace

import numpy as np

from lfc_jax.aggregation.gaussian import BIAS_PRIOR_COUNT, NOISE_PRIOR_COUNT
from lfc_jax.aggregation.ratings import Normal
from lfc_jax.auto.content import Opinion, numbers_with_content
from lfc_jax.data.crowd import Crowd
from lfc_jax.data.estimate import Note
from lfc_jax.ridge import Learner
from lfc_jax.tasks.ratings.estimate import RatingEstimate, against

# At least this share of the plain means' variance is taken to be the truths' own.
_LEAST_SIGNAL = 0.1
_ALONE = Note(
    "no item has two ratings. Of what the content and the workers' biases leave "
    "unexplained, half is taken to be the workers' noise, so the intervals are only a guess.",
    warns=True,
)


def ratings_with_content(
    crowd: Crowd, plain: RatingEstimate, learner: Learner
) -> tuple[RatingEstimate, Opinion]:
    """As `TakesContent.with_content`. A number that is certain, such as a gold one, stays."""
    before = plain.belief
    free = before.deviation > 0
    mean, variance, said = before.mean, np.where(free, before.own_deviation**2, 0), plain.findings
    shared = np.maximum(before.deviation**2 - variance, 0)
    modelled = bool(plain.changes)
    if not modelled:
        said = [Note("Labels lie between the ratings' means and what the content predicts.")]
        if crowd.answers_per_item().max() == 1 and crowd.trusted is None:
            unbiased, noise = _rated_once(crowd, mean, learner)
            mean, variance, said = np.where(free, unbiased, mean), free * noise, [_ALONE]
        # Plain means have no prior yet, and get the common one.
        spread = max(mean.var() - variance.mean(), _LEAST_SIGNAL * mean.var()) or 1.0
        shrink = spread / (spread + variance)
        mean, variance = mean + (shrink - 1) * (mean - mean.mean()), shrink * variance
    mean, variance, opinion = numbers_with_content(learner, mean, variance)
    own_mean = before.own_mean + mean - before.mean
    own = own_mean, np.where(free, np.sqrt(variance), before.own_deviation)
    return replace(
        plain,
        belief=Normal(mean, np.sqrt(variance + shared), *own),
        workers=plain.workers if modelled else against(crowd, *own),
        findings=said,
    ), opinion


def _rated_once(crowd: Crowd, mean: np.ndarray, learner: Learner) -> tuple[np.ndarray, np.ndarray]:
    """Each item's rating less its worker's bias, and its noise. Only the content shows those."""
    miss = mean - mean.mean() - learner.held_out(mean[:, None])[:, 0]
    worker = np.full(len(mean), len(crowd.workers))
    worker[crowd.item] = crowd.worker
    n = np.bincount(worker)
    bias = np.bincount(worker, miss) / (n + BIAS_PRIOR_COUNT)
    # As much of the biases is believed as chance does not explain.
    chance = miss.var() * n / (n + BIAS_PRIOR_COUNT) ** 2
    bias *= max(1 - (n @ chance) / (n @ bias**2 or 1), 0)
    squares = (miss - bias[worker]) ** 2
    usual = squares.mean()
    each = (np.bincount(worker, squares) + NOISE_PRIOR_COUNT * usual) / (n + NOISE_PRIOR_COUNT)
    return mean - bias[worker], np.maximum(each - usual / 2, usual / 8)[worker]
