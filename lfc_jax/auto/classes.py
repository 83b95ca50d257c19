"""The default's stages for classes and candidate sets."""

from dataclasses import dataclass, replace

import jax
import numpy as np
from jaxtyping import Array, ArrayLike, PRNGKeyArray

from lfc_jax._kernels.sparse import Incidence
from lfc_jax._numerics import xp
from lfc_jax._numerics.probability import ratio
from lfc_jax.aggregation.blend import ONE_COIN, SHRUNK
from lfc_jax.aggregation.voting import vote_shares
from lfc_jax.aggregation.who_answered import WhoAnswered
from lfc_jax.annotations import Annotations, Gold, padded_size
from lfc_jax.annotators import AnnotatorModel, OneCoin, TwoCoin
from lfc_jax.annotators.shrunk import ShrunkCandidateSet, ShrunkConfusionMatrix
from lfc_jax.answers import Answers, tally
from lfc_jax.auto.assignment import Assignment, read_assignment
from lfc_jax.auto.check import PairRows, Pairs, check, pair_rows
from lfc_jax.auto.family import Family, Job, Member, Plan, times, weighted
from lfc_jax.auto.gold import Recalibration, Sample, kind_of_sample, mostly_mistakes, recalibration
from lfc_jax.auto.hard_items import fit_with_hard_items, fit_without_hard_items
from lfc_jax.auto.settings import Settings, ramp
from lfc_jax.em.table import Options

_ROUNDING = 1e-6
# A label that would be overtaken keeps this share of its lead.
_LEAD = 0.1


@dataclass(frozen=True)
class Classes(Family[Array]):
    """Each worker has a shrunk matrix, which gives way to one coin where items are few."""

    shards = True

    def validate(self, annotations: Annotations, gold: Gold | None) -> Gold | None:
        if not annotations.has_sets:
            annotations.classes()
        if gold is not None:
            gold.check(annotations.n_items)
            if not np.isin(np.extract(gold.known, gold.label), range(annotations.n_classes)).all():
                raise ValueError(
                    f"gold labels must be classes from 0 to {annotations.n_classes - 1}"
                )
        return gold

    def sample(self, answers: Answers, settings: Settings) -> Sample:
        some = answers.sample_with_gold()
        votes = (tally(some.item, some.n_items) @ some.shares()).toarray()
        support, known = votes.max(1) / votes.sum(1), some.checked
        leaders = votes[known] >= votes[known].max(1, keepdims=True) - _ROUNDING
        truth = np.asarray(some.gold.label)[known] if some.gold else []
        right = leaders[np.arange(len(leaders)), truth] / leaders.sum(1)
        if mostly_mistakes(right, support.mean(), settings):
            return Sample.MISTAKES
        return kind_of_sample(support, votes.argmax(1), known, settings)

    def choose_models(self, plan: Plan, job: Job) -> Plan:
        heard, settings = job.heard, plan.settings
        assignment = read_assignment(heard, settings)
        matrices = padded_size(heard.n_workers, 8) * heard.n_classes**2 * (1 + heard.has_sets)
        own = ramp(job.items / max(heard.n_classes, 2), *settings.model_items)
        # Shares of sets are so flat that even a light model would decide.
        coins = own if heard.has_sets else ramp(job.items / 2, *settings.model_items)
        # A class that a team seldom meets would overfit correlated ticks.
        if matrices > settings.most_parameters or (heard.has_sets and assignment.uneven):
            own = 0.0
        # Shares of sets are far flatter than any chance, so they only stand in for a model.
        most = 1.0 if heard.has_sets else settings.model_share
        plan = with_shares(plan, job, assignment, {SHRUNK: own, ONE_COIN: coins - own}, most)
        plan = with_reviewers(plan, job, assignment.reviewer)
        if plan.shares and not heard.has_sets:
            hard = settings.hard_share * ramp(assignment.disagreement, *settings.hard_disagreement)
            plan = replace(
                plan, least_hard_share=hard, panel=plan.checked * _panel(job, settings) or None
            )
        if plan.shares and (assignment.own_mix.any() or assignment.one_sided.any()):
            # The prior reads the one-sided workers, so the model must not read them again.
            one_sided = job.by_worker(assignment.one_sided)
            plan = replace(
                muted(plan, job, one_sided),
                own_mix=job.by_worker(assignment.own_mix),
                one_sided=one_sided,
                uneven=assignment.uneven and bool(assignment.own_mix.any()),
            )
        return with_pairs(plan, job, heard.n_classes ** (1 + heard.has_sets))

    def vote(self, annotations: Annotations, plan: Plan, gold: Gold | None) -> Array:
        return vote_shares(weighted(annotations, plan.weight), gold)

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
        prior = None
        if plan.own_mix is not None:
            a = weighted(annotations, plan.weight)
            # An earlier batch says nothing about who has which items now.
            present = a.weight * xp.asarray(plan.items)[a.item]
            presence = Incidence(a.item, a.worker, present, a.n_items, a.n_workers)
            prior = WhoAnswered(presence, xp.asarray(plan.own_mix), xp.asarray(plan.one_sided))
        a = plan.for_models(annotations)
        model = worker_model(name, a.has_sets, smoothing)
        given = key, a, model, prior, votes, gold, plan.settings, options
        # One coin for each worker cannot tell a hard item from a slip.
        fit, states = (
            fit_without_hard_items(*given)
            if name == ONE_COIN
            else fit_with_hard_items(*given, plan.least_hard_share)
        )
        checked = check(pairs_of(plan, a), states, plan.settings)
        if a.has_sets:
            # Shares of sets are no chances, so only the wrong camp is a reason to go back to them.
            checked = checked._replace(trust=checked.camp_trust)
        return Member(fit, fit.posterior, checked)

    def soften(self, posterior: Array, votes: Array, plan: Plan) -> Array:
        best = posterior.max(1, keepdims=True)
        leads = votes >= votes.max(1, keepdims=True) - _ROUNDING
        tied = leads & (posterior > best - plan.settings.tie)
        level = ratio((posterior * tied).sum(1, keepdims=True), tied.sum(1, keepdims=True))
        posterior = xp.where(tied, level, posterior)
        return (1 - plan.doubt) * posterior + plan.doubt / posterior.shape[1]

    def correct(
        self, posterior: Array, votes: Array, blind: tuple[Array, Array], plan: Plan
    ) -> tuple[Array, Recalibration]:
        assert plan.gold is not None
        found = recalibration(*blind, plan.gold.label, plan.calibrate_on, plan.settings)
        return found(posterior, votes), found

    def with_panel_doubt(self, posterior: Array, votes: Array, plan: Plan) -> Array:
        return posterior if plan.panel is None else jax.jit(towards)(posterior, votes, plan.panel)

    def finish(self, posterior: Array, plan: Plan) -> Array:
        return posterior if plan.known is None else plan.known.clamp(posterior)

    def labels(self, posterior: Array) -> Array:
        return posterior.argmax(-1)


CLASSES = Classes()


def worker_model(name: str, sets: bool, smoothing: ArrayLike) -> AnnotatorModel:
    if name == ONE_COIN:
        return (TwoCoin if sets else OneCoin)(smoothing)
    return (ShrunkCandidateSet if sets else ShrunkConfusionMatrix)(smoothing)


def with_shares(
    plan: Plan, job: Job, assignment: Assignment, by_size: dict[str, float], most: float
) -> Plan:
    """The models' weights and the doubt. ``by_size`` is each model's part for so many items.

    Where nothing checks the answers, a model would only find patterns in noise.
    """
    settings, enough = plan.settings, sum(by_size.values())
    checked = max(assignment.informative, _by_gold(job, settings), float(job.earlier_items > 0))
    shares = {name: most * checked * part for name, part in by_size.items() if checked * part > 0}
    doubt = checked * settings.unseen_error + (1 - checked) * settings.unchecked_doubt
    # On a handful of items the result is the plain vote.
    doubt *= ramp(job.items / 2, *settings.model_items)
    grounded = ramp(float(job.heard.checked.mean()), *settings.gold_shares) * _by_gold(
        job, settings
    )
    return replace(
        plan, shares=shares, grounded=grounded, checked=checked, doubt=doubt, few_items=enough < 0.5
    )


def _panel(job: Job, settings: Settings) -> float:
    """A panel is a few workers who all answer nearly every item, as language models do."""
    given = np.bincount(job.heard.worker)
    share = given / given.sum()
    few = 1 - ramp(float(1 / (share @ share)), *settings.panel_sizes)
    dense = ramp(float(share @ given / job.heard.n_items), *settings.panel_coverage)
    return settings.panel_doubt * few * dense * (1 - _by_gold(job, settings))


def _by_gold(job: Job, settings: Settings) -> float:
    """How far gold labels check the workers."""
    return ramp(float(job.heard.checked.sum()), settings.least_gold / 2, settings.least_gold * 2)


def towards(p: Array, target: Array, share: ArrayLike) -> Array:
    """Move ``p`` this share of the way to ``target``, but never change its label."""
    leader = xp.one_hot(p.argmax(1), p.shape[1])
    lead, then = ((leader * x).sum(1, keepdims=True) - x for x in (p, target))
    room = xp.where(then < _LEAD * lead, ratio((1 - _LEAD) * lead, lead - then), 1).min(
        1, keepdims=True
    )
    return p + xp.minimum(room, share) * (target - p)


def with_reviewers(plan: Plan, job: Job, reviewers: np.ndarray) -> Plan:
    """A worker who answers only where the others are wrong or tied would seem to be guessing.

    Nothing can show how good such a worker is, so their items get the vote, whose ties they break.
    """
    if not reviewers.any():
        return plan
    a, reviewers = job.annotations, job.by_worker(reviewers)
    theirs = reviewers[a.worker] & plan.items[a.item] & (a.weight > 0)
    weight = np.where(theirs, plan.settings.reviewer_weight, 1).astype(np.float32)
    return replace(
        muted(plan, job, reviewers),
        weight=times(plan.weight, weight),
        modelled=np.bincount(a.item[theirs], minlength=a.n_items) == 0,
        reviewers=reviewers,
    )


def muted(plan: Plan, job: Job, workers: np.ndarray) -> Plan:
    """The plan whose models do not read these workers."""
    factor = np.where(workers, plan.settings.muted_weight, 1).astype(np.float32)
    before = plan.weight if plan.model_weight is None else plan.model_weight
    return replace(plan, model_weight=times(before, factor[job.annotations.worker]))


def with_pairs(plan: Plan, job: Job, width: int) -> Plan:
    """The plan with pairs of answers to check against. Each takes ``width`` numbers."""
    if not plan.shares:
        return plan
    most = max(plan.settings.most_checked_numbers // width, 2**10)
    rows = pair_rows(job.heard.item, job.heard.worker, most)
    # The model is told a gold item's class, so its answers would show the crowd's shared mistakes
    # there, and the same fit would be trusted less for being given gold.
    rows = rows[:, ~job.heard.checked[job.heard.item[rows[0]]]]
    if not isinstance(job.rows, slice):
        rows = job.rows[rows]
    if plan.model_weight is not None:
        rows = rows[:, (plan.model_weight[rows] > plan.settings.muted_weight * 2).all(0)]
    padding = 0, padded_size(rows.shape[1], 256) - rows.shape[1]
    weight = np.pad(np.ones(rows.shape[1], np.float32), padding)
    return replace(plan, pairs=PairRows(np.pad(rows, [(0, 0), padding]).astype(np.int32), weight))


def pairs_of(plan: Plan, annotations: Annotations) -> Pairs:
    assert plan.pairs is not None
    return (
        plan.pairs
        if isinstance(plan.pairs, Pairs)
        else jax.jit(PairRows.of)(plan.pairs, annotations)
    )
