"""The default for classes and sets: the blend, guarded against the ways that work is handed out."""

from functools import partial
from typing import Any

import numpy as np
from jaxtyping import Array, ArrayLike, Bool, PRNGKeyArray

from lfc_jax import em
from lfc_jax._kernels.sparse import Incidence
from lfc_jax._numerics import xp
from lfc_jax.aggregation.anchored import anchored
from lfc_jax.aggregation.blend import BlendFit, Plan, average, ebcc_member
from lfc_jax.aggregation.voting import vote_shares
from lfc_jax.aggregation.who_answered import WhoAnswered
from lfc_jax.annotations import Annotations, Gold
from lfc_jax.annotators import OneCoin, TwoCoin
from lfc_jax.annotators.shrunk import ShrunkCandidateSet, ShrunkConfusionMatrix
from lfc_jax.auto.assignment import Assignment
from lfc_jax.em.table import Devices

# An answer of this weight says nothing, but its item still counts as labelled.
MUTED = 1e-6
# The vote's part in each M-step: more with reviewers, whom nothing checks on the ties they settle.
ANCHOR, _ANCHOR_WITH_REVIEWERS = 0.03, 0.15


def guarded(
    key: PRNGKeyArray,
    annotations: Annotations,
    *,
    plan: Plan,
    assignment: Assignment,
    answers: int,
    gold: Gold | None = None,
    calibrate_on: Bool[ArrayLike, " items"] | None = None,
    smoothing: ArrayLike = 0.1,
    restarts: int = 1,
    start: str = "votes",
    criterion: str = "marginal",
    align: bool | None = None,
    max_iter: ArrayLike = 100,
    tol: ArrayLike = 1e-4,
    devices: Devices = None,
) -> BlendFit:
    """`blend`, whose main model is `anchored`, and whose models' prior may be `WhoAnswered`.

    It takes concrete arrays. The first ``answers`` annotations are the job's own, of which
    ``assignment`` speaks; the rest are an earlier batch's, and padding.

    References:
        The method is this library's own, and docs/aggregation.md describes it.
    """
    a, prior = annotations, None
    if assignment.own_mix.any() or assignment.one_sided.any():
        a, prior = _with_prior(annotations, assignment, answers)
    if plan.tied:
        model: Any = (TwoCoin if a.has_sets else OneCoin)(smoothing)
    else:
        model = (ShrunkCandidateSet if a.has_sets else ShrunkConfusionMatrix)(smoothing)
    weight = _ANCHOR_WITH_REVIEWERS if assignment.follow_up.any() else ANCHOR
    stopping: dict[str, Any] = {"max_iter": max_iter, "tol": tol}
    main = partial(anchored, restarts=restarts, start=start, criterion=criterion, align=align)

    def members(gold: Gold | None) -> tuple[list[em.Fit], Array]:
        votes = vote_shares(annotations, gold)
        fits = [main(key, a, model, prior, votes, weight, gold=gold, devices=devices, **stopping)]
        if len(plan.weights) > 1:
            item_prior = prior and fits[0].prior
            fits.append(ebcc_member(plan, key, a, gold=gold, item_prior=item_prior, **stopping))
        return fits, votes

    return average(plan, members, gold, calibrate_on)


def _with_prior(a: Annotations, assignment: Assignment, n: int) -> tuple[Annotations, WhoAnswered]:
    """The annotations less those of one-sided workers, which the prior reads instead."""
    own_mix, one_sided = (
        np.pad(x, (0, a.n_workers - len(x))) for x in (assignment.own_mix, assignment.one_sided)
    )
    weight = np.array(a.weight)
    present = weight.copy()
    present[n:] = 0
    weight[one_sided[np.asarray(a.worker)]] *= MUTED
    presence = Incidence(a.item, a.worker, xp.asarray(present), a.n_items, a.n_workers)
    muted = Annotations(**vars(a) | {"weight": xp.asarray(weight)})
    return muted, WhoAnswered(presence, xp.asarray(own_mix), xp.asarray(one_sided))
