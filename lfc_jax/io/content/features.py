"""The items' inputs: a table of numbers, an ``.npy`` array, texts or images."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from lfc_jax._numerics.rows import lazy
from lfc_jax.data.codes import trimmed
from lfc_jax.data.files_read import note_read
from lfc_jax.data.names import look_up
from lfc_jax.errors import InputError, count, first_few
from lfc_jax.io.columns import is_unnamed, simplify
from lfc_jax.io.content.images import (
    are_images,
    is_image_name,
    list_images,
    match_file_names,
    resolve,
)
from lfc_jax.io.formats.arrow import as_pandas
from lfc_jax.io.formats.matrices import as_matrix, load_npy
from lfc_jax.io.formats.tables import open_table, or_usual
from lfc_jax.io.labels.numbers import looks_numeric, read_numbers
from lfc_jax.io.sources.archives import plain_name
from lfc_jax.io.sources.decoding import NO_FLAG, read_utf8
from lfc_jax.io.sources.files import NPY, PathLike, first_bytes, is_file, opening
from lfc_jax.io.sources.parts import Parts, Source, gather
from lfc_jax.io.table import Table
from lfc_jax.text import tokenize

FeatureSource = Source | np.ndarray | list[str]

_SAMPLE = 200
_NO_VALUE = ["", "na", "n/a", "nan", "null", "none", "?", "-", ".", "#n/a"]


class Tokenised(Sequence[list[str]]):
    """Each text's tokens. They are cut on first use, since a pretrained encoder needs none."""

    def __init__(self, texts: list[str]) -> None:
        self._texts = texts

    @cached_property
    def _tokens(self) -> list[list[str]]:
        return [tokenize(text) for text in self._texts]

    def __len__(self) -> int:
        return len(self._texts)

    def __getitem__(self, index: int) -> list[str]:  # type: ignore[override]
        return self._tokens[index]

    def __iter__(self) -> Iterator[list[str]]:
        return iter(self._tokens)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and self._tokens == list(other)


@dataclass(frozen=True)
class Inputs:
    """``values`` is a matrix of numbers, a list of tokens for each text, or None for images.

    ``raw`` has the texts as they were written, or the images' full paths. Sentences that came as
    tokens have none.
    """

    name: str
    items: pd.Index
    values: Any
    columns: tuple[str, ...] | None = None
    notes: list[str] = field(default_factory=list)
    kind: str = "numbers"
    """One of ``"numbers"``, ``"texts"`` and ``"images"``."""
    raw: list[str] | None = None

    def __post_init__(self) -> None:
        if self.is_text:
            object.__setattr__(self, "kind", "texts")

    @property
    def is_text(self) -> bool:
        """Whether the values are tokens."""
        return isinstance(self.values, list | Tokenised)

    def find(self, items: pd.Index) -> np.ndarray:
        """The row of each of these items, or -1. ``7``, ``7.jpg`` and ``a/7.jpg`` may be one."""
        rows = look_up(self.items, items)
        if (absent := rows < 0).any():
            paths = self.raw if self.kind == "images" else None
            rows = rows.copy()
            rows[absent] = match_file_names(self.items, pd.Index(items)[absent], paths)
            # Two items never share a row: a.jpg is not a.png.
            guessed = absent & (rows >= 0)
            shared = np.bincount(rows[rows >= 0], minlength=len(self.items)) > 1
            rows[guessed] = np.where(shared[rows[guessed]], -1, rows[guessed])
        return rows

    def rows_of(self, items: pd.Index, source: str) -> np.ndarray:
        """The row of each of these items, which ``source`` labels."""
        rows = self.find(items)
        if (rows < 0).any():
            what = "image" if self.kind == "images" else "features"
            raise InputError(
                f"{self.name}: no {what} for {count(int((rows < 0).sum()), 'item')} of {source}: "
                f"{first_few(items[rows < 0])}; its own items are {first_few(self.items, 3)}"
            )
        return rows

    def select(self, items: pd.Index, source: str) -> Self:
        """The inputs of these items, in their order."""
        rows = self.rows_of(items, source)
        raw = None if self.raw is None else [self.raw[row] for row in rows]
        values: object = None
        if isinstance(self.values, Tokenised) and raw is not None:
            values = Tokenised(raw)
        elif self.is_text:
            values = [self.values[row] for row in rows]
        elif self.values is not None:
            values = lazy(self.values)[rows]
        notes = list(self.notes)
        if (unused := len(self.items) - len(rows)) > 0:
            notes.append(f"Left out {count(unused, 'item')} of {self.name}: no label.")
        return replace(self, items=items, values=values, notes=notes, raw=raw)


def read_features(
    source: FeatureSource, item_col: str | None = None, *, wanted: str | None = None
) -> Inputs:
    """Row i of an array, and line i of a ``.txt`` file, is item i, counting from 0.

    ``wanted`` is the kind to take from a table that has columns of several kinds.
    """
    source = as_pandas(source)
    if (strings := _as_strings(source)) is not None:
        name = "the images" if are_images(strings, None) else "the texts"
        items = source.index.rename("item") if isinstance(source, pd.Series) else None
        return from_strings(name, strings, items)
    first = as_pandas(source[0]) if isinstance(source, list | tuple) and source else source
    if not is_file(first) and not isinstance(first, pd.DataFrame | Parts):
        return _from_array("the features array", _as_array(source))
    if isinstance(source, str | os.PathLike) and (images := _from_folder(source)):
        return images
    found = gather(source, "features")
    on_disk = [part.content for part in found.parts if isinstance(part.content, str | os.PathLike)]
    folder = Path(os.path.expanduser(on_disk[0])).parent if on_disk else None  # noqa: PTH111
    if len(found.parts) == 1 and is_file(file := found.parts[0].opened()):
        suffix = plain_name(file).suffix.lower()
        if suffix == ".npy" or first_bytes(file).startswith(NPY):
            return _from_array(str(file), load_npy(file))
        if suffix == ".txt":
            data, notes = read_utf8(file, NO_FLAG)
            lines = [line.removesuffix("\r") for line in data.decode().rstrip("\n").split("\n")]
            inputs = from_strings(str(file), lines, None, folder, lambda i: f"{file}, line {i + 1}")
            return replace(inputs, notes=notes + inputs.notes)
    table = open_table(found, {"item": item_col}, "features")
    table.assign(or_usual(table, {"item": item_col}))
    return _from_table(table, folder, wanted)


def from_strings(
    name: str,
    strings: Sequence[str],
    items: pd.Index | None = None,
    folder: Path | None = None,
    place: Callable[[int], str] | None = None,
) -> Inputs:
    """Images if the strings are their paths, and else texts.

    A relative path starts from ``folder``. ``place`` says where string i stands, for a message.
    """
    strings = list(strings)
    named = pd.RangeIndex(len(strings), name="item") if items is None else items
    if are_images(strings, folder):
        paths = resolve(strings, folder, place or (lambda row: f"{name}, item {named[row]}"))
        return Inputs(name, named, None, kind="images", raw=paths)
    empty = sum(not text or text.isspace() for text in strings)
    notes = [f"Warning: {name} has {count(empty, 'empty text')}."] if empty else []
    return Inputs(name, named, Tokenised(strings), notes=notes, raw=strings)


def _as_strings(source: object) -> list[str] | None:
    """Texts or image paths that are held in memory. Other paths are those of tables."""
    if not isinstance(source, list | pd.Series | np.ndarray):
        return None
    if not (isinstance(source, list) or source.dtype.kind in "OUT") or not len(source):
        return None
    if all(isinstance(x, str) or (isinstance(x, os.PathLike) and is_image_name(x)) for x in source):
        return list(map(str, source))
    return None


def _from_folder(source: PathLike) -> Inputs | None:
    """A folder of images, or one image."""
    note_read(source)
    with opening(source) as path:
        if path.is_file() and is_image_name(path):
            items = pd.Index([path.stem], name="item")
            return Inputs(str(source), items, None, kind="images", raw=[str(path.absolute())])
        if not path.is_dir() or (listed := list_images(path)) is None:
            return None
    items, paths, notes = listed
    return Inputs(str(source), items, None, notes=notes, kind="images", raw=paths)


def _as_array(source: object) -> np.ndarray:
    try:
        return source if isinstance(source, np.memmap) else np.asarray(source)
    except ValueError as error:
        raise InputError("the features array: its rows differ in length") from error


def _from_array(name: str, array: np.ndarray) -> Inputs:
    values = as_matrix(name, array)
    return Inputs(name, pd.RangeIndex(len(values), name="item"), values)


def _from_table(table: Table, folder: Path | None, wanted: str | None) -> Inputs:
    codes, names = table.ids("item")
    items = names[codes]
    if (again := items.duplicated()).any():
        place = table.place(int(again.argmax()))
        raise InputError(f"{place}: item {first_few(items[again][:1])} has features twice")
    cells = table.frame.drop(columns=table.columns["item"].name)
    notes = table.notes()
    # pandas leaves its index behind as a column without a name; a label would leak the answer.
    unused = np.array([is_unnamed(c) or simplify(c) in ("label", "gold") for c in cells], bool)
    if unused.any():
        notes.append(f"Not used as features in {table.name}: {first_few(cells.columns[unused])}.")
        cells = cells.loc[:, ~unused]
    if (content := _content_column(cells, items, folder, wanted)) is not None:
        inputs = from_strings(table.name, trimmed(content).tolist(), items, folder, table.place)
        if others := [column for column in cells if column != content.name]:
            what = "text" if inputs.is_text else "images"
            notes.append(f"Beside the {what}, not used in {table.name}: {first_few(others)}.")
        return replace(inputs, notes=notes + inputs.notes)
    cells = _spread_lists(table, cells)
    names = cells.columns
    if (words := np.array([_holds_words(column) for _, column in cells.items()], bool)).any():
        notes.append(
            f"Warning: not numbers, so not used as features in {table.name}: "
            f"{first_few(cells.columns[words])}."
        )
        cells = cells.loc[:, ~words]
    columns = cells.columns.astype(str)
    if columns.empty:
        among = f" (it has {first_few(names)})" if len(names) else ""
        raise InputError(
            f"{table.name}: there are no feature columns of numbers beside the item{among}; "
            "call a column of texts 'text'"
        )
    if columns.has_duplicates:
        raise InputError(
            f"{table.name}: repeated columns: {first_few(columns[columns.duplicated()])}"
        )
    values, _ = read_numbers(table, cells)
    if (bad := np.isnan(values)).any():
        row, column = map(int, np.argwhere(bad)[0])
        raise InputError(
            f"{table.place(row)}: column {columns[column]!r} holds "
            f"{first_few([cells.iloc[row, column]])}, not a finite number "
            f"(items affected: {first_few(items[bad.any(1)])}); "
            "mend or remove it"
        )
    return Inputs(table.name, items, values, tuple(columns), notes)


def _content_column(
    cells: pd.DataFrame, items: pd.Index, folder: Path | None, wanted: str | None
) -> pd.Series | None:
    """The column of texts or image paths, or None if the table is one of numbers."""
    text = [cells[[name]].iloc[:, 0] for name in cells if simplify(name) == "text"]
    if text and wanted != "images":
        return text[0]
    others = [column for _, column in cells.items() if column.dtype.kind not in "biuf"]
    words = [column for column in others if not _is_vector(column.iloc[0]) and _holds_words(column)]
    if wanted is None and len(words) < cells.shape[1]:
        return None
    images = [column for column in words if are_images(trimmed(column).tolist(), folder)]
    prose = [column for column in words if not any(column is image for image in images)]
    for columns in (prose, images) if wanted == "texts" else (images, prose):
        if columns:
            return columns[0] if len(columns) == 1 else None
    # The items' own names may be the paths.
    if (wanted == "images" or not cells.shape[1]) and is_image_name(items[0]):
        return pd.Series(items)
    return None


def _spread_lists(table: Table, cells: pd.DataFrame) -> pd.DataFrame:
    """A column of vectors, such as embeddings, becomes a column for each of their places."""
    if not any(_is_vector(cell) for cell in cells.iloc[0]):
        return cells
    parts = []
    for name, column in cells.items():
        if not _is_vector(first := column.iloc[0]):
            parts.append(column.to_frame().reset_index(drop=True))
            continue
        for position, cell in enumerate(column):
            if not isinstance(cell, list | np.ndarray) or len(cell) != len(first):
                raise InputError(
                    f"{table.place(position)}: column {name!r} is no list of {len(first)} numbers"
                )
        parts.append(pd.DataFrame(list(map(list, column))).add_prefix(f"{name}_"))
    return pd.concat(parts, axis=1)


def _is_vector(cell: object) -> bool:
    first = cell[0] if isinstance(cell, list | np.ndarray) and len(cell) else None
    return isinstance(first, int | float | np.number)


def _holds_words(column: pd.Series) -> bool:
    """Whether most cells are words or dates. A few among numbers are faults to report."""
    if column.dtype.kind in "biuf":
        return False
    sample = column.iloc[:: max(len(column) // _SAMPLE, 1)]
    is_number = looks_numeric(sample)
    if is_number.all():
        return False
    is_word = ~is_number & ~trimmed(sample).str.lower().isin(_NO_VALUE).to_numpy()
    return bool(is_word.sum() > is_number.sum())
