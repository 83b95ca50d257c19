"""``--task pairwise``: each item has a score, and an answer says which of two items is better."""

from typing import Any, ClassVar, NoReturn, cast

import numpy as np
import pandas as pd

from lfc_jax.analysis.next_pairs import next_pairs
from lfc_jax.analysis.voters import assess_voters
from lfc_jax.data.crowd import Crowd
from lfc_jax.io.pairs.crowd import PairedCrowd, read_pairs
from lfc_jax.io.pairs.gold import with_gold_order
from lfc_jax.io.reading import Reading
from lfc_jax.registry import Method
from lfc_jax.storage.saved_fit import SavedFit
from lfc_jax.tasks import pair_findings as findings
from lfc_jax.tasks.base import Feature, Task, View
from lfc_jax.tasks.pair_estimates import PairEstimate, estimate_pairs
from lfc_jax.tasks.result import Aggregation, convergence_table, restarts_table

# The fit holds no more, and scores that differ only by rounding must share a rank.
_DECIMALS = 5


class Pairs(Task):
    name = "pairwise"
    default_aggregator = "crowd-bt"
    saves_fits = False
    lacks: ClassVar = {
        Feature.TRAINING: "rank with lfc aggregate, and train on its scores with --task regression",
        Feature.AUDIT: "no item has a label to check; give known winners to --gold",
        Feature.TRUSTED: "give those workers' verdicts to --gold, which anchors the others",
        Feature.ANSWERS_NEEDED: "--suggest-out lists the pairs to ask next",
        Feature.QUESTIONS: "rank by each in turn, with --label-col",
        Feature.CONTENT: "rank without it, and train on the scores with --task regression",
        Feature.LABELS: "see the result's items, workers and report",
    }

    def read(self, source: Any, gold: Any, reading: Reading) -> Crowd:
        crowd = read_pairs(source, reading)
        return crowd if gold is None else with_gold_order(crowd, gold, reading)

    def anonymous_method(self, name: str, crowd: Crowd) -> Method:
        """Without workers, their model is plain Bradley-Terry."""
        return self.aggregation_method(name)

    def estimate(
        self, crowd: Crowd, method: Method, earlier: SavedFit | None, **options: Any
    ) -> PairEstimate:
        return estimate_pairs(cast(PairedCrowd, crowd), method, **options)

    def tabulate(self, crowd: Crowd, found: PairEstimate, earlier: SavedFit | None) -> Aggregation:
        crowd = cast(PairedCrowd, crowd)
        ends = {"score": found.shown, "lower": found.lower, "upper": found.upper}
        items = pd.DataFrame(ends, crowd.items).round(_DECIMALS) + 0.0
        items["rank"] = items["score"].rank(method="min", ascending=False)
        items = items.astype({"rank": int}).sort_values("rank", kind="stable")
        votes = crowd.votes
        if crowd.anonymous:
            votes = votes._replace(outcome=np.zeros(0), worker=np.zeros(0, int), n_workers=0)
        workers = pd.DataFrame(assess_voters(votes, found.gaps, crowd.sided), crowd.workers)
        lines = crowd.describe() + found.notes + findings.one_sided_items(crowd)
        lines += findings.against_gold(crowd, found.shown, found.method == self.default_aggregator)
        lines += findings.sides(crowd) + findings.groups(crowd) + crowd.warnings()
        return Aggregation(
            task=self.name,
            method=found.method,
            items=items,
            probabilities=pd.DataFrame(index=items.index),
            workers=workers,
            class_prior=pd.Series([], dtype=float, name="prior"),
            restarts=restarts_table(None),
            convergence=convergence_table(found.changes),
            summary="\n".join(lines),
            _crowd=crowd,
            _truth=np.column_stack([found.scores.astype(np.float32), found.draws]),
            _record=np.zeros(0),
        )

    def view(self, result: Aggregation) -> View:
        return PairView(result)

    def _no_network(self, *_: Any, **__: Any) -> NoReturn:
        raise self.refusal(Feature.TRAINING)

    read_training = targets = default_trainers = head = load_head = _no_network


class PairView(View):
    """The result's ``_truth`` is each item's score as log-odds, and then its draws."""

    is_ranking = True

    def as_classes(self) -> NoReturn:
        raise Pairs().refusal(Feature.LABELS)

    def doubt(self) -> NoReturn:
        raise Pairs().refusal(Feature.LABELS)

    def worker_risk(self) -> pd.Series:
        return -self.result.workers["reliability_upper"]

    def gains(self) -> pd.DataFrame:
        crowd, truth = cast(PairedCrowd, self.result._crowd), self.result._truth
        higher, lower, sure, gain = next_pairs(truth[:, 0], truth[:, 1:])

        def keys(a: np.ndarray, b: np.ndarray) -> np.ndarray:
            return np.minimum(a, b).astype(np.int64) * len(truth) + np.maximum(a, b)

        asked = pd.Series(keys(crowd.item, crowd.right)).value_counts()
        table = {
            "in_order": sure,
            "annotations": asked.reindex(keys(higher, lower), fill_value=0).to_numpy(),
            "gain": gain,
        }
        index = [crowd.items[higher].rename("left"), crowd.items[lower].rename("right")]
        return pd.DataFrame(table, pd.MultiIndex.from_arrays(index))
