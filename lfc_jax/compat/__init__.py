"""Aggregators with crowd-kit's interface. docs/crowd-kit.md says where their results differ."""

from lfc_jax.compat.binary_relevance import BinaryRelevance
from lfc_jax.compat.bradley_terry import BradleyTerry
from lfc_jax.compat.dawid_skene import DawidSkene
from lfc_jax.compat.majority_vote import MajorityVote
from lfc_jax.compat.wrappers import GLAD, MACE, OneCoinDawidSkene

__all__ = [
    "GLAD",
    "MACE",
    "BinaryRelevance",
    "BradleyTerry",
    "DawidSkene",
    "MajorityVote",
    "OneCoinDawidSkene",
]
