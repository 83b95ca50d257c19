"""crowd-kit's aggregators and metrics, at its module paths with this package for ``crowdkit``.

The same names are also here. docs/crowd-kit.md says what is missing, and where results differ.
"""

from lfc_jax.compat.aggregation import (
    GLAD,
    MACE,
    ROVER,
    BinaryRelevance,
    BradleyTerry,
    DawidSkene,
    GoldMajorityVote,
    MajorityVote,
    NoisyBradleyTerry,
    OneCoinDawidSkene,
    Wawa,
    ZeroBasedSkill,
)
from lfc_jax.compat.metrics.data import alpha_krippendorff, consistency, uncertainty
from lfc_jax.compat.metrics.workers import accuracy_on_aggregates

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
    "accuracy_on_aggregates",
    "alpha_krippendorff",
    "consistency",
    "uncertainty",
]
