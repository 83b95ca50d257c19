"""``--task pairwise``: each item has a score, and an answer says which of two items is better."""

from typing import ClassVar, cast

import numpy as np
import pandas as pd

from lfc_jax.analysis.gain import next_pairs
from lfc_jax.analysis.voters import CONSTANT, assess_voters
from lfc_jax.data.crowd import Crowd
from lfc_jax.data.estimate import notes
from lfc_jax.io.formats.tables import Source
from lfc_jax.io.gold.classes import GoldSource
from lfc_jax.io.labels.kinds import OUTCOMES
from lfc_jax.io.pairs.crowd import PairedCrowd, read_pairs
from lfc_jax.io.pairs.gold import with_gold_order
from lfc_jax.io.reading import Reading
from lfc_jax.options import FitOptions
from lfc_jax.registry import Method
from lfc_jax.storage.saved_fit import SavedFit
from lfc_jax.tasks.pairs.estimate import PairEstimate, estimate_pairs
from lfc_jax.tasks.pairs.findings import of_ranking
from lfc_jax.tasks.pairs.verdicts import one_sided
from lfc_jax.tasks.result import Tables
from lfc_jax.tasks.task import (
    Audits,
    HasTargets,
    PoolsQuestions,
    TakesContent,
    TakesTrusted,
    Task,
    Trains,
)
from lfc_jax.tasks.view import LabelView, View

# The fit holds no more, and scores that differ only by rounding must share a rank.
_DECIMALS = 5


class PairView(View):
    """Items have scores and ranks, and no labels. The report is a leaderboard."""

    @property
    def crowd(self) -> PairedCrowd:
        return cast(PairedCrowd, self.result.crowd)

    @property
    def found(self) -> PairEstimate:
        return cast(PairEstimate, self.result.inference)

    def worker_risk(self) -> pd.Series:
        return -self.result.workers["reliability_upper"]

    def worker_fault(self) -> pd.Series:
        return -self.result.workers["reliability"]

    def gains(self) -> pd.DataFrame:
        crowd, found = self.crowd, self.found
        higher, lower, sure, gain = next_pairs(found.scores.astype(np.float32), found.draws)

        def keys(a: np.ndarray, b: np.ndarray) -> np.ndarray:
            return np.minimum(a, b).astype(np.int64) * len(crowd.items) + np.maximum(a, b)

        asked = pd.Series(keys(crowd.item, crowd.right)).value_counts()
        table = {
            "in_order": sure,
            "annotations": asked.reindex(keys(higher, lower), fill_value=0).to_numpy(),
            "gain": gain,
        }
        index = [crowd.items[higher].rename("left"), crowd.items[lower].rename("right")]
        return pd.DataFrame(table, pd.MultiIndex.from_arrays(index))


class Pairs(Task[PairEstimate]):
    name = "pairwise"
    kind = OUTCOMES
    default_method = "crowd-bt"
    view_type = PairView
    instead: ClassVar = {
        Trains: "rank with lfc aggregate, and train on its scores with --task regression",
        Audits: "no item has a label to check; give known winners to --gold",
        TakesTrusted: "give those workers' verdicts to --gold, which anchors the others",
        HasTargets: "--suggest-out lists the pairs to ask next",
        PoolsQuestions: "rank by each in turn, with --label-col",
        TakesContent: "rank without it, and train on the scores with --task regression",
        LabelView: "see the result's items, workers and report",
    }

    def read(self, source: Source, gold: GoldSource | None, reading: Reading) -> Crowd:
        crowd = read_pairs(source, reading)
        return crowd if gold is None else with_gold_order(crowd, gold, reading)

    def anonymous_method(self, name: str, crowd: Crowd) -> Method:
        """Without workers, their model is plain Bradley-Terry."""
        return self.aggregation_method(name)

    def estimate(
        self, crowd: Crowd, method: Method, earlier: SavedFit | None, options: FitOptions
    ) -> PairEstimate:
        return estimate_pairs(cast(PairedCrowd, crowd), method, options)

    def tabulate(self, crowd: Crowd, found: PairEstimate, earlier: SavedFit | None) -> Tables:
        crowd = cast(PairedCrowd, crowd)
        ends = {"score": found.shown, "lower": found.lower, "upper": found.upper}
        items = pd.DataFrame(ends, crowd.items).round(_DECIMALS) + 0.0
        items["rank"] = items["score"].rank(method="min", ascending=False)
        items = items.astype({"rank": int}).sort_values("rank", kind="stable")
        votes, share = crowd.votes, found.share
        if crowd.anonymous:
            share = np.zeros(0)
            votes = votes._replace(outcome=share, worker=np.zeros(0, int), n_workers=0, prompt=None)
        workers = pd.DataFrame(assess_voters(votes, found.gaps, crowd.sided, share), crowd.workers)
        for finding in (stuck := list(one_sided(crowd))):
            is_new = workers.index.isin(finding.workers) & (workers["flag"] == "")
            workers.loc[is_new, "flag"] = CONSTANT
        limits = of_ranking(crowd, found.shown, anchored=found.method == self.default_method)
        return Tables(
            items=items,
            probabilities=pd.DataFrame(index=items.index),
            workers=workers,
            crowd=crowd,
            findings=[
                *notes(crowd.describe()),
                *found.findings,
                *limits,
                *stuck,
                *notes(crowd.warnings()),
            ],
            record=np.zeros(0),
        )
