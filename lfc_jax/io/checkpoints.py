"""Checkpoints of long work, filed under a fingerprint of everything that decides its result."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jax
import numpy as np

from lfc_jax.io.arrays import pack, unpack
from lfc_jax.io.output import make_folder, replacing

FORMAT = {"format": "lfc-jax checkpoint", "version": "1"}


@dataclass(frozen=True)
class Checkpoints:
    """One job's files in a folder that other jobs may share."""

    folder: Path
    job: str
    interval: float = 30.0

    def save(self, name: str, tree: Any) -> None:
        make_folder(self.folder)
        with replacing(self._path(name)) as draft:
            draft.write_bytes(pack(tree, FORMAT))

    def load(self, name: str, like: Any) -> Any | None:
        return unpack(self._path(name), like, FORMAT) if self._path(name).exists() else None

    def discard(self, name: str) -> None:
        self._path(name).unlink(missing_ok=True)

    def _path(self, name: str) -> Path:
        return self.folder / f"{self.job}-{name}.safetensors"


def fingerprint(settings: object, arrays: Any) -> str:
    """A hash of a ``repr``, less its memory addresses, and of a pytree's values."""
    digest = hashlib.sha256(re.sub(r" at 0x[0-9a-fA-F]+", "", repr(settings)).encode())
    for leaf in jax.tree.leaves(arrays):
        array = np.ascontiguousarray(leaf)
        digest.update(f"{array.dtype}{array.shape}".encode())
        digest.update(array.view(np.uint8).data)
    return digest.hexdigest()[:16]
