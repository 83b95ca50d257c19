"""The default's stages for classes and candidate sets."""

from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Array, ArrayLike, PRNGKeyArray

from lfc_jax._kernels.sparse import Incidence
from lfc_jax._numerics import xp
from lfc_jax.aggregation.anchored import anchored
from lfc_jax.aggregation.blend import EBCC, choose_members, ebcc_member
from lfc_jax.aggregation.voting import vote_shares
from lfc_jax.aggregation.who_answered import WhoAnswered
from lfc_jax.annotations import Annotations, Gold
from lfc_jax.annotators import AnnotatorModel, OneCoin, TwoCoin
from lfc_jax.annotators.shrunk import ShrunkCandidateSet, ShrunkConfusionMatrix
from lfc_jax.auto.assignment import read_assignment
from lfc_jax.auto.family import Family, Job, ModelFit, Plan, times, weighted
from lfc_jax.em.table import Options


@dataclass(frozen=True)
class Classes(Family[Array]):
    """The main model is shrunk EM, anchored to the vote. EBCC joins it where it is affordable."""

    learns_weights = True
    shards = True

    def check(self, annotations: Annotations, gold: Gold | None) -> Gold | None:
        if not annotations.has_sets:
            annotations.classes()
        if gold is not None:
            gold.check(annotations.n_items)
        return gold

    def choose_models(self, plan: Plan, job: Job) -> Plan:
        heard, settings = job.heard, plan.settings
        assignment = read_assignment(heard, settings)
        if heard.known.all():
            plan = replace(plan, calibrate_on=None)
        members, share = choose_members(
            len(heard.item),
            job.items,
            heard.n_workers,
            heard.n_classes,
            heard.has_sets,
            history=job.earlier_items > 0,
            # A class that a team seldom meets would overfit correlated ticks.
            tied=heard.has_sets and assignment.uneven,
            limits=settings,
        )
        has_gold = plan.calibrate_on is not None
        checked = assignment.agreement_is_informative or job.earlier_items or has_gold
        if not checked and not members.few_items:
            # A model would only find patterns in noise.
            return replace(plan, members=replace(members, names=()), doubt=settings.unchecked_doubt)
        if assignment.own_mix.any() or assignment.one_sided.any():
            # The prior reads the one-sided workers, so the models must not read them again.
            one_sided = job.by_worker(assignment.one_sided)
            muted = np.where(one_sided, settings.muted_weight, 1).astype(np.float32)
            plan = replace(
                plan,
                own_mix=job.by_worker(assignment.own_mix),
                one_sided=one_sided,
                model_weight=times(plan.weight, muted[job.annotations.worker]),
                uneven=assignment.uneven and bool(assignment.own_mix.any()),
            )
        return replace(
            plan,
            members=members,
            share=share,
            anchor=settings.anchor_with_reviewers
            if assignment.follow_up.any()
            else settings.anchor,
            doubt=0.0 if has_gold or members.few_items else settings.unseen_error,
        )

    def vote(self, annotations: Annotations, plan: Plan, gold: Gold | None) -> Array:
        return vote_shares(annotations, gold)

    def fit_models(
        self,
        key: PRNGKeyArray,
        annotations: Annotations,
        plan: Plan,
        gold: Gold | None,
        votes: Array,
        smoothing: ArrayLike,
        options: Options,
    ) -> dict[str, tuple[ModelFit, Array]]:
        a, prior = weighted(annotations, plan.weight), None
        if plan.own_mix is not None:
            # An earlier batch says nothing about who has which items now.
            present = a.weight * xp.asarray(plan.items)[a.item]
            presence = Incidence(a.item, a.worker, present, a.n_items, a.n_workers)
            prior = WhoAnswered(presence, xp.asarray(plan.own_mix), xp.asarray(plan.one_sided))
            a = weighted(annotations, plan.model_weight)
        model = worker_model(a.has_sets, plan.members.tied, smoothing)
        main = anchored(key, a, model, prior, votes, plan.anchor, gold=gold, **options)
        fits = {plan.members.names[0]: main}
        if EBCC in plan.members.names:
            item_prior = None if prior is None else main.prior
            fits[EBCC] = ebcc_member(key, a, plan.members, gold, item_prior, options)
        return {name: (fit, fit.posterior) for name, fit in fits.items()}

    def soften(self, posterior: Array, votes: Array, plan: Plan) -> Array:
        return (1 - plan.doubt) * posterior + plan.doubt / posterior.shape[1]

    def fix(self, posterior: Array, gold: Gold) -> Array:
        return gold.clamp(posterior)

    def labels(self, posterior: Array) -> Array:
        return posterior.argmax(-1)


def worker_model(has_sets: bool, tied: bool, smoothing: ArrayLike) -> AnnotatorModel:
    """A shrunk matrix for each worker, or if it is ``tied`` one or two rates."""
    if tied:
        return (TwoCoin if has_sets else OneCoin)(smoothing)
    return (ShrunkCandidateSet if has_sets else ShrunkConfusionMatrix)(smoothing)


CLASSES = Classes()
