"""Open a user's file, whatever encoding and line ends it was saved with."""

import codecs
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lfc_jax.errors import InputError
from lfc_jax.io.limits import MAX_TEXT_BYTES, check_limit

PathLike = str | os.PathLike[str]

ZIP, PARQUET = b"PK\x03\x04", b"PAR1"

_BINARY = {
    ZIP: "a workbook or a zip archive",
    PARQUET + b"\x15": "a Parquet file",
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel workbook",
    b"\x1f\x8b": "a gzip archive",
    b"\x93NUMPY": "a NumPy array",
}


@contextmanager
def opening(path: PathLike) -> Iterator[Path]:
    """Yield the path to read, and say why if that fails."""
    try:
        yield Path(os.path.expanduser(path))  # noqa: PTH111  (Path's own fails on ~$book.xlsx)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror or error}") from error


def read_bytes(path: PathLike) -> bytes:
    """The content of a file, or an error that says why it cannot be read."""
    with opening(path) as file:
        check_limit(path, file.stat().st_size, MAX_TEXT_BYTES, "bytes", "save it as Parquet")
        return file.read_bytes()


def first_bytes(path: PathLike, size: int = 8) -> bytes:
    """How a file begins. Nothing for a pipe, which can be read only once."""
    with opening(path) as file:
        if not file.is_file():
            return b""
        with file.open("rb") as opened:
            return opened.read(size)


def read_text(path: PathLike) -> str:
    """Decode UTF-8, UTF-16 or Windows-1252, with ``\\n`` for every line end."""
    return read_utf8(path).decode()


def read_utf8(path: PathLike) -> bytes:
    """`read_text` as UTF-8. A clean file is not copied."""
    data = read_bytes(path)
    for magic, kind in _BINARY.items():
        if data.startswith(magic):
            raise InputError(f"{path}: this is {kind}, not text; save it as CSV")
    if not data.isascii() or b"\0" in data:
        # Joining files leaves their byte-order marks inside.
        data = _decode(path, data).replace("\ufeff", "").encode()
        if b"\0" in data:
            line = data.count(b"\n", 0, data.index(b"\0")) + 1
            raise InputError(f"{path}: this is not a text file: line {line} holds NUL bytes")
    data = data.rstrip(b"\x1a")  # DOS tools end a file with Ctrl-Z.
    if b"\r" in data:
        data = data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if not data or data.isspace():
        raise InputError(f"{path}: the file is empty")
    return data


def _decode(path: PathLike, data: bytes) -> str:
    encoding = _encoding(data)
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        # Reading UTF-8 with one damaged byte as Windows-1252 would garble all its other letters.
        if encoding != "utf-8" or not data.decode("utf-8", "ignore").isascii():
            line = data.count(b"\n", 0, error.start) + 1
            raise InputError(f"{path}, line {line}: not valid {encoding.upper()}") from error
        return data.decode("cp1252", "replace")


def _encoding(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    even, odd = data[0:200:2], data[1:200:2]
    if odd.count(0) > len(odd) / 2 > even.count(0):
        return "utf-16-le"
    if even.count(0) > len(even) / 2 > odd.count(0):
        return "utf-16-be"
    return "utf-8"
