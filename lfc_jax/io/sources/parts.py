"""What a source stands for: a file, a frame, a folder, an archive, or a list of any of those.

A folder may also hold tables that are no annotations, such as gold labels and our own outputs.
"""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath
from typing import NamedTuple, Protocol, TypeGuard, cast

import pandas as pd

from lfc_jax.errors import InputError, count, first_few
from lfc_jax.io.sources.archives import decompressed, members, plain_name
from lfc_jax.io.sources.files import File, Held, PathLike, first_bytes, hold, is_file, opening

# Old spreadsheets are among them so as to be refused, and not passed over.
_DATA = re.compile(
    r"\.(csv|tsv|tab|txt|json|jsonl|ndjson|parquet|pq|xls[xmb]?|ods|conll\w*|iob2?|bio|npy|ann|manifest)$",
    re.I,
)
_HIDDEN = re.compile(r"\.[^.]|~\$|__MACOSX$|_temporary$")
_LOCK = re.compile(r"(^|[/\\])\.[^/\\]+\.lock$")  # A saved fit has one beside it.
_ABOUT = re.compile(r"(read_?me|licen[cs]e|changelog)\b", re.I)
OURS = "it is this program's own output"

_COMPANION = re.compile(r"(gold|truth|ground.?truth|audit|features)([\W_].*)?|.*[\W_]gold", re.I)
_STORED = re.compile(rb'\{\s*"format":\s*"lfc-jax')
# The columns that only a table of ours has together.
_OUTPUTS = (
    {"item", "label", "confidence", "annotations"},
    {"item", "annotations", "gain"},
    {"item", "score", "lower", "upper", "rank"},
    {"item", "position", "token", "label"},
    {"worker", "annotations", "flag"},
    {"worker", "annotations", "mean_gate"},
    {"answers", "items", "checked"},
)


class ArrowFrame(Protocol):
    """An Arrow table or a Polars frame. Polars is known by its methods, and is never imported."""

    def __arrow_c_stream__(self, requested_schema: object = None) -> object: ...


class LazyFrame(Protocol):
    """A Polars query."""

    def collect(self) -> object: ...


Frame = pd.DataFrame | ArrowFrame


class Part(NamedTuple):
    """One file or frame. ``inside`` is its path in the folder or archive where it was found."""

    name: str
    content: Frame | File
    inside: PurePath | None = None

    def opened(self) -> Frame | File:
        """The frame, or the file as a format's reader takes it."""
        return decompressed(self.content) if is_file(self.content) else self.content


@dataclass
class Parts:
    """The files and frames of a source, with notes on those that are passed over."""

    name: str
    parts: list[Part]
    notes: list[str] = field(default_factory=list)
    content: str | None = None
    """The columns that hold the items' content, as ``--features`` names them."""
    is_sample: bool = False
    """Whether the parts are only the first rows of the files."""

    def __str__(self) -> str:
        return self.name


One = Frame | LazyFrame | File
Source = One | Sequence[One] | Parts


def is_frame(source: object) -> TypeGuard[Frame]:
    """Whether this is a table in memory, of pandas, Polars or Arrow."""
    is_arrow = hasattr(type(source), "schema") and hasattr(source, "__arrow_c_stream__")
    return is_arrow or isinstance(source, pd.DataFrame)


def collected(source: object) -> object:
    """Run a lazy query, so that its rows can be read again. Anything else stays as it is."""
    if isinstance(source, pd.DataFrame | pd.Series) or not hasattr(source, "collect_schema"):
        return source
    return source.collect() if hasattr(source, "collect") else source


def gather(source: object, what: str, also: tuple[str, ...] = ()) -> Parts:
    """A list stays in its order, and a folder's files are in the order of their names.

    Besides a folder's tables, the files that end in one of ``also`` are taken.
    """
    if isinstance(source, Parts):
        return replace(source, notes=list(source.notes))
    is_list = isinstance(source, list | tuple)
    sources = source if isinstance(source, list | tuple) else [source]
    if not sources:
        raise InputError(f"the list of {what} is empty")
    found, names, seen = Parts("", []), [], set()
    for number, one in enumerate(sources, 1):
        if is_frame(one := collected(one)):
            names.append(f"{what} frame {number}" if is_list else f"the {what} frame")
            found.parts.append(Part(names[-1], one))
            continue
        if not is_file(one):
            raise InputError(
                f"{what} must be a path, a pandas or Polars DataFrame, an Arrow table, or a list "
                f"of those; got {'a list with ' * is_list}{type(one).__name__}"
            )
        file = hold(one)
        names.append(str(file))
        for key, part in _expand(file, found.notes, len(sources) == 1, also):
            if key in seen:
                found.notes.append(f"Read {part.name} once, though it was given twice.")
            else:
                seen.add(key)
                found.parts.append(part)
    names = list(dict.fromkeys(names))
    found.name = (
        " and ".join(names) if len(names) < 3 else f"{names[0]} and {len(names) - 1} others"
    )
    return found


def one_file(path: File, what: str) -> File:
    """The content of a source that cannot be several files."""
    parts = gather(path, what).parts
    if len(parts) > 1:
        raise InputError(
            f"{path}: holds {first_few(part.inside for part in parts)}; give one as the {what}"
        )
    return cast(File, parts[0].opened())


def is_data(inside: str) -> bool:
    """Whether a file in a folder or an archive is read.

    >>> [is_data(name) for name in ("a/b.csv.gz", ".git/b.csv", "~$b.xlsx", "README.txt", "b.png")]
    [True, False, False, False, False]
    """
    path = plain_name(inside)
    return bool(_DATA.search(path.name)) and not (_is_hidden(inside) or _ABOUT.match(path.name))


def _is_hidden(inside: str) -> bool:
    return any(_HIDDEN.match(step) for step in PurePath(inside).parts)


def _expand(
    file: File, notes: list[str], alone: bool, also: tuple[str, ...]
) -> list[tuple[object, Part]]:
    """The parts, each with a key that is the same however its path is written."""
    key = _identity(file)
    offered: list[str] = []

    def is_wanted(name: str) -> bool:
        offered.append(name)
        return is_data(name) or (name.lower().endswith(also) and not _is_hidden(name))

    if not isinstance(file, Held) and Path(str(key)).is_dir():
        inner: Mapping[str, File] = {n: Path(file, n) for n in filter(is_wanted, _walk(file))}
        keys: list[object] = [_identity(one) for one in inner.values()]
    else:
        content = decompressed(file)
        if (packed := members(content, is_wanted)) is None:
            # Of many compressed files, only one at a time is in memory.
            return [(key, Part(str(file), content if alone else file))]
        if not packed and len(shown := [n for n in offered if not _is_hidden(n)]) == 1:
            packed = members(content, shown[0].__eq__)
        inner = packed or {}
        keys = [(key, name) for name in inner]
    others = [name for name in offered if name not in inner and not _LOCK.search(name)]
    if not inner:
        holds = f", only {first_few(others)}; name the files" if others else ""
        raise InputError(f"{file}: holds no CSV, JSON, Parquet, xlsx or CoNLL file{holds}")
    if others:
        notes.append(
            f"Passed over {count(len(others), 'file')} in {file} as hidden or no table: "
            f"{first_few(sorted(others, key=_is_hidden))}."
        )
    parts = [Part(str(one), one, PurePath(name)) for name, one in inner.items()]
    return list(zip(keys, parts, strict=True))


def _identity(file: File) -> object:
    if isinstance(file, Held):
        return file
    with opening(file) as path:
        return path.resolve()


def _walk(folder: PathLike) -> list[str]:
    """Paths inside a folder, with ``day2`` before ``day10``. A hidden folder is not entered."""

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: cannot be read: {error.strerror}") from error

    found = []
    with opening(folder) as top:
        for where, folders, files in os.walk(top, onerror=refuse):
            closed = [n for n in folders if _HIDDEN.match(n) or Path(where, n).is_symlink()]
            folders[:] = set(folders) - set(closed)
            here = Path(where).relative_to(top)
            found += [str(here / n) for n in files] + [f"{here / n}/" for n in closed]
    return sorted(found, key=lambda name: (re.sub(r"\d+", lambda n: n[0].zfill(20), name), name))


def stray_name(part: Part) -> str:
    """Why a file is passed over before it is read, or nothing."""
    if _COMPANION.fullmatch(plain_name(part.name).stem):
        return "by its name it holds no annotations; name it beside the folder if it does"
    start = first_bytes(part.content, 40) if is_file(part.content) else b""
    return OURS if _STORED.match(start) else ""


def stray_text(file: File) -> str:
    """Likewise for a file that is not read as a table."""
    header = first_bytes(file, 2000).partition(b"\n")[0].decode(errors="replace")
    return OURS if is_stray(re.split(r"[,\t]", header.strip())) else ""


def is_stray(columns: Iterable[object]) -> bool:
    """Whether this program wrote a table with these columns."""
    names = set(columns)
    is_predicted = {"item", "label", "confidence"} <= names and "worker" not in names
    has_classes = any(str(name).startswith("p_") for name in names)
    return (is_predicted and has_classes) or any(ours <= names for ours in _OUTPUTS)
