"""Draws from Dawid-Skene's posterior, by Gibbs sampling."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float, Int, PRNGKeyArray

from lfc_jax._kernels.compiling import fused
from lfc_jax._numerics.probability import safe_log
from lfc_jax.aggregation.voting import vote_shares
from lfc_jax.annotations import Annotations, Gold
from lfc_jax.annotators import ConfusionMatrix
from lfc_jax.em.steps import bayes_rule, has_labels


class GibbsFit(NamedTuple):
    """The draws of every chain, after its warm-up."""

    posterior: Float[Array, "items classes"]
    """The mean over the draws of each item's probabilities, given the draw's other variables."""
    confusion: Float[Array, "chains draws workers true given"]
    prior: Float[Array, "chains draws classes"]
    classes: Int[Array, "chains draws items"]
    r_hat: Float[Array, "workers true given"]
    """Gelman and Rubin's ratio, over the chains' halves. Above about 1.05, draw more."""

    @property
    def labels(self) -> Int[Array, " items"]:
        """The most probable class of each item."""
        return self.posterior.argmax(-1)


@partial(jax.jit, static_argnames=("chains", "draws", "warmup"))
def gibbs(
    key: PRNGKeyArray,
    annotations: Annotations,
    *,
    gold: Gold | None = None,
    chains: int = 4,
    draws: int = 250,
    warmup: int = 100,
    beta: ArrayLike = 3.0,
) -> GibbsFit:
    """Draw the workers' confusion matrices, the class shares and the items' classes in turn.

    Each row of a matrix has a Dirichlet prior, with ``beta`` on the true class and 1 on the others.
    The class shares have a flat one. Each chain starts from classes drawn from the votes, so the
    classes keep their names. The draws take ``chains × draws × (items + workers × classes²)``
    numbers.

    Args:
        key: The source of randomness.
        annotations: Single labels.
        gold: True classes, which are never drawn.
        chains: How many run side by side.
        draws: How many each keeps.
        warmup: How many each discards first.
        beta: The prior's count for a right answer, as in `lfc_jax.simulate.sample_workers`.

    References:
        Kim and Ghahramani, "Bayesian classifier combination", AISTATS 2012, whose independent model
        this is, with fixed hyperparameters.
    """
    if chains < 1 or draws < 4 or warmup < 0:
        raise ValueError("gibbs needs at least 1 chain and 4 draws, and no negative warm-up")
    a, k, model = annotations, annotations.n_classes, ConfusionMatrix()
    incidence, labelled = model.incidence(a), has_labels(a, gold)
    pseudocounts = 1 + (jnp.asarray(beta) - 1) * jnp.eye(k)

    def draw_classes(key: PRNGKeyArray, probabilities: Array) -> Array:
        return jax.random.categorical(key, jnp.log(probabilities))

    def sweep(
        carry: tuple[Array, Array], keyed: tuple[Array, Array]
    ) -> tuple[tuple[Array, Array], tuple[Array, Array, Array]]:
        (classes, total), (key, kept) = carry, keyed
        keys, members = jax.random.split(key, 3), jax.nn.one_hot(classes, k)
        counts = incidence.to_rows(members).reshape(-1, k, k).swapaxes(1, 2)
        confusion = jax.random.dirichlet(keys[0], counts + pseudocounts)
        prior = jax.random.dirichlet(keys[1], 1 + (members * labelled[:, None]).sum(0))
        log_joint = incidence.to_items(model.log_table(confusion, a)) + safe_log(prior)
        probabilities = bayes_rule(log_joint[:, None], gold)[0][:, 0]
        classes = draw_classes(keys[2], probabilities)
        return (classes, total + kept * probabilities), (confusion, prior, classes)

    def chain(key: PRNGKeyArray) -> tuple[Array, ...]:
        keys, votes = jax.random.split(key, warmup + draws + 1), vote_shares(a, gold)
        first = draw_classes(keys[0], votes), jnp.zeros_like(votes)
        (_, total), drawn = jax.lax.scan(sweep, first, (keys[1:], jnp.arange(-warmup, draws) >= 0))
        return total / draws, *(x[warmup:] for x in drawn)

    posteriors, confusion, prior, classes = jax.vmap(chain)(jax.random.split(fused(key), chains))
    return GibbsFit(posteriors.mean(0), confusion, prior, classes, _r_hat(confusion))


def _r_hat(drawn: Float[Array, "chains draws *rest"]) -> Array:
    n = drawn.shape[1] // 2
    halves = jnp.concatenate([drawn[:, :n], drawn[:, -n:]])
    within, between = halves.var(1, ddof=1).mean(0), halves.mean(1).var(0, ddof=1)
    return jnp.sqrt((n - 1) / n + between / within)
