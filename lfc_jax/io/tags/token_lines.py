"""Files of CoNLL columns: their tokens, the columns that are workers, and their merging."""

import re
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np

from lfc_jax._numerics import ragged
from lfc_jax.errors import InputError, count, first_few
from lfc_jax.io.columns import find_columns
from lfc_jax.io.limits import MAX_OBJECT_CELLS, check_limit
from lfc_jax.io.reading import Reading, listed
from lfc_jax.io.sources.decoding import EmptyError, Encoding, read_utf8
from lfc_jax.io.sources.files import File
from lfc_jax.metrics import has_spans

MISSING = "?"

_SPACES = re.compile("  +")
_UNIVERSAL = "ID FORM LEMMA UPOS XPOS FEATS HEAD DEPREL DEPS MISC".split()  # noqa: SIM905
# After any comments, a sentence's first word with ten fields. The seventh is its head's number.
_IS_UNIVERSAL = re.compile(r"(#.*\n|\s)*+1(-\d+)?(\t[^\t\n]+){5}\t(\d+|_)(\t[^\t\n]+){3}$", re.M)
_IS_NUMBERED = re.compile(r"(#.*\n|\s)*+[01][ \t].*\n[12][ \t]")
_COMMENT = re.compile(r"# *(newdoc|newpar|[\w.-]+ *= )")
_NO_WORD = re.compile(r"\d+[-.]\d+")
# Workers in a short file may well name different types. Two layers do so however long it is.
_FEWEST_TYPES = 3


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
    between = "\t" if is_universal else " "
    if not is_universal and "  " in (text := text.replace("\t", " ")):
        text = _SPACES.sub(" ", text)
    for number, line in enumerate([*text.split("\n"), ""], 1):
        line = line.strip(" \t")
        cells = line.split(between)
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


def universal_tags(file: TokenLines) -> TokenLines:
    """Of CoNLL-U only the parts of speech, and any other file as it is."""
    return _only(file, ["UPOS"]) if "UPOS" in file.titles else file


def workers_columns(file: TokenLines, reading: Reading) -> TokenLines:
    """The columns that were asked for, or else all, unless they are different layers of tags."""
    wanted = listed(reading.get("worker_cols")) + listed(reading.get("label_col"))
    if wanted:
        return _only(file, find_columns(file.name, file.titles, wanted))
    if "UPOS" in file.titles:
        note = "Read the UPOS tags of CoNLL-U; --label-col XPOS chooses another field."
        return replace(universal_tags(file), notes=[*file.notes, note])
    tags = [set(column.tolist()) - {MISSING} for column in file.cells[:, 1:].T]
    used = {title: own for title, own in zip(file.titles, tags, strict=True) if own}
    if _are_layers(list(used.values())):
        shown = "; ".join(f"{n} has {first_few(sorted(own), 3)}" for n, own in [*used.items()][:6])
        raise InputError(
            f"{file.name}: the columns share no tags, so they are layers and not workers (column "
            f"{shown}); give each worker's file with --file-is-worker and its column of tags with "
            f"--label-col {file.titles[-1]}, or list the workers' columns with --worker-cols"
        )
    return file


def one_after_another(files: list[TokenLines], reading: Reading) -> list[np.ndarray]:
    """For each file, the number of each of its sentences. A column is one worker in them all."""
    first, seen = files[0], dict[Hashable, str]()
    for file in files:
        if file.cells.shape[1] != first.cells.shape[1]:
            raise InputError(
                f"{file.name}: has {count(len(file.titles), 'column')} of tags and {first.name} "
                f"has {len(first.titles)}; give --file-is-worker if they are different people's"
            )
        own = _sentences(file) if files[1:] and reading.get("repeats") == "last" else []
        if 2 * len(again := [seen[words] for words in own if words in seen]) > len(own):
            raise InputError(
                f"{file.name}: most of its sentences are in {again[0]} too; give --file-is-worker "
                "if the files are different people's, or --repeats keep for separate sentences"
            )
        seen |= dict.fromkeys(own, file.name)
    ends = np.cumsum([len(file.lengths) for file in files])
    return np.split(np.arange(ends[-1]), ends[:-1])


def by_their_tokens(files: list[TokenLines]) -> list[np.ndarray]:
    """Likewise, where files hold the same sentences. One that a file repeats is matched in turn."""
    numbers: dict[Hashable, int] = {}
    found = []
    for file in files:
        times, own = Counter[Hashable](), []
        for words in _sentences(file):
            times[words] += 1
            own.append(numbers.setdefault((words, times[words]), len(numbers)))
        found.append(np.array(own))
    return found


def merge(
    name: str, files: list[TokenLines], sentences: list[np.ndarray], side_by_side: bool
) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """The cells and the lengths of all the sentences, and where each of them first occurs."""
    lengths = np.zeros(max(own.max() for own in sentences) + 1, int)
    places = np.empty(len(lengths), object)
    for file, own in zip(files[::-1], sentences[::-1], strict=True):
        lengths[own] = file.lengths
        lines = file.lines[np.cumsum(file.lengths) - file.lengths]
        places[own] = [f"{file.name}, line {line}" for line in lines]
    if len(files) == 1:
        return files[0].cells, lengths, places.tolist()
    width = sum(len(file.titles) for file in (files if side_by_side else files[:1]))
    size = int(lengths.sum()) * width
    check_limit(name, size, MAX_OBJECT_CELLS, "tokens × workers", "split the files by sentence")
    cells, column = np.full((lengths.sum(), 1 + width), MISSING, object), 1
    for file, own in zip(files, sentences, strict=True):
        shift = np.cumsum(lengths)[own] - np.cumsum(file.lengths)
        rows = np.arange(len(file.cells)) + np.repeat(shift, file.lengths)
        cells[rows, 0] = file.cells[:, 0]
        cells[rows, column : column + len(file.titles)] = file.cells[:, 1:]
        column += len(file.titles) * side_by_side
    return cells, lengths, places.tolist()


def _only(file: TokenLines, titles: list[str]) -> TokenLines:
    columns = [0, *(file.titles.index(title) + 1 for title in titles)]
    return replace(file, cells=file.cells[:, columns], titles=titles)


def _sentences(file: TokenLines) -> list[tuple[str, ...]]:
    return [tuple(words) for words in np.split(file.cells[:, 0], np.cumsum(file.lengths)[:-1])]


def _are_layers(tags: list[set[str]]) -> bool:
    """Whether some column's tags are of another kind than all the others'."""
    marks_spans = [has_spans(sorted(own)) for own in tags]
    types = [
        {tag[2:] if spans else tag for tag in own} - {"", "O"}
        for own, spans in zip(tags, marks_spans, strict=True)
    ]
    having = Counter(tag for own in tags for tag in own)
    typed = Counter(kind for own in types for kind in own)
    for own, kinds, spans in zip(tags, types, marks_spans, strict=True):
        if any(typed[kind] > 1 for kind in kinds):
            continue
        if not spans and any(marks_spans) and all(having[tag] == 1 for tag in own):
            return True
        if len(kinds) >= _FEWEST_TYPES and len(typed) - len(kinds) >= _FEWEST_TYPES - 1:
            return True
    return False
