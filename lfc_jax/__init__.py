"""Learning from crowds in JAX.

Names load on first use, so importing the package changes no JAX setting and loads neither
pandas nor the command line.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lfc_jax._kernels.sharding import shard
    from lfc_jax.annotations import Annotations, Gold
    from lfc_jax.annotators.candidate import candidate_log_likelihood
    from lfc_jax.api.aggregate import aggregate
    from lfc_jax.api.comparing.compare import compare
    from lfc_jax.api.comparing.comparison import Comparison
    from lfc_jax.api.embed import embed
    from lfc_jax.api.estimator import CrowdClassifier
    from lfc_jax.api.inspect import inspect
    from lfc_jax.api.inspection import Inspection
    from lfc_jax.api.model import Model
    from lfc_jax.api.next_round import NextRound
    from lfc_jax.api.result import AggregateResult
    from lfc_jax.api.shards import Shard, read_shard
    from lfc_jax.api.sweep import learning_curves, sweep
    from lfc_jax.api.train import train
    from lfc_jax.errors import DivergedError, InputError
    from lfc_jax.io.formats.glove import read_glove
    from lfc_jax.models.pretrained import Encoder, load_encoder
    from lfc_jax.objectives.selective import coverage, coverage_penalty, selective_risk
    from lfc_jax.storage.provenance import provenance
    from lfc_jax.tasks.result import Audit

__version__ = "0.1.0"

__all__ = [
    "AggregateResult",
    "Annotations",
    "Audit",
    "Comparison",
    "CrowdClassifier",
    "DivergedError",
    "Encoder",
    "Gold",
    "InputError",
    "Inspection",
    "Model",
    "NextRound",
    "Shard",
    "aggregate",
    "candidate_log_likelihood",
    "compare",
    "coverage",
    "coverage_penalty",
    "embed",
    "inspect",
    "learning_curves",
    "load_encoder",
    "provenance",
    "read_glove",
    "read_shard",
    "selective_risk",
    "shard",
    "sweep",
    "train",
]

_HOMES = {
    "AggregateResult": "api.result",
    "Annotations": "annotations",
    "Audit": "tasks.result",
    "Comparison": "api.comparing.comparison",
    "CrowdClassifier": "api.estimator",
    "DivergedError": "errors",
    "Encoder": "models.pretrained",
    "Gold": "annotations",
    "InputError": "errors",
    "Inspection": "api.inspection",
    "Model": "api.model",
    "NextRound": "api.next_round",
    "Shard": "api.shards",
    "aggregate": "api.aggregate",
    "candidate_log_likelihood": "annotators.candidate",
    "compare": "api.comparing.compare",
    "coverage": "objectives.selective",
    "coverage_penalty": "objectives.selective",
    "embed": "api.embed",
    "inspect": "api.inspect",
    "learning_curves": "api.sweep",
    "load_encoder": "models.pretrained",
    "provenance": "storage.provenance",
    "read_glove": "io.formats.glove",
    "read_shard": "api.shards",
    "selective_risk": "objectives.selective",
    "shard": "_kernels.sharding",
    "sweep": "api.sweep",
    "train": "api.train",
}
_MODULES = (
    "aggregation",
    "agreement",
    "annotators",
    "auto",
    "backbones",
    "compat",
    "datasets",
    "devices",
    "em",
    "joint",
    "metrics",
    "objectives",
    "ranking",
    "report",
    "simulate",
    "text",
    "training",
)


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    if name in _MODULES:
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*__all__, *_MODULES])
