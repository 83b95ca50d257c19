"""Undo a restart's permutation of the classes, which its likelihood cannot show."""

from jaxtyping import Array, Bool, Float, Int

from lfc_jax._kernels.sharding import total
from lfc_jax._kernels.votes import count_votes
from lfc_jax._numerics import xp
from lfc_jax._numerics.probability import ratio
from lfc_jax.annotations import Annotations, Gold


def align_with_votes(
    posterior: Float[Array, "items classes"],
    annotations: Annotations,
    gold: Gold | None,
    sharded: bool,
) -> Int[Array, " classes"]:
    """`match_classes` against the crowd's votes. Classes with gold labels are pinned."""
    votes = count_votes(annotations)
    pinned = xp.zeros(votes.shape[1], bool)
    if gold is not None:
        pinned = total(gold.clamp(xp.zeros_like(votes)).sum(0), sharded) > 0
    return match_classes(posterior, ratio(votes, votes.sum(-1, keepdims=True)), pinned, sharded)


def match_classes(
    posterior: Float[Array, "items classes"],
    shares: Float[Array, "items classes"],
    pinned: Bool[Array, " classes"],
    sharded: bool = False,
) -> Int[Array, " classes"]:
    """The order in which ``posterior[:, order]`` agrees best with the vote ``shares``.

    ``pinned`` classes stay where they are, and so do classes that gain nothing by a move.
    """
    agreement = total(xp.einsum("nk,nc->kc", shares, posterior), sharded)
    agreement = agreement / xp.maximum(agreement.sum(), 1)
    rows, columns = xp.assignment(-agreement - xp.diag(xp.where(pinned, 2.0, 1e-6)))
    return xp.at(xp.zeros_like(columns))[rows].set(columns)
