"""The table EM, held to the majority vote wherever the likelihood does not care.

Two answers an item, or one steady worker among one-off ones, leave a ridge of fits that are about
equally likely and label the items very differently. Plain EM drifts along it. Here each M-step
reads a little of the majority vote with the posterior, which settles that and little else.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import jax
from jax.tree_util import Partial
from jaxtyping import Array, ArrayLike, Float, PRNGKeyArray

from lfc_jax import em
from lfc_jax._kernels.blocks import Take
from lfc_jax._kernels.sharding import BY_ITEM
from lfc_jax._numerics import xp
from lfc_jax._numerics.probability import normalise
from lfc_jax.annotations import Annotations, Gold
from lfc_jax.annotators.base import AnnotatorModel
from lfc_jax.em.restarts import run_table
from lfc_jax.em.steps import Posteriors, Problem
from lfc_jax.em.table import Devices, State, TableEM, change

_TIE = 1e-6


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class _AnchoredEM(TableEM):
    votes: Float[Array, "items classes"]
    weight: ArrayLike
    first: Float[ArrayLike, "items classes"] | None
    sharpness: ArrayLike

    def first_votes(self, annotations: Annotations) -> Array:
        return normalise(super().first_votes(annotations)) ** self.sharpness

    def first_m_step(
        self, key: PRNGKeyArray, problem: Problem, numbers: Array
    ) -> tuple[Array, Posteriors, PRNGKeyArray]:
        if self.first is None:
            return super().first_m_step(key, problem, numbers)
        return *problem.maximise(Partial(lambda x, take: take(x)[:, None], self.first)), key[None]

    def by_item(self) -> Any:
        by_item: Any = BY_ITEM
        return replace(super().by_item(), votes=by_item, first=by_item)

    def adjustment(self) -> Partial:
        return Partial(_anchor, self.votes, self.weight)

    def change(self, params: Array, priors: Array, moved: State) -> Array:
        # Where who answered is the only evidence, the prior moves and the workers do not.
        return xp.maximum(change(params, moved.params), change(priors, moved.priors))


@partial(jax.jit, static_argnames=("restarts", "start", "criterion", "align", "devices"))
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
    """
    prior = em.ClassFrequencies(model.smoothing) if prior is None else prior
    plain = TableEM.create(model, prior, restarts, start, criterion, align, devices, tol)
    algorithm = _AnchoredEM(
        **vars(plain), votes=votes, weight=weight, first=first, sharpness=sharpness
    )
    return run_table(algorithm, key, annotations, gold, restarts, max_iter, tol)


def _anchor(votes: Array, weight: Array, take: Take, posteriors: Posteriors) -> Posteriors:
    shares = take(votes)
    winners = normalise((shares >= shares.max(-1, keepdims=True) - _TIE).astype(shares.dtype))
    if posteriors.shape[-1] == shares.shape[-1]:
        return (1 - weight) * posteriors + weight * winners[:, None]
    # A model with several states of each class keeps its belief in the states.
    states = posteriors.reshape(*posteriors.shape[:-1], -1, shares.shape[-1]).sum(-1, keepdims=True)
    voted = (states * winners[:, None, None]).reshape(posteriors.shape)
    return (1 - weight) * posteriors + weight * voted
