"""Estimate numbers: by their mean, or by a model of the workers; then correct them with gold."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from lfc_jax.annotations import Gold
from lfc_jax.crowd import Crowd
from lfc_jax.errors import count
from lfc_jax.fitting.aggregators import aggregator_of, call, describe
from lfc_jax.fitting.padding import on_device
from lfc_jax.quality.calibration import LEAST_GOLD
from lfc_jax.registry import VOTE, Method
from lfc_jax.storage.saved_fit import SavedFit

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


def estimate_ratings(
    crowd: Crowd, method: Method, earlier: SavedFit | None, **options: Any
) -> RatingEstimate:
    """As `Task.estimate`."""
    heard, notes = (crowd, []) if method is VOTE else crowd.screened()
    compared = heard.answers_per_item().max() > 1 or earlier is not None
    if method is VOTE or not compared:
        found = _mean(heard)
        if not compared:
            notes.append("Warning: no item has two ratings, so the intervals are only a guess.")
    else:
        found = _by_model(heard, method, earlier, **options)
    if crowd.gold is not None:
        found = _with_gold(found, crowd.gold, adjust=method is not VOTE)
    return found._replace(notes=notes + found.notes)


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
    crowd: Crowd, method: Method, earlier: SavedFit | None, **options: Any
) -> RatingEstimate:
    # Centred in float64, so that ratings such as years or timestamps keep their digits in float32.
    centre = crowd.label.mean()
    unit = np.abs(crowd.label - centre).max() or 1.0
    if earlier is not None:
        true, label = ((x - centre) / unit for x in (earlier.true, earlier.label))
        earlier = replace(earlier, true=true, label=label)
    # Gold stays out of the fit, on whose scale it is not, and corrects the result instead.
    annotations, gold = on_device(
        replace(crowd, label=(crowd.label - centre) / unit, gold=None), earlier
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
