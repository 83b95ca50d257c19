"""Encoders of texts."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any

import jax
import numpy as np

from lfc_jax.backbones.bert import Bert, WordPieces
from lfc_jax.backbones.layerwise import piece_states
from lfc_jax.errors import InputError, count, warn
from lfc_jax.models.pretrained.encoder import Encoder, Found, stacked
from lfc_jax.models.pretrained.folder import ModelFiles
from lfc_jax.models.pretrained.packing import pack
from lfc_jax.models.pretrained.pieces import Cut, Pieces
from lfc_jax.models.pretrained.sentence_settings import SentenceSettings

_CPU_TOKENS, _ACCELERATOR_TOKENS = 1024, 16384
_TEXTS_AT_ONCE = 4096

# What is kept of a window's states, given its span; and a text's features from all that is kept.
Keep = Callable[[np.ndarray, tuple[int, int, int, int]], Any]


class TextEncoder(Encoder):
    """Reads a long text in windows, and pools over all of them."""

    kind = "texts"

    def __init__(
        self, files: ModelFiles, module: Bert, settings: SentenceSettings, progress: bool
    ) -> None:
        self._settings, self.prefix = settings, settings.prefix
        self._pieces = Pieces(files, settings.prefix, settings.lower, settings.longest)
        if self._pieces.size > module.vocabulary:
            raise ValueError(f"its tokeniser has more than its {module.vocabulary:,} pieces")
        # Some models' pad_token_id is one of their tokeniser's marks, which must not be masked.
        marks = {*self._pieces.head.tolist(), *self._pieces.tail.tolist()}
        ids = chain([module.padding], range(module.vocabulary))
        padding = next(i for i in ids if i not in marks)
        module = module.clone(pooling=settings.pooling, padding=padding)
        super().__init__(files, module, [*settings.hashed(), self._pieces.digest()], progress)
        self.width = settings.truncated or self.width

    def words(self, sentences: Sequence[Sequence[str]], *, layer: int | None = None) -> np.ndarray:
        _check_sentences(sentences)
        depth, head = self._module.depth, len(self._pieces.head)
        layer = max(round(2 * depth / 3), 1) if layer is None else layer
        if layer not in range(1, depth + 1):
            raise InputError(f"{self.name}: has layers 1 to {depth}; got layer {layer!r}")

        def keep(states: np.ndarray, span: tuple[int, int, int, int]) -> np.ndarray:
            start, first, last, _ = span
            return states[head + first - start : head + last - start]

        def compute(new: list[int], report: Callable[[float], None]) -> Found:
            for at, some, progress in _in_parts([sentences[i] for i in new], report):
                ids, word = zip(*self._pieces.of_sentences(some), strict=True)
                cuts = [Cut(self._pieces.head, own) for own in ids]
                for batch in self._read(cuts, layer, True, keep, progress):
                    yield [(at + i, _by_word(kept, word[i], len(some[i]))) for i, kept in batch]

        contents = (json.dumps(list(words)).encode() for words in sentences)
        return stacked(self._cached(f"words {layer}", contents, compute), self._module.width)

    def prepare_words(self, sentences: Sequence[Sequence[str]]) -> Any:
        _check_sentences(sentences)
        pieces, rows = self._pieces, []
        for number, (ids, word) in enumerate(pieces.of_sentences(sentences)):
            if len(ids) > pieces.room:
                raise InputError(
                    f"sentence {number} has {len(ids):,} pieces, and {self.name} is fine-tuned on "
                    f"at most {pieces.room}; split it"
                )
            marks, last = (len(pieces.head), len(pieces.tail)), max(len(sentences[number]) - 1, 0)
            word = np.pad(word, marks, constant_values=(0, last))
            rank = np.arange(len(word)) - np.searchsorted(word, word)
            marked = pieces.window(Cut(pieces.head, ids), 0, len(ids))
            rows.append((word, rank, marked, np.pad(np.ones(len(ids), bool), marks)))
        shape = len(rows), *(1 + max(int(row[axis].max()) for row in rows) for axis in (0, 1))
        all_ids: Any = np.full(shape, self._module.padding, np.int32)
        all_own: Any = np.zeros(shape, bool)
        for number, (word, rank, ids, own) in enumerate(rows):
            all_ids[number, word, rank], all_own[number, word, rank] = ids, own
        extra = max(len(row[0]) - len(words) for row, words in zip(rows, sentences, strict=True))
        return WordPieces(all_ids, all_own, max(extra, 0))

    def _prepare(self, content: list[str]) -> np.ndarray:
        texts, room = self._pieces.of_texts(content), self._pieces.room
        if cut := sum(len(text.ids) > room for text in texts):
            warn(f"fine-tuning reads only the first {room} pieces of {count(cut, 'text')}")
        marked = [self._pieces.window(text, 0, room) for text in texts]
        padded = np.full((len(marked), max(map(len, marked))), self._module.padding, np.int32)
        for row, ids in zip(padded, marked, strict=True):
            row[: len(ids)] = ids
        return padded

    def _pooled(self, content: list[str]) -> np.ndarray:
        pooling = self._settings.pooling

        def keep(states: np.ndarray, _: object) -> np.ndarray:
            if pooling == "cls":
                return states[0].copy()
            return states.max(0) if pooling == "max" else states.mean(0)

        def pool(windows: list[np.ndarray]) -> np.ndarray:
            pooled = windows[0] if len(windows) == 1 else np.mean(windows, 0)
            pooled = np.max(windows, 0) if pooling == "max" else pooled
            length = max(float(np.linalg.norm(pooled)), 1e-12)
            return (pooled / length if self._settings.normalised else pooled)[: self.width]

        def compute(new: list[int], report: Callable[[float], None]) -> Found:
            for at, some, progress in _in_parts([content[i] for i in new], report):
                cuts = self._pieces.of_texts(some)
                for batch in self._read(cuts, self._module.depth, False, keep, progress):
                    yield [(at + i, pool(kept)) for i, kept in batch]

        contents = (text.encode(errors="replace") for text in content)
        return stacked(self._cached("pooled", contents, compute), self.width)

    def _read(
        self,
        texts: Sequence[Cut],
        depth: int,
        overlap: bool,
        keep: Keep,
        report: Callable[[float], None],
    ) -> Iterator[list[tuple[int, list[Any]]]]:
        """After each batch, the texts that are now read, with what is kept of each window."""
        spans = [self._pieces.spans(len(text.ids), overlap) for text in texts]
        owners = [(text, span) for text, own in enumerate(spans) for span in own]
        windows = [self._pieces.window(texts[text], span[0], span[3]) for text, span in owners]
        tokens = _CPU_TOKENS if jax.default_backend() == "cpu" else _ACCELERATOR_TOKENS
        total, done = sum(map(len, windows)), 0
        kept: dict[int, dict[int, Any]] = defaultdict(dict)
        for batch in pack(windows, tokens):
            states = np.asarray(piece_states(self._module, self._params, *batch[:3], depth))
            whole = []
            for window, row, columns in batch.slots:
                text, span = owners[window]
                kept[text][window] = keep(states[row, columns], span)
                done += len(windows[window])
                if len(kept[text]) == len(spans[text]):
                    whole.append((text, [part for _, part in sorted(kept.pop(text).items())]))
            yield whole
            report(done / total)


def _in_parts(
    contents: list[Any], report: Callable[[float], None]
) -> Iterator[tuple[int, list[Any], Callable[[float], None]]]:
    """Tokenising takes hundreds of bytes a piece, so it is done for a part at a time."""

    def report_part(at: int, size: int, done: float) -> None:
        report((at + done * size) / len(contents))

    for at in range(0, len(contents), _TEXTS_AT_ONCE):
        some = contents[at : at + _TEXTS_AT_ONCE]
        yield at, some, partial(report_part, at, len(some))


def _by_word(kept: list[np.ndarray], word: np.ndarray, words: int) -> np.ndarray:
    """The mean of each word's pieces. A word with none, such as a soft hyphen, gets zeros."""
    states = np.concatenate(kept)
    means = np.zeros((words, states.shape[1]), np.float32)
    present, first, counts = np.unique(word, return_index=True, return_counts=True)
    if len(present):
        means[present] = np.add.reduceat(states, first) / counts[:, None].astype(np.float32)
    return means


def _check_sentences(sentences: Sequence[Sequence[str]]) -> None:
    for number, words in enumerate(sentences):
        if isinstance(words, str) or not all(isinstance(word, str) for word in words):
            raise InputError(f"sentence {number} must be a list of words; got {str(words)[:40]!r}")
