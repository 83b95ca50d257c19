"""Several true classes: each class of each item is a yes-or-no decision, and one EM fits them all.

The decisions are laid out class by class, so the table EM runs the classes as one batch.
"""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import jax
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, PRNGKeyArray

from lfc_jax import em
from lfc_jax._kernels.sparse import Incidence
from lfc_jax._numerics import xp
from lfc_jax.aggregation.anchored import anchored
from lfc_jax.aggregation.ratings import Vector
from lfc_jax.aggregation.voting import vote_shares
from lfc_jax.aggregation.who_answered import WhoAnswered
from lfc_jax.annotations import Annotations, Gold
from lfc_jax.annotators import ConfusionMatrix
from lfc_jax.annotators.ticks import ShrunkTicks
from lfc_jax.em.priors import Counts, Given
from lfc_jax.em.table import Devices


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class _EachClass:
    """A class prior for the decisions: each class's own frequency, or its own `WhoAnswered`."""

    smoothing: ArrayLike
    presence: Incidence | None
    own_mix: Bool[Array, "classes workers"] | None
    shape: tuple[int, int] = field(metadata={"static": True})

    def init(self, key: PRNGKeyArray, counts: Counts) -> Any:
        return self._each(lambda prior, x: prior.init(key, x), counts.reshape(*self.shape, 2))

    def update(self, state: Any, counts: Counts) -> Any:
        return self._each(lambda prior, *x: prior.update(*x), state, counts.reshape(*self.shape, 2))

    def probabilities(self, state: Any) -> Float[Array, "decisions 2"]:
        each = self._each(lambda prior, x: prior.probabilities(x), state)
        return xp.broadcast_to(each.reshape(len(each), -1, 2), (*self.shape, 2)).reshape(-1, 2)

    def _each(self, method: Any, *arguments: Any) -> Any:
        def of_one(own_mix: Any, *arguments: Any) -> Any:
            if self.presence is None:
                return method(em.ClassFrequencies(self.smoothing), *arguments)
            return method(WhoAnswered(self.presence, own_mix, own_mix & False), *arguments)

        return xp.vmap(of_one)(self.own_mix, *arguments)


def decisions(annotations: Annotations) -> Annotations:
    """Item i's class c becomes item ``c × n_items + i``, with 1 for a tick. So do workers."""
    a, k = annotations, annotations.n_classes
    each = xp.arange(k)[:, None]
    return Annotations(
        (each * a.n_items + a.item).ravel(),
        (each * a.n_workers + a.worker).ravel(),
        a.sets().T.ravel().astype(xp.int32),
        xp.tile(a.weight, k),
        k * a.n_items,
        k * a.n_workers,
        2,
    )


def yes_or_no(probabilities: Vector) -> Vector:
    """Each class's probability as a distribution over no and yes, on a new last axis."""
    return (np if isinstance(probabilities, np.ndarray) else xp).stack(
        [1 - probabilities, probabilities], -1
    )


@jax.jit
def tick_shares(
    annotations: Annotations, gold: Gold | None = None
) -> Float[Array, "items classes"]:
    """The share of each item's answers that tick each class; a half, where there is no answer."""
    return _by_item(vote_shares(decisions(annotations), gold_of_decisions(gold)), annotations)


@partial(jax.jit, static_argnames=("shrink", "restarts", "start", "criterion", "devices"))
def multilabel(
    key: PRNGKeyArray,
    annotations: Annotations,
    *,
    gold: Gold | None = None,
    shrink: bool = True,
    anchor: ArrayLike = 0.0,
    own_mix: Bool[ArrayLike, "classes workers"] | None = None,
    item_prior: Float[ArrayLike, "items classes"] | None = None,
    first: Float[ArrayLike, "items classes"] | None = None,
    smoothing: ArrayLike = 0.1,
    restarts: int = 1,
    start: str = "votes",
    criterion: str = "marginal",
    max_iter: ArrayLike = 100,
    tol: ArrayLike = 1e-4,
    devices: Devices = None,
) -> em.Fit:
    """Each class's probability on each item, where any number of an item's classes can be true.

    The fit's ``posterior`` and ``prior`` are ``[items, classes]``, and their rows need not sum
    to 1. Its ``params`` are ``[workers, classes, 2]``: the chance of a tick where the class is
    false, and where it is true. The other arguments are those of `lfc_jax.em.fit`.

    Args:
        annotations: With a row of booleans for each answer. A row with no tick is an answer too.
        gold: ``label`` is ``[items, classes]``. ``known`` has that shape, or is by item.
        shrink: Share what is learned of a worker among the classes. Without it, this is
            Dawid-Skene on each class.
        anchor: The share of each M-step that is read from the majority vote.
        own_mix: For each class, the workers whose items are not to be taken for a random sample.
        item_prior: Each class's probability on each item before its answers are read, if known.
        first: Probabilities that a single run starts from, in place of the votes.

    References:
        Dawid and Skene, "Maximum likelihood estimation of observer error-rates using the EM
        algorithm", 1979. The shrinkage is this library's own, and docs/multilabel.md describes it.

    >>> ticks = [[True, True], [True, True], [True, False], [False, False], [False, False]]
    >>> a = Annotations.create([0, 0, 0, 1, 1], [0, 1, 2, 0, 1], ticks)
    >>> (multilabel(jax.random.key(0), a).posterior > 0.5).tolist()
    [[True, True], [False, False]]
    """
    a, k = annotations, annotations.n_classes
    each, known = decisions(a), gold_of_decisions(gold)
    prior = each_class(a, smoothing, own_mix)
    fit = anchored(
        key,
        each,
        ShrunkTicks(smoothing, k) if shrink else ConfusionMatrix(smoothing),
        prior if item_prior is None else Given(for_decisions(item_prior)),
        vote_shares(each, known),
        anchor,
        gold=known,
        first=None if first is None else for_decisions(first),
        restarts=restarts,
        start=start,
        criterion=criterion,
        align=False,
        max_iter=max_iter,
        tol=tol,
        devices=devices,
    )
    return fit_by_item(fit, a)


def each_class(a: Annotations, smoothing: ArrayLike, own_mix: ArrayLike | None) -> em.ClassPrior:
    """The prior of the `decisions`: each class's own frequency, or its own `WhoAnswered`."""
    presence = (
        None if own_mix is None else Incidence(a.item, a.worker, a.weight, a.n_items, a.n_workers)
    )
    return _EachClass(smoothing, presence, own_mix, (a.n_classes, a.n_items))  # type: ignore[arg-type]


@jax.jit
def fit_by_item(fit: em.Fit, a: Annotations) -> em.Fit:
    """A fit of the `decisions`, in the shapes that `multilabel` gives."""
    k = a.n_classes
    return fit._replace(
        posterior=_by_item(fit.posterior, a),
        prior=_by_item(fit.prior, a),
        params=fit.params[..., 1].reshape(k, -1, 2).swapaxes(0, 1),
    )


def gold_of_decisions(gold: Gold | None) -> Gold | None:
    if gold is None:
        return None
    label = xp.asarray(gold.label, xp.int32)
    known = xp.broadcast_to(xp.reshape(gold.known, (len(label), -1)), label.shape)
    return Gold(label.T.ravel(), known.T.ravel())


def _by_item(each: Float[Array, "decisions 2"], a: Annotations) -> Float[Array, "items classes"]:
    return each[:, 1].reshape(a.n_classes, a.n_items).T


def for_decisions(p: Float[ArrayLike, "items classes"]) -> Float[Array, "decisions 2"]:
    return yes_or_no(xp.asarray(p).T.ravel())
