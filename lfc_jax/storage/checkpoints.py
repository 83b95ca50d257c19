"""A sweep's checkpoints: a file for each run, named for its settings and for what it computes.

A name is ``job-member-software.program``, and ``-done`` once the run has finished. The first two
parts hash the settings and the data, and stay the same between releases. ``program`` hashes the
traced computation. Under other ``software``, the same experiment may have another hash. Format 1
has neither.
"""

import uuid
from collections import defaultdict
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import jax

from lfc_jax import __version__
from lfc_jax.data.files_read import note_read
from lfc_jax.errors import InputError, warn
from lfc_jax.io.destinations import make_folder, writing
from lfc_jax.storage.arrays import pack, read_metadata, unpack
from lfc_jax.storage.fingerprints import fingerprint

FORMAT, VERSION = "lfc-jax checkpoint", 2

# Raise it when the package's own code traces to another program. Earlier files are then checked by
# replaying them, where they would otherwise be taken for another experiment's.
_PROGRAM_REVISION = 4

# With this value, the epoch that a resumed run has kept gives way only to a better score.
_NOT_IN_FORMAT_1 = {"lowest_loss": 0.0}


class Foreign(NamedTuple):
    """A file with a member's settings, from other software. Format 1 has blanks for both names."""

    path: Path
    software: str
    program: str
    finished: bool

    @property
    def is_format_1(self) -> bool:
        return not self.software


class Checkpoints:
    """One job's files, in a folder that other jobs may share."""

    def __init__(
        self, folder: Path, job: str, program: str | None, members: Iterable[str], interval: float
    ) -> None:
        """``program`` is None if it cannot be known. ``interval`` is the seconds between saves."""
        self.folder, self.job, self.program, self.interval = folder, job, program, interval
        self._own = f"-{software()}.{program or uuid.uuid4().hex[:16]}"
        if program is None:
            warn(
                f"{folder}: these runs call back into Python, so no checkpoint can be shown to be "
                "theirs, and they will not resume from the ones that they write"
            )
        self._members = set(members)
        note_read(*(self._path(name, done) for name in self._members for done in (False, True)))

    def save(self, name: str, tree: Any, *, finished: bool) -> None:
        make_folder(self.folder)
        metadata = {"format": FORMAT, "version": str(VERSION), "checksum": fingerprint("", tree)}
        with writing(self._path(name, finished)) as file:
            file.write(pack(tree, metadata))
        if finished:
            self._path(name, finished=False).unlink(missing_ok=True)

    def load(self, name: str, like: Any, *, finished: bool) -> Any:
        path = self._path(name, finished)
        return self.read(path, like) if path.exists() else None

    def read(self, path: Path, like: Any) -> Any:
        """A file of any format, or None, with a warning, if it is damaged."""
        try:
            metadata = read_metadata(path)
            tree = unpack(path, like, _NOT_IN_FORMAT_1 if metadata.get("version") == "1" else {})
            if metadata.get("format") != FORMAT:
                raise InputError(f"{path}: not an {FORMAT}")
            if metadata.get("version") != "1" and metadata.get("checksum") != fingerprint("", tree):
                raise InputError(f"{path}: damaged: its content does not match its checksum")
        except InputError as error:
            warn(f"{error}. That run is trained again.")
            return None
        return tree

    def foreign(self) -> dict[str, list[Foreign]]:
        """The files of other software, for the members that have none of their own."""
        found, ours = defaultdict(list), software()
        for path in sorted(self.folder.glob(f"{self.job}-*.safetensors")) if self.program else []:
            _, name, *tag = path.stem.removesuffix("-done").split("-")
            theirs, _, program = "-".join(tag).partition(".")
            if theirs != ours and name in self._members and not self._has(name):
                found[name].append(Foreign(path, theirs, program, path.stem.endswith("-done")))
        return dict(found)

    def _has(self, name: str) -> bool:
        return self._path(name, finished=True).exists() or self._path(name, finished=False).exists()

    def _path(self, name: str, finished: bool) -> Path:
        return (
            self.folder / f"{self.job}-{name}{self._own}{'-done' if finished else ''}.safetensors"
        )


def software() -> str:
    """A name for all that changes a traced program without changing the experiment."""
    versions = [version(package) for package in ("jax", "flax", "optax")]
    return fingerprint([__version__, _PROGRAM_REVISION, *versions, jax.default_backend()], ())[:8]
