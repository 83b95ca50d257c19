"""Where an item's answers differ from its label, as runs of text for a page to mark."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from lfc_jax.io.transcripts import pieces_of, words_of

DISPUTED_SHARE = 0.25
"""A word of the label is marked if more than this share of the answers lack it."""
_LEFT_OUT = "‸"
_CONTEXT, _MOST_RUNS = 120, 200


class Run(NamedTuple):
    text: str
    marked: bool


def disputes(label: str, answers: Sequence[str]) -> tuple[list[Run], list[list[Run]]]:
    """The label with its disputed words marked, and each answer with its differences marked.

    A caret stands where an answer leaves words out.

    >>> label, (one, other) = disputes("A red boat.", ["a bed boat", "red boat"])
    >>> [[run.text for run in runs if run.marked] for runs in (label, one, other)]
    [['A red'], ['bed'], ['‸']]
    """
    words, shown = words_of(label), []
    lacking = np.zeros(len(words))
    for answer in answers:
        pieces = pieces_of(answer)
        differs, gaps = np.zeros(len(pieces) // 2, bool), set()
        for edit in Levenshtein.opcodes(words, words_of(answer)):
            if edit.tag != "equal":
                lacking[edit.src_start : edit.src_end] += 1
                differs[edit.dest_start : edit.dest_end] = True
            if edit.tag == "delete":
                gaps.add(edit.dest_start)
        shown.append(_runs(pieces, differs, gaps))
    return _runs(pieces_of(label), lacking > DISPUTED_SHARE * len(answers), set()), shown


def _runs(pieces: list[str], marked: np.ndarray, gaps: set[int]) -> list[Run]:
    """``gaps`` has the words before which something is left out. Long plain runs are cut short."""
    parts, flags = [], [False, *marked.tolist(), False]
    for k, between in enumerate(pieces[::2]):
        parts.append((between, flags[k] and flags[k + 1]))
        if k in gaps:
            parts.append((_LEFT_OUT, True))
        parts += [(word, flags[k + 1]) for word in pieces[2 * k + 1 : 2 * k + 2]]
    runs = []
    for is_marked, group in groupby((part for part in parts if part[0]), lambda part: part[1]):
        text = "".join(piece for piece, _ in group)
        if len(text) > 3 * _CONTEXT:
            text = f"{text[:_CONTEXT]} … {text[-_CONTEXT:]}"
        runs.append(Run(text, is_marked))
    return runs[:_MOST_RUNS] + [Run(" …", False)] * (len(runs) > _MOST_RUNS)
