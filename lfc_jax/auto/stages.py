"""The default method, stage by stage. Classes, several labels and ratings all go this way.

`plan` looks at the answers on the host, and decides how much each of them counts and which models
they can support. `fit` then averages those models with the vote. Each model is overconfident alone,
since workers' mistakes are not independent. Where it is wrong it tends to disagree with the others
and with the vote, and the average shows that doubt.
"""

from dataclasses import replace

import jax
import numpy as np
from jaxtyping import Array, ArrayLike, PRNGKeyArray

from lfc_jax._numerics import xp
from lfc_jax._numerics.probability import normalise
from lfc_jax.aggregation.blend import VOTE, without
from lfc_jax.aggregation.calibration import calibrate
from lfc_jax.aggregation.ratings import Correction, Normal
from lfc_jax.annotations import Annotations, Gold
from lfc_jax.answers import Answers
from lfc_jax.auto.classes import CLASSES
from lfc_jax.auto.copies import find_blocs, one_voice
from lfc_jax.auto.family import Family, Fit, Job, ModelFit, Plan, Posterior, weighted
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
    settings: Settings = DEFAULTS,
) -> Plan:
    """Decide how the default will read these annotations. They must be concrete arrays.

    Args:
        annotations: In any order. Its tests count each annotation once, unless its weight is 0.
        task: ``"classification"``, ``"multilabel"`` or ``"regression"``. By default floats are
            ratings, integers are classes, and rows of booleans are candidate sets.
        gold: Known labels. With several labels, ``label`` is ``[items, classes]``, and ``known``
            has that shape or is by item.
        settings: The thresholds.
    """
    if any(isinstance(x, jax.core.Tracer) for x in jax.tree.leaves((annotations, gold))):
        raise ValueError("a plan needs concrete arrays: make it outside jit, and pass it to fit")
    a, gold = jax.device_get((annotations, gold))
    if task is not None:
        check_choice("task", task, FAMILIES)
    family = FAMILIES[task] if task else RATINGS if a.label.dtype.kind == "f" else CLASSES
    gold = family.check(a, gold)
    rows = np.lexsort((a.worker, a.item))
    rows = rows[a.weight[rows] > 0]
    item, worker = a.item[rows], a.worker[rows]
    # Items and workers past the last one that has an answer are padding.
    sizes = int(item.max()) + 1, int(worker.max()) + 1, a.n_classes
    own_gold = gold and Gold(*(np.asarray(x)[: sizes[0]] for x in gold))
    answers = Answers(item, worker, a.label[rows], *sizes, own_gold)
    return plan_job(family, Job(answers, rows, a, earlier_items=0), gold, settings)


def plan_job(family: Family, job: Job, gold: Gold | None, settings: Settings = DEFAULTS) -> Plan:
    """`plan`, for answers that are sorted already. ``job.heard`` is all of the job's own."""
    size, weight = len(job.annotations.item), None

    # 1. Ignore the workers whose answers never vary.
    ignored = family.ignored(job.heard, settings)
    if ignored.any():
        job, weight = _left_out(job, weight, ignored[job.heard.worker])

    # 2. Set far outliers aside. Those that their item's other answers confirm stay in the vote.
    modelled, model_weight = job, None
    if (outliers := family.outliers(job.heard, settings)) is not None:
        wild, extreme = outliers
        modelled, model_weight = _left_out(job, weight, wild | extreme)
        job, weight = _left_out(job, weight, wild)

    # 3. Workers who copy each other share one vote.
    bloc = np.full(job.annotations.n_workers, -1, np.int32)
    if blocs := find_blocs(family.comparable(modelled.heard), settings):
        shared = np.ones(size, np.float32)
        shared[modelled.rows] = one_voice(modelled.heard, blocs)
        weight, model_weight = family.share_votes(weight, model_weight, shared)
        for number, workers in enumerate(blocs):
            bloc[workers] = number

    # 4. Choose the models and their priors, by the job's size and by how it was handed out.
    items, own = np.arange(job.annotations.n_items) < job.heard.n_items, job.heard.known
    found = Plan(
        family=family,
        settings=settings,
        gold=gold,
        items=items,
        ignored=job.by_worker(ignored),
        bloc=bloc,
        weight=weight,
        model_weight=model_weight,
    )
    if own.sum() >= settings.least_gold:
        found = replace(found, calibrate_on=np.pad(own, (0, len(items) - len(own))))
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

    def fit_members(gold: Gold | None) -> tuple[dict[str, ModelFit], list[Array | Normal]]:
        # 5. Count the votes.
        votes = family.vote(weighted(annotations, plan.weight), plan, gold)
        # 6. Fit the models of the workers.
        found: dict[str, tuple[ModelFit, Array | Normal]] = {}
        if plan.members.names:
            found = family.fit_models(key, annotations, plan, gold, votes, smoothing, options)
        fits = {name: one for name, (one, _) in found.items()}
        return fits, [*(posterior for _, posterior in found.values()), votes]

    # 7. Weigh the members. With enough gold, by how each does on it when it is not shown it.
    n = len(plan.members.names)
    weights, sharpness = [plan.share] * n + [1 - n * plan.share], None
    if plan.gold is not None and plan.calibrate_on is not None and family.learns_weights:
        blind = fit_members(without(plan.gold, plan.calibrate_on))[1]
        tested = Gold(plan.gold.label, plan.calibrate_on)
        learned, sharpness = calibrate(blind, tested, weights)
        weights = list(learned)
    fits, posteriors = fit_members(plan.gold)
    # The answers' weights have done their work, and need not go to the device again.
    rest = replace(plan, weight=None, model_weight=None)
    posterior, correction = _finish(rest, posteriors, weights, sharpness)
    named = dict(zip([*fits, VOTE], weights, strict=True))
    return Fit(posterior, named, sharpness, correction, fits, family)


@jax.jit
def _finish(
    plan: Plan, posteriors: list[Posterior], weights: list[Array], sharpness: Array | None
) -> tuple[Posterior, Correction | None]:
    family, votes = plan.family, posteriors[-1]

    # 8. Average the models with the vote.
    def average(*members: Array) -> Array:
        moves = (w * (x - members[-1]) for w, x in zip(weights, members[:-1], strict=False))
        return sum(moves, members[-1])

    posterior = jax.tree.map(average, *posteriors)
    if sharpness is not None:
        posterior = normalise(xp.maximum(posterior, 0) ** sharpness)

    # 9. Keep some doubt, for the mistakes that the answers cannot show.
    posterior = family.soften(posterior, votes, plan)

    # 10. Correct what gold shows the whole crowd to get wrong, and fix the gold items themselves.
    posterior, correction = family.correct(posterior, plan)
    if plan.gold is not None:
        posterior = family.fix(posterior, plan.gold)
    return posterior, correction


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
    size = len(job.annotations.item)
    rows, weight = (
        np.arange(size)[job.rows],
        np.ones(size, np.float32) if weight is None else weight.copy(),
    )
    weight[rows[out]] = 0
    return job._replace(heard=job.heard.where(~out), rows=rows[~out]), weight
