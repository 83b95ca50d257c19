"""EBCC: each class has subtypes, on which workers' errors agree."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import jax
from jaxtyping import Array, ArrayLike, Bool, Float, PRNGKeyArray

from lfc_jax import em
from lfc_jax._kernels import elementwise
from lfc_jax._kernels.sparse import Incidence
from lfc_jax._numerics import xp
from lfc_jax._numerics.probability import normalise, safe_log
from lfc_jax.aggregation.voting import vote_shares
from lfc_jax.annotations import Annotations, Gold
from lfc_jax.annotators import ConfusionMatrix
from lfc_jax.em.steps import has_labels

SUBTYPES = 10

# The authors' Dirichlet priors. The first is shared among the subtypes of a class.
_SUBTYPE_PRIOR_COUNT = 0.1
_RIGHT_PRIOR_COUNT = 4.0
_WRONG_PRIOR_COUNT = 1.0


class _Dirichlets(NamedTuple):
    classes: Array
    """``[restarts, true]``"""
    subtypes: Array
    """``[restarts, true, subtypes]``"""
    answers: Array
    """``[workers, given, restarts, true, subtypes]``"""


class _State(NamedTuple):
    """Only ``shares``, the posterior over classes and subtypes, changes."""

    shares: Float[Array, "items restarts classes subtypes"]
    incidence: Incidence
    labelled: Bool[Array, " items"]
    prior: _Dirichlets


@dataclass(frozen=True)
class _Ebcc:
    subtypes: int
    average: bool
    item_prior: Array | None

    def init(self, key: PRNGKeyArray, a: Annotations, gold: Gold | None, restarts: int) -> _State:
        k, labelled, votes = a.n_classes, has_labels(a, gold), vote_shares(a, gold)
        answers = xp.where(xp.eye(k, dtype=bool), _RIGHT_PRIOR_COUNT, _WRONG_PRIOR_COUNT)
        prior = _Dirichlets(
            # The sum of the votes, as in the authors' experiments.
            classes=(votes * labelled[:, None]).sum(0) + 1e-6,
            subtypes=xp.array(_SUBTYPE_PRIOR_COUNT / self.subtypes, float),
            answers=answers.astype(float)[:, None, :, None],
        )
        uniform = xp.uniform(xp.fold_in(key, xp.arange(a.n_items)), (restarts, k, self.subtypes))
        shares = votes[:, None, :, None] * normalise(-xp.log1p(-uniform))
        # The host has float64, whose digits these many numbers can spare.
        shares = shares.astype(jax.dtypes.canonicalize_dtype(float))
        return _State(shares, ConfusionMatrix().incidence(a), labelled, prior)

    def step(self, state: _State, a: Annotations, gold: Gold | None) -> tuple[_State, Array]:
        shares = _e_step(state, _m_step(state), gold, self.item_prior)
        change = xp.abs((shares - state.shares).sum(-1)) * state.labelled[:, None, None]
        return state._replace(shares=shares), change.max()

    def finish(
        self, state: _State, a: Annotations, gold: Gold | None, convergence: em.Convergence
    ) -> em.Fit:
        found, prior = _m_step(state), state.prior
        bound = (
            _log_beta_ratio(found.classes, prior.classes, 1)
            + _log_beta_ratio(found.subtypes, prior.subtypes, 2).sum(1)
            + _log_beta_ratio(found.answers, prior.answers, 1).sum((0, 2, 3))
            + (xp.entr(state.shares) * state.labelled[:, None, None, None]).sum((0, 2, 3))
        )
        best, posteriors = bound.argmax(), state.shares.sum(-1)
        by_subtype = normalise(xp.moveaxis(found.answers[:, :, best], 1, -1))
        return em.Fit(
            posterior=posteriors.mean(1) if self.average else posteriors[:, best],
            params=(by_subtype * normalise(found.subtypes[best])[..., None]).sum(2),
            prior=normalise(found.classes[best]),
            best=best,
            restarts=em.Restarts(
                convergence.converged, convergence.iterations, bound, bound * xp.nan
            ),
            changes=convergence.changes[0],
        )


@partial(jax.jit, static_argnames=("restarts", "subtypes", "average"))
def ebcc(
    key: PRNGKeyArray,
    annotations: Annotations,
    *,
    gold: Gold | None = None,
    restarts: int = 10,
    subtypes: int = SUBTYPES,
    average: bool = False,
    item_prior: Float[Array, "items classes"] | None = None,
    max_iter: ArrayLike = 100,
    tol: ArrayLike = 1e-4,
) -> em.Fit:
    """Mean-field inference from random subtypes, all restarts at once, keeping the best bound.

    The fit's ``log_likelihood`` is the evidence lower bound, and ``params`` holds the confusion
    matrices over all subtypes. With ``average``, ``posterior`` is the mean over the restarts.
    They all stop together, once no item's probability moves by ``tol``. ``item_prior``, a fixed
    class prior for each item, takes the place of the class frequencies.

    References:
        Li, Rubinstein and Cohn, "Exploiting worker correlation for label aggregation in
        crowdsourcing", ICML 2019.
    """
    algorithm = _Ebcc(subtypes, average, item_prior)
    return em.run(
        algorithm, key, annotations, gold=gold, restarts=restarts, max_iter=max_iter, tol=tol
    )


def _m_step(state: _State) -> _Dirichlets:
    shares, prior = state.shares, state.prior
    mass = xp.tensordot(state.labelled, shares, 1)
    answers = state.incidence.to_rows(shares).reshape(-1, shares.shape[2], *shares.shape[1:])
    answers = prior.answers.astype(answers.dtype) + answers
    return _Dirichlets(prior.classes + mass.sum(-1), prior.subtypes + mass, answers)


def _e_step(state: _State, found: _Dirichlets, gold: Gold | None, prior: Array | None) -> Array:
    n, restarts, k, _ = shape = state.shares.shape
    totals = found.answers.sum(1, keepdims=True)
    table = elementwise.digamma_from_one(found.answers) - elementwise.digamma_from_one(totals)
    classes = xp.digamma(found.classes) if prior is None else safe_log(prior)[:, None]
    log_prior = classes - xp.digamma(found.subtypes.sum(-1))
    log_prior = log_prior[..., None] + xp.digamma(found.subtypes)
    joint = state.incidence.to_items(table.reshape(-1, *shape[1:])) + log_prior.astype(table.dtype)
    if gold is not None:
        joint = xp.where(gold.clamp(xp.ones((n, k)))[:, None, :, None] > 0, joint, -xp.inf)
    return xp.softmax(joint.reshape(n, restarts, -1)).reshape(shape)


def _log_beta_ratio(posterior: Array, prior: ArrayLike, axis: int) -> Array:
    """``log B(posterior) - log B(prior)``, cell by cell so that unused cells add no rounding."""
    prior = xp.broadcast_to(prior, posterior.shape)
    cells = (xp.gammaln(posterior) - xp.gammaln(prior)).sum(axis)
    return cells - (xp.gammaln(posterior.sum(axis)) - xp.gammaln(prior.sum(axis)))
