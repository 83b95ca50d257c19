"""Where each restart begins: at the votes, or at labels drawn from them."""

from functools import partial

import jax
import jax.numpy as jnp
from jaxtyping import Array, Int, PRNGKeyArray

from lfc_jax._kernels.blocks import Take
from lfc_jax.annotations import Gold
from lfc_jax.em.steps import Posteriors
from lfc_jax.probability import normalise
from lfc_jax.votes import sample_votes


def first_posteriors(
    start: str | None,
    key: PRNGKeyArray,
    votes: Array,
    gold: Gold | None,
    numbers: Int[Array, " restarts"],
    take: Take,
) -> Posteriors:
    """The labels that each restart begins with. ``start`` is None if nothing is sampled."""
    shares = normalise(take(votes))
    if gold is not None:
        shares = take(gold).clamp(shares)
    if start is None:
        return shares[:, None]
    items = take(jnp.arange(len(votes)))
    drawn = jax.vmap(sample_votes, (0, None, None), 1)(restart_keys(key, numbers), shares, items)
    posteriors = jax.nn.one_hot(drawn, shares.shape[1], dtype=shares.dtype)
    if start == "sample":
        return posteriors
    return jnp.where((numbers == 0)[:, None], shares[:, None], posteriors)


def restart_keys(key: PRNGKeyArray, numbers: Int[Array, " restarts"]) -> PRNGKeyArray:
    """A key for each restart, which does not depend on how many others there are."""
    return jax.vmap(partial(jax.random.fold_in, key))(numbers)
