"""Joint learning: the same EM, with a classifier as the class prior."""

from lfc_jax.joint.base import Classifier
from lfc_jax.joint.host import HostClassifier
from lfc_jax.joint.logistic import LogisticRegression
from lfc_jax.joint.methods import jlc, raykar
from lfc_jax.joint.neighbours import NearestNeighbours
from lfc_jax.joint.network import Network

__all__ = [
    "Classifier",
    "HostClassifier",
    "LogisticRegression",
    "NearestNeighbours",
    "Network",
    "jlc",
    "raykar",
]
