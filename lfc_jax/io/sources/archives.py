"""Compressed files, and zip and tar archives. Their first bytes tell which, and not their names."""

import bz2
import gzip
import io
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import PurePath
from typing import IO, TypeVar, cast

import pyarrow as pa

from lfc_jax.errors import InputError
from lfc_jax.io.limits import MAX_UNPACKED_BYTES, check_limit
from lfc_jax.io.sources.files import ZIP, File, Held, binary, first_bytes, read_at_most

_STREAMS: dict[str, tuple[bytes, Callable[[IO[bytes]], io.BufferedIOBase]]] = {
    "gzip": (rb"\x1f\x8b", gzip.open),
    "bzip2": (rb"BZh[1-9](1AY&SY|\x17rE8P)", bz2.open),
    "xz": (rb"\xfd7zXZ\0", lzma.open),
    "zstd": (
        rb"\x28\xb5\x2f\xfd|[P-_]\*M\x18",
        lambda file: io.BufferedReader(pa.CompressedInputStream(file, "zstd")),
    ),
}
_ZIPS, _TARS = (ZIP, b"PK\x05\x06"), (b"ustar\x0000", b"ustar  \0")
_Member = TypeVar("_Member")
_PACKED = re.compile(r"\.(gz|gzip|bz2|xz|zst|zstd)$", re.I)
# zipfile raises RuntimeError for a password, and for a method that it lacks.
_DAMAGED = (OSError, EOFError, ValueError, RuntimeError, zlib.error, lzma.LZMAError)
_BYTES, _REMEDY = "bytes when unpacked", "unpack it first"


def plain_name(file: object) -> PurePath:
    """A file's path, less the extension of its compression.

    >>> plain_name("votes.jsonl.gz").suffix
    '.jsonl'
    """
    return PurePath(_PACKED.sub("", str(file)))


@contextmanager
def decompressing(file: File) -> Iterator[IO[bytes]]:
    """Yield a stream of the file's content, whether it is compressed or not."""
    kind = _compression(file)
    with binary(file) as opened:
        if kind is None:
            yield opened
        else:
            with _unpacking(file, kind), _STREAMS[kind][1](opened) as stream:
                yield cast(IO[bytes], stream)


def decompressed(file: File) -> File:
    """The file itself, or its content if it is compressed."""
    if _compression(file) is None:
        return file
    with decompressing(file) as stream:
        return Held(str(file), read_at_most(file, stream, MAX_UNPACKED_BYTES, _REMEDY, _BYTES))


def is_archive(start: bytes) -> bool:
    """Whether a file begins as a zip or a tar archive does."""
    return start.startswith(_ZIPS) or start[257:265] in _TARS


def members(file: File, is_wanted: Callable[[str], bool]) -> dict[str, File] | None:
    """The wanted files in an archive, by their paths in it. None if it is no archive."""
    start = first_bytes(file, 265)
    if start.startswith(_ZIPS):
        with binary(file) as opened, _unpacking(file, "zip or .xlsx workbook"):
            archive = zipfile.ZipFile(opened)
            if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
                return None  # A spreadsheet.
            zipped = [m for m in archive.infolist() if not m.is_dir() and is_wanted(m.filename)]
            return _extract(file, [(m.filename, m.file_size, m) for m in zipped], archive.open)
    if start[257:] in _TARS:
        with (
            binary(file) as opened,
            _unpacking(file, "tar"),
            tarfile.open(fileobj=opened, mode="r:") as tar,
        ):
            found = [(m.name, m.size, m) for m in tar if m.isfile() and is_wanted(m.name)]
            return _extract(file, found, tar.extractfile)
    return None


def _extract(
    file: File,
    listed: list[tuple[str, int, _Member]],
    open_member: Callable[[_Member], IO[bytes] | None],
) -> dict[str, File]:
    """Into memory, so no name in an archive is ever a path that is written to."""
    check_limit(file, sum(size for _, size, _ in listed), MAX_UNPACKED_BYTES, _BYTES, _REMEDY)
    found: dict[str, File] = {}
    total = 0
    for name, size, member in sorted(listed, key=lambda one: one[0]):
        if name in found:
            raise InputError(f"{file}: holds two files called {name!r}; {_REMEDY}")
        with cast(IO[bytes], open_member(member)) as stream:
            inner = cast(Held, decompressed(Held(f"{file}/{PurePath(name)}", stream.read(size))))
        found[name], total = inner, total + len(inner.content)
        check_limit(file, total, MAX_UNPACKED_BYTES, _BYTES, _REMEDY)
    return found


def _compression(file: File) -> str | None:
    start = first_bytes(file, 10)
    return next((kind for kind, (magic, _) in _STREAMS.items() if re.match(magic, start)), None)


@contextmanager
def _unpacking(file: File, kind: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (*_DAMAGED, zipfile.BadZipFile, tarfile.TarError) as error:
        cause = "it needs a password; unpack it first" if "password" in str(error) else error
        raise InputError(f"{file}: cannot be unpacked as {kind}: {cause}") from error
