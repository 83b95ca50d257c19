"""The loss of a prediction against one answer, and its mean over the real answers."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float

from lfc_jax.probability import ratio

Loss = Callable[[Array, Array], Array]


def annotation_loss(
    outputs: Float[Array, "*batch outputs"], label: Array
) -> Float[Array, "*batch"]:
    """Unreduced: squared error for a number, cross-entropy for a class or a distribution.

    For a candidate set it is minus the log of its classes' mean probability. With their sum, a
    worker who ticks everything would have no loss, and label selection would prefer that worker.

    >>> annotation_loss(jnp.array([[3.0]]), jnp.array([1.0])).tolist()
    [4.0]
    """
    if label.dtype == bool:
        ticked = label | ~label.any(-1, keepdims=True)
        return jnp.log(ticked.sum(-1)) - jax.nn.logsumexp(
            jnp.where(ticked, jax.nn.log_softmax(outputs), -jnp.inf), -1
        )
    if jnp.issubdtype(label.dtype, jnp.integer):
        label = jax.nn.one_hot(label, outputs.shape[-1])
    if label.ndim == outputs.ndim:
        return -(label * jax.nn.log_softmax(outputs)).sum(-1)
    if outputs.shape[-1] != 1:
        raise ValueError(f"labels that are numbers need one output; got {outputs.shape[-1]}")
    return (outputs[..., 0] - label) ** 2


def weighted_mean(values: ArrayLike, weight: ArrayLike | None = None) -> Float[Array, ""]:
    """The mean where ``weight`` is not 0, whatever lies elsewhere; 0 if that is nowhere."""
    values, weight = jnp.broadcast_arrays(values, 1.0 if weight is None else weight)
    return ratio((jnp.where(weight > 0, values, 0) * weight).sum(), weight.sum())
