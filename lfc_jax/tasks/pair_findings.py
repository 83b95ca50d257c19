"""The summary's lines on what limits a ranking, and on what may have misled it."""

import numpy as np
import pandas as pd

from lfc_jax.errors import count, first_few
from lfc_jax.io.pairs.crowd import PairedCrowd

_MOST_GROUPS = 3
# One side wins suspiciously often above this share of at least so many decided votes.
_LOPSIDED, _LEAST_DECIDED = 0.75, 40


def groups(crowd: PairedCrowd) -> list[str]:
    """Items that no chain of votes joins."""
    group = crowd.votes.groups()
    sizes = np.bincount(group)
    if len(sizes) == 1:
        return []
    shown = "; ".join(
        f"{count(int(sizes[g]), 'item')} ({first_few(crowd.items[group == g], 3)})"
        for g in np.argsort(-sizes, kind="stable")[:_MOST_GROUPS]
    )
    more = f"; and {len(sizes) - _MOST_GROUPS:,} more" if len(sizes) > _MOST_GROUPS else ""
    return [
        f"Warning: the items fall into {len(sizes):,} groups that were never compared with each "
        f"other: {shown}{more}. Scores and ranks mean something only within a group."
    ]


def one_sided_items(crowd: PairedCrowd) -> list[str]:
    """Items whose score only the prior bounds."""
    v, lines = crowd.votes, []
    for outcome, what, way in (0, "lost", "low"), (1, "won", "high"):
        other = np.bincount(v.left, v.outcome != outcome, v.n_items)
        other += np.bincount(v.right, v.outcome != 1 - outcome, v.n_items)
        if len(items := crowd.items[other == 0]):
            lines.append(
                f"{count(len(items), 'item')} {what} every comparison, so the votes do not show "
                f"how {way} the score is: {first_few(items)}."
            )
    return lines


def sides(crowd: PairedCrowd) -> list[str]:
    """How often the left wins."""
    decided = crowd.label[crowd.label != 0.5]
    if not len(decided):
        return ["Warning: every vote is a tie, so nothing orders the items."]
    if not crowd.sided:
        return []
    line = f"the left wins {decided.mean():.0%} of the decided comparisons"
    if len(decided) < _LEAST_DECIDED or 1 - _LOPSIDED <= decided.mean() <= _LOPSIDED:
        return [f"{line.capitalize()}."]
    return [
        f"Warning: {line}. If the items were not shown in a random order, a preference for a side "
        "cannot be told from the scores: compare with --method bradley-terry, which assumes none."
    ]


def against_gold(crowd: PairedCrowd, scores: np.ndarray, anchored: bool) -> list[str]:
    """``anchored`` says that the method was told the gold."""
    if crowd.better is None:
        return []
    known = crowd.better != 0
    left, right, better = crowd.item[known], crowd.right[known], crowd.better[known]
    winner, loser = np.where(better > 0, left, right), np.where(better > 0, right, left)
    first = ~pd.Index(winner.astype(np.int64) * len(scores) + loser).duplicated()
    ordered = int((scores[winner] > scores[loser])[first].sum())
    use = "It anchors the workers, and fixes no score" if anchored else "It did not change them"
    pairs = count(int(first.sum()), "gold pair")
    lines = [f"The scores order {ordered:,} of {pairs} as gold does. {use}."]
    lead = better * (crowd.label[known] - 0.5)
    if (against := int((lead < 0).sum())) > (lead > 0).sum():
        lines.append(
            f"Warning: most votes go against gold: {against:,} of {np.count_nonzero(lead):,}. The "
            "winner should be the item with the higher gold score; if it is the lower, call that "
            "column rank."
        )
    return lines
