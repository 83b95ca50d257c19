"""A crowd's ratings and their gold: numbers, or ordered words such as low, medium and high."""

from dataclasses import replace

import numpy as np
import pandas as pd

from lfc_jax.annotations import Gold
from lfc_jax.data.crowd import Crowd
from lfc_jax.data.names import look_up
from lfc_jax.errors import InputError
from lfc_jax.io.crowd import read_crowd
from lfc_jax.io.gold.classes import GOLD, fixed_at, match_gold, read_gold
from lfc_jax.io.labels.cells import read_ratings
from lfc_jax.io.labels.kinds import NUMBERS
from lfc_jax.io.reading import Reading, listed
from lfc_jax.io.sources.parts import Source
from lfc_jax.io.table import Table


def read_rated(source: Source, reading: Reading) -> Crowd:
    """With declared ``classes``, each label is its place among them, from 1."""
    if reading.get("classes") is None:
        return read_crowd(source, NUMBERS, **reading)
    scale = listed(reading["classes"])
    reading = reading | {"classes": scale}
    crowd = read_crowd(source, **reading)
    if crowd.has_sets:
        raise InputError(f"{crowd.name}: some labels are sets, and a rating must be one step")
    if crowd.share is not None:
        raise InputError(f"{crowd.name}: shares of the votes are for classes, and not for ratings")
    places = _places(crowd, crowd.classes)
    gold = crowd.gold and Gold(places[np.asarray(crowd.gold.label)], crowd.gold.known)
    notes = [*crowd.notes, f"The ratings run from 1 ({scale[0]}) to {len(scale)} ({scale[-1]})."]
    return replace(
        crowd, label=places[crowd.label], classes=pd.Index([]), kind=NUMBERS, gold=gold, notes=notes
    )


def read_gold_ratings(crowd: Crowd, table: Table) -> tuple[pd.Series, list[str]]:
    """A number for each item of a gold table that is written as the crowd's is, and notes."""
    table = replace(table, spelling=crowd.spelling)
    if not crowd.spelling.classes:
        return read_gold(table, read_ratings)
    words, notes = read_gold(table)
    return pd.Series(_places(crowd, words), words.index), notes


def with_gold_ratings(crowd: Crowd, table: Table, what: str = GOLD) -> Crowd:
    """The crowd with these gold ratings."""
    gold, notes = read_gold_ratings(crowd, table)
    crowd, item, gold = match_gold(
        replace(crowd, notes=crowd.notes + notes), gold, table.name, what
    )
    return fixed_at(crowd, item, gold.to_numpy(float), [])


def _places(crowd: Crowd, words: pd.Index | pd.Series) -> np.ndarray:
    return look_up(pd.Index(crowd.spelling.classes), words, crowd.spelling.keep_case) + 1.0
