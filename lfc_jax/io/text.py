"""Open a user's file, whatever encoding and line ends it was saved with."""

import codecs
import os
from pathlib import Path

from lfc_jax.errors import InputError

PathLike = str | os.PathLike[str]

_BINARY = {
    b"PK\x03\x04": "a workbook or a zip archive",
    b"PAR1": "a Parquet file",
    b"\xd0\xcf\x11\xe0": "an old Excel workbook",
    b"\x1f\x8b": "a gzip archive",
    b"\x93NUMPY": "a NumPy array",
}


def read_bytes(path: PathLike) -> bytes:
    """The content of a file, or an error that says why it cannot be read."""
    try:
        return Path(path).expanduser().read_bytes()
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error


def read_text(path: PathLike) -> str:
    """Decode UTF-8, UTF-16 or Windows-1252, with ``\\n`` for every line end."""
    data = read_bytes(path)
    for magic, kind in _BINARY.items():
        if data.startswith(magic):
            raise InputError(f"{path}: this is {kind}, not text; save it as CSV")
    encoding = _encoding(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        # Reading UTF-8 with one damaged byte as Windows-1252 would garble all its other letters.
        if encoding != "utf-8" or not data.decode("utf-8", "ignore").isascii():
            line = data.count(b"\n", 0, error.start) + 1
            raise InputError(f"{path}, line {line}: not valid {encoding.upper()}") from error
        text = data.decode("cp1252", "replace")
    if "\0" in text:
        raise InputError(f"{path}: this is not a text file: it holds NUL bytes")
    # Joining files leaves their byte-order marks inside; DOS tools end a file with Ctrl-Z.
    text = text.replace("\ufeff", "").rstrip("\x1a").replace("\r\r\n", "\n")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if not text or text.isspace():
        raise InputError(f"{path}: the file is empty")
    return text


def _encoding(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    even, odd = data[0:200:2], data[1:200:2]
    if odd.count(0) > len(odd) / 2 > even.count(0):
        return "utf-16-le"
    if even.count(0) > len(even) / 2 > odd.count(0):
        return "utf-16-be"
    return "utf-8"
