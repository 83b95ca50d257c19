"""An average of the votes and of models that err differently.

Each model is overconfident alone, since real workers' mistakes are not independent. Where they are
wrong they tend to disagree with each other and with the votes, and the average shows that doubt.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PRNGKeyArray

from lfc_jax import em
from lfc_jax._numerics import part_by_size, xp
from lfc_jax.aggregation import work
from lfc_jax.aggregation.calibration import calibrate, mix
from lfc_jax.aggregation.ebcc import SUBTYPES, ebcc
from lfc_jax.aggregation.one_coin import one_coin
from lfc_jax.aggregation.shrunk import shrunk
from lfc_jax.aggregation.voting import vote_shares
from lfc_jax.annotations import Annotations, Gold, padded_size
from lfc_jax.em.table import Devices

# A model has half its weight at this many items for each class. With a third of that it has next to
# none: it would take the peculiarities of those few items for the workers' habits.
_HALF_WEIGHT_ITEMS = 10
_MOST_PARAMETERS = 2**26
# The numbers that one EBCC iteration may move: with several restarts, and with one.
_EBCC_WORK = 10**7
_EBCC_MOST_WORK = 3 * 10**7
_EBCC_MOST_RESTARTS = 4


class BlendFit(NamedTuple):
    """The average, and what went into it."""

    posterior: Float[Array, "items classes"]
    weights: dict[str, Array]
    """Of each model, and of ``"vote"``."""
    sharpness: Float[Array, ""]
    """The power to which the average was raised; 1 without gold labels."""
    fits: dict[str, em.Fit]

    @property
    def labels(self) -> Int[Array, " items"]:
        """The most probable class of each item."""
        return self.posterior.argmax(-1)


class Plan(NamedTuple):
    """The models and their weights, of which the votes get the rest, and why any is left out."""

    weights: dict[str, float]
    ebcc_restarts: int
    notes: list[str]
    few_items: bool
    """The items are too few to learn the workers from, so the votes have most of the weight."""

    @property
    def tied(self) -> bool:
        """Whether the first model's parameters are tied across the classes."""
        return "one-coin" in self.weights


def blend(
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
) -> BlendFit:
    """``lfc aggregate --method blend``, less its screening of workers who never vary.

    The models and their weights follow from the annotations' static sizes, so padding counts
    towards those. Each model is compiled on its own. With ``gold`` they are fitted twice, first
    without it: how they then do on ten gold items or more adjusts the weights. The other arguments
    are those of `lfc_jax.em.fit`; of them, EBCC takes only the stopping rule.

    References:
        The method is this library's own, and docs/aggregation.md describes it. See `shrunk`,
        `one_coin` and `ebcc` for its members.
    """
    a = annotations
    return run_plan(
        plan_blend(len(a.item), a.n_items, a.n_workers, a.n_classes, has_sets=a.has_sets),
        key,
        annotations,
        gold=gold,
        calibrate_on=None if gold is None else gold.known,
        smoothing=smoothing,
        restarts=restarts,
        start=start,
        criterion=criterion,
        align=align,
        max_iter=max_iter,
        tol=tol,
        devices=devices,
    )


def plan_blend(
    answers: int,
    items: int,
    workers: int,
    classes: int,
    *,
    has_sets: bool,
    history: bool = False,
    tied: bool = False,
) -> Plan:
    """``history`` says that some of the items stand for an earlier batch, which EBCC cannot use.

    ``tied`` asks for the one-coin model whatever the sizes.
    """
    matrices = padded_size(workers, 8) * classes**2 * (2 if has_sets else 1)
    moved = SUBTYPES * (answers * classes + matrices)
    models, evidence, notes = ["shrunk"], items / classes, []
    if tied or matrices > _MOST_PARAMETERS or (evidence < _HALF_WEIGHT_ITEMS and not has_sets):
        # This model tells only right from wrong, as if there were two classes.
        models, evidence = ["one-coin"], items / 2
        if matrices > _MOST_PARAMETERS:
            notes.append("There are too many workers and classes for a matrix for each worker.")
    elif not has_sets and moved > _EBCC_MOST_WORK:
        notes.append("EBCC would be too slow at this size.")
    elif not has_sets and not history:
        models.append("ebcc")
    trust = model_trust(evidence)
    if trust < 0.5:
        notes.append(
            "So few items show little about the workers. Confidence is mostly the label's share "
            "of the votes, and no calibrated chance."
        )
    # The votes count as one more model, except shares of sets, which are far flatter than any.
    each = trust / (len(models) if has_sets else len(models) + 1)
    restarts = min(max(_EBCC_WORK // moved, 1), _EBCC_MOST_RESTARTS)
    return Plan(dict.fromkeys(models, each), restarts, notes, trust < 0.5)


def model_trust(items: float) -> float:
    """The weight of the models beside the votes, with this many items for each class."""
    return 1 / (1 + (_HALF_WEIGHT_ITEMS / items) ** 4)


def run_plan(
    plan: Plan,
    key: PRNGKeyArray,
    annotations: Annotations,
    *,
    gold: Gold | None,
    calibrate_on: Bool[ArrayLike, " items"] | None,
    **options: Any,
) -> BlendFit:
    """`blend` with a given plan. ``calibrate_on`` marks the gold items that adjust the weights."""
    stopping = {name: options[name] for name in ("max_iter", "tol") if name in options}
    models: dict[str, Callable[..., em.Fit]] = {
        "shrunk": partial(shrunk, **options),
        "one-coin": partial(one_coin, **options),
        "ebcc": partial(ebcc_member, plan, **stopping),
    }

    def members(gold: Gold | None) -> tuple[list[em.Fit], Array]:
        fits = [models[name](key, annotations, gold=gold) for name in plan.weights]
        return fits, vote_shares(annotations, gold)

    return average(plan, members, gold, calibrate_on)


def ebcc_member(plan: Plan, key: PRNGKeyArray, annotations: Annotations, **options: Any) -> em.Fit:
    """EBCC is most of a blend's work, so it may be compiled where the rest is not."""
    restarts = plan.ebcc_restarts
    size = restarts * work.of_subtypes(annotations)
    return part_by_size(size, ebcc, key, annotations, restarts=restarts, average=True, **options)


def average(
    plan: Plan,
    members: Callable[[Gold | None], tuple[list[em.Fit], Array]],
    gold: Gold | None,
    calibrate_on: Bool[ArrayLike, " items"] | None,
) -> BlendFit:
    """``members`` gives the fits of the plan's models, and the vote shares, with any gold."""
    weights: Any = np.array([*plan.weights.values(), 1 - sum(plan.weights.values())])
    sharpness = None
    if gold is not None and calibrate_on is not None:
        fits, votes = members(Gold(gold.label, xp.asarray(gold.known) & ~xp.asarray(calibrate_on)))
        blind = [*(one.posterior for one in fits), votes]
        weights, sharpness = calibrate(blind, Gold(gold.label, calibrate_on), weights)
    fits, votes = members(gold)
    return BlendFit(
        posterior=mix([*(one.posterior for one in fits), votes], weights, sharpness),
        weights=dict(zip([*plan.weights, "vote"], weights, strict=True)),
        sharpness=np.array(1.0) if sharpness is None else sharpness,  # type: ignore[arg-type]
        fits=dict(zip(plan.weights, fits, strict=True)),
    )
