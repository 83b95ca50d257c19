"""What the default makes of checked labels. Only a random sample says anything about the rest."""

from enum import Enum
from functools import partial
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Array, Bool, Float, Int
from scipy.special import ndtr

from lfc_jax._numerics import xp
from lfc_jax.auto.settings import Settings
from lfc_jax.metrics import chance_if_random

_NEWTON_STEPS = 12
_MOST_NUMBERS = 2**18
# Under the logarithm, a probability is at least this. Gold labels are sometimes wrong too.
_FLOOR = 0.01
# Even a unanimous crowd is expected to be right only this often.
_MOST_SUPPORT = 0.9


class Sample(Enum):
    """What the gold items look like, beside all the items. A value says why they are not random."""

    RANDOM = ""
    MISTAKES = "the crowd is wrong on too many of them"
    DOUBTFUL = "the workers disagree on them more than on the rest"
    UNLIKE = "they are easier than the rest, or have other labels"


def mostly_mistakes(right: np.ndarray, support: float, settings: Settings) -> bool:
    """Whether the vote is right on far fewer gold items than the workers' ``support`` suggests.

    ``right`` is by gold item, and a tie has a share of it. ``support`` is the share of all the
    answers that go with the vote.
    """
    return bool(right.mean() < settings.least_gold_accuracy * min(support, _MOST_SUPPORT))


def chance_of_no_small_error(errors: np.ndarray, noise: float) -> float:
    """The chance that normal errors with this mean and deviation would all lie so far from 0.

    Random errors have a deviation of at least ``noise``, which the ratings themselves show.
    """
    least, mean, deviation = np.abs(errors).min(), errors.mean(), max(errors.std(), noise)
    if not deviation:
        return 1.0
    return float((1 - np.ptp(ndtr((np.array([-least, least]) - mean) / deviation))) ** len(errors))


def kind_of_sample(
    support: np.ndarray, label: np.ndarray, known: np.ndarray, settings: Settings
) -> Sample:
    """Compare the ``known`` items with all, by the workers' agreement and by the vote's label."""
    sample = np.flatnonzero(known)
    if chance_if_random(support.round(6), sample) < settings.gold_significance:
        doubtful = support[sample].mean() < support.mean()
        return Sample.DOUBTFUL if doubtful else Sample.UNLIKE
    if chance_if_random(label, sample) < settings.gold_significance:
        return Sample.UNLIKE
    return Sample.RANDOM


class Recalibration(NamedTuple):
    """``softmax(sharpness × log(posterior) + vote × shares + bias)``."""

    sharpness: Float[Array, ""]
    vote: Float[Array, ""]
    bias: Float[Array, " classes"]

    def __call__(self, posterior: Array, shares: Array) -> Array:
        return xp.softmax(self.sharpness * _log(posterior) + self.vote * shares + self.bias)


@partial(jax.jit, static_argnames="settings")
def recalibration(
    posterior: Float[Array, "items classes"],
    shares: Float[Array, "items classes"],
    truth: Int[Array, " items"],
    known: Bool[Array, " items"],
    settings: Settings,
) -> Recalibration:
    """The most probable one on the known items, under normal priors around no change.

    Of very many known items, an even sample is used.
    """
    n, k = posterior.shape
    size = min(n, max(_MOST_NUMBERS // k, 1))
    stride = xp.maximum(-(-known.sum() // size), 1)
    rows = xp.first_true(known & ((xp.cumsum(known) - 1) % stride == 0), size)
    counted, rows = (rows < n)[:, None], xp.minimum(rows, n - 1)
    x, y = xp.stack([_log(posterior[rows]), shares[rows]], -1), xp.one_hot(truth[rows], k)
    start = xp.asarray([1.0] + [0.0] * (k + 1))
    sharpness, vote, bias = settings.gold_deviations
    precision = xp.asarray([sharpness, vote] + [bias] * k) ** -2

    def newton(_: int, w: Array) -> Array:
        p = xp.softmax(xp.matmul(x, w[:2]) + w[2:]) * counted
        centred, miss = x - (p[..., None] * x).sum(1, keepdims=True), y * counted - p
        gradient = xp.concatenate([xp.einsum("nk,nkf->f", miss, x), miss.sum(0)])
        slopes = xp.einsum("nk,nkf,nkg->fg", p, centred, centred)
        both = xp.einsum("nk,nkf->kf", p, centred)
        hessian = xp.block([[slopes, both.T], [both, xp.diag(p.sum(0)) - xp.matmul(p.T, p)]])
        step = xp.linalg.solve(hessian + xp.diag(precision), gradient - precision * (w - start))
        return w + step / xp.maximum(xp.abs(step).max(), 1)

    w = xp.fori_loop(0, _NEWTON_STEPS, newton, start)
    return Recalibration(w[0], w[1], w[2:])


def _log(posterior: Array) -> Array:
    return xp.log(posterior + _FLOOR / posterior.shape[-1])
