"""Undo a restart's permutation of the classes, which its likelihood cannot show."""

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int


def match_classes(
    posterior: Float[Array, "items classes"],
    shares: Float[Array, "items classes"],
    pinned: Bool[Array, " classes"],
) -> Int[Array, " classes"]:
    """The order in which ``posterior[:, order]`` agrees best with the vote ``shares``.

    ``pinned`` classes stay where they are, and so do classes that gain nothing by a move.
    """
    # Importing optax would be a fifth of the run time of a small command that does not align.
    from optax.assignment import hungarian_algorithm

    agreement = jnp.einsum("nk,nc->kc", shares, posterior, precision="highest")
    agreement = agreement / jnp.maximum(agreement.sum(), 1)
    rows, columns = hungarian_algorithm(-agreement - jnp.diag(jnp.where(pinned, 2.0, 1e-6)))
    return jnp.zeros_like(columns).at[rows].set(columns)
