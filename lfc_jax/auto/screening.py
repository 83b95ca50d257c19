"""Find the workers whose answers say nothing about the items, from the annotations alone.

A run of one answer is no evidence by itself: where positives are rare, a careful worker can say
``no`` hundreds of times. What counts is keeping to it on items where the others mostly disagree.
"""

import numpy as np

from lfc_jax import answers
from lfc_jax.answers import Answers
from lfc_jax.auto.settings import DEFAULTS, Settings

CONSTANT = "always the same answer"
EVERYTHING = "ticks everything"


def uninformative(crowd: Answers, settings: Settings = DEFAULTS) -> np.ndarray:
    """For each worker, a short reason to ignore the answers, or ``""``."""
    reasons = np.full(crowd.n_workers, "", object)
    suspect, answer = constant_workers(crowd, settings)
    if crowd.anonymous or not suspect.any():
        return reasons
    ticked = crowd.label.any(0) if crowd.has_sets else None
    by_suspect = np.concatenate(
        [np.flatnonzero(suspect[crowd.worker[rows]]) + rows.start for rows in crowd.blocks()]
    )
    distinct, group = np.unique(answer[suspect], axis=0, return_inverse=True)
    group_of = np.full(len(suspect), -1)
    group_of[suspect] = group.ravel()
    row_group = group_of[crowd.worker[by_suspect]]
    for index, given in enumerate(distinct):
        everything = ticked is not None and bool((given == ticked).all())
        found = _constant_against_others(
            crowd, by_suspect[row_group == index], suspect, given, everything, settings
        )
        reasons[found] = EVERYTHING if everything else CONSTANT
    return reasons


def constant_workers(crowd: Answers, settings: Settings) -> tuple[np.ndarray, np.ndarray]:
    """Who gave only one answer, often enough that it could be told, and that answer."""
    n = crowd.n_workers
    answer = np.zeros((n, *crowd.label.shape[1:]), crowd.label.dtype)
    seen, varied = np.zeros(n, np.int64), np.zeros(n, bool)
    for rows in crowd.blocks():
        worker, label = crowd.worker[rows], crowd.label[rows]
        if rows.start:
            still = np.flatnonzero(~varied[worker])
            worker, label = worker[still], label[still]
        worker = worker.astype(np.intp)
        new = seen[worker] == 0 if rows.start else slice(None)
        answer[worker[new]] = label[new]
        differs = label != answer[worker]
        varied[worker[differs.any(1) if crowd.has_sets else differs]] = True
        seen += np.bincount(worker, minlength=n)
        if varied.all():
            break
    return ~varied & (seen >= _least_answers(settings)), answer


def _least_answers(settings: Settings) -> int:
    return int(
        np.ceil(np.log(settings.constant_significance) / np.log(settings.least_dissent_rate))
    )


def _constant_against_others(
    crowd: Answers,
    rows: np.ndarray,
    suspect: np.ndarray,
    given: np.ndarray,
    everything: bool,
    settings: Settings,
) -> np.ndarray:
    """Which workers of ``rows`` kept to ``given`` against the others too often for chance."""
    item, worker = crowd.item[rows], crowd.worker[rows]
    first = np.append(True, (item[1:] != item[:-1]) | (worker[1:] != worker[:-1]))
    items, place = np.unique(item[first], return_inverse=True)
    some = crowd.sample()
    times = np.bincount(some.worker, _along(some.label, given, everything), len(suspect))
    habit = times / np.maximum(np.bincount(some.worker, minlength=len(suspect)), 1)
    same, total, usual = _support(crowd, items, suspect, given, everything, habit)
    shared = np.bincount(worker[first], (total > 0)[place], len(suspect))
    contested = np.bincount(worker[first], (2 * same < total)[place], len(suspect))
    if contested.max() < _least_answers(settings):
        return np.zeros(len(suspect), bool)

    # A rule or a specialist answers only where the others give that answer more than usual.
    agreed, expected, peers = (
        np.bincount(worker[first], x[place], len(suspect)) for x in (same, usual, total)
    )
    room = peers - expected
    noise = settings.screening_z * np.sqrt(expected * room / np.maximum(peers, 1))
    selective = agreed - expected > np.maximum(noise, settings.least_selection_lift * room)

    # How the ordinary workers fare with this answer, each against the rest.
    step = -(-len(crowd.item) // answers.SAMPLE)
    sample = np.arange(0, crowd.n_items, step, dtype=crowd.item.dtype)
    same, total, _ = _support(crowd, sample, suspect, given, everything)
    same, peers = same[total > 1], total[total > 1] - 1
    against = same[2 * (same - 1) <= peers].sum()
    along = (peers + 1 - same)[2 * same <= peers].sum()
    rate = max((against + 1) / (against + along + 2), settings.least_dissent_rate)
    # Even an answer that is always right is outvoted now and then, by the others' slips. Twice the
    # usual rate allows for a worker whose peers are the weaker half of each disagreement.
    outvoted = min(
        2 * (same[2 * (same - 1) < peers].sum() + 1) / (same.sum() + 2), settings.most_outvoted_rate
    )
    excused = shared * outvoted + settings.screening_z * np.sqrt(shared * outvoted * (1 - outvoted))
    return (rate**contested < settings.constant_significance) & (contested > excused) & ~selective


def _support(
    crowd: Answers,
    items: np.ndarray,
    suspect: np.ndarray,
    given: np.ndarray,
    everything: bool,
    habit: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """On each of ``items``: the answers that go along with ``given``, all, and their ``habit``.

    The suspects are left out, so that they cannot vouch for each other.
    """
    same, total, usual = np.zeros((3, len(items)))
    step = max(answers.BLOCK * crowd.n_items // len(crowd.item), 1)
    for start in range(0, len(items), step):
        part = slice(start, start + step)
        (place, rows), n = crowd.rows_of(items[part]), len(items[part])
        peer = ~suspect[crowd.worker[rows]]
        same[part] = np.bincount(place, peer & _along(crowd.label[rows], given, everything), n)
        total[part] = np.bincount(place, peer, n)
        if habit is not None:
            usual[part] = np.bincount(place, peer * habit[crowd.worker[rows]], n)
    return same, total, usual


def _along(label: np.ndarray, given: np.ndarray, everything: bool) -> np.ndarray:
    if label.ndim == 1:
        return label == given
    return (np.all if everything else np.any)(label[:, given], axis=1)
