"""A sweep's checkpoints: a file for each run, named for its settings and for what it computes.

A name is ``job-member-software.program``, and ``-done`` once the run has finished. The first two
parts hash the settings and the data, and stay the same between releases. ``program`` hashes the
traced computation, and can be compared only under the same ``software``. Format 1 has neither.
"""

import uuid
from collections import defaultdict
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jax

from lfc_jax import __version__
from lfc_jax.errors import InputError, count, warn
from lfc_jax.io.destinations import make_folder, writing
from lfc_jax.storage.arrays import pack, read_metadata, unpack
from lfc_jax.storage.fingerprints import fingerprint

FORMAT, VERSION = "lfc-jax checkpoint", 2

# With this value, the epoch that a resumed run has kept gives way only to a better score.
_NOT_IN_FORMAT_1 = {"lowest_loss": 0.0}


class Checkpoints:
    """One job's files, in a folder that other jobs may share."""

    def __init__(
        self, folder: Path, job: str, program: str | None, members: Iterable[str], interval: float
    ) -> None:
        """``program`` is None if it cannot be known. ``interval`` is the seconds between saves."""
        self.folder, self.job, self.interval = folder, job, interval
        self._own = f"-{software()}.{program or uuid.uuid4().hex[:16]}"
        if program is None:
            warn(
                f"{folder}: these runs call back into Python, so no checkpoint can be shown to be "
                "theirs, and they will not resume from the ones that they write"
            )
        self._inherited = self._inherit(list(members))

    def save(self, name: str, tree: Any, *, finished: bool) -> None:
        make_folder(self.folder)
        metadata = {"format": FORMAT, "version": str(VERSION), "checksum": fingerprint("", tree)}
        with writing(self._path(name, finished)) as file:
            file.write(pack(tree, metadata))
        if finished:
            self._path(name, finished=False).unlink(missing_ok=True)

    def load(self, name: str, like: Any, *, finished: bool) -> Any:
        path = self._path(name, finished)
        if not path.exists():
            return None
        try:
            metadata = read_metadata(path)
            tree = unpack(path, like, _NOT_IN_FORMAT_1 if metadata.get("version") == "1" else {})
            if metadata.get("format") != FORMAT:
                raise InputError(f"{path}: not an {FORMAT}")
            if metadata.get("version") != "1" and metadata.get("checksum") != fingerprint("", tree):
                raise InputError(f"{path}: damaged: its content does not match its checksum")
        except InputError as error:
            warn(f"{error}. That run is trained again.")
            self._inherited.pop(name, None)
            return None
        return tree

    def _path(self, name: str, finished: bool) -> Path:
        tag = self._inherited.get(name, self._own)
        return self.folder / f"{self.job}-{name}{tag}{'-done' if finished else ''}.safetensors"

    def _inherit(self, members: list[str]) -> dict[str, str]:
        """The files of other software, for the members that have none of their own.

        A run that resumes from one keeps its name, so that it is never taken for a checked one.
        """
        tags, ours = defaultdict(set), f"-{software()}."
        for path in self.folder.glob(f"{self.job}-*.safetensors"):
            _, name, *tag = path.stem.removesuffix("-done").split("-")
            tags[name].add("".join(f"-{part}" for part in tag))
        others = {
            name: [tag for tag in tags[name] if not tag.startswith(ours)]
            for name in members
            if self._own not in tags[name]
        }
        if unclear := sum(len(found) > 1 for found in others.values()):
            warn(
                f"{self.folder}: training {count(unclear, 'run')} again: other software left "
                "several checkpoints with these settings, and there is no telling which is which"
            )
        inherited = {name: found[0] for name, found in others.items() if len(found) == 1}
        if inherited:
            warn(
                f"{self.folder}: resuming {count(len(inherited), 'run')} that other versions of "
                "lfc-jax or JAX, or another kind of device, saved. The settings and the data "
                "match, but the code cannot be compared: if a loss, a schedule or a module has "
                "changed since, use an empty folder"
            )
        return inherited


def software() -> str:
    """A name for all that changes a traced program without changing the experiment."""
    versions = [version(package) for package in ("jax", "flax", "optax")]
    return fingerprint([__version__, *versions, jax.default_backend()], ())[:8]
