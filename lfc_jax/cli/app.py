"""The subcommands put together, and the one place where errors become exit statuses."""

import atexit
import gc
import sys
import warnings
from contextlib import suppress
from typing import Annotated, TextIO

import typer

from lfc_jax import __version__
from lfc_jax.cli.aggregate import aggregate
from lfc_jax.cli.cache import remove_if_damaged
from lfc_jax.cli.common import ListingCommand, say
from lfc_jax.cli.demo import demo
from lfc_jax.cli.embed import embed
from lfc_jax.cli.estimate import estimate
from lfc_jax.cli.inspect import inspect
from lfc_jax.cli.predict import predict
from lfc_jax.cli.review import review
from lfc_jax.cli.train import train
from lfc_jax.errors import InputError

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
for command in (demo, inspect, aggregate, review, estimate, train, predict, embed):
    app.command(cls=ListingCommand)(command)


def _version(asked: bool) -> None:
    if asked:
        print(f"lfc-jax {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Learning from crowds: true labels, worker quality and models from noisy annotations."""


def main(arguments: list[str] | None = None) -> None:
    """Run the command. Bad input or usage prints one line and exits with status 2."""
    if arguments is None:
        arguments = sys.argv[1:]
        # The process is ours. Searching the imports' objects for cycles, as they load and again at
        # exit, would be a fifth of a small job.
        gc.set_threshold(2_000_000)
        atexit.register(gc.freeze)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            status = app(arguments or ["--help"], prog_name="lfc", standalone_mode=False)
        if sys.stdout is not None:
            sys.stdout.flush()
    except InputError as error:
        status = _refuse(str(error))
    except typer.TyperException as error:
        status = _refuse(error.format_message())
    except BrokenPipeError:
        status = 1
    except OSError as error:
        status = _refuse(f"{error.filename or 'input or output failed'}: {error.strerror or error}")
    for stream in filter(None, (sys.stdout, sys.stderr)):
        _drop_unwritten(stream)
    sys.exit(status or 0)


def _drop_unwritten(stream: TextIO) -> None:
    """Python would try again as it exits, print the error, and change the exit status."""
    try:
        stream.flush()
    except OSError:
        with suppress(OSError):
            stream.close()


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    if not remove_if_damaged(str(message)):
        say(f"Warning: {message}")


def _refuse(cause: str) -> int:
    with suppress(OSError):
        say(f"lfc: error: {' '.join(cause.splitlines())}")
    return 2
