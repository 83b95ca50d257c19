"""One pure training run for every task and objective. `lfc_jax.sweep` maps it over a grid."""

from lfc_jax.objectives.base import Hyper
from lfc_jax.training.examples import Data, Examples, examples
from lfc_jax.training.inference import mean_gates, predict, worker_stats
from lfc_jax.training.modules import nnx_module
from lfc_jax.training.monitors import SpanF1, agreement, micro_f1, negative_loss
from lfc_jax.training.run import Run, train
from lfc_jax.training.trainer import Trainer

__all__ = [
    "Data",
    "Examples",
    "Hyper",
    "Run",
    "SpanF1",
    "Trainer",
    "agreement",
    "examples",
    "mean_gates",
    "micro_f1",
    "negative_loss",
    "nnx_module",
    "predict",
    "train",
    "worker_stats",
]
