"""The content of sentences to tag: their own words, further sentences, or features of each word."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from lfc_jax.data.crowd import Crowd
from lfc_jax.errors import InputError, count
from lfc_jax.io.content.column import names_a_column
from lfc_jax.io.content.features import FeatureSource, Inputs, read_features
from lfc_jax.io.formats.tables import open_table
from lfc_jax.io.reading import Reading
from lfc_jax.io.sources.archives import plain_name
from lfc_jax.io.sources.files import is_file
from lfc_jax.io.sources.parts import Source, gather
from lfc_jax.io.tags.conll import read_conll, read_tagged
from lfc_jax.io.tags.sequences import holds_spans

_OWN_WORDS = ("text", "token", "tokens")
_TABLES = (".csv", ".parquet", ".xlsx", ".npy")


@dataclass(frozen=True, kw_only=True)
class WordFeatures(Inputs):
    """Sentences, and a row of ``numbers`` for each of their words."""

    numbers: np.ndarray

    def select(self, items: pd.Index, source: str) -> Self:
        by_sentence = np.split(np.arange(len(self.numbers)), np.cumsum(list(map(len, self.values))))
        words = np.concatenate([by_sentence[row] for row in self.rows_of(items, source)])
        return replace(super().select(items, source), numbers=self.numbers[words])


def read_words(
    source: Source, features: FeatureSource | None, reading: Reading, crowd: Crowd
) -> Inputs:
    """The sentences of ``crowd``, and those that nobody tagged."""
    own = Inputs(crowd.name, crowd.items, crowd.sentences)
    if not (is_export := holds_spans(source)):
        own = read_tagged(source, reading).inputs()
    if names_a_column(features) and str(features) not in _OWN_WORDS:
        raise InputError(
            f"{features}: there is no such file; for the sentences' own words, give --features text"
        )
    if features is None or names_a_column(features):
        return own
    if not is_file(features) or plain_name(features).suffix.lower() in _TABLES:
        return _with_numbers(own, features)
    if is_export:
        raise InputError(f"{crowd.name}: holds its own texts; give --features text")
    theirs = read_conll(features).inputs()
    for i, sentence in enumerate(own.values):
        if theirs.values[i : i + 1] != [sentence]:
            raise InputError(
                f"{theirs.name}: its sentence {i} is not that of {crowd.name}; it must begin with "
                "the same sentences, and may then go on"
            )
    return theirs


def _with_numbers(sentences: Inputs, features: FeatureSource) -> WordFeatures:
    """An array or a table with the words in their order, as ``lfc embed --words`` writes them."""
    tokens = None
    if isinstance(features, pd.DataFrame) or (
        is_file(features) and plain_name(features).suffix.lower() != ".npy"
    ):
        table = open_table(gather(features, "features"), {}, "features")
        tokens = table.frame.get("token")
        numbers = table.frame.drop(columns=["item", "position", "token"], errors="ignore")
        read = replace(read_features(numbers.assign(item=range(len(numbers)))), name=table.name)
    else:
        read = read_features(features)
    words = [word for sentence in sentences.values for word in sentence]
    if read.kind != "numbers" or len(read.items) != len(words):
        raise InputError(
            f"{read.name}: has {count(len(read.items), 'row')} of {read.kind}, and "
            f"{sentences.name} needs numbers for each of its {count(len(words), 'token')}"
        )
    if tokens is not None:
        # A table may have read a token such as NA as blank, or 007 as a number.
        for row, (token, word) in enumerate(zip(tokens, words, strict=True)):
            if isinstance(token, str) and token and token != word:
                raise InputError(
                    f"{table.place(row)}: is for {token!r}, where {sentences.name} has {word!r}"
                )
    return WordFeatures(
        read.name, sentences.items, sentences.values, notes=read.notes, numbers=read.values
    )
