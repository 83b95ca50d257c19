"""Each item's group, such as its system or its document: from a column, or as it was given."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from lfc_jax.data.codes import drop_unused
from lfc_jax.data.crowd import Crowd
from lfc_jax.data.names import encode, look_up
from lfc_jax.errors import InputError, first_few
from lfc_jax.io.columns import all_names
from lfc_jax.io.content.column import laid_out, with_fields
from lfc_jax.io.detect.content import matching
from lfc_jax.io.formats.tables import open_annotations, open_table
from lfc_jax.io.reading import Reading
from lfc_jax.io.sources.parts import Parts, Source, gather

GroupSource = Hashable | pd.Series | Mapping[Hashable, Hashable]


class Groups(NamedTuple):
    """``code`` has each of the crowd's items' place among the ``names``, or -1 for no group."""

    code: np.ndarray
    names: pd.Index


def with_columns_aside(annotations: Source, *names: str | None) -> Parts:
    """The annotations, with these columns kept and never taken for answers."""
    parts = gather(annotations, "annotations")
    aside = dict.fromkeys(filter(None, (parts.content, *names)))
    return replace(parts, content=",".join(aside) or None)


def read_groups(
    given: GroupSource, annotations: Source | None, reading: Reading, crowd: Crowd, option: str
) -> Groups:
    """``given`` names a column of the annotations, or has a value for each item."""
    if isinstance(given, pd.Series | Mapping):
        values = pd.Series(given)
        item, name, where = look_up(crowd.items, values.index), values.name, option
    elif isinstance(given, str) and annotations is not None:
        values, item = _column(annotations, given, reading, crowd, option)
        name, where = given, f"{crowd.name}: column {given!r}"
    else:
        raise InputError(
            f"{option} must be the name of a column of the annotations, or a Series or dict by "
            f"item; got {type(given).__name__}"
        )
    try:
        code, names = encode(values)
    except (TypeError, ValueError, NotImplementedError) as error:
        raise InputError(f"{where} must hold text or numbers") from error
    if not (used := (item >= 0) & (code >= 0)).any():
        raise InputError(
            f"{where} has no value for any of the items, such as {first_few(crowd.items, 3)}"
        )
    item, (code, present) = item[used], drop_unused(code[used], len(names))
    names, by_item = names[present], np.full(len(crowd.items), -1)
    by_item[item] = code
    if (differs := by_item[item] != code).any():
        row = int(differs.argmax())
        raise InputError(
            f"{where} has both {first_few([names[code[row]]])} and "
            f"{first_few([names[by_item[item[row]]]])} for item "
            f"{first_few([crowd.items[item[row]]])}, and {option} needs one value for each item. "
            "If those are different items, list both columns in --item-col"
        )
    return Groups(by_item, names.rename(name))


def _column(
    annotations: Source, name: str, reading: Reading, crowd: Crowd, option: str
) -> tuple[pd.Series, np.ndarray]:
    """The column's cell beside each answer, and the code of that answer's item."""
    whole = with_fields(open_table(annotations, {}, "annotations", reading=reading))
    if len(found := matching(whole.frame, name)) != 1:
        raise InputError(
            f"{whole.name}: has {'several columns' if found else 'no column'} {name!r} for "
            f"{option}; its columns are {all_names(whole.frame)}"
        )
    if crowd.sentences or look_up(crowd.workers, [str(found[0])])[0] >= 0:
        raise InputError(
            f"{crowd.name}: {name!r} cannot group these items; give {option} a Series by item, or "
            "name the workers' own columns with --worker-cols"
        )
    long, row = laid_out(open_annotations(annotations, reading), reading, crowd)
    item, items = long.ids("item", False)
    return whole.column(found[0]).iloc[row], np.append(look_up(crowd.items, items), -1)[item]
