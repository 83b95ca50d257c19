"""Each worker's pairwise votes, judged by gold and by the scores that the others' votes give."""

import numpy as np
from scipy.special import betaincinv, expit

from lfc_jax.analysis.workers import GUESSING
from lfc_jax.auto.screening import CONSTANT
from lfc_jax.ranking.prompts import Clusters
from lfc_jax.ranking.votes import Votes

CONTRARY = "votes for the worse"
LEFT, RIGHT = "favours the left", "favours the right"

_Z_90, _Z_99 = 1.6448536, 2.5758293
# The precisions of the priors on a worker's slope, about 1, and side, about 0.
_SLOPE_PRECISION, _SIDE_PRECISION = 1.0, 0.5
# A slope that is surely below this is guessing. A side is favoured surely beyond these log-odds.
_LEAST_SLOPE, _MOST_SIDE = 0.4, 0.4
_LEAST_CONSTANT = 12
_MOST_STEPS = 30


def gaps_of_others(
    votes: Votes,
    cells: np.ndarray,
    scores: np.ndarray,
    spread: float,
    pull: np.ndarray,
    curvature: np.ndarray,
) -> np.ndarray:
    """Each vote's gap, a Newton step after its worker's votes are taken out; NaN if no other saw
    one of its items. ``pull`` and ``curvature`` are as for `taste_weights`, with the weights.
    """
    cell, ends = cells.ravel(), np.stack([votes.left, votes.right])
    own_pull = np.bincount(cell, np.append(pull, -pull))[cells]
    others = votes.by_item(curvature)[ends] - np.bincount(cell, np.tile(curvature, 2))[cells]
    without = scores[ends] - own_pull / (others + spread**-2)
    alone = np.bincount(cell)[cells] == np.bincount(ends.ravel())[ends]
    return np.where(alone.any(0), np.nan, without[0] - without[1])


def assess_voters(
    votes: Votes, gap: np.ndarray, sided: bool, share: np.ndarray
) -> dict[str, np.ndarray]:
    """The workers' table, with 90% intervals that allow for the votes' prompts.

    ``gap`` is NaN for a vote that nothing checks, and ``share`` is each row's part of a vote.
    """
    n, y, checked = votes.by_worker(np.ones(len(gap))), votes.outcome, ~np.isnan(gap)
    gap = np.nan_to_num(gap)
    decided, right = share * ((y != 0.5) & (gap != 0)), (y == 1) == (gap > 0)
    total, hits = votes.by_worker(decided), votes.by_worker(decided * right)
    accuracy, clusters, worth = (hits + 1) / (total + 2), None, np.ones(len(n))
    if votes.prompt is not None:
        clusters = Clusters.of(votes.worker, votes.prompt, share, votes.n_workers)
        worth = clusters.effective_size(right, decided) / np.where(total > 0, total, 1)
    lower, upper = betaincinv(worth * hits + 1, worth * (total - hits) + 1, [[0.05], [0.95]])
    if clusters is not None:
        lower, upper = np.minimum(lower, accuracy), np.maximum(upper, accuracy)
    slope, slope_sd, side, side_sd = _regress(votes, gap, share * checked, sided, clusters)
    unjudged = votes.by_worker(checked) == 0
    same = [votes.by_worker(y == x) == n for x in ((0, 0.5, 1) if sided else (0.5,))]
    flags = {
        CONSTANT: np.any(same, 0) & (votes.by_worker(share).round() >= _LEAST_CONSTANT),
        CONTRARY: slope + _Z_99 * slope_sd < 0,
        LEFT: side - _Z_99 * side_sd > _MOST_SIDE,
        RIGHT: side + _Z_99 * side_sd < -_MOST_SIDE,
        GUESSING: slope + _Z_90 * slope_sd < _LEAST_SLOPE,
    }
    table = {
        "annotations": n.astype(np.int64),
        "accuracy": np.where(total > 0, accuracy, np.nan),
        "accuracy_lower": lower,
        "accuracy_upper": upper,
    }
    for end, z in ("", 0), ("_lower", -_Z_90), ("_upper", _Z_90):
        table[f"reliability{end}"] = np.where(unjudged, np.nan, slope + z * slope_sd)
    for end, z in ("", 0), ("_lower", -_Z_90), ("_upper", _Z_90):
        table[f"left_preference{end}"] = np.where(
            unjudged | (not sided), np.nan, expit(side + z * side_sd)
        )
    ties = votes.by_worker(y == 0.5) / n
    return table | {"ties": ties, "flag": np.select(list(flags.values()), list(flags), "")}


def _regress(
    votes: Votes, gap: np.ndarray, weight: np.ndarray, sided: bool, clusters: Clusters | None
) -> tuple[np.ndarray, ...]:
    """Each worker's logistic regression on the gaps: the slope and the side, with deviations."""
    slope, side = np.zeros((2, votes.n_workers))
    for _ in range(_MOST_STEPS):
        p = expit(slope[votes.worker] * gap + side[votes.worker])
        miss, h = weight * (votes.outcome - p), weight * p * (1 - p)
        g_slope = votes.by_worker(miss * gap) - _SLOPE_PRECISION * (slope - 1)
        g_side = sided * votes.by_worker(miss) - _SIDE_PRECISION * side
        h_slope = votes.by_worker(h * gap**2) + _SLOPE_PRECISION
        h_side, h_both = votes.by_worker(h) + _SIDE_PRECISION, sided * votes.by_worker(h * gap)
        determinant = h_slope * h_side - h_both**2
        step = np.array([h_side * g_slope - h_both * g_side, h_slope * g_side - h_both * g_slope])
        step /= determinant
        step /= np.maximum(np.abs(step).max(0), 1)
        slope, side = slope + step[0], side + step[1]
        if np.abs(step).max(initial=0) < 1e-4:
            break
    variances = np.array([h_side, h_slope]) / determinant
    if clusters is not None:
        # How far a unit of each vote's miss moves the slope, and the side.
        inverse = (np.array([h_side, -h_both, h_slope]) / determinant)[:, votes.worker]
        levers = inverse[:2] * gap + inverse[1:] * sided
        variances += [clusters.excess(miss * x, h * np.abs(x)).total for x in levers]
    return slope, np.sqrt(variances[0]), side, np.sqrt(variances[1])
