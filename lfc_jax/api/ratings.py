"""Aggregate numbers, and put the outcome into tables."""

from dataclasses import replace
from typing import Any, NamedTuple

import jax
import numpy as np
import pandas as pd

from lfc_jax import aggregation
from lfc_jax.annotations import Gold
from lfc_jax.api.arrays import on_device
from lfc_jax.api.calibration import LEAST_GOLD
from lfc_jax.api.classes import crowd_sizes, lone_worker, screened
from lfc_jax.api.inference import ending
from lfc_jax.api.result import AggregateResult, convergence_table, restarts_table
from lfc_jax.api.screening import uninformative
from lfc_jax.api.workers import Z_90
from lfc_jax.errors import count
from lfc_jax.io.crowd import Crowd
from lfc_jax.io.saved_fit import SavedFit

METHODS = ("auto", "gaussian", "vote")

_CONFIDENCE = 0.9
# Gold labels correct the crowd's shift and stretch by half at this many items.
_HALF_TRUST = 10


class Estimate(NamedTuple):
    """Each item's number, and each worker's columns."""

    method: str
    mean: np.ndarray
    deviation: np.ndarray
    own: np.ndarray
    """The mean and the deviation on the crowd's own scale, which its workers are judged on."""
    workers: dict[str, np.ndarray]
    changes: dict[str, np.ndarray]
    notes: list[str]


def estimate(
    crowd: Crowd, method: str, earlier: SavedFit | None = None, **options: Any
) -> Estimate:
    """``options`` are ``max_iter`` and ``tol``."""
    heard, notes = screened(crowd) if method != "vote" else (crowd, [])
    compared = crowd_sizes(heard).max() > 1 or earlier is not None
    if method == "vote" or not compared:
        found = _mean(heard)
        if not compared:
            notes.append("Warning: no item has two ratings, so the intervals are only a guess.")
    else:
        found = _gaussian(heard, earlier, **options)
    if crowd.gold is not None:
        found = _with_gold(found, crowd.gold, adjust=method != "vote")
    return found._replace(notes=notes + found.notes)


def tabulate(crowd: Crowd, found: Estimate, earlier: SavedFit | None = None) -> AggregateResult:
    """The result, under the crowd's own names."""
    items = {
        "label": found.mean,
        "confidence": _CONFIDENCE,
        "lower": found.mean - Z_90 * found.deviation,
        "upper": found.mean + Z_90 * found.deviation,
        "deviation": found.deviation,
        "annotations": crowd_sizes(crowd),
    }
    flag = uninformative(crowd)
    workers = pd.DataFrame(found.workers, crowd.workers)
    workers[flag != ""] = np.nan
    workers.insert(0, "annotations", np.bincount(crowd.worker))
    return AggregateResult(
        task="regression",
        method=found.method,
        items=pd.DataFrame(items, crowd.items),
        probabilities=pd.DataFrame(index=crowd.items),
        workers=workers.assign(flag=flag),
        class_prior=pd.Series([], dtype=float, name="prior"),
        restarts=restarts_table(None),
        convergence=convergence_table(found.changes),
        summary="\n".join(crowd.describe() + found.notes + lone_worker(crowd)),
        _crowd=crowd,
        _truth=found.own,
        _earlier=earlier,
    )


def _mean(crowd: Crowd) -> Estimate:
    """The plain mean, with the spread that ratings of one item have over the whole crowd."""
    y, n = crowd.label, crowd_sizes(crowd)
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
    return Estimate("vote", mean, deviation, own, workers, {}, ["Labels are the ratings' means."])


def _gaussian(crowd: Crowd, earlier: SavedFit | None, **options: Any) -> Estimate:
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
    fit = jax.device_get(aggregation.gaussian(annotations, gold=gold, **options))
    mean, deviation, own = (x[: len(crowd.items)].astype(float) * unit for x in fit[:3])
    bias, scale, noise = (x[: len(crowd.workers)].astype(float) for x in fit[3:6])
    workers = {"bias": bias * unit, "scale": scale, "deviation": noise * unit}
    title = "The model of each worker's bias, scale and noise"
    notes = [f"{ending(title, fit.converged, fit.iterations)}."]
    if crowd.gold is None:
        notes.append("Without gold labels, the intervals leave out any error that workers share.")
    mean, own = mean + centre, np.column_stack([mean + centre, own])
    return Estimate("gaussian", mean, deviation, own, workers, {"gaussian": fit.changes}, notes)


def _with_gold(found: Estimate, gold: Gold, adjust: bool) -> Estimate:
    """Fix the gold items. With enough of them, correct the others and widen their intervals."""
    known, truth = np.asarray(gold.known), np.asarray(gold.label, float)
    mean, deviation, notes, n = found.mean, found.deviation, found.notes, int(known.sum())
    if adjust and n >= LEAST_GOLD:
        x, miss = mean - mean[known].mean(), (truth - mean)[known]
        shift = miss.sum() / (n + _HALF_TRUST)
        stretch = x[known] @ miss / (x[known] @ x[known] + _HALF_TRUST * mean.var() or 1)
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
