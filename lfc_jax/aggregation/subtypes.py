"""EBCC (Li, Rubinstein and Cohn 2019): each class has subtypes, on which workers' errors agree."""

from functools import partial

import jax
import jax.numpy as jnp
from jax.scipy.special import digamma, entr, gammaln
from jaxtyping import Array, ArrayLike, Float, PRNGKeyArray

from lfc_jax import em
from lfc_jax.aggregation.iteration import settle
from lfc_jax.aggregation.voting import vote_shares
from lfc_jax.annotations import Annotations, Gold
from lfc_jax.annotators import ConfusionMatrix
from lfc_jax.probability import normalise

# The authors' priors: on a class's subtypes together, on a right answer, and on each wrong one.
_SUBTYPES, _RIGHT, _WRONG = 0.1, 4.0, 1.0

Shares = Float[Array, "items restarts classes subtypes"]


@partial(jax.jit, static_argnames=("restarts", "subtypes", "average"))
def ebcc(
    key: PRNGKeyArray,
    annotations: Annotations,
    *,
    gold: Gold | None = None,
    restarts: int = 10,
    subtypes: int = 10,
    average: bool = False,
    max_iter: ArrayLike = 100,
    tol: ArrayLike = 1e-4,
) -> em.Fit:
    """Mean-field inference from random subtypes, all restarts at once, keeping the best bound.

    The fit's ``log_likelihood`` is the evidence lower bound, and ``params`` holds the confusion
    matrices over all subtypes. With ``average``, ``posterior`` is the mean over the restarts.
    They all stop together, once no item's probability moves by ``tol``.
    """
    a, k = annotations, annotations.n_classes
    incidence = ConfusionMatrix().incidence(a)
    labelled = jnp.zeros(a.n_items).at[a.item].add(a.weight) > 0
    allowed = jnp.ones((a.n_items, k))
    if gold is not None:
        labelled, allowed = labelled | jnp.asarray(gold.known), gold.clamp(allowed)
    votes = vote_shares(a, gold)
    # The class prior is the sum of the votes, as in the authors' experiments.
    classes_prior = (votes * labelled[:, None]).sum(0) + 1e-6
    answers_prior = (_WRONG + (_RIGHT - _WRONG) * jnp.eye(k))[:, None, :, None]

    def maximise(shares: Shares) -> tuple[Array, Array, Array]:
        """Dirichlets over classes, subtypes, and ``[workers, given, restarts, true, subtypes]``."""
        mass = jnp.where(labelled[:, None, None, None], shares, 0).sum(0)
        answers = incidence.to_rows(shares).reshape(-1, k, restarts, k, subtypes)
        return classes_prior + mass.sum(-1), _SUBTYPES / subtypes + mass, answers_prior + answers

    def step(shares: Shares) -> tuple[Shares, Array]:
        classes, kinds, answers = maximise(shares)
        table = _digamma(answers) - _digamma(answers.sum(1, keepdims=True))
        log_prior = (digamma(classes) - digamma(kinds.sum(-1)))[..., None] + digamma(kinds)
        joint = incidence.to_items(table.reshape(-1, restarts, k, subtypes)) + log_prior
        joint = jnp.where(allowed[:, None, :, None] > 0, joint, -jnp.inf)
        moved = jax.nn.softmax(joint.reshape(a.n_items, restarts, -1)).reshape(shares.shape)
        change = jnp.abs((moved - shares).sum(-1)) * labelled[:, None, None]
        return moved, change.max()

    def draw(item: Array) -> Array:
        return jax.random.exponential(jax.random.fold_in(key, item), (restarts, k, subtypes))

    start = votes[:, None, :, None] * normalise(jax.vmap(draw)(jnp.arange(a.n_items)))
    shares, converged, iterations, changes = settle(step, start, max_iter, tol)
    classes, kinds, answers = maximise(shares)
    bound = (
        _log_beta_ratio(classes, classes_prior, 1)
        + _log_beta_ratio(kinds, _SUBTYPES / subtypes, 2).sum(1)
        + _log_beta_ratio(answers, answers_prior, 1).sum((0, 2, 3))
        + (entr(shares) * labelled[:, None, None, None]).sum((0, 2, 3))
    )
    best, posteriors = bound.argmax(), shares.sum(-1)
    by_subtype = normalise(jnp.moveaxis(answers[:, :, best], 1, -1))
    params = (by_subtype * normalise(kinds[best])[..., None]).sum(2)
    record = em.Restarts(
        jnp.full(restarts, converged), jnp.full(restarts, iterations), bound, bound * jnp.nan
    )
    posterior = posteriors.mean(1) if average else posteriors[:, best]
    return em.Fit(posterior, params, normalise(classes[best]), best, record, changes)


def _digamma(x: Array) -> Array:
    """Within 2e-5 from 1 up, at a fraction of the library's cost, which would be most of a step."""
    z = x + 1.5
    return jnp.log(z) + (1 / 24 - 7 / 960 / z**2) / z**2 - 1 / x - 1 / (x + 1)


def _log_beta_ratio(posterior: Array, prior: ArrayLike, axis: int) -> Array:
    """``log B(posterior) - log B(prior)``, cell by cell so that unused cells add no rounding."""
    prior = jnp.broadcast_to(prior, posterior.shape)
    cells = (gammaln(posterior) - gammaln(prior)).sum(axis)
    return cells - (gammaln(posterior.sum(axis)) - gammaln(prior.sum(axis)))
