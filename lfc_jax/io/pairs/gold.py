"""Gold for pairwise votes: some items' scores or ranks, or the known winners of some pairs."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import cast

import numpy as np
import pandas as pd

from lfc_jax.data.names import look_up
from lfc_jax.errors import InputError, count, first_few
from lfc_jax.io.columns import called
from lfc_jax.io.detect.pairs import pair_columns, result_columns, side_columns
from lfc_jax.io.gold.classes import GoldSource, read_gold, read_gold_table
from lfc_jax.io.labels.cells import read_ratings
from lfc_jax.io.layouts import read
from lfc_jax.io.pairs.crowd import PairedCrowd, open_pairs, to_pairs
from lfc_jax.io.reading import Reading
from lfc_jax.io.table import Table


def with_gold_order(crowd: PairedCrowd, source: GoldSource, reading: Reading) -> PairedCrowd:
    """The crowd, knowing for some of its votes which item is the better."""
    if isinstance(source, pd.Series | Mapping):
        table = read_gold_table(source)
        better, notes = _by_scores(crowd, table)
    else:
        table = open_pairs(source, {}, "gold")
        own = reading.get("left_col") or reading.get("loser_col")
        if own is not None and called(table.frame, own):
            better, notes = _by_winners(crowd, table, reading)
        elif side_columns(table.frame) or result_columns(table.frame):
            better, notes = _by_winners(crowd, table, _coding(table, reading))
        else:
            ranks = called(table.frame, "rank") if not called(table.frame, "score") else []
            table.assign({"item": None, "label": "rank" if ranks else None})
            better, notes = _by_scores(crowd, table)
            better = -better if ranks else better
    if not better.any():
        raise InputError(
            f"{table.name}: gives the winner of no pair that was compared in {crowd.name} "
            f"({first_few(crowd.items, 3)})"
        )
    notes.append(f"Gold gives the right answer to {count(int((better != 0).sum()), 'comparison')}.")
    return replace(crowd, better=better.astype(np.int8), notes=crowd.notes + notes)


def _coding(table: Table, reading: Reading) -> Reading:
    """The options that hold for gold too, though its columns have the usual names."""
    shared = ("left_wins", "right_wins", "ties", "missing", "keep_case")
    columns = ("label_col", "winner_col")
    own = [name for name in columns if reading.get(name) and called(table.frame, reading.get(name))]
    return cast(Reading, {name: x for name, x in reading.items() if name in (*shared, *own)})


def _by_scores(crowd: PairedCrowd, table: Table) -> tuple[np.ndarray, list[str]]:
    gold, notes = read_gold(table, read_ratings)
    item = look_up(crowd.items, gold.index)
    if len(absent := gold.index[item < 0]):
        notes.append(
            f"Left out {count(len(absent), 'gold item')} with no vote: {first_few(absent)}."
        )
    score = np.full(len(crowd.items), np.nan)
    score[item[item >= 0]] = gold[item >= 0]
    return np.nan_to_num(np.sign(score[crowd.item] - score[crowd.right])), notes


def _by_winners(crowd: PairedCrowd, table: Table, reading: Reading) -> tuple[np.ndarray, list[str]]:
    reading = reading | {"worker_col": None, "repeats": "keep"}
    gold = to_pairs(read(table, pair_columns(table, reading)), reading)
    decided, won, n = gold.label != 0.5, gold.label == 1, len(crowd.items)
    winner = np.where(won, gold.item, gold.right)[decided].astype(np.int64)
    loser = np.where(won, gold.right, gold.item)[decided].astype(np.int64)
    m = len(gold.items)
    if (clash := np.isin(winner * m + loser, loser * m + winner)).any():
        names = first_few(gold.items[[winner[clash][0], loser[clash][0]]])
        raise InputError(f"{table.name}: the gold pair {names} has two different winners")
    code = look_up(crowd.items, gold.items)
    winner, loser = code[winner], code[loser]
    wins = np.where((winner < 0) | (loser < 0), -1, winner * n + loser)
    forward = crowd.item.astype(np.int64) * n + crowd.right
    backward = crowd.right.astype(np.int64) * n + crowd.item
    unused = ~np.isin(wins, np.append(forward, backward))
    left_out = gold.left_out + Counter(
        {"a tie": int((~decided).sum()), "no vote on that pair": int(unused.sum())}
    )
    notes = replace(table, left_out=left_out, remarks=[]).notes()
    return np.isin(forward, wins).astype(int) - np.isin(backward, wins), notes
