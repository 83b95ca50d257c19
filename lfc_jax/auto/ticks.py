"""The default's stages for several true labels, where each class of an item is a yes or a no."""

from dataclasses import dataclass, replace
from functools import partial

import jax
import numpy as np
from jaxtyping import Array, ArrayLike, PRNGKeyArray

from lfc_jax import em
from lfc_jax._numerics import xp
from lfc_jax._numerics.probability import ratio
from lfc_jax.aggregation.blend import SHRUNK
from lfc_jax.aggregation.multilabel import (
    decisions,
    each_class,
    fit_by_item,
    for_decisions,
    gold_of_decisions,
    tick_shares,
    yes_or_no,
)
from lfc_jax.annotations import Annotations, Gold
from lfc_jax.annotators.ticks import ShrunkTicks
from lfc_jax.answers import Answers, tally
from lfc_jax.auto.assignment import read_assignment
from lfc_jax.auto.check import Check, Pairs, check
from lfc_jax.auto.classes import pairs_of, with_pairs, with_reviewers, with_shares
from lfc_jax.auto.family import Family, Job, Member, Plan, weighted
from lfc_jax.auto.gold import Recalibration, Sample, kind_of_sample, mostly_mistakes, recalibration
from lfc_jax.auto.hard_items import States, fit_without_hard_items
from lfc_jax.auto.screening import CONSTANT, EVERYTHING, uninformative
from lfc_jax.auto.settings import DEFAULTS, Settings, ramp
from lfc_jax.em.table import Options


@dataclass(frozen=True)
class Ticks(Family[Array]):
    """The model has each worker's hits and false ticks. Gold is known class by class."""

    def validate(self, annotations: Annotations, gold: Gold | None) -> Gold | None:
        if not annotations.has_sets:
            raise ValueError("several labels need a row of booleans for each answer")
        if gold is None:
            return None
        label = np.asarray(gold.label, np.int32)
        if label.shape != (annotations.n_items, annotations.n_classes):
            raise ValueError(f"gold labels must be [items, classes]; got shape {label.shape}")
        return Gold(label, np.broadcast_to(np.reshape(gold.known, (len(label), -1)), label.shape))

    def ignored(self, answers: Answers, settings: Settings) -> np.ndarray:
        return unvarying(answers, settings) != ""

    def comparable(self, answers: Answers) -> Answers:
        """An answer with no tick gets one in a class of its own, so that no set is empty."""
        if not (empty := ~answers.label.any(1, keepdims=True)).any():
            return replace(answers, gold=None)
        label = np.hstack([answers.label, empty])
        return replace(answers, label=label, n_classes=label.shape[1], gold=None)

    def sample(self, answers: Answers, settings: Settings) -> Sample:
        """An item's vote is right if every class that is known of it is."""
        some = answers.sample_with_gold()
        assert some.gold is not None
        known, n = some.checked, np.bincount(some.item)[:, None]
        shares, asked = tally(some.item, some.n_items) @ some.label / n, np.any(some.gold.known, 0)
        agrees = ((some.label == (shares > 0.5)[some.item]) | ~asked).all(1)
        credit = (np.sign(shares - 0.5) * (2 * np.asarray(some.gold.label) - 1) + 1) / 2
        right = np.where(some.gold.known, credit, 1).prod(1)[known]
        if mostly_mistakes(right, agrees.mean(), settings):
            return Sample.MISTAKES
        support, ticks = np.abs(shares - 0.5)[:, asked].min(1), (shares > 0.5)[:, asked].sum(1)
        return kind_of_sample(support, ticks, known, settings)

    def choose_models(self, plan: Plan, job: Job) -> Plan:
        settings = plan.settings
        whole = read_assignment(self.comparable(job.heard), settings)
        by_size = {SHRUNK: ramp(job.items / 2, *settings.model_items)}
        plan = with_shares(plan, job, whole, by_size, settings.model_share)
        plan = with_reviewers(plan, job, whole.reviewer)
        if not plan.shares:
            return plan
        some = job.heard.sample()
        each = [
            read_assignment(replace(some, label=ticks.astype(np.int32), n_classes=2), settings)
            for ticks in some.label.T
        ]
        if any(one.uneven for one in each):
            own_mix = np.array([one.uneven & (one.own_mix | one.one_sided) for one in each])
            plan = replace(plan, own_mix=job.by_worker(own_mix), uneven=True)
        return with_pairs(plan, job, 2 * job.heard.n_classes)

    def vote(self, annotations: Annotations, plan: Plan, gold: Gold | None) -> Array:
        return tick_shares(weighted(annotations, plan.weight), gold)

    def fit_model(
        self,
        name: str,
        key: PRNGKeyArray,
        annotations: Annotations,
        plan: Plan,
        gold: Gold | None,
        votes: Array,
        smoothing: ArrayLike,
        options: Options,
    ) -> Member[Array]:
        a = plan.for_models(annotations)
        prior = each_class(a, smoothing, plan.own_mix)
        fit, states = fit_ticks(key, a, prior, votes, gold, plan.settings, smoothing, options)
        posterior = without_hard_classes(fit.posterior, votes, plan.items, plan.settings)
        return Member(fit, posterior, _check(pairs_of(plan, a), states, a.n_classes, plan.settings))

    def soften(self, posterior: Array, votes: Array, plan: Plan) -> Array:
        """The guess is a class's share of the ticks, and never changes a label."""
        tied = (votes == 0.5) & (xp.abs(posterior - 0.5) < plan.settings.tie / 2)
        usual = (votes * plan.items[:, None]).sum(0) / plan.items.sum()
        guess = xp.where(posterior > 0.5, 0.5, xp.minimum(usual, 0.5))
        return xp.where(tied, 0.5, posterior + plan.doubt * (guess - posterior))

    def correct(
        self, posterior: Array, votes: Array, blind: tuple[Array, Array], plan: Plan
    ) -> tuple[Array, Recalibration]:
        """Each class is recalibrated on the items on which it is known."""
        assert plan.gold is not None

        def of_class(p: Array, v: Array, *seen: Array) -> tuple[Array, Recalibration]:
            blind_p, blind_v, truth, known = seen
            found = recalibration(
                yes_or_no(blind_p), yes_or_no(blind_v), truth, known, plan.settings
            )
            return xp.where(known.any(), found(yes_or_no(p), yes_or_no(v))[:, 1], p), found

        moved, found = xp.vmap(of_class, 1)(posterior, votes, *blind, *plan.gold)
        return moved.T, found

    def finish(self, posterior: Array, plan: Plan) -> Array:
        if (gold := plan.known) is None:
            return posterior
        return xp.where(gold.known, xp.asarray(gold.label, posterior.dtype), posterior)

    def labels(self, posterior: Array) -> Array:
        return posterior > 0.5


TICKS = Ticks()


def fit_ticks(
    key: PRNGKeyArray,
    annotations: Annotations,
    prior: em.ClassPrior,
    votes: Array,
    gold: Gold | None,
    settings: Settings,
    smoothing: ArrayLike,
    options: Options,
    first: Array | None = None,
) -> tuple[em.Fit, States]:
    """The model of classes, on `decisions`. The fit is by item, and its states are by decision."""
    a, model = annotations, ShrunkTicks(smoothing, annotations.n_classes)
    start, votes = None if first is None else for_decisions(first), for_decisions(votes)
    fit, states = fit_without_hard_items(
        key,
        jax.jit(decisions)(a),
        model,
        prior,
        votes,
        gold_of_decisions(gold),
        settings,
        options,
        start,
    )
    return fit_by_item(fit, a), states


@partial(jax.jit, static_argnames="settings")
def without_hard_classes(
    posterior: Array, votes: Array, items: ArrayLike, settings: Settings
) -> Array:
    """The vote, for a class whose supposed members are ticked far less than other classes' are.

    The model finds the items on which a class is ticked more than usual, however seldom. Such items
    are hard, and tempt some workers, but they do not have the class.
    """
    members = posterior * xp.asarray(items)[:, None]
    hits, size = (members * votes).sum(0), members.sum(0)
    usual = xp.maximum(ratio(hits.sum(), size.sum()), settings.least_usual_hit_rate)
    return votes + ramp(ratio(hits, size) / usual, *settings.hit_rates) * (posterior - votes)


@partial(jax.jit, static_argnums=(2, 3))
def _check(pairs: Pairs, states: States, k: int, settings: Settings) -> Check:
    """Each class of a pair of answers is a pair of decisions."""
    each, items, workers = (
        xp.arange(k)[:, None],
        len(states.posterior) // k,
        len(states.params) // k,
    )
    decided = Pairs(
        (each * items + pairs.item).ravel(),
        (each * workers + pairs.worker[:, None]).reshape(2, -1),
        pairs.label.swapaxes(1, 2).reshape(2, -1).astype(xp.int32),
        xp.tile(pairs.weight, k),
    )
    return check(decided, states, settings)


def by_decision(answers: Answers) -> Answers:
    """The answers in which each class of each item is an item, with the classes no and yes."""
    k, sizes = answers.n_classes, np.bincount(answers.item, minlength=answers.n_items)
    counts, first = np.repeat(sizes, k), np.repeat(np.cumsum(sizes) - sizes, k)
    item = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
    row = np.arange(len(item)) + (first - np.cumsum(counts) + counts)[item]
    return replace(
        answers,
        item=item,
        worker=answers.worker[row],
        label=answers.label[row, item % k].astype(np.int32),
        n_items=len(counts),
        n_classes=2,
        gold=answers.gold and Gold(*map(np.ravel, answers.gold)),
    )


def unvarying(answers: Answers, settings: Settings = DEFAULTS) -> np.ndarray:
    """For each worker, a short reason to ignore the answers, or ``""``."""
    flag = uninformative(TICKS.comparable(answers), settings)
    given = np.bincount(answers.worker, minlength=len(flag))
    if (full := np.bincount(answers.worker, answers.label.all(1), len(flag)) == given).any():
        flag[full & (uninformative(by_decision(answers), settings) == CONSTANT)] = EVERYTHING
    return flag
