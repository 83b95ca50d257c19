"""Named aggregation methods on arrays. Each is pure, and works under ``jit`` and ``vmap``."""

from lfc_jax.aggregation.blend import BlendFit, blend
from lfc_jax.aggregation.dawid_skene import dawid_skene
from lfc_jax.aggregation.ebcc import ebcc
from lfc_jax.aggregation.gaussian import RatingsFit, gaussian
from lfc_jax.aggregation.gibbs import GibbsFit, gibbs
from lfc_jax.aggregation.glad import GladFit, glad
from lfc_jax.aggregation.hmm import TagsFit, hmm, valid_transitions
from lfc_jax.aggregation.mace import MaceFit, mace
from lfc_jax.aggregation.multilabel import multilabel
from lfc_jax.aggregation.one_coin import one_coin
from lfc_jax.aggregation.shrunk import shrunk
from lfc_jax.aggregation.slc import slc
from lfc_jax.aggregation.voting import majority_vote, vote_shares

__all__ = [
    "BlendFit",
    "GibbsFit",
    "GladFit",
    "MaceFit",
    "RatingsFit",
    "TagsFit",
    "blend",
    "dawid_skene",
    "ebcc",
    "gaussian",
    "gibbs",
    "glad",
    "hmm",
    "mace",
    "majority_vote",
    "multilabel",
    "one_coin",
    "shrunk",
    "slc",
    "valid_transitions",
    "vote_shares",
]
