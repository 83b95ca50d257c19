"""The arguments that a result was made with, so that the report can give whole commands."""

import inspect
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

from lfc_jax.io.content.column import names_a_column
from lfc_jax.io.reading import Reading

_INPUTS = "annotations", "features", "encoder", "gold", "corrections", "prior", "audit"
# These may instead name a column, or a model on the hub.
_MAY_BE_NAMES = "features", "encoder"


@dataclass(frozen=True)
class Call:
    """It keeps no table, so a result is no larger for it.

    Attributes:
        inputs: By argument, the full path of each file or folder, or None for what was in memory
            or came down a pipe.
        options: The other arguments that differ from their defaults.
        reading: The options for reading, which may name several questions.
    """

    inputs: Mapping[str, list[Path | None]] = field(default_factory=lambda: {"annotations": [None]})
    options: Mapping[str, object] = field(default_factory=dict)
    reading: Reading = field(default_factory=Reading)

    @staticmethod
    def of(function: Callable[..., object], arguments: Mapping[str, object]) -> "Call":
        """``arguments`` has the value of each parameter of `lfc_jax.aggregate`."""
        inputs, options = {}, {}
        for name, parameter in inspect.signature(function).parameters.items():
            value = arguments[name]
            if value is None or name in ("progress", "reading"):
                continue
            if name in _INPUTS and not (name in _MAY_BE_NAMES and names_a_column(value)):
                several = name == "annotations" and isinstance(value, list | tuple)
                inputs[name] = [*map(_path, cast(list[object], value) if several else [value])]
            elif parameter.default is None or str(value) != str(parameter.default):
                options[name] = value
        return Call(inputs, options, cast(Reading, arguments["reading"]))


def _path(source: object) -> Path | None:
    if not isinstance(source, str | os.PathLike):
        return None
    path = Path(os.path.abspath(os.path.expanduser(source)))  # noqa: PTH100, PTH111
    return path if os.path.isfile(path) or os.path.isdir(path) else None  # noqa: PTH112, PTH113
