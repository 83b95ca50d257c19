"""Bring the items' content into an estimate of classes, of several labels, or of tags."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np
from jaxtyping import Array

from lfc_jax import em
from lfc_jax.analysis.workers import checkable
from lfc_jax.auto.classes import CLASSES
from lfc_jax.auto.content import Opinion, in_rounds
from lfc_jax.auto.refit import Refit, Shares, Start, refit_classes
from lfc_jax.auto.settings import DEFAULTS
from lfc_jax.data.crowd import Crowd
from lfc_jax.data.estimate import Finding
from lfc_jax.errors import count
from lfc_jax.options import FitOptions
from lfc_jax.registry import METHODS
from lfc_jax.ridge import Learner
from lfc_jax.storage.saved_fit import SavedFit
from lfc_jax.tasks import default
from lfc_jax.tasks.classes.estimate import ClassEstimate
from lfc_jax.tasks.padding import as_arrays
from lfc_jax.tasks.running import Stopped, aggregator_of, plan_default, stopping


@dataclass(frozen=True)
class AveragedWithContent(Finding):
    shares: Shares

    def sentence(self) -> str:
        names = (
            "a model of the workers' mistakes whose prior is the content",
            "the votes with the content as one more voter",
            "the content alone",
            "the estimate without it",
        )
        parts = (f"{x} ({w:.0%})" for x, w in zip(names, self.shares, strict=True) if w > 0.005)
        return f"Averaged {', '.join(parts)}."


@dataclass(frozen=True)
class Believed(Finding):
    """The items whose only answer the content would have overruled."""

    items: int

    def sentence(self) -> str:
        return (
            f"The content prefers another label for {count(self.items, 'item')}, but nothing shows "
            "that their workers are careless, so the answers stand. To let it overrule them, have "
            "some items answered twice, or give --gold."
        )


def classes_with_content(
    crowd: Crowd,
    plain: ClassEstimate,
    earlier: SavedFit | None,
    learner: Learner,
    options: FitOptions,
) -> tuple[ClassEstimate, Opinion]:
    """As `TakesContent.with_content`. Only the default estimates its workers again."""
    if plain.plan is None and not crowd.anonymous:
        moved, opinion = with_new_prior(crowd, plain.probabilities[:, None], learner)
        return moved_to(plain, moved[:, 0]), opinion
    crowd = pooled(crowd)
    arrays = as_arrays(crowd, earlier)
    plan = plain.plan or plan_default(CLASSES, crowd, crowd.answers, arrays, earlier)
    alone = bool(checkable(crowd.answers.where(~plan.ignored[crowd.worker])).mean() < 0.5)
    start = Start(arrays.annotations, plan, plain.probabilities, plain.main)
    smoothing = options.get("smoothing", 0.1)
    found = refit_classes(start, learner, alone, crowd.anonymous, smoothing, stopping(options))
    said = default.planned(crowd, plan) + [Believed(found.believed)] * bool(found.believed)
    titles = {name: aggregator_of(METHODS[name]).title for name in found.fits}
    return refitted(plain, found, said, titles), found.opinion


def refitted(
    plain: ClassEstimate, found: Refit, said: list[Finding], titles: dict[str, str]
) -> ClassEstimate:
    """The estimate with content. ``said`` comes before the findings on the refit."""
    ended = (Stopped.of(titles[name], fit) for name, fit in found.fits.items())
    return replace(
        plain,
        probabilities=found.posterior,
        doubted=None,
        fits=dict(found.fits),
        started_from=plain.main if plain.main and len(plain.main.restarts.converged) > 1 else None,
        findings=[*said, AveragedWithContent(found.shares), *ended],
        are_shares=False,
        model_holds=True,
    )


def with_new_prior(crowd: Crowd, plain: np.ndarray, learner: Learner) -> tuple[np.ndarray, Opinion]:
    """Posteriors ``[rows, decisions, classes]`` whose prior gives way to the content's.

    The workers stay as the method found them. Gold labels and the trusted's items stay too.
    """
    moved, _, opinion = in_rounds(learner, plain, plain.mean(0), DEFAULTS.content_rounds)
    if crowd.trusted is not None:
        covered = np.bincount(crowd.item, crowd.trusted[crowd.worker], len(plain)) > 0
        moved = np.where(covered[:, None, None], plain, moved)
    return moved, opinion


def moved_to(plain: ClassEstimate, moved: np.ndarray) -> ClassEstimate:
    """The estimate with other probabilities, by which its workers are then judged."""
    labels = plain.labels
    if labels is not None:
        labels = np.where(moved.argmax(1) == plain.probabilities.argmax(1), labels, moved.argmax(1))
    fits = {
        name: fit._replace(posterior=cast(Array, moved)) if isinstance(fit, em.Fit) else fit
        for name, fit in plain.fits.items()
    }
    return replace(plain, probabilities=moved, labels=labels, fits=fits)


def opinion_alone(learner: Learner, plain: np.ndarray) -> Opinion:
    """As `TakesContent.opinion`, from posteriors ``[rows, decisions, classes]``."""
    return in_rounds(learner, plain, plain.mean(0), 0)[2]


def pooled(crowd: Crowd) -> Crowd:
    """Votes with no worker become the answers of one. Any other crowd stays as it is."""
    if not crowd.anonymous:
        return crowd
    return replace(crowd, worker=np.zeros_like(crowd.worker), workers=crowd.workers[:1])
