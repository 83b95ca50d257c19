"""A model's folder: ``model.json``, and the safetensors file that it names. No pickle.

The weights are written first, under a name made from their hash, and ``model.json`` is replaced
last. A save that is cut short therefore leaves the earlier model whole.

Format 2 adds the learning curves, which features were constant, kernel ridge, sums of models,
n-grams and pretrained encoders. Format 1 is read as it is. An encoder's prefix is optional in
format 2: it is part of the encoder's hash, so a release that ignores it refuses the encoder.
"""

import hashlib
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from lfc_jax.data.files_read import FilesRead
from lfc_jax.errors import InputError
from lfc_jax.io.destinations import check_writable, locked, make_folder, writing
from lfc_jax.io.output import write_results
from lfc_jax.io.sources.files import PathLike, read_bytes
from lfc_jax.storage.arrays import pack, unpack
from lfc_jax.storage.versioned import read_versioned

FORMAT, VERSION = "lfc-jax model", 2
MANIFEST = "model.json"
CHECKPOINTS = ".checkpoints"

_WEIGHTS = re.compile(r"weights-[0-9a-f]{16}\.safetensors")


def check_model_folder(folder: PathLike) -> None:
    """Refuse to write a model among files that are not a model's."""
    path = Path(folder)
    if path.exists() and not path.is_dir():
        raise InputError(f"{folder}: is a file; a model needs a folder")
    if (path / MANIFEST).exists():
        read_manifest(folder)
    elif any(not (f.name.startswith(".") or _WEIGHTS.fullmatch(f.name)) for f in path.glob("*")):
        raise InputError(f"{folder}: holds other files and no model; choose a new or empty folder")


def write_model(
    folder: PathLike,
    manifest: dict[str, Any],
    variables: Any,
    tables: Mapping[str, pd.DataFrame],
    read: FilesRead,
) -> None:
    """Write a model in place of any that the folder holds, with its ``tables`` as CSV files.

    Two saves at once take turns, since each removes the other's weights.
    """
    check_model_folder(folder)
    make_folder(folder)
    files = {Path(folder, f"{title}.csv"): table for title, table in tables.items()}
    for path in files:
        check_writable(path, read)
    weights = pack(variables)
    name = _weights_name(weights)
    whole = {"format": FORMAT, "version": VERSION, "weights": name, **manifest}
    with locked(Path(folder, MANIFEST)):
        with writing(Path(folder, name)) as file:
            file.write(weights)
        with writing(Path(folder, MANIFEST)) as file:
            file.write(json.dumps(whole, indent=1, default=str).encode())
        for earlier in Path(folder).iterdir():
            if _WEIGHTS.fullmatch(earlier.name) and earlier.name != name:
                earlier.unlink()
        for path, table in files.items():
            write_results(table, path)


def read_manifest(folder: PathLike) -> dict[str, Any]:
    """The content of ``model.json``, if it is a version that this release reads."""
    path = Path(folder, MANIFEST)
    if not path.is_file():
        raise InputError(f"{folder}: not a model folder: there is no {MANIFEST}")
    return read_versioned(path, FORMAT, VERSION)


def read_weights(folder: PathLike, name: str, like: Any) -> Any:
    """The variables, checked against the hash in their file's name."""
    path = Path(folder, name)
    if not _WEIGHTS.fullmatch(name) or _weights_name(read_bytes(path)) != name:
        raise InputError(f"{path}: damaged: its content does not match its hash")
    return unpack(path, like)


def _weights_name(content: bytes) -> str:
    return f"weights-{hashlib.sha256(content).hexdigest()[:16]}.safetensors"
