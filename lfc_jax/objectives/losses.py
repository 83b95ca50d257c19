"""The loss of a prediction against one answer, and its mean over the real answers."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float

from lfc_jax.objectives.shares import quotient, relative

Loss = Callable[[Array, Array], Array]


def annotation_loss(
    outputs: Float[Array, "*batch outputs"], label: Array
) -> Float[Array, "*batch"]:
    """Unreduced: `squared_error` for a model with one output, and otherwise `cross_entropy`.

    >>> annotation_loss(jnp.array([[3.0]]), jnp.array([1.0])).tolist()
    [4.0]
    """
    if outputs.shape[-1] > 1:
        return cross_entropy(outputs, label)
    if not jnp.issubdtype(label.dtype, jnp.floating):
        raise ValueError(
            f"a model with one output predicts a number, and the labels are {label.dtype}: "
            "make them floats, or give the model an output for each class"
        )
    return squared_error(outputs, label)


def squared_error(outputs: Float[Array, "*batch 1"], label: Array) -> Float[Array, "*batch"]:
    """For one number, with or without a last axis of 1."""
    if label.ndim == outputs.ndim and label.shape[-1] == 1:
        label = label[..., 0]
    if outputs.shape[-1] != 1 or label.ndim >= outputs.ndim:
        raise ValueError(_misfit(outputs, label))
    return (outputs[..., 0] - label) ** 2


def cross_entropy(outputs: Float[Array, "*batch classes"], label: Array) -> Float[Array, "*batch"]:
    """For a class, a distribution over the classes, or a candidate set.

    For a set it is minus the log of its classes' mean probability. With their sum, a worker who
    ticks everything would have no loss, and label selection would prefer that worker.
    """
    if jnp.issubdtype(label.dtype, jnp.integer):
        label = jax.nn.one_hot(label, outputs.shape[-1])
    elif label.dtype != bool and label.ndim < outputs.ndim:
        raise ValueError(f"labels that are numbers need one output; got {outputs.shape[-1]}")
    if label.ndim > outputs.ndim or label.shape[-1] != outputs.shape[-1]:
        raise ValueError(_misfit(outputs, label))
    log_p = jax.nn.log_softmax(outputs)
    if label.dtype != bool:
        return -(label * log_p).sum(-1)
    ticked = label | ~label.any(-1, keepdims=True)
    return jnp.log(ticked.sum(-1)) - jax.nn.logsumexp(jnp.where(ticked, log_p, -jnp.inf), -1)


def _misfit(outputs: Array, label: Array) -> str:
    return f"labels of shape {label.shape} do not fit outputs of shape {outputs.shape}"


def weighted_mean(values: ArrayLike, weight: ArrayLike | None = None) -> Float[Array, ""]:
    """The mean where ``weight`` is not 0, whatever lies elsewhere; 0 if that is nowhere."""
    values, weight = jnp.broadcast_arrays(values, 1.0 if weight is None else weight)
    scaled = relative(weight)
    return quotient((jnp.where(weight > 0, values, 0) * scaled).sum(), scaled.sum())
