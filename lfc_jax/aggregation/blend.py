"""An average of the votes and of models that err differently.

Each model is overconfident alone, since real workers' mistakes are not independent. Where they are
wrong they tend to disagree with each other and with the votes, and the average shows that doubt.
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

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
from lfc_jax.em.table import Devices, Options

SHRUNK, ONE_COIN, EBCC, VOTE = "shrunk", "one-coin", "ebcc", "vote"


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


@dataclass(frozen=True)
class Limits:
    """What decides which models a job of some size gets."""

    half_weight_items: float = 10
    """The models have half their weight at this many items for each class. With a third of that
    they have next to none, as they would take those items' peculiarities for workers' habits."""
    most_parameters: int = 2**26
    ebcc_work: int = 10**7
    """The numbers that one iteration of EBCC may move, with several restarts."""
    most_ebcc_work: int = 3 * 10**7
    """The same with one restart."""
    most_ebcc_restarts: int = 4

    def model_trust(self, items: float) -> float:
        """The weight of the models beside the votes, with this many items for each class."""
        return 1 / (1 + (self.half_weight_items / items) ** 4)


@dataclass(frozen=True)
class Members:
    """The models that a job gets, and why any other is left out."""

    names: tuple[str, ...] = ()
    tied: bool = False
    """The main model's parameters are tied across the classes."""
    ebcc_restarts: int = 1
    too_large_for_matrices: bool = False
    too_large_for_ebcc: bool = False
    few_items: bool = False
    """The items are too few to learn the workers from, so the votes have most of the weight."""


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
    members: tuple[Members, float] | None = None,
    calibrate_on: Bool[ArrayLike, " items"] | None = None,
) -> BlendFit:
    """``lfc aggregate --method blend``, less its screening of workers who never vary.

    The models and their weights follow from the annotations' static sizes, so padding counts
    towards those. Each model is compiled on its own. With ``gold`` they are fitted twice, first
    without it: how they then do on ten gold items or more adjusts the weights. A caller who knows
    the sizes without padding gives ``members`` from `choose_members`, and then only the gold items
    of ``calibrate_on`` adjust them. The other arguments are those of `lfc_jax.em.fit`; of them,
    EBCC takes only the stopping rule.

    References:
        The method is this library's own, and docs/aggregation.md describes it. See `shrunk`,
        `one_coin` and `ebcc` for its members.
    """
    a = annotations
    if members is None:
        members = choose_members(len(a.item), a.n_items, a.n_workers, a.n_classes, a.has_sets)
        calibrate_on = None if gold is None else gold.known
    chosen, each = members
    stopping = Options(max_iter=max_iter, tol=tol)
    options = Options(restarts=restarts, start=start, criterion=criterion, align=align)
    options |= stopping | Options(devices=devices)

    def fit_all(gold: Gold | None) -> tuple[dict[str, em.Fit], list[Array]]:
        main = one_coin if chosen.tied else shrunk
        fits = {chosen.names[0]: main(key, a, gold=gold, smoothing=smoothing, **options)}
        if EBCC in chosen.names:
            fits[EBCC] = ebcc_member(key, a, chosen, gold, None, options)
        return fits, [*(one.posterior for one in fits.values()), vote_shares(a, gold)]

    weights: Array | np.ndarray = np.array(
        [each] * len(chosen.names) + [1 - each * len(chosen.names)]
    )
    sharpness = None
    if gold is not None and calibrate_on is not None:
        blind = fit_all(without(gold, xp.asarray(calibrate_on)))[1]
        weights, sharpness = calibrate(blind, Gold(gold.label, calibrate_on), weights)
    fits, posteriors = fit_all(gold)
    return BlendFit(
        posterior=mix(posteriors, weights, sharpness),
        weights=dict(zip([*fits, VOTE], weights, strict=True)),
        sharpness=np.array(1.0) if sharpness is None else sharpness,  # type: ignore[arg-type]
        fits=fits,
    )


def choose_members(
    answers: int,
    items: int,
    workers: int,
    classes: int,
    has_sets: bool,
    *,
    history: bool = False,
    tied: bool = False,
    limits: Limits = Limits(),
) -> tuple[Members, float]:
    """The models for a job of these sizes, and the weight of each. The votes get the rest.

    ``history`` says that some of the items stand for an earlier batch, which EBCC cannot use.
    ``tied`` asks for the one-coin model whatever the sizes.
    """
    matrices = padded_size(workers, 8) * classes**2 * (2 if has_sets else 1)
    moved = SUBTYPES * (answers * classes + matrices)
    too_large = matrices > limits.most_parameters
    tied = tied or too_large or (items / classes < limits.half_weight_items and not has_sets)
    too_slow = not tied and not has_sets and moved > limits.most_ebcc_work
    # The one-coin model tells only right from wrong, as if there were two classes.
    trust = limits.model_trust(items / (2 if tied else classes))
    names: tuple[str, ...] = (ONE_COIN if tied else SHRUNK,)
    if not (tied or has_sets or too_slow or history):
        names += (EBCC,)
    restarts = min(max(limits.ebcc_work // moved, 1), limits.most_ebcc_restarts)
    # The votes count as one more model, except shares of sets, which are far flatter than any.
    each = trust / (len(names) if has_sets else len(names) + 1)
    return Members(names, tied, restarts, too_large, too_slow, trust < 0.5), each


def ebcc_member(
    key: PRNGKeyArray,
    annotations: Annotations,
    members: Members,
    gold: Gold | None,
    item_prior: Array | None,
    options: Options,
) -> em.Fit:
    """EBCC is most of a blend's work, so it may be compiled where the rest is not."""
    run = partial(ebcc, restarts=members.ebcc_restarts, average=True)
    size = members.ebcc_restarts * work.of_subtypes(annotations)
    stopping = {"max_iter": options["max_iter"], "tol": options["tol"]}
    return part_by_size(size, run, key, annotations, gold=gold, item_prior=item_prior, **stopping)


def without(gold: Gold, hidden: Bool[Array | np.ndarray, " items *classes"]) -> Gold:
    """The gold labels of the items that are not ``hidden``."""
    known: Array = gold.known  # type: ignore[assignment]
    return Gold(gold.label, (known.T & ~hidden.T).T)
