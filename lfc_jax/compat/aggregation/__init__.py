"""In place of ``crowdkit.aggregation``."""

from lfc_jax.compat.aggregation.classification import (
    GLAD,
    MACE,
    DawidSkene,
    GoldMajorityVote,
    MajorityVote,
    OneCoinDawidSkene,
    Wawa,
    ZeroBasedSkill,
)
from lfc_jax.compat.aggregation.multilabel import BinaryRelevance
from lfc_jax.compat.aggregation.pairwise import BradleyTerry, NoisyBradleyTerry
from lfc_jax.compat.aggregation.texts import ROVER

__all__ = [
    "GLAD",
    "MACE",
    "ROVER",
    "BinaryRelevance",
    "BradleyTerry",
    "DawidSkene",
    "GoldMajorityVote",
    "MajorityVote",
    "NoisyBradleyTerry",
    "OneCoinDawidSkene",
    "Wawa",
    "ZeroBasedSkill",
]
