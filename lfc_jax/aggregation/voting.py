"""Majority voting and candidate voting, which is the same thing when every set has one class."""

import jax
from jaxtyping import Array, Float, Int

from lfc_jax._kernels.sharding import BY_ITEM, Sharded, on_own_items
from lfc_jax._kernels.votes import count_votes
from lfc_jax._numerics.probability import normalise
from lfc_jax.annotations import Annotations, Gold


@jax.jit
def vote_shares(
    annotations: Annotations, gold: Gold | None = None
) -> Float[Array, "items classes"]:
    """``w(c) = mean over the item's annotations of 1(c ∈ L) / |L|`` (Eq. 1).

    An item with no votes gets equal shares, and an item with a gold label gets that label.

    References:
        Beñaran-Muñoz, Hernández-González and Pérez, "Machine learning from crowds using candidate
        set-based labelling", Eqs. 1 and 2.

    >>> sets = [[True, True, False], [True, False, False]]
    >>> vote_shares(Annotations.create([0, 0], [0, 1], sets)).tolist()
    [[0.75, 0.25, 0.0]]
    """
    if isinstance(annotations, Sharded):
        return on_own_items(vote_shares, annotations, gold, BY_ITEM, BY_ITEM)
    shares = normalise(count_votes(annotations))
    return shares if gold is None else gold.clamp(shares)


def majority_vote(annotations: Annotations, gold: Gold | None = None) -> Int[Array, " items"]:
    """The class with the largest share of `vote_shares` (Eq. 2). A tie goes to the lowest class."""
    shares = vote_shares(annotations, gold)
    # Thirds and fifths sum differently in different orders; that must not break a tie.
    return (shares >= shares.max(-1, keepdims=True) - 1e-6).argmax(-1)
