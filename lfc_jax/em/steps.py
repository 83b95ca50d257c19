"""The E-step and the M-step.

`Problem` does them for all restarts at once. Its parameters have the restarts first, and its
posteriors have them beside the classes, where the sparse products need them. `e_step` and `m_step`
are the same code for one restart.
"""

from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple, Self

import jax
from jax.tree_util import Partial
from jaxtyping import Array, ArrayLike, Bool, Float

from lfc_jax._kernels import elementwise
from lfc_jax._kernels.blocks import Blocks, Pass, Take, Update, Whole
from lfc_jax._kernels.sharding import total
from lfc_jax._kernels.sparse import UNCHECKED
from lfc_jax._kernels.strips import Strips
from lfc_jax._numerics import xp
from lfc_jax._numerics.probability import safe_log
from lfc_jax.annotations import Annotations, Gold
from lfc_jax.annotators.base import AnnotatorModel, Params
from lfc_jax.em.priors import ClassFrequencies

Posteriors = Float[Array, "items restarts classes"]
Priors = Float[Array, "restarts *items classes"]


class Expectation(NamedTuple):
    """What an E-step finds."""

    posterior: Array
    """The probability of each true class (Eq. 7, or Eq. 11 with a prior for each item)."""
    log_likelihood: Array
    """The marginal log-likelihood of the annotations and of any gold labels (Eq. 4)."""
    expected_log_likelihood: Array
    """Eq. 12, or Eq. 13 with a prior for each item."""


class Maximum(NamedTuple):
    """What an M-step finds."""

    params: Float[Array, "restarts workers *rest"]
    counts: Posteriors
    """What the class prior is fitted to: the posteriors of the items that have labels."""
    watched: Float[Array, "items restarts"] | None = None


def bayes_rule(log_joint: Posteriors, gold: Gold | None) -> tuple[Posteriors, Array]:
    """Eq. 7, from ``log prior[c] + Σ log Pr(annotation | c)``, and the log of its denominator."""
    if gold is not None:
        allowed = gold.clamp(xp.ones_like(log_joint[:, 0])) > 0
        log_joint = xp.where(allowed[:, None], log_joint, -xp.inf)
    top = xp.stop_gradient(elementwise.reduce_classes(xp.maximum, log_joint))
    odds = xp.exp(log_joint - top)
    marginal = elementwise.reduce_classes(xp.add, odds)
    return odds / marginal, top + xp.log(marginal)


def has_labels(a: Annotations, gold: Gold | None) -> Bool[Array, " items"]:
    """Which items have an annotation or a gold label."""
    labelled = xp.at(xp.zeros(a.n_items, a.weight.dtype))[a.item].add(a.weight, **UNCHECKED) > 0
    if gold is None:
        return labelled
    gold.check(a.n_items)
    return labelled | xp.asarray(gold.known)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Problem:
    """The annotations as a model reads them, prepared once for all iterations.

    If it is ``pooled``, the class prior's counts are summed over the items into a single row. If it
    is ``sharded``, it has one device's items, and every sum goes over all the devices.
    """

    model: AnnotatorModel
    annotations: Annotations
    layout: Whole | Blocks | Strips
    labelled: Bool[Array, " items"]
    gold: Gold | None
    pooled: bool = field(metadata={"static": True})
    sharded: bool = field(default=False, metadata={"static": True})
    takes_momentum: Bool[Array, ""] | None = None

    @classmethod
    def create(cls, model: AnnotatorModel, annotations: Annotations, gold: Gold | None) -> Self:
        layout = Whole(model.incidence(annotations))
        return cls(model, annotations, layout, has_labels(annotations, gold), gold, pooled=True)

    def maximise(self, posteriors: Partial) -> Maximum:
        """The M-step of every restart, from a function of a `Take` to those items' posteriors."""
        return self._maximise(None, Partial(lambda f, take, _: f(take), posteriors))

    def step(
        self,
        params: Array,
        prior: Priors,
        adjust: Partial | None = None,
        watch: Partial | None = None,
    ) -> Maximum:
        """The E-step and then the M-step of every restart, in one pass over the items.

        ``adjust`` maps a `Take` and those items' posteriors to what the M-step reads instead.
        ``watch`` maps a `Take` and that to a number for each item and restart.
        """
        posteriors = Partial(_posteriors, adjust, self.gold, _by_item(prior))
        return self._maximise(self._table(params), posteriors, watch)

    def expect(self, params: Array, prior: Priors, *, keep: bool = True) -> Expectation:
        """The E-step of every restart. Without ``keep`` it gives only the scores."""
        infer = Partial(partial(_score, keep), self.labelled, self.gold, _by_item(prior))
        found = self.layout.run(self._table(params), infer)
        return Expectation(found.by_item, *total(found.sums, self.sharded))

    def _table(self, params: Array) -> Array:
        return xp.vmap(self.model.log_table, (0, None), 1)(params, self.annotations)

    def _maximise(
        self, table: Array | None, posteriors: Partial, watch: Partial | None = None
    ) -> Maximum:
        count = partial(_count, self.pooled, self.annotations.n_classes)
        found = self.layout.run(table, Partial(count, self.labelled, posteriors, watch))
        tally, sums = total((found.tally, found.sums), self.sharded)
        params = xp.vmap(self.model.update, (1, None))(tally, self.annotations)
        counts, watched = found.by_item
        return Maximum(params, sums if self.pooled else counts, watched)


def _by_item(prior: Priors) -> Float[Array, "*items restarts classes"]:
    moved = xp.moveaxis(prior, 0, -2)
    return elementwise.unfused(moved) if prior.ndim == 3 and len(prior) > 1 else moved


def _infer(gold: Gold | None, prior: Array, take: Take, update: Update) -> tuple[Array, ...]:
    """The E-step of the items at hand: their posteriors, and their terms of the two scores."""
    per_item = prior.ndim == 3
    log_prior = safe_log(take(prior) if per_item else prior)
    log_joint = update(log_prior)
    posteriors, log_marginal = bayes_rule(log_joint, None if gold is None else take(gold))
    # Eq. 13 counts a prior for each item; Eq. 12 leaves the class frequencies out.
    return posteriors, log_marginal, posteriors * (log_joint if per_item else log_joint - log_prior)


def _posteriors(
    adjust: Partial | None, gold: Gold | None, prior: Array, take: Take, update: Update
) -> Posteriors:
    posteriors = _infer(gold, prior, take, update)[0]
    return posteriors if adjust is None else adjust(take, posteriors)


def _score(
    keep: bool, labelled: Array, gold: Gold | None, prior: Array, take: Take, update: Update
) -> Pass:
    posteriors, *scores = _infer(gold, prior, take, update)
    sums = [
        xp.where(take(labelled)[:, None], elementwise.reduce_classes(xp.add, x)[..., 0], 0).sum(0)
        for x in scores
    ]
    return Pass(None, sums, posteriors if keep else None)


def _count(
    pooled: bool,
    classes: int,
    labelled: Array,
    infer: Partial,
    watch: Partial | None,
    take: Take,
    update: Update,
) -> Pass:
    """If a model has several states of each class, the workers are learned from the first."""
    posteriors, labelled = infer(take, update), take(labelled)
    tally, watched = posteriors[..., :classes], None if watch is None else watch(take, posteriors)
    if pooled:
        return Pass(tally, elementwise.sum_where(labelled, posteriors)[None], (None, watched))
    return Pass(tally, None, (xp.where(labelled[:, None, None], posteriors, 0), watched))


def e_step(
    model: AnnotatorModel,
    params: Params,
    prior: Float[ArrayLike, "*items classes"],
    annotations: Annotations,
    gold: Gold | None = None,
) -> Expectation:
    """``posterior[x, c] ∝ prior[c] · Π Pr(annotation | c)`` over the annotations of item x (Eq. 7).

    >>> import jax.numpy as jnp
    >>> from lfc_jax.annotators import ConfusionMatrix
    >>> params = jnp.array([[[0.9, 0.1], [0.3, 0.7]]])
    >>> one = Annotations.create([0], [0], [0], n_classes=2)
    >>> found = e_step(ConfusionMatrix(), params, jnp.array([0.5, 0.5]), one)
    >>> round(float(found.posterior[0, 0]), 4)
    0.75
    """
    problem = Problem.create(model, annotations, gold)
    posterior, marginal, expected = problem.expect(params[None], xp.asarray(prior)[None])
    return Expectation(posterior[:, 0], marginal[0], expected[0])


def m_step(
    model: AnnotatorModel, posterior: Float[ArrayLike, "items classes"], annotations: Annotations
) -> tuple[Params, Float[Array, " classes"]]:
    """The workers' parameters (Eq. 6) and the class frequencies that best explain a posterior.

    Both are smoothed by the model's ``smoothing``.
    """
    problem = Problem.create(model, annotations, None)
    posteriors = xp.asarray(posterior, float)[:, None]
    params, counts, _ = problem.maximise(Partial(lambda take: take(posteriors)))
    return params[0], ClassFrequencies(model.smoothing).update(None, counts[:, 0])
