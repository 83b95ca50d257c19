"""Tags as entities. Most tokens lie outside any, so that tokens flatter a tagger who finds few."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lfc_jax.answers import Answers
from lfc_jax.metrics import has_spans, span_mark

OUTSIDE = "O"


class Entities(NamedTuple):
    """A row for each entity: its first and last tokens, and its type's code."""

    first: np.ndarray
    last: np.ndarray
    kind: np.ndarray

    def keys(self, n_tokens: int) -> np.ndarray:
        """A number for each entity, which only an equal one shares."""
        kind, first = self.kind.astype(np.int64), self.first
        return (kind * n_tokens + first) * n_tokens + self.last


class Tagged(NamedTuple):
    """Each worker's last annotation of each sentence, and the entities in those."""

    sentence: np.ndarray
    worker: np.ndarray
    row: np.ndarray
    """By annotation: the row of the answer to its first token."""
    entities: Entities
    annotation: np.ndarray
    """By entity."""

    def total(self, values: np.ndarray | None = None) -> np.ndarray:
        """Each annotation's entities, or the sum of their ``values``."""
        return np.bincount(self.annotation, values, len(self.worker))


def types_of(tags: Sequence[str]) -> tuple[np.ndarray, list[str]]:
    """Each tag's type as a code, with -1 for O; and the types.

    >>> types_of(["B-LOC", "B-PER", "I-LOC", "O"])
    (array([ 0,  1,  0, -1]), ['LOC', 'PER'])
    """
    start = 2 * has_spans(tags)
    types = sorted({tag[start:] for tag in tags if tag != OUTSIDE})
    return np.array([-1 if tag == OUTSIDE else types.index(tag[start:]) for tag in tags]), types


def entities_in(label: np.ndarray, begins: np.ndarray, tags: Sequence[str]) -> Entities:
    """By conlleval's rules. The sentences lie end to end, and ``begins`` marks their starts."""
    kind = types_of(tags)[0][label]
    opens, closes = (np.array([span_mark(tag) in x for tag in tags])[label] for x in ("BS", "ES"))
    cut = begins | opens | np.roll(closes, 1) | (kind != np.roll(kind, 1))
    first, last = (np.flatnonzero(x & (kind >= 0)) for x in (cut, np.roll(cut, -1)))
    return Entities(first, last, kind[first])


def tagged_by(tokens: Answers, sentence: np.ndarray, tags: Sequence[str]) -> Tagged:
    """From answers to single tokens. ``sentence`` is each token's, in their order."""
    rows = np.flatnonzero(np.append((np.diff(tokens.item) != 0) | (np.diff(tokens.worker) != 0), 1))
    key = sentence[tokens.item[rows]].astype(np.int64) * tokens.n_workers + tokens.worker[rows]
    order = np.argsort(key, kind="stable")
    rows, begins = rows[order], np.diff(key[order], prepend=-1) != 0
    first, last, kind = entities_in(tokens.label[rows], begins, tags)
    entities = Entities(tokens.item[rows[first]], tokens.item[rows[last]], kind)
    starts, annotation = rows[begins], (np.cumsum(begins) - 1)[first]
    return Tagged(
        sentence[tokens.item[starts]], tokens.worker[starts], starts, entities, annotation
    )
