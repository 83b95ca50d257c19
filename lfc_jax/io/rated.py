"""A crowd's ratings and their gold: numbers, or ordered words such as low, medium and high."""

from dataclasses import replace

import numpy as np
import pandas as pd

from lfc_jax.annotations import Gold
from lfc_jax.errors import InputError
from lfc_jax.io.crowd import Crowd, read_crowd
from lfc_jax.io.gold import match_gold
from lfc_jax.io.labels import read_classes, read_ratings
from lfc_jax.io.names import look_up
from lfc_jax.io.reading import Reading, listed
from lfc_jax.io.table import Table
from lfc_jax.io.tables import Source


def read_rated(source: Source, reading: Reading) -> Crowd:
    """With declared ``classes``, each label is its place among them, from 1."""
    if reading.get("classes") is None:
        return read_crowd(source, read_labels=read_ratings, **reading)
    scale = listed(reading["classes"])
    reading = reading | {"classes": scale}
    crowd = read_crowd(source, **reading)
    if crowd.has_sets:
        raise InputError(f"{crowd.name}: some labels are sets, and a rating must be one step")
    label = _places(crowd, crowd.classes)[crowd.label]
    note = f"The ratings run from 1 ({scale[0]}) to {len(scale)} ({scale[-1]})."
    return replace(crowd, label=label, classes=pd.Index([]), gold=None, notes=[*crowd.notes, note])


def with_gold_numbers(crowd: Crowd, table: Table) -> Crowd:
    """The crowd with these gold ratings."""
    ordinal = bool(crowd.spelling.classes)
    item, gold, notes = match_gold(crowd, table, read_classes if ordinal else read_ratings)
    truth, known = np.zeros(len(crowd.items)), np.zeros(len(crowd.items), bool)
    truth[item], known[item] = _places(crowd, gold) if ordinal else gold, True
    return replace(crowd, gold=Gold(truth, known), notes=crowd.notes + notes)


def _places(crowd: Crowd, words: pd.Index | pd.Series) -> np.ndarray:
    return look_up(pd.Index(crowd.spelling.classes), words, crowd.spelling.keep_case) + 1.0
