"""From text to the token ids that the text backbones take."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import regex

__all__ = ["Vocabulary", "tokenize"]

# Saved models hold the tokens of this pattern, so it stays. It cuts Chinese and Japanese into
# characters.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_LETTER = rf"[^\s!-/:-@\[-`{{-~\u2010-\u205e\u3000-\u303f¡«»¿{_UNSPACED}]"
TOKEN = re.compile(rf"{_LETTER}+(?:['’]{_LETTER}+)*|\S")

# Unicode's rules for words (Annex 29), but with a break at every punctuation mark except an
# apostrophe, and around each character of a script that is written without spaces.
_MARKS = r"[\p{WB=Extend}\p{WB=Format}\p{WB=ZWJ}]*"
_RUN = rf"(?:[\p{{WB=ALetter}}\p{{WB=Hebrew_Letter}}\p{{WB=Numeric}}]{_MARKS})+"
_WORD = regex.compile(rf"{_RUN}(?:['’]{_RUN})*|(?![\s\p{{Cf}}])\X")

# Id 0 is padding. Ids 1 to 4 are unknown words: plain, Capitalised, UPPER and with digits.
RESERVED = 5


def tokenize(text: str) -> list[str]:
    """Lower-case words and single punctuation marks.

    >>> tokenize("It's GREAT, 10/10!")
    ["it's", 'great', ',', '10', '/', '10', '!']
    """
    return TOKEN.findall(text.lower())


def word_places(text: str) -> list[tuple[int, int]]:
    """Where each word and each punctuation mark starts and ends, in any script.

    >>> [text[start:end] for text in ["It's बच्चा।"] for start, end in word_places(text)]
    ["It's", 'बच्चा', '।']
    """
    return [word.span() for word in _WORD.finditer(text)]


@dataclass(frozen=True)
class Vocabulary:
    """Words and their ids. An unknown word gets one of four ids by its shape, which helps a tagger.

    >>> ids, lengths = Vocabulary.fit([["a", "b", "a"]]).encode([["a", "Rome"], ["b"]])
    >>> ids.tolist(), lengths.tolist()
    ([[5, 2], [1, 0]], [2, 1])
    """

    words: tuple[str, ...]

    @classmethod
    def fit(
        cls, documents: Iterable[Sequence[str]], min_count: int = 2, most: int = 20_000
    ) -> Self:
        """Keep the ``most`` commonest words that occur ``min_count`` times or more."""
        counts = Counter(word for document in documents for word in document)
        ranked = sorted(counts, key=lambda word: (-counts[word], word))
        return cls(tuple(word for word in ranked[:most] if counts[word] >= min_count))

    def __len__(self) -> int:
        """The number of ids, the reserved ones included."""
        return RESERVED + len(self.words)

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {word: RESERVED + i for i, word in enumerate(self.words)}

    def encode(
        self, documents: Sequence[Sequence[str]], length: int | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Ids ``[documents, length]``, cut or padded at the end, and how many of each are real."""
        lengths = np.array([len(document[:length]) for document in documents], np.int32)
        ids = np.zeros((len(documents), length or lengths.max(initial=1)), np.int32)
        for row, document in zip(ids, documents, strict=True):
            found = [self._ids.get(word) or word_shape(word) for word in document[:length]]
            row[: len(found)] = found
        return ids, lengths


def word_shape(word: str) -> int:
    """The id of the word if it is unknown."""
    if any(map(str.isdigit, word)):
        return 4
    return 3 if word.isupper() else 2 if word[:1].isupper() else 1
