"""Annotator models: how a worker's answer depends on the true class."""

from lfc_jax.annotators.base import AnnotatorModel
from lfc_jax.annotators.candidate import CandidateSet
from lfc_jax.annotators.confusion import ConfusionMatrix
from lfc_jax.annotators.one_coin import OneCoin
from lfc_jax.annotators.two_coin import TwoCoin

__all__ = ["AnnotatorModel", "CandidateSet", "ConfusionMatrix", "OneCoin", "TwoCoin"]
