"""Annotator models whose M-step pulls each worker towards a simpler model, by empirical Bayes.

There are two levels. A worker's overall rates are pulled towards the crowd's, and the worker's
matrix is pulled towards the one that those rates imply. Each pull is a Dirichlet prior whose
strength is estimated from the counts in every M-step, so these models have no fixed objective.
"""

from dataclasses import dataclass

import jax
from jaxtyping import Array, Float

from lfc_jax._numerics import xp
from lfc_jax._numerics.probability import normalise, ratio
from lfc_jax.annotations import Annotations
from lfc_jax.annotators.base import Params, Table
from lfc_jax.annotators.candidate import CandidateSet
from lfc_jax.annotators.confusion import ConfusionMatrix

# A prior is worth from 1 to this many answers.
_STRONGEST = 64.0


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class ShrunkConfusionMatrix(ConfusionMatrix):
    """The simpler model is the crowd's confusion matrix, at the worker's own odds of being right.

    ``smoothing`` is added to the class frequencies only.
    """

    def update(self, counts: Table, annotations: Annotations) -> Params:
        k = annotations.n_classes
        counts, eye = counts.reshape(-1, k, k).swapaxes(1, 2), xp.eye(k)
        own, crowd = _rates((counts * eye).sum((1, 2)), counts.sum((1, 2)))
        odds = own * (1 - crowd) / ((1 - own) * crowd)
        simpler = normalise((counts.sum(0) + 1 + eye) * (1 + (odds[:, None, None] - 1) * eye))
        return shrink(counts, simpler)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class ShrunkCandidateSet(CandidateSet):
    """The simpler model is the worker's own hit rate and false-tick rate.

    ``smoothing`` is added to the class frequencies only.
    """

    def update(self, counts: Table, annotations: Annotations) -> Params:
        k, eye = annotations.n_classes, xp.eye(annotations.n_classes)
        ticks, seen = self._tally(counts, annotations)
        hit = _rates((ticks * eye).sum((1, 2)), seen.sum(1))[0]
        false = _rates((ticks * (1 - eye)).sum((1, 2)), seen.sum(1) * (k - 1))[0]
        simpler = xp.where(eye > 0, hit[:, None, None], false[:, None, None])
        pairs = _pair(ticks, seen[..., None])
        return shrink(pairs, _pair(simpler, 1.0), _for_thin_evidence(seen))[..., 0]


def shrink(
    counts: Float[Array, "*rows k"], expected: Float[Array, "*#rows k"], extra: Array | float = 0.0
) -> Float[Array, "*rows k"]:
    """Each row's posterior mean, under a Dirichlet prior around ``expected``.

    Rows of n counts from a prior of strength s scatter ``1 + (n - 1) / (1 + s)`` times as much as
    multinomial ones do. Solving that for s gives the strength, to which ``extra`` is added.

    >>> alike = shrink(xp.array([[6.0, 4.0], [4.0, 6.0]]), xp.array([0.5, 0.5]))
    >>> apart = shrink(xp.array([[10.0, 0.0], [0.0, 10.0]]), xp.array([0.5, 0.5]))
    >>> round(float(alike[0, 0]), 2), round(float(apart[0, 0]), 2)
    (0.51, 0.95)
    """
    n = counts.sum(-1)
    spread = 1 - (expected**2).sum(-1)
    scatter = ratio(((counts - n[..., None] * expected) ** 2).sum(-1), n)
    # A row counts in full from two answers on, and not at all up to one.
    weight = xp.clip(n - 1, 0, 1)
    excess = ratio((weight * (scatter - spread)).sum(), (weight * (n - 1) * spread).sum())
    strength = 1 / xp.clip(excess, 1 / (1 + _STRONGEST), 0.5) - 1 + extra
    return (counts + strength * expected) / (n[..., None] + strength)


def _rates(events: Array, chances: Array) -> tuple[Array, Array]:
    """Each worker's shrunk rate, and the crowd's."""
    crowd = (events.sum() + 1) / (chances.sum() + 2)
    own = shrink(_pair(events, chances), _pair(crowd, 1.0))[..., 0]
    return xp.clip(own, 1e-6, 1 - 1e-6), xp.clip(crowd, 1e-6, 1 - 1e-6)


def _for_thin_evidence(seen: Float[Array, "workers classes"]) -> Array:
    """With few sets for each worker and class, α fits single items, and the scatter misleads."""
    active = (seen.sum(1) > 0).sum()
    return _STRONGEST * ratio(active * seen.shape[1], seen.sum())


def _pair(events: Array, chances: Array | float) -> Array:
    return xp.stack([events, xp.maximum(chances - events, 0)], -1)
