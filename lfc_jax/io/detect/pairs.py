"""Find the columns of pairwise votes, and stop such votes from being read as classes."""

from collections.abc import Hashable, Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from lfc_jax.data.codes import trimmed
from lfc_jax.errors import InputError, first_few
from lfc_jax.io.columns import (
    called,
    candidates,
    find_column,
    simplify,
    words_of,
)
from lfc_jax.io.detect.detector import Search
from lfc_jax.io.detect.shapes import RANKED
from lfc_jax.io.labels.outcomes import read_outcomes
from lfc_jax.io.layouts import read
from lfc_jax.io.layouts.long import Pairs, Ticks, Winners, ticked_side, tied_rows
from lfc_jax.io.reading import AmbiguityError, Reading, flag, listed
from lfc_jax.io.table import Table

Pair = tuple[Hashable, Hashable]

_SIDES = {"left": "right", "a": "b", "1": "2", "0": "1", "first": "second", "home": "away"}
_SIDES |= {"white": "black", "l": "r", "one": "two"}
_RESULTS = {"winner": "loser", "winning": "losing", "chosen": "rejected", "better": "worse"}
# Of several pairs of columns, the one that has only such words beside its sides names the items.
OF_ITEMS = {"item", "model", "system", "player", "team", "candidate", "generator", "id", "name"}
_OF_OTHERS = {"worker", "annotator", "rater", "judge", "coder", "label", "score", "vote", "winner"}
_LABELS = (
    "winner winnerid winnername label result outcome preference preferred choice chosen selected "
    "verdict vote answer response decision judgment judgement better"
)
_WORKERS = "performer voter evaluator reviewer observer respondent assessor"
_TIES = ("tie", "draw", "istie", "isdraw", "tied", "winnertie")
_MOST_SHOWN = 40
PAIR_OPTIONS = (
    "left_col",
    "right_col",
    "winner_col",
    "loser_col",
    "rank_col",
    "prompt_col",
    "left_wins",
    "right_wins",
    "ties",
)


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
                found[name, other] = rest - {"input"} <= OF_ITEMS
    return [pair for pair, likely in found.items() if likely] or list(found)


def result_columns(names: Iterable[Hashable]) -> list[Pair]:
    """Likewise for a winner and a loser."""
    return side_columns(names, _RESULTS)


def _label_columns(names: Iterable[Hashable]) -> list[Hashable]:
    """The columns with a usual name for who won."""
    return [name for name in names if simplify(name) in _LABELS.split()]


def pair_columns(table: Table, reading: Reading) -> Pairs | Winners:
    """Find the two items, and the label and the worker unless the table has them already."""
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
    for name in (first, second):
        table.column(name)  # No other column may have its name.
    rest = [name for name in table.frame if name not in (first, second)]
    layout: Pairs | Winners = Pairs(first, second)
    if not sided:
        ties = tuple(name for name in rest if simplify(name) in _TIES)
        layout = Winners(first, second, ties, tuple(_label_columns(rest)))
        tied_rows(table, layout.ties, layout.verdicts)  # A bad cell is an error by now.
    elif "label" not in table.columns:
        layout = Pairs(first, second, _find_winner(table, rest, label, (first, second)))
    if "worker" in table.columns:
        return layout
    return replace(layout, worker=find_judge(table, rest, reading.get("worker_col")))


def _find_items(table: Table, label: str | None) -> tuple[Hashable, Hashable, bool]:
    sides, results = side_columns(table.frame), result_columns(table.frame)
    if label is not None:
        results = [pair for pair in results if called(pair[:1], label)]
    if len(sides) == 1 and (not results or _label_columns(table.frame)):
        return *sides[0], True
    if len(results) == 1:
        return *results[0], False
    flags = "--left-col and --right-col, or --winner-col and --loser-col"
    if found := sides or results:
        shown = "; ".join(f"{a!r} and {b!r}" for a, b in found[:5])
        one, other = ("left-col", "right-col") if sides else ("winner-col", "loser-col")
        raise AmbiguityError(
            f"{table.name}: the two items could be in {shown}; choose with {flags}",
            *(
                flag(one, a).when(f"they are in {a!r} and {b!r}") + flag(other, b)
                for a, b in found[:5]
            ),
        )
    raise InputError(
        f"{table.name}: there are no columns for the two items, such as left and right, and none "
        f"of ranks; the columns are {first_few(table.frame, _MOST_SHOWN)}; name them with "
        f"{flags}, or --rank-col"
    )


def _find_winner(table: Table, rest: list[Hashable], given: str | None, pair: Pair) -> Hashable:
    if given is not None:
        return find_column(table.name, rest, "label", given)
    if len(found := _label_columns(rest)) == 1:
        return found[0]
    if found:
        raise AmbiguityError(
            f"{table.name}: {first_few(found)} could each say who won; choose with --label-col",
            *(flag("label-col", name).when(f"{name!r} does") for name in found),
        )
    wins = [name for side in pair for name in called(rest, f"winner_{side}")]
    if len(wins) == 2:
        ticks = Ticks((*wins, *[name for name in rest if simplify(name) in _TIES][:1]))
        ticked_side(table, ticks.columns, (str(pair[0]), str(pair[1])))  # A bad cell is an error.
        return ticks
    raise InputError(
        f"{table.name}: no column says who won; the columns are "
        f"{first_few(table.frame, _MOST_SHOWN)}; name it with --label-col"
    )


def find_judge(table: Table, rest: list[Hashable], given: str | None) -> Hashable:
    """The column of workers among the ``rest``, or None, since comparisons need none."""
    if given is None and not candidates(rest, "worker"):
        usual = [word + end for word in _WORKERS.split() for end in ("", "id")]
        if not (found := [name for name in rest if simplify(name) in usual]):
            return None
        given = str(found[0])
    return find_column(table.name, rest, "worker", given)


def check_not_pairs(search: Search) -> None:
    """Doubt votes between two columns' items, unless each of the table's own items is one pair."""
    table, reading = search.table, search.reading
    for option in PAIR_OPTIONS:
        if reading.get(option) is not None:
            raise InputError(f"--{option.replace('_', '-')} is for --task pairwise")
    if not side_columns(table.frame) and not result_columns(table.frame):
        return
    sample = replace(table, frame=table.frame.iloc[: search.detector.sample_pairs], steps=())
    try:
        sample = read(sample, pair_columns(sample, {"label_col": reading.get("label_col")}))
    except InputError:
        return
    sided = "tie" not in sample.columns
    left, right = (trimmed(sample.columns[side]) for side in ("left", "right"))
    given = listed(reading.get("item_col"))
    item = [name for one in given or [None] for name in candidates(sample.frame, "item", one)]
    by_id = not sided or trimmed(sample.columns["label"]).isin([*left, *right]).mean() > 0.5
    # Codes such as 0 and 1 could be classes, so they count only where nothing else can be read.
    are_codes = sided and not item and sample.columns["label"].nunique() <= 3
    are_codes = are_codes and left.isin(right).mean() > 0.5
    if sided and not are_codes and not _has_outcomes(sample, left, right, reading):
        return
    pair = np.sort(np.column_stack([left, right]), 1) if by_id else np.column_stack([left, right])
    keys = [trimmed(sample.column(name)).to_numpy() for name in item]
    found = (
        f"holds votes between the items in {sample.columns['left'].name!r} "
        f"and {sample.columns['right'].name!r}"
    )
    if keys and pd.DataFrame(pair).groupby(keys).nunique().max(axis=None) == 1:
        search.note(
            f"{table.name}: {found}. Each pair gets a label; --task pairwise ranks the items."
        )
    elif by_id and given:
        search.warn(f"{table.name}: {found}, which --task pairwise ranks.")
    else:
        search.doubt(
            f"{found}; to label each pair as it was shown, name its columns with --item-col",
            RANKED.when("the items are to be ranked, or each prompt is to get a verdict"),
        )


def _has_outcomes(sample: Table, left: pd.Series, right: pd.Series, reading: Reading) -> bool:
    """Whether the labels read as winners of pairs."""
    codes, items = pd.factorize(pd.concat([left, right]))
    label = str(sample.columns["label"].name)
    options: Reading = {"winner_col": label, "missing": reading.get("missing")}
    try:
        read_outcomes(sample, codes[: len(left)], codes[len(left) :], pd.Index(items), options)
    except InputError:
        return False
    return True
