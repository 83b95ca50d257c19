"""The first rows of large files, as small files of the same format, for a quick look."""

import codecs
import io
import json
import re
from dataclasses import replace

import pandas as pd
import pyarrow as pa

from lfc_jax.io.formats.records import Json, is_json
from lfc_jax.io.sources.archives import decompressing, is_archive, plain_name
from lfc_jax.io.sources.files import PARQUET, ZIP, Held, binary, hold, is_file, opening
from lfc_jax.io.sources.parts import Part, Parts, Source, gather

HEAD_BYTES = 500_000
HEAD_ROWS = 20_000

_FEWEST_BYTES = 50_000
_MOST_FILES = 300
_SPACE = re.compile(r"[\s,:]*")


def head_of(source: Source) -> Parts:
    """The source with each large file cut after a whole row. A workbook is never cut."""
    # A compressed file would be unpacked whole to see whether it is an archive.
    given = source if isinstance(source, list | tuple) else [source]
    if not isinstance(source, Parts) and all(map(_is_one_table, given)):
        found = Parts(" and ".join(map(str, given)), [Part(str(x), x) for x in given if is_file(x)])
    else:
        found = gather(source, "annotations")
    # Files of one name belong together, as a text and its annotations do.
    stems = list(dict.fromkeys(plain_name(part.name).with_suffix("") for part in found.parts))
    first = set(stems[:_MOST_FILES])
    parts = [part for part in found.parts if plain_name(part.name).with_suffix("") in first]
    if not any(plain_name(part.name).suffix == ".ann" for part in parts):
        size = max(HEAD_BYTES // len(parts), _FEWEST_BYTES)
        parts = [_cut(part, size) for part in parts]
    is_whole = len(parts) == len(found.parts)
    is_whole = is_whole and all(x is y for x, y in zip(parts, found.parts, strict=True))
    return replace(found, parts=parts, is_sample=found.is_sample or not is_whole)


def _is_one_table(source: object) -> bool:
    if not is_file(source) or isinstance(source, Held) or hold(source) is not source:
        return False
    with opening(source) as path:
        if path.is_dir():
            return False
    with decompressing(source) as stream:
        return not is_archive(stream.read(512))


def _cut(part: Part, size: int) -> Part:
    """The part itself, if it is small."""
    file = part.content
    if isinstance(file, pd.DataFrame):
        return part._replace(content=file.iloc[:HEAD_ROWS]) if len(file) > HEAD_ROWS else part
    if not is_file(file):
        return part
    while True:
        with decompressing(file) as stream:
            data = stream.read(size + 1)
        if len(data) <= size or data.startswith(ZIP):
            return part
        if data.startswith(PARQUET):
            return part._replace(content=Held(part.name, x)) if (x := _parquet(part)) else part
        if head := _whole_rows(data):
            return part._replace(content=Held(part.name, head))
        size *= 8  # A single record may be longer than the usual sample.


def _parquet(part: Part) -> bytes:
    """The first rows. Nothing for a file that is short, or whose reader must say what is wrong."""
    import pyarrow.parquet as pq

    file = part.opened()
    assert is_file(file)
    try:
        with binary(file) as opened:
            whole = pq.ParquetFile(opened, buffer_size=HEAD_BYTES, pre_buffer=False)
            if whole.metadata.num_rows <= HEAD_ROWS:
                return b""
            rows = pa.Table.from_batches([next(whole.iter_batches(HEAD_ROWS))])
        pq.write_table(rows, head := io.BytesIO())
    except (pa.ArrowException, OSError):
        return b""
    return head.getvalue()


def _whole_rows(data: bytes) -> bytes:
    """Text up to the end of its last whole row or record, or nothing if it has too few."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        data = data.decode("utf-16", "ignore").encode()
    if is_json(data.removeprefix(codecs.BOM_UTF8)):
        return _whole_records(data.decode("utf-8-sig", "ignore"))
    ends = [found.end() for found in re.finditer(rb"\r\n|\r|\n", data)]
    if len(ends) < 3:
        return b""
    # An odd number of quotation marks means that a line ends inside a cell.
    whole = (end for end in reversed(ends[-200:]) if data.count(b'"', 0, end) % 2 == 0)
    return data[: next(whole, ends[-1])]


def _whole_records(text: str) -> bytes:
    try:
        values = _members(text, 0)
    except RecursionError:
        return b""
    return "\n".join(map(json.dumps, values)).encode()


def _members(text: str, at: int, *, in_object: bool = False) -> list[Json]:
    """The whole values from ``at`` to where the text is cut. An object's keys are among them.

    The value that is cut is left out if it is one of several records. If it is what wraps the
    records, those of them that are whole are kept.
    """
    decoder, values = json.JSONDecoder(), list[Json]()
    while (at := _skip(text, at)) < len(text):
        try:
            value, at = decoder.raw_decode(text, at)
        except ValueError:
            break
        values.append(value)
    records = [x for x in values if isinstance(x, dict if text[at : at + 1] == "{" else list)]
    is_wrapper = len(records) < (3 if in_object else 1)
    if is_wrapper and text[at : at + 1] in ("[", "{"):
        inner = _members(text, at + 1, in_object=text[at] == "{")
        if text[at] == "[":
            closed: Json = inner
        else:
            closed = {str(key): x for key, x in zip(inner[::2], inner[1::2], strict=False)}
        if closed:
            values.append(closed)
    return values


def _skip(text: str, at: int) -> int:
    found = _SPACE.match(text, at)
    return found.end() if found else at
