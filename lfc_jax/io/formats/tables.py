"""One way in for every table: annotations, gold labels and features, as files or as frames."""

import re
from functools import partial
from typing import cast
from urllib.parse import unquote

import pandas as pd

from lfc_jax.data.codes import trimmed
from lfc_jax.data.files_read import recording
from lfc_jax.errors import InputError
from lfc_jax.io.columns import Roles, candidates, is_unnamed
from lfc_jax.io.exports.doccano import is_one_users
from lfc_jax.io.formats.arrow import as_pandas
from lfc_jax.io.formats.brat import holds_brat, read_brat
from lfc_jax.io.formats.delimited import read_delimited, read_headerless
from lfc_jax.io.formats.grid import name_columns
from lfc_jax.io.formats.heads import head_of
from lfc_jax.io.formats.joining import check_copies, join, shortened
from lfc_jax.io.formats.long_text import Wanted
from lfc_jax.io.formats.records import is_json, read_records
from lfc_jax.io.limits import MAX_ROWS, check_limit
from lfc_jax.io.reading import Reading, chosen_layout, listed, roles_of, spelling_of
from lfc_jax.io.sources.archives import plain_name
from lfc_jax.io.sources.decoding import NO_FLAG, EmptyError, Encoding, read_utf8
from lfc_jax.io.sources.files import PARQUET, ZIP, first_bytes, is_file
from lfc_jax.io.sources.parts import OURS, Part, Source, gather, is_stray, stray_name
from lfc_jax.io.table import JoinItem, Table

_PARTITION = re.compile(r"([^=]+)=(.*)")


def open_table(
    source: Source,
    roles: Roles,
    what: str,
    *,
    reading: Reading | None = None,
    only_roles: bool = False,
) -> Table:
    """Read a file, whose content tells its format, or take a frame. Several become one table.

    ``roles`` help to find the header. ``only_roles`` says that no other column will be needed if
    they are all there.
    """
    found, options = gather(source, what), reading or {}
    is_main, several = what == "annotations", len(found.parts) > 1
    shared = several or not is_main
    encoding = NO_FLAG if reading is None else Encoding(options.get("encoding"), shared)
    if is_main and holds_brat(found):
        return read_brat(found)
    tables, notes, rows = list[Table](), list(found.notes), 0
    only_roles = only_roles and found.content is None
    named = [x for option, x in options.items() if option.endswith(("_col", "_cols", "question"))]
    named.append("*" if what == "features" else found.content)
    wanted = Wanted(roles, [str(one) for given in named for one in listed(given)])
    for part in found.parts:
        may_stray = is_main and several and part.inside is not None
        try:
            # A file that is passed over is no input, so an output may replace it.
            with recording():
                if may_stray and (why := stray_name(part)):
                    raise EmptyError(f"{part.name}: {why}")
                own = _read_part(part, wanted, what, options, encoding, only_roles)
                if may_stray and is_stray(own[0].frame):
                    raise EmptyError(f"{part.name}: {OURS}")
                empty = [
                    f"{x.name}: there is a header but no rows" for x in own if not len(x.frame)
                ]
                if len(empty) == len(own):
                    raise EmptyError(empty[0])
        except EmptyError as error:
            if not several:
                raise
            notes.append(f"Passed over {error}.")
            continue
        notes += [f"Passed over {why}." for why in empty]
        for table in (table for table in own if len(table.frame)):
            rows += len(table.frame)
            check_limit(found.name, rows, MAX_ROWS, "rows", "split it by item")
            _add_partitions(table, part)
            tables.append(_with_index(table, roles) if several else table)
    if not tables:
        raise InputError(" ".join([f"{found.name}: holds no {what}.", *shortened(notes)]))
    several |= len(tables) > 1
    file_is_worker = bool(options.get("file_is_worker"))
    if is_main and several and "worker" in roles and roles["worker"] is None:
        file_is_worker |= all(is_one_users(table) for table in tables)
    if is_main and several and not file_is_worker and options.get("repeats", "last") == "last":
        check_copies(tables)
    if options.get("no_header"):
        _check_widths(tables)
        for table in tables:
            name_columns(table, roles, options)
    table = join(found.name, tables, roles, file_is_worker) if several or file_is_worker else table
    table.remarks += notes
    table.content, table.is_sample = found.content, found.is_sample
    return table


def open_annotations(source: Source, reading: Reading) -> Table:
    """The table of annotations as its files have it, with no role assigned."""
    layout, spelling = chosen_layout(reading), spelling_of(reading)
    roles = roles_of(reading)
    source = gather(source, "annotations")
    table = open_table(source, roles, "annotations", reading=reading, only_roles=not layout)
    table.spelling, table.tick_sep = spelling, reading.get("tick_sep")
    table.reopen = partial(open_start, source)
    return table


def open_start(source: Source, reading: Reading) -> Table:
    """`open_annotations` for the first rows of each file."""
    return open_annotations(head_of(source), reading)


def or_usual(table: Table, roles: Roles) -> Roles:
    """The roles, with the usual names wherever a given one is absent from this table.

    Failing those, the items are the index that pandas wrote, unless that could count the rows.
    """
    if joining := JoinItem.listed_in(table, roles["item"]):
        joining.apply(table)
        table.frame = table.frame.drop(columns=list(joining.parts))
    frame = table.frame
    found = {r: given if candidates(frame, r, given) else None for r, given in roles.items()}
    if frame.shape[1] and is_unnamed(frame.columns[0]):
        has_item = candidates(frame, "item", found["item"])
        if not has_item and not trimmed(frame.iloc[:, 0]).str.isdecimal().any():
            found["item"] = str(frame.columns[0])
    return found


def _add_partitions(table: Table, part: Part) -> None:
    """Spark and Arrow keep a column in the names of folders, as in ``worker=ann/0.parquet``."""
    for folder in part.inside.parent.parts if part.inside else ():
        if (pair := _PARTITION.fullmatch(folder)) and unquote(pair[1]) not in table.frame:
            value = "" if pair[2] == "__HIVE_DEFAULT_PARTITION__" else unquote(pair[2])
            table.frame[unquote(pair[1])] = pd.Categorical([value]).repeat(len(table.frame))


def _with_index(table: Table, roles: Roles) -> Table:
    """A wide frame's index names its items, and joining would lose it."""
    frame = table.frame
    if table.is_file or "item" not in roles or frame.index.equals(pd.RangeIndex(len(frame))):
        return table
    if not any(candidates(frame, role, roles.get(role)) for role in ("item", "worker")):
        table.frame = frame.assign(item=frame.index.to_flat_index())
    return table


def _check_widths(tables: list[Table]) -> None:
    first = tables[0]
    for table in tables:
        if table.frame.shape[1] != first.frame.shape[1]:
            raise InputError(
                f"{table.name}: has {table.frame.shape[1]} columns and {first.name} has "
                f"{first.frame.shape[1]}, and without a header nothing matches them"
            )


def _read_part(
    part: Part, wanted: Wanted, what: str, reading: Reading, encoding: Encoding, only_roles: bool
) -> list[Table]:
    """Read one file in the format that its first bytes show, or take one frame."""
    opened, roles = part.opened(), wanted.roles
    file = opened if is_file(opened) else cast(pd.DataFrame, as_pandas(opened))
    sheet, no_header = reading.get("sheet"), bool(reading.get("no_header"))
    start = first_bytes(file) if is_file(file) else b""
    if sheet is not None and not start.startswith(ZIP):
        raise InputError(f"--sheet is for a workbook, and the {what} are not in one: {part.name}")
    if isinstance(file, pd.DataFrame):
        is_numbered = file.columns.dtype.kind in "iu"
        _check_no_header(part, no_header and not is_numbered)
        return [_from_frame(part.name, file, roles)]
    if start.startswith(ZIP):
        from lfc_jax.io.formats.workbook import read_workbook

        return read_workbook(file, wanted, what, sheet, no_header)
    if start.startswith(PARQUET) and start[4:5] < b" ":
        from lfc_jax.io.formats.parquet import read_parquet

        _check_no_header(part, no_header)
        return [read_parquet(file, wanted, only_roles)]
    data, notes = read_utf8(file, encoding)
    if is_json(data) or plain_name(file).suffix.lower() in (".json", ".jsonl", ".ndjson"):
        _check_no_header(part, no_header)
        table = read_records(part.name, data)
    else:
        table = (read_headerless if no_header else read_delimited)(part.name, data, roles)
    table.remarks += notes
    return [table]


def _check_no_header(part: Part, is_given: bool) -> None:
    if is_given:
        raise InputError(f"{part.name}: its columns have names; leave out --no-header")


def _from_frame(name: str, frame: pd.DataFrame, roles: Roles) -> Table:
    if frame.columns.nlevels > 1:  # As a pivot leaves them.
        frame = frame.set_axis(frame.columns.get_level_values(-1), axis=1)
    lacking = [role for role in roles if not candidates(frame, role, roles[role])]
    in_index = [name for name in frame.index.names if name is not None and name not in frame]
    if in_index and any(r == "item" or candidates(in_index, r, roles[r]) for r in lacking):
        frame = frame.reset_index(allow_duplicates=True)
    return Table(name, frame, is_file=False)
