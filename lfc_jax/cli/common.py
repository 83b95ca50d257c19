"""Options and set-up that several subcommands share."""

import os
import sys
from pathlib import Path
from typing import Annotated

from typer import Option

Seed = Annotated[int, Option(help="The seed of all random draws.")]
Task = Annotated[str, Option(help="classification, regression or sequence.")]
Out = Annotated[
    Path | None, Option(help="Write .csv, .tsv, .parquet or .xlsx, and not to standard output.")
]


def say(message: str) -> None:
    """Tell the user something, away from the results."""
    print(message, file=sys.stderr)


def cache_compilations() -> None:
    """Keep compiled programs on disk: compiling is most of a small job's first run."""
    import jax

    if not jax.config.jax_compilation_cache_dir:  # type: ignore[attr-defined]
        try:
            folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "lfc-jax"
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except (OSError, RuntimeError):
            return
        if not os.access(folder, os.W_OK):
            return
        jax.config.update("jax_compilation_cache_dir", str(folder))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
