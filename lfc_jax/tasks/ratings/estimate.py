"""Estimate numbers: by a mean, a median, a model of the workers or the default."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import cast

import numpy as np

from lfc_jax import aggregation, auto
from lfc_jax._numerics import on_host
from lfc_jax.aggregation.calibration import LEAST_GOLD
from lfc_jax.aggregation.gaussian import RatingsFit
from lfc_jax.aggregation.ratings import (
    Correction,
    Normal,
    correct,
    fit_in_own_units,
    fixed_at,
    means,
    medians,
)
from lfc_jax.annotations import Gold
from lfc_jax.auto.outliers import far_ratings
from lfc_jax.auto.ratings import RATINGS, scale_of
from lfc_jax.auto.settings import DEFAULTS
from lfc_jax.data.crowd import Crowd
from lfc_jax.data.estimate import Estimate, Finding, Note
from lfc_jax.errors import count
from lfc_jax.options import FitOptions
from lfc_jax.registry import VOTE, Method
from lfc_jax.storage.saved_fit import SavedFit
from lfc_jax.tasks import default, findings
from lfc_jax.tasks.padding import as_arrays
from lfc_jax.tasks.running import (
    aggregator_of,
    blocs_of,
    bound,
    how_it_ended,
    plan_default,
    stopping,
)
from lfc_jax.tasks.trusted import Split, by_the_trusted

Columns = dict[str, np.ndarray]

_MEANS = Note("Labels are the ratings' means.")
_UNCOMPARED = Note("no item has two ratings, so the intervals are only a guess.", warns=True)
_FEW_ITEMS = Note("So few items show little about the workers. Labels are mostly the mean.")
_LEVELLED = Note(
    "So few items show little about the workers but their offsets. Labels are mostly the mean "
    "without those."
)
_NO_GOLD = Note(
    "The intervals are for the crowd's consensus. Without random gold labels they leave out any "
    "error that the workers share."
)
_OWN_UNITS = Note("Larger items have noisier ratings, so each item was measured in its own unit.")


@dataclass(frozen=True, kw_only=True, eq=False)
class RatingEstimate(Estimate):
    """Each item's number with its deviation, and each worker's bias, scale and deviation."""

    belief: Normal[np.ndarray]
    workers: Columns
    ends: tuple[float, float] = -np.inf, np.inf
    """No label lies beyond these."""


@dataclass(frozen=True)
class Corrected(Finding):
    gold_items: int
    correction: Correction

    def sentence(self) -> str:
        shift, stretch, shared = map(float, self.correction)
        return (
            f"By {count(self.gold_items, 'gold item')}, shifted the labels by {shift:+.3g}, "
            f"stretched them by {stretch:+.0%}, and allowed for a shared error of {shared:.3g}."
        )


def estimate_ratings(
    crowd: Crowd, method: Method, earlier: SavedFit | None, options: FitOptions
) -> RatingEstimate:
    """As `Task.estimate`."""

    def compared(crowd: Crowd) -> bool:
        return bool(crowd.answers_per_item().max() > 1) or earlier is not None

    if crowd.trusted is not None:
        estimate = partial(estimate_ratings, earlier=earlier, options=options)
        settle = partial(_settle, partial(estimate, method=method))
        return by_the_trusted(crowd, method, estimate, settle, compared)
    return _ESTIMATORS[method.name](crowd, method, earlier, options)


def _by_mean(
    crowd: Crowd, method: Method, earlier: SavedFit | None, options: FitOptions
) -> RatingEstimate:
    return at_known_numbers(_uncompared(crowd, earlier, _mean(crowd)), crowd.gold, corrects=False)


def _by_median(
    crowd: Crowd, method: Method, earlier: SavedFit | None, options: FitOptions
) -> RatingEstimate:
    """Its interval is the mean's without far outliers, widened as for normal errors."""
    wild = far_ratings(crowd.answers)[1]
    found, n = _mean(crowd.answers_where(~wild)), crowd.answers_per_item()
    median = np.where(n > 0, medians(crowd.answers), found.belief.mean)
    deviation = found.belief.deviation * np.where(n > 2, np.sqrt(np.pi / 2), 1)
    found = replace(found, belief=Normal(median, deviation, median, deviation))
    found = replace(found, method=method.name, findings=[Note("Labels are the ratings' medians.")])
    return at_known_numbers(_uncompared(crowd, earlier, found), crowd.gold, corrects=False)


def _by_gaussian(
    crowd: Crowd, method: Method, earlier: SavedFit | None, options: FitOptions
) -> RatingEstimate:
    ignored = RATINGS.ignored(crowd.answers, DEFAULTS)
    heard = crowd.answers_where(~ignored[crowd.worker])
    if heard.answers_per_item().max() > 1 or earlier is not None:
        # Gold is not on the crowd's scale, so it stays out of the fit and corrects the result.
        a, gold = as_arrays(replace(heard, gold=None), earlier)
        fit = on_host(fit_in_own_units, aggregation.gaussian, a, gold, **stopping(options))
        found = _modelled(crowd, method, fit, Normal.of(fit))
        found = replace(found, findings=found.findings + [_NO_GOLD] * (crowd.gold is None))
    else:
        found = _uncompared(heard, earlier, _mean(heard))
    found = replace(found, findings=findings.ignored(crowd, ignored) + found.findings)
    return at_known_numbers(found, crowd.gold, corrects=True)


def _by_default(
    crowd: Crowd, method: Method, earlier: SavedFit | None, options: FitOptions
) -> RatingEstimate:
    arrays = as_arrays(crowd, earlier)
    plan = plan_default(RATINGS, crowd, crowd.answers, arrays, earlier)
    # Only the model leaves the host, so that the means keep all their digits.
    fit = on_host(bound(auto.fit, options), annotations=arrays.annotations, plan=plan)
    belief, scale = cast(Normal, fit.posterior), scale_of(plan)
    heard = crowd.answers_where(~plan.ignored[crowd.worker])
    if fit.fits:
        found = _modelled(crowd, method, cast(RatingsFit, fit.fits[method.name]), belief)
    else:
        found = replace(_uncompared(heard, earlier, _mean(heard)), belief=_own(belief, crowd))
    said = default.planned(crowd, plan) + [_OWN_UNITS] * (scale.power > 0)
    if plan.few_items:
        said.append(_LEVELLED if scale.offset.any() else _FEW_ITEMS)
    said += [one for one in found.findings if not (one is _MEANS and plan.few_items)]
    said += default.checked(plan, fit)
    if isinstance(fit.correction, Correction):
        said.append(Corrected(int(crowd.known.sum()), fit.correction))
    elif _UNCOMPARED not in said:
        said.append(_NO_GOLD)
    return replace(found, findings=said, blocs=blocs_of(plan), ends=(scale.low, scale.high))


_ESTIMATORS = {
    "vote": _by_mean,
    "median": _by_median,
    "gaussian": _by_gaussian,
    "robust": _by_default,
}


def _settle(
    estimate: Callable[[Crowd], RatingEstimate], split: Split, own: RatingEstimate
) -> tuple[RatingEstimate, int]:
    """The others' ratings are put on the trusted workers' scale, as gold labels would put them."""
    crowd, covered = split.crowd, split.covered
    mean, deviation = own.belief.mean, own.belief.deviation * split.modelled
    if not covered.all():
        rest = crowd.answers_where(~split.trusted[crowd.worker])
        both = covered & (rest.answers_per_item() > 0)
        others = at_known_numbers(
            estimate(replace(rest, gold=None)), Gold(mean, both), corrects=True
        )
        mean = np.where(covered, mean, others.belief.mean)
        deviation = np.where(covered, deviation, others.belief.deviation)
    ends = min(own.ends[0], float(crowd.label.min())), max(own.ends[1], float(crowd.label.max()))
    found = replace(own, belief=Normal(mean, deviation, mean, deviation), ends=ends)
    return replace(found, workers=against(crowd, mean, deviation)), 0


def against(crowd: Crowd, mean: np.ndarray, deviation: np.ndarray) -> Columns:
    """Each worker's bias and noise beside these truths, at a scale of 1."""
    n = np.maximum(np.bincount(crowd.worker, minlength=len(crowd.workers)), 1)
    miss = crowd.label - mean[crowd.item]
    bias = np.bincount(crowd.worker, miss, len(n)) / n
    squares = (miss - bias[crowd.worker]) ** 2 + deviation[crowd.item] ** 2
    noise = np.sqrt(np.bincount(crowd.worker, squares, len(n)) / n)
    return {"bias": bias, "scale": np.ones(len(n)), "deviation": noise}


def _mean(crowd: Crowd) -> RatingEstimate:
    n, belief = crowd.answers_per_item(), on_host(means, as_arrays(crowd).annotations)
    miss = crowd.label - np.asarray(belief.mean)[crowd.item]
    # A rating is nearer to a mean that it is part of than to the truth.
    share = 1 - 1 / n[crowd.item]
    evidence = np.bincount(crowd.worker, share, len(crowd.workers))
    evidence[evidence == 0] = np.nan
    bias = np.bincount(crowd.worker, miss, len(evidence)) / evidence
    squares = np.bincount(crowd.worker, (miss - share * bias[crowd.worker]) ** 2, len(evidence))
    workers = {"bias": bias, "scale": np.ones(len(bias)), "deviation": np.sqrt(squares / evidence)}
    return RatingEstimate(
        method=VOTE.name, workers=workers, findings=[_MEANS], belief=_own(belief, crowd)
    )


def _uncompared(crowd: Crowd, earlier: SavedFit | None, found: RatingEstimate) -> RatingEstimate:
    if earlier is not None or crowd.answers_per_item().max() > 1:
        return found
    return replace(found, findings=[_UNCOMPARED, *found.findings])


def _modelled(crowd: Crowd, method: Method, fit: RatingsFit, belief: Normal) -> RatingEstimate:
    columns = {"bias": fit.bias, "scale": fit.scale, "deviation": fit.noise}
    return RatingEstimate(
        method=method.name,
        workers={name: np.asarray(x, float)[: len(crowd.workers)] for name, x in columns.items()},
        changes={method.name: np.asarray(fit.changes)},
        findings=how_it_ended(aggregator_of(method), fit),
        belief=_own(belief, crowd),
    )


def at_known_numbers(found: RatingEstimate, gold: Gold | None, corrects: bool) -> RatingEstimate:
    """Fix the gold items. With enough of them, correct the others and widen their intervals."""
    if gold is None:
        return found
    belief, n = found.belief, int(np.sum(gold.known))
    if corrects and n >= LEAST_GOLD:
        belief, correction = on_host(correct, belief, gold, np.ones(len(found.belief.mean), bool))
        found = replace(found, findings=[*found.findings, Corrected(n, correction)])
    return replace(found, belief=on_host(fixed_at, belief, gold))


def _own(belief: Normal, crowd: Crowd) -> Normal[np.ndarray]:
    """The belief about the crowd's own items, in float64."""
    return Normal(*(np.asarray(x, float)[: len(crowd.items)] for x in belief))
