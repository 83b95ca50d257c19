"""Named aggregation methods on arrays. Each is pure, and works under ``jit`` and ``vmap``."""

from lfc_jax.aggregation.ratings import RatingsFit, gaussian
from lfc_jax.aggregation.sequential import dawid_skene, one_coin, shrunk, slc
from lfc_jax.aggregation.subtypes import ebcc
from lfc_jax.aggregation.tags import TagsFit, hmm, valid_transitions
from lfc_jax.aggregation.voting import majority_vote, vote_shares

__all__ = [
    "RatingsFit",
    "TagsFit",
    "dawid_skene",
    "ebcc",
    "gaussian",
    "hmm",
    "majority_vote",
    "one_coin",
    "shrunk",
    "slc",
    "valid_transitions",
    "vote_shares",
]
