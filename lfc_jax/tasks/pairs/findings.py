"""What limits a ranking, and what may have misled it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from lfc_jax.data.estimate import Caution, Finding, Note
from lfc_jax.errors import count, first_few
from lfc_jax.io.pairs.crowd import PairedCrowd
from lfc_jax.ranking.prompts import Clusters

_MOST_GROUPS = 3
# One side wins suspiciously often above this share of at least so many decided votes.
_LOPSIDED, _LEAST_DECIDED = 0.75, 40


@dataclass(frozen=True)
class Disconnected(Caution):
    """Groups of items that no chain of votes joins. ``largest`` has the items of the first few."""

    groups: int
    largest: list[pd.Index]

    def sentence(self) -> str:
        shown = "; ".join(f"{count(len(x), 'item')} ({first_few(x, 3)})" for x in self.largest)
        more = f"; and {self.groups - _MOST_GROUPS:,} more" if self.groups > _MOST_GROUPS else ""
        return (
            f"the items fall into {self.groups:,} groups that were never compared with each "
            f"other: {shown}{more}. Scores and ranks mean something only within a group."
        )


@dataclass(frozen=True)
class Unbounded(Finding):
    """Items that won every comparison, or lost every one, so that only the prior bounds them."""

    items: pd.Index
    won: bool

    def sentence(self) -> str:
        what, way = ("won", "high") if self.won else ("lost", "low")
        return (
            f"{count(len(self.items), 'item')} {what} every comparison, so the votes do not show "
            f"how {way} the score is: {first_few(self.items)}."
        )


@dataclass(frozen=True)
class LeftWins(Finding):
    share: float
    decided: int

    @property
    def is_warning(self) -> bool:
        return self.decided >= _LEAST_DECIDED and not 1 - _LOPSIDED <= self.share <= _LOPSIDED

    def sentence(self) -> str:
        line = f"the left wins {self.share:.0%} of the decided comparisons."
        if not self.is_warning:
            return line.capitalize()
        return (
            f"{line} If the items were not shown in a random order, a preference for a side "
            "cannot be told from the scores: compare with --method bradley-terry, which assumes "
            "none."
        )


@dataclass(frozen=True)
class Prompts(Finding):
    """``shared`` says that some item was compared on several of the prompts."""

    prompts: int
    shared: bool

    def sentence(self) -> str:
        if not self.shared:
            return "No item was compared on two prompts, so a score holds for its own prompt alone."
        return (
            "The votes on one prompt go together, so the intervals take the "
            f"{self.prompts:,} prompts as a sample of all that could be asked."
        )


@dataclass(frozen=True)
class OrderedAsGold(Finding):
    """``anchored`` says that the method was told the gold."""

    ordered: int
    pairs: int
    anchored: bool

    def sentence(self) -> str:
        use = (
            "It anchors the workers, and fixes no score"
            if self.anchored
            else "It did not change them"
        )
        pairs = count(self.pairs, "gold pair")
        return f"The scores order {self.ordered:,} of {pairs} as gold does. {use}."


@dataclass(frozen=True)
class AgainstGold(Caution):
    against: int
    votes: int

    def sentence(self) -> str:
        return (
            f"most votes go against gold: {self.against:,} of {self.votes:,}. The winner should be "
            "the item with the higher gold score; if it is the lower, call that column rank."
        )


def of_ranking(crowd: PairedCrowd, scores: np.ndarray, anchored: bool) -> Iterator[Finding]:
    """All of them, in the summary's order."""
    v = crowd.votes
    if v.prompt is not None:
        cells = Clusters.of_items(v, np.ones(len(v.left)))
        yield Prompts(int(v.prompt.max()) + 1, len(cells.unit) > v.n_items)
    for outcome in 0, 1:
        other = np.bincount(v.left, v.outcome != outcome, v.n_items)
        other += np.bincount(v.right, v.outcome != 1 - outcome, v.n_items)
        if len(items := crowd.items[other == 0]):
            yield Unbounded(items, won=bool(outcome))
    if crowd.better is not None:
        yield from _beside_gold(crowd, crowd.better, scores, anchored)
    if not len(decided := crowd.label[crowd.label != 0.5]):
        yield Note("every vote is a tie, so nothing orders the items.", warns=True)
    elif crowd.sided:
        yield LeftWins(float(decided.mean()), len(decided))
    if len(sizes := np.bincount(group := v.groups())) > 1:
        largest = np.argsort(-sizes, kind="stable")[:_MOST_GROUPS]
        yield Disconnected(len(sizes), [crowd.items[group == g] for g in largest])


def _beside_gold(
    crowd: PairedCrowd, better: np.ndarray, scores: np.ndarray, anchored: bool
) -> Iterator[Finding]:
    known = better != 0
    left, right, better = crowd.item[known], crowd.right[known], better[known]
    winner, loser = np.where(better > 0, left, right), np.where(better > 0, right, left)
    first = ~pd.Index(winner.astype(np.int64) * len(scores) + loser).duplicated()
    yield OrderedAsGold(
        int((scores[winner] > scores[loser])[first].sum()), int(first.sum()), anchored
    )
    lead = better * (crowd.label[known] - 0.5)
    if (against := int((lead < 0).sum())) > (lead > 0).sum():
        yield AgainstGold(against, int(np.count_nonzero(lead)))
