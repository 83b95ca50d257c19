"""Turn a file's bytes into text. chardet tells the encoding, unless the user does."""

import codecs
import re
from typing import NamedTuple

from lfc_jax.errors import InputError, first_few
from lfc_jax.io.sources.files import NPY, PARQUET, ZIP, File, read_bytes

_BINARY = {
    ZIP: "a workbook or a zip archive",
    PARQUET + b"\x15": "a Parquet file",
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel workbook",
    NPY: "a NumPy array",
}
_UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"]
# A few accents do not tell these from Windows-1252, which is far commoner. See docs/files.md.
_TOO_LIKE_WESTERN = ["cp1250", "cp1257", "cp1258"]
_NOT_ASCII = re.compile(r"[^\0-\x7f]")
_GAP = re.compile(r'[\s,;"]')


class Encoding(NamedTuple):
    """What the user said of a file's encoding."""

    name: str | None = None
    shared: bool = False
    """The name is for several files, so it holds for those that are not in UTF-8 or UTF-16."""
    remedy: str = "name its encoding with --encoding, such as cp1250"


NO_FLAG = Encoding(remedy="save it as UTF-8")


class Text(NamedTuple):
    """UTF-8 with ``\\n`` for every line end, and a note if the file was in another encoding."""

    data: bytes
    notes: list[str]


class EmptyError(InputError):
    """A file holds no rows. One of several may be passed over for that."""


def detect(data: bytes, named: str | None = None) -> str | None:
    """The encoding, or None if this is no text. Only Unicode can stand against a ``named`` one."""
    import chardet

    return chardet.detect(
        data,
        max_bytes=len(data),
        encoding_era=chardet.EncodingEra.ALL if named else chardet.EncodingEra.MODERN_WEB,
        include_encodings=[*_UNICODE, named] if named else None,
        exclude_encodings=None if named else _TOO_LIKE_WESTERN,
        prefer_superset=not named,
        no_match_encoding=named,
    )["encoding"]


def read_text(file: File) -> str:
    """The text of a file that no flag describes."""
    return read_utf8(file, NO_FLAG).data.decode()


def read_utf8(file: File, encoding: Encoding) -> Text:
    """A file of plain ASCII is UTF-8 already, and is not copied."""
    data, notes = read_bytes(file), list[str]()
    for magic, kind in _BINARY.items():
        if data.startswith(magic):
            raise InputError(f"{file}: this is {kind}, not text; save it as CSV")
    if data and (encoding.name is not None or not data.isascii() or b"\0" in data):
        data, notes = _decode(file, data, encoding)
        if b"\0" in data:
            line = data.count(b"\n", 0, data.index(b"\0")) + 1
            raise InputError(f"{file}: this is not a text file: line {line} holds NUL bytes")
    data = data.rstrip(b"\x1a")  # DOS tools end a file with Ctrl-Z.
    if b"\r" in data:
        data = data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if not data or data.isspace():
        raise EmptyError(f"{file}: the file is empty")
    return Text(data, notes)


def _decode(file: File, data: bytes, encoding: Encoding) -> Text:
    name = encoding.name
    try:
        if name is None or encoding.shared:
            name = detect(data, name)
    except ValueError as error:
        raise _unknown(file, name) from error
    if name is None:
        raise InputError(f"{file}: this is not a text file; if it is one, {encoding.remedy}")
    try:
        text, codec = data.decode(name), codecs.lookup(name).name
        is_utf8 = codec.startswith("utf-8")
        # Joining files leaves their byte-order marks inside.
        utf8 = (data if is_utf8 else text.encode()).replace(codecs.BOM_UTF8, b"")
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(name, "replace").count("\n") + 1
        raise InputError(
            f"{file}, line {line}: not valid {name.upper()}; mend it, or {encoding.remedy}"
        ) from error
    except (LookupError, ValueError) as error:
        raise _unknown(file, name) from error
    if is_utf8 or utf8 == data:
        return Text(utf8, [])
    if encoding.name is not None or codec.startswith("utf-"):
        return Text(utf8, [f"Read {file} as {name.upper() if codec.startswith('utf-') else name}."])
    return Text(
        utf8, [f"Read {file} as {name}. If {_first_accent(text)} is garbled, {encoding.remedy}."]
    )


def _unknown(file: File, name: str | None) -> InputError:
    return InputError(
        f"--encoding: cannot read {file} as {name!r}; try one such as utf-8, cp1252 or cp1251"
    )


def _first_accent(text: str) -> str:
    """The first word that shows whether the encoding is right."""
    at = found.start() if (found := _NOT_ASCII.search(text)) else 0
    word = _GAP.split(text[max(at - 15, 0) : at])[-1] + text[at]
    return first_few([word + _GAP.split(text[at + 1 : at + 15])[0]])
