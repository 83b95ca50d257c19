"""From the cells of the content's columns, which an item's rows repeat, to `Inputs`."""

import os
import re
from collections.abc import Sized
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

import numpy as np
import pandas as pd

from lfc_jax.data.codes import as_text, trimmed
from lfc_jax.data.names import look_up, plain_spelling
from lfc_jax.errors import InputError, first_few
from lfc_jax.io.columns import all_names
from lfc_jax.io.content.features import Inputs, from_strings
from lfc_jax.io.content.images import are_images, resolve
from lfc_jax.io.labels.numbers import looks_numeric, read_numbers
from lfc_jax.io.labels.sets import LISTS
from lfc_jax.io.layouts.nested import holds_objects
from lfc_jax.io.table import Table

_SAMPLE = 200
# Of two long texts, a message quotes this many characters before their first difference.
_BEFORE = 15
_VECTOR = re.compile(r"\s*\[\s*[-+.]?\d[-+.,\deEnaNfiI\s]*\]\s*")


def to_inputs(table: Table, item: np.ndarray, items: pd.Index, answered: pd.Index) -> Inputs:
    """``table`` has only the content's columns, and its row i is about ``items[item[i]]``.

    A blank cell is passed over, unless it is all that one of the ``answered`` items has.
    """
    columns = all_names(table.frame)
    name = f"column{'s' * (table.frame.shape[1] > 1)} {columns} of {table.name}"
    filled = np.logical_or.reduce([_filled(column) for _, column in table.frame.items()])
    if not filled.any():
        raise InputError(f"{table.name}: every cell of {columns} is blank, so there is no content")
    filled |= (look_up(answered, items) >= 0)[item] & ~np.isin(item, item[filled])
    table, item = replace(table, frame=table.frame[filled]), item[filled]
    used, first, owner = np.unique(item, return_index=True, return_inverse=True)
    words = [name for name, column in table.frame.items() if _holds_words(column)]
    if not words:
        values, names = _numbers(table)
        differs = ~np.isclose(values, values[first[owner]], rtol=1e-6, atol=0).all(1)
        _check_same(table, differs, first[owner], items[item])
        return Inputs(name, items[used], values[first], names)
    if len(words) < table.frame.shape[1]:
        raise InputError(
            f"{table.name}: {all_names(words)} hold words, and the rest of {columns} numbers; give "
            "--features columns of one kind"
        )
    texts = _texts(table)
    # Tools and spreadsheets change line ends, and the way in which accents are stored.
    code, distinct = pd.factorize(texts)
    plain = plain_spelling(as_text(pd.Series([" ".join(text.split()) for text in distinct])))
    code = pd.factorize(plain.to_pandas())[0][code]
    _check_same(table, code != code[first[owner]], first[owner], items[item])
    table = replace(table, frame=table.frame.iloc[first])
    return _from_strings(name, table, texts.iloc[first].tolist(), items[used])


def _filled(column: pd.Series) -> np.ndarray:
    if holds_objects(column):
        return np.array([len(x) > 0 if isinstance(x, Sized) else pd.notna(x) for x in column], bool)
    return np.asarray(column.notna() if column.dtype.kind in "biuf" else trimmed(column) != "")


def _vector(cell: object) -> list[object] | None:
    """A list of numbers, or the text that JSON or NumPy writes for one."""
    if isinstance(cell, str):
        return re.findall(r"[^][,\s]+", cell) if _VECTOR.fullmatch(cell) else None
    members = list(cell) if isinstance(cell, LISTS) else []
    return members if members and isinstance(members[0], int | float | np.number) else None


def _holds_words(column: pd.Series) -> bool:
    """Whether most cells are neither numbers nor vectors."""
    if column.dtype.kind in "biuf":
        return False
    sample = column.iloc[:: max(len(column) // _SAMPLE, 1)]
    sample = sample[_filled(sample)]
    is_vector = np.array([_vector(cell) is not None for cell in sample], bool)
    return bool(2 * (is_vector | looks_numeric(sample)).sum() < len(sample))


def _numbers(table: Table) -> tuple[np.ndarray, tuple[str, ...]]:
    """A column of vectors is a column for each of their places, as in a table of features."""
    parts = []
    for name, column in table.frame.reset_index(drop=True).items():
        if (first := _vector(column.iloc[_filled(column).argmax()])) is None:
            parts.append(column.to_frame())
            continue
        vectors = [_vector(cell) or [] for cell in column]
        if wrong := [row for row, vector in enumerate(vectors) if len(vector) != len(first)]:
            raise InputError(
                f"{table.place(wrong[0])}: column {name!r} is no list of {len(first)} numbers"
            )
        parts.append(pd.DataFrame(vectors).add_prefix(f"{name}_"))
    cells = pd.concat(parts, axis=1)
    values, _ = read_numbers(table, cells)
    if (bad := np.isnan(values)).any():
        row, place = map(int, np.argwhere(bad)[0])
        raise InputError(
            f"{table.place(row)}: column {cells.columns[place]!r} holds "
            f"{first_few([cells.iloc[row, place]])}, not a finite number; mend it"
        )
    return values, tuple(map(str, cells))


def _texts(table: Table) -> pd.Series:
    """Several columns, such as a premise and a hypothesis, are one text with a line for each."""
    parts = []
    for name, column in table.frame.reset_index(drop=True).items():
        if holds_objects(column):
            row = next(i for i in range(len(column)) if holds_objects(column.iloc[i : i + 1]))
            raise InputError(
                f"{table.place(row)}: {name!r} holds {first_few([column.iloc[row]])}, which is no "
                "text, image path or list of numbers"
            )
        parts.append(trimmed(column))
        if table.frame.shape[1] > 1 and are_images(parts[-1].tolist(), None):
            raise InputError(f"{table.name}: {name!r} holds images; give it alone to --features")
    return sum(("\n" + part for part in parts[1:]), parts[0])


def _check_same(table: Table, differs: np.ndarray, first: np.ndarray, items: pd.Index) -> None:
    if differs.any():
        row = int(differs.argmax())
        pair = table.frame.iloc[[first[row], row]].map(str)
        name = (pair.iloc[0] != pair.iloc[1]).idxmax()
        alike = takewhile(lambda two: two[0] == two[1], zip(*pair[name], strict=False))
        start = max(len(list(alike)) - _BEFORE, 0)
        earlier, later = (first_few(["…" * bool(start) + cell[start:]]) for cell in pair[name])
        raise InputError(
            f"{table.place(row)}: item {first_few(items[row : row + 1])} has another {name!r} "
            f"({later}) than in {table.place(int(first[row]))} ({earlier}); an item has one "
            "content, so mend it, or choose other columns with --features or --item-col"
        )


def _from_strings(name: str, table: Table, strings: list[str], items: pd.Index) -> Inputs:
    """An image's path starts from the folder of the file that names it."""
    files, file = [table.name], np.zeros(len(strings), int)
    if table.origins:
        files, file = table.origins.names, table.origins.file_of(table.frame.index)
    folders = [_folder(file) if table.is_file else None for file in files]
    if len(set(folders)) > 1 and are_images(strings, folders[0]):
        for number, folder in enumerate(folders):
            rows = np.flatnonzero(file == number)
            own = replace(table, frame=table.frame.iloc[rows])
            paths = resolve([strings[row] for row in rows], folder, own.place)
            for row, path in zip(rows, paths, strict=True):
                strings[row] = path
    return from_strings(name, strings, items, folders[0], table.place)


def _folder(file: str) -> Path | None:
    """For a file in an archive, the archive's."""
    parents = Path(os.path.expanduser(file)).parents  # noqa: PTH111
    return next((folder for folder in parents if folder.is_dir()), None)
