"""The E-step and the M-step.

`Problem` does them for all restarts at once. Its parameters have the restarts first, and its
posteriors have them beside the classes, where the sparse products need them. `e_step` and `m_step`
are the same code for one restart.
"""

from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float

from lfc_jax.annotations import Annotations, Gold
from lfc_jax.annotators.base import AnnotatorModel, Params
from lfc_jax.em.priors import ClassFrequencies
from lfc_jax.probability import safe_log
from lfc_jax.sparse import Incidence, Matches

Posteriors = Float[Array, "items restarts classes"]


class Expectation(NamedTuple):
    """What an E-step finds."""

    posterior: Array
    """The probability of each true class (Eq. 7, or Eq. 11 with a prior for each item)."""
    log_likelihood: Array
    """The marginal log-likelihood of the annotations and of any gold labels (Eq. 4)."""
    expected_log_likelihood: Array
    """Eq. 12, or Eq. 13 with a prior for each item."""


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Problem:
    """The annotations as a model reads them, prepared once for all iterations."""

    model: AnnotatorModel
    annotations: Annotations
    incidence: Incidence | Matches
    labelled: Bool[Array, " items"]
    allowed: Bool[Array, "items classes"] | None

    @classmethod
    def create(cls, model: AnnotatorModel, annotations: Annotations, gold: Gold | None) -> Self:
        a = annotations
        labelled = jnp.zeros(a.n_items).at[a.item].add(a.weight) > 0
        allowed = None
        if gold is not None:
            labelled |= jnp.asarray(gold.known)
            allowed = gold.clamp(jnp.ones((a.n_items, a.n_classes))) > 0
        return cls(model, a, model.incidence(a), labelled, allowed)

    def expect(self, params: Array, prior: Float[Array, "restarts *items classes"]) -> Expectation:
        """The E-step of every restart."""
        table = jax.vmap(self.model.log_table, (0, None), 1)(params, self.annotations)
        evidence = self.incidence.to_items(table)
        per_item = prior.ndim == 3
        log_prior = safe_log(prior).swapaxes(0, 1) if per_item else safe_log(prior)
        joint = evidence + log_prior
        scored = joint if per_item else evidence
        if self.allowed is not None:
            joint = jnp.where(self.allowed[:, None], joint, -jnp.inf)
        top = jax.lax.stop_gradient(_over_classes(jnp.maximum, joint))
        odds = jnp.exp(joint - top)
        total = _over_classes(jnp.add, odds)
        posterior = odds / total

        def over_items(x: Array) -> Array:
            return jnp.where(self.labelled[:, None], x.sum(-1), 0).sum(0)

        return Expectation(
            posterior, over_items(top + jnp.log(total)), over_items(posterior * scored)
        )

    def maximise(self, posteriors: Posteriors) -> Float[Array, "restarts workers *rest"]:
        """The workers' M-step of every restart."""
        counts = self.incidence.to_rows(posteriors)
        return jax.vmap(self.model.update, (1, None))(counts, self.annotations)

    def counts(self, posteriors: Posteriors) -> Posteriors:
        """What the class prior is fitted to: the posteriors of the items that have labels."""
        return jnp.where(self.labelled[:, None, None], posteriors, 0)


def _over_classes(combine: Any, x: Array) -> Array:
    """Reduce the last axis and keep it. On a CPU, one restart's is 5 times as fast unrolled."""
    if x.shape[1] > 1 or x.shape[-1] > 24 or jax.default_backend() != "cpu":
        return combine.reduce(x, axis=-1, keepdims=True)
    return reduce(combine, (x[..., c : c + 1] for c in range(x.shape[-1])))


def e_step(
    model: AnnotatorModel,
    params: Params,
    prior: Float[ArrayLike, "*items classes"],
    annotations: Annotations,
    gold: Gold | None = None,
) -> Expectation:
    """``posterior[x, c] ∝ prior[c] · Π Pr(annotation | c)`` over the annotations of item x (Eq. 7).

    >>> from lfc_jax.annotators import ConfusionMatrix
    >>> params = jnp.array([[[0.9, 0.1], [0.3, 0.7]]])
    >>> one = Annotations.create([0], [0], [0], n_classes=2)
    >>> found = e_step(ConfusionMatrix(), params, jnp.array([0.5, 0.5]), one)
    >>> round(float(found.posterior[0, 0]), 4)
    0.75
    """
    problem = Problem.create(model, annotations, gold)
    posterior, marginal, expected = problem.expect(params[None], jnp.asarray(prior)[None])
    return Expectation(posterior[:, 0], marginal[0], expected[0])


def m_step(
    model: AnnotatorModel, posterior: Float[ArrayLike, "items classes"], annotations: Annotations
) -> tuple[Params, Float[Array, " classes"]]:
    """The workers' parameters (Eq. 6) and the class frequencies that best explain a posterior.

    Both are smoothed by the model's ``smoothing``.
    """
    problem = Problem.create(model, annotations, None)
    posteriors = jnp.asarray(posterior, float)[:, None]
    frequencies = ClassFrequencies(model.smoothing).update(None, problem.counts(posteriors)[:, 0])
    return problem.maximise(posteriors)[0], frequencies
