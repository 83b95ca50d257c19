"""Learning from crowds in JAX.

Names load on first use, so importing the package changes no JAX setting and loads neither
pandas nor the command line.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lfc_jax.annotations import Annotations, Gold
    from lfc_jax.annotators.candidate import candidate_log_likelihood
    from lfc_jax.api.aggregate import AggregateResult, aggregate
    from lfc_jax.errors import InputError

__version__ = "0.1.0"

__all__ = [
    "AggregateResult",
    "Annotations",
    "Gold",
    "InputError",
    "aggregate",
    "candidate_log_likelihood",
]

_HOMES = {
    "AggregateResult": "api.aggregate",
    "Annotations": "annotations",
    "Gold": "annotations",
    "InputError": "errors",
    "aggregate": "api.aggregate",
    "candidate_log_likelihood": "annotators.candidate",
}
_MODULES = ("aggregation", "annotators", "em", "simulate")


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    if name in _MODULES:
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*__all__, *_MODULES])
