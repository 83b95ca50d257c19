"""brat's standoff files: a folder for each worker, with a ``.ann`` beside each ``.txt``."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import NamedTuple

import pandas as pd

from lfc_jax.errors import InputError, count, first_few
from lfc_jax.io.exports.doccano import DOCUMENT
from lfc_jax.io.sources.archives import plain_name
from lfc_jax.io.sources.files import Held, is_file, read_bytes
from lfc_jax.io.sources.parts import Part, Parts
from lfc_jax.io.table import Origins, Table

_ENTITY = re.compile(r"T\S*\t(\S+) (\d+ \d+(?:;\d+ \d+)*)(?:\t(.*))?")
_OTHER = re.compile(r"[REAMN#*]\S*\t")


class Entity(NamedTuple):
    """A line of an ``.ann`` file that marks text. ``quote`` joins its fragments with spaces."""

    line: int
    kind: str
    fragments: list[tuple[int, int]]
    quote: str

    def fits(self, text: str) -> bool:
        found = " ".join(text[start:end] for start, end in self.fragments)
        in_range = all(start <= end <= len(text) for start, end in self.fragments)
        return in_range and (not self.quote or found.split() == self.quote.split())


def holds_brat(source: Parts) -> bool:
    """Whether any of the files is brat's."""
    return any(map(_is_standoff, source.parts))


def read_brat(source: Parts) -> Table:
    """A row for each worker and line of text, with the ``spans`` counted from the line's start."""
    standoff = list(filter(_is_standoff, source.parts))
    others = {str(plain_name(x.name)): x for x in source.parts if not _is_standoff(x)}
    rows, lines, changes = [], list[list[int]](), Counter[str]()
    marked = [list(_entities(part, changes)) for part in standoff]
    texts = [
        _marked_text(part, _text_file(part, others), entities)
        for part, entities in zip(standoff, marked, strict=True)
    ]
    paths = [plain_name(part.name).with_suffix("") for part in standoff]
    for worker, document, text, entities in zip(*_names(paths, texts), texts, marked, strict=True):
        changes["Read {} with gaps as a span for each fragment."] += sum(
            len(entity.fragments) > 1 for entity in entities
        )
        spans = [(*place, entity.kind) for entity in entities for place in entity.fragments]
        lines.append([])
        for number, line in enumerate(re.finditer(r"([^\r\n]*)(?:\r\n|\r|\n|$)", text), 1):
            start, end = line.span(1)
            if line[1].strip():
                own = [
                    [max(first, start) - start, min(past, end) - start, kind]
                    for first, past, kind in spans
                    if max(first, start) < min(past, end)
                ]
                rows.append((f"{document}:{number}", document, worker, line[1], own))
                lines[-1].append(number)
    if not rows:
        raise InputError(f"{source.name}: brat's texts are all empty")
    notes = [what.format(count(n, "annotation")) for what, n in changes.items() if n]
    if others:
        notes.append(f"Passed over {count(len(others), 'file')} with no .ann: {first_few(others)}.")
    files = [f"{path}.txt" for path in paths]
    return Table(
        source.name,
        pd.DataFrame(rows, columns=["item", DOCUMENT, "worker", "text", "spans"], dtype=object),
        remarks=[*source.notes, *notes],
        unit="line",
        origins=Origins(files, ["line"] * len(files), list(map(pd.Index, lines))),
        layout="brat's standoff files",
        content=source.content,
        is_sample=source.is_sample,
    )


def _is_standoff(part: Part) -> bool:
    return is_file(part.content) and plain_name(part.name).suffix == ".ann"


def _names(paths: list[PurePath], texts: list[str]) -> tuple[list[str], list[str]]:
    """Each file's worker and document. The workers' folders are those that share most texts."""
    parts = [path.parts for path in paths]
    shared = 0
    while all(len(x) > shared + 1 and x[shared] == parts[0][shared] for x in parts):
        shared += 1
    parts = [x[shared:] for x in parts]
    if not (levels := range(min(map(len, parts)) - 1)):
        return [path.parent.name or "brat" for path in paths], ["/".join(x) for x in parts]

    def documents(level: int) -> list[str]:
        return ["/".join(x[:level] + x[level + 1 :]) for x in parts]

    level = min(levels, key=lambda level: len(set(zip(documents(level), texts, strict=True))))
    return [x[level] for x in parts], documents(level)


def _text_file(part: Part, others: dict[str, Part]) -> Part:
    """The text among the source's files, or beside a ``.ann`` that was named alone."""
    name = str(plain_name(part.name).with_suffix(".txt"))
    if name in others:
        return others.pop(name)
    if isinstance(part.content, Held) or not Path(name).is_file():
        raise InputError(f"{part.name}: brat keeps the text in {name}, which is missing")
    return Part(name, name)


def _decoded(part: Part) -> str:
    file = part.opened()
    assert is_file(file)
    try:
        return read_bytes(file).decode()
    except UnicodeDecodeError as error:
        raise InputError(f"{part.name}: is not in UTF-8, as brat's files are") from error


def _entities(part: Part, changes: Counter[str]) -> Iterator[Entity]:
    for number, line in enumerate(re.split(r"\r\n|\r|\n", _decoded(part).lstrip("\ufeff")), 1):
        if found := _ENTITY.fullmatch(line.strip()):
            edges = [pair.split() for pair in found[2].split(";")]
            yield Entity(number, found[1], [(int(a), int(b)) for a, b in edges], found[3] or "")
        elif _OTHER.match(line):
            changes["Not read: {} of relations, events, attributes or notes."] += 1
        elif line.strip():
            raise InputError(
                f"{part.name}, line {number}: {first_few([line])} is not brat's standoff"
            )


def _marked_text(part: Part, text_file: Part, entities: list[Entity]) -> str:
    """The text as the offsets count it, even if its line ends were changed or it gained a mark."""
    raw = _decoded(text_file)
    unix = re.sub(r"\r\n?", "\n", raw.lstrip("\ufeff"))
    forms = raw, raw.lstrip("\ufeff"), unix, unix.replace("\n", "\r\n")
    text = max(forms, key=lambda form: sum(entity.fits(form) for entity in entities))
    for entity in entities:
        if not entity.fits(text):
            raise InputError(
                f"{part.name}, line {entity.line}: {text_file.name} does not have "
                f"{first_few([entity.quote])} at these offsets; it may have been edited since"
            )
    return text
