"""Each worker's accuracy, with an interval, and a flag for those who should not be relied on.

Scoring an answer by its probability flatters the worker, whose own vote helped to make that
probability, by an amount that depends on the method. So that score only sets each worker's weight
in a new vote, in which the worker's own part is known and can be taken out.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from lfc_jax.api.screening import blocks, uninformative
from lfc_jax.io.crowd import Crowd

GUESSING = "no better than guessing"

Z_90 = 1.6448536
# A guesser's accuracy is never shown to be below chance, only close to it: within this share of
# the way from guessing to perfection.
_CLOSE = 0.2
_ROUNDS = 3
_SETTLED = 0.04


class _Answers(NamedTuple):
    """Some annotations, of the items in ``span``. ``item`` counts from its start."""

    span: slice
    item: np.ndarray
    worker: np.ndarray
    label: np.ndarray


def workers_table(crowd: Crowd, probabilities: np.ndarray) -> pd.DataFrame:
    """By worker: the answers, the chance that one holds the true class, its 90% interval, a flag.

    Only answers that another worker or a gold label can check are evidence. With none, the
    accuracy is 0.5 and the interval covers nearly everything.
    """
    flag = uninformative(crowd)
    heard = flag == ""
    answers, ticks, checked = _count(crowd, heard)
    prior = np.einsum("nk->k", probabilities, dtype=float) + 0.1
    prior /= prior.sum()

    n = answers.astype(float)
    if not checked.all():
        n = np.zeros(len(answers))
        for part in _parts(crowd, checked):
            n += np.bincount(part.worker, minlength=len(n))
    assumed = np.ones(len(n))
    for part in _parts(crowd, checked):
        assumed += np.bincount(part.worker, _held(part, probabilities[part.span]), len(n))
    assumed /= n + 2

    for _ in range(_ROUNDS):
        hits, doubt = np.zeros((2, len(n)))
        log_odds = np.log(assumed / (1 - assumed))
        for part in _parts(crowd, checked):
            right = _held(part, _vote(crowd, part, log_odds, heard, prior, probabilities))
            hits += np.bincount(part.worker, right, len(n))
            doubt += np.bincount(part.worker, right * (1 - right), len(n))
        # Doubt about the truth makes the answers worth fewer checked ones (Louis 1982). The same
        # amount measures how much of `hits` only echoes `assumed`, through the worker's own vote.
        echo = np.minimum(doubt / (assumed * (1 - assumed)), n)
        worth = n - echo
        hits = np.clip(hits - echo * assumed, 0, worth)
        accuracy = (hits + 1) / (worth + 2)
        # Each worker was judged as if the others were as assumed. If the crowd as a whole was
        # not, all have taken the whole blame, so meet halfway and vote again.
        if abs(n @ (accuracy - assumed)) <= _SETTLED * n.sum():
            break
        assumed = (assumed + accuracy) / 2
    lower, upper = _beta_interval(hits + 1, worth - hits + 1)
    flag[heard & _guessing(crowd, checked, prior, n, accuracy, upper)] = GUESSING
    columns = {
        "annotations": answers,
        "accuracy": accuracy,
        "accuracy_lower": lower,
        "accuracy_upper": upper,
        "mean_set_size": ticks / np.maximum(answers, 1),
        "flag": flag,
    }
    return pd.DataFrame(columns, crowd.workers)


def rating_error(workers: pd.DataFrame) -> pd.Series:
    """How far one rating leaves the truth: a worker who uses half the scale has twice the noise."""
    return (workers["deviation"] / workers["scale"].abs()).replace(np.inf, np.nan)


def checkable(crowd: Crowd) -> np.ndarray:
    """Which annotations another worker or a gold label can check."""
    return _count(crowd, np.ones(len(crowd.workers), bool))[2]


def pooled_confusion(crowd: Crowd, probabilities: np.ndarray) -> np.ndarray:
    """``[true, given]``: the expected count among checkable answers. A set's ticks share one."""
    k = len(crowd.classes)
    counts = np.zeros((k, k))
    for part in _parts(crowd, checkable(crowd)):
        truth = probabilities[part.span].astype(np.float32)
        if crowd.has_sets:
            row, label = np.nonzero(part.label)
            cell, share = part.item[row] * k + label, 1 / np.bincount(row)[row]
        else:
            cell, share = part.item * k + part.label, None
        counts += truth.T @ np.bincount(cell, share, truth.size).reshape(-1, k).astype(np.float32)
    return counts


def _count(crowd: Crowd, heard: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each worker's answers and ticks, and which annotations something else can check.

    A worker's repeats cannot check each other, so only the last of them counts.
    """
    n = len(crowd.workers)
    answers, ticks = np.zeros(n, np.int64), np.zeros(n)
    checked = np.empty(len(crowd.item), bool)
    for rows in blocks(crowd):
        item, worker = crowd.item[rows], crowd.worker[rows]
        answers += np.bincount(worker, minlength=n)
        if crowd.has_sets:
            ticks += np.bincount(worker, np.einsum("nk->n", crowd.label[rows], dtype=np.int32), n)
        same_item = item[1:] == item[:-1]
        last = np.append(~same_item | (worker[1:] != worker[:-1]), True)
        if last.all() and heard.all():
            others = np.append(same_item, False) | np.append(False, same_item)
        else:
            voice, local = last & heard[worker], item - item[0]
            others = np.bincount(local, voice)[local] > voice
        if crowd.gold is not None:
            others |= np.asarray(crowd.gold.known)[item]
        checked[rows] = last & others
    return answers, ticks if crowd.has_sets else answers, checked


def _parts(crowd: Crowd, keep: np.ndarray) -> Iterator[_Answers]:
    for rows in blocks(crowd):
        columns = crowd.item[rows], crowd.worker[rows], crowd.label[rows]
        item, worker, label = columns if keep[rows].all() else (x[keep[rows]] for x in columns)
        if len(item):
            span = slice(int(item[0]), int(item[-1]) + 1)
            yield _Answers(span, item - np.intp(span.start), worker.astype(np.intp), label)


def _held(part: _Answers, probabilities: np.ndarray) -> np.ndarray:
    """The probability that each answer is, or holds, the true class."""
    if part.label.ndim == 2:
        return np.einsum("nk,nk->n", probabilities[part.item], part.label).clip(0, 1)
    n_items, k = probabilities.shape
    if probabilities.flags.f_contiguous:
        return probabilities.T.take(part.label * np.intp(n_items) + part.item)
    return probabilities.take(part.item * k + part.label)


def _vote(
    crowd: Crowd,
    part: _Answers,
    log_odds: np.ndarray,
    heard: np.ndarray,
    prior: np.ndarray,
    probabilities: np.ndarray,
) -> np.ndarray:
    """The items' posteriors, if workers are right at these odds, and otherwise wrong at random."""
    k, n_items = len(prior), part.span.stop - part.span.start
    if crowd.has_sets:
        size = np.einsum("nk->n", part.label, dtype=np.int32)
        weight = log_odds[part.worker] + np.log(np.maximum(k - size, 1) / size)
        row, label = np.nonzero(part.label)
        cell, weight = label * n_items + part.item[row], (weight * heard[part.worker])[row]
    else:
        cell = part.label * np.intp(n_items) + part.item
        weight = ((log_odds + np.log(max(k - 1, 1))) * heard).take(part.worker)
    # Classes first: NumPy reduces a short last axis slowly.
    score = np.bincount(cell, weight, k * n_items).reshape(k, n_items)
    # A set's unticked classes can settle an item that its votes cannot, so the method's view stays.
    score += np.log(probabilities[part.span].T + 1e-4 if crowd.has_sets else prior[:, None])
    odds = np.exp(score - score.max(0), dtype=np.float32)
    if crowd.gold is not None:
        truth, known = (np.asarray(x)[part.span] for x in crowd.gold)
        odds[:, known] = truth[known] == np.arange(k)[:, None]
    odds /= odds.sum(0)
    return odds.T


def _beta_interval(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The central 90% of Beta(a, b) for a, b ≥ 1, taking the cube root of a gamma to be normal.

    It is at most about 0.01 too wide, and spares every run the import of SciPy.
    """
    va, vb = 1 / (9 * a), 1 / (9 * b)
    middle = (1 - va) * (1 - vb)
    spread = Z_90 * np.sqrt(va * (1 - vb) ** 2 + vb * (1 - va) ** 2 - Z_90**2 * va * vb)
    scale = (1 - vb) ** 2 - Z_90**2 * vb
    low, high = (a / b * ((middle + side * spread) / scale) ** 3 for side in (-1, 1))
    return low / (1 + low), high / (1 + high)


def _guessing(
    crowd: Crowd,
    checked: np.ndarray,
    prior: np.ndarray,
    n: np.ndarray,
    accuracy: np.ndarray,
    upper: np.ndarray,
) -> np.ndarray:
    """Who does about as well as the same answers would, dealt to the items at random, or worse."""
    room = 1 - prior @ prior
    if not crowd.has_sets and upper.min() >= prior.max() + _CLOSE * room:
        return np.zeros(len(n), bool)
    chance = np.zeros(len(n))
    for part in _parts(crowd, checked):
        luck = part.label @ prior if crowd.has_sets else prior.take(part.label)
        chance += np.bincount(part.worker, luck, len(n))
    chance /= np.maximum(n, 1)
    margin = _CLOSE * np.minimum(room, 1 - chance)
    # Skill can only show where there is room for it, and a few answers demonstrate nothing.
    telling = n * margin >= 1
    return telling & (upper < chance + margin) & (accuracy < chance + margin / 2)
