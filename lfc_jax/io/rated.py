"""A crowd's ratings and their gold: numbers, or ordered words such as low, medium and high."""

from dataclasses import replace

import numpy as np

from lfc_jax.annotations import Gold
from lfc_jax.io.crowd import Crowd, read_crowd
from lfc_jax.io.gold import read_gold
from lfc_jax.io.labels import read_ratings
from lfc_jax.io.names import look_up
from lfc_jax.io.reading import Reading
from lfc_jax.io.tables import Source, Table


def read_rated(source: Source, reading: Reading) -> Crowd:
    """With declared ``classes``, each label is its place among them, from 1."""
    return read_crowd(source, read_labels=read_ratings, **reading)


def with_gold_numbers(crowd: Crowd, table: Table, reading: Reading) -> Crowd:
    """The crowd with these gold ratings."""
    gold, notes = read_gold(table, read_ratings)
    item = look_up(crowd.items, gold.index)
    truth, known = np.zeros(len(crowd.items)), np.zeros(len(crowd.items), bool)
    truth[item[item >= 0]], known[item[item >= 0]] = gold.to_numpy()[item >= 0], True
    return replace(crowd, gold=Gold(truth, known), notes=crowd.notes + notes)
