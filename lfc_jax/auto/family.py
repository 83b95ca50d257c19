"""The default's plan and fit, and what its stages need to know about a family of labels."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import ClassVar, Generic, NamedTuple, TypeVar

import jax
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PRNGKeyArray

from lfc_jax import em
from lfc_jax.aggregation.blend import Members
from lfc_jax.aggregation.gaussian import RatingsFit
from lfc_jax.aggregation.ratings import Correction, Normal
from lfc_jax.annotations import Annotations, Gold
from lfc_jax.answers import Answers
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
        gold: The known labels, with those of any items that stand for an earlier batch.
        items: Which items are the job's own, and no padding or earlier batch.
        ignored: The workers whose answers never vary, and so have no weight.
        bloc: For each worker, the number of the group that they copy or are copied by, or -1.
        weight: The factor on each annotation's weight in the vote, or None for ones.
        model_weight: The same in the models, or None if it is ``weight``.
        members: The models that are fitted.
        share: Each model's weight in the average, for all items or for each. The vote has the rest.
        own_mix: The workers whose items are no random sample, and so set those items' prior. With
            several labels it has a row for each class. It is None if there is no such worker.
        one_sided: The workers who give one answer or none, likewise.
        uneven: Whether the workers were shown to have met different mixes of the classes.
        anchor: The vote's share of each M-step.
        doubt: The weight of a guess in the result.
        calibrate_on: The gold items that calibrate the result, or None if they are too few.
    """

    family: "Family" = field(metadata=_STATIC)
    settings: Settings = field(metadata=_STATIC)
    gold: Gold | None
    items: Bool[np.ndarray, " items"]
    ignored: Bool[np.ndarray, " workers"]
    bloc: Int[np.ndarray, " workers"]
    weight: Float[np.ndarray, " annotations"] | None
    model_weight: Float[np.ndarray, " annotations"] | None = None
    members: Members = field(default=Members(), metadata=_STATIC)
    share: Float[np.ndarray, "*items"] | float = 0.0
    own_mix: Bool[np.ndarray, "*classes workers"] | None = None
    one_sided: Bool[np.ndarray, " workers"] | None = None
    uneven: bool = False
    anchor: float = 0.0
    doubt: float = 0.0
    calibrate_on: Bool[np.ndarray, " items"] | None = None


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Fit:
    """The default's result, and what went into it."""

    posterior: Array | Normal
    """``[items, classes]``; with several labels its rows need not sum to 1. For ratings it has each
    item's ``mean`` and ``deviation``."""
    weights: dict[str, Array]
    """The weight of each model, and of ``"vote"``."""
    sharpness: Float[Array, ""] | None
    """The power to which gold labels raised the average of classes, if they did."""
    correction: Correction | None
    """How gold labels moved the ratings, if they did."""
    fits: dict[str, ModelFit]
    """Each model's own fit."""
    family: "Family" = field(metadata=_STATIC)

    @property
    def labels(self) -> Array:
        """Each item's most probable class, its ticks, or its number."""
        return self.family.labels(self.posterior)


class Job(NamedTuple):
    """What a family plans from. The job's own answers come first in ``annotations``."""

    heard: Answers
    """The job's own answers, less those of the ignored workers and the far outliers."""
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


@dataclass(frozen=True)
class Family(ABC, Generic[Posterior]):
    """The part of each stage that depends on the labels. The first methods run on the host."""

    learns_weights: ClassVar[bool] = False
    """Gold labels set the members' weights."""
    shards: ClassVar[bool] = False
    """Its models take annotations from `lfc_jax.shard`."""

    @abstractmethod
    def check(self, annotations: Annotations, gold: Gold | None) -> Gold | None:
        """Refuse labels of another family, and give the gold labels in the form that it reads."""

    def ignored(self, answers: Answers, settings: Settings) -> np.ndarray:
        """Which workers never vary, where the others do."""
        return uninformative(answers, settings) != ""

    def outliers(
        self, answers: Answers, settings: Settings
    ) -> tuple[np.ndarray, np.ndarray] | None:
        """The answers that nothing reads, and those that only the vote does; None for neither."""
        return None

    def comparable(self, answers: Answers) -> Answers:
        """The answers in a form in which workers can be compared."""
        return answers

    def share_votes(
        self, weight: np.ndarray | None, model_weight: np.ndarray | None, shared: np.ndarray
    ) -> tuple[np.ndarray | None, np.ndarray | None]:
        """The plan's two weights, once copies have only these shares of a vote."""
        return times(weight, shared), model_weight

    @abstractmethod
    def choose_models(self, plan: Plan, job: Job) -> Plan:
        """Fill in the members, their priors and shares, and the doubt."""

    @abstractmethod
    def vote(self, annotations: Annotations, plan: Plan, gold: Gold | None) -> Posterior:
        """The baseline, which has no model of the workers."""

    @abstractmethod
    def fit_models(
        self,
        key: PRNGKeyArray,
        annotations: Annotations,
        plan: Plan,
        gold: Gold | None,
        votes: Posterior,
        smoothing: ArrayLike,
        options: Options,
    ) -> dict[str, tuple[ModelFit, Posterior]]:
        """Each of the plan's members by name, with its posterior. No weight is applied yet."""

    def soften(self, posterior: Posterior, votes: Posterior, plan: Plan) -> Posterior:
        """Move the plan's ``doubt`` of the posterior to a guess."""
        return posterior

    def correct(self, posterior: Posterior, plan: Plan) -> tuple[Posterior, Correction | None]:
        """Remove what the gold items show the whole crowd to get wrong."""
        return posterior, None

    @abstractmethod
    def fix(self, posterior: Posterior, gold: Gold) -> Posterior:
        """Make the known labels certain."""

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
