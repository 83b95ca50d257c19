"""Find the folder that holds the data sets."""

import os
from pathlib import Path

from lfc_jax.errors import InputError
from lfc_jax.io.sources.files import PathLike


def data_folder(name: str, data_dir: PathLike | None = None) -> Path:
    """The folder ``name`` inside ``data_dir``, which defaults to ``$LFC_JAX_DATA``."""
    return find_folder([name], [], "docs/data.md says what belongs in it", data_dir)


def find_folder(names: list[str], files: list[str], remedy: str, data_dir: PathLike | None) -> Path:
    """The first of these folders that exists. It must hold ``files``."""
    root = data_dir or os.environ.get("LFC_JAX_DATA")
    if not root:
        raise InputError(
            f"give the folder that holds {names[0]}/ with --data-dir or LFC_JAX_DATA; {remedy}"
        )
    folders = [Path(root).expanduser() / name for name in names]
    folder = next((folder for folder in folders if folder.is_dir()), None)
    if folder is None:
        raise InputError(f"{folders[0]}: no such folder; {remedy}")
    if missing := [file for file in files if not (folder / file).is_file()]:
        raise InputError(f"{folder}: lacks {', '.join(missing)}; {remedy}")
    return folder
