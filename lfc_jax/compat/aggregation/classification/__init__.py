"""In place of ``crowdkit.aggregation.classification``."""

from lfc_jax.compat.aggregation.classification.dawid_skene import DawidSkene
from lfc_jax.compat.aggregation.classification.majority_vote import MajorityVote
from lfc_jax.compat.aggregation.classification.skills import GoldMajorityVote, Wawa, ZeroBasedSkill
from lfc_jax.compat.aggregation.classification.wrappers import GLAD, MACE, OneCoinDawidSkene

__all__ = [
    "GLAD",
    "MACE",
    "DawidSkene",
    "GoldMajorityVote",
    "MajorityVote",
    "OneCoinDawidSkene",
    "Wawa",
    "ZeroBasedSkill",
]
