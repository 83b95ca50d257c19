"""The flags that say how a table is read, declared once for all the commands."""

import inspect
from collections.abc import Callable
from functools import partial, wraps
from typing import Annotated, Any

from typer import Option

_option = partial(Option, rich_help_panel="Reading the table")

Column = Annotated[str | None, _option(metavar="NAME", help="Its header, if not a usual one.")]


def _flags(
    repeats: Annotated[
        str,
        _option(
            metavar="last|keep",
            help="When a worker answers an item twice: count the last answer, or keep all.",
        ),
    ] = "last",
    item_col: Column = None,
    worker_col: Column = None,
    label_col: Column = None,
) -> None:
    """Its signature has a parameter for each key of `lfc_jax.io.reading.Reading`."""


def with_reading_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Put the flags in the place of a command's ``**reading``."""

    @wraps(command)
    def run(**options: Any) -> None:
        command(**options)

    own = [p for p in inspect.signature(command).parameters.values() if p.kind != p.VAR_KEYWORD]
    shared = inspect.signature(_flags).parameters.values()
    run.__signature__ = inspect.Signature([*own, *shared])  # type: ignore[attr-defined]
    run.__annotations__ = {p.name: p.annotation for p in (*own, *shared)}
    return run
