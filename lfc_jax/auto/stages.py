"""The default method, stage by stage. Classes, several labels and ratings all go this way.

`plan` looks at the answers on the host. It decides how much each of them counts, which model they
can support, and what the checked labels are good for. `fit` then fits that model, checks it against
the answers, and leaves the vote only as far as the model holds.
"""

from dataclasses import replace

import jax
import numpy as np
from jaxtyping import Array, ArrayLike, PRNGKeyArray

from lfc_jax._numerics import xp
from lfc_jax.aggregation.blend import VOTE, without
from lfc_jax.aggregation.ratings import Normal
from lfc_jax.annotations import Annotations, Gold
from lfc_jax.answers import Answers
from lfc_jax.auto.classes import CLASSES
from lfc_jax.auto.copies import find_blocs, one_voice
from lfc_jax.auto.family import Family, Fit, Job, Member, Plan, Posterior, times
from lfc_jax.auto.gold import Sample
from lfc_jax.auto.ratings import RATINGS
from lfc_jax.auto.settings import DEFAULTS, Settings
from lfc_jax.auto.ticks import TICKS
from lfc_jax.em.table import Devices, Options
from lfc_jax.errors import check_choice

FAMILIES: dict[str, Family] = {
    "classification": CLASSES,
    "multilabel": TICKS,
    "regression": RATINGS,
}


def plan(
    annotations: Annotations,
    *,
    task: str | None = None,
    gold: Gold | None = None,
    corrections: Gold | None = None,
    settings: Settings = DEFAULTS,
) -> Plan:
    """Decide how the default will read these annotations. They must be concrete arrays.

    Args:
        annotations: In any order. Its tests count each annotation once, unless its weight is 0.
        task: ``"classification"``, ``"multilabel"`` or ``"regression"``. By default floats are
            ratings, integers are classes, and rows of booleans are candidate sets.
        gold: The true labels of random items. If they do not look random, they are corrections.
            With several labels, ``label`` is ``[items, classes]``, and ``known`` has that shape or
            is by item.
        corrections: Labels that are fixed, and say nothing about the other items.
        settings: The thresholds.
    """
    if any(
        isinstance(x, jax.core.Tracer) for x in jax.tree.leaves((annotations, gold, corrections))
    ):
        raise ValueError("a plan needs concrete arrays: make it outside jit, and pass it to fit")
    a, gold, corrections = jax.device_get((annotations, gold, corrections))
    if task is not None:
        check_choice("task", task, FAMILIES)
    family = FAMILIES[task] if task else RATINGS if a.label.dtype.kind == "f" else CLASSES
    gold, corrections = family.validate(a, gold), family.validate(a, corrections)
    rows = np.lexsort((a.worker, a.item))
    rows = rows[a.weight[rows] > 0]
    item, worker = a.item[rows], a.worker[rows]
    # Items and workers past the last one that has an answer are padding.
    sizes = int(item.max()) + 1, int(worker.max()) + 1, a.n_classes
    own_gold = gold and Gold(*(np.asarray(x)[: sizes[0]] for x in gold))
    answers = Answers(item, worker, a.label[rows], *sizes, own_gold)
    found = plan_job(family, Job(answers, rows, a, earlier_items=0), gold, settings)
    if corrections is None:
        return found
    if gold is not None:
        label = np.where(corrections.known, corrections.label, gold.label)
        corrections = Gold(label, np.logical_or(corrections.known, gold.known))
    return replace(found, known=corrections)


def plan_job(
    family: Family,
    job: Job,
    gold: Gold | None,
    settings: Settings = DEFAULTS,
    anchors: np.ndarray | None = None,
) -> Plan:
    """`plan`, for answers that are sorted already. ``job.heard`` is all of the job's own.

    ``anchors`` marks the gold items that were chosen before anyone answered, as control tasks are.
    They cannot have been chosen for the crowd's mistakes, so the models are always told them.
    """
    items, own = np.arange(job.annotations.n_items) < job.heard.n_items, job.heard.checked

    # 1. Test the gold for being a random sample. If it is not, it only fixes its own items.
    told, sample, calibrate_on = gold, None, None
    if gold is not None and own.any():
        sample, own = family.sample(job.heard, settings), np.pad(own, (0, len(items) - len(own)))
        if sample is not Sample.RANDOM:
            chosen = (
                own if anchors is None else own & ~np.pad(anchors, (0, len(own) - len(anchors)))
            )
            told = without(gold, chosen) if (own > chosen).any() or job.earlier_items else None
            own_gold = told and Gold(*(np.asarray(x)[: job.heard.n_items] for x in told))
            job = job._replace(heard=replace(job.heard, gold=own_gold))
            sample = sample if chosen.any() else None
        elif own.sum() >= settings.least_gold:
            calibrate_on = own

    # 2. Ignore the workers whose answers never vary.
    weight, ignored = None, family.ignored(job.heard, settings)
    if ignored.any():
        job, weight = _left_out(job, weight, ignored[job.heard.worker])

    # 3. Leave out the far outliers that their item's other answers contradict.
    if (wild := family.contradicted(job.heard, settings)).any():
        job, weight = _left_out(job, weight, wild)

    # 4. A worker has one vote on an item, and so has a group of workers who copy each other.
    bloc = np.full(job.annotations.n_workers, -1, np.int32)
    blocs = find_blocs(family.comparable(job.heard), settings)
    for number, workers in enumerate(blocs):
        bloc[workers] = number
    if (shared := one_voice(job.heard, blocs)) is not None:
        weight = times(weight, job.by_annotation(shared))

    # 5. Choose the model and its prior, by the job's size and by how it was handed out.
    found = Plan(
        family=family,
        settings=settings,
        items=items,
        ignored=job.by_worker(ignored),
        bloc=bloc,
        weight=weight,
        known=gold,
        gold=told,
        sample=sample,
        calibrate_on=calibrate_on,
    )
    return family.choose_models(found, job)


def fit(
    key: PRNGKeyArray,
    annotations: Annotations,
    plan: Plan,
    *,
    smoothing: ArrayLike = 0.1,
    restarts: int = 1,
    start: str = "votes",
    criterion: str = "marginal",
    align: bool | None = None,
    max_iter: ArrayLike = 100,
    tol: ArrayLike = 1e-4,
    devices: Devices = None,
) -> Fit:
    """What ``lfc_jax.aggregate`` gives by default. It is pure, and works under jit and vmap.

    Args:
        key: Draws the models' starts. ``jax.random.key(seed)`` gives what that ``seed`` does.
        annotations: Those that the plan was made from. Their labels and weights may be traced.
        plan: From `plan`.
        smoothing: As for `lfc_jax.aggregation.shrunk`. The others are those of `lfc_jax.em.fit`.

    References:
        The method is this library's own, and docs/aggregation.md describes it.
    """
    family = plan.family
    if (len(plan.items), len(plan.bloc)) != (annotations.n_items, annotations.n_workers):
        raise ValueError("this plan was made for other annotations")
    options = Options(restarts=restarts, start=start, criterion=criterion, align=align)
    options |= Options(max_iter=max_iter, tol=tol, devices=devices)

    def estimate(gold: Gold | None) -> tuple[Fit, Array | Normal]:
        # 6. Count the votes.
        votes = family.vote(annotations, plan, gold)
        # 7. Fit the model, and check it against the answers.
        given = key, annotations, plan, gold, votes, smoothing, options
        members = {name: family.fit_model(name, *given) for name in plan.shares}
        # 8. Leave the vote for the model as far as it holds, and keep some doubt.
        posterior, weights = _average(_by_item(plan), members, votes)
        fits = {name: one.fit for name, one in members.items()}
        checks = {name: one.check for name, one in members.items()}
        return Fit(posterior, posterior, weights, fits, checks, None, family), votes

    found, votes = estimate(plan.gold)
    if plan.gold is not None and plan.calibrate_on is not None:
        # 9. Learn from random gold what the whole crowd gets wrong. Each half of it is predicted
        # by a fit that is told only the other half.
        blind = found.posterior, votes
        if family.uses_gold:
            odd = plan.calibrate_on.cumsum() % 2 == 1
            halves = [
                estimate(without(plan.gold, plan.calibrate_on & half)) for half in (odd, ~odd)
            ]
            each = ((one.posterior, its_votes) for one, its_votes in halves)
            blind = jax.tree.map(lambda x, y: xp.where(odd[:, None], x, y), *each)
        posterior, correction = family.correct(found.posterior, votes, blind, plan)
        found = replace(found, posterior=posterior, correction=correction)
    # 10. Allow for the mistakes that a small panel shares, and fix the checked items themselves.
    doubted = family.with_panel_doubt(found.posterior, votes, plan)
    posterior, consensus = (family.finish(x, plan) for x in (doubted, found.posterior))
    return replace(found, posterior=posterior, consensus=consensus)


def _by_item(plan: Plan) -> Plan:
    """The plan without its arrays by answer, which need not go to the device again."""
    return replace(plan, weight=None, model_weight=None, pairs=None)


@jax.jit
def _average(
    plan: Plan, members: dict[str, Member], votes: Posterior
) -> tuple[Posterior, dict[str, Array]]:
    weights = {
        name: plan.shares[name] * xp.maximum(one.check.trust, plan.grounded)
        for name, one in members.items()
    }

    def average(vote: Array, *models: Array) -> Array:
        move = sum(
            (w * (x - vote) for w, x in zip(weights.values(), models, strict=True)), 0 * vote
        )
        return vote + (move if plan.modelled is None else (move.T * plan.modelled).T)

    posterior = jax.tree.map(average, votes, *(one.posterior for one in members.values()))
    return plan.family.soften(posterior, votes, plan), weights | {
        VOTE: xp.asarray(1 - sum(weights.values()))
    }


def plan_and_fit(
    key: PRNGKeyArray,
    annotations: Annotations,
    *,
    gold: Gold | None = None,
    smoothing: ArrayLike = 0.1,
    restarts: int = 1,
    start: str = "votes",
    criterion: str = "marginal",
    align: bool | None = None,
    max_iter: ArrayLike = 100,
    tol: ArrayLike = 1e-4,
    devices: Devices = None,
) -> Fit:
    """Both steps as one aggregator, for concrete arrays.

    References:
        As for `fit`.
    """
    options = Options(restarts=restarts, start=start, criterion=criterion, align=align)
    options |= Options(max_iter=max_iter, tol=tol, devices=devices)
    return fit(key, annotations, plan(annotations, gold=gold), smoothing=smoothing, **options)


def _left_out(job: Job, weight: np.ndarray | None, out: np.ndarray) -> tuple[Job, np.ndarray]:
    """The job without the marked ones of its answers, and the weights in which those have 0."""
    rows, weight = (
        np.arange(len(job.annotations.item))[job.rows],
        times(weight, job.by_annotation(~out)),
    )
    return job._replace(heard=job.heard.where(~out), rows=rows[~out]), weight
