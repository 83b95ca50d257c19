"""Each worker's accuracy, with an interval, and a flag for those who should not be relied on.

An answer scores the probability that the result gives it, so a worker's accuracy is the diagonal of
the confusion that the report draws. Only answers that something else can check are evidence.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import betaincinv

from lfc_jax.answers import Answers
from lfc_jax.auto.assignment import asked_again_for_cause
from lfc_jax.auto.screening import uninformative

GUESSING = "no better than guessing"
NEARLY_CONSTANT = "nearly always the same answer"

SHARED_DEVIATION = 0.045
"""How far the mistakes that workers share leave an accuracy from the one that gold would show."""

# A guesser's accuracy is never shown to be below chance, only close to it: within this share of
# the way from guessing to perfection.
_GUESSING_MARGIN = 0.2
# One whose own vote decides more than this share of the items cannot be judged by those votes.
_MOST_DECIDED = 0.3
# A worker is nearly constant with at most this share of other answers, if the usual one is wrong
# this many times as often. One with more than this share of the possible skill picks the items.
_MOST_VARIED, _TIMES_WRONG, _PICKS_ITEMS = 0.02, 5, 0.3
_LEAST_EFFECTIVE = 0.4
_Z_90 = 1.6448536
_TIE = 1e-5


class Record(NamedTuple):
    """Sums over each worker's checked answers. Those of several batches add up."""

    checked: np.ndarray
    hits: np.ndarray
    skill: np.ndarray
    """The hits beyond what the same answers would score, dealt to the items at random."""
    room: np.ndarray
    """The skill that there was room for."""
    doubt: np.ndarray
    """The variance of the hits, as the truth is uncertain."""
    shared: np.ndarray
    """The answers that only other workers checked, and no gold label."""


class _Part(NamedTuple):
    """Some annotations, of the items in ``span``. ``item`` counts from its start."""

    span: slice
    item: np.ndarray
    worker: np.ndarray
    label: np.ndarray


def assess_workers(
    crowd: Answers,
    probabilities: np.ndarray,
    model: np.ndarray | None = None,
    earlier: np.ndarray | None = None,
    reviewers: np.ndarray | None = None,
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """The columns of the workers' table, and the `Record` of this batch as one array.

    With no checked answer, the accuracy is 0.5 and the interval covers nearly everything.

    Args:
        crowd: The answers.
        probabilities: The result's.
        model: A model's posterior, which a guesser's own vote does not sway. Without one,
            ``probabilities`` are shares of the votes, and their winners are taken for the truth.
        earlier: The record of earlier batches.
        reviewers: The workers who answer only where the others are wrong or tied, so that those
            cannot check them.
    """
    flag = uninformative(crowd)
    answers, ticks, checked = _count(crowd, flag == "")
    if reviewers is not None:
        checked &= ~reviewers[crowd.worker] | crowd.checked[crowd.item]
    own = np.array(_record(crowd, checked, probabilities, model))
    columns = accuracy_columns(own if earlier is None else own + earlier)
    guessing = columns.pop("flag")
    stuck = _nearly_constant(crowd, answers, Record(*own))
    flag = np.where(flag == "", np.where(stuck & (guessing == ""), NEARLY_CONSTANT, guessing), flag)
    sizes = ticks / np.maximum(answers, 1)
    return {"annotations": answers, **columns, "mean_set_size": sizes, "flag": flag}, own


def accuracy_columns(record: np.ndarray) -> dict[str, np.ndarray]:
    """Each worker's accuracy with its 90% interval, and the flag of one who guesses."""
    total = Record(*record)
    n, hits = total.checked, total.hits.clip(0, total.checked)
    accuracy = (hits + 1) / (n + 2)
    guessing = _guessing(total, betaincinv(hits + 1, n - hits + 1, 0.95) - accuracy)
    # The missing information (Louis 1982) lowers the effective number of answers.
    size = 2 + np.maximum(n - total.doubt / (accuracy * (1 - accuracy)), _LEAST_EFFECTIVE * n)
    lower, upper = betaincinv(accuracy * size, (1 - accuracy) * size, [[0.05], [0.95]])
    shared = _Z_90 * SHARED_DEVIATION * total.shared / np.maximum(n, 1)
    return {
        "accuracy": accuracy,
        "accuracy_lower": np.maximum(accuracy - np.hypot(accuracy - lower, shared), 0),
        "accuracy_upper": np.minimum(accuracy + np.hypot(upper - accuracy, shared), 1),
        "flag": np.where(guessing, GUESSING, "").astype(object),
    }


def record_of_counts(
    worker: np.ndarray,
    true: np.ndarray,
    label: np.ndarray,
    weight: np.ndarray,
    n_workers: int,
    k: int,
) -> np.ndarray:
    """The `Record` of answers to items of known truth, all taken as checked by other workers."""
    prior = np.bincount(true, weight, k) / (weight.sum() or 1)
    if label.ndim == 1:
        right, chance = label == true, prior[label]
    else:
        right, chance = label[np.arange(len(true)), true], label @ prior
    n, hits, luck = (np.bincount(worker, weight * x, n_workers) for x in (1, right, chance))
    return np.array(
        Record(n, hits, hits - luck, np.minimum(n * (1 - prior @ prior), n - luck), 0 * n, n)
    )


def winners(shares: np.ndarray) -> np.ndarray:
    """Each item's leading classes, which share a probability of 1."""
    leaders = shares >= shares.max(1, keepdims=True) - _TIE
    return leaders / leaders.sum(1, keepdims=True, dtype=np.float32)


def checkable(crowd: Answers) -> np.ndarray:
    """Which annotations another worker, a gold label or the content can check."""
    return _count(crowd, np.ones(crowd.n_workers, bool))[2]


def scored(crowd: Answers) -> np.ndarray:
    """The answers that workers are judged on: the `checkable` ones, if those are a fair sample.

    Where the first answer decides whether an item gets more, they are the doubtful ones. All the
    answers then count, of any worker who has a checkable one.
    """
    return _scored(crowd, checkable(crowd))


def pooled_confusion(crowd: Answers, probabilities: np.ndarray) -> np.ndarray:
    """``[true, given]``: the expected count among `scored` answers. A set's ticks share one."""
    k = crowd.n_classes
    counts = np.zeros((k, k))
    for part in _parts(crowd, scored(crowd)):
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
        checked[rows] = last & (others | crowd.content_checks)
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


def _record(
    crowd: Answers,
    checked: np.ndarray,
    probabilities: np.ndarray,
    model: np.ndarray | None,
) -> Record:
    prior = np.einsum("nk->k", probabilities if model is None else model, dtype=float) + 0.1
    prior /= prior.sum()
    sums, counted = np.zeros((6, crowd.n_workers)), _scored(crowd, checked)
    for part in _parts(crowd, counted):
        truth = probabilities[part.span]
        held = _held(part, winners(truth) if model is None else truth)
        sway = _own_vote(part, truth) if model is None else held - _held(part, model[part.span])
        chance = part.label @ prior if crowd.has_sets else prior.take(part.label)
        doubt = held * (1 - held)
        columns = [None, held, sway, chance, doubt]
        if crowd.gold is not None:
            known = np.asarray(crowd.gold.known)[part.span][part.item]
            columns = [None, held, sway * ~known, chance, doubt, known]
        for total, values in zip(sums, columns, strict=False):
            total += np.bincount(part.worker, values, len(total))
    if counted is not checked:
        # All the answers make the estimate, but only the checked ones make it precise.
        sums[:5] *= np.bincount(crowd.worker[checked], None, crowd.n_workers) / sums[0].clip(1)
    n, hits, swayed, luck, doubt, by_gold = sums
    judged = swayed <= _MOST_DECIDED * n
    room = np.minimum(n * (1 - prior @ prior), n - luck)
    shared = np.maximum(n - by_gold, 0)
    return Record(n, hits, judged * (hits - swayed - luck), judged * room, doubt, shared)


def _scored(crowd: Answers, checked: np.ndarray) -> np.ndarray:
    if checked.all() or not asked_again_for_cause(crowd):
        return checked
    return (np.bincount(crowd.worker[checked], minlength=crowd.n_workers) > 0)[crowd.worker]


def _own_vote(part: _Part, shares: np.ndarray) -> np.ndarray:
    """How much of each answer's win comes from its own vote. Of sets, this is not worked out."""
    if part.label.ndim == 2 or shares.shape[1] == 1:
        return np.zeros(len(part.item))
    second, best = np.partition(shares, -2, axis=1)[part.item, -2:].T
    own, n = _held(part, shares), np.bincount(part.item)[part.item]
    lead = np.round((own - np.where(own < best, best, second)) * n)
    return (np.sign(lead) - np.sign(lead - 1)) / 2


def _nearly_constant(crowd: Answers, answers: np.ndarray, record: Record) -> np.ndarray:
    """Who keeps to one class, with a few exceptions, though it is often wrong."""
    wrong = record.checked - record.hits
    suspect = (record.skill < _PICKS_ITEMS * record.room) & (wrong > 2 * _TIMES_WRONG)
    if crowd.has_sets or not suspect.any():
        return np.zeros(crowd.n_workers, bool)
    rows = suspect[crowd.worker]
    given = sparse.csr_array(
        (np.ones(rows.sum()), (crowd.worker[rows], crowd.label[rows])),
        (crowd.n_workers, crowd.n_classes),
    )
    varied = answers - given.max(1).toarray().ravel()
    return (
        suspect
        & (varied > 0)
        & (varied <= np.minimum(_MOST_VARIED * answers, wrong / _TIMES_WRONG))
    )


def _guessing(record: Record, reach: np.ndarray) -> np.ndarray:
    """Who does about as well as chance, or worse, in a crowd that does better.

    ``reach`` is how far above the estimate a worker's accuracy may lie.
    """
    margin = _GUESSING_MARGIN * record.room
    # Skill can only show where there is room for it, and a few answers demonstrate nothing.
    near_chance = (margin >= 1) & (record.skill + reach * record.checked < margin)
    near_chance &= record.skill < margin / 2
    # Where nobody seems skilled, it is the labels that are in doubt.
    return near_chance & (record.skill > margin + reach * record.checked).any()
