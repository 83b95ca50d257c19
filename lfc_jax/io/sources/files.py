"""The bytes of a user's file, whether it lies on the disk or came down a pipe."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import IO, TextIO, TypeGuard

from lfc_jax.data.files_read import note_piped, note_read
from lfc_jax.errors import InputError
from lfc_jax.io.limits import MAX_TEXT_BYTES, check_limit

PathLike = str | os.PathLike[str]

ZIP, PARQUET, NPY = b"PK\x03\x04", b"PAR1", b"\x93NUMPY"
STANDARD_INPUT = "standard input"

_BLOCK = 1 << 24


@dataclass(frozen=True, eq=False)
class Held:
    """A file's content in memory, where it can be read again: a pipe's, or an archive's."""

    name: str
    content: bytes = field(repr=False)

    def __str__(self) -> str:
        return self.name


File = PathLike | Held


def is_file(source: object) -> TypeGuard[File]:
    """Whether this names a file, and is no table or array itself."""
    return isinstance(source, str | os.PathLike | Held)


@contextmanager
def opening(path: PathLike) -> Iterator[Path]:
    """Yield the path to read, and say why if that fails."""
    try:
        yield Path(os.path.expanduser(path))  # noqa: PTH111  (Path's own fails on ~$book.xlsx)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror or error}") from error


@contextmanager
def binary(file: File) -> Iterator[IO[bytes]]:
    """Yield the file, open at its start."""
    if not isinstance(file, Held):
        note_read(file)
    with _opened(file) as opened:
        yield opened


@contextmanager
def _opened(file: File) -> Iterator[IO[bytes]]:
    if isinstance(file, Held):
        yield io.BytesIO(file.content)
    else:
        with opening(file) as path, path.open("rb") as opened:
            yield opened


def hold(file: File) -> File:
    """Read a pipe to its end, since it can be read only once. ``-`` is standard input."""
    if isinstance(file, Held):
        note_read(file.name)
        return file
    if os.fspath(file) == "-":
        held = _standard_input(sys.stdin)
        note_read("/dev/stdin")
    else:
        note_read(file)
        with opening(file) as path:
            if path.is_file() or path.is_dir():
                return file
            with path.open("rb") as pipe:
                content = read_at_most(file, pipe, MAX_TEXT_BYTES, "save it as Parquet")
        held = Held(str(file), content)
    note_piped(held.content)
    return held


@lru_cache(maxsize=1)
def _standard_input(stream: TextIO | None) -> Held:
    if stream is None or stream.isatty() or not hasattr(stream, "buffer"):
        raise InputError(f"- means {STANDARD_INPUT}, and nothing is piped into it")
    with opening(STANDARD_INPUT):
        content = read_at_most(STANDARD_INPUT, stream.buffer, MAX_TEXT_BYTES, "save it as Parquet")
    return Held(STANDARD_INPUT, content)


def read_at_most(
    name: object, stream: IO[bytes], most: int, remedy: str, what: str = "bytes"
) -> bytes:
    """A stream of unknown length, which is refused as soon as it passes the limit."""
    content = io.BytesIO()
    while block := stream.read(min(_BLOCK, most + 1)):
        content.write(block)
        if content.tell() > most:
            raise InputError(f"{name}: has more than {most:,} {what}, which is the most; {remedy}")
    return content.getvalue()


def read_bytes(file: File) -> bytes:
    """The content of a file, or an error that says why it cannot be read."""
    if isinstance(file, Held):
        return file.content
    note_read(file)
    with opening(file) as path:
        check_limit(file, path.stat().st_size, MAX_TEXT_BYTES, "bytes", "save it as Parquet")
        return path.read_bytes()


def first_bytes(file: File, size: int = 8) -> bytes:
    """How a file begins. A pipe must be held first. A file that is only looked at is not read."""
    with _opened(file) as opened:
        return opened.read(size)
