"""The default's stages for ratings. Those of the fit work on the plan's common scale."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np
from jaxtyping import Array, ArrayLike, PRNGKeyArray

from lfc_jax._numerics import on_host, xp
from lfc_jax.aggregation.blend import without
from lfc_jax.aggregation.gaussian import gaussian
from lfc_jax.aggregation.ratings import (
    Correction,
    Normal,
    correct,
    fit_in_own_units,
    fixed_at,
    means,
)
from lfc_jax.annotations import Annotations, Gold, checked
from lfc_jax.answers import Answers
from lfc_jax.auto.check import check_ratings
from lfc_jax.auto.family import Family, Job, Member, Plan, times, weighted
from lfc_jax.auto.gold import Sample, chance_of_no_small_error, kind_of_sample
from lfc_jax.auto.outliers import far_ratings
from lfc_jax.auto.scale import Scale, find_scale
from lfc_jax.auto.settings import Settings, ramp
from lfc_jax.auto.who_rated import who_rated
from lfc_jax.em.table import Options

ROBUST = "robust"


@dataclass(frozen=True)
class Ratings(Family[Normal]):
    """The vote is the mean, less the raters' offsets. The model has their bias, scale and noise."""

    # Gold is not on the crowd's scale, so it only corrects the result.
    uses_gold = False

    def validate(self, annotations: Annotations, gold: Gold | None) -> Gold | None:
        if annotations.label.ndim != 1 or annotations.label.dtype.kind != "f":
            raise ValueError("ratings must be a vector of floats")
        if gold is not None:
            gold.check(annotations.n_items)
        return gold

    def sample(self, answers: Answers, settings: Settings) -> Sample:
        some = answers.sample_with_gold()
        assert some.gold is not None
        n, known = np.bincount(some.item), some.checked
        mean = np.bincount(some.item, some.label) / n
        # People look for mistakes among the labels, which may be far from the plain means.
        sizes = {"n_items": some.n_items, "n_workers": some.n_workers, "n_classes": 0}
        a = replace(
            checked(some.item, some.worker, some.label, None, **sizes),
            label=cast(Array, some.label),
        )
        fit = on_host(fit_in_own_units, gaussian, a, None, 20, 1e-3)
        noise, truth = float(np.median(fit.own_deviation[known])), np.asarray(some.gold.label)
        chances = (chance_of_no_small_error((truth - x)[known], noise) for x in (mean, fit.mean))
        # A few items could seldom be shown to be chosen, and little is lost by doubting them.
        if min(chances) < max(
            settings.gold_significance / 2, settings.least_gold / known.sum() ** 2
        ):
            return Sample.MISTAKES
        spread = np.sqrt(np.bincount(some.item, (some.label - mean[some.item]) ** 2) / n)
        return kind_of_sample(-spread / (mean.std() or 1), mean, known, settings)

    def contradicted(self, answers: Answers, settings: Settings) -> np.ndarray:
        return far_ratings(answers, settings)[1]

    def comparable(self, answers: Answers) -> Answers:
        """A few far items would decide every distance between two workers."""
        far = np.bincount(answers.item, far_ratings(answers)[0], answers.n_items) > 0
        return answers.where(~far[answers.item]) if far.any() and not far.all() else answers

    def choose_models(self, plan: Plan, job: Job) -> Plan:
        heard, a, settings = job.heard, job.annotations, plan.settings
        weight = np.asarray(weighted(a, plan.weight).weight, float)[job.rows]
        # An earlier batch is stored in the ratings' own unit.
        scale = find_scale(heard, weight, settings, units=not job.earlier_items)
        rest = 0, a.n_items - heard.n_items
        origin, unit = np.pad(scale.origin, rest), np.pad(scale.unit, rest, constant_values=1)
        scale = scale._replace(origin=origin, unit=unit, offset=job.by_worker(scale.offset))
        plan = replace(plan, scale=_widened(scale, plan, job))
        if not job.earlier_items and np.bincount(heard.item).max() < 2:
            return plan
        share = ramp(float(job.items), *settings.model_items)
        plan = replace(plan, shares={ROBUST: share} if share else {}, few_items=share < 0.5)
        # An item that lies far out even on the common scale would decide every worker's scale.
        common = replace(heard, label=(heard.label - origin[heard.item]) / unit[heard.item])
        far = np.bincount(heard.item, far_ratings(common, settings)[0], a.n_items) > 0
        if far.any() and not far[heard.item].all():
            plan = replace(plan, model_weight=times(plan.weight, ~far[a.item]))
        else:
            far[:] = False
        # At the very largest items, the workers' scales are only extrapolated.
        return replace(plan, modelled=~far * (1 - ramp(unit, *settings.largest_units)))

    def vote(self, annotations: Annotations, plan: Plan, gold: Gold | None) -> Normal:
        """Its ``deviation`` is the plain mean's, in which the offsets count as noise."""
        a = weighted(weighted(annotations, plan.weight), xp.asarray(plan.items)[annotations.item])
        plain = means(scale_of(plan).ratings(a, levelled=False))
        return means(scale_of(plan).ratings(a))._replace(deviation=plain.deviation)

    def fit_model(
        self,
        name: str,
        key: PRNGKeyArray,
        annotations: Annotations,
        plan: Plan,
        gold: Gold | None,
        votes: Normal,
        smoothing: ArrayLike,
        options: Options,
    ) -> Member[Normal]:
        a, earlier = (
            scale_of(plan).ratings(plan.for_models(annotations)),
            gold and without(gold, plan.items),
        )
        fit = fit_in_own_units(who_rated, a, earlier, options["max_iter"], options["tol"])
        own = weighted(a, xp.asarray(plan.items)[a.item])
        check = check_ratings(own, fit, scale_of(plan).unit, plan.settings)
        return Member(fit._replace(bias=fit.bias + scale_of(plan).offset), Normal.of(fit), check)

    def soften(self, posterior: Normal, votes: Normal, plan: Plan) -> Normal:
        """Only gold can show that an interval may be narrower than the plain mean's."""
        if plan.calibrate_on is not None:
            return posterior
        least = xp.sqrt(votes.deviation**2 + (posterior.mean - votes.mean) ** 2)
        return posterior._replace(deviation=xp.maximum(posterior.deviation, least))

    def correct(
        self, posterior: Normal, votes: Normal, blind: tuple[Normal, Normal], plan: Plan
    ) -> tuple[Normal, Correction]:
        assert plan.gold is not None and plan.calibrate_on is not None
        gold = scale_of(plan).gold(Gold(plan.gold.label, plan.calibrate_on))
        return correct(posterior, gold, xp.asarray(plan.items))

    def finish(self, posterior: Normal, plan: Plan) -> Normal:
        scale = scale_of(plan)
        posterior = scale.restored(posterior)
        posterior = posterior._replace(mean=xp.clip(posterior.mean, scale.low, scale.high))
        return posterior if plan.known is None else fixed_at(posterior, plan.known)

    def labels(self, posterior: Normal) -> Array:
        return posterior.mean


RATINGS = Ratings()


def _widened(scale: Scale, plan: Plan, job: Job) -> Scale:
    """The scale's ends take in any gold that corrects the labels, and an earlier batch."""
    a, used = job.annotations, [np.array([scale.low, scale.high])]
    if plan.gold is not None and plan.calibrate_on is not None:
        used.append(np.extract(plan.calibrate_on, plan.gold.label))
    if job.earlier_items:
        # Those only stand for the real ones, and may be negative where no real one was.
        earlier = np.asarray(a.label)[~plan.items[a.item] & (a.weight > 0)]
        used.append(earlier.clip(0 if scale.low >= 0 else -np.inf))
    ends = np.concatenate(used)
    return scale._replace(low=float(ends.min()), high=float(ends.max()))


def scale_of(plan: Plan) -> Scale:
    assert plan.scale is not None
    return plan.scale
