"""Coverage, selective risk and the coverage penalty (Yoshimura and Kashima, Eqs. 6-8).

A ``mask`` is true, or a positive weight, for the real annotations. All three functions and their
gradients are finite for an empty batch and for closed gates.
"""

import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float

from lfc_jax.objectives.losses import weighted_mean
from lfc_jax.objectives.shares import quotient, relative


def coverage(gates: ArrayLike, mask: ArrayLike | None = None) -> Float[Array, ""]:
    """``φ = mean(gate)`` over the real annotations (Eq. 6), and 0 if there are none.

    >>> float(coverage(jnp.array([1.0, 0.5, 0.9]), jnp.array([True, True, False])))
    0.75
    """
    return weighted_mean(jnp.asarray(gates), None if mask is None else jnp.asarray(mask))


def selective_risk(
    losses: ArrayLike, gates: ArrayLike, mask: ArrayLike | None = None
) -> Float[Array, ""]:
    """``mean(loss × gate) / φ`` over the real annotations (Eq. 7), and 0 if there are none.

    It does not depend on the gates' scale. If all are exactly 0, as a sigmoid's are far enough
    below 0, it is the mean loss, so closing every gate gains nothing.

    >>> float(selective_risk(jnp.array([1.0, 4.0]), jnp.array([1.0, 0.5])))
    2.0
    """
    losses, gates = jnp.asarray(losses), jnp.asarray(gates)
    import chex  # The registry loads this file for aggregation too, and chex is slow to import.

    chex.assert_equal_rank([losses, gates])
    losses, gates = jnp.broadcast_arrays(losses, gates)
    if mask is not None:
        mask = jnp.asarray(mask)
        losses, gates = (jnp.where(mask > 0, x, 0) for x in (losses, gates))
    gates = relative(jnp.where((gates == 0).all(), 1, gates))
    return quotient(weighted_mean(losses * gates, mask), coverage(gates, mask))


def coverage_penalty(coverage: ArrayLike, target: ArrayLike) -> Array:
    """``Ψ(c - φ) = max(0, c - φ)²`` (Eq. 8).

    >>> coverage_penalty(jnp.array([0.25, 0.9]), 0.75).tolist()
    [0.25, 0.0]
    """
    return jnp.maximum(jnp.subtract(target, coverage), 0) ** 2


def selective_loss(
    losses: Array, gates: Array, mask: Array, target: ArrayLike, penalty: ArrayLike
) -> Float[Array, ""]:
    """``risk + λ Ψ(c - φ)``: Eq. 8 over annotations, and Eq. 3 over items."""
    shortfall = coverage_penalty(coverage(gates, mask), target)
    return selective_risk(losses, gates, mask) + penalty * shortfall
