"""Objectives: each turns a backbone's outputs and a batch of annotations into a loss."""

from lfc_jax.objectives.annot_mix import AnnotMix
from lfc_jax.objectives.base import Batch, Hyper, Minibatch, Objective, Sizes
from lfc_jax.objectives.conal import CoNAL
from lfc_jax.objectives.consensus import Consensus
from lfc_jax.objectives.crowd_layer import CrowdLayer
from lfc_jax.objectives.geo_crowd_net import GeoCrowdNet
from lfc_jax.objectives.label_selection import LabelSelection
from lfc_jax.objectives.likelihood import Likelihood
from lfc_jax.objectives.losses import annotation_loss
from lfc_jax.objectives.madl import MaDL
from lfc_jax.objectives.selective_net import SelectiveNet
from lfc_jax.objectives.selectors import (
    ClassSelector,
    FeatureSelector,
    Selector,
    SimpleSelector,
    TargetSelector,
)
from lfc_jax.objectives.trace import TraceRegulariser
from lfc_jax.objectives.transformed import Transformed
from lfc_jax.objectives.union_net import UnionNet

__all__ = [
    "AnnotMix",
    "Batch",
    "ClassSelector",
    "CoNAL",
    "Consensus",
    "CrowdLayer",
    "FeatureSelector",
    "GeoCrowdNet",
    "Hyper",
    "LabelSelection",
    "Likelihood",
    "MaDL",
    "Minibatch",
    "Objective",
    "SelectiveNet",
    "Selector",
    "SimpleSelector",
    "Sizes",
    "TargetSelector",
    "TraceRegulariser",
    "Transformed",
    "UnionNet",
    "annotation_loss",
]
