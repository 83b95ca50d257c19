"""Scores from pairwise votes, with the bootstrap's draws."""

from dataclasses import dataclass
from functools import partial
from typing import cast

import numpy as np
from scipy.special import betaincinv, expit

from lfc_jax import ranking
from lfc_jax._numerics import by_size, xp
from lfc_jax.aggregation import work
from lfc_jax.analysis.voters import gaps_of_others
from lfc_jax.annotations import padded_size
from lfc_jax.data.estimate import Estimate, Finding, Note
from lfc_jax.errors import InputError, count
from lfc_jax.io.pairs.crowd import PairedCrowd
from lfc_jax.options import FitOptions
from lfc_jax.ranking.models import SIDES, SLOPES
from lfc_jax.ranking.prompts import Clusters, design_effects, prompt_noise
from lfc_jax.ranking.votes import Votes, taste_weights
from lfc_jax.registry import METHODS, VOTE, Method
from lfc_jax.tasks.running import MOST_NUMBERS, aggregator_of, how_it_ended, run

DRAWS = 200
PLAIN = "bradley-terry"
_ON_SCORES = Note(
    "A gap between scores is the log-odds of a win, and a tie is half a win. The 90% intervals "
    f"are from {DRAWS} bootstrap draws."
)


@dataclass(frozen=True, kw_only=True, eq=False)
class PairEstimate(Estimate):
    """``scores`` and ``draws`` are log-odds, and ``shown`` is what the method calls a score."""

    shown: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    scores: np.ndarray
    draws: np.ndarray
    gaps: np.ndarray
    """What each vote is judged by, if there are workers; NaN where nothing checks it."""
    share: np.ndarray
    """The part of one vote that each row is: less than 1 where a worker's repeats share it."""


@dataclass(frozen=True)
class Tastes(Finding):
    effective_votes: float

    def sentence(self) -> str:
        return (
            "Workers have tastes of their own, so one worker's votes on an item count for less "
            f"than many workers' would: all are worth {self.effective_votes:,.0f} independent "
            "votes."
        )


@dataclass(frozen=True)
class SharedVotes(Finding):
    repeats: int

    def sentence(self) -> str:
        return (
            "A worker has one vote on a pair and a prompt, which is shared with any repeats: "
            f"{self.repeats:,} in all."
        )


def estimate_pairs(crowd: PairedCrowd, method: Method, options: FitOptions) -> PairEstimate:
    """As `Task.estimate`. With the vote, plain Bradley-Terry still judges the workers."""
    votes, counted = crowd.votes, aggregator_of(method).counts_votes
    if counted or crowd.anonymous:
        method = METHODS[PLAIN]
    aggregator, seed = aggregator_of(method), options.get("seed", 0)
    by_worker = aggregator.weighs_workers
    weight = share = votes.one_vote_each() if by_worker else np.ones(len(votes.left))
    effect = np.ones(votes.n_workers)
    repeats = round(len(share) - share.sum())
    said: list[Finding] = [SharedVotes(repeats)] if repeats else []

    def fit_votes() -> tuple[ranking.Comparisons, ranking.RankingFit]:
        comparisons, known = _as_arrays(crowd, weight, by_worker)
        padded = np.pad(effect, (0, max(comparisons.n_workers - len(effect), 0)), "edge")
        given = {"known": known, "sided": crowd.sided, "design_effect": padded} if by_worker else {}
        fit = run(
            aggregator.fit, work.of_pairs(comparisons), options, comparisons=comparisons, **given
        )
        return comparisons, cast(ranking.RankingFit, fit)

    comparisons, fit = fit_votes()
    cells = None if crowd.anonymous else votes.cells()
    if by_worker and cells is not None:
        pull, curvature = _derivatives(votes, fit, share)
        weight = share * taste_weights(cells, pull, curvature, votes.prompt)
        if have_tastes := (weight < share).any():
            said.append(Tastes(float(weight.sum())))
        if votes.prompt is not None:
            gap = np.asarray(fit.scores[votes.left] - fit.scores[votes.right])
            effect = design_effects(votes, share, gap, pull, curvature)
        if have_tastes or (effect > 1).any():
            comparisons, fit = fit_votes()
    found = by_size(
        DRAWS * len(comparisons.left),
        lambda *fitted: ranking.bootstrap(xp.key(seed), *fitted, DRAWS),
        comparisons,
        fit,
    )
    scores, draws = (
        np.asarray(fit.scores, float)[: votes.n_items],
        np.asarray(found.scores)[: votes.n_items],
    )
    gaps, terms, spread = np.zeros(0), _derivatives(votes, fit, weight), float(fit.spread)
    if votes.prompt is not None:
        rng = np.random.default_rng(seed)
        draws = draws + prompt_noise(rng, votes, share, *terms, spread, DRAWS)
    if cells is not None:
        gaps = gaps_of_others(votes, cells, scores, spread, *terms)
        if crowd.better is not None:
            size = np.where(np.isnan(gaps), 1, np.abs(gaps))
            gaps = np.where(crowd.better == 0, gaps, crowd.better * size)
    estimate = partial(PairEstimate, scores=scores, draws=draws, gaps=gaps, share=share)
    if counted:
        note = Note("Scores are shares of wins, whoever the opponents were; a tie is half a win.")
        shown, lower, upper = _shares(votes)
        return estimate(method=VOTE.name, findings=[note], shown=shown, lower=lower, upper=upper)
    # These quantiles leave out 5% on each side on average, however few the draws.
    lower, upper = np.quantile(draws.astype(float), [0.05, 0.95], axis=1, method="weibull")
    said += [*how_it_ended(aggregator, fit), _ON_SCORES]
    if late := int((~found.converged).sum()):
        said.append(
            Note(f"{count(late, 'draw')} did not settle, so the intervals are rough.", True)
        )
    return estimate(
        method=method.name,
        findings=said,
        changes={method.name: np.asarray(fit.changes)},
        shown=scores,
        lower=np.minimum(lower, scores),
        upper=np.maximum(upper, scores),
    )


def _as_arrays(
    crowd: PairedCrowd, weight: np.ndarray, by_worker: bool
) -> tuple[ranking.Comparisons, np.ndarray | None]:
    """Equal votes become one row, and the sizes are padded so that compilations are reused."""
    v, better = crowd.votes, crowd.better if by_worker else None
    if not (by_worker and crowd.sided):
        swap = v.left > v.right
        left, right = np.minimum(v.left, v.right), np.maximum(v.left, v.right)
        v = v._replace(left=left, right=right, outcome=np.where(swap, 1 - v.outcome, v.outcome))
        better = None if better is None else np.where(swap, -better, better)
    if not by_worker:
        v = v._replace(worker=np.zeros_like(v.worker), n_workers=1)
    _, first, row = np.unique(v.keys(), return_index=True, return_inverse=True)
    if by_worker and len(first) * len(SLOPES) * len(SIDES) > MOST_NUMBERS:
        raise InputError(
            f"{crowd.name}: {len(first):,} different votes are too many for the model of the "
            f"workers to hold; use --method {PLAIN}"
        )
    padding = 0, padded_size(len(first), 256) - len(first)
    comparisons = ranking.Comparisons.create(
        **{
            x: np.pad(getattr(v, x)[first], padding) for x in ("left", "right", "outcome", "worker")
        },
        weight=np.pad(np.bincount(row, weight), padding),
        n_items=padded_size(v.n_items, 64),
        n_workers=padded_size(v.n_workers, 8) if by_worker else 1,
    )
    return comparisons, None if better is None else np.pad(better[first].astype(np.int32), padding)


def _derivatives(
    votes: Votes, fit: ranking.RankingFit, weight: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each vote's pull on the left score and its curvature, at its worker's mean slope and side."""
    worker = votes.worker if len(fit.types) > 1 else 0
    slope, side = ((fit.types @ x).astype(float)[worker] for x in (fit.slopes, fit.sides))
    p = expit(slope * (fit.scores[votes.left] - fit.scores[votes.right]) + side)
    return weight * slope * (votes.outcome - p), weight * slope**2 * p * (1 - p)


def _shares(votes: Votes) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each item's share of wins, with Jeffreys' interval for the votes' effective number."""
    n = votes.by_item(np.ones(len(votes.left)))
    wins = np.bincount(votes.left, votes.outcome, len(n))
    wins += np.bincount(votes.right, 1 - votes.outcome, len(n))
    won = wins / n
    if votes.prompt is not None:
        clusters = Clusters.of_items(votes, np.ones(len(votes.left)))
        n = clusters.effective_size(np.append(votes.outcome, 1 - votes.outcome), clusters.share)
    lower, upper = (betaincinv(n * won + 0.5, n * (1 - won) + 0.5, q) for q in (0.05, 0.95))
    return won, np.where(won == 0, 0, lower), np.where(won == 1, 1, upper)
