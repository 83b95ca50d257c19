"""Whether a worker matches the trusted workers as well as one of them matches the others.

References:
    Calderon, Reichart and Dror, "The alternative annotator test for LLM-as-a-judge", ACL 2025,
    leaves one person out in the same way.
"""

import numpy as np
from scipy.special import stdtrit

from lfc_jax.answers import Answers, tally

BETTER, AS_WELL, WORSE, UNCLEAR = "better", "as well", "worse", "unclear"
MARGIN = 0.05
"""To match as well, a larger shortfall must be ruled out. For numbers, in their deviations."""
_LEAST_ITEMS = 10


def match_trusted(
    crowd: Answers, trusted: np.ndarray, cluster: np.ndarray | None = None
) -> dict[str, np.ndarray]:
    """By worker: the match, its gap to a trusted worker's own with a 90% interval, and a verdict.

    The match is the mean agreement with one trusted answer, or for numbers minus the distance from
    it. The gap is over the items with two trusted workers or more. ``cluster`` groups the items
    that were drawn together, such as a sentence's tokens.
    """
    last = np.append((np.diff(crowd.item) != 0) | (np.diff(crowd.worker) != 0), True)
    inside, n_workers = last & trusted[crowd.worker], crowd.n_workers
    n = np.bincount(crowd.item[inside], minlength=crowd.n_items)
    rows = np.flatnonzero(last & (n[crowd.item] > inside))
    item, worker = crowd.item[rows], crowd.worker[rows]
    score = _total_match(crowd, inside)[rows] / (n[item] - inside[rows])
    seen = np.bincount(worker, minlength=n_workers)
    match = np.bincount(worker, score, n_workers) / np.where(seen > 0, seen, np.nan)

    among = np.bincount(item, score * inside[rows], len(n)) / np.maximum(n, 1)
    compared = (n[item] > 1) & ~inside[rows]
    item, worker, gaps = item[compared], worker[compared], (score - among[item])[compared]
    size = np.bincount(worker, minlength=n_workers).astype(float)
    size[size == 0] = np.nan
    gap = np.bincount(worker, gaps, n_workers) / size
    drawn = item if cluster is None else cluster[item]
    keys, group = np.unique(drawn.astype(np.int64) * n_workers + worker, return_inverse=True)
    owner, draws = keys % n_workers, np.bincount(keys % n_workers, minlength=n_workers)
    squares = np.bincount(owner, np.bincount(group, gaps - gap[worker]) ** 2, n_workers)
    unit = crowd.label[inside].std() if crowd.label.dtype.kind == "f" else 1
    # One imagined draw of a whole unit, or a short run of equal gaps would look certain.
    freedom = np.where(draws >= _LEAST_ITEMS, draws - 1, np.nan)
    reach = stdtrit(freedom, 0.95) * np.sqrt((squares + unit**2) * draws / freedom) / size
    lower, upper = gap - reach, gap + reach
    cases = [trusted, lower > 0, upper < 0, lower >= -MARGIN * unit]
    return {
        "trusted": trusted,
        "match": match,
        "match_gap": gap,
        "match_gap_lower": lower,
        "match_gap_upper": upper,
        "matches": np.select(cases, ["", BETTER, WORSE, AS_WELL], UNCLEAR).astype(object),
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
        one, other = label[rows], label[theirs[begin[rows] + turn]]
        if crowd.has_sets:
            total[rows] += (one & other).sum(1) / (one | other).sum(1)
        else:
            total[rows] -= np.abs(one - other)
    return total - inside * crowd.has_sets
