"""The files that a run has read. No output may replace one, and no report names their folders."""

import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path, PurePath


@dataclass(eq=False, repr=False)
class FilesRead:
    """What `recording` collects."""

    paths: dict[str, str] = field(default_factory=dict)
    """Each full path, by the way in which it was written."""
    piped: set[tuple[int, int]] = field(default_factory=set)
    """The size and the checksum of what came down each pipe, whose source has no known path."""

    def includes(self, path: Path) -> bool:
        """Whether this file was read, under any name or through a pipe."""
        found = path.stat()
        for other in self.paths.values():
            with suppress(OSError, ValueError):
                if os.path.samestat(found, os.stat(other)):  # noqa: PTH116  (It is quicker.)
                    return True
        checksums = {checksum for size, checksum in self.piped if size == found.st_size}
        return bool(checksums) and zlib.crc32(path.read_bytes()) in checksums

    def without_folders(self, text: str) -> str:
        """The text, with only the last step of each path. A file in a folder keeps that folder.

        >>> read = FilesRead(dict.fromkeys(["/home/ann/in", "/home/ann/in/a.csv", "../g.csv"], ""))
        >>> read.without_folders("Read /home/ann/in/a.csv and ../g.csv, with the class yes/no.")
        'Read in/a.csv and g.csv, with the class yes/no.'
        """
        named = [path for path in self.paths if path.rstrip("/").rpartition(os.sep)[2] in text]
        # Messages name some files as pathlib spells them, without a doubled or a final slash.
        named += [str(PurePath(path)) for path in named]
        if not (named := [path for path in named if PurePath(path).parent.parts]):
            return text
        pattern = "|".join(map(re.escape, sorted(named, key=len)))
        return re.sub(rf"(?<![\w./\\-])({pattern})(?![\w-])", lambda x: PurePath(x[0]).name, text)


_RECORD: ContextVar[FilesRead | None] = ContextVar("files_read", default=None)


@contextmanager
def recording() -> Iterator[FilesRead]:
    """Collect the files that a block, or a function that this decorates, reads.

    Unless it fails, they count for the blocks around it too.
    """
    outer = _RECORD.get()
    token = _RECORD.set(read := FilesRead())
    try:
        yield read
    finally:
        _RECORD.reset(token)
    if outer is not None:
        outer.paths |= read.paths
        outer.piped |= read.piped


@contextmanager
def unrecorded() -> Iterator[None]:
    """Keep no record within the block, which only looks at what an output would replace."""
    token = _RECORD.set(None)
    try:
        yield
    finally:
        _RECORD.reset(token)


def files_so_far() -> FilesRead:
    """The record of the innermost `recording`, which may still grow."""
    return _RECORD.get() or FilesRead()


def note_read(*paths: str | os.PathLike[str]) -> None:
    """Add files or folders to the record, if one is being kept."""
    if (read := _RECORD.get()) is not None:
        for path in (os.fspath(one) for one in paths):
            with suppress(OSError):  # The working folder may be gone.
                read.paths[path] = os.path.abspath(os.path.expanduser(path))  # noqa: PTH100, PTH111


def note_piped(content: bytes) -> None:
    """Add what came down a pipe to the record, if one is being kept."""
    if (read := _RECORD.get()) is not None:
        read.piped.add((len(content), zlib.crc32(content)))
