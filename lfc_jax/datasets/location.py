"""Find the folder that holds the data sets."""

import os
from pathlib import Path

from lfc_jax.errors import InputError
from lfc_jax.io.text import PathLike


def data_folder(name: str, data_dir: PathLike | None = None) -> Path:
    """The folder ``name`` inside ``data_dir``, which defaults to ``$LFC_JAX_DATA``."""
    root = data_dir or os.environ.get("LFC_JAX_DATA")
    if not root:
        raise InputError(f"give the folder that holds {name}/ with --data-dir or LFC_JAX_DATA")
    folder = Path(root).expanduser() / name
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder; docs/data.md says what belongs in it")
    return folder
