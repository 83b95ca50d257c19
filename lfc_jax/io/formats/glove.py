"""Word vectors in GloVe's text format: a word and its numbers on each line."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from lfc_jax.errors import InputError
from lfc_jax.io.sources.archives import decompressing
from lfc_jax.io.sources.files import ZIP, PathLike, first_bytes, hold
from lfc_jax.io.sources.parts import one_file
from lfc_jax.text import RESERVED, Vocabulary


def read_glove(path: PathLike, vocabulary: Vocabulary) -> tuple[np.ndarray, np.ndarray]:
    """A vector for each id of the vocabulary, and whether the file had it.

    A word that the file lacks takes the vector of its lower-case form, or else a fixed random one
    of the same spread. Padding is 0. The file is streamed, and only the wanted lines are parsed.
    A first line of two counts, as word2vec and fastText write, is skipped.
    """
    wanted = {*vocabulary.words, *(word.lower() for word in vocabulary.words)}
    vectors: dict[str, np.ndarray] = {}
    width = 0
    for number, line in _lines(path):
        if not width:
            cells = line.split()
            if len(cells) == 2 and all(cell.isdigit() for cell in cells):
                continue
            width = len(cells) - 1
            _vector(path, number, cells[1:], max(width, 1))
        if line.split(None, 1)[0].decode(errors="replace") in wanted:
            # A few of GloVe's own words hold spaces, so the numbers are counted from the end.
            word, *cells = line.rsplit(None, width)
            if len(word.split()) > 1 and _is_number(word.split()[-1]):
                cells.append(b"")
            vectors.setdefault(word.decode(errors="replace"), _vector(path, number, cells, width))
    rows = [vectors.get(word, vectors.get(word.lower())) for word in vocabulary.words]
    found = np.array([False] * RESERVED + [row is not None for row in rows])
    if not found.any():
        raise InputError(f"{path}: holds no vector for any word of the texts")
    known = np.stack([row for row in rows if row is not None])
    table = np.random.default_rng(0).normal(0, known.std(), (len(found), width)).astype(np.float32)
    table[found], table[0] = known, 0
    return table, found


def _lines(path: PathLike) -> Iterator[tuple[int, bytes]]:
    file = hold(path)
    if first_bytes(file).startswith(ZIP) or ".tar" in Path(path).suffixes:
        file = one_file(file, "word vectors")
    with decompressing(file) as stream:
        for number, line in enumerate(stream, 1):
            if line := line.removeprefix(b"\xef\xbb\xbf").strip():
                yield number, line


def _vector(path: PathLike, number: int, cells: list[bytes], width: int) -> np.ndarray:
    if len(cells) != width or not all(map(_is_number, cells)):
        raise InputError(
            f"{path}, line {number}: expected a word and {width} numbers between spaces, in UTF-8"
        )
    return np.array([float(cell) for cell in cells], np.float32)


def _is_number(cell: bytes) -> bool:
    try:
        return abs(float(cell)) < 1e38
    except ValueError:
        return False
