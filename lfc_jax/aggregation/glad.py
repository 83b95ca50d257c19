"""GLAD: each worker has an ability, and each item a difficulty."""

import math
from typing import NamedTuple

import jax
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PRNGKeyArray

from lfc_jax import em
from lfc_jax._numerics import xp
from lfc_jax.annotations import Annotations, Gold

# As published, α and log β have normal priors with this mean and a variance of 1.
_PRIOR_MEAN = 1.0
_LONGEST_STEP = 0.5


class GladFit(NamedTuple):
    """A worker is right with chance ``sigmoid(ability / difficulty)``."""

    posterior: Float[Array, "items classes"]
    ability: Float[Array, " workers"]
    """α. It is negative for a worker who is wrong more often than right."""
    difficulty: Float[Array, " items"]
    """1 / β. It is positive, and 1 / e for an item of which nothing is known."""
    converged: Bool[Array, ""]
    iterations: Int[Array, ""]
    changes: Float[Array, " recorded"]

    @property
    def labels(self) -> Int[Array, " items"]:
        """The most probable class of each item."""
        return self.posterior.argmax(-1)


class _Params(NamedTuple):
    alpha: Float[Array, " workers"]
    log_beta: Float[Array, " items"]

    def log_odds(self, a: Annotations) -> Float[Array, " annotations"]:
        """αβ: the log-odds that each answer is right."""
        return self.alpha[a.worker] * xp.exp(self.log_beta)[a.item]


class _Glad:
    def init(self, key: PRNGKeyArray, a: Annotations, gold: Gold | None, restarts: int) -> _Params:
        return _Params(*(xp.full(n, _PRIOR_MEAN, float) for n in (a.n_workers, a.n_items)))

    def step(self, params: _Params, a: Annotations, gold: Gold | None) -> tuple[_Params, Array]:
        moved = _m_step(params, a, _e_step(params, a, gold))
        return moved, xp.abs(xp.concatenate(moved) - xp.concatenate(params)).max()

    def finish(
        self, params: _Params, a: Annotations, gold: Gold | None, convergence: em.Convergence
    ) -> GladFit:
        posterior = _e_step(params, a, gold)
        return GladFit(posterior, params.alpha, xp.exp(-params.log_beta), *convergence.of(0))


@jax.jit
def glad(
    annotations: Annotations,
    *,
    gold: Gold | None = None,
    max_iter: ArrayLike = 100,
    tol: ArrayLike = 1e-4,
) -> GladFit:
    """EM for ``Pr(worker i is right on item j) = sigmoid(αᵢ βⱼ)``, with a uniform class prior.

    The wrong classes share the remaining chance equally. The M-step has no closed form, so each
    iteration takes one scaled gradient step towards the most probable α and β.

    Args:
        annotations: Single labels.
        gold: True classes, clamped in every iteration.
        max_iter: The most iterations.
        tol: Stop once no α or log β moves by this much.

    References:
        Whitehill, Ruvolo, Wu, Bergsma and Movellan, "Whose vote should count more: optimal
        integration of labels from labelers of unknown expertise", NeurIPS 2009.

    >>> fit = glad(Annotations.create([0, 0, 0, 1, 1, 1], [0, 1, 2] * 2, [0, 0, 1, 1, 1, 1]))
    >>> fit.labels.tolist(), bool(fit.difficulty[0] > fit.difficulty[1])
    ([0, 1], True)
    """
    return em.run(_Glad(), xp.key(0), annotations, gold=gold, max_iter=max_iter, tol=tol)


def _e_step(params: _Params, a: Annotations, gold: Gold | None) -> Float[Array, "items classes"]:
    """An answer multiplies its class's odds by ``exp(αβ) × (classes - 1)``."""
    evidence = a.weight * (params.log_odds(a) + math.log(max(a.n_classes - 1, 1)))
    scores = xp.at(xp.zeros((a.n_items, a.n_classes), float))[a.item, a.classes()].add(evidence)
    posterior = xp.softmax(scores)
    return posterior if gold is None else gold.clamp(posterior)


def _m_step(params: _Params, a: Annotations, posterior: Array) -> _Params:
    """A step on α, and then one on log β."""
    right = posterior[a.item, a.classes()]

    def improve(value: Array, index: Array, log_odds: Array, slope: Array) -> Array:
        """Fisher scoring, where ``slope`` is the derivative of each answer's log-odds."""
        chance = xp.sigmoid(log_odds)
        gradient, curvature = (
            xp.segment_sum(a.weight * x, index, len(value))
            for x in ((right - chance) * slope, chance * (1 - chance) * slope**2)
        )
        step = (gradient - (value - _PRIOR_MEAN)) / (curvature + 1)
        return value + xp.clip(step, -_LONGEST_STEP, _LONGEST_STEP)

    beta = xp.exp(params.log_beta)[a.item]
    alpha = improve(params.alpha, a.worker, params.log_odds(a), beta)
    log_odds = alpha[a.worker] * beta
    return _Params(alpha, improve(params.log_beta, a.item, log_odds, log_odds))
