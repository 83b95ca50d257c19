"""Estimate several true classes, and see the crowd as the measures of single classes need it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import cast

import numpy as np
import pandas as pd

from lfc_jax import em
from lfc_jax._numerics import by_size
from lfc_jax.aggregation import work
from lfc_jax.aggregation.multilabel import multilabel, tick_shares, yes_or_no
from lfc_jax.annotations import Gold
from lfc_jax.answers import Answers
from lfc_jax.auto import ticks
from lfc_jax.auto.content import Opinion
from lfc_jax.auto.refit import Start, refit_ticks
from lfc_jax.data.crowd import Crowd
from lfc_jax.data.estimate import Finding, Note
from lfc_jax.io.gold.ticks import UNKNOWN
from lfc_jax.io.labels.kinds import CLASSES
from lfc_jax.options import FitOptions
from lfc_jax.registry import VOTE, Method
from lfc_jax.ridge import Learner
from lfc_jax.tasks import default
from lfc_jax.tasks.classes import content
from lfc_jax.tasks.classes.estimate import ClassEstimate
from lfc_jax.tasks.padding import Arrays, as_arrays
from lfc_jax.tasks.running import (
    Stopped,
    aggregator_of,
    blocs_of,
    how_it_ended,
    plan_default,
    run,
    run_default,
    stopping,
)
from lfc_jax.tasks.trusted import Split, by_the_trusted

NONE = "(none)"
"""What stands for an answer with no tick, where answers are shown or compared as sets."""

_TITLE = "The model of each worker's hits and false ticks"


@dataclass(frozen=True)
class AveragedByClass(Finding):
    model_weight: float

    def sentence(self) -> str:
        return (
            f"Averaged a model of the workers' mistakes ({self.model_weight:.0%}) and the votes "
            f"({1 - self.model_weight:.0%}), class by class."
        )


def estimate_ticks(crowd: Crowd, method: Method, options: FitOptions) -> ClassEstimate:
    """The probabilities are ``[items, classes]``, and their rows need not sum to 1."""
    if crowd.trusted is not None:
        estimate = partial(estimate_ticks, options=options)
        return by_the_trusted(crowd, method, estimate, partial(_settle, method, options))
    return _ESTIMATORS[method.name](crowd, method, options)


def _by_votes(crowd: Crowd, method: Method, options: FitOptions) -> ClassEstimate:
    a, gold = _as_arrays(crowd)
    shares = np.asarray(by_size(work.of_default_ticks(a), tick_shares, a, gold))[: len(crowd.items)]
    note = Note("Voting: a class is in the label if more than half of the answers tick it.")
    return ClassEstimate(method=method.name, probabilities=shares, findings=[note], are_shares=True)


def _by_model(crowd: Crowd, method: Method, options: FitOptions, shrink: bool) -> ClassEstimate:
    a, gold = _as_arrays(crowd)
    fit = run(multilabel, work.of_ticks(a), options, annotations=a, gold=gold, shrink=shrink)
    return ClassEstimate(
        method=method.name,
        probabilities=np.asarray(fit.posterior)[: len(crowd.items)],
        fits={method.name: fit},
        findings=how_it_ended(aggregator_of(method), fit),
    )


def _by_default(crowd: Crowd, method: Method, options: FitOptions) -> ClassEstimate:
    arrays = _as_arrays(crowd)
    plan = plan_default(ticks.TICKS, crowd, answers_of(crowd), arrays, None)
    fit = run_default(arrays.annotations, plan, work.of_default_ticks(arrays.annotations), options)
    said = default.planned(crowd, plan) + default.checked(plan, fit)
    for name, one in fit.fits.items():
        said += [AveragedByClass(float(fit.weights[name])), Stopped.of(_TITLE, one)]
    return ClassEstimate(
        method=method.name,
        probabilities=np.asarray(fit.posterior)[: len(crowd.items)],
        fits={name: cast(em.Fit, one) for name, one in fit.fits.items()},
        findings=said + [default.LITTLE_CHECKS] * (plan.checked < 0.5),
        are_shares=plan.few_items or plan.checked < 0.5,
        blocs=blocs_of(plan),
        plan=plan,
        model_holds=not default.followed_the_wrong_camp(plan, fit),
    )


_ESTIMATORS: dict[str, Callable[[Crowd, Method, FitOptions], ClassEstimate]] = {
    "vote": _by_votes,
    "ds": partial(_by_model, shrink=False),
    "shrunk": partial(_by_model, shrink=True),
    "guarded": _by_default,
}


def ticks_with_content(
    crowd: Crowd, plain: ClassEstimate, learner: Learner, options: FitOptions
) -> tuple[ClassEstimate, Opinion]:
    """As `TakesContent.with_content`, except that the opinion has logits for no and for yes."""
    if plain.plan is None and not crowd.anonymous:
        moved, opinion = content.with_new_prior(crowd, yes_or_no(plain.probabilities), learner)
        return content.moved_to(plain, moved[..., 1]), opinion
    crowd = content.pooled(crowd)
    arrays = _as_arrays(crowd)
    plan = plain.plan or plan_default(ticks.TICKS, crowd, answers_of(crowd), arrays, None)
    start = Start(arrays.annotations, plan, plain.probabilities, plain.main)
    found = refit_ticks(start, learner, stopping(options))
    said, titles = default.planned(crowd, plan), dict.fromkeys(found.fits, _TITLE)
    return content.refitted(plain, found, said, titles), found.opinion


def answers_of(crowd: Crowd) -> Answers:
    """The crowd's answers, with gold that is known class by class."""
    return replace(crowd.answers, gold=crowd.gold and _known_ticks(crowd.gold))


def by_decision(crowd: Crowd) -> Crowd:
    """The crowd in which each class of each item is an item, with the classes no and yes."""
    each = ticks.by_decision(answers_of(crowd))
    return replace(
        crowd,
        item=each.item,
        worker=each.worker,
        label=each.label,
        items=pd.MultiIndex.from_product([crowd.items, crowd.classes]),
        classes=pd.Index(["no tick", "tick"]),
        gold=each.gold,
        kind=CLASSES,
    )


def with_none(crowd: Crowd) -> Crowd:
    """The crowd in which an answer with no tick has the tick `NONE`, so that no set is empty."""
    label = ticks.TICKS.comparable(crowd.answers).label
    if label is crowd.label:
        return crowd
    return replace(crowd, label=label, classes=pd.Index([*crowd.classes, NONE], dtype=object))


def _settle(
    method: Method, options: FitOptions, split: Split, own: ClassEstimate
) -> tuple[ClassEstimate, int]:
    """The others settle the items that the trusted did not answer, and the classes they tie on."""
    share = _by_votes(split.theirs, VOTE, options).probabilities
    overruled = (share % 1 == 0) & (abs(own.probabilities - share) > 0.5)
    p, tied = np.where(overruled, share, own.probabilities), share == 0.5
    if tied.any():
        truth = np.where(tied, UNKNOWN, p > 0.5).astype(np.int8)
        gold, anchors = Gold(truth, ~tied.any(1)), np.ones(len(tied), bool)
        told = replace(split.crowd, gold=gold, anchors=anchors, calibrates=False)
        p[tied] = estimate_ticks(told, method, options).probabilities[tied]
    return replace(own, probabilities=p, plan=None), int(tied[split.covered].sum())


def _known_ticks(gold: Gold) -> Gold:
    label = np.asarray(gold.label)
    return Gold((label == 1).astype(np.int32), label != UNKNOWN)


def _as_arrays(crowd: Crowd) -> Arrays:
    return as_arrays(replace(crowd, gold=answers_of(crowd).gold))
