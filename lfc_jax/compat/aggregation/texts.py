"""In place of ``crowdkit.aggregation.texts``: our own vote on words, behind its interface."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import pandas as pd

from lfc_jax.aggregation.transcripts import vote_words
from lfc_jax.compat.rows import encode, with_columns
from lfc_jax.errors import InputError


@dataclass(eq=False)
class ROVER:
    """Align each task's texts, and take the commonest word at each place. It is always silent.

    The texts are aligned with their medoid, and a tie goes to its word. After `fit` it has
    ``texts_``.

    Args:
        tokenizer: From a text to its words. Empty words are left out.
        detokenizer: From the winning words to a text.

    >>> frame = pd.DataFrame({"task": 1, "text": ["a bed boat", "a red goat", "the red boat"]})
    >>> ROVER(str.split, " ".join).fit_predict(frame).to_dict()
    {1: 'a red boat'}
    """

    tokenizer: Callable[[str], list[str]]
    detokenizer: Callable[[list[str]], str]
    silent: bool = True

    def fit(self, data: pd.DataFrame) -> Self:
        """Merge the ``text`` of each ``task``."""
        data = with_columns(data, "task", "text")
        task, tasks = encode(data["task"], True)
        answers: list[list[list[str]]] = [[] for _ in tasks]
        for code, (row, text) in zip(task, data.text.items(), strict=True):
            if not isinstance(text, str):
                raise InputError(f"row {row}: the text must be a string; got {text!r}")
            answers[code].append([word for word in self.tokenizer(text) if word != ""])
        texts = [self.detokenizer(vote_words(own)) for own in answers]
        self.texts_ = pd.Series(texts, tasks, name="agg_text")
        return self

    def fit_predict(self, data: pd.DataFrame) -> pd.Series:
        """`fit`, and give each task's text."""
        return self.fit(data).texts_
