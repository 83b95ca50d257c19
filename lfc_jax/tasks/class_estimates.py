"""Estimate classes: by the votes, by one model, or by the blend. Tags use it too, by token."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from lfc_jax import aggregation
from lfc_jax.aggregation.blend import plan_blend, run_plan
from lfc_jax.crowd import Crowd
from lfc_jax.errors import count
from lfc_jax.fitting.aggregators import aggregator_of, call, check_job, describe, ending
from lfc_jax.fitting.padding import on_device
from lfc_jax.quality.calibration import LEAST_GOLD
from lfc_jax.registry import METHODS, Method
from lfc_jax.storage.saved_fit import SavedFit


@dataclass(frozen=True)
class ClassEstimate:
    """The method that ran, its probabilities, and its fits by name, the main one first.

    The fits' arrays still have their padding. ``labels`` is None for the most probable classes.
    """

    method: Method
    probabilities: np.ndarray
    fits: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    labels: np.ndarray | None = None


def estimate_classes(
    crowd: Crowd, method: Method, earlier: SavedFit | None, **options: Any
) -> ClassEstimate:
    """As `Task.estimate`."""
    aggregator, n = aggregator_of(method), len(crowd.items)
    if aggregator.fit is aggregation.blend:
        heard, notes = crowd.screened()
        found = _blend(heard, method, earlier, options)
        return replace(found, notes=notes + found.notes)
    if aggregator.counts_votes:
        shares = call(aggregator, **on_device(crowd, earlier)._asdict())[:n]
        notes = ["Voting: confidence is the label's share of the votes."]
        return ClassEstimate(method, shares, notes=notes)
    check_job(crowd, method, options)
    fit = call(aggregator, **on_device(crowd, earlier)._asdict(), **options)
    return ClassEstimate(method, fit.posterior[:n], {method.name: fit}, describe(aggregator, fit))


def _blend(
    crowd: Crowd, method: Method, earlier: SavedFit | None, options: dict[str, Any]
) -> ClassEstimate:
    """Planned from the crowd's own sizes, and calibrated on its own gold items alone."""
    n = len(crowd.items)
    plan = plan_blend(
        answers=len(crowd.item),
        items=n + (earlier.items if earlier else 0),
        workers=len(crowd.workers),
        classes=len(crowd.classes),
        has_sets=crowd.has_sets,
        history=earlier is not None,
    )
    check_job(crowd, METHODS[next(iter(plan.weights))], options)
    annotations, gold = on_device(crowd, earlier)
    known = 0 if crowd.gold is None else int(np.count_nonzero(crowd.gold.known))
    own, notes = None, list(plan.notes)
    if crowd.gold is not None and LEAST_GOLD <= known < n:
        own = np.pad(np.asarray(crowd.gold.known), (0, annotations.n_items - n))
    run = partial(run_plan, plan, gold=gold, calibrate_on=own)
    fit = call(aggregator_of(method), through=run, annotations=annotations, **options)
    if own is not None:
        notes.append(
            f"The weights, and a sharpness of {fit.sharpness:.2f}, suit how each method does on "
            f"{count(known, 'gold item')} when it is not shown them."
        )
    members = {name: aggregator_of(METHODS[name]) for name in (*plan.weights, "vote")}
    parts = ", ".join(f"{one.title} {fit.weights[name]:.0%}" for name, one in members.items())
    fits = {name: fit.fits[name] for name in plan.weights}
    lines = [f"Averaged the votes and models of the workers' mistakes: {parts}.", *notes]
    lines += [f"{ending(members[name], one)}." for name, one in fits.items()]
    return ClassEstimate(method, fit.posterior[:n], fits, lines)
