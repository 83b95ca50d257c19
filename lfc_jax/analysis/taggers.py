"""Each tagger's precision, recall and F1 of whole entities, and a flag for the worst."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, expit, logit

from lfc_jax.analysis.entities import entities_in, tagged_by, types_of
from lfc_jax.analysis.workers import GUESSING, SHARED_DEVIATION, scored
from lfc_jax.answers import Answers

MISSING = "misses most entities"

SHARED_LOG_ODDS = 0.8
"""How far below its F1 against the result a tagger's F1 against gold may lie. The tagger's own vote
and the mistakes that taggers share both flatter it."""

# A tagger is flagged whose precision, or whose recall, is surely below this.
_LEAST_PRECISION, _LEAST_RECALL = 0.2, 0.25
# A tagger looks for a type that has this share of the entities which the tagger got right.
_SOUGHT_SHARE = 0.05
_Z_90 = 1.6448536


class EntityRecord(NamedTuple):
    """Sums over each tagger's checked sentences. Those of several questions add up."""

    hits: np.ndarray
    marked: np.ndarray
    true: np.ndarray
    sought: np.ndarray
    """The true entities of the types that the tagger looks for."""
    shared: np.ndarray
    """The size of the sentences that no gold checked. A size is the mean of marked and true."""
    hits_squared: np.ndarray
    hits_by_size: np.ndarray
    size_squared: np.ndarray


def entity_record(
    tokens: Answers, sentence: np.ndarray, labels: np.ndarray, tags: Sequence[str]
) -> np.ndarray:
    """The `EntityRecord` as one array. ``sentence`` and the true ``labels`` are by token."""
    tagged, n_types = tagged_by(tokens, sentence, tags), len(types_of(tags)[1])
    truth = entities_in(labels, np.diff(sentence, prepend=-1) != 0, tags)
    right = np.isin(tagged.entities.keys(tokens.n_items), truth.keys(tokens.n_items))
    counted = scored(tokens)[tagged.row]

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(tagged.worker, values * counted, tokens.n_workers)

    def in_sentence(chosen: np.ndarray) -> np.ndarray:
        return np.bincount(sentence[chosen], minlength=sentence[-1] + 1)[tagged.sentence]

    hits, marked, true = tagged.total(right), tagged.total(), in_sentence(truth.first)
    sought = np.zeros(tokens.n_workers)
    for kind in range(n_types):
        found = total(tagged.total(right & (tagged.entities.kind == kind)))
        is_sought = found >= _SOUGHT_SHARE * total(hits)
        sought += is_sought * total(in_sentence(truth.first[truth.kind == kind]))
    size, by_gold = (marked + true) / 2, tokens.checked[tokens.item[tagged.row]]
    squares = map(total, (hits**2, hits * size, size**2))
    return np.array([*map(total, (hits, marked, true)), sought, total(size * ~by_gold), *squares])


def entity_columns(record: np.ndarray) -> dict[str, np.ndarray]:
    """F1 with its 90% interval, precision, recall and the flag; NaN where nothing checks them."""
    r = EntityRecord(*record)
    size = (r.marked + r.true) / 2
    f1, shared = _share(r.hits, size), np.nan_to_num(_share(r.shared, size))
    # A sentence's entities err together, so they are worth fewer independent ones.
    scatter = r.hits_squared - 2 * f1 * r.hits_by_size + f1**2 * r.size_squared
    worth = np.fmin(_share(size * f1 * (1 - f1), scatter.round(9)), 1)
    lower, upper = betaincinv(worth * r.hits + 0.5, worth * (size - r.hits) + 0.5, [[0.05], [0.95]])
    smoothed = (r.hits + 0.5) / (size + 1)
    flattery = shared * (smoothed - expit(logit(smoothed) - SHARED_LOG_ODDS))
    room = shared * _Z_90 * SHARED_DEVIATION
    lower = np.maximum(f1 - np.hypot(np.maximum(f1 - lower, 0), flattery), 0)
    upper = np.minimum(f1 + np.hypot(np.maximum(upper - f1, 0), room), 1)

    def surely_below(least: float, whole: np.ndarray) -> np.ndarray:
        """Where nobody does clearly better, it is the labels that are in doubt."""
        low, high = betaincinv(r.hits + 1, (whole - r.hits).clip(0) + 1, [[0.05], [0.95]])
        return (high < least) & (low > least).any()

    flags = {
        GUESSING: surely_below(_LEAST_PRECISION, r.marked),
        MISSING: surely_below(_LEAST_RECALL, r.sought),
    }
    return {
        "f1": f1,
        "f1_lower": lower,
        "f1_upper": upper,
        "precision": _share(r.hits, r.marked),
        "recall": _share(r.hits, r.true),
        "flag": np.select(list(flags.values()), list(flags), "").astype(object),
    }


def _share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return part / np.where(whole > 0, whole, np.nan)
