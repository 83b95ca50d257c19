"""One file of CoNLL columns or of CoNLL-U, as a row of cells for each token."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from lfc_jax._numerics import ragged
from lfc_jax.errors import InputError, count
from lfc_jax.io.sources.decoding import EmptyError, Encoding, read_utf8
from lfc_jax.io.sources.files import File

MISSING = "?"

_SPACES = re.compile(r"[ \t]+")
_UNIVERSAL = "ID FORM LEMMA UPOS XPOS FEATS HEAD DEPREL DEPS MISC".split()  # noqa: SIM905
# After any comments, a sentence's first word with ten fields. The seventh is its head's number.
_IS_UNIVERSAL = re.compile(r"(#.*\n|\s)*+1(-\d+)?(\t[^\t\n]+){5}\t(\d+|_)(\t[^\t\n]+){3}$", re.M)
_IS_NUMBERED = re.compile(r"(#.*\n|\s)*+[01][ \t].*\n[12][ \t]")
_COMMENT = re.compile(r"# *(newdoc|newpar|[\w.-]+ *= )")
_NO_WORD = re.compile(r"\d+[-.]\d+")


@dataclass(frozen=True)
class TokenLines:
    """``cells`` has the token, then the columns after it, which the user knows by ``titles``."""

    name: str
    cells: np.ndarray
    titles: list[str]
    lines: np.ndarray
    lengths: np.ndarray
    left_out: Counter[str]
    notes: list[str]


def read_token_lines(file: File, encoding: Encoding) -> TokenLines:
    """Columns are separated by spaces or tabs. ``-DOCSTART-`` lines are no sentences."""
    data, notes = read_utf8(file, encoding)
    text = data.decode()
    if _IS_UNIVERSAL.match(text):
        return _split(file, text, notes, is_universal=True, has_comments=True)
    if _IS_NUMBERED.match(text):
        found = _split(file, text, notes, is_universal=False, has_comments=True)
        if found.titles[:1] == ["3"]:
            return found
    return _split(file, text, notes, is_universal=False, has_comments=False)


def _split(
    file: File, text: str, notes: list[str], *, is_universal: bool, has_comments: bool
) -> TokenLines:
    """Where tokens are not numbered, ``#`` may be one, so only ``# name = value`` is a comment."""
    rows: list[list[str]] = []
    lines: list[int] = []
    lengths, length, left_out = [], 0, Counter({"-DOCSTART- marker": 0})
    for number, line in enumerate([*text.split("\n"), ""], 1):
        line = line.strip(" \t")
        cells = line.split("\t") if is_universal else _SPACES.split(line)
        if not length and line.startswith("#") and (has_comments or _COMMENT.match(line)):
            left_out["a comment"] += 1
        elif is_universal and _NO_WORD.fullmatch(cells[0]):
            left_out["a range of words, or an empty node"] += 1
        elif cells[0] in ("", "-DOCSTART-"):
            left_out["-DOCSTART- marker"] += bool(cells[0])
            lengths += [length] if length else []
            length = 0
        elif rows and len(cells) != len(rows[0]):
            raise InputError(
                f"{file}, line {number}: {count(len(cells), 'column')}, but line {lines[0]} has "
                f"{len(rows[0])}; write {'_' if is_universal else MISSING} for a missing tag"
            )
        else:
            rows.append(cells)
            lines.append(number)
            length += 1
    if not rows:
        raise EmptyError(f"{file}: there are no sentences")
    grid, sizes = np.array(rows, object), np.array(lengths)
    titles = _UNIVERSAL if is_universal else [str(n + 1) for n in range(grid.shape[1])]
    if is_universal:
        grid[:, 2:][grid[:, 2:] == "_"] = MISSING
    if is_numbered := is_universal or _counts_tokens(grid, sizes):
        notes = [*notes, f"The first column of {file} numbers the tokens."]
    skip = int(is_numbered)
    return TokenLines(
        str(file), grid[:, skip:], titles[skip + 1 :], np.array(lines), sizes, left_out, notes
    )


def _counts_tokens(grid: np.ndarray, lengths: np.ndarray) -> bool:
    """The first column counts within each sentence, and the second holds words and not tags."""
    if grid.shape[1] < 3 or lengths.max() < 2 or grid[0, 0] not in ("0", "1"):
        return False
    place = ragged.places(lengths)[1]
    if (grid[:, 0] != (place + int(grid[0, 0])).astype(str)).any():
        return False
    words = set(grid[:, 1]) - {MISSING}
    return 2 * len(words & set(grid[:, -1])) < len(words)
