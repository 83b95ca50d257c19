"""Estimate numbers: by a mean, a median or a model of the workers; then correct them with gold."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from lfc_jax.aggregation.blend import model_trust
from lfc_jax.aggregation.calibration import LEAST_GOLD
from lfc_jax.annotations import Gold
from lfc_jax.auto.copies import find_blocs, one_voice
from lfc_jax.auto.outliers import far_ratings, medians
from lfc_jax.auto.robust import robust
from lfc_jax.data.crowd import Crowd
from lfc_jax.errors import count
from lfc_jax.registry import VOTE, Method
from lfc_jax.storage.saved_fit import SavedFit
from lfc_jax.tasks import trusted
from lfc_jax.tasks.aggregators import aggregator_of, call, describe
from lfc_jax.tasks.padding import as_arrays

# The prior that the crowd has no shift or stretch is worth this many gold items.
_CORRECTION_PRIOR_COUNT = 10


class RatingEstimate(NamedTuple):
    """Each item's number, and each worker's columns."""

    method: str
    mean: np.ndarray
    deviation: np.ndarray
    own: np.ndarray
    """The mean and the deviation on the crowd's own scale, which its workers are judged on."""
    workers: dict[str, np.ndarray]
    changes: dict[str, np.ndarray]
    notes: list[str]
    blocs: list[np.ndarray] | None = None
    """The workers who copy each other, if the method counted each such group once."""


def estimate_ratings(
    crowd: Crowd, method: Method, earlier: SavedFit | None, **options: Any
) -> RatingEstimate:
    """As `Task.estimate`."""
    if crowd.trusted is not None:
        return _by_the_trusted(crowd, method, earlier, options)
    aggregator = aggregator_of(method)
    heard, notes = (crowd, []) if aggregator.counts_votes else crowd.screened()
    compared = heard.answers_per_item().max() > 1 or earlier is not None
    if aggregator.fit is medians:
        found = _median(heard)
    elif aggregator.counts_votes or not compared:
        found = _mean(heard)
    elif aggregator.fit is robust:
        found = _robust(heard, method, earlier, options)
    else:
        found = _by_model(heard, method, earlier, options)
    if not compared:
        notes.append("Warning: no item has two ratings, so the intervals are only a guess.")
    if crowd.gold is not None:
        found = _with_gold(found, crowd.gold, adjust=not aggregator.counts_votes)
    name = method.name if compared or aggregator.counts_votes else VOTE.name
    return found._replace(method=name, notes=notes + found.notes)


def _by_the_trusted(
    crowd: Crowd, method: Method, earlier: SavedFit | None, options: dict[str, Any]
) -> RatingEstimate:
    """The others' ratings are put on the trusted workers' scale, as gold labels would put them."""
    assert crowd.trusted is not None
    theirs, everyone, covered = trusted.split(crowd)
    found = estimate_ratings(theirs, method, earlier, **options)
    mean, deviation = found.mean, found.deviation
    # Where the trusted do not check each other, nothing says that they ever err.
    if alone := theirs.answers_per_item().max() == 1 and earlier is None:
        mean = np.where(deviation > 0, _mean(theirs).mean, mean)
        deviation = np.zeros_like(deviation)
    if not covered.all():
        rest = everyone.answers_where(~crowd.trusted[crowd.worker])
        others = estimate_ratings(replace(rest, gold=None), method, earlier, **options)
        both = covered & (rest.answers_per_item() > 0)
        others = _with_gold(others, Gold(mean, both), adjust=True)
        mean = np.where(covered, mean, others.mean)
        deviation = np.where(covered, deviation, others.deviation)
    return found._replace(
        method=method.name,
        mean=mean,
        deviation=deviation,
        own=np.column_stack([mean, deviation]),
        workers=against(crowd, mean, deviation),
        notes=trusted.describe(crowd, covered) + ([] if alone else found.notes),
    )


def against(crowd: Crowd, mean: np.ndarray, deviation: np.ndarray) -> dict[str, np.ndarray]:
    """Each worker's bias and noise beside these truths, at a scale of 1."""
    n = np.maximum(np.bincount(crowd.worker, minlength=len(crowd.workers)), 1)
    miss = crowd.label - mean[crowd.item]
    bias = np.bincount(crowd.worker, miss, len(n)) / n
    squares = (miss - bias[crowd.worker]) ** 2 + deviation[crowd.item] ** 2
    noise = np.sqrt(np.bincount(crowd.worker, squares, len(n)) / n)
    return {"bias": bias, "scale": np.ones(len(n)), "deviation": noise}


def _median(crowd: Crowd) -> RatingEstimate:
    """Its interval is the mean's without far outliers, widened as for normal errors."""
    wild = far_ratings(crowd.answers)[1]
    found, n = _mean(crowd.answers_where(~wild)), crowd.answers_per_item()
    median = np.where(n > 0, medians(crowd.answers), found.mean)
    deviation = found.deviation * np.where(n > 2, np.sqrt(np.pi / 2), 1)
    return found._replace(
        mean=median,
        deviation=deviation,
        own=np.column_stack([median, deviation]),
        notes=["Labels are the ratings' medians."],
    )


def _robust(
    crowd: Crowd, method: Method, earlier: SavedFit | None, options: dict[str, Any]
) -> RatingEstimate:
    """Far outliers are set aside, and an item whose far ratings are borne out gets its mean."""
    far, wild = far_ratings(crowd.answers)
    crowd, far = (crowd.answers_where(~wild), far[~wild]) if wild.any() else (crowd, far)
    extreme = np.bincount(crowd.item, far, len(crowd.items)) > 0
    usual = crowd.answers_where(~extreme[crowd.item]) if 0 < extreme.mean() < 1 else crowd
    blocs = find_blocs(usual.answers)
    weight = one_voice(usual.answers, blocs) if blocs else None
    found, plain = _by_model(usual, method, earlier, options, weight), _mean(crowd)
    trust = round(model_trust(len(crowd.items) + (earlier.items if earlier else 0)), 2)
    share, notes = np.where(extreme, 0, trust), found.notes
    if trust < 0.5:
        notes = ["So few items show little about the workers. Labels are mostly the mean.", *notes]
    mean = plain.mean + share * (found.mean - plain.mean)
    deviation = plain.deviation + share * (found.deviation - plain.deviation)
    own = plain.own + share[:, None] * (found.own - plain.own)
    return found._replace(mean=mean, deviation=deviation, own=own, notes=notes, blocs=blocs)


def _mean(crowd: Crowd) -> RatingEstimate:
    """The plain mean, with the spread that ratings of one item have over the whole crowd."""
    y, n = crowd.label, crowd.answers_per_item()
    mean = np.where(n > 0, np.bincount(crowd.item, y, len(n)) / np.maximum(n, 1), y.mean())
    miss, freedom = y - mean[crowd.item], np.maximum(n - 1, 0).sum()
    noise = np.sqrt((miss**2).sum() / freedom) if freedom else y.std()
    # A rating is nearer to a mean that it is part of than to the truth.
    share = 1 - 1 / n[crowd.item]
    evidence = np.bincount(crowd.worker, share, len(crowd.workers))
    evidence[evidence == 0] = np.nan
    bias = np.bincount(crowd.worker, miss, len(evidence)) / evidence
    squares = np.bincount(crowd.worker, (miss - share * bias[crowd.worker]) ** 2, len(evidence))
    workers = {"bias": bias, "scale": np.ones(len(bias)), "deviation": np.sqrt(squares / evidence)}
    deviation = np.where(n > 0, noise / np.sqrt(np.maximum(n, 1)), y.std())
    own = np.column_stack([mean, deviation])
    return RatingEstimate(
        VOTE.name, mean, deviation, own, workers, {}, ["Labels are the ratings' means."]
    )


def _by_model(
    crowd: Crowd,
    method: Method,
    earlier: SavedFit | None,
    options: dict[str, Any],
    weight: np.ndarray | None = None,
) -> RatingEstimate:
    # Centred in float64, so that ratings such as years or timestamps keep their digits in float32.
    centre = crowd.label.mean()
    unit = np.abs(crowd.label - centre).max() or 1.0
    if earlier is not None:
        true, label = ((x - centre) / unit for x in (earlier.true, earlier.label))
        earlier = replace(earlier, true=true, label=label)
    # Gold stays out of the fit, on whose scale it is not, and corrects the result instead.
    annotations, gold = as_arrays(
        replace(crowd, label=(crowd.label - centre) / unit, gold=None), earlier, weight
    )
    fit = call(aggregator_of(method), annotations=annotations, gold=gold, **options)
    items, workers = slice(len(crowd.items)), slice(len(crowd.workers))
    mean, deviation, own = (
        x[items].astype(float) * unit for x in (fit.mean, fit.deviation, fit.own_deviation)
    )
    bias, scale, noise = (x[workers].astype(float) for x in (fit.bias, fit.scale, fit.noise))
    columns = {"bias": bias * unit, "scale": scale, "deviation": noise * unit}
    notes = describe(aggregator_of(method), fit)
    if crowd.gold is None:
        notes.append("Without gold labels, the intervals leave out any error that workers share.")
    mean, own = mean + centre, np.column_stack([mean + centre, own])
    return RatingEstimate(
        method.name, mean, deviation, own, columns, {method.name: fit.changes}, notes
    )


def _with_gold(found: RatingEstimate, gold: Gold, adjust: bool) -> RatingEstimate:
    """Fix the gold items. With enough of them, correct the others and widen their intervals."""
    known, truth = np.asarray(gold.known), np.asarray(gold.label, float)
    mean, deviation, notes, n = found.mean, found.deviation, found.notes, int(known.sum())
    if adjust and n >= LEAST_GOLD:
        x, miss = mean - mean[known].mean(), (truth - mean)[known]
        shift = miss.sum() / (n + _CORRECTION_PRIOR_COUNT)
        stretch = (
            x[known] @ miss / (x[known] @ x[known] + _CORRECTION_PRIOR_COUNT * mean.var() or 1)
        )
        mean = mean + shift + stretch * x
        shared = max(
            ((truth - mean)[known] ** 2).sum() / (n - 2) - (deviation[known] ** 2).mean(), 0
        )
        deviation = np.sqrt(deviation**2 + shared)
        notes = [
            *notes,
            f"By {count(n, 'gold item')}, shifted the labels by {shift:+.3g}, stretched them by "
            f"{stretch:+.0%}, and allowed for a shared error of {shared**0.5:.3g}.",
        ]
    mean, deviation = np.where(known, truth, mean), np.where(known, 0, deviation)
    return found._replace(mean=mean, deviation=deviation, notes=notes)
