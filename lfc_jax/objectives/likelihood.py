"""Raykar's and JL-C's likelihood, maximised by gradient descent and not by EM."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from lfc_jax.objectives.base import Batch, Hyper, Sizes, like
from lfc_jax.objectives.losses import weighted_mean

# At the start a worker ticks the true class with chance .82, and each other one with .18.
_FIRST_SKILL = 3.0
_FIRST_TICKING = -1.5


@dataclass(frozen=True)
class Likelihood:
    """``-log Σ_c p(c | x) Π Pr(answer | c)``, averaged over the items or the tokens.

    A worker's logits are ``matrix[true, given] + skill × 1(true = given) + ticking``. For single
    labels their softmax is a confusion matrix, and for candidate sets their sigmoid is α.

    References:
        Those of `lfc_jax.joint.raykar` and `lfc_jax.joint.jlc`.
    """

    def init(self, key: PRNGKeyArray, sizes: Sizes) -> dict[str, Array]:
        if sizes.outputs < 2:
            raise ValueError("the likelihood needs classes, sets or tags")
        return {
            "matrix": jnp.zeros((sizes.workers, sizes.outputs, sizes.outputs)),
            "skill": jnp.full(sizes.workers, _FIRST_SKILL, float),
            "ticking": jnp.full(sizes.workers, _FIRST_TICKING, float),
        }

    def loss(self, params: dict[str, Array], batch: Batch, hyper: Hyper) -> Float[Array, ""]:
        a, label, weight = batch.annotations, batch.label, batch.weight
        skill, ticking = (params[name][a.worker, None, None] for name in ("skill", "ticking"))
        k = batch.outputs.shape[-1]
        logits = params["matrix"][a.worker] + skill * jnp.eye(k) + ticking
        if label.dtype == bool:
            each = jax.nn.log_sigmoid(jnp.where(label[:, None], logits, -logits)).sum(-1)
        else:
            given = jax.nn.one_hot(label, k)
            each = jnp.einsum("acg,a...g->a...c", jax.nn.log_softmax(logits), given)
        evidence, answers = (
            jax.ops.segment_sum(x, a.item, len(batch.outputs))
            for x in (each * like(weight, each), weight)
        )
        joint = jax.nn.log_softmax(batch.outputs) + evidence
        return -weighted_mean(jax.nn.logsumexp(joint, -1), answers > 0)
