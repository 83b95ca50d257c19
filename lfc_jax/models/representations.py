"""Texts and images as matrices: sparse n-grams, or the features of a pretrained encoder."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Self, TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse

from lfc_jax._numerics.rows import Rows, blocks
from lfc_jax.errors import InputError, count
from lfc_jax.io.content.features import Inputs
from lfc_jax.io.sources.files import PathLike
from lfc_jax.io.tags.words import WordFeatures
from lfc_jax.models.inputs import Manifest, Numbers, Scaler, Words
from lfc_jax.models.pretrained import DEFAULT_IMAGE_ENCODER, Encoder, Prefixed, load_encoder, loaded
from lfc_jax.models.pretrained.encoder import titled
from lfc_jax.text import Vocabulary, word_shape

EncoderSource = PathLike | Encoder | Prefixed | None
Matrix: TypeAlias = np.ndarray | sparse.csr_matrix
"""Features in memory, with a row for each item or word."""

MAX_NUMBERS = 2**29
"""Of features that are held in memory."""

_MOST_TERMS = 200_000
_NEIGHBOURS = (-2, -1, 1, 2)


@dataclass(frozen=True)
class Ngrams:
    """TF-IDF of a text's words and pairs of words; or ``by_word``, of each word's surroundings."""

    terms: tuple[str, ...]
    weights: np.ndarray
    by_word: bool

    @classmethod
    def fit(cls, inputs: Inputs, by_word: bool) -> Self:
        """The commonest terms, of those that two rows have."""
        rows = Counter(term for row in _terms(inputs.values, by_word) for term in set(row))
        terms = sorted((term for term in rows if rows[term] > 1), key=lambda x: (-rows[x], x))
        terms = terms[:_MOST_TERMS] or [""]
        n = sum(map(len, inputs.values)) if by_word else len(inputs.items)
        weights = 1 + np.log((1 + n) / (1 + np.array([rows[term] for term in terms])))
        return cls(tuple(terms), weights.round(3), by_word)

    @property
    def title(self) -> str:
        return count(self.width, "n-gram")

    @property
    def width(self) -> int:
        return len(self.terms)

    def encode(self, inputs: Inputs) -> sparse.csr_matrix:
        """Rows of length 1, or of 0 if none of their terms is known."""
        from sklearn.feature_extraction.text import TfidfVectorizer

        if not inputs.is_text:
            raise InputError(
                f"{inputs.name}: holds {inputs.kind}, but the model is trained on texts"
            )
        counter = TfidfVectorizer(
            analyzer=list, vocabulary=self.terms, sublinear_tf=True, dtype=np.float32
        )
        counter.idf_ = self.weights.astype(np.float32)
        return counter.transform(_terms(inputs.values, self.by_word))

    def notes(self, inputs: Inputs) -> list[str]:
        known = set(self.terms)
        unknown = 0 if self.by_word else sum(map(known.isdisjoint, inputs.values))
        some = f"{count(unknown, 'text')} of {inputs.name}"
        return [f"Warning: no word was seen in training in {some}."] if unknown else []

    def to_json(self) -> Manifest:
        return {"terms": self.terms, "weights": self.weights.tolist(), "by_word": self.by_word}


@dataclass(frozen=True)
class Pretrained:
    """An encoder's features, standardised. The encoder is loaded when it is first needed."""

    name: str
    weights_hash: str
    by_word: bool
    scaler: Scaler
    prefix: str | None
    """None for a model folder that does not record it. The hash then tells which it was."""
    source: EncoderSource = field(default=None, compare=False)
    """Where the encoder is now, if not under its ``name``."""

    @property
    def title(self) -> str:
        return f"{count(self.width, 'feature')} by {titled(self.name, self.prefix)}"

    @property
    def width(self) -> int:
        return self.scaler.width

    @cached_property
    def encoder(self) -> Encoder:
        source = self.source.encoder if isinstance(self.source, Prefixed) else self.source
        if isinstance(source, Encoder) and source.weights_hash == self.weights_hash:
            return source
        name = source.name if isinstance(source, Encoder) else source
        return load_encoder(name or self.name, prefix=self.prefix, weights_hash=self.weights_hash)

    def encode(self, inputs: Inputs) -> Numbers:
        return self.scaler.encode(_embedded(self.encoder, inputs, self.by_word))

    def notes(self, inputs: Inputs) -> list[str]:
        return []

    def example(self) -> np.ndarray:
        return self.scaler.example()

    def to_json(self) -> Manifest:
        own = {"encoder": self.name, "weights_hash": self.weights_hash, "by_word": self.by_word}
        return {**own, "prefix": self.prefix, **self.scaler.to_json()}


Representation = Scaler | Ngrams | Pretrained


def represent(
    inputs: Inputs, encoder: EncoderSource, by_word: bool, progress: bool
) -> tuple[Representation, Matrix | Rows]:
    """How these inputs become a matrix, and that matrix. It has a row for each item or word."""
    if isinstance(inputs, WordFeatures):
        inputs = _as_numbers(inputs.name, inputs.numbers)
    if encoder is None and inputs.kind != "images":
        plain = (
            Ngrams.fit(inputs, by_word)
            if inputs.is_text
            else Scaler.fit(inputs.values, inputs.columns)
        )
        return plain, plain.encode(inputs)
    if inputs.kind == "numbers":
        raise InputError(f"{inputs.name}: holds numbers, and --encoder is for texts or images")
    encoder = loaded(encoder or DEFAULT_IMAGE_ENCODER, progress)
    features = _embedded(encoder, inputs, by_word)
    scaler = Scaler.fit(features.values)
    found = Pretrained(encoder.name, encoder.weights_hash, by_word, scaler, encoder.prefix, encoder)
    return found, scaler.encode(features)


def fits_in_memory(inputs: Inputs) -> bool:
    """Whether `in_memory` may be asked for their matrix."""
    return inputs.kind != "numbers" or len(inputs.items) * inputs.values.shape[1] <= MAX_NUMBERS


def in_memory(x: Matrix | Rows) -> Matrix:
    """What `represent` gave, read whole if it was on disk."""
    return np.concatenate(list(blocks(x))) if isinstance(x, Rows) else x


def from_json(stored: Manifest, encoder: EncoderSource) -> Representation | Words:
    """The inverse of any ``to_json``. ``encoder`` says where a pretrained one is now."""
    if "encoder" in stored:
        names = str(stored["encoder"]), str(stored["weights_hash"])
        scaler = Scaler.from_json(stored)
        return Pretrained(*names, bool(stored["by_word"]), scaler, stored.get("prefix"), encoder)
    if encoder is not None:
        raise InputError("this model was trained without an encoder; leave out --encoder")
    if "terms" in stored:
        return Ngrams(tuple(stored["terms"]), np.array(stored["weights"], float), stored["by_word"])
    if "words" in stored:
        return Words(Vocabulary(tuple(stored["words"])), stored["length"])
    return Scaler.from_json(stored)


def _embedded(encoder: Encoder, inputs: Inputs, by_word: bool) -> Inputs:
    return _as_numbers(
        inputs.name, encoder.words(inputs.values) if by_word else encoder.pooled(inputs)
    )


def _as_numbers(name: str, values: np.ndarray) -> Inputs:
    return Inputs(name, pd.RangeIndex(len(values)), values)


def _terms(texts: Sequence[Sequence[str]], by_word: bool) -> Iterator[list[str]]:
    """Model folders hold these, so what they are made of must never change."""
    for words in texts:
        if not by_word:
            yield [*words, *map(" ".join, pairwise(words))]
            continue
        lower = ["", "", *(word.lower() for word in words), "", ""]
        shapes = [0, *map(word_shape, words), 0]
        for i, word in enumerate(words):
            own, (before, shape, after) = lower[i + 2], shapes[i : i + 3]
            yield [
                *(f"word {word}", f"lower {own}", f"start {word[:3]}"),
                *(f"end {own[-2:]}", f"ending {own[-4:]}", f"shape {shape}"),
                *(
                    f"shapes {before}{shape}{after}",
                    f"left {before}{shape}",
                    f"right {shape}{after}",
                ),
                *(f"{step:+} {shape} {lower[i + 2 + step]}" for step in _NEIGHBOURS),
            ]
