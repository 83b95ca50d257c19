"""``lfc inspect``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Unpack

from typer import Argument, Option

from lfc_jax.cli.common import as_source
from lfc_jax.cli.reading import with_reading_flags

if TYPE_CHECKING:
    from lfc_jax.io.reading import Reading


@with_reading_flags
def inspect(
    annotations: Annotated[
        list[Path], Argument(help="One file or several, a folder, or - for standard input.")
    ],
    task: Annotated[
        str | None, Option(help="One of {tasks}.", show_default="any that suits")
    ] = None,
    **reading: "Unpack[Reading]",
) -> None:
    """Show a file's columns, the ways to read it, and its first answers. Nothing is fitted."""
    from lfc_jax.api.inspect import inspect

    print(inspect(as_source(annotations), task=task, **reading))
