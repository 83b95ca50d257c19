"""Named aggregation methods on arrays. Each is pure, and works under ``jit`` and ``vmap``."""

from lfc_jax.aggregation.sequential import dawid_skene, slc
from lfc_jax.aggregation.voting import majority_vote, vote_shares

__all__ = ["dawid_skene", "majority_vote", "slc", "vote_shares"]
