"""What the objectives share in which each worker has a confusion matrix, whose rows sum to 1."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float

from lfc_jax.objectives.base import Batch, Hyper, Sizes
from lfc_jax.objectives.losses import weighted_mean

LogConfusions = Float[Array, "workers true given"]


def identities(sizes: Sizes, method: str) -> Float[Array, "workers classes classes"]:
    """One for each worker. ``method`` is for the error, if the labels are numbers."""
    if sizes.outputs < 2:
        raise ValueError(f"{method} needs labels that are classes or tags")
    return jnp.tile(jnp.eye(sizes.outputs), (sizes.workers, 1, 1))


def strength_of(hyper: Hyper, default: float) -> ArrayLike:
    """λ: a sweep's ``strength``, or else the objective's own."""
    return hyper.extra.get("strength", default)


def single_labels(batch: Batch) -> Array:
    """The batch's labels, or an error if they are sets or distributions."""
    if not jnp.issubdtype(batch.label.dtype, jnp.integer):
        raise ValueError(f"this objective needs single classes; the labels are {batch.label.dtype}")
    return batch.label


def answer_loss(log_confusions: LogConfusions, batch: Batch) -> Float[Array, ""]:
    """The mean of ``-log (p(x)ᵀ A)[answer]`` over the answers."""
    a, label = batch.annotations, single_labels(batch)
    worker = a.worker.reshape(-1, *[1] * (label.ndim - 1))
    joint = jax.nn.log_softmax(batch.outputs)[a.item] + log_confusions[worker, :, label]
    return -weighted_mean(jax.nn.logsumexp(joint, -1), batch.weight)


def accuracies(log_confusions: LogConfusions, batch: Batch) -> dict[str, Array]:
    """The chance that each answer's worker is right on that item."""
    a = batch.annotations
    right = jnp.exp(jnp.diagonal(log_confusions, axis1=1, axis2=2))[a.worker]
    return {"accuracy": jnp.einsum("a...c,ac->a...", jax.nn.softmax(batch.outputs)[a.item], right)}
