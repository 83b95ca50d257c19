"""The columns of a table of pairwise votes: two items, who won, and perhaps a worker."""

from collections.abc import Hashable, Iterable

import numpy as np
import pandas as pd

from lfc_jax.data.codes import trimmed
from lfc_jax.errors import InputError, first_few
from lfc_jax.io.columns import called, candidates, find_column, simplify
from lfc_jax.io.labels.outcomes import words_of
from lfc_jax.io.labels.sets import read_ticks
from lfc_jax.io.reading import Reading
from lfc_jax.io.table import Table

Pair = tuple[Hashable, Hashable]

_SIDES = {"left": "right", "a": "b", "1": "2", "0": "1", "first": "second", "home": "away"}
_SIDES |= {"white": "black", "l": "r", "one": "two"}
_RESULTS = {"winner": "loser", "winning": "losing", "chosen": "rejected", "better": "worse"}
# Of several pairs of columns, the one that has only such words beside its sides names the items.
_OF_ITEMS = {"item", "model", "system", "player", "team", "candidate", "generator", "id", "name"}
_OF_OTHERS = {"worker", "annotator", "rater", "judge", "coder", "label", "score", "vote", "winner"}
_LABELS = (
    "winner winnerid winnername label result outcome preference preferred choice chosen selected "
    "verdict vote answer response decision judgment judgement better"
)
_WORKERS = "performer voter evaluator reviewer observer respondent assessor"
_TIES = ("tie", "draw", "istie", "isdraw", "tied", "winnertie")
_MOST_SHOWN = 40


def side_columns(names: Iterable[Hashable], sides: dict[str, str] = _SIDES) -> list[Pair]:
    """The likeliest pairs of headers that differ only in a word for a side.

    >>> side_columns(["model_b", "model_a", "text_a", "text_b", "rater1", "rater2"])
    [('model_a', 'model_b')]
    """
    by_words = {tuple(words_of(name)): name for name in names}
    found = {}
    for words, name in by_words.items():
        for at, word in enumerate(words):
            rest = {*words[:at], *words[at + 1 :]}
            other = by_words.get((*words[:at], sides.get(word, "?"), *words[at + 1 :]))
            if other is not None and not rest & _OF_OTHERS and (rest or not word.isdecimal()):
                found[name, other] = rest - {"input"} <= _OF_ITEMS
    return [pair for pair, likely in found.items() if likely] or list(found)


def result_columns(names: Iterable[Hashable]) -> list[Pair]:
    """Likewise for a winner and a loser."""
    return side_columns(names, _RESULTS)


def label_columns(names: Iterable[Hashable]) -> list[Hashable]:
    """The columns with a usual name for who won."""
    return [name for name in names if simplify(name) in _LABELS.split()]


def assign_pairs(table: Table, reading: Reading) -> bool:
    """Assign ``left``, ``right`` and, unless an export has, ``label`` and any ``worker``.

    Returns whether left and right are places, and not the winner and the loser.
    """
    label = reading.get("winner_col") or reading.get("label_col")
    left, right, loser = reading.get("left_col"), reading.get("right_col"), reading.get("loser_col")
    if (left is None) != (right is None):
        raise InputError("give both --left-col and --right-col, or neither")
    if reading.get("winner_col") and reading.get("label_col"):
        raise InputError("give --winner-col or --label-col, not both")
    if loser is not None and (left is not None or label is None):
        raise InputError("--loser-col goes with --winner-col, and without --left-col")
    sided = loser is None
    if left is not None or loser is not None:
        given = (left, right) if sided else (label, loser)
        first, second = (find_column(table.name, table.frame, "item", name) for name in given)
    else:
        first, second, sided = _find_items(table, label)
    if first == second:
        raise InputError(f"{table.name}: the two items must be in different columns")
    table.columns |= {"left": table.column(first), "right": table.column(second)}
    rest = [name for name in table.frame if name not in (first, second)]
    if not sided:
        table.columns["label"] = _beside_winner(table, rest)
    elif "label" not in table.columns:
        table.columns["label"] = _find_label(table, rest, label, (first, second))
    if "worker" not in table.columns:
        _assign_worker(table, rest, reading.get("worker_col"))
    return sided


def _find_items(table: Table, label: str | None) -> tuple[Hashable, Hashable, bool]:
    sides, results = side_columns(table.frame), result_columns(table.frame)
    if label is not None:
        results = [pair for pair in results if called(pair[:1], label)]
    if len(sides) == 1 and (not results or label_columns(table.frame)):
        return *sides[0], True
    if len(results) == 1:
        return *results[0], False
    flags = "--left-col and --right-col, or --winner-col and --loser-col"
    if found := sides or results:
        shown = "; ".join(f"{a!r} and {b!r}" for a, b in found[:5])
        raise InputError(f"{table.name}: the two items could be in {shown}; choose with {flags}")
    raise InputError(
        f"{table.name}: there are no columns for the two items, such as left and right; the "
        f"columns are {first_few(table.frame, _MOST_SHOWN)}; name them with {flags}"
    )


def _find_label(table: Table, rest: list[Hashable], given: str | None, pair: Pair) -> pd.Series:
    if given is not None:
        return table.column(find_column(table.name, rest, "label", given))
    if len(found := label_columns(rest)) == 1:
        return table.column(found[0])
    if found:
        raise InputError(
            f"{table.name}: {first_few(found)} could each say who won; choose with --label-col"
        )
    wins = [name for side in pair for name in called(rest, f"winner_{side}")]
    if len(wins) == 2:
        return _from_ticks(table, wins + [name for name in rest if simplify(name) in _TIES][:1])
    raise InputError(
        f"{table.name}: no column says who won; the columns are "
        f"{first_few(table.frame, _MOST_SHOWN)}; name it with --label-col"
    )


def _from_ticks(table: Table, names: list[Hashable]) -> pd.Series:
    """Columns such as winner_model_a, winner_model_b and winner_tie."""
    found = read_ticks(table, names, names)
    ticks = np.array([found[name] for name in names])
    if (several := ticks.sum(0) > 1).any():
        raise InputError(f"{table.place(int(several.argmax()))}: two of {first_few(names)} are set")
    words = [str(table.columns["left"].name), str(table.columns["right"].name), "tie"]
    label = np.select(list(ticks), words[: len(names)], "" if len(names) == 3 else "tie")
    return pd.Series(label, table.frame.index, name=", ".join(map(str, names)))


def _beside_winner(table: Table, rest: list[Hashable]) -> pd.Series:
    """Whether each row of a winner and a loser is a tie after all."""
    tie = np.zeros(len(table.frame), bool)
    if names := [name for name in rest if simplify(name) in _TIES]:
        tie = np.any(list(read_ticks(table, names, names).values()), 0)
    for name in label_columns(rest):
        tie |= trimmed(table.column(name)).str.lower().isin(["tie", "draw"]).to_numpy()
    return pd.Series(tie, table.frame.index)


def _assign_worker(table: Table, rest: list[Hashable], given: str | None) -> None:
    if given is None and not candidates(rest, "worker"):
        usual = [word + end for word in _WORKERS.split() for end in ("", "id")]
        if not (found := [name for name in rest if simplify(name) in usual]):
            return
        given = str(found[0])
    column = table.column(find_column(table.name, rest, "worker", given))
    if column.dtype == object:  # A model that judges may be named by a list, with its prompt.
        column = column.map(lambda x: " ".join(map(str, x)) if isinstance(x, list) else x)
    table.columns["worker"] = column
