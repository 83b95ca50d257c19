"""Who won each pair on each prompt, over both orders in which the two were shown."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from lfc_jax.data.crowd import Crowd
from lfc_jax.data.estimate import Caution
from lfc_jax.errors import InputError, first_few
from lfc_jax.io.pairs.crowd import PairedCrowd

_PAIR = ["prompt", "item_a", "item_b"]
# A worker who guesses takes one side in both orders of this many pairs once in 500 times.
_LEAST_PAIRS = 5


@dataclass(frozen=True)
class OneSided(Caution):
    """Workers who took the same side whichever item was there."""

    workers: pd.Index
    left: bool

    def sentence(self) -> str:
        return (
            f"{first_few(self.workers)} always chose the {'first' if self.left else 'second'} "
            "item, in both orders of each pair, which says nothing about the items."
        )


def one_sided(crowd: PairedCrowd) -> Iterator[OneSided]:
    """Among the workers who saw enough pairs in both orders, those who never changed sides."""
    if crowd.anonymous or not crowd.sided:
        return
    votes = crowd.votes
    for side in 1, 0:
        always = votes.by_worker(crowd.label != side) == 0
        if always.any():
            orders = _votes(crowd)[always[crowd.worker]].groupby(["worker", *_PAIR])["order"]
            pairs = (orders.nunique() == 2).groupby("worker").sum()
            if len(found := pairs.index[pairs >= _LEAST_PAIRS]):
                yield OneSided(crowd.workers[found], bool(side))


def _votes(crowd: PairedCrowd) -> pd.DataFrame:
    """Each vote as the ``share`` that it gives to the first of its two items by name."""
    is_swapped = crowd.item > crowd.right
    return pd.DataFrame(
        {
            "prompt": 0 if crowd.prompt is None else crowd.prompt,
            "item_a": np.minimum(crowd.item, crowd.right),
            "item_b": np.maximum(crowd.item, crowd.right),
            "worker": np.arange(len(crowd.item)) if crowd.anonymous else crowd.worker,
            "order": is_swapped & crowd.sided,
            "share": np.where(is_swapped, 1 - crowd.label, crowd.label),
        }
    )


def verdicts_of(crowd: Crowd) -> pd.DataFrame:
    """`lfc_jax.AggregateResult.verdicts`."""
    if not isinstance(crowd, PairedCrowd):
        raise InputError("verdicts are for --task pairwise")
    votes = _votes(crowd)
    # Each order is half of a worker's vote, so a preference for one side cancels out.
    by_order = votes.groupby([*_PAIR, "worker", "order"])["share"].mean()
    by_worker = by_order.groupby([*_PAIR, "worker"]).agg(["mean", "min", "max"])
    share = by_worker["mean"].groupby(_PAIR).mean().round(9)
    flips = ((by_worker["min"] < 0.5) & (by_worker["max"] > 0.5)).groupby(_PAIR).sum()
    prompt, first, second = (share.index.get_level_values(name).to_numpy() for name in _PAIR)
    winner = pd.Series(crowd.items[np.where(share > 0.5, first, second)], dtype=object)
    table = pd.DataFrame(
        {
            "item_a": crowd.items[first],
            "item_b": crowd.items[second],
            "winner": winner.where(share.to_numpy() != 0.5, None),
            "share": np.maximum(share.to_numpy(), 1 - share.to_numpy()),
            "tie": share.to_numpy() == 0.5,
            "annotations": votes.groupby(_PAIR).size().to_numpy(),
            "flips": flips.to_numpy(),
        }
    )
    if crowd.prompts is not None:
        table.insert(0, "prompt", crowd.prompts[prompt])
    return table
