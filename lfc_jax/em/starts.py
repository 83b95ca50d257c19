"""Where each restart begins: at the votes, or at labels drawn from them."""

from jaxtyping import Array, ArrayLike, Int, PRNGKeyArray

from lfc_jax._kernels.blocks import Take
from lfc_jax._kernels.votes import sample_votes
from lfc_jax._numerics import xp
from lfc_jax._numerics.probability import normalise
from lfc_jax.annotations import Gold
from lfc_jax.em.steps import Posteriors


def first_posteriors(
    start: str | None,
    key: PRNGKeyArray,
    votes: Array,
    sharpness: ArrayLike | None,
    first_item: ArrayLike,
    gold: Gold | None,
    numbers: Int[Array, " restarts"],
    take: Take,
) -> Posteriors:
    """The labels that each restart begins with. ``start`` is None if nothing is sampled."""
    shares = normalise(take(votes))
    if sharpness is not None:
        shares = normalise(shares**sharpness)
    if gold is not None:
        shares = take(gold).clamp(shares)
    if start is None:
        return shares[:, None]
    items = first_item + take(xp.arange(len(votes)))
    drawn = xp.vmap(sample_votes, (0, None, None), 1)(xp.fold_in(key, numbers), shares, items)
    posteriors = xp.one_hot(drawn, shares.shape[1], dtype=shares.dtype)
    if start == "sample":
        return posteriors
    return xp.where((numbers == 0)[:, None], shares[:, None], posteriors)
