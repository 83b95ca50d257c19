"""Each worker's accuracy, with an interval, and a flag for those who should not be relied on.

Scoring an answer by its probability flatters the worker, whose own vote helped to make that
probability, by an amount that depends on the method. So that score only sets each worker's weight
in a new vote, in which the worker's own part is known and can be taken out.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv

from lfc_jax.quality.answers import Answers
from lfc_jax.quality.screening import uninformative

GUESSING = "no better than guessing"

# A guesser's accuracy is never shown to be below chance, only close to it: within this share of
# the way from guessing to perfection.
_GUESSING_MARGIN = 0.2
_MOST_ROUNDS = 3
_TOLERANCE = 0.04


class _Part(NamedTuple):
    """Some annotations, of the items in ``span``. ``item`` counts from its start."""

    span: slice
    item: np.ndarray
    worker: np.ndarray
    label: np.ndarray


def assess_workers(crowd: Answers, probabilities: np.ndarray) -> dict[str, np.ndarray]:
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

    for _ in range(_MOST_ROUNDS):
        hits, doubt = np.zeros((2, len(n)))
        log_odds = np.log(assumed / (1 - assumed))
        for part in _parts(crowd, checked):
            right = _held(part, _vote(crowd, part, log_odds, heard, prior, probabilities))
            hits += np.bincount(part.worker, right, len(n))
            doubt += np.bincount(part.worker, right * (1 - right), len(n))
        # The missing information (Louis 1982) lowers the effective number of answers. It is also
        # the part of `hits` that comes from `assumed`, through the worker's own vote.
        missing = np.minimum(doubt / (assumed * (1 - assumed)), n)
        effective = n - missing
        hits = np.clip(hits - missing * assumed, 0, effective)
        accuracy = (hits + 1) / (effective + 2)
        # Each estimate holds the other workers at `assumed`, so together they overshoot. Take a
        # half step and repeat, until the crowd's mean accuracy has settled.
        if abs(n @ (accuracy - assumed)) <= _TOLERANCE * n.sum():
            break
        assumed = (assumed + accuracy) / 2
    lower, upper = betaincinv(hits + 1, effective - hits + 1, [[0.05], [0.95]])
    flag[heard & _guessing(crowd, checked, prior, n, accuracy, upper)] = GUESSING
    return {
        "annotations": answers,
        "accuracy": accuracy,
        "accuracy_lower": lower,
        "accuracy_upper": upper,
        "mean_set_size": ticks / np.maximum(answers, 1),
        "flag": flag,
    }


def checkable(crowd: Answers) -> np.ndarray:
    """Which annotations another worker or a gold label can check."""
    return _count(crowd, np.ones(crowd.n_workers, bool))[2]


def pooled_confusion(crowd: Answers, probabilities: np.ndarray) -> np.ndarray:
    """``[true, given]``: the expected count among checkable answers. A set's ticks share one."""
    k = crowd.n_classes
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


def _count(crowd: Answers, heard: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each worker's answers and ticks, and which annotations something else can check.

    A worker's repeats cannot check each other, so only the last of them counts.
    """
    n = crowd.n_workers
    answers, ticks = np.zeros(n, np.int64), np.zeros(n)
    checked = np.empty(len(crowd.item), bool)
    for rows in crowd.blocks():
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


def _parts(crowd: Answers, keep: np.ndarray) -> Iterator[_Part]:
    for rows in crowd.blocks():
        columns = crowd.item[rows], crowd.worker[rows], crowd.label[rows]
        item, worker, label = columns if keep[rows].all() else (x[keep[rows]] for x in columns)
        if len(item):
            span = slice(int(item[0]), int(item[-1]) + 1)
            yield _Part(span, item - np.intp(span.start), worker.astype(np.intp), label)


def _held(part: _Part, probabilities: np.ndarray) -> np.ndarray:
    """The probability that each answer is, or holds, the true class."""
    if part.label.ndim == 2:
        return np.einsum("nk,nk->n", probabilities[part.item], part.label).clip(0, 1)
    n_items, k = probabilities.shape
    if probabilities.flags.f_contiguous:
        return probabilities.T.take(part.label * np.intp(n_items) + part.item)
    return probabilities.take(part.item * k + part.label)


def _vote(
    crowd: Answers,
    part: _Part,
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


def _guessing(
    crowd: Answers,
    checked: np.ndarray,
    prior: np.ndarray,
    n: np.ndarray,
    accuracy: np.ndarray,
    upper: np.ndarray,
) -> np.ndarray:
    """Who does about as well as the same answers would, dealt to the items at random, or worse."""
    room = 1 - prior @ prior
    if not crowd.has_sets and upper.min() >= prior.max() + _GUESSING_MARGIN * room:
        return np.zeros(len(n), bool)
    chance = np.zeros(len(n))
    for part in _parts(crowd, checked):
        luck = part.label @ prior if crowd.has_sets else prior.take(part.label)
        chance += np.bincount(part.worker, luck, len(n))
    chance /= np.maximum(n, 1)
    margin = _GUESSING_MARGIN * np.minimum(room, 1 - chance)
    # Skill can only show where there is room for it, and a few answers demonstrate nothing.
    telling = n * margin >= 1
    return telling & (upper < chance + margin) & (accuracy < chance + margin / 2)
