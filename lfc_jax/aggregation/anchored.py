"""The table EM, held to the majority vote wherever the likelihood does not care.

Two answers an item, or one steady worker among one-off ones, leave a ridge of fits that are about
equally likely and label the items very differently. Plain EM drifts along it. Here each M-step
reads a little of the majority vote with the posterior, which settles that and little else.
"""

from dataclasses import dataclass, field, replace
from functools import partial, reduce
from typing import Any

import jax
from jax.tree_util import Partial
from jaxtyping import Array, ArrayLike, Float, PRNGKeyArray

from lfc_jax import em
from lfc_jax._kernels.blocks import Take
from lfc_jax._kernels.elementwise import reduce_classes
from lfc_jax._kernels.sharding import BY_ITEM
from lfc_jax._numerics import xp
from lfc_jax.annotations import Annotations, Gold
from lfc_jax.annotators.base import AnnotatorModel
from lfc_jax.em.restarts import run_table
from lfc_jax.em.steps import Posteriors, Problem
from lfc_jax.em.table import Devices, State, TableEM, change

_TIE = 1e-6


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class _AnchoredEM(TableEM):
    winners: Float[Array, "items classes"]
    weight: ArrayLike
    first: Float[ArrayLike, "items classes"] | None
    sharpness: ArrayLike
    by_confidence: bool = field(metadata={"static": True})

    def first_power(self) -> ArrayLike:
        return self.sharpness

    def first_m_step(
        self, key: PRNGKeyArray, problem: Problem, numbers: Array
    ) -> tuple[Array, Posteriors, PRNGKeyArray]:
        if self.first is None:
            return super().first_m_step(key, problem, numbers)
        found = problem.maximise(Partial(lambda x, take: take(x)[:, None], self.first))
        return found.params, found.counts, key[None]

    def by_item(self) -> Any:
        by_item: Any = BY_ITEM
        return replace(super().by_item(), winners=by_item, first=by_item)

    def adjustment(self) -> Partial:
        return Partial(_anchor, self.winners, self.weight)

    def watch(self) -> Partial | None:
        return Partial(_confidence, self.winners) if self.by_confidence else None

    def change(self, params: Array, priors: Array, moved: State) -> Array:
        # Where who answered is the only evidence, the prior moves and the workers do not.
        return xp.maximum(change(params, moved.params), change(priors, moved.priors))


@partial(
    jax.jit, static_argnames=("by_confidence", "restarts", "start", "criterion", "align", "devices")
)
def anchored(
    key: PRNGKeyArray,
    annotations: Annotations,
    model: AnnotatorModel,
    prior: em.ClassPrior | None,
    votes: Float[Array, "items classes"],
    weight: ArrayLike,
    *,
    gold: Gold | None = None,
    first: Float[ArrayLike, "items classes"] | None = None,
    sharpness: ArrayLike = 1.0,
    by_confidence: bool = False,
    restarts: int = 1,
    start: str = "votes",
    criterion: str = "marginal",
    align: bool | None = None,
    max_iter: ArrayLike = 100,
    tol: ArrayLike = 1e-4,
    devices: Devices = None,
) -> em.Fit:
    """`lfc_jax.em.fit`, with ``weight`` of each M-step from the winners of ``votes``.

    A single run may start from the posteriors ``first``. Otherwise the vote's shares are raised to
    the power ``sharpness``, or a rare class would start as the stray votes on all the other items.

    With ``by_confidence``, ``tol`` is for the root mean square move of the probability of each
    item's winners. A rare worker's parameters may creep on long after that has settled.
    """
    prior = em.ClassFrequencies(model.smoothing) if prior is None else prior
    plain = TableEM.create(model, prior, restarts, start, criterion, align, devices, tol)
    leads = votes >= votes.max(-1, keepdims=True) - _TIE
    algorithm = _AnchoredEM(
        **vars(plain),
        winners=leads / leads.sum(-1, keepdims=True).astype(jax.dtypes.canonicalize_dtype(float)),
        weight=weight,
        first=first,
        sharpness=sharpness,
        by_confidence=by_confidence,
    )
    return run_table(algorithm, key, annotations, gold, restarts, max_iter, tol)


def _anchor(winners: Array, weight: Array, take: Take, posteriors: Posteriors) -> Posteriors:
    """A model with several states of each class keeps its belief in the states."""
    voted = weight * take(winners)[:, None]
    states = _by_state(posteriors, voted.shape[-1])
    if len(states) == 1:
        return (1 - weight) * posteriors + voted
    moved = [(1 - weight) * x + reduce_classes(xp.add, x) * voted for x in states]
    return xp.concatenate(moved, -1)


def _confidence(
    winners: Array, take: Take, posteriors: Posteriors
) -> Float[Array, "items restarts"]:
    winners = take(winners)[:, None]
    by_class = reduce(xp.add, _by_state(posteriors, winners.shape[-1]))
    return reduce_classes(xp.add, by_class * winners)[..., 0]


def _by_state(posteriors: Posteriors, classes: int) -> list[Posteriors]:
    return xp.split(posteriors, posteriors.shape[-1] // classes, -1)
