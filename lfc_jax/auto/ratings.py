"""The default's stages for ratings."""

from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Array, ArrayLike, PRNGKeyArray

from lfc_jax._numerics import xp
from lfc_jax.aggregation.blend import Members, without
from lfc_jax.aggregation.ratings import (
    Correction,
    Normal,
    correct,
    fit_in_own_units,
    fixed_at,
    means,
)
from lfc_jax.annotations import Annotations, Gold
from lfc_jax.answers import Answers
from lfc_jax.auto.family import Family, Job, ModelFit, Plan, times, weighted
from lfc_jax.auto.outliers import far_ratings
from lfc_jax.auto.settings import Settings
from lfc_jax.auto.who_rated import who_rated
from lfc_jax.em.table import Options

ROBUST = "robust"


@dataclass(frozen=True)
class Ratings(Family[Normal]):
    """The vote is the mean. The model has each worker's bias, scale and noise."""

    def check(self, annotations: Annotations, gold: Gold | None) -> Gold | None:
        if annotations.label.ndim != 1 or annotations.label.dtype.kind != "f":
            raise ValueError("ratings must be a vector of floats")
        if gold is not None:
            gold.check(annotations.n_items)
        return gold

    def outliers(
        self, answers: Answers, settings: Settings
    ) -> tuple[np.ndarray, np.ndarray] | None:
        far, wild = far_ratings(answers, settings)
        if not far.any():
            return None
        extreme = np.bincount(answers.item, far & ~wild, answers.n_items) > 0
        return wild, extreme[answers.item] & ~extreme.all()

    def share_votes(
        self, weight: np.ndarray | None, model_weight: np.ndarray | None, shared: np.ndarray
    ) -> tuple[np.ndarray | None, np.ndarray | None]:
        """The plain mean counts every copy."""
        return weight, times(weight if model_weight is None else model_weight, shared)

    def choose_models(self, plan: Plan, job: Job) -> Plan:
        a = job.annotations
        if not job.earlier_items and np.bincount(job.heard.item).max() < 2:
            return plan
        trust = round(plan.settings.model_trust(job.items), 2)
        share: np.ndarray | float = trust
        if plan.model_weight is not None:
            # An item whose far ratings confirm each other gets their mean.
            modelled, voted = (
                np.bincount(a.item, weighted(a, x).weight, a.n_items) > 0
                for x in (plan.model_weight, plan.weight)
            )
            share = np.where(voted & ~modelled, 0, trust)
        return replace(plan, members=Members((ROBUST,), few_items=trust < 0.5), share=share)

    def vote(self, annotations: Annotations, plan: Plan, gold: Gold | None) -> Normal:
        return means(weighted(annotations, xp.asarray(plan.items)[annotations.item]))

    def fit_models(
        self,
        key: PRNGKeyArray,
        annotations: Annotations,
        plan: Plan,
        gold: Gold | None,
        votes: Normal,
        smoothing: ArrayLike,
        options: Options,
    ) -> dict[str, tuple[ModelFit, Normal]]:
        a = weighted(annotations, plan.weight if plan.model_weight is None else plan.model_weight)
        # The job's own gold is not on the crowd's scale, so it only corrects the result.
        earlier = gold and without(gold, plan.items)
        fit = fit_in_own_units(who_rated, a, earlier, options["max_iter"], options["tol"])
        return {ROBUST: (fit, Normal.of(fit))}

    def correct(self, posterior: Normal, plan: Plan) -> tuple[Normal, Correction | None]:
        if plan.gold is None or plan.calibrate_on is None:
            return posterior, None
        return correct(posterior, Gold(plan.gold.label, plan.calibrate_on), xp.asarray(plan.items))

    def fix(self, posterior: Normal, gold: Gold) -> Normal:
        return fixed_at(posterior, gold)

    def labels(self, posterior: Normal) -> Array:
        return posterior.mean


RATINGS = Ratings()
