"""The default's plan and fit, and what its stages need to know about a family of labels."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import ClassVar, Generic, NamedTuple, TypeVar

import jax
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PRNGKeyArray, Shaped

from lfc_jax import em
from lfc_jax.aggregation.gaussian import RatingsFit
from lfc_jax.aggregation.ratings import Correction, Normal
from lfc_jax.annotations import Annotations, Gold
from lfc_jax.answers import Answers
from lfc_jax.auto.check import Check, PairRows, Pairs, RatingsCheck
from lfc_jax.auto.gold import Recalibration, Sample
from lfc_jax.auto.scale import Scale
from lfc_jax.auto.screening import uninformative
from lfc_jax.auto.settings import Settings
from lfc_jax.em.table import Options

Posterior = TypeVar("Posterior", Array, Normal)
ModelFit = em.Fit | RatingsFit
_STATIC = {"static": True}


@jax.tree_util.register_dataclass
@dataclass(frozen=True, kw_only=True)
class Plan:
    """What `lfc_jax.auto.plan` found on the host. It is a pytree, and suits only its annotations.

    Attributes:
        family: Classes, several labels or ratings.
        settings: The thresholds.
        items: Which items are the job's own, and no padding or earlier batch.
        ignored: The workers whose answers never vary, and so have no weight.
        bloc: For each worker, the number of the group that they copy or are copied by, or -1.
        weight: The factor on each annotation's weight in the vote, or None for ones.
        model_weight: The same in the models, or None if it is ``weight``.
        shares: The models by name, each with its weight before the check. The vote has the rest.
        modelled: How far the models may move each item, or None for all.
        pairs: The pairs of answers that the fit is checked against.
        own_mix: The workers whose items are no random sample, and set their prior. With
            several labels it has a row for each class. It is None if there is no such worker.
        one_sided: The workers who give one answer or none, likewise.
        reviewers: The workers who only correct the others or break their ties, or None.
        uneven: Whether the workers were shown to have met different mixes of the classes.
        few_items: Whether the items are too few to learn much about the workers.
        least_hard_share: The least share of the items that the model takes to be hard.
        grounded: How far gold has shown the workers, so that the check of the fit is not needed.
        checked: How far anything checks the answers, from 0 to 1.
        doubt: The weight of a guess in the result.
        panel: How far confidence goes back to the vote, if the workers are a small panel.
        scale: For ratings, their range, how their noise grows, and the raters' offsets.
        known: All the checked labels, which are fixed in the result.
        gold: Those that the models are told, with any that stand for an earlier batch.
        sample: What the job's own gold items look like, if it has any.
        calibrate_on: The gold items that recalibrate the rest, if they are random and enough.
    """

    family: "Family" = field(metadata=_STATIC)
    settings: Settings = field(metadata=_STATIC)
    items: Bool[np.ndarray, " items"]
    ignored: Bool[np.ndarray, " workers"]
    bloc: Int[np.ndarray, " workers"]
    weight: Float[np.ndarray, " annotations"] | None
    model_weight: Float[np.ndarray, " annotations"] | None = None
    shares: dict[str, float] = field(default_factory=dict)
    modelled: Shaped[np.ndarray, " items"] | None = None
    pairs: PairRows | Pairs | None = None
    own_mix: Bool[np.ndarray, "*classes workers"] | None = None
    one_sided: Bool[np.ndarray, " workers"] | None = None
    reviewers: Bool[np.ndarray, " workers"] | None = None
    uneven: bool = False
    few_items: bool = False
    least_hard_share: float = 0.0
    grounded: float = 0.0
    checked: float = 1.0
    doubt: float = 0.0
    panel: float | None = None
    scale: Scale | None = None
    known: Gold | None = None
    gold: Gold | None = None
    sample: Sample | None = field(default=None, metadata=_STATIC)
    calibrate_on: Bool[np.ndarray, " items"] | None = None

    def for_models(self, annotations: Annotations) -> Annotations:
        """The annotations with the weights that the models read."""
        return weighted(
            annotations, self.weight if self.model_weight is None else self.model_weight
        )


class Member(NamedTuple, Generic[Posterior]):
    """One model's fit, its posterior, and how it stood up to the check."""

    fit: ModelFit
    posterior: Posterior
    check: Check | RatingsCheck


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Fit:
    """The default's result, and what went into it."""

    posterior: Array | Normal
    """``[items, classes]``; with several labels its rows need not sum to 1. For ratings it has each
    item's ``mean`` and ``deviation``."""
    consensus: Array | Normal
    """The same before a panel's doubt. Workers are judged by it, and models are trained on it."""
    weights: dict[str, Array]
    """The weight of each model after the check, and that of ``"vote"``."""
    fits: dict[str, ModelFit]
    """Each model's own fit."""
    checks: dict[str, Check | RatingsCheck]
    """What the check of each model found."""
    correction: Recalibration | Correction | None
    """How random gold labels moved the others, if they did."""
    family: "Family" = field(metadata=_STATIC)

    @property
    def labels(self) -> Array:
        """Each item's most probable class, its ticks, or its number."""
        return self.family.labels(self.posterior)


class Job(NamedTuple):
    """What a family plans from."""

    heard: Answers
    """The job's own answers, less those that have been left out."""
    rows: np.ndarray | slice
    """Where those are among the annotations."""
    annotations: Annotations
    earlier_items: int
    """How many items an earlier batch was learned on, if the job starts from one."""

    @property
    def items(self) -> int:
        """How many items show something about the workers."""
        return self.heard.n_items + self.earlier_items

    def by_worker(self, marks: np.ndarray) -> np.ndarray:
        """Marks on the job's workers, padded to those of the annotations."""
        padding = self.annotations.n_workers - marks.shape[-1]
        return np.pad(marks, [(0, 0)] * (marks.ndim - 1) + [(0, padding)])

    def by_annotation(self, weight: np.ndarray) -> np.ndarray:
        """Weights of the heard answers, with 1 for the other annotations."""
        placed = np.ones(len(self.annotations.item), np.float32)
        placed[self.rows] = weight
        return placed


@dataclass(frozen=True)
class Family(ABC, Generic[Posterior]):
    """The part of each stage that depends on the labels. Those before `vote` run on the host."""

    uses_gold: ClassVar[bool] = True
    """Its models are told the job's own gold labels."""
    shards: ClassVar[bool] = False
    """Its models take annotations from `lfc_jax.shard`."""

    @abstractmethod
    def validate(self, annotations: Annotations, gold: Gold | None) -> Gold | None:
        """Refuse labels of another family, and give the gold labels in the form that it reads."""

    @abstractmethod
    def sample(self, answers: Answers, settings: Settings) -> Sample:
        """What the answers' gold items look like."""

    def ignored(self, answers: Answers, settings: Settings) -> np.ndarray:
        """Which workers never vary, where the others do."""
        return uninformative(answers, settings) != ""

    def contradicted(self, answers: Answers, settings: Settings) -> np.ndarray:
        """Which answers lie far from all the rest, and from their own item's other answers."""
        return np.zeros(0, bool)

    def comparable(self, answers: Answers) -> Answers:
        """The answers in a form in which workers can be compared."""
        return answers

    @abstractmethod
    def choose_models(self, plan: Plan, job: Job) -> Plan:
        """Fill in the models with their priors and shares, and the doubt."""

    @abstractmethod
    def vote(self, annotations: Annotations, plan: Plan, gold: Gold | None) -> Posterior:
        """The baseline, which trusts every worker alike."""

    @abstractmethod
    def fit_model(
        self,
        name: str,
        key: PRNGKeyArray,
        annotations: Annotations,
        plan: Plan,
        gold: Gold | None,
        votes: Posterior,
        smoothing: ArrayLike,
        options: Options,
    ) -> Member[Posterior]:
        """Fit one of the plan's models, and check it against the answers."""

    @abstractmethod
    def soften(self, posterior: Posterior, votes: Posterior, plan: Plan) -> Posterior:
        """Keep the doubt that the answers cannot remove."""

    @abstractmethod
    def correct(
        self, posterior: Posterior, votes: Posterior, blind: tuple[Posterior, Posterior], plan: Plan
    ) -> tuple[Posterior, Recalibration | Correction]:
        """Remove what random gold shows the whole crowd to get wrong.

        ``blind`` is the posterior and the vote of each gold item, from a fit that was not told it.
        """

    def with_panel_doubt(self, posterior: Posterior, votes: Posterior, plan: Plan) -> Posterior:
        """Be no surer than a few workers can make one."""
        return posterior

    @abstractmethod
    def finish(self, posterior: Posterior, plan: Plan) -> Posterior:
        """The result in the answers' own units, with the checked labels certain."""

    @abstractmethod
    def labels(self, posterior: Posterior) -> Array:
        """The best label of each item."""


def times(weight: np.ndarray | None, factor: np.ndarray) -> np.ndarray:
    """The product of two weights, where None stands for ones."""
    return factor if weight is None else weight * factor


def weighted(annotations: Annotations, factor: np.ndarray | None) -> Annotations:
    """The annotations with each weight multiplied by its factor."""
    if factor is None:
        return annotations
    return replace(annotations, weight=annotations.weight * factor)
