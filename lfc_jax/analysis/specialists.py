"""Find the taggers who do not look for some type of entity, and whose O says nothing about it.

Such a tagger never marks the type, or only by a slip, although others often mark it in the same
sentences. That is also how a careful tagger looks beside one who invents a type. So marks that
nobody confirms do not count, and a tagger of several types gives way only to consistent ones.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit, logit

from lfc_jax.answers import Answers

# The share of a type's marked tokens that a tagger marks, if looking for it and if not.
_LOOKING, _SLIPPING = 0.5, 0.005
# Before the job shows its own share, this share of the taggers leave a type out.
_USUAL_SHARE, _SHARE_UPDATES = 0.05, 10
# A tagger who looks for a type has more confirmed marks of it than this, beyond half of all.
_LUCKY_SLIPS = 2
# Marks are random if, of at least so many that chance would confirm, fewer than twice that are.
_LEAST_BY_CHANCE, _LEAST_LIFT = 5, 2
# A type is consistent if this share of the other answers to a marked word have it too.
_CONSISTENT, _IMAGINED_ANSWERS = 1 / 3, 3


class Coverage(NamedTuple):
    """Both are ``[workers, types]``."""

    skips: np.ndarray
    """The chance that the worker does not look for the type."""
    marks: np.ndarray
    """Whether the worker marks it, and not only by a slip."""


def coverage(tokens: Answers, weight: np.ndarray, kind: np.ndarray, word: np.ndarray) -> Coverage:
    """Which types each worker looks for.

    Args:
        tokens: An answer for each token of each annotation.
        weight: Each answer's part of one vote.
        kind: Each tag's type from 0, or -1 for O.
        word: A code for each token's word.
    """
    n_types, marks = int(kind.max()) + 1, np.flatnonzero(kind[tokens.label] >= 0)
    token, worker, given = tokens.item[marks], tokens.worker[marks], kind[tokens.label[marks]]
    seen = sparse.csr_array(
        (weight, (tokens.worker, tokens.item)), (tokens.n_workers, tokens.n_items)
    )

    def by_type(row: np.ndarray, n: int, values: np.ndarray | float = 1) -> np.ndarray:
        sums = np.bincount(
            row.astype(np.int64) * n_types + given, weight[marks] * values, n * n_types
        )
        return sums.reshape(n, n_types)

    own, votes = by_type(worker, tokens.n_workers), by_type(token, tokens.n_items)
    others = np.ceil(votes[token, given] - 1 - 1e-4).clip(0)
    confirmed = by_type(worker, tokens.n_workers, others > 0)
    rate = own / np.maximum(seen.sum(1), 1)[:, None]
    by_chance = (seen.T @ rate)[token, given] - rate[worker, given]
    found, expected = (by_type(worker, tokens.n_workers, x).sum(1) for x in (others, by_chance))
    is_random = (expected >= _LEAST_BY_CHANCE) & (found < _LEAST_LIFT * expected)
    is_random &= (own > 0).sum(1) > 1
    offered = seen @ (by_type(token, tokens.n_items, ~is_random[worker]) > 0)
    evidence = offered * (_LOOKING - _SLIPPING) - own * np.log(_LOOKING / _SLIPPING)
    evidence[confirmed > _LUCKY_SLIPS + own / 2] = -np.inf
    skips = _posterior(evidence, offered > 0)

    looks = (own > 0) & (skips < 0.5)
    marked = by_type(word[token], int(word.max()) + 1)
    by_word = sparse.csr_array((np.ones(len(word)), (word, np.arange(len(word)))))
    asked = by_word @ (seen.T @ looks)
    again, chances = ((marked * (x - 1).clip(0)).sum(0) for x in (marked, asked))
    consistent = again >= _CONSISTENT * (chances + _IMAGINED_ANSWERS)
    return Coverage(skips * (consistent | (looks.sum(1) == 1)[:, None]), looks)


def _posterior(evidence: np.ndarray, tested: np.ndarray) -> np.ndarray:
    """From log-likelihood ratios, with the share of skipped types learned from the tested ones."""
    share = _USUAL_SHARE
    for _ in range(_SHARE_UPDATES):
        skips = expit(evidence + logit(share)) * tested
        share = (skips.sum() + _USUAL_SHARE) / (tested.sum() + 1)
    return skips
