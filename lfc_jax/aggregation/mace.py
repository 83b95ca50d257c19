"""MACE: a worker either knows the answer, or spams from a distribution of their own."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import jax
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PRNGKeyArray

from lfc_jax import em
from lfc_jax._kernels.sparse import UNCHECKED
from lfc_jax._numerics import xp
from lfc_jax._numerics.probability import normalise, ratio, safe_log
from lfc_jax.annotations import Annotations, Gold
from lfc_jax.em.steps import bayes_rule, has_labels

# As in the authors' program: the Dirichlet prior on a strategy, the count that plain EM shares
# among the classes, and how far a drawn start is from even.
_STRATEGY_PRIOR = 10.0
_SMOOTHING = 0.01
_START_NOISE = 0.5


class MaceFit(NamedTuple):
    """A worker gives the true class with chance ``competence``, and otherwise draws a class."""

    posterior: Float[Array, "items classes"]
    competence: Float[Array, " workers"]
    strategy: Float[Array, "workers classes"]
    """What each worker draws from."""
    converged: Bool[Array, ""]
    iterations: Int[Array, ""]
    changes: Float[Array, " recorded"]

    @property
    def labels(self) -> Int[Array, " items"]:
        """The most probable class of each item."""
        return self.posterior.argmax(-1)


class _Params(NamedTuple):
    """Under variational Bayes these are geometric means, which sum to less than 1."""

    knows: Float[Array, "*restarts workers 2"]
    """The chances of spamming and of knowing."""
    strategy: Float[Array, "*restarts workers classes"]

    @property
    def spam(self) -> Float[Array, "workers classes"]:
        """The chance of giving each class by spamming."""
        return self.knows[:, :1] * self.strategy


@dataclass(frozen=True)
class _Mace:
    alpha: ArrayLike
    beta: ArrayLike
    variational: bool

    def init(self, key: PRNGKeyArray, a: Annotations, gold: Gold | None, restarts: int) -> _Params:
        def noise(key: PRNGKeyArray) -> Array:
            return xp.uniform(xp.fold_in(key, xp.arange(a.n_workers)), (2 + a.n_classes,))

        drawn = (xp.arange(restarts) > 0)[:, None, None]
        counts = 1 + _START_NOISE * drawn * xp.vmap(noise)(xp.fold_in(key, xp.arange(restarts)))
        return _Params(normalise(counts[..., :2]), normalise(counts[..., 2:]))

    def step(self, params: _Params, a: Annotations, gold: Gold | None) -> tuple[_Params, Array]:
        def one(params: _Params) -> tuple[_Params, Array]:
            moved = self._m_step(params, a, _e_step(params, a, gold)[0])
            return moved, xp.abs(xp.concatenate(moved, 1) - xp.concatenate(params, 1)).max()

        return xp.vmap(one)(params)

    def finish(
        self, params: _Params, a: Annotations, gold: Gold | None, convergence: em.Convergence
    ) -> MaceFit:
        posteriors, scores = xp.vmap(partial(_e_step, a=a, gold=gold))(params)
        best = xp.argmax(scores)
        knows, strategy = (normalise(x[best]) for x in params)
        return MaceFit(posteriors[best], knows[:, 1], strategy, *convergence.of(best))

    def _m_step(self, params: _Params, a: Annotations, posterior: Array) -> _Params:
        """A wrong answer is spam. A right one is known or spam, at the odds of the two."""
        given, right = _by_answer(a, 1.0), _by_answer(a, posterior[a.item, a.classes()])
        known = right * ratio(params.knows[:, 1:], params.knows[:, 1:] + params.spam)
        spam = xp.maximum(given - known, 0)
        knows = xp.stack([spam.sum(1), known.sum(1)], 1)
        if not self.variational:
            return _Params(*(normalise(x + _SMOOTHING / a.n_classes) for x in (knows, spam)))
        prior = xp.stack([self.alpha, self.beta])
        return _Params(_geometric_mean(knows + prior), _geometric_mean(spam + _STRATEGY_PRIOR))


@partial(jax.jit, static_argnames=("restarts", "variational"))
def mace(
    key: PRNGKeyArray,
    annotations: Annotations,
    *,
    gold: Gold | None = None,
    restarts: int = 1,
    alpha: ArrayLike = 0.5,
    beta: ArrayLike = 0.5,
    variational: bool = True,
    max_iter: ArrayLike = 100,
    tol: ArrayLike = 1e-4,
) -> MaceFit:
    """Fit ``Pr(answer | truth) = θ × 1(answer = truth) + (1 - θ) × ξ[answer]`` for each worker.

    The class prior is uniform.

    Args:
        key: Draws the starts after the first, in which all workers are alike.
        annotations: Single labels.
        gold: True classes, clamped in every iteration.
        restarts: How many runs to make. The likeliest is kept.
        alpha: The Beta prior's count of spamming.
        beta: Its count of knowing.
        variational: Variational Bayes, as the authors recommend; or else EM without the priors.
        max_iter: The most iterations of a run.
        tol: A run stops once no θ or ξ moves by this much.

    References:
        Hovy, Berg-Kirkpatrick, Vaswani and Hovy, "Learning whom to trust with MACE", NAACL 2013.

    >>> crowd = Annotations.create([0, 0, 0, 1, 1, 1], [0, 1, 2] * 2, [0, 0, 1, 1, 1, 1])
    >>> fit = mace(jax.random.key(0), crowd, variational=False)
    >>> fit.labels.tolist(), int(fit.competence.argmin())
    ([0, 1], 2)
    """
    algorithm = _Mace(alpha, beta, variational)
    return em.run(
        algorithm, key, annotations, gold=gold, restarts=restarts, max_iter=max_iter, tol=tol
    )


def _e_step(params: _Params, a: Annotations, gold: Gold | None) -> tuple[Array, Array]:
    """The posterior, and the log-likelihood up to a constant."""
    log_spam = safe_log(params.spam)
    log_odds = safe_log(params.spam + params.knows[:, 1:]) - log_spam
    evidence = a.weight * log_odds[a.worker, a.classes()]
    scores = xp.at(xp.zeros((a.n_items, a.n_classes), float))[a.item, a.classes()].add(evidence)
    posterior, log_marginal = bayes_rule(scores[:, None], gold)
    of_items = xp.where(has_labels(a, gold), log_marginal[:, 0, 0], 0).sum()
    return posterior[:, 0], of_items + (a.weight * log_spam[a.worker, a.classes()]).sum()


def _by_answer(a: Annotations, values: ArrayLike) -> Float[Array, "workers classes"]:
    zeros = xp.zeros(a.n_workers * a.n_classes, float)
    sums = xp.at(zeros)[a.worker * a.n_classes + a.classes()].add(a.weight * values, **UNCHECKED)
    return sums.reshape(a.n_workers, a.n_classes)


def _geometric_mean(counts: Array) -> Array:
    """Of each share, under a Dirichlet with these counts."""
    return xp.exp(xp.digamma(counts) - xp.digamma(counts.sum(-1, keepdims=True)))
