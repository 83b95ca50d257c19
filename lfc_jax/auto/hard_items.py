"""The default's model: each worker has a matrix, and each item is easy or hard.

On a hard item a worker often cannot tell, and guesses. A model without
such items takes their scattered answers for a class of its own, or for careless workers. Here each
class has two states, the easy ones first, so the table EM fits it as a job with twice the classes.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import jax
from jaxtyping import Array, ArrayLike, Float, PRNGKeyArray, PyTree

from lfc_jax import em
from lfc_jax._kernels.sparse import Incidence, Matches
from lfc_jax._numerics import xp
from lfc_jax.aggregation.anchored import anchored
from lfc_jax.annotations import Annotations, Gold
from lfc_jax.annotators import AnnotatorModel
from lfc_jax.annotators.base import Distinct, Params, Table
from lfc_jax.annotators.shrunk import SparseShrunkMatrix
from lfc_jax.auto.settings import Settings
from lfc_jax.em.priors import Counts
from lfc_jax.em.table import Options

_STATIC = {"static": True}


class States(NamedTuple):
    """A fit by state: easy and hard, or only easy for a model that has no hard items."""

    posterior: Float[Array, "items states classes"]
    params: Float[Array, "workers *rest"]
    """On easy items."""
    guess: Float[Array, " workers"] | None = None
    """As `_guess`, if there are hard items."""

    def by_state(
        self, chance: Float[Array, "n classes"], worker: Array, settings: Settings
    ) -> Float[Array, "states n classes"]:
        """From these workers' chances of some answer on an easy item, those in each state."""
        if self.guess is None:
            return chance[None]
        return xp.stack([chance, _when_hard(chance, self.guess[worker, None], settings.hard_noise)])


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class _HardAnswers(Distinct):
    """An `AnnotatorModel` around one with a matrix. The workers are learned from the easy items."""

    easy: AnnotatorModel
    guess: ArrayLike
    rate: float = field(metadata=_STATIC)

    @property
    def smoothing(self) -> ArrayLike:
        return self.easy.smoothing

    def incidence(self, annotations: Annotations) -> Incidence | Matches:
        return self.easy.incidence(annotations)

    def log_table(self, params: Params, annotations: Annotations) -> Table:
        both = params, _when_hard(params, self.guess, self.rate)
        return xp.concatenate([self.easy.log_table(x, annotations) for x in both], -1)

    def update(self, counts: Table, annotations: Annotations) -> Params:
        return self.easy.update(counts, annotations)

    def log_prior(self, params: Params) -> Float[Array, ""]:
        return self.easy.log_prior(params)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class _HardShare:
    """A `lfc_jax.em.ClassPrior` that splits each class of the ``inner`` one into easy and hard."""

    inner: em.ClassPrior
    first: float = field(metadata=_STATIC)
    least: ArrayLike

    @property
    def is_light(self) -> bool:
        return getattr(self.inner, "is_light", False)

    def init(self, key: PRNGKeyArray, counts: Counts) -> tuple[PyTree, Array]:
        """The first counts are of classes."""
        return self.inner.init(key, counts), xp.full((), self.first, counts.dtype)

    def update(self, state: tuple[PyTree, Array], counts: Counts) -> tuple[PyTree, Array]:
        easy, hard = xp.split(counts, 2, -1)
        share = xp.maximum((hard.sum() + self.first) / (counts.sum() + 1), self.least)
        return self.inner.update(state[0], easy + hard), share

    def probabilities(self, state: tuple[PyTree, Array]) -> Float[Array, "*items states"]:
        p, share = self.inner.probabilities(state[0]), state[1]
        return xp.concatenate([(1 - share) * p, share * p], -1)


def fit_with_hard_items(
    key: PRNGKeyArray,
    annotations: Annotations,
    model: AnnotatorModel,
    prior: em.ClassPrior | None,
    votes: Array,
    gold: Gold | None,
    settings: Settings,
    options: Options,
    least_share: ArrayLike = 0.0,
) -> tuple[em.Fit, States]:
    """The table EM, anchored to the vote. ``model`` has a matrix for each worker.

    The fit is of classes, and its parameters are those on easy items. Gold items count as easy.
    """
    model, guess = SparseShrunkMatrix.if_smaller(model, annotations), _guess(annotations)
    each = guess[:, None, None] if annotations.has_sets else 1 / annotations.n_classes
    both = _HardAnswers(model, each, settings.hard_noise)
    prior = em.ClassFrequencies(model.smoothing) if prior is None else prior
    split = _HardShare(prior, settings.hard_share, least_share)
    options = options | Options(align=False)
    fit = anchored(
        key,
        annotations,
        both,
        split,
        votes,
        settings.anchor,
        gold=gold,
        sharpness=settings.start_sharpness,
        by_confidence=True,
        **options,
    )
    fit, states = _by_class(_with_matrices(fit, model))
    return fit, States(states, fit.params, guess)


def fit_without_hard_items(
    key: PRNGKeyArray,
    annotations: Annotations,
    model: AnnotatorModel,
    prior: em.ClassPrior | None,
    votes: Array,
    gold: Gold | None,
    settings: Settings,
    options: Options,
    first: Array | None = None,
) -> tuple[em.Fit, States]:
    """The same with only easy items. A single run may start from the posteriors ``first``."""
    model = SparseShrunkMatrix.if_smaller(model, annotations)
    given = key, annotations, model, prior, votes, settings.anchor
    fit = anchored(*given, gold=gold, first=first, by_confidence=True, **options)
    fit = _with_matrices(fit, model)
    return fit, States(fit.posterior[:, None], fit.params)


def _with_matrices(fit: em.Fit, model: AnnotatorModel) -> em.Fit:
    if not isinstance(model, SparseShrunkMatrix):
        return fit
    return fit._replace(params=jax.jit(SparseShrunkMatrix.matrices)(model, fit.params))


def _when_hard(chance: Array, guess: ArrayLike, rate: float) -> Array:
    return (1 - rate) * chance + rate * guess


@jax.jit
def _guess(a: Annotations) -> Float[Array, " workers"]:
    """The chance that a worker who cannot tell gives, or ticks, any one class."""
    if not a.has_sets:
        return xp.full(a.n_workers, 1 / a.n_classes)
    ticks, answers = (
        xp.segment_sum(a.weight * x, a.worker, a.n_workers) for x in (a.label.mean(1), 1)
    )
    return (ticks + 1 / a.n_classes) / (answers + 1)


@jax.jit
def _by_class(fit: em.Fit) -> tuple[em.Fit, Float[Array, "items states classes"]]:
    posterior, prior = (x.reshape(*x.shape[:-1], 2, -1) for x in (fit.posterior, fit.prior))
    return fit._replace(posterior=posterior.sum(-2), prior=prior.sum(-2)), posterior
