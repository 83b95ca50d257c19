"""The items' content, from a file of its own or from a column of the annotations.

Every layout and export keeps the index of the row that an answer came from. So the content is taken
from the table as it was opened, and the layout only says which item each row is about.
"""

import os
import re
from collections.abc import Hashable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from lfc_jax.data.crowd import Crowd
from lfc_jax.data.names import encode, look_up
from lfc_jax.errors import InputError, count
from lfc_jax.io.columns import all_names, bare_name, is_of_an_export
from lfc_jax.io.content.cells import to_inputs
from lfc_jax.io.content.features import FeatureSource, Inputs, read_features
from lfc_jax.io.detect import read_detected
from lfc_jax.io.detect.content import content_columns, matching, plays_a_role
from lfc_jax.io.exports.export import joined_names
from lfc_jax.io.formats.tables import open_annotations
from lfc_jax.io.labels.kinds import CLASSES
from lfc_jax.io.layouts.nested import cell_values, fields, first_values, shape_of
from lfc_jax.io.reading import Reading, listed
from lfc_jax.io.sources.parts import Source, gather
from lfc_jax.io.table import SEPARATOR, Table

_DEPTH = 3
_MOST_FIELDS = 100


def names_a_column(features: object) -> bool:
    """Whether ``features`` is a name, and no file or folder has it."""
    if not isinstance(features, str | os.PathLike) or os.fspath(features) == "-":
        return False
    return not os.path.lexists(os.path.expanduser(features))  # noqa: PTH111


def with_content_aside(annotations: Source, features: object) -> Source:
    """The annotations, to be read twice, and with no column of ``features`` taken for answers."""
    if not isinstance(features, str | os.PathLike):
        return annotations
    content = os.fspath(features) if names_a_column(features) else None
    return replace(gather(annotations, "annotations"), content=content)


def read_content(
    annotations: Source, features: FeatureSource, reading: Reading, crowd: Crowd
) -> Inputs:
    """The content that ``features`` holds, or the columns of the annotations that it names.

    Those give the items the names that they have in ``crowd``, and add any that have no answer.
    """
    if not names_a_column(features):
        # Only a plain word is looked for, so that an ordinary path costs no second reading.
        if isinstance(features, str | os.PathLike) and re.fullmatch(r"\w[\w -]*", str(features)):
            _check_not_both(open_annotations(annotations, reading), str(features))
        return read_features(features, reading.get("item_col"))
    whole = open_annotations(with_content_aside(annotations, features), reading)
    long, row = laid_out(whole, reading, crowd)
    if long.origin("item").startswith("each of"):
        raise InputError(
            f"{whole.content}: there is no such file; and each row of {whole.name} is a worker's, "
            "so no column holds the items' content; give --features a file"
        )
    item, items = long.ids("item", False)
    if "content" in long.columns:
        cells = long.columns["content"].set_axis(long.frame.index).to_frame()[item >= 0]
        return to_inputs(replace(long, frame=cells), item[item >= 0], items, crowd.items)
    opened = with_fields(whole)
    # A field of the votes themselves is a column only once the table is long.
    table = opened if all(content_columns(opened, reading).values()) else long
    names = _columns(table, opened, long, reading)
    notes: list[str] = []
    if table is long:
        row = np.arange(len(item))
    else:
        row, item, items, notes = _with_unanswered(opened, long, row, item, items, reading)
    pairs = np.unique(row[item >= 0].astype(np.int64) * len(items) + item[item >= 0])
    row, item = np.divmod(pairs, len(items))
    cells = pd.concat([table.column(name) for name in names], axis=1).iloc[row]
    inputs = to_inputs(replace(table, frame=cells), item, items, crowd.items)
    return replace(inputs, notes=inputs.notes + notes)


def _check_not_both(table: Table, name: str) -> None:
    if found := matching(with_fields(table).frame, name):
        raise InputError(
            f"{table.name}: {name!r} is a file or folder, and also names the column {found[0]!r}; "
            f"give --features {os.path.abspath(name)} for the first, "  # noqa: PTH100
            f"or --features '{name},' with the comma for the column"
        )


def laid_out(whole: Table, reading: Reading, crowd: Crowd) -> tuple[Table, np.ndarray]:
    """The long table that the crowd was made of, and the position in ``whole`` of each row."""

    def long_table(frame: pd.DataFrame) -> Table:
        return read_detected(replace(whole, frame=frame), kind, reading)

    # Ratings on a scale of declared words were read as classes.
    kind = CLASSES if crowd.spelling.classes and not len(crowd.classes) else crowd.kind
    index = whole.frame.index
    if index.is_unique:
        long = long_table(whole.frame)
        return long, index.get_indexer(long.frame.index)
    # A data frame's index may repeat, and may name the items all the same.
    by_index = long_table(whole.frame).described.get("item") == "the index"
    frame = whole.frame.reset_index(drop=True)
    long = long_table(frame.assign(item=index.to_flat_index()) if by_index else frame)
    return long, long.frame.index.to_numpy()


def with_fields(table: Table) -> Table:
    """The table, with a column such as ``data.text`` for each field of its objects."""
    columns = list(table.frame.items())
    added: dict[str, pd.Series] = {}
    for _ in range(_DEPTH):
        inner: dict[str, pd.Series] = {}
        for name, column in columns:
            if shape_of(column) is dict:
                inner |= _fields(table, name, column)
        added |= {name: column for name, column in inner.items() if name not in table.frame}
        columns = list(inner.items())
    new = pd.DataFrame({name: x.array for name, x in added.items()}, dtype=object)
    frame = pd.concat([table.frame.reset_index(drop=True), new], axis=1)
    return replace(table, frame=frame.set_axis(table.frame.index))


def _fields(table: Table, name: Hashable, column: pd.Series) -> dict[str, pd.Series]:
    """Zooniverse wraps each subject's fields in an object whose one key is the subject's id."""
    first = [cell for cell in first_values(column) if isinstance(cell, dict)]
    keys = {str(key) for cell in first for key in cell}
    is_wrapped = all(len(cell) == 1 for cell in first) and all(map(str.isdecimal, keys))
    if not is_wrapped and len(keys) > _MOST_FIELDS:
        return {}
    try:
        cells = cell_values(table, column)
    except InputError:
        if str(table.content).startswith(f"{name}."):
            raise
        return {}  # A fault in a column that nobody asked for stops nothing.
    if is_wrapped:
        cells = [next(iter(x.values()), None) if isinstance(x, dict) else None for x in cells]
    return fields(table.name, name, cells, column.index)


def _columns(table: Table, opened: Table, long: Table, reading: Reading) -> list[Hashable]:
    """The content's columns in ``table``, which is one of the other two."""
    roles = {long.columns[r].name: r for r in ("worker", "label") if r in long.columns}
    found = content_columns(table, reading)
    for wanted, names in found.items():
        for name, role in roles.items():
            is_answer = any(is_of_an_export(n) and bare_name(n) == name for n in names)
            if "*" not in wanted and (is_answer or name in (names or matching([name], wanted))):
                raise plays_a_role(table, name, role)
        found[wanted] = [name for name in names if name not in roles]
    if not found or not all(found.values()):
        known = content_columns(opened, reading)
        absent = [name for name in found if not found[name] and not known.get(name)]
        others = [name for name in opened.frame if name not in roles]
        raise InputError(
            f"{table.content}: there is no such file or folder, and {table.name} has no column "
            f"{all_names(absent or [table.content])}; its columns are {all_names(others)}"
        )
    return list(dict.fromkeys(name for names in found.values() for name in names))


def _with_unanswered(
    opened: Table, long: Table, row: np.ndarray, item: np.ndarray, items: pd.Index, reading: Reading
) -> tuple[np.ndarray, np.ndarray, pd.Index, list[str]]:
    """Add the rows that the layout left out, such as tasks with no annotation, as new items.

    They are named by whatever gives all the other rows the names that they have.
    """
    rest = np.setdiff1d(np.arange(len(opened.frame)), row)
    if not len(rest):
        return row, item, items, []
    for ids in _namings(opened, long, reading):
        code, names = encode(ids)
        known = np.append(look_up(items, names), -1)[code]
        if (known[row] == item).all():
            rest = rest[(known[rest] < 0) & (code[rest] >= 0)]
            new, number = np.unique(code[rest], return_inverse=True)
            item = np.append(item, len(items) + number)
            items = items.append(names[new]).rename("item") if len(new) else items
            return np.append(row, rest), item, items, []
    rows = f"{count(len(rest), opened.unit)} of {opened.name}"
    return row, item, items, [f"Took no content from {rows} with no answer: the item is unknown."]


def _namings(opened: Table, long: Table, reading: Reading) -> Iterator[pd.Series]:
    own = long.columns["item"].name
    for parts in ([str(own)], listed(reading.get("item_col")), str(own).split(SEPARATOR)):
        found = [matching(opened.frame, str(part))[:1] for part in parts]
        if own is not None and found and all(found):
            yield joined_names(opened.column(name) for (name,) in found)
    yield pd.Series(range(len(opened.frame)))
    yield pd.Series(opened.frame.index.to_flat_index())
