"""Who won, from a label that is the winner's id, a side or a tie. Doubt is an error."""

import re
from collections.abc import Hashable

import numpy as np
import pandas as pd

from lfc_jax.data.names import look_up
from lfc_jax.errors import InputError, first_few
from lfc_jax.io.columns import simplify, words_of
from lfc_jax.io.reading import Reading, listed
from lfc_jax.io.table import Table

CODING = "say what the labels mean with --left-wins, --right-wins and --ties"

_TIE = re.compile(
    r"(about|almost|they|are|itsa|the)*"
    r"(tie|tied|draw|drawn|equal|equally|same|neither|both|nopreference|nodifference)"
    r"(are|is|both|equally|vote|good|bad|inconsistent)*"
)
_SIDE = re.compile(
    r"(?:the|winner|prefer|model|response|answer|option|output|assistant|system|item|image|text"
    r"|player|team|side|choice)*(left|right|first|second|a|b|l|r|1|2)(?:one|is|slightly|much|wins?"
    r"|won|better|vote|preferred)*"
)
_SIGNS = {"a>b": "a", "a>>b": "a", "b<a": "a", "b>a": "b", "b>>a": "b", "a<b": "b", "a=b": "tie"}
_OPPOSITES = [("left", "right"), ("l", "r"), ("first", "second"), ("a", "b"), ("1", "2")]


def read_outcomes(
    table: Table, left: np.ndarray, right: np.ndarray, items: pd.Index, reading: Reading
) -> tuple[np.ndarray, str]:
    """For each row 1 if the left won, 0 if the right did, 0.5 or NaN; and the coding, in words.

    ``left`` and ``right`` are codes of ``items``.
    """
    cell, labels = table.ids("label", needed=False)
    missing = _among(reading.get("missing"), labels)
    given = np.append(~missing, False)[cell]
    if not given.any():
        raise InputError(f"{table.name}: every label is blank")
    declared = _declared(reading, labels)
    sides = _as_sides(labels, table.columns["left"].name, table.columns["right"].name)
    if reading.get("left_wins") is not None or reading.get("right_wins") is not None:
        outcome = np.where(np.isnan(declared) & (sides == 0.5), 0.5, declared)[cell]
        _check_read(table, given & np.isnan(outcome), "is in none of the lists of labels")
        return np.where(given, outcome, np.nan), "the labels as they were declared"

    item = look_up(items, labels, keep_case=bool(reading.get("keep_case")))
    by_side = np.where(np.isnan(declared), sides, declared)[cell]
    ids_first = reading.get("winner_col") is not None
    by_id = np.where(by_side == 0.5, 0.5, np.nan)
    named = (item[cell] >= 0) & np.isnan(declared)[cell]
    by_id[named & (item[cell] == left)], by_id[named & (item[cell] == right)] = 1, 0
    unread_id, unread_side = given & np.isnan(by_id), given & np.isnan(by_side)
    differ = given & named & ~np.isnan(by_side) & (by_id != by_side) & (left != right)
    if not unread_id.any():
        doubtful = differ & ((by_side == 0.5) | ~unread_side.any())
        if _are_codes(labels[~missing & (sides != 0.5)]):
            doubtful |= given & named
        if doubtful.any() and not ids_first:
            raise _id_or_side(table, doubtful)
        return np.where(given, by_id, np.nan), "each label as the winner's id or a tie"
    if not unread_side.any():
        if differ.any():
            raise _id_or_side(table, differ)
        return np.where(given, by_side, np.nan), _in_words(labels[~missing], sides[~missing])
    if _are_codes(labels[~missing & (sides != 0.5)], most=7):
        raise InputError(
            f"{table.name}: column {table.columns['label'].name!r} holds "
            f"{first_few(labels[~missing], 7)}, and nothing shows which means that "
            f"{table.columns['left'].name!r} won; {CODING}, each followed by its labels"
        )
    unread = min(unread_id, unread_side, key=np.count_nonzero)
    coded = "neither item of its row" if unread is unread_id else "no side, as other labels are,"
    _check_read(table, unread, f"is {coded} and no tie")
    raise AssertionError


def _among(names: object, labels: pd.Index) -> np.ndarray:
    return look_up(pd.Index(listed(names), dtype=object), labels, keep_case=False) >= 0


def _declared(reading: Reading, labels: pd.Index) -> np.ndarray:
    lists = reading.get("left_wins"), reading.get("right_wins"), reading.get("ties")
    found = np.array([_among(names, labels) for names in lists])
    if (twice := found.sum(0) > 1).any():
        raise InputError(
            f"{first_few(labels[twice], 1)} is in two of --left-wins, --right-wins and --ties"
        )
    return np.select(list(found), [1, 0, 0.5], np.nan)


def _as_sides(labels: pd.Index, left: Hashable, right: Hashable) -> np.ndarray:
    """Each label's outcome if it is a column's name, a side or a tie, and otherwise NaN."""
    ours, theirs = set(words_of(left)), set(words_of(right))
    marks = dict.fromkeys(ours - theirs, 1.0) | dict.fromkeys(theirs - ours, 0.0)
    # Where the columns are home and away, A is no "first".
    meaning = {} if marks.keys() & {"home", "away"} else {"a": 1.0, "b": 0.0}
    flipped = any(marks.get(first) == 0 and marks.get(last) == 1 for first, last in _OPPOSITES)
    meaning |= {word: 1.0 - i for pair in _OPPOSITES[:3] for i, word in enumerate(pair)}
    meaning = {} if flipped else meaning
    meaning |= {word: side for word, side in marks.items() if word != "0"}
    meaning |= {simplify(left): 1.0, simplify(right): 0.0}
    texts = [str(label).casefold() for label in labels]
    # Bare numbers are sides only as 1 and 2, of columns that have those numbers.
    numbers = {text.removesuffix(".0") for text in texts if re.fullmatch(r"[-+\d.,]+", text)}
    bare = numbers == {"1", "2"} and numbers <= marks.keys()

    def side(text: str) -> float:
        if re.fullmatch(r"[-+\d.,]+", text):
            return meaning[text[0]] if bare else np.nan
        word = _SIGNS.get(re.sub(r"[\s\[\]]", "", text)) or simplify(text)
        if word not in meaning and (text == "=" or _TIE.fullmatch(word)):
            return 0.5
        if word not in meaning and (match := _SIDE.fullmatch(word)):
            word = match[1]
        return meaning.get(word, np.nan)

    return np.array([side(text) for text in texts])


def _are_codes(labels: pd.Index, most: int = 2) -> bool:
    """Whether these few numbers or booleans could as well be codes for the sides."""
    small = r"true|false|-?[0-2]([.,][05]0*)?" if most == 2 else r"true|false|[-+]?\d([.,]\d+)?"
    return 0 < len(labels) <= most and all(re.fullmatch(small, str(x).lower()) for x in labels)


def _id_or_side(table: Table, rows: np.ndarray) -> InputError:
    label, position = table.columns["label"], int(rows.argmax())
    return InputError(
        f"{table.place(position)}: the label {first_few(label.iloc[[position]])} could be an "
        f"item's id, or stand for a side or a tie; give --winner-col {str(label.name)!r} if the "
        f"labels are ids, or else {CODING}"
    )


def _check_read(table: Table, unread: np.ndarray, fault: str) -> None:
    if unread.any():
        position = int(unread.argmax())
        raise InputError(
            f"{table.place(position)}: the label "
            f"{first_few(table.columns['label'].iloc[[position]])} {fault}; mend it, or give it to "
            f"--missing if it is no answer, or {CODING}"
        )


def _in_words(labels: pd.Index, sides: np.ndarray) -> str:
    meanings = {1: "a win for the left", 0: "a win for the right", 0.5: "a tie"}
    sides = np.nan_to_num(sides, nan=0.5)
    return ", ".join(
        f"{first_few(labels[sides == x], 3)} as {words}"
        for x, words in meanings.items()
        if (sides == x).any()
    )
