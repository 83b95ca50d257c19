"""In place of ``crowdkit.metrics.data``."""

from collections.abc import Callable, Hashable

import numpy as np
import pandas as pd
from scipy.special import entr, logsumexp

from lfc_jax.agreement.coefficients import alpha_of
from lfc_jax.agreement.distances import Nominal, Pairwise
from lfc_jax.agreement.overlap import overlap
from lfc_jax.compat.aggregation import MajorityVote
from lfc_jax.compat.rows import Aggregator, Rows, encode, with_columns
from lfc_jax.errors import InputError, first_few

__all__ = ["alpha_krippendorff", "consistency", "uncertainty"]


def consistency(
    answers: pd.DataFrame,
    workers_skills: pd.Series | None = None,
    aggregator: Aggregator | None = None,
    by_task: bool = False,
) -> float | pd.Series:
    """The mean posterior probability of the aggregated labels, under a one-coin model.

    A task counts as 0 if workers of skill 1 or 0 rule out every label.

    Args:
        answers: ``task``, ``worker`` and ``label``.
        workers_skills: Each worker's chance of being right; by default the aggregator's
            ``skills_``. The answers of a worker who has none are left out.
        aggregator: It finds the labels; by default `MajorityVote`.
        by_task: Give each task's probability, and not their mean.
    """
    rows = Rows(answers, sort_tasks=True, sort_labels=False)
    aggregator = aggregator or MajorityVote()
    chosen = rows.labels.get_indexer(pd.Index(aggregator.fit_predict(answers).reindex(rows.tasks)))
    skills = _skills_of(aggregator) if workers_skills is None else workers_skills
    with np.errstate(divide="ignore", invalid="ignore"):
        right, wrong = (np.where(np.isnan(p), 0, np.log(p)) for p in _chances(rows, skills))
        joint = _sums(rows, rows.task, right, wrong)
        posterior = np.nan_to_num(np.exp(joint - logsumexp(joint, 1, keepdims=True)))
    found = pd.Series(posterior[np.arange(len(chosen)), chosen] * (chosen >= 0), rows.tasks)
    return found if by_task else float(found.mean())


def uncertainty(
    answers: pd.DataFrame,
    workers_skills: pd.Series | None = None,
    aggregator: Aggregator | None = None,
    compute_by: str = "task",
    aggregate: bool = True,
) -> float | pd.Series:
    """The mean entropy, in nats, of the labels that each task was given.

    An answer gives its worker's skill to its label, and shares the rest among the other labels.

    Args:
        answers: ``task``, ``worker`` and ``label``.
        workers_skills: Each worker's chance of being right. By default it is the ``skills_`` of
            the ``aggregator``, or without one it is 1.
        aggregator: It is fitted for its skills, unless those are given.
        compute_by: The column whose values each get an entropy, such as ``"worker"``.
        aggregate: Give the mean of those entropies, and not each of them.

    >>> round(uncertainty(pd.DataFrame({"task": 1, "worker": ["a", "b"], "label": [0, 1]})), 3)
    0.693
    """
    complete = with_columns(answers, *dict.fromkeys(["task", "worker", "label", compute_by]))
    rows = Rows(complete, sort_tasks=True, sort_labels=False)
    if workers_skills is None and aggregator is not None:
        workers_skills = _skills_of(aggregator.fit(answers))
    skills = pd.Series(1.0, rows.workers) if workers_skills is None else workers_skills
    right, wrong = _chances(rows, skills)
    if np.isnan(right).any():
        unknown = rows.workers[pd.unique(rows.worker[np.isnan(right)])]
        raise InputError(f"no skill for {first_few(unknown)}")
    group, names = encode(complete[compute_by], True)
    mass = _sums(rows, group, right, wrong)
    found = pd.Series(entr(mass / mass.sum(1, keepdims=True)).sum(1), names)
    return float(found.mean()) if aggregate else found


def alpha_krippendorff(
    answers: pd.DataFrame, distance: Callable[[Hashable, Hashable], float] | None = None
) -> float:
    """Krippendorff's alpha, in which every row is a vote. It is 1 if all the labels are alike.

    Args:
        answers: ``task``, ``worker`` and ``label``.
        distance: Between two labels, in either order. By default it is 1 if they differ.

    >>> rows = {"task": [1, 1, 2, 2], "worker": list("abab"), "label": [1, 2, 4, 4]}
    >>> round(alpha_krippendorff(pd.DataFrame(rows), lambda a, b: (a - b) ** 2), 3)
    0.889
    """
    rows = Rows(answers, sort_tasks=False, sort_labels=False)
    each = np.arange(len(rows.task))
    shared = overlap(rows.task, each, rows.label, np.ones(len(each)))
    if not len(shared.label) and len(rows.labels) != 1:
        raise InputError("alpha needs a task with two answers")
    if not shared.varies:
        return 1.0
    if distance is None:
        return alpha_of(shared, Nominal)
    labels = rows.labels.tolist()

    def between(one: np.ndarray, other: np.ndarray) -> np.ndarray:
        pairs, which = np.unique(one * len(labels) + other, return_inverse=True)
        codes = zip(*np.divmod(pairs, len(labels)), strict=True)
        return np.array([distance(labels[i], labels[j]) for i, j in codes], float)[which]

    return alpha_of(shared, lambda label: Pairwise.of(label, between))


def _skills_of(fitted: Aggregator) -> pd.Series:
    if (skills := getattr(fitted, "skills_", None)) is None:
        raise InputError(f"{type(fitted).__name__} has no skills_; give workers_skills")
    return skills


def _chances(rows: Rows, skills: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Of each answer, if its label is the true one and if another is. NaN without a skill."""
    right = skills.reindex(rows.workers).to_numpy(float, na_value=np.nan)
    if (beyond := (right < 0) | (right > 1)).any():
        raise InputError(f"the skill of {first_few(rows.workers[beyond])} is not from 0 to 1")
    return right[rows.worker], (1 - right[rows.worker]) / max(len(rows.labels) - 1, 1)


def _sums(rows: Rows, group: np.ndarray, right: np.ndarray, wrong: np.ndarray) -> np.ndarray:
    """For each group and label, ``right`` of the answers that give it and ``wrong`` of the rest."""
    if not len(group):
        raise InputError("the frame has no answers")
    labels = range(len(rows.labels))
    return np.stack(
        [np.bincount(group, np.where(rows.label == k, right, wrong)) for k in labels], 1
    )
