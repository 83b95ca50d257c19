"""Which columns of which CoNLL files are the workers, and the files' sentences side by side."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from lfc_jax.errors import InputError, count, first_few
from lfc_jax.io.columns import find_columns
from lfc_jax.io.formats.token_lines import MISSING, TokenLines
from lfc_jax.io.limits import MAX_OBJECT_CELLS, check_limit
from lfc_jax.io.reading import Reading, listed
from lfc_jax.metrics import has_spans

# Workers in a short file may well name different types. Two layers do so however long it is.
_FEWEST_TYPES = 3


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
    tags = [set(column) - {MISSING} for column in file.cells[:, 1:].T]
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
    first, seen = files[0], dict[Any, str]()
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
    numbers: dict[Any, int] = {}
    found = []
    for file in files:
        times, own = Counter[Any](), []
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


def _only(file: TokenLines, titles: list[Any]) -> TokenLines:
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
