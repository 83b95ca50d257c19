"""Whether a worker matches the trusted workers as well as one of them matches the others.

Where the trusted often disagree, the commonest class or the middle rating matches them more than
they match each other. So a verdict also needs the agreement that is left beyond chance.

References:
    Calderon, Reichart and Dror, "The alternative annotator test for LLM-as-a-judge", ACL 2025,
    leaves one person out in the same way.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from lfc_jax.analysis.entities import tagged_by
from lfc_jax.answers import Answers, tally

BETTER, AS_WELL, WORSE, UNCLEAR = "better", "as well", "worse", "unclear"
MARGIN = 0.05
"""A gap within this is no difference. For numbers, it is in their deviations."""
# Two even classes agree half the time by chance, so correcting for chance doubles their gap.
_CORRECTED_MARGINS = 2
# Whatever the margin, a worker needs this share of the trusted's own agreement beyond chance. One
# whose answers vary a tenth as much as theirs needs nine tenths of it, and so on.
_LEAST_INFORMATION = 0.2
_LEAST_ITEMS = 10
# Chance is measured by dealing each worker's answers to other items, so many times.
_DEALS, _FEWEST_DEALS, _MOST_DEALT = 24, 6, 2**24


class _Scored(NamedTuple):
    """A row for each answer that a trusted worker, other than its own, also gave."""

    item: np.ndarray
    worker: np.ndarray
    match: np.ndarray
    size: np.ndarray
    """A worker's match is the sum of ``match`` over the sum of this."""


@dataclass(frozen=True)
class _Mean:
    """A figure for each worker, and how far each compared row moves its worker's figure."""

    value: np.ndarray
    influence: np.ndarray

    def __sub__(self, other: "_Mean") -> "_Mean":
        return _Mean(self.value - other.value, self.influence - other.influence)


def match_trusted(
    crowd: Answers, trusted: np.ndarray, cluster: np.ndarray | None = None, margin: float = MARGIN
) -> dict[str, np.ndarray]:
    """By worker: the match, its gaps to a trusted worker's own with 90% intervals, and a verdict.

    The match is the mean agreement with one trusted answer, or for numbers minus the distance from
    it. The gaps are over the items with two trusted workers or more. ``cluster`` groups the items
    that were drawn together, such as a sentence's tokens.
    """
    crowd = crowd.where(np.append((np.diff(crowd.item) != 0) | (np.diff(crowd.worker) != 0), True))
    inside = trusted[crowd.worker]
    peers = np.bincount(crowd.item[inside], minlength=crowd.n_items)[crowd.item] - inside
    rows = np.flatnonzero(peers)
    match = _total_match(crowd, inside)[rows] / peers[rows]
    scored = _Scored(crowd.item[rows], crowd.worker[rows], match, np.ones(len(rows)))
    chance = _by_chance(crowd, inside, np.flatnonzero(~inside & (peers > 1)))
    if crowd.label.dtype.kind != "f":
        return _judge(scored, trusted, chance, margin, cluster)
    return _judge(scored, trusted, chance, margin, cluster, best=0, unit=crowd.label[inside].std())


def match_entities(
    tokens: Answers,
    trusted: np.ndarray,
    sentence: np.ndarray,
    tags: Sequence[str],
    margin: float = MARGIN,
) -> dict[str, np.ndarray]:
    """`match_trusted` for spans. The match is the F1 of whole entities, and 0 by chance."""
    tagged = tagged_by(tokens, sentence, tags)
    item, inside, size = tagged.sentence, trusted[tagged.worker], tagged.total()
    entity = np.unique(tagged.entities.keys(tokens.n_items), return_inverse=True)[1]
    theirs = inside[tagged.annotation]
    hits = tagged.total(np.bincount(entity, theirs)[entity] - theirs)
    peers, sizes = (np.bincount(item, x)[item] - x for x in (inside * 1, inside * size))
    rows = np.flatnonzero(peers)
    hits, size = hits[rows] / peers[rows], (size[rows] + sizes[rows] / peers[rows]) / 2
    chance = np.zeros((3, np.count_nonzero(~inside & (peers > 1))))
    return _judge(_Scored(item[rows], tagged.worker[rows], hits, size), trusted, chance, margin)


def _judge(
    scored: _Scored,
    trusted: np.ndarray,
    chance: np.ndarray,
    margin: float,
    cluster: np.ndarray | None = None,
    best: float = 1,
    unit: float = 1,
) -> dict[str, np.ndarray]:
    """``chance`` is from `_by_chance`, and ``best`` is the match of two equal answers."""
    n, inside = len(trusted), trusted[scored.worker]
    among = np.bincount(scored.item, inside)
    compared = ~inside & (among[scored.item] > 0)
    item, worker = scored.item[compared], scored.worker[compared]

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(worker, values, n)

    def mean(match: np.ndarray, size: np.ndarray) -> _Mean:
        value = _ratio(total(match), total(size))
        return _Mean(value, _ratio(match - value[worker] * size, total(size)[worker]))

    def of_trusted(values: np.ndarray) -> np.ndarray:
        return np.bincount(scored.item, values * inside)[item] / among[item]

    drawn = item if cluster is None else cluster[item]
    keys, group = np.unique(drawn.astype(np.int64) * n + worker, return_inverse=True)
    draws, size = np.bincount(keys % n, minlength=n), of_trusted(scored.size)
    freedom = np.where(draws >= _LEAST_ITEMS, draws - 1, np.nan)

    def interval(figure: _Mean) -> np.ndarray:
        squares = np.bincount(keys % n, np.bincount(group, figure.influence) ** 2, n)
        # One imagined draw of a whole unit, or a short run of equal gaps would look certain.
        variance = (squares + _ratio(unit, total(size)) ** 2) * draws / freedom
        reach = stdtrit(freedom, 0.95) * np.sqrt(variance)
        return np.array([figure.value, figure.value - reach, figure.value + reach])

    own = mean(scored.match[compared], scored.size[compared])
    theirs = mean(of_trusted(scored.match), size)
    # A row is on both sides of a chance match, so it moves the mean of those twice.
    luck, their_luck, sameness = (
        _Mean(x.value, 2 * x.influence) for x in (mean(x, np.ones(len(item))) for x in chance)
    )
    skill, their_skill = own - luck, theirs - their_luck
    room = np.where(best - their_luck.value > 1e-9 * unit, best - their_luck.value, np.nan)
    bar = np.maximum(1 - (best - sameness.value) / room, _LEAST_INFORMATION) * (
        their_skill.value > 0
    )
    informs = interval(skill - _Mean(bar * their_skill.value, bar[worker] * their_skill.influence))
    gap, corrected = interval(own - theirs), interval(skill - their_skill) / room
    wide = _CORRECTED_MARGINS * margin
    no_worse = (gap[1] >= -margin * unit) & (corrected[1] >= -wide) & (informs[1] > 0)
    verdicts = {
        "": trusted,
        BETTER: no_worse & (gap[1] > margin * unit) & (corrected[1] > 0),
        AS_WELL: no_worse,
        WORSE: (gap[2] < -margin * unit) | (corrected[2] < -wide) | (informs[2] < 0),
    }
    ends = "", "_lower", "_upper"
    return {
        "trusted": trusted,
        "match": _ratio(*(np.bincount(scored.worker, x, n) for x in (scored.match, scored.size))),
        **{f"match_gap{end}": x for end, x in zip(ends, gap, strict=True)},
        "matches": np.select(list(verdicts.values()), list(verdicts), UNCLEAR).astype(object),
        **{f"corrected_gap{end}": x for end, x in zip(ends, corrected, strict=True)},
    }


def _total_match(crowd: Answers, inside: np.ndarray) -> np.ndarray:
    """For each answer, the sum of its matches with the item's other trusted answers."""
    label = crowd.label
    if label.ndim == 1 and label.dtype.kind != "f":
        shares = crowd.shares()
        votes = tally(crowd.item[inside], crowd.n_items) @ shares[np.flatnonzero(inside)]
        return votes.tocsr()[crowd.item, label] - inside
    theirs = np.flatnonzero(inside)
    begin, end = (np.searchsorted(crowd.item[theirs], crowd.item, x) for x in ("left", "right"))
    total = np.zeros(len(label))
    for turn in range(int((end - begin).max())):
        rows = np.flatnonzero(begin + turn < end)
        total[rows] += _match(label[rows], label[theirs[begin[rows] + turn]])
    return total - inside * crowd.has_sets


def _by_chance(crowd: Answers, inside: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """``[3, rows]``: the match between answers to different ones of a worker's items.

    It is of the worker with the trusted, of the trusted with each other, and of the worker with
    the same worker. Each match is shared between its two rows.
    """
    rng, theirs = np.random.default_rng(0), np.flatnonzero(inside)
    order = np.lexsort((rng.random(len(rows)), crowd.worker[rows]))
    item, worker, label = (x[rows[order]] for x in (crowd.item, crowd.worker, crowd.label))
    first, last = (np.searchsorted(worker, worker, x) for x in ("left", "right"))
    begin, end = (np.searchsorted(crowd.item[theirs], item, x) for x in ("left", "right"))
    place, turn = np.arange(len(rows)) - first, rng.integers(end - begin)
    deals = int(np.clip(_MOST_DEALT // max(label.size, 1), _FEWEST_DEALS, _DEALS))
    sums = np.zeros((3, len(rows)))
    for deal in range(deals):
        other = first + (place + 1 + deal % np.maximum(last - first - 1, 1)) % (last - first)
        one_of_them = crowd.label[theirs[begin + (turn + deal) % (end - begin)]]
        pairs = (label, one_of_them), (one_of_them, one_of_them), (label, label)
        for total, (here, there) in zip(sums, pairs, strict=True):
            total[order] += (match := _match(here, there[other]))
            total[order[other]] += match
    return sums / (2 * deals)


def _match(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Of two answers, row by row."""
    if one.ndim == 2:
        return (one & other).sum(1) / (one | other).sum(1)
    return -np.abs(one - other) if one.dtype.kind == "f" else one == other


def _ratio(part: np.ndarray | float, whole: np.ndarray) -> np.ndarray:
    """NaN where there is nothing to divide by."""
    return part / np.where(whole > 0, whole, np.nan)
