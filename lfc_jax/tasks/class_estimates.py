"""Estimate classes: by the votes, by one model, or by a blend. Tags use it too, by token."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from lfc_jax import aggregation
from lfc_jax.aggregation.blend import BlendFit, Plan, plan_blend, run_plan
from lfc_jax.aggregation.calibration import LEAST_GOLD
from lfc_jax.analysis.workers import checkable, winners
from lfc_jax.annotations import Gold
from lfc_jax.auto.assignment import Assignment, read_assignment
from lfc_jax.auto.copies import find_blocs, one_voice
from lfc_jax.auto.guarded import guarded
from lfc_jax.data.crowd import Crowd
from lfc_jax.errors import count, first_few
from lfc_jax.registry import METHODS, VOTE, Method
from lfc_jax.storage.saved_fit import SavedFit
from lfc_jax.tasks import trusted
from lfc_jax.tasks.aggregators import aggregator_of, call, check_job, describe, ending
from lfc_jax.tasks.padding import as_arrays

# However well the workers agree, this share of a label's probability is kept for shared mistakes.
_UNSEEN_ERROR = 0.01

LITTLE_CHECKS = (
    "Warning: little checks these answers, as the workers share too few items or agree no more "
    "than by chance. The labels are the votes, and confidence is halfway between their share "
    "and a guess. Have more workers answer each item, or give --gold."
)
UNEVEN = (
    "The workers met different mixes of the classes, so an item's prior follows who answered it."
)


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
    shares: bool = False
    """The probabilities are mostly shares of the votes, and no chances."""
    blocs: list[np.ndarray] | None = None
    """The workers who copy each other, if the method counted each such group once."""


def estimate_classes(
    crowd: Crowd, method: Method, earlier: SavedFit | None, calibrate: bool = True, **options: Any
) -> ClassEstimate:
    """As `Task.estimate`. Without ``calibrate``, gold labels leave a blend's weights alone."""
    if crowd.trusted is not None:
        return _by_the_trusted(crowd, method, earlier, options)
    aggregator, n = aggregator_of(method), len(crowd.items)
    if blend := {aggregation.blend: _blend, guarded: _guarded}.get(aggregator.fit):
        heard, notes = crowd.screened()
        found = blend(heard, method, earlier, _own_gold(heard) if calibrate else None, options)
        return replace(found, notes=notes + found.notes)
    if aggregator.counts_votes:
        shares = call(aggregator, **as_arrays(crowd, earlier)._asdict())[:n]
        notes = ["Voting: confidence is the label's share of the votes."]
        return ClassEstimate(method, shares, notes=notes, shares=True)
    check_job(crowd, method, options)
    fit = call(aggregator, **as_arrays(crowd, earlier)._asdict(), **options)
    return ClassEstimate(method, fit.posterior[:n], {method.name: fit}, describe(aggregator, fit))


def _by_the_trusted(
    crowd: Crowd, method: Method, earlier: SavedFit | None, options: dict[str, Any]
) -> ClassEstimate:
    """An item that the trusted answered always gets a class that one of them gave."""
    theirs, _, covered = trusted.split(crowd)
    votes = estimate_classes(theirs, VOTE, None)
    # Where the trusted do not check each other, nothing says that they ever err.
    modelled = method is not VOTE and bool(checkable(replace(theirs, gold=None).answers).any())
    found = estimate_classes(theirs, method, earlier, **options) if modelled else votes
    p, named = np.array(found.probabilities), votes.probabilities > 0
    unnamed = ~named[np.arange(len(p)), p.argmax(1)]
    p[unnamed] = votes.probabilities[unnamed]
    answered = np.bincount(crowd.item, minlength=len(p)) > np.bincount(theirs.item, None, len(p))
    tied = covered & answered & (winners(votes.probabilities).max(1) < 1) & (not crowd.has_sets)
    if tied.any() or not covered.all():

        def estimate(part: Crowd) -> np.ndarray:
            return estimate_classes(part, method, earlier, False, **options).probabilities

        settled = covered & ~tied
        gold = Gold(p.argmax(1).astype(np.int32), settled)
        others = trusted.predict_trusted(crowd, gold, estimate, temper=method is not VOTE)
        others[tied] = (others[tied] + 1e-6) * named[tied]
        p[~settled] = (others / others.sum(1, keepdims=True))[~settled]
    notes = trusted.describe(crowd, covered, int(tied.sum())) + (found.notes if modelled else [])
    shares = found.shares and (modelled or method is VOTE)
    return ClassEstimate(method, p, found.fits, notes, shares=shares, blocs=found.blocs)


def _blend(
    crowd: Crowd,
    method: Method,
    earlier: SavedFit | None,
    own_gold: np.ndarray | None,
    options: dict[str, Any],
) -> ClassEstimate:
    plan = plan_for(crowd, earlier, options)
    annotations, gold = as_arrays(crowd, earlier)
    run = partial(run_plan, plan, gold=gold, calibrate_on=_padded(own_gold, annotations.n_items))
    fit = call(aggregator_of(method), through=run, annotations=annotations, **options)
    return _described(crowd, method, plan, fit, own_gold)


def _guarded(
    crowd: Crowd,
    method: Method,
    earlier: SavedFit | None,
    own_gold: np.ndarray | None,
    options: dict[str, Any],
) -> ClassEstimate:
    assignment, blocs = read_assignment(crowd.answers), find_blocs(crowd.answers)
    # A class that a team hardly meets would be put to explaining ticks that go together.
    plan = plan_for(crowd, earlier, options, tied=crowd.has_sets and assignment.uneven)
    arrays = as_arrays(crowd, earlier, one_voice(crowd.answers, blocs) if blocs else None)
    checked = assignment.telling or earlier is not None or _own_gold(crowd) is not None
    if not checked and not plan.few_items:
        shares = call(aggregator_of(VOTE), **arrays._asdict())[: len(crowd.items)]
        return _unchecked(crowd, method, shares)
    fit = call(
        aggregator_of(method),
        through=partial(guarded, plan=plan, assignment=assignment, answers=len(crowd.item)),
        shards=not (assignment.own_mix.any() or assignment.one_sided.any()),
        **arrays._asdict(),
        calibrate_on=_padded(own_gold, arrays.annotations.n_items),
        **options,
    )
    found = _described(crowd, method, plan, fit, own_gold)
    if own_gold is None and not found.shares:
        found = replace(found, probabilities=_softened(crowd, found.probabilities, _UNSEEN_ERROR))
    return replace(found, notes=assignment_notes(crowd, assignment) + found.notes, blocs=blocs)


def plan_for(
    crowd: Crowd, earlier: SavedFit | None, options: dict[str, Any], tied: bool = False
) -> Plan:
    """From the crowd's own sizes, without padding."""
    plan = plan_blend(
        answers=len(crowd.item),
        items=len(crowd.items) + (earlier.items if earlier else 0),
        workers=len(crowd.workers),
        classes=len(crowd.classes),
        has_sets=crowd.has_sets,
        history=earlier is not None,
        tied=tied,
    )
    check_job(crowd, METHODS[next(iter(plan.weights))], options)
    return plan


def _own_gold(crowd: Crowd) -> np.ndarray | None:
    """The items that calibrate a blend, if there are enough: never those of an earlier batch."""
    return crowd.known if LEAST_GOLD <= crowd.known.sum() < len(crowd.items) else None


def _padded(marks: np.ndarray | None, n_items: int) -> np.ndarray | None:
    return None if marks is None else np.pad(marks, (0, n_items - len(marks)))


def _described(
    crowd: Crowd, method: Method, plan: Plan, fit: BlendFit, own_gold: np.ndarray | None
) -> ClassEstimate:
    n, notes = len(crowd.items), list(plan.notes)
    if own_gold is not None:
        notes.append(
            f"The weights, and a sharpness of {fit.sharpness:.2f}, suit how each method does on "
            f"{count(int(own_gold.sum()), 'gold item')} when it is not shown them."
        )
    members = {name: aggregator_of(METHODS[name]) for name in (*plan.weights, VOTE.name)}
    parts = ", ".join(f"{one.title} {fit.weights[name]:.0%}" for name, one in members.items())
    fits = {name: fit.fits[name] for name in plan.weights}
    lines = [f"Averaged the votes and models of the workers' mistakes: {parts}.", *notes]
    lines += [f"{ending(members[name], one)}." for name, one in fits.items()]
    return ClassEstimate(method, np.asarray(fit.posterior)[:n], fits, lines, shares=plan.few_items)


def _unchecked(crowd: Crowd, method: Method, shares: np.ndarray) -> ClassEstimate:
    """No model can be learned, and one would only find patterns in noise."""
    return ClassEstimate(method, _softened(crowd, shares, 0.5), notes=[LITTLE_CHECKS], shares=True)


def _softened(crowd: Crowd, probabilities: np.ndarray, weight: float) -> np.ndarray:
    """Averaged with a guess, which has this ``weight``. Gold labels stay certain."""
    softened = probabilities * np.float32(1 - weight)
    softened += weight / probabilities.shape[1]
    softened[crowd.known] = probabilities[crowd.known]
    return softened


def assignment_notes(crowd: Crowd, assignment: Assignment) -> list[str]:
    notes = []
    if n := int(assignment.one_sided.sum()):
        notes.append(
            f"For {count(n, 'worker')} with one answer or none, answering at all is the evidence: "
            f"{first_few(crowd.workers[assignment.one_sided])}."
        )
    if assignment.uneven and assignment.own_mix.any():
        notes.append(UNEVEN)
    return notes
