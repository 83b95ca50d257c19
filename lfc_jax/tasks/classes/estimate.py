"""Estimate classes: by the votes, by one model, by the blend or by the default."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Protocol, Self, cast

import jax
import numpy as np
from jaxtyping import Array

from lfc_jax import aggregation, auto, em
from lfc_jax.aggregation import work
from lfc_jax.aggregation.blend import ONE_COIN, SHRUNK, choose_members
from lfc_jax.aggregation.calibration import LEAST_GOLD, as_sure_as, fit_sharpness
from lfc_jax.analysis.workers import winners
from lfc_jax.annotations import Gold
from lfc_jax.auto.classes import CLASSES
from lfc_jax.auto.settings import DEFAULTS
from lfc_jax.data.crowd import Crowd
from lfc_jax.data.estimate import Estimate, Finding, Note
from lfc_jax.errors import count
from lfc_jax.options import FitOptions
from lfc_jax.registry import METHODS, VOTE, Method
from lfc_jax.storage.saved_fit import SavedFit
from lfc_jax.tasks import default, findings
from lfc_jax.tasks.classes.own_method import run_own
from lfc_jax.tasks.padding import as_arrays
from lfc_jax.tasks.running import (
    SingleRun,
    Stopped,
    aggregator_of,
    blocs_of,
    check_job,
    how_it_ended,
    plan_default,
    run_default,
    run_row,
)
from lfc_jax.tasks.trusted import Split, by_the_trusted


class ClassFit(SingleRun, Protocol):
    @property
    def posterior(self) -> Array: ...


@dataclass(frozen=True, kw_only=True, eq=False)
class ClassEstimate(Estimate):
    """Each item's probability of each class. Tags use it by token, and several labels by class.

    Attributes:
        probabilities: ``[items, classes]``.
        doubted: Those that the result shows, if it is less sure than ``probabilities`` are.
        labels: The classes' codes, if they are not the most probable ones.
        are_shares: The probabilities are mostly shares of the votes, and no chances.
        fits: The models by name, the main one first. Their arrays still have their padding.
        started_from: The fit whose best restart those began at, if they are refits with content.
        plan: The default's, if that is the method.
        model_holds: The main model's posterior may judge the workers.
    """

    probabilities: np.ndarray
    doubted: np.ndarray | None = None
    labels: np.ndarray | None = None
    are_shares: bool = False
    fits: dict[str, em.Fit | ClassFit] = field(default_factory=dict)
    started_from: em.Fit | None = None
    plan: auto.Plan | None = None
    model_holds: bool = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "changes", {name: x.changes for name, x in self.fits.items()})

    @property
    def main(self) -> em.Fit | None:
        """The first table EM among the fits."""
        return next((fit for fit in self.fits.values() if isinstance(fit, em.Fit)), None)

    @property
    def reviewers(self) -> np.ndarray | None:
        return None if self.plan is None else self.plan.reviewers

    def judged_by(self, crowd: Crowd) -> np.ndarray:
        """The posterior that workers are judged by. Their own vote sways a model's the least."""
        if self.main is None or crowd.trusted is not None or not self.model_holds:
            return self.probabilities
        posterior = np.asarray(self.main.posterior)[: len(self.probabilities)]
        if crowd.gold is None:
            return posterior
        posterior = _with_columns(posterior, len(crowd.classes))
        return np.where(crowd.known[: len(posterior), None], self.probabilities, posterior)

    def fixed(self, crowd: Crowd) -> Self:
        """With the crowd's gold items certain. The crowd may have gained classes since the fit."""
        assert crowd.gold is not None
        truth, known = np.asarray(crowd.gold.label), crowd.known

        def certain(p: np.ndarray) -> np.ndarray:
            p = _with_columns(p, len(crowd.classes))
            p[known] = truth[known, None] == np.arange(p.shape[1])
            return p

        doubted = None if self.doubted is None else certain(self.doubted)
        labels = None if self.labels is None else np.where(known, truth, self.labels)
        return replace(
            self, probabilities=certain(self.probabilities), doubted=doubted, labels=labels
        )


def _with_columns(p: np.ndarray, k: int) -> np.ndarray:
    return np.pad(p, [(0, 0), (0, k - p.shape[1])])


@dataclass(frozen=True)
class Averaged(Finding):
    """The weight of each model, and of the votes, by name."""

    weights: dict[str, float]

    def sentence(self) -> str:
        parts = (
            f"{aggregator_of(METHODS[name]).title} {w:.0%}" for name, w in self.weights.items()
        )
        return f"Averaged the votes and models of the workers' mistakes: {', '.join(parts)}."


@dataclass(frozen=True)
class Calibrated(Finding):
    sharpness: float
    gold_items: int

    def sentence(self) -> str:
        return (
            f"The weights, and a sharpness of {self.sharpness:.2f}, suit how each method does on "
            f"{count(self.gold_items, 'gold item')} when it is not shown them."
        )


_TOO_LARGE = Note("There are too many workers and classes for a matrix for each worker.")
_TOO_SLOW = Note("EBCC would be too slow at this size.")
_FEW_ITEMS = Note(
    "So few items show little about the workers. Confidence is mostly the label's share "
    "of the votes, and no calibrated chance."
)


@dataclass(frozen=True)
class _Job:
    crowd: Crowd
    method: Method
    earlier: SavedFit | None
    options: FitOptions


def estimate_classes(
    crowd: Crowd,
    method: Method,
    earlier: SavedFit | None,
    options: FitOptions,
) -> ClassEstimate:
    """As `Task.estimate`."""
    if crowd.trusted is not None:
        estimate = partial(estimate_classes, earlier=earlier, options=options)
        settle = partial(_settle, _Job(crowd, method, earlier, options))
        return by_the_trusted(crowd, method, estimate, settle)
    return _ESTIMATORS.get(method.name, _by_model)(_Job(crowd, method, earlier, options))


def _by_votes(job: _Job) -> ClassEstimate:
    shares = _vote_shares(job.crowd, job.earlier)
    note = Note("Voting: confidence is the label's share of the votes.")
    return ClassEstimate(
        method=job.method.name, probabilities=shares, findings=[note], are_shares=True
    )


def _by_model(job: _Job) -> ClassEstimate:
    crowd, name, aggregator = job.crowd, job.method.name, aggregator_of(job.method)
    check_job(crowd, job.method, job.options)
    if not aggregator.is_ours:
        posterior, own = run_own(aggregator, crowd, job.options)
        fits: dict[str, em.Fit | ClassFit] = {}
        if isinstance(own, em.Fit):
            fits[name] = jax.device_get(own)._replace(posterior=posterior)
        said: list[Finding] = [Note(f"Aggregated by {name}.")]
        said += how_it_ended(aggregator, fits[name]) if fits else []
        return ClassEstimate(
            method=name, own_method=job.method, probabilities=posterior, fits=fits, findings=said
        )
    fit = cast(em.Fit | ClassFit, run_row(aggregator, as_arrays(crowd, job.earlier), job.options))
    return ClassEstimate(
        method=name,
        probabilities=np.asarray(fit.posterior)[: len(crowd.items)],
        fits={name: fit},
        findings=how_it_ended(aggregator, fit),
    )


def _by_blend(job: _Job) -> ClassEstimate:
    ignored = CLASSES.ignored(job.crowd.answers, DEFAULTS)
    crowd, n = job.crowd.answers_where(~ignored[job.crowd.worker]), len(job.crowd.items)
    sizes = len(crowd.item), n + (job.earlier.items if job.earlier else 0), len(crowd.workers)
    chosen = choose_members(*sizes, len(crowd.classes), crowd.has_sets, history=bool(job.earlier))
    check_job(crowd, METHODS[chosen[0].names[0]], job.options)
    arrays, tested = as_arrays(crowd, job.earlier), None
    if crowd.calibrates and LEAST_GOLD <= crowd.known.sum() < n:
        tested = np.pad(crowd.known, (0, arrays.annotations.n_items - n))
    sized = partial(aggregation.blend, members=chosen, calibrate_on=tested)
    row = replace(aggregator_of(job.method), fit=sized)
    fit = cast(aggregation.BlendFit, run_row(row, arrays, job.options))
    limits = {
        _TOO_LARGE: chosen[0].too_large_for_matrices,
        _TOO_SLOW: chosen[0].too_large_for_ebcc,
        _FEW_ITEMS: chosen[0].few_items,
    }
    remarks: list[Finding] = [note for note, holds in limits.items() if holds]
    if tested is not None and fit.sharpness is not None:
        remarks.append(Calibrated(float(fit.sharpness), int(tested.sum())))
    found = _averaged(job, chosen[0].names, fit, remarks)
    said = findings.ignored(crowd, ignored) + found.findings
    return replace(found, findings=said, are_shares=chosen[0].few_items)


def _by_default(job: _Job) -> ClassEstimate:
    crowd, (annotations, _) = job.crowd, (arrays := as_arrays(job.crowd, job.earlier))
    plan = plan_default(CLASSES, crowd, crowd.answers, arrays, job.earlier)
    names = sorted(plan.shares, key=lambda name: -plan.shares[name])
    for name in names or [ONE_COIN]:
        check_job(crowd, METHODS[name], job.options)
    size = work.of_default(annotations, SHRUNK in names)
    fit = run_default(annotations, plan, size, job.options)
    found = _averaged(job, names, fit, [_FEW_ITEMS] * plan.few_items + default.checked(plan, fit))
    unchecked = plan.checked < 0.5 and not plan.few_items
    if plan.panel is not None:
        consensus = np.asarray(fit.consensus)[: len(crowd.items)]
        said = found.findings + [default.PANEL] * (plan.panel > DEFAULTS.panel_doubt / 2)
        found = replace(found, probabilities=consensus, doubted=found.probabilities, findings=said)
    return replace(
        found,
        findings=default.planned(crowd, plan)
        + [default.LITTLE_CHECKS] * unchecked
        + found.findings,
        are_shares=plan.few_items or unchecked,
        blocs=blocs_of(plan),
        plan=plan,
        model_holds=not default.followed_the_wrong_camp(plan, fit),
    )


_ESTIMATORS = {"vote": _by_votes, "blend": _by_blend, "guarded": _by_default}


def _averaged(
    job: _Job, names: Sequence[str], fit: aggregation.BlendFit | auto.Fit, remarks: list[Finding]
) -> ClassEstimate:
    """``names`` are the models', with the main one first."""
    weights = {name: float(fit.weights[name]) for name in (*names, VOTE.name)}
    fits: dict[str, em.Fit | ClassFit] = {name: cast(em.Fit, fit.fits[name]) for name in names}
    ended = (Stopped.of(aggregator_of(METHODS[name]).title, one) for name, one in fits.items())
    return ClassEstimate(
        method=job.method.name,
        probabilities=np.asarray(fit.posterior)[: len(job.crowd.items)],
        fits=fits,
        findings=[*[Averaged(weights)] * bool(names), *remarks, *ended],
    )


def _vote_shares(crowd: Crowd, earlier: SavedFit | None = None) -> np.ndarray:
    return np.asarray(run_row(aggregator_of(VOTE), as_arrays(crowd, earlier), {}))[
        : len(crowd.items)
    ]


def _settle(job: _Job, split: Split, own: ClassEstimate) -> tuple[ClassEstimate, int]:
    """An item that the trusted answered always gets a class that one of them gave."""
    crowd, votes = split.crowd, _vote_shares(split.theirs)
    p, named = np.array(own.probabilities), votes > 0
    unnamed = ~named[np.arange(len(p)), p.argmax(1)]
    p[unnamed] = votes[unnamed]
    answered = crowd.answers_per_item() > np.bincount(split.theirs.item, None, len(p))
    tied = split.covered & answered & (winners(votes).max(1) < 1) & (not crowd.has_sets)
    if tied.any() or not split.covered.all():
        settled = split.covered & ~tied
        others = _predict_trusted(job, split, Gold(p.argmax(1).astype(np.int32), settled))
        others[tied] = (others[tied] + 1e-6) * named[tied]
        p[~settled] = (others / others.sum(1, keepdims=True))[~settled]
    are_shares = own.are_shares and (split.modelled or job.method is VOTE)
    return replace(own, probabilities=p, doubted=None, are_shares=are_shares, plan=None), int(
        tied.sum()
    )


def _predict_trusted(job: _Job, split: Split, gold: Gold) -> np.ndarray:
    """Everyone's probabilities, with the trusted workers' labels as ``gold``.

    Workers who err together are overconfident together. So a third of those labels is first hidden,
    with the trusted answers behind it, to find how sure the others may be.
    """

    def estimate(crowd: Crowd) -> ClassEstimate:
        crowd = replace(crowd, anchors=crowd.known, calibrates=False)
        return estimate_classes(crowd, job.method, job.earlier, job.options)

    crowd, known = split.crowd, np.asarray(gold.known)
    by_trusted = split.trusted[crowd.worker]
    found = estimate(replace(crowd, gold=gold))
    p = np.array(found.probabilities)
    others = np.bincount(crowd.item[~by_trusted], minlength=len(known)) > 0
    hidden = known & others & (np.random.default_rng(0).random(len(known)) < 1 / 3)
    if job.method is VOTE or hidden.sum() < LEAST_GOLD:
        return p
    blind = crowd.answers_where(~(by_trusted & hidden[crowd.item]))
    guess = estimate(replace(blind, gold=Gold(gold.label, known & ~hidden)))
    power = fit_sharpness(guess.probabilities[hidden], np.asarray(gold.label)[hidden])
    return as_sure_as(p, guess.probabilities**power, ~known)
