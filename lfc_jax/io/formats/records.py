"""JSON Lines, JSON lists of objects, and one object that holds columns or records."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from typing import cast

import pandas as pd

from lfc_jax.errors import InputError, first_few
from lfc_jax.io.columns import KEY, candidates, is_of_an_export, is_plural_label, mentions, numbered
from lfc_jax.io.labels.sets import Record
from lfc_jax.io.limits import MAX_JSON_BYTES, MAX_OBJECT_CELLS, check_limit
from lfc_jax.io.sources.nesting import check_nesting
from lfc_jax.io.table import Table

Json = dict[str, "Json"] | list["Json"] | str | float | None

_START = re.compile(rb'\s*(\[\s*)?\{\s*["}]|\s*\[\s*\]\s*\Z')
_NO_SPACE = re.compile(r"\S")
_SURROGATE = re.compile(rb"\\u[dD][89a-fA-F]")
_ROLES = ("item", "worker", "label")


def is_json(data: bytes) -> bool:
    """Whether the text begins as JSON objects do."""
    return bool(_START.match(data))


def read_records(name: str, data: bytes) -> Table:
    """Each object is a row. Values keep their JSON types."""
    check_limit(name, len(data), MAX_JSON_BYTES, "bytes of JSON", "save it as CSV or Parquet")
    check_nesting(name, data)
    text = data.decode()
    values = [x for one in _values(name, text) for x in (one if isinstance(one, list) else [one])]
    if not values:
        raise InputError(f"{name}: there are no records")
    for number, value in enumerate(values, 1):
        if not isinstance(value, dict):
            raise InputError(f"{name}, record {number}: {first_few([value])} is not an object")
    records = cast(list[Record], values)
    if _SURROGATE.search(data):
        _check_characters(name, records)
    remarks = []
    if len(records) == 1:
        records, wrapper = _records_of(records[0], in_list=text.lstrip().startswith("["))
        remarks = [f"Read the records under {wrapper!r} in {name}."] if wrapper else []
        if not records:
            raise InputError(f"{name}: there are no records")
        if KEY in records[0]:
            json.JSONDecoder(object_pairs_hook=partial(_check_keys, name)).raw_decode(text.strip())
    keys = dict.fromkeys(key for record in records for key in record)
    check_limit(name, len(records) * len(keys), MAX_OBJECT_CELLS, "cells", "make it a long table")
    index = pd.RangeIndex(1, len(records) + 1)
    columns = {key: pd.Series([r.get(key) for r in records], index, object) for key in keys}
    return Table(name, pd.DataFrame(columns, index), remarks=remarks, unit="record")


def _values(name: str, text: str) -> Iterator[Json]:
    """One value, one on each line, or those of several files that were joined."""
    decoder, end = json.JSONDecoder(), 0
    while first := _NO_SPACE.search(text, end):
        try:
            value, end = decoder.raw_decode(text, first.start())
        except (ValueError, RecursionError) as error:
            at = getattr(error, "pos", first.start())
            line, cause = text.count("\n", 0, at) + 1, getattr(error, "msg", "too deep or long")
            raise InputError(
                f"{name}, line {line}: not valid JSON: {cause}, at {text[at : at + 20]!r}"
            ) from error
        yield value


def _check_characters(name: str, records: list[Record]) -> None:
    """An escape can name half of a character, which no output could hold."""
    for number, record in enumerate(records, 1):
        try:
            json.dumps(record, ensure_ascii=False).encode()
        except UnicodeEncodeError as error:
            raise InputError(f"{name}, record {number}: holds half of a character") from error


def _check_keys(name: str, pairs: list[tuple[str, Json]]) -> None:
    """Of two values under one id, a parser keeps the last and says nothing."""
    if len(dict(pairs)) < len(pairs):
        twice = [key for key, n in Counter(key for key, _ in pairs).items() if n > 1]
        raise InputError(f"{name}: an object has the key {first_few(twice, 1)} twice; keep one")


def _records_of(whole: Record, *, in_list: bool) -> tuple[list[Record], str]:
    """The rows that the object stands for, and the key that wrapped them, if one did."""
    values = list(whole.values())
    if not values:
        return [whole], ""
    if {"columns", "data"} <= whole.keys() <= {"columns", "index", "data"} and _is_split(whole):
        return [dict(zip(map(str, whole["columns"]), x, strict=True)) for x in whole["data"]], ""
    if rows := _from_columns(whole):
        return rows, ""
    lists = [key for key, value in whole.items() if _are_objects(value)]
    is_record = _names_a_role(whole) or any(map(is_of_an_export, whole))
    # Of several lists, the others may describe the questions or the workers.
    holding = [key for key in lists if any(map(is_plural_label, whole[key][0]))]
    if len(lists) > 1 and len(holding) == 1 and candidates(whole[holding[0]][0], "item"):
        return whole[holding[0]], holding[0]
    outer = {key: value for key, value in whole.items() if key not in (*lists, "labels")}
    is_one_of_many = bool(outer) and (in_list or any(map(is_of_an_export, outer)))
    if len(lists) == 1 and not _names_a_role(outer) and not is_one_of_many:
        ids = {k: x for k, x in outer.items() if _may_be_id(k) and isinstance(x, str | int)}
        return [ids | record for record in whole[lists[0]]], lists[0]
    if all(isinstance(value, dict) for value in values) and (not is_record or len(whole) > 20):
        if _are_maps(values):
            return [{KEY: key, "label": value} for key, value in whole.items()], ""
        return [{KEY: key} | value for key, value in whole.items()], ""
    if len({isinstance(value, list) for value in values}) > 1 or is_record:
        return [whole], ""
    return [{KEY: key, "label": value} for key, value in whole.items()], ""


def _may_be_id(name: str) -> bool:
    return mentions(name, "item") or mentions(name, "worker")


def _are_objects(value: Json) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(x, dict) for x in value)


def _is_split(whole: Record) -> bool:
    columns, rows = whole["columns"], whole["data"]
    if not isinstance(columns, list) or not isinstance(rows, list):
        return False
    return all(isinstance(row, list) and len(row) == len(columns) for row in rows)


def _names_a_role(names: Iterable[str]) -> bool:
    return any(candidates(names, role) for role in _ROLES)


def _from_columns(whole: Record) -> list[Record]:
    """The rows of ``{column: {row: value}}``, which pandas writes, or of ``{column: [values]}``."""
    columns = [dict(enumerate(x)) if isinstance(x, list) else x for x in whole.values()]
    if not all(isinstance(c, dict) and c.keys() == columns[0].keys() for c in columns):
        return []
    rows = list(columns[0])
    are_numbers = all(str(row).isdecimal() for row in rows)
    by_pandas = rows == list(map(str, range(len(rows)))) and len(rows) >= len(columns)
    is_named = len(numbered(whole, "worker")) > 1 and not any(map(_are_objects, whole.values()))
    is_named = _names_a_role(whole) or (is_named and all(isinstance(row, int) for row in rows))
    if not is_named and not (are_numbers and (by_pandas or _has_ids(columns))):
        return []
    return [dict(zip(whole, (c[row] for c in columns), strict=True)) for row in rows]


def _has_ids(columns: list[dict]) -> bool:
    """Whether one of the first columns has words that the others, which share theirs, lack."""
    stocks = [{str(x) for x in column.values()} for column in columns[:50]]
    plain = not any(isinstance(x, dict) for x in columns[0].values())
    return plain and any(
        1 < len(columns[0]) == len(stock)
        and not any(stock & other for other in stocks if other is not stock)
        for stock in stocks[: 3 * (len(stocks) > 2)]
    )


def _are_maps(objects: list[Record]) -> bool:
    """Whether the objects' keys are ids, as their own are, and not the names of fields."""
    keys = {key for one in objects[:200] for key in one}
    if _names_a_role(keys) or keys & {"text", "annotations", "annotators"}:
        return False
    kinds = {isinstance(x, dict) for one in objects[:200] for x in one.values() if x is not None}
    texts = [[one.get(key) for one in objects[:200]] for key in objects[0]]
    has_text = any(all(isinstance(x, str) and x.count(" ") > 3 for x in cells) for cells in texts)
    return len(kinds) <= 1 and not has_text
